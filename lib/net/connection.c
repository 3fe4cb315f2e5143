// SPDX-License-Identifier: MIT
/* A contact's life: the call, the proof, and the end. */
#include "lib/net/connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lib/util/error.h"
#include "lib/util/secret.h"

#define REDIAL_NS  (20 * NSEC_PER_MSEC)
#define RETRY_NS   (100 * NSEC_PER_MSEC) /* of a call that the network has failed */
#define INQUIRY_NS NSEC_PER_MSEC

/* Its socket, and one of the link's. */
#define FILES_PER_CONTACT 2

static void set_deadline(struct contact *contact, int64_t from_now)
{
	net.nr_unsettled += !!from_now - !!contact->deadline_ns;
	contact->deadline_ns = from_now ? now_ns() + from_now : 0;
	if (from_now)
		serve_kick();
}

/* The task itself may be well, so nobody else will say what went wrong. */
static void say_unreachable(const struct contact *contact, const char *why)
{
	error_print("task %u cannot reach task %u: %s", net.job->task, contact->task, why);
}

static void end(struct contact *contact)
{
	/* A task that had died or left would have closed its socket by now. */
	if (*contact->link_failure && contact->line && !contact->heard_bye)
		say_unreachable(contact, contact->link_failure);
	set_deadline(contact, 0);
	line_close(contact->line);
	probe_end(&contact->probe);
	if (contact->peer)
		net.link->peer_close(contact->peer);
	contact->peer = NULL;
	contact->state = CONTACT_ENDED;
	credit_close(contact);
	frames_discard(contact);
	rdmas_fail(contact);
	if (contact->heard_bye)
		contact->fate = NET_EXITED;
	/* Only an open contact shows how its task ends, and after our goodbye it just hangs up. */
	if (contact->heard_bye || (contact->counted && !contact->said_bye && !contact->shortage))
		net_note_fate(contact->task, contact->fate);
	net.hooks->gone(contact->task, contact->fate);
	note_room();
}

static void begin_ending(struct contact *contact, enum net_fate fate, int64_t delay_ns)
{
	contact->state = CONTACT_ENDING;
	contact->fate = fate;
	set_deadline(contact, delay_ns);
}

void contact_give_up(struct contact *contact, const char *why)
{
	say_unreachable(contact, why);
	line_close(contact->line);
	begin_ending(contact, NET_DIED, 1);
}

static void end_for_shortage(struct contact *contact, uint64_t shortage)
{
	contact->shortage = shortage;
	snprintf(contact->link_failure, sizeof(contact->link_failure),
		 "task %u is at its hard limit of %u open files (ulimit -Hn)", (uint32_t)shortage,
		 (uint32_t)(shortage >> 32));
	contact_give_up(contact, contact->link_failure);
}

const char *net_obstacle(uint32_t task)
{
	const struct contact *contact = net.by_task[task];

	return contact->shortage ? contact->link_failure : NULL;
}

static void refuse_line(struct line *line, uint64_t shortage)
{
	struct record record = { .kind = RECORD_REFUSED, .value = shortage };

	memcpy(record.secret, net.card.answer, sizeof(record.secret));
	line_send(line, &record);
}

/* The link may lack a descriptor to connect or to accept with, and would not say so. */
static bool link_has_files(struct contact *contact)
{
	uint64_t shortage = files_shortage();

	if (shortage) {
		refuse_line(contact->line, shortage);
		end_for_shortage(contact, shortage);
	}
	return !shortage;
}

static void call_again(struct contact *contact, int64_t delay_ns)
{
	line_close(contact->line);
	contact->state = CONTACT_CROSSED;
	set_deadline(contact, delay_ns);
}

/* An outage ends an open contact only after the time limit, and a first call has as long. */
static void retry_call(struct contact *contact, int err)
{
	uint64_t shortage = err == EMFILE ? files_shortage() : 0;

	if (shortage)
		end_for_shortage(contact, shortage);
	else if (err == EMFILE || now_ns() - contact->first_call_ns < net.timeout_ns)
		call_again(contact, RETRY_NS);
	else
		contact_give_up(contact, strerror(err));
}

void contact_lost(struct contact *contact, int err)
{
	if (contact->state == CONTACT_OPEN) {
		begin_ending(contact, NET_DIED, GRACE_NS);
	} else if (contact->state >= CONTACT_ENDING) {
		return;
	} else if (err == ECONNREFUSED) {
		line_close(contact->line);
		begin_ending(contact, NET_VANISHED, 1);
	} else if (err == ECONNRESET || err == EPIPE) {
		/* It has been turned away among strangers, or is going; the next call tells. */
		contact->nr_calls++;
		call_again(contact, REDIAL_NS);
	} else {
		retry_call(contact, err);
	}
}

void contact_await_link(struct contact *contact, bool waits)
{
	if (contact->state == CONTACT_OPEN && waits != !!contact->deadline_ns)
		set_deadline(contact, waits ? LINK_CHECK_NS : 0);
}

/* Calling again would not help: the link's own connection is opened only once. */
void contact_link_broke(struct contact *contact, const char *why)
{
	if (contact->state < CONTACT_OPEN) {
		contact_give_up(contact, why);
	} else if (contact->state == CONTACT_OPEN) {
		snprintf(contact->link_failure, sizeof(contact->link_failure), "%s", why);
		begin_ending(contact, NET_DIED, GRACE_NS);
	}
}

/* Not at once: the link may be in the middle of handing us this contact's frames. */
void contact_end_if_complete(struct contact *contact)
{
	if (contact->heard_bye && contact->frames_received == contact->last_frame &&
	    contact->state != CONTACT_ENDED)
		begin_ending(contact, NET_EXITED, 1);
}

static void tell(struct contact *contact, struct record *record)
{
	record->task = net.job->task;
	if (!line_send(contact->line, record))
		contact_lost(contact, EPIPE);
}

void contact_tell(struct contact *contact, enum record_kind kind, uint64_t value)
{
	tell(contact, &(struct record){ .kind = kind, .value = value });
}

static void introduce(struct contact *contact, enum record_kind kind, const uint8_t *secret)
{
	struct record record = { .kind = kind,
				 .value = contact->pass_in,
				 .card = contact->own_card };

	memcpy(record.secret, secret, sizeof(record.secret));
	tell(contact, &record);
}

static bool look_up(struct contact *contact)
{
	union {
		struct net_card card;
		uint8_t bytes[JOB_CARD_BYTES];
	} found;

	if (job_look_up_card(contact->task, found.bytes)) {
		contact_give_up(contact, error_text());
		return false;
	}
	contact->card = found.card;
	contact->first_call_ns = now_ns();
	return true;
}

static void dial(struct contact *contact)
{
	int err;

	contact->state = CONTACT_DIALING;
	set_deadline(contact, 0);
	if (contact->nr_calls >= net.timeout_ns / REDIAL_NS) {
		begin_ending(contact, NET_VANISHED, 1); /* something else has its port now */
		return;
	}
	if (!contact->first_call_ns && !look_up(contact))
		return;
	contact->line = line_dial(&contact->card, &err);
	if (contact->line)
		contact->line->contact = contact;
	else
		contact_lost(contact, err);
}

void contact_dialed(struct contact *contact, int err)
{
	if (err) {
		contact_lost(contact, err);
		return;
	}
	contact->state = CONTACT_GREETED;
	set_deadline(contact, net.timeout_ns / 2);
	introduce(contact, RECORD_HELLO, contact->card.knock);
}

static struct contact *create(uint32_t task)
{
	struct contact *contact = calloc(1, sizeof(*contact));

	if (!contact)
		return NULL;
	contact->task = task;
	contact->probe = -1;
	contact->state = CONTACT_CROSSED;
	contact->last_post = &contact->first_post;
	contact->next = net.contacts;
	net.contacts = contact;
	net.by_task[task] = contact;
	files_raise_limit(FILES_PER_CONTACT);
	if (getrandom(&contact->pass_in, sizeof(contact->pass_in), 0) < 0)
		contact_give_up(contact, strerror(errno));
	else if (net.link->peer_open(contact, &contact->own_card, &contact->peer))
		contact_give_up(contact, error_text());
	return contact;
}

struct contact *contact_for(uint32_t task)
{
	struct contact *contact = net.by_task[task];

	if (contact || net.leaving)
		return contact;
	contact = create(task);
	if (contact && contact->state == CONTACT_CROSSED)
		dial(contact);
	return contact;
}

static bool connect_link(struct contact *contact, const struct record *record)
{
	if (net.link->peer_connect(contact->peer, &record->card)) {
		contact_give_up(contact, error_text());
		return false;
	}
	contact->pass_out = record->value;
	contact->state = CONTACT_OPEN;
	probe_end(&contact->probe);
	set_deadline(contact, 0);
	net_count(contacts, 1);
	return true;
}

/* The caller sends nothing before our welcome, nor we before its first credits: both are ready. */
static void take_hello(struct line *line, const struct record *hello)
{
	struct contact *contact;

	if (hello->kind != RECORD_HELLO ||
	    !secret_matches(hello->secret, net.card.knock, NET_SECRET_BYTES) ||
	    hello->task >= net.job->nr_tasks || job_is_local(net.job, hello->task)) {
		net_count(rejected, 1);
		line_close(line);
		return;
	}
	contact = net.by_task[hello->task];
	if (line->shortage || (contact && contact->state >= CONTACT_ENDING)) {
		refuse_line(line, line->shortage ?: contact->shortage);
		line_close(line);
		return;
	}
	if (!contact && !net.leaving)
		contact = create(hello->task);
	if (!contact || contact->state >= CONTACT_OPEN ||
	    (contact->line && net.job->task < hello->task)) {
		if (contact)
			line_send(line, &(struct record){ .kind = RECORD_CROSSED });
		line_close(line);
		return;
	}
	line_close(contact->line);
	contact->line = line;
	line->contact = contact;
	if (!connect_link(contact, hello))
		return;
	introduce(contact, RECORD_WELCOME, net.card.answer);
	credit_open(contact);
	fate_tell_deaths(contact);
}

static void take_refusal(struct contact *contact, uint64_t shortage)
{
	if (shortage)
		end_for_shortage(contact, shortage);
	else
		contact_give_up(contact, "it has given up on reaching us");
}

static void take_welcome(struct contact *contact, const struct record *record)
{
	bool is_genuine = secret_matches(record->secret, contact->card.answer, NET_SECRET_BYTES);

	if (is_genuine && record->kind == RECORD_REFUSED) {
		take_refusal(contact, record->value);
	} else if (!is_genuine || record->kind != RECORD_WELCOME) {
		contact_lost(contact, ECONNRESET); /* if crossed, its call comes before our next */
	} else if (connect_link(contact, record)) {
		credit_open(contact);
		fate_tell_deaths(contact);
	}
}

void contact_take_record(struct line *line)
{
	const struct record *record = &line->record;
	struct contact *contact = line->contact;

	if (!contact) {
		take_hello(line, record);
	} else if (contact->state == CONTACT_GREETED) {
		take_welcome(contact, record);
	} else if (record->kind == RECORD_BYE) {
		contact->heard_bye = true;
		contact->last_frame = record->value;
		contact_end_if_complete(contact);
	} else if (record->kind == RECORD_REFUSED) {
		take_refusal(contact, record->value);
	} else if (record->kind == RECORD_INQUIRY || record->kind == RECORD_FATE) {
		fate_take_record(contact, record);
	} else if (contact->state != CONTACT_OPEN) {
		return;
	} else if (record->kind == RECORD_AUDIT) {
		if (contact->frames_received || link_has_files(contact))
			contact_tell(contact, RECORD_TALLY, contact->frames_received);
	} else if (record->kind == RECORD_TALLY) {
		audit_take_tally(contact, record->value);
	} else {
		credit_take_record(contact, record);
	}
}

/*
 * A stopped task answers no call, and neither may a stranger who has got the port of one that is
 * gone. So a task holds a second port, its *witness*, which that stranger will not have as well.
 */
static void check_silence(struct contact *contact)
{
	if (probe_end(&contact->probe)) {
		contact_lost(contact, ECONNREFUSED);
		return;
	}
	contact->probe = probe_start(&contact->card);
	set_deadline(contact, net.timeout_ns / 2);
}

static void check_link(struct contact *contact)
{
	set_deadline(contact, 0);
	if (link_has_files(contact))
		audit_first_frame(contact);
}

void contacts_tend(void)
{
	int64_t now = net.nr_unsettled ? now_ns() : 0;

	for (struct contact *contact = net.contacts; now && contact; contact = contact->next) {
		if (!contact->deadline_ns || contact->deadline_ns > now)
			continue;
		if (contact->state == CONTACT_CROSSED)
			dial(contact);
		else if (contact->state == CONTACT_GREETED)
			check_silence(contact);
		else if (contact->state == CONTACT_OPEN)
			check_link(contact);
		else if (contact->fate == NET_VANISHED && !fate_inquire(contact))
			set_deadline(contact, INQUIRY_NS);
		else
			end(contact);
	}
}
