// SPDX-License-Identifier: MIT
/* The schedule engine, on random steps that end at random times, and are cancelled or run again. */
#include "lib/pami/coll/sched/schedule.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"

#define MAX_STEPS 200

struct trial {
	struct schedule sched;
	size_t nr_run, nr_skipped;
	size_t nr_retries; /* that the next step still asks for */
	bool is_alone; /* what is in flight does not overlap */
	bool is_wrong;
};

struct arguments {
	size_t index;
	bool overlaps, ends_later;
};

static bool run(struct schedule *sched, void *argument)
{
	struct trial *trial = container_of(sched, struct trial, sched);
	const struct arguments *step = argument;

	trial->is_wrong |= step->index != trial->nr_run || sched->is_cancelled ||
			   (sched->in_flight && (trial->is_alone || !step->overlaps));
	if (trial->nr_retries) {
		trial->nr_retries--;
		return false;
	}
	trial->nr_run++;
	trial->is_alone = !step->overlaps;
	sched->in_flight += step->ends_later;
	return true;
}

static bool skip(struct schedule *sched, void *argument)
{
	struct trial *trial = container_of(sched, struct trial, sched);

	trial->is_wrong |= ((struct arguments *)argument)->index !=
			   trial->nr_run + trial->nr_skipped++;
	return true;
}

static const struct step_ops ops[] = { { run, skip, false }, { run, skip, true } };

static void run_to_end(struct trial *trial, struct rng *rng, size_t cancel_at)
{
	trial->nr_run = 0;
	schedule_rewind(&trial->sched);
	while (!schedule_is_over(&trial->sched)) {
		if (trial->nr_run == cancel_at)
			schedule_cancel(&trial->sched);
		trial->nr_retries += !rng_below(rng, 8);
		if (!schedule_step(&trial->sched) && trial->sched.in_flight)
			trial->sched.in_flight--;
	}
}

TEST(steps_keep_their_order_through_restarts_and_a_cancellation)
{
	for (uint64_t seed = 0; seed < 500; seed++) {
		struct trial *trial = (struct trial *)schedule_new(sizeof(*trial));
		struct rng rng = rng_for(seed);
		size_t count = 1 + rng_below(&rng, MAX_STEPS), cancel_at = rng_below(&rng, count);

		for (size_t i = 0; i < count; i++) {
			struct arguments step = { i, rng_below(&rng, 2), rng_below(&rng, 2) };
			size_t bytes = rng_below(&rng, 2 * SCHEDULE_BLOCK_BYTES);

			ASSERT_TRUE(schedule_add(&trial->sched, &ops[step.overlaps], &step,
						 sizeof(step)));
			memset(schedule_alloc(&trial->sched, bytes), 0xff, bytes);
		}
		for (int lap = 0; lap < 2; lap++) {
			run_to_end(trial, &rng, SIZE_MAX);
			ASSERT_EQ(count, trial->nr_run);
		}
		run_to_end(trial, &rng, cancel_at);
		ASSERT_EQ(cancel_at, trial->nr_run);
		ASSERT_EQ(count - cancel_at, trial->nr_skipped);
		ASSERT_FALSE(trial->is_wrong);
		ASSERT_FALSE(schedule_add(&trial->sched, ops, NULL, 0));
		schedule_free(&trial->sched);
	}
}

TEST_HARNESS_MAIN
