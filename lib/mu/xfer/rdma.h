/* SPDX-License-Identifier: MIT */
/*
 * Long contiguous transfers between nodes, with no copy. The origin registers its own buffer and
 * sends the key with its request. The peer's executor registers its side, and writes or reads; if
 * it cannot, the bytes are streamed. So nobody ever keeps another task's keys.
 */
#ifndef LIB_MU_XFER_RDMA_H
#define LIB_MU_XFER_RDMA_H

#include "lib/mu/xfer/typed_move.h"
#include "lib/net/net.h"

/* Registers a buffer and returns a reference for net_memory_put(), or NULL if it would not pay. */
struct net_memory *mu_register(const struct mu_iter *iter, uint64_t bytes, enum mu_access access);

/*
 * For the executor of a move that has the peer's key. Returns true when the move is complete. On
 * false the move is waiting, unless .keyed has been cleared: then it must take another path.
 */
bool mu_rdma_execute(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget);

/* Ends the flow's RDMA, if it has one, as when its front descriptor is dropped. */
void mu_rdma_abandon(struct mu_flow *flow);

#endif
