/* SPDX-License-Identifier: MIT */
/* MPI_Alloc_mem(): memory that the node's other ranks map. */
#ifndef LIB_MPI_RUNTIME_MEMORY_H
#define LIB_MPI_RUNTIME_MEMORY_H

#include <stddef.h>

int memory_allocate(size_t bytes, void **memory);
int memory_free(void *base);

/* Gives back the memory that memory_free() has kept for reuse. */
void memory_trim_cache(void);

#endif
