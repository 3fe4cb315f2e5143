/* SPDX-License-Identifier: MIT */
/*
 * Collectives that check themselves. All data follows from a seed that the members share, so each
 * works out alone what it must receive. Types, displacements, memory and aliasing are each member's
 * own draw. A wrong byte, in a buffer or beside it, ends the task.
 */
#ifndef SELFTESTS_SUPPORT_COLLECTIVE_MODEL_H
#define SELFTESTS_SUPPORT_COLLECTIVE_MODEL_H

#include "selftests/support/team.h"

/* The model knows the kinds that every member calls. */
#define NR_CALLED_KINDS PAMI_XFER_AMBROADCAST

/* What the members agree on. */
struct plan {
	pami_xfer_type_t kind;
	size_t algorithm; /* its place in the list, which wraps around */
	size_t bytes; /* from one member to another; in the vector kinds, the most */
	size_t root; /* a rank */
	enum memory_kind memory;
	bool plain; /* no member's type has gaps */
	bool even; /* all counts of a vector kind are the same */
	uint64_t seed;
};

enum aliasing { APART, IN_PLACE, ALIASED };

struct call {
	bool done;
	pami_result_t result; /* a failure only if team->error is set */

	struct team *team;
	struct plan plan;
	const struct element *element;
	size_t grain; /* divides every member's bytes */
	bool symmetric, exclusive;
	enum aliasing aliasing;
	struct call_side send, receive;
	size_t shares[MAX_MEMBERS]; /* of a reduce-scatter */
	uint64_t arrivals_due; /* of a barrier */
};

/* Members that draw in the same order get the same plans. */
struct plan plan_of(struct team *team, pami_xfer_type_t kind, size_t bytes);
struct plan random_plan(struct team *team, size_t max_bytes);

/* Does not advance. @call must stay until it is done. */
void call_start(struct call *call, struct team *team, struct plan plan);

/* For call_start(): sets those fields of @cmd that the library may read in this member. */
void call_describe(struct call *call, pami_collective_t *cmd);

/* These advance the team's context and no other. */
void call_wait(struct call *call);
void team_run(struct team *team, struct plan plan);

/* Runs @count random collectives, several at a time. */
void team_exercise(struct team *team, size_t count, size_t max_bytes);

#endif
