/* SPDX-License-Identifier: MIT */
/* Moving bytes to and from a peer's memory: mapped, by the doorbell, or through its FIFO. */
#ifndef LIB_PAMI_XFER_TRANSFER_H
#define LIB_PAMI_XFER_TRANSFER_H

#include <errno.h>

#include "lib/mu/protocol.h"
#include "lib/mu/xfer/doorbell.h"
#include "lib/mu/xfer/service.h"
#include "lib/pami/xfer/operation.h"

struct rma_transfer {
	struct mu_peer *peer;
	struct mu_iter local, remote;
	size_t bytes;
	pami_send_event_t events; /* .remote_fn: the bytes have arrived, at either end */
	void *scratch; /* for transfer_fetch(): freed when it ends, unless it fails */
	const struct pami_type *types[2]; /* of the iterators, or NULL; referenced */
	const char *call;
	bool is_part; /* of a transfer that the log has told of */
};

/* A transfer of contiguous memory. It is small enough to stay in registers for a mapped peer. */
struct contig_transfer {
	struct mu_peer *peer;
	void *local;
	uint64_t remote;
	size_t bytes;
	pami_send_event_t events;
	const char *call;
};

#define TRANSFER_OF(contig) \
	(&(struct rma_transfer){ (contig)->peer, mu_iter_of((contig)->local), \
				 { .base = (contig)->remote }, (contig)->bytes, (contig)->events, \
				 .call = (contig)->call })

/* An int result is 0 or -ENOMEM. These three are for memory that is not mapped. */
int transfer_put_indirect(struct context *context, const struct rma_transfer *transfer);
int transfer_get_indirect(struct context *context, const struct rma_transfer *transfer);
int transfer_atomic_indirect(struct context *context, const struct rma_transfer *transfer,
			     struct mu_service_atomic *request);

/* A get of at least one byte that also counts down two counters of the peer, as a put would. */
int transfer_fetch(struct context *context, const struct rma_transfer *transfer,
		   uint64_t sent_counter, uint64_t ack_counter);

/*
 * As transfer_fetch() from a mapped @source, with each end copying half. Returns false, with
 * nothing copied, if memory is short. @acks are the two counters, and the
 * amounts by which the caller is to count them down after its copy; this may raise the amounts.
 */
bool transfer_split_copy(struct context *context, const struct rma_transfer *transfer,
			 const struct mu_iter *source, struct mu_service_count acks[2]);

/* Put and get for any layout, mapped or not. */
int transfer_put_shaped(struct context *context, const struct rma_transfer *transfer);
int transfer_get_shaped(struct context *context, const struct rma_transfer *transfer);

/* Returns whether the remote memory is mapped, and if so sets *@mapped to iterate over it. */
bool transfer_reach_iter(const struct context *context, const struct rma_transfer *transfer,
			 enum mu_access access, struct mu_iter *mapped);

/* The memory of a task that has left must not be touched any more. */
static always_inline bool peer_has_left(const struct context *context, const struct mu_peer *peer)
{
	return unlikely(context->peer_exits_seen) && mu_peer_presence(peer) == MU_LEFT;
}

static always_inline void *transfer_reach(const struct context *context,
					  const struct contig_transfer *transfer,
					  enum mu_access access)
{
	if (peer_has_left(context, transfer->peer))
		return NULL;
	return mu_peer_map(transfer->peer, MU_ROLE_OWNER, transfer->remote, transfer->bytes,
			   access);
}

static inline bool transfer_is_contig(const struct rma_transfer *transfer)
{
	return mu_iter_is_contiguous(&transfer->local) && mu_iter_is_contiguous(&transfer->remote);
}

/* @hopes are what the caller can try, and any traits that only it knows of. */
static always_inline enum mu_protocol transfer_protocol(const struct rma_transfer *transfer,
							uint32_t hopes)
{
	return mu_protocol_for(transfer->bytes,
			       hopes | MU_MOVES | (hopes & MU_DEVICE_MEMORY ? 0 : MU_HOST_MEMORY) |
				       (transfer_is_contig(transfer) ? MU_CONTIGUOUS : 0) |
				       (transfer->peer->wire ? MU_OFF_NODE : MU_ON_NODE) |
				       (mu_node.backing->has_regions ? MU_HAS_DRIVER : 0) |
				       (mu_node.yields ? MU_OVERSUBSCRIBED : MU_HAS_OWN_CPU));
}

static always_inline void transfer_log(const struct rma_transfer *transfer,
				       enum mu_protocol protocol)
{
	if (unlikely(softmu_log_level) && !transfer->is_part)
		mu_log_protocol(protocol, transfer->call, transfer->bytes,
				mu_peer_task(transfer->peer));
}

/* Returns whether the driver has done the whole copy. */
bool transfer_by_doorbell(const struct rma_transfer *transfer, enum mu_access access);

/* Returns whether the peer is another task that is there to help, and may reach our buffer. */
bool transfer_peer_may_map(const struct rma_transfer *transfer);

/* Has the next advance run the callbacks of a transfer that is done within its call. */
static always_inline int transfer_call_back(struct context *context,
					    const pami_send_event_t *events)
{
	struct pami_op *op;

	if (!events->local_fn && !events->remote_fn)
		return 0;
	op = operation_get(context, events->local_fn, events->remote_fn, events->cookie);
	if (!op)
		return -ENOMEM;
	operation_done(context, op);
	return 0;
}

/* Call after the last load or store on mapped memory. */
static always_inline void transfer_end_mapped(struct context *context)
{
	mu_regions_end_use(&context->unit, MU_ROLE_OWNER);
}

/* Queues the callbacks of a transfer on mapped memory, which cannot fail after this. */
static always_inline int transfer_begin_mapped(struct context *context, size_t bytes,
					       const pami_send_event_t *events)
{
	if (unlikely(transfer_call_back(context, events))) {
		transfer_end_mapped(context);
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

static always_inline int transfer_put(struct context *context,
				      const struct contig_transfer *transfer)
{
	void *mapped;

	if (unlikely(!transfer->bytes))
		return transfer_call_back(context, &transfer->events);
	mapped = transfer_reach(context, transfer, MU_WRITE);
	if (!mapped)
		return transfer_put_indirect(context, TRANSFER_OF(transfer));
	if (transfer_begin_mapped(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	mu_copy(mapped, transfer->local, transfer->bytes);
	transfer_end_mapped(context);
	transfer_publish(transfer->peer);
	return 0;
}

static always_inline int transfer_get(struct context *context,
				      const struct contig_transfer *transfer)
{
	const void *mapped;

	if (unlikely(!transfer->bytes))
		return transfer_call_back(context, &transfer->events);
	mapped = transfer_reach(context, transfer, MU_READ);
	if (!mapped)
		return transfer_get_indirect(context, TRANSFER_OF(transfer));
	if (transfer_begin_mapped(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	mu_copy(transfer->local, mapped, transfer->bytes);
	transfer_end_mapped(context);
	/* Pairs with the target's store-release of a flag: a later get sees what came before it. */
	smp_rmb();
	return 0;
}

/* @request has the operation and its operands; .local, if not NULL, gets the old value. */
static always_inline int transfer_atomic(struct context *context,
					 const struct contig_transfer *transfer,
					 struct mu_service_atomic *request)
{
	bool writes = request->op != MU_ATOMIC_NONE;
	void *mapped = transfer_reach(context, transfer, writes ? MU_WRITE : MU_READ);
	uint64_t unwanted;

	if (!mapped)
		return transfer_atomic_indirect(context, TRANSFER_OF(transfer),
						(struct mu_service_atomic[]){ *request });
	if (transfer_begin_mapped(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	mu_apply_atomic(request, mapped, transfer->local ?: &unwanted);
	smp_mb__after_atomic(); /* pairs with the target's own fence or WRITTEN */
	transfer_end_mapped(context);
	if (writes)
		mu_peer_note_write(transfer->peer);
	return 0;
}

#endif
