// SPDX-License-Identifier: MIT
/* The patterns: dissemination, binomial trees, recursive doubling and halving, and scans. */
#include "lib/pami/coll/sched/patterns.h"

#include "lib/util/base.h"

static const struct pattern_step idle = { .to = PATTERN_NOBODY, .from = PATTERN_NOBODY };

static uint32_t floor_log(uint32_t size)
{
	return 31 - __builtin_clz(size);
}

static uint32_t ceiling_log(uint32_t size)
{
	return size > 1 ? floor_log(size - 1) + 1 : 0;
}

uint32_t pattern_pieces(const struct pattern *pattern)
{
	switch (pattern->kind) {
	case PATTERN_SCATTER_ALLGATHER:
	case PATTERN_ALLGATHER:
		return pattern->size;
	case PATTERN_HALVING:
		return 1U << floor_log(pattern->size);
	default:
		return 1;
	}
}

uint32_t softmu_pattern_rounds(const struct pattern *pattern)
{
	switch (pattern->kind) {
	case PATTERN_SCATTER_ALLGATHER:
		return 2 * ceiling_log(pattern->size);
	case PATTERN_REDUCE:
	case PATTERN_DOUBLING:
		return floor_log(pattern->size) + 2;
	case PATTERN_HALVING:
		return 2 * floor_log(pattern->size) + 2;
	case PATTERN_EXCLUSIVE_SCAN:
		return ceiling_log(pattern->size) + 1;
	default:
		return ceiling_log(pattern->size);
	}
}

static struct pattern_step sending(uint32_t to, struct piece_range pieces)
{
	return (struct pattern_step){ .to = to, .from = PATTERN_NOBODY, .sent = pieces };
}

static struct pattern_step receiving(uint32_t from, struct piece_range pieces,
				     enum recv_action action)
{
	return (struct pattern_step){ PATTERN_NOBODY, from, .received = pieces, .action = action };
}

/* Each rank has the pieces from its own on, and doubles their number in each round. */
static struct pattern_step disseminate(uint32_t size, uint32_t rank, uint32_t round, bool with_data)
{
	uint32_t distance = 1U << round,
		 count = with_data ? min_size(distance, size - distance) : 0;
	uint32_t from = (rank + distance) % size;

	return (struct pattern_step){
		.to = (rank + size - distance) % size,
		.from = from,
		.sent = { with_data ? rank : 0, count },
		.received = { with_data ? from : 0, count },
	};
}

/* A binomial tree from rank 0, longest hop first. A scatter passes on only the subtree's pieces. */
static struct pattern_step descend(uint32_t size, uint32_t rank, uint32_t round, bool scatters)
{
	uint32_t distance = 1U << (ceiling_log(size) - 1 - round), child = rank | distance;
	struct piece_range pieces = { 0, 1 };

	if (rank % distance || child >= size)
		return idle;
	if (scatters)
		pieces = (struct piece_range){ child, min_size(distance, size - child) };
	return rank == child ? receiving(rank - distance, pieces, RECV_IN_PLACE) :
			       sending(child, pieces);
}

/* Works in ranks relative to the root, whose buffer is never written. */
static struct pattern_step broadcast(const struct pattern *pattern, uint32_t rank, uint32_t round)
{
	uint32_t size = pattern->size, down = ceiling_log(size);
	uint32_t relative = (rank + size - pattern->root) % size;
	struct pattern_step step = round < down ?
					   descend(size, relative, round,
						   pattern->kind == PATTERN_SCATTER_ALLGATHER) :
					   disseminate(size, relative, round - down, true);

	step.to = step.to && step.to != PATTERN_NOBODY ? (step.to + pattern->root) % size :
							 PATTERN_NOBODY;
	step.from = relative && step.from != PATTERN_NOBODY ? (step.from + pattern->root) % size :
							      PATTERN_NOBODY;
	return step;
}

/*
 * A reduction runs on a power of two of virtual ranks (*vranks*). To get there, .pairs pairs of
 * adjacent ranks, from rank 0 on, are merged in the first round. The rank of each pair that sits
 * out gets the result in the last round.
 */
struct pof2 {
	uint32_t levels, pairs;
};

static uint32_t rank_of(struct pof2 pof2, uint32_t vrank)
{
	return vrank < pof2.pairs ? 2 * vrank : vrank + pof2.pairs;
}

/* The pieces that @vrank is left with after @level halvings. */
static struct piece_range pieces_of(struct pof2 pof2, uint32_t vrank, uint32_t level)
{
	struct piece_range pieces = { 0, 1U << pof2.levels };

	for (uint32_t bit = 0; bit < level; bit++) {
		pieces.count /= 2;
		pieces.first += vrank >> bit & 1 ? pieces.count : 0;
	}
	return pieces;
}

static struct pattern_step butterfly_step(enum pattern_kind kind, struct pof2 pof2, uint32_t vrank,
					  uint32_t turn)
{
	bool gathers = turn >= pof2.levels;
	uint32_t level = gathers ? 2 * pof2.levels - 1 - turn : turn, other = vrank ^ 1U << level;
	struct pattern_step step = { rank_of(pof2, other),
				     rank_of(pof2, other),
				     { 0, 1 },
				     { 0, 1 },
				     other < vrank ? RECV_BEFORE : RECV_AFTER };

	if (kind == PATTERN_REDUCE && vrank % (1U << level))
		return idle;
	if (kind == PATTERN_REDUCE)
		*(other < vrank ? &step.from : &step.to) = PATTERN_NOBODY;
	if (kind == PATTERN_HALVING) {
		step.sent = pieces_of(pof2, gathers ? vrank : other, level + 1);
		step.received = pieces_of(pof2, gathers ? other : vrank, level + 1);
		step.action = gathers ? RECV_IN_PLACE : step.action;
	}
	return step;
}

static struct pattern_step reduce(const struct pattern *pattern, uint32_t rank, uint32_t round)
{
	uint32_t levels = floor_log(pattern->size), root = pattern->root;
	struct pof2 pof2 = { levels, pattern->size - (1U << levels) };
	struct piece_range all = { 0, pattern_pieces(pattern) };
	bool paired = rank < 2 * pof2.pairs, sits_out = paired && rank % 2;

	if (round && round + 1 < softmu_pattern_rounds(pattern))
		return sits_out ? idle :
				  butterfly_step(pattern->kind, pof2,
						 paired ? rank / 2 : rank - pof2.pairs, round - 1);
	if (round && pattern->kind == PATTERN_REDUCE) {
		if (!root || (rank && rank != root))
			return idle;
		return rank ? receiving(0, all, RECV_IN_PLACE) : sending(root, all);
	}
	if (!paired)
		return idle;
	if (round)
		return sits_out ? receiving(rank - 1, all, RECV_IN_PLACE) : sending(rank + 1, all);
	return sits_out ? sending(rank - 1, all) : receiving(rank + 1, all, RECV_AFTER);
}

/* An exclusive scan is an inclusive one, and a last round that moves it up by one rank. */
static struct pattern_step scan(uint32_t size, uint32_t rank, uint32_t round)
{
	bool shifts = round == ceiling_log(size);
	uint32_t distance = shifts ? 1 : 1U << round;

	return (struct pattern_step){
		.to = rank + distance < size ? rank + distance : PATTERN_NOBODY,
		.from = rank >= distance ? rank - distance : PATTERN_NOBODY,
		.sent = { 0, 1 },
		.received = { 0, 1 },
		.action = shifts ? RECV_REPLACING : RECV_BEFORE,
	};
}

struct pattern_step softmu_pattern_step(const struct pattern *pattern, uint32_t rank,
					uint32_t round)
{
	switch (pattern->kind) {
	case PATTERN_BARRIER:
	case PATTERN_ALLGATHER:
		return disseminate(pattern->size, rank, round, pattern->kind == PATTERN_ALLGATHER);
	case PATTERN_BROADCAST:
	case PATTERN_SCATTER_ALLGATHER:
		return broadcast(pattern, rank, round);
	case PATTERN_SCAN:
	case PATTERN_EXCLUSIVE_SCAN:
		return scan(pattern->size, rank, round);
	default:
		return reduce(pattern, rank, round);
	}
}
