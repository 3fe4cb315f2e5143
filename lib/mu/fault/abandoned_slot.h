/* SPDX-License-Identifier: MIT */
/*
 * A sender that dies between reserving a slot and publishing it would block a many-sender FIFO
 * for good. Its receiver publishes a void packet there instead, once no living sender's intent
 * names the slot.
 */
#ifndef LIB_MU_FAULT_ABANDONED_SLOT_H
#define LIB_MU_FAULT_ABANDONED_SLOT_H

#include "lib/mu/fifo/unit.h"

/*
 * For the owner on its reception FIFO, and for either role on the service FIFO. Returns true
 * while a slot is under suspicion, so that the caller does not sleep long.
 */
bool mu_mend_orphan(struct mu_unit *unit, const struct mu_fifo *fifo, enum mu_claim claimant);

#endif
