// SPDX-License-Identifier: MIT
/* Receives through a type, an offset and a data function, against a plain loop. */
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { GUARD_ELEMENTS = 4 };

#define ELEMENTWISE(name, type, expression)					\
	static void name(void *into, const void *from)				\
	{									\
		type a = *(type *)into, b = *(const type *)from;		\
										\
		*(type *)into = (expression);					\
	}

ELEMENTWISE(xor_bytes, uint8_t, a ^ b)
ELEMENTWISE(max_shorts, int16_t, a > b ? a : b)
ELEMENTWISE(add_ints, uint32_t, a + b)
ELEMENTWISE(min_longs, int64_t, a < b ? a : b)
ELEMENTWISE(stir_longs, uint64_t, a * 31 + b)

static void copy_long(void *into, const void *from)
{
	memcpy(into, from, sizeof(uint64_t));
}

static void keep(void *into, const void *from)
{
}

static struct receipt {
	const struct recipe *recipe;
	size_t offset, bytes;
	char *target;
	size_t stirred; /* bytes that the user's function has seen */
	size_t done;
} receipt;

static void stir(void *target, void *source, size_t bytes, void *cookie)
{
	CHECK(cookie == &receipt);
	CHECK_EQ(bytes % sizeof(uint64_t), 0);
	for (size_t at = 0; at < bytes; at += sizeof(uint64_t))
		stir_longs((char *)target + at, (char *)source + at);
	receipt.stirred += bytes;
}

static pami_data_function user_function = stir;

static const struct recipe {
	const pami_type_t *type;
	size_t size;
	const pami_data_function *function;
	void (*reference)(void *into, const void *from);
} recipes[] = {
	{ &PAMI_TYPE_UNSIGNED_CHAR, 1, &PAMI_DATA_BXOR, xor_bytes },
	{ &PAMI_TYPE_SIGNED_SHORT, 2, &PAMI_DATA_MAX, max_shorts },
	{ &PAMI_TYPE_UNSIGNED_INT, 4, &PAMI_DATA_SUM, add_ints },
	{ &PAMI_TYPE_SIGNED_LONG_LONG, 8, &PAMI_DATA_MIN, min_longs },
	{ &PAMI_TYPE_DOUBLE, 8, &PAMI_DATA_COPY, copy_long },
	{ &PAMI_TYPE_DOUBLE, 8, &PAMI_DATA_NOOP, keep },
	{ &PAMI_TYPE_UNSIGNED_LONG_LONG, 8, &user_function, stir_longs },
};

static void receive_by_recipe(pami_context_t context, void *cookie, const void *header,
			      size_t header_bytes, const void *data, size_t data_bytes,
			      pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK(recv && !data);
	CHECK_EQ(data_bytes, receipt.bytes);
	CHECK(recv->type == PAMI_TYPE_BYTE && recv->data_fn == PAMI_DATA_COPY);
	CHECK(!recv->offset && !recv->local_fn);
	*recv = (pami_recv_t){
		.cookie = &receipt.done,
		.local_fn = count_event,
		.addr = receipt.target,
		.type = *receipt.recipe->type,
		.offset = receipt.offset,
		.data_fn = *receipt.recipe->function,
		.data_cookie = &receipt,
	};
}

/* Both tasks draw the same case, and each sends it to the other. */
static void exchange(const struct recipe *recipe, struct rng *rng, size_t max_bytes)
{
	size_t size = recipe->size, bytes = random_size(rng, max_bytes / size) * size;
	size_t offset = random_size(rng, 100) * size, span = offset + bytes + GUARD_ELEMENTS * size;
	char *source = allocate(bytes), *target = allocate(span), *expected = allocate(span);
	size_t sent = 0;
	pami_send_t send = {
		.send = { { expected, rng_below(rng, 5) }, { source, bytes }, .dest = !task.id },
		.events = { &sent, count_event, NULL },
	};

	pattern_fill(source, bytes, rng_next(rng));
	pattern_fill(target, span, rng_next(rng));
	memcpy(expected, target, span);
	for (size_t at = 0; at < bytes; at += size)
		recipe->reference(expected + offset + at, source + at);
	receipt = (struct receipt){ recipe, offset, bytes, target, 0, 0 };
	task_barrier();
	CHECK_OK(PAMI_Send(task.context, &send));
	ADVANCE_UNTIL(receipt.done);
	CHECK(memcmp(target, expected, span) == 0);
	CHECK_EQ(receipt.stirred, *recipe->function == stir ? bytes : 0);
	ADVANCE_UNTIL(sent);
	free(source);
	free(target);
	free(expected);
}

JOB_TEST(data_goes_through_type_offset_and_function, 2)
{
	pami_dispatch_hint_t always_deferred = { .recv_immediate = PAMI_HINT_DISABLE };
	struct rng rng = rng_for(0);

	task_start(1);
	set_handler(task.context, 0, receive_by_recipe, NULL, always_deferred);
	for (size_t i = 0; i < ARRAY_LENGTH(recipes) * scaled(160); i++)
		exchange(&recipes[i % ARRAY_LENGTH(recipes)], &rng, 2 * MIB);
	task_finish();
}

JOB_TEST_MAIN
