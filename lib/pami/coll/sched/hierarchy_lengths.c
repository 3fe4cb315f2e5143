// SPDX-License-Identifier: MIT
/*
 * Blocks that are not as long as their receiver's room, across nodes: see lengths.h. Here too
 * members that agree send nothing more, since each letter bears its sender's *layout*.
 *
 * A broadcast's layout is its length, and a member takes it from the first data that it gets.
 *
 * An allgather's is a hash of the blocks' lengths, which a member guesses from its rooms. One that
 * meets another layout goes on with empty blocks and LAYOUT_UNEVEN. All hear from all, so all come
 * to know; then they gather the true lengths in a second pass, and the blocks in a third.
 */
#include <stdlib.h>

#include "lib/pami/coll/lengths.h"
#include "lib/pami/coll/sched/hierarchy.h"

#define LAYOUT_UNEVEN 0

static bool is_allgather(const struct wide *wide)
{
	return wide->schedule.kind == SCHEDULE_ALLGATHER;
}

/* Returns false for lack of memory. */
static bool replace_work(struct wide *wide, size_t bytes)
{
	uint8_t *owned = malloc(bytes + 1);

	if (!owned)
		return false;
	free(wide->owned);
	wide->owned = owned;
	wide->work = owned;
	return true;
}

/* Others may get the data from us, so we need all of it even if our room is too small. */
bool wide_follow_root(const struct seat *seat, struct collective *collective, size_t length)
{
	struct wide *wide = collective->wide;

	if (length > wide->bytes) {
		if (!replace_work(wide, length))
			return false;
		collective->truncated = true;
	}
	wide->bytes = length;
	wide->layout = length;
	wide->schedule.kind = wide_broadcast_schedule(seat, length);
	return true;
}

static void go_on_empty(const struct seat *seat, struct wide *wide)
{
	memset(wide->offsets, 0, (seat->size + 1) * sizeof(*wide->offsets));
	memset(wide->counts, 0, seat->size * sizeof(*wide->counts));
	wide->bytes = 0;
	wide->layout = LAYOUT_UNEVEN;
}

static void hash_counts(const struct seat *seat, struct wide *wide)
{
	uint64_t hash = 1;

	for (uint32_t rank = 0; rank < seat->size; rank++) {
		hash = (hash ^ wide->counts[rank]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	wide->layout = hash | 1; /* never LAYOUT_UNEVEN */
}

void wide_guess_layout(const struct seat *seat, const struct collective *collective,
		       struct wide *wide)
{
	if (collective->send.bytes == wide->counts[seat->rank])
		hash_counts(seat, wide);
	else
		go_on_empty(seat, wide);
}

void wide_fit_letter(struct seat *seat, uint64_t layout, size_t bytes, size_t room,
		     struct sink *sink)
{
	struct collective *collective = first_collective(seat);
	struct wide *wide = collective->wide;

	if (!lengths_may_differ(seat) || wide->reduces) {
		wide_fail(seat, FAILURE_MISMATCH);
	} else if (is_allgather(wide)) {
		go_on_empty(seat, wide);
		sink->type = NULL;
	} else if (wide->kind != PAMI_XFER_BROADCAST) {
		collective->truncated |= bytes > room;
		sink->type = bytes > room ? NULL : sink->type;
	} else if (wide_follow_root(seat, collective, layout)) {
		sink->to = wide_redo_landing(seat, collective);
	} else {
		wide_fail(seat, FAILURE_MEMORY);
	}
}

static uint64_t *layout_of(const struct seat *local, uint32_t rank)
{
	return &local->pages->members[rank].wide_layout;
}

/*
 * The node's gather follows this in a leader's neighbour, and its broadcast in a leader; their POST
 * and ARRIVE order the word. Each waits for the other before it writes again.
 */
void wide_show_layout(const struct seat *seat, const struct wide *wide)
{
	const struct seat *local = seat_on_node(seat);

	if (READ_ONCE(*layout_of(local, local->rank)) != wide->layout)
		WRITE_ONCE(*layout_of(local, local->rank), wide->layout);
}

void wide_compare_layouts(const struct seat *seat, struct wide *wide)
{
	const struct seat *local = seat_on_node(seat);
	struct ranks others = local->rank ? only(0) : (struct ranks){ 1, local->size };

	for (uint32_t rank = others.first; rank < others.end; rank++) {
		if (READ_ONCE(*layout_of(local, rank)) != wide->layout) {
			go_on_empty(seat, wide);
			return;
		}
	}
}

/* Lays the work buffer out by .counts. Returns false for lack of memory. */
static bool lay_out_again(const struct seat *seat, struct wide *wide)
{
	for (uint32_t rank = 0; rank < seat->size; rank++)
		wide->offsets[rank + 1] = wide->offsets[rank] + wide->counts[rank];
	wide->bytes = wide->offsets[seat->size];
	hash_counts(seat, wide);
	return replace_work(wide, wide->bytes);
}

static bool prepare_lengths(const struct seat *seat, const struct collective *collective)
{
	struct wide *wide = collective->wide;

	for (uint32_t rank = 0; rank < seat->size; rank++)
		wide->counts[rank] = sizeof(size_t);
	if (!lay_out_again(seat, wide))
		return false;
	memcpy(wide->work + wide->offsets[seat->rank], &collective->send.bytes, sizeof(size_t));
	return true;
}

static bool prepare_blocks(const struct seat *seat, struct collective *collective)
{
	struct wide *wide = collective->wide;

	memcpy(wide->counts, wide->work, wide->bytes);
	for (uint32_t rank = 0; rank < seat->size; rank++)
		if (wide->counts[rank] > block_at(&collective->receive, rank).bytes)
			collective->truncated = true;
	return lay_out_again(seat, wide);
}

/* After a failure we cannot tell whether the others go on, so they get its news in every pass. */
bool wide_start_next_pass(struct seat *seat, struct collective *collective)
{
	struct wide *wide = collective->wide;

	if (!is_allgather(wide) || !lengths_may_differ(seat) || wide->pass == PASS_BLOCKS ||
	    (wide->pass == PASS_GUESS && wide->layout != LAYOUT_UNEVEN && !seat->failure))
		return false;
	wide->pass++;
	if (!seat->failure && !(wide->pass == PASS_LENGTHS ? prepare_lengths(seat, collective) :
							     prepare_blocks(seat, collective)))
		wide_fail(seat, FAILURE_MEMORY);
	wide_plan_allgather_pass(seat, wide);
	return true;
}
