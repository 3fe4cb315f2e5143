// SPDX-License-Identifier: MIT
/*
 * The collectives that only move data: broadcast, gather, allgather, scatter and alltoall.
 *
 * A member offers a chunk of its one block, or if blocks are *dealt* a chunk of each, in a cell
 * for each member. Where block sizes vary, nobody knows the number of steps before the first,
 * and the signature cannot cover them; so a sender notes each size for its receiver.
 */
#include "lib/pami/coll/shm/movement.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/pami/coll/lengths.h"

/* Up to here, the root of a broadcast is a noticeable share of the CPUs, and copies as well. */
#define MAX_HELPED_SIZE 4

/* A dealt block's note opens its cell, where reading it costs no miss of its own. */
#define NOTE_BYTES 8

/* Beyond this, such a cell has no room for data. */
#define MAX_NOTED_SIZE (STAGE_SIZE / (2 * NOTE_BYTES))

/* Where an offer lies. */
enum home { IN_POST, IN_SHORT_BUFFER, IN_STAGE };

/* For all but blocks that are both dealt and varied. */
static always_inline enum home home_for(const struct seat *seat,
					const struct collective *collective, size_t block_bytes)
{
	size_t bytes = collective->exchange.dealt ? block_bytes * seat->size : block_bytes;

	return bytes <= POST_BYTES ? IN_POST : bytes <= SHORT_BYTES ? IN_SHORT_BUFFER : IN_STAGE;
}

static always_inline bool has_noted_cells(const struct collective *collective)
{
	return collective->exchange.dealt && collective->exchange.varied;
}

/* Noted cells go by their sender's longest block, so it says in its post where they are. */
static always_inline uint8_t *posted_home(const struct seat *seat, uint32_t rank)
{
	return post_at(seat, rank, seat->step)->data;
}

static always_inline size_t noted_short_cell_bytes(const struct seat *seat)
{
	return SHORT_BYTES / seat->size & -(size_t)NOTE_BYTES;
}

/* Where the chunk that member @from offers to member @to lies. */
static always_inline uint8_t *cell_of(const struct seat *seat, const struct collective *collective,
				      uint32_t from, uint32_t to, enum home home)
{
	uint8_t *offer = home == IN_POST  ? post_at(seat, from, seat->step)->data :
			 home == IN_STAGE ? stage_share_at(seat, collective, from, seat->step) :
					    short_buffer_at(seat, from, seat->step);

	if (!collective->exchange.dealt)
		return offer;
	if (!collective->exchange.varied)
		return offer + to * collective->chunk;
	return offer + NOTE_BYTES +
	       to * (home == IN_STAGE ? NOTE_BYTES + collective->chunk :
					noted_short_cell_bytes(seat));
}

static uint64_t *note_of(const struct seat *seat, const struct collective *collective,
			 uint32_t from, uint32_t to, enum home home)
{
	if (!collective->exchange.dealt)
		return &post_at(seat, from, seat->step)->block_bytes;
	return (uint64_t *)(cell_of(seat, collective, from, to, home) - NOTE_BYTES);
}

static void offer(struct seat *seat, struct collective *collective, size_t step)
{
	const struct course *course = &collective->course;
	enum home home = course->stages ? IN_STAGE : course->is_short ? IN_SHORT_BUFFER : IN_POST;
	struct ranks to = collective->exchange.to;

	if (has_noted_cells(collective))
		*posted_home(seat, seat->rank) = home;
	if (unlikely(collective->signature & SIGNATURE_LONG))
		post_at(seat, seat->rank, seat->step)->block_bytes = collective->exchange.length;
	for (uint32_t rank = to.first; rank < to.end; rank++) {
		struct block block;
		uint8_t *cell;
		size_t bytes;

		if (rank == seat->rank)
			continue;
		cell = cell_of(seat, collective, seat->rank, rank, home);
		block = block_at(&collective->send, rank);
		if (collective->exchange.varied)
			*note_of(seat, collective, seat->rank, rank, home) = block.bytes;
		block.view.offset = step * collective->chunk;
		bytes = chunk_at(collective, block.bytes, step);
		if (home == IN_POST)
			copy_small_view(mu_view_of(cell), block.view, bytes);
		else
			stage(seat, cell, block.view, bytes);
		if (!collective->exchange.dealt)
			return;
	}
}

static bool has_own_block(const struct seat *seat, const struct collective *collective)
{
	return is_among(collective->exchange.to, seat->rank) &&
	       is_among(collective->exchange.from, seat->rank);
}

static bool is_in_place(const struct seat *seat, const struct collective *collective)
{
	struct mu_view from = block_at(&collective->send, seat->rank).view;
	struct mu_view to = block_at(&collective->receive, seat->rank).view;

	return from.base == to.base && from.shape == to.shape;
}

/* A gather's source that starts its rcvbuf, and is not its own slot, would be overwritten unread. */
bool exchange_save_source(const struct seat *seat, struct collective *collective)
{
	const struct blocks *send = &collective->send;

	if (collective->exchange.dealt || !has_own_block(seat, collective) ||
	    send->base != collective->receive.base || !send->bytes || is_in_place(seat, collective))
		return true;
	return collective_save_source(collective);
}

/* Up to @most bytes, from @offset on. Returns how many. */
static size_t copy_own_block(const struct seat *seat, const struct collective *collective,
			     size_t offset, size_t most)
{
	struct block from, to;

	if (!has_own_block(seat, collective) || is_in_place(seat, collective))
		return 0;
	from = block_at(&collective->send, seat->rank);
	to = block_at(&collective->receive, seat->rank);
	to.bytes = min_size(to.bytes, from.bytes);
	most = offset < to.bytes ? min_size(to.bytes - offset, most) : 0;
	mu_view_copy(mu_view_after(to.view, offset), mu_view_after(from.view, offset), most);
	return most;
}

static bool pays_to_map(const struct collective *collective, size_t block_bytes)
{
	enum variant variant = collective->exchange.variant;

	return variant == VARIANT_DIRECT ||
	       (variant == VARIANT_ADAPTIVE && block_bytes >= DIRECT_MIN_BYTES);
}

/* A member whose own offer is short learns late that it needs them. On false we have given up. */
static always_inline bool need_stages(struct seat *seat)
{
	if (likely(!geometry_need_stages(seat->geometry)))
		return true;
	seat_give_up(seat, FAILURE_MEMORY);
	return false;
}

static void map_after_first_step(struct seat *seat, struct collective *collective)
{
	size_t nr_left = collective->course.nr_steps - 1;

	if (nr_left && pays_to_map(collective, nr_left * collective->chunk) && need_stages(seat))
		direct_try(seat, collective);
}

static uint32_t steps_posted_by(const struct seat *seat, uint32_t rank)
{
	return signature_length(post_at(seat, rank, seat->step)->signature);
}

/* The root says how many steps there are; without one, the member that needs most. */
static void learn_length(struct seat *seat, struct collective *collective)
{
	const struct exchange *exchange = &collective->exchange;
	struct course *course = &collective->course;
	struct ranks deciding = exchange_is_rooted(exchange) ? only(exchange->root) :
							       everyone(seat);

	if (!is_among(deciding, seat->rank))
		course->nr_steps = 1;
	for (uint32_t rank = deciding.first; rank < deciding.end; rank++)
		if (rank != seat->rank && steps_posted_by(seat, rank) > course->nr_steps)
			course->nr_steps = steps_posted_by(seat, rank);
	course->awaited = collective->exchange.from;
	map_after_first_step(seat, collective);
}

static void take_cell(struct seat *seat, const struct collective *collective, uint32_t from,
		      struct mu_view to, const uint8_t *cell, size_t bytes)
{
	mu_view_copy(to, mu_view_of(cell), bytes);
	if (collective->exchange.dealt || collective->exchange.gather || seat->size == 2)
		unstage(seat, from, cell, bytes);
}

/* For all but noted cells. */
static always_inline size_t length_from(const struct seat *seat,
					const struct collective *collective, uint32_t rank)
{
	if (collective->exchange.varied)
		return post_at(seat, rank, seat->step)->block_bytes;
	return unlikely(collective->exchange.uneven) ? length_posted_by(seat, rank) :
						       collective->exchange.length;
}

/* Returns false if we have given up. */
static always_inline bool take_block(struct seat *seat, struct collective *collective,
				     uint32_t rank, size_t step)
{
	struct block block = block_at(&collective->receive, rank);
	bool noted = has_noted_cells(collective);
	size_t length = noted ? 0 : length_from(seat, collective, rank), bytes;
	enum home home = noted ? *posted_home(seat, rank) : home_for(seat, collective, length);
	const uint8_t *cell;

	if (home == IN_STAGE && !need_stages(seat))
		return false;
	cell = cell_of(seat, collective, rank, seat->rank, home);
	if (noted)
		length = *note_of(seat, collective, rank, seat->rank, home);
	if (unlikely(length != block.bytes)) {
		if (!lengths_may_differ(seat)) {
			seat_give_up(seat, FAILURE_MISMATCH);
			return false;
		}
		collective->truncated |= length > block.bytes;
		block.bytes = min_size(block.bytes, length);
	}
	block.view.offset = step * collective->chunk;
	bytes = chunk_at(collective, block.bytes, step);
	if (home == IN_POST)
		copy_small_view(block.view, mu_view_of(cell), bytes);
	else
		take_cell(seat, collective, rank, block.view, cell, bytes);
	return true;
}

static void take(struct seat *seat, struct collective *collective, size_t step)
{
	struct ranks from = collective->exchange.from;
	bool is_last = step + 1 == collective->course.nr_steps;

	/* A gather's root may have a longer block than the members whose steps it follows. */
	copy_own_block(seat, collective, step * collective->chunk,
		       is_last ? SIZE_MAX : collective->chunk);
	for (uint32_t rank = from.first; rank < from.end; rank++)
		if (rank != seat->rank && !take_block(seat, collective, rank, step))
			return;
	if (collective->exchange.varied && !step)
		learn_length(seat, collective);
	else if (unlikely(collective->signature & SIGNATURE_LONG) && !step)
		map_after_first_step(seat, collective);
}

static const struct method staged_exchange = { offer, take };

/* How much of a block its sender copies, at the end; the receiver copies the rest. */
static size_t pushed_bytes(const struct seat *seat, const struct collective *collective,
			   size_t bytes)
{
	if (collective->exchange.gather)
		return bytes;
	if (collective->exchange.broadcast && seat->size <= MAX_HELPED_SIZE)
		return bytes / seat->size & -(size_t)MU_LINE_BYTES;
	return 0;
}

static void describe(const struct seat *seat, const struct collective *collective,
		     struct berth *berths)
{
	for (uint32_t rank = 0; rank < seat->size; rank++) {
		struct berth *berth = &berths[rank];
		struct block block;

		if (rank != seat->rank && is_among(collective->exchange.to, rank)) {
			block = block_at(&collective->send, rank);
			berth->source = block.view.base;
			berth->source_bytes = block.bytes -
					      pushed_bytes(seat, collective, block.bytes);
		}
		if (rank != seat->rank && is_among(collective->exchange.from, rank)) {
			block = block_at(&collective->receive, rank);
			berth->target_bytes = pushed_bytes(seat, collective, block.bytes);
			berth->target = block.view.base + block.bytes - berth->target_bytes;
		}
	}
}

/* Each member starts with its neighbour, so that they do not all read one member's memory. */
static size_t work(struct seat *seat, struct collective *collective, const struct berth *berths)
{
	size_t copied = copy_own_block(seat, collective, 0, SIZE_MAX), bytes;

	for (uint32_t n = 1; n < seat->size; n++) {
		uint32_t rank = (seat->rank + n) % seat->size;
		const struct berth *berth = &berths[rank];
		struct block block;

		if (berth->source_bytes) {
			block = block_at(&collective->receive, rank);
			bytes = min_size(block.bytes, berth->source_bytes);
			mu_view_copy(block.view, mu_view_of(pointer_to(berth->source)), bytes);
			copied += bytes;
		}
		if (berth->target_bytes) {
			block = block_at(&collective->send, rank);
			bytes = pushed_bytes(seat, collective, block.bytes);
			block.view.offset = block.bytes - bytes;
			bytes = min_size(bytes, berth->target_bytes);
			mu_view_copy(mu_view_of(pointer_to(berth->target)), block.view, bytes);
			copied += bytes;
		}
	}
	return copied;
}

static const struct direct_method direct_exchange = { describe, work };

/* One buffer that is both read and written needs the stages between the two. */
static bool suits_direct(const struct seat *seat, const struct collective *collective)
{
	const struct blocks *send = &collective->send, *receive = &collective->receive;

	if ((send->type && send->type->shape) || (receive->type && receive->type->shape))
		return false;
	/* Both ends of a broadcast work out the root's share from their own length. */
	if (collective->exchange.broadcast && receive->type)
		return receive->bytes == collective->exchange.length;
	if (!send->type || !receive->type || send->base != receive->base)
		return true;
	return is_in_place(seat, collective) &&
	       (send->kind == BLOCKS_ONE || receive->kind == BLOCKS_ONE);
}

static size_t largest_block(const struct seat *seat, const struct blocks *blocks)
{
	size_t largest = 0;

	if (!blocks->type || blocks->kind < BLOCKS_VARIED)
		return blocks->type ? blocks->bytes : 0;
	for (uint32_t rank = 0; rank < seat->size; rank++)
		if (block_at(blocks, rank).bytes > largest)
			largest = block_at(blocks, rank).bytes;
	return largest;
}

static size_t choose_chunk(const struct seat *seat, const struct collective *collective,
			   size_t bytes)
{
	size_t cell;

	if (!collective->exchange.dealt)
		return collective->exchange.varied ? STAGE_SIZE / 2 : chunk_for(bytes);
	cell = STAGE_SIZE / seat->size;
	cell &= -(size_t)(cell > MU_LINE_BYTES ? MU_LINE_BYTES : NOTE_BYTES);
	return collective->exchange.varied ? cell - NOTE_BYTES : min_size(bytes, cell);
}

/* Where all wait for all, nobody runs ahead, and shares would only take more of the cache. */
static bool is_narrow(const struct collective *collective)
{
	const struct exchange *exchange = &collective->exchange;

	return (exchange->broadcast || exchange->gather) && !exchange->varied &&
	       collective->chunk <= NARROW_BYTES;
}

static bool has_too_many_cells(const struct seat *seat, const struct exchange *exchange)
{
	return exchange->varied && exchange->dealt && seat->size > MAX_NOTED_SIZE;
}

/* The block that decides our steps. A gatherv's root tells the others, and so goes by its room. */
static size_t deciding_bytes(const struct seat *seat, const struct collective *collective)
{
	if (!collective->exchange.varied)
		return collective->exchange.length;
	return largest_block(seat, collective->exchange.gather && collective->receive.type ?
					   &collective->receive :
					   &collective->send);
}

/* Of our own offer; or if we make none and lengths are even, of the others'. */
static enum home choose_home(const struct seat *seat, const struct collective *collective)
{
	size_t longest;

	if (!collective->exchange.varied)
		return home_for(seat, collective, collective->exchange.length);
	longest = largest_block(seat, &collective->send);
	if (!collective->exchange.dealt)
		return home_for(seat, collective, longest);
	return longest + NOTE_BYTES <= noted_short_cell_bytes(seat) ? IN_SHORT_BUFFER : IN_STAGE;
}

static always_inline bool plan(struct seat *seat, struct collective *collective,
			       const struct algorithm *algorithm, bool *maps)
{
	const struct exchange *exchange = &collective->exchange;
	size_t bytes = deciding_bytes(seat, collective);
	bool varied = exchange->varied, may_map = varied || pays_to_map(collective, bytes);
	enum home home = choose_home(seat, collective);

	if ((((may_map && !varied) || home == IN_STAGE) && geometry_need_stages(seat->geometry)) ||
	    !exchange_save_source(seat, collective))
		return false;
	collective->chunk = choose_chunk(seat, collective, bytes);
	collective->course = (struct course){
		.method = &staged_exchange,
		.nr_steps = steps_for(bytes, collective->chunk),
		.awaited = exchange->from,
		.stages = collective->send.type && home == IN_STAGE,
		.narrow = is_narrow(collective) && home != IN_POST,
		.is_short = home == IN_SHORT_BUFFER,
	};
	collective->signature =
		signature_of(algorithm,
			     varied ? min_size(collective->course.nr_steps, UINT32_MAX) : bytes,
			     exchange->root);
	if (varied && exchange->gather && seat->rank != exchange->root)
		collective->course.awaited = only(exchange->root);
	if (may_map)
		collective->direct = suits_direct(seat, collective) ? &direct_exchange : NULL;
	/* Only a staged step can tell the others a varied or a long length. */
	*maps = may_map && !varied && bytes <= UINT32_MAX;
	return true;
}

bool exchange_plan(struct seat *seat, struct collective *collective,
		   const struct algorithm *algorithm, bool *maps)
{
	return !has_too_many_cells(seat, &collective->exchange) &&
	       plan(seat, collective, algorithm, maps);
}

pami_result_t exchange_prepare(struct seat *seat, struct collective *collective,
			       const struct algorithm *algorithm, const pami_collective_t *call)
{
	struct exchange *exchange = &collective->exchange;
	uint32_t root = 0;
	bool maps;

	if (!exchange_read_call(seat, collective, algorithm->kind, call, &root))
		return PAMI_INVAL;
	if (has_too_many_cells(seat, exchange))
		return refuse(PAMI_ENOMEM, COLLECTIVE_CALL,
			      "%u members are too many: a scatterv or an alltoallv takes %d",
			      seat->size, (int)MAX_NOTED_SIZE);
	exchange->variant = algorithm->variant;
	exchange->root = root;
	exchange->length = exchange_own_length(collective);
	if (!plan(seat, collective, algorithm, &maps))
		return result_of(-ENOMEM, COLLECTIVE_CALL);
	collective->truncated = exchange->cuts_own_block;
	if (maps)
		direct_try(seat, collective);
	return PAMI_SUCCESS;
}
