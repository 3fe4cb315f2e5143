/* SPDX-License-Identifier: MIT */
/* Strings that describe the job. They last until mu-run exits, which it does if memory runs out. */
#ifndef MU_RUN_STRINGS_H
#define MU_RUN_STRINGS_H

#include <stddef.h>

struct strings {
	char **items; /* NULL while it is empty, and then ended by a NULL */
	size_t length;
};

void strings_add(struct strings *strings, const char *string);

char *format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns @array, which has @length elements of @size bytes, with room for one more. */
void *grow_array(void *array, size_t length, size_t size);

#endif
