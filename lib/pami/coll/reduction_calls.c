// SPDX-License-Identifier: MIT
/* Checks the arguments of the four reductions, and brings them to one form. */
#include "lib/pami/coll/collective.h"

static always_inline bool read_buffers(struct collective *collective, const pami_allreduce_t *call,
				       bool receives)
{
	struct blocks *send = &collective->send, *receive = &collective->receive;

	if (receives && !blocks_set(receive, call->rcvbuf, call->rtype, call->rtypecount, "rcvbuf"))
		return false;
	if (!(receives && call->sndbuf == PAMI_IN_PLACE ?
		      blocks_set(send, call->rcvbuf, call->rtype, call->rtypecount, "rcvbuf") :
		      blocks_set(send, call->sndbuf, call->stype, call->stypecount, "sndbuf")))
		return false;
	collective->reduction.end = receives ? send->bytes : 0;
	return !receives || send->bytes == receive->bytes ||
	       refuse(false, COLLECTIVE_CALL, "%zu bytes are sent and %zu received", send->bytes,
		      receive->bytes);
}

static noinline bool read_scatter(const struct seat *seat, struct collective *collective,
				  const pami_reduce_scatter_t *call)
{
	struct blocks *send = &collective->send, *receive = &collective->receive;
	size_t before = 0, total = 0, bytes;

	if (!call->rcounts)
		return refuse(false, COLLECTIVE_CALL, "rcounts is NULL");
	for (uint32_t rank = 0; rank < seat->size; rank++) {
		before = rank == seat->rank ? total : before;
		if (__builtin_add_overflow(total, call->rcounts[rank], &total))
			total = SIZE_MAX;
	}
	if (!blocks_set(receive, call->rcvbuf, call->rtype, call->rcounts[seat->rank], "rcvbuf") ||
	    !(call->sndbuf == PAMI_IN_PLACE ?
		      blocks_set(send, call->rcvbuf, call->rtype, total, "rcvbuf") :
		      blocks_set(send, call->sndbuf, call->stype, call->stypecount, "sndbuf")))
		return false;
	if (__builtin_mul_overflow(total, receive->type->size, &bytes) || bytes > send->bytes)
		return refuse(false, COLLECTIVE_CALL,
			      "rcounts add up to more than the %zu bytes sent", send->bytes);
	send->bytes = bytes;
	collective->reduction.scatter_counts = call->rcounts;
	collective->reduction.start = before * receive->type->size;
	collective->reduction.end = collective->reduction.start + receive->bytes;
	return true;
}

/* Every member checks every cut, so that all refuse or none. */
static bool cuts_granules(const struct seat *seat, const struct collective *collective)
{
	const struct reduction *reduction = &collective->reduction;

	for (uint32_t rank = 0; rank < seat->size; rank++)
		if (reduction->scatter_counts[rank] * collective->receive.type->size %
		    reduction->granule)
			return true;
	return false;
}

static always_inline bool read_function(const struct seat *seat, struct collective *collective,
					pami_data_function op, void *cookie)
{
	struct reduction *reduction = &collective->reduction;
	const struct datatype *type = collective->send.type;

	reduction->combine = datatype_combiner(type, op);
	reduction->cookie = cookie;
	reduction->granule = datatype_granule(type, op);
	if (unlikely(!reduction->combine))
		return refuse(false, COLLECTIVE_CALL, "%s does not apply to %s",
			      data_function_name(op), type->element->name);
	if (unlikely(reduction->scatter_counts) && cuts_granules(seat, collective))
		return refuse(false, COLLECTIVE_CALL, "rcounts would cut atoms of %zu bytes",
			      reduction->granule);
	return true;
}

#define COMMON_FIELDS(call)                                                                   \
	(&(pami_allreduce_t){ (call).sndbuf, (call).stype, (call).stypecount, (call).rcvbuf, \
			      (call).rtype, (call).rtypecount, (call).op, (call).data_cookie, 0 })

static always_inline bool read_common(const struct seat *seat, struct collective *collective,
				      const pami_allreduce_t *call, bool receives)
{
	return read_buffers(collective, call, receives) &&
	       read_function(seat, collective, call->op, call->data_cookie);
}

/* *@detail is what the members must agree on, besides the size. */
static noinline bool read_other_call(const struct seat *seat, struct collective *collective,
				     pami_xfer_type_t kind, const pami_collective_t *call,
				     pami_data_function *op, uint32_t *detail)
{
	const pami_reduce_scatter_t *scatter = &call->xfer_reduce_scatter;
	bool exclusive;

	if (kind == PAMI_XFER_REDUCE) {
		*op = call->xfer_reduce.op;
		*detail = root_rank(seat, call->xfer_reduce.root);
		return *detail != NO_RANK &&
		       read_common(seat, collective, COMMON_FIELDS(call->xfer_reduce),
				   *detail == seat->rank);
	}
	if (kind == PAMI_XFER_REDUCE_SCATTER) {
		*op = scatter->op;
		return read_scatter(seat, collective, scatter) &&
		       read_function(seat, collective, scatter->op, scatter->data_cookie);
	}
	exclusive = call->xfer_scan.exclusive;
	*op = call->xfer_scan.op;
	*detail = exclusive;
	collective->reduction.prefix = exclusive ? PREFIX_EXCLUSIVE : PREFIX_INCLUSIVE;
	return read_common(seat, collective, COMMON_FIELDS(call->xfer_scan),
			   !exclusive || seat->rank || call->xfer_scan.sndbuf == PAMI_IN_PLACE);
}

/* The members whose data goes into our result are those before this one. */
static always_inline uint32_t contributors_end(const struct seat *seat,
					       const struct reduction *reduction)
{
	return reduction->prefix ? seat->rank + (reduction->prefix == PREFIX_INCLUSIVE) :
				   seat->size;
}

static always_inline bool read_call(const struct seat *seat, struct collective *collective,
				    pami_xfer_type_t kind, const pami_collective_t *call,
				    pami_data_function *op, uint32_t *detail)
{
	struct reduction *reduction = &collective->reduction;

	reduction->start = 0;
	reduction->scatter_counts = NULL;
	reduction->prefix = PREFIX_NONE;
	*op = call->xfer_allreduce.op;
	if (kind == PAMI_XFER_ALLREDUCE)
		return read_common(seat, collective, &call->xfer_allreduce, true);
	if (!read_other_call(seat, collective, kind, call, op, detail))
		return false;
	if (!contributors_end(seat, reduction))
		reduction->end = 0;
	return true;
}

bool reduction_read_call(const struct seat *seat, struct collective *collective,
			 pami_xfer_type_t kind, const pami_collective_t *call,
			 pami_data_function *op, uint32_t *detail)
{
	return read_call(seat, collective, kind, call, op, detail);
}

pami_result_t reduction_prepare(struct seat *seat, struct collective *collective,
				const struct algorithm *algorithm, const pami_collective_t *call)
{
	struct reduction *reduction = &collective->reduction;
	struct ranks awaited = NOBODY;
	pami_data_function op;
	uint32_t detail = 0;

	if (!read_call(seat, collective, algorithm->kind, call, &op, &detail))
		return PAMI_INVAL;
	collective->signature = signature_of(algorithm, collective->send.bytes, detail);
	if (reduction->start < reduction->end)
		awaited.end = contributors_end(seat, reduction);
	plan_one_step(collective, &small_reduction, awaited);
	if (likely(collective->send.bytes <= POST_BYTES && algorithm->variant != VARIANT_DIRECT))
		return PAMI_SUCCESS;
	return reduction_plan_stages(seat, collective, algorithm, op);
}
