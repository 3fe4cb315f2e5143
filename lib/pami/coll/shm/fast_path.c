// SPDX-License-Identifier: MIT
/* The fast paths of small collectives: see fast_path.h. */
#include "lib/pami/coll/shm/fast_path.h"

static void publish_to_others(struct member *member, struct collective *collective, size_t step)
{
	const void *source = pointer_to(collective->send.base);
	size_t bytes = collective->send.bytes;

	if (!collective->state.is_short)
		mu_copy_small(flag_at(member, member->rank, member->step)->data, source, bytes);
	else if (bytes < MU_TUNED_BYTES)
		memcpy(short_buffer_at(member, member->rank, member->step), source, bytes);
	else
		copy_to_buffer(member, short_buffer_at(member, member->rank, member->step),
			       mu_iter_of(source), bytes);
}

/* Nothing is read from the program's buffer afterwards, so it may overlap the result. */
static void publish_to_self(struct member *member, struct collective *collective, size_t step)
{
	const void *source = pointer_to(collective->send.base);

	if (collective->state.is_short)
		memcpy(short_buffer_at(member, member->rank, member->step), source,
		       collective->send.bytes);
	else
		mu_copy_small(member->own_flag_data, source, collective->send.bytes);
}

static void publish_to_all(struct member *member, struct collective *collective, size_t step)
{
	publish_to_others(member, collective, step);
	if (!collective->state.is_short)
		publish_to_self(member, collective, step);
}

static always_inline uint8_t *data_of(struct member *member, const struct collective *collective,
				      uint32_t rank)
{
	return collective->state.is_short ? short_buffer_at(member, rank, member->step) :
					    flag_data_of(member, rank);
}

static always_inline void copy_block(const struct collective *collective, uint64_t to,
				     const void *from)
{
	if (collective->state.is_short)
		memmove(pointer_to(to), from, collective->receive.bytes);
	else
		mu_copy_small(pointer_to(to), from, collective->receive.bytes);
}

/* Takes the block at @offset in the data of @rank. @is_ours says that nobody else reads it. */
static always_inline void take_block(struct member *member, const struct collective *collective,
				     uint32_t rank, size_t offset, uint64_t to, bool is_ours)
{
	const uint8_t *block = data_of(member, collective, rank) + offset;

	copy_block(collective, to, block);
	if (is_ours && rank != member->rank)
		finish_reading(member, rank, block, collective->receive.bytes);
}

static void consume_broadcast(struct member *member, struct collective *collective, size_t step)
{
	take_block(member, collective, collective->state.awaited.first, 0, collective->receive.base,
		   member->size == 2);
}

static void consume_scatter(struct member *member, struct collective *collective, size_t step)
{
	take_block(member, collective, collective->state.awaited.first,
		   member->rank * collective->receive.bytes, collective->receive.base, true);
}

static void keep_own_block(struct member *member, struct collective *collective, size_t step)
{
	size_t bytes = collective->receive.bytes;

	memmove(pointer_to(collective->receive.base),
		pointer_to(collective->send.base + member->rank * bytes), bytes);
}

/* Our own block moves first, since the others' may land on its source. */
static always_inline void consume_blocks(struct member *member, const struct collective *collective,
					 size_t offset, bool is_ours)
{
	const struct coll_buffer *blocks = &collective->receive;
	uint64_t own = blocks->base + member->rank * blocks->bytes;

	if (own != collective->send.base + offset)
		memmove(pointer_to(own), pointer_to(collective->send.base + offset), blocks->bytes);
	for (uint32_t rank = 0; rank < member->size; rank++)
		if (rank != member->rank)
			take_block(member, collective, rank, offset,
				   blocks->base + rank * blocks->bytes, is_ours);
}

static void consume_gather(struct member *member, struct collective *collective, size_t step)
{
	consume_blocks(member, collective, 0, true);
}

static void consume_allgather(struct member *member, struct collective *collective, size_t step)
{
	consume_blocks(member, collective, 0, member->size == 2);
}

static void consume_alltoall(struct member *member, struct collective *collective, size_t step)
{
	consume_blocks(member, collective, member->rank * collective->receive.bytes, true);
}

/* Combines in member order, as every reduction does. */
static void consume_reduction(struct member *member, struct collective *collective, size_t step)
{
	copy_block(collective, collective->receive.base, data_of(member, collective, 0));
	for (uint32_t rank = 1; rank < collective->state.awaited.end; rank++)
		collective->reduction.combine(pointer_to(collective->receive.base),
					      data_of(member, collective, rank),
					      collective->receive.bytes,
					      collective->reduction.cookie);
}

static void consume_at_root(struct member *member, struct collective *collective, size_t step)
{
	consume_reduction(member, collective, step);
	for (uint32_t rank = 0; collective->state.is_short && rank < member->size; rank++)
		if (rank != member->rank)
			finish_reading(member, rank, data_of(member, collective, rank),
				       collective->receive.bytes);
}

#define ONE_STEP(publish, consume) { "one step", publish, consume, .is_fast = true }

static const struct coll_ops sender = ONE_STEP(publish_to_others, NULL);
static const struct coll_ops broadcast_receiver = ONE_STEP(NULL, consume_broadcast);
static const struct coll_ops scatter_root = ONE_STEP(publish_to_others, keep_own_block);
static const struct coll_ops scatter_receiver = ONE_STEP(NULL, consume_scatter);
static const struct coll_ops gather_root = ONE_STEP(NULL, consume_gather);
static const struct coll_ops allgather = ONE_STEP(publish_to_others, consume_allgather);
static const struct coll_ops alltoall = ONE_STEP(publish_to_others, consume_alltoall);
static const struct coll_ops reduce_root = ONE_STEP(publish_to_self, consume_at_root);
const struct coll_ops fast_reduction = ONE_STEP(publish_to_all, consume_reduction);

/* A member with data publishes @published bytes, and a block has @bytes. */
static always_inline bool take_step(struct collective *collective, const struct coll_ops *ops,
				    struct ranks awaited, size_t published, size_t bytes)
{
	schedule_one_step(collective, ops, awaited);
	collective->state.is_short = published > FLAG_DATA_BYTES;
	collective->send.bytes = published;
	collective->receive.bytes = bytes;
	return true;
}

/* As take_step(), where the senders may be some steps ahead of us. */
static always_inline bool follow_senders(struct collective *collective, const struct coll_ops *ops,
					 struct ranks awaited, size_t bytes)
{
	take_step(collective, ops, awaited, bytes, bytes);
	if (bytes > FLAG_DATA_BYTES)
		collective->state.ahead_bytes = bytes;
	return true;
}

static always_inline uint32_t fast_root(const struct member *member, pami_endpoint_t root,
					size_t bytes)
{
	return bytes ? members_rank(&member->geometry->members, root) : NO_RANK;
}

static bool prepare_broadcast(struct member *member, struct collective *collective,
			      const struct algorithm *algorithm, const pami_broadcast_t *call)
{
	size_t bytes = fast_bytes(call->buf, call->type, call->typecount);
	uint32_t root = fast_root(member, call->root, bytes);

	if (root == NO_RANK)
		return false;
	collective->send.base = collective->receive.base = address_of(call->buf);
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == member->rank)
		return take_step(collective, &sender, NOBODY, bytes, bytes);
	return follow_senders(collective, &broadcast_receiver, only(root), bytes);
}

static bool prepare_scatter(struct member *member, struct collective *collective,
			    const struct algorithm *algorithm, const pami_scatter_t *call)
{
	size_t bytes = fast_bytes(call->rcvbuf, call->rtype, call->rtypecount);
	uint32_t root = fast_root(member, call->root, bytes);
	size_t total = bytes * member->size;

	if (root == NO_RANK || total > SHORT_BYTES ||
	    (root == member->rank &&
	     fast_bytes(call->sndbuf, call->stype, call->stypecount) != bytes))
		return false;
	collective->send.base = address_of(call->sndbuf);
	collective->receive.base = address_of(call->rcvbuf);
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == member->rank)
		return take_step(collective, &scatter_root, NOBODY, total, bytes);
	return take_step(collective, &scatter_receiver, only(root), total, bytes);
}

static bool prepare_gather(struct member *member, struct collective *collective,
			   const struct algorithm *algorithm, const pami_gather_t *call)
{
	size_t bytes = fast_bytes(call->sndbuf, call->stype, call->stypecount);
	uint32_t root = fast_root(member, call->root, bytes);

	if (root == NO_RANK || (root == member->rank &&
				fast_bytes(call->rcvbuf, call->rtype, call->rtypecount) != bytes))
		return false;
	collective->send.base = address_of(call->sndbuf);
	collective->receive.base = address_of(call->rcvbuf);
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == member->rank)
		return follow_senders(collective, &gather_root, everyone(member), bytes);
	return take_step(collective, &sender, NOBODY, bytes, bytes);
}

/* An allgather, or if @personalised an alltoall, which has the same arguments. */
static always_inline bool prepare_blocks(struct member *member, struct collective *collective,
					 const struct algorithm *algorithm,
					 const pami_allgather_t *call, bool personalised)
{
	size_t bytes = fast_bytes(call->rcvbuf, call->rtype, call->rtypecount);
	size_t total = personalised ? bytes * member->size : bytes;
	bool in_place = call->sndbuf == PAMI_IN_PLACE;

	if (!bytes || total > SHORT_BYTES ||
	    (!in_place && fast_bytes(call->sndbuf, call->stype, call->stypecount) != bytes))
		return false;
	collective->send.base = in_place ? address_of(call->rcvbuf) +
						   (personalised ? 0 : member->rank * bytes) :
					   address_of(call->sndbuf);
	collective->receive.base = address_of(call->rcvbuf);
	collective->signature = signature_of(algorithm, bytes, 0);
	return take_step(collective, personalised ? &alltoall : &allgather, everyone(member), total,
			 bytes);
}

/* Returns the bytes of a reduction, or 0. */
static always_inline size_t read_reduction(const struct member *member,
					   struct collective *collective,
					   const pami_allreduce_t *call, bool receives)
{
	bool in_place = receives && call->sndbuf == PAMI_IN_PLACE;
	const void *source = in_place ? call->rcvbuf : call->sndbuf;
	size_t bytes = fast_bytes(source, call->stype, call->stypecount);

	if (!bytes ||
	    (receives && (call->stype != call->rtype ||
			  fast_bytes(call->rcvbuf, call->rtype, call->rtypecount) != bytes)))
		return 0;
	collective->send.base = address_of(source);
	collective->receive.base = address_of(call->rcvbuf);
	collective->reduction.combine = datatype_combiner(call->stype, call->op);
	collective->reduction.cookie = call->data_cookie;
	return collective->reduction.combine && is_reduced_whole(member, bytes) ? bytes : 0;
}

static bool prepare_reduce(struct member *member, struct collective *collective,
			   const struct algorithm *algorithm, const pami_reduce_t *call)
{
	uint32_t root = members_rank(&member->geometry->members, call->root);
	size_t bytes = read_reduction(member, collective, COMMON_FIELDS(*call),
				      root == member->rank);

	if (!bytes || root == NO_RANK)
		return false;
	collective->signature = signature_of(algorithm, bytes, root);
	if (root == member->rank)
		return follow_senders(collective, &reduce_root, everyone(member), bytes);
	return take_step(collective, &sender, NOBODY, bytes, bytes);
}

static bool prepare_allreduce(struct member *member, struct collective *collective,
			      const struct algorithm *algorithm, const pami_allreduce_t *call)
{
	size_t bytes = read_reduction(member, collective, call, true);

	collective->signature = signature_of(algorithm, bytes, 0);
	return bytes && take_step(collective, &fast_reduction, everyone(member), bytes, bytes);
}

static bool prepare_scan(struct member *member, struct collective *collective,
			 const struct algorithm *algorithm, const pami_scan_t *call)
{
	struct ranks before = { 0, member->rank + !call->exclusive };
	size_t bytes = read_reduction(member, collective, COMMON_FIELDS(*call), before.end);

	collective->signature = signature_of(algorithm, bytes, !!call->exclusive);
	return bytes &&
	       follow_senders(collective, before.end ? &fast_reduction : &sender, before, bytes);
}

bool fast_prepare(struct member *member, struct collective *collective,
		  const struct algorithm *algorithm, const pami_collective_t *call)
{
	if (algorithm->variant == VARIANT_DIRECT)
		return false;
	switch (algorithm->kind) {
	case PAMI_XFER_BROADCAST:
		return prepare_broadcast(member, collective, algorithm, &call->xfer_broadcast);
	case PAMI_XFER_SCATTER:
		return prepare_scatter(member, collective, algorithm, &call->xfer_scatter);
	case PAMI_XFER_GATHER:
		return prepare_gather(member, collective, algorithm, &call->xfer_gather);
	case PAMI_XFER_ALLGATHER:
		return prepare_blocks(member, collective, algorithm, &call->xfer_allgather, false);
	case PAMI_XFER_ALLTOALL:
		/* The union allows this: the two have the same fields. */
		return prepare_blocks(member, collective, algorithm, &call->xfer_allgather, true);
	case PAMI_XFER_REDUCE:
		return prepare_reduce(member, collective, algorithm, &call->xfer_reduce);
	case PAMI_XFER_ALLREDUCE:
		return prepare_allreduce(member, collective, algorithm, &call->xfer_allreduce);
	case PAMI_XFER_SCAN:
		return prepare_scan(member, collective, algorithm, &call->xfer_scan);
	default:
		return false;
	}
}

static struct coll_buffer byte_blocks(bool is_one, uint64_t base, size_t bytes)
{
	return (struct coll_buffer){
		is_one ? BLOCKS_ONE : BLOCKS_EVEN, byte_type(), base, bytes, bytes, NULL, NULL
	};
}

void fast_generalise(const struct member *member, struct collective *collective)
{
	const struct coll_ops *ops = collective->state.ops;
	bool is_receiver = ops == &broadcast_receiver || ops == &scatter_receiver;
	size_t bytes = collective->receive.bytes;

	if (!is_receiver && ops != &gather_root && ops != &allgather && ops != &alltoall)
		return;
	collective->movement = (struct coll_movement){
		.to = is_receiver	  ? NOBODY :
		      ops == &gather_root ? only(member->rank) :
					    everyone(member),
		.from = collective->state.awaited,
		.personalised = ops == &scatter_receiver || ops == &alltoall,
		.broadcast = ops == &broadcast_receiver,
		.gather = ops == &gather_root,
		.root = ops == &gather_root ? member->rank : collective->state.awaited.first,
	};
	collective->receive = byte_blocks(is_receiver, collective->receive.base, bytes);
	if (!is_receiver)
		collective->send = byte_blocks(ops != &alltoall, collective->send.base, bytes);
}
