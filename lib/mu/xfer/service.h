/* SPDX-License-Identifier: MIT */
/* Serving other tasks' puts, gets and atomics on this task's memory. */
#ifndef LIB_MU_XFER_SERVICE_H
#define LIB_MU_XFER_SERVICE_H

#include <softmu/service.h>

#include "lib/mu/fifo/unit.h"

/* For the executor: a bounded batch from the service FIFO. Returns how many packets. */
int mu_serve(struct mu_unit *unit);

void mu_apply_by_exchange(struct mu_service_atomic request, void *word, void *old);

/*
 * Applies @request to @word instead of its .target, and stores the old value in @old, .bytes wide.
 * CPU atomics, since several units and other tasks' mappings may reach one word.
 */
static always_inline void mu_apply_atomic(const struct mu_service_atomic *request, void *word,
					  void *old)
{
	/* Tested together, the two bytes would be read as a word that no store can forward. */
	unsigned int op = request->op;

	if (request->compare || op != MU_ATOMIC_ADD) {
		mu_apply_by_exchange(*request, word, old);
	} else if (request->bytes == sizeof(uint64_t)) {
		uint64_t seen = atomic_add((uint64_t *)word, request->value);

		memcpy(old, &seen, sizeof(seen));
	} else {
		uint32_t seen = atomic_add((uint32_t *)word, request->value);

		memcpy(old, &seen, sizeof(seen));
	}
}

/*
 * For the owner: a long copy on mapped memory. It keeps the claim and serves between pieces, so
 * that nobody takes the task to be computing and wakes an engine onto its CPU.
 */
void mu_copy_attentively(struct mu_unit *unit, struct mu_view to, struct mu_view from,
			 size_t bytes);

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
