/* SPDX-License-Identifier: MIT */
/*
 * Packed copies of sections, for calls in which no datatype can stand for one: a reduction has
 * one datatype for both buffers, and a gather lays out its blocks by the datatype's extent.
 *
 * A non-blocking call's copies go back when Fortran sees its request complete. Such a request is
 * *concealed*: the program gets a handle that only this library knows. If C tried to complete it,
 * that would be an error, and not a silent loss of the result.
 */
#ifndef LIB_MPI_FORTRAN_SCRATCH_H
#define LIB_MPI_FORTRAN_SCRATCH_H

#include "lib/mpi/fortran/section.h"

struct scratch;

/* While a request is pending, the program may write the elements that are not the call's. */
enum copy_back { BACK_NEVER, BACK_ALWAYS, BACK_IF_CHANGED };

/* If the section has gaps, adds a copy to the list @copies, and points @buffer to it. */
int scratch_add(const struct call *call, struct scratch **copies, void **buffer,
		const CFI_cdesc_t *descriptor, enum copy_back back);

/* Copies back and frees: at once, or when @request completes if @err says that it has begun. */
void scratch_finish(struct scratch *copies);
void scratch_defer(struct scratch *copies, MPI_Request *request, int err);

extern struct scratch *scratch_pending __attribute__((visibility("hidden")));

struct scratch *scratch_reveal_slowly(MPI_Request *requests, int count);
void scratch_conceal_slowly(struct scratch *revealed, bool ask);

/* Puts libmpi's handles in place of ours, for one call. Returns the list of those. */
static always_inline struct scratch *scratch_reveal(MPI_Request *requests, int count)
{
	return unlikely(READ_ONCE(scratch_pending)) ? scratch_reveal_slowly(requests, count) : NULL;
}

/* Undoes that, or finishes. With @ask, the call may have reported a completion and kept the handle. */
static always_inline void scratch_conceal(struct scratch *revealed, bool ask)
{
	if (unlikely(revealed))
		scratch_conceal_slowly(revealed, ask);
}

#endif
