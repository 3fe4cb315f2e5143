/* SPDX-License-Identifier: MIT */
/*
 * Noticing the end of a task without the driver. Each engine holds a robust mutex for life, which the kernel
 * marks when the process exits or execs, whatever children it leaves. The others try it now and
 * then. A stopped task still holds its mutex. With the driver, these do nothing.
 *
 * An engine skips its look if another has begun one since its last turn. So a node's cost is linear
 * in its tasks, and yet no engine waits for more than two periods, whoever dies or is stopped.
 *
 * Under qemu-user there are no robust mutexes, and libc does not say so. There a task holds a
 * record lock on its byte of the job's file, which ends alike but costs a system call to try.
 */
#ifndef LIB_MU_FAULT_LIVENESS_H
#define LIB_MU_FAULT_LIVENESS_H

#include <stdint.h>

/* All for the engine thread. */
void mu_vigil_begin(void);
void mu_vigil_look(void);

/* How long the engine may sleep between looks; negative for ever. */
int64_t mu_vigil_period(void);

#endif
