/* SPDX-License-Identifier: MIT */
/*
 * Short ways for the collectives that solvers wait on. A call is *plain* if it has good arguments,
 * and a post's worth of one predefined type. Its step is the general form's, which other members
 * may be taking. Both functions return false, with nothing done, for any other call.
 */
#ifndef LIB_PAMI_COLL_SHM_FAST_PATH_H
#define LIB_PAMI_COLL_SHM_FAST_PATH_H

#include "lib/pami/coll/collective.h"

/* As exchange_prepare() and reduction_prepare(). */
bool plain_prepare(struct seat *seat, struct collective *collective,
		   const struct algorithm *algorithm, const pami_collective_t *call);

/* Gives an exchange that plain_prepare() has filled in the buffers and roles of the general form. */
void plain_generalise(const struct seat *seat, struct collective *collective);

/* For an allreduce that has been offered. It needs .send.bytes, .receive.base and the function. */
extern const struct method plain_allreduce;

/* The size of a buffer, or 0 if it is not plain. */
static always_inline size_t plain_bytes(const void *buffer, pami_type_t handle, size_t count)
{
	const struct datatype *type = predefined_type_of(handle);

	if (!type || !buffer || buffer == PAMI_IN_PLACE || count > POST_BYTES)
		return 0;
	return count * type->size <= POST_BYTES ? count * type->size : 0;
}

/* On an idle seat, an allreduce is posted at once, and filled in while the line travels. */
static always_inline bool plain_post(struct seat *seat, struct collective *collective,
				     const struct algorithm *algorithm,
				     const pami_allreduce_t *call)
{
	pami_data_function combine;
	uint64_t signature;
	const void *source;
	size_t bytes;

	if (algorithm->kind != PAMI_XFER_ALLREDUCE || algorithm->variant == VARIANT_DIRECT ||
	    !seat->pages || seat->queued.first || seat->failure || seat->floor != seat->step)
		return false;
	source = call->sndbuf == PAMI_IN_PLACE ? call->rcvbuf : call->sndbuf;
	bytes = plain_bytes(call->rcvbuf, call->rtype, call->rtypecount);
	if (!bytes || !source || call->stype != call->rtype || call->stypecount != call->rtypecount)
		return false;
	combine = datatype_combiner(call->rtype, call->op);
	if (!combine)
		return false;
	signature = signature_of(algorithm, bytes, 0);
	mu_copy_small(post_at(seat, seat->rank, ++seat->step)->data, source, bytes);
	publish(seat, signature);

	mu_copy_small(seat->own_post, source, bytes);
	collective->signature = signature;
	plan_one_step(collective, &plain_allreduce, everyone(seat));
	collective->send.bytes = bytes;
	collective->receive.base = address_of(call->rcvbuf);
	collective->reduction.combine = combine;
	collective->reduction.cookie = call->data_cookie;
	return true;
}

#endif
