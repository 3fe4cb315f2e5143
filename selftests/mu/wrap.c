// SPDX-License-Identifier: MIT
/* Every position and index starts just below its wrap, and traffic carries it across. */
#include "lib/mu/progress/engine.h"
#include "lib/pami/core/context.h"
#include "lib/pami/core/geometry.h"
#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

enum { MESSAGES = 200, BULK_BYTES = 700 * 1024, STEPS_LEFT = 4 };

static uint32_t slots_left;
static uint64_t first_step;

/* The slots get the stamps of the lap before, as if the ring had really come this far. */
static void age_fifo(struct mu_fifo fifo)
{
	union mu_position start = { .slot = -slots_left, .line = -slots_left };

	for (uint32_t position = start.slot - MU_FIFO_SLOTS; position != start.slot; position++)
		mu_slot_at(&fifo, position)->label.stamp = mu_stamp(position);
	fifo.ring->head = fifo.ring->head_seen = fifo.ring->tail = start;
}

static void age_unit(struct mu_unit *unit)
{
	mu_lock_units();
	for (uint32_t number = 0; number < MU_NR_FIFOS; number++)
		age_fifo(mu_fifo_at(unit->pages, number));
	mu_injection_of(unit)->head = mu_injection_of(unit)->tail = UINT32_MAX;
	unit->submissions = unit->visits = unit->visits_seen = -slots_left;
	mu_unlock_units();
}

static void meet(uint64_t *word, uint64_t time)
{
	mu_l2_store_add(word, 1);
	COMPUTE_UNTIL(mu_l2_load(word) >= time * task.nr_tasks);
}

static void age_geometry(struct geometry *world)
{
	uint64_t *aged = task_shared_words(1);
	struct member *member = world->own_members;

	meet(aged, 1);
	member->step = member->min_step = first_step;
	member->bounce_steps[0] = member->bounce_steps[1] = first_step - 1;
	for (int turn = 0; turn < NR_FLAGS; turn++)
		WRITE_ONCE(world->pages->members[member->rank].flags[turn].step, first_step);
	/* Until then, a member's zeroes would pass for steps to come. */
	meet(aged, 2);
}

static void run_collectives(void)
{
	static char data[3 * BOUNCE_SIZE];
	uint64_t tasks = task.nr_tasks;

	for (uint64_t round = 0; round < 2 * STEPS_LEFT; round++) {
		size_t bytes = round % 2 ? sizeof(data) : 24;

		CHECK_EQ(task_sum(round + task.id), round * tasks + tasks * (tasks - 1) / 2);
		pattern_fill(data, bytes, task.id == round % tasks ? round : ~round);
		task_broadcast(round % tasks, data, bytes);
		CHECK(pattern_matches(data, bytes, round));
	}
}

/* Half of them spill, and together they are more than the FIFOs hold. */
static struct message_sizes wrap_messages(struct rng *rng, size_t sequence)
{
	if (sequence % 2)
		return mixed_messages(rng, sequence);
	return (struct message_sizes){ 8, 4 * KIB + sequence };
}

static void run_messages(pami_task_t next)
{
	struct traffic *traffic = traffic_open(0, wrap_messages, NO_HINTS);
	uint64_t *sent = task_shared_words(1);
	size_t fenced = 0;

	/* Nobody reads meanwhile, so the flow has to queue. */
	mu_l2_store_add(sent, 1);
	COMPUTE_UNTIL(mu_l2_load(sent) >= task.nr_tasks);
	traffic_send(traffic, next, MESSAGES);
	mu_l2_store_add(sent, 1);
	COMPUTE_UNTIL(mu_l2_load(sent) == 2 * task.nr_tasks);
	CHECK_OK(PAMI_Fence_all(task.context, count_event, &fenced));
	ADVANCE_UNTIL(fenced);
	traffic_close(traffic, MESSAGES);
}

static void run_rma(pami_task_t next)
{
	static char source[BULK_BYTES], target[BULK_BYTES], back[BULK_BYTES];
	pami_put_simple_t put = { .rma = { .dest = next, .bytes = BULK_BYTES } };
	pami_get_simple_t get = { .rma = put.rma };
	size_t done = 0;

	for (pami_task_t id = 0; id < task.nr_tasks; id++) {
		void *address = task_address_in(id, target);

		if (id == next)
			put.addr.remote = get.addr.remote = address;
	}
	put.addr.local = source;
	get.addr.local = back;
	pattern_fill(source, BULK_BYTES, next);
	CHECK_OK(PAMI_Put(task.context, &put));
	CHECK_OK(PAMI_Fence_all(task.context, count_event, &done));
	ADVANCE_UNTIL(done);
	task_barrier();
	CHECK(pattern_matches(target, BULK_BYTES, task.id));
	CHECK_OK(PAMI_Get(task.context, &get));
	CHECK_OK(PAMI_Fence_all(task.context, count_event, &done));
	ADVANCE_UNTIL(done == 2);
	CHECK(pattern_matches(back, BULK_BYTES, next));
}

static bool has_wrapped(uint32_t position)
{
	return position < INT32_MAX;
}

static void cross_the_wraps(uint32_t slots, uint64_t last_step)
{
	pami_geometry_t world;
	struct mu_unit *unit;

	slots_left = slots;
	first_step = last_step - STEPS_LEFT;
	task_start(1);
	CHECK_OK(PAMI_Geometry_world(task.client, &world));
	unit = &((struct context *)task.context)->unit;
	age_unit(unit);
	age_geometry(world);
	run_collectives();
	run_rma((task.id + 1) % task.nr_tasks);
	run_messages((task.id + 1) % task.nr_tasks);
	task_barrier();

	for (uint32_t number = 0; number <= MU_FIFO_LANE; number++) {
		union mu_position head = mu_position_of(&unit->pages->control.rings[number].head);

		CHECK(has_wrapped(head.slot) && has_wrapped(head.line));
	}
	CHECK(has_wrapped(READ_ONCE(mu_injection_of(unit)->head)));
	CHECK(has_wrapped((uint32_t)((struct geometry *)world)->own_members->step));
	task_finish();
}

JOB_TEST(a_pair_wraps_with_its_first_packets, 2)
{
	cross_the_wraps(1, UINT64_MAX);
}

JOB_TEST(three_tasks_wrap_a_few_packets_later, 3)
{
	cross_the_wraps(7, UINT64_MAX);
}

JOB_TEST_WITH(steps_pass_32_bits_with_no_engine, 3, "SOFTMU_ENGINE=off")
{
	cross_the_wraps(12, UINT32_MAX);
}

JOB_TEST_MAIN
