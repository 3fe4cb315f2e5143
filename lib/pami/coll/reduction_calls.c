// SPDX-License-Identifier: MIT
/* Checks the arguments of the four reductions, and brings them to one form. */
#include "lib/pami/coll/collective.h"

static always_inline bool read_buffers(struct collective *collective, const pami_allreduce_t *call,
				       bool receives)
{
	struct coll_buffer *send = &collective->send, *receive = &collective->receive;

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

static noinline bool read_scatter(const struct member *member, struct collective *collective,
				  const pami_reduce_scatter_t *call)
{
	struct coll_buffer *send = &collective->send, *receive = &collective->receive;
	size_t before = 0, total = 0, bytes;

	if (!call->rcounts)
		return refuse(false, COLLECTIVE_CALL, "rcounts is NULL");
	for (uint32_t rank = 0; rank < member->size; rank++) {
		before = rank == member->rank ? total : before;
		if (__builtin_add_overflow(total, call->rcounts[rank], &total))
			total = SIZE_MAX;
	}
	if (!blocks_set(receive, call->rcvbuf, call->rtype, call->rcounts[member->rank],
			"rcvbuf") ||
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

/* Every member checks all the counts, so that all refuse the call or none does. */
static bool cuts_granules(const struct member *member, const struct collective *collective)
{
	const struct coll_reduction *reduction = &collective->reduction;

	for (uint32_t rank = 0; rank < member->size; rank++)
		if (reduction->scatter_counts[rank] * collective->receive.type->size %
		    reduction->granule)
			return true;
	return false;
}

static always_inline bool read_function(const struct member *member, struct collective *collective,
					pami_data_function op, void *cookie)
{
	struct coll_reduction *reduction = &collective->reduction;
	const struct pami_type *type = collective->send.type;

	reduction->combine = datatype_combiner(type, op);
	reduction->cookie = cookie;
	reduction->granule = datatype_granule(type, op);
	if (unlikely(!reduction->combine))
		return refuse(false, COLLECTIVE_CALL, "%s does not apply to %s",
			      data_function_name(op), type->element->name);
	if (unlikely(reduction->scatter_counts) && cuts_granules(member, collective))
		return refuse(false, COLLECTIVE_CALL, "rcounts would cut atoms of %zu bytes",
			      reduction->granule);
	return true;
}

static always_inline bool read_common(const struct member *member, struct collective *collective,
				      const pami_allreduce_t *call, bool receives)
{
	return read_buffers(collective, call, receives) &&
	       read_function(member, collective, call->op, call->data_cookie);
}

/* *@detail is what the members must agree on, besides the size. */
static noinline bool read_other_call(const struct member *member, struct collective *collective,
				     pami_xfer_type_t kind, const pami_collective_t *call,
				     pami_data_function *op, uint32_t *detail)
{
	const pami_reduce_scatter_t *scatter = &call->xfer_reduce_scatter;
	bool exclusive;

	if (kind == PAMI_XFER_REDUCE) {
		*op = call->xfer_reduce.op;
		*detail = root_rank(member, call->xfer_reduce.root);
		return *detail != NO_RANK &&
		       read_common(member, collective, COMMON_FIELDS(call->xfer_reduce),
				   *detail == member->rank);
	}
	if (kind == PAMI_XFER_REDUCE_SCATTER) {
		*op = scatter->op;
		return read_scatter(member, collective, scatter) &&
		       read_function(member, collective, scatter->op, scatter->data_cookie);
	}
	exclusive = call->xfer_scan.exclusive;
	*op = call->xfer_scan.op;
	*detail = exclusive ? 1 : 0;
	collective->reduction.prefix = exclusive ? PREFIX_EXCLUSIVE : PREFIX_INCLUSIVE;
	return read_common(member, collective, COMMON_FIELDS(call->xfer_scan),
			   !exclusive || member->rank || call->xfer_scan.sndbuf == PAMI_IN_PLACE);
}

/* Our result combines the data of the ranks below the one returned. */
static always_inline uint32_t contributors_end(const struct member *member,
					       const struct coll_reduction *reduction)
{
	return reduction->prefix ? member->rank + (reduction->prefix == PREFIX_INCLUSIVE) :
				   member->size;
}

static always_inline bool read_call(const struct member *member, struct collective *collective,
				    pami_xfer_type_t kind, const pami_collective_t *call,
				    pami_data_function *op, uint32_t *detail)
{
	struct coll_reduction *reduction = &collective->reduction;

	reduction->start = 0;
	reduction->scatter_counts = NULL;
	reduction->prefix = PREFIX_NONE;
	*op = call->xfer_allreduce.op;
	if (kind == PAMI_XFER_ALLREDUCE)
		return read_common(member, collective, &call->xfer_allreduce, true);
	if (!read_other_call(member, collective, kind, call, op, detail))
		return false;
	if (!contributors_end(member, reduction))
		reduction->end = 0;
	return true;
}

bool reduction_read_call(const struct member *member, struct collective *collective,
			 pami_xfer_type_t kind, const pami_collective_t *call,
			 pami_data_function *op, uint32_t *detail)
{
	return read_call(member, collective, kind, call, op, detail);
}

pami_result_t reduction_prepare(struct member *member, struct collective *collective,
				const struct algorithm *algorithm, const pami_collective_t *call)
{
	struct coll_reduction *reduction = &collective->reduction;
	struct ranks awaited = NOBODY;
	pami_data_function op;
	uint32_t detail = 0;

	if (!read_call(member, collective, algorithm->kind, call, &op, &detail))
		return PAMI_INVAL;
	collective->signature = signature_of(algorithm, collective->send.bytes, detail);
	if (reduction->start < reduction->end)
		awaited.end = contributors_end(member, reduction);
	schedule_one_step(collective, &small_reduction, awaited);
	if (likely(collective->send.bytes <= FLAG_DATA_BYTES &&
		   algorithm->variant != VARIANT_DIRECT))
		return PAMI_SUCCESS;
	return reduction_start(member, collective, algorithm, op);
}
