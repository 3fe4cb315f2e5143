// SPDX-License-Identifier: MIT
/* PAMIX_Accumulate(): checks its arguments, and chooses its way. */
#include "lib/mu/xfer/accumulate.h"

#include <sched.h>

#include "lib/pami/type/unpack.h"
#include "lib/pami/xfer/transfer.h"
#include "lib/util/cancel.h"

#define LOCK_YIELDS 64

static const char call[] = "PAMIX_Accumulate";

static void combine(struct mu_view to, struct mu_view from, size_t bytes, uint8_t element,
		    uint8_t function)
{
	const struct datatype *type = &predefined_types[element];
	struct sink sink = {
		.to = to,
		.type = type,
		.combine = function ? type->combine[function] : NULL,
		.granule = type->size,
	};

	sink_pour(&sink, 0, from, bytes);
}

static void __attribute__((constructor)) offer_functions(void)
{
	mu_combine = combine;
}

static bool read_view(struct mu_view *view, const void *address, pami_type_t handle, size_t bytes,
		      const struct datatype **type, const char *what)
{
	*type = datatype_of(handle, call);
	if (!*type || !datatype_holds(*type, address, bytes, what, call))
		return false;
	*view = datatype_view(*type, address_of(address), 0);
	return true;
}

static bool read_call(struct mu_accumulate *work, const pamix_accumulate_t *parameters)
{
	const struct datatype *element = predefined_type_of(parameters->element), *type;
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
	    !read_view(&work->source, parameters->addr.local, parameters->type.local, bytes, &type,
		       "the local address"))
		return false;
	return read_view(&work->target, parameters->addr.remote, parameters->type.remote, bytes,
			 &type, "the remote address") &&
	       sink_set_function(&(struct sink){ .to = work->target, .type = type },
				 parameters->function, NULL, element, bytes, call);
}

/* Returns the lock if it and the target are mapped, and then has the target point there. */
static uint64_t *reach(struct context *context, struct mu_peer *peer, struct mu_accumulate *work)
{
	const struct remote *remote = peer->upper;
	struct mu_view mapped;
	uint64_t *lock;

	/* Earlier ones may still be in the FIFO. */
	if (peer_has_left(context, peer) || (remote && remote->oldest))
		return NULL;
	lock = mu_peer_reach(peer, MU_ROLE_OWNER, work->request.lock, sizeof(*lock), MU_WRITE);
	if (!lock || !mu_peer_reach_view(peer, MU_ROLE_OWNER, &work->target, work->bytes, MU_WRITE,
					 &mapped)) {
		transfer_leave(context);
		return NULL;
	}
	work->target = mapped;
	return lock;
}

/* The callback is queued already, so the thread must not be cancelled in its nap. */
static noinline void lock_slowly(uint64_t *lock)
{
	int cancel_state = cancel_disable();

	for (unsigned int tries = 0; !mu_accumulate_trylock(lock); tries += tries < LOCK_YIELDS)
		if (tries < LOCK_YIELDS)
			sched_yield();
		else
			nap_ns(MU_BRIEF_SLEEP_NS);
	cancel_restore(cancel_state);
}

static int apply(struct context *context, struct mu_peer *peer, const struct mu_accumulate *work,
		 uint64_t *lock, const pami_send_event_t *events)
{
	if (transfer_at_once(context, work->bytes, events))
		return -ENOMEM;
	if (!mu_accumulate_trylock(lock))
		lock_slowly(lock);
	mu_accumulate_and_unlock(work, lock, pointer_to(work->request.result));
	transfer_leave(context);
	transfer_publish(peer);
	return 0;
}

static int send_away(struct context *context, struct mu_peer *peer, struct mu_accumulate *work,
		     const pami_send_event_t *events)
{
	struct operation *op;
	int err;

	/* Any earlier, and the polling target would take the slot back before we write it. */
	mu_expect_service(peer);
	op = operation_start(context, peer, *events, call);
	if (!op)
		return -ENOMEM;
	work->request.counter = address_of(operation_await(op, &op->remote, work->bytes));
	err = mu_send_accumulate(&peer->flows[MU_FLOW_REQUESTS], work);
	if (!err)
		return 0;
	/* What has gone will still be answered. */
	op->remote_fn = NULL;
	mu_count_down(&context->unit, work->request.counter, work->bytes);
	return err;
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
	events = (pami_send_event_t){ parameters->rma.cookie, NULL, parameters->rma.done_fn };
	lock = work.bytes ? reach(context, peer, &work) : NULL;
	if (lock)
		err = apply(context, peer, &work, lock, &events);
	else
		err = work.bytes ? send_away(context, peer, &work, &events) :
				   transfer_call_back(context, &events);
	return err ? result_of(err, call) : PAMI_SUCCESS;
}
