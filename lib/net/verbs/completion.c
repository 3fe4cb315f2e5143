// SPDX-License-Identifier: MIT
/*
 * Completions pass through a backlog, for two reasons. arm() and peer_close() must take them from
 * the NIC but may not report them; and a callback may close a peer that has more of them in the
 * same batch.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/net/verbs/verbs.h"

#define BATCH 16

static struct {
	struct ibv_wc *entries;
	uint32_t capacity; /* as many as can be outstanding */
	uint32_t first, end;
} backlog;

int completion_open(void)
{
	backlog.capacity = verbs.max_requests + verbs.pool.nr_receives;
	backlog.entries = calloc(backlog.capacity, sizeof(*backlog.entries));
	return backlog.entries ? 0 : verbs_fail(-ENOMEM, "out of memory");
}

void completion_close(void)
{
	free(backlog.entries);
	memset(&backlog, 0, sizeof(backlog));
}

/* This goes by the wr_id, since a failed completion has no valid opcode. */
static bool is_receive(const struct ibv_wc *wc)
{
	return wc->wr_id & 1;
}

static int fetch(void)
{
	int count;

	if (backlog.first) {
		backlog.end -= backlog.first;
		memmove(backlog.entries, backlog.entries + backlog.first,
			backlog.end * sizeof(*backlog.entries));
		backlog.first = 0;
	}
	/* After a failure, the queue may hold anything. */
	if (verbs.failure)
		return 0;
	count = ibv_poll_cq(verbs.cq, min_u64(BATCH, backlog.capacity - backlog.end),
			    backlog.entries + backlog.end);
	if (count < 0) {
		event_device_failed("the completion queue cannot be read");
		return 0;
	}
	backlog.end += count;
	return count;
}

/* Moves all completions to the backlog. The loop ends, since nothing is posted meanwhile. */
void completion_drain(void)
{
	while (fetch())
		;
}

static void return_receive(const struct ibv_wc *wc)
{
	if (pool_post_receive(wc->wr_id / 2))
		event_device_failed("a receive buffer was refused");
}

void completion_discard(uint32_t qp_num)
{
	uint32_t kept = backlog.first;

	for (uint32_t i = backlog.first; i < backlog.end; i++) {
		const struct ibv_wc *wc = &backlog.entries[i];

		if (wc->qp_num != qp_num)
			backlog.entries[kept++] = *wc;
		else if (is_receive(wc))
			return_receive(wc);
	}
	backlog.end = kept;
}

static void complete_receive(const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_SUCCESS) {
		verbs.host->received(receive_buffer(wc->wr_id / 2), wc->byte_len);
	} else {
		for (struct link_peer *peer = verbs.peers; peer; peer = peer->next) {
			if (peer->qp->qp_num == wc->qp_num)
				event_peer_failed(peer, ibv_wc_status_str(wc->status));
		}
	}
	return_receive(wc);
}

static void complete_request(const struct ibv_wc *wc)
{
	const struct verbs_request *request = (const struct verbs_request *)(uintptr_t)wc->wr_id;

	request_retire(request);
	if (wc->status != IBV_WC_SUCCESS)
		event_peer_failed(request->peer, ibv_wc_status_str(wc->status));
	/* This comes last, since the callback may close the peer or reuse the request. */
	if (request->kind == REQUEST_RDMA)
		verbs.host->rdma_done(request->resource, wc->status == IBV_WC_SUCCESS);
}

int completion_poll(void)
{
	int count = 0;

	if (backlog.first == backlog.end)
		fetch();
	for (; count < BATCH && backlog.first != backlog.end; count++) {
		/* Take a copy, since a callback may move the backlog. */
		struct ibv_wc wc = backlog.entries[backlog.first++];

		if (is_receive(&wc))
			complete_receive(&wc);
		else
			complete_request(&wc);
	}
	event_check(!count);
	return verbs.nr_unreported ? count + event_report() : count;
}

static bool has_work(void)
{
	return backlog.first != backlog.end || verbs.nr_unreported;
}

int completion_arm(void)
{
	int fd;

	if (has_work())
		return -EAGAIN;
	fd = event_arm();
	/* Only completions that come after the arming raise an event. */
	fetch();
	return has_work() ? -EAGAIN : fd;
}
