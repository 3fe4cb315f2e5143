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

/* The descriptors of the link and the serving thread, which must not use up the program's limit. */
#define FDS_AT_START 32

_Static_assert(sizeof(struct net_card) <= JOB_CARD_BYTES, "the card is too large");
_Static_assert(sizeof(struct frame_header) + NET_FRAME_BYTES == LINK_FRAME_BYTES, "frames differ");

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

static int set_error_text(int err, const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it has just been started. */
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return fail(err, "%s", text);
}

static void link_broke(void *conn)
{
	conn_link_broke(conn, error_text());
}

static struct link_host host = {
	.received = frame_received,
	.rdma_done = rdma_done,
	.broken = link_broke,
	.fail = set_error_text,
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
		ofi_process_bind_to_libc();
	err = net.link->open(&host, &net.limits);
	if (!err)
		snprintf(net.card.link, sizeof(net.card.link), "%s", name);
	return err;
}

/* All tasks must use the same link, so verbs is chosen only if it opens in every task. */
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
	err = job_agree(ofi_process_prepare() ?: open_link("ofi"));
	if (err)
		return fail(err, "the job spans nodes, and has no link: %s", error_text());
	error_record("%s", ""); /* the lack of verbs was no error */
	return 0;
}

static int init_connections(void)
{
	net.by_task = calloc(net.job->nr_tasks, sizeof(struct connection *));
	net.death_forwarded = calloc(net.job->nr_tasks, sizeof(*net.death_forwarded));
	if (!net.by_task || !net.death_forwarded)
		return fail(-ENOMEM, "out of memory");
	if (getrandom(net.card.client_secret, NET_SECRET_BYTES, 0) != NET_SECRET_BYTES ||
	    getrandom(net.card.server_secret, NET_SECRET_BYTES, 0) != NET_SECRET_BYTES)
		return fail(-errno, "no random numbers: %s", strerror(errno));
	net.free_credits = net.limits.nr_receives;
	snprintf(net.traffic->link, sizeof(net.traffic->link), "%.5s %.17s", net.card.link,
		 net.limits.name);
	log_info("%s link, on %s", net.card.link, net.limits.name);
	return poll_init();
}

int net_start(const struct job *job, const struct settings *settings, const struct net_hooks *hooks,
	      struct mu_link_traffic *traffic, struct net_exit_states *exit_states)
{
	uint8_t card[JOB_CARD_BYTES] = { 0 };
	int err;

	net.job = job;
	net.hooks = hooks;
	net.traffic = traffic;
	net.exit_states = exit_states;
	net.timeout_ns = settings->net_timeout_seconds * NSEC_PER_SEC;
	host.device = settings->net_device;
	fd_limit_raise(FDS_AT_START);
	err = job_agree(address_choose(settings->net_interface, &net.card));
	err = err ?: choose_link(settings->net);
	err = err ?: job_agree(init_connections());
	memcpy(card, &net.card, sizeof(net.card));
	return err ?: job_publish_card(card);
}

/* Returns a number that changes while frames go out, or 0 when every connection is closing. */
static uint64_t send_byes(void)
{
	uint64_t state = 0;

	for (struct connection *conn = net.conns; conn; conn = conn->next) {
		if (conn->state == CONN_OPEN && !conn->first_queued && !conn->sent_bye) {
			conn->sent_bye = true;
			conn_send_record(conn, RECORD_BYE, conn->frames_sent);
		}
		if (conn->state < CONN_CLOSING)
			state += 1 + conn->frames_sent;
	}
	return state;
}

/* A connection that stays open after our bye leads to a stopped task: a lost one would close. */
static bool has_unconfirmed_frames(void)
{
	for (const struct connection *conn = net.conns; conn; conn = conn->next)
		if (conn->state == CONN_OPEN && conn->frames_confirmed != conn->frames_sent)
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
		net_forward_deaths();
		state = send_byes();
		is_needed = awaits_stopped && has_unconfirmed_frames();
		net_unlock();
		if (state != before)
			last_moved = now_ns();
		before = state;
		is_late = now_ns() - last_moved > seconds * NSEC_PER_SEC;
		if (!state || (is_late && !is_needed))
			break;
		net_stop_polling();
		nap_ns(is_late ? 10 * NSEC_PER_MSEC : 200 * NSEC_PER_USEC);
	}
	/* Destructors may follow that take the link's libraries apart. */
	net_lock();
	net.closed = true;
	net_unlock();
}

void net_close_in_child(void)
{
	oob_close_in_child();
	net_unlock();
}
