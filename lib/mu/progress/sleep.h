/* SPDX-License-Identifier: MIT */
/*
 * An owner's sleep on its unit's bell. An owner that sleeps in poll() instead has an eventfd,
 * which other tasks cannot write: they ring this task's engine, which relays the news.
 */
#ifndef LIB_MU_PROGRESS_SLEEP_H
#define LIB_MU_PROGRESS_SLEEP_H

#include "lib/mu/fifo/unit.h"

/* Sets the bell, and with @relay its MU_BELL_RELAY. Look for work after it, twice. */
void mu_arm(struct mu_unit *unit, bool relay);
void mu_disarm(struct mu_unit *unit);

/* Returns false if the bell has been rung, before the sleep or during it. */
bool mu_sleep(struct mu_unit *unit, int64_t timeout_ns);

/* The eventfd, or a negative errno. */
int mu_relay_fd(struct mu_unit *unit);
void mu_sleep_close(struct mu_unit *unit);

/* For the engine. */
void mu_relay(struct mu_unit *unit);
void mu_wake_for_departure(struct mu_unit *unit);

#endif
