// SPDX-License-Identifier: MIT
/* What only happens between nodes: credits, strangers and the loss of a peer. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/random.h"
#include "selftests/support/waiting.h"

#define NODES_TEST(name, nr_tasks, nodes, status)                                         \
	TEST(name)                                                                        \
	{                                                                                 \
		setenv("SELFTEST_NODES", nodes, 1);                                       \
		ASSERT_EQ(status, job_run_with("--keep-going", #name, nr_tasks, NULL));   \
	}                                                                                 \
	JOB_BODY(name)

#define KILLED	   (128 + SIGKILL)
#define BULK_BYTES (8 * MIB)

static size_t copied_bytes(void)
{
	return task_attribute(PAMIX_CLIENT_LINK_COPIED_BYTES).intval;
}

/* Calls @visit with the address of each IP socket on which this task listens. Returns how many. */
static int each_listener(void (*visit)(const struct sockaddr *address, socklen_t bytes))
{
	int count = 0;

	for (int fd = 0; fd < 256; fd++) {
		struct sockaddr_storage address = { 0 };
		socklen_t bytes = sizeof(address), flag_bytes = sizeof(int);
		int listens = 0;

		if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &flag_bytes) || !listens ||
		    getsockname(fd, (struct sockaddr *)&address, &bytes) ||
		    address.ss_family == AF_UNIX)
			continue;
		count++;
		if (visit)
			visit((struct sockaddr *)&address, bytes);
	}
	return count;
}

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

NODES_TEST(one_node_loads_no_link_and_opens_no_port, 2, "1", 0)
{
	task_start(1);
	CHECK_EQ(task_sum(1), 2);
	CHECK(!has_loaded("/ofi.so") && !has_loaded("/verbs.so"));
	CHECK_EQ(each_listener(NULL), 0);
	task_finish();
}

/* Some say nothing, and stay. */
static void call_as_strangers(const struct sockaddr *address, socklen_t bytes)
{
	uint64_t noise[64];
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int call = 0; call < 12; call++) {
		int fd = socket(address->sa_family, SOCK_STREAM, 0);

		for (size_t i = 0; i < ARRAY_LENGTH(noise); i++)
			noise[i] = rng_next(&rng);
		CHECK(fd >= 0 && !connect(fd, address, bytes));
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
		CHECK(each_listener(call_as_strangers) > 0);
		task_linger();
		CHECK_EQ(task_sum(task.id), 3);
	}
	task_finish();
}

NODES_TEST(a_call_that_finds_no_descriptor_is_taken_later, 2, "2", 0)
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

static size_t arrived;

static void check_order(pami_context_t context, void *cookie, const void *header,
			size_t header_bytes, const void *data, size_t data_bytes,
			pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK(pattern_matches(header, header_bytes, arrived));
	arrived++;
}

/* A stopped task is not dead, and takes no more than its buffers hold. */
NODES_TEST(credits_stop_the_flood_of_a_stopped_receiver, 2, "2", 0)
{
	enum { COUNT = 20000, BYTES = 256, CREDITS = 256 };
	uint64_t *stopping;
	char message[BYTES];
	pid_t receiver = getpid();
	size_t before, fenced = 0;

	task_start(1);
	set_handler(task.context, 0, check_order, NULL, NO_HINTS);
	stopping = task_shared_words(1);
	task_broadcast(1, &receiver, sizeof(receiver));
	task_barrier();
	if (task.id == 1) {
		mu_l2_store(stopping, 1);
		ADVANCE_UNTIL(arrived == COUNT);
	} else {
		ADVANCE_UNTIL(mu_l2_load(stopping));
		CHECK_EQ(kill(receiver, SIGSTOP), 0);
		usleep(100000);
		before = copied_bytes();
		for (size_t i = 0; i < COUNT; i++) {
			pattern_fill(message, BYTES, i);
			CHECK_OK(send_header(task.context, 1, 0, message, BYTES));
		}
		CHECK_OK(PAMI_Fence_all(task.context, count_event, &fenced));
		task_linger();
		CHECK(copied_bytes() - before < (size_t)CREDITS * BYTES && !fenced);
		CHECK_EQ(kill(receiver, SIGCONT), 0);
		STEP_UNTIL(step_blocking, fenced);
	}
	task_finish();
}

static size_t failures, deaths;

static void count_loss(pami_context_t context, void *cookie, pami_result_t result)
{
	if (result == PAMI_SUCCESS && cookie) {
		++*(size_t *)cookie;
		return;
	}
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says("task 1 has died");
	failures++;
}

static void count_death(pami_context_t context, void *cookie, pami_task_t dead)
{
	CHECK_EQ(dead, 1);
	deaths++;
}

/* Its child would keep the sockets open, if the library did not close them there. */
NODES_TEST(a_peer_killed_in_mid_transfer_is_named, 3, "3", KILLED)
{
	static char buffer[BULK_BYTES];
	size_t done = 0, started = 0, greeted = 0;
	pami_get_simple_t get = { .rma = { 1, .bytes = BULK_BYTES, &done, count_loss } };
	pami_xfer_t barrier = { .cb_done = count_loss };
	uint64_t *words;

	task_start(1);
	set_handler(task.context, 0, count_message, &greeted, NO_HINTS);
	CHECK_OK(PAMIX_Context_on_death(task.context, count_death, NULL));
	words = task_shared_words(2);
	get.addr = (pami_rma_addr_t){ buffer, task_address_in(1, buffer) };
	task_barrier();
	if (task.id == 1) {
		if (!fork()) {
			COMPUTE_UNTIL(mu_l2_load(&words[1]) == 2);
			_exit(0);
		}
		ADVANCE_UNTIL(mu_l2_load(&words[0]) >= 4);
		raise(SIGKILL);
	}
	while (!failures && !deaths) {
		if (PAMI_Get(task.context, &get) != PAMI_SUCCESS)
			break;
		started++;
		mu_l2_store_add(&words[0], 1);
		STEP_UNTIL(step_blocking, done + failures == started);
	}
	STEP_UNTIL(step_blocking, deaths);
	failures = 0;
	barrier.algorithm = task.barrier;
	CHECK_OK(PAMI_Collective(task.context, &barrier));
	CHECK_OK(send_header(task.context, 2 - task.id, 0, NULL, 0));
	STEP_UNTIL(step_blocking, failures && greeted);
	mu_l2_store_add(&words[1], 1);
}

JOB_TEST_MAIN
