// SPDX-License-Identifier: MIT
/* Sockets that fail while both tasks live, and ports that outlive their task. Over TCP. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "selftests/net/sockets.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

#define PAIR_TEST(name)                                                                   \
	TEST(name)                                                                        \
	{                                                                                 \
		setenv("SELFTEST_NODES", "2", 1);                                         \
		ASSERT_EQ(0, job_run(#name, 2, "SOFTMU_NET=ofi SOFTMU_NET_TIMEOUT=2"));   \
	}                                                                                 \
	JOB_BODY(name)

static size_t done, failed, deaths;

static void count_result(pami_context_t context, void *cookie, pami_result_t result)
{
	if (result != PAMI_SUCCESS)
		check_error_says("task 1");
	done += result == PAMI_SUCCESS;
	failed += result != PAMI_SUCCESS;
}

static void count_death(pami_context_t context, void *cookie, pami_task_t dead)
{
	CHECK_EQ(dead, !task.id);
	deaths++;
}

static void send_to_task_1(void)
{
	pami_send_t send = { .send.dest = 1, .events.remote_fn = count_result };

	CHECK_OK(PAMI_Send(task.context, &send));
}

/* Returns two shared words. The tasks have not talked yet. */
static uint64_t *start_apart(size_t *received)
{
	uint64_t *words;

	task_start(0);
	words = task_shared_words(2);
	task_create_contexts(1);
	set_handler(task.context, 0, count_message, received, NO_HINTS);
	return words;
}

PAIR_TEST(a_data_connection_that_loses_frames_is_given_up)
{
	size_t received = 0;
	uint64_t *deaf = start_apart(&received);

	CHECK_OK(PAMIX_Context_on_death(task.context, count_death, NULL));
	task_barrier();
	if (task.id == 0) {
		STEP_UNTIL(step_polling, mu_l2_load(deaf));
		send_to_task_1();
		STEP_UNTIL(step_blocking, failed);
	} else {
		CHECK(each_socket(DATA_CONNECTIONS, deafen) > 0);
		mu_l2_store(deaf, 1);
	}
	STEP_UNTIL(step_blocking, deaths);
	CHECK(!received && !done);
}

static void hang_up(int fd)
{
	CHECK_EQ(shutdown(fd, SHUT_RDWR), 0);
}

/* Returns whether @owner has been stopped with a part of the bytes still to send. */
static bool stop_in_mid_get(pid_t owner, pami_get_simple_t *get)
{
	volatile char *first = get->addr.local;

	done = 0;
	*first = 0;
	CHECK_OK(PAMI_Get(task.context, get));
	STEP_UNTIL(step_polling, *first);
	CHECK_EQ(kill(owner, SIGSTOP), 0);
	task_linger();
	if (done)
		CHECK_EQ(kill(owner, SIGCONT), 0);
	return !done;
}

PAIR_TEST(a_get_that_has_failed_writes_no_more)
{
	pami_get_simple_t get = { .rma = { 1, .bytes = 64 * MIB, .done_fn = count_result } };
	uint64_t *finished = start_apart(NULL);
	pid_t owner = getpid();
	void *buffer;

	CHECK_OK(PAMIX_Context_on_death(task.context, count_death, NULL));
	CHECK_OK(PAMIX_Memory_alloc(task.client, get.rma.bytes, &buffer));
	memset(buffer, (int)task.id, get.rma.bytes);
	get.addr = (pami_rma_addr_t){ buffer, task_address_in(1, buffer) };
	task_broadcast(1, &owner, sizeof(owner));
	if (task.id == 1) {
		STEP_UNTIL(step_blocking, deaths);
		mu_l2_store(finished, 1);
		return;
	}
	for (int tries = 0; !stop_in_mid_get(owner, &get); tries++)
		CHECK(tries < 20);
	CHECK_EQ(each_socket(LINES, hang_up), 1);
	STEP_UNTIL(step_blocking, failed);
	pattern_fill(buffer, get.rma.bytes, 7);
	CHECK_EQ(kill(owner, SIGCONT), 0);
	ADVANCE_UNTIL(mu_l2_load(finished));
	task_linger();
	CHECK(pattern_matches(buffer, get.rma.bytes, 7));
}

struct ports {
	uint64_t pid, count;
	struct sockaddr_storage addresses[8];
};

static struct ports *ports;

static void note_port(int fd)
{
	socklen_t bytes = sizeof(ports->addresses[0]);

	CHECK(ports->count < ARRAY_LENGTH(ports->addresses));
	CHECK(!getsockname(fd, (struct sockaddr *)&ports->addresses[ports->count++], &bytes));
}

/* Returns in both once task 1 has published its ports. */
static void start_with_ports(size_t *received)
{
	task_start(0);
	ports = (struct ports *)task_shared_words(sizeof(*ports) / sizeof(uint64_t));
	task_create_contexts(1);
	set_handler(task.context, 0, count_message, received, NO_HINTS);
	if (task.id == 1) {
		each_socket(LISTENERS, note_port);
		mu_l2_store(&ports->pid, getpid());
	}
	COMPUTE_UNTIL(mu_l2_load(&ports->pid));
}

/* The stranger gets the first two: libfabric's, and the one that takes calls. */
PAIR_TEST(a_call_to_a_port_that_a_silent_stranger_has_taken_fails)
{
	start_with_ports(NULL);
	if (task.id == 1)
		return;
	for (int i = 0; i < 2; i++) {
		const struct sockaddr_storage *address = &ports->addresses[i];
		int fd = socket(address->ss_family, SOCK_STREAM, 0);

		COMPUTE_UNTIL(!bind(fd, (const struct sockaddr *)address, sizeof(*address)));
		CHECK_EQ(listen(fd, 8), 0);
	}
	send_to_task_1();
	STEP_UNTIL(step_blocking, failed);
}

static void stop_task_1_past_the_timeout(void)
{
	CHECK_EQ(kill((pid_t)ports->pid, SIGSTOP), 0);
	usleep(100000);
	done = 0;
	send_to_task_1();
	for (double end = seconds_now() + 3.5; seconds_now() < end;)
		PAMIX_Context_wait(task.context, 0.1);
	CHECK(!done && !failed);
	CHECK_EQ(kill((pid_t)ports->pid, SIGCONT), 0);
	STEP_UNTIL(step_blocking, done);
}

/* Before the first call, and with a frame on its way. */
PAIR_TEST(a_stopped_task_is_as_silent_but_is_waited_for)
{
	size_t received = 0;

	start_with_ports(&received);
	for (int round = 0; task.id == 0 && round < 2; round++)
		stop_task_1_past_the_timeout();
	STEP_UNTIL(step_blocking, task.id == 0 || received == 2);
	task_finish();
}

JOB_TEST_MAIN
