// SPDX-License-Identifier: MIT
/* The _c calls on more than 2^31 elements of one byte. */
#include "selftests/support/huge.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/task.h"

#define WORLD MPI_COMM_WORLD
#define COUNT ((MPI_Count)(TWO_GIB + MIB + 1))
#define TAIL  ((MPI_Count)KIB)

static char *new_source(void)
{
	char *buffer = huge_map();

	huge_fill(buffer);
	return buffer;
}

static char *new_target(void)
{
	char *buffer = huge_map();

	huge_clear(buffer);
	return buffer;
}

/* Each of the two ranks has half of every byte, so neither's data alone is the result. */
static char *new_operand(void)
{
	char *buffer = huge_map();

	huge_fill_bits(buffer, COUNT, rank ? 0x0f : 0xf0);
	return buffer;
}

static MPI_Win open_window(char *buffer, MPI_Aint disp_unit)
{
	MPI_Win win;

	MPI_Win_create_c(buffer, HUGE_BYTES, disp_unit, MPI_INFO_NULL, WORLD, &win);
	MPI_Win_fence(0, win);
	return win;
}

static void close_window(MPI_Win win)
{
	MPI_Win_fence(0, win);
	MPI_Win_free(&win);
}

MPI_TEST(broadcast, 2)
{
	char *data = rank ? new_target() : new_source();

	MPI_Bcast_c(data, COUNT, MPI_BYTE, 0, WORLD);
	if (rank)
		huge_check(data, 0, COUNT);
}

/* AND does not mind that aliased bytes are combined many times over. */
MPI_TEST(allreduce, 2)
{
	char *result = new_target();

	MPI_Allreduce_c(new_operand(), result, COUNT, MPI_UINT8_T, MPI_BAND, WORLD);
	huge_check(result, 0, COUNT);
}

MPI_TEST(put, 2)
{
	char *data = rank ? new_target() : new_source();
	MPI_Win win = open_window(data, 1);

	if (!rank)
		MPI_Put_c(data, COUNT, MPI_BYTE, 1, 0, COUNT, MPI_BYTE, win);
	close_window(win);
	if (rank)
		huge_check(data, 0, COUNT);
}

MPI_TEST(get, 2)
{
	char *data = rank ? new_target() : new_source();
	MPI_Win win = open_window(data, 1);

	if (rank)
		MPI_Get_c(data, COUNT, MPI_BYTE, 0, 0, COUNT, MPI_BYTE, win);
	close_window(win);
	if (rank)
		huge_check(data, 0, COUNT);
}

MPI_TEST(accumulate, 2)
{
	char *data = new_operand();
	MPI_Win win = open_window(data, 1);

	if (!rank)
		MPI_Accumulate_c(data, COUNT, MPI_UINT8_T, 1, 0, COUNT, MPI_UINT8_T, MPI_BAND, win);
	close_window(win);
	if (rank)
		huge_check(data, 0, COUNT);
}

MPI_TEST(displacement_unit, 2)
{
	const MPI_Aint unit = FOUR_GIB + 8;
	char *data = rank ? new_target() : new_source();
	MPI_Win win = open_window(data, rank ? unit : 1);

	if (!rank)
		MPI_Put_c(data + unit, TAIL, MPI_BYTE, 1, 1, TAIL, MPI_BYTE, win);
	close_window(win);
	if (rank)
		huge_check(data, unit, unit + TAIL);
}

/* Rank 0 sends the long block, and the root's own short one lands behind it. */
MPI_TEST(gatherv, 2)
{
	MPI_Count counts[] = { COUNT, TAIL };
	MPI_Aint places[] = { 0, COUNT };
	char *all = rank ? new_target() : NULL;

	MPI_Gatherv_c(new_source() + places[rank], counts[rank], MPI_BYTE, all, counts, places,
		      MPI_BYTE, 1, WORLD);
	if (rank)
		huge_check(all, 0, COUNT + TAIL);
}

/* Rank 0 sends the long block, and rank 1 answers with a short one from behind it. */
MPI_TEST(alltoallv, 2)
{
	MPI_Count counts[2][2] = { { 0, COUNT }, { TAIL, 0 } };
	MPI_Count arriving[] = { counts[0][rank], counts[1][rank] };
	MPI_Aint from[] = { COUNT, 0 }, to[] = { 0, COUNT };
	char *target = new_target();

	MPI_Alltoallv_c(new_source(), counts[rank], from, MPI_BYTE, target, arriving, to, MPI_BYTE,
			WORLD);
	huge_check(target, to[!rank], to[!rank] + arriving[!rank]);
}

JOB_TEST_MAIN
