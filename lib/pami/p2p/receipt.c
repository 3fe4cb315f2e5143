// SPDX-License-Identifier: MIT
/* Receipts, which reserve the memory that a receive needs after its handler: see receipt.h. */
#include "lib/pami/p2p/receipt.h"

#include <stdlib.h>

bool receipts_grow(struct context *context)
{
	struct receipt *fresh = calloc(1, sizeof(*fresh));

	if (!fresh)
		return false;
	fresh->older = context->newest_receipt;
	context->newest_receipt = fresh;
	context->free_receipts = &fresh->node;
	return true;
}

void receipt_acknowledge(struct receipt *receipt)
{
	for (int ack = 0; ack < NR_ACKS; ack++) {
		const struct mu_service_count *count = &receipt->acks[ack];
		struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, count, sizeof(*count));

		if (count->counter)
			mu_inject_reserved(&receipt->peer->flows[MU_FLOW_REQUESTS], &packet,
					   &receipt->reserved[ack]);
	}
	receipt_put(receipt);
}

struct receipt *receipt_save(const struct message *message, const struct recv_desc *recv_desc)
{
	struct receipt *receipt = message->receipt;

	receipt->message = (struct message){
		.from = message->from,
		.rts = message->rts,
		.receipt = receipt,
	};
	receipt->recv_desc = *recv_desc;
	return receipt;
}

void receipt_postpone(struct context *context, struct receipt *receipt, receipt_function retry)
{
	receipt->retry = retry;
	receipt->type_ref = datatype_get(receipt->recv_desc.unpacker.type);
	queue_add(&context->postponed, &receipt->node);
	context_lacks_memory(context);
}

bool receipts_retry(struct context *context)
{
	struct queue due = queue_take(&context->postponed);
	bool moved = false;

	while (due.first) {
		struct receipt *receipt = receipt_of(queue_pop(&due));
		const struct pami_type *type = receipt->type_ref;

		receipt->retry(context, receipt);
		datatype_put(type);
		moved |= !context->postponed.first || context->postponed.last != &receipt->node;
	}
	return moved;
}

/* Without a type the data is dropped, so neither the program's buffer nor its function is used. */
void receipts_clear_callbacks(struct context *context)
{
	for (struct slist_node *node = context->postponed.first; node; node = node->next) {
		receipt_of(node)->recv_desc.done_fn = NULL;
		receipt_of(node)->recv_desc.unpacker.type = NULL;
	}
}

void receipts_free(struct context *context)
{
	while (context->postponed.first)
		datatype_put(receipt_of(queue_pop(&context->postponed))->type_ref);
	while (context->newest_receipt) {
		struct receipt *receipt = context->newest_receipt;

		context->newest_receipt = receipt->older;
		for (int ack = 0; ack < NR_ACKS; ack++)
			free(receipt->reserved[ack]);
		receipt_unpin(receipt);
		free(receipt);
	}
}
