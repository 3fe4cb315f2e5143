// SPDX-License-Identifier: MIT
/* Sending and receiving frames. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/net/connection.h"

static struct frame_head *reserved;

static void *reserve(struct contact *contact, size_t bytes)
{
	if (contact->state != CONTACT_OPEN || contact->said_bye || net.closed ||
	    !credit_available(contact))
		return NULL;
	reserved = net.link->reserve(contact->peer, sizeof(*reserved) + bytes);
	if (!reserved)
		note_stall();
	return reserved ? reserved + 1 : NULL;
}

static bool transmit(struct contact *contact, size_t bytes)
{
	uint32_t credits = credit_offer(contact);
	int err;

	*reserved = (struct frame_head){ contact->pass_out, net.job->task, credits };
	err = net.link->send(contact->peer, sizeof(*reserved) + bytes);
	if (!contact->frames_sent)
		contact_await_link(contact, err == -EAGAIN);
	if (err == -EAGAIN)
		note_stall();
	else if (err)
		contact_lost(contact, -err);
	if (err)
		return false;
	credit_give(contact, credits);
	contact->credits--;
	contact->said_want = false;
	contact->frames_sent++;
	audit_schedule();
	net_count(frames_sent, 1);
	net_count(bytes_sent, bytes);
	return true;
}

bool frame_send_empty(struct contact *contact)
{
	return reserve(contact, 0) && transmit(contact, 0);
}

static bool send_copy(struct contact *contact, const void *frame, size_t bytes)
{
	void *room = reserve(contact, bytes);

	return room && memcpy(room, frame, bytes) && transmit(contact, bytes);
}

static void drop_first_post(struct contact *contact)
{
	struct posted_frame *post = contact->first_post;

	contact->first_post = post->next;
	if (!post->next)
		contact->last_post = &contact->first_post;
	net.nr_posts--;
	free(post);
}

/* Returns whether all have gone. */
static bool flush(struct contact *contact)
{
	while (contact->first_post &&
	       send_copy(contact, contact->first_post->frame, contact->first_post->bytes))
		drop_first_post(contact);
	return !contact->first_post;
}

void frames_flush(void)
{
	for (struct contact *contact = net.contacts; contact && net.nr_posts;
	     contact = contact->next)
		flush(contact);
}

void frames_discard(struct contact *contact)
{
	while (contact->first_post)
		drop_first_post(contact);
}

void *net_reserve(uint32_t task, size_t bytes)
{
	struct contact *contact = contact_for(task);
	void *room = contact && flush(contact) ? reserve(contact, bytes) : NULL;

	net.refused |= !room;
	return room;
}

bool net_send(uint32_t task, size_t bytes)
{
	bool sent = transmit(net.by_task[task], bytes);

	net.refused |= !sent;
	return sent;
}

bool net_post(uint32_t task, const void *frame, size_t bytes)
{
	struct contact *contact = contact_for(task);
	struct posted_frame *post;

	if (!contact)
		return net.leaving;
	if (contact->state >= CONTACT_ENDING || contact->said_bye ||
	    (flush(contact) && send_copy(contact, frame, bytes)))
		return true;
	/* Most callers cannot try again, and a lost request or report would hang the job. */
	while (!(post = malloc(sizeof(*post) + bytes)))
		nap_ns(NSEC_PER_MSEC);
	*post = (struct posted_frame){ .bytes = bytes };
	memcpy(post->frame, frame, bytes);
	*contact->last_post = post;
	contact->last_post = &post->next;
	net.nr_posts++;
	return true;
}

void net_post_to_all(const void *frame, size_t bytes)
{
	for (struct contact *contact = net.contacts; contact; contact = contact->next)
		net_post(contact->task, frame, bytes);
}

/* A link may be open to strangers, so each frame bears the pass that its sender was given. */
static struct contact *sender_of(const struct frame_head *head, size_t bytes)
{
	struct contact *contact;

	if (bytes < sizeof(*head) || head->task >= net.job->nr_tasks)
		return NULL;
	contact = net.by_task[head->task];
	return contact && contact->pass_in == head->pass && contact->granted ? contact : NULL;
}

void frame_received(const void *frame, size_t bytes)
{
	const struct frame_head *head = frame;
	struct contact *contact = sender_of(head, bytes);

	if (!contact) {
		net_count(rejected, 1);
		return;
	}
	bytes -= sizeof(*head);
	contact->frames_received++;
	net_count(frames_received, 1);
	net_count(bytes_received, bytes);
	if (bytes && !net.hooks->received(head->task, head + 1, bytes))
		net_count(rejected, 1);
	credit_received_frame(contact, head->credits);
	contact_end_if_complete(contact);
}
