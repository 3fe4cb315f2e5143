/* SPDX-License-Identifier: MIT */
/*
 * The receiver's side of credit-based flow control. A message's credit normally goes back once it
 * has been matched. Many programs, though, send far more than that before they receive, and would
 * deadlock. So a rank that stays in MPI without receiving what holds a sender up *lends*: it takes
 * the data of the sends that are waiting, and gives back the credit of messages that it still
 * keeps.
 *
 * All of this is called inside the VCI.
 */
#ifndef LIB_MPI_P2P_CREDIT_H
#define LIB_MPI_P2P_CREDIT_H

#include "lib/mpi/p2p/message.h"

/* Credit goes back in a few large parts, so that it costs a stream of messages nothing. */
#define CREDIT_PARTS 4

void credit_return(struct vci *vci, uint32_t task);

static always_inline void credit_owe(struct vci *vci, uint32_t task, uint32_t credit)
{
	struct peer *peer = &vci->peers[task];

	peer->owed += credit;
	if (unlikely(peer->owed >= vci->credit / CREDIT_PARTS))
		credit_return(vci, task);
}

/* Returns how much of @credit is left once the loan has been repaid. */
uint32_t credit_repay(struct peer *peer, uint32_t credit);

/* An eager message that was unexpected has been matched. */
static always_inline void credit_release(struct vci *vci, uint32_t task, uint32_t credit)
{
	struct peer *peer = &vci->peers[task];

	if (unlikely(peer->borrower))
		credit = credit_repay(peer, credit);
	peer->held -= credit;
	credit_owe(vci, task, credit);
}

/* These track a message that went by rendezvous only for lack of credit, while it is unexpected. */
void credit_add_stalled(struct vci *vci, struct unexpected *message);
void credit_remove_stalled(struct vci *vci, struct unexpected *message);

#endif
