/* SPDX-License-Identifier: MIT */
/* What MPICH's Fortran library, libmpichfort, needs of us beside MPI's own functions. */
#ifndef LIB_MPI_ABI_MPICH_FORTRAN_H
#define LIB_MPI_ABI_MPICH_FORTRAN_H

#include "lib/mpi/runtime/keyval.h"

exported int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void *value, enum value_form form);
exported int MPII_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag,
				enum value_form form);
exported int MPII_Type_set_attr(MPI_Datatype datatype, int keyval, void *value,
				enum value_form form);
exported int MPII_Type_get_attr(MPI_Datatype datatype, int keyval, void *value, int *flag,
				enum value_form form);
exported int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, enum value_form form);
exported int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag,
			       enum value_form form);
exported void MPII_Keyval_set_proxy(int keyval, copy_proxy *copier, delete_proxy *deleter);
exported void MPII_Grequest_set_lang_f77(MPI_Request request);

#endif
