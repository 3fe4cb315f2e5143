// SPDX-License-Identifier: MIT
#include "tools/mu-stat/fifo_copy.h"

#include "tools/mu-stat/job_file.h"
#include "tools/mu-stat/snapshot.h"

#define UNIT_OFFSET(member) offsetof(struct mu_unit_pages, member)

static void copy_injection(struct fifo_copy *copy, const struct job_file *file, uint64_t unit)
{
	struct mu_injection before, after;

	job_file_read(file, unit + UNIT_OFFSET(control.injection), &before, sizeof(before));
	job_file_read(file, unit + UNIT_OFFSET(descriptors), copy->descriptors,
		      sizeof(copy->descriptors));
	job_file_read(file, unit + UNIT_OFFSET(control.injection), &after, sizeof(after));
	copy->head = before.head;
	copy->tail = before.tail;
	copy->waiting = ring_distance(copy->head, copy->tail, MU_INJECTION_SLOTS);
	/* If there is room, its producer may be writing the descriptor at the tail. */
	copy->tail_after.slot = after.tail + (after.tail - after.head < MU_INJECTION_SLOTS);
}

static void copy_packets(struct fifo_copy *copy, const struct job_file *file, uint64_t unit)
{
	uint64_t ring = unit + UNIT_OFFSET(control.rings) + copy->fifo * sizeof(struct mu_ring);
	uint64_t slots = unit + UNIT_OFFSET(slots) + copy->fifo * sizeof(copy->slots);
	uint64_t spill = unit + UNIT_OFFSET(spill) + mu_fifo_first_line(copy->fifo) * MU_LINE_BYTES;
	struct mu_ring before, after;

	/* Slots before the spill, as a receiver reads them: a stamp vouches for the payload. */
	job_file_read(file, ring, &before, sizeof(before));
	job_file_read(file, slots, copy->slots, sizeof(copy->slots));
	job_file_read(file, spill, copy->spill, mu_fifo_lines(copy->fifo) * MU_LINE_BYTES);
	job_file_read(file, ring, &after, sizeof(after));
	copy->head = before.head.slot;
	copy->tail = before.tail.slot;
	copy->waiting = ring_distance(copy->head, copy->tail, MU_FIFO_SLOTS);
	copy->tail_after = after.tail;
}

void fifo_copy_take(struct fifo_copy *copy, const struct job_file *file, uint32_t segment,
		    uint32_t fifo)
{
	copy->fifo = fifo;
	if (fifo == FIFO_INJECTION)
		copy_injection(copy, file, mu_segment_offset(segment));
	else
		copy_packets(copy, file, mu_segment_offset(segment));
}

static bool slot_reused(const struct fifo_copy *copy, uint32_t position)
{
	uint32_t nr_slots = copy->fifo == FIFO_INJECTION ? MU_INJECTION_SLOTS : MU_FIFO_SLOTS;

	return copy->tail_after.slot - position > nr_slots;
}

static bool slot_written(const struct fifo_copy *copy, uint32_t position)
{
	union mu_label label = copy->slots[position % MU_FIFO_SLOTS].label;

	/* The stamp of the position before the first is 0, which a new FIFO's zeros would match. */
	return label.stamp == mu_stamp(position) && (label.word || position != UINT32_MAX);
}

uint32_t fifo_copy_history(const struct fifo_copy *copy, uint32_t most)
{
	uint32_t count = 0;

	while (count < most && !slot_reused(copy, copy->head - count - 1) &&
	       slot_written(copy, copy->head - count - 1))
		count++;
	return count;
}

/* NULL if the lines have been taken again, or would run off the ring. */
static const uint8_t *find_spill(const struct fifo_copy *copy, uint32_t end, uint32_t lines)
{
	uint32_t ring_lines = mu_fifo_lines(copy->fifo);
	uint32_t offset = mu_spill_offset(end, lines, ring_lines);

	if (offset / MU_LINE_BYTES + lines > ring_lines ||
	    copy->tail_after.line - (end - lines) > ring_lines)
		return NULL;
	return copy->spill + offset;
}

static void decode_packet(const struct fifo_copy *copy, const struct mu_slot *slot,
			  uint32_t most_bytes, struct record *record)
{
	uint32_t header_bytes = slot->label.header_bytes;
	uint32_t lines = mu_spill_lines(header_bytes, slot->label.data_bytes);
	const uint8_t *header = slot->body, *spill;

	if (!lines) {
		record_packet(record, slot, header, header + mu_padded(header_bytes), most_bytes);
		return;
	}
	spill = find_spill(copy, slot->spill_end, lines);
	if (mu_spilt_header(header_bytes))
		header = spill;
	record_packet(record, slot, header, spill ? spill + mu_spilt_header(header_bytes) : NULL,
		      most_bytes);
}

void fifo_copy_decode(const struct fifo_copy *copy, uint32_t position, uint32_t most_bytes,
		      struct record *record)
{
	bool waits = position - copy->head < copy->waiting;

	*record = (struct record){ .position = position };
	if (slot_reused(copy, position)) {
		record->state = "overwritten";
	} else if (copy->fifo == FIFO_INJECTION) {
		record->state = "waiting";
		record_descriptor(record, &copy->descriptors[position % MU_INJECTION_SLOTS]);
	} else if (!slot_written(copy, position)) {
		record->state = "being-written";
	} else {
		record->state = waits ? "waiting" : "received";
		decode_packet(copy, &copy->slots[position % MU_FIFO_SLOTS], most_bytes, record);
	}
}
