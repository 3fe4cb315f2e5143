/* SPDX-License-Identifier: MIT */
/* Has libmpi call the program's procedures as Fortran expects it: with all by address. */
#ifndef LIB_MPI_FORTRAN_PROXIES_H
#define LIB_MPI_FORTRAN_PROXIES_H

#include "lib/mpi/fortran/call.h"

/* These take an object that was made as if its procedures were C's. */
void keyval_adopt(int keyval);
void keyval_adopt_mpi_1(int keyval);
void file_errhandler_adopt(MPI_Errhandler errhandler);

/* @callee is the function of that name, or its PMPI_ twin. */
int register_datarep(__typeof__(MPI_Register_datarep) *callee, const char *name, procedure *read,
		     procedure *write, procedure *extent, void *extra_state);
int register_datarep_c(__typeof__(MPI_Register_datarep_c) *callee, const char *name,
		       procedure *read, procedure *write, procedure *extent, void *extra_state);

#endif
