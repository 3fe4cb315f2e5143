// SPDX-License-Identifier: MIT
/* The blocking advance and the descriptor: all that should wake a sleeper does, at little cost. */
#include <math.h>
#include <pthread.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

/* By then the sleeper has had its second look, and its engine has stopped dozing. */
enum { DEEP_SLEEP_US = 70000 };
enum { SLEEPER, WAKER };

static void (*step)(void);
static size_t messages;
static uint64_t word, *peers_word;

static void start(void)
{
	step = getenv("BY_EPOLL") ? step_epoll : step_blocking;
	task_start(1);
	set_handler(task.context, 0, count_message, &messages, NO_HINTS);
	for (pami_task_t id = 0; id < task.nr_tasks; id++) {
		uint64_t *address = task_address_in(id, &word);

		if (id != task.id)
			peers_word = address;
	}
}

#define SLEEP_TEST(name)					\
	TEST(name##_in_a_blocking_advance)			\
	{							\
		ASSERT_EQ(0, job_run(#name, 2, NULL));		\
	}							\
	TEST(name##_in_epoll)					\
	{							\
		ASSERT_EQ(0, job_run(#name, 2, "BY_EPOLL=1"));	\
	}							\
	JOB_BODY(name)

static void put_word(uint64_t value)
{
	static uint64_t source;
	pami_put_simple_t put = {
		.rma = { .dest = !task.id, .bytes = sizeof(source) },
		.addr = { &source, peers_word },
	};

	source = value;
	CHECK_OK(PAMI_Put(task.context, &put));
}

static void send_with(pami_send_event_t events)
{
	CHECK_OK(
		PAMI_Send(task.context, &(pami_send_t){ .send.dest = !task.id, .events = events }));
}

static void by_message(void)
{
	if (task.id == WAKER)
		send_with((pami_send_event_t){ 0 });
	else
		STEP_UNTIL(step, messages);
}

static pami_result_t count_work(pami_context_t context, void *cookie)
{
	++*(size_t *)cookie;
	return PAMI_SUCCESS;
}

static void *post_later(void *done)
{
	static pami_work_t work;

	usleep(DEEP_SLEEP_US);
	CHECK_OK(PAMI_Context_post(task.context, &work, count_work, done));
	return NULL;
}

static void by_post(void)
{
	pthread_t thread;
	size_t done = 0;

	if (task.id == WAKER)
		return;
	CHECK_EQ(pthread_create(&thread, NULL, post_later, &done), 0);
	STEP_UNTIL(step, done);
	CHECK_EQ(pthread_join(thread, NULL), 0);
}

static void by_completion(void)
{
	size_t done = 0;

	if (task.id == WAKER) {
		ADVANCE_UNTIL(messages);
		return;
	}
	send_with((pami_send_event_t){ .cookie = &done, .remote_fn = count_event });
	STEP_UNTIL(step, done);
}

static void by_fence(void)
{
	size_t done = 0;

	if (task.id == WAKER) {
		ADVANCE_UNTIL(messages);
		return;
	}
	send_with((pami_send_event_t){ 0 });
	CHECK_OK(PAMI_Fence_all(task.context, count_event, &done));
	STEP_UNTIL(step, done);
}

static void by_collective(void)
{
	size_t done = 0;
	pami_xfer_t barrier = { .cb_done = count_event,
				.cookie = &done,
				.algorithm = task.barrier };

	CHECK_OK(PAMI_Collective(task.context, &barrier));
	STEP_UNTIL(step, done);
}

/* More messages than a lane holds: the last can be written only when the waker has made room. */
static void by_room(void)
{
	size_t count = 3000, done = 0;

	if (task.id == WAKER) {
		ADVANCE_UNTIL(messages == count);
		return;
	}
	while (--count)
		send_with((pami_send_event_t){ 0 });
	send_with((pami_send_event_t){ .cookie = &done, .local_fn = count_event });
	STEP_UNTIL(step, done);
}

static void by_put(void)
{
	if (task.id == WAKER)
		put_word(1);
	else
		STEP_UNTIL(step, mu_l2_load(&word));
}

SLEEP_TEST(every_cause_wakes_a_sleeper)
{
	static void (*const causes[])(void) = {
		by_message, by_post, by_completion, by_fence, by_collective, by_room, by_put,
	};
	uint64_t *woken;

	start();
	woken = task_shared_words(1);
	for (size_t i = 0; i < ARRAY_LENGTH(causes); i++) {
		if (task.id == WAKER)
			usleep(DEEP_SLEEP_US);
		causes[i]();
		messages = 0;
		/* The waker does nothing more that could make up for a lost wake-up. */
		mu_l2_store_add(woken, 1);
		while (mu_l2_load(woken) < 2 * (i + 1))
			usleep(1000);
	}
	task_finish();
}

JOB_TEST(an_idle_wait_times_out_and_an_idle_descriptor_is_quiet, 1)
{
	double begun;
	int fd, again;

	start();
	CHECK_RESULT(PAMIX_Context_wait(task.context, NAN), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Context_arm(task.context), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Context_fd(task.context, NULL), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Context_wait(task.context, 0), PAMI_EAGAIN);
	naps_start(NULL);
	begun = seconds_now();
	CHECK_RESULT(PAMIX_Context_wait(task.context, 0.05), PAMI_EAGAIN);
	CHECK(seconds_now() - begun >= 0.05);
	check_prompt();
	naps_stop();

	CHECK_OK(PAMIX_Context_fd(task.context, &fd));
	CHECK_OK(PAMIX_Context_fd(task.context, &again));
	CHECK_EQ(fd, again);
	for (size_t round = 1; round <= 2; round++) {
		COMPUTE_UNTIL(PAMIX_Context_arm(task.context) == PAMI_SUCCESS);
		CHECK(!descriptor_fires(20));
		CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
		CHECK(descriptor_fires(LOST_SECONDS * 1000));
		CHECK_OK(PAMIX_Context_wait(task.context, -1));
		CHECK_EQ(messages, round);
	}
	task_finish();
}

SLEEP_TEST(a_long_wait_seldom_wakes)
{
	struct usage begun;

	start();
	/* Once before, since an emulator is slow the first time. */
	for (int pass = 0; pass < 2; pass++) {
		begun = usage_now();
		if (task.id == WAKER)
			usleep(pass ? 500000 : 20000);
		by_collective();
	}
	if (task.id == SLEEPER)
		check_slept_since(begun);
	task_finish();
}

/* Around the times at which a waiter yields or stops spinning, arms its bell, and looks again. */
static void dawdle(struct rng *rng)
{
	double spin_seconds = rng_below(rng, 2) ? 1900e-6 : 0;
	double end = seconds_now() + spin_seconds + (double)rng_below(rng, 450) / 1e6;

	while (seconds_now() < end)
		;
}

/*
 * Each side's next move needs the other's last, so one lost wake-up stops both. A soak has half a
 * million of them, shared between the two ways to sleep.
 */
SLEEP_TEST(no_randomly_timed_wake_up_is_lost)
{
	size_t rounds = scaled(soaking() ? 250000 : 800), due = 0;
	struct rng kinds = rng_for(0), delays;

	start();
	delays = rng_for(1 + task.id);
	for (size_t round = 1; round <= rounds; round++) {
		uint64_t kind = rng_below(&kinds, 3);
		bool my_turn = round % 2 == task.id;

		if (my_turn)
			dawdle(&delays);
		if (kind == 0)
			by_collective();
		else if (kind == 1 && my_turn)
			put_word(round);
		else if (kind == 1)
			STEP_UNTIL(step, mu_l2_load(&word) >= round);
		else if (my_turn)
			send_with((pami_send_event_t){ 0 });
		else
			for (due++; messages < due;)
				step();
	}
	task_finish();
}

JOB_TEST_MAIN
