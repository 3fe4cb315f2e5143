/* SPDX-License-Identifier: MIT */
/*
 * A cache of the link's registrations of ordinary memory, for the whole task. Only the driver can
 * say that one has gone stale, so each is paired with a region on our own memory.
 */
#ifndef LIB_MU_XFER_REGISTRATION_H
#define LIB_MU_XFER_REGISTRATION_H

#include "lib/mu/fifo/region.h"

/* With a hold for the caller; or NULL, unless the range keeps coming back and can be kept. */
struct net_memory *mu_kept_registration(void *start, uint64_t bytes, enum mu_access access);

/* For the engine, when the driver has marked some region stale. */
void mu_registrations_drop_stale(void);

#endif
