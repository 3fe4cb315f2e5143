// SPDX-License-Identifier: MIT
/* A contact's life: the call, the proof, and the end. */
#include "lib/net/contact.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lib/job/error.h"
#include "lib/job/secret.h"

/* How long frames may still come in after their sender's socket has closed. */
#define GRACE_NS  (100 * NSEC_PER_MSEC)
#define REDIAL_NS (20 * NSEC_PER_MSEC)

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
	net.hooks->gone(contact->task, contact->heard_bye ? NET_EXITED : contact->fate);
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
		line_close(contact->line);
		contact->state = CONTACT_CROSSED;
		set_deadline(contact, REDIAL_NS);
	} else {
		contact_give_up(contact, strerror(err));
	}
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

static void dial(struct contact *contact)
{
	union {
		struct net_card card;
		uint8_t bytes[JOB_CARD_BYTES];
	} found;
	int err;

	contact->state = CONTACT_DIALING;
	set_deadline(contact, 0);
	if (++contact->nr_calls > net.timeout_ns / REDIAL_NS) {
		begin_ending(contact, NET_VANISHED, 1); /* something else has its port now */
		return;
	}
	if (job_look_up_card(contact->task, found.bytes)) {
		contact_give_up(contact, error_text());
		return;
	}
	contact->card = found.card;
	contact->line = line_dial(&found.card, &err);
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
	contact = net.by_task[hello->task] ?: net.leaving ? NULL : create(hello->task);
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
}

static void take_welcome(struct contact *contact, const struct record *record)
{
	if (record->kind != RECORD_WELCOME ||
	    !secret_matches(record->secret, contact->card.answer, NET_SECRET_BYTES))
		contact_lost(contact, ECONNRESET); /* if crossed, its call comes before our next */
	else if (connect_link(contact, record))
		credit_open(contact);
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
	} else if (contact->state != CONTACT_OPEN) {
		return;
	} else if (record->kind == RECORD_AUDIT) {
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
		else
			end(contact);
	}
}
