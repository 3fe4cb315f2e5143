// SPDX-License-Identifier: MIT
/* With `ulimit -s unlimited`, glibc's default stack is smaller than this program's static TLS. */
#include <sched.h>
#include <sys/resource.h>

#include "selftests/support/mpi_job.h"

enum { NR_WORDS = 10000 };

_Thread_local char ballast[3 << 20];

/* The target stays out of MPI, so its engine does the work. */
static void accumulate_into_a_busy_rank(void)
{
	static long target[2 * NR_WORDS], source[NR_WORDS], old[NR_WORDS];
	const long *last = &target[2 * NR_WORDS - 2];
	MPI_Datatype every_other;
	MPI_Win window;

	for (long i = 0; i < NR_WORDS; i++) {
		source[i] = 1;
		target[2 * i] = i;
	}
	MPI_Type_vector(NR_WORDS, 1, 2, MPI_LONG, &every_other);
	MPI_Type_commit(&every_other);
	MPI_Win_create(target, sizeof(target), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	if (rank == 0) {
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
		MPI_Get_accumulate(source, NR_WORDS, MPI_LONG, old, NR_WORDS, MPI_LONG, 1, 0, 1,
				   every_other, MPI_SUM, window);
		MPI_Win_unlock(1, window);
	}
	while (rank == 1 && __atomic_load_n(last, __ATOMIC_RELAXED) != NR_WORDS)
		sched_yield();
	MPI_Win_free(&window);
	for (long i = 0; i < NR_WORDS; i++)
		CHECK_EQ(rank == 0 ? old[i] : target[2 * i] - 1, i);
	MPI_Type_free(&every_other);
}

JOB_BODY(accumulate)
{
	mpi_job_run(MPI_THREAD_SINGLE, accumulate_into_a_busy_rank);
}

TEST(the_engine_has_stack_for_a_strided_accumulate)
{
	struct rlimit limit;

	ASSERT_EQ(0, getrlimit(RLIMIT_STACK, &limit));
	limit.rlim_cur = limit.rlim_max;
	ASSERT_EQ(0, setrlimit(RLIMIT_STACK, &limit));
	ASSERT_EQ(0, job_run("accumulate", 2, NULL));
}

JOB_TEST_MAIN
