/* SPDX-License-Identifier: MIT */
/*
 * Blocking waits. A wait sleeps, ends the job if a process dies, and keeps MPI and the other
 * threads going.
 */
#ifndef LIB_ARMCI_WAIT_H
#define LIB_ARMCI_WAIT_H

#include "lib/armci/beside_mpi.h"
#include "lib/armci/context.h"

#define POLLS_PER_ADVANCE 1024

#define ANY_PROC (-1)

void waits_start(void);

/* The caller of each wait holds the context's lock, which other threads may take meanwhile. */
void wait_until(condition_function *is_met, void *cookie);

/* The PAMI callback set_flag() sets the bool in its cookie; wait_for_flag() waits for that. */
void set_flag(pami_context_t context, void *flag, pami_result_t result);
void wait_for_flag(bool *flag);

/* Like wait_for_flag(), but ends the job if @sender has exited (for ANY_PROC, all others). */
void wait_for_message(bool *arrived, int sender);

/* Advances PAMI and MPI once each, unless another thread is doing so. Call without the lock. */
void advance_all(void);

static always_inline bool advance_is_due(void)
{
	return unlikely(++this_thread.polls % POLLS_PER_ADVANCE == 0);
}

/* Advances now and then, for calls that a program may spin on until another process has acted. */
static always_inline void count_poll(void)
{
	if (advance_is_due())
		advance_all();
}

#endif
