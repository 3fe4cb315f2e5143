/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_ARMCI_WORLD_H
#define SELFTESTS_ARMCI_WORLD_H

#include <armci.h>
#include <string.h>
#include <unistd.h>

#include "selftests/support/job.h"

enum { MAX_PROCS = 5 };

static int me, nr_procs;

static inline void learn_world(void)
{
	me = armci_msg_me();
	nr_procs = armci_msg_nproc();
}

/* Zeroed memory in every process, from ARMCI or from the C library. */
struct area {
	bool ordinary;
	void *at[MAX_PROCS];
};

static inline struct area area_create(size_t bytes, bool ordinary)
{
	struct area area = { .ordinary = ordinary };

	if (ordinary) {
		area.at[me] = calloc(1, bytes);
		armci_exchange_address(area.at, nr_procs);
	} else {
		CHECK_EQ(ARMCI_Malloc(area.at, bytes), 0);
	}
	CHECK(area.at[me]);
	return area;
}

static inline void area_free(struct area *area)
{
	ARMCI_Barrier();
	if (area->ordinary)
		free(area->at[me]);
	else
		CHECK_EQ(ARMCI_Free(area->at[me]), 0);
}

#endif
