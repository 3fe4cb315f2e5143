// SPDX-License-Identifier: MIT
/* Put, get, read-modify-write and memory regions: checks their arguments, and starts transfers. */
#include <errno.h>

#include "lib/mu/gpu/gpu.h"
#include "lib/pami/private.h"
#include "lib/pami/type/datatype.h"
#include "lib/pami/xfer/transfer.h"

static bool apply_type(struct rma_transfer *transfer, int side, pami_type_t handle)
{
	struct mu_iter *iter = side ? &transfer->remote : &transfer->local;
	const struct pami_type *type = datatype_of(handle, transfer->call);

	if (!type ||
	    !datatype_can_hold(type, pointer_to(iter->base), transfer->bytes,
			       side ? "the remote address" : "the local address", transfer->call))
		return false;
	transfer->types[side] = type;
	*iter = datatype_iter(type, iter->base, 0);
	/* Another task finds out for itself where its memory is. */
	if (unlikely(mu_gpu) && transfer->bytes &&
	    (!side || mu_peer_task(transfer->peer) == mu_node.job.task))
		mu_gpu_mark_slow(iter);
	return true;
}

static noinline pami_result_t start_typed(struct context *context,
					  const struct contig_transfer *contig,
					  const pami_rma_typed_t *types, enum mu_access access)
{
	struct rma_transfer *transfer = TRANSFER_OF(contig);

	if (!apply_type(transfer, 0, types->local) || !apply_type(transfer, 1, types->remote))
		return PAMI_INVAL;
	if (access == MU_WRITE ? transfer_put_shaped(context, transfer) :
				 transfer_get_shaped(context, transfer))
		return result_of(-ENOMEM, contig->call);
	return PAMI_SUCCESS;
}

/* @types is NULL for the untyped calls. */
static always_inline pami_result_t start_rma(pami_context_t handle, const pami_rma_t *rma,
					     pami_rma_addr_t addr, const pami_rma_typed_t *types,
					     pami_send_event_t events, enum mu_access access,
					     const char *call)
{
	static const pami_rma_typed_t untyped = { (pami_type_t)predefined_types,
						  (pami_type_t)predefined_types };
	struct context *context = context_of(handle, call);
	struct contig_transfer transfer = { NULL,	      addr.local, address_of(addr.remote),
					    rma->bytes, events,	    call };
	pami_result_t result;

	if (!context)
		return PAMI_INVAL;
	if (!types && unlikely(!mu_is_plain(addr.local) || !addr.remote) && rma->bytes) {
		if (!addr.local || !addr.remote)
			return invalid(call, "the %s address is NULL",
				       addr.local ? "remote" : "local");
		types = &untyped;
	}
	result = context_peer(context, rma->dest, &transfer.peer, call);
	if (result != PAMI_SUCCESS)
		return result;
	if (types)
		return start_typed(context, &transfer, types, access);
	if (access == MU_WRITE ? transfer_put(context, &transfer) :
				 transfer_get(context, &transfer))
		return result_of(-ENOMEM, call);
	return PAMI_SUCCESS;
}

static always_inline pami_result_t start_put(pami_context_t handle, const pami_rma_t *rma,
					     pami_rma_addr_t addr, const pami_rma_typed_t *types,
					     const pami_rma_put_t *put, const char *call)
{
	pami_send_event_t events = { rma->cookie, rma->done_fn, put->rdone_fn };

	return start_rma(handle, rma, addr, types, events, MU_WRITE, call);
}

static always_inline pami_result_t start_get(pami_context_t handle, const pami_rma_t *rma,
					     pami_rma_addr_t addr, const pami_rma_typed_t *types,
					     const char *call)
{
	pami_send_event_t events = { rma->cookie, NULL, rma->done_fn };

	return start_rma(handle, rma, addr, types, events, MU_READ, call);
}

pami_result_t PAMI_Put(pami_context_t context, pami_put_simple_t *parameters)
{
	if (!parameters)
		return invalid(__func__, "parameters is NULL");
	return start_put(context, &parameters->rma, parameters->addr, NULL, &parameters->put,
			 __func__);
}

pami_result_t PAMI_Put_typed(pami_context_t context, pami_put_typed_t *parameters)
{
	if (!parameters)
		return invalid(__func__, "parameters is NULL");
	return start_put(context, &parameters->rma, parameters->addr, &parameters->type,
			 &parameters->put, __func__);
}

pami_result_t PAMI_Get(pami_context_t context, pami_get_simple_t *parameters)
{
	if (!parameters)
		return invalid(__func__, "parameters is NULL");
	return start_get(context, &parameters->rma, parameters->addr, NULL, __func__);
}

pami_result_t PAMI_Get_typed(pami_context_t context, pami_get_typed_t *parameters)
{
	if (!parameters)
		return invalid(__func__, "parameters is NULL");
	return start_get(context, &parameters->rma, parameters->addr, &parameters->type, __func__);
}

pami_result_t softmu_stream_move(pami_context_t context, const pami_rma_t *rma, bool puts,
				 const struct softmu_stream *local,
				 const struct softmu_stream *remote)
{
	struct rma_transfer transfer = {
		.local = datatype_iter(local->type, local->address, local->offset),
		.remote = datatype_iter(remote->type, remote->address, remote->offset),
		.bytes = rma->bytes,
		.events = { .cookie = rma->cookie, .remote_fn = rma->done_fn },
		.types = { local->type, remote->type },
		.call = puts ? "PAMI_Put_typed" : "PAMI_Get_typed",
	};
	pami_result_t result = context_peer(context, rma->dest, &transfer.peer, transfer.call);

	if (result == PAMI_SUCCESS && (puts ? transfer_put_shaped(context, &transfer) :
					      transfer_get_shaped(context, &transfer)))
		return result_of(-ENOMEM, transfer.call);
	return result;
}

/* A memregion is only its address, since programs leak them. *@region may be unaligned. */
pami_result_t PAMI_Memregion_create(pami_context_t context, void *address, size_t bytes_in,
				    size_t *bytes_out, pami_memregion_t *region)
{
	if (!context_of(context, __func__))
		return PAMI_INVAL;
	if (!region || !bytes_out)
		return invalid(__func__, "%s is NULL", region ? "bytes_out" : "memregion");
	if (!address && bytes_in)
		return invalid(__func__, "address is NULL");
	memcpy(region, &address, sizeof(address));
	*bytes_out = bytes_in;
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Memregion_destroy(pami_context_t context, pami_memregion_t *region)
{
	if (!context_of(context, __func__))
		return PAMI_INVAL;
	return region ? PAMI_SUCCESS : invalid(__func__, "memregion is NULL");
}

static void *address_in(pami_rma_mr_t where)
{
	uintptr_t base;

	memcpy(&base, where.mr, sizeof(base));
	return base ? pointer_to(base + where.offset) : NULL;
}

static bool resolve(const pami_rdma_t *rdma, pami_rma_addr_t *addr, const char *call)
{
	if (!rdma)
		return refuse(false, call, "parameters is NULL");
	if (!rdma->local.mr || !rdma->remote.mr)
		return refuse(false, call, "the %s memory region is NULL",
			      rdma->local.mr ? "remote" : "local");
	*addr = (pami_rma_addr_t){ address_in(rdma->local), address_in(rdma->remote) };
	return true;
}

pami_result_t PAMI_Rput(pami_context_t context, pami_rput_simple_t *parameters)
{
	pami_rma_addr_t addr;

	if (!resolve(parameters ? &parameters->rdma : NULL, &addr, __func__))
		return PAMI_INVAL;
	return start_put(context, &parameters->rma, addr, NULL, &parameters->put, __func__);
}

pami_result_t PAMI_Rput_typed(pami_context_t context, pami_rput_typed_t *parameters)
{
	pami_rma_addr_t addr;

	if (!resolve(parameters ? &parameters->rdma : NULL, &addr, __func__))
		return PAMI_INVAL;
	return start_put(context, &parameters->rma, addr, &parameters->type, &parameters->put,
			 __func__);
}

pami_result_t PAMI_Rget(pami_context_t context, pami_rget_simple_t *parameters)
{
	pami_rma_addr_t addr;

	if (!resolve(parameters ? &parameters->rdma : NULL, &addr, __func__))
		return PAMI_INVAL;
	return start_get(context, &parameters->rma, addr, NULL, __func__);
}

pami_result_t PAMI_Rget_typed(pami_context_t context, pami_rget_typed_t *parameters)
{
	pami_rma_addr_t addr;

	if (!resolve(parameters ? &parameters->rdma : NULL, &addr, __func__))
		return PAMI_INVAL;
	return start_get(context, &parameters->rma, addr, &parameters->type, __func__);
}

static __u64 operand(const void *from, size_t bytes)
{
	uint32_t value32;
	uint64_t value64;

	if (bytes == sizeof(value32))
		return *(uint32_t *)memcpy(&value32, from, sizeof(value32));
	return *(uint64_t *)memcpy(&value64, from, sizeof(value64));
}

/* The bits above fetch and compare are a number, equal to that of the MU's atomic operation. */
static pami_result_t read_rmw(const pami_rmw_t *rmw, struct mu_service_atomic *request,
			      const char *call)
{
	const struct pami_type *type = predefined_type_of(rmw->type);
	unsigned int op = (unsigned int)rmw->operation >> 2;
	bool compare = rmw->operation & PAMI_ATOMIC_COMPARE;

	if (!type || type->class != TYPE_CLASS_INTEGER || type->size < sizeof(uint32_t))
		return invalid(call, "the type must be an int, a long or a long long");
	if (op > MU_ATOMIC_XOR || (!op && rmw->operation != PAMI_ATOMIC_FETCH))
		return invalid(call, "%d is not an atomic operation", rmw->operation);
	if (!rmw->remote || address_of(rmw->remote) & (type->size - 1))
		return invalid(call, "remote is %p, not a word aligned to %zu bytes", rmw->remote,
			       type->size);
	if (rmw->operation & PAMI_ATOMIC_FETCH && !rmw->local)
		return invalid(call, "the operation fetches, and local is NULL");
	if ((op && !rmw->value) || (compare && !rmw->test))
		return invalid(call, "the operation needs %s, which is NULL",
			       rmw->value ? "test" : "value");
	*request = (struct mu_service_atomic){
		.value = op ? operand(rmw->value, type->size) : 0,
		.test = compare ? operand(rmw->test, type->size) : 0,
		.op = op,
		.bytes = type->size,
		.compare = compare,
	};
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Rmw(pami_context_t handle, pami_rmw_t *rmw)
{
	struct context *context = context_of(handle, __func__);
	struct contig_transfer transfer = { .call = __func__ };
	struct mu_service_atomic request;
	pami_result_t result;

	if (!context)
		return PAMI_INVAL;
	if (!rmw)
		return invalid(__func__, "parameters is NULL");
	result = read_rmw(rmw, &request, __func__);
	if (result == PAMI_SUCCESS)
		result = context_peer(context, rmw->dest, &transfer.peer, __func__);
	if (result != PAMI_SUCCESS)
		return result;
	transfer.local = rmw->operation & PAMI_ATOMIC_FETCH ? rmw->local : NULL;
	transfer.remote = address_of(rmw->remote);
	transfer.bytes = request.bytes;
	transfer.events = (pami_send_event_t){ rmw->cookie, NULL, rmw->done_fn };
	return transfer_atomic(context, &transfer, &request) ? result_of(-ENOMEM, __func__) :
							       PAMI_SUCCESS;
}
