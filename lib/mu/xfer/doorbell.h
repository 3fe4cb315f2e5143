/* SPDX-License-Identifier: MIT */
/* The driver's doorbell: one copy by the kernel, with no lasting pin and no help from the peer. */
#ifndef LIB_MU_XFER_DOORBELL_H
#define LIB_MU_XFER_DOORBELL_H

#include "lib/mu/fifo/peer.h"

/* For the owner. On false the transfer must take another path; some bytes may have been copied. */
bool mu_doorbell_copy(struct mu_peer *peer, void *local, uint64_t remote, size_t bytes,
		      enum mu_access access);

#endif
