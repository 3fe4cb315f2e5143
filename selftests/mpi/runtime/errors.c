// SPDX-License-Identifier: MIT
/* Error classes, texts and handlers; and how a job ends on a fatal one. */
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

static int word, handled, last_class;
static MPI_Comm last_comm;

static void expect(int code, int class, const char *call, const char *argument)
{
	char where[64];

	snprintf(where, sizeof(where), "%s on rank %d", call, rank);
	CHECK_CLASS(class, code);
	check_text_has(code, where);
	check_text_has(code, argument);
}

static void try_bad_arguments(void)
{
	MPI_Request request = (MPI_Request)12345;
	MPI_Comm freed, copy;

	MPI_Comm_dup(WORLD, &freed);
	copy = freed;
	MPI_Comm_free(&copy);
	expect(MPI_Send(&word, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK, "MPI_Send", "dest");
	expect(MPI_Send(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK, "MPI_Send",
	       "dest");
	expect(MPI_Send(&word, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "MPI_Send", "count");
	expect(MPI_Ssend(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "MPI_Ssend", "buf");
	expect(MPI_Send(&word, 1, (MPI_Datatype)MPI_SUM, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Send",
	       "datatype");
	expect(MPI_Send(&word, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "MPI_Send", "tag");
	expect(MPI_Send(&word, 1, MPI_INT, 0, 0, freed), MPI_ERR_COMM, "MPI_Send", "comm");
	expect(MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM, "MPI_Send", "null");
	expect(MPI_Isend(&word, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "MPI_Isend",
	       "request");
	expect(MPI_Recv(&word, 1, MPI_INT, -7, 0, WORLD, MPI_STATUS_IGNORE), MPI_ERR_RANK,
	       "MPI_Recv", "source");
	if (MPI_STATUS_IGNORE) /* in the standard ABI it is NULL */
		expect(MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "MPI_Recv",
		       "status");
	expect(MPI_Probe(0, -5, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG, "MPI_Probe", "tag");
	expect(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "MPI_Wait", "request");
	expect(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, "MPI_Waitall",
	       "count");
	expect(MPI_Free_mem(&word), MPI_ERR_BASE, "MPI_Free_mem", "base");
	expect(MPI_Alloc_mem(1L << 60, MPI_INFO_NULL, &request), MPI_ERR_NO_MEM, "MPI_Alloc_mem",
	       "");
	expect(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "MPI_Init", "before");
}

static void note_error(MPI_Comm *comm, int *code, ...)
{
	handled++;
	last_comm = *comm;
	last_class = class_of(*code);
}

/* MPI-4.1's. */
int MPI_Remove_error_class(int errorclass);
int MPI_Remove_error_code(int errorcode);
int MPI_Remove_error_string(int errorcode);

/* @code is of @class, and has a string. */
static void remove_in_order(int class, int code)
{
	CHECK_CLASS(MPI_ERR_ARG, MPI_Remove_error_code(code));
	CHECK_EQ(MPI_Remove_error_string(code), MPI_SUCCESS);
	CHECK_CLASS(MPI_ERR_ARG, MPI_Remove_error_class(class));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Remove_error_class(code));
	CHECK_EQ(MPI_Remove_error_code(code), MPI_SUCCESS);
	CHECK_CLASS(MPI_ERR_ARG, MPI_Error_class(code, &word));
	CHECK_EQ(MPI_Remove_error_class(class), MPI_SUCCESS);
	CHECK_CLASS(MPI_ERR_ARG, MPI_Remove_error_class(class));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Remove_error_class(MPI_ERR_RANK));
}

static void try_handlers(void)
{
	MPI_Errhandler handler, found;
	MPI_Comm parent, child;
	int class, code;

	MPI_Comm_create_errhandler(note_error, &handler);
	MPI_Comm_dup(WORLD, &parent);
	MPI_Comm_set_errhandler(parent, handler);
	MPI_Comm_get_errhandler(parent, &found);
	CHECK_EQ(found, handler);
	MPI_Errhandler_free(&found);
	MPI_Errhandler_free(&handler);
	MPI_Comm_dup(parent, &child);
	MPI_Comm_free(&parent);
	CHECK_CLASS(MPI_ERR_RANK, MPI_Send(&word, 1, MPI_INT, size, 0, child));
	CHECK(handled == 1 && last_comm == child && last_class == MPI_ERR_RANK);

	MPI_Add_error_class(&class);
	MPI_Add_error_code(class, &code);
	MPI_Add_error_string(code, "a fault of ours");
	CHECK_EQ(MPI_Comm_call_errhandler(child, code), MPI_SUCCESS);
	CHECK(handled == 2 && last_class == class && class > MPI_ERR_LASTCODE);
	check_text_has(code, "a fault of ours");
	CHECK_CLASS(MPI_ERR_ARG, MPI_Add_error_string(MPI_ERR_RANK, "not ours"));
	remove_in_order(class, code);
	MPI_Comm_free(&child);
}

MPI_TEST(errors_name_the_call_the_argument_and_the_rank, 2)
{
	int first;

	return_errors();
	try_bad_arguments();
	try_handlers();

	/* Its text goes in time, and its class stays. */
	first = MPI_Send(&word, -1, MPI_INT, 0, 0, WORLD);
	for (int i = 0; i < 1000; i++)
		MPI_Send(&word, 1, MPI_INT, size, 0, WORLD);
	CHECK_CLASS(MPI_ERR_COUNT, first);
	check_text_has(first, "count");
}

/* Rank 0 fails in turn, and must not be taken for the cause. */
static void end_the_job_from_rank_1(void)
{
	if (rank == 1 && getenv("ABORT_CODE"))
		MPI_Abort(WORLD, (int)strtol(getenv("ABORT_CODE") ?: "", NULL, 10));
	if (rank == 1)
		MPI_Send(&word, 1, MPI_INT, size, 0, WORLD);
	MPI_Barrier(WORLD);
}

JOB_BODY(ending)
{
	mpi_job_run(MPI_THREAD_SINGLE, end_the_job_from_rank_1);
}

JOB_BODY(too_early)
{
	MPI_Barrier(WORLD);
}

TEST(fatal_errors_and_aborts_end_the_job)
{
	EXPECT_EQ(MPI_ERR_RANK, job_run("ending", 2, NULL));
	EXPECT_EQ(42, job_run("ending", 2, "ABORT_CODE=42"));
	EXPECT_EQ(1, job_run("ending", 2, "ABORT_CODE=256"));
	EXPECT_EQ(MPI_ERR_OTHER, job_run("too_early", 1, NULL));
}

JOB_TEST_MAIN
