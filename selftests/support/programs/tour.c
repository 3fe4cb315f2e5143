// SPDX-License-Identifier: MIT
/* Passes each kind of value that an ABI defines, and prints whose MPI it has run on. */
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define EXPECT(condition) expect(condition, #condition)

static int rank, size;

static void expect(int holds, const char *condition)
{
	if (holds)
		return;
	fprintf(stderr, "rank %d: failed: %s\n", rank, condition);
	MPI_Abort(WORLD, 1);
}

static void messages(void)
{
	int got[3], count, class;
	MPI_Request requests[2];
	MPI_Status statuses[2];

	MPI_Irecv(got, 3, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
	MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 7, WORLD, &requests[1]);
	MPI_Waitall(2, requests, statuses);
	MPI_Get_count(statuses, MPI_INT, &count);
	EXPECT(count == 1 && statuses[0].MPI_SOURCE == got[0] && statuses[0].MPI_TAG == 7);
	EXPECT(requests[0] == MPI_REQUEST_NULL);
	MPI_Recv(got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, statuses);
	EXPECT(statuses[0].MPI_SOURCE == MPI_PROC_NULL && statuses[0].MPI_TAG == MPI_ANY_TAG);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Error_class(MPI_Bcast(got, 1, MPI_INT, size, WORLD), &class);
	EXPECT(class == MPI_ERR_ROOT);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	EXPECT(*count == 1 && *type == MPI_INT);
	*(int *)inout += *(int *)in;
}

static void callbacks(void)
{
	int sum = 1, keyval, flag, result;
	MPI_Comm copy;
	void *value;
	MPI_Op op;

	MPI_Op_create(add, 1, &op);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, WORLD);
	EXPECT(sum == size);
	MPI_Op_free(&op);
	MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
	MPI_Comm_set_attr(WORLD, keyval, &size);
	MPI_Comm_dup(WORLD, &copy);
	MPI_Comm_get_attr(copy, keyval, &value, &flag);
	EXPECT(flag && value == &size);
	MPI_Comm_compare(WORLD, copy, &result);
	EXPECT(result == MPI_CONGRUENT);
	MPI_Comm_free(&copy);
	MPI_Comm_delete_attr(WORLD, keyval);
	MPI_Comm_free_keyval(&keyval);
}

static void windows(void)
{
	int *word, *flavor, flag, next;
	MPI_Win win;

	MPI_Win_allocate(sizeof(*word), sizeof(*word), MPI_INFO_NULL, WORLD, &word, &win);
	MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &flag);
	EXPECT(flag && *flavor == MPI_WIN_FLAVOR_ALLOCATE);
	*word = rank;
	MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
	MPI_Get(&next, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, win);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
	EXPECT(next == (rank + 1) % size);
	MPI_Win_free(&win);
}

static void files(void)
{
	int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, got = -1, n,
	    combiner;
	MPI_Datatype part;
	MPI_File file;

	MPI_Type_create_subarray(1, &size, &(int){ 1 }, &rank, MPI_ORDER_C, MPI_INT, &part);
	MPI_Type_commit(&part);
	MPI_Type_get_envelope(part, &n, &n, &n, &combiner);
	EXPECT(combiner == MPI_COMBINER_SUBARRAY);
	EXPECT(!MPI_File_open(WORLD, "tour.data", amode, MPI_INFO_NULL, &file));
	MPI_File_set_view(file, 0, MPI_INT, part, "native", MPI_INFO_NULL);
	MPI_File_write_all(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_seek(file, -1, MPI_SEEK_CUR);
	MPI_File_read_all(file, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
	EXPECT(got == rank);
	MPI_File_get_amode(file, &got);
	EXPECT(got == amode);
	MPI_File_close(&file);
	MPI_Type_free(&part);
}

int main(int argc, char **argv)
{
	char library[MPI_MAX_LIBRARY_VERSION_STRING];
	int provided, length;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	EXPECT(provided >= MPI_THREAD_SERIALIZED);
	messages();
	callbacks();
	windows();
	files();
	MPI_Get_library_version(library, &length);
	if (!rank)
		printf("%.5s\n", library);
	return MPI_Finalize();
}
