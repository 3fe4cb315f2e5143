/* SPDX-License-Identifier: MIT */
/* Arrays that grow one element at a time. */
#ifndef TOOLS_MU_STAT_ARRAY_H
#define TOOLS_MU_STAT_ARRAY_H

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/base.h"

/* Adds a zeroed element after the first @count. The room doubles at each power of two. */
static inline void *array_extend(void *array, size_t count, size_t element_bytes)
{
	if (!(count & (count - 1)))
		array = reallocarray(array, count ? 2 * count : 1, element_bytes);
	if (!array)
		errx(EXIT_FAILURE, "out of memory");
	memset((char *)array + count * element_bytes, 0, element_bytes);
	return array;
}

/* The address of a new last element. */
#define array_append(array, count) \
	((array) = array_extend(array, count, sizeof(*(array))), &(array)[(count)++])

#endif
