/* SPDX-License-Identifier: MIT */
/*
 * The owner's reading of the reception FIFO and the lanes. It is inline so that the caller's
 * handler is compiled into the loop.
 */
#ifndef LIB_MU_FIFO_RECEIVE_H
#define LIB_MU_FIFO_RECEIVE_H

#include "lib/mu/fifo/unit.h"

/* The length of a FIFO's turn, in lines. After it, space is released and other FIFOs are read. */
#define MU_RECEIVE_BUDGET 128

/* Returns false to leave the packet where it is, for a later turn. */
typedef bool (*mu_deliver_fn)(struct mu_unit *unit, const struct mu_packet *packet,
			      uint32_t origin);

/* Handles the packets that open and close lanes. Returns false if it must be called again later. */
bool mu_receive_control(struct mu_unit *unit, union mu_label label, mu_deliver_fn deliver);

/* Drains and frees a lane whose sender has closed it or exited. Returns false for a retry. */
bool mu_retire_lane(struct mu_unit *unit, uint32_t lane, mu_deliver_fn deliver);

static inline bool mu_is_control(union mu_label label)
{
	return label.kind != MU_PACKET_MESSAGE && label.kind < MU_PACKET_USER;
}

/* Delivers a batch of packets, and returns how many. */
static always_inline uint32_t mu_receive_from(struct mu_unit *unit, const struct mu_fifo *fifo,
					      mu_deliver_fn deliver)
{
	union mu_position head = { .word = READ_ONCE(fifo->ring->head.word) };
	uint32_t packets = 0, bytes = 0;
	struct mu_packet packet;

	while (mu_fifo_peek(fifo, head.slot, &packet.label)) {
		uint32_t origin = mu_slot_at(fifo, head.slot)->origin;
		union mu_position next = mu_fifo_open(fifo, head, &packet);

		if (unlikely(mu_is_control(packet.label)) ?
			    !mu_receive_control(unit, packet.label, deliver) :
			    !deliver(unit, &packet, origin))
			break;
		mu_fifo_close(fifo, head.slot, &packet);
		head = next;
		bytes += packet.label.header_bytes + packet.label.data_bytes;
		if (++packets + bytes / MU_LINE_BYTES >= MU_RECEIVE_BUDGET || unit->ends_batch)
			break;
	}
	unit->ends_batch = false;
	if (packets) {
		mu_fifo_release(fifo, head, packets, bytes);
		mu_wake_space_waiters(unit->pages);
	}
	return packets;
}

#endif
