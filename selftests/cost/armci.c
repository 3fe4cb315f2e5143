// SPDX-License-Identifier: MIT
/* What ARMCI costs a program: no lock where memory is mapped, and nothing left at exit. */
#include <armci.h>
#include <sys/resource.h>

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

JOB_BODY(start_and_end)
{
	CHECK_EQ(ARMCI_Init(), 0);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

/* ARMCI's client outlasts ARMCI_Finalize(), and would keep libpami's thread running at exit. */
TEST(a_leak_checker_finds_nothing)
{
	/* The limit bounds what the checker has to scan. */
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &(struct rlimit){ 2UL << 30, 2UL << 30 }));
	ASSERT_EQ(0, setenv("MEMCHECK", "1", 1));
	ASSERT_EQ(0, job_run("start_and_end", 1, NULL));
}

int main(int argc, char **argv)
{
	if (argc == 3 && getenv("MEMCHECK") && !RUNNING_ON_VALGRIND)
		return execlp("valgrind", "valgrind", "--quiet", "--vgdb=no", "--leak-check=full",
			      "--error-exitcode=9", argv[0], argv[1], argv[2], NULL);
	enter_callgrind(argc, argv);
	job_body_dispatch(argc, argv);
	return test_harness_run(argc, argv);
}
