// SPDX-License-Identifier: MIT
/* Up to a limit of Documentation/limits.md a call works, and past it the refusal names the limit. */
#include <sys/resource.h>

#include "selftests/support/job.h"
#include "selftests/support/usage.h"
#include "selftests/support/waiting.h"

#define CHECK_REFUSED(call, result, words) (CHECK_RESULT(call, result), check_error_says(words))

static const char *name_of(int number)
{
	static char name[16];

	snprintf(name, sizeof(name), "%d", number);
	return name;
}

JOB_TEST(clients_of_a_task, 1)
{
	pami_client_t client, extra;

	for (int i = 0; i < 32; i++)
		CHECK_OK(PAMI_Client_create(name_of(i), &client, NULL, 0));
	CHECK_REFUSED(PAMI_Client_create("extra", &extra, NULL, 0), PAMI_ERROR, "32 clients");
	CHECK_OK(PAMI_Client_destroy(&client));
	CHECK_OK(PAMI_Client_create("extra", &extra, NULL, 0));
}

/* Task 1 never comes to these, so each stays. */
JOB_TEST(clients_of_a_node, 2)
{
	pami_client_t client;

	task_start(1);
	for (int i = 1; task.id == 0 && i < 255; i++) {
		CHECK_OK(PAMI_Client_create(name_of(i), &client, NULL, 0));
		CHECK_OK(PAMI_Client_destroy(&client));
	}
	if (task.id == 0)
		CHECK_REFUSED(PAMI_Client_create("extra", &client, NULL, 0), PAMI_ERROR,
			      "255 clients");
	task_finish();
}

JOB_TEST(contexts_and_dispatch_ids, 1)
{
	pami_dispatch_callback_function handler = { .p2p = count_message };
	pami_context_t contexts[65];

	task_start(0);
	CHECK_REFUSED(PAMI_Context_createv(task.client, NULL, 0, contexts, 65), PAMI_INVAL,
		      "1 to 64");
	task_create_contexts(64);
	CHECK_OK(PAMI_Dispatch_set(task.context, 251, handler, NULL, NO_HINTS));
	CHECK_REFUSED(PAMI_Dispatch_set(task.context, 252, handler, NULL, NO_HINTS), PAMI_INVAL,
		      "limit of 251");
}

JOB_TEST(l2_words, 1)
{
	uint64_t *words, *extra;

	task_start(1);
	CHECK_REFUSED(PAMIX_L2_alloc(task.client, "large", 128 * MIB, &words), PAMI_ENOMEM,
		      "less than 1 GiB");
	for (int i = 0; i < 1024; i++)
		CHECK_OK(PAMIX_L2_alloc(task.client, name_of(i), 1, &words));
	CHECK_REFUSED(PAMIX_L2_alloc(task.client, "extra", 1, &extra), PAMI_ENOMEM, "1024 keys");
	CHECK_OK(PAMIX_L2_free(task.client, words));
	CHECK_OK(PAMIX_L2_alloc(task.client, "extra", 1, &extra));
}

/* Task 1 comes when task 0 has been to them all. */
JOB_TEST(any_number_of_geometries_may_wait_for_members, 2)
{
	pami_geometry_t geometry;
	size_t created = 0;

	task_start(1);
	if (task.id == 1)
		task_barrier();
	for (unsigned int id = 1; id <= 5000; id++)
		CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, &geometry, NULL, id,
						       (pami_task_t[]){ 0, 1 }, 2, task.context,
						       count_event, &created));
	if (task.id == 0)
		task_barrier();
	ADVANCE_UNTIL(created == 5000);
	task_finish();
}

JOB_TEST(shared_memory, 1)
{
	void *memory;

	task_start(1);
	CHECK_REFUSED(PAMIX_Memory_alloc(task.client, 33 * MIB * MIB, &memory), PAMI_ENOMEM,
		      "do not fit in this task's");
}

JOB_TEST(file_size, 1)
{
	pami_context_t contexts[2];

	set_limit(RLIMIT_FSIZE, 3 * MIB);
	task_start(0);
	CHECK_REFUSED(PAMI_Context_createv(task.client, NULL, 0, contexts, 2), PAMI_ENOMEM,
		      "raise 'ulimit -f' from 3072 KiB");
	task_create_contexts(1);
}

JOB_TEST_MAIN
