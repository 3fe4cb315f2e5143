// SPDX-License-Identifier: MIT
/* PAMI_Rmw(): every operation on every type against a reference, and under contention. */
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

#define UNTOUCHED UINT64_C(0x5a5a5a5a5a5a5a5a)

static const struct word_type {
	const pami_type_t *type;
	size_t bytes;
} types[] = {
	{ &PAMI_TYPE_SIGNED_INT, sizeof(int) },
	{ &PAMI_TYPE_UNSIGNED_INT, sizeof(int) },
	{ &PAMI_TYPE_SIGNED_LONG, sizeof(long) },
	{ &PAMI_TYPE_UNSIGNED_LONG, sizeof(long) },
	{ &PAMI_TYPE_SIGNED_LONG_LONG, sizeof(long long) },
	{ &PAMI_TYPE_UNSIGNED_LONG_LONG, sizeof(long long) },
};

struct cells {
	_Alignas(8) char bytes[32];
};

static uint64_t read_word(const void *from, size_t bytes)
{
	return bytes == sizeof(uint32_t) ? *(const uint32_t *)from : *(const uint64_t *)from;
}

static void write_word(void *to, size_t bytes, uint64_t value)
{
	if (bytes == sizeof(uint32_t))
		*(uint32_t *)to = value;
	else
		*(uint64_t *)to = value;
}

static uint64_t reference(pami_atomic_t operation, uint64_t old, uint64_t value, uint64_t test)
{
	const uint64_t by_modifier[] = { old,	      value,	   old + value,
					 old | value, old & value, old ^ value };

	return operation & PAMI_ATOMIC_COMPARE && old != test ? old : by_modifier[operation >> 2];
}

/* Operands are exactly as long as their type, and are gone when the call returns. */
static void *operand(bool wanted, size_t bytes, uint64_t value)
{
	void *memory = wanted ? allocate(bytes) : NULL;

	if (memory)
		write_word(memory, bytes, value);
	return memory;
}

static void check_one(pami_rmw_t rmw, size_t bytes, char *model, struct rng *rng)
{
	uint64_t old = read_word(model, bytes), value = rng_next(rng);
	uint64_t test = old ^ rng_below(rng, 2) << rng_below(rng, 8 * bytes);
	uint64_t fetched = UNTOUCHED, expected = UNTOUCHED;
	size_t done = 0;

	rmw.cookie = &done;
	rmw.done_fn = count_event;
	rmw.value = operand(rmw.operation >> 2, bytes, value);
	rmw.test = operand(rmw.operation & PAMI_ATOMIC_COMPARE, bytes, test);
	if (rmw.operation & PAMI_ATOMIC_FETCH) {
		rmw.local = &fetched;
		write_word(&expected, bytes, old);
	}
	CHECK_OK(PAMI_Rmw(task.context, &rmw));
	CHECK_EQ(done, 0);
	free(rmw.value);
	free(rmw.test);
	ADVANCE_UNTIL(done);
	CHECK_EQ(fetched, expected);
	write_word(model, bytes, reference(rmw.operation, old, value, test));
}

static void check_all(pami_task_t target, char *remote, struct cells *model, size_t rounds)
{
	struct rng rng = rng_for(0);

	for (size_t i = 0; i < rounds * ARRAY_LENGTH(types); i++) {
		const struct word_type *word = &types[i % ARRAY_LENGTH(types)];

		for (int operation = 1; operation <= PAMI_ATOMIC_FETCH_COMPARE_XOR; operation++) {
			size_t at = rng_below(&rng, sizeof(*model) / word->bytes) * word->bytes;
			pami_rmw_t rmw = { target, .remote = remote + at, .operation = operation,
					   .type = *word->type };

			/* A comparison needs a modifier. */
			if (operation >> 2 || !(operation & PAMI_ATOMIC_COMPARE))
				check_one(rmw, word->bytes, model->bytes + at, &rng);
		}
	}
}

/* Task 0 works on the @cells of task @target. */
static void exercise(struct cells *cells, pami_task_t target, bool target_computes)
{
	uint64_t *finished = task_shared_words(1);
	struct cells model;
	char *remote;

	pattern_fill(cells, sizeof(*cells), 1);
	model = *cells;
	remote = task_address_in(target, cells);
	if (task.id == 0) {
		check_all(target, remote, &model, target_computes ? scaled(4) : scaled(32));
		mu_l2_store(finished, 1);
	} else if (target_computes) {
		COMPUTE_UNTIL(mu_l2_load(finished));
	}
	task_broadcast(0, &model, sizeof(model));
	if (task.id == target)
		CHECK(memcmp(cells, &model, sizeof(model)) == 0);
}

JOB_TEST(every_operation_on_every_type, 2)
{
	static struct cells in_bss;
	struct cells on_stack, *on_heap = allocate(sizeof(*on_heap));
	struct cells *places[] = { &in_bss, &on_stack, on_heap };

	task_start(1);
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		exercise(places[i], 0, false);
		exercise(places[i], 1, false);
		exercise(places[i], 1, true);
	}
	free(on_heap);
	task_finish();
}

/* Draws all at once, through both of the owner's contexts, and adds to @total without waiting. */
static void draw_tickets(uint64_t *dispenser, uint64_t *total, uint64_t *tickets, size_t count)
{
	uint64_t one = 1;
	size_t done = 0;

	for (size_t i = 0; i < count; i++) {
		pami_rmw_t draw = { endpoint_of(0, i % 2), .value = &one,
				    .type = PAMI_TYPE_UNSIGNED_LONG_LONG };
		pami_rmw_t add = draw;

		draw.operation = PAMI_ATOMIC_FETCH_ADD;
		draw.remote = dispenser;
		draw.local = &tickets[i];
		draw.done_fn = count_event;
		draw.cookie = &done;
		CHECK_OK(PAMI_Rmw(task.context, &draw));
		add.operation = PAMI_ATOMIC_ADD;
		add.remote = total;
		CHECK_OK(PAMI_Rmw(task.context, &add));
	}
	CHECK_OK(PAMI_Fence_all(task.context, count_event, &done));
	ADVANCE_UNTIL(done == count + 1);
}

/* The owner draws with the CPU's own atomics meanwhile, and does not advance. */
JOB_TEST(every_ticket_is_drawn_exactly_once, 4)
{
	static uint64_t dispenser, total;
	size_t count = scaled(20000);
	uint64_t *tickets = allocate(count * sizeof(*tickets)), *remote[2], *times_drawn, *finished;

	task_start(2);
	remote[0] = task_address_in(0, &dispenser);
	remote[1] = task_address_in(0, &total);
	times_drawn = task_shared_words(count * task.nr_tasks);
	finished = task_shared_words(1);
	if (task.id != 0)
		draw_tickets(remote[0], remote[1], tickets, count);
	for (size_t i = 0; task.id == 0 && i < count; i++) {
		COMPUTE_UNTIL(mu_l2_load(&dispenser) >= i * task.nr_tasks);
		tickets[i] = mu_l2_load_increment(&dispenser);
	}
	for (size_t i = 0; i < count; i++) {
		CHECK(tickets[i] < count * task.nr_tasks);
		CHECK_EQ(mu_l2_load_increment(&times_drawn[tickets[i]]), 0);
	}
	mu_l2_store_add(finished, 1);
	COMPUTE_UNTIL(mu_l2_load(finished) == task.nr_tasks);
	CHECK_EQ(mu_l2_load(&total), task.id ? 0 : count * (task.nr_tasks - 1));
	free(tickets);
	task_finish();
}

JOB_TEST_MAIN
