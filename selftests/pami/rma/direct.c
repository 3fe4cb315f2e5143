// SPDX-License-Identifier: MIT
/* The shared allocator, and transfers between every mix of its memory and ordinary memory. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/move.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { GUARD = 0x5a, NR_BLOCKS = 1000 };

#define AREA_BYTES (5 * MIB)

static void *shared_memory(size_t bytes)
{
	void *memory;

	CHECK_OK(PAMIX_Memory_alloc(task.client, bytes, &memory));
	return memory;
}

static bool holds_only(const unsigned char *memory, size_t bytes, unsigned char value)
{
	return !bytes || (memory[0] == value && memcmp(memory, memory + 1, bytes - 1) == 0);
}

JOB_TEST(blocks_are_zeroed_and_never_overlap, 1)
{
	static struct {
		unsigned char *memory;
		size_t bytes;
	} blocks[NR_BLOCKS];
	struct rng rng = rng_for(1);

	task_start(1);
	for (size_t step = 0; step < scaled(8 * (size_t)NR_BLOCKS); step++) {
		size_t i = rng_below(&rng, NR_BLOCKS);

		CHECK(!blocks[i].memory || pattern_matches(blocks[i].memory, blocks[i].bytes, i));
		CHECK_OK(PAMIX_Memory_free(task.client, blocks[i].memory));
		blocks[i].bytes = random_size(&rng, 256 * KIB);
		blocks[i].memory = shared_memory(blocks[i].bytes);
		CHECK(holds_only(blocks[i].memory, blocks[i].bytes, 0));
		pattern_fill(blocks[i].memory, blocks[i].bytes, i);
	}
	task_finish();
}

JOB_TEST(bad_requests_are_refused, 1)
{
	char *memory;
	void *none;
	int status;

	task_start(1);
	CHECK_RESULT(PAMIX_Memory_alloc(task.client, SIZE_MAX, &none), PAMI_ENOMEM);
	CHECK_RESULT(PAMIX_Memory_alloc(task.client, 1, NULL), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Memory_free(task.client, &none), PAMI_INVAL);
	memory = shared_memory(8 * KIB);
	CHECK_RESULT(PAMIX_Memory_free(task.client, memory + 1), PAMI_INVAL);

	memory[0] = 7;
	if (!fork())
		_exit(PAMIX_Memory_free(task.client, memory));
	CHECK(wait(&status) > 0);
	CHECK_EQ(status, 0);
	CHECK_EQ(memory[0], 7);

	CHECK_OK(PAMIX_Memory_free(task.client, memory));
	CHECK_RESULT(PAMIX_Memory_free(task.client, memory), PAMI_INVAL);
	task_finish();
}

static size_t received;

static void start_job(void)
{
	task_start(1);
	accept_moves(&received);
}

static void random_transfer(struct rng *rng, char *const own[2], char *const theirs[2])
{
	size_t bytes = random_size(rng, AREA_BYTES - 8 * KIB), before = received;
	size_t near = rng_below(rng, 2), far = rng_below(rng, 2);
	size_t near_offset = 1 + rng_below(rng, 4 * KIB), far_offset = 1 + rng_below(rng, 4 * KIB);
	enum move_kind kind = rng_below(rng, NR_KINDS);
	uint64_t seed = rng_next(rng);
	char *mine = task.id ? own[far] + far_offset : own[near] + near_offset;
	bool is_source = (kind == GET) == (task.id == 1);

	mine[-1] = GUARD;
	mine[bytes] = GUARD;
	pattern_fill(mine, bytes, is_source ? seed : ~seed);
	task_barrier();
	if (task.id == 0)
		move(kind, mine, theirs[far] + far_offset, bytes);
	if (task.id == 1 && kind == SEND)
		ADVANCE_UNTIL(received > before);
	else
		task_barrier();
	CHECK(pattern_matches(mine, bytes, seed));
	CHECK(mine[-1] == GUARD && mine[bytes] == GUARD);
	if (task.id == 1 && kind == SEND)
		task_barrier();
}

JOB_TEST(every_mix_of_memory_moves_exact_bytes, 2)
{
	struct rng rng = rng_for(2);
	char *own[2], *theirs[2];

	start_job();
	own[0] = allocate(AREA_BYTES);
	own[1] = shared_memory(AREA_BYTES);
	for (int i = 0; i < 2; i++)
		theirs[i] = task_address_in(1, own[i]);
	for (size_t i = 0; i < scaled(1600); i++)
		random_transfer(&rng, own, theirs);
	task_finish();
	free(own[0]);
}

/* With no engine and no advance at the target, only loads and stores can get there. */
NODE_TEST_WITH(rma_on_shared_memory_needs_nothing_of_its_owner, 2, "SOFTMU_ENGINE=off")
{
	uint64_t *words, *theirs, one = 1, old, seen;
	size_t done = 0;

	start_job();
	words = shared_memory(3 * sizeof(*words));
	theirs = task_address_in(1, words);
	for (uint64_t i = 0; task.id == 0 && i < 1000; i++) {
		pami_rmw_t add = { .dest = 1,
				   .cookie = &done,
				   .done_fn = count_event,
				   .local = &old,
				   .remote = theirs,
				   .value = &one,
				   .operation = PAMI_ATOMIC_FETCH_ADD,
				   .type = PAMI_TYPE_UNSIGNED_LONG };

		CHECK_OK(PAMI_Rmw(task.context, &add));
		CHECK_EQ(done, i);
		ADVANCE_UNTIL(done > i);
		move(PUT, &i, theirs + 1, sizeof(i));
		move(GET, &seen, theirs + 1, sizeof(seen));
		CHECK(old == i && seen == i);
	}
	if (task.id == 0)
		move(PUT, &one, theirs + 2, sizeof(one));
	else
		COMPUTE_UNTIL(mu_l2_load(words + 2));
	CHECK_EQ(words[0], task.id ? 1000 : 0);
	task_finish();
}

JOB_TEST_MAIN
