// SPDX-License-Identifier: MIT
/* MPI_Alloc_mem() and the freed blocks that it keeps. */
#include <sys/mman.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"

#define MIB	 (1L << 20)
#define NR_SLOTS 24

static char *allocate(MPI_Aint bytes)
{
	char *memory;

	CHECK_EQ(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory), MPI_SUCCESS);
	return memory;
}

static char *mark_and_free(char *memory)
{
	*memory = 1;
	CHECK_EQ(MPI_Free_mem(memory), MPI_SUCCESS);
	return memory;
}

/* For a shared block that was marked. */
static bool is_kept(char *memory)
{
	unsigned char resident;

	CHECK_EQ(mincore(memory, 1, &resident), 0);
	return resident & 1;
}

/* New pages would be zero. */
static void scratch_space_is_reused(void)
{
	char *first = mark_and_free(allocate(40 * MIB)), *small = allocate(MIB), *again;

	CHECK(small != first);
	again = allocate(39 * MIB);
	CHECK(again == first && *again == 1);
	mark_and_free(again);
	CHECK_CLASS(MPI_ERR_BASE, MPI_Free_mem(again));
	mark_and_free(small);
}

static void spares_are_bounded(void)
{
	char *blocks[17], *huge;

	for (int i = 0; i < 17; i++)
		blocks[i] = allocate(MIB / 8);
	for (int i = 0; i < 17; i++)
		mark_and_free(blocks[i]);
	CHECK(!is_kept(blocks[0]) && is_kept(blocks[1]));
	huge = mark_and_free(allocate(128 * MIB));
	CHECK(is_kept(huge) && !is_kept(blocks[16]));
	/* A shortage takes them all. */
	CHECK_CLASS(MPI_ERR_NO_MEM, MPI_Alloc_mem(1L << 60, MPI_INFO_NULL, blocks));
	CHECK(!is_kept(huge));
}

static void live_blocks_never_overlap(void)
{
	struct {
		char *start;
		size_t bytes;
	} slots[NR_SLOTS] = { 0 };
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < 500; round++) {
		size_t slot = rng_below(&rng, NR_SLOTS), bytes = 1 + rng_below(&rng, MIB / 4);
		char *start;

		CHECK_EQ(MPI_Free_mem(slots[slot].start), MPI_SUCCESS);
		start = allocate((MPI_Aint)bytes);
		for (size_t i = 0; i < NR_SLOTS; i++)
			CHECK(i == slot || start >= slots[i].start + slots[i].bytes ||
			      start + bytes <= slots[i].start);
		slots[slot].start = start;
		slots[slot].bytes = bytes;
	}
	for (size_t i = 0; i < NR_SLOTS; i++)
		MPI_Free_mem(slots[i].start);
}

MPI_TEST(freed_blocks, 1)
{
	return_errors();
	scratch_space_is_reused();
	spares_are_bounded();
	live_blocks_never_overlap();
}

JOB_TEST_MAIN
