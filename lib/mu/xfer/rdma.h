/* SPDX-License-Identifier: MIT */
/*
 * Long flat transfers between nodes, with no copy. The origin registers its own buffer and sends
 * the key with its request. The peer's executor registers its side, and writes or reads; if it
 * cannot, the bytes are streamed. So nobody ever keeps another task's keys.
 */
#ifndef LIB_MU_XFER_RDMA_H
#define LIB_MU_XFER_RDMA_H

#include "lib/mu/xfer/typed_move.h"
#include "lib/net/net.h"

/* Registered memory around a buffer, for net_memory_drop(); or NULL if that would not pay. */
struct net_memory *mu_register(const struct mu_view *view, uint64_t bytes, enum mu_access access);

/*
 * For the executor of a move that has the peer's key. Returns true when the move is complete. On
 * false it is waiting, unless .keyed has been cleared: then it must go another way.
 */
bool mu_rdma_execute(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget);

/* For a flow whose front descriptor is dropped. */
void mu_rdma_abandon(struct mu_flow *flow);

#endif
