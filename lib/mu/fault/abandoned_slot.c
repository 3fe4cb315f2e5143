// SPDX-License-Identifier: MIT
#include "lib/mu/fault/abandoned_slot.h"

/* Most unpublished slots are merely being written, and asking every sender is slow. */
#define PATIENCE_NS (20 * NSEC_PER_MSEC)

struct verdict {
	bool by_living;
	bool by_gone;
};

static bool is_intended(const struct mu_unit_pages *pages, union mu_intent intent)
{
	for (int role = 0; role < MU_NR_ROLES; role++)
		/* Pairs with INTEND in fifo.c: a sender that has moved on has published. */
		if (smp_load_acquire(&pages->control.senders[role].intent.word) == intent.word)
			return true;
	return smp_load_acquire(&pages->control.link_intent.word) == intent.word; /* as above */
}

static struct verdict find_senders(struct mu_domain *domain, union mu_intent intent)
{
	struct verdict verdict = { 0 };

	pthread_mutex_lock(&domain->lock);
	for (uint32_t place = 0; place < mu_node.job.nr_places; place++) {
		uint32_t task = job_task_at(&mu_node.job, place);
		bool gone = mu_task_has_ended(task);
		uint64_t units = READ_ONCE(domain->roster->members[place].units);

		for (; units; units &= units - 1) {
			uint32_t endpoint = mu_endpoint(task, __builtin_ctzll(units));
			const struct mu_unit_pages *pages = mu_domain_map(domain, endpoint);

			if (pages && !is_intended(pages, intent))
				continue;
			verdict.by_gone |= gone;
			verdict.by_living |= !gone;
		}
	}
	pthread_mutex_unlock(&domain->lock);
	return verdict;
}

static bool mend(struct mu_unit *unit, const struct mu_fifo *fifo)
{
	struct mu_suspect *suspect = &unit->suspects[fifo->number];
	union mu_position head = mu_position_of(&fifo->ring->head);
	union mu_position tail = mu_position_of(&fifo->ring->tail);
	union mu_intent intent = { .fifo = mu_intent_fifo(unit->endpoint, fifo->number) };
	struct verdict verdict;

	/* A void packet does not say what lines its sender had taken. */
	if (head.slot == tail.slot && head.line != tail.line) {
		mu_fifo_release(fifo, tail, 0, 0);
		mu_alert_room_waiters(unit->pages);
	}
	if (head.slot == tail.slot || mu_fifo_ready(fifo))
		return false;
	if (!suspect->since_ns || suspect->slot != head.slot)
		*suspect = (struct mu_suspect){ head.slot, now_ns() };
	if (now_ns() - suspect->since_ns < PATIENCE_NS)
		return true;

	intent.slot = head.slot;
	verdict = find_senders(unit->domain, intent);
	if (verdict.by_gone && !verdict.by_living && !mu_fifo_ready(fifo))
		mu_slot_publish(mu_slot_at(fifo, head.slot), head.slot,
				mu_label(MU_PACKET_VOID, 0, 0, 0), unit->endpoint);
	suspect->since_ns = now_ns();
	return true;
}

bool mu_mend_orphan(struct mu_unit *unit, const struct mu_fifo *fifo, enum mu_claim claimant)
{
	bool suspicious;

	if (likely(!READ_ONCE(mu_node.status->departures)) || mu_fifo_ready(fifo) ||
	    mu_position_of(&fifo->ring->head).word == mu_position_of(&fifo->ring->tail).word)
		return false;
	if (fifo->number == MU_FIFO_RECEPTION)
		return mend(unit, fifo);
	if (!mu_try_claim(unit, claimant))
		return true;
	suspicious = mend(unit, fifo);
	mu_unclaim(unit);
	return suspicious;
}
