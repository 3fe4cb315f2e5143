// SPDX-License-Identifier: MIT
/* A connection's life cycle: connecting, authenticating and closing. */
#include "lib/net/connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lib/util/error.h"
#include "lib/util/secret.h"

#define RESET_RETRY_NS (20 * NSEC_PER_MSEC)
#define ERROR_RETRY_NS (100 * NSEC_PER_MSEC) /* after the network has failed a connect */
#define EXIT_QUERY_NS  NSEC_PER_MSEC

/* The out-of-band socket, and one descriptor of the link's. */
#define FDS_PER_CONNECTION 2

/* A @from_now of 0 clears the deadline, and 1 makes it due in the serving thread's next round. */
static void set_deadline(struct connection *conn, int64_t from_now)
{
	net.nr_deadlines += !!from_now - !!conn->deadline_ns;
	conn->deadline_ns = from_now ? now_ns() + from_now : 0;
	if (from_now)
		wake_serving_thread();
}

/* The peer itself may be healthy, so nobody else will say what went wrong. */
static void print_unreachable(const struct connection *conn, const char *why)
{
	error_print("task %u cannot reach task %u: %s", net.job->task, conn->task, why);
}

static void finish_close(struct connection *conn)
{
	/* A task that had died or left would have closed its socket by now. */
	if (*conn->link_failure && conn->oob && !conn->received_bye)
		print_unreachable(conn, conn->link_failure);
	set_deadline(conn, 0);
	oob_close(conn->oob);
	port_check_end(&conn->port_check_fd);
	if (conn->peer)
		net.link->peer_close(conn->peer);
	conn->peer = NULL;
	conn->state = CONN_CLOSED;
	credit_close(conn);
	frames_discard(conn);
	rdmas_fail(conn);
	if (conn->received_bye)
		conn->exit_state = NET_EXITED;
	/* Only an open connection shows how its peer ends; after our bye the peer just hangs up. */
	if (conn->received_bye || (conn->was_opened && !conn->sent_bye && !conn->shortage))
		net_note_exit_state(conn->task, conn->exit_state);
	net.hooks->gone(conn->task, conn->exit_state);
	note_space();
}

static void begin_close(struct connection *conn, enum net_exit_state exit_state, int64_t delay_ns)
{
	conn->state = CONN_CLOSING;
	conn->exit_state = exit_state;
	set_deadline(conn, delay_ns);
}

void conn_give_up(struct connection *conn, const char *why)
{
	print_unreachable(conn, why);
	oob_close(conn->oob);
	begin_close(conn, NET_DIED, 1);
}

static void close_for_shortage(struct connection *conn, uint64_t shortage)
{
	conn->shortage = shortage;
	snprintf(conn->link_failure, sizeof(conn->link_failure),
		 "task %u is at its hard limit of %u open files (ulimit -Hn)", (uint32_t)shortage,
		 (uint32_t)(shortage >> 32));
	conn_give_up(conn, conn->link_failure);
}

const char *net_unreachable_reason(uint32_t task)
{
	const struct connection *conn = net.by_task[task];

	return conn->shortage ? conn->link_failure : NULL;
}

static void send_refusal(struct oob_socket *oob, uint64_t shortage)
{
	struct oob_record record = { .kind = RECORD_REFUSED, .value = shortage };

	memcpy(record.secret, net.card.server_secret, sizeof(record.secret));
	oob_send(oob, &record);
}

/* The link may lack a descriptor to connect or to accept with, and would not say so. */
static bool link_has_fds(struct connection *conn)
{
	uint64_t shortage = fd_shortage();

	if (shortage) {
		send_refusal(conn->oob, shortage);
		close_for_shortage(conn, shortage);
	}
	return !shortage;
}

static void reconnect_after(struct connection *conn, int64_t delay_ns)
{
	oob_close(conn->oob);
	conn->state = CONN_WAITING;
	set_deadline(conn, delay_ns);
}

/* An outage closes an open connection only after the timeout, so a first connect gets as long. */
static void retry_connect(struct connection *conn, int err)
{
	uint64_t shortage = err == EMFILE ? fd_shortage() : 0;

	if (shortage)
		close_for_shortage(conn, shortage);
	else if (err == EMFILE || now_ns() - conn->first_connect_ns < net.timeout_ns)
		reconnect_after(conn, ERROR_RETRY_NS);
	else
		conn_give_up(conn, strerror(err));
}

void conn_lost(struct connection *conn, int err)
{
	if (conn->state == CONN_OPEN) {
		begin_close(conn, NET_DIED, GRACE_NS);
	} else if (conn->state >= CONN_CLOSING) {
		return;
	} else if (err == ECONNREFUSED) {
		oob_close(conn->oob);
		begin_close(conn, NET_VANISHED, 1);
	} else if (err == ECONNRESET || err == EPIPE) {
		/* The peer has turned us away for now, or is exiting; the next connect tells. */
		conn->nr_resets++;
		reconnect_after(conn, RESET_RETRY_NS);
	} else {
		retry_connect(conn, err);
	}
}

void conn_await_link(struct connection *conn, bool waits)
{
	if (conn->state == CONN_OPEN && waits != !!conn->deadline_ns)
		set_deadline(conn, waits ? LINK_CHECK_NS : 0);
}

/* Connecting again would not help: the link's peer is opened only once. */
void conn_link_broke(struct connection *conn, const char *why)
{
	if (conn->state < CONN_OPEN) {
		conn_give_up(conn, why);
	} else if (conn->state == CONN_OPEN) {
		snprintf(conn->link_failure, sizeof(conn->link_failure), "%s", why);
		begin_close(conn, NET_DIED, GRACE_NS);
	}
}

/* The close is deferred: the link may be in the middle of handing us this peer's frames. */
void conn_close_if_complete(struct connection *conn)
{
	if (conn->received_bye && conn->frames_received == conn->last_frame &&
	    conn->state != CONN_CLOSED)
		begin_close(conn, NET_EXITED, 1);
}

static void send_record(struct connection *conn, struct oob_record *record)
{
	record->task = net.job->task;
	if (!oob_send(conn->oob, record))
		conn_lost(conn, EPIPE);
}

void conn_send_record(struct connection *conn, enum record_kind kind, uint64_t value)
{
	send_record(conn, &(struct oob_record){ .kind = kind, .value = value });
}

static void send_handshake(struct connection *conn, enum record_kind kind, const uint8_t *secret)
{
	struct oob_record record = { .kind = kind,
				     .value = conn->token_in,
				     .card = conn->own_card };

	memcpy(record.secret, secret, sizeof(record.secret));
	send_record(conn, &record);
}

static bool look_up_card(struct connection *conn)
{
	union {
		struct net_card card;
		uint8_t bytes[JOB_CARD_BYTES];
	} found;

	if (job_look_up_card(conn->task, found.bytes)) {
		conn_give_up(conn, error_text());
		return false;
	}
	conn->card = found.card;
	conn->first_connect_ns = now_ns();
	return true;
}

static void start_connect(struct connection *conn)
{
	int err;

	conn->state = CONN_CONNECTING;
	set_deadline(conn, 0);
	if (conn->nr_resets >= net.timeout_ns / RESET_RETRY_NS) {
		begin_close(conn, NET_VANISHED, 1); /* another program has the port now */
		return;
	}
	if (!conn->first_connect_ns && !look_up_card(conn))
		return;
	conn->oob = oob_connect(&conn->card, &err);
	if (conn->oob)
		conn->oob->conn = conn;
	else
		conn_lost(conn, err);
}

void conn_connect_done(struct connection *conn, int err)
{
	if (err) {
		conn_lost(conn, err);
		return;
	}
	conn->state = CONN_HELLO_SENT;
	set_deadline(conn, net.timeout_ns / 2);
	send_handshake(conn, RECORD_HELLO, conn->card.client_secret);
}

static struct connection *create(uint32_t task)
{
	struct connection *conn = calloc(1, sizeof(*conn));

	if (!conn)
		return NULL;
	conn->task = task;
	conn->port_check_fd = -1;
	conn->state = CONN_WAITING;
	conn->last_queued = &conn->first_queued;
	conn->next = net.conns;
	net.conns = conn;
	net.by_task[task] = conn;
	fd_limit_raise(FDS_PER_CONNECTION);
	if (getrandom(&conn->token_in, sizeof(conn->token_in), 0) < 0)
		conn_give_up(conn, strerror(errno));
	else if (net.link->peer_open(conn, &conn->own_card, &conn->peer))
		conn_give_up(conn, error_text());
	return conn;
}

struct connection *conn_for(uint32_t task)
{
	struct connection *conn = net.by_task[task];

	if (conn || net.leaving)
		return conn;
	conn = create(task);
	if (conn && conn->state == CONN_WAITING)
		start_connect(conn);
	return conn;
}

static bool connect_link(struct connection *conn, const struct oob_record *record)
{
	if (net.link->peer_connect(conn->peer, &record->card)) {
		conn_give_up(conn, error_text());
		return false;
	}
	conn->token_out = record->value;
	conn->state = CONN_OPEN;
	port_check_end(&conn->port_check_fd);
	set_deadline(conn, 0);
	net_count(contacts, 1);
	return true;
}

/* The client sends no frame before our welcome, nor we before its first credits: both are ready. */
static void handle_hello(struct oob_socket *oob, const struct oob_record *hello)
{
	struct connection *conn;

	if (hello->kind != RECORD_HELLO ||
	    !secret_matches(hello->secret, net.card.client_secret, NET_SECRET_BYTES) ||
	    hello->task >= net.job->nr_tasks || job_is_local(net.job, hello->task)) {
		net_count(rejected, 1);
		oob_close(oob);
		return;
	}
	conn = net.by_task[hello->task];
	if (oob->shortage || (conn && conn->state >= CONN_CLOSING)) {
		send_refusal(oob, oob->shortage ?: conn->shortage);
		oob_close(oob);
		return;
	}
	if (!conn && !net.leaving)
		conn = create(hello->task);
	if (!conn || conn->state >= CONN_OPEN || (conn->oob && net.job->task < hello->task)) {
		if (conn)
			oob_send(oob, &(struct oob_record){ .kind = RECORD_COLLISION });
		oob_close(oob);
		return;
	}
	oob_close(conn->oob);
	conn->oob = oob;
	oob->conn = conn;
	if (!connect_link(conn, hello))
		return;
	send_handshake(conn, RECORD_WELCOME, net.card.server_secret);
	credit_open(conn);
	exit_state_send_deaths(conn);
}

static void handle_refusal(struct connection *conn, uint64_t shortage)
{
	if (shortage)
		close_for_shortage(conn, shortage);
	else
		conn_give_up(conn, "it has given up on reaching us");
}

static void handle_welcome(struct connection *conn, const struct oob_record *record)
{
	bool is_genuine = secret_matches(record->secret, conn->card.server_secret,
					 NET_SECRET_BYTES);

	if (is_genuine && record->kind == RECORD_REFUSED) {
		handle_refusal(conn, record->value);
	} else if (!is_genuine || record->kind != RECORD_WELCOME) {
		conn_lost(conn, ECONNRESET); /* in a collision, the peer's connect comes first */
	} else if (connect_link(conn, record)) {
		credit_open(conn);
		exit_state_send_deaths(conn);
	}
}

void conn_handle_record(struct oob_socket *oob)
{
	const struct oob_record *record = &oob->record;
	struct connection *conn = oob->conn;

	if (!conn) {
		handle_hello(oob, record);
	} else if (conn->state == CONN_HELLO_SENT) {
		handle_welcome(conn, record);
	} else if (record->kind == RECORD_BYE) {
		conn->received_bye = true;
		conn->last_frame = record->value;
		conn_close_if_complete(conn);
	} else if (record->kind == RECORD_REFUSED) {
		handle_refusal(conn, record->value);
	} else if (record->kind == RECORD_EXIT_QUERY || record->kind == RECORD_EXIT_STATE) {
		exit_state_handle_record(conn, record);
	} else if (conn->state != CONN_OPEN) {
		return;
	} else if (record->kind == RECORD_LOSS_PROBE) {
		if (conn->frames_received || link_has_fds(conn))
			conn_send_record(conn, RECORD_LOSS_REPLY, conn->frames_received);
	} else if (record->kind == RECORD_LOSS_REPLY) {
		loss_probe_handle_reply(conn, record->value);
	} else {
		credit_handle_record(conn, record);
	}
}

/*
 * A stopped task answers no hello, and neither may another program that has got the port of a task
 * that is gone. To tell them apart, each task also listens on a *check port*, which that other
 * program will not have as well.
 */
static void check_silence(struct connection *conn)
{
	if (port_check_end(&conn->port_check_fd)) {
		conn_lost(conn, ECONNREFUSED);
		return;
	}
	conn->port_check_fd = port_check_start(&conn->card);
	set_deadline(conn, net.timeout_ns / 2);
}

static void check_link(struct connection *conn)
{
	set_deadline(conn, 0);
	if (link_has_fds(conn))
		loss_probe_first_frame(conn);
}

void conn_handle_deadlines(void)
{
	int64_t now = net.nr_deadlines ? now_ns() : 0;

	for (struct connection *conn = net.conns; now && conn; conn = conn->next) {
		if (!conn->deadline_ns || conn->deadline_ns > now)
			continue;
		if (conn->state == CONN_WAITING)
			start_connect(conn);
		else if (conn->state == CONN_HELLO_SENT)
			check_silence(conn);
		else if (conn->state == CONN_OPEN)
			check_link(conn);
		else if (conn->exit_state == NET_VANISHED && !exit_state_query(conn))
			set_deadline(conn, EXIT_QUERY_NS);
		else
			finish_close(conn);
	}
}
