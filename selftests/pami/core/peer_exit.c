// SPDX-License-Identifier: MIT
/* Tasks and contexts that go in good order take nothing with them that others still need. */
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

static void count_exit(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says("task 1 has exited");
	++*(size_t *)cookie;
}

static void refuse_death(pami_context_t context, void *cookie, pami_task_t dead)
{
	CHECK(!"an exit was reported as a death");
}

/* Task 0 owes answers that task 1 never reads. */
NODE_TEST(answers_to_a_task_that_has_exited_do_not_fail_a_fence, 3)
{
	static size_t count = 700, handled, answered, gone, fenced;
	pami_send_t send = { .events = { .cookie = &answered, .remote_fn = count_event } };
	pami_xfer_t barrier = { .cb_done = count_exit, .cookie = &gone };
	uint64_t *sent;

	task_start(1);
	set_handler(task.context, 0, count_message, &handled, NO_HINTS);
	CHECK_OK(PAMIX_Context_on_death(task.context, refuse_death, NULL));
	sent = task_shared_words(2);
	if (task.id == 1) {
		COMPUTE_UNTIL(mu_l2_load(&sent[0]));
		for (size_t i = 0; i < count; i++)
			CHECK_OK(PAMI_Send(task.context, &send));
		return;
	}
	if (task.id == 0) {
		mu_l2_store(&sent[0], 1);
		COMPUTE_UNTIL(mu_l2_load(&sent[1]));
	}
	/* Task 2 learns of the end first, so that task 0 reads nothing before it. */
	barrier.algorithm = task.barrier;
	CHECK_OK(PAMI_Collective(task.context, &barrier));
	STEP_UNTIL(step_blocking, gone);
	mu_l2_store(&sent[1], 1);
	if (task.id == 2) {
		COMPUTE_UNTIL(mu_l2_load(&sent[0]) == 2);
		return;
	}
	ADVANCE_UNTIL(handled == count);
	CHECK_OK(PAMI_Fence_all(task.context, count_event, &fenced));
	ADVANCE_UNTIL(fenced);
	mu_l2_store(&sent[0], 2);
}

static pami_result_t destroy_sibling(pami_context_t context, void *cookie)
{
	pami_context_t sibling = task.contexts[context == task.context];

	*(pami_result_t *)cookie = PAMI_Context_destroyv(&sibling, 1);
	return PAMI_SUCCESS;
}

JOB_TEST(a_callback_may_not_destroy_a_context_that_is_advanced_with_its_own, 1)
{
	pami_result_t result;
	pami_work_t work;

	task_start(2);
	for (int i = 0; i < 4; i++) {
		result = PAMI_EAGAIN;
		CHECK_OK(PAMI_Context_post(task.contexts[i % 2], &work, destroy_sibling, &result));
		if (i < 2)
			CHECK_OK(PAMI_Context_advancev(task.contexts, 2, 1));
		else
			CHECK_OK(PAMI_Context_trylock_advancev(task.contexts, 2, 1));
		CHECK_RESULT(result, PAMI_INVAL);
	}
	/* An advance of one context has no claim on the other. */
	CHECK_OK(PAMI_Context_post(task.context, &work, destroy_sibling, &result));
	CHECK_OK(PAMI_Context_advance(task.context, 1));
	CHECK_OK(result);
	task.nr_contexts = 1;
	task_finish();
}

JOB_TEST_MAIN
