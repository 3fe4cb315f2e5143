/* SPDX-License-Identifier: MIT */
/* The allocator of memory that local peers access with loads and stores. It carves up arenas. */
#ifndef LIB_MU_SHM_HEAP_H
#define LIB_MU_SHM_HEAP_H

#include <stddef.h>

enum mu_heap_kind {
	MU_HEAP_BACKED,	     /* has all its pages, so that touching it cannot fail */
	MU_HEAP_UNBACKED,    /* its users call mu_arena_back(), each for its own part */
	MU_HEAP_LIKE_MALLOC, /* takes pages as it is touched, and a forked child gets a copy */
};

/* Any thread may call these. The memory is zeroed and aligned to a page. */
int mu_heap_alloc(size_t bytes, enum mu_heap_kind kind, void **memory);
int mu_heap_free(void *memory);

/* Returns a reference to the network registration of the allocation around this range, or NULL. */
struct net_memory *mu_heap_registration(const void *start, size_t bytes);

#endif
