// SPDX-License-Identifier: MIT
/* Choosing a link, and joining and leaving the network. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lib/net/connection.h"
#include "lib/net/ofi_process.h"
#include "lib/util/error.h"
#include "lib/util/plugin.h"

/* Those of the link and of the serving thread, which are not to come out of the program's. */
#define FILES_AT_START 32

_Static_assert(sizeof(struct net_card) <= JOB_CARD_BYTES, "the card is too large");
_Static_assert(sizeof(struct frame_head) + NET_FRAME_BYTES == LINK_FRAME_BYTES, "frames differ");

struct net net = { .lock = MUTEX_INITIALIZER };

void net_lock(void)
{
	mutex_lock(&net.lock);
}

bool net_trylock(void)
{
	return mutex_trylock(&net.lock);
}

void net_unlock(void)
{
	mutex_unlock(&net.lock);
}

const struct link_limits *net_limits(void)
{
	return &net.limits;
}

static int word_failure(int err, const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it has just been started. */
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return fail(err, "%s", text);
}

static void link_broke(void *contact)
{
	contact_link_broke(contact, error_text());
}

static struct link_host host = {
	.received = frame_received,
	.rdma_done = rdma_done,
	.broken = link_broke,
	.fail = word_failure,
	.address = &net.card.address.any,
};

static int open_link(const char *name)
{
	int err;

	net.link = plugin_open(name, "softmu_link");
	if (!net.link)
		return -ENODEV;
	if (net.link->abi_version != LINK_ABI_VERSION)
		return fail(-EPROTO, "the %s link belongs to another version of SoftMU", name);
	if (!strcmp(name, "ofi"))
		fabric_bind_to_libc();
	err = net.link->open(&host, &net.limits);
	if (!err)
		snprintf(net.card.link, sizeof(net.card.link), "%s", name);
	return err;
}

/* All tasks must have the same link, so verbs are for when every node has them. */
static int choose_link(enum net_choice choice)
{
	int own, err = 0;

	if (choice != NET_OFI) {
		own = open_link("verbs");
		err = job_agree(own);
		if (!err || choice == NET_VERBS)
			return err;
		if (!own)
			net.link->close();
	}
	err = job_agree(fabric_prepare() ?: open_link("ofi"));
	if (err)
		return fail(err, "the job spans nodes, and has no link: %s", error_text());
	error_record("%s", ""); /* that there are no verbs was no error */
	return 0;
}

static int open_contacts(void)
{
	net.by_task = calloc(net.job->nr_tasks, sizeof(struct contact *));
	net.passed_on = calloc(net.job->nr_tasks, sizeof(*net.passed_on));
	if (!net.by_task || !net.passed_on)
		return fail(-ENOMEM, "out of memory");
	if (getrandom(net.card.knock, NET_SECRET_BYTES, 0) != NET_SECRET_BYTES ||
	    getrandom(net.card.answer, NET_SECRET_BYTES, 0) != NET_SECRET_BYTES)
		return fail(-errno, "no random numbers: %s", strerror(errno));
	net.spare_credits = net.limits.nr_receives;
	snprintf(net.traffic->link, sizeof(net.traffic->link), "%.5s %.17s", net.card.link,
		 net.limits.name);
	return serve_open();
}

int net_start(const struct job *job, const struct settings *settings, const struct net_hooks *hooks,
	      struct mu_link_traffic *traffic, struct net_fates *fates)
{
	uint8_t card[JOB_CARD_BYTES] = { 0 };
	int err;

	net.job = job;
	net.hooks = hooks;
	net.traffic = traffic;
	net.fates = fates;
	net.timeout_ns = settings->net_timeout_seconds * NSEC_PER_SEC;
	host.device = settings->net_device;
	files_raise_limit(FILES_AT_START);
	err = job_agree(address_choose(settings->net_interface, &net.card));
	err = err ?: choose_link(settings->net);
	err = err ?: job_agree(open_contacts());
	memcpy(card, &net.card, sizeof(net.card));
	return err ?: job_publish_card(card);
}

/* Returns a number that changes while anything moves, or 0 when all contacts have ended. */
static uint64_t say_bye(void)
{
	uint64_t state = 0;

	for (struct contact *contact = net.contacts; contact; contact = contact->next) {
		if (contact->state == CONTACT_OPEN && !contact->first_post && !contact->said_bye) {
			contact->said_bye = true;
			contact_tell(contact, RECORD_BYE, contact->frames_sent);
		}
		if (contact->state < CONTACT_ENDING)
			state += 1 + contact->frames_sent;
	}
	return state;
}

/* A contact that stays open after our goodbye is a stopped task: a lost one would have ended. */
static bool may_hold_frames(void)
{
	for (const struct contact *contact = net.contacts; contact; contact = contact->next)
		if (contact->state == CONTACT_OPEN &&
		    contact->frames_confirmed != contact->frames_sent)
			return true;
	return false;
}

void net_leave(unsigned int seconds, bool awaits_stopped)
{
	int64_t last_moved = now_ns();
	uint64_t before = 0;

	for (;;) {
		uint64_t state;
		bool is_needed, is_late;

		net_lock();
		net.leaving = true;
		net_pass_on_deaths();
		state = say_bye();
		is_needed = awaits_stopped && may_hold_frames();
		net_unlock();
		if (state != before)
			last_moved = now_ns();
		before = state;
		is_late = now_ns() - last_moved > seconds * NSEC_PER_SEC;
		if (!state || (is_late && !is_needed))
			break;
		net_hand_over();
		nap_ns(is_late ? 10 * NSEC_PER_MSEC : 200 * NSEC_PER_USEC);
	}
	/* Destructors may follow that take the link's libraries apart. */
	net_lock();
	net.closed = true;
	net_unlock();
}

void net_forget(void)
{
	lines_forget();
	net_unlock();
}
