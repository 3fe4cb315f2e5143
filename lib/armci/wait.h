/* SPDX-License-Identifier: MIT */
/* Waiting: asleep, but not for the dead, and without holding up MPI or other threads. */
#ifndef LIB_ARMCI_WAIT_H
#define LIB_ARMCI_WAIT_H

#include "lib/armci/beside_mpi.h"
#include "lib/armci/context.h"

#define POLLS_PER_LOOK_AROUND 1024

#define ANY_PROC (-1)

void waits_start(void);

/* The caller of each wait holds the context's lock, which other threads may take meanwhile. */
void wait_until(condition_function *is_met, void *cookie);

/* A callback whose cookie is a bool, and the wait for it. */
void set_flag(pami_context_t context, void *flag, pami_result_t result);
void wait_for_flag(bool *flag);

/* This one also ends the caller if @sender, which may be ANY_PROC, has left. */
void wait_for_message(bool *arrived, int sender);

/* Advances PAMI and MPI once, if no other thread does. The caller does not hold the lock. */
void look_around(void);

static always_inline bool is_time_to_look_around(void)
{
	return unlikely(++this_thread.polls % POLLS_PER_LOOK_AROUND == 0);
}

/* In a call that a program may repeat until another process has done something. */
static always_inline void count_poll(void)
{
	if (is_time_to_look_around())
		look_around();
}

#endif
