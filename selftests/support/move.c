// SPDX-License-Identifier: MIT
#include "selftests/support/move.h"

#include <string.h>

#include "selftests/support/task.h"

enum { DISPATCH = 1 };

/* The header says where the data goes. */
static void on_message(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
		       pami_recv_t *recv)
{
	memcpy((void *)&recv->addr, header, sizeof(recv->addr));
	recv->local_fn = count_event;
	recv->cookie = cookie;
}

void accept_moves(size_t *received)
{
	set_handler(task.context, DISPATCH, on_message, received,
		    (pami_dispatch_hint_t){ .recv_immediate = PAMI_HINT_DISABLE });
}

void spin_until(const size_t *counter, size_t goal)
{
	while (*counter < goal)
		PAMI_Context_advance(task.context, 1);
}

void move(enum move_kind kind, void *near, void *far, size_t bytes)
{
	size_t done = 0;
	pami_rma_t rma = { .dest = 1, .bytes = bytes, .cookie = &done, .done_fn = count_event };
	pami_put_simple_t put = { rma, { near, far }, { count_event } };
	pami_get_simple_t get = { rma, { near, far } };
	pami_send_t send = {
		{ { (void *)&far, sizeof(far) }, { near, bytes }, .dispatch = DISPATCH, .dest = 1 },
		{ &done, count_event, count_event },
	};

	if (kind == SEND)
		CHECK_OK(PAMI_Send(task.context, &send));
	else
		CHECK_OK(kind == PUT ? PAMI_Put(task.context, &put) : PAMI_Get(task.context, &get));
	spin_until(&done, kind == GET ? 1 : 2);
}
