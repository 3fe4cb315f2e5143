// SPDX-License-Identifier: MIT
#include "lib/mu/layout/pack.h"

#include <string.h>

/* Strides are often powers of two, at which the first cache holds no more lines than this. */
#define BLOCKS_AHEAD 8

/* A list's item with more blocks than this pays for a call of mu_copy_strided(). */
#define FEW_BLOCKS 4

/* A tile has up to as many columns as the first cache has ways, of blocks that are less than a line. */
#define TILE_COLUMNS 8
#define MAX_TILED_BYTES 32

/* Copies from @width to twice as many bytes, with two moves that may overlap. */
static always_inline void copy_ends(uint8_t *to, const uint8_t *from, size_t bytes, size_t width)
{
	uint8_t first[16], last[16];

	memcpy(first, from, width);
	memcpy(last, from + bytes - width, width);
	memcpy(to, first, width);
	memcpy(to + bytes - width, last, width);
}

static always_inline void copy_block(uint8_t *to, const uint8_t *from, size_t bytes)
{
	if (bytes - 16 <= 16) {
		copy_ends(to, from, bytes, 16);
	} else if (bytes - 8 < 8) {
		copy_ends(to, from, bytes, 8);
	} else if (bytes - 4 < 4) {
		copy_ends(to, from, bytes, 4);
	} else if (bytes - 32 <= 32) {
		copy_ends(to, from, 32, 16);
		copy_ends(to + bytes - 32, from + bytes - 32, 32, 16);
	} else {
		memmove(to, from, bytes);
	}
}

static always_inline void copy_each(uint64_t to, uint64_t to_stride, uint64_t from,
				    uint64_t from_stride, size_t bytes, uint64_t count)
{
	bool packs = to_stride == bytes;
	uint64_t sparse_stride = packs ? from_stride : to_stride;
	uint64_t ahead = (packs ? from : to) + BLOCKS_AHEAD * sparse_stride;

#pragma GCC unroll 4
	for (; count; count--, to += to_stride, from += from_stride, ahead += sparse_stride) {
		/* The CPU does not prefetch far enough when each block is in a different line. */
		__builtin_prefetch(pointer_to(ahead));
		if (__builtin_constant_p(bytes))
			memmove(pointer_to(to), pointer_to(from), bytes);
		else
			copy_block(pointer_to(to), pointer_to(from), bytes);
	}
}

/* With a constant size, a block is one load and one store. */
void mu_copy_strided(uint64_t to, uint64_t to_stride, uint64_t from, uint64_t from_stride,
		     uint64_t bytes, uint64_t count)
{
	if (bytes == 8)
		copy_each(to, to_stride, from, from_stride, 8, count);
	else if (bytes == 16)
		copy_each(to, to_stride, from, from_stride, 16, count);
	else if (bytes == 4)
		copy_each(to, to_stride, from, from_stride, 4, count);
	else if (bytes == 1)
		copy_each(to, to_stride, from, from_stride, 1, count);
	else
		copy_each(to, to_stride, from, from_stride, bytes, count);
}

/* The packed bytes that are still to be copied. */
struct packed {
	uint8_t *next, *end;
};

static always_inline uint8_t *move_block(uint8_t *packed, uint64_t address, size_t bytes,
					 bool packs)
{
	copy_block(packs ? packed : pointer_to(address), packs ? pointer_to(address) : packed,
		   bytes);
	return packed + bytes;
}

/* Copies the rest of a block of which @skip bytes are done, whole blocks, and the start of one more. */
static always_inline uint8_t *move_blocks(struct packed packed, struct mu_span blocks,
					  uint64_t skip, bool packs)
{
	uint64_t whole, left = packed.end - packed.next;

	if (skip) {
		packed.next = move_block(packed.next, blocks.address + skip,
					 min_size(blocks.bytes - skip, left), packs);
		left = packed.end - packed.next;
		blocks.address += blocks.stride;
		blocks.count--;
	}
	whole = min_size(blocks.count, left / blocks.bytes);
	if (packs)
		mu_copy_strided(address_of(packed.next), blocks.bytes, blocks.address,
				blocks.stride, blocks.bytes, whole);
	else
		mu_copy_strided(blocks.address, blocks.stride, address_of(packed.next),
				blocks.bytes, blocks.bytes, whole);
	packed.next += whole * blocks.bytes;
	if (whole == blocks.count || packed.next == packed.end)
		return packed.next;
	return move_block(packed.next, blocks.address + whole * blocks.stride,
			  packed.end - packed.next, packs);
}

/* Copies a row of each of @nr_columns at a time. With a constant size, those loops are unrolled. */
static always_inline void move_rows(uint8_t *packed, struct mu_span column, size_t bytes,
				    size_t nr_columns, bool packs)
{
	for (uint64_t row = 0; row < column.count; row++) {
		uint64_t address = column.address + row * column.stride;

		__builtin_prefetch(pointer_to(address + BLOCKS_AHEAD * column.stride));
		for (size_t i = 0; i < nr_columns; i++)
			move_block(packed + (i * column.count + row) * bytes, address + i * bytes,
				   bytes, packs);
	}
}

/*
 * The columns of a matrix share their cache lines, and one column at a time would fetch each line
 * again and again. So this copies them in tiles. Returns how many of @nr_columns it has done.
 */
static noinline uint64_t move_columns(uint8_t *packed, struct mu_span column, uint64_t nr_columns,
				      bool packs)
{
	uint64_t done = 0;

	while (nr_columns - done >= 2) {
		size_t width = min_size(nr_columns - done, TILE_COLUMNS);

		if (column.bytes == 8 && packs)
			move_rows(packed, column, 8, width, true);
		else if (column.bytes == 8)
			move_rows(packed, column, 8, width, false);
		else if (column.bytes == 16 && packs)
			move_rows(packed, column, 16, width, true);
		else if (column.bytes == 16)
			move_rows(packed, column, 16, width, false);
		else
			move_rows(packed, column, column.bytes, width, packs);
		packed += width * column.count * column.bytes;
		column.address += width * column.bytes;
		done += width;
	}
	return done;
}

static always_inline bool has_columns(const struct mu_run *run, const struct mu_run *item)
{
	return run->length == 1 && !item->length && item->bytes == run->stride &&
	       item->bytes <= MAX_TILED_BYTES &&
	       (int64_t)item->stride >= (int64_t)(TILE_COLUMNS * item->bytes);
}

/* Copies @run, which is placed at @origin, from the packed @skip on. Returns where that has ended. */
typedef uint8_t *walk_function(struct packed packed, const struct mu_run *runs,
			       const struct mu_run *run, uint64_t origin, uint64_t skip);

/* Irregular types are long lists of items with a block or two each, so those are copied in line. */
static always_inline uint8_t *walk(struct packed packed, const struct mu_run *runs,
				   const struct mu_run *run, uint64_t origin, uint64_t skip,
				   bool packs, walk_function *descend)
{
	const struct mu_run *list = runs + run->first, *end = list + run->length, *item = list;
	uint64_t index = skip ? skip / run->bytes : 0, left = run->count - index;
	uint64_t address = origin + run->offset + index * run->stride;

	skip -= index * run->bytes;
	if (!run->length)
		return move_blocks(packed,
				   (struct mu_span){ address, run->bytes, left, run->stride }, skip,
				   packs);
	if (skip) {
		item = mu_run_holding(list, run->length, skip);
		packed.next = descend(packed, runs, item, address, skip - item->start);
		item++;
	}
	if (item == end) {
		item = list;
		address += run->stride;
		left--;
	}
	if (has_columns(run, list)) {
		uint64_t done =
			move_columns(packed.next,
				     (struct mu_span){ address + list->offset, list->bytes,
						       list->count, list->stride },
				     min_size(left, (packed.end - packed.next) / run->bytes),
				     packs);

		packed.next += done * run->bytes;
		address += done * run->stride;
		left -= done;
	}
	for (; left && packed.next != packed.end; left--, item = list, address += run->stride) {
		for (; item != end; item++) {
			uint64_t at = address + item->offset, bytes = item->bytes;
			uint64_t count = item->count, stride = item->stride;

			if (unlikely(item->length || count > FEW_BLOCKS ||
				     count * bytes > (size_t)(packed.end - packed.next))) {
				if (packed.next == packed.end)
					return packed.next;
				packed.next = descend(packed, runs, item, address, 0);
				continue;
			}
			do {
				packed.next = move_block(packed.next, at, bytes, packs);
				at += stride;
			} while (--count);
		}
	}
	return packed.next;
}

/* NOLINTBEGIN(misc-no-recursion): MU_SHAPE_MAX_DEPTH bounds it. */
static uint8_t *pack_run(struct packed packed, const struct mu_run *runs, const struct mu_run *run,
			 uint64_t origin, uint64_t skip)
{
	return walk(packed, runs, run, origin, skip, true, pack_run);
}

static uint8_t *unpack_run(struct packed packed, const struct mu_run *runs,
			   const struct mu_run *run, uint64_t origin, uint64_t skip)
{
	return walk(packed, runs, run, origin, skip, false, unpack_run);
}
/* NOLINTEND(misc-no-recursion) */

void mu_pack(void *packed, const struct mu_iter *from, uint64_t bytes)
{
	pack_run((struct packed){ packed, (uint8_t *)packed + bytes }, from->shape->runs,
		 mu_shape_root(from->shape), from->base, from->offset);
}

void mu_unpack(const struct mu_iter *to, const void *packed, uint64_t bytes)
{
	unpack_run((struct packed){ (uint8_t *)packed, (uint8_t *)packed + bytes }, to->shape->runs,
		   mu_shape_root(to->shape), to->base, to->offset);
}
