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
 * The owner calls this for its reception FIFO, and either role for the service FIFO. Returns true
 * while a slot may be abandoned, so that the caller does not sleep long.
 */
bool mu_recover_abandoned_slot(struct mu_unit *unit, const struct mu_fifo *fifo,
			       enum mu_claim claimant);

#endif
