// SPDX-License-Identifier: MIT
/*
 * Collective access in two phases. The file is cut into *chunks*, which the aggregators own in turn.
 * In a *round* each has one chunk in its buffer, and makes one system call for it. The other ranks
 * put their pieces straight into that buffer, or get them from it, with their view as the layout: by
 * loads and stores on a node, and by PAMI between nodes. So no list of pieces ever travels.
 *
 * An aggregator must not write bytes that nobody has given. Mostly the pieces tile its range, which
 * their sizes and fingerprints show. If not, the ranks also put ones into a *mask* behind the buffer.
 */
#include <stdlib.h>

#include "lib/mpi/io/access.h"
#include "lib/mpi/runtime/memory.h"

/* Pieces of this size are worth a system call each. */
#define LOCAL_LARGE_BYTES  (16 << 10)
#define REMOTE_LARGE_BYTES (1 << 20)

/* An aggregator's buffer is three chunks long. The last two are touched only if there are holes. */
enum area { AREA_DATA, AREA_MASK, AREA_OLD_DATA, NR_AREAS };

struct two_phase {
	struct io_access *access;
	struct io_call *call;
	struct posix_file *posix;
	struct aggregators *all;
	struct view_cursor cursor;
	int64_t next; /* the least offset that any rank has yet to access, or INT64_MAX */
	char *ones;   /* a chunk of them, from first need on */
};

/* What all ranks access of an aggregator's chunk. Its buffer holds the file from .start on. */
struct chunk {
	uint64_t start, bytes;
	uint64_t buffer;
	bool is_tiled;
};

static struct chunk chunk_of(const struct aggregators *all, size_t index)
{
	const int64_t *maxima = all->maxima + index * NR_MAXIMA,
		      *sums = all->sums + index * NR_SUMS;
	uint64_t start = -maxima[MAX_NEGATED_START], end = maxima[MAX_END];

	if (!end)
		return (struct chunk){ .is_tiled = true };
	return (struct chunk){ start, end - start, maxima[MAX_BUFFER],
			       (uint64_t)sums[SUM_BYTES] == end - start &&
				       (uint64_t)sums[SUM_FINGERPRINT] ==
					       fingerprint_of(start, end) };
}

static char *own_area(const struct aggregators *all, enum area area)
{
	return all->buffer + area * all->chunk_bytes;
}

static struct chunk own_chunk(const struct aggregators *all)
{
	return all->own < 0 ? (struct chunk){ .is_tiled = true } : chunk_of(all, all->own);
}

static void take_part(struct two_phase *state, uint64_t number)
{
	struct aggregators *all = state->all;
	size_t index = number % all->count;
	int64_t *maxima = all->maxima + index * NR_MAXIMA, *sums = all->sums + index * NR_SUMS;
	uint64_t fingerprint = 0;
	struct view_part part = cursor_take_below(&state->cursor, (number + 1) * all->chunk_bytes,
						  state->access->writes ? &fingerprint : NULL);

	all->parts[index] = part;
	maxima[MAX_NEGATED_START] = part.bytes ? -(int64_t)part.start : -INT64_MAX;
	maxima[MAX_END] = part.bytes ? (int64_t)part.end : 0;
	maxima[MAX_BUFFER] = (int)index == all->own ? (int64_t)address_of(all->buffer) : 0;
	sums[SUM_BYTES] = (int64_t)part.bytes;
	sums[SUM_FINGERPRINT] = (int64_t)fingerprint;
}

/* Finds our part of the next chunks. The agreement also says that the last round is over. */
static int begin_round(struct two_phase *state, int err)
{
	struct aggregators *all = state->all;
	size_t count = all->count;
	int64_t *negated_next = all->maxima + count * NR_MAXIMA;

	for (size_t i = 0; i < count; i++)
		take_part(state, state->next / all->chunk_bytes + i);
	*negated_next = -cursor_offset(&state->cursor);
	if (state->access->writes)
		io_reduce(state->call, all->sums, count * NR_SUMS, PAMI_DATA_SUM);
	err = io_agree_on(state->call, err, all->maxima, count * NR_MAXIMA + 1);
	state->next = -*negated_next;
	return err;
}

/* Moves @bytes of our part between @memory and an area of an aggregator's buffer. */
static void move_part(struct two_phase *state, size_t index, enum area area,
		      const struct data *memory, size_t memory_offset, size_t bytes)
{
	const struct aggregators *all = state->all;
	const struct file *file = state->access->file;
	struct chunk chunk = chunk_of(all, index);
	uint64_t address = chunk.buffer + area * all->chunk_bytes;
	uint32_t task = group_task(file->comm->group, all->ranks[index]);
	void *mapped = task == process.task ? pointer_to(address) :
					      PAMIX_Memory_map(process.client, task,
							       pointer_to(address), chunk.bytes);
	size_t offset;
	struct data pieces = view_in_copy(&file->view, &all->parts[index],
					  mapped ? address_of(mapped) : address, chunk.start,
					  &offset);

	if (!mapped)
		schedule_rma(io_schedule(state->call), state->access->writes, all->ranks[index],
			     (struct softmu_stream){ address_of(memory->address),
						     data_layout(memory), memory_offset },
			     (struct softmu_stream){ address_of(pieces.address),
						     data_layout(&pieces), offset },
			     bytes);
	else if (state->access->writes)
		data_copy(&pieces, offset, memory, memory_offset, bytes);
	else
		data_copy(memory, memory_offset, &pieces, offset, bytes);
}

/* Each rank starts with another aggregator. Returns the index for turn @turn. */
static size_t index_in_turn(const struct two_phase *state, size_t turn)
{
	return (state->access->file->comm->rank + turn) % state->all->count;
}

/* If any chunk is not tiled, all wait until its mask is clear. */
static int prepare_masks(struct two_phase *state)
{
	const struct aggregators *all = state->all;
	struct chunk own = own_chunk(all);
	bool has_holes = false;

	for (int i = 0; i < all->count; i++)
		has_holes |= !chunk_of(all, i).is_tiled;
	if (!has_holes)
		return MPI_SUCCESS;
	if (!own.is_tiled)
		memset(own_area(all, AREA_MASK), 0, own.bytes);
	if (!state->ones) {
		size_t bytes = min_size(all->chunk_bytes, state->access->bytes) + 1;

		state->ones = malloc(bytes);
		if (state->ones)
			memset(state->ones, 0xff, bytes);
	}
	return io_agree(state->call, state->ones ? MPI_SUCCESS : fail_memory());
}

/* Returns the length of the run of ones at or after *@at, and moves *@at to its start. */
static size_t next_run(const char *mask, size_t bytes, size_t *at)
{
	const char *start = memchr(mask + *at, 0xff, bytes - *at);
	const char *end = start ? memchr(start, 0, mask + bytes - start) : NULL;

	if (!start)
		return 0;
	*at = start - mask;
	return (end ?: mask + bytes) - start;
}

static bool is_worth_sieving(const struct two_phase *state, struct chunk chunk)
{
	size_t at = 0, length, most_runs = chunk.bytes / posix_sieved_period(state->posix) + 1;

	while ((length = next_run(own_area(state->all, AREA_MASK), chunk.bytes, &at))) {
		if (!most_runs--)
			return true;
		at += length;
	}
	return false;
}

static int fill_holes(const struct two_phase *state, struct chunk chunk)
{
	char *restrict data = own_area(state->all, AREA_DATA);
	const char *restrict mask = own_area(state->all, AREA_MASK);
	char *restrict old = own_area(state->all, AREA_OLD_DATA);
	int err = posix_read_padded(state->posix, old, chunk.bytes, (int64_t)chunk.start);

	for (size_t i = 0; i < chunk.bytes; i++)
		data[i] = (char)((data[i] & mask[i]) | (old[i] & ~mask[i]));
	return err;
}

static int write_locked(const struct two_phase *state, struct chunk chunk,
			const struct range_lock *lock)
{
	const char *data = own_area(state->all, AREA_DATA), *mask = own_area(state->all, AREA_MASK);
	size_t at = 0, length, written = 0;
	int err = MPI_SUCCESS;

	if (chunk.is_tiled ||
	    (is_worth_sieving(state, chunk) && posix_may_sieve(state->posix, lock)))
		return (chunk.is_tiled ? MPI_SUCCESS : fill_holes(state, chunk)) ?:
		       posix_write(state->posix, data, chunk.bytes, (int64_t)chunk.start, &written);
	for (; !err && (length = next_run(mask, chunk.bytes, &at)); at += length)
		err = posix_write(state->posix, data + at, length, (int64_t)(chunk.start + at),
				  &written);
	return err;
}

/* Returns an error that all ranks have. Ours alone goes to *@own_err, for the next agreement. */
static int write_round(struct two_phase *state, int *own_err)
{
	struct io_access *access = state->access;
	const struct aggregators *all = state->all;
	struct chunk own = own_chunk(all);
	struct range_lock lock = { .start = (int64_t)own.start,
				   .end = (int64_t)(own.start + own.bytes) };
	int err = prepare_masks(state);

	for (int turn = 0; !err && turn < all->count; turn++) {
		size_t index = index_in_turn(state, turn);
		const struct view_part *part = &all->parts[index];

		if (!part->bytes)
			continue;
		move_part(state, index, AREA_DATA, &access->memory.data, part->at - access->at,
			  part->bytes);
		if (!chunk_of(all, index).is_tiled)
			move_part(state, index, AREA_MASK,
				  (struct data[]){ data_of(state->ones, part->bytes) }, 0,
				  part->bytes);
	}
	err = err ?: io_agree(state->call, MPI_SUCCESS);
	if (err || !own.bytes)
		return err;
	*own_err = posix_lock(state->posix, true, &lock) ?: write_locked(state, own, &lock);
	posix_unlock(state->posix, &lock);
	return MPI_SUCCESS;
}

static int read_round(struct two_phase *state)
{
	struct io_access *access = state->access;
	const struct aggregators *all = state->all;
	struct chunk own = own_chunk(all);
	struct range_lock lock = { .start = (int64_t)own.start,
				   .end = (int64_t)(own.start + own.bytes) };
	int64_t negated_eof[2];
	size_t found = 0;
	int err = posix_lock(state->posix, false, &lock) ?:
		  posix_read(state->posix, all->buffer, own.bytes, (int64_t)own.start, &found);

	posix_unlock(state->posix, &lock);
	negated_eof[0] = found < own.bytes ? -(int64_t)(own.start + found) : -INT64_MAX;
	err = io_agree_on(state->call, err, negated_eof, 1);
	for (int turn = 0; !err && turn < all->count; turn++) {
		size_t index = index_in_turn(state, turn);
		const struct view_part *part = &all->parts[index];
		size_t bytes = view_bytes_below(&access->file->view, part, -negated_eof[0]);

		if (bytes)
			move_part(state, index, AREA_DATA, &access->memory.data,
				  part->at - access->at, bytes);
		access->done += bytes;
	}
	if (negated_eof[0] != -INT64_MAX)
		state->next = INT64_MAX;
	return err;
}

static int aggregate(struct two_phase *state)
{
	struct aggregators *all = state->all;
	struct io_access *access = state->access;
	int err = MPI_SUCCESS, own_err = MPI_SUCCESS;

	if (all->own >= 0 && !all->buffer)
		own_err = memory_allocate(NR_AREAS * all->chunk_bytes, (void **)&all->buffer);
	while (!err && state->next != INT64_MAX)
		err = begin_round(state, own_err) ?:
		      (access->writes ? write_round(state, &own_err) : read_round(state));
	err = err ?: io_agree(state->call, own_err);
	free(state->ones);
	if (access->writes || err)
		access->done = err ? 0 : access->bytes;
	return err;
}

/* Small pieces gain; and on a remote file system, so do small accesses. */
static bool gains_by_aggregating(const struct io_access *access, int64_t start)
{
	const struct file *file = access->file;
	const struct view *view = &file->view;
	bool is_local = file->posix.system == FS_LOCAL;
	uint64_t large = is_local ? LOCAL_LARGE_BYTES : REMOTE_LARGE_BYTES;

	if (!is_local && access->bytes < large)
		return true;
	return view->piece_bytes < large &&
	       view_offset_of(view, access->at + access->bytes - 1) - start >= access->bytes;
}

int access_collectively(struct io_access *access, int err, struct io_call *call)
{
	enum { NEGATED_START, SOME_GAIN, SOME_CANNOT, NR_FACTS };
	struct file *file = access->file;
	int64_t hint = file->hints[access->writes ? HINT_CB_WRITE : HINT_CB_READ];
	bool has_data = !err && access->bytes && !access->has_moved;
	int64_t facts[NR_FACTS + 1] = { [NEGATED_START] = -INT64_MAX };
	struct two_phase state;

	state.access = access;
	state.call = call;
	state.posix = &file->posix;
	state.all = &file->aggregators;
	state.ones = NULL;
	cursor_start(&state.cursor, &file->view, access->at, has_data ? access->bytes : 0);
	if (has_data) {
		facts[NEGATED_START] = -cursor_offset(&state.cursor);
		facts[SOME_GAIN] = hint == SWITCH_ENABLE ||
				   gains_by_aggregating(access, -facts[NEGATED_START]);
		facts[SOME_CANNOT] = access->memory.datarep ||
				     access->at + access->bytes > file->view.rising_bytes;
	}
	if (hint != SWITCH_DISABLE && !file->posix.is_atomic && file->comm->size > 1) {
		err = io_agree_on(call, err, facts, NR_FACTS);
		state.next = -facts[NEGATED_START];
		if (err || (facts[SOME_GAIN] && !facts[SOME_CANNOT]))
			return err ?: aggregate(&state);
	}
	return io_agree(call, has_data ? access_independently(access) : err);
}
