// SPDX-License-Identifier: MIT
/*
 * The data-movement collectives: broadcast, gather, allgather, scatter and alltoall.
 *
 * In a step a member publishes a chunk of its one block. If blocks are *personalised*, it publishes
 * a chunk of each, in a *cell* for each member. Where block sizes vary, nobody knows the number of
 * steps before the first, and the signature cannot cover the sizes; so a sender also publishes each
 * block's length for its receiver.
 */
#include "lib/pami/coll/shm/movement.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/pami/coll/lengths.h"

/* Up to this many members, a broadcast's root is a fair share of the CPUs, and copies as well. */
#define MAX_HELPED_SIZE 4

/* A personalised block's length is a prefix of its cell, where reading it costs no extra miss. */
#define LENGTH_PREFIX_BYTES 8

/* With more members, a prefixed cell has no space for data. */
#define MAX_PREFIXED_SIZE (BOUNCE_SIZE / (2 * LENGTH_PREFIX_BYTES))

/* Where a member's published data lies. */
enum data_location { IN_FLAG, IN_SHORT_BUFFER, IN_BOUNCE };

/* Not for blocks that are both personalised and varied. */
static always_inline enum data_location location_for(const struct member *member,
						     const struct collective *collective,
						     size_t block_bytes)
{
	size_t bytes = collective->movement.personalised ? block_bytes * member->size : block_bytes;

	return bytes <= FLAG_DATA_BYTES ? IN_FLAG :
	       bytes <= SHORT_BYTES	? IN_SHORT_BUFFER :
					  IN_BOUNCE;
}

static always_inline bool has_length_prefixes(const struct collective *collective)
{
	return collective->movement.personalised && collective->movement.varied;
}

/* Prefixed cells are placed by their sender's longest block, so its flag line says where. */
static always_inline uint8_t *published_location(const struct member *member, uint32_t rank)
{
	return flag_at(member, rank, member->step)->data;
}

static always_inline size_t prefixed_short_cell_bytes(const struct member *member)
{
	return SHORT_BYTES / member->size & -(size_t)LENGTH_PREFIX_BYTES;
}

/* Returns the address of the chunk that member @from publishes for member @to. */
static always_inline uint8_t *cell_of(const struct member *member,
				      const struct collective *collective, uint32_t from,
				      uint32_t to, enum data_location location)
{
	uint8_t *data = location == IN_FLAG  ? flag_at(member, from, member->step)->data :
			location == IN_BOUNCE ? bounce_at(member, collective, from, member->step) :
						short_buffer_at(member, from, member->step);

	if (!collective->movement.personalised)
		return data;
	if (!collective->movement.varied)
		return data + to * collective->chunk;
	return data + LENGTH_PREFIX_BYTES +
	       to * (location == IN_BOUNCE ? LENGTH_PREFIX_BYTES + collective->chunk :
					     prefixed_short_cell_bytes(member));
}

static uint64_t *length_word_of(const struct member *member, const struct collective *collective,
				uint32_t from, uint32_t to, enum data_location location)
{
	if (!collective->movement.personalised)
		return &flag_at(member, from, member->step)->block_bytes;
	return (uint64_t *)(cell_of(member, collective, from, to, location) - LENGTH_PREFIX_BYTES);
}

static void publish(struct member *member, struct collective *collective, size_t step)
{
	const struct coll_state *state = &collective->state;
	enum data_location location = state->uses_bounce ? IN_BOUNCE :
				      state->is_short	 ? IN_SHORT_BUFFER :
							   IN_FLAG;
	struct ranks to = collective->movement.to;

	if (has_length_prefixes(collective))
		*published_location(member, member->rank) = location;
	if (unlikely(collective->signature & SIGNATURE_LONG))
		flag_at(member, member->rank, member->step)->block_bytes =
			collective->movement.length;
	for (uint32_t rank = to.first; rank < to.end; rank++) {
		struct member_block block;
		uint8_t *cell;
		size_t bytes;

		if (rank == member->rank)
			continue;
		cell = cell_of(member, collective, member->rank, rank, location);
		block = block_at(&collective->send, rank);
		if (collective->movement.varied)
			*length_word_of(member, collective, member->rank, rank,
					location) = block.bytes;
		block.iter.offset = step * collective->chunk;
		bytes = chunk_at(collective, block.bytes, step);
		if (location == IN_FLAG)
			copy_small_iter(mu_iter_of(cell), block.iter, bytes);
		else
			copy_to_buffer(member, cell, block.iter, bytes);
		if (!collective->movement.personalised)
			return;
	}
}

static bool has_own_block(const struct member *member, const struct collective *collective)
{
	return is_among(collective->movement.to, member->rank) &&
	       is_among(collective->movement.from, member->rank);
}

static bool is_in_place(const struct member *member, const struct collective *collective)
{
	struct mu_iter from = block_at(&collective->send, member->rank).iter;
	struct mu_iter to = block_at(&collective->receive, member->rank).iter;

	return from.base == to.base && from.shape == to.shape;
}

/* A gather's source that starts rcvbuf, and is not its own block, would be overwritten unread. */
bool movement_save_source(const struct member *member, struct collective *collective)
{
	const struct coll_buffer *send = &collective->send;

	if (collective->movement.personalised || !has_own_block(member, collective) ||
	    send->base != collective->receive.base || !send->bytes ||
	    is_in_place(member, collective))
		return true;
	return collective_save_source(collective);
}

/* Copies up to @most bytes of our block to ourselves, from @offset on. Returns how many. */
static size_t copy_own_block(const struct member *member, const struct collective *collective,
			     size_t offset, size_t most)
{
	struct member_block from, to;

	if (!has_own_block(member, collective) || is_in_place(member, collective))
		return 0;
	from = block_at(&collective->send, member->rank);
	to = block_at(&collective->receive, member->rank);
	to.bytes = min_size(to.bytes, from.bytes);
	most = offset < to.bytes ? min_size(to.bytes - offset, most) : 0;
	mu_iter_copy(mu_iter_after(to.iter, offset), mu_iter_after(from.iter, offset), most);
	return most;
}

static bool pays_to_map(const struct collective *collective, size_t block_bytes)
{
	enum variant variant = collective->movement.variant;

	return variant == VARIANT_DIRECT ||
	       (variant == VARIANT_ADAPTIVE && block_bytes >= DIRECT_MIN_BYTES);
}

/* A member whose own data is short learns late that it needs bounce buffers. False: it failed. */
static always_inline bool need_bounce(struct member *member)
{
	if (likely(!geometry_need_bounce(member->geometry)))
		return true;
	member_fail(member, FAILURE_MEMORY);
	return false;
}

static void map_after_first_step(struct member *member, struct collective *collective)
{
	size_t nr_left = collective->state.nr_steps - 1;

	if (nr_left && pays_to_map(collective, nr_left * collective->chunk) && need_bounce(member))
		direct_try(member, collective);
}

static uint32_t steps_published_by(const struct member *member, uint32_t rank)
{
	return signature_length(flag_at(member, rank, member->step)->signature);
}

/* Learns the number of steps from the root; without a root, from the member that needs most. */
static void learn_length(struct member *member, struct collective *collective)
{
	const struct coll_movement *movement = &collective->movement;
	struct coll_state *state = &collective->state;
	struct ranks deciding = movement_is_rooted(movement) ? only(movement->root) :
							       everyone(member);

	if (!is_among(deciding, member->rank))
		state->nr_steps = 1;
	for (uint32_t rank = deciding.first; rank < deciding.end; rank++)
		if (rank != member->rank && steps_published_by(member, rank) > state->nr_steps)
			state->nr_steps = steps_published_by(member, rank);
	state->awaited = collective->movement.from;
	map_after_first_step(member, collective);
}

static void consume_cell(struct member *member, const struct collective *collective, uint32_t from,
			 struct mu_iter to, const uint8_t *cell, size_t bytes)
{
	mu_iter_copy(to, mu_iter_of(cell), bytes);
	if (collective->movement.personalised || collective->movement.gather || member->size == 2)
		finish_reading(member, from, cell, bytes);
}

/* The length of the block that @rank sends. Not for prefixed cells. */
static always_inline size_t length_from(const struct member *member,
					const struct collective *collective, uint32_t rank)
{
	if (collective->movement.varied)
		return flag_at(member, rank, member->step)->block_bytes;
	return unlikely(collective->movement.uneven) ? length_published_by(member, rank) :
						       collective->movement.length;
}

/* Returns false if our member has failed. */
static always_inline bool consume_block(struct member *member, struct collective *collective,
					uint32_t rank, size_t step)
{
	struct member_block block = block_at(&collective->receive, rank);
	bool prefixed = has_length_prefixes(collective);
	size_t length = prefixed ? 0 : length_from(member, collective, rank), bytes;
	enum data_location location = prefixed ? *published_location(member, rank) :
						 location_for(member, collective, length);
	const uint8_t *cell;

	if (location == IN_BOUNCE && !need_bounce(member))
		return false;
	cell = cell_of(member, collective, rank, member->rank, location);
	if (prefixed)
		length = *length_word_of(member, collective, rank, member->rank, location);
	if (unlikely(length != block.bytes)) {
		if (!lengths_may_differ(member)) {
			member_fail(member, FAILURE_MISMATCH);
			return false;
		}
		collective->truncated |= length > block.bytes;
		block.bytes = min_size(block.bytes, length);
	}
	block.iter.offset = step * collective->chunk;
	bytes = chunk_at(collective, block.bytes, step);
	if (location == IN_FLAG)
		copy_small_iter(block.iter, mu_iter_of(cell), bytes);
	else
		consume_cell(member, collective, rank, block.iter, cell, bytes);
	return true;
}

static void consume(struct member *member, struct collective *collective, size_t step)
{
	struct ranks from = collective->movement.from;
	bool is_last = step + 1 == collective->state.nr_steps;

	/* A gather's root may have a longer block than the members whose steps it follows. */
	copy_own_block(member, collective, step * collective->chunk,
		       is_last ? SIZE_MAX : collective->chunk);
	for (uint32_t rank = from.first; rank < from.end; rank++)
		if (rank != member->rank && !consume_block(member, collective, rank, step))
			return;
	if (collective->movement.varied && !step)
		learn_length(member, collective);
	else if (unlikely(collective->signature & SIGNATURE_LONG) && !step)
		map_after_first_step(member, collective);
}

static const struct coll_ops staged_movement = { .name = "staged", publish, consume };

/* How much of a block its sender copies, at the end; the receiver copies the rest. */
static size_t pushed_bytes(const struct member *member, const struct collective *collective,
			   size_t bytes)
{
	if (collective->movement.gather)
		return bytes;
	if (collective->movement.broadcast && member->size <= MAX_HELPED_SIZE)
		return bytes / member->size & -(size_t)MU_LINE_BYTES;
	return 0;
}

static void describe(const struct member *member, const struct collective *collective,
		     struct buffer_desc *descs)
{
	for (uint32_t rank = 0; rank < member->size; rank++) {
		struct buffer_desc *desc = &descs[rank];
		struct member_block block;

		if (rank != member->rank && is_among(collective->movement.to, rank)) {
			block = block_at(&collective->send, rank);
			desc->source = block.iter.base;
			desc->source_bytes = block.bytes -
					     pushed_bytes(member, collective, block.bytes);
		}
		if (rank != member->rank && is_among(collective->movement.from, rank)) {
			block = block_at(&collective->receive, rank);
			desc->target_bytes = pushed_bytes(member, collective, block.bytes);
			desc->target = block.iter.base + block.bytes - desc->target_bytes;
		}
	}
}

/* Each member starts with the next rank, so that they do not all read one member's memory. */
static size_t execute(struct member *member, struct collective *collective,
		      const struct buffer_desc *descs)
{
	size_t copied = copy_own_block(member, collective, 0, SIZE_MAX), bytes;

	for (uint32_t n = 1; n < member->size; n++) {
		uint32_t rank = (member->rank + n) % member->size;
		const struct buffer_desc *desc = &descs[rank];
		struct member_block block;

		if (desc->source_bytes) {
			block = block_at(&collective->receive, rank);
			bytes = min_size(block.bytes, desc->source_bytes);
			mu_iter_copy(block.iter, mu_iter_of(pointer_to(desc->source)), bytes);
			copied += bytes;
		}
		if (desc->target_bytes) {
			block = block_at(&collective->send, rank);
			bytes = pushed_bytes(member, collective, block.bytes);
			block.iter.offset = block.bytes - bytes;
			bytes = min_size(bytes, desc->target_bytes);
			mu_iter_copy(mu_iter_of(pointer_to(desc->target)), block.iter, bytes);
			copied += bytes;
		}
	}
	return copied;
}

static const struct direct_ops direct_movement = { describe, execute };

/* A buffer that is both read and written needs bounce buffers between the two accesses. */
static bool suits_direct(const struct member *member, const struct collective *collective)
{
	const struct coll_buffer *send = &collective->send, *receive = &collective->receive;

	if ((send->type && send->type->shape) || (receive->type && receive->type->shape))
		return false;
	/* Both ends of a broadcast work out the root's share from their own length. */
	if (collective->movement.broadcast && receive->type)
		return receive->bytes == collective->movement.length;
	if (!send->type || !receive->type || send->base != receive->base)
		return true;
	return is_in_place(member, collective) &&
	       (send->kind == BLOCKS_ONE || receive->kind == BLOCKS_ONE);
}

static size_t largest_block(const struct member *member, const struct coll_buffer *blocks)
{
	size_t largest = 0;

	if (!blocks->type || blocks->kind < BLOCKS_VARIED)
		return blocks->type ? blocks->bytes : 0;
	for (uint32_t rank = 0; rank < member->size; rank++)
		if (block_at(blocks, rank).bytes > largest)
			largest = block_at(blocks, rank).bytes;
	return largest;
}

static size_t choose_chunk(const struct member *member, const struct collective *collective,
			   size_t bytes)
{
	size_t cell;

	if (!collective->movement.personalised)
		return collective->movement.varied ? BOUNCE_SIZE / 2 : chunk_for(bytes);
	cell = BOUNCE_SIZE / member->size;
	cell &= -(size_t)(cell > MU_LINE_BYTES ? MU_LINE_BYTES : LENGTH_PREFIX_BYTES);
	return collective->movement.varied ? cell - LENGTH_PREFIX_BYTES : min_size(bytes, cell);
}

/* Where all wait for all, nobody runs ahead, and sub-buffers would only take more cache. */
static bool uses_sub_buffers(const struct collective *collective)
{
	const struct coll_movement *movement = &collective->movement;

	return (movement->broadcast || movement->gather) && !movement->varied &&
	       collective->chunk <= SUB_BUFFER_BYTES;
}

static bool has_too_many_cells(const struct member *member, const struct coll_movement *movement)
{
	return movement->varied && movement->personalised && member->size > MAX_PREFIXED_SIZE;
}

/* The length that decides our steps. A gatherv's root decides for all, by its receive counts. */
static size_t deciding_bytes(const struct member *member, const struct collective *collective)
{
	if (!collective->movement.varied)
		return collective->movement.length;
	return largest_block(member, collective->movement.gather && collective->receive.type ?
					     &collective->receive :
					     &collective->send);
}

/* Where our own data goes; or, if we publish none and lengths are even, where the others' does. */
static enum data_location choose_location(const struct member *member,
					  const struct collective *collective)
{
	size_t longest;

	if (!collective->movement.varied)
		return location_for(member, collective, collective->movement.length);
	longest = largest_block(member, &collective->send);
	if (!collective->movement.personalised)
		return location_for(member, collective, longest);
	return longest + LENGTH_PREFIX_BYTES <= prefixed_short_cell_bytes(member) ?
		       IN_SHORT_BUFFER :
		       IN_BOUNCE;
}

static always_inline bool choose_steps(struct member *member, struct collective *collective,
				       const struct algorithm *algorithm, bool *maps)
{
	const struct coll_movement *movement = &collective->movement;
	size_t bytes = deciding_bytes(member, collective);
	bool varied = movement->varied, may_map = varied || pays_to_map(collective, bytes);
	enum data_location location = choose_location(member, collective);

	if ((((may_map && !varied) || location == IN_BOUNCE) &&
	     geometry_need_bounce(member->geometry)) ||
	    !movement_save_source(member, collective))
		return false;
	collective->chunk = choose_chunk(member, collective, bytes);
	collective->state = (struct coll_state){
		.ops = &staged_movement,
		.nr_steps = steps_for(bytes, collective->chunk),
		.awaited = movement->from,
		.uses_bounce = collective->send.type && location == IN_BOUNCE,
		.sub_buffer = uses_sub_buffers(collective) && location != IN_FLAG,
		.is_short = location == IN_SHORT_BUFFER,
	};
	if (collective->state.sub_buffer)
		collective->state.ahead_bytes = min_size(bytes, SHORT_BYTES);
	collective->signature =
		signature_of(algorithm,
			     varied ? min_size(collective->state.nr_steps, UINT32_MAX) : bytes,
			     movement->root);
	if (varied && movement->gather && member->rank != movement->root)
		collective->state.awaited = only(movement->root);
	if (may_map)
		collective->direct = suits_direct(member, collective) ? &direct_movement : NULL;
	/* Only a buffered step can tell the others a varied or a long length. */
	*maps = may_map && !varied && bytes <= UINT32_MAX;
	return true;
}

bool movement_schedule(struct member *member, struct collective *collective,
		       const struct algorithm *algorithm, bool *maps)
{
	return !has_too_many_cells(member, &collective->movement) &&
	       choose_steps(member, collective, algorithm, maps);
}

pami_result_t movement_prepare(struct member *member, struct collective *collective,
			       const struct algorithm *algorithm, const pami_collective_t *call)
{
	struct coll_movement *movement = &collective->movement;
	uint32_t root = 0;
	bool maps;

	if (!movement_read_call(member, collective, algorithm->kind, call, &root))
		return PAMI_INVAL;
	if (has_too_many_cells(member, movement))
		return refuse(PAMI_ENOMEM, COLLECTIVE_CALL,
			      "%u members are too many: a scatterv or an alltoallv takes %d",
			      member->size, (int)MAX_PREFIXED_SIZE);
	movement->variant = algorithm->variant;
	movement->root = root;
	movement->length = movement_own_length(collective);
	if (!choose_steps(member, collective, algorithm, &maps))
		return result_of(-ENOMEM, COLLECTIVE_CALL);
	collective->truncated = movement->cuts_own_block;
	if (maps)
		direct_try(member, collective);
	return PAMI_SUCCESS;
}
