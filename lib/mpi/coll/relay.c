// SPDX-License-Identifier: MIT
#include "lib/mpi/coll/relay.h"

#include "lib/mpi/coll/collective.h"

/* What the second half of the plan is built from, once the first has brought the lengths. */
struct relay_state {
	struct plan *plan;
	struct comm *comm;
	struct relay relay;
	size_t *lengths;
	struct data rooms[];
};

/* One block that fills its room needs no buffer between. */
static bool fits_exactly(const struct relay_state *state)
{
	return state->relay.count == 1 && state->lengths[0] == state->rooms[0].bytes;
}

static void plan_exact_block(const struct relay_state *state)
{
	if (state->comm->rank == LEADER)
		plan_receive(state->plan, SIDE_REMOTE, state->relay.first, 0, state->rooms[0]);
	plan_broadcast_data(state->plan, state->comm, state->rooms[0], LEADER);
}

static void plan_packed_blocks(const struct relay_state *state)
{
	const struct relay *relay = &state->relay;
	struct plan *plan = state->plan;
	size_t bytes = 0, at = 0;
	char *packed;

	for (int i = 0; i < relay->count; i++)
		bytes += state->lengths[i];
	packed = plan_alloc(plan, bytes);
	if (!packed)
		return;
	for (int i = 0; state->comm->rank == LEADER && i < relay->count;
	     at += state->lengths[i++]) {
		plan_receive(plan, SIDE_REMOTE, relay->first + i, 0,
			     data_of(packed + at, state->lengths[i]));
		plan_end_round(plan, i);
	}
	plan_broadcast(plan, state->comm, packed, bytes, LEADER);
	for (int i = 0; i < relay->count; packed += state->lengths[i++])
		plan_copy(plan, state->rooms[i], data_of(packed, state->lengths[i]));
}

/* Our own block goes only now: two leaders would each wait for the other to receive it. */
static int plan_blocks(void *argument)
{
	const struct relay_state *state = *(struct relay_state **)argument;

	if (state->relay.sends)
		plan_send(state->plan, SIDE_REMOTE, LEADER, 0, state->relay.own);
	if (fits_exactly(state))
		plan_exact_block(state);
	else if (state->relay.count)
		plan_packed_blocks(state);
	return MPI_SUCCESS;
}

static void plan_lengths(struct relay_state *state)
{
	struct relay *relay = &state->relay;
	struct plan *plan = state->plan;

	if (relay->sends)
		plan_send(plan, SIDE_REMOTE, LEADER, 0, data_of(&relay->own.bytes, sizeof(size_t)));
	for (int i = 0; state->comm->rank == LEADER && i < relay->count; i++) {
		plan_receive(plan, SIDE_REMOTE, relay->first + i, 0,
			     data_of(&state->lengths[i], sizeof(size_t)));
		plan_end_round(plan, i);
	}
	if (relay->count)
		plan_broadcast(plan, state->comm, state->lengths, relay->count * sizeof(size_t),
			       LEADER);
}

void plan_relay(struct plan *plan, struct comm *comm, const struct relay *relay)
{
	size_t *lengths = plan_alloc(plan, relay->count * sizeof(*lengths));
	struct relay_state *state =
		plan_alloc(plan, sizeof(*state) + relay->count * sizeof(*state->rooms));

	if (!state)
		return;
	*state = (struct relay_state){ plan, comm, *relay, lengths };
	plan_hold(plan, relay->own.type);
	for (int i = 0; i < relay->count; i++) {
		state->rooms[i] = relay->rooms[i];
		plan_hold(plan, relay->rooms[i].type);
	}
	plan_survive_truncation(plan);
	plan_lengths(state);
	plan_call(plan, plan_blocks, &state, sizeof(struct relay_state *));
}
