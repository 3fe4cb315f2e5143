/* SPDX-License-Identifier: MIT */
/*
 * An owner's sleep on its unit's bell. An owner that sleeps in poll() instead has an eventfd, which
 * other tasks cannot write: they ring this task's engine, which writes to the eventfd for them.
 */
#ifndef LIB_MU_PROGRESS_SLEEP_H
#define LIB_MU_PROGRESS_SLEEP_H

#include "lib/mu/fifo/unit.h"

/* Whom a ring of a unit's bell wakes, as the bits that the bell gets. */
enum mu_sleeper {
	MU_WAKE_OWNER = MU_BELL_SLEEPER | MU_BELL_OWNER,
	MU_WAKE_ENGINE = MU_BELL_RELAY,
	MU_WAKE_EVENTFD = MU_WAKE_OWNER | MU_WAKE_ENGINE,
};

/* Sets the bell. The caller must then look for work twice. */
void mu_arm(struct mu_unit *unit, enum mu_sleeper sleeper);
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
