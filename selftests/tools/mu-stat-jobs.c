// SPDX-License-Identifier: MIT
/* mu-stat on real jobs with known traffic. Task 0 sends and looks; task 1 advances when told to. */
#include <softmu/layout.h>

#include "selftests/support/task.h"
#include "selftests/tools/mu-stat.h"

#define CONTEXTS ".jobs[0].clients[] | select(.name == \"selftest\").contexts"
#define SENDER	 CONTEXTS "[] | select(.task == 0 and .context == 0)"
/* The second context, which collectives leave alone. */
#define RECEIVER CONTEXTS "[] | select(.task == 1 and .context == 1)"

enum { DISPATCH = 5, MESSAGE_BYTES = 8 };

static struct signals {
	uint64_t resting, orders, wanted, obeyed;
} * signals;

static size_t received;
static uint64_t own_words[8], *target_words;

static void obey(void)
{
	for (uint64_t order = 1;; order++) {
		COMPUTE_UNTIL(mu_l2_load(&signals->orders) == order);
		if (!signals->wanted)
			return;
		ADVANCE_UNTIL(received == signals->wanted);
		mu_l2_store(&signals->obeyed, order);
	}
}

/* Has task 1 advance until it has @total messages; 0 lets it finish. */
static void order_receipt(uint64_t total)
{
	uint64_t order = signals->orders + 1;

	if (signals->orders && !signals->wanted)
		return;
	signals->wanted = total;
	mu_l2_store(&signals->orders, order);
	ADVANCE_UNTIL(!total || mu_l2_load(&signals->obeyed) == order);
}

static void run_scene(void (*scene)(void))
{
	task_start(2);
	set_handler(task.context, DISPATCH, count_message, &received, NO_HINTS);
	set_handler(task.contexts[1], DISPATCH, count_message, &received, NO_HINTS);
	target_words = task_address_in(1, own_words);
	signals = (struct signals *)task_shared_words(sizeof(*signals) / sizeof(uint64_t));
	if (task.id == 0) {
		COMPUTE_UNTIL(mu_l2_load(&signals->resting));
		find_own_job();
		scene();
		order_receipt(0);
	} else {
		mu_l2_store(&signals->resting, 1);
		obey();
	}
	task_finish();
}

static void send_messages(size_t count)
{
	static char text[MESSAGE_BYTES + 1] = "message0";

	for (size_t i = 0; i < count; i++, text[MESSAGE_BYTES - 1]++)
		CHECK_OK(send_header(task.context, endpoint_of(1, 1), DISPATCH, text,
				     MESSAGE_BYTES));
}

static void look_at_the_job(void)
{
	pami_configuration_t shared = { .name = PAMIX_CONTEXT_SHARED_BYTES };
	char expected[64];
	uint64_t *words;

	expect_json("", ".jobs[] | [.name, .size, (.tasks[] | .state, .name)]",
		    "[mu-stat-jobs,2,running,mu-stat-jobs,running,mu-stat-jobs]");
	expect_json("", ".jobs[].backing", task_attribute(PAMIX_CLIENT_BACKING).chararray);
	expect_json("", CONTEXTS " | map([.task, .context, .state])",
		    "[[0,0,open],[0,1,open],[1,0,open],[1,1,open]]");
	CHECK_OK(PAMI_Context_query(task.context, &shared, 1));
	snprintf(expected, sizeof(expected), "%zu", shared.value.intval);
	expect_json("", RECEIVER ".shared_bytes", expected);

	CHECK_OK(PAMIX_L2_alloc(task.client, "tickets", 1024, &words));
	mu_l2_store(&words[3], 42);
	mu_l2_store(&words[1023], 1);
	expect_json("dump atomic tickets", "[.client, .words, .entries[][]]",
		    "[0,1024,3,0x2a,1023,0x1]");
	CHECK_OK(PAMIX_L2_free(task.client, words));
	expect_json("", "[.jobs[].clients[].atomics[] | select(.name == \"tickets\")]", "[]");
}

JOB_TEST(tasks_contexts_and_atomic_pages, 2)
{
	run_scene(look_at_the_job);
}

static void look_at_packets(void)
{
	send_messages(3);
	expect_rows("--task 1", "reception.* 3 ", "reception 1024 128 KiB 0 3 3 0 0 B 0 -");
	expect_json("dump 1.1 reception", ".entries[] | [.state, .origin.task, .dispatch, .header]",
		    "[waiting,0,5,6d65737361676530]\n[waiting,0,5,6d65737361676531]\n"
		    "[waiting,0,5,6d65737361676532]");
	order_receipt(3);
	expect_json("", RECEIVER ".reception | [.head, .tail, .waiting, .packets, .bytes]",
		    "[3,3,0,3,24]");
	send_messages(1);
	expect_rows("dump 1.1 reception --received 1", "origin|[|]",
		    "2 received message origin=0.0 dispatch=5 header_bytes=8 data_bytes=0\n"
		    "header 6d 65 73 73 61 67 65 32 |message2|\n"
		    "3 waiting message origin=0.0 dispatch=5 header_bytes=8 data_bytes=0\n"
		    "header 6d 65 73 73 61 67 65 33 |message3|");
	order_receipt(4);
}

JOB_TEST(packets_wait_and_are_received, 2)
{
	run_scene(look_at_packets);
}

static void look_at_a_full_lane(void)
{
	/* Enough to earn a lane. */
	send_messages(100);
	order_receipt(100);
	send_messages(MU_FIFO_SLOTS + 10);
	task_linger();
	expect_json("", RECEIVER ".lanes[] | select(.owner) | [.owner.task, .waiting, .stalls]",
		    "[0,1024,1]");
	expect_json("dump 1.1 reception -r 1", ".entries[] | [.kind, .lane]", "[lane-open,0]");
	expect_json("dump 0 injection",
		    ".backlog, (.entries[] | [.kind, .dest[], .dispatch, .header_bytes])",
		    "10\n[memory-fifo,1,1,5,8]");
	expect_json("watch -i 0.01 -n 1", ".jobs[] | [.fill, .waiting, .backlog]", "[1,1024,10]");
	order_receipt(100 + MU_FIFO_SLOTS + 10);
	expect_json("", SENDER ".injection | [.waiting, .backlog, .executed]", "[0,0,10]");
}

JOB_TEST(descriptors_wait_behind_a_full_lane, 2)
{
	run_scene(look_at_a_full_lane);
}

/* Reads running totals until they are @expected. The reports end if they never are. */
static void await_totals(FILE *watch, const char *expected)
{
	char line[256] = "";

	while (strcmp(line, expected) != 0) {
		if (!fgets(line, sizeof(line), watch)) {
			fprintf(stderr, "the totals were %s and not %s", line, expected);
			exit(1);
		}
	}
}

static void watch_messages(void)
{
	FILE *watch;

	send_messages(100);
	order_receipt(100);
	watch = start_command("$STAT watch --json --interval 0.1 --count 300 | jq -cn --unbuffered "
			      "'foreach (inputs.jobs[0].contexts[] | select(.task + .context == 2))"
			      " as $c ([0, 0, 0]; "
			      "[.[0] + $c.packets, .[1] + $c.bytes.lane, .[2] + $c.bytes.fifo])'");
	await_totals(watch, "[0,0,0]\n");
	send_messages(500);
	order_receipt(600);
	await_totals(watch, "[500,4000,0]\n");
	pclose(watch);
}

JOB_TEST(watch_counts_what_moves, 2)
{
	run_scene(watch_messages);
}

/* With no engine, nobody serves a task that computes. */
static void look_at_requests(void)
{
	uint64_t addend = 7, source[8] = { 0x11 };
	size_t done = 0;
	pami_rmw_t rmw = {
		.dest = endpoint_of(1, 1), .cookie = &done, .done_fn = count_event,
		.remote = target_words, .value = &addend,
		.operation = PAMI_ATOMIC_ADD, .type = PAMI_TYPE_UNSIGNED_LONG_LONG,
	};
	pami_put_simple_t put = {
		.rma = { .dest = rmw.dest, .bytes = sizeof(source), .cookie = &done },
		.addr = { .local = source, .remote = target_words },
		.put.rdone_fn = count_event,
	};
	char expected[128];

	CHECK_OK(PAMI_Rmw(task.context, &rmw));
	CHECK_OK(PAMI_Put(task.context, &put));
	snprintf(expected, sizeof(expected), "[atomic,%p,add,0x7,]\n[put,%p,null,null,1100]",
		 (void *)target_words, (void *)target_words);
	expect_json("dump 1.1 service -b 2", ".entries[] | [.kind, .target, .op, .value, .data]",
		    expected);
	expect_json("", SENDER ".copied_bytes.streamed", "64");
	order_receipt(0);
	ADVANCE_UNTIL(done == 2);
}

JOB_TEST_WITH(requests_wait_in_the_service_fifo, 2, "SOFTMU_ENGINE=off")
{
	run_scene(look_at_requests);
}

JOB_TEST_MAIN
