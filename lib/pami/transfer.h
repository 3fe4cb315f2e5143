/* SPDX-License-Identifier: MIT */
/* Moving bytes to and from a peer's memory, by the best way there is. */
#ifndef LIB_PAMI_TRANSFER_H
#define LIB_PAMI_TRANSFER_H

#include <softmu/service.h>

#include "lib/pami/operation.h"

struct transfer {
	struct mu_peer *peer;
	void *local;
	uint64_t remote;
	size_t bytes;
	pami_send_event_t events; /* .remote_fn: the bytes have arrived, at either end */
	void *scratch;		  /* for transfer_fetch(): freed when it ends, unless it fails */
	const char *call;
};

/* These return 0 or -ENOMEM. */
int transfer_put(struct context *context, const struct transfer *transfer);
int transfer_get(struct context *context, const struct transfer *transfer);

/* A get of at least one byte that also counts down two counters of the peer, as a put would. */
int transfer_fetch(struct context *context, const struct transfer *transfer, uint64_t sent_counter,
		   uint64_t ack_counter);

/* @request has the operation and its operands; .local, if not NULL, gets the old value. */
int transfer_atomic(struct context *context, const struct transfer *transfer,
		    struct mu_service_atomic *request);

#endif
