// SPDX-License-Identifier: MIT
#include "lib/mu/fault/abandoned_slot.h"

/* Wait this long first: most unpublished slots are being written, and checking senders is slow. */
#define GRACE_NS (20 * NSEC_PER_MSEC)

struct slot_senders {
	bool any_alive;
	bool any_ended;
};

static bool is_intended(const struct mu_unit_pages *pages, union mu_intent intent)
{
	for (int role = 0; role < MU_NR_ROLES; role++)
		/* Pairs with INTEND in fifo.c: a sender that has moved on has published. */
		if (smp_load_acquire(&pages->control.senders[role].intent.word) == intent.word)
			return true;
	return smp_load_acquire(&pages->control.link_intent.word) == intent.word; /* as above */
}

static struct slot_senders find_senders(struct mu_domain *domain, union mu_intent intent)
{
	struct slot_senders senders = { 0 };

	pthread_mutex_lock(&domain->lock);
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++) {
		uint32_t task = job_task_at(&mu_node.job, local_rank);
		bool ended = mu_task_has_ended(task);
		uint64_t units = READ_ONCE(domain->member_table->members[local_rank].units);

		for (; units; units &= units - 1) {
			uint32_t endpoint = mu_endpoint(task, __builtin_ctzll(units));
			const struct mu_unit_pages *pages = mu_domain_map(domain, endpoint);

			if (pages && !is_intended(pages, intent))
				continue;
			senders.any_ended |= ended;
			senders.any_alive |= !ended;
		}
	}
	pthread_mutex_unlock(&domain->lock);
	return senders;
}

static bool recover(struct mu_unit *unit, const struct mu_fifo *fifo)
{
	struct mu_suspect *suspect = &unit->suspects[fifo->number];
	union mu_position head = mu_position_of(&fifo->ring->head);
	union mu_position tail = mu_position_of(&fifo->ring->tail);
	union mu_intent intent = { .fifo = mu_intent_fifo(unit->endpoint, fifo->number) };
	struct slot_senders senders;

	/* A void packet does not record its sender's spill lines, so free those here. */
	if (head.slot == tail.slot && head.line != tail.line) {
		mu_fifo_release(fifo, tail, 0, 0);
		mu_wake_space_waiters(unit->pages);
	}
	if (head.slot == tail.slot || mu_fifo_ready(fifo))
		return false;
	if (!suspect->since_ns || suspect->slot != head.slot)
		*suspect = (struct mu_suspect){ head.slot, now_ns() };
	if (now_ns() - suspect->since_ns < GRACE_NS)
		return true;

	intent.slot = head.slot;
	senders = find_senders(unit->domain, intent);
	if (senders.any_ended && !senders.any_alive && !mu_fifo_ready(fifo))
		mu_slot_publish(mu_slot_at(fifo, head.slot), head.slot,
				mu_label(MU_PACKET_VOID, 0, 0, 0), unit->endpoint);
	suspect->since_ns = now_ns();
	return true;
}

bool mu_recover_abandoned_slot(struct mu_unit *unit, const struct mu_fifo *fifo,
			       enum mu_claim claimant)
{
	bool suspicious;

	if (likely(!READ_ONCE(mu_node.status->departures)) || mu_fifo_ready(fifo) ||
	    mu_position_of(&fifo->ring->head).word == mu_position_of(&fifo->ring->tail).word)
		return false;
	if (fifo->number == MU_FIFO_RECEPTION)
		return recover(unit, fifo);
	if (!mu_try_claim(unit, claimant))
		return true;
	suspicious = recover(unit, fifo);
	mu_unclaim(unit);
	return suspicious;
}
