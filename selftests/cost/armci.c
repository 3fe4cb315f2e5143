// SPDX-License-Identifier: MIT
/* What ARMCI costs a program: no lock where memory is mapped. */
#include <armci.h>

#include "selftests/cost/instructions.h"

enum { NR_CALLS = 512 };

static long word, *remote;

static void put(void)
{
	ARMCI_Put(&word, remote, sizeof(word), 0);
}

static void get(void)
{
	ARMCI_Get(remote, &word, sizeof(word), 0);
}

static void fetch_and_add(void)
{
	ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &word, remote, 1, 0);
}

static uint64_t instructions_of(void (*call)(void))
{
	call();
	start_counting();
	for (int i = 0; i < NR_CALLS; i++)
		call();
	return stop_counting() / NR_CALLS;
}

/* Each ceiling is about a sixth above gcc 12's count. Taking a lock would exceed it. */
JOB_BODY(mapped)
{
	bool within = true;

	CHECK_EQ(ARMCI_Init_thread(MPI_THREAD_MULTIPLE), 0);
	CHECK_EQ(ARMCI_Malloc((void **)&remote, sizeof(word)), 0);
	within &= is_within("ARMCI_Put", instructions_of(put), 124);
	within &= is_within("ARMCI_Get", instructions_of(get), 134);
	within &= is_within("ARMCI_Rmw", instructions_of(fetch_and_add), 165);
	CHECK(within);
	CHECK_EQ(ARMCI_Free(remote), 0);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

TEST(mapped_operations_stay_under_their_ceilings)
{
#if !defined(__x86_64__) || !defined(__OPTIMIZE__)
	SKIP(return, "the ceilings are for optimised x86-64 code");
#endif
	ASSERT_EQ(0, job_run_counted("mapped", 1));
}

COUNTED_TEST_MAIN
