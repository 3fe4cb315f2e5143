/* SPDX-License-Identifier: MIT */
/*
 * A cache of the link's registrations of ordinary memory, for the whole task. Only the driver can
 * tell that a registration has gone stale, so each is paired with a region on our own memory.
 */
#ifndef LIB_MU_XFER_REGISTRATION_H
#define LIB_MU_XFER_REGISTRATION_H

#include "lib/mu/fifo/region.h"

/* Returns a reference; or NULL, unless the range is used repeatedly and can be cached. */
struct net_memory *mu_cached_registration(void *start, uint64_t bytes, enum mu_access access);

/* For the engine, when the driver has marked some region stale. */
void mu_registrations_drop_stale(void);

#endif
