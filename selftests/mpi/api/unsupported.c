// SPDX-License-Identifier: MIT
/* How the calls that we leave out fail, and the little that MPI_T and the conversions do. */
#include <string.h>

#include "selftests/support/mpi_job.h"

/* Our header for MPICH's ABI leaves these out. */
int MPI_Isendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
		  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
		  MPI_Comm comm, MPI_Request *request);
int MPI_Comm_toint(MPI_Comm comm);

static void check_refusal(int code, const char *call)
{
	char text[MPI_MAX_ERROR_STRING];
	int length;

	CHECK_CLASS(MPI_ERR_UNSUPPORTED_OPERATION, code);
	MPI_Error_string(code, text, &length);
	CHECK(!strncmp(text, call, strlen(call)));
}

MPI_TEST(errors_go_to_the_right_handler, 1)
{
	char port[MPI_MAX_PORT_NAME];
	MPI_Request request;
	MPI_Comm joined;

	/* MPI_COMM_WORLD's is still fatal. The second has its communicator on the stack. */
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	check_refusal(PMPI_Comm_connect("x", MPI_INFO_NULL, 0, MPI_COMM_SELF, &joined),
		      "MPI_Comm_connect");
	check_refusal(MPI_Isendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF,
				    &request),
		      "MPI_Isendrecv");
	return_errors();
	check_refusal(MPI_Open_port(MPI_INFO_NULL, port), "MPI_Open_port");
}

JOB_BODY(opens_a_port)
{
	char port[MPI_MAX_PORT_NAME];

	MPI_Init(NULL, NULL);
	MPI_Open_port(MPI_INFO_NULL, port);
	MPI_Finalize();
}

TEST(fatal_by_default)
{
	ASSERT_EQ(MPI_ERR_UNSUPPORTED_OPERATION, job_run("opens_a_port", 1, NULL));
}

#ifndef MPI_ABI_VERSION /* these are MPICH's own */
MPI_TEST(conversions_and_extensions, 1)
{
	MPI_Status status = { .MPI_SOURCE = 1, .MPI_TAG = 2, .MPI_ERROR = 3 }, back;
	MPI_Fint fortran[5];
	MPI_F08_status modern;

	MPI_Status_c2f(&status, fortran);
	CHECK(fortran[2] == 1 && fortran[3] == 2 && fortran[4] == 3);
	MPI_Status_f2f08(fortran, &modern);
	CHECK_EQ(modern.MPI_TAG, 2);
	MPI_Status_f082c(&modern, &back);
	CHECK(!memcmp(&status, &back, sizeof(status)));
	CHECK_EQ(MPI_Comm_toint(MPI_COMM_SELF), MPI_COMM_SELF);
	CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
	CHECK_EQ(MPIX_Query_cuda_support(), 0);
	return_errors();
	CHECK_CLASS(MPI_ERR_ARG, MPI_Status_c2f(MPI_STATUS_IGNORE, fortran));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Status_f082c(MPI_F08_STATUS_IGNORE, &back));
}
#endif

TEST(tools_need_no_init_and_list_nothing)
{
	MPI_T_pvar_session session, stale;
	MPI_T_cvar_handle handle;
	int number = -1;

	ASSERT_EQ(MPI_T_ERR_NOT_INITIALIZED, MPI_T_cvar_get_num(&number));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(MPI_SUCCESS, MPI_T_init_thread(MPI_THREAD_MULTIPLE, &number));
	ASSERT_EQ(MPI_SUCCESS, MPI_T_finalize());
	ASSERT_EQ(MPI_SUCCESS, MPI_T_pvar_get_num(&number));
	ASSERT_EQ(0, number);
	ASSERT_EQ(MPI_T_ERR_INVALID, MPI_T_category_get_num(NULL));
	ASSERT_EQ(MPI_T_ERR_INVALID_NAME, MPI_T_cvar_get_index("x", &number));
	ASSERT_EQ(MPI_T_ERR_INVALID_INDEX, MPI_T_cvar_handle_alloc(0, NULL, &handle, &number));

	ASSERT_EQ(MPI_SUCCESS, MPI_T_pvar_session_create(&session));
	stale = session;
	ASSERT_EQ(MPI_SUCCESS, MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
	ASSERT_EQ(MPI_T_ERR_INVALID_HANDLE, MPI_T_pvar_stop(session, MPI_T_PVAR_HANDLE_NULL));
	ASSERT_EQ(MPI_SUCCESS, MPI_T_pvar_session_free(&session));
	ASSERT_TRUE(session == MPI_T_PVAR_SESSION_NULL);
	ASSERT_EQ(MPI_T_ERR_INVALID_SESSION, MPI_T_pvar_reset(stale, MPI_T_PVAR_ALL_HANDLES));
	ASSERT_EQ(MPI_SUCCESS, MPI_T_finalize());
	ASSERT_EQ(MPI_T_ERR_NOT_INITIALIZED, MPI_T_finalize());
}

JOB_TEST_MAIN
