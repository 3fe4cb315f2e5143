// SPDX-License-Identifier: MIT
#include "lib/mu/fifo/fifo.h"

static uint32_t lines_of(const struct mu_packet *packet)
{
	return mu_spill_lines(packet->label.header_bytes, packet->label.data_bytes);
}

/* Reads the receiver's cache line only if the senders' copy of the head shows too little space. */
static bool has_space(const struct mu_fifo *fifo, union mu_position after)
{
	union mu_position head = mu_position_of(&fifo->ring->head_seen);

	if (likely(mu_tail_fits(after, head, fifo->lines)))
		return true;
	head = mu_position_of(&fifo->ring->head);
	if (!mu_tail_fits(after, head, fifo->lines))
		return false;
	/* Passes RELEASE on to the ROOM of other senders. An older value would only be cautious. */
	smp_store_release(&fifo->ring->head_seen.word, head.word);
	return true;
}

/* Writes the slot last, since the receiver may be polling that cache line. */
static always_inline void fill(const struct mu_fifo *fifo, union mu_position after, uint32_t lines,
			       const struct mu_packet *packet, uint32_t origin)
{
	const struct mu_iter *gather = packet->gather;
	struct mu_slot *slot = mu_slot_at(fifo, after.slot - 1);
	uint32_t header_bytes = packet->label.header_bytes;
	uint32_t data_bytes = packet->label.data_bytes;
	uint8_t *data;

	if (lines) {
		uint8_t *spill = fifo->spill + mu_spill_offset(after.line, lines, fifo->lines);

		if (header_bytes > MU_SLOT_BODY_BYTES)
			memcpy(spill, packet->header, header_bytes);
		data = spill + mu_spilt_header(header_bytes);
	} else {
		data = slot->body + mu_padded(header_bytes);
	}
	if (packet->mode == MU_COPY_NONTEMPORAL)
		mu_copy_nontemporal(data, gather ? *gather : mu_iter_of(packet->data), data_bytes);
	else if (gather)
		mu_iter_copy(mu_iter_of(data), *gather, data_bytes);
	else if (!lines)
		mu_copy_small(data, packet->data, data_bytes);
	else if (data_bytes)
		memcpy(data, packet->data, data_bytes);
	if (lines) {
		slot->spill_end = after.line;
		slot->body[MU_SLOT_ADVICE] = packet->mode == MU_COPY_HANDOVER ?
						     MU_ADVICE_TAKE_LINES :
						     0;
	}
	if (header_bytes <= MU_SLOT_BODY_BYTES)
		mu_copy_small(slot->body, packet->header, header_bytes);
	mu_slot_publish(slot, after.slot - 1, packet->label, origin);
}

/*
 * Fetches the spill lines for the next packet, which is likely as long as the last, out of the
 * receiver's cache. This needs stores: some CPUs ignore a prefetch of a line that they can read.
 */
static void take_lines_back(const struct mu_fifo *lane, union mu_position next, uint32_t lines)
{
	uint8_t *spill = lane->spill + mu_spill_offset(next.line, lines, lane->lines);

	if (!has_space(lane, next))
		return;
	for (uint32_t line = 0; line < lines; line++)
		WRITE_ONCE(spill[(size_t)line * MU_LINE_BYTES], 0);
}

bool mu_fifo_write_lane(const struct mu_fifo *lane, const struct mu_packet *packet, uint32_t origin)
{
	uint32_t lines = lines_of(packet);
	union mu_position tail = { .word = READ_ONCE(lane->ring->tail.word) };
	union mu_position after = mu_tail_after(tail, lines, lane->lines);

	if (!has_space(lane, after))
		return false;
	WRITE_ONCE(lane->ring->tail.word, after.word);
	fill(lane, after, lines, packet, origin);
	/* A gather is limited by its own cache misses, and these stores would add to them. */
	if (lines && packet->mode == MU_COPY_CACHED && !packet->gather)
		take_lines_back(lane, mu_tail_after(after, lines, lane->lines), lines);
	return true;
}

bool mu_fifo_write_shared(const struct mu_fifo *fifo, const struct mu_packet *packet,
			  uint32_t origin, union mu_intent *intent, uint32_t dest,
			  uint32_t *position)
{
	union mu_intent next = { .fifo = mu_intent_fifo(dest, fifo->number) };
	union mu_position tail = mu_position_of(&fifo->ring->tail), after;
	uint32_t lines = lines_of(packet);

	for (;;) {
		after = mu_tail_after(tail, lines, fifo->lines);
		if (likely(has_space(fifo, after))) {
			next.slot = tail.slot;
			/* INTEND, pairs with is_intended(): follows our last PUBLISH. */
			smp_store_release(&intent->word, next.word);
			/* RESERVE, pairs with mu_position_of(): orders the intent first. */
			if (likely(try_cmpxchg(&fifo->ring->tail.word, &tail.word, after.word)))
				break;
			continue;
		}
		/* A tail so stale that the head has passed it looks like a full ring. */
		after = mu_position_of(&fifo->ring->tail);
		if (after.word == tail.word) {
			smp_store_release(&intent->word, 0); /* INTEND, as above */
			return false;
		}
		tail = after;
	}
	fill(fifo, after, lines, packet, origin);
	*position = after.slot;
	return true;
}
