// SPDX-License-Identifier: MIT
#include "lib/mu/shm/bell.h"

#include <errno.h>

struct mu_bell mu_engine_bell(uint32_t local_rank)
{
	uint32_t *word = &mu_node.status->tasks[local_rank].engine_bell;

	return (struct mu_bell){ word, (char *)word - (char *)mu_node.status };
}

struct mu_bell mu_unit_bell(struct mu_unit_pages *pages, uint32_t segment)
{
	return (struct mu_bell){
		&pages->control.bell,
		mu_segment_offset(segment) + offsetof(struct mu_unit_pages, control.bell),
	};
}

void mu_ring_engine(uint32_t local_rank)
{
	struct mu_bell bell = mu_engine_bell(local_rank);

	if (!READ_ONCE(*bell.word) || !xchg(bell.word, MU_ENGINE_AWAKE))
		return;
	atomic_add(&mu_own_status()->engine_rings, 1);
	mu_node.backing->wake(mu_node.fd, bell);
}

void mu_ring_if_away(uint32_t local_rank, struct mu_pending *pending)
{
	if (mu_node.settings.engine && mu_owner_is_away(pending, MU_AWAY_NS))
		mu_ring_engine(local_rank);
}

/* A task that is in another collective than ours is rung too: its engine would soon act anyway. */
void mu_ring_for_collectives(uint32_t index)
{
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++) {
		struct mu_pending *pending = &mu_node.shared->tasks[local_rank].pending[index];

		if (local_rank != mu_node.job.local_rank && READ_ONCE(pending->collectives))
			mu_ring_if_away(local_rank, pending);
	}
}

void mu_yield_to_engine(void)
{
	atomic_add(&mu_own_status()->engine_rings, 1);
	sched_yield();
}

void mu_ring_unit(struct mu_unit_pages *pages, uint32_t segment)
{
	struct mu_bell bell = mu_unit_bell(pages, segment);
	uint32_t sleepers = xchg(bell.word, 0);

	if (sleepers & (MU_BELL_SLEEPER | MU_BELL_POLLER))
		mu_node.backing->wake(mu_node.fd, bell);
	if (sleepers & MU_BELL_RELAY)
		mu_ring_engine(mu_endpoint_task(mu_unit_endpoint(segment)));
}

void mu_want_space(struct mu_unit_pages *pages)
{
	uint32_t local_rank = mu_node.job.local_rank;

	atomic_or(&pages->control.room_waiters[local_rank / 64], UINT64_C(1) << local_rank % 64);
	/* ARM, pairs with mu_wake_space_waiters(). Our bit must be set before this flag. */
	xchg(&pages->control.room_wanted, 1);
}

void mu_ring_space_waiters(struct mu_unit_pages *pages)
{
	xchg(&pages->control.room_wanted, 0);
	for (uint32_t first = 0; first < mu_node.job.nr_local_ranks; first += 64) {
		uint64_t waiters = xchg(&pages->control.room_waiters[first / 64], 0);

		for (; waiters; waiters &= waiters - 1)
			mu_ring_engine(first + __builtin_ctzll(waiters));
	}
}

void mu_announce_exit(void)
{
	/* ANNOUNCE, pairs with ARM in mu_arm(): a sleeper sees the count, or we see it asleep. */
	atomic_add(&mu_node.status->departures, 1);
	smp_mb();
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++)
		if (READ_ONCE(mu_node.shared->tasks[local_rank].sleepers))
			mu_ring_engine(local_rank);
}
