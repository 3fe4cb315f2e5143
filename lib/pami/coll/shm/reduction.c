// SPDX-License-Identifier: MIT
/*
 * Allreduce, reduce, scan and reduce-scatter. Data is always combined in member order, so every
 * member, every algorithm and every run gets the same bits.
 */
#include <errno.h>

#include "lib/pami/coll/collective.h"

/* While all members' data together is no more, each reduces all of it, and saves a step. */
#define WHOLE_BYTES (16 << 10)

/* Up to here, most members' slices would be empty. */
#define MAX_UNSLICED_BYTES (2 * MU_LINE_BYTES)

/* With more members, a root alone is slower than all of them in two steps. */
#define MAX_ROOTED_SIZE 3

/* What is combined at a time where there is no room for more. It stays in the first cache. */
#define BLOCK_BYTES (8 << 10)

static always_inline void combine(const struct collective *collective, void *into, const void *from,
				  size_t bytes)
{
	collective->reduction.combine(into, (void *)from, bytes, collective->reduction.cookie);
}

static always_inline uint8_t *offer_of(struct seat *seat, const struct collective *collective,
				       uint32_t rank, bool small)
{
	return small ? small_offer_of(seat, rank) : staged_offer_of(seat, collective, rank);
}

/* Combines a part of what the members before @end have offered. */
static always_inline void fold_offers(struct seat *seat, const struct collective *collective,
				      uint8_t *result, size_t offset, size_t bytes, uint32_t end,
				      bool small)
{
	if (small)
		mu_copy_small(result, offer_of(seat, collective, 0, small) + offset, bytes);
	else
		memcpy(result, offer_of(seat, collective, 0, small) + offset, bytes);
	for (uint32_t rank = 1; rank < end; rank++)
		combine(collective, result, offer_of(seat, collective, rank, small) + offset,
			bytes);
}

static void offer_small(struct seat *seat, struct collective *collective, size_t step)
{
	struct mu_view source = blocks_view(&collective->send, 0);

	copy_small_view(mu_view_of(seat->own_post), source, collective->send.bytes);
	copy_small_view(mu_view_of(post_at(seat, seat->rank, seat->step)->data), source,
			collective->send.bytes);
}

static void offer_chunk(struct seat *seat, struct collective *collective, size_t step)
{
	stage(seat, offer_of(seat, collective, seat->rank, false),
	      blocks_view(&collective->send, step * collective->chunk),
	      chunk_at(collective, collective->send.bytes, step));
}

static noinline void take_whole_shaped(struct seat *seat, struct collective *collective, bool small)
{
	size_t bytes = collective->reduction.end - collective->reduction.start;
	_Alignas(MU_LINE_BYTES) uint8_t result[WHOLE_BYTES];

	fold_offers(seat, collective, result, collective->reduction.start, bytes,
		    collective->course.awaited.end, small);
	mu_view_copy(blocks_view(&collective->receive, 0), mu_view_of(result), bytes);
}

static always_inline void take_whole(struct seat *seat, struct collective *collective, bool small)
{
	size_t bytes = collective->reduction.end - collective->reduction.start;
	struct mu_view target;

	if (!bytes)
		return;
	target = blocks_view(&collective->receive, 0);
	if (unlikely(target.shape))
		take_whole_shaped(seat, collective, small);
	else
		fold_offers(seat, collective, mu_view_start(&target), collective->reduction.start,
			    bytes, collective->course.awaited.end, small);
}

static void take_small(struct seat *seat, struct collective *collective, size_t step)
{
	take_whole(seat, collective, true);
}

static void take_stage(struct seat *seat, struct collective *collective, size_t step)
{
	take_whole(seat, collective, false);
}

const struct method small_reduction = { offer_small, take_small };
static const struct method whole_reduction = { offer_chunk, take_stage };

/* Slices start at whole lines and whole granules. */
static size_t slice_unit(const struct collective *collective)
{
	size_t granule = collective->reduction.granule;

	return granule * MU_LINE_BYTES / min_size(granule & -granule, MU_LINE_BYTES);
}

static size_t block_bytes(const struct collective *collective)
{
	return BLOCK_BYTES / slice_unit(collective) * slice_unit(collective);
}

static size_t slice_start(const struct seat *seat, const struct collective *collective,
			  size_t bytes, uint32_t rank)
{
	size_t unit = slice_unit(collective), units = (bytes + unit - 1) / unit;

	return min_size(units * rank / seat->size * unit, bytes);
}

/* The stages, as if they were mapped buffers that are reduced in place. */
static struct berth berth_at(struct seat *seat, const struct berth *berths, uint32_t rank)
{
	uint64_t stage;

	if (berths)
		return berths[rank];
	stage = address_of(stage_of(seat->geometry, rank, seat->step));
	return (struct berth){ stage, STAGE_SIZE, stage, STAGE_SIZE };
}

static void scan_block(struct seat *seat, const struct collective *collective,
		       const struct berth *berths, size_t offset, size_t bytes)
{
	bool exclusive = collective->reduction.prefix == PREFIX_EXCLUSIVE;
	_Alignas(MU_LINE_BYTES) uint8_t sum[BLOCK_BYTES], saved[BLOCK_BYTES];

	for (uint32_t rank = 0; rank < seat->size; rank++) {
		struct berth berth = berth_at(seat, berths, rank);
		const void *source = pointer_to(berth.source + offset);
		void *target = pointer_to(berth.target + offset);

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

static void scan_range(struct seat *seat, const struct collective *collective,
		       const struct berth *berths, size_t start, size_t end)
{
	size_t block = block_bytes(collective);

	for (; start < end; start += block)
		scan_block(seat, collective, berths, start, min_size(end - start, block));
}

/* Our slice of a step's chunk of @bytes. */
struct slice {
	size_t start, end, bytes;
};

static struct slice own_slice(const struct seat *seat, const struct collective *collective,
			      size_t step)
{
	size_t bytes = chunk_at(collective, collective->send.bytes, step);

	return (struct slice){ slice_start(seat, collective, bytes, seat->rank),
			       slice_start(seat, collective, bytes, seat->rank + 1), bytes };
}

static void offer_slices(struct seat *seat, struct collective *collective, size_t step)
{
	struct mu_view chunk = blocks_view(&collective->send, step * collective->chunk);
	struct slice own = own_slice(seat, collective, step);
	uint8_t *to = offer_of(seat, collective, seat->rank, false);

	if (!collective->reduction.keeps_slice) {
		offer_chunk(seat, collective, step);
		return;
	}
	stage(seat, to, chunk, own.start);
	stage(seat, to + own.end, mu_view_after(chunk, own.end), own.bytes - own.end);
}

/* Of the results from @first to @end, which lie at @results, keeps those that we want. */
static void keep_results(const struct collective *collective, const uint8_t *results, size_t first,
			 size_t end)
{
	const struct reduction *reduction = &collective->reduction;
	size_t start = first > reduction->start ? first : reduction->start;

	end = min_size(end, reduction->end);
	if (start < end)
		mu_view_copy(blocks_view(&collective->receive, start - reduction->start),
			     mu_view_of(results + (start - first)), end - start);
}

/* The last step's results. A scan leaves them in each member's stage. */
static void collect(struct seat *seat, const struct collective *collective, size_t step)
{
	bool scans = collective->reduction.prefix;
	const uint8_t *results = stage_of(seat->geometry, scans ? seat->rank : seat->size,
					  seat->step - 1);
	struct slice own = own_slice(seat, collective, step);
	size_t first = step * collective->chunk;

	keep_results(collective, results, first, first + (scans ? own.end : own.start));
	keep_results(collective, results + own.end, first + own.end, first + own.bytes);
	/* An allreduce of two, where each result has one reader. */
	if (seat->size == 2 && !scans && !collective->reduction.scatter_counts) {
		unstage(seat, !seat->rank, results, own.start);
		unstage(seat, !seat->rank, results + own.end, own.bytes - own.end);
	}
}

/* The block at @offset in the chunk that starts at @first. We keep its result, and may stage it. */
static void fold_block(struct seat *seat, const struct collective *collective, size_t first,
		       size_t offset, size_t bytes, bool stages)
{
	struct mu_view own = blocks_view(&collective->send, first + offset);
	_Alignas(MU_LINE_BYTES) uint8_t sum[BLOCK_BYTES];

	for (uint32_t rank = 0; rank < seat->size; rank++) {
		const void *offer = rank == seat->rank && collective->reduction.keeps_slice ?
					    mu_view_start(&own) :
					    offer_of(seat, collective, rank, false) + offset;

		if (rank)
			combine(collective, sum, offer, bytes);
		else
			memcpy(sum, offer, bytes);
		if (rank != seat->rank)
			unstage(seat, rank, offer, bytes);
	}
	keep_results(collective, sum, first + offset, first + offset + bytes);
	if (stages)
		stage(seat, stage_of(seat->geometry, seat->size, seat->step) + offset,
		      mu_view_of(sum), bytes);
}

/* Each member reduces a slice of this step's stages. */
static void take_slices(struct seat *seat, struct collective *collective, size_t step)
{
	struct slice own = own_slice(seat, collective, step);
	size_t block = block_bytes(collective);

	for (size_t at = own.start; at < own.end; at += block) {
		if (collective->reduction.prefix)
			scan_block(seat, collective, NULL, at, min_size(own.end - at, block));
		else
			fold_block(seat, collective, step * collective->chunk, at,
				   min_size(own.end - at, block), true);
	}
	if (step)
		collect(seat, collective, step - 1);
	if (step + 2 != collective->course.nr_steps)
		return;
	collective->course.stages = false;
	if (collective->reduction.start == collective->reduction.end)
		collective->course.awaited = NOBODY;
}

static const struct method sliced_reduction = { offer_slices, take_slices };

static void offer_to_root(struct seat *seat, struct collective *collective, size_t step)
{
	if (!collective->reduction.end || !collective->reduction.keeps_slice)
		offer_chunk(seat, collective, step);
}

static void take_at_root(struct seat *seat, struct collective *collective, size_t step)
{
	size_t bytes = chunk_at(collective, collective->reduction.end, step);
	size_t block = block_bytes(collective);

	for (size_t at = 0; at < bytes; at += block)
		fold_block(seat, collective, step * collective->chunk, at,
			   min_size(bytes - at, block), false);
}

/* Among few members the root reduces it all, as it comes. The others wait only for room. */
static const struct method rooted_reduction = { offer_to_root, take_at_root };

/* A reduce-scatter is cut where its results are, so that each member makes its own. */
static void describe(const struct seat *seat, const struct collective *collective,
		     struct berth *berths)
{
	const struct reduction *reduction = &collective->reduction;
	size_t start = 0, end;

	for (uint32_t rank = 0; rank < seat->size; rank++, start = end) {
		end = reduction->scatter_counts ?
			      start + reduction->scatter_counts[rank] *
					      collective->receive.type->size :
			      slice_start(seat, collective, collective->send.bytes, rank + 1);
		berths[rank].source = blocks_view(&collective->send, 0).base + start;
		berths[rank].source_bytes = end - start;
		if (start == end || start < reduction->start || end > reduction->end)
			continue;
		berths[rank].target = blocks_view(&collective->receive, 0).base + start -
				      reduction->start;
		berths[rank].target_bytes = end - start;
	}
}

static void reduce_block(const struct seat *seat, const struct collective *collective,
			 const struct berth *berths, size_t offset, size_t bytes)
{
	const struct berth *own = &berths[seat->rank];
	_Alignas(MU_LINE_BYTES) uint8_t spare[BLOCK_BYTES];
	void *sum = spare;

	if (own->target_bytes && own->target != own->source)
		sum = pointer_to(own->target + offset);
	memcpy(sum, pointer_to(berths[0].source + offset), bytes);
	for (uint32_t rank = 1; rank < seat->size; rank++)
		combine(collective, sum, pointer_to(berths[rank].source + offset), bytes);
	for (uint32_t rank = 0; rank < seat->size; rank++)
		if (berths[rank].target_bytes && pointer_to(berths[rank].target + offset) != sum)
			memcpy(pointer_to(berths[rank].target + offset), sum, bytes);
}

static size_t work(struct seat *seat, struct collective *collective, const struct berth *berths)
{
	size_t bytes = SIZE_MAX;

	for (uint32_t rank = 0; rank < seat->size; rank++)
		bytes = min_size(bytes, berths[rank].source_bytes);
	if (collective->reduction.prefix)
		scan_range(seat, collective, berths, 0, bytes);
	for (size_t at = 0; !collective->reduction.prefix && at < bytes; at += BLOCK_BYTES)
		reduce_block(seat, collective, berths, at, min_size(bytes - at, BLOCK_BYTES));
	return bytes * seat->size;
}

static const struct direct_method direct_reduction = { describe, work };

/* The program's own function gets copies: a region is not ordinary memory. */
static bool suits_direct(const struct collective *collective, pami_data_function op)
{
	const struct blocks *send = &collective->send, *receive = &collective->receive;

	if (!data_function_is_predefined(op) || send->type->shape)
		return false;
	return !receive->type ||
	       (!receive->type->shape &&
		(send->base != receive->base || (send->type->origin == receive->type->origin &&
						 !collective->reduction.scatter_counts)));
}

static void plan_chunks(const struct seat *seat, struct collective *collective, bool is_rooted,
			pami_data_function op)
{
	size_t bytes = collective->send.bytes, unit = slice_unit(collective);
	struct reduction *reduction = &collective->reduction;

	collective->chunk = (is_rooted ? chunk_for(bytes) : STAGE_SIZE) / unit * unit;
	collective->signature ^= (uint32_t)unit << 18; /* members must cut alike */
	/* The program's own function gets a copy, which it may take to be aligned. */
	reduction->keeps_slice = !reduction->prefix && !collective->send.type->shape &&
				 data_function_is_predefined(op);
	collective->course = (struct course){
		.method = is_rooted ? &rooted_reduction : &sliced_reduction,
		.nr_steps = steps_for(bytes, collective->chunk) + !is_rooted,
		.awaited = is_rooted && !reduction->end ? NOBODY : everyone(seat),
		.stages = !is_rooted || !reduction->end || !reduction->keeps_slice,
		.narrow = is_rooted && collective->chunk <= NARROW_BYTES,
	};
}

/* In one buffer with two layouts, the first results would overwrite data that is yet to be read. */
static bool is_overlaid(const struct collective *collective)
{
	const struct blocks *send = &collective->send, *receive = &collective->receive;

	return receive->type && send->base == receive->base && send->bytes &&
	       (send->type->shape != receive->type->shape ||
		send->type->origin != receive->type->origin);
}

pami_result_t reduction_plan_stages(struct seat *seat, struct collective *collective,
				    const struct algorithm *algorithm, pami_data_function op)
{
	struct course *course = &collective->course;
	size_t bytes = collective->send.bytes;
	bool is_rooted = algorithm->kind == PAMI_XFER_REDUCE && seat->size <= MAX_ROOTED_SIZE;
	bool is_sliced = !is_rooted && bytes > MAX_UNSLICED_BYTES &&
			 bytes * seat->size > WHOLE_BYTES;
	bool is_short = !is_sliced && bytes <= SHORT_BYTES;
	bool maps = algorithm->variant == VARIANT_DIRECT ||
		    (algorithm->variant == VARIANT_ADAPTIVE && bytes >= DIRECT_MIN_BYTES);

	if (((maps || !is_short) && geometry_need_stages(seat->geometry)) ||
	    (is_overlaid(collective) && !collective_save_source(collective)))
		return result_of(-ENOMEM, COLLECTIVE_CALL);
	collective->chunk = bytes;
	if (bytes > POST_BYTES) {
		course->method = &whole_reduction;
		course->stages = true;
		if (is_rooted || is_sliced)
			plan_chunks(seat, collective, is_rooted, op);
		course->stages &= !is_short;
		course->is_short = is_short;
	}
	if (maps) {
		collective->direct = suits_direct(collective, op) ? &direct_reduction : NULL;
		direct_try(seat, collective);
	}
	return PAMI_SUCCESS;
}
