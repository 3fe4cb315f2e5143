// SPDX-License-Identifier: MIT
/* Many typed transfers at once, with an end that computes, is late, exits or is killed. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "selftests/support/job.h"
#include "selftests/support/typed.h"
#include "selftests/support/waiting.h"

enum { LATE = NR_TYPED_DISPATCHES, NOTE };
enum { STARTED, FINISHED, NR_SIGNALS };
enum { SENDS = 1 << SEND_TYPED, PUTS = 1 << PUT_TYPED | 1 << RPUT_TYPED };
enum { GETS = 1 << GET_TYPED | 1 << RGET_TYPED };

static uint64_t *signals;
static size_t nr_transfers, notes;

/* Each of the @calls, on each mix of memory, in windows that lie side by side. */
static void prepare_batch(unsigned int calls, size_t dispatch)
{
	struct rng rng = rng_for(calls << 8 | dispatch);
	size_t shift = 0;

	typed_start();
	signals = task_shared_words(NR_SIGNALS);
	for (size_t i = 0; nr_transfers < 8 + scaled(24) && shift <= MAX_SHIFT; i++) {
		struct transfer *transfer = &transfers[nr_transfers];
		enum typed_call call = i % NR_TYPED_CALLS;
		struct trial_wish wish = { .offsets = call == SEND_TYPED, .unlike = true };

		if (!(calls & 1 << call))
			continue;
		/* The first is more than a FIFO holds, so that others queue behind it. */
		wish.bytes = nr_transfers ? rng_below(&rng, rng_below(&rng, 2) ? 80 * KIB : KIB) :
					    600 * KIB;
		wish.functions = call == SEND_TYPED && rng_below(&rng, 2);
		for (int side = 0; side < 2; side++)
			wish.nr_adds[side] = rng_below(&rng, 2) * MANY_ADDS;
		*transfer = (struct transfer){ call, nr_transfers++ % NR_MEMORY_MIXES,
					       trial_draw(&rng, wish), shift,
					       .dispatch = dispatch };
		shift += MAX(transfer->trial.from.window, transfer->trial.to.window);
		transfer_prepare(transfer);
	}
	task_barrier();
}

/* The peer has not advanced since the start when this returns. */
static void start_batch(void)
{
	for (size_t i = 0; i < nr_transfers; i++) {
		transfer_start(&transfers[i]);
		transfer_destroy_types(&transfers[i]);
	}
	if (is_origin())
		mu_l2_store(&signals[STARTED], 1);
	COMPUTE_UNTIL(mu_l2_load(&signals[STARTED]));
}

static void await_batch(void)
{
	for (size_t i = 0; i < nr_transfers; i++)
		STEP_UNTIL(step_blocking, transfer_is_done(&transfers[i]));
}

static void check_batch(void)
{
	for (size_t i = 0; i < nr_transfers; i++)
		transfer_check(&transfers[i]);
}

static void finish_batch(void)
{
	await_batch();
	task_barrier();
	check_batch();
	for (size_t i = 0; i < nr_transfers; i++)
		trial_free(&transfers[i].trial);
	typed_stop();
}

JOB_TEST(puts_and_gets_finish_while_the_target_computes, 2)
{
	prepare_batch(PUTS | GETS, 0);
	start_batch();
	if (is_origin()) {
		await_batch();
		mu_l2_store(&signals[FINISHED], 1);
	}
	COMPUTE_UNTIL(mu_l2_load(&signals[FINISHED]));
	check_batch();
	finish_batch();
}

/* It takes so many requests that they have to wait for the answers to earlier ones. */
JOB_TEST(a_get_of_many_tiny_runs_finishes_while_nobody_advances, 2)
{
	struct layout layout = layout_create();
	struct trial *trial = &transfers[0].trial;

	typed_start();
	signals = task_shared_words(NR_SIGNALS);
	for (size_t i = 0; i < MANY_ADDS; i++)
		layout_add_simple(&layout, 1 + i % 2, 0, 1, 3);
	layout_complete(&layout, 1);
	nr_transfers = 1;
	transfers[0].call = GET_TYPED;
	*trial = trial_between(layout_strided(7, 9, 1), layout, 64 * KIB, 1);
	transfer_prepare(transfers);
	task_barrier();
	start_batch();
	if (is_origin()) {
		COMPUTE_UNTIL(memcmp(transfer_window(transfers, false), trial->expected,
				     trial->to.window) == 0);
		mu_l2_store(&signals[FINISHED], 1);
	}
	COMPUTE_UNTIL(mu_l2_load(&signals[FINISHED]));
	finish_batch();
}

static bool has_arrived(const struct transfer *transfer)
{
	const struct trial *trial = &transfer->trial;

	if (transfer->call == SEND_TYPED)
		return transfer->landed;
	return memcmp(transfer_window(transfer, true), trial->expected, trial->to.window) == 0;
}

JOB_TEST(sends_and_puts_arrive_while_the_origin_computes, 2)
{
	prepare_batch(SENDS | PUTS, BY_SIZE);
	start_batch();
	if (is_peer()) {
		for (size_t i = 0; i < nr_transfers; i++)
			ADVANCE_UNTIL(has_arrived(&transfers[i]));
		mu_l2_store(&signals[FINISHED], 1);
	}
	COMPUTE_UNTIL(mu_l2_load(&signals[FINISHED]));
	finish_batch();
}

JOB_TEST_WITH(sends_and_puts_arrive_while_the_origin_exits, 2, "SOFTMU_DRAIN_SECONDS=60")
{
	prepare_batch(SENDS | PUTS, DEFERRED);
	start_batch();
	if (is_origin())
		return;
	usleep(20000);
	for (size_t i = 0; i < nr_transfers; i++)
		ADVANCE_UNTIL(has_arrived(&transfers[i]));
	typed_stop();
}

/* Nothing but the queued work is left to hold the types. */
JOB_TEST_WITH(sends_and_puts_outlive_their_context, 2, "SOFTMU_DRAIN_SECONDS=60")
{
	prepare_batch(SENDS | PUTS, DEFERRED);
	start_batch();
	if (is_origin()) {
		CHECK_OK(PAMI_Context_destroyv(task.contexts, 1));
		task.nr_contexts = 0;
		mu_l2_store(&signals[FINISHED], 1);
	}
	COMPUTE_UNTIL(mu_l2_load(&signals[FINISHED]));
	for (size_t i = 0; is_peer() && i < nr_transfers; i++)
		ADVANCE_UNTIL(has_arrived(&transfers[i]));
	typed_stop();
}

JOB_TEST(messages_wait_for_a_late_dispatch, 2)
{
	prepare_batch(SENDS, LATE);
	set_handler(task.context, NOTE, count_message, &notes, NO_HINTS);
	if (is_origin())
		typed_register(LATE);
	start_batch();
	if (is_origin()) {
		CHECK_OK(send_header(task.context, 1, NOTE, NULL, 0));
	} else {
		/* The note has passed them all, so they are held. */
		ADVANCE_UNTIL(notes);
		task_linger();
		typed_register(LATE);
	}
	finish_batch();
}

JOB_TEST(a_fence_covers_typed_operations_without_callbacks, 2)
{
	size_t fenced = 0;

	prepare_batch(SENDS | PUTS | GETS, DEFERRED);
	for (size_t i = 0; i < nr_transfers; i++)
		transfers[i].silent = true;
	start_batch();
	if (is_origin()) {
		CHECK_OK(PAMI_Fence_endpoint(task.context, count_event, &fenced, 1));
		ADVANCE_UNTIL(fenced);
		mu_l2_store(&signals[FINISHED], 1);
	} else {
		ADVANCE_UNTIL(mu_l2_load(&signals[FINISHED]));
	}
	check_batch();
	finish_batch();
}

static void die(int number)
{
	kill(getpid(), SIGKILL);
}

static long setting(const char *name)
{
	return strtol(getenv(name) ?: "-1", NULL, 10);
}

static struct layout striped(size_t nr_runs)
{
	struct layout layout = layout_create();

	for (size_t i = 0; i < nr_runs; i++)
		layout_add_simple(&layout, 1000 + i, 0, 1, 1200);
	layout_complete(&layout, 1);
	return layout;
}

/* A task cannot reach a stretch inside its window, and the fault kills it. */
static void lay_trap(const struct transfer *transfer)
{
	char *hole = transfer_window(transfer, task.id) + 200 * KIB;

	hole -= (uintptr_t)hole % (64 * KIB);
	CHECK(signal(SIGSEGV, die) != SIG_ERR);
	CHECK_EQ(mprotect(hole, 64 * KIB, PROT_NONE), 0);
}

/* An origin dies in a send, and a peer with a send, a put and a get under way. */
JOB_BODY(killed)
{
	bool dies;

	typed_start();
	dies = task.id == setting("VICTIM");
	nr_transfers = setting("VICTIM") ? GET_TYPED + 1 : 1;
	for (size_t i = 0; i < nr_transfers; i++) {
		transfers[i] =
			(struct transfer){ .call = i, .shift = i * 2 * MIB, .may_fail = true };
		transfers[i].trial = trial_between(striped(MANY_ADDS), striped(2), 400 * KIB, i);
		transfer_prepare(&transfers[i]);
		if (dies)
			lay_trap(&transfers[i]);
	}
	task_barrier();
	for (size_t i = 0; i < nr_transfers; i++) {
		transfer_start(&transfers[i]);
		transfer_destroy_types(&transfers[i]);
	}
	for (size_t i = 0; i < nr_transfers; i++) {
		ADVANCE_UNTIL(!dies && transfer_is_done(&transfers[i]));
		CHECK(transfers[i].failures);
		trial_free(&transfers[i].trial);
	}
	typed_stop();
	CHECK_EQ(write(setting("SURVIVOR_FD"), "", 1), 1);
}

/*
 * mu-run's status is the victim's, so the survivor vouches for itself with a byte. The settings
 * keep the victim's copies in its own thread, where the fault can be caught.
 */
static bool survivor_gets_errors(int victim)
{
	int file = memfd_create("survivor", 0), status;
	char environment[128];
	bool vouched;

	CHECK(file >= 0);
	snprintf(environment, sizeof(environment),
		 "SOFTMU_ENGINE=off SOFTMU_YIELD=off VICTIM=%d SURVIVOR_FD=%d", victim, file);
	status = job_run_with("--keep-going", "killed", 2, environment);
	vouched = lseek(file, 0, SEEK_END) == 1;
	close(file);
	return status == 128 + SIGKILL && vouched;
}

TEST(a_task_killed_in_mid_transfer_gives_errors)
{
	EXPECT_TRUE(survivor_gets_errors(0));
	EXPECT_TRUE(survivor_gets_errors(1));
}

JOB_TEST_MAIN
