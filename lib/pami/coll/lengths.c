// SPDX-License-Identifier: MIT
/* Brings members that have posted different lengths back into step. */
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

/* Whether @rank has called what we have, but perhaps for its length. */
static bool agrees(const struct seat *seat, const struct collective *collective, uint32_t rank)
{
	struct algorithm algorithm = signature_algorithm(collective->signature);

	return post_at(seat, rank, seat->step)->signature ==
	       signature_of(&algorithm, length_posted_by(seat, rank), collective->exchange.root);
}

/* Returns false if we have given up. */
static bool plan_again(struct seat *seat, struct collective *collective, bool *maps)
{
	struct algorithm algorithm = signature_algorithm(collective->signature);

	collective->exchange.variant = algorithm.variant;
	if (exchange_plan(seat, collective, &algorithm, maps))
		return true;
	seat_give_up(seat, FAILURE_MEMORY);
	return false;
}

/*
 * Senders that stage may have gone on, so their step stands, and we take it. Those that try one copy
 * have waited for every member and seen what we see, so all start afresh, on the stages.
 */
static void follow_senders(struct seat *seat, struct collective *collective, size_t length)
{
	struct course *course = &collective->course;
	bool maps;

	collective->exchange.length = length;
	if (!plan_again(seat, collective, &maps))
		return;
	if (collective->exchange.uneven && (maps || course->nr_steps > 1)) {
		seat_give_up(seat, FAILURE_MISMATCH); /* the senders count different steps */
	} else if (!maps) {
		course->step = 1;
		course->method->take(seat, collective, 0);
	}
}

/* The longest of a gather's blocks, but for the root's. */
static size_t survey_senders(const struct seat *seat, struct collective *collective)
{
	size_t shortest = SIZE_MAX, longest = 0;

	for (uint32_t rank = 0; rank < seat->size; rank++) {
		size_t length = length_posted_by(seat, rank);

		if (rank == collective->exchange.root)
			continue;
		shortest = min_size(shortest, length);
		longest = length > longest ? length : longest;
	}
	collective->exchange.uneven = shortest != longest;
	return longest;
}

/* Runs in place of the first step's take, so all whom we await have posted. */
static void reconcile(struct seat *seat, struct collective *collective, size_t step)
{
	struct exchange *exchange = &collective->exchange;
	bool maps;

	if (exchange->gather) {
		follow_senders(seat, collective, survey_senders(seat, collective));
	} else if (exchange_is_rooted(exchange)) {
		size_t length = length_posted_by(seat, exchange->root);

		if (wide_make_room(collective, length))
			follow_senders(seat, collective, length);
		else
			seat_give_up(seat, FAILURE_MEMORY);
	} else {
		/* Every member is here too, since each differs from some other. */
		exchange->varied = true;
		plan_again(seat, collective, &maps);
	}
}

static const struct method reconciliation = { NULL, reconcile };

bool lengths_excuse(struct seat *seat, struct collective *collective, uint32_t rank)
{
	pami_xfer_type_t kind = signature_algorithm(collective->signature).kind;
	bool is_same_call = (uint32_t)post_at(seat, rank, seat->step)->signature ==
			    (uint32_t)collective->signature;

	plain_generalise(seat, collective);
	if (is_same_call && !is_reduction(kind) && collective->exchange.varied)
		return true;
	if (lengths_may_differ(seat) && !collective->course.step && has_even_blocks(kind)) {
		collective->course.method = &reconciliation;
		if (agrees(seat, collective, rank))
			return true;
	}
	seat_give_up(seat, FAILURE_MISMATCH);
	return false;
}
