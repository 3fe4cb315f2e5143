/* SPDX-License-Identifier: MIT */
/* All that the generated entry points of MPICH's ABI may use. */
#ifndef LIB_MPI_ABI_MPICH_ENTRY_H
#define LIB_MPI_ABI_MPICH_ENTRY_H

#include "lib/mpi/abi/common/entry.h"
#include "lib/mpi/abi/mpich/callbacks.h"

/* Only unsupported calls take these, so mpi.h leaves them out. */
typedef int MPI_Session, MPI_T_cb_safety, MPI_T_source_order;
typedef void *MPI_T_event_instance, *MPI_T_event_registration;
typedef void MPI_Session_errhandler_function(void), MPI_T_event_cb_function(void);
typedef void MPI_T_event_dropped_cb_function(void), MPI_T_event_free_cb_function(void);

/* fortran.c */
int convert_status(const void *from, const char *from_name, void *to, const char *to_name);
#define CONVERT_STATUS(from, to) convert_status(from, #from, to, #to)

#endif
