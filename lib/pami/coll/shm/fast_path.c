// SPDX-License-Identifier: MIT
/* The fast paths of small collectives: see fast_path.h. */
#include "lib/pami/coll/shm/fast_path.h"

static void publish_to_others(struct member *member, struct collective *collective, size_t step)
{
	mu_copy_small(flag_at(member, member->rank, member->step)->data,
		      pointer_to(collective->send.base), collective->send.bytes);
}

static void publish_to_self(struct member *member, struct collective *collective, size_t step)
{
	mu_copy_small(member->own_flag_data, pointer_to(collective->send.base),
		      collective->send.bytes);
}

/* Nothing is read from the program's buffer afterwards, so it may overlap the result. */
static void publish_to_all(struct member *member, struct collective *collective, size_t step)
{
	publish_to_others(member, collective, step);
	publish_to_self(member, collective, step);
}

static void consume_broadcast(struct member *member, struct collective *collective, size_t step)
{
	uint32_t root = collective->state.awaited.first;

	mu_copy_small(pointer_to(collective->send.base), flag_at(member, root, member->step)->data,
		      collective->send.bytes);
}

static always_inline void consume_blocks(struct member *member, const struct coll_buffer *blocks,
					 size_t offset)
{
	for (uint32_t rank = 0; rank < member->size; rank++)
		mu_copy_small(pointer_to(blocks->base + rank * blocks->bytes),
			      flag_data_of(member, rank) + offset, blocks->bytes);
}

static void consume_allgather(struct member *member, struct collective *collective, size_t step)
{
	consume_blocks(member, &collective->receive, 0);
}

static void consume_alltoall(struct member *member, struct collective *collective, size_t step)
{
	consume_blocks(member, &collective->receive, member->rank * collective->receive.bytes);
}

/* Combines in member order, as every reduction does. */
static void consume_reduction(struct member *member, struct collective *collective, size_t step)
{
	void *result = pointer_to(collective->receive.base);
	size_t bytes = collective->send.bytes;

	mu_copy_small(result, flag_data_of(member, 0), bytes);
	for (uint32_t rank = 1; rank < member->size; rank++)
		collective->reduction.combine(result, flag_data_of(member, rank), bytes,
					      collective->reduction.cookie);
}

static const struct coll_ops sender = { "one step", publish_to_others, NULL };
static const struct coll_ops broadcast_receiver = { "one step", NULL, consume_broadcast };
static const struct coll_ops reduce_root = { "one step", publish_to_self, consume_reduction };
static const struct coll_ops allgather = { "one step", publish_to_all, consume_allgather };
static const struct coll_ops alltoall = { "one step", publish_to_all, consume_alltoall };
const struct coll_ops fast_allreduce = { "one step", NULL, consume_reduction };

static bool prepare_broadcast(struct member *member, struct collective *collective,
			      const struct algorithm *algorithm, const pami_broadcast_t *call)
{
	size_t bytes = fast_bytes(call->buf, call->type, call->typecount);
	uint32_t root = bytes ? members_rank(&member->geometry->members, call->root) : NO_RANK;

	if (root == NO_RANK)
		return false;
	collective->send.base = address_of(call->buf);
	collective->send.bytes = bytes;
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == member->rank)
		schedule_one_step(collective, &sender, NOBODY);
	else
		schedule_one_step(collective, &broadcast_receiver, only(root));
	return true;
}

static bool prepare_reduce(struct member *member, struct collective *collective,
			   const struct algorithm *algorithm, const pami_reduce_t *call)
{
	size_t bytes = fast_bytes(call->sndbuf, call->stype, call->stypecount);
	uint32_t root = bytes ? members_rank(&member->geometry->members, call->root) : NO_RANK;
	pami_data_function combine = bytes ? datatype_combiner(call->stype, call->op) : NULL;

	if (root == NO_RANK || !combine ||
	    (root == member->rank &&
	     fast_bytes(call->rcvbuf, call->rtype, call->rtypecount) != bytes))
		return false;
	collective->send.base = address_of(call->sndbuf);
	collective->send.bytes = bytes;
	collective->receive.base = address_of(call->rcvbuf);
	collective->reduction.combine = combine;
	collective->reduction.cookie = call->data_cookie;
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == member->rank)
		schedule_one_step(collective, &reduce_root, everyone(member));
	else
		schedule_one_step(collective, &sender, NOBODY);
	return true;
}

/* An allgather, or if @personalised an alltoall, which has the same arguments. */
static always_inline bool prepare_blocks(struct member *member, struct collective *collective,
					 const struct algorithm *algorithm,
					 const pami_allgather_t *call, bool personalised)
{
	size_t bytes = fast_bytes(call->rcvbuf, call->rtype, call->rtypecount);
	size_t total = personalised ? bytes * member->size : bytes;
	bool in_place = call->sndbuf == PAMI_IN_PLACE;

	if (!bytes || total > FLAG_DATA_BYTES ||
	    (!in_place && fast_bytes(call->sndbuf, call->stype, call->stypecount) != bytes))
		return false;
	collective->send.base = in_place ? address_of(call->rcvbuf) +
						   (personalised ? 0 : member->rank * bytes) :
					   address_of(call->sndbuf);
	collective->send.bytes = total;
	collective->receive.base = address_of(call->rcvbuf);
	collective->receive.bytes = bytes;
	collective->signature = signature_of(algorithm, bytes, 0);
	schedule_one_step(collective, personalised ? &alltoall : &allgather, everyone(member));
	return true;
}

bool fast_prepare(struct member *member, struct collective *collective,
		  const struct algorithm *algorithm, const pami_collective_t *call)
{
	if (algorithm->variant == VARIANT_DIRECT)
		return false;
	switch (algorithm->kind) {
	case PAMI_XFER_BROADCAST:
		return prepare_broadcast(member, collective, algorithm, &call->xfer_broadcast);
	case PAMI_XFER_REDUCE:
		return prepare_reduce(member, collective, algorithm, &call->xfer_reduce);
	case PAMI_XFER_ALLGATHER:
		return prepare_blocks(member, collective, algorithm, &call->xfer_allgather, false);
	case PAMI_XFER_ALLTOALL:
		/* The union allows this: the two have the same fields. */
		return prepare_blocks(member, collective, algorithm, &call->xfer_allgather, true);
	default:
		return false;
	}
}

static struct coll_buffer byte_blocks(int kind, uint64_t base, size_t bytes)
{
	return (struct coll_buffer){ kind, byte_type(), base, bytes, bytes, NULL, NULL };
}

void fast_generalise(const struct member *member, struct collective *collective)
{
	const struct coll_ops *ops = collective->state.ops;
	size_t bytes = signature_length(collective->signature);
	struct coll_movement *movement = &collective->movement;

	if (ops == &broadcast_receiver) {
		*movement = (struct coll_movement){ .from = collective->state.awaited,
						    .broadcast = true,
						    .root = collective->state.awaited.first };
		collective->receive = byte_blocks(BLOCKS_ONE, collective->send.base, bytes);
	} else if (ops == &allgather || ops == &alltoall) {
		*movement = (struct coll_movement){ .to = everyone(member),
						    .from = everyone(member),
						    .personalised = ops == &alltoall };
		collective->send = byte_blocks(movement->personalised ? BLOCKS_EVEN : BLOCKS_ONE,
					       collective->send.base, bytes);
		collective->receive = byte_blocks(BLOCKS_EVEN, collective->receive.base, bytes);
	}
}
