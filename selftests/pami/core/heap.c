// SPDX-License-Identifier: MIT
/* The shared allocator against a model, while arenas open and close and their addresses are reused. */
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "selftests/support/job.h"
#include "selftests/support/random.h"
#include "selftests/support/task.h"
#include "selftests/support/usage.h"

enum { NR_TASKS = 3, NR_SLOTS = 40 };

/* Every task keeps the model of each task's slots, since all draw the same numbers. */
static struct slot {
	uint64_t *start; /* in its own task */
	size_t words;
	uint64_t mark; /* its first and its last word */
	bool shared;   /* or else from mmap(), which takes the addresses that arenas have left */
} slots[NR_TASKS][NR_SLOTS];

static void release(const struct slot *slot)
{
	if (slot->shared)
		CHECK_OK(PAMIX_Memory_free(task.client, slot->start));
	else if (slot->start)
		CHECK_EQ(munmap(slot->start, slot->words * 8), 0);
}

static void fill(struct slot *slot)
{
	if (slot->shared)
		CHECK_OK(PAMIX_Memory_alloc(task.client, slot->words * 8, (void **)&slot->start));
	else
		slot->start = mmap(NULL, slot->words * 8, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(slot->start != MAP_FAILED && !slot->start[0] && !slot->start[slot->words - 1]);
	slot->start[0] = slot->start[slot->words - 1] = slot->mark;
}

static void replace(pami_task_t owner, struct slot *slot, struct rng *rng)
{
	if (owner == task.id)
		release(slot);
	slot->words = 1 + rng_below(rng, KIB << rng_below(rng, 11));
	slot->mark = rng_next(rng);
	slot->shared = rng_below(rng, 4);
	if (owner == task.id)
		fill(slot);
	slot->start = task_address_in(owner, slot->start);
}

static uint64_t get_word(pami_task_t owner, uint64_t *address)
{
	uint64_t word = 0;
	size_t done = 0;
	pami_get_simple_t get = {
		.rma = { .dest = endpoint_of(owner, 0),
			 .bytes = sizeof(word),
			 .cookie = &done,
			 .done_fn = count_event },
		.addr = { .local = &word, .remote = address },
	};

	CHECK_OK(PAMI_Get(task.context, &get));
	ADVANCE_UNTIL(done);
	return word;
}

static void check(pami_task_t owner, const struct slot *slot)
{
	const uint64_t *mapped = PAMIX_Memory_map(task.client, owner, slot->start, slot->words * 8);

	if (!slot->start)
		return;
	CHECK_EQ(get_word(owner, &slot->start[slot->words - 1]), slot->mark);
	CHECK_EQ(!!mapped, slot->shared);
	CHECK(!mapped || (mapped[0] == slot->mark && mapped[slot->words - 1] == slot->mark));
}

static void churn(void)
{
	struct rng rng;

	task_start(1);
	rng_seed(&rng, test_seed());
	for (size_t round = 0; round < scaled(1500); round++) {
		pami_task_t owner = rng_below(&rng, NR_TASKS);
		struct slot *slot = &slots[owner][rng_below(&rng, NR_SLOTS)];

		check(owner, slot);
		task_barrier();
		replace(owner, slot, &rng);
		check(owner, slot);
		check(owner, &slots[owner][rng_below(&rng, NR_SLOTS)]);
	}
	task_finish();
}

NODE_TEST(neighbours_reach_what_is_there_now, NR_TASKS)
{
	churn();
}

/* Over the run, far more than the limit is allocated. */
NODE_TEST(the_same_in_a_packed_file, NR_TASKS)
{
	set_limit(RLIMIT_FSIZE, 256 * MIB);
	churn();
}

/* They take few arenas, although nothing large comes first. */
NODE_TEST(thousands_of_allocations_live_at_once, 2)
{
	static uint64_t *words[5000];
	size_t count = scaled(ARRAY_LENGTH(words));

	task_start(1);
	for (size_t i = 0; task.id == 0 && i < count; i++) {
		CHECK_OK(PAMIX_Memory_alloc(task.client, 64 * KIB, (void **)&words[i]));
		*words[i] = i;
	}
	task_broadcast(0, words, sizeof(words));
	for (size_t i = 0; i < count; i++) {
		const uint64_t *mapped = PAMIX_Memory_map(task.client, 0, words[i], 64 * KIB);

		CHECK(mapped && *mapped == i);
	}
	task_finish();
}

JOB_TEST_MAIN
