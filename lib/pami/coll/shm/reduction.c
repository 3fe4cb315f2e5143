// SPDX-License-Identifier: MIT
/*
 * Allreduce, reduce, scan and reduce-scatter. Data is always combined in member order, so every
 * member, every algorithm and every run gets the same bits.
 */
#include <errno.h>

#include "lib/pami/coll/collective.h"

/* With more members, a root alone is slower than all of them in two steps. */
#define MAX_ROOTED_SIZE 3

/* How much is combined at a time in a buffer on the stack. It stays in the L1 cache. */
#define BLOCK_BYTES (8 << 10)

static always_inline void combine(const struct collective *collective, void *into, const void *from,
				  size_t bytes)
{
	collective->reduction.combine(into, (void *)from, bytes, collective->reduction.cookie);
}

static always_inline uint8_t *data_of(struct member *member, const struct collective *collective,
				      uint32_t rank, bool small)
{
	return small ? flag_data_of(member, rank) : buffer_of(member, collective, rank);
}

/* Combines a part of what the members before @end have published. */
static always_inline void fold_members(struct member *member, const struct collective *collective,
				       uint8_t *result, size_t offset, size_t bytes, uint32_t end,
				       bool small)
{
	if (small)
		mu_copy_small(result, data_of(member, collective, 0, small) + offset, bytes);
	else
		memcpy(result, data_of(member, collective, 0, small) + offset, bytes);
	for (uint32_t rank = 1; rank < end; rank++)
		combine(collective, result, data_of(member, collective, rank, small) + offset,
			bytes);
}

static void publish_small(struct member *member, struct collective *collective, size_t step)
{
	struct mu_iter source = blocks_iter(&collective->send, 0);

	copy_small_iter(mu_iter_of(member->own_flag_data), source, collective->send.bytes);
	copy_small_iter(mu_iter_of(flag_at(member, member->rank, member->step)->data), source,
			collective->send.bytes);
}

static void publish_chunk(struct member *member, struct collective *collective, size_t step)
{
	copy_to_buffer(member, data_of(member, collective, member->rank, false),
		       blocks_iter(&collective->send, step * collective->chunk),
		       chunk_at(collective, collective->send.bytes, step));
}

static noinline void consume_whole_shaped(struct member *member, struct collective *collective,
					  bool small)
{
	size_t bytes = collective->reduction.end - collective->reduction.start;
	_Alignas(MU_LINE_BYTES) uint8_t result[WHOLE_BYTES];

	fold_members(member, collective, result, collective->reduction.start, bytes,
		     collective->state.awaited.end, small);
	mu_iter_copy(blocks_iter(&collective->receive, 0), mu_iter_of(result), bytes);
}

static always_inline void consume_whole(struct member *member, struct collective *collective,
					bool small)
{
	size_t bytes = collective->reduction.end - collective->reduction.start;
	struct mu_iter target;

	if (!bytes)
		return;
	target = blocks_iter(&collective->receive, 0);
	if (unlikely(target.shape))
		consume_whole_shaped(member, collective, small);
	else
		fold_members(member, collective, mu_iter_start(&target),
			     collective->reduction.start, bytes, collective->state.awaited.end,
			     small);
}

static void consume_small(struct member *member, struct collective *collective, size_t step)
{
	consume_whole(member, collective, true);
}

static void consume_buffer(struct member *member, struct collective *collective, size_t step)
{
	consume_whole(member, collective, false);
}

const struct coll_ops small_reduction = { .name = "one step", publish_small, consume_small };
static const struct coll_ops whole_reduction = { .name = "staged, whole at each member",
						 publish_chunk,
						 consume_buffer };

/* Slices start at whole lines and whole granules. */
static size_t slice_alignment(const struct collective *collective)
{
	size_t granule = collective->reduction.granule;

	return granule * MU_LINE_BYTES / min_size(granule & -granule, MU_LINE_BYTES);
}

static size_t block_bytes(const struct collective *collective)
{
	return BLOCK_BYTES / slice_alignment(collective) * slice_alignment(collective);
}

static size_t slice_start(const struct member *member, const struct collective *collective,
			  size_t bytes, uint32_t rank)
{
	size_t alignment = slice_alignment(collective), count = (bytes + alignment - 1) / alignment;

	return min_size(count * rank / member->size * alignment, bytes);
}

/* Without @descs, describes a bounce buffer as a mapped buffer that is reduced in place. */
static struct buffer_desc desc_at(struct member *member, const struct buffer_desc *descs,
				  uint32_t rank)
{
	uint64_t bounce;

	if (descs)
		return descs[rank];
	bounce = address_of(bounce_of(member->geometry, rank, member->step));
	return (struct buffer_desc){ bounce, BOUNCE_SIZE, bounce, BOUNCE_SIZE };
}

static void scan_block(struct member *member, const struct collective *collective,
		       const struct buffer_desc *descs, size_t offset, size_t bytes)
{
	bool exclusive = collective->reduction.prefix == PREFIX_EXCLUSIVE;
	_Alignas(MU_LINE_BYTES) uint8_t sum[BLOCK_BYTES], saved[BLOCK_BYTES];

	for (uint32_t rank = 0; rank < member->size; rank++) {
		struct buffer_desc desc = desc_at(member, descs, rank);
		const void *source = pointer_to(desc.source + offset);
		void *target = pointer_to(desc.target + offset);

		if (exclusive && rank) {
			source = memcpy(saved, source, bytes);
			memcpy(target, sum, bytes);
		}
		if (rank)
			combine(collective, sum, source, bytes);
		else
			memcpy(sum, source, bytes);
		if (!exclusive)
			memcpy(target, sum, bytes);
	}
}

static void scan_range(struct member *member, const struct collective *collective,
		       const struct buffer_desc *descs, size_t start, size_t end)
{
	size_t block = block_bytes(collective);

	for (; start < end; start += block)
		scan_block(member, collective, descs, start, min_size(end - start, block));
}

/* Our slice of a step's chunk of @bytes. */
struct slice {
	size_t start, end, bytes;
};

static struct slice own_slice(const struct member *member, const struct collective *collective,
			      size_t step)
{
	size_t bytes = chunk_at(collective, collective->send.bytes, step);

	return (struct slice){ slice_start(member, collective, bytes, member->rank),
			       slice_start(member, collective, bytes, member->rank + 1), bytes };
}

static void publish_slices(struct member *member, struct collective *collective, size_t step)
{
	struct mu_iter chunk = blocks_iter(&collective->send, step * collective->chunk);
	struct slice own = own_slice(member, collective, step);
	uint8_t *to = data_of(member, collective, member->rank, false);

	if (!collective->reduction.keeps_slice) {
		publish_chunk(member, collective, step);
		return;
	}
	copy_to_buffer(member, to, chunk, own.start);
	copy_to_buffer(member, to + own.end, mu_iter_after(chunk, own.end), own.bytes - own.end);
}

/* Of the results from @first to @end, which lie at @results, keeps those that we want. */
static void keep_results(const struct collective *collective, const uint8_t *results, size_t first,
			 size_t end)
{
	const struct coll_reduction *reduction = &collective->reduction;
	size_t start = first > reduction->start ? first : reduction->start;

	end = min_size(end, reduction->end);
	if (start < end)
		mu_iter_copy(blocks_iter(&collective->receive, start - reduction->start),
			     mu_iter_of(results + (start - first)), end - start);
}

/* Collects the previous step's results. A scan leaves them in each member's bounce buffer. */
static void collect(struct member *member, const struct collective *collective, size_t step)
{
	bool scans = collective->reduction.prefix;
	const uint8_t *results = bounce_of(member->geometry, scans ? member->rank : member->size,
					   member->step - 1);
	struct slice own = own_slice(member, collective, step);
	size_t first = step * collective->chunk;

	keep_results(collective, results, first, first + (scans ? own.end : own.start));
	keep_results(collective, results + own.end, first + own.end, first + own.bytes);
	/* An allreduce of two, where each result has one reader. */
	if (member->size == 2 && !scans && !collective->reduction.scatter_counts) {
		finish_reading(member, !member->rank, results, own.start);
		finish_reading(member, !member->rank, results + own.end, own.bytes - own.end);
	}
}

/*
 * Reduces the block at @offset in the chunk that starts at @first. We keep the result, and with
 * @uses_bounce also publish it.
 */
static void fold_block(struct member *member, const struct collective *collective, size_t first,
		       size_t offset, size_t bytes, bool uses_bounce)
{
	struct mu_iter own = blocks_iter(&collective->send, first + offset);
	_Alignas(MU_LINE_BYTES) uint8_t sum[BLOCK_BYTES];

	for (uint32_t rank = 0; rank < member->size; rank++) {
		const void *data = rank == member->rank && collective->reduction.keeps_slice ?
					   mu_iter_start(&own) :
					   data_of(member, collective, rank, false) + offset;

		if (rank)
			combine(collective, sum, data, bytes);
		else
			memcpy(sum, data, bytes);
		if (rank != member->rank)
			finish_reading(member, rank, data, bytes);
	}
	keep_results(collective, sum, first + offset, first + offset + bytes);
	if (uses_bounce)
		copy_to_buffer(member,
			       bounce_of(member->geometry, member->size, member->step) + offset,
			       mu_iter_of(sum), bytes);
}

/* Each member reduces a slice of this step's bounce buffers. */
static void consume_slices(struct member *member, struct collective *collective, size_t step)
{
	struct slice own = own_slice(member, collective, step);
	size_t block = block_bytes(collective);

	for (size_t at = own.start; at < own.end; at += block) {
		if (collective->reduction.prefix)
			scan_block(member, collective, NULL, at, min_size(own.end - at, block));
		else
			fold_block(member, collective, step * collective->chunk, at,
				   min_size(own.end - at, block), true);
	}
	if (step)
		collect(member, collective, step - 1);
	if (step + 2 != collective->state.nr_steps)
		return;
	collective->state.uses_bounce = false;
	if (collective->reduction.start == collective->reduction.end)
		collective->state.awaited = NOBODY;
}

static const struct coll_ops sliced_reduction = { .name = "staged, in slices",
						  publish_slices,
						  consume_slices };

static void publish_to_root(struct member *member, struct collective *collective, size_t step)
{
	if (!collective->reduction.end || !collective->reduction.keeps_slice)
		publish_chunk(member, collective, step);
}

static void consume_at_root(struct member *member, struct collective *collective, size_t step)
{
	size_t bytes = chunk_at(collective, collective->reduction.end, step);
	size_t block = block_bytes(collective);

	for (size_t at = 0; at < bytes; at += block)
		fold_block(member, collective, step * collective->chunk, at,
			   min_size(bytes - at, block), false);
}

/* Among few members the root reduces all data as it comes. The others wait only for space. */
static const struct coll_ops rooted_reduction = { .name = "staged, whole at the root",
						  publish_to_root,
						  consume_at_root };

/* A reduce-scatter is cut where its results are, so that each member makes its own. */
static void describe(const struct member *member, const struct collective *collective,
		     struct buffer_desc *descs)
{
	const struct coll_reduction *reduction = &collective->reduction;
	size_t start = 0, end;

	for (uint32_t rank = 0; rank < member->size; rank++, start = end) {
		end = reduction->scatter_counts ?
			      start + reduction->scatter_counts[rank] *
					      collective->receive.type->size :
			      slice_start(member, collective, collective->send.bytes, rank + 1);
		descs[rank].source = blocks_iter(&collective->send, 0).base + start;
		descs[rank].source_bytes = end - start;
		if (start == end || start < reduction->start || end > reduction->end)
			continue;
		descs[rank].target = blocks_iter(&collective->receive, 0).base + start -
				     reduction->start;
		descs[rank].target_bytes = end - start;
	}
}

static void reduce_block(const struct member *member, const struct collective *collective,
			 const struct buffer_desc *descs, size_t offset, size_t bytes)
{
	const struct buffer_desc *own = &descs[member->rank];
	_Alignas(MU_LINE_BYTES) uint8_t scratch[BLOCK_BYTES];
	void *sum = scratch;

	if (own->target_bytes && own->target != own->source)
		sum = pointer_to(own->target + offset);
	memcpy(sum, pointer_to(descs[0].source + offset), bytes);
	for (uint32_t rank = 1; rank < member->size; rank++)
		combine(collective, sum, pointer_to(descs[rank].source + offset), bytes);
	for (uint32_t rank = 0; rank < member->size; rank++)
		if (descs[rank].target_bytes && pointer_to(descs[rank].target + offset) != sum)
			memcpy(pointer_to(descs[rank].target + offset), sum, bytes);
}

static size_t execute(struct member *member, struct collective *collective,
		      const struct buffer_desc *descs)
{
	size_t bytes = SIZE_MAX;

	for (uint32_t rank = 0; rank < member->size; rank++)
		bytes = min_size(bytes, descs[rank].source_bytes);
	if (collective->reduction.prefix)
		scan_range(member, collective, descs, 0, bytes);
	for (size_t at = 0; !collective->reduction.prefix && at < bytes; at += BLOCK_BYTES)
		reduce_block(member, collective, descs, at, min_size(bytes - at, BLOCK_BYTES));
	return bytes * member->size;
}

static const struct direct_ops direct_reduction = { describe, execute };

/* The program's own function gets copies: a region is not ordinary memory. */
static bool suits_direct(const struct collective *collective, pami_data_function op)
{
	const struct coll_buffer *send = &collective->send, *receive = &collective->receive;

	if (!data_function_is_predefined(op) || send->type->shape)
		return false;
	return !receive->type ||
	       (!receive->type->shape &&
		(send->base != receive->base || (send->type->origin == receive->type->origin &&
						 !collective->reduction.scatter_counts)));
}

static void schedule_chunks(const struct member *member, struct collective *collective,
			    bool is_rooted, pami_data_function op)
{
	size_t bytes = collective->send.bytes, alignment = slice_alignment(collective);
	struct coll_reduction *reduction = &collective->reduction;

	collective->chunk = (is_rooted ? chunk_for(bytes) : BOUNCE_SIZE) / alignment * alignment;
	collective->signature ^= (uint32_t)alignment << 18; /* members must slice alike */
	/* The program's own function gets a copy, which it may take to be aligned. */
	reduction->keeps_slice = !reduction->prefix && !collective->send.type->shape &&
				 data_function_is_predefined(op);
	collective->state = (struct coll_state){
		.ops = is_rooted ? &rooted_reduction : &sliced_reduction,
		.nr_steps = steps_for(bytes, collective->chunk) + !is_rooted,
		.awaited = is_rooted && !reduction->end ? NOBODY : everyone(member),
		.uses_bounce = !is_rooted || !reduction->end || !reduction->keeps_slice,
		.sub_buffer = is_rooted && collective->chunk <= SUB_BUFFER_BYTES,
	};
}

/* In one buffer with two layouts, the first results would overwrite data that is yet to be read. */
static bool is_overlaid(const struct collective *collective)
{
	const struct coll_buffer *send = &collective->send, *receive = &collective->receive;

	return receive->type && send->base == receive->base && send->bytes &&
	       (send->type->shape != receive->type->shape ||
		send->type->origin != receive->type->origin);
}

pami_result_t reduction_start(struct member *member, struct collective *collective,
			      const struct algorithm *algorithm, pami_data_function op)
{
	struct coll_state *state = &collective->state;
	size_t bytes = collective->send.bytes;
	bool is_rooted = algorithm->kind == PAMI_XFER_REDUCE && member->size <= MAX_ROOTED_SIZE &&
			 bytes > SHORT_BYTES;
	bool is_sliced = !is_rooted && !is_reduced_whole(member, bytes);
	bool is_short = !is_sliced && bytes <= SHORT_BYTES;
	bool maps = algorithm->variant == VARIANT_DIRECT ||
		    (algorithm->variant == VARIANT_ADAPTIVE && bytes >= DIRECT_MIN_BYTES);

	if (((maps || !is_short) && geometry_need_bounce(member->geometry)) ||
	    (is_overlaid(collective) && !collective_save_source(collective)))
		return result_of(-ENOMEM, COLLECTIVE_CALL);
	collective->chunk = bytes;
	if (bytes > FLAG_DATA_BYTES) {
		state->ops = &whole_reduction;
		state->uses_bounce = true;
		if (is_rooted || is_sliced)
			schedule_chunks(member, collective, is_rooted, op);
		state->uses_bounce &= !is_short;
		state->is_short = is_short;
		if (state->sub_buffer)
			state->ahead_bytes = min_size(bytes, SHORT_BYTES);
	}
	if (maps) {
		collective->direct = suits_direct(collective, op) ? &direct_reduction : NULL;
		direct_try(member, collective);
	}
	return PAMI_SUCCESS;
}
