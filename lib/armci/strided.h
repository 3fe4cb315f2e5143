/* SPDX-License-Identifier: MIT */
/* A patch is the shape of one transfer: blocks on a grid, at each of its two ends. */
#ifndef LIB_ARMCI_STRIDED_H
#define LIB_ARMCI_STRIDED_H

#include "lib/armci/process.h"

struct side {
	char *start;
	ptrdiff_t stride[ARMCI_MAX_STRIDE_LEVEL];
};

/* The arrays are set only as far as .levels. */
struct patch {
	size_t bytes; /* of all the blocks */
	size_t block;
	int levels;
	int count[ARMCI_MAX_STRIDE_LEVEL];
	struct side from, to;
};

static always_inline void patch_read_block(struct patch *patch, void *src, void *dst, int bytes)
{
	check_count(bytes);
	patch->bytes = bytes;
	patch->block = bytes;
	patch->levels = 0;
	patch->from.start = src;
	patch->to.start = dst;
}

/* Checks a call's arguments, and leaves out the levels that make no difference. */
void patch_read(struct patch *patch, void *src, const int src_stride[], void *dst,
		const int dst_stride[], const int count[], int levels);

/* Makes @side a buffer in which the blocks follow each other. */
void patch_pack_side(const struct patch *patch, struct side *side, void *buffer);

/* For a patch that is not empty: the bytes that @side spans, of which *@below precede its start. */
static always_inline size_t patch_span(const struct patch *patch, const struct side *side,
				       size_t *below)
{
	size_t above = patch->block;

	*below = 0;
	for (int level = 0; level < patch->levels; level++) {
		ptrdiff_t reach = side->stride[level] * (patch->count[level] - 1);

		if (reach < 0)
			*below += -reach;
		else
			above += reach;
	}
	return *below + above;
}

typedef void block_function(void *to, const void *from, size_t bytes, void *cookie);

/* Visits the blocks of a patch that is not empty. */
static always_inline void patch_walk(const struct patch *patch, block_function *visit, void *cookie)
{
	int index[ARMCI_MAX_STRIDE_LEVEL] = { 0 }, level;
	const char *from = patch->from.start;
	char *to = patch->to.start;

	for (;;) {
		visit(to, from, patch->block, cookie);
		for (level = 0; level < patch->levels && ++index[level] == patch->count[level];
		     level++) {
			from -= patch->from.stride[level] * (patch->count[level] - 1);
			to -= patch->to.stride[level] * (patch->count[level] - 1);
			index[level] = 0;
		}
		if (level == patch->levels)
			return;
		from += patch->from.stride[level];
		to += patch->to.stride[level];
	}
}

/* Both sides are in this process's reach. */
void patch_copy(const struct patch *patch);

/*
 * layout.c, under the context's lock: @side as a PAMI type of @element. It lasts through the next
 * such call.
 */
pami_type_t layout_of(const struct patch *patch, const struct side *side, pami_type_t element,
		      size_t element_bytes);
void layouts_stop(void);

#endif
