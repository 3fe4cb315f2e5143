// SPDX-License-Identifier: MIT
/* An access to a dynamic window is allowed exactly if each of its bytes is attached. */
#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"

#define WORLD MPI_COMM_WORLD

enum { TARGET = 1, BYTES = 1 << 14, MIDDLE = BYTES / 2, MOST_DATA = 1024 };

static char memory[BYTES], data[MOST_DATA];
static bool attached[BYTES];
static MPI_Aint start;
static MPI_Win win;

static void open_window(void)
{
	MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	MPI_Get_address(memory, &start);
	MPI_Bcast(&start, 1, MPI_AINT, TARGET, WORLD);
}

/* Every rank notes what the target does. */
static void attach(int offset, int bytes)
{
	if (rank == TARGET)
		CHECK_EQ(MPI_Win_attach(win, memory + offset, bytes), MPI_SUCCESS);
	memset(attached + offset, true, bytes);
}

static void detach(int offset, int bytes)
{
	if (rank == TARGET)
		CHECK_EQ(MPI_Win_detach(win, memory + offset), MPI_SUCCESS);
	memset(attached + offset, false, bytes);
}

/* No two of its bytes coincide, nor do those of its instances. Its extent may be negative. */
static MPI_Datatype random_type(struct rng *rng)
{
	MPI_Datatype type, inner;

	MPI_Type_contiguous(1 + (int)rng_below(rng, 2), MPI_SIGNED_CHAR, &type);
	for (int level = (int)rng_below(rng, 4); level >= 0; level--) {
		MPI_Aint lb, span, step;

		inner = type;
		MPI_Type_get_true_extent(inner, &lb, &span);
		step = (span + (MPI_Aint)rng_below(rng, 6)) * (rng_below(rng, 3) ? 1 : -1);
		if (!level)
			MPI_Type_create_resized(inner, 0, step, &type);
		else if (rng_below(rng, 2))
			MPI_Type_create_hvector(2 + (int)rng_below(rng, 2), 1, step, inner, &type);
		else
			MPI_Type_create_struct(2, (int[]){ 1, 1 },
					       (MPI_Aint[]){ 0, lb + (step > 0 ? step : -3) },
					       (MPI_Datatype[]){ inner, MPI_SIGNED_CHAR }, &type);
		MPI_Type_free(&inner);
	}
	MPI_Type_commit(&type);
	return type;
}

static bool is_all_attached(int offset, int count, MPI_Datatype type)
{
	static char touched[BYTES];
	int position = 0;

	memset(touched, 0, sizeof(touched));
	MPI_Unpack(data, sizeof(data), &position, touched + offset, count, type, MPI_COMM_SELF);
	for (int i = 0; i < BYTES; i++)
		if (touched[i] && !attached[i])
			return false;
	return true;
}

static int operate(int which, int offset, int count, MPI_Datatype type)
{
	static char result[MOST_DATA];
	MPI_Aint at = start + offset;
	int bytes;

	MPI_Type_size(type, &bytes);
	bytes *= count;
	if (which == 0)
		return MPI_Put(data, bytes, MPI_SIGNED_CHAR, TARGET, at, count, type, win);
	if (which == 1)
		return MPI_Get(result, bytes, MPI_SIGNED_CHAR, TARGET, at, count, type, win);
	return MPI_Accumulate(data, bytes, MPI_SIGNED_CHAR, TARGET, at, count, type, MPI_MAX, win);
}

MPI_TEST(random_types_over_regions_with_gaps, 2)
{
	struct rng rng = { test_seed() };
	int outcomes[2] = { 0 };

	memset(data, 1, sizeof(data));
	open_window();
	/* Half of the regions touch the next. */
	for (int offset = 0, bytes; offset < BYTES - 64;
	     offset += bytes + (int)rng_below(&rng, 2)) {
		bytes = 1 + (int)rng_below(&rng, 60);
		attach(offset, bytes);
	}
	MPI_Barrier(WORLD);
	MPI_Win_lock_all(0, win);
	for (int i = 0; rank != TARGET && i < 300; i++) {
		int offset = MIDDLE + (int)rng_below(&rng, 1000);
		int count = 1 + (int)rng_below(&rng, 8);
		MPI_Datatype type = random_type(&rng);
		bool allowed = is_all_attached(offset, count, type);

		CHECK_CLASS(allowed ? MPI_SUCCESS : MPI_ERR_RMA_RANGE,
			    operate(i % 3, offset, count, type));
		MPI_Win_flush(TARGET, win);
		outcomes[allowed]++;
		MPI_Type_free(&type);
	}
	CHECK(rank == TARGET || (outcomes[false] > 20 && outcomes[true] > 20));
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
	for (int i = 0; i < BYTES; i++)
		CHECK(attached[i] || !memory[i]);
}

MPI_TEST(a_pair_needs_its_members_but_not_its_padding, 2)
{
	struct {
		short value;
		int index;
	} pair = { 0 };

	open_window();
	attach(0, 2);
	attach(4, 4);
	attach(8, 1);
	attach(12, 4);
	MPI_Win_fence(0, win);
	CHECK_EQ(MPI_Get(&pair, 1, MPI_SHORT_INT, TARGET, start, 1, MPI_SHORT_INT, win), 0);
	CHECK_CLASS(MPI_ERR_RMA_RANGE,
		    MPI_Get(&pair, 1, MPI_SHORT_INT, TARGET, start + 8, 1, MPI_SHORT_INT, win));
	MPI_Win_fence(0, win);
	MPI_Win_free(&win);
}

MPI_TEST(an_access_cannot_wrap_around_address_0, 2)
{
	open_window();
	attach(0, BYTES);
	MPI_Win_fence(0, win);
	CHECK_CLASS(MPI_ERR_RMA_RANGE, MPI_Put(data, 16, MPI_CHAR, TARGET, -8, 16, MPI_CHAR, win));
	MPI_Win_fence(0, win);
	MPI_Win_free(&win);
}

/* The origin's copy of the catalogue falls behind by one change, by a few, and by many. */
MPI_TEST(origins_follow_attaches_and_detaches, 2)
{
	enum { NR_CELLS = 48 };
	struct rng rng = { test_seed() };

	open_window();
	for (int changes = 1; changes < 60; changes += 1 + changes / 18 * 10) {
		for (int i = 0; i < changes; i++) {
			int cell = (int)rng_below(&rng, NR_CELLS);

			(attached[cell] ? detach : attach)(cell, 1);
		}
		MPI_Win_fence(0, win);
		for (int cell = 0; rank != TARGET && cell < NR_CELLS; cell++)
			CHECK_CLASS(attached[cell] ? MPI_SUCCESS : MPI_ERR_RMA_RANGE,
				    operate(0, cell, 1, MPI_SIGNED_CHAR));
		MPI_Win_fence(0, win);
	}
	MPI_Win_free(&win);
}

/* Each detach and attach moves the region that the origin uses to another place in the list. */
MPI_TEST(a_region_stays_usable_while_others_come_and_go, 2)
{
	MPI_Request finished;
	int is_finished = false;

	open_window();
	attach(MIDDLE, 1);
	MPI_Barrier(WORLD);
	MPI_Win_lock_all(0, win);
	for (int i = 0; rank != TARGET && i < 20; i++) {
		CHECK_EQ(operate(0, MIDDLE, 1, MPI_SIGNED_CHAR), MPI_SUCCESS);
		CHECK_CLASS(MPI_ERR_RMA_RANGE, operate(0, MIDDLE + 1, 1, MPI_SIGNED_CHAR));
	}
	MPI_Ibarrier(WORLD, &finished);
	for (int i = 0; rank == TARGET && !is_finished; i++) {
		(attached[i % 40] ? detach : attach)(i % 40, 1);
		MPI_Test(&finished, &is_finished, MPI_STATUS_IGNORE);
	}
	MPI_Wait(&finished, MPI_STATUS_IGNORE);
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
}

JOB_TEST_MAIN
