/* SPDX-License-Identifier: MIT */
/* Tests whose body runs in every rank, between MPI_Init_thread() and MPI_Finalize(). */
#ifndef SELFTESTS_SUPPORT_MPI_JOB_H
#define SELFTESTS_SUPPORT_MPI_JOB_H

#include <mpi.h>
#include <string.h>

#include "selftests/support/job.h"

static int rank, size; /* in MPI_COMM_WORLD */

static inline void mpi_job_run(int level, void (*body)(void))
{
	int provided;

	MPI_Init_thread(NULL, NULL, level, &provided);
	CHECK_EQ(provided, level);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	body();
	MPI_Finalize();
}

#define MPI_TEST_AT(level, name, nr_ranks)		\
	static void mpi_body_##name(void);		\
	JOB_TEST(name, nr_ranks)			\
	{						\
		mpi_job_run(level, mpi_body_##name);	\
	}						\
	static void mpi_body_##name(void)

#define MPI_TEST(name, nr_ranks) MPI_TEST_AT(MPI_THREAD_SINGLE, name, nr_ranks)
#define MPI_THREADS_TEST(name, nr_ranks) MPI_TEST_AT(MPI_THREAD_MULTIPLE, name, nr_ranks)

static inline int class_of(int code)
{
	int class;

	CHECK_EQ(MPI_Error_class(code, &class), MPI_SUCCESS);
	return class;
}

/* Errors are fatal until a test says otherwise. */
static inline void return_errors(void)
{
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline void check_text_has(int code, const char *words)
{
	char text[MPI_MAX_ERROR_STRING];
	int length;

	CHECK_EQ(MPI_Error_string(code, text, &length), MPI_SUCCESS);
	if (!strstr(text, words))
		fprintf(stderr, "\"%s\" lacks \"%s\"\n", text, words);
	CHECK(strstr(text, words));
}

static inline int bytes_in(const MPI_Status *status)
{
	int bytes;

	MPI_Get_count(status, MPI_BYTE, &bytes);
	return bytes;
}

#define CHECK_CLASS(class, call) CHECK_EQ(class_of(call), class)

#endif
