/* SPDX-License-Identifier: MIT */
/* Macros that export a symbol from the library. */
#ifndef LIB_MPI_ABI_COMMON_EXPORT_H
#define LIB_MPI_ABI_COMMON_EXPORT_H

#include <mpi.h>

#define exported __attribute__((visibility("default")))

/* Follows PMPI_name's definition, and adds the weak MPI_ alias that a profiler may override. */
#define EXPORT_MPI(name) \
	extern __typeof__(PMPI_##name) MPI_##name exported __attribute__((weak, alias("PMPI_" #name)))

#endif
