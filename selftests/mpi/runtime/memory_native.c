// SPDX-License-Identifier: MIT
/* MPI_Alloc_mem() in a task and in its forked child, and the freed blocks that it keeps. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"
#include "selftests/support/usage.h"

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

	return !mincore(memory, 1, &resident) && resident & 1;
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

MPI_TEST(untouched_pages_cost_nothing, 1)
{
	char *memory = allocate(1024 * MIB);

	memory[512 * MIB] = 1;
	CHECK_EQ(memfd_bytes("softmu-heap"), getpagesize());
	MPI_Free_mem(memory);
}

enum { NR_BLOCKS = 12, BLOCK_BYTES = 300000 };

/* Ordinary memory is the model. Both get the same few runs of bytes, so that holes remain. */
static void scribble(char *const blocks[], char (*model)[BLOCK_BYTES], struct rng *rng)
{
	for (int i = 0; i < 3 * NR_BLOCKS; i++) {
		size_t block = rng_below(rng, NR_BLOCKS), start = rng_below(rng, BLOCK_BYTES);
		size_t bytes = rng_below(rng, BLOCK_BYTES - start) >> rng_below(rng, 12);
		int value = (int)rng_below(rng, 256);

		memset(blocks[block] + start, value, bytes);
		memset(model[block] + start, value, bytes);
	}
}

/* Parent and child both write after the fork, and neither may see the other's bytes. */
static void fork_and_diverge(char *const blocks[], char (*model)[BLOCK_BYTES], struct rng *rng)
{
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
	if (!child)
		rng_seed(rng, ~rng_next(rng));
	scribble(blocks, model, rng);
	CHECK(!child || (waitpid(child, &status, 0) == child && !status));
	for (int i = 0; i < NR_BLOCKS; i++)
		CHECK(!memcmp(blocks[i], model[i], BLOCK_BYTES));
	if (child)
		return;
	MPI_Free_mem(blocks[0]);
	memset(allocate(BLOCK_BYTES), 1, BLOCK_BYTES);
	_exit(0);
}

MPI_TEST(a_forked_child_has_its_own, 1)
{
	static char model[NR_BLOCKS][BLOCK_BYTES];
	char *blocks[NR_BLOCKS];
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int i = 0; i < NR_BLOCKS; i++)
		blocks[i] = allocate(BLOCK_BYTES);
	scribble(blocks, model, &rng);
	for (int round = 0; round < 5; round++)
		fork_and_diverge(blocks, model, &rng);
}

/* A child that copied while its parent ran on would come to the last byte too late. */
MPI_TEST(a_fork_needs_no_descriptor, 1)
{
	char *block = allocate(32 * MIB), *last = block + 32 * MIB - 1;
	struct rlimit limit;
	pid_t child;
	int status;

	memset(block, 1, 32 * MIB);
	getrlimit(RLIMIT_NOFILE, &limit);
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }));
	child = fork();
	if (!child) {
		*block = 3;
		_exit(*last);
	}
	*last = 2;
	setrlimit(RLIMIT_NOFILE, &limit);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(WEXITSTATUS(status), 1);
	CHECK_EQ(*block, 1);
	MPI_Free_mem(block);
}

JOB_TEST_MAIN
