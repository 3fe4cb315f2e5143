// SPDX-License-Identifier: MIT
#include "lib/pami/coll/sched/patterns.h"

#include <stdbool.h>

static const struct step idle = { .to = SCHEDULE_NOBODY, .from = SCHEDULE_NOBODY };

static uint32_t floor_log(uint32_t size)
{
	return 31 - __builtin_clz(size);
}

static uint32_t ceiling_log(uint32_t size)
{
	return size > 1 ? floor_log(size - 1) + 1 : 0;
}

static uint32_t smaller(uint32_t a, uint32_t b)
{
	return a < b ? a : b;
}

uint32_t schedule_units(const struct schedule *schedule)
{
	switch (schedule->kind) {
	case SCHEDULE_SPREAD:
	case SCHEDULE_ALLGATHER:
		return schedule->size;
	case SCHEDULE_HALVING:
		return 1U << floor_log(schedule->size);
	default:
		return 1;
	}
}

uint32_t schedule_rounds(const struct schedule *schedule)
{
	switch (schedule->kind) {
	case SCHEDULE_SPREAD:
		return 2 * ceiling_log(schedule->size);
	case SCHEDULE_REDUCE:
	case SCHEDULE_DOUBLING:
		return floor_log(schedule->size) + 2;
	case SCHEDULE_HALVING:
		return 2 * floor_log(schedule->size) + 2;
	case SCHEDULE_EXCLUSIVE_SCAN:
		return ceiling_log(schedule->size) + 1;
	default:
		return ceiling_log(schedule->size);
	}
}

static struct step sending(uint32_t to, struct units units)
{
	return (struct step){ .to = to, .from = SCHEDULE_NOBODY, .sent = units };
}

static struct step receiving(uint32_t from, struct units units, enum landing_action action)
{
	return (struct step){ .to = SCHEDULE_NOBODY,
			      .from = from,
			      .received = units,
			      .action = action };
}

/* Each rank has the units from its own on, and doubles their number. */
static struct step disseminate(uint32_t size, uint32_t rank, uint32_t round, bool with_data)
{
	uint32_t distance = 1U << round, count = with_data ? smaller(distance, size - distance) : 0;
	uint32_t from = (rank + distance) % size;

	return (struct step){
		.to = (rank + size - distance) % size,
		.from = from,
		.sent = { with_data ? rank : 0, count },
		.received = { with_data ? from : 0, count },
	};
}

/* From rank 0, the longest hop first. A scatter passes on only the units of the subtree. */
static struct step descend(uint32_t size, uint32_t rank, uint32_t round, bool scatters)
{
	uint32_t distance = 1U << (ceiling_log(size) - 1 - round), child = rank | distance;
	struct units units = { 0, 1 };

	if (rank % distance || child >= size)
		return idle;
	if (scatters)
		units = (struct units){ child, smaller(distance, size - child) };
	return rank == child ? receiving(rank - distance, units, LAND_IN_PLACE) :
			       sending(child, units);
}

/* In ranks that count from the root, whose buffer is never written. */
static struct step broadcast(const struct schedule *schedule, uint32_t rank, uint32_t round)
{
	uint32_t size = schedule->size, down = ceiling_log(size);
	uint32_t relative = (rank + size - schedule->root) % size;
	struct step step = round < down ? descend(size, relative, round,
						  schedule->kind == SCHEDULE_SPREAD) :
					  disseminate(size, relative, round - down, true);

	step.to = step.to && step.to != SCHEDULE_NOBODY ? (step.to + schedule->root) % size :
							  SCHEDULE_NOBODY;
	step.from = relative && step.from != SCHEDULE_NOBODY ? (step.from + schedule->root) % size :
							       SCHEDULE_NOBODY;
	return step;
}

/*
 * A reduction runs on a power of two of *players*. The ranks beyond that many are paired off with
 * their neighbours in the first round, from rank 0 on, and get the result in the last.
 */
struct field {
	uint32_t levels, pairs;
};

static uint32_t rank_of(struct field field, uint32_t player)
{
	return player < field.pairs ? 2 * player : player + field.pairs;
}

/* The units that a player is left with after @level halvings. */
static struct units share_of(struct field field, uint32_t player, uint32_t level)
{
	struct units units = { 0, 1U << field.levels };

	for (uint32_t bit = 0; bit < level; bit++) {
		units.count /= 2;
		units.first += player >> bit & 1 ? units.count : 0;
	}
	return units;
}

static struct step play(enum schedule_kind kind, struct field field, uint32_t player, uint32_t turn)
{
	bool gathers = turn >= field.levels;
	uint32_t level = gathers ? 2 * field.levels - 1 - turn : turn, other = player ^ 1U << level;
	struct step step = { rank_of(field, other),
			     rank_of(field, other),
			     { 0, 1 },
			     { 0, 1 },
			     other < player ? LAND_BEFORE : LAND_AFTER };

	if (kind == SCHEDULE_REDUCE && player % (1U << level))
		return idle;
	if (kind == SCHEDULE_REDUCE)
		*(other < player ? &step.from : &step.to) = SCHEDULE_NOBODY;
	if (kind == SCHEDULE_HALVING) {
		step.sent = share_of(field, gathers ? player : other, level + 1);
		step.received = share_of(field, gathers ? other : player, level + 1);
		step.action = gathers ? LAND_IN_PLACE : step.action;
	}
	return step;
}

static struct step reduce(const struct schedule *schedule, uint32_t rank, uint32_t round)
{
	uint32_t levels = floor_log(schedule->size), root = schedule->root;
	struct field field = { levels, schedule->size - (1U << levels) };
	struct units all = { 0, schedule_units(schedule) };
	bool paired = rank < 2 * field.pairs, sits_out = paired && rank % 2;

	if (round && round + 1 < schedule_rounds(schedule))
		return sits_out ? idle :
				  play(schedule->kind, field,
				       paired ? rank / 2 : rank - field.pairs, round - 1);
	if (round && schedule->kind == SCHEDULE_REDUCE) {
		if (!root || (rank && rank != root))
			return idle;
		return rank ? receiving(0, all, LAND_IN_PLACE) : sending(root, all);
	}
	if (!paired)
		return idle;
	if (round)
		return sits_out ? receiving(rank - 1, all, LAND_IN_PLACE) : sending(rank + 1, all);
	return sits_out ? sending(rank - 1, all) : receiving(rank + 1, all, LAND_AFTER);
}

/* An exclusive scan is an inclusive one, and a last round that moves it up by one rank. */
static struct step scan(uint32_t size, uint32_t rank, uint32_t round)
{
	bool shifts = round == ceiling_log(size);
	uint32_t distance = shifts ? 1 : 1U << round;

	return (struct step){
		.to = rank + distance < size ? rank + distance : SCHEDULE_NOBODY,
		.from = rank >= distance ? rank - distance : SCHEDULE_NOBODY,
		.sent = { 0, 1 },
		.received = { 0, 1 },
		.action = shifts ? LAND_REPLACING : LAND_BEFORE,
	};
}

struct step schedule_step(const struct schedule *schedule, uint32_t rank, uint32_t round)
{
	switch (schedule->kind) {
	case SCHEDULE_BARRIER:
	case SCHEDULE_ALLGATHER:
		return disseminate(schedule->size, rank, round,
				   schedule->kind == SCHEDULE_ALLGATHER);
	case SCHEDULE_BROADCAST:
	case SCHEDULE_SPREAD:
		return broadcast(schedule, rank, round);
	case SCHEDULE_SCAN:
	case SCHEDULE_EXCLUSIVE_SCAN:
		return scan(schedule->size, rank, round);
	default:
		return reduce(schedule, rank, round);
	}
}
