// SPDX-License-Identifier: MIT
/* What the standard leaves open or forbids, and programs count on because MPICH does it. */
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

static void move_nothing(MPI_Datatype type)
{
	int zeroes[2] = {}, position = 0;
	MPI_Request requests[3];

	MPI_Irecv(NULL, 0, type, !rank, 0, WORLD, &requests[0]);
	MPI_Recv_init(NULL, 0, type, !rank, 1, WORLD, &requests[1]);
	MPI_Start(&requests[1]);
	MPI_Send(NULL, 0, type, !rank, 0, WORLD);
	MPI_Ssend(NULL, 0, type, !rank, 1, WORLD);
	MPI_Ialltoallv(NULL, zeroes, zeroes, type, NULL, zeroes, zeroes, type, WORLD, &requests[2]);
	MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
	MPI_Request_free(&requests[1]);
	MPI_Sendrecv_replace(NULL, 0, type, !rank, 0, !rank, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Bcast(NULL, 0, type, 0, WORLD);
	MPI_Gather(NULL, 0, type, NULL, 0, type, 1, WORLD);
	MPI_Pack(NULL, 0, type, NULL, 0, &position, WORLD);
}

MPI_TEST(a_count_of_0_needs_no_type, 2)
{
	MPI_Datatype uncommitted;

	MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
	move_nothing(MPI_DATATYPE_NULL);
	move_nothing(0);
	move_nothing(uncommitted);
	return_errors();
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Send(&rank, 1, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD));
	MPI_Type_free(&uncommitted);
}

static int free_own_keyval(MPI_Comm comm, int keyval, void *value, void *nr_deletions)
{
	++*(int *)nr_deletions;
	return MPI_Comm_free_keyval(&keyval);
}

MPI_TEST(a_keyval_may_be_freed_again, 1)
{
	int keyval, nr_deletions = 0;
	MPI_Comm copies[3];

	MPI_Comm_create_keyval(MPI_COMM_DUP_FN, free_own_keyval, &keyval, &nr_deletions);
	MPI_Comm_set_attr(WORLD, keyval, NULL);
	for (int i = 0; i < 3; i++)
		MPI_Comm_dup(WORLD, &copies[i]);
	for (int i = 0; i < 3; i++)
		MPI_Comm_free(&copies[i]);
	MPI_Comm_delete_attr(WORLD, keyval);
	MPI_Comm_free_keyval(&keyval);
	CHECK(nr_deletions == 4 && keyval == MPI_KEYVAL_INVALID);
}

MPI_TEST(a_color_may_be_negative, 3)
{
	MPI_Comm part;
	int members;

	MPI_Comm_split(WORLD, rank ? -7 : 7, 0, &part);
	MPI_Comm_size(part, &members);
	CHECK_EQ(members, rank ? 2 : 1);
	MPI_Comm_free(&part);
}

static int refuse_copy(MPI_Datatype type, int keyval, void *state, void *in, void *out, int *flag)
{
	return MPI_ERR_OTHER;
}

MPI_TEST(failed_constructors_give_null_handles, 1)
{
	MPI_Datatype copy = MPI_INT;
	MPI_Comm grid = WORLD;
	int keyval;

	return_errors();
	CHECK(MPI_Cart_create(WORLD, 1, (int[]){ 2 }, (int[]){ 0 }, 0, &grid));
	MPI_Type_create_keyval(refuse_copy, NULL, &keyval, NULL);
	MPI_Type_set_attr(MPI_INT, keyval, NULL);
	CHECK(MPI_Type_dup(MPI_INT, &copy));
	CHECK(grid == MPI_COMM_NULL && copy == MPI_DATATYPE_NULL);
	MPI_Type_delete_attr(MPI_INT, keyval);
}

MPI_TEST(the_handler_of_self_serves_if_the_world_has_none, 1)
{
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_size(MPI_DATATYPE_NULL, &size));
	CHECK_CLASS(MPI_ERR_COMM, MPI_Barrier(MPI_COMM_NULL));
}

MPI_TEST(names_and_texts, 1)
{
	char text[2 * MPI_MAX_ERROR_STRING] = "";
	int length, class;

	MPI_Win_get_name(MPI_WIN_NULL, text, &length);
	CHECK(!strcmp(text, "MPI_WIN_NULL") && length == 12);
	MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, text, &length);
	CHECK(!strcmp(text, "MPI_C_COMPLEX"));
	memset(text, 'x', sizeof(text) - 1);
	MPI_Add_error_class(&class);
	MPI_Add_error_string(class, text);
	MPI_Error_string(class, text, &length);
	CHECK_EQ(length, MPI_MAX_ERROR_STRING - 1);
}

MPI_TEST(an_empty_part_of_a_shared_window_is_at_null, 2)
{
	MPI_Aint bytes;
	MPI_Win win;
	void *base;
	int unit;

	MPI_Win_allocate_shared(rank ? 0 : 8, 1, MPI_INFO_NULL, WORLD, &base, &win);
	for (int owner = 0; owner < 2; owner++) {
		MPI_Win_shared_query(win, owner, &bytes, &unit, &base);
		CHECK(owner ? !bytes && !base : bytes == 8 && base);
	}
	MPI_Win_free(&win);
}

/* The sides are what MPICH 5.0 gives. */
MPI_TEST(ties_between_grids_go_to_the_larger_small_side, 1)
{
	static const int grids[][4] = {
		{ 10, 6, 6 }, { 22, 14, 12 }, { 26, 16, 15 }, { 36, 30, 28 }, { 40, 30, 26 },
	};

	for (size_t i = 0; i < sizeof(grids) / sizeof(*grids); i++) {
		int dims[4] = {};

		MPI_Dims_create(grids[i][0] * grids[i][1] * grids[i][2], 3, dims);
		CHECK(!memcmp(dims, grids[i], sizeof(dims)));
	}
	MPI_Dims_create(6, 1, (int[]){ 3 }); /* a multiple will do */
}

int MPI_Remove_error_class(int errorclass);
int MPI_Remove_error_code(int errorcode);

/* A search of all earlier classes at each removal would take 10^12 steps, and outlast the test. */
MPI_TEST(error_classes_go_in_constant_time, 1)
{
	for (int i = 0, class, code; i < 1 << 20; i++) {
		MPI_Add_error_class(&class);
		MPI_Add_error_code(class, &code);
		MPI_Remove_error_code(code);
		MPI_Remove_error_class(class);
	}
}

JOB_TEST_MAIN
