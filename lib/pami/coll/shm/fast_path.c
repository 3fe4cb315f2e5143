// SPDX-License-Identifier: MIT
#include "lib/pami/coll/shm/fast_path.h"

static void offer_to_others(struct seat *seat, struct collective *collective, size_t step)
{
	mu_copy_small(post_at(seat, seat->rank, seat->step)->data,
		      pointer_to(collective->send.base), collective->send.bytes);
}

static void offer_to_self(struct seat *seat, struct collective *collective, size_t step)
{
	mu_copy_small(seat->own_post, pointer_to(collective->send.base), collective->send.bytes);
}

/* Nothing is read from the program's buffer afterwards, so it may overlap the result. */
static void offer_to_all(struct seat *seat, struct collective *collective, size_t step)
{
	offer_to_others(seat, collective, step);
	offer_to_self(seat, collective, step);
}

static void take_broadcast(struct seat *seat, struct collective *collective, size_t step)
{
	uint32_t root = collective->course.awaited.first;

	mu_copy_small(pointer_to(collective->send.base), post_at(seat, root, seat->step)->data,
		      collective->send.bytes);
}

static always_inline void take_blocks(struct seat *seat, const struct blocks *blocks, size_t offset)
{
	for (uint32_t rank = 0; rank < seat->size; rank++)
		mu_copy_small(pointer_to(blocks->base + rank * blocks->bytes),
			      small_offer_of(seat, rank) + offset, blocks->bytes);
}

static void take_allgather(struct seat *seat, struct collective *collective, size_t step)
{
	take_blocks(seat, &collective->receive, 0);
}

static void take_alltoall(struct seat *seat, struct collective *collective, size_t step)
{
	take_blocks(seat, &collective->receive, seat->rank * collective->receive.bytes);
}

/* In member order, as every reduction. */
static void take_reduction(struct seat *seat, struct collective *collective, size_t step)
{
	void *result = pointer_to(collective->receive.base);
	size_t bytes = collective->send.bytes;

	mu_copy_small(result, small_offer_of(seat, 0), bytes);
	for (uint32_t rank = 1; rank < seat->size; rank++)
		collective->reduction.combine(result, small_offer_of(seat, rank), bytes,
					      collective->reduction.cookie);
}

static const struct method sender = { offer_to_others, NULL };
static const struct method broadcast_receiver = { NULL, take_broadcast };
static const struct method reduce_root = { offer_to_self, take_reduction };
static const struct method allgather = { offer_to_all, take_allgather };
static const struct method alltoall = { offer_to_all, take_alltoall };
const struct method plain_allreduce = { NULL, take_reduction };

static bool prepare_broadcast(struct seat *seat, struct collective *collective,
			      const struct algorithm *algorithm, const pami_broadcast_t *call)
{
	size_t bytes = plain_bytes(call->buf, call->type, call->typecount);
	uint32_t root = bytes ? members_rank(&seat->geometry->members, call->root) : NO_RANK;

	if (root == NO_RANK)
		return false;
	collective->send.base = address_of(call->buf);
	collective->send.bytes = bytes;
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == seat->rank)
		plan_one_step(collective, &sender, NOBODY);
	else
		plan_one_step(collective, &broadcast_receiver, only(root));
	return true;
}

static bool prepare_reduce(struct seat *seat, struct collective *collective,
			   const struct algorithm *algorithm, const pami_reduce_t *call)
{
	size_t bytes = plain_bytes(call->sndbuf, call->stype, call->stypecount);
	uint32_t root = bytes ? members_rank(&seat->geometry->members, call->root) : NO_RANK;
	pami_data_function combine = bytes ? datatype_combiner(call->stype, call->op) : NULL;

	if (root == NO_RANK || !combine ||
	    (root == seat->rank &&
	     plain_bytes(call->rcvbuf, call->rtype, call->rtypecount) != bytes))
		return false;
	collective->send.base = address_of(call->sndbuf);
	collective->send.bytes = bytes;
	collective->receive.base = address_of(call->rcvbuf);
	collective->reduction.combine = combine;
	collective->reduction.cookie = call->data_cookie;
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == seat->rank)
		plan_one_step(collective, &reduce_root, everyone(seat));
	else
		plan_one_step(collective, &sender, NOBODY);
	return true;
}

/* An allgather, or if blocks are @dealt an alltoall, which has the same arguments. */
static always_inline bool prepare_blocks(struct seat *seat, struct collective *collective,
					 const struct algorithm *algorithm,
					 const pami_allgather_t *call, bool dealt)
{
	size_t bytes = plain_bytes(call->rcvbuf, call->rtype, call->rtypecount);
	size_t offered = dealt ? bytes * seat->size : bytes;
	bool in_place = call->sndbuf == PAMI_IN_PLACE;

	if (!bytes || offered > POST_BYTES ||
	    (!in_place && plain_bytes(call->sndbuf, call->stype, call->stypecount) != bytes))
		return false;
	collective->send.base = in_place ? address_of(call->rcvbuf) +
						   (dealt ? 0 : seat->rank * bytes) :
					   address_of(call->sndbuf);
	collective->send.bytes = offered;
	collective->receive.base = address_of(call->rcvbuf);
	collective->receive.bytes = bytes;
	collective->signature = signature_of(algorithm, bytes, 0);
	plan_one_step(collective, dealt ? &alltoall : &allgather, everyone(seat));
	return true;
}

bool plain_prepare(struct seat *seat, struct collective *collective,
		   const struct algorithm *algorithm, const pami_collective_t *call)
{
	if (algorithm->variant == VARIANT_DIRECT)
		return false;
	switch (algorithm->kind) {
	case PAMI_XFER_BROADCAST:
		return prepare_broadcast(seat, collective, algorithm, &call->xfer_broadcast);
	case PAMI_XFER_REDUCE:
		return prepare_reduce(seat, collective, algorithm, &call->xfer_reduce);
	case PAMI_XFER_ALLGATHER:
		return prepare_blocks(seat, collective, algorithm, &call->xfer_allgather, false);
	case PAMI_XFER_ALLTOALL:
		/* The union allows this: the two have the same fields. */
		return prepare_blocks(seat, collective, algorithm, &call->xfer_allgather, true);
	default:
		return false;
	}
}

static struct blocks byte_blocks(int kind, uint64_t base, size_t bytes)
{
	return (struct blocks){ kind, byte_type(), base, bytes, bytes, NULL, NULL };
}

void plain_generalise(const struct seat *seat, struct collective *collective)
{
	const struct method *method = collective->course.method;
	size_t bytes = signature_length(collective->signature);
	struct exchange *exchange = &collective->exchange;

	if (method == &broadcast_receiver) {
		*exchange = (struct exchange){ .from = collective->course.awaited,
					       .broadcast = true,
					       .root = collective->course.awaited.first };
		collective->receive = byte_blocks(BLOCKS_ONE, collective->send.base, bytes);
	} else if (method == &allgather || method == &alltoall) {
		*exchange = (struct exchange){ .to = everyone(seat),
					       .from = everyone(seat),
					       .dealt = method == &alltoall };
		collective->send = byte_blocks(exchange->dealt ? BLOCKS_EVEN : BLOCKS_ONE,
					       collective->send.base, bytes);
		collective->receive = byte_blocks(BLOCKS_EVEN, collective->receive.base, bytes);
	}
}
