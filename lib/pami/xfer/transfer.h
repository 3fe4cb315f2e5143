/* SPDX-License-Identifier: MIT */
/* Moving bytes to and from a peer's memory, by the best way there is. */
#ifndef LIB_PAMI_XFER_TRANSFER_H
#define LIB_PAMI_XFER_TRANSFER_H

#include <errno.h>

#include "lib/mu/xfer/doorbell.h"
#include "lib/mu/xfer/service.h"
#include "lib/pami/xfer/operation.h"

struct transfer {
	struct mu_peer *peer;
	struct mu_view local, remote;
	size_t bytes;
	pami_send_event_t events; /* .remote_fn: the bytes have arrived, at either end */
	void *scratch;		  /* for transfer_fetch(): freed when it ends, unless it fails */
	const struct datatype *types[2]; /* behind the views, or NULL: held until it ends */
	const char *call;
};

/* The same for flat memory. It is small enough to live in registers on the way to a mapped peer. */
struct flat_transfer {
	struct mu_peer *peer;
	void *local;
	uint64_t remote;
	size_t bytes;
	pami_send_event_t events;
	const char *call;
};

#define TRANSFER_OF(flat) \
	(&(struct transfer){ (flat)->peer, mu_view_of((flat)->local), { .base = (flat)->remote }, \
			     (flat)->bytes, (flat)->events, .call = (flat)->call })

/* An int is 0 or -ENOMEM. First, the ways through the peer's FIFO. */
int transfer_put_indirect(struct context *context, const struct transfer *transfer);
int transfer_get_indirect(struct context *context, const struct transfer *transfer);
int transfer_atomic_indirect(struct context *context, const struct transfer *transfer,
			     struct mu_service_atomic *request);

/* A get of at least one byte that also counts down two counters of the peer, as a put would. */
int transfer_fetch(struct context *context, const struct transfer *transfer, uint64_t sent_counter,
		   uint64_t ack_counter);

/*
 * The same from a mapped @source, each end copying half. False, with nothing copied, if that is no
 * use or memory is short. @acks are the two counters, and the amounts by which the caller is to
 * count them down after its copy; this may raise those.
 */
bool transfer_share_copy(struct context *context, const struct transfer *transfer,
			 const struct mu_view *source, struct mu_service_count acks[2]);

/* Put and get, by any way. */
int transfer_put_shaped(struct context *context, const struct transfer *transfer);
int transfer_get_shaped(struct context *context, const struct transfer *transfer);

/* Returns whether the remote view is mapped, as *@mapped. */
bool transfer_reach_view(const struct context *context, const struct transfer *transfer,
			 enum mu_access access, struct mu_view *mapped);

/* The memory of a task that has left is its own again. */
static always_inline bool peer_has_left(const struct context *context, const struct mu_peer *peer)
{
	return unlikely(context->departures_seen) && mu_peer_presence(peer) == MU_LEFT;
}

static always_inline void *transfer_reach(const struct context *context,
					  const struct flat_transfer *transfer,
					  enum mu_access access)
{
	if (peer_has_left(context, transfer->peer))
		return NULL;
	return mu_peer_reach(transfer->peer, MU_ROLE_OWNER, transfer->remote, transfer->bytes,
			     access);
}

static inline bool transfer_is_flat(const struct transfer *transfer)
{
	return mu_view_is_flat(&transfer->local) && mu_view_is_flat(&transfer->remote);
}

/* Returns whether the driver has done the whole copy. */
static inline bool transfer_by_doorbell(const struct transfer *transfer, enum mu_access access)
{
	return mu_doorbell_pays(transfer->bytes) && transfer_is_flat(transfer) &&
	       mu_doorbell_copy(transfer->peer, mu_view_start(&transfer->local),
				address_of(mu_view_start(&transfer->remote)), transfer->bytes,
				access);
}

/* Has the next advance run the callbacks of a transfer that is done within its call. */
static always_inline int transfer_call_back(struct context *context,
					    const pami_send_event_t *events)
{
	struct operation *op;

	if (!events->local_fn && !events->remote_fn)
		return 0;
	op = operation_get(context, events->local_fn, events->remote_fn, events->cookie);
	if (!op)
		return -ENOMEM;
	operation_done(context, op);
	return 0;
}

/* After the last load or store on mapped memory. */
static always_inline void transfer_leave(struct context *context)
{
	mu_regions_leave(&context->unit, MU_ROLE_OWNER);
}

/* Before a transfer on mapped memory, which cannot fail after this. */
static always_inline int transfer_at_once(struct context *context, size_t bytes,
					  const pami_send_event_t *events)
{
	if (unlikely(transfer_call_back(context, events))) {
		transfer_leave(context);
		return -ENOMEM;
	}
	mu_count_copied(&context->unit, MU_ROLE_OWNER, MU_PATH_REGION, bytes);
	return 0;
}

static always_inline void transfer_publish(struct mu_peer *peer)
{
	/* Pairs with the target's own fence or WRITTEN: the put is visible before our next load. */
	smp_mb();
	mu_peer_note_write(peer);
}

static always_inline int transfer_put(struct context *context, const struct flat_transfer *transfer)
{
	void *mapped;

	if (unlikely(!transfer->bytes))
		return transfer_call_back(context, &transfer->events);
	mapped = transfer_reach(context, transfer, MU_WRITE);
	if (!mapped)
		return transfer_put_indirect(context, TRANSFER_OF(transfer));
	if (transfer_at_once(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	mu_copy(mapped, transfer->local, transfer->bytes);
	transfer_leave(context);
	transfer_publish(transfer->peer);
	return 0;
}

static always_inline int transfer_get(struct context *context, const struct flat_transfer *transfer)
{
	const void *mapped;

	if (unlikely(!transfer->bytes))
		return transfer_call_back(context, &transfer->events);
	mapped = transfer_reach(context, transfer, MU_READ);
	if (!mapped)
		return transfer_get_indirect(context, TRANSFER_OF(transfer));
	if (transfer_at_once(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	mu_copy(transfer->local, mapped, transfer->bytes);
	transfer_leave(context);
	/* Pairs with the target's store-release of a flag: a later get sees what came before it. */
	smp_rmb();
	return 0;
}

/* @request has the operation and its operands; .local, if not NULL, gets the old value. */
static always_inline int transfer_atomic(struct context *context,
					 const struct flat_transfer *transfer,
					 struct mu_service_atomic *request)
{
	bool writes = request->op != MU_ATOMIC_NONE;
	void *mapped = transfer_reach(context, transfer, writes ? MU_WRITE : MU_READ);
	uint64_t unwanted;

	if (!mapped)
		return transfer_atomic_indirect(context, TRANSFER_OF(transfer),
						(struct mu_service_atomic[]){ *request });
	if (transfer_at_once(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	mu_apply_atomic(request, mapped, transfer->local ?: &unwanted);
	smp_mb__after_atomic(); /* pairs with the target's own fence or WRITTEN */
	transfer_leave(context);
	if (writes)
		mu_peer_note_write(transfer->peer);
	return 0;
}

#endif
