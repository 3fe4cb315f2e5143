/* SPDX-License-Identifier: MIT */
/*
 * Fast paths for the collectives that solvers wait on. A call qualifies if its arguments are valid,
 * and its data is of one predefined type and fits a short buffer. Its step is compatible with the
 * general path, which other members may be taking. For any other call, fast_prepare() and
 * fast_start_allreduce() return false with nothing done.
 */
#ifndef LIB_PAMI_COLL_SHM_FAST_PATH_H
#define LIB_PAMI_COLL_SHM_FAST_PATH_H

#include "lib/pami/coll/collective.h"

/* As movement_prepare() and reduction_prepare(). */
bool fast_prepare(struct member *member, struct collective *collective,
		  const struct algorithm *algorithm, const pami_collective_t *call);

/* Converts a data movement that fast_prepare() has filled in to the general path's form. */
void fast_generalise(const struct member *member, struct collective *collective);

extern const struct coll_ops fast_reduction;

/* Returns the size of a buffer, or 0 if it does not qualify for the fast path. */
static always_inline size_t fast_bytes(const void *buffer, pami_type_t handle, size_t count)
{
	const struct pami_type *type = predefined_type_of(handle);

	if (!type || !buffer || buffer == PAMI_IN_PLACE || count > SHORT_BYTES)
		return 0;
	return count * type->size <= SHORT_BYTES ? count * type->size : 0;
}

/* An idle member publishes a tiny allreduce first, and fills in @collective while the line travels. */
static always_inline bool fast_start_allreduce(struct member *member, struct collective *collective,
					       const struct algorithm *algorithm,
					       const pami_allreduce_t *call)
{
	pami_data_function combine;
	uint64_t signature;
	const void *source;
	size_t bytes;

	if (algorithm->kind != PAMI_XFER_ALLREDUCE || algorithm->variant == VARIANT_DIRECT ||
	    !member->pages || member->queued.first || member->failure ||
	    member->min_step != member->step)
		return false;
	source = call->sndbuf == PAMI_IN_PLACE ? call->rcvbuf : call->sndbuf;
	bytes = fast_bytes(call->rcvbuf, call->rtype, call->rtypecount);
	if (bytes - 1 >= FLAG_DATA_BYTES || !source || call->stype != call->rtype ||
	    call->stypecount != call->rtypecount)
		return false;
	combine = datatype_combiner(call->rtype, call->op);
	if (!combine)
		return false;
	signature = signature_of(algorithm, bytes, 0);
	mu_copy_small(flag_at(member, member->rank, ++member->step)->data, source, bytes);
	set_flag(member, signature);

	mu_copy_small(member->own_flag_data, source, bytes);
	collective->signature = signature;
	schedule_one_step(collective, &fast_reduction, everyone(member));
	collective->receive.bytes = bytes;
	collective->receive.base = address_of(call->rcvbuf);
	collective->reduction.combine = combine;
	collective->reduction.cookie = call->data_cookie;
	return true;
}

#endif
