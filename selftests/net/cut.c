// SPDX-License-Identifier: MIT
/* The cable between two nodes is pulled while data flows. */
#include "selftests/net/sockets.h"
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

static size_t done, failed;

static void count_result(pami_context_t context, void *cookie, pami_result_t result)
{
	if (result == PAMI_SUCCESS) {
		done++;
		return;
	}
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says(task.id ? "task 0" : "task 1");
	failed++;
}

/* Only guests have a cable. */
static bool run_in_guest(const char *command)
{
	if (!getenv("MU_VM_SHARED"))
		return false;
	/* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): it is a constant. */
	CHECK_EQ(system(command), 0);
	return true;
}

JOB_TEST_WITH(both_ends_of_a_cut_link_name_the_other, 2, "SOFTMU_NET_TIMEOUT=3")
{
	static char ours[MIB], offered[MIB];
	pami_get_simple_t get = { .rma = { .bytes = MIB, .done_fn = count_result } };
	uint64_t *nr_failed;

	task_start(1);
	nr_failed = task_shared_words(1);
	get.rma.dest = !task.id;
	get.addr.local = ours;
	for (pami_task_t id = 0; id < 2; id++) {
		void *address = task_address_in(id, offered);

		if (id != task.id)
			get.addr.remote = address;
	}
	while (!failed) {
		size_t before = done;
		pami_result_t result = PAMI_Get(task.context, &get);

		if (result != PAMI_SUCCESS)
			count_result(task.context, NULL, result);
		if (task.id == 1 && before == 1 && !run_in_guest("busybox ip link set eth0 down"))
			CHECK(each_socket(LINES | DATA_CONNECTIONS, deafen) >= 2);
		STEP_UNTIL(step_blocking, failed || done > before);
	}
	mu_l2_store_add(nr_failed, 1);
	COMPUTE_UNTIL(mu_l2_load(nr_failed) == 2);
	/* The launcher needs it to hear how we ended. */
	if (task.id == 1)
		run_in_guest("busybox ip link set eth0 up");
}

JOB_TEST_MAIN
