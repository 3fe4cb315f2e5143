// SPDX-License-Identifier: MIT
/* The procedures that only Fortran has. */
#include <ISO_Fortran_binding.h>

#include "lib/mpi/fortran/call.h"

SUBROUTINE(mpi_comm_dup_fn_, int *handle, int *keyval, MPI_Aint *extra_state, MPI_Aint *value,
	   MPI_Aint *copy, int *flag, int *ierror)
{
	*copy = *value;
	*flag = true;
	*ierror = MPI_SUCCESS;
}
ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);

SUBROUTINE(mpi_dup_fn_, int *handle, int *keyval, int *extra_state, int *value, int *copy,
	   int *flag, int *ierror)
{
	*copy = *value;
	*flag = true;
	*ierror = MPI_SUCCESS;
}

SUBROUTINE(mpi_null_copy_fn_, int *handle, int *keyval, void *extra_state, void *value, void *copy,
	   int *flag, int *ierror)
{
	*flag = false;
	*ierror = MPI_SUCCESS;
}
ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);

SUBROUTINE(mpi_null_delete_fn_, int *handle, int *keyval, void *value, void *extra_state,
	   int *ierror)
{
	*ierror = MPI_SUCCESS;
}
ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

/* Only its address matters: a program may not call it. */
SUBROUTINE(mpi_conversion_fn_null_, void *userbuf, int *datatype, void *count, void *filebuf,
	   MPI_Offset *position, MPI_Aint *extra_state, int *ierror)
{
	*ierror = MPI_ERR_CONVERSION;
}
ALIAS(mpi_conversion_fn_null_c_, mpi_conversion_fn_null_);

/* It works by being out of the compiler's sight. */
SUBROUTINE(mpi_f_sync_reg_, void *buffer)
{
}
ALIAS(pmpi_f_sync_reg_, mpi_f_sync_reg_);
ALIAS(MPI_F_sync_reg_f08ts, mpi_f_sync_reg_);
ALIAS(PMPI_F_sync_reg_f08ts, mpi_f_sync_reg_);

SUBROUTINE(MPI_Sizeof_f08ts, const CFI_cdesc_t *x, int *size, int *ierror)
{
	*size = (int)x->elem_len;
	give(ierror, MPI_SUCCESS);
}
ALIAS(PMPI_Sizeof_f08ts, MPI_Sizeof_f08ts);
