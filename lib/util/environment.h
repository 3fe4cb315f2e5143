/* SPDX-License-Identifier: MIT */
/*
 * Changing the environment safely. The library may start in a process that has threads already.
 * setenv() and putenv() can free the array of variables while another thread's getenv() walks it,
 * so the library calls neither.
 */
#ifndef LIB_UTIL_ENVIRONMENT_H
#define LIB_UTIL_ENVIRONMENT_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/base.h"

/* Another thread may read an earlier array for any length of time, so no array is freed. */
struct environment {
	struct environment *earlier;
	char *entries[];
};

/*
 * Puts @entry, a "NAME=VALUE" that lasts for ever, in the environment. It does so by one store, and
 * frees nothing, so another thread reads the old value or the new. Fails only for lack of memory.
 */
static inline bool environment_put(const char *entry)
{
	static struct environment *latest;
	size_t name_bytes = strcspn(entry, "=") + 1, count = 0;
	struct environment *grown;

	for (; environ && environ[count]; count++) {
		if (strncmp(environ[count], entry, name_bytes) == 0) {
			/* Pairs with getenv(), whose loads of the text depend on this pointer. */
			smp_store_release(&environ[count], (char *)entry);
			return true;
		}
	}
	grown = calloc(1, sizeof(*grown) + (count + 2) * sizeof(*grown->entries));
	if (!grown)
		return false;
	for (size_t i = 0; i < count; i++)
		grown->entries[i] = environ[i];
	grown->entries[count] = (char *)entry;
	grown->earlier = xchg(&latest, grown);
	smp_store_release(&environ, grown->entries); /* pairs with getenv(), as above */
	return true;
}

#endif
