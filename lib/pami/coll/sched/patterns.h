/* SPDX-License-Identifier: MIT */
/*
 * Collectives between nodes, as pure functions from a rank and a round to a step. The data is a
 * buffer of equal or unequal *units*. In a round a rank sends a range of them to at most one other,
 * and receives a range from at most one. Reductions keep the order of the ranks, and all three that
 * are not scans group them alike, so they give the same bits.
 */
#ifndef LIB_PAMI_COLL_SCHED_PATTERNS_H
#define LIB_PAMI_COLL_SCHED_PATTERNS_H

#include <stdint.h>

#define SCHEDULE_NOBODY UINT32_MAX

enum schedule_kind {
	SCHEDULE_BARRIER,
	SCHEDULE_BROADCAST, /* a binomial tree */
	SCHEDULE_SPREAD,    /* a large broadcast: scatter, then allgather */
	SCHEDULE_ALLGATHER, /* unit r starts at rank r */
	SCHEDULE_REDUCE,
	SCHEDULE_DOUBLING, /* allreduce */
	SCHEDULE_HALVING,  /* a large one: reduce-scatter, then allgather */
	SCHEDULE_SCAN,
	SCHEDULE_EXCLUSIVE_SCAN,
};

struct schedule {
	enum schedule_kind kind;
	uint32_t size, root;
};

/* It may wrap around the buffer's end. */
struct units {
	uint32_t first, count;
};

/* What becomes of the units that arrive. All but the first wait until ours have been sent. */
enum landing_action {
	LAND_IN_PLACE,
	LAND_REPLACING,
	LAND_BEFORE, /* they are of lower ranks than what we have */
	LAND_AFTER,
};

struct step {
	uint32_t to, from;
	struct units sent, received;
	enum landing_action action;
};

/* Both are the same for all ranks. */
uint32_t schedule_units(const struct schedule *schedule);
uint32_t schedule_rounds(const struct schedule *schedule);

struct step schedule_step(const struct schedule *schedule, uint32_t rank, uint32_t round);

#endif
