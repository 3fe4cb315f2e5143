/* SPDX-License-Identifier: MIT */
/*
 * A strided descriptor gives the layout of one transfer: equal blocks, repeated at up to eight
 * levels of strides. The source and the destination (its two sides) share the counts, and each has
 * its own strides.
 */
#ifndef LIB_ARMCI_STRIDED_H
#define LIB_ARMCI_STRIDED_H

#include "lib/armci/process.h"

struct strided_side {
	char *start;
	ptrdiff_t stride[ARMCI_MAX_STRIDE_LEVEL];
};

/* Only the first .levels entries of each array are set. */
struct strided_desc {
	size_t bytes; /* the total of all the blocks */
	size_t block;
	int levels;
	int count[ARMCI_MAX_STRIDE_LEVEL];
	struct strided_side from, to;
};

static always_inline void strided_init_contiguous(struct strided_desc *desc, void *src, void *dst,
						  int bytes)
{
	check_count(bytes);
	desc->bytes = bytes;
	desc->block = bytes;
	desc->levels = 0;
	desc->from.start = src;
	desc->to.start = dst;
}

/* Checks a call's arguments and fills in @desc, leaving out levels that make no difference. */
void strided_init(struct strided_desc *desc, void *src, const int src_stride[], void *dst,
		  const int dst_stride[], const int count[], int levels);

/* Makes @side describe @buffer, with the blocks contiguous. */
void strided_set_packed(const struct strided_desc *desc, struct strided_side *side, void *buffer);

/*
 * Returns the number of bytes that @side spans. Negative strides put *@below of them before its
 * start. @desc must not be empty.
 */
static always_inline size_t strided_span(const struct strided_desc *desc,
					 const struct strided_side *side, size_t *below)
{
	size_t above = desc->block;

	*below = 0;
	for (int level = 0; level < desc->levels; level++) {
		ptrdiff_t reach = side->stride[level] * (desc->count[level] - 1);

		if (reach < 0)
			*below += -reach;
		else
			above += reach;
	}
	return *below + above;
}

typedef void block_function(void *to, const void *from, size_t bytes, void *cookie);

/* Calls @visit for each block. @desc must not be empty. */
static always_inline void strided_walk(const struct strided_desc *desc, block_function *visit,
				       void *cookie)
{
	int index[ARMCI_MAX_STRIDE_LEVEL] = { 0 }, level;
	const char *from = desc->from.start;
	char *to = desc->to.start;

	for (;;) {
		visit(to, from, desc->block, cookie);
		for (level = 0; level < desc->levels && ++index[level] == desc->count[level];
		     level++) {
			from -= desc->from.stride[level] * (desc->count[level] - 1);
			to -= desc->to.stride[level] * (desc->count[level] - 1);
			index[level] = 0;
		}
		if (level == desc->levels)
			return;
		from += desc->from.stride[level];
		to += desc->to.stride[level];
	}
}

/* Copies the blocks. Both sides must be addressable in this process. */
void strided_copy(const struct strided_desc *desc);

/*
 * Returns @side as a PAMI type made of @element. The type is cached, and stays valid through the
 * next call too, so a transfer can get one for each side. Requires the context's lock.
 */
pami_type_t strided_type(const struct strided_desc *desc, const struct strided_side *side,
			 pami_type_t element, size_t element_bytes);
void strided_cache_clear(void);

#endif
