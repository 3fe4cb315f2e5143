/* SPDX-License-Identifier: MIT */
/*
 * Message patterns for collectives, as pure functions from a rank and a round to a step. The data
 * is a buffer of equal or unequal *pieces*. In a round a rank sends a range of pieces to at most
 * one other, and receives a range from at most one. Reductions keep the order of the ranks, and the
 * three that are not scans group them alike, so they give the same bits.
 */
#ifndef LIB_PAMI_COLL_SCHED_PATTERNS_H
#define LIB_PAMI_COLL_SCHED_PATTERNS_H

#include <stdint.h>

#define PATTERN_NOBODY UINT32_MAX

enum pattern_kind {
	PATTERN_BARRIER,
	PATTERN_BROADCAST, /* a binomial tree */
	PATTERN_SCATTER_ALLGATHER, /* a large broadcast: scatter, then allgather */
	PATTERN_ALLGATHER, /* piece r starts at rank r */
	PATTERN_REDUCE,
	PATTERN_DOUBLING, /* allreduce by recursive doubling */
	PATTERN_HALVING, /* a large allreduce: reduce-scatter, then allgather */
	PATTERN_SCAN,
	PATTERN_EXCLUSIVE_SCAN,
};

struct pattern {
	enum pattern_kind kind;
	uint32_t size, root;
};

/* A range may wrap around the buffer's end. */
struct piece_range {
	uint32_t first, count;
};

/* What becomes of the pieces that arrive. All but RECV_IN_PLACE wait until ours have been sent. */
enum recv_action {
	RECV_IN_PLACE,
	RECV_REPLACING,
	RECV_BEFORE, /* combined as the left operand: they come from lower ranks */
	RECV_AFTER,
};

struct pattern_step {
	uint32_t to, from;
	struct piece_range sent, received;
	enum recv_action action;
};

/* The numbers of pieces and of rounds are the same for all ranks. */
uint32_t pattern_pieces(const struct pattern *pattern);

/* libmpi uses these for the reductions that go by its own messages. */
#pragma GCC visibility push(default)
uint32_t softmu_pattern_rounds(const struct pattern *pattern);
struct pattern_step softmu_pattern_step(const struct pattern *pattern, uint32_t rank,
					uint32_t round);
#pragma GCC visibility pop

#endif
