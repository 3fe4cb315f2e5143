// SPDX-License-Identifier: MIT
/* Small PAMI_Send_immediate() calls, for callgrind to count. */
#include <err.h>
#include <pami.h>
#include <stdint.h>
#include <string.h>

#include "counted.h"

enum { DISPATCH = 0 };

static pami_context_t context;
static pami_endpoint_t peer;
static uint64_t nr_sent, nr_received, nr_awaited;

static void must(pami_result_t result)
{
	char text[256] = "";

	if (result == PAMI_SUCCESS)
		return;
	PAMI_Error_text(text, sizeof(text));
	errx(1, "%s", text);
}

static void on_message(pami_context_t receiver, void *cookie, const void *header,
		       size_t header_size, const void *data, size_t data_size,
		       pami_endpoint_t origin, pami_recv_t *recv)
{
	if (data_size != sizeof(nr_received) || memcmp(data, &nr_received, data_size))
		errx(1, "wrong data");
	nr_received++;
}

static void await_more(int count)
{
	nr_awaited += count;
	while (nr_received < nr_awaited) {
		pami_result_t result = PAMI_Context_advance(context, 100);

		if (result != PAMI_EAGAIN)
			must(result);
	}
}

static pami_send_immediate_t next_message(void)
{
	return (pami_send_immediate_t){ .dispatch = DISPATCH,
					.dest = peer,
					.data = { &nr_sent, sizeof(nr_sent) } };
}

static void send_window(void)
{
	pami_send_immediate_t message = next_message();

	for (int i = 0; i < WINDOW; i++, nr_sent++)
		must(PAMI_Send_immediate(context, &message));
	await_more(1);
}

static void receive_window(void)
{
	pami_send_immediate_t answer = next_message();

	await_more(WINDOW);
	must(PAMI_Send_immediate(context, &answer));
	nr_sent++;
}

int main(void)
{
	pami_configuration_t job[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
	};
	pami_dispatch_callback_function handler = { .p2p = on_message };
	pami_dispatch_hint_t hints = { .recv_immediate = PAMI_HINT_ENABLE };
	pami_client_t client;

	must(PAMI_Client_create("count", &client, NULL, 0));
	must(PAMI_Client_query(client, job, 2));
	if (job[1].value.intval != 2)
		errx(2, "this needs 2 tasks");
	must(PAMI_Context_createv(client, NULL, 0, &context, 1));
	must(PAMI_Dispatch_set(context, DISPATCH, handler, NULL, hints));
	must(PAMI_Endpoint_create(client, !job[0].value.intval, 0, &peer));
	run_windows(job[0].value.intval ? receive_window : send_window);
	must(PAMI_Context_destroyv(&context, 1));
	must(PAMI_Client_destroy(&client));
	return 0;
}
