/* SPDX-License-Identifier: MIT */
/* A private copy of one FIFO, and the packets or descriptors in it. */
#ifndef TOOLS_MU_STAT_FIFO_COPY_H
#define TOOLS_MU_STAT_FIFO_COPY_H

#include "tools/mu-stat/record.h"

#include "tools/mu-stat/job_file.h"

struct fifo_copy {
	uint32_t fifo; /* its number, or FIFO_INJECTION */
	uint32_t head, tail, waiting;
	union mu_position tail_after; /* read last: tells what senders may have overwritten */
	union {
		struct mu_slot slots[MU_FIFO_SLOTS];
		struct mu_descriptor descriptors[MU_INJECTION_SLOTS];
	};
	uint8_t spill[MU_SERVICE_LINES * MU_LINE_BYTES];
};

void fifo_copy_take(struct fifo_copy *copy, const struct job_file *file, uint32_t segment,
		    uint32_t fifo);

/* How many of the slots behind the head, up to @most, still hold a packet. */
uint32_t fifo_copy_history(const struct fifo_copy *copy, uint32_t most);

/* The record points into @copy. */
void fifo_copy_decode(const struct fifo_copy *copy, uint32_t position, uint32_t most_bytes,
		      struct record *record);

#endif
