// SPDX-License-Identifier: MIT
#include "lib/mu/layout/iter.h"

#include "lib/mu/layout/pack.h"

/* The search for an offset in a shape is paid once for this many spans. */
#define SPANS_PER_BATCH 48

bool (*mu_device_copy)(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes);

struct span_output {
	const struct mu_run *runs;
	struct mu_span *next, *end;
	uint64_t left;
};

static always_inline bool wants_more(const struct span_output *out)
{
	return out->left && out->next != out->end;
}

static always_inline void emit(struct span_output *out, struct mu_span span)
{
	*out->next++ = span;
	out->left -= span.bytes * span.count;
}

/* Emits the rest of a partly skipped block, then whole blocks, then the start of one more. */
static always_inline void emit_blocks(struct span_output *out, struct mu_span blocks, uint64_t skip)
{
	uint64_t whole;

	if (skip) {
		emit(out, (struct mu_span){ blocks.address + skip,
					    min_size(blocks.bytes - skip, out->left), 1, 0 });
		blocks.address += blocks.stride;
		if (!--blocks.count || !wants_more(out))
			return;
	}
	whole = blocks.count == 1 ? out->left >= blocks.bytes :
				    min_size(blocks.count, out->left / blocks.bytes);
	if (whole)
		emit(out, (struct mu_span){ blocks.address, blocks.bytes, whole, blocks.stride });
	if (whole < blocks.count && wants_more(out))
		emit(out,
		     (struct mu_span){ blocks.address + whole * blocks.stride, out->left, 1, 0 });
}

/* NOLINTNEXTLINE(misc-no-recursion): MU_SHAPE_MAX_DEPTH bounds it. */
static void emit_run(struct span_output *out, const struct mu_run *run, uint64_t origin,
		     uint64_t skip)
{
	const struct mu_run *list = out->runs + run->first, *item;
	uint64_t index = skip ? skip / run->bytes : 0;
	uint64_t address = origin + run->offset + index * run->stride;

	skip -= index * run->bytes;
	if (!run->length) {
		emit_blocks(out,
			    (struct mu_span){ address, run->bytes, run->count - index,
					      run->stride },
			    skip);
		return;
	}
	item = skip ? mu_run_holding(list, run->length, skip) : list;
	for (skip -= item->start; wants_more(out); skip = 0) {
		if (item->length || skip)
			emit_run(out, item, address, skip);
		else
			emit_blocks(out,
				    (struct mu_span){ address + item->offset, item->bytes,
						      item->count, item->stride },
				    0);
		if (++item < list + run->length)
			continue;
		if (++index == run->count)
			return;
		item = list;
		address += run->stride;
	}
}

size_t mu_iter_spans(const struct mu_iter *iter, uint64_t *bytes, struct mu_span *spans,
		     size_t max_spans)
{
	struct span_output out = { .next = spans, .end = spans + max_spans, .left = *bytes };

	if (!wants_more(&out))
		return 0;
	if (iter->shape) {
		out.runs = iter->shape->runs;
		emit_run(&out, mu_shape_root(iter->shape), iter->base, iter->offset);
	} else {
		emit(&out, (struct mu_span){ iter->base + iter->offset, *bytes, 1, 0 });
	}
	*bytes -= out.left;
	return out.next - spans;
}

/* One side of a copy. */
struct walker {
	struct mu_iter iter; /* what comes after the batch */
	uint64_t left;
	struct mu_span *span, *end;
	uint64_t within; /* bytes already copied of the span's first block */
	struct mu_span batch[SPANS_PER_BATCH];
};

static void start_walking(struct walker *walker, const struct mu_iter *iter, uint64_t bytes)
{
	walker->iter = *iter;
	walker->left = bytes;
	walker->span = walker->batch;
	walker->end = walker->batch;
	walker->within = 0;
}

static noinline void next_batch(struct walker *walker)
{
	uint64_t bytes = walker->left;

	walker->span = walker->batch;
	walker->end = walker->batch +
		      mu_iter_spans(&walker->iter, &bytes, walker->batch, SPANS_PER_BATCH);
	walker->iter.offset += bytes;
	walker->left -= bytes;
	for (struct mu_span *span = walker->span; span < walker->end; span++)
		if (span->stride == span->bytes)
			*span = (struct mu_span){ span->address, span->bytes * span->count, 1, 0 };
}

static always_inline uint64_t block_left(const struct walker *walker)
{
	return walker->span->bytes - walker->within;
}

/* How many pieces of @bytes the walker has at a fixed stride: its blocks, or parts of one. */
static always_inline uint64_t pieces_ahead(const struct walker *walker, uint64_t bytes)
{
	return bytes == walker->span->bytes ? walker->span->count : block_left(walker) / bytes;
}

/* Advances the walker past @count pieces, and returns where they are. */
static always_inline struct mu_span consume_pieces(struct walker *walker, uint64_t bytes,
						   uint64_t count)
{
	struct mu_span *span = walker->span;
	struct mu_span pieces = { span->address + walker->within, bytes, count, span->stride };

	if (bytes != span->bytes) {
		pieces.stride = bytes;
		walker->within += bytes * count;
		if (walker->within < span->bytes)
			return pieces;
		walker->within = 0;
		count = 1;
	}
	span->address += count * span->stride;
	span->count -= count;
	walker->span += !span->count;
	return pieces;
}

static always_inline void for_each_pair(const struct mu_iter *to, const struct mu_iter *from,
					uint64_t bytes, mu_pair_visitor *visit, void *cookie)
{
	struct walker target, source;

	start_walking(&target, to, bytes);
	start_walking(&source, from, bytes);
	while (bytes) {
		uint64_t piece, count = 1;
		struct mu_span written, read;

		if (target.span == target.end)
			next_batch(&target);
		if (source.span == source.end)
			next_batch(&source);
		piece = min_size(block_left(&target), block_left(&source));
		if (target.span->count > 1 || source.span->count > 1)
			count = min_size(pieces_ahead(&target, piece),
					 pieces_ahead(&source, piece));
		written = consume_pieces(&target, piece, count);
		read = consume_pieces(&source, piece, count);
		visit(cookie, &written, &read);
		bytes -= piece * count;
	}
}

void mu_iter_for_each_pair(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes,
			   mu_pair_visitor *visit, void *cookie)
{
	for_each_pair(to, from, bytes, visit, cookie);
}

static always_inline void copy_pair(void *unused, const struct mu_span *to,
				    const struct mu_span *from)
{
	mu_copy_strided(to->address, to->stride, from->address, from->stride, to->bytes, to->count);
}

static noinline void copy_between_shapes(const struct mu_iter *to, const struct mu_iter *from,
					 uint64_t bytes)
{
	for_each_pair(to, from, bytes, copy_pair, NULL);
}

void mu_iter_copy_shaped(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes)
{
	if (!bytes || (unlikely(mu_device_copy) && mu_device_copy(to, from, bytes)))
		return;
	if (!to->shape)
		mu_pack(mu_iter_start(to), from, bytes);
	else if (!from->shape)
		mu_unpack(to, mu_iter_start(from), bytes);
	else
		copy_between_shapes(to, from, bytes);
}

bool mu_iter_bounds(const struct mu_iter *iter, uint64_t bytes, uint64_t *start, uint64_t *length)
{
	const struct mu_shape *shape = iter->shape;
	const struct mu_run *root;
	uint64_t first, last;
	int64_t low = 0, high;

	*start = iter->base + iter->offset;
	*length = bytes;
	if (!shape)
		return true;
	root = mu_shape_root(shape);
	first = iter->offset / root->bytes;
	last = (iter->offset + bytes - 1) / root->bytes;
	high = (int64_t)shape->reach;
	if (high <= 0 || !mu_range_repeat(&low, &high, last - first + 1, root->stride))
		return false;
	*start = iter->base + root->offset + first * root->stride + shape->low + (uint64_t)low;
	*length = (uint64_t)high - (uint64_t)low;
	return *start + *length > *start;
}

struct mu_iter mu_iter_partial(const struct mu_iter *iter, uint64_t *bytes,
			       union mu_partial_shape *space)
{
	struct mu_span spans[MU_SHAPE_SMALL_RUNS - 1];
	struct mu_shape *shape = &space->shape;
	uint64_t start = 0, low = 0, reach = 0;
	size_t length;

	if (!iter->shape || mu_shape_is_small(iter->shape))
		return *iter;
	length = mu_iter_spans(iter, bytes, spans, ARRAY_SIZE(spans));
	for (size_t i = 0; i < length; i++) {
		shape->runs[i] = (struct mu_run){ .offset = spans[i].address,
						  .stride = spans[i].stride,
						  .count = spans[i].count,
						  .bytes = spans[i].bytes,
						  .start = start };
		start += spans[i].count * spans[i].bytes;
	}
	shape->runs[length] =
		(struct mu_run){ .count = MU_RUN_ENDLESS, .bytes = start, .length = length };
	shape->nr_runs = length + 1;
	shape->reach = mu_iter_bounds(iter, start, &low, &reach) ? reach : 0;
	shape->low = low;
	return (struct mu_iter){ .shape = shape };
}
