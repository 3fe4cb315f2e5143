// SPDX-License-Identifier: MIT
/* Reads descriptors, and copies between a section and its packed form. */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/fortran/section.h"

/* For a CLASS(*) array gfortran gives the size of its own bookkeeping, so the stride must do. */
static MPI_Count element_bytes(const CFI_cdesc_t *descriptor)
{
	if (descriptor->type == CFI_type_other && descriptor->rank && descriptor->base_addr)
		return labs(descriptor->dim[0].sm);
	return descriptor->elem_len;
}

void section_read(struct section *section, const CFI_cdesc_t *descriptor)
{
	int rank = 0;

	section->base = descriptor->base_addr;
	section->element = section->run = section->bytes = element_bytes(descriptor);
	/* Programs give unallocated arrays where a buffer does not matter. Those have no bounds. */
	for (int i = 0; section->base && i < descriptor->rank; i++) {
		MPI_Count extent = descriptor->dim[i].extent, stride = descriptor->dim[i].sm;

		/* An extent is negative in an array of assumed size, and in some empty ones. */
		section->bytes *= extent > 0 ? extent : 0;
		if (extent <= 1)
			continue;
		if (!rank && stride == section->run) {
			section->run *= extent;
		} else if (rank && stride == section->dims[rank - 1].stride *
						     section->dims[rank - 1].extent) {
			section->dims[rank - 1].extent *= extent;
		} else {
			section->dims[rank].extent = extent;
			section->dims[rank++].stride = stride;
		}
	}
	section->rank = section->bytes ? rank : 0;
}

MPI_Count section_offset(const struct section *section, MPI_Count packed)
{
	MPI_Count offset = packed % section->run, index = packed / section->run;

	for (int i = 0; i < section->rank; i++) {
		offset += index % section->dims[i].extent * section->dims[i].stride;
		index /= section->dims[i].extent;
	}
	return offset;
}

/* With a constant for @run, a copy is a load and a store. */
static always_inline void copy_runs(char *to, MPI_Count to_stride, const char *from,
				    MPI_Count from_stride, MPI_Count count, size_t run)
{
	for (MPI_Count i = 0; i < count; i++)
		memcpy(to + i * to_stride, from + i * from_stride, run);
}

/* A *line* is the runs of the first dimension. */
static void copy_line(const struct section *section, char *to, MPI_Count to_stride,
		      const char *from, MPI_Count from_stride)
{
	MPI_Count count = section->dims[0].extent;

	if (section->run == 4)
		copy_runs(to, to_stride, from, from_stride, count, 4);
	else if (section->run == 8)
		copy_runs(to, to_stride, from, from_stride, count, 8);
	else
		copy_runs(to, to_stride, from, from_stride, count, section->run);
}

static void copy_changes(const struct section *section, char *line, const char *packed,
			 const char *before)
{
	MPI_Count element = section->element, at = 0;

	for (MPI_Count i = 0; i < section->dims[0].extent; i++) {
		char *run = line + i * section->dims[0].stride;

		for (MPI_Count within = 0; within < section->run; within += element, at += element)
			if (memcmp(packed + at, before + at, element))
				memcpy(run + within, packed + at, element);
	}
}

void section_pack(const struct section *section, char *packed)
{
	for (MPI_Count at = 0; at < section->bytes; at += section->run * section->dims[0].extent)
		copy_line(section, packed + at, section->run,
			  section->base + section_offset(section, at), section->dims[0].stride);
}

void section_unpack(const struct section *section, const char *packed, const char *before)
{
	for (MPI_Count at = 0; at < section->bytes; at += section->run * section->dims[0].extent) {
		char *line = section->base + section_offset(section, at);

		if (before)
			copy_changes(section, line, packed + at, before + at);
		else
			copy_line(section, line, section->dims[0].stride, packed + at,
				  section->run);
	}
}

int check_no_gap(const struct call *call, const CFI_cdesc_t *descriptor, const char *argument)
{
	struct section section;

	section_read(&section, descriptor);
	if (!section.rank)
		return MPI_SUCCESS;
	return call_refuse(call, MPI_ERR_BUFFER,
			   "%s is an array section with gaps, and must be contiguous", argument);
}

int check_element(const struct call *call, const CFI_cdesc_t *descriptor, const char *argument,
		  MPI_Datatype type)
{
	struct section section;
	MPI_Count lb, extent;
	int err;

	section_read(&section, descriptor);
	if (!section.rank || type == MPI_DATATYPE_NULL)
		return MPI_SUCCESS;
	err = PMPI_Type_get_true_extent_c(type, &lb, &extent);
	if (err || lb + extent <= section.run)
		return err;
	return call_refuse(call, MPI_ERR_BUFFER,
			   "%s is an array section with a gap inside its first item", argument);
}
