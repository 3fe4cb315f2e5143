// SPDX-License-Identifier: MIT
/*
 * A frame takes a credit, and the credits that a task has out never exceed its receive buffers.
 * So a frame always finds one, and buffer memory does not grow with the number of peers.
 *
 * Credits go back on frames, or when those do not flow, on records. A sender with none says that
 * it wants some; if the receiver has none to spare, it recalls those that lie idle elsewhere.
 */
#include "lib/net/connection.h"

#define MAX_WINDOW 64
#define MIN_FRAME_OFFER 4

/* Half of the buffers are kept for contacts yet to come. */
static uint32_t window(void)
{
	uint32_t share = net.limits.nr_receives / (2 * net.nr_open + 1);

	return share > MAX_WINDOW ? MAX_WINDOW : share ?: 1;
}

uint32_t credit_offer(struct contact *contact)
{
	uint32_t full = window(), lack = full > contact->granted ? full - contact->granted : 0;

	if (net.nr_wanting >= net.spare_credits && !contact->is_wanting)
		return 0;
	return lack < net.spare_credits ? lack : net.spare_credits;
}

void credit_give(struct contact *contact, uint32_t credits)
{
	net.spare_credits -= credits;
	contact->granted += credits;
	if (credits && contact->is_wanting) {
		contact->is_wanting = false;
		net.nr_wanting--;
	}
}

static void grant_by_record(struct contact *contact)
{
	uint32_t credits = contact->state == CONTACT_OPEN ? credit_offer(contact) : 0;

	if (!credits)
		return;
	credit_give(contact, credits);
	contact_tell(contact, RECORD_GRANT, credits);
}

static void serve_wanting(void)
{
	struct contact *contact;

	for (contact = net.contacts; contact && net.nr_wanting && net.spare_credits;
	     contact = contact->next)
		if (contact->is_wanting)
			grant_by_record(contact);
}

static void recall(void)
{
	for (struct contact *contact = net.contacts; contact; contact = contact->next) {
		if (contact->state != CONTACT_OPEN || !contact->granted || contact->was_recalled)
			continue;
		contact->was_recalled = true;
		contact_tell(contact, RECORD_RECALL, 0);
	}
}

static bool is_any_starved(void)
{
	for (struct contact *contact = net.contacts; contact && net.nr_wanting;
	     contact = contact->next)
		if (contact->is_wanting && !contact->granted)
			return true;
	return false;
}

bool credit_available(struct contact *contact)
{
	if (!contact->credits && !contact->said_want) {
		contact->said_want = true;
		contact_tell(contact, RECORD_WANT, 0);
	}
	return contact->credits;
}

static void gain(struct contact *contact, uint32_t credits)
{
	contact->credits += credits;
	if (credits && contact->credits == credits)
		note_room();
}

static void take_back(struct contact *contact, uint32_t credits)
{
	contact->granted -= credits;
	net.spare_credits += credits;
	if (net.nr_wanting)
		serve_wanting();
}

void credit_received_frame(struct contact *contact, uint32_t credits)
{
	gain(contact, credits);
	take_back(contact, 1);
	if (contact->granted > window() / 2 || !credit_offer(contact))
		return;
	/* With few credits to give, empty frames would do nothing but call for more of them. */
	if (credit_offer(contact) < MIN_FRAME_OFFER || !contact->credits ||
	    !frame_send_empty(contact))
		grant_by_record(contact);
}

/* With credits out, frames of its or a grant of ours are on their way: it is served as they land. */
static void take_want(struct contact *contact)
{
	if (contact->is_wanting)
		return;
	contact->is_wanting = true;
	net.nr_wanting++;
	grant_by_record(contact);
	if (contact->is_wanting && !net.spare_credits)
		recall();
}

void credit_take_record(struct contact *contact, const struct record *record)
{
	uint32_t idle;

	switch (record->kind) {
	case RECORD_GRANT:
		gain(contact, record->value);
		break;
	case RECORD_WANT:
		take_want(contact);
		break;
	case RECORD_RECALL:
		/* One that has just come for a waiting frame is not idle. */
		idle = contact->credits - (contact->said_want && contact->credits);
		contact->credits -= idle;
		contact_tell(contact, RECORD_RETURN, idle);
		break;
	case RECORD_RETURN:
		contact->was_recalled = false;
		take_back(contact,
			  record->value < contact->granted ? record->value : contact->granted);
		/* A recall can overtake the frame that brings the credits. */
		if (is_any_starved())
			recall();
		break;
	default:
		net_count(rejected, 1);
	}
}

void credit_open(struct contact *contact)
{
	contact->counted = true;
	net.nr_open++;
	grant_by_record(contact);
	note_room();
}

void credit_close(struct contact *contact)
{
	net.nr_open -= contact->counted;
	net.nr_wanting -= contact->is_wanting;
	contact->is_wanting = false;
	take_back(contact, contact->granted);
}
