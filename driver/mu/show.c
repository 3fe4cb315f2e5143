// SPDX-License-Identifier: GPL-2.0
/* A unit as text. It is live and untrusted, so this prints numbers only. */
#include "driver/mu/unit.h"

static void show_descriptor(struct seq_file *out, u32 position, const struct mu_descriptor *live)
{
	struct mu_descriptor copy = *live;

	seq_printf(out, "    %u: to %u.%u ", position, mu_endpoint_task(copy.dest),
		   mu_endpoint_index(copy.dest));
	if (copy.kind == MU_DESCRIPTOR_MEMORY_FIFO)
		seq_printf(out, "memory-fifo kind %u dispatch %u header %u data %u\n",
			   copy.packet.packet_kind, copy.packet.dispatch, copy.packet.header_bytes,
			   copy.packet.data_bytes);
	else if (copy.kind == MU_DESCRIPTOR_DIRECT_PUT)
		seq_printf(out, "direct-put source %#llx target %#llx bytes %llu\n",
			   copy.put.source, copy.put.target, copy.put.bytes);
	else if (copy.kind == MU_DESCRIPTOR_REMOTE_GET)
		seq_printf(out, "remote-get descriptors %u\n", copy.get.count);
	else
		seq_printf(out, "kind %u\n", copy.kind);
}

static void show_injection(struct seq_file *out, const struct mu_unit_pages *pages)
{
	struct mu_injection fifo = pages->control.injection;
	u32 i, waiting = min_t(u32, fifo.tail - fifo.head, MU_INJECTION_SLOTS);

	seq_printf(out, "  injection slots %u head %u tail %u waiting %u", MU_INJECTION_SLOTS,
		   fifo.head, fifo.tail, waiting);
	seq_printf(out, " backlog %u executed %llu failed %llu claim %u\n", fifo.backlog,
		   fifo.executed, fifo.failed, fifo.claim);
	for (i = fifo.head; i != fifo.head + waiting; i++)
		show_descriptor(out, i, &pages->descriptors[i % MU_INJECTION_SLOTS]);
}

static void show_packet(struct seq_file *out, u32 position, const struct mu_slot *live)
{
	struct mu_slot copy = *live;

	if (copy.label.stamp != mu_stamp(position))
		seq_printf(out, "    %u: being written\n", position);
	else
		seq_printf(out, "    %u: from %u.%u kind %u dispatch %u header %u data %u\n",
			   position, mu_endpoint_task(copy.origin), mu_endpoint_index(copy.origin),
			   copy.label.kind, copy.label.dispatch, copy.label.header_bytes,
			   copy.label.data_bytes);
}

static void show_fifo(struct seq_file *out, const struct mu_unit_pages *pages, u32 fifo)
{
	const struct mu_ring *ring = &pages->control.rings[fifo];
	u32 head = READ_ONCE(ring->head.slot), tail = READ_ONCE(ring->tail.slot);
	u32 i, waiting = min_t(u32, tail - head, MU_FIFO_SLOTS);

	if (fifo >= MU_FIFO_LANE)
		seq_printf(out, "  lane%u", fifo - MU_FIFO_LANE);
	else
		seq_puts(out, fifo == MU_FIFO_SERVICE ? "  service" : "  reception");
	seq_printf(out, " slots %u spill %u head %u tail %u waiting %u", MU_FIFO_SLOTS,
		   mu_fifo_lines(fifo) * MU_LINE_BYTES, head, tail, waiting);
	seq_printf(out, " packets %llu bytes %llu stalls %llu\n", READ_ONCE(ring->packets),
		   READ_ONCE(ring->bytes), READ_ONCE(ring->stalls));
	for (i = head; i != head + waiting; i++)
		show_packet(out, i, &pages->slots[fifo][i % MU_FIFO_SLOTS]);
}

void mu_unit_show(struct seq_file *out, const struct mu_segment *unit)
{
	u32 fifo, endpoint = mu_unit_endpoint(unit->number);

	seq_printf(out, "unit %u.%u domain %u\n", mu_endpoint_task(endpoint),
		   mu_endpoint_index(endpoint), mu_segment_domain(unit->number));
	show_injection(out, mu_unit_pages(unit));
	for (fifo = 0; fifo < MU_NR_FIFOS; fifo++)
		show_fifo(out, mu_unit_pages(unit), fifo);
}
