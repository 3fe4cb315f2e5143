/* SPDX-License-Identifier: MIT */
/* A task with one unit: injects descriptors, and receives packets by the rules of fifo.h. */
#ifndef SELFTESTS_DRIVER_UNIT_H
#define SELFTESTS_DRIVER_UNIT_H

#include <stdint.h>

#include "selftests/driver/device.h"

#define ADDRESS(pointer) ((uintptr_t)(pointer))

struct task {
	int fd;
	__u32 number;
	struct mu_status *status;
	struct mu_unit_pages *unit;
	struct mu_injection *fifo;
};

static inline struct task start_task(int job, __u32 number)
{
	struct task task = { .fd = join(job, number), .number = number };

	task.status = map_segment(task.fd, 0, PAGE);
	task.unit = use_segment(task.fd, UNIT(number), UNIT_BYTES);
	task.fifo = &task.unit->control.injection;
	return task;
}

static inline struct mu_descriptor packet_to(__u32 dest, const void *data, __u16 bytes)
{
	return (struct mu_descriptor){ .kind = MU_DESCRIPTOR_MEMORY_FIFO,
				       .dest = dest,
				       .packet = { .data = ADDRESS(data), .data_bytes = bytes } };
}

static inline struct mu_descriptor put_to(__u32 dest, void *target, const void *source, __u64 bytes)
{
	return (struct mu_descriptor){
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.dest = dest,
		.put = { .source = ADDRESS(source), .target = ADDRESS(target), .bytes = bytes },
	};
}

static inline struct mu_descriptor get_from(__u32 dest, const struct mu_descriptor *list,
					    __u32 count)
{
	return (struct mu_descriptor){ .kind = MU_DESCRIPTOR_REMOTE_GET,
				       .dest = dest,
				       .get = { .descriptors = ADDRESS(list), .count = count } };
}

static inline void inject(const struct task *task, struct mu_descriptor descriptor)
{
	__u32 tail = task->fifo->tail;

	CHECK(tail - LOAD(task->fifo->head) < MU_INJECTION_SLOTS);
	task->unit->descriptors[tail % MU_INJECTION_SLOTS] = descriptor;
	STORE(task->fifo->tail, tail + 1);
}

static inline int ring(const struct task *task, __u32 limit)
{
	return CALL(task->fd, MU_IOCTL_DOORBELL, mu_doorbell, .segment = UNIT(task->number),
		    .limit = limit);
}

static inline int execute(const struct task *task, struct mu_descriptor descriptor)
{
	inject(task, descriptor);
	return ring(task, 0);
}

struct packet {
	union mu_label label;
	__u32 origin;
	__u8 header[MU_PACKET_MAX_BYTES], data[MU_PACKET_MAX_BYTES];
};

/* Takes the next packet of the reception FIFO, or returns NULL. It is valid until the next call. */
static inline const struct packet *receive(struct mu_unit_pages *unit)
{
	struct mu_ring *fifo = &unit->control.rings[MU_FIFO_RECEPTION];
	union mu_position head = fifo->head;
	struct mu_slot *slot = &unit->slots[MU_FIFO_RECEPTION][head.slot % MU_FIFO_SLOTS];
	union mu_label label = { .word = LOAD(slot->label.word) };
	__u32 lines = mu_spill_lines(label.header_bytes, label.data_bytes);
	const __u8 *header = slot->body, *data = header + mu_padded(label.header_bytes);
	static struct packet packet;

	if (label.stamp != mu_stamp(head.slot))
		return NULL;
	if (lines) {
		const __u8 *spill = (__u8 *)unit->spill +
				    mu_spill_offset(slot->spill_end, lines, MU_RECEPTION_LINES);

		if (label.header_bytes > MU_SLOT_BODY_BYTES)
			header = spill;
		data = spill + mu_spilt_header(label.header_bytes);
		head.line = slot->spill_end;
	}
	packet.label = label;
	packet.origin = slot->origin;
	memcpy(packet.header, header, label.header_bytes);
	memcpy(packet.data, data, label.data_bytes);
	head.slot++;
	STORE(fifo->head.word, head.word);
	return &packet;
}

static inline void expect_packet(struct mu_unit_pages *unit, __u32 origin, const void *data,
				 size_t bytes)
{
	const struct packet *packet = receive(unit);

	CHECK(packet);
	CHECK_EQ(packet->origin, origin);
	CHECK_EQ(packet->label.data_bytes, bytes);
	CHECK(!memcmp(packet->data, data, bytes));
}

/* An empty packet by plain stores, from a FIFO's only sender. It rings no bell. */
static inline void store_packet(struct mu_unit_pages *unit, __u32 fifo)
{
	__u32 position = unit->control.rings[fifo].tail.slot++;
	union mu_label label = { .stamp = mu_stamp(position) };

	STORE(unit->slots[fifo][position % MU_FIFO_SLOTS].label.word, label.word);
}

#endif
