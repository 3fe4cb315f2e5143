// SPDX-License-Identifier: MIT
#include "tools/mu-stat/hang.h"

#include "tools/mu-stat/array.h"

static void depend_on_peer(struct dependence *on, const struct mpi_job *job, uint32_t task)
{
	for (uint32_t place = 0; place < job->nr_ranks; place++) {
		const struct rank *peer = &job->ranks[place];

		if (peer->task->in_job != task || peer->task->state == MU_TASK_ABSENT)
			continue;
		places_add(&on->awaited, place);
		places_add(&on->involved, place);
		if (rank_is_gone(peer))
			places_add(&on->lost, place);
		return;
	}
	on->is_remote = true;
}

static bool is_in_collective(const struct rank *rank, uint32_t comm)
{
	for (uint32_t w = 0; w < rank->nr_waits && !rank_is_gone(rank); w++) {
		for (uint32_t i = 0; i < rank->board.waits[w].nr_listed; i++) {
			const struct mu_board_request *request =
				request_of(rank, &rank->board.waits[w], i);

			if (request->kind == MU_BOARD_COLLECTIVE && request->comm == comm)
				return true;
		}
	}
	return false;
}

/*
 * A collective is taken to need any one member, not all. One that is not blocked in it may have
 * done its part already, as in MPI_Reduce(), or be doing it behind another call.
 */
static void depend_on_members(struct dependence *on, const struct mpi_job *job,
			      const struct rank *rank, const struct mu_board_request *request)
{
	const struct mu_board_comm *comm = rank_comm(rank, request->comm);
	struct places members;

	if (!comm)
		return;
	on->is_remote = comm->nr_elsewhere;
	memcpy(members.words, comm->members, sizeof(members.words));
	for (uint32_t place = 0; place < job->nr_ranks; place++) {
		const struct rank *member = &job->ranks[place];

		if (member == rank || !places_has(&members, place))
			continue;
		places_add(&on->involved, place);
		if (request->kind != MU_BOARD_COLLECTIVE || !is_in_collective(member, comm->id))
			places_add(&on->awaited, place);
		if (member->state == RANK_DEAD)
			places_add(&on->lost, place);
	}
}

struct dependence dependence_of(const struct mpi_job *job, const struct rank *rank,
				const struct mu_board_request *request)
{
	struct dependence on = { 0 };

	if (request_has_peer(request) && request->rank != MU_BOARD_ANY)
		depend_on_peer(&on, job, request->task);
	else if (request_has_peer(request) || request->kind == MU_BOARD_COLLECTIVE)
		depend_on_members(&on, job, rank, request);
	on.is_open = on.is_remote || request->flags & MU_REQUEST_UNDER_WAY ||
		     places_is_empty(&on.awaited);
	return on;
}

static void add_wait(struct dependence *sum, const struct mpi_job *job, const struct rank *rank,
		     const struct mu_board_wait *wait)
{
	sum->is_open |= !wait->nr_listed || wait->nr_listed < wait->nr_requests;
	for (uint32_t i = 0; i < wait->nr_listed; i++) {
		struct dependence on = dependence_of(job, rank, request_of(rank, wait, i));

		places_add_all(&sum->awaited, &on.awaited);
		places_add_all(&sum->involved, &on.involved);
		places_add_all(&sum->lost, &on.lost);
		sum->is_open |= on.is_open;
		sum->is_remote |= on.is_remote;
	}
}

static struct dependence dependence_of_rank(const struct mpi_job *job, const struct rank *rank)
{
	struct dependence sum = { .is_open = rank->nr_waits < rank->board.nr_waits };

	for (uint32_t i = 0; i < rank->nr_waits && !rank_is_gone(rank); i++)
		add_wait(&sum, job, rank, &rank->board.waits[i]);
	return sum;
}

/* Starts from all that may be stuck, and lets go of each that another could release. */
static struct places find_stuck(const struct hang *hang, const struct mpi_job *job,
				uint32_t freeing_flags)
{
	struct places stuck = { 0 }, inert = { 0 };

	for (uint32_t place = 0; place < job->nr_ranks; place++) {
		const struct rank *rank = &job->ranks[place];

		if (rank->settled && rank_is_gone(rank))
			places_add(&inert, place);
		else if (rank->settled && !hang->of_rank[place].is_open &&
			 !(rank->board.flags & freeing_flags))
			places_add(&stuck, place);
	}
	places_add_all(&inert, &stuck);
	for (bool shrank = true; shrank;) {
		shrank = false;
		for_each_place(place, &stuck) {
			if (places_within(&hang->of_rank[place].involved, &inert))
				continue;
			places_remove(&stuck, place);
			places_remove(&inert, place);
			shrank = true;
		}
	}
	return stuck;
}

static uint32_t first_awaited(const struct hang *hang, uint32_t place, const struct places *among)
{
	struct places awaited = places_in_both(&hang->of_rank[place].awaited, among);

	return places_next(&awaited, 0);
}

/* The stuck ranks from which some chain of waits has no end. */
static struct places find_endless(const struct hang *hang)
{
	struct places endless = hang->stuck;

	for (bool shrank = true; shrank;) {
		shrank = false;
		for_each_place(place, &endless) {
			if (first_awaited(hang, place, &endless) != NO_PLACE)
				continue;
			places_remove(&endless, place);
			shrank = true;
		}
	}
	return endless;
}

static void find_cycles(struct hang *hang, const struct places *certain)
{
	struct places endless = find_endless(hang), seen = { 0 };

	for_each_place(start, &endless) {
		struct places walked = { 0 };
		uint32_t place = start;
		struct cycle *cycle;

		for (; !places_has(&seen, place); place = first_awaited(hang, place, &endless)) {
			places_add(&seen, place);
			places_add(&walked, place);
		}
		/* It has run into an earlier walk, whose cycle is known. */
		if (!places_has(&walked, place))
			continue;
		cycle = array_append(hang->cycles, hang->nr_cycles);
		cycle->is_certain = places_has(certain, place);
		do {
			*array_append(cycle->places, cycle->length) = place;
			place = first_awaited(hang, place, &endless);
		} while (place != cycle->places[0]);
	}
}

void hang_find(struct hang *hang, const struct mpi_job *job)
{
	struct places certain;

	*hang = (struct hang){ .of_rank = calloc(job->nr_ranks + 1, sizeof(*hang->of_rank)) };
	if (!hang->of_rank)
		errx(EXIT_FAILURE, "out of memory");
	for (uint32_t place = 0; place < job->nr_ranks; place++)
		hang->of_rank[place] = dependence_of_rank(job, &job->ranks[place]);
	hang->stuck = find_stuck(hang, job, 0);
	certain = find_stuck(hang, job, MU_BOARD_THREADED);
	find_cycles(hang, &certain);

	/* With nobody else left to hope for, it misses all that are gone. */
	for_each_place(place, &hang->stuck) {
		for_each_place(peer, &hang->of_rank[place].awaited) {
			if (rank_is_gone(&job->ranks[peer]))
				places_add(&hang->of_rank[place].lost, peer);
		}
	}
}

void hang_free(struct hang *hang)
{
	for (size_t i = 0; i < hang->nr_cycles; i++)
		free(hang->cycles[i].places);
	free(hang->cycles);
	free(hang->of_rank);
}
