// SPDX-License-Identifier: MIT
/* PAMI_Context_post(). */
#include <pthread.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { NR_POSTERS = 4, WORK_BYTES = 48, GUARD_SEED = 5 };

/* As Charm++ has it: 48 bytes in the middle of a message, aligned only to 4. */
struct item {
	uint32_t poster;
	char work[WORK_BYTES];
	char guard[12];
	uint32_t sequence;
	uint32_t retries; /* answer PAMI_EAGAIN this often */
	uint32_t reposts; /* then post itself this often */
	bool has_run;
};

static pthread_t advancer;
static size_t started[NR_POSTERS], retired;

static pami_result_t run_item(pami_context_t context, void *cookie);

static void post(struct item *item)
{
	CHECK_OK(PAMI_Context_post(task.context, (pami_work_t *)item->work, run_item, item));
}

static pami_result_t run_item(pami_context_t context, void *cookie)
{
	struct item *item = cookie;
	pami_result_t verdict = item->sequence % 2 ? PAMI_SUCCESS : PAMI_ERROR;

	CHECK(context == task.context && pthread_equal(pthread_self(), advancer));
	CHECK(pattern_matches(item->guard, sizeof(item->guard), GUARD_SEED));
	if (!item->has_run)
		CHECK_EQ(item->sequence, started[item->poster]++);
	item->has_run = true;
	if (item->retries) {
		item->retries--;
		return PAMI_EAGAIN;
	}
	pattern_fill(item->work, sizeof(item->work), item->sequence);
	if (item->reposts) {
		item->reposts--;
		post(item);
	} else {
		retired++;
		free(item);
	}
	return verdict;
}

static struct item *new_item(uint32_t poster, uint32_t sequence, uint32_t retries, uint32_t reposts)
{
	struct item *item = allocate(sizeof(*item));

	*item = (struct item){ poster, .sequence = sequence, .retries = retries,
			       .reposts = reposts };
	pattern_fill(item->work, sizeof(item->work), sequence);
	pattern_fill(item->guard, sizeof(item->guard), GUARD_SEED);
	return item;
}

static void start(void)
{
	task_start(1);
	advancer = pthread_self();
}

static void *post_many(void *counter)
{
	uint32_t poster = (size_t *)counter - started;
	struct rng rng = rng_for(poster);

	for (uint32_t sequence = 0; sequence < scaled(50000); sequence++) {
		uint32_t retries = rng_below(&rng, 8) ? 0 : rng_below(&rng, 4);
		uint32_t reposts = rng_below(&rng, 8) ? 0 : rng_below(&rng, 4);

		post(new_item(poster, sequence, retries, reposts));
	}
	return NULL;
}

TEST(work_from_several_threads_runs_once_and_in_each_ones_order)
{
	pthread_t posters[NR_POSTERS];

	start();
	for (size_t i = 0; i < NR_POSTERS; i++)
		ASSERT_EQ(0, pthread_create(&posters[i], NULL, post_many, &started[i]));
	ADVANCE_UNTIL(retired == NR_POSTERS * scaled(50000));
	for (size_t i = 0; i < NR_POSTERS; i++) {
		ASSERT_EQ(0, pthread_join(posters[i], NULL));
		EXPECT_EQ(scaled(50000), started[i]);
	}
	EXPECT_EQ(PAMI_EAGAIN, PAMI_Context_advance(task.context, 10));
	task_finish();
}

TEST(work_runs_only_in_an_advance_of_its_context)
{
	task_start(2);
	advancer = pthread_self();
	post(new_item(0, 0, 0, 0));
	EXPECT_EQ(PAMI_EAGAIN, PAMI_Context_advance(task.contexts[1], 10));
	EXPECT_EQ(0, retired);
	EXPECT_EQ(PAMI_SUCCESS, PAMI_Context_advance(task.context, 1));
	EXPECT_EQ(1, retired);
	task_finish();
}

TEST(work_that_stays_runs_once_a_poll_and_holds_nothing_up)
{
	enum { POLLS = 10 };
	struct item *retrying = new_item(0, 0, POLLS, 0), *reposting = new_item(0, 1, 0, POLLS);
	size_t received = 0;

	start();
	set_handler(task.context, 0, count_message, &received, NO_HINTS);
	post(retrying);
	post(reposting);
	for (uint32_t poll = 1; poll <= POLLS; poll++) {
		post(new_item(1, poll - 1, 0, 0));
		CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
		PAMI_Context_advance(task.context, 1);
		ASSERT_EQ(POLLS - poll, retrying->retries);
		ASSERT_EQ(POLLS - poll, reposting->reposts);
		ASSERT_EQ(poll, retired);
		ASSERT_EQ(poll, received);
	}
	ADVANCE_UNTIL(retired == POLLS + 2);
	task_finish();
}

JOB_TEST_MAIN
