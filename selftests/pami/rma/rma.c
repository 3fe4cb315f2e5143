// SPDX-License-Identifier: MIT
/* Put, get, rput and rget on every kind of memory, against a copy that the origin keeps. */
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

#define ARENA_BYTES (2 * MIB)

enum operation { PUT, RPUT, GET, RGET, NR_OPERATIONS };

/* Memory of some task, by both of its names. */
struct window {
	pami_task_t owner;
	char *base;
	pami_memregion_t region;
};

struct transfer {
	enum operation operation;
	bool silent; /* no callbacks */
	bool source_free, landed;
	struct window *local, *remote;
	size_t local_offset, remote_offset, bytes;
};

static bool initiating;

static struct window open_window(char *base, size_t bytes)
{
	struct window window = { .owner = task.id, .base = base };
	size_t granted;

	CHECK_OK(PAMI_Memregion_create(task.context, base, bytes, &granted, &window.region));
	CHECK_EQ(granted, bytes);
	return window;
}

static struct window window_of(pami_task_t owner, struct window mine)
{
	task_broadcast(owner, &mine, sizeof(mine));
	return mine;
}

static char *local_bytes(const struct transfer *transfer)
{
	return transfer->local->base + transfer->local_offset;
}

/* Spoils the source, so that it shows if the library was not done with it. */
static void source_is_free(pami_context_t context, void *cookie, pami_result_t result)
{
	struct transfer *transfer = cookie;

	CHECK_OK(result);
	CHECK(!initiating && !transfer->source_free && !transfer->landed);
	transfer->source_free = true;
	memset(local_bytes(transfer), 0, transfer->bytes);
}

static void has_landed(pami_context_t context, void *cookie, pami_result_t result)
{
	struct transfer *transfer = cookie;

	CHECK_OK(result);
	CHECK(!initiating && !transfer->landed);
	transfer->landed = true;
}

static void start(struct transfer *transfer)
{
	enum operation operation = transfer->operation;
	pami_rma_t rma = { transfer->remote->owner, .bytes = transfer->bytes, .cookie = transfer };
	pami_rma_addr_t addr = { local_bytes(transfer),
				 transfer->remote->base + transfer->remote_offset };
	pami_rdma_t rdma = { { &transfer->local->region, transfer->local_offset },
			     { &transfer->remote->region, transfer->remote_offset } };
	pami_rma_put_t put = { transfer->silent ? NULL : has_landed };

	if (!transfer->silent)
		rma.done_fn = operation < GET ? source_is_free : has_landed;
	initiating = true;
	if (operation == PUT)
		CHECK_OK(PAMI_Put(task.context, &(pami_put_simple_t){ rma, addr, put }));
	else if (operation == RPUT)
		CHECK_OK(PAMI_Rput(task.context, &(pami_rput_simple_t){ rma, rdma, put }));
	else if (operation == GET)
		CHECK_OK(PAMI_Get(task.context, &(pami_get_simple_t){ rma, addr }));
	else
		CHECK_OK(PAMI_Rget(task.context, &(pami_rget_simple_t){ rma, rdma }));
	initiating = false;
}

/* The origin's side: its own memory, the target's, and what that must hold by now. */
struct origin {
	struct window local, remote;
	char *model;
	struct rng rng;
};

static void start_random(struct origin *origin, struct transfer *transfer, size_t first,
			 size_t room)
{
	struct rng *rng = &origin->rng;

	*transfer = (struct transfer){ .local = &origin->local, .remote = &origin->remote };
	transfer->operation = rng_below(rng, NR_OPERATIONS);
	transfer->bytes = random_size(rng, room - 1);
	transfer->local_offset = first + rng_below(rng, room - transfer->bytes);
	transfer->remote_offset = first + rng_below(rng, room - transfer->bytes);
	pattern_fill(local_bytes(transfer), transfer->bytes, rng_next(rng));
	local_bytes(transfer)[transfer->bytes] = '#';
	if (transfer->operation < GET)
		memcpy(origin->model + transfer->remote_offset, local_bytes(transfer),
		       transfer->bytes);
	start(transfer);
}

/* Several at once, each in its own slice of the arena, since they may pass each other. */
static void transfer_a_batch(struct origin *origin)
{
	struct transfer batch[16];
	size_t count = 1 + random_size(&origin->rng, ARRAY_LENGTH(batch) - 1);
	size_t slice = ARENA_BYTES / count;

	for (size_t i = 0; i < count; i++)
		start_random(origin, &batch[i], i * slice, slice);
	for (struct transfer *transfer = batch; transfer < batch + count; transfer++) {
		ADVANCE_UNTIL(transfer->landed);
		CHECK_EQ(transfer->source_free, transfer->operation < GET);
		CHECK_EQ(local_bytes(transfer)[transfer->bytes], '#');
		if (transfer->operation >= GET)
			CHECK(memcmp(local_bytes(transfer), origin->model + transfer->remote_offset,
				     transfer->bytes) == 0);
	}
}

enum target_mood { TARGET_ADVANCES, TARGET_COMPUTES };

/* Each task works on the arena of the next; but a task that computes is a target alone. */
static void exercise(char *arena, char *scratch, enum target_mood mood)
{
	struct window own = open_window(arena, ARENA_BYTES);
	struct origin origin = { open_window(scratch, ARENA_BYTES), .rng = rng_for(task.id) };
	uint64_t *finished = task_shared_words(1);
	bool computes = mood == TARGET_COMPUTES && task.id == 1;

	origin.model = allocate(ARENA_BYTES);
	pattern_fill(arena, ARENA_BYTES, task.id);
	pattern_fill(origin.model, ARENA_BYTES, (task.id + 1) % task.nr_tasks);
	for (pami_task_t owner = 0; owner < task.nr_tasks; owner++) {
		struct window window = window_of(owner, own);

		if (owner == (task.id + 1) % task.nr_tasks)
			origin.remote = window;
	}
	for (size_t i = 0; !computes && i < scaled(160); i++)
		transfer_a_batch(&origin);
	mu_l2_store_add(finished, 1);
	if (computes)
		COMPUTE_UNTIL(mu_l2_load(finished) == task.nr_tasks);
	task_barrier();
	for (pami_task_t writer = 0; writer < task.nr_tasks; writer++) {
		task_broadcast(writer, writer == task.id ? origin.model : scratch, ARENA_BYTES);
		if ((writer + 1) % task.nr_tasks == task.id)
			CHECK(!memcmp(arena, writer == task.id ? origin.model : scratch,
				      ARENA_BYTES));
	}
	CHECK_OK(PAMI_Memregion_destroy(task.context, &own.region));
	CHECK_OK(PAMI_Memregion_destroy(task.context, &origin.local.region));
	free(origin.model);
}

/* One byte in, since offsets count from the address that was registered and not from its page. */
static void exercise_all_memory(enum target_mood mood)
{
	static char in_bss[ARENA_BYTES + 1];
	char on_stack[ARENA_BYTES + 1];
	char *on_heap = allocate(ARENA_BYTES + 1);

	task_start(1);
	exercise(on_heap + 1, on_stack, mood);
	exercise(on_stack + 1, in_bss, mood);
	exercise(in_bss + 1, on_heap, mood);
	task_finish();
	free(on_heap);
}

JOB_TEST(between_tasks_that_advance, 2)
{
	exercise_all_memory(TARGET_ADVANCES);
}

JOB_TEST(while_the_target_computes, 2)
{
	exercise_all_memory(TARGET_COMPUTES);
}

TEST(within_one_task)
{
	exercise_all_memory(TARGET_ADVANCES);
}

/* To watch memory that the library's thread is writing is a race, and is meant to be one. */
static __attribute__((no_sanitize("thread"))) bool all_bytes_are(const volatile char *bytes,
								 size_t count, char value)
{
	while (count && bytes[count - 1] == value)
		count--;
	return !count;
}

enum { PING_PONG_BYTES = 1 << 20 };

/* After the first barrier nobody advances: each task answers when it sees the ball in memory. */
JOB_TEST(puts_land_though_neither_side_advances, 2)
{
	static const size_t sizes[] = { 1, 8, 100, 40 * KIB, PING_PONG_BYTES };
	static char ball[PING_PONG_BYTES], court[PING_PONG_BYTES];
	struct window local, courts[2];

	task_start(1);
	local = open_window(ball, sizeof(ball));
	for (pami_task_t owner = 0; owner < 2; owner++)
		courts[owner] = window_of(owner, open_window(court, sizeof(court)));
	task_barrier();
	for (size_t stroke = 1; stroke <= 10 + scaled(100); stroke++) {
		struct transfer put = { stroke / 2 % 2 ? PUT : RPUT, .local = &local,
					.remote = &courts[!task.id],
					.bytes = sizes[stroke % ARRAY_LENGTH(sizes)],
					.silent = true };

		if (stroke % 2 != task.id) {
			COMPUTE_UNTIL(all_bytes_are(court, put.bytes, (char)stroke));
			continue;
		}
		/* Now and then the other side has been left alone for long. */
		if (stroke % 16 == 7)
			usleep(20000);
		memset(ball, (int)stroke, put.bytes);
		start(&put);
	}
	task_finish();
}

TEST(regions_overlap_and_need_no_destroying)
{
	char memory[64] = "regions may overlap";
	struct transfer get = { RGET, .local_offset = 32, .bytes = sizeof("overlap") };
	struct window whole, doomed, inner;

	task_start(1);
	whole = open_window(memory, sizeof(memory));
	doomed = open_window(memory, sizeof(memory));
	inner = open_window(memory + strlen("regions may "), 16);
	CHECK_OK(PAMI_Memregion_destroy(task.context, &doomed.region));
	for (size_t i = 0; i < scaled(1000000); i++)
		open_window(memory + i % 32, 32);
	get.local = &whole;
	get.remote = &inner;
	start(&get);
	ADVANCE_UNTIL(get.landed);
	EXPECT_STREQ("overlap", memory + 32);
	task_finish();
}

JOB_TEST_MAIN
