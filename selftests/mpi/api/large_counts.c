// SPDX-License-Identifier: MIT
/* The _c calls and the other later ones that mpi4py relies on. */
#include <limits.h>
#include <stdlib.h>

#include "selftests/support/mpi_job.h"

/* These are from later standards, and so not in our mpi.h. */
int MPI_Abi_get_info(MPI_Info *info);
int MPI_Status_get_source(const MPI_Status *status, int *source);
int MPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
			     MPI_Datatype *pair_type);

#define NR_RANKS 3
#define WORLD	 MPI_COMM_WORLD
#define BEYOND	 ((MPI_Count)1 << 32 | 2) /* would be cut to a count that works */
#define WRAPS	 ((MPI_Count)1 << 62 | 1) /* so many ints would wrap to the bytes of one */

MPI_TEST(messages_take_any_count, NR_RANKS)
{
	int next = (rank + 1) % size, previous = (rank + size - 1) % size, got[2], source;
	MPI_Datatype empty;
	MPI_Status status;
	MPI_Count count;

	MPI_Sendrecv_c((int[]){ rank, 7 }, 2, MPI_INT, next, 1, got, BEYOND, MPI_INT, previous, 1,
		       WORLD, &status);
	MPI_Get_count_c(&status, MPI_INT, &count);
	MPI_Status_get_source(&status, &source);
	CHECK(count == 2 && source == previous && got[0] == previous && got[1] == 7);

	/* A type with no data needs no memory. */
	MPI_Type_contiguous_c(0, MPI_INT, &empty);
	MPI_Type_commit(&empty);
	CHECK_EQ(MPI_Send_c(got, BEYOND, empty, rank, 2, WORLD), MPI_SUCCESS);
	CHECK_EQ(MPI_Recv_c(got, BEYOND, empty, rank, 2, WORLD, &status), MPI_SUCCESS);
	MPI_Type_free(&empty);

	MPI_Status_set_elements_c(&status, MPI_SHORT, BEYOND);
	MPI_Get_count_c(&status, MPI_SHORT, &count);
	CHECK_EQ(count, BEYOND);
	CHECK_EQ(bytes_in(&status), MPI_UNDEFINED);
	MPI_Pack_size_c(BEYOND, MPI_INT, WORLD, &count);
	CHECK_EQ(count, 4 * BEYOND);
}

/* Away from the root, the arrays lie where they cannot be read. */
MPI_TEST(collectives_read_only_what_matters, NR_RANKS)
{
	MPI_Count counts[NR_RANKS] = { 1, 1, 1 };
	MPI_Aint places[NR_RANKS] = { 2, 1, 0 };
	int all[NR_RANKS] = { 0 }, sum;
	void *unreadable = (void *)8;
	MPI_Request request;

	MPI_Igatherv_c(&rank, 1, MPI_INT, all, rank ? unreadable : counts,
		       rank ? unreadable : places, MPI_INT, 0, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(rank || (all[0] == 2 && all[1] == 1 && all[2] == 0));
	CHECK_EQ(MPI_Scatter_c(all, rank ? BEYOND : 1, MPI_INT, &sum, 1, MPI_INT, 0, WORLD),
		 MPI_SUCCESS);
	CHECK_EQ(sum, 2 - rank);
	MPI_Reduce_scatter_c((int[]){ 1, 2, 3 }, &sum, counts, MPI_INT, MPI_SUM, WORLD);
	CHECK_EQ(sum, NR_RANKS * (rank + 1));
}

static void check_refusal(int code, int class, const char *call, const char *argument)
{
	CHECK_CLASS(class, code);
	check_text_has(code, call);
	check_text_has(code, argument);
}

#define CHECK_BAD_COUNT(argument, call, ...) \
	check_refusal(call(__VA_ARGS__), MPI_ERR_COUNT, #call, argument)

static void refuse_count(MPI_Count count, MPI_Win win)
{
	MPI_Count counts[NR_RANKS] = { 1, count, 1 }, ones[NR_RANKS] = { 1, 1, 1 }, bytes = 0;
	MPI_Datatype types[NR_RANKS] = { MPI_INT, MPI_INT, MPI_INT };
	int in[NR_RANKS] = { 0 }, out[NR_RANKS];
	MPI_Aint places[NR_RANKS] = { 0 };
	MPI_Request request;
	MPI_Status status;

	CHECK_BAD_COUNT("count", MPI_Send_c, in, count, MPI_INT, rank, 0, WORLD);
	CHECK_BAD_COUNT("count", MPI_Isend_c, in, count, MPI_INT, rank, 0, WORLD, &request);
	CHECK_BAD_COUNT("count", MPI_Irecv_c, out, count, MPI_INT, rank, 0, WORLD, &request);
	CHECK_BAD_COUNT("count", MPI_Bcast_c, out, count, MPI_INT, 0, WORLD);
	CHECK_BAD_COUNT("count", MPI_Allreduce_c, in, out, count, MPI_INT, MPI_SUM, WORLD);
	CHECK_BAD_COUNT("count", MPI_Reduce_local_c, in, out, count, MPI_INT, MPI_SUM);
	CHECK_BAD_COUNT("sendcount", MPI_Scatter_c, in, count, MPI_INT, out, 1, MPI_INT, 0,
			MPI_COMM_SELF);
	CHECK_BAD_COUNT("recvcounts", MPI_Allgatherv_c, in, 1, MPI_INT, out, counts, places,
			MPI_INT, WORLD);
	CHECK_BAD_COUNT("sendcounts", MPI_Alltoallw_c, in, counts, places, types, out, ones, places,
			types, WORLD);
	CHECK_BAD_COUNT("count", MPI_Reduce_scatter_c, in, out, counts, MPI_INT, MPI_SUM, WORLD);
	CHECK_BAD_COUNT("origin_count", MPI_Put_c, in, count, MPI_INT, rank, 0, 1, MPI_INT, win);
	CHECK_BAD_COUNT("target_count", MPI_Get_c, out, 1, MPI_INT, rank, 0, count, MPI_INT, win);
	CHECK_BAD_COUNT("count", MPI_Accumulate_c, in, count, MPI_INT, rank, 0, count, MPI_INT,
			MPI_SUM, win);
	CHECK_BAD_COUNT("incount", MPI_Pack_c, in, count, MPI_INT, out, sizeof(out), &bytes, WORLD);
	CHECK_BAD_COUNT("count", MPI_Status_set_elements_c, &status, MPI_INT, count);
}

MPI_TEST(counts_that_overflow_are_refused, NR_RANKS)
{
	MPI_Count counts[NR_RANKS] = { LLONG_MAX, LLONG_MAX, 3 }, bytes;
	char in[1] = { 0 }, out[1];
	MPI_Win win;
	int *base;

	return_errors();
	MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &base, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	MPI_Win_lock_all(0, win);
	refuse_count(WRAPS, win);
	refuse_count(1 - ((MPI_Count)1 << 32), win); /* would be cut to 1 */
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);

	/* The standard has MPI_Pack_size answer MPI_UNDEFINED for a size that it cannot express. */
	CHECK_EQ(MPI_Pack_size_c(WRAPS, MPI_INT, WORLD, &bytes), MPI_SUCCESS);
	CHECK_EQ(bytes, MPI_UNDEFINED);
	CHECK_BAD_COUNT("incount", MPI_Pack_size_c, 1 - BEYOND, MPI_INT, WORLD, &bytes);

	/* Each of these fits, but their sum does not. */
	CHECK_BAD_COUNT("counts", MPI_Reduce_scatter_c, in, out, counts, MPI_BYTE, MPI_BOR, WORLD);
	CHECK_BAD_COUNT("counts", MPI_Reduce_scatter_block_c, in, out, LLONG_MAX / 2, MPI_BYTE,
			MPI_BOR, WORLD);
}

MPI_TEST(a_displacement_that_overflows_is_refused, NR_RANKS)
{
	MPI_Count counts[NR_RANKS] = { 1, 1, 1 };
	MPI_Aint places[NR_RANKS] = { 0, WRAPS, 2 };
	int all[NR_RANKS];

	return_errors();
	CHECK(MPI_Allgatherv_c(&rank, 1, MPI_INT, all, counts, places, MPI_INT, WORLD) !=
	      MPI_SUCCESS);
}

/* One block's bytes fit, but the last block's offset does not. Nothing is sent. */
MPI_TEST(blocks_that_overflow_together_are_refused, NR_RANKS)
{
	char all[1];

	return_errors();
	CHECK_BAD_COUNT("recvcount", MPI_Allgather_c, NULL, 0, MPI_BYTE, all, LLONG_MAX, MPI_BYTE,
			WORLD);
}

MPI_TEST(a_displacement_unit_may_pass_an_int, 1)
{
	MPI_Aint bytes, unit;
	int small_unit;
	MPI_Win win;
	char *base;

	MPI_Win_allocate_shared_c(8, BEYOND, MPI_INFO_NULL, WORLD, &base, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	MPI_Win_shared_query_c(win, 0, &bytes, &unit, &base);
	CHECK(bytes == 8 && unit == BEYOND);
	MPI_Win_shared_query(win, 0, &bytes, &small_unit, &base);
	CHECK_EQ(small_unit, MPI_UNDEFINED);

	MPI_Win_lock_all(0, win);
	CHECK_EQ(MPI_Put_c("x", 1, MPI_CHAR, 0, 0, 1, MPI_CHAR, win), MPI_SUCCESS);
	/* The first is inside if the unit is cut, and the second if the product wraps. */
	CHECK_CLASS(MPI_ERR_RMA_RANGE, MPI_Put_c("y", 1, MPI_CHAR, 0, 1, 1, MPI_CHAR, win));
	CHECK_CLASS(MPI_ERR_RMA_RANGE,
		    MPI_Put_c("y", 1, MPI_CHAR, 0, 0x3fffffff80000001, 1, MPI_CHAR, win));
	MPI_Win_unlock_all(win);
	CHECK_EQ(*base, 'x');
	MPI_Win_free(&win);

	return_errors();
	CHECK_CLASS(MPI_ERR_DISP,
		    MPI_Win_allocate_c(8, 4 - BEYOND, MPI_INFO_NULL, WORLD, &base, &win));
}

MPI_TEST(later_queries_answer, 1)
{
	MPI_Datatype type;
	char value[8];
	MPI_Info info;
	int found;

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

JOB_TEST_MAIN
