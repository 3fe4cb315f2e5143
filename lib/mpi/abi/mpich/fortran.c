// SPDX-License-Identifier: MIT
/* Handles and statuses between C and Fortran, and what MPICH's Fortran library imports. */
#include <string.h>

#include "lib/mpi/abi/mpich/entry.h"

/* The Fortran library sets these to its own variables when it is first called. */
MPI_Fint *MPI_F_STATUS_IGNORE;
MPI_Fint *MPI_F_STATUSES_IGNORE;

/* The module mpi_f08 has the first two under the same names, and the loader makes them one. */
exported MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

/* A C program built for MPICH 4 may name these. */
exported int MPIR_F08_MPI_IN_PLACE, MPIR_F08_MPI_BOTTOM;

/* MPICH 5's Fortran library imports LOGICAL's values. These are gfortran's, as in reductions. */
exported int MPIR_fortran_true = 1, MPIR_fortran_false;

/* MPICH 4.0's mpi_f08 also defines these two, so an initialiser would fill in the wrong copy. */
exported int *MPIR_C_MPI_UNWEIGHTED, *MPIR_C_MPI_WEIGHTS_EMPTY;

static __attribute__((constructor)) void tell_weights(void)
{
	MPIR_C_MPI_UNWEIGHTED = MPI_UNWEIGHTED;
	MPIR_C_MPI_WEIGHTS_EMPTY = MPI_WEIGHTS_EMPTY;
}

/* Statuses have one layout in all three bindings. */

static int check_real_status(const void *status, const char *argument)
{
	if (!status)
		return fail(MPI_ERR_ARG, "%s is NULL", argument);
	if (status == MPI_STATUS_IGNORE || status == MPI_F_STATUS_IGNORE ||
	    status == MPI_F_STATUSES_IGNORE || status == MPI_F08_STATUS_IGNORE ||
	    status == MPI_F08_STATUSES_IGNORE)
		return fail(MPI_ERR_ARG, "%s is MPI_STATUS_IGNORE or MPI_STATUSES_IGNORE",
			    argument);
	return MPI_SUCCESS;
}

int convert_status(const void *from, const char *from_name, void *to, const char *to_name)
{
	int err = check_real_status(from, from_name) ?: check_real_status(to, to_name);

	if (!err)
		memmove(to, from, sizeof(MPI_Status));
	return err;
}

/* A handle is the same number everywhere. mpi.h has macros, but MPICH 5's programs call these. */

#define SAME_NUMBER(name)				\
	exported int(PMPI_##name)(int handle);		\
	int(PMPI_##name)(int handle)			\
	{						\
		return handle;				\
	}						\
	EXPORT_MPI(name)

#define CONVERSIONS(kind)		\
	SAME_NUMBER(kind##_c2f);	\
	SAME_NUMBER(kind##_f2c);	\
	SAME_NUMBER(kind##_toint);	\
	SAME_NUMBER(kind##_fromint)

CONVERSIONS(Comm);
CONVERSIONS(Errhandler);
CONVERSIONS(Group);
CONVERSIONS(Info);
CONVERSIONS(Message);
CONVERSIONS(Op);
CONVERSIONS(Request);
CONVERSIONS(Session);
CONVERSIONS(Type);
CONVERSIONS(Win);
