/* SPDX-License-Identifier: MIT */
/*
 * A view is a datatype laid over a file. Its *stream* is the bytes that it shows, packed; so the
 * datatype engine copies between a stream and a buffer that holds a part of the file. A *piece* is
 * as much of the stream as lies together in the file.
 */
#ifndef LIB_MPI_IO_VIEW_H
#define LIB_MPI_IO_VIEW_H

#include "lib/mpi/io/datarep.h"
#include "lib/mu/span.h"
#include "lib/pami/private.h"

struct view {
	MPI_Offset displacement;
	struct datatype *etype, *filetype; /* as the program gave them */
	const struct datarep *datarep;

	struct datatype *stored; /* the filetype's layout in the file */
	uint64_t etype_bytes;	 /* in the file */
	struct data stream;	 /* its addresses are offsets in the file */
	uint64_t rising_bytes;	 /* so much of the stream has rising offsets */
	uint64_t piece_bytes;	 /* on average */
};

/* An error leaves nothing to free. The types are NULL if their handles named none. */
int view_create(struct view *view, MPI_Offset displacement, struct datatype *etype,
		struct datatype *filetype, const struct datarep *datarep);
void view_free(struct view *view);

static inline bool view_has_holes(const struct view *view)
{
	return view->stream.type;
}

/*
 * Checks that a file can hold @bytes from the etype at @position on, and gives their place *@at. In
 * an empty view there must be none.
 */
int view_locate(const struct view *view, MPI_Offset position, uint64_t bytes, uint64_t *at);

/* Returns the offset in the file of the stream's byte @at. */
uint64_t view_offset_of(const struct view *view, uint64_t at);

/* Returns the position of the first etype that lies wholly beyond a file of @bytes. */
MPI_Offset view_end_of_file(const struct view *view, uint64_t bytes);

/* .bytes of the stream, from .at on, which lie in the file between .start and .end. */
struct view_part {
	uint64_t at, bytes;
	uint64_t start, end;
};

/* Returns how many bytes of @part lie below the offset @limit. */
uint64_t view_bytes_below(const struct view *view, const struct view_part *part, uint64_t limit);

/* Where @part lies in a copy of the file at @address, which begins at the offset @first. */
struct data view_in_copy(const struct view *view, const struct view_part *part, uint64_t address,
			 uint64_t first, size_t *offset);

/* A cursor goes through the stream from .at to .end. */
struct view_cursor {
	const struct view *view;
	uint64_t at, end;
	struct mu_span *next, *last;
	struct mu_span spans[32];
};

void cursor_start(struct view_cursor *cursor, const struct view *view, uint64_t at, uint64_t bytes);

/* Returns the offset in the file of the next byte, or INT64_MAX at the end. */
int64_t cursor_offset(struct view_cursor *cursor);

/* Takes a piece, and those after it that start within @period and end within @bytes of the first. */
struct view_part cursor_take_near(struct view_cursor *cursor, uint64_t period, uint64_t bytes);

/*
 * Takes what lies below the offset @limit. Unless it is NULL, *@sum gets the pieces' *fingerprint*.
 * Fingerprints add up, so pieces that tile a range exactly have that of the range.
 */
struct view_part cursor_take_below(struct view_cursor *cursor, uint64_t limit, uint64_t *sum);

/* This is the finaliser of SplitMix64. */
static inline uint64_t scramble(uint64_t word)
{
	word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
	return word ^ word >> 31;
}

static inline uint64_t fingerprint_of(uint64_t start, uint64_t end)
{
	return scramble(end) - scramble(start);
}

#endif
