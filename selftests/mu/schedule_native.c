// SPDX-License-Identifier: MIT
/*
 * Every schedule between nodes, run for all ranks in one process. A unit's value is the interval
 * of ranks that have been combined into it, so order, gaps and repeats all show.
 */
#include "lib/pami/coll/sched/patterns.h"

#include <string.h>

#include "selftests/support/job.h"
#include "selftests/support/random.h"
#include "selftests/support/task.h"

#define LARGEST	       262144
#define ALL_UNITS_UP_TO 70
#define NR_SAMPLES     2

/* Empty if they are equal. .shape tells how the ranks were grouped. */
struct value {
	uint32_t first, end;
	uint64_t shape;
};

static const char *const names[] = { "barrier",  "broadcast", "spread", "allgather",     "reduce",
				     "doubling", "halving",   "scan",   "exclusive scan" };

static bool holds(struct piece_range units, uint32_t unit, uint32_t nr_units)
{
	return (unit + nr_units - units.first) % nr_units < units.count;
}

static struct value join(struct value lower, struct value upper)
{
	CHECK(lower.first < lower.end && lower.end == upper.first && upper.first < upper.end);
	return (struct value){ lower.first, upper.end,
			       (lower.shape * 3 + upper.shape * 5) ^ 0x9e37 };
}

static struct value start_of(const struct pattern *schedule, uint32_t rank, uint32_t unit)
{
	bool has = true;

	/* A barrier is checked as news of one rank, which must reach all. */
	if (schedule->kind == PATTERN_BROADCAST || schedule->kind == PATTERN_SCATTER_ALLGATHER ||
	    schedule->kind == PATTERN_BARRIER)
		has = rank == schedule->root;
	else if (schedule->kind == PATTERN_ALLGATHER)
		has = rank == unit;
	return has ? (struct value){ rank, rank + 1, 1 } : (struct value){ 0 };
}

static struct value land(const struct pattern *schedule, const struct pattern_step *step,
			 struct value own, struct value arrived)
{
	if (schedule->kind == PATTERN_BARRIER)
		return arrived.end ? arrived : own;
	CHECK(arrived.end);
	if (step->action == RECV_BEFORE)
		return join(arrived, own);
	return step->action == RECV_AFTER ? join(own, arrived) : arrived;
}

static void run_round(const struct pattern *schedule, uint32_t unit,
		      const struct pattern_step *steps, const struct value *before,
		      struct value *after)
{
	uint32_t nr_units = pattern_pieces(schedule);

	for (uint32_t rank = 0; rank < schedule->size; rank++) {
		const struct pattern_step *step = &steps[rank];
		bool sends = step->to != PATTERN_NOBODY;

		after[rank] = before[rank];
		if (sends)
			CHECK(step->to < schedule->size && step->to != rank &&
			      steps[step->to].from == rank);
		if (step->from == PATTERN_NOBODY)
			continue;
		CHECK(step->from < schedule->size && steps[step->from].to == rank);
		CHECK(!memcmp(&step->received, &steps[step->from].sent, sizeof(step->received)));
		CHECK(step->received.first < nr_units && step->received.count <= nr_units);
		if (schedule->kind != PATTERN_BARRIER && !holds(step->received, unit, nr_units))
			continue;
		CHECK(step->action != RECV_IN_PLACE || !sends ||
		      !holds(step->sent, unit, nr_units));
		after[rank] = land(schedule, step, before[rank], before[step->from]);
	}
}

static void check_result_at(const struct pattern *schedule, uint32_t rank, uint32_t unit,
			    struct value value)
{
	struct value due = { 0, schedule->size, 0 };

	if (schedule->kind <= PATTERN_SCATTER_ALLGATHER)
		due = (struct value){ schedule->root, schedule->root + 1, 0 };
	else if (schedule->kind == PATTERN_ALLGATHER)
		due = (struct value){ unit, unit + 1, 0 };
	else if (schedule->kind >= PATTERN_SCAN)
		due.end = rank + (schedule->kind == PATTERN_SCAN);
	if (!due.end || (schedule->kind == PATTERN_REDUCE && rank != schedule->root))
		return;
	CHECK_EQ(value.first, due.first);
	CHECK_EQ(value.end, due.end);
}

/* Follows one unit. Returns how the root's result was grouped. */
static uint64_t run(const struct pattern *schedule, uint32_t unit)
{
	struct value *now = allocate(schedule->size * sizeof(*now));
	struct value *next = allocate(schedule->size * sizeof(*now)), *swap;
	struct pattern_step *steps = allocate(schedule->size * sizeof(*steps));
	uint64_t shape;

	for (uint32_t rank = 0; rank < schedule->size; rank++)
		now[rank] = start_of(schedule, rank, unit);
	for (uint32_t round = 0; round < softmu_pattern_rounds(schedule); round++) {
		for (uint32_t rank = 0; rank < schedule->size; rank++)
			steps[rank] = softmu_pattern_step(schedule, rank, round);
		run_round(schedule, unit, steps, now, next);
		swap = now;
		now = next;
		next = swap;
	}
	shape = now[schedule->root].shape;
	for (uint32_t rank = 0; rank < schedule->size; rank++) {
		check_result_at(schedule, rank, unit, now[rank]);
		if (schedule->kind == PATTERN_DOUBLING || schedule->kind == PATTERN_HALVING)
			CHECK_EQ(now[rank].shape, shape);
	}
	free(now);
	free(next);
	free(steps);
	return shape;
}

static void check_size(uint32_t size, struct rng *rng)
{
	uint64_t reduced = 0;

	for (enum pattern_kind kind = 0; kind <= PATTERN_EXCLUSIVE_SCAN; kind++) {
		struct pattern schedule = { kind, size, rng_below(rng, size) };
		uint32_t nr_units = pattern_pieces(&schedule);
		bool all = nr_units <= ALL_UNITS_UP_TO;

		for (uint32_t i = 0; i < (all ? nr_units : NR_SAMPLES); i++) {
			uint64_t shape = run(&schedule, all ? i : rng_below(rng, nr_units));

			reduced = kind == PATTERN_REDUCE ? shape : reduced;
			if (kind == PATTERN_DOUBLING || kind == PATTERN_HALVING)
				CHECK_EQ(shape, reduced);
		}
		if (size >= LARGEST - 1)
			printf("# %u nodes, %s: %u rounds, %zu bytes of state a task\n", size,
			       names[kind], softmu_pattern_rounds(&schedule),
			       sizeof(schedule) + sizeof(struct pattern_step));
	}
}

TEST(every_small_size)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (uint32_t size = 1; size <= ALL_UNITS_UP_TO; size++)
		check_size(size, &rng);
}

TEST(large_and_odd_sizes)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int i = 0; i < 6; i++)
		check_size(rng_below(&rng, 4096) | 1, &rng);
	check_size(LARGEST - 1, &rng);
	check_size(LARGEST, &rng);
}

TEST_HARNESS_MAIN
