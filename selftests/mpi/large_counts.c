// SPDX-License-Identifier: MIT
/* The _c calls and the other later ones that mpi4py relies on. */
#include <limits.h>
#include <stdlib.h>

#include "selftests/support/mpi_job.h"

/* As MPICH's header has them. */
int MPI_Abi_get_info(MPI_Info *info);
int MPI_Allgatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
		     const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
		     MPI_Comm comm);
int MPI_Allreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
		    MPI_Op op, MPI_Comm comm);
int MPI_Get_count_c(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count);
int MPI_Igatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
		   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
		   int root, MPI_Comm comm, MPI_Request *request);
int MPI_Pack_size_c(MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count *size);
int MPI_Recv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
	       MPI_Comm comm, MPI_Status *status);
int MPI_Reduce_scatter_c(const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
			 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);
int MPI_Scatter_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
		  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm);
int MPI_Send_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	       MPI_Comm comm);
int MPI_Sendrecv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
		   int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
		   int source, int recvtag, MPI_Comm comm, MPI_Status *status);
int MPI_Status_get_source(const MPI_Status *status, int *source);
int MPI_Status_set_elements_c(MPI_Status *status, MPI_Datatype datatype, MPI_Count count);
int MPI_Type_contiguous_c(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype *newtype);
int MPI_Type_get_extent_c(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent);
int MPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
			     MPI_Datatype *pair_type);
int MPI_Type_indexed_c(MPI_Count count, const MPI_Count array_of_blocklengths[],
		       const MPI_Count array_of_displacements[], MPI_Datatype oldtype,
		       MPI_Datatype *newtype);
int MPI_Type_size_c(MPI_Datatype datatype, MPI_Count *size);

#define NR_RANKS 3
#define BEYOND	 ((MPI_Count)1 << 32 | 2) /* would be cut to a count that works */

static void messages_take_any_count(void)
{
	int next = (rank + 1) % size, previous = (rank + size - 1) % size, got[2], source;
	MPI_Datatype empty;
	MPI_Status status;
	MPI_Count count;

	MPI_Sendrecv_c((int[]){ rank, 7 }, 2, MPI_INT, next, 1, got, BEYOND, MPI_INT, previous, 1,
		       MPI_COMM_WORLD, &status);
	MPI_Get_count_c(&status, MPI_INT, &count);
	MPI_Status_get_source(&status, &source);
	CHECK(count == 2 && source == previous && got[0] == previous && got[1] == 7);

	/* A type with no data needs no memory. */
	MPI_Type_contiguous_c(0, MPI_INT, &empty);
	MPI_Type_commit(&empty);
	CHECK_EQ(MPI_Send_c(got, BEYOND, empty, rank, 2, MPI_COMM_WORLD), MPI_SUCCESS);
	CHECK_EQ(MPI_Recv_c(got, BEYOND, empty, rank, 2, MPI_COMM_WORLD, &status), MPI_SUCCESS);
	MPI_Type_free(&empty);

	MPI_Status_set_elements_c(&status, MPI_SHORT, BEYOND);
	MPI_Get_count_c(&status, MPI_SHORT, &count);
	CHECK_EQ(count, BEYOND);
	CHECK_EQ(bytes_in(&status), MPI_UNDEFINED);
	MPI_Pack_size_c(BEYOND, MPI_INT, MPI_COMM_WORLD, &count);
	CHECK_EQ(count, 4 * BEYOND);
}

/* Away from the root, the arrays lie where they cannot be read. */
static void collectives_read_only_what_matters(void)
{
	MPI_Count counts[NR_RANKS] = { 1, 1, 1 };
	MPI_Aint places[NR_RANKS] = { 2, 1, 0 };
	int all[NR_RANKS] = { 0 }, sum;
	void *unreadable = (void *)8;
	MPI_Request request;

	MPI_Igatherv_c(&rank, 1, MPI_INT, all, rank ? unreadable : counts,
		       rank ? unreadable : places, MPI_INT, 0, MPI_COMM_WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(rank || (all[0] == 2 && all[1] == 1 && all[2] == 0));
	CHECK_EQ(MPI_Scatter_c(all, rank ? BEYOND : 1, MPI_INT, &sum, 1, MPI_INT, 0,
			       MPI_COMM_WORLD),
		 MPI_SUCCESS);
	CHECK_EQ(sum, 2 - rank);
	MPI_Reduce_scatter_c((int[]){ 1, 2, 3 }, &sum, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	CHECK_EQ(sum, NR_RANKS * (rank + 1));
}

static void check_refusal(int code, int class, const char *call, const char *argument)
{
	CHECK_CLASS(class, code);
	check_text_has(code, call);
	check_text_has(code, argument);
}

static void nothing_is_cut_short(void)
{
	MPI_Count counts[NR_RANKS] = { 1, 1, 1 };
	MPI_Aint places[NR_RANKS] = { 0, 1, BEYOND };
	int in[2] = { 0 }, out[2 * NR_RANKS];
	MPI_Datatype type;

	check_refusal(MPI_Allreduce_c(in, out, BEYOND, MPI_INT, MPI_SUM, MPI_COMM_WORLD),
		      MPI_ERR_COUNT, "MPI_Allreduce_c", "count");
	check_refusal(MPI_Scatter_c(in, BEYOND, MPI_INT, out, 2, MPI_INT, 0, MPI_COMM_SELF),
		      MPI_ERR_COUNT, "MPI_Scatter_c", "sendcount");
	check_refusal(MPI_Allgatherv_c(in, 1, MPI_INT, out, counts, places, MPI_INT,
				       MPI_COMM_WORLD),
		      MPI_ERR_VALUE_TOO_LARGE, "MPI_Allgatherv_c", "displs[2]");
	counts[1] = BEYOND;
	check_refusal(MPI_Reduce_scatter_c(in, out, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD),
		      MPI_ERR_COUNT, "MPI_Reduce_scatter_c", "recvcounts[1]");
	check_refusal(MPI_Type_indexed_c(NR_RANKS, counts, counts, MPI_INT, &type),
		      MPI_ERR_VALUE_TOO_LARGE, "MPI_Type_indexed_c", "array_of_blocklengths[1]");
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Type_contiguous_c(-BEYOND, MPI_INT, &type));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Type_contiguous_c(BEYOND << 28, MPI_LONG_DOUBLE, &type));
}

static void types_and_facts(void)
{
	MPI_Count bytes, lb, extent;
	MPI_Datatype type;
	char value[8];
	MPI_Info info;
	int found;

	for (MPI_Count count = 2LL * INT_MAX - 1; count <= 2LL * INT_MAX + 1; count++) {
		MPI_Type_contiguous_c(count, MPI_DOUBLE_INT, &type);
		MPI_Type_size_c(type, &bytes);
		MPI_Type_get_extent_c(type, &lb, &extent);
		CHECK(bytes == 12 * count && lb == 0 && extent == 16 * count);
		MPI_Type_free(&type);
	}
	MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
	CHECK_EQ(type, MPI_DOUBLE_INT);
	MPI_Type_get_value_index(MPI_INT, MPI_DOUBLE, &type);
	CHECK_EQ(type, MPI_DATATYPE_NULL);

	MPI_Abi_get_info(&info);
	MPI_Info_get(info, "mpi_aint_size", sizeof(value) - 1, value, &found);
	CHECK(found && strtoul(value, NULL, 10) == sizeof(MPI_Aint));
	MPI_Info_free(&info);
	CHECK_CLASS(MPI_ERR_ABI, MPI_ERR_ABI);
}

MPI_TEST(large_counts, NR_RANKS)
{
	messages_take_any_count();
	collectives_read_only_what_matters();
	types_and_facts();
	return_errors();
	nothing_is_cut_short();
}

JOB_TEST_MAIN
