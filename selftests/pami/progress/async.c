// SPDX-License-Identifier: MIT
/* EXT_async_progress: a library thread advances a context, and sleeps when it is idle. */
#include <pthread.h>
#include <stdatomic.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

#define ASYNC_GUARANTEE ((pami_attribute_name_t)1016)
/* Above the immediate limit. */
#define LONG_BYTES (100 * KIB)

/* By then a thread has had its second look, and the engine has stopped dozing. */
enum { DEEP_SLEEP_US = 70000, PAUSE_US = 10000 };
enum { ALL_EVENTS, RECEIVE_INTERRUPT, TIMER };
enum { NR_CONTEXTS = 3 };
/* Four times what the longest nap gives. */
enum { NAPS_PER_SECOND = 500 };

typedef void (*async_function)(pami_context_t context, void *cookie);
static pami_result_t (*async_register)(pami_context_t context, async_function progress,
				       async_function suspend, async_function resume, void *cookie);
static pami_result_t (*enable)(pami_context_t context, int event);
static pami_result_t (*disable)(pami_context_t context, int event);

/* What has run on each context, and on which thread. */
static struct tally {
	atomic_size_t messages, events, works;
	atomic_int thread;
	size_t nr_long;
	char inboxes[2][LONG_BYTES]; /* the next message may land before the last one's callback */
} tallies[NR_CONTEXTS], *const first = tallies;

static char outbox[LONG_BYTES];
static bool any_thread; /* may run callbacks */

/* Never enters the library, and leaves the CPU to the threads that are under test. */
static void nap(void)
{
	usleep(20);
}

#define AWAIT(condition) STEP_UNTIL(nap, condition)

static struct tally *tally_of(pami_context_t context)
{
	size_t offset = 0;

	while (task.contexts[offset] != context)
		CHECK(++offset < NR_CONTEXTS);
	return &tallies[offset];
}

static struct tally *note_thread(pami_context_t context)
{
	struct tally *tally = tally_of(context);
	int self = gettid(), before = atomic_exchange(&tally->thread, self);

	CHECK(any_thread || self != getpid());
	CHECK(any_thread || !before || before == self);
	return tally;
}

static void on_event(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_OK(result);
	note_thread(context)->events++;
}

static void on_landing(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_OK(result);
	CHECK(pattern_matches(cookie, LONG_BYTES, 0));
	note_thread(context)->messages++;
}

static void on_message(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, const void *data, size_t data_bytes,
		       pami_endpoint_t origin, pami_recv_t *recv)
{
	struct tally *tally = note_thread(context);

	if (recv) {
		char *inbox = tally->inboxes[tally->nr_long++ % 2];

		*recv = (pami_recv_t){ inbox, on_landing, inbox, .type = PAMI_TYPE_BYTE };
	} else {
		tally->messages++;
	}
}

static pami_result_t on_work(pami_context_t context, void *cookie)
{
	note_thread(context)->works++;
	return PAMI_SUCCESS;
}

/* One item at a time on a context. */
static void post(pami_context_t context, pami_work_function function, void *cookie)
{
	static pami_work_t items[NR_CONTEXTS];

	CHECK_OK(PAMI_Context_post(context, &items[tally_of(context) - tallies], function, cookie));
}

static void post_and_await(pami_context_t context, pami_work_function function)
{
	size_t before = tally_of(context)->works;

	post(context, function, NULL);
	AWAIT(tally_of(context)->works > before);
}

static void start(size_t nr_contexts)
{
	pami_extension_t extension;

	/* A test of one task saves the start of a job, and so lacks a job's time limit. */
	alarm(JOB_SECONDS);
	task_start(nr_contexts);
	CHECK_OK(PAMI_Extension_open(task.client, "EXT_async_progress", &extension));
	async_register = PAMI_Extension_symbol(extension, "register");
	enable = PAMI_Extension_symbol(extension, "enable");
	disable = PAMI_Extension_symbol(extension, "disable");
	CHECK(async_register && enable && disable);
	pattern_fill(outbox, LONG_BYTES, 0);
	for (size_t i = 0; i < nr_contexts; i++)
		set_handler(task.contexts[i], 0, on_message, NULL, NO_HINTS);
}

static void start_enabled(size_t nr_contexts)
{
	start(nr_contexts);
	for (size_t i = 0; i < nr_contexts; i++)
		CHECK_OK(enable(task.contexts[i], ALL_EVENTS));
}

/* Each of these starts an operation that ends in one on_event(). */
static void start_send(pami_context_t context, size_t bytes)
{
	size_t offset = tally_of(context) - tallies;
	pami_send_t message = {
		.send.data = { outbox, bytes },
		.send.dest = endpoint_of((task.id + 1) % task.nr_tasks, offset),
		.events.remote_fn = on_event,
	};

	CHECK_OK(PAMI_Send(context, &message));
}

static void start_short_send(pami_context_t context)
{
	start_send(context, 8);
}

static void start_long_send(pami_context_t context)
{
	start_send(context, LONG_BYTES);
}

static void start_fence(pami_context_t context)
{
	CHECK_OK(PAMI_Fence_all(context, on_event, NULL));
}

static void start_barrier(pami_context_t context)
{
	CHECK_OK(PAMI_Collective(context,
				 &(pami_xfer_t){ .cb_done = on_event, .algorithm = task.barrier }));
}

static uint64_t word, *peers_word;

static void start_rmw(pami_context_t context)
{
	uint64_t one = 1;
	pami_rmw_t rmw = {
		.dest = !task.id, .done_fn = on_event, .remote = peers_word, .value = &one,
		.operation = PAMI_ATOMIC_ADD, .type = PAMI_TYPE_UNSIGNED_LONG_LONG,
	};

	CHECK_OK(PAMI_Rmw(context, &rmw));
}

static void start_locked(pami_context_t context, void (*operation)(pami_context_t context))
{
	CHECK_OK(PAMI_Context_lock(context));
	operation(context);
	CHECK_OK(PAMI_Context_unlock(context));
}

static void run_locked(pami_context_t context, void (*operation)(pami_context_t context))
{
	size_t before = tally_of(context)->events;

	start_locked(context, operation);
	AWAIT(tally_of(context)->events > before);
}

static void finish(void)
{
	run_locked(task.context, start_barrier);
	for (size_t i = 0; i < task.nr_contexts; i++)
		CHECK_OK(disable(task.contexts[i], ALL_EVENTS));
	task_stop();
}

/* A meeting of the tasks that cannot make up for a lost wake-up. */
static void meet(uint64_t *arrivals)
{
	uint64_t goal = (mu_l2_load_increment(arrivals) / task.nr_tasks + 1) * task.nr_tasks;

	AWAIT(mu_l2_load(arrivals) >= goal);
}

static pami_result_t start_everything(pami_context_t context, void *cookie)
{
	start_short_send(context);
	start_long_send(context);
	start_fence(context);
	if (context == task.context)
		start_barrier(context);
	return on_work(context, cookie);
}

JOB_TEST(each_context_has_a_thread_that_does_everything, 2)
{
	start_enabled(NR_CONTEXTS);
	for (size_t round = 1; round <= scaled(40); round++) {
		for (size_t i = 0; i < NR_CONTEXTS; i++)
			post(task.contexts[i], start_everything, NULL);
		for (size_t i = 0; i < NR_CONTEXTS; i++) {
			AWAIT(tallies[i].works == round && tallies[i].messages >= 2 * round);
			AWAIT(tallies[i].events == (i ? 3 : 4) * round);
		}
	}
	for (size_t i = 0; i < NR_CONTEXTS; i++)
		CHECK(tallies[i].thread != tallies[(i + 1) % NR_CONTEXTS].thread);
	finish();
}

static pami_result_t retry(pami_context_t context, void *cookie)
{
	size_t *tries_left = cookie;

	return --*tries_left ? PAMI_EAGAIN : on_work(context, NULL);
}

TEST(work_is_tried_again_until_it_retires)
{
	size_t tries_left = 30;

	start_enabled(1);
	post(task.context, retry, &tries_left);
	AWAIT(first->works);
	finish();
}

JOB_TEST(what_is_started_under_the_lock_completes_although_the_thread_slept, 2)
{
	static void (*const operations[])(pami_context_t context) = {
		start_fence, start_short_send, start_long_send, start_rmw, start_barrier,
	};
	uint64_t *arrivals;

	start(1);
	arrivals = task_shared_words(1);
	peers_word = task_address_in(1, &word);
	CHECK_OK(enable(task.context, ALL_EVENTS));
	for (size_t i = 0; i < ARRAY_LENGTH(operations); i++) {
		/* The barrier finds task 1's thread asleep in it. */
		if (task.id == 0)
			usleep(DEEP_SLEEP_US);
		if (task.id == 0 || operations[i] == start_barrier)
			run_locked(task.context, operations[i]);
		meet(arrivals);
	}
	finish();
}

TEST(the_lock_keeps_the_thread_out)
{
	start_enabled(1);
	CHECK_OK(PAMI_Context_lock(task.context));
	post(task.context, on_work, NULL);
	CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
	usleep(PAUSE_US);
	CHECK(!first->works && !first->messages);
	CHECK_OK(PAMI_Context_unlock(task.context));
	AWAIT(first->works && first->messages);
	/* A sleeping thread does not hold it. */
	AWAIT(PAMI_Context_trylock(task.context) == PAMI_SUCCESS);
	start_fence(task.context);
	CHECK_OK(PAMI_Context_unlock(task.context));
	AWAIT(first->events);
	finish();
}

/* Around the times at which a thread stops spinning, arms its bell, and looks again. */
static void dawdle(struct rng *rng)
{
	double end = seconds_now() + (double)rng_below(rng, rng_below(rng, 8) ? 350 : 2500) / 1e6;

	while (seconds_now() < end)
		sched_yield();
}

/* The program's wait arms and disarms the bell that the thread sleeps on. */
JOB_TEST(the_program_may_advance_or_wait_under_the_lock, 2)
{
	struct rng rng;

	any_thread = true;
	start_enabled(1);
	rng = rng_for(task.id);
	for (size_t round = 1; round <= scaled(soaking() ? 10000 : 100); round++) {
		void (*step)(void) = rng_below(&rng, 2) ? step_blocking : step_polling;

		dawdle(&rng);
		CHECK_OK(PAMI_Context_lock(task.context));
		start_barrier(task.context);
		STEP_UNTIL(step, first->events == 2 * round - 1);
		if (!rng_below(&rng, 4))
			PAMIX_Context_wait(task.context, 300e-6);
		CHECK_OK(PAMI_Context_unlock(task.context));
		/* Now the thread must take over again. */
		dawdle(&rng);
		post_and_await(task.context, on_work);
		run_locked(task.context, start_barrier);
	}
	finish();
}

static size_t context_switches(int thread)
{
	char path[64], line[256];
	size_t count = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", thread);
	status = fopen(path, "re");
	CHECK(status);
	while (fgets(line, sizeof(line), status))
		if (strstr(line, "ctxt_switches:"))
			count += strtoul(strchr(line, ':') + 1, NULL, 10);
	fclose(status);
	return count;
}

/* A thread that polled would take the CPU. Returns how often it woke, in a second. */
static double check_at_rest(void)
{
	/* A guest is charged for the time in which a busy host does not run it. */
	int tries = 10;
	double begun, used;
	size_t switches;

	usleep(DEEP_SLEEP_US);
	do {
		CHECK(tries-- > 0);
		switches = context_switches(first->thread);
		begun = seconds_now();
		used = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
		usleep(100000);
		used = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - used;
	} while (used >= 0.3 * (seconds_now() - begun));
	return (double)(context_switches(first->thread) - switches) / (seconds_now() - begun);
}

TEST(an_idle_thread_sleeps)
{
	start_enabled(1);
	run_locked(task.context, start_short_send);
	CHECK(check_at_rest() < 50);

	/* With work that the lock keeps it from, it naps. */
	CHECK_OK(PAMI_Context_lock(task.context));
	post(task.context, on_work, NULL);
	CHECK(check_at_rest() < NAPS_PER_SECOND);
	CHECK_OK(PAMI_Context_unlock(task.context));
	AWAIT(first->works);
	finish();
}

static pami_result_t send_from_work(pami_context_t context, void *cookie)
{
	CHECK_OK(send_header(context, !task.id, 0, NULL, 0));
	return on_work(context, cookie);
}

/* Each side's next move needs the other's last, so one lost wake-up stops both. */
static void play_at_random(size_t rounds)
{
	struct rng kinds = rng_for(0), delays = rng_for(1 + task.id);
	size_t due = 0;

	for (size_t round = 0; round < rounds; round++) {
		uint64_t kind = rng_below(&kinds, 4);
		bool my_turn = round % 2 == task.id;

		if (my_turn)
			dawdle(&delays);
		due += kind && !my_turn;
		if (kind == 0)
			run_locked(task.context, start_barrier);
		else if (!my_turn)
			AWAIT(first->messages >= due);
		else if (kind == 1)
			post_and_await(task.context, send_from_work);
		else
			run_locked(task.context, kind == 2 ? start_short_send : start_long_send);
	}
}

JOB_TEST(no_randomly_timed_wake_up_is_lost, 2)
{
	start_enabled(1);
	play_at_random(scaled(soaking() ? 30000 : 400));
	finish();
}

/* Work that is posted now waits for the program, or for the next enable. */
static void check_disabled(void)
{
	size_t before = first->works;

	post(task.context, on_work, NULL);
	usleep(PAUSE_US);
	CHECK_EQ(first->works, before);
}

static void enable_again(void)
{
	size_t before = first->works;

	CHECK_OK(enable(task.context, ALL_EVENTS));
	AWAIT(first->works > before);
}

static atomic_bool inside;

static pami_result_t linger(pami_context_t context, void *cookie)
{
	inside = true;
	usleep(3 * PAUSE_US);
	on_work(context, cookie);
	return PAMI_SUCCESS;
}

static void keep_the_thread_busy(void)
{
	inside = false;
	post(task.context, linger, NULL);
	AWAIT(inside);
}

TEST(disable_waits_for_the_thread_to_leave)
{
	start(1);
	check_disabled();
	enable_again();
	keep_the_thread_busy();
	CHECK_OK(disable(task.context, ALL_EVENTS));
	CHECK_EQ(first->works, 2);
	CHECK_OK(PAMI_Context_trylock(task.context));
	CHECK_OK(PAMI_Context_unlock(task.context));
	check_disabled();
	enable_again();
	finish();
}

static atomic_bool enough;

static pami_result_t toil(pami_context_t context, void *cookie)
{
	for (double end = seconds_now() + 300e-6; seconds_now() < end;)
		;
	if (!enough)
		post(context, toil, NULL);
	return on_work(context, cookie);
}

/* On one CPU, the program would preempt the thread at the moment that it is woken. */
static void keep_apart_from(int thread)
{
	cpu_set_t others, own;
	int cpu = sched_getcpu();

	CHECK_EQ(sched_getaffinity(0, sizeof(others), &others), 0);
	if (cpu < 0 || CPU_COUNT(&others) < 2)
		return;
	CPU_ZERO(&own);
	CPU_SET(cpu, &own);
	CPU_CLR(cpu, &others);
	CHECK_EQ(sched_setaffinity(0, sizeof(own), &own), 0);
	CHECK_EQ(sched_setaffinity(thread, sizeof(others), &others), 0);
}

/* The thread frees the lock between rounds for far less time than a sleeper takes to wake. */
TEST(a_busy_thread_lets_the_program_have_the_lock)
{
	size_t turns = 30, long_waits = 0;

	start_enabled(1);
	post_and_await(task.context, on_work);
	keep_apart_from(first->thread);
	post(task.context, toil, NULL);
	for (size_t turn = 0; turn < turns; turn++) {
		size_t before = first->works;

		AWAIT(first->works > before);
		before = first->works;
		CHECK_OK(PAMI_Context_lock(task.context));
		long_waits += first->works - before > 10;
		CHECK_OK(PAMI_Context_unlock(task.context));
	}
	enough = true;
	/* We may lose the CPU on the way to the lock. */
	CHECK(long_waits < turns / 2);
	finish();
}

static void *wait_under_the_lock(void *unused)
{
	CHECK_OK(PAMI_Context_lock(task.context));
	inside = true;
	STEP_UNTIL(step_blocking, first->works);
	CHECK_OK(PAMI_Context_unlock(task.context));
	return NULL;
}

/* Both sleep on one bell, which the waiter sets again as soon as disable has rung it. */
TEST(disable_works_while_another_thread_waits_under_the_lock)
{
	any_thread = true;
	start(1);
	for (size_t round = 0; round < scaled(soaking() ? 1000 : 40); round++) {
		pthread_t waiter;

		first->works = 0;
		inside = false;
		CHECK_OK(enable(task.context, ALL_EVENTS));
		usleep(1000);
		CHECK_EQ(pthread_create(&waiter, NULL, wait_under_the_lock, NULL), 0);
		AWAIT(inside);
		usleep(1000);
		CHECK_OK(disable(task.context, ALL_EVENTS));
		post(task.context, on_work, NULL);
		CHECK_EQ(pthread_join(waiter, NULL), 0);
	}
	task_stop();
}

TEST(disable_works_with_the_lock_held)
{
	start_enabled(1);
	CHECK_OK(PAMI_Context_lock(task.context));
	/* The thread wakes for this, and wants the lock. */
	check_disabled();
	CHECK_OK(disable(task.context, ALL_EVENTS));
	CHECK_OK(PAMI_Context_unlock(task.context));
	usleep(PAUSE_US);
	CHECK_EQ(first->works, 0);
	CHECK_OK(PAMI_Context_lock(task.context));
	CHECK_OK(enable(task.context, ALL_EVENTS));
	CHECK_OK(PAMI_Context_unlock(task.context));
	AWAIT(first->works);
	finish();
}

static pami_result_t disable_itself(pami_context_t context, void *cookie)
{
	CHECK_OK(disable(context, ALL_EVENTS));
	return on_work(context, cookie);
}

static pami_result_t disable_and_enable(pami_context_t context, void *cookie)
{
	CHECK_OK(disable(context, ALL_EVENTS));
	CHECK_OK(enable(context, ALL_EVENTS));
	return on_work(context, cookie);
}

TEST(disable_works_from_a_callback_on_the_thread)
{
	start_enabled(1);
	post_and_await(task.context, disable_itself);
	check_disabled();
	enable_again();
	post_and_await(task.context, disable_and_enable);
	post_and_await(task.context, on_work);
	post_and_await(task.context, disable_itself);
	task_stop();
}

/* Between a disable and the next enable, the program may use the context without the lock. */
TEST(it_can_be_switched_at_any_moment)
{
	struct rng rng = rng_for(0);

	any_thread = true;
	start(1);
	for (size_t round = 1; round <= scaled(soaking() ? 10000 : 300); round++) {
		CHECK_OK(enable(task.context, ALL_EVENTS));
		post(task.context, on_work, NULL);
		if (rng_below(&rng, 2))
			AWAIT(first->works == round);
		if (rng_below(&rng, 2))
			dawdle(&rng);
		CHECK_OK(disable(task.context, ALL_EVENTS));
		start_fence(task.context);
		STEP_UNTIL(step_blocking, first->works == round && first->events == round);
	}
	task_stop();
}

TEST(a_context_or_client_may_be_destroyed_with_it_enabled)
{
	size_t threads;

	start(1);
	threads = count_entries("/proc/self/task");
	CHECK_OK(enable(task.context, ALL_EVENTS));
	keep_the_thread_busy();
	CHECK_OK(PAMI_Context_destroyv(task.contexts, 1));
	CHECK_EQ(first->works, 1);

	/* Its successor starts afresh. Then the client goes with the context still there. */
	first->thread = 0;
	task_create_contexts(1);
	check_disabled();
	enable_again();
	keep_the_thread_busy();
	CHECK_OK(PAMI_Client_destroy(&task.client));
	CHECK_EQ(first->works, 3);
	AWAIT(count_entries("/proc/self/task") == threads);
}

static pami_result_t chatter(pami_context_t context, void *cookie)
{
	CHECK_OK(send_header(context, task.id, 0, NULL, 0));
	on_work(context, cookie);
	return PAMI_EAGAIN;
}

/* One thread is busy, one sleeps, and one waits for the lock. What was sent still arrives. */
JOB_TEST(a_task_may_exit_with_it_enabled, 2)
{
	enum { COUNT = 3000 };

	start_enabled(NR_CONTEXTS);
	if (task.id == 1) {
		AWAIT(tallies[1].messages == COUNT);
		return;
	}
	post(task.context, chatter, NULL);
	AWAIT(first->messages);
	CHECK_OK(PAMI_Context_lock(task.contexts[1]));
	post(task.contexts[1], on_work, NULL);
	for (size_t i = 0; i < COUNT; i++)
		CHECK_OK(send_header(task.contexts[1], endpoint_of(1, 1), 0, NULL, 0));
}

static pami_result_t exit_from_work(pami_context_t context, void *cookie)
{
	exit(0);
}

TEST(a_callback_on_the_thread_may_exit)
{
	start_enabled(2);
	post(task.context, exit_from_work, NULL);
	AWAIT(false);
}

static atomic_size_t progress_calls;

/* It would never get the lock if the thread held it. */
static void progress(pami_context_t context, void *cookie)
{
	CHECK(cookie == &progress_calls);
	note_thread(context);
	progress_calls++;
	CHECK_OK(PAMI_Context_lock(context));
	PAMI_Context_advance(context, 1);
	CHECK_OK(PAMI_Context_unlock(context));
}

static void never(pami_context_t context, void *cookie)
{
	CHECK(!"the thread is suspended");
}

JOB_TEST(a_progress_function_is_called_whenever_an_advance_is_due, 2)
{
	start(1);
	CHECK_OK(async_register(task.context, progress, never, NULL, &progress_calls));
	CHECK_OK(enable(task.context, ALL_EVENTS));
	play_at_random(scaled(soaking() ? 10000 : 150));
	run_locked(task.context, start_barrier);
	CHECK(progress_calls);
	/* A timer stands in for what the thread cannot see from outside. */
	CHECK(check_at_rest() < NAPS_PER_SECOND);
	finish();
}

static void try_progress(pami_context_t context, void *cookie)
{
	CHECK_OK(PAMI_Context_trylock_advancev(&context, 1, 1));
}

/* The thread sets the bell without the lock, which must not undo a ring for the waiter. */
JOB_TEST(a_progress_function_takes_no_wake_up_from_a_waiter, 2)
{
	struct rng rng;

	any_thread = true;
	start(1);
	rng = rng_for(task.id);
	CHECK_OK(async_register(task.context, try_progress, NULL, NULL, NULL));
	CHECK_OK(enable(task.context, ALL_EVENTS));
	CHECK_OK(PAMI_Context_lock(task.context));
	for (size_t round = 1; round <= scaled(soaking() ? 10000 : 200); round++) {
		if (round % 2 == task.id)
			usleep(rng_below(&rng, 1000));
		start_barrier(task.context);
		STEP_UNTIL(step_blocking, first->events == round);
	}
	CHECK_OK(PAMI_Context_unlock(task.context));
	finish();
}

static void only_count(pami_context_t context, void *cookie)
{
	progress_calls++;
}

TEST(with_a_progress_function_the_thread_runs_no_callback_itself)
{
	any_thread = true;
	start(1);
	CHECK_OK(async_register(task.context, only_count, NULL, NULL, NULL));
	CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
	post(task.context, on_work, NULL);
	CHECK_OK(enable(task.context, ALL_EVENTS));
	/* The advance stays due. */
	AWAIT(progress_calls >= 3);
	CHECK_OK(disable(task.context, ALL_EVENTS));
	CHECK(!first->works && !first->messages);

	progress_calls = 0;
	CHECK_OK(async_register(task.context, NULL, NULL, NULL, NULL));
	enable_again();
	AWAIT(first->messages);
	CHECK_EQ(progress_calls, 0);
	finish();
}

TEST(three_events_are_known)
{
	static const int unknown[] = { -1, 3, 999, 1000 };

	start(1);
	CHECK(task_attribute(ASYNC_GUARANTEE).intval);
	CHECK_OK(disable(task.context, ALL_EVENTS));
	for (size_t i = 0; i < ARRAY_LENGTH(unknown); i++)
		CHECK_RESULT(enable(task.context, unknown[i]), PAMI_INVAL);
	check_disabled();
	enable_again();
	for (size_t i = 0; i < ARRAY_LENGTH(unknown); i++)
		CHECK_RESULT(disable(task.context, unknown[i]), PAMI_INVAL);
	post_and_await(task.context, on_work);
	CHECK_OK(disable(task.context, ALL_EVENTS));
	for (int event = ALL_EVENTS; event <= TIMER; event++) {
		CHECK_OK(enable(task.context, event));
		CHECK_OK(enable(task.context, event));
		post_and_await(task.context, on_work);
		CHECK_OK(disable(task.context, event));
	}
	check_disabled();
	CHECK_RESULT(enable(NULL, ALL_EVENTS), PAMI_INVAL);
	CHECK_RESULT(disable(NULL, ALL_EVENTS), PAMI_INVAL);
	CHECK_RESULT(async_register(NULL, NULL, NULL, NULL, NULL), PAMI_INVAL);
	task_stop();
}

JOB_TEST_MAIN
