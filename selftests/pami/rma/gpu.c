// SPDX-License-Identifier: MIT
/* PAMI's sends, puts and gets, with buffers in device and managed memory. */
#include "selftests/support/cuda/device.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum call { SEND, SEND_IMMEDIATE, PUT, GET, NR_CALLS };

struct transfer {
	char *source, *target; /* in this task; and the two in its peer */
	char *peer_source, *peer_target;
	size_t bytes, events;
	pami_endpoint_t peer;
};

static void receive(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		    const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct transfer *transfer = cookie;

	*recv = (pami_recv_t){ .cookie = &transfer->events,
			       .local_fn = count_event,
			       .addr = transfer->target,
			       .type = PAMI_TYPE_BYTE,
			       .data_fn = PAMI_DATA_COPY };
}

/* Returns how many events it takes. */
static size_t start(enum call call, struct transfer *transfer)
{
	pami_send_t send = { { .data = { transfer->source, transfer->bytes },
			       .dest = transfer->peer },
			     { &transfer->events, count_event, NULL } };
	pami_rma_t rma = { .dest = transfer->peer,
			   .bytes = transfer->bytes,
			   .cookie = &transfer->events,
			   .done_fn = count_event };

	if (call == SEND)
		CHECK_OK(PAMI_Send(task.context, &send));
	else if (call == SEND_IMMEDIATE)
		CHECK_OK(PAMI_Send_immediate(task.context, &send.send));
	else if (call == PUT)
		CHECK_OK(PAMI_Put(task.context,
				  &(pami_put_simple_t){ rma,
							{ transfer->source, transfer->peer_target },
							{ count_event } }));
	else
		CHECK_OK(PAMI_Get(
			task.context,
			&(pami_get_simple_t){ rma, { transfer->target, transfer->peer_source } }));
	return call == SEND || call == PUT ? 2 : 1;
}

static char *address_in_peer(pami_task_t peer, char *own)
{
	char *addresses[] = { task_address_in(0, own), task_address_in(1, own) };

	return addresses[peer];
}

JOB_TEST(random_transfers, 2)
{
	struct rng shared = rng_for(0), own;
	struct transfer transfer;

	task_start(1);
	use_device();
	own = rng_for(1 + task.id);
	set_handler(task.context, 0, receive, &transfer,
		    (pami_dispatch_hint_t){ .recv_immediate = PAMI_HINT_DISABLE });
	for (size_t round = 0; round < scaled(400); round++) {
		enum call call = round % NR_CALLS;
		size_t bytes = random_size(&shared, call == SEND_IMMEDIATE ? 16 * KIB : 3 * MIB),
		       nr_events;
		pami_task_t peer = rng_below(&shared, 5) ? !task.id : task.id;
		char *source = allocate(bytes + 1), *target = allocate(bytes + 1);

		pattern_fill(source, bytes, 2 * round + task.id);
		transfer = (struct transfer){ upload(rng_below(&own, NR_PLACES), source, bytes + 1),
					      upload(rng_below(&own, NR_PLACES), target, bytes + 1),
					      .bytes = bytes, .peer = endpoint_of(peer, 0) };
		transfer.peer_source = address_in_peer(peer, transfer.source);
		transfer.peer_target = address_in_peer(peer, transfer.target);
		nr_events = start(call, &transfer);
		ADVANCE_UNTIL(transfer.events == nr_events);
		task_barrier();
		download(source, transfer.source, bytes + 1);
		download(target, transfer.target, bytes + 1);
		CHECK(pattern_matches(target, bytes, 2 * round + peer) && !target[bytes]);
		free(source);
		free(target);
	}
	task_finish();
}

JOB_TEST_MAIN
