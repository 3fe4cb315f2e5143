// SPDX-License-Identifier: MIT
/* Brings members that have published different lengths back into step. */
#include "lib/pami/coll/lengths.h"

#include "lib/pami/coll/sched/hierarchy.h"
#include "lib/pami/coll/shm/fast_path.h"

void softmu_let_lengths_differ(pami_client_t client)
{
	((struct client *)client)->lengths_may_differ = true;
}

static bool has_even_blocks(pami_xfer_type_t kind)
{
	return kind == PAMI_XFER_BROADCAST || kind == PAMI_XFER_SCATTER ||
	       kind == PAMI_XFER_GATHER || kind == PAMI_XFER_ALLGATHER ||
	       kind == PAMI_XFER_ALLTOALL;
}

/* Whether @rank has made the same call as we have, except perhaps for the length. */
static bool agrees(const struct member *member, const struct collective *collective, uint32_t rank)
{
	struct algorithm algorithm = signature_algorithm(collective->signature);

	return flag_at(member, rank, member->step)->signature ==
	       signature_of(&algorithm, length_published_by(member, rank),
			    collective->movement.root);
}

/* Returns false if our member has failed. */
static bool reschedule(struct member *member, struct collective *collective, bool *maps)
{
	struct algorithm algorithm = signature_algorithm(collective->signature);

	collective->movement.variant = algorithm.variant;
	if (movement_schedule(member, collective, &algorithm, maps))
		return true;
	member_fail(member, FAILURE_MEMORY);
	return false;
}

/*
 * Adopts the senders' @length. Senders that use buffers may have gone on, so their step stands and
 * we consume it. Senders that try one copy have waited for every member and seen the mismatch too,
 * so all start again with bounce buffers.
 */
static void follow_senders(struct member *member, struct collective *collective, size_t length)
{
	struct coll_state *state = &collective->state;
	bool maps;

	collective->movement.length = length;
	if (!reschedule(member, collective, &maps))
		return;
	if (collective->movement.uneven && (maps || state->nr_steps > 1)) {
		member_fail(member, FAILURE_MISMATCH); /* the senders count different steps */
	} else if (!maps) {
		state->step = 1;
		state->ops->consume(member, collective, 0);
	}
}

/* Returns the longest of a gather's blocks other than the root's, and sets .uneven. */
static size_t longest_sent_block(const struct member *member, struct collective *collective)
{
	size_t shortest = SIZE_MAX, longest = 0;

	for (uint32_t rank = 0; rank < member->size; rank++) {
		size_t length = length_published_by(member, rank);

		if (rank == collective->movement.root)
			continue;
		shortest = min_size(shortest, length);
		longest = length > longest ? length : longest;
	}
	collective->movement.uneven = shortest != longest;
	return longest;
}

/* Replaces the first step's .consume, so all the members that we await have published. */
static void reconcile(struct member *member, struct collective *collective, size_t step)
{
	struct coll_movement *movement = &collective->movement;
	bool maps;

	if (movement->gather) {
		follow_senders(member, collective, longest_sent_block(member, collective));
	} else if (movement_is_rooted(movement)) {
		size_t length = length_published_by(member, movement->root);

		if (hier_make_space(collective, length))
			follow_senders(member, collective, length);
		else
			member_fail(member, FAILURE_MEMORY);
	} else {
		/* Every member gets here, since each differs from some other. */
		movement->varied = true;
		reschedule(member, collective, &maps);
	}
}

static const struct coll_ops reconciliation = { .name = "reconciling lengths", NULL, reconcile };

bool lengths_explain_mismatch(struct member *member, struct collective *collective, uint32_t rank)
{
	pami_xfer_type_t kind = signature_algorithm(collective->signature).kind;
	bool is_same_call = (uint32_t)flag_at(member, rank, member->step)->signature ==
			    (uint32_t)collective->signature;

	fast_generalise(member, collective);
	if (is_same_call && !is_reduction(kind) && collective->movement.varied)
		return true;
	if (lengths_may_differ(member) && !collective->state.step && has_even_blocks(kind)) {
		collective->state.ops = &reconciliation;
		if (agrees(member, collective, rank))
			return true;
	}
	member_fail(member, FAILURE_MISMATCH);
	return false;
}
