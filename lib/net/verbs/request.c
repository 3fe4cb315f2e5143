// SPDX-License-Identifier: MIT
/*
 * Sends, writes and reads. A completion retires its request and all before it on that queue pair.
 *
 * Only inline sends go unsignalled. They hold no buffer, so a peer that falls idle after some keeps
 * nothing from the pool; and they may hold only half of the completion queue between them.
 */
#include <errno.h>

#include "lib/net/verbs/verbs.h"

#define SIGNAL_INTERVAL 16

/* The frame that has been reserved and not yet sent. */
static struct {
	enum verbs_request_kind kind;
	void *frame;
	_Alignas(64) char inline_frame[MAX_INLINE_BYTES];
} reserved;

/* A peer that has failed never has space again, and broken() will report the failure. */
static bool has_space(const struct link_peer *peer)
{
	return peer->posted - peer->retired < verbs.queue_depth &&
	       verbs.nr_requests < verbs.max_requests && !peer->failure;
}

/* A peer gets at most half the buffers of a size: a dead peer would keep them for seconds. */
static bool may_take(const struct link_peer *peer, int size)
{
	const struct buffer_list *list = &verbs.pool.free_lists[size];

	return list->top && peer->nr_buffers_used[size] < list->nr_buffers / 2;
}

static bool must_signal(const struct link_peer *peer, enum verbs_request_kind kind)
{
	return kind != REQUEST_INLINE ||
	       peer->nr_unsignalled + 1 >= min_u64(SIGNAL_INTERVAL, verbs.queue_depth / 2) ||
	       verbs.nr_unsignalled >= verbs.max_requests / 2;
}

static int post(struct link_peer *peer, struct ibv_send_wr *wr, enum verbs_request_kind kind,
		void *resource)
{
	struct verbs_request *request = &peer->requests[peer->posted & (verbs.queue_depth - 1)];
	bool signalled = must_signal(peer, kind);
	struct ibv_send_wr *bad;
	int error;

	*request = (struct verbs_request){ peer, resource, kind };
	wr->wr_id = (uintptr_t)request;
	/* Some NICs take a scatter/gather element of 0 bytes for one of 2 GiB. */
	wr->num_sge = wr->sg_list->length != 0;
	if (signalled)
		wr->send_flags |= IBV_SEND_SIGNALED;
	error = ibv_post_send(peer->qp, wr, &bad);
	if (error) {
		event_peer_failed(peer, "a request was refused");
		return verbs_refused("take a request", error);
	}
	peer->posted++;
	verbs.nr_requests++;
	if (signalled) {
		verbs.nr_unsignalled -= peer->nr_unsignalled;
		peer->nr_unsignalled = 0;
	} else {
		verbs.nr_unsignalled++;
		peer->nr_unsignalled++;
	}
	return 0;
}

void *request_reserve(struct link_peer *peer, size_t bytes)
{
	if (!has_space(peer) || bytes > LINK_FRAME_BYTES)
		return NULL;
	if (bytes <= verbs.inline_bytes) {
		reserved.kind = REQUEST_INLINE;
		reserved.frame = reserved.inline_frame;
		return reserved.frame;
	}
	if (bytes <= SMALL_BUFFER_BYTES && may_take(peer, BUFFER_SMALL))
		reserved.kind = REQUEST_SMALL;
	else if (may_take(peer, BUFFER_LARGE))
		reserved.kind = REQUEST_LARGE;
	else
		return NULL;
	reserved.frame = buffer_list_pop(&verbs.pool.free_lists[reserved.kind]);
	return reserved.frame;
}

int request_send(struct link_peer *peer, size_t bytes)
{
	struct ibv_sge frame = { (uintptr_t)reserved.frame, bytes, verbs.pool.mr->lkey };
	struct ibv_send_wr wr = { .sg_list = &frame, .opcode = IBV_WR_SEND };
	int err;

	if (reserved.kind == REQUEST_INLINE && bytes)
		wr.send_flags = IBV_SEND_INLINE;
	err = post(peer, &wr, reserved.kind, reserved.frame);
	if (reserved.kind == REQUEST_INLINE)
		return err;
	if (err)
		buffer_list_push(&verbs.pool.free_lists[reserved.kind], reserved.frame);
	else
		peer->nr_buffers_used[reserved.kind]++;
	return err;
}

static int post_rdma(struct link_peer *peer, enum ibv_wr_opcode opcode,
		     const struct link_memory *memory, const void *local, struct link_key remote,
		     size_t bytes, void *cookie)
{
	struct ibv_sge span = { (uintptr_t)local, bytes, memory->mr ? memory->mr->lkey : 0 };
	struct ibv_send_wr wr = {
		.sg_list = &span,
		.opcode = opcode,
		.wr.rdma = { .remote_addr = remote.address, .rkey = remote.key },
	};

	if (bytes > peer->max_rdma_bytes)
		return verbs_fail(-EMSGSIZE,
				  "an RDMA of %zu bytes is more than the %u of both ends", bytes,
				  peer->max_rdma_bytes);
	if (!has_space(peer))
		return -EAGAIN;
	/* An inline write saves the NIC a read from memory. */
	if (opcode == IBV_WR_RDMA_WRITE && bytes && bytes <= verbs.inline_bytes)
		wr.send_flags = IBV_SEND_INLINE;
	return post(peer, &wr, REQUEST_RDMA, cookie);
}

int request_write(struct link_peer *peer, struct link_memory *memory, const void *source,
		  struct link_key target, size_t bytes, void *cookie)
{
	return post_rdma(peer, IBV_WR_RDMA_WRITE, memory, source, target, bytes, cookie);
}

int request_read(struct link_peer *peer, struct link_memory *memory, void *target,
		 struct link_key source, size_t bytes, void *cookie)
{
	return post_rdma(peer, IBV_WR_RDMA_READ, memory, target, source, bytes, cookie);
}

static const struct verbs_request *retire_oldest(struct link_peer *peer)
{
	const struct verbs_request *request =
		&peer->requests[peer->retired++ & (verbs.queue_depth - 1)];

	verbs.nr_requests--;
	if (request->kind == REQUEST_SMALL || request->kind == REQUEST_LARGE) {
		buffer_list_push(&verbs.pool.free_lists[request->kind], request->resource);
		peer->nr_buffers_used[request->kind]--;
	}
	return request;
}

void request_retire(const struct verbs_request *last)
{
	struct link_peer *peer = last->peer;

	while (peer->retired != peer->posted && retire_oldest(peer) != last)
		;
}

/* Call this once the peer's queue pair is destroyed. */
void request_abandon_all(struct link_peer *peer)
{
	while (peer->retired != peer->posted)
		retire_oldest(peer);
	verbs.nr_unsignalled -= peer->nr_unsignalled;
}
