// SPDX-License-Identifier: MIT
/* Sending and receiving frames. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/net/connection.h"

static struct frame_header *reserved;

static void *reserve(struct connection *conn, size_t bytes)
{
	if (conn->state != CONN_OPEN || conn->sent_bye || net.closed || !credit_available(conn))
		return NULL;
	reserved = net.link->reserve(conn->peer, sizeof(*reserved) + bytes);
	if (!reserved)
		note_stall();
	return reserved ? reserved + 1 : NULL;
}

static bool transmit(struct connection *conn, size_t bytes)
{
	uint32_t credits = credit_grantable(conn);
	int err;

	*reserved = (struct frame_header){ conn->token_out, net.job->task, credits };
	err = net.link->send(conn->peer, sizeof(*reserved) + bytes);
	if (!conn->frames_sent)
		conn_await_link(conn, err == -EAGAIN);
	if (err == -EAGAIN)
		note_stall();
	else if (err)
		conn_lost(conn, -err);
	if (err)
		return false;
	credit_grant(conn, credits);
	conn->credits--;
	conn->sent_request = false;
	conn->frames_sent++;
	loss_probe_schedule();
	net_count(frames_sent, 1);
	net_count(bytes_sent, bytes);
	return true;
}

bool frame_send_empty(struct connection *conn)
{
	return reserve(conn, 0) && transmit(conn, 0);
}

static bool send_copy(struct connection *conn, const void *frame, size_t bytes)
{
	void *space = reserve(conn, bytes);

	return space && memcpy(space, frame, bytes) && transmit(conn, bytes);
}

static void free_first_queued(struct connection *conn)
{
	struct queued_frame *queued = conn->first_queued;

	conn->first_queued = queued->next;
	if (!queued->next)
		conn->last_queued = &conn->first_queued;
	net.nr_queued--;
	free(queued);
}

/* Sends the queued frames, and returns whether all have gone. */
static bool flush(struct connection *conn)
{
	while (conn->first_queued &&
	       send_copy(conn, conn->first_queued->frame, conn->first_queued->bytes))
		free_first_queued(conn);
	return !conn->first_queued;
}

void frames_flush(void)
{
	for (struct connection *conn = net.conns; conn && net.nr_queued; conn = conn->next)
		flush(conn);
}

void frames_discard(struct connection *conn)
{
	while (conn->first_queued)
		free_first_queued(conn);
}

void *net_reserve(uint32_t task, size_t bytes)
{
	struct connection *conn = conn_for(task);
	void *space = conn && flush(conn) ? reserve(conn, bytes) : NULL;

	net.refused |= !space;
	return space;
}

bool net_send(uint32_t task, size_t bytes)
{
	bool sent = transmit(net.by_task[task], bytes);

	net.refused |= !sent;
	return sent;
}

bool net_post(uint32_t task, const void *frame, size_t bytes)
{
	struct connection *conn = conn_for(task);
	struct queued_frame *queued;

	if (!conn)
		return net.leaving;
	if (conn->state >= CONN_CLOSING || conn->sent_bye ||
	    (flush(conn) && send_copy(conn, frame, bytes)))
		return true;
	/* Most callers cannot try again, and a lost request or report would hang the job. */
	while (!(queued = malloc(sizeof(*queued) + bytes)))
		nap_ns(NSEC_PER_MSEC);
	*queued = (struct queued_frame){ .bytes = bytes };
	memcpy(queued->frame, frame, bytes);
	*conn->last_queued = queued;
	conn->last_queued = &queued->next;
	net.nr_queued++;
	return true;
}

void net_post_to_all(const void *frame, size_t bytes)
{
	for (struct connection *conn = net.conns; conn; conn = conn->next)
		net_post(conn->task, frame, bytes);
}

/* Anyone may be able to send on a link, so each frame bears the token given to its sender. */
static struct connection *sender_of(const struct frame_header *head, size_t bytes)
{
	struct connection *conn;

	if (bytes < sizeof(*head) || head->task >= net.job->nr_tasks)
		return NULL;
	conn = net.by_task[head->task];
	return conn && conn->token_in == head->token && conn->granted ? conn : NULL;
}

void frame_received(const void *frame, size_t bytes)
{
	const struct frame_header *head = frame;
	struct connection *conn = sender_of(head, bytes);

	if (!conn) {
		net_count(rejected, 1);
		return;
	}
	bytes -= sizeof(*head);
	conn->frames_received++;
	net_count(frames_received, 1);
	net_count(bytes_received, bytes);
	if (bytes && !net.hooks->received(head->task, head + 1, bytes))
		net_count(rejected, 1);
	credit_received_frame(conn, head->credits);
	conn_close_if_complete(conn);
}
