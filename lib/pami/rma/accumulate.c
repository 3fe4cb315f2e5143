// SPDX-License-Identifier: MIT
/* PAMIX_Accumulate(): applied here if the target is mapped, and otherwise sent to the target. */
#include "lib/mu/accumulate_lock.h"
#include "lib/mu/xfer/accumulate.h"

#include "lib/pami/type/unpack.h"
#include "lib/pami/xfer/transfer.h"
#include "lib/util/cancel.h"

static const char call[] = "PAMIX_Accumulate";

static void combine(struct mu_iter to, struct mu_iter from, size_t bytes, uint8_t element,
		    uint8_t function)
{
	const struct pami_type *type = &predefined_types[element];
	struct unpacker unpacker = {
		.to = to,
		.type = type,
		.combine = function ? type->combine[function] : NULL,
		.granule = type->size,
	};

	unpack_bytes(&unpacker, 0, from, bytes);
}

static void __attribute__((constructor)) register_functions(void)
{
	mu_combine = combine;
}

static bool read_iter(struct mu_iter *iter, const void *address, pami_type_t handle, size_t bytes,
		      const struct pami_type **type, const char *what)
{
	*type = datatype_of(handle, call);
	if (!*type || !datatype_can_hold(*type, address, bytes, what, call))
		return false;
	*iter = datatype_iter(*type, address_of(address), 0);
	return true;
}

static bool read_call(struct mu_accumulate *work, const pamix_accumulate_t *parameters)
{
	const struct pami_type *element = predefined_type_of(parameters->element), *type;
	size_t bytes = parameters->rma.bytes;

	if (!element || !data_function_is_predefined(parameters->function))
		return refuse(false, call, "the element and the function must be predefined");
	if (!parameters->lock || address_of(parameters->lock) % sizeof(*parameters->lock))
		return refuse(false, call, "lock is %p, not a word", (void *)parameters->lock);
	if (parameters->test && (bytes != element->size || bytes > sizeof(uint64_t)))
		return refuse(false, call, "a test takes one element of up to 8 bytes");
	*work = (struct mu_accumulate){
		.request = {
			.lock = address_of(parameters->lock),
			.result = address_of(parameters->result),
			.element = element - predefined_types,
			.function = (uintptr_t)parameters->function,
		},
		.bytes = bytes,
		.test = parameters->function != PAMI_DATA_NOOP ? parameters->test : NULL,
		.has_source = parameters->function != PAMI_DATA_NOOP,
	};
	if (work->has_source &&
	    !read_iter(&work->source, parameters->addr.local, parameters->type.local, bytes, &type,
		       "the local address"))
		return false;
	return read_iter(&work->target, parameters->addr.remote, parameters->type.remote, bytes,
			 &type, "the remote address") &&
	       unpacker_set_function(&(struct unpacker){ .to = work->target, .type = type },
				     parameters->function, NULL, element, bytes, call);
}

/* If the lock and the target are mapped, points .target at the mapping and returns the lock. */
static uint64_t *reach(struct context *context, struct mu_peer *peer, struct mu_accumulate *work)
{
	const struct peer_state *state = peer->upper;
	struct mu_iter mapped;
	uint64_t *lock;

	/* Earlier accumulates may still be in the FIFO, and must not be overtaken. */
	if (peer_has_left(context, peer) || (state && state->oldest))
		return NULL;
	lock = mu_peer_map(peer, MU_ROLE_OWNER, work->request.lock, sizeof(*lock), MU_WRITE);
	if (!lock ||
	    !mu_peer_map_iter(peer, MU_ROLE_OWNER, &work->target, work->bytes, MU_WRITE, &mapped)) {
		transfer_end_mapped(context);
		return NULL;
	}
	work->target = mapped;
	return lock;
}

static int apply(struct context *context, struct mu_peer *peer, const struct mu_accumulate *work,
		 uint64_t *lock, const pami_send_event_t *events)
{
	if (transfer_begin_mapped(context, work->bytes, events))
		return -ENOMEM;
	accumulate_lock(lock, mu_node.job.task);
	mu_accumulate_and_unlock(work, lock, pointer_to(work->request.result));
	transfer_end_mapped(context);
	transfer_publish(peer);
	return 0;
}

static int send_to_service(struct context *context, struct mu_peer *peer,
			   struct mu_accumulate *work, const pami_send_event_t *events)
{
	struct pami_op *op;
	int err;

	/* Prefetched earlier, the slot would go back to the polling target before we write it. */
	mu_prefetch_service_slot(peer);
	op = operation_start(context, peer, *events, call);
	if (!op)
		return -ENOMEM;
	work->request.counter = address_of(operation_await(op, &op->remote, work->bytes));
	err = mu_send_accumulate(&peer->flows[MU_FLOW_REQUESTS], work);
	if (!err)
		return 0;
	/* The chunks that were sent will still be answered. */
	op->remote_fn = NULL;
	mu_count_down(&context->unit, work->request.counter, work->bytes);
	return err;
}

static noinline void mark_own_memory(struct mu_accumulate *work, const struct mu_peer *peer)
{
	if (work->has_source)
		mu_gpu_mark_slow(&work->source);
	if (mu_peer_task(peer) == mu_node.job.task)
		mu_gpu_mark_slow(&work->target);
}

pami_result_t PAMIX_Accumulate(pami_context_t handle, const pamix_accumulate_t *parameters)
{
	struct context *context = context_of(handle, call);
	struct mu_accumulate work;
	pami_send_event_t events;
	struct mu_peer *peer;
	pami_result_t result;
	uint64_t *lock;
	int err;

	if (!context)
		return PAMI_INVAL;
	if (!parameters)
		return invalid(call, "parameters is NULL");
	result = context_peer(context, parameters->rma.dest, &peer, call);
	if (result != PAMI_SUCCESS)
		return result;
	if (!read_call(&work, parameters))
		return PAMI_INVAL;
	if (unlikely(mu_gpu) && work.bytes)
		mark_own_memory(&work, peer);
	events = (pami_send_event_t){ parameters->rma.cookie, NULL, parameters->rma.done_fn };
	lock = work.bytes ? reach(context, peer, &work) : NULL;
	if (lock)
		err = apply(context, peer, &work, lock, &events);
	else
		err = work.bytes ? send_to_service(context, peer, &work, &events) :
				   transfer_call_back(context, &events);
	return err ? result_of(err, call) : PAMI_SUCCESS;
}
