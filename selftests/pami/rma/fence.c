// SPDX-License-Identifier: MIT
/*
 * Fences. Operations have no callbacks and land in atomic pages, where the origin sees at once
 * whether a fence has told the truth.
 */
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { NR_TASKS = 3, BULK_BYTES = 300 * 1024 };

/* What one target has had from task 0. */
struct mailbox {
	uint64_t handled;
	uint64_t added;
	char put[BULK_BYTES];
	char received[BULK_BYTES];
};

static struct target {
	struct mailbox *seen; /* as mapped here */
	struct mailbox *remote; /* as mapped by its owner */
	char *constant; /* the owner's address of a pattern to get */
	char got[BULK_BYTES];
	size_t put_bytes, got_bytes, sent_bytes, nr_sent, nr_added;
} targets[NR_TASKS];

static char source[BULK_BYTES];
static uint64_t source_seed;

static void receive(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		    const void *data, size_t data_bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct mailbox *mailbox = targets[task.id].seen;

	if (recv)
		recv->addr = mailbox->received;
	else
		memcpy(mailbox->received, data, data_bytes);
	mu_l2_store_add(&mailbox->handled, 1);
}

static void start(void)
{
	static char constant[BULK_BYTES];

	task_start(1);
	pattern_fill(constant, sizeof(constant), task.id);
	for (pami_task_t id = 0; id < NR_TASKS; id++) {
		targets[id].seen =
			(void *)task_shared_words(sizeof(struct mailbox) / sizeof(uint64_t));
		targets[id].remote = task_address_in(id, targets[id].seen);
		targets[id].constant = task_address_in(id, constant);
	}
	set_handler(task.context, 0, receive, NULL, NO_HINTS);
}

static void start_transfers(pami_task_t id, struct rng *rng)
{
	struct target *target = &targets[id];
	pami_put_simple_t put = { .rma.dest = id, .addr = { source, target->remote->put } };
	pami_get_simple_t get = { .rma.dest = id, .addr = { target->got, target->constant } };

	target->put_bytes = put.rma.bytes = rng_below(rng, 2) ? random_size(rng, BULK_BYTES) : 0;
	target->got_bytes = get.rma.bytes = rng_below(rng, 2) ? random_size(rng, BULK_BYTES) : 0;
	memset(target->got, 0, target->got_bytes);
	if (target->put_bytes)
		CHECK_OK(PAMI_Put(task.context, &put));
	if (target->got_bytes)
		CHECK_OK(PAMI_Get(task.context, &get));
}

/* A random choice of the kinds, so that no slow one always covers for the others. */
static void start_operations(pami_task_t id, struct rng *rng)
{
	struct target *target = &targets[id];
	uint64_t one = 1;
	pami_send_t send = { .send = { .data.iov_base = source, .dest = id } };
	pami_rmw_t add = { id, .remote = &target->remote->added, .value = &one,
			   .operation = PAMI_ATOMIC_ADD, .type = PAMI_TYPE_UNSIGNED_LONG_LONG };

	start_transfers(id, rng);
	for (size_t left = rng_below(rng, 2) * random_size(rng, 64); left;
	     left--, target->nr_added++)
		CHECK_OK(PAMI_Rmw(task.context, &add));
	for (size_t left = rng_below(rng, 2) * random_size(rng, 64); left;
	     left--, target->nr_sent++)
		CHECK_OK(send_header(task.context, id, 0, NULL, 0));
	target->sent_bytes = send.send.data.iov_len = rng_below(rng, 2) ?
							      random_size(rng, BULK_BYTES) :
							      0;
	if (target->sent_bytes) {
		CHECK_OK(PAMI_Send(task.context, &send));
		target->nr_sent++;
	}
}

static void check_complete(pami_task_t id)
{
	const struct target *target = &targets[id];

	CHECK_EQ(mu_l2_load(&target->seen->handled), target->nr_sent);
	CHECK_EQ(mu_l2_load(&target->seen->added), target->nr_added);
	CHECK(pattern_matches(target->seen->put, target->put_bytes, source_seed));
	CHECK(pattern_matches(target->seen->received, target->sent_bytes, source_seed));
	CHECK(pattern_matches(target->got, target->got_bytes, id));
}

static void fence_one_round(struct rng *rng)
{
	size_t done[NR_TASKS] = { 0 };
	bool all = rng_below(rng, 2);

	source_seed = rng_next(rng);
	pattern_fill(source, sizeof(source), source_seed);
	for (pami_task_t id = 0; id < NR_TASKS; id++) {
		start_operations(id, rng);
		if (!all)
			CHECK_OK(PAMI_Fence_endpoint(task.context, count_event, &done[id], id));
	}
	if (all)
		CHECK_OK(PAMI_Fence_all(task.context, count_event, &done[0]));
	CHECK_EQ(done[0] + done[1] + done[2], 0);
	for (pami_task_t id = 0; id < NR_TASKS; id++) {
		ADVANCE_UNTIL(done[all ? 0 : id] == 1);
		check_complete(id);
	}
}

JOB_TEST(a_fence_covers_all_that_came_before, NR_TASKS)
{
	struct rng rng = rng_for(0);

	start();
	CHECK_OK(PAMI_Fence_begin(task.context));
	for (size_t round = 0; task.id == 0 && round < scaled(640); round++)
		fence_one_round(&rng);
	CHECK_OK(PAMI_Fence_end(task.context));
	task_finish();
}

JOB_TEST(a_fence_waits_for_its_own_targets_alone, NR_TASKS)
{
	size_t paused = 0, running = 0, all = 0;
	uint64_t *resume, *has_paused;

	start();
	resume = task_shared_words(2);
	has_paused = resume + 1;
	if (task.id == 0) {
		/* Until then task 1 may still be advancing in a barrier, and take the message. */
		ADVANCE_UNTIL(mu_l2_load(has_paused));
		CHECK_OK(send_header(task.context, 1, 0, NULL, 0));
		CHECK_OK(send_header(task.context, 2, 0, NULL, 0));
		CHECK_OK(PAMI_Fence_endpoint(task.context, count_event, &paused, 1));
		CHECK_OK(PAMI_Fence_all(task.context, count_event, &all));
		CHECK_OK(PAMI_Fence_endpoint(task.context, count_event, &running, 2));
		ADVANCE_UNTIL(running);
		task_linger();
		CHECK_EQ(paused + all, 0);
		mu_l2_store(resume, 1);
		ADVANCE_UNTIL(paused && all);
	} else if (task.id == 1) {
		mu_l2_store(has_paused, 1);
		COMPUTE_UNTIL(mu_l2_load(resume));
	}
	task_finish();
}

TEST(a_fence_with_nothing_to_wait_for_completes_in_an_advance)
{
	size_t done = 0;

	task_start(1);
	CHECK_OK(PAMI_Fence_all(task.context, count_event, &done));
	CHECK_OK(PAMI_Fence_endpoint(task.context, count_event, &done, 0));
	EXPECT_EQ(0, done);
	ADVANCE_UNTIL(done == 2);
	task_finish();
}

JOB_TEST_MAIN
