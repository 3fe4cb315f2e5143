/* SPDX-License-Identifier: MIT */
/* Serving other tasks' puts, gets and atomics on this task's memory. */
#ifndef LIB_MU_XFER_SERVICE_H
#define LIB_MU_XFER_SERVICE_H

#include <softmu/service.h>

#include "lib/mu/fifo/unit.h"

void mu_apply_by_cmpxchg(struct mu_service_atomic request, void *word, void *old);

/*
 * Applies @request to @word instead of its .target, and stores the old value in @old, .bytes wide.
 * It uses CPU atomics, since several units and other tasks' mappings may reach one word.
 */
static always_inline void mu_apply_atomic(const struct mu_service_atomic *request, void *word,
					  void *old)
{
	/* Load .op alone: one load of .op and .compare would cause a store-forwarding stall. */
	unsigned int op = request->op;

	if (request->compare || op != MU_ATOMIC_ADD) {
		mu_apply_by_cmpxchg(*request, word, old);
	} else if (request->bytes == sizeof(uint64_t)) {
		uint64_t seen = atomic_add((uint64_t *)word, request->value);

		memcpy(old, &seen, sizeof(seen));
	} else {
		uint32_t seen = atomic_add((uint32_t *)word, request->value);

		memcpy(old, &seen, sizeof(seen));
	}
}

/*
 * For the owner: does a long copy on mapped memory. It holds the claim and serves between pieces,
 * so that no peer thinks that the task is computing and wakes an engine onto its CPU.
 */
void mu_copy_and_serve(struct mu_unit *unit, struct mu_iter to, struct mu_iter from, size_t bytes);

/* As memcpy(), but a lone word is one store, since a program may be polling it as a flag. */
static inline void mu_copy(void *to, const void *from, size_t bytes)
{
	uint64_t word64;
	uint32_t word32;

	if (bytes == sizeof(word64) && address_of(to) % sizeof(word64) == 0) {
		memcpy(&word64, from, sizeof(word64));
		/* Pairs with the program's own load-acquire of the word. */
		smp_store_release((uint64_t *)to, word64);
	} else if (bytes == sizeof(word32) && address_of(to) % sizeof(word32) == 0) {
		memcpy(&word32, from, sizeof(word32));
		smp_store_release((uint32_t *)to, word32); /* as above */
	} else {
		memmove(to, from, bytes);
	}
}

#endif
