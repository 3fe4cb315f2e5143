/* SPDX-License-Identifier: MIT */
/*
 * The liveness check detects the end of a task without the driver. Each engine holds a robust mutex
 * for life, which the kernel marks when the process exits or execs, whatever children it leaves.
 * The other engines try the mutex periodically. A stopped task still holds its mutex. With the
 * driver, these functions do nothing.
 *
 * An engine skips its check if another has begun one since its last turn. So a node's cost is
 * linear in its tasks, and yet no engine waits for more than two periods, whoever dies or is
 * stopped.
 *
 * Under qemu-user there are no robust mutexes, and libc does not say so. There a task holds a
 * record lock on its byte of the job's file, which the kernel also releases at exit, but which
 * costs a system call to test.
 */
#ifndef LIB_MU_SHM_LIVENESS_H
#define LIB_MU_SHM_LIVENESS_H

#include <stdbool.h>
#include <stdint.h>

/* Only the engine thread calls these. */
void mu_liveness_start(void);
void mu_liveness_check(void);

/* Checks a lock's holder at once, since the engine may itself be waiting for that lock. */
bool mu_liveness_has_ended(uint32_t task);

/* How long the engine may sleep between checks. A negative value means for ever. */
int64_t mu_liveness_period(void);

#endif
