/* SPDX-License-Identifier: MIT */
/* Accumulates: their lock, and their way through a service FIFO. */
#ifndef LIB_MU_XFER_ACCUMULATE_H
#define LIB_MU_XFER_ACCUMULATE_H

#include "lib/mu/xfer/typed_move.h"

/* The layer above knows the elements and the functions. It sets this before it opens a unit. */
extern void (*mu_combine)(struct mu_view to, struct mu_view from, size_t bytes, uint8_t element,
			  uint8_t function);

struct mu_accumulate {
	struct mu_service_accumulate request; /* but for .target, .bytes and .compare */
	struct mu_view source, target;
	uint64_t bytes;
	const void *test; /* or NULL; only with a source */
	bool has_source;
};

/* Tries for a few microseconds. A lock whose holder has ended is taken over. */
bool mu_accumulate_trylock(uint64_t *lock);

/* For the holder of @lock, where the target is mapped; it unlocks. @old may be NULL. */
void mu_accumulate_and_unlock(const struct mu_accumulate *work, uint64_t *lock, void *old);

/*
 * For the flow's producer. A flat source stays until the counter has fallen. Returns 0, or -ENOMEM
 * with .bytes left as what has not been sent.
 */
int mu_send_accumulate(struct mu_flow *requests, struct mu_accumulate *work);

/* For the executor. Returns false, with nothing done, if the lock is held or memory is short. */
bool mu_serve_accumulate(struct mu_flow *replies, const struct mu_packet *packet);

#endif
