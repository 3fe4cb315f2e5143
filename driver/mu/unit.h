/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver's side of a unit's FIFOs. Tasks can write anything to these pages at any time, so
 * each field is read once, every index is masked and every loop is bounded.
 */
#ifndef SOFTMU_MU_UNIT_H
#define SOFTMU_MU_UNIT_H

#include <linux/seq_file.h>

#include "driver/segment.h"

/* A packet in kernel memory, with checked sizes. */
struct mu_packet {
	union mu_label label;
	u32 origin;
	const void *header, *data;
};

static inline struct mu_unit_pages *mu_unit_pages(const struct mu_segment *unit)
{
	return unit->memory;
}

static inline u32 mu_unit_task(const struct mu_segment *unit)
{
	return mu_endpoint_task(mu_unit_endpoint(unit->number));
}

bool mu_unit_is_valid(const struct mu_job *job, u32 number, u64 bytes);

/* Each task's units are listed for poll(). */
void mu_unit_attach(struct mu_job *job, struct mu_segment *unit);
void mu_unit_detach(struct mu_job *job, struct mu_segment *unit);

/* Whether a packet waits in the reception FIFO or a lane. */
bool mu_unit_has_packet(const struct mu_segment *unit);

/* Writes to the reception FIFO, naming the slot in @intent first. Returns 0 or -EAGAIN. */
int mu_unit_deliver(struct mu_segment *unit, const struct mu_packet *packet,
		    union mu_intent *intent);

void mu_unit_show(struct seq_file *out, const struct mu_segment *unit);

#endif
