/* SPDX-License-Identifier: MIT */
#ifndef LIB_MPI_RUNTIME_MEMORY_H
#define LIB_MPI_RUNTIME_MEMORY_H

/* Gives back the memory that MPI_Free_mem() has kept for reuse. */
void memory_drop_spares(void);

#endif
