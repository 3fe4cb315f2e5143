// SPDX-License-Identifier: MIT
/*
 * Detecting loss on a link that may drop frames silently. While frames are unconfirmed, their
 * sender asks now and then how many have arrived. It counts replies and not time, since each reply
 * shows that both tasks have run and polled: a task that is merely stopped, on either side, is
 * never given up.
 */
#include "lib/net/connection.h"

#define PROBES_PER_TIMEOUT 4

void loss_probe_schedule(void)
{
	if (!net.limits.loses_silently || net.loss_probe_ns)
		return;
	net.loss_probe_ns = now_ns() + net.timeout_ns / PROBES_PER_TIMEOUT;
	wake_serving_thread();
}

void loss_probe_if_due(void)
{
	if (!net.loss_probe_ns || now_ns() < net.loss_probe_ns)
		return;
	net.loss_probe_ns = 0;
	for (struct connection *conn = net.conns; conn; conn = conn->next) {
		if (conn->state != CONN_OPEN || conn->frames_probed ||
		    conn->frames_confirmed == conn->frames_sent)
			continue;
		conn->frames_probed = conn->frames_sent;
		conn_send_record(conn, RECORD_LOSS_PROBE, 0);
	}
}

/* Probes while the link has taken no frame: it can connect only if the peer runs and so replies. */
void loss_probe_first_frame(struct connection *conn)
{
	if (conn->frames_probed)
		return;
	conn->frames_probed = 1;
	conn_send_record(conn, RECORD_LOSS_PROBE, 0);
}

void loss_probe_handle_reply(struct connection *conn, uint64_t arrived)
{
	bool is_stuck = arrived < conn->frames_probed && arrived == conn->frames_confirmed;

	if (!conn->frames_sent) {
		conn->frames_probed = 0;
		if (++conn->nr_early_probes == net.timeout_ns / LINK_CHECK_NS)
			conn_give_up(conn, "it answers, but the link does not connect to it");
		return;
	}
	conn->nr_stuck_probes = is_stuck ? conn->nr_stuck_probes + 1 : 0;
	conn->frames_confirmed = arrived;
	conn->frames_probed = 0;
	if (conn->nr_stuck_probes == PROBES_PER_TIMEOUT)
		conn_give_up(conn, "it answers, but what the link sends does not arrive");
	else if (arrived != conn->frames_sent)
		loss_probe_schedule();
}
