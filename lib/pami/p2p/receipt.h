/* SPDX-License-Identifier: MIT */
/*
 * A handler cannot be run twice, so whatever follows it must survive a lack of memory. A message
 * that needs an answer gets a receipt before its handler runs, and stays in its FIFO if there is
 * no memory for one. The receipt has the memory to queue the acknowledgements, and holds the
 * state of a fetch or a reply that has to be tried again.
 */
#ifndef LIB_PAMI_P2P_RECEIPT_H
#define LIB_PAMI_P2P_RECEIPT_H

#include "lib/mu/xfer/inject.h"
#include "lib/pami/p2p/message.h"

enum { ACK_SENT, ACK_RECEIVED, NR_ACKS };

struct receipt;
typedef void (*receipt_function)(struct context *context, struct receipt *receipt);

struct receipt {
	struct slist_node node; /* in the context's .free_receipts or .postponed */
	struct receipt *older; /* the context has them all in a list, to free them */
	struct mu_peer *peer;
	struct mu_service_count acks[NR_ACKS]; /* what the sender's counters still expect of us */
	struct mu_request *reserved[NR_ACKS];

	/* From receipt_save() on. The message has no header, data or source shape. */
	struct message message;
	struct recv_desc recv_desc;
	size_t fetched; /* so far, by a receive through a bounce buffer */
	void *bounce;
	struct gpu_queue *pinned; /* has the bounce buffer of a receive on a device; or NULL */
	struct {
		uint64_t member, bytes;
	} contribution;

	/* These are used while the receipt is postponed. */
	receipt_function retry;
	const struct pami_type *type_ref;
};

static inline struct receipt *receipt_of(struct slist_node *node)
{
	return container_of(node, struct receipt, node);
}

/* Adds a receipt to the empty free list. Returns false for lack of memory. */
bool receipts_grow(struct context *context);

/* Returns a receipt for @message, which has none yet; or NULL for lack of memory. */
static inline struct receipt *receipt_get(struct context *context, const struct message *message)
{
	const uint64_t counters[NR_ACKS] = { message->rts.sent_counter, message->rts.ack_counter };
	struct receipt *receipt;

	if (unlikely(!context->free_receipts) && !receipts_grow(context))
		return NULL;
	receipt = receipt_of(context->free_receipts);
	for (int ack = 0; ack < NR_ACKS; ack++) {
		if (counters[ack] && unlikely(!receipt->reserved[ack]) &&
		    mu_request_prealloc(&receipt->reserved[ack], 0))
			return NULL;
		receipt->acks[ack] = (struct mu_service_count){ counters[ack], 1 };
	}
	context->free_receipts = receipt->node.next;
	receipt->peer = message->from->peer;
	return receipt;
}

/* Ends a receipt whose acknowledgements go some other way. */
static inline void receipt_put(struct receipt *receipt)
{
	struct context *context = context_of_unit(receipt->peer->unit);

	receipt->node.next = context->free_receipts;
	context->free_receipts = &receipt->node;
}

static inline void receipt_unpin(struct receipt *receipt)
{
	if (receipt->pinned)
		mu_gpu->queue_put(receipt->pinned);
	receipt->pinned = NULL;
}

/* Sends the acknowledgements, and ends the receipt. */
void receipt_acknowledge(struct receipt *receipt);

/* Copies what must outlast the packet into the message's receipt, and returns the receipt. */
struct receipt *receipt_save(const struct message *message, const struct recv_desc *recv_desc);

/* Has the next advance call @retry for a saved receipt. */
void receipt_postpone(struct context *context, struct receipt *receipt, receipt_function retry);

/* Retries the postponed receipts. Returns whether any made progress. */
bool receipts_retry(struct context *context);

void receipts_clear_callbacks(struct context *context);
void receipts_free(struct context *context);

#endif
