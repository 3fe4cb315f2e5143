// SPDX-License-Identifier: MIT
/*
 * One rank's access, by its own system calls. Pieces that lie close together are *sieved*: one call
 * moves the whole range, through a buffer. Memory that is not contiguous, or needs converting, is
 * staged in batches.
 */
#include <stdlib.h>

#include "lib/mpi/io/access.h"

#define BATCH_BYTES (512 << 10)

struct mover {
	struct io_access *access;
	struct posix_file *posix;
	const struct view *view;
	const struct range_lock *whole; /* in atomic mode, the lock on all of the access; or NULL */
	uint64_t period, sieve_bytes;
	char *sieve; /* allocated on first need */
	bool at_end; /* of the file */
};

static int move_piece(struct mover *mover, const struct view_part *piece, char *memory)
{
	size_t *done = &mover->access->done, before = *done;
	int err = mover->access->writes ? posix_write(mover->posix, memory, piece->bytes,
						      (int64_t)piece->start, done) :
					  posix_read(mover->posix, memory, piece->bytes,
						     (int64_t)piece->start, done);

	mover->at_end = *done - before < piece->bytes;
	return err;
}

static int move_each_piece(struct mover *mover, const struct view_part *part, char *memory)
{
	struct view_cursor cursor;
	int err = MPI_SUCCESS;

	cursor_start(&cursor, mover->view, part->at, part->bytes);
	while (!err && !mover->at_end && cursor.at < cursor.end) {
		struct view_part piece = cursor_take_near(&cursor, 0, 0);

		err = move_piece(mover, &piece, memory + (piece.at - part->at));
	}
	return err;
}

static int sieve_write(struct mover *mover, const struct view_part *part, struct data memory)
{
	size_t bytes = part->end - part->start, offset, written = 0;
	struct data pieces = view_in_copy(mover->view, part, address_of(mover->sieve), part->start,
					  &offset);
	int err = posix_read_padded(mover->posix, mover->sieve, bytes, (int64_t)part->start);

	if (err)
		return err;
	data_copy(&pieces, offset, &memory, 0, part->bytes);
	err = posix_write(mover->posix, mover->sieve, bytes, (int64_t)part->start, &written);
	mover->access->done += view_bytes_below(mover->view, part, part->start + written);
	return err;
}

static int sieve_read(struct mover *mover, const struct view_part *part, struct data memory)
{
	size_t found = 0, offset;
	struct data pieces = view_in_copy(mover->view, part, address_of(mover->sieve), part->start,
					  &offset);
	int err = posix_read(mover->posix, mover->sieve, part->end - part->start,
			     (int64_t)part->start, &found);

	found = view_bytes_below(mover->view, part, part->start + found);
	data_copy(&memory, 0, &pieces, offset, found);
	mover->access->done += found;
	mover->at_end = found < part->bytes;
	return err;
}

static int move_locked(struct mover *mover, const struct view_part *part, char *memory,
		       const struct range_lock *lock)
{
	bool writes = mover->access->writes;

	if (part->bytes == part->end - part->start)
		return move_piece(mover, part, memory);
	mover->sieve = mover->sieve ?: malloc(mover->sieve_bytes);
	if (!mover->sieve || (writes && !posix_may_sieve(mover->posix, lock)))
		return move_each_piece(mover, part, memory);
	return (writes ? sieve_write : sieve_read)(mover, part, data_of(memory, part->bytes));
}

/* Moves the next @bytes of the access. */
static int move_packed(struct mover *mover, char *memory, size_t bytes)
{
	uint64_t first = mover->access->at + mover->access->done;
	struct view_cursor cursor;
	int err = MPI_SUCCESS;

	cursor_start(&cursor, mover->view, first, bytes);
	while (!err && !mover->at_end && cursor.at < cursor.end) {
		struct view_part part = cursor_take_near(&cursor, mover->period,
							 mover->sieve_bytes);
		struct range_lock lock = { .start = (int64_t)part.start, .end = (int64_t)part.end };

		err = (mover->whole ? MPI_SUCCESS :
				      posix_lock(mover->posix, mover->access->writes, &lock)) ?:
		      move_locked(mover, &part, memory + (part.at - first), mover->whole ?: &lock);
		posix_unlock(mover->posix, &lock);
	}
	return err;
}

/* Copies or converts @bytes of the stream, from @offset in the access on. */
static int stage(const struct conversion *memory, enum packing direction, size_t offset,
		 size_t bytes, char *batch)
{
	struct data staged = data_of(batch, bytes);

	if (memory->datarep)
		return conversion_run(memory, direction, offset / memory->stored_bytes,
				      bytes / memory->stored_bytes, batch);
	if (direction == PACK)
		data_copy(&staged, 0, &memory->data, offset, bytes);
	else
		data_copy(&memory->data, offset, &staged, 0, bytes);
	return MPI_SUCCESS;
}

static int move_in_batches(struct mover *mover)
{
	struct io_access *access = mover->access;
	const struct conversion *memory = &access->memory;
	size_t unit = memory->datarep ? memory->stored_bytes : 1;
	size_t most = min_size(access->bytes, BATCH_BYTES / unit * unit ?: unit);
	char *batch = malloc(most);
	int err = batch ? MPI_SUCCESS : fail_memory();

	while (!err && !mover->at_end && access->done < access->bytes) {
		size_t offset = access->done, bytes = min_size(access->bytes - offset, most);

		if (access->writes)
			err = stage(memory, PACK, offset, bytes, batch) ?:
			      move_packed(mover, batch, bytes);
		else
			err = move_packed(mover, batch, bytes) ?:
			      stage(memory, UNPACK, offset, access->done - offset, batch);
	}
	free(batch);
	return err;
}

static struct range_lock range_of(const struct io_access *access)
{
	const struct view *view = &access->file->view;

	if (access->at + access->bytes > view->rising_bytes)
		return (struct range_lock){ .end = MAX_FILE_BYTES };
	return (struct range_lock){
		.start = (int64_t)view_offset_of(view, access->at),
		.end = (int64_t)view_offset_of(view, access->at + access->bytes - 1) + 1,
	};
}

int access_independently(struct io_access *access)
{
	struct file *file = access->file;
	const struct data *data = &access->memory.data;
	int64_t hint = file->hints[access->writes ? HINT_DS_WRITE : HINT_DS_READ];
	struct range_lock whole = { 0 };
	struct mover mover = {
		.access = access,
		.posix = &file->posix,
		.view = &file->view,
		.whole = file->posix.is_atomic ? &whole : NULL,
		.period = hint == SWITCH_AUTOMATIC ? posix_sieved_period(&file->posix) :
			  hint == SWITCH_ENABLE	   ? UINT64_MAX : 0,
		.sieve_bytes = file->hints[access->writes ? HINT_IND_WR_BUFFER_SIZE : HINT_IND_RD_BUFFER_SIZE],
	};
	int err = MPI_SUCCESS;

	if (!access->bytes)
		return MPI_SUCCESS;
	if (mover.whole) {
		whole = range_of(access);
		err = posix_lock(mover.posix, access->writes, &whole);
	}
	if (!err)
		err = data->type || access->memory.datarep ?
			      move_in_batches(&mover) :
			      move_packed(&mover, data->address, data->bytes);
	posix_unlock(mover.posix, &whole);
	free(mover.sieve);
	return err;
}
