/* SPDX-License-Identifier: MIT */
/* A job in which the test is task 0, and a peer is task 1. Task 2 is left for the test to use. */
#ifndef SELFTESTS_DRIVER_PAIR_H
#define SELFTESTS_DRIVER_PAIR_H

#include "selftests/driver/process.h"
#include "selftests/driver/unit.h"

static int job;
static struct task self; /* each process has its own */
static struct peer peer;
static struct mu_unit_pages *peer_unit;

static inline long become_task(long number)
{
	self = start_task(job, number);
	return 0;
}

static inline void start_pair(void)
{
	job = create_job(3);
	peer = start_peer();
	peer_call(peer, become_task, 1);
	become_task(0);
	peer_unit = map_segment(self.fd, UNIT(1), UNIT_BYTES);
}

static inline long load_word(long address)
{
	return LOAD(*(long *)address);
}

#define PEER_WORD(word) peer_call(peer, load_word, ADDRESS(&(word)))

#endif
