// SPDX-License-Identifier: MIT
/* libpami as a plug-in. This program names none of its symbols, so nothing of it is linked in. */
#include <dlfcn.h>
#include <pamix.h>

#include "selftests/support/job.h"

static void *library;

static void *symbol(const char *name)
{
	void *address = dlsym(library, name);

	CHECK(address);
	return address;
}

#define CALL(function, ...) \
	CHECK_EQ(((__typeof__(function) *)symbol(#function))(__VA_ARGS__), PAMI_SUCCESS)

static void note_round(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, const void *data, size_t data_bytes,
		       pami_endpoint_t origin, pami_recv_t *recv)
{
	memcpy(cookie, header, sizeof(int));
}

static void greet_the_other_task(int round)
{
	pami_send_immediate_t send = { .header = { &round, sizeof(round) } };
	pami_dispatch_callback_function handler = { .p2p = note_round };
	pami_configuration_t id = { .name = PAMI_CLIENT_TASK_ID };
	pami_context_t context;
	pami_client_t client;
	int heard = 0;

	CALL(PAMI_Client_create, "plug-in", &client, NULL, 0);
	CALL(PAMI_Client_query, client, &id, 1);
	CALL(PAMI_Context_createv, client, NULL, 0, &context, 1);
	CALL(PAMI_Dispatch_set, context, 0, handler, &heard, (pami_dispatch_hint_t){ 0 });
	CALL(PAMI_Endpoint_create, client, !id.value.intval, 0, &send.dest);
	CALL(PAMI_Send_immediate, context, &send);
	while (!heard)
		CALL(PAMIX_Context_wait, context, 60);
	CHECK_EQ(heard, round);
	CALL(PAMI_Context_destroyv, &context, 1);
	CALL(PAMI_Client_destroy, &client);
}

JOB_TEST(the_library_is_loaded_closed_and_loaded_again, 2)
{
	const char *path = build_path("lib/libpami.so");

	CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
	for (int round = 1; round <= 2; round++) {
		library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
		CHECK(library);
		greet_the_other_task(round);
		CHECK_EQ(dlclose(library), 0);
		/* The engine wakes meanwhile, and its code must still be there. */
		usleep(30000);
	}
}

JOB_TEST_MAIN
