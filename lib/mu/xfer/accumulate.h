/* SPDX-License-Identifier: MIT */
/* Accumulates: their lock, and sending and serving them through a service FIFO. */
#ifndef LIB_MU_XFER_ACCUMULATE_H
#define LIB_MU_XFER_ACCUMULATE_H

#include "lib/mu/xfer/typed_move.h"

/* The layer above knows the element types and functions, and sets this before it opens a unit. */
extern void (*mu_combine)(struct mu_iter to, struct mu_iter from, size_t bytes, uint8_t element,
			  uint8_t function);

struct mu_accumulate {
	struct mu_service_accumulate request; /* except for .target, .bytes and .compare */
	struct mu_iter source, target;
	uint64_t bytes;
	const void *test; /* the value to compare with, or NULL; only with a source */
	bool has_source;
};

/* Applies @work to a mapped target, then releases the caller's @lock. @old may be NULL. */
void mu_accumulate_and_unlock(const struct mu_accumulate *work, uint64_t *lock, void *old);

/*
 * For the flow's producer. A contiguous source must stay valid until the counter reaches zero.
 * Returns 0, or -ENOMEM with .bytes set to what has not been sent.
 */
int mu_send_accumulate(struct mu_flow *requests, struct mu_accumulate *work);

/* For the executor. Returns false, with nothing done, if the lock is held or memory is short. */
bool mu_serve_accumulate(struct mu_flow *replies, const struct mu_packet *packet);

#endif
