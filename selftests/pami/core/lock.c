// SPDX-License-Identifier: MIT
/* A context's lock: it is recursive, and its holder may wait for a communication thread. */
#include <pthread.h>
#include <stdatomic.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

enum { ALL_EVENTS, NR_THREADS = 3, PAUSE_US = 5000 };

typedef void (*async_function)(pami_context_t context, void *cookie);
static pami_result_t (*async_register)(pami_context_t context, async_function progress,
				       async_function suspend, async_function resume, void *cookie);
static pami_result_t (*enable)(pami_context_t context, int event);
static pami_result_t (*disable)(pami_context_t context, int event);

static void nap(void)
{
	usleep(20);
}

#define AWAIT(condition) STEP_UNTIL(nap, condition)

static void start(size_t nr_contexts)
{
	pami_extension_t extension;

	alarm(JOB_SECONDS);
	task_start(nr_contexts);
	CHECK_OK(PAMI_Extension_open(task.client, "EXT_async_progress", &extension));
	async_register = PAMI_Extension_symbol(extension, "register");
	enable = PAMI_Extension_symbol(extension, "enable");
	disable = PAMI_Extension_symbol(extension, "disable");
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, run, argument), 0);
	return thread;
}

static void *join(pthread_t thread)
{
	void *result;

	CHECK_EQ(pthread_join(thread, &result), 0);
	return result;
}

static void *try_and_unlock(void *context)
{
	if (PAMI_Context_trylock(context) == PAMI_EAGAIN)
		return NULL;
	CHECK_OK(PAMI_Context_unlock(context));
	return context;
}

static bool is_free(pami_context_t context)
{
	return join(start_thread(try_and_unlock, context));
}

TEST(the_lock_is_free_after_as_many_unlocks_as_locks)
{
	struct rng rng = rng_for(0);
	size_t depth = 0;

	start(1);
	for (size_t step = 0; step < scaled(300); step++) {
		uint64_t choice = rng_below(&rng, 5);

		if (choice < 2) {
			CHECK_OK((choice ? PAMI_Context_lock : PAMI_Context_trylock)(task.context));
			depth++;
		} else {
			CHECK_RESULT(PAMI_Context_unlock(task.context),
				     depth ? PAMI_SUCCESS : PAMI_INVAL);
			depth -= !!depth;
		}
		CHECK_EQ(is_free(task.context), !depth);
	}
	/* A context that is destroyed while it is locked leaves nothing to its successor. */
	CHECK_OK(PAMI_Context_lock(task.context));
	CHECK_OK(PAMI_Context_lock(task.context));
	CHECK_OK(PAMI_Context_destroyv(task.contexts, 1));
	task_create_contexts(1);
	CHECK_OK(PAMI_Context_lock(task.context));
	CHECK_OK(PAMI_Context_unlock(task.context));
	CHECK(is_free(task.context));
	task_stop();
}

static void *unlock(void *context)
{
	CHECK_OK(PAMI_Context_unlock(context));
	return NULL;
}

TEST(another_thread_may_unlock)
{
	start(1);
	CHECK_OK(PAMI_Context_lock(task.context));
	join(start_thread(unlock, task.context));
	CHECK(is_free(task.context));
	CHECK_OK(PAMI_Context_lock(task.context));
	CHECK(!is_free(task.context));
	CHECK_OK(PAMI_Context_unlock(task.context));
	task_stop();
}

static atomic_size_t handled;
static size_t holders; /* guarded by the lock */

static void hold_for_a_moment(void)
{
	CHECK_EQ(holders++, 0);
	sched_yield();
	holders--;
}

static void lock_in_handler(pami_context_t context, void *cookie, const void *header,
			    size_t header_bytes, const void *data, size_t data_bytes,
			    pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK_OK(PAMI_Context_lock(context));
	CHECK_OK(PAMI_Context_trylock(context));
	/* It is being advanced, so this does nothing. */
	CHECK_OK(PAMI_Context_trylock_advancev(&context, 1, 1));
	CHECK_OK(PAMI_Context_unlock(context));
	CHECK_OK(PAMI_Context_unlock(context));
	/* The outer lock is still held. */
	hold_for_a_moment();
	handled++;
}

TEST(trylock_advancev_advances_for_the_holder)
{
	start(1);
	set_handler(task.context, 0, lock_in_handler, NULL, NO_HINTS);
	CHECK_OK(PAMI_Context_lock(task.context));
	CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
	CHECK_OK(PAMI_Context_trylock_advancev(&task.context, 1, 1));
	CHECK_EQ(handled, 1);
	CHECK(!is_free(task.context));
	CHECK_OK(PAMI_Context_unlock(task.context));
	CHECK(is_free(task.context));
	task_stop();
}

static void *send_and_advance(void *index)
{
	struct rng rng = rng_for((uintptr_t)index);

	for (size_t i = 0; i < scaled(200); i++) {
		CHECK_OK(PAMI_Context_lock(task.context));
		CHECK_OK(PAMI_Context_lock(task.context));
		CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
		CHECK_OK(PAMI_Context_unlock(task.context));
		hold_for_a_moment();
		if (!rng_below(&rng, 3))
			PAMI_Context_advance(task.context, 1);
		CHECK_OK(PAMI_Context_unlock(task.context));
		if (!rng_below(&rng, 3))
			CHECK_OK(PAMI_Context_trylock_advancev(&task.context, 1, 1));
	}
	return NULL;
}

TEST(handlers_may_lock_on_any_thread)
{
	pthread_t threads[NR_THREADS];

	start(1);
	set_handler(task.context, 0, lock_in_handler, NULL, NO_HINTS);
	CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
	CHECK_OK(enable(task.context, ALL_EVENTS));
	AWAIT(handled);
	for (uintptr_t i = 0; i < NR_THREADS; i++)
		threads[i] = start_thread(send_and_advance, (void *)i);
	for (size_t i = 0; i < NR_THREADS; i++)
		join(threads[i]);
	AWAIT(handled == 1 + NR_THREADS * scaled(200));
	task_stop();
}

static atomic_size_t entered, left;

static void advance_and_unlock(pami_context_t context)
{
	hold_for_a_moment();
	PAMI_Context_advance(context, 1);
	CHECK_OK(PAMI_Context_unlock(context));
	left++;
}

/* The cookie of these progress functions is the context whose lock they want. */
static void block_on_lock(pami_context_t context, void *wanted)
{
	entered++;
	CHECK_OK(PAMI_Context_lock(wanted));
	CHECK_OK(PAMI_Context_lock(wanted));
	CHECK_OK(PAMI_Context_unlock(wanted));
	advance_and_unlock(wanted);
}

static void spin_on_lock(pami_context_t context, void *wanted)
{
	entered++;
	while (PAMI_Context_trylock(wanted) == PAMI_EAGAIN)
		;
	advance_and_unlock(wanted);
}

/* Returns with the lock of @wanted held, and the thread of task.context stuck on it. */
static void block_the_thread(async_function progress_fn, pami_context_t wanted)
{
	size_t before = entered;

	CHECK_OK(PAMI_Context_lock(wanted));
	CHECK_OK(async_register(task.context, progress_fn, NULL, NULL, wanted));
	CHECK_OK(enable(task.context, ALL_EVENTS));
	AWAIT(entered > before);
	usleep(PAUSE_US);
	CHECK_EQ(left, before);
}

static atomic_bool rival_had_it;

static void *be_a_rival(void *context)
{
	CHECK_OK(PAMI_Context_lock(context));
	rival_had_it = true;
	return unlock(context);
}

TEST(disabling_lends_the_lock_to_the_progress_function_alone)
{
	start(2);
	for (size_t way = 0; way < 4; way++) {
		pami_context_t wanted = task.contexts[way / 2];
		pthread_t rival;

		block_the_thread(way % 2 ? spin_on_lock : block_on_lock, wanted);
		rival_had_it = false;
		rival = start_thread(be_a_rival, wanted);
		usleep(PAUSE_US);
		CHECK_OK(disable(task.context, ALL_EVENTS));
		CHECK_EQ(left, entered);
		CHECK(!rival_had_it && !is_free(wanted));
		CHECK_OK(PAMI_Context_unlock(wanted));
		join(rival);
		CHECK(is_free(wanted));
	}
	task_stop();
}

TEST(so_does_destroying)
{
	start(1);
	block_the_thread(block_on_lock, task.context);
	CHECK_OK(PAMI_Context_destroyv(task.contexts, 1));
	CHECK_EQ(left, entered);
	task_create_contexts(1);
	block_the_thread(block_on_lock, task.context);
	CHECK_OK(PAMI_Client_destroy(&task.client));
	CHECK_EQ(left, entered);
}

/* The waits are long enough for the disabling thread to be waiting by then. */
static void try_once_late(pami_context_t context, void *cookie)
{
	entered++;
	usleep(4 * PAUSE_US);
	CHECK_RESULT(PAMI_Context_trylock(context), PAMI_EAGAIN);
	left++;
}

TEST(a_function_that_only_tries_the_lock_is_kept_out)
{
	start(1);
	CHECK_OK(PAMI_Context_lock(task.context));
	CHECK_OK(async_register(task.context, try_once_late, NULL, NULL, NULL));
	CHECK_OK(enable(task.context, ALL_EVENTS));
	AWAIT(entered);
	CHECK_OK(disable(task.context, ALL_EVENTS));
	CHECK_EQ(left, entered);
	task_stop();
}

/* The request is pending from the start, so any cancellation point in the call would act on it. */
static void *disable_while_cancelled(void *returned)
{
	CHECK_EQ(pthread_cancel(pthread_self()), 0);
	CHECK_OK(disable(task.context, ALL_EVENTS));
	*(bool *)returned = true;
	pthread_testcancel();
	return NULL;
}

TEST(a_thread_that_does_not_hold_the_lock_lends_nothing_and_cannot_be_cancelled)
{
	bool returned = false;
	pthread_t thread;

	start(1);
	block_the_thread(block_on_lock, task.context);
	thread = start_thread(disable_while_cancelled, &returned);
	usleep(4 * PAUSE_US);
	CHECK_EQ(left, 0);
	CHECK_OK(PAMI_Context_unlock(task.context));
	CHECK(join(thread) == PTHREAD_CANCELED);
	CHECK(returned && left == entered);
	task_stop();
}

static void *live_while_cancelled(void *returned)
{
	CHECK_EQ(pthread_cancel(pthread_self()), 0);
	CHECK_OK(PAMI_Client_create("cancelled", &task.client, NULL, 0));
	CHECK_OK(PAMI_Context_createv(task.client, NULL, 0, &task.context, 1));
	CHECK_OK(PAMI_Client_destroy(&task.client));
	*(bool *)returned = true;
	pthread_testcancel();
	return NULL;
}

JOB_TEST(creating_and_destroying_are_no_cancellation_points, 3)
{
	bool returned = false;

	CHECK(join(start_thread(live_while_cancelled, &returned)) == PTHREAD_CANCELED);
	CHECK(returned);
	start(1);
	task_finish();
}

JOB_TEST_MAIN
