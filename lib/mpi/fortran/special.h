/* SPDX-License-Identifier: MIT */
/*
 * MPI_IN_PLACE and its kin. In Fortran they are variables, which are known by their addresses.
 *
 * The common blocks have the names and layouts of MPICH's. A library that was compiled for MPICH
 * calls our mpi_send_() once it is linked into a program of ours, and is then still understood.
 */
#ifndef LIB_MPI_FORTRAN_SPECIAL_H
#define LIB_MPI_FORTRAN_SPECIAL_H

#include <ISO_Fortran_binding.h>

#include "lib/mpi/fortran/call.h"

extern exported struct common_1 {
	int bottom, in_place;
	MPI_Status status_ignore;
} mpipriv1_;

extern exported struct common_2 {
	MPI_Status statuses_ignore;
	int errcodes_ignore;
} mpipriv2_;

extern exported struct common_characters {
	char argvs_null, argv_null;
} mpiprivc_;

/* MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY and MPI_BUFFER_AUTOMATIC */
extern exported int mpifcmb5_, mpifcmb9_, mpifcmba_;

/* The module mpi_f08 defines these. libmpi has the first four too, and the loader makes them one. */
extern int MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
extern MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
extern int softmu_f08_buffer_automatic, softmu_f08_errcodes_ignore;
extern int softmu_f08_unweighted, softmu_f08_weights_empty;
extern char softmu_f08_argv_null, softmu_f08_argvs_null;

/* The two lie side by side, so that one comparison rules both out. */
static always_inline void *buffer_at(void *address)
{
	if (likely(address_of(address) - address_of(&mpipriv1_) > sizeof(int)))
		return address;
	return address == &mpipriv1_.bottom ? MPI_BOTTOM : MPI_IN_PLACE;
}

static always_inline void *buffer_in(const CFI_cdesc_t *descriptor)
{
	void *address = descriptor->base_addr;

	if (unlikely(address == &MPIR_F08_MPI_BOTTOM))
		return MPI_BOTTOM;
	return unlikely(address == &MPIR_F08_MPI_IN_PLACE) ? MPI_IN_PLACE : address;
}

static inline void *memory_at(void *address)
{
	return address == &mpifcmba_ ? MPI_BUFFER_AUTOMATIC : buffer_at(address);
}

static inline void *memory_in(const CFI_cdesc_t *descriptor)
{
	if (descriptor->base_addr == &softmu_f08_buffer_automatic)
		return MPI_BUFFER_AUTOMATIC;
	return buffer_in(descriptor);
}

static always_inline MPI_Status *status_at(void *address)
{
	if (address == &mpipriv1_.status_ignore || address == &MPIR_F08_MPI_STATUS_IGNORE_OBJ)
		return MPI_STATUS_IGNORE;
	return address;
}

/* Programs give MPI_STATUS_IGNORE here too, which has room for only one. */
static always_inline MPI_Status *statuses_at(void *address)
{
	if (address == &mpipriv2_.statuses_ignore || address == &MPIR_F08_MPI_STATUSES_IGNORE_OBJ)
		return MPI_STATUSES_IGNORE;
	return status_at(address);
}

static inline int *weights_at(void *address)
{
	if (address == &mpifcmb5_ || address == &softmu_f08_unweighted)
		return MPI_UNWEIGHTED;
	if (address == &mpifcmb9_ || address == &softmu_f08_weights_empty)
		return MPI_WEIGHTS_EMPTY;
	return address;
}

static inline int *errcodes_at(void *address)
{
	if (address == &mpipriv2_.errcodes_ignore || address == &softmu_f08_errcodes_ignore)
		return MPI_ERRCODES_IGNORE;
	return address;
}

static inline bool is_argv_null(const char *address)
{
	return address == &mpiprivc_.argv_null || address == &softmu_f08_argv_null;
}

static inline bool is_argvs_null(const char *address)
{
	return address == &mpiprivc_.argvs_null || address == &softmu_f08_argvs_null;
}

#endif
