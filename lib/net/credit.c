// SPDX-License-Identifier: MIT
/*
 * Credit-based flow control. A frame takes a credit, and the credits that a task has granted never
 * exceed its receive buffers. So a frame always finds a buffer, and buffer memory does not grow
 * with the number of peers.
 *
 * Credits are granted in frame headers or, when no frames flow, in records. A sender with none
 * requests some; if the receiver has none free, it recalls those that lie idle at other peers.
 */
#include "lib/net/connection.h"

#define MAX_WINDOW 64
#define MIN_FRAME_GRANT 4

/* The credits that one peer should hold. Half of the buffers are kept for later connections. */
static uint32_t window(void)
{
	uint32_t share = net.limits.nr_receives / (2 * net.nr_open + 1);

	return share > MAX_WINDOW ? MAX_WINDOW : share ?: 1;
}

uint32_t credit_grantable(struct connection *conn)
{
	uint32_t full = window(), lack = full > conn->granted ? full - conn->granted : 0;

	if (net.nr_need_credits >= net.free_credits && !conn->needs_credits)
		return 0;
	return lack < net.free_credits ? lack : net.free_credits;
}

void credit_grant(struct connection *conn, uint32_t credits)
{
	net.free_credits -= credits;
	conn->granted += credits;
	if (credits && conn->needs_credits) {
		conn->needs_credits = false;
		net.nr_need_credits--;
	}
}

static void grant_by_record(struct connection *conn)
{
	uint32_t credits = conn->state == CONN_OPEN ? credit_grantable(conn) : 0;

	if (!credits)
		return;
	credit_grant(conn, credits);
	conn_send_record(conn, RECORD_CREDIT_GRANT, credits);
}

static void grant_to_waiters(void)
{
	struct connection *conn;

	for (conn = net.conns; conn && net.nr_need_credits && net.free_credits; conn = conn->next)
		if (conn->needs_credits)
			grant_by_record(conn);
}

static void recall(void)
{
	for (struct connection *conn = net.conns; conn; conn = conn->next) {
		if (conn->state != CONN_OPEN || !conn->granted || conn->was_recalled)
			continue;
		conn->was_recalled = true;
		conn_send_record(conn, RECORD_CREDIT_RECALL, 0);
	}
}

static bool is_any_starved(void)
{
	for (struct connection *conn = net.conns; conn && net.nr_need_credits; conn = conn->next)
		if (conn->needs_credits && !conn->granted)
			return true;
	return false;
}

bool credit_available(struct connection *conn)
{
	if (!conn->credits && !conn->sent_request) {
		conn->sent_request = true;
		conn_send_record(conn, RECORD_CREDIT_REQUEST, 0);
	}
	return conn->credits;
}

static void gain(struct connection *conn, uint32_t credits)
{
	conn->credits += credits;
	if (credits && conn->credits == credits)
		note_space();
}

static void take_back(struct connection *conn, uint32_t credits)
{
	conn->granted -= credits;
	net.free_credits += credits;
	if (net.nr_need_credits)
		grant_to_waiters();
}

void credit_received_frame(struct connection *conn, uint32_t credits)
{
	gain(conn, credits);
	take_back(conn, 1);
	if (conn->granted > window() / 2 || !credit_grantable(conn))
		return;
	/* An empty frame costs a credit itself, so a small grant goes by record. */
	if (credit_grantable(conn) < MIN_FRAME_GRANT || !conn->credits || !frame_send_empty(conn))
		grant_by_record(conn);
}

/* If the peer has credits out, its frames or our grant are in flight, and it gets more later. */
static void handle_request(struct connection *conn)
{
	if (conn->needs_credits)
		return;
	conn->needs_credits = true;
	net.nr_need_credits++;
	grant_by_record(conn);
	if (conn->needs_credits && !net.free_credits)
		recall();
}

void credit_handle_record(struct connection *conn, const struct oob_record *record)
{
	uint32_t idle;

	switch (record->kind) {
	case RECORD_CREDIT_GRANT:
		gain(conn, record->value);
		break;
	case RECORD_CREDIT_REQUEST:
		handle_request(conn);
		break;
	case RECORD_CREDIT_RECALL:
		/* A credit that has just come for a waiting frame is not idle. */
		idle = conn->credits - (conn->sent_request && conn->credits);
		conn->credits -= idle;
		conn_send_record(conn, RECORD_CREDIT_RETURN, idle);
		break;
	case RECORD_CREDIT_RETURN:
		conn->was_recalled = false;
		take_back(conn, record->value < conn->granted ? record->value : conn->granted);
		/* A recall can overtake the frame that brings the credits. */
		if (is_any_starved())
			recall();
		break;
	default:
		net_count(rejected, 1);
	}
}

void credit_open(struct connection *conn)
{
	conn->was_opened = true;
	net.nr_open++;
	grant_by_record(conn);
	note_space();
}

void credit_close(struct connection *conn)
{
	net.nr_open -= conn->was_opened;
	net.nr_need_credits -= conn->needs_credits;
	conn->needs_credits = false;
	take_back(conn, conn->granted);
}
