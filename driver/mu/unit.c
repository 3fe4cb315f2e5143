// SPDX-License-Identifier: GPL-2.0
/* softmu/fifo.h has the protocol, and names its barriers. */
#include "driver/mu/unit.h"

/* Losing this many races in a row counts as finding no room. */
#define RESERVE_ATTEMPTS 1024

bool mu_unit_is_valid(const struct mu_job *job, u32 number, u64 bytes)
{
	return mu_endpoint_task(mu_unit_endpoint(number)) < job->nr_tasks &&
	       bytes == sizeof(struct mu_unit_pages);
}

void mu_unit_attach(struct mu_job *job, struct mu_segment *unit)
{
	struct mu_member *member = &job->members[mu_unit_task(unit)];

	mutex_lock(&job->lock);
	list_add(&unit->unit_link, &member->units);
	mutex_unlock(&job->lock);
	/* A task that is already in poll() has yet to set this unit's bell. */
	wake_up_interruptible(&member->pollers);
}

void mu_unit_detach(struct mu_job *job, struct mu_segment *unit)
{
	mutex_lock(&job->lock);
	list_del(&unit->unit_link);
	mutex_unlock(&job->lock);
}

bool mu_unit_has_packet(const struct mu_segment *unit)
{
	const struct mu_unit_pages *pages = mu_unit_pages(unit);
	u32 fifo;

	for (fifo = 0; fifo < MU_NR_FIFOS; fifo++) {
		u32 head = READ_ONCE(pages->control.rings[fifo].head.slot);
		u16 stamp = READ_ONCE(pages->slots[fifo][head % MU_FIFO_SLOTS].label.stamp);

		if (fifo != MU_FIFO_SERVICE && stamp == mu_stamp(head))
			return true;
	}
	return false;
}

/* On success, *@after is the position after the reserved slot and lines. */
static int reserve(struct mu_ring *ring, u32 lines, union mu_intent *intent, u32 intended_fifo,
		   union mu_position *after)
{
	union mu_intent next = { .fifo = intended_fifo };
	union mu_position tail, head;
	int attempt;

	for (attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
		/* ROOM, pairs with the receiver's RELEASE. Read first, it cannot be past the tail. */
		head.word = smp_load_acquire(&ring->head.word);
		tail.word = READ_ONCE(ring->tail.word);
		*after = mu_tail_after(tail, lines, MU_RECEPTION_LINES);
		if (!mu_tail_fits(*after, head, MU_RECEPTION_LINES)) {
			if (READ_ONCE(ring->head.word) == head.word)
				break;
			continue;
		}
		/* Other senders judge by this copy, and it must not fall so far behind as to wrap. */
		smp_store_release(&ring->head_seen.word, head.word); /* passes RELEASE on to ROOM */
		next.slot = tail.slot;
		/* INTEND, pairs with the receiver's load: it follows our last PUBLISH. */
		smp_store_release(&intent->word, next.word);
		/* RESERVE, pairs with loads of the tail: who sees it sees the intent. */
		if (cmpxchg64(&ring->tail.word, tail.word, after->word) == tail.word)
			return 0;
	}
	smp_store_release(&intent->word, 0); /* INTEND, as above */
	return -EAGAIN;
}

int mu_unit_deliver(struct mu_segment *unit, const struct mu_packet *packet,
		    union mu_intent *intent)
{
	struct mu_unit_pages *pages = mu_unit_pages(unit);
	union mu_label label = packet->label;
	u32 lines = mu_spill_lines(label.header_bytes, label.data_bytes);
	u32 fifo = mu_intent_fifo(mu_unit_endpoint(unit->number), MU_FIFO_RECEPTION);
	u8 *header, *data, *spill;
	union mu_position after;
	struct mu_slot *slot;

	if (reserve(&pages->control.rings[MU_FIFO_RECEPTION], lines, intent, fifo, &after))
		return -EAGAIN;
	/* Whatever the tail was, mu_tail_after() has kept these lines within the ring. */
	spill = (u8 *)pages->spill + mu_spill_offset(after.line, lines, MU_RECEPTION_LINES);
	slot = &pages->slots[MU_FIFO_RECEPTION][(after.slot - 1) % MU_FIFO_SLOTS];
	header = label.header_bytes > MU_SLOT_BODY_BYTES ? spill : slot->body;
	data = lines ? spill + mu_spilt_header(label.header_bytes) :
		       slot->body + mu_padded(label.header_bytes);

	if (lines)
		slot->body[MU_SLOT_ADVICE] = 0;
	memcpy(header, packet->header, label.header_bytes);
	memcpy(data, packet->data, label.data_bytes);
	slot->origin = packet->origin;
	slot->spill_end = after.line;
	label.stamp = mu_stamp(after.slot - 1);
	/* PUBLISH, pairs with the receiver's OBSERVE. */
	smp_store_release(&slot->label.word, label.word);
	return 0;
}
