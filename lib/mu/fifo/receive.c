// SPDX-License-Identifier: MIT
/* The receiver's side of opening and closing lanes. */
#include "lib/mu/fifo/receive.h"

bool mu_retire_lane(struct mu_unit *unit, uint32_t lane, mu_deliver_fn deliver)
{
	struct mu_fifo fifo = mu_fifo_at(unit->pages, MU_FIFO_LANE + lane);

	while (mu_fifo_ready(&fifo))
		if (!mu_receive_from(unit, &fifo, deliver))
			return false;
	for (uint32_t i = 0; i < unit->nr_open_lanes; i++)
		if (unit->open_lanes[i].number == fifo.number)
			unit->open_lanes[i] = unit->open_lanes[--unit->nr_open_lanes];
	/* A sender that died may have left the tail a packet ahead or behind. */
	WRITE_ONCE(fifo.ring->tail.word, READ_ONCE(fifo.ring->head.word));
	/* FREE LANE, pairs with TAKE LANE in peer.c. */
	smp_store_release(&unit->pages->control.lane_owner[lane], 0);
	return true;
}

/*
 * The receiver starts to read a lane at its open packet, which follows the sender's earlier
 * messages in the reception FIFO. It drains the lane at the close packet, which precedes the later
 * messages. So a sender's messages stay in order.
 */
bool mu_receive_control(struct mu_unit *unit, union mu_label label, mu_deliver_fn deliver)
{
	uint32_t lane = label.dispatch % MU_NR_LANES;

	if (label.kind == MU_PACKET_LANE_CLOSE)
		return mu_retire_lane(unit, lane, deliver);
	if (label.kind == MU_PACKET_LANE_OPEN && unit->nr_open_lanes < MU_NR_LANES)
		unit->open_lanes[unit->nr_open_lanes++] = mu_fifo_at(unit->pages,
								     MU_FIFO_LANE + lane);
	return true;
}
