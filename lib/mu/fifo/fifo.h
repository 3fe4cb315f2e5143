/* SPDX-License-Identifier: MIT */
/* Reading and writing packet FIFOs. softmu/fifo.h has the protocol, and names its barriers. */
#ifndef LIB_MU_FIFO_FIFO_H
#define LIB_MU_FIFO_FIFO_H

#include <softmu/layout.h>
#include <string.h>

#include "lib/mu/fifo/copy_tuner.h"
#include "lib/mu/layout/copy.h"

/* Where one FIFO lies in this address space. */
struct mu_fifo {
	struct mu_ring *ring;
	struct mu_slot *slots;
	uint8_t *spill;
	uint32_t lines;
	uint32_t number;
};

/* A packet on its way in or out. Senders leave the stamp 0. */
struct mu_packet {
	union mu_label label;
	const void *header;
	const void *data;
	const struct mu_iter *gather; /* if not NULL, in place of .data; never queued */
	uint8_t mode;		      /* an enum mu_copy_mode */
};

static inline struct mu_fifo mu_fifo_at(struct mu_unit_pages *pages, uint32_t number)
{
	return (struct mu_fifo){
		.ring = &pages->control.rings[number],
		.slots = pages->slots[number],
		.spill = pages->spill[mu_fifo_first_line(number)],
		.lines = mu_fifo_lines(number),
		.number = number,
	};
}

static inline union mu_label mu_label(uint8_t kind, uint8_t dispatch, size_t header_bytes,
				      size_t data_bytes)
{
	return (union mu_label){
		.kind = kind,
		.dispatch = dispatch,
		.header_bytes = header_bytes,
		.data_bytes = data_bytes,
	};
}

static inline union mu_position mu_position_of(const union mu_position *shared)
{
	/* For a head: ROOM, pairs with RELEASE. For a tail: pairs with RESERVE. */
	return (union mu_position){ .word = smp_load_acquire(&shared->word) };
}

static inline struct mu_slot *mu_slot_at(const struct mu_fifo *fifo, uint32_t position)
{
	return &fifo->slots[position % MU_FIFO_SLOTS];
}

/* Makes a packet that has a header and no data. */
static inline struct mu_packet mu_header_packet(uint8_t kind, const void *header, size_t bytes)
{
	return (struct mu_packet){ .label = mu_label(kind, 0, bytes, 0), .header = header };
}

static always_inline void mu_slot_publish(struct mu_slot *slot, uint32_t position,
					  union mu_label label, uint32_t origin)
{
	label.word |= (union mu_label){ .stamp = mu_stamp(position) }.word;
	slot->origin = origin;
	/* PUBLISH, pairs with OBSERVE in mu_fifo_peek(). */
	smp_store_release(&slot->label.word, label.word);
}

/* Both return false if the FIFO is full. On success *@position is the slot after the packet. */
bool mu_fifo_write_lane(const struct mu_fifo *lane, const struct mu_packet *packet,
			uint32_t origin);
bool mu_fifo_write_shared(const struct mu_fifo *fifo, const struct mu_packet *packet,
			  uint32_t origin, union mu_intent *intent, uint32_t dest,
			  uint32_t *position);

/* Whether the packet at @position has been published. */
static always_inline bool mu_fifo_peek(const struct mu_fifo *fifo, uint32_t position,
				       union mu_label *label)
{
	/* OBSERVE, pairs with PUBLISH in mu_slot_publish(). */
	label->word = smp_load_acquire(&mu_slot_at(fifo, position)->label.word);
	return label->stamp == mu_stamp(position);
}

/* Whether a packet is at the head. For any thread but the receiver this is only a hint. */
static always_inline bool mu_fifo_ready(const struct mu_fifo *fifo)
{
	union mu_position head = { .word = READ_ONCE(fifo->ring->head.word) };
	union mu_label label;

	return mu_fifo_peek(fifo, head.slot, &label);
}

/* Finds the payload of the packet at @head, whose label is in @packet. Returns the next head. */
static always_inline union mu_position mu_fifo_open(const struct mu_fifo *fifo,
						    union mu_position head,
						    struct mu_packet *packet)
{
	const struct mu_slot *slot = mu_slot_at(fifo, head.slot++);
	uint32_t header_bytes = packet->label.header_bytes;
	uint32_t lines = mu_spill_lines(header_bytes, packet->label.data_bytes);
	const uint8_t *spill;

	packet->header = slot->body;
	if (likely(!lines)) {
		packet->data = slot->body + mu_padded(header_bytes);
		return head;
	}
	head.line = slot->spill_end;
	spill = fifo->spill + mu_spill_offset(head.line, lines, fifo->lines);
	if (header_bytes > MU_SLOT_BODY_BYTES)
		packet->header = spill;
	packet->data = spill + mu_spilt_header(header_bytes);
	return head;
}

/* Call when the receiver has finished with a packet that mu_fifo_open() found at @position. */
static always_inline void mu_fifo_close(const struct mu_fifo *fifo, uint32_t position,
					const struct mu_packet *packet)
{
	if (unlikely(packet->label.data_bytes >= MU_TUNED_BYTES) &&
	    mu_slot_at(fifo, position)->body[MU_SLOT_ADVICE] == MU_ADVICE_TAKE_LINES)
		mu_take_lines(packet->data, packet->label.data_bytes);
}

static always_inline void mu_fifo_release(const struct mu_fifo *fifo, union mu_position head,
					  uint32_t packets, uint64_t bytes)
{
	debug_assert(head.slot - mu_position_of(&fifo->ring->head).slot <= MU_FIFO_SLOTS);
	stat_add(fifo->ring->packets, packets);
	stat_add(fifo->ring->bytes, bytes);
	/* RELEASE, pairs with ROOM in mu_position_of(). */
	smp_store_release(&fifo->ring->head.word, head.word);
}

/* Whether the receiver has finished with every slot before @position. */
static inline bool mu_ring_passed(const struct mu_ring *ring, uint32_t position)
{
	uint32_t head = mu_position_of(&ring->head).slot;
	uint32_t ahead = position - head;

	/* A position past the tail is from before the counters wrapped. */
	return ahead - 1 >= MU_FIFO_SLOTS || ahead > mu_position_of(&ring->tail).slot - head;
}

/* Whether any slot is reserved or unread. The test costs the senders a cache miss. */
static inline bool mu_ring_occupied(const struct mu_ring *ring)
{
	return mu_position_of(&ring->head).slot != mu_position_of(&ring->tail).slot;
}

#endif
