// SPDX-License-Identifier: MIT
/* A task's ports, and those who call them. */
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "selftests/net/sockets.h"
#include "selftests/support/job.h"
#include "selftests/support/random.h"
#include "selftests/support/waiting.h"

#define NODES_TEST(name, nr_tasks, nodes)                     \
	TEST(name)                                            \
	{                                                     \
		setenv("SELFTEST_NODES", nodes, 1);           \
		ASSERT_EQ(0, job_run(#name, nr_tasks, NULL)); \
	}                                                     \
	JOB_BODY(name)

static bool has_loaded(const char *library)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	bool found = false;
	char line[1024];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps))
		found |= !!strstr(line, library);
	fclose(maps);
	return found;
}

NODES_TEST(one_node_loads_no_link_and_opens_no_port, 2, "1")
{
	task_start(1);
	CHECK_EQ(task_sum(1), 2);
	CHECK(!has_loaded("/ofi.so") && !has_loaded("/verbs.so"));
	CHECK_EQ(each_socket(LISTENERS, NULL), 0);
	task_finish();
}

/* Some say nothing, and stay. */
static void call_as_strangers(int listener)
{
	struct sockaddr_storage address = { 0 };
	socklen_t bytes = sizeof(address);
	uint64_t noise[64];
	struct rng rng;

	CHECK_EQ(getsockname(listener, (struct sockaddr *)&address, &bytes), 0);
	rng_seed(&rng, test_seed());
	for (int call = 0; call < 12; call++) {
		int fd = socket(address.ss_family, SOCK_STREAM, 0);

		for (size_t i = 0; i < ARRAY_LENGTH(noise); i++)
			noise[i] = rng_next(&rng);
		CHECK(fd >= 0 && !connect(fd, (struct sockaddr *)&address, bytes));
		if (call % 3 == 0)
			continue;
		CHECK(send(fd, noise, rng_below(&rng, sizeof(noise)), MSG_NOSIGNAL) >= 0);
		if (call % 3 == 1)
			close(fd);
	}
}

/* libfabric's tcp provider does not free what it has for callers that stay silent. */
TEST(strangers_harm_nothing)
{
	setenv("SELFTEST_NODES", "3", 1);
	ASSERT_EQ(0, job_run("among_strangers", 3, "LSAN_OPTIONS=detect_leaks=0"));
}

JOB_BODY(among_strangers)
{
	task_start(1);
	CHECK(has_loaded("/ofi.so") || has_loaded("/verbs.so"));
	for (int round = 0; round < 2; round++) {
		CHECK(each_socket(LISTENERS, call_as_strangers) > 0);
		task_linger();
		CHECK_EQ(task_sum(task.id), 3);
	}
	task_finish();
}

NODES_TEST(a_call_that_finds_no_descriptor_is_taken_later, 2, "2")
{
	size_t greeted = 0;
	struct rlimit files;
	uint64_t *turn;

	task_start(0);
	turn = task_shared_words(1);
	task_create_contexts(1);
	set_handler(task.context, 0, count_message, &greeted, NO_HINTS);
	if (task.id == 0) {
		COMPUTE_UNTIL(mu_l2_load(turn) == 1);
		CHECK_OK(send_header(task.context, 1, 0, NULL, 0));
		task_linger();
		mu_l2_store(turn, 2);
	} else {
		CHECK_EQ(getrlimit(RLIMIT_NOFILE, &files), 0);
		CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, files.rlim_max }), 0);
		mu_l2_store(turn, 1);
		COMPUTE_UNTIL(mu_l2_load(turn) == 2);
		CHECK_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
		STEP_UNTIL(step_blocking, greeted);
	}
	task_finish();
}

JOB_TEST_MAIN
