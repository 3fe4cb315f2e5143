// SPDX-License-Identifier: MIT
/* Builds a relay's schedule in two halves: first the lengths, and then the blocks. */
#include "lib/mpi/coll/relay.h"

#include "lib/mpi/coll/collective.h"

/* The second half of the schedule is built from this, once the lengths have arrived. */
struct relay_state {
	struct schedule *sched;
	struct comm *comm;
	struct relay relay;
	size_t *lengths;
	struct data blocks[];
};

/* Each half talks to the same ranks, so a cancelled schedule adds this one for the other too. */
static void schedule_lengths(const struct relay_state *state)
{
	const struct relay *relay = &state->relay;
	struct schedule *sched = state->sched;

	if (relay->sends)
		schedule_send(sched, SIDE_REMOTE, LEADER, 0,
			      data_of(&relay->own.bytes, sizeof(size_t)));
	for (int i = 0; state->comm->rank == LEADER && i < relay->count; i++) {
		schedule_receive(sched, SIDE_REMOTE, relay->first + i, 0,
				 data_of(state->lengths ? &state->lengths[i] : NULL,
					 sizeof(size_t)));
		schedule_end_round(sched, i);
	}
	if (relay->count)
		schedule_broadcast(sched, state->comm, state->lengths,
				   relay->count * sizeof(size_t), LEADER);
}

/* A single block that exactly fills its destination needs no bounce buffer. */
static void schedule_exact_block(const struct relay_state *state)
{
	if (state->comm->rank == LEADER)
		schedule_receive(state->sched, SIDE_REMOTE, state->relay.first, 0,
				 state->blocks[0]);
	schedule_broadcast_data(state->sched, state->comm, state->blocks[0], LEADER);
}

static void schedule_packed_blocks(const struct relay_state *state)
{
	const struct relay *relay = &state->relay;
	struct schedule *sched = state->sched;
	size_t bytes = 0, at = 0;
	char *packed;

	for (int i = 0; i < relay->count; i++)
		bytes += state->lengths[i];
	packed = schedule_alloc(sched, bytes);
	if (!packed) {
		schedule_lengths(state);
		return;
	}
	for (int i = 0; state->comm->rank == LEADER && i < relay->count;
	     at += state->lengths[i++]) {
		schedule_receive(sched, SIDE_REMOTE, relay->first + i, 0,
				 data_of(packed + at, state->lengths[i]));
		schedule_end_round(sched, i);
	}
	schedule_broadcast(sched, state->comm, packed, bytes, LEADER);
	for (int i = 0; i < relay->count; packed += state->lengths[i++])
		schedule_copy(sched, state->blocks[i], data_of(packed, state->lengths[i]));
}

/* Our block is sent only now, or two leaders would each wait for the other to receive. */
static bool schedule_blocks(struct schedule *sched, void *argument)
{
	const struct relay_state *state = *(struct relay_state **)argument;

	if (state->relay.sends)
		schedule_send(sched, SIDE_REMOTE, LEADER, 0, state->relay.own);
	if (sched->is_cancelled)
		schedule_lengths(state);
	else if (state->relay.count == 1 && state->lengths[0] == state->blocks[0].bytes)
		schedule_exact_block(state);
	else if (state->relay.count)
		schedule_packed_blocks(state);
	return true;
}

void schedule_relay(struct schedule *sched, struct comm *comm, const struct relay *relay)
{
	static const struct step_ops second_half = { .run = schedule_blocks,
						     .skip = schedule_blocks };
	size_t *lengths = schedule_alloc(sched, relay->count * sizeof(*lengths));
	struct relay_state *state =
		schedule_alloc(sched, sizeof(*state) + relay->count * sizeof(*state->blocks));

	if (!state) {
		schedule_lengths(&(struct relay_state){ sched, comm, *relay, lengths });
		return;
	}
	*state = (struct relay_state){ sched, comm, *relay, lengths };
	schedule_keep_type(sched, relay->own.type);
	for (int i = 0; i < relay->count; i++) {
		state->blocks[i] = relay->blocks[i];
		schedule_keep_type(sched, relay->blocks[i].type);
	}
	schedule_survive_truncation(sched);
	schedule_lengths(state);
	schedule_add(sched, &second_half, &state, sizeof(struct relay_state *));
}
