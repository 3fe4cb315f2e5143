// SPDX-License-Identifier: MIT
#include "lib/pami/p2p/receipt.h"

#include <stdlib.h>

#include "lib/mu/xfer/inject.h"

static struct receipt *receipt_of(struct link *link)
{
	return container_of(link, struct receipt, link);
}

static noinline bool add_spare(struct context *context)
{
	struct receipt *fresh = calloc(1, sizeof(*fresh));

	if (!fresh)
		return false;
	fresh->older = context->newest_receipt;
	context->newest_receipt = fresh;
	context->spare_receipts = &fresh->link;
	return true;
}

struct receipt *receipt_get(struct context *context, const struct message *message)
{
	const uint64_t counters[NR_ACKS] = { message->envelope.sent_counter,
					     message->envelope.ack_counter };
	struct receipt *receipt;

	if (unlikely(!context->spare_receipts) && !add_spare(context))
		return NULL;
	receipt = receipt_of(context->spare_receipts);
	for (int ack = 0; ack < NR_ACKS; ack++) {
		if (counters[ack] && unlikely(!receipt->spares[ack]) &&
		    mu_spare_reserve(&receipt->spares[ack], 0))
			return NULL;
		receipt->acks[ack] = (struct mu_service_count){ counters[ack], 1 };
	}
	context->spare_receipts = receipt->link.next;
	receipt->peer = message->from->peer;
	return receipt;
}

void receipt_put(struct receipt *receipt)
{
	struct context *context = context_of_unit(receipt->peer->unit);

	receipt->link.next = context->spare_receipts;
	context->spare_receipts = &receipt->link;
}

void receipt_acknowledge(struct receipt *receipt)
{
	for (int ack = 0; ack < NR_ACKS; ack++) {
		const struct mu_service_count *count = &receipt->acks[ack];
		struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, count, sizeof(*count));

		if (count->counter)
			mu_inject_reserved(&receipt->peer->flows[MU_FLOW_REQUESTS], &packet,
					   &receipt->spares[ack]);
	}
	receipt_put(receipt);
}

struct receipt *receipt_save(const struct message *message, const struct landing *landing)
{
	struct receipt *receipt = message->receipt;

	receipt->message = (struct message){
		.from = message->from,
		.envelope = message->envelope,
		.receipt = receipt,
	};
	receipt->landing = *landing;
	return receipt;
}

void receipt_postpone(struct context *context, struct receipt *receipt, receipt_function retry)
{
	receipt->retry = retry;
	receipt->held_type = datatype_hold(receipt->landing.sink.type);
	queue_add(&context->postponed, &receipt->link);
	context_lacks_memory(context);
}

bool receipts_retry(struct context *context)
{
	struct queue due = queue_take(&context->postponed);
	bool moved = false;

	while (due.first) {
		struct receipt *receipt = receipt_of(queue_pop(&due));
		const struct datatype *type = receipt->held_type;

		receipt->retry(context, receipt);
		datatype_drop(type);
		moved |= !context->postponed.first || context->postponed.last != &receipt->link;
	}
	return moved;
}

/* Without a type the data is dropped, so neither the program's buffer nor its function is used. */
void receipts_silence(struct context *context)
{
	for (struct link *link = context->postponed.first; link; link = link->next) {
		receipt_of(link)->landing.done_fn = NULL;
		receipt_of(link)->landing.sink.type = NULL;
	}
}

void receipts_free(struct context *context)
{
	while (context->postponed.first)
		datatype_drop(receipt_of(queue_pop(&context->postponed))->held_type);
	while (context->newest_receipt) {
		struct receipt *receipt = context->newest_receipt;

		context->newest_receipt = receipt->older;
		for (int ack = 0; ack < NR_ACKS; ack++)
			free(receipt->spares[ack]);
		free(receipt);
	}
}
