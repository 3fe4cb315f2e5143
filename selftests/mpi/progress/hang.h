/* SPDX-License-Identifier: MIT */
/* Jobs that hang for real. A thread of rank 0 asks mu-stat about them, and then ends them. */
#ifndef SELFTESTS_MPI_PROGRESS_HANG_H
#define SELFTESTS_MPI_PROGRESS_HANG_H

#include <pthread.h>

#include "selftests/support/mpi_job.h"
#include "selftests/tools/mu-stat.h"

#define SEEN	    42 /* the job's status */
#define MOST_ASKING 30

#define HANG_TEST(level, name, nr_ranks)				\
	static void hang_##name(void);					\
	TEST(name)							\
	{								\
		ASSERT_EQ(SEEN, job_run(#name, nr_ranks, NULL));	\
	}								\
	JOB_BODY(name)							\
	{								\
		mpi_job_run(level, hang_##name);			\
	}								\
	static void hang_##name(void)

/* The text from the second table on, with single spaces and no times. */
#define WAITS_TEXT \
	"$STAT waits | sed -nE '/WAITED/,$ { s/[0-9]+\\.[0-9] s//; s/ +/ /g; s/^ //; /./p }'"
#define WAITS_JSON(filter) "$STAT waits --json | jq -c '.jobs[0] | " filter "' | tr -d '\"'"

static const char *question, *answer;

static inline void *observe(void *unused)
{
	find_own_job();
	usleep(150000);
	/* The ranks take their time to get there. */
	for (int i = 0; i < MOST_ASKING; i++)
		if (!strcmp(output_of(question), answer))
			_exit(SEEN);
	expect_output(question, answer);
	_exit(SEEN);
}

static inline void expect_soon(const char *command, const char *expected)
{
	pthread_t observer;

	question = command;
	answer = expected;
	if (!rank)
		CHECK_EQ(pthread_create(&observer, NULL, observe, NULL), 0);
}

static inline void receive_from(int source, int tag)
{
	MPI_Recv(NULL, 0, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

#endif
