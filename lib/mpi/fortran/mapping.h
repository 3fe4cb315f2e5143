/* SPDX-License-Identifier: MIT */
/*
 * Makes a datatype that finds, in a section, what a count and a datatype name in its packed form.
 * Nothing is copied, so this suits any call that completes later, or starts many times.
 */
#ifndef LIB_MPI_FORTRAN_MAPPING_H
#define LIB_MPI_FORTRAN_MAPPING_H

#include "lib/mpi/fortran/section.h"

struct mapped {
	MPI_Count count;
	MPI_Datatype type;
	bool is_made; /* .type is ours, and not the program's */
};

/* @mapped has the program's count and type, and gets those to use at the section's base. */
int map_section(const struct call *call, struct mapped *mapped, const CFI_cdesc_t *descriptor,
		const char *argument);

/* An operation that has begun keeps the type for as long as it needs it. */
void unmap(struct mapped *mapped);

#endif
