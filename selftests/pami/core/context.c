// SPDX-License-Identifier: MIT
/* Contexts: many of them, late ones, their threads and locks, and what an advance returns. */
#include <pthread.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

enum { NR_THREADS = 4 };

static struct traffic *traffic[MAX_CONTEXTS];

static void open_all(message_sizer sizer)
{
	for (size_t i = 0; i < task.nr_contexts; i++)
		traffic[i] = traffic_open(i, sizer, NO_HINTS);
}

static void close_all(size_t received)
{
	for (size_t i = 0; i < task.nr_contexts; i++)
		traffic_close(traffic[i], received);
	task_finish();
}

static void in_threads(void *(*body)(void *index))
{
	pthread_t threads[NR_THREADS];
	size_t indexes[NR_THREADS];

	for (size_t i = 0; i < NR_THREADS; i++) {
		indexes[i] = i;
		CHECK_EQ(pthread_create(&threads[i], NULL, body, &indexes[i]), 0);
	}
	for (size_t i = 0; i < NR_THREADS; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

JOB_TEST(sixty_four_contexts_all_talk_to_all, 2)
{
	size_t reach = scaled(MAX_CONTEXTS);

	task_start(MAX_CONTEXTS);
	open_all(small_messages);
	for (size_t from = 0; from < MAX_CONTEXTS; from++) {
		for (size_t i = 0; i < 2 * reach; i++)
			traffic_send(traffic[from],
				     endpoint_of(i % 2, (from + i / 2) % MAX_CONTEXTS), 2);
	}
	close_all(4 * reach);
}

/* There is more than the FIFOs hold, so some waits at each end. */
JOB_TEST(messages_wait_for_a_context_that_does_not_exist_yet, 2)
{
	enum { NR_CONTEXTS = 3, COUNT = 200 };
	uint64_t *sent;

	task_start(0);
	sent = task_shared_words(1);
	if (task.id == 1)
		COMPUTE_UNTIL(mu_l2_load(sent));
	task_create_contexts(NR_CONTEXTS);
	open_all(mixed_messages);
	if (task.id == 0) {
		for (size_t i = 0; i < NR_CONTEXTS; i++)
			traffic_send(traffic[0], endpoint_of(1, i), COUNT);
		task_linger();
		mu_l2_store(sent, 1);
	}
	close_all(task.id == 1 ? COUNT : 0);
}

static void *talk_on_own_context(void *index)
{
	struct traffic *own = traffic[*(size_t *)index];
	size_t endpoints = task.nr_tasks * NR_THREADS, rounds = scaled(160);

	for (size_t i = 0; i < rounds * endpoints; i++) {
		traffic_send(own, endpoint_of(i / NR_THREADS % task.nr_tasks, i % NR_THREADS), 1);
		PAMI_Context_advance(own->context, 1);
	}
	ADVANCEV_UNTIL(&own->context, 1, own->received == rounds * endpoints && !own->unfinished);
	return NULL;
}

JOB_TEST(threads_use_their_own_contexts_without_locks, 2)
{
	task_start(NR_THREADS);
	open_all(mixed_messages);
	in_threads(talk_on_own_context);
	close_all(scaled(160) * task.nr_tasks * NR_THREADS);
}

static void *talk_under_the_lock(void *index)
{
	static size_t holders;

	for (size_t i = 0; i < scaled(2000); i++) {
		if (i % 2)
			CHECK_OK(PAMI_Context_lock(task.context));
		else
			COMPUTE_UNTIL(PAMI_Context_trylock(task.context) == PAMI_SUCCESS);
		CHECK_EQ(holders++, 0);
		traffic_send(traffic[0], !task.id, 1);
		/* Lets the others find the lock taken, even on one CPU. */
		if (i % 64 == 0)
			sched_yield();
		CHECK_EQ(--holders, 0);
		CHECK_OK(PAMI_Context_unlock(task.context));
		CHECK_OK(PAMI_Context_trylock_advancev(&task.context, 1, 1));
	}
	return NULL;
}

JOB_TEST(threads_share_a_context_by_its_lock, 2)
{
	task_start(1);
	open_all(small_messages);
	in_threads(talk_under_the_lock);
	close_all(NR_THREADS * scaled(2000));
}

static void *meet_the_first_context_locked(void *index)
{
	CHECK_RESULT(PAMI_Context_trylock(task.contexts[0]), PAMI_EAGAIN);
	CHECK_OK(PAMI_Context_trylock_advancev(task.contexts, 2, 10));
	return NULL;
}

TEST(trylock_advancev_skips_a_locked_context)
{
	size_t received[2] = { 0 };

	task_start(2);
	for (size_t i = 0; i < 2; i++) {
		set_handler(task.contexts[i], 0, count_message, &received[i], NO_HINTS);
		CHECK_OK(send_header(task.contexts[i], endpoint_of(0, i), 0, NULL, 0));
	}
	CHECK_OK(PAMI_Context_lock(task.contexts[0]));
	in_threads(meet_the_first_context_locked);
	EXPECT_EQ(0, received[0]);
	EXPECT_EQ(1, received[1]);
	CHECK_OK(PAMI_Context_unlock(task.contexts[0]));
	CHECK_OK(PAMI_Context_trylock_advancev(task.contexts, 2, 10));
	EXPECT_EQ(1, received[0]);
	task_finish();
}

static void check_advance_results(pami_result_t when_idle)
{
	size_t received = 0;

	task_start(2);
	set_handler(task.contexts[1], 0, count_message, &received, NO_HINTS);
	CHECK_RESULT(PAMI_Context_advance(task.context, 1), when_idle);
	CHECK_RESULT(PAMI_Context_advance(task.context, 100), when_idle);
	CHECK_RESULT(PAMI_Context_advancev(task.contexts, 2, 100), when_idle);
	CHECK_OK(PAMI_Context_trylock_advancev(task.contexts, 2, 100));

	CHECK_OK(send_header(task.contexts[1], endpoint_of(0, 1), 0, NULL, 0));
	CHECK_RESULT(PAMI_Context_advance(task.context, 100), when_idle);
	CHECK_EQ(received, 0);
	/* These end only because they stop at the first poll that does something. */
	CHECK_OK(PAMI_Context_advance(task.contexts[1], SIZE_MAX));
	CHECK_EQ(received, 1);
	CHECK_OK(send_header(task.contexts[1], endpoint_of(0, 1), 0, NULL, 0));
	CHECK_OK(PAMI_Context_advancev(task.contexts, 2, SIZE_MAX));
	CHECK_EQ(received, 2);
	CHECK_RESULT(PAMI_Context_advancev(task.contexts, 2, 1), when_idle);
	task_finish();
}

TEST(an_idle_advance_says_so)
{
	check_advance_results(PAMI_EAGAIN);
}

TEST(an_idle_advance_succeeds_on_request)
{
	setenv("SOFTMU_IDLE_SUCCESS", "on", 1);
	check_advance_results(PAMI_SUCCESS);
}

JOB_TEST(purge_and_resume_leave_a_peer_reachable, 2)
{
	pami_endpoint_t peer;

	task_start(1);
	open_all(small_messages);
	peer = !task.id;
	for (size_t round = 1; round <= 2; round++) {
		traffic_send(traffic[0], peer, 100);
		traffic_wait(traffic[0], 100 * round);
		task_barrier();
		CHECK_OK(PAMI_Purge(task.context, &peer, 1));
		CHECK_OK(PAMI_Resume(task.context, &peer, 1));
	}
	close_all(200);
}

JOB_TEST_MAIN
