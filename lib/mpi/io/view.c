// SPDX-License-Identifier: MIT
#include "lib/mpi/io/view.h"

#include "lib/mpi/io/posix.h"

static size_t spans_at(const struct view *view, uint64_t at, uint64_t bytes, struct mu_span *spans,
		       size_t max_spans)
{
	struct softmu_stream stream = { address_of(view->stream.address),
					data_layout(&view->stream), at };

	return softmu_stream_spans(&stream, &bytes, spans, max_spans);
}

void cursor_start(struct view_cursor *cursor, const struct view *view, uint64_t at, uint64_t bytes)
{
	cursor->view = view;
	cursor->at = at;
	cursor->end = at + bytes;
	cursor->next = cursor->last = cursor->spans;
}

/* Returns the pieces that come next, or NULL at the end. */
static const struct mu_span *peek(struct view_cursor *cursor)
{
	if (cursor->next == cursor->last) {
		cursor->next = cursor->spans;
		cursor->last = cursor->spans + spans_at(cursor->view, cursor->at,
							cursor->end - cursor->at, cursor->spans,
							ARRAY_SIZE(cursor->spans));
	}
	return cursor->next < cursor->last ? cursor->next : NULL;
}

/* Adds the next @count pieces to @part, and moves past them. */
static void take(struct view_cursor *cursor, struct view_part *part, uint64_t count)
{
	struct mu_span *span = cursor->next;

	part->end = span->address + (count - 1) * span->stride + span->bytes;
	part->bytes += count * span->bytes;
	cursor->at += count * span->bytes;
	span->address += count * span->stride;
	span->count -= count;
	cursor->next += !span->count;
}

static bool rises(const struct mu_span *span)
{
	return span->count == 1 || (int64_t)span->stride >= (int64_t)span->bytes;
}

/* How many of the pieces end by @limit. Of pieces that do not rise, at most the first counts. */
static uint64_t count_below(const struct mu_span *span, uint64_t limit)
{
	if (span->address + span->bytes > limit)
		return 0;
	if (span->count == 1 || !rises(span))
		return 1;
	return min_size(span->count, (limit - span->address - span->bytes) / span->stride + 1);
}

int64_t cursor_offset(struct view_cursor *cursor)
{
	return peek(cursor) ? (int64_t)cursor->next->address : INT64_MAX;
}

static struct view_part empty_part(struct view_cursor *cursor)
{
	uint64_t offset = cursor_offset(cursor);

	return (struct view_part){ cursor->at, 0, offset, offset };
}

struct view_part cursor_take_near(struct view_cursor *cursor, uint64_t period, uint64_t bytes)
{
	struct view_part part = empty_part(cursor);
	uint64_t latest = part.start, count;
	const struct mu_span *span;

	take(cursor, &part, 1);
	while ((span = peek(cursor)) && span->address >= part.end &&
	       span->address - latest <= period &&
	       (count = count_below(span, part.start + bytes))) {
		count = span->stride <= period ? count : 1;
		latest = span->address + (count - 1) * span->stride;
		take(cursor, &part, count);
	}
	return part;
}

static uint64_t fingerprint_of_pieces(const struct mu_span *span, uint64_t count)
{
	uint64_t sum = 0;

	for (uint64_t start = span->address; count; count--, start += span->stride)
		sum += fingerprint_of(start, start + span->bytes);
	return sum;
}

struct view_part cursor_take_below(struct view_cursor *cursor, uint64_t limit, uint64_t *sum)
{
	struct view_part part = empty_part(cursor);
	const struct mu_span *span;

	while ((span = peek(cursor)) && span->address < limit) {
		uint64_t count = count_below(span, limit);

		if (!count) {
			/* The limit cuts a piece, whose rest the next peek finds. */
			*cursor->next = (struct mu_span){ span->address, limit - span->address, 1,
							  0 };
			cursor->last = cursor->next + 1;
		}
		if (sum)
			*sum += fingerprint_of_pieces(span, count ?: 1);
		take(cursor, &part, count ?: 1);
		if (!count)
			break;
	}
	return part;
}

/* The standard asks for offsets that never fall, but lets them overlap. We take any order. */
static void survey(struct view *view)
{
	const struct datatype *type = view->stored;
	struct view_part seen = { 0 };
	struct view_cursor cursor;
	const struct mu_span *span;
	uint64_t nr_pieces = 0;
	bool all_rise = true;

	view->rising_bytes = view->piece_bytes = UINT64_MAX;
	if (!view_has_holes(view))
		return;
	cursor_start(&cursor, view, 0, type->size);
	while ((span = peek(&cursor))) {
		all_rise &= span->address >= seen.end && rises(span);
		nr_pieces += span->count;
		take(&cursor, &seen, span->count);
	}
	view->piece_bytes = type->size / (nr_pieces ?: 1);
	if (!all_rise || type->extent < type->true_extent)
		view->rising_bytes = all_rise ? type->size : 0;
}

static int check_layout(const struct view *view)
{
	const struct datatype *type = view->stored;

	if (!view->etype_bytes)
		return fail(MPI_ERR_TYPE, "etype has no data");
	if (type->size % view->etype_bytes)
		return fail(MPI_ERR_TYPE,
			    "filetype has %lld bytes, which are no whole etypes of %lu", type->size,
			    view->etype_bytes);
	if (type->size && (type->extent < 0 || type->true_lb < -view->displacement))
		return fail(MPI_ERR_TYPE, "filetype reaches before the start of the file");
	if (type->true_lb >= MAX_FILE_BYTES - view->displacement ||
	    type->true_extent >= MAX_FILE_BYTES - view->displacement - type->true_lb)
		return fail(MPI_ERR_TYPE, "filetype reaches beyond the largest file");
	return MPI_SUCCESS;
}

int view_create(struct view *view, MPI_Offset displacement, struct datatype *etype,
		struct datatype *filetype, const struct datarep *datarep)
{
	struct datatype *stored_etype, *stored;
	int err;

	*view = (struct view){ .displacement = displacement, .datarep = datarep };
	if (displacement < 0 || displacement >= MAX_FILE_BYTES)
		return fail(MPI_ERR_ARG, "disp is %lld", displacement);
	err = check_committed(etype, "etype") ?: check_committed(filetype, "filetype") ?:
	      datarep_stored_type(datarep, etype, &stored_etype);
	if (err)
		return err;
	/* A rank with no share may give its empty filetype as the etype too. */
	view->etype_bytes = stored_etype->size ?: !filetype->size;
	datatype_put(stored_etype);
	err = datarep_stored_type(datarep, filetype, &stored);
	if (err)
		return err;
	view->stored = stored;
	view->etype = datatype_get(etype);
	view->filetype = datatype_get(filetype);
	err = check_layout(view);
	if (err) {
		view_free(view);
		return err;
	}
	view->stream = data_in(pointer_to(displacement), 2, stored);
	survey(view);
	return MPI_SUCCESS;
}

void view_free(struct view *view)
{
	datatype_put(view->etype);
	datatype_put(view->filetype);
	datatype_put(view->stored);
	*view = (struct view){ 0 };
}

int view_locate(const struct view *view, MPI_Offset position, uint64_t bytes, uint64_t *at)
{
	const struct datatype *type = view->stored;
	__int128 end = (__int128)position * view->etype_bytes + bytes;

	*at = position * view->etype_bytes;
	if (position < 0)
		return fail(MPI_ERR_ARG, "offset is %lld", position);
	if (!bytes)
		return MPI_SUCCESS;
	if (end > MAX_FILE_BYTES || (end - 1) / type->size * type->extent + view->displacement +
						    type->true_lb + type->true_extent >
					    MAX_FILE_BYTES)
		return fail(MPI_ERR_ARG, "offset %lld lies beyond the largest file", position);
	return MPI_SUCCESS;
}

uint64_t view_offset_of(const struct view *view, uint64_t at)
{
	struct mu_span span = { .address = view->displacement };

	if (view->stored->size)
		spans_at(view, at, 1, &span, 1);
	return span.address;
}

MPI_Offset view_end_of_file(const struct view *view, uint64_t bytes)
{
	const struct datatype *type = view->stored;
	uint64_t first_end = view->displacement + type->true_lb + type->true_extent, at = 0;
	struct view_cursor cursor;

	if (type->size && type->extent && bytes >= first_end)
		at = ((bytes - first_end) / type->extent + 1) * type->size;
	cursor_start(&cursor, view, at, type->size);
	at += cursor_take_below(&cursor, bytes, NULL).bytes;
	return (MPI_Offset)((at + view->etype_bytes - 1) / view->etype_bytes);
}

uint64_t view_bytes_below(const struct view *view, const struct view_part *part, uint64_t limit)
{
	struct view_cursor cursor;

	if (limit >= part->end)
		return part->bytes;
	cursor_start(&cursor, view, part->at, part->bytes);
	return cursor_take_below(&cursor, limit, NULL).bytes;
}

struct data view_in_copy(const struct view *view, const struct view_part *part, uint64_t address,
			 uint64_t first, size_t *offset)
{
	bool is_whole = part->bytes == part->end - part->start;

	*offset = is_whole ? 0 : part->at;
	if (is_whole)
		return data_of(pointer_to(address + part->start - first), part->bytes);
	return (struct data){ pointer_to(address_of(view->stream.address) + address - first),
			      part->bytes, view->stream.type };
}
