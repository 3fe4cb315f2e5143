// SPDX-License-Identifier: MIT
#include "lib/armci/strided.h"

#include <string.h>

/* No address space is larger, and so no sum of strides overflows. */
#define MAX_PATCH_BYTES (UINT64_C(1) << 56)

static void add_level(struct patch *patch, int count, ptrdiff_t from_stride, ptrdiff_t to_stride)
{
	int level = patch->levels;

	if (count == 1)
		return;
	if (__builtin_mul_overflow(patch->bytes, count, &patch->bytes) ||
	    patch->bytes > MAX_PATCH_BYTES)
		die("the counts multiply to more than any memory");
	if (!level && from_stride == (ptrdiff_t)patch->block && to_stride == from_stride) {
		patch->block = patch->bytes;
		return;
	}
	patch->count[level] = count;
	patch->from.stride[level] = from_stride;
	patch->to.stride[level] = to_stride;
	patch->levels++;
}

void patch_read(struct patch *patch, void *src, const int src_stride[], void *dst,
		const int dst_stride[], const int count[], int levels)
{
	if (levels < 0 || levels > ARMCI_MAX_STRIDE_LEVEL)
		die("levels is %d, not from 0 to %d", levels, ARMCI_MAX_STRIDE_LEVEL);
	check_pointer(count);
	for (int level = 0; level <= levels; level++)
		if (count[level] < 0)
			die("count[%d] is %d", level, count[level]);
	if (levels && (!src_stride || !dst_stride))
		die("an array of strides is NULL");
	patch_read_block(patch, src, dst, count[0]);
	for (int level = 0; level < levels; level++)
		add_level(patch, count[level + 1], src_stride[level], dst_stride[level]);
}

void patch_pack_side(const struct patch *patch, struct side *side, void *buffer)
{
	size_t bytes = patch->block;

	side->start = buffer;
	for (int level = 0; level < patch->levels; level++) {
		side->stride[level] = (ptrdiff_t)bytes;
		bytes *= patch->count[level];
	}
}

/* A word may be a flag, which its reader resets: the C library would store it twice. */
static always_inline void copy_block(void *to, const void *from, size_t bytes, void *unused)
{
	if (bytes == sizeof(uint64_t))
		memmove(to, from, sizeof(uint64_t));
	else if (bytes == sizeof(uint32_t))
		memmove(to, from, sizeof(uint32_t));
	else
		memmove(to, from, bytes);
}

void patch_copy(const struct patch *patch)
{
	if (patch->levels)
		patch_walk(patch, copy_block, NULL);
	else
		copy_block(patch->to.start, patch->from.start, patch->block, NULL);
}
