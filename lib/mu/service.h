/* SPDX-License-Identifier: MIT */
/* Serving other tasks' puts, gets and atomics on this task's memory. */
#ifndef LIB_MU_SERVICE_H
#define LIB_MU_SERVICE_H

#include <softmu/service.h>

#include "lib/mu/unit.h"

/* For the executor: a bounded batch from the service FIFO. Returns how many packets. */
int mu_serve(struct mu_unit *unit);

/* Applies @request to @word instead of its .target. Stores the old value in @old, .bytes wide. */
void mu_apply_atomic(const struct mu_service_atomic *request, void *word, void *old);

/* As memcpy(), but a lone word is one store, since a program may be polling it as a flag. */
static inline void mu_copy(void *to, const void *from, size_t bytes)
{
	uint64_t wide;
	uint32_t narrow;

	if (bytes == sizeof(wide) && address_of(to) % sizeof(wide) == 0) {
		memcpy(&wide, from, sizeof(wide));
		/* Pairs with the program's own load-acquire of the word. */
		smp_store_release((uint64_t *)to, wide);
	} else if (bytes == sizeof(narrow) && address_of(to) % sizeof(narrow) == 0) {
		memcpy(&narrow, from, sizeof(narrow));
		smp_store_release((uint32_t *)to, narrow); /* as above */
	} else {
		memmove(to, from, bytes);
	}
}

#endif
