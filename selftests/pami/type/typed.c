// SPDX-License-Identifier: MIT
/*
 * Typed sends, receives, puts and gets between random layouts equal the naive reference and leave
 * the gaps alone, although the types are destroyed in flight.
 */
#include <sys/mman.h>

#include "selftests/support/job.h"
#include "selftests/support/typed.h"
#include "selftests/support/waiting.h"

/* The driver maps a large buffer on its second use, and a small one on its eighth. */
enum { MAPS_LARGE = 3, MAPS_SMALL = 10 };

static void run(struct transfer *transfer, size_t times)
{
	while (times--) {
		transfer_prepare(transfer);
		task_barrier();
		transfer_start(transfer);
		while (!times && transfer->trial.to.layout.derived && !transfer->handled) {
			transfer_destroy_types(transfer);
			step_polling();
		}
		if (!times)
			transfer_destroy_types(transfer);
		ADVANCE_UNTIL(transfer_is_done(transfer));
		task_barrier();
		transfer_check(transfer);
	}
	trial_free(&transfer->trial);
}

static struct transfer *draw(struct rng *rng, enum typed_call call, struct trial_wish wish)
{
	bool sends = call == SEND_TYPED;

	wish.offsets = sends;
	wish.functions = sends && rng_below(rng, 2);
	wish.unlike = true;
	transfers[0] = (struct transfer){ .call = call, .trial = trial_draw(rng, wish) };
	transfers[0].mix = rng_below(rng, NR_MEMORY_MIXES);
	transfers[0].shift = rng_below(rng, 8 * KIB);
	transfers[0].dispatch = rng_below(rng, NR_TYPED_DISPATCHES);
	transfers[0].header_bytes = rng_below(rng, 4) ? 0 : random_size(rng, 20 * KIB);
	transfers[0].trial.mirrors = sends && !rng_below(rng, 6);
	return transfers;
}

/* Nearly half are sends, which have the most to vary. */
static struct transfer *draw_any(struct rng *rng, size_t bytes)
{
	enum typed_call call = rng_below(rng, 3) ? rng_below(rng, NR_TYPED_CALLS) : SEND_TYPED;
	struct trial_wish wish = { .bytes = bytes };

	for (int i = 0; i < 2; i++)
		wish.nr_adds[i] = rng_below(rng, 4) ? 0 : 1 + rng_below(rng, 2 * MANY_ADDS);
	return draw(rng, call, wish);
}

/* Near the immediate limit, a stream's chunk, a copy that both ends share, a receive's stage. */
static size_t edge_size(struct rng *rng)
{
	static const size_t edges[] = { 16 * KIB, 32 * KIB, 64 * KIB, 256 * KIB };
	size_t edge = edges[rng_below(rng, ARRAY_LENGTH(edges))], distance = random_size(rng, 200);

	return rng_below(rng, 2) ? edge + distance : edge - distance;
}

JOB_BODY(random_transfers)
{
	size_t effort = strtoul(getenv("EFFORT") ?: "1", NULL, 10) * (soaking_natively() ? 20 : 1);
	struct rng rng = rng_for(100 + effort);

	typed_start();
	for (size_t i = 0; i < scaled(100 * effort); i++)
		run(draw_any(&rng, random_size(&rng, 16 * KIB)), i % 16 ? 1 : MAPS_SMALL);
	for (size_t i = 0; i < scaled(20 * effort); i++)
		run(draw_any(&rng, edge_size(&rng)), i % 4 ? 1 : MAPS_LARGE);
	for (size_t i = 0; i < scaled(2 * effort); i++)
		run(draw_any(&rng, 256 * KIB + rng_below(&rng, scaled(3 * MIB))), 1);
	typed_stop();
}

TEST(random_transfers_to_a_peer)
{
	ASSERT_EQ(0, job_run("random_transfers", 2, "EFFORT=5"));
}

TEST(random_transfers_to_self)
{
	ASSERT_EQ(0, job_run("random_transfers", 1, "EFFORT=3"));
}

/* Tasks that yield take the driver's doorbell for what it can carry. */
TEST(random_transfers_oversubscribed_without_engines)
{
	ASSERT_EQ(0, job_run("random_transfers", 2, "EFFORT=2 SOFTMU_YIELD=on SOFTMU_ENGINE=off"));
}

/* Not scaled: most of these paths exist only on the driver. */
JOB_TEST(every_call_on_every_mix_of_memory_and_runs, 2)
{
	struct rng rng = rng_for(4);

	typed_start();
	for (unsigned int i = 0; i < 3 * NR_MEMORY_MIXES * 4; i++) {
		struct trial_wish wish = { .nr_adds = { i % 2 * MANY_ADDS,
							i / 2 % 2 * MANY_ADDS } };
		enum typed_call call = i / 4 / NR_MEMORY_MIXES;
		struct transfer *transfer;

		if (call != SEND_TYPED && rng_below(&rng, 2))
			call += RPUT_TYPED - PUT_TYPED;
		wish.bytes = 66 * KIB;
		transfer = draw(&rng, call, wish);
		transfer->mix = i / 4 % NR_MEMORY_MIXES;
		run(transfer, transfer->mix == (NEAR_SHARED | FAR_SHARED) ? 1 : MAPS_LARGE);
	}
	/* Each end's half takes more than one turn of copying. */
	transfers[0] = (struct transfer){ .call = SEND_TYPED, .mix = NEAR_SHARED | FAR_SHARED };
	transfers[0].trial = trial_between(layout_strided(3001, 3007, 1),
					   layout_strided(5003, -5009, 1), 4 * MIB + 4 * KIB, 1);
	run(transfers, 1);
	typed_stop();
}

JOB_TEST(nothing_is_a_valid_amount, 2)
{
	struct rng rng = rng_for(5);

	typed_start();
	for (unsigned int i = 0; i < 4 * NR_TYPED_CALLS; i++)
		run(draw(&rng, i / 4, (struct trial_wish){ .nr_adds[1] = i % 2 * MANY_ADDS }), 1);
	typed_stop();
}

/* A range that is mapped as a whole would take in the gaps. */
JOB_TEST(gaps_need_not_be_accessible, 2)
{
	size_t block = 64 * KIB, span = 5 * block, done = 0;
	struct layout layout = layout_strided(block, 2 * block, 1);
	char *mine = mmap(NULL, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pami_rma_t rma = { .dest = 1, .bytes = 3 * block, .cookie = &done, .done_fn = count_event };
	pami_rma_typed_t types = { layout.type, layout.type };
	pami_rma_addr_t addr = { .local = mine };

	task_start(1);
	CHECK(mine != MAP_FAILED);
	for (size_t at = 0; at < span; at += 2 * block)
		CHECK_EQ(mprotect(mine + at, block, PROT_READ | PROT_WRITE), 0);
	addr.remote = task_address_in(1, mine);
	for (size_t i = 0; task.id == 0 && i < MAPS_LARGE; i++) {
		pami_put_typed_t put = { rma, addr, types, { count_event } };
		pami_get_typed_t get = { rma, addr, types };

		pattern_fill(mine + span - block, block, i);
		CHECK_OK(PAMI_Put_typed(task.context, &put));
		ADVANCE_UNTIL(done == 3 * i + 2);
		memset(mine + span - block, 0, block);
		CHECK_OK(PAMI_Get_typed(task.context, &get));
		ADVANCE_UNTIL(done == 3 * i + 3);
		CHECK(pattern_matches(mine + span - block, block, i));
	}
	task_finish();
	CHECK(pattern_matches(mine + span - block, block, MAPS_LARGE - 1));
	layout_free(&layout);
}

static void check_refused(pami_type_t type)
{
	static char buffer[64];
	pami_rma_t rma = { .bytes = 8 };
	pami_rma_addr_t addr = { buffer, buffer + 32 };
	pami_send_typed_t send = { .send.data = { buffer, 8 }, .typed.type = type };
	pami_memregion_t region;
	pami_rdma_t rdma = { { &region, 0 }, { &region, 32 } };
	size_t granted;

	CHECK_OK(PAMI_Memregion_create(task.context, buffer, sizeof(buffer), &granted, &region));
	CHECK_RESULT(PAMI_Send_typed(task.context, &send), PAMI_INVAL);
	for (int i = 0; i < 2; i++) {
		pami_rma_typed_t types = { i ? type : PAMI_TYPE_BYTE, i ? PAMI_TYPE_BYTE : type };
		pami_put_typed_t put = { rma, addr, types, { NULL } };
		pami_get_typed_t get = { rma, addr, types };
		pami_rput_typed_t rput = { rma, rdma, types, { NULL } };
		pami_rget_typed_t rget = { rma, rdma, types };

		CHECK_RESULT(PAMI_Put_typed(task.context, &put), PAMI_INVAL);
		CHECK_RESULT(PAMI_Get_typed(task.context, &get), PAMI_INVAL);
		CHECK_RESULT(PAMI_Rput_typed(task.context, &rput), PAMI_INVAL);
		CHECK_RESULT(PAMI_Rget_typed(task.context, &rget), PAMI_INVAL);
	}
}

JOB_TEST(null_unfinished_and_empty_types_are_refused, 1)
{
	struct layout unfinished = layout_create(), empty = layout_strided(0, 8, 1);

	typed_start();
	layout_add_simple(&unfinished, 4, 0, 1, 8);
	check_refused(PAMI_TYPE_NULL);
	check_refused(unfinished.type);
	check_refused(empty.type);
	layout_free(&unfinished);
	layout_free(&empty);
	CHECK_EQ(dispatch_attribute(task.context, BY_SIZE, PAMI_DISPATCH_ATOM_SIZE_MAX), 128);
	typed_stop();
}

JOB_TEST_MAIN
