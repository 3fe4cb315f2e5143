/* SPDX-License-Identifier: MIT */
/* Waiting: asleep, but not for the dead, and without holding up MPI. */
#ifndef LIB_ARMCI_WAIT_H
#define LIB_ARMCI_WAIT_H

#include "lib/armci/beside_mpi.h"

#define POLLS_PER_LOOK_AROUND 1024

#define ANY_PROC (-1)

struct wait {
	bool for_message; /* PAMI fails all else that waits for a process that has left */
	int sender;	  /* or ANY_PROC */
	unsigned int naps;
	int64_t next_audit;
};

void waits_start(void);

/* while (!condition) wait_more(&wait); */
void wait_more(struct wait *wait);

/* A callback whose cookie is a bool, and the wait for it. */
void set_flag(pami_context_t context, void *flag, pami_result_t result);
void wait_for_flag(const bool *flag);

/* Advances PAMI and MPI once. */
void look_around(void);

/* In a call that a program may repeat until another process has done something. */
static always_inline void count_poll(void)
{
	static unsigned int polls;

	if (unlikely(++polls % POLLS_PER_LOOK_AROUND == 0))
		look_around();
}

#endif
