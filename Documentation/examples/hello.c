// SPDX-License-Identifier: MIT
/*
 * A first PAMI program: each task sends an active message to the next one round a ring.
 *
 *	cc -Ibuild/include hello.c -Lbuild/lib -lpami -Wl,-rpath,$PWD/build/lib -o hello
 *	build/bin/mu-run -n 4 ./hello
 */
#include <pami.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { DISPATCH_GREETING = 0 };

static size_t task, nr_tasks;

static void must(pami_result_t result)
{
	char text[256] = "";

	if (result == PAMI_SUCCESS)
		return;
	PAMI_Error_text(text, sizeof(text));
	fprintf(stderr, "hello: %s\n", text);
	exit(1);
}

/* Runs inside PAMI_Context_advance(). A message as short as ours comes with its data. */
static void on_greeting(pami_context_t context, void *cookie, const void *header,
			size_t header_size, const void *data, size_t data_size,
			pami_endpoint_t origin, pami_recv_t *recv)
{
	bool *greeted = cookie;

	printf("task %zu of %zu got \"%.*s\"\n", task, nr_tasks, (int)data_size,
	       (const char *)data);
	*greeted = true;
}

static void on_delivered(pami_context_t context, void *cookie, pami_result_t result)
{
	bool *delivered = cookie;

	must(result);
	*delivered = true;
}

static void greet_next_task(pami_client_t client, pami_context_t context)
{
	pami_dispatch_callback_function handler = { .p2p = on_greeting };
	pami_dispatch_hint_t hints = { .recv_immediate = PAMI_HINT_ENABLE };
	bool greeted = false, delivered = false;
	char text[64];
	pami_send_t message = {
		.send.dispatch = DISPATCH_GREETING,
		.events = { .remote_fn = on_delivered, .cookie = &delivered },
	};

	must(PAMI_Dispatch_set(context, DISPATCH_GREETING, handler, &greeted, hints));

	snprintf(text, sizeof(text), "hello from task %zu", task);
	message.send.data = (struct iovec){ .iov_base = text, .iov_len = strlen(text) };
	must(PAMI_Endpoint_create(client, (task + 1) % nr_tasks, 0, &message.send.dest));
	must(PAMI_Send(context, &message));

	/* Callbacks run only while we advance. PAMI_EAGAIN means that nothing happened yet. */
	while (!greeted || !delivered) {
		pami_result_t result = PAMI_Context_advance(context, 100);

		if (result != PAMI_EAGAIN)
			must(result);
	}
}

int main(void)
{
	pami_configuration_t job[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
	};
	pami_client_t client;
	pami_context_t context;

	must(PAMI_Client_create("hello", &client, NULL, 0));
	must(PAMI_Client_query(client, job, 2));
	task = job[0].value.intval;
	nr_tasks = job[1].value.intval;
	must(PAMI_Context_createv(client, NULL, 0, &context, 1));

	greet_next_task(client, context);

	must(PAMI_Context_destroyv(&context, 1));
	must(PAMI_Client_destroy(&client));
	return 0;
}
