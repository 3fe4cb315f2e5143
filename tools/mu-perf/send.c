// SPDX-License-Identifier: MIT
/* Active messages. However a message arrives, its data ends up in the receiver's target buffer. */
#include <string.h>

#include "tools/mu-perf/tests.h"

enum { DISPATCH_DATA, DISPATCH_STRIDED };

static void receive(pami_context_t context, void *cookie, const void *header, size_t header_size,
		    const void *data, size_t data_size, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct worker *worker = cookie;

	if (recv) {
		recv->addr = worker->target;
		recv->local_fn = count_event;
		recv->cookie = &worker->received;
		return;
	}
	memcpy(worker->target, data, data_size);
	worker->received++;
}

static void receive_strided(pami_context_t context, void *cookie, const void *header,
			    size_t header_size, const void *data, size_t data_size,
			    pami_endpoint_t origin, pami_recv_t *recv)
{
	struct worker *worker = cookie;

	if (recv) {
		*recv = (pami_recv_t){
			.cookie = &worker->received,
			.local_fn = count_event,
			.addr = worker->target,
			.type = worker->strided,
			.data_fn = PAMI_DATA_COPY,
		};
		return;
	}
	must(PAMI_Type_transform_data((void *)data, PAMI_TYPE_BYTE, 0, worker->target,
				      worker->strided, 0, data_size, PAMI_DATA_COPY, NULL),
	     "PAMI_Type_transform_data");
	worker->received++;
}

void send_register(struct worker *worker)
{
	pami_configuration_t limit = { .name = PAMI_DISPATCH_SEND_IMMEDIATE_MAX };
	pami_dispatch_callback_function handler = { .p2p = receive };
	pami_dispatch_hint_t hints = {
		.recv_contiguous = PAMI_HINT_ENABLE,
		.recv_copy = PAMI_HINT_ENABLE,
		/* A sender that outruns the receiver should wait, not fill the heap. */
		.queue_immediate = PAMI_HINT_DISABLE,
	};

	must(PAMI_Dispatch_set(worker->context, DISPATCH_DATA, handler, worker, hints),
	     "PAMI_Dispatch_set");
	must(PAMI_Dispatch_query(worker->context, DISPATCH_DATA, &limit, 1), "PAMI_Dispatch_query");
	worker->immediate_max = limit.value.intval;

	handler.p2p = receive_strided;
	hints.recv_contiguous = PAMI_HINT_DEFAULT;
	must(PAMI_Dispatch_set(worker->context, DISPATCH_STRIDED, handler, worker, hints),
	     "PAMI_Dispatch_set");
}

static pami_send_t message_to_peer(struct worker *worker, size_t bytes)
{
	return (pami_send_t){
		.send.data = { .iov_base = worker->source, .iov_len = bytes },
		.send.dispatch = DISPATCH_DATA,
		.send.dest = worker->task == INITIATOR ? worker->responder : worker->initiator,
		.events = { .cookie = &worker->completed, .local_fn = count_event },
	};
}

static inline void start_send(struct worker *worker, pami_send_t *message)
{
	pami_result_t result;

	if (message->send.data.iov_len > worker->immediate_max) {
		must(PAMI_Send(worker->context, message), "PAMI_Send");
		return;
	}
	while ((result = PAMI_Send_immediate(worker->context, &message->send)) == PAMI_EAGAIN)
		worker_advance(worker);
	must(result, "PAMI_Send_immediate");
	worker->completed++;
}

void send_ping_pong(struct worker *worker, const struct round *round)
{
	pami_send_t message = message_to_peer(worker, round->bytes);

	if (worker->task > RESPONDER)
		return;
	for (size_t i = 0; i < round->operations; i++) {
		if (worker->task == INITIATOR)
			start_send(worker, &message);
		worker_wait(worker, &worker->received, i + 1);
		if (worker->task == RESPONDER)
			start_send(worker, &message);
	}
	worker_wait(worker, &worker->completed, round->operations);
}

bool send_ping_pong_check(const struct worker *worker, const struct round *round)
{
	return pattern_check_at_responder(worker, round) &&
	       pattern_check_at_initiator(worker, round);
}

/* A stream ends with an empty reply, so that its round includes the last message's arrival. */
static void end_stream(struct worker *worker, const struct round *round)
{
	pami_send_t reply = message_to_peer(worker, 0);

	if (worker->task == INITIATOR) {
		worker_wait(worker, &worker->completed, round->operations);
		worker_wait(worker, &worker->received, 1);
	} else if (worker->task == RESPONDER) {
		worker_wait(worker, &worker->received, round->operations);
		start_send(worker, &reply);
	}
}

void send_stream(struct worker *worker, const struct round *round)
{
	pami_send_t message = message_to_peer(worker, round->bytes);

	if (worker->task == INITIATOR) {
		for (size_t i = 0; i < round->operations; i++) {
			worker_throttle(worker, i, round->window);
			start_send(worker, &message);
		}
	}
	end_stream(worker, round);
}

void send_strided(struct worker *worker, const struct round *round)
{
	pami_send_t plain = message_to_peer(worker, round->bytes);
	pami_send_typed_t message = {
		.send = plain.send,
		.events = plain.events,
		.typed = { .type = worker->strided, .data_fn = PAMI_DATA_COPY },
	};

	message.send.dispatch = DISPATCH_STRIDED;
	if (worker->task == INITIATOR) {
		for (size_t i = 0; i < round->operations; i++) {
			worker_throttle(worker, i, round->window);
			must(PAMI_Send_typed(worker->context, &message), "PAMI_Send_typed");
		}
	}
	end_stream(worker, round);
}
