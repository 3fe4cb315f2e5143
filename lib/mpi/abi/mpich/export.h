/* SPDX-License-Identifier: MIT */
#ifndef LIB_MPI_ABI_MPICH_EXPORT_H
#define LIB_MPI_ABI_MPICH_EXPORT_H

#include <mpi.h>

#define exported __attribute__((visibility("default")))

/* After PMPI_name: its MPI_ name, which a profiling library may take over. */
#define EXPORT_MPI(name) \
	extern __typeof__(PMPI_##name) MPI_##name exported __attribute__((weak, alias("PMPI_" #name)))

#endif
