/* SPDX-License-Identifier: MIT */
/*
 * Keeps one large block from malloc() for its next use. Programs build and free a long type for
 * each message, and malloc() would give the pages back to the kernel, and fault them in again.
 */
#ifndef LIB_UTIL_SPARE_H
#define LIB_UTIL_SPARE_H

#include <stdlib.h>

#include "lib/util/base.h"

#define SPARE_MIN_BYTES (16 << 10)
#define SPARE_MAX_BYTES (1 << 20)

/* Any thread may use it. Zeroed, it is empty. */
struct spare {
	size_t *block; /* begins with its size */
};

/* As malloc(). The block may be given to spare_free(), realloc() or free(). */
static inline void *spare_malloc(struct spare *spare, size_t bytes)
{
	size_t *block = bytes >= SPARE_MIN_BYTES ? xchg(&spare->block, NULL) : NULL;

	if (block && *block - bytes <= bytes)
		return block;
	free(block);
	return malloc(bytes);
}

/* @block has at least @bytes. */
static inline void spare_free(struct spare *spare, void *block, size_t bytes)
{
	if (block && bytes >= SPARE_MIN_BYTES && bytes <= SPARE_MAX_BYTES) {
		*(size_t *)block = bytes;
		block = xchg(&spare->block, block);
	}
	free(block);
}

#endif
