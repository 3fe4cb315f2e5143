/* SPDX-License-Identifier: MIT */
/*
 * An owner's sleep on its unit's bell. An owner that sleeps in poll() instead has an eventfd, which
 * other tasks cannot write: they ring this task's engine, which writes to the eventfd for them.
 */
#ifndef LIB_MU_PROGRESS_SLEEP_H
#define LIB_MU_PROGRESS_SLEEP_H

#include "lib/mu/fifo/unit.h"

/* Sets the bell, with MU_BELL_RELAY if @relay. The caller must then look for work twice. */
void mu_arm(struct mu_unit *unit, bool relay);
void mu_disarm(struct mu_unit *unit);

/* Returns false if the bell has been rung, before the sleep or during it. */
bool mu_sleep(struct mu_unit *unit, int64_t timeout_ns);

/* Returns the unit's eventfd, or a negative errno. */
int mu_relay_fd(struct mu_unit *unit);
void mu_sleep_close(struct mu_unit *unit);

/* Only the engine calls these two. mu_relay() signals the eventfd if the bell has been rung. */
void mu_relay(struct mu_unit *unit);
void mu_wake_for_peer_exit(struct mu_unit *unit);

#endif
