// SPDX-License-Identifier: MIT
/* Serialised types come back the same, in any process, or are refused. */
#include <endian.h>

#include "selftests/support/job.h"
#include "selftests/support/trial.h"

struct serial {
	unsigned char *bytes;
	size_t size;
};

/* A copy, which outlives @type. */
static struct serial serialise(pami_type_t type)
{
	struct serial serial;
	void *address;

	CHECK_OK(PAMI_Type_serialize(type, &address, &serial.size));
	serial.bytes = memcpy(allocate(serial.size), address, serial.size);
	return serial;
}

/* Gives @layout the type that the bytes describe. They are unaligned, and gone before any use. */
static void reopen(struct layout *layout, const void *bytes, size_t size)
{
	pami_configuration_t query[] = {
		{ .name = PAMI_TYPE_DATA_SIZE },
		{ .name = PAMI_TYPE_DATA_EXTENT },
		{ .name = PAMI_TYPE_ATOM_SIZE },
	};
	char *copy = allocate(1 + size);

	layout_destroy_type(layout);
	CHECK_OK(PAMI_Type_deserialize(&layout->type, memcpy(copy + 1, bytes, size), size));
	layout->derived = true;
	explicit_bzero(copy, 1 + size);
	free(copy);
	CHECK_OK(PAMI_Type_query(layout->type, query, ARRAY_LENGTH(query)));
	CHECK_EQ(query[0].value.intval, layout->size);
	CHECK_EQ(query[1].value.intval, layout->extent);
	CHECK_EQ(query[2].value.intval, layout->atom);
	CHECK_RESULT(PAMI_Type_add_simple(layout->type, layout->atom, 0, 1, 0), PAMI_INVAL);
}

static void run_and_free(struct trial *trial)
{
	const struct side *from = &trial->from, *to = &trial->to;
	char *source = allocate(from->window), *target = allocate(to->window);

	trial_fill_source(trial, source);
	trial_fill_target(trial, target);
	CHECK_OK(PAMI_Type_transform_data(source + from->origin, from->layout.type, from->offset,
					  target + to->origin, to->layout.type, to->offset,
					  trial->bytes, trial->function, trial));
	trial_check_target(trial, target);
	trial_free(trial);
	free(source);
	free(target);
}

/* The data functions show that the element has survived too. */
static void run_trials(size_t count, void (*replace)(struct layout *layout))
{
	struct rng rng = rng_for(1);

	for (size_t i = 0; i < count; i++) {
		struct trial_wish wish = { random_size(&rng, 16 * KIB),
					   { i % 8 ? 0 : MANY_ADDS },
					   .offsets = true,
					   .functions = true };
		struct trial trial = trial_draw(&rng, wish);

		replace(&trial.from.layout);
		replace(&trial.to.layout);
		run_and_free(&trial);
	}
}

static void round_trip(struct layout *layout)
{
	struct serial first = serialise(layout->type), second;

	reopen(layout, first.bytes, first.size);
	second = serialise(layout->type);
	CHECK(first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0);
	free(first.bytes);
	free(second.bytes);
}

TEST(types_survive_a_round_trip)
{
	run_trials(scaled(800), round_trip);
}

static void take_from_task_0(struct layout *layout)
{
	struct serial mine = serialise(layout->type);
	size_t size = mine.size;

	task_broadcast(0, &size, sizeof(size));
	CHECK_EQ(size, mine.size);
	task_broadcast(0, mine.bytes, size);
	reopen(layout, mine.bytes, size);
	free(mine.bytes);
}

JOB_TEST(types_open_in_another_process, 2)
{
	task_start(1);
	run_trials(scaled(200), take_from_task_0);
	task_finish();
}

/* Nested, with a shared subtype, strides of each sign and a negative extent. Do not change it. */
static struct layout specimen(void)
{
	struct layout element = layout_predefined(PAMI_TYPE_UNSIGNED_INT, 4);
	struct layout inner = layout_create(), outer = layout_create();

	layout_add_typed(&inner, &element, 4, 3, 8);
	layout_add_typed(&inner, &element, 4, 2, 4);
	layout_complete(&inner, 4);
	layout_add_typed(&outer, &inner, 0, 2, 48);
	layout_add_typed(&outer, &element, 4, 1, 0);
	layout_add_typed(&outer, &inner, -160, 3, -44);
	layout_add_typed(&outer, &element, -108, 0, 0);
	layout_complete(&outer, 4);
	layout_free(&element);
	layout_free(&inner);
	return outer;
}

/* In a block of the exact size, so that a sanitizer sees a read beyond it. */
static void check_refused(const struct serial *serial, size_t size)
{
	char *copy = allocate(size);
	pami_type_t type;

	memcpy(copy, serial->bytes, size < serial->size ? size : serial->size);
	CHECK_RESULT(PAMI_Type_deserialize(&type, copy, size), PAMI_INVAL);
	free(copy);
}

TEST(any_damage_is_refused)
{
	struct layout layout = specimen();
	struct serial serial = serialise(layout.type);
	unsigned int step = 256 / scaled(256);

	for (size_t at = 0; at < serial.size; at++) {
		for (unsigned int flip = 1 + at % step; flip < 256; flip += step) {
			serial.bytes[at] ^= flip;
			check_refused(&serial, serial.size);
			serial.bytes[at] ^= flip;
		}
	}
	for (size_t size = 0; size <= 2 * serial.size; size++) {
		if (size != serial.size)
			check_refused(&serial, size);
	}
	reopen(&layout, serial.bytes, serial.size);
	layout_free(&layout);
	free(serial.bytes);
}

TEST(a_refused_add_leaves_nothing_in_the_bytes)
{
	struct layout layout = layout_create(), sub = specimen();

	CHECK_RESULT(PAMI_Type_add_typed(layout.type, sub.type, 0, SIZE_MAX / 2, 1), PAMI_INVAL);
	layout_add_simple(&layout, 7, 0, 2, 9);
	layout_complete(&layout, 7);
	round_trip(&layout);
	layout_free(&layout);
	layout_free(&sub);
}

TEST(an_empty_type_survives_a_round_trip)
{
	struct layout layout = layout_strided(0, -24, 8);

	round_trip(&layout);
	layout_free(&layout);
}

/* What version 1 made of specimen(), in little-endian words. Programs may have stored such. */
static const uint64_t version_1[] = {
	0x657079742d554d53, 1, 104, -300, 4, 4, 6, 6,
	4, 8, 3, 4, 0, 0,
	32, 4, 1, 8, 12, 0,
	0, 48, 2, 20, 0, 0x200000000,
	100, 0, 1, 4, 40, 0,
	-60, -44, 3, 20, 44, 0x200000000,
	0, -300, -1, 104, 0, 0x300000002,
	0xa4a386b2249dbef5,
};

TEST(version_1_still_opens)
{
	struct trial trial = trial_between(layout_predefined(PAMI_TYPE_BYTE, 1), specimen(), 400,
					   1);
	unsigned int sums[2] = { 1, UINT16_MAX }, one = 1;
	uint64_t stored[ARRAY_LENGTH(version_1)];

	for (size_t i = 0; i < ARRAY_LENGTH(stored); i++)
		stored[i] = htole64(version_1[i]);
	reopen(&trial.to.layout, stored, sizeof(stored));
	CHECK_OK(PAMI_Type_transform_data(&one, PAMI_TYPE_UNSIGNED_INT, 0, sums,
					  trial.to.layout.type, 0, 4, PAMI_DATA_SUM, NULL));
	ASSERT_EQ(UINT16_MAX + 1, sums[1]);
	run_and_free(&trial);
}

JOB_TEST_MAIN
