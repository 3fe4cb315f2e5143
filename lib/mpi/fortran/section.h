/* SPDX-License-Identifier: MIT */
/*
 * An array section, such as a(1:n:2, :). MPI takes its elements as if they had been *packed*, in
 * the array's order, into a buffer without gaps: counts and datatypes describe that buffer.
 */
#ifndef LIB_MPI_FORTRAN_SECTION_H
#define LIB_MPI_FORTRAN_SECTION_H

#include <ISO_Fortran_binding.h>

#include "lib/mpi/fortran/call.h"

/* A *run* is as many bytes as lie together. The dimensions count runs, the fastest first. */
struct section {
	char *base;
	MPI_Count element, run, bytes;
	int rank; /* 0 if there is no gap */
	struct {
		MPI_Count extent, stride;
	} dims[CFI_MAX_RANK];
};

/* The quick test. It also holds for some sections without a gap, such as a(1:1:2). */
static always_inline bool may_have_gaps(const CFI_cdesc_t *descriptor)
{
	CFI_index_t step = descriptor->elem_len;

	for (int i = 0; i < descriptor->rank; i++) {
		if (descriptor->dim[i].sm != step)
			return true;
		step *= descriptor->dim[i].extent;
	}
	return false;
}

void section_read(struct section *section, const CFI_cdesc_t *descriptor);

/* How far from the base a byte lies that has the offset @packed in the packed buffer. */
MPI_Count section_offset(const struct section *section, MPI_Count packed);

void section_pack(const struct section *section, char *packed);

/* With @before, elements that are the same there and in @packed are not written. */
void section_unpack(const struct section *section, const char *packed, const char *before);

/* These refuse a gap: anywhere, or in the first item of a datatype. */
int check_no_gap(const struct call *call, const CFI_cdesc_t *descriptor, const char *argument);
int check_element(const struct call *call, const CFI_cdesc_t *descriptor, const char *argument,
		  MPI_Datatype type);

#endif
