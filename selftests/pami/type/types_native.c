// SPDX-License-Identifier: MIT
/* Building and querying derived types, and what is refused. None of it needs a client. */
#include "selftests/support/job.h"
#include "selftests/support/trial.h"

static size_t attribute_of(pami_type_t type, pami_attribute_name_t name)
{
	pami_configuration_t query = { .name = name };

	CHECK_OK(PAMI_Type_query(type, &query, 1));
	return query.value.intval;
}

/* Checks the attributes, packs two instances and an atom, and frees @layout. */
static void check_layout(struct layout layout)
{
	struct trial trial = trial_between(layout, layout_predefined(PAMI_TYPE_BYTE, 1),
					   2 * layout.size + layout.atom, 1);
	char *source = allocate(trial.from.window), *target = allocate(trial.to.window);

	CHECK_EQ(attribute_of(layout.type, PAMI_TYPE_DATA_SIZE), layout.size);
	CHECK_EQ(attribute_of(layout.type, PAMI_TYPE_DATA_EXTENT), layout.extent);
	CHECK_EQ(attribute_of(layout.type, PAMI_TYPE_ATOM_SIZE), layout.atom);
	trial_fill_source(&trial, source);
	trial_fill_target(&trial, target);
	CHECK_OK(PAMI_Type_transform_data(source + trial.from.origin, layout.type, 0,
					  target + trial.to.origin, PAMI_TYPE_BYTE, 0, trial.bytes,
					  PAMI_DATA_COPY, NULL));
	trial_check_target(&trial, target);
	trial_free(&trial);
	free(source);
	free(target);
}

static void complete_and_check(struct layout layout, size_t atom)
{
	layout_complete(&layout, atom);
	check_layout(layout);
}

/* Spelled out, so that the reference is held to the contract too. */
TEST(the_cursor_moves_by_offsets_and_strides_alone)
{
	const char *text = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	struct layout sub = layout_strided(3, 1000, 1), layout = layout_create();
	char packed[22] = "";

	layout_add_simple(&layout, 2, 1, 2, 4);
	layout_add_simple(&layout, 7, 11, 0, 100);
	layout_add_typed(&layout, &sub, 0, 2, -5);
	layout_add_simple(&layout, 1, -10, 1, 26);
	layout_complete(&layout, 1);
	layout_free(&sub);
	ASSERT_EQ(11, layout.size);
	ASSERT_EQ(26, layout.extent);
	CHECK_OK(PAMI_Type_transform_data((void *)text, layout.type, 0, packed, PAMI_TYPE_BYTE, 0,
					  21, PAMI_DATA_COPY, NULL));
	ASSERT_STREQ("bcfguvwpqraBCFGUVWPQR", packed);
	check_layout(layout);
}

/* Small numbers meet every coincidence that a library might take for a chance to merge runs. */
TEST(small_adds_in_any_combination_are_laid_out)
{
	struct rng rng = rng_for(1);

	for (size_t i = 0; i < scaled(20000); i++) {
		struct layout sub = layout_predefined(NULL, 1 + rng_below(&rng, 2));

		for (size_t depth = 1 + rng_below(&rng, 3); depth; depth--) {
			struct layout layout = layout_create();

			while (!layout.size || rng_below(&rng, 2)) {
				ptrdiff_t offset = rng_below(&rng, 2) ? rng_below(&rng, 7) - 2 : 0;
				ptrdiff_t stride = rng_below(&rng, 9) - 2;
				size_t count = rng_below(&rng, 4), bytes = rng_below(&rng, 3);

				if (rng_below(&rng, 3))
					layout_add_typed(&layout, &sub, offset, count, stride);
				else
					layout_add_simple(&layout, bytes, offset, count, stride);
			}
			layout_complete(&layout, 1);
			layout_free(&sub);
			sub = layout;
		}
		check_layout(sub);
	}
}

TEST(random_nests_are_laid_out)
{
	struct rng rng = rng_for(2);

	for (size_t i = 0; i < scaled(2000); i++) {
		struct layout_wish wish = { i % 2 ? PAMI_TYPE_FLOAT : NULL, 4,
					    random_size(&rng, 32 * KIB), .may_overlap = true };

		check_layout(layout_random(&rng, wish));
	}
}

TEST(blocks_may_come_one_by_one_with_differences_as_offsets)
{
	struct layout layout = layout_create();
	struct rng rng = rng_for(3);

	for (int i = 0; i < 5000; i++) {
		ptrdiff_t place = rng_below(&rng, 100000);

		layout_add_simple(&layout, 4 + 4 * rng_below(&rng, 3), place - layout.extent, 1, 0);
	}
	complete_and_check(layout, 4);
}

/* No level can be folded into the one below, and each is destroyed before its parent is done. */
TEST(nests_may_be_256_deep)
{
	struct layout sub = layout_predefined(PAMI_TYPE_BYTE, 1), layout;

	for (int depth = 1; depth <= 256; depth++) {
		layout = layout_create();
		layout_add_typed(&layout, &sub, 3, 1, -7 - depth);
		layout_free(&sub);
		layout_add_simple(&layout, 2 + depth % 3, 2, 1, 0);
		layout_complete(&layout, 1);
		sub = layout;
	}
	layout = layout_create();
	layout_add_typed(&layout, &sub, 3, 1, 0);
	layout_add_simple(&layout, 1, 9, 1, 0);
	CHECK_RESULT(PAMI_Type_complete(layout.type, 1), PAMI_INVAL);
	layout_free(&layout);
	check_layout(sub);
}

TEST(a_subtype_may_serve_many_times_and_many_parents)
{
	struct layout sub = layout_strided(2, 0, 2);

	for (int depth = 0; depth < 9; depth++) {
		struct layout parents[2] = { layout_create(), layout_create() };

		for (int i = 0; i < 2; i++) {
			layout_add_typed(&parents[i], &sub, i, 1, 0);
			layout_add_typed(&parents[i], &sub, 5 << depth, 2, -3 - i);
		}
		layout_free(&sub);
		complete_and_check(parents[0], 2);
		layout_complete(&parents[1], 2);
		sub = parents[1];
	}
	check_layout(sub);
}

TEST(a_type_may_be_empty)
{
	struct layout empty = layout_create(), parent = layout_create();
	char byte = 0;

	layout_add_simple(&empty, 8, 40, 0, 8);
	layout_add_simple(&empty, 0, 0, 3, 2);
	layout_complete(&empty, 8);
	ASSERT_EQ(0, attribute_of(empty.type, PAMI_TYPE_DATA_SIZE));
	ASSERT_EQ(46, attribute_of(empty.type, PAMI_TYPE_DATA_EXTENT));
	CHECK_OK(PAMI_Type_transform_data(NULL, empty.type, 0, NULL, empty.type, 0, 0, NULL, NULL));
	/* No number of instances holds a byte. */
	CHECK_RESULT(PAMI_Type_transform_data(&byte, empty.type, 0, &byte, PAMI_TYPE_BYTE, 0, 8,
					      NULL, NULL),
		     PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_transform_data(&byte, PAMI_TYPE_BYTE, 0, &byte, empty.type, 0, 8,
					      NULL, NULL),
		     PAMI_INVAL);
	layout_add_simple(&parent, 3, 0, 2, 4);
	layout_add_typed(&parent, &empty, 1, 5, 2);
	layout_add_simple(&parent, 2, 0, 1, 9);
	layout_free(&empty);
	complete_and_check(parent, 1);
}

TEST(predefined_types_can_be_queried_but_not_changed)
{
	pami_type_t type = PAMI_TYPE_DOUBLE;

	check_layout(layout_predefined(PAMI_TYPE_BYTE, 1));
	check_layout(layout_predefined(PAMI_TYPE_DOUBLE, 8));
	check_layout(layout_predefined(PAMI_TYPE_LOC_SHORT_INT, 8));
	check_layout(layout_predefined(PAMI_TYPE_LOC_LONGDOUBLE_INT, 32));
	CHECK_RESULT(PAMI_Type_add_simple(type, 8, 0, 1, 8), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_typed(type, type, 0, 1, 8), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_complete(type, 8), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_destroy(&type), PAMI_INVAL);
	check_layout(layout_predefined(PAMI_TYPE_DOUBLE, 8));
}

TEST(a_complete_type_is_frozen)
{
	struct layout layout = layout_strided(4, 8, 2);
	pami_configuration_t query = { .name = PAMI_CLIENT_TASK_ID };

	CHECK_RESULT(PAMI_Type_add_simple(layout.type, 4, 0, 1, 8), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_simple(layout.type, 0, 8, 0, 0), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_typed(layout.type, PAMI_TYPE_FLOAT, 0, 1, 8), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_complete(layout.type, 4), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_query(layout.type, &query, 1), PAMI_INVAL);
	check_layout(layout);
}

static void check_unusable(pami_type_t type)
{
	pami_configuration_t query = { .name = PAMI_TYPE_DATA_SIZE };
	struct layout parent = layout_create();
	char from[8] = "", to[8];
	void *address;
	size_t size;

	CHECK_RESULT(PAMI_Type_add_typed(parent.type, type, 0, 1, 8), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_query(type, &query, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_serialize(type, &address, &size), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_transform_data(from, type, 0, to, PAMI_TYPE_BYTE, 0, 4, NULL, NULL),
		     PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_transform_data(from, PAMI_TYPE_BYTE, 0, to, type, 0, 4, NULL, NULL),
		     PAMI_INVAL);
	layout_free(&parent);
}

TEST(an_unfinished_type_is_of_no_use)
{
	struct layout layout = layout_create();

	layout_add_simple(&layout, 4, 0, 1, 8);
	check_unusable(layout.type);
	CHECK_RESULT(PAMI_Type_add_typed(layout.type, layout.type, 0, 1, 8), PAMI_INVAL);
	complete_and_check(layout, 4);
}

TEST(null_arguments_are_refused)
{
	pami_type_t none = PAMI_TYPE_NULL;
	struct layout layout = layout_strided(4, 8, 4);
	void *address;
	size_t size;

	check_unusable(none);
	CHECK_RESULT(PAMI_Type_create(NULL), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_simple(none, 1, 0, 1, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_typed(none, PAMI_TYPE_BYTE, 0, 1, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_complete(none, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_destroy(NULL), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_destroy(&none), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_query(layout.type, NULL, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_serialize(layout.type, NULL, &size), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_serialize(layout.type, &address, NULL), PAMI_INVAL);
	CHECK_OK(PAMI_Type_serialize(layout.type, &address, &size));
	CHECK_RESULT(PAMI_Type_deserialize(NULL, address, size), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_deserialize(&none, NULL, size), PAMI_INVAL);
	layout_free(&layout);
	ASSERT_EQ(PAMI_TYPE_NULL, layout.type);
}

TEST(an_atom_is_at_most_128_and_divides_every_block)
{
	for (size_t atom = 1; atom <= 128; atom++) {
		struct layout sub = layout_strided(3 * atom, 1, 1), layout = layout_create();

		layout_add_simple(&layout, 2 * atom, 1, 2, 1001);
		layout_add_typed(&layout, &sub, 1, 2, 1001);
		layout_free(&sub);
		CHECK_RESULT(PAMI_Type_complete(layout.type, 0), PAMI_INVAL);
		CHECK_RESULT(PAMI_Type_complete(layout.type, 2 * atom), PAMI_INVAL);
		CHECK_RESULT(PAMI_Type_complete(layout.type, 3 * atom), PAMI_INVAL);
		complete_and_check(layout, atom);
	}
	for (size_t atom = 129; atom <= 256; atom += 127) {
		struct layout layout = layout_create();

		layout_add_simple(&layout, atom, 0, 1, atom);
		CHECK_RESULT(PAMI_Type_complete(layout.type, atom), PAMI_INVAL);
		complete_and_check(layout, 1);
	}
}

TEST(a_size_that_overflows_is_refused)
{
	struct layout layout = layout_create();
	size_t big = (size_t)1 << 32, added = 0;
	pami_type_t huge, sum;

	CHECK_OK(PAMI_Type_create(&huge));
	CHECK_OK(PAMI_Type_add_simple(huge, big, 0, 256, 2 * big));
	CHECK_OK(PAMI_Type_complete(huge, 1));
	ASSERT_EQ(256 * big, attribute_of(huge, PAMI_TYPE_DATA_SIZE));

	/* A refused add leaves no trace. */
	layout_add_simple(&layout, 3, 1, 2, 5);
	CHECK_RESULT(PAMI_Type_add_simple(layout.type, big, 7, big, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_simple(layout.type, SIZE_MAX, 7, 1, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_typed(layout.type, huge, 7, big, 1), PAMI_INVAL);
	CHECK_RESULT(PAMI_Type_add_typed(layout.type, PAMI_TYPE_DOUBLE, 7, SIZE_MAX / 4, 8),
		     PAMI_INVAL);
	complete_and_check(layout, 3);

	/* Four quarters of the address space. */
	CHECK_OK(PAMI_Type_create(&sum));
	for (int i = 0; i < 4; i++)
		added += PAMI_Type_add_typed(sum, huge, 0, 1 << 22, 0) == PAMI_SUCCESS;
	ASSERT_LT(added, 4);
	CHECK_OK(PAMI_Type_destroy(&sum));
	CHECK_OK(PAMI_Type_destroy(&huge));
}

/* 2^40 blocks: neither building nor seeking may visit them all. */
TEST(a_vast_type_costs_no_more_than_its_description)
{
	size_t count = (size_t)1 << 20;
	pami_type_t row, plane;
	char packed[5] = "";

	CHECK_OK(PAMI_Type_create(&row));
	CHECK_OK(PAMI_Type_add_simple(row, 1, 0, count - 1, 0));
	CHECK_OK(PAMI_Type_add_simple(row, 1, 2, 1, 0));
	CHECK_OK(PAMI_Type_complete(row, 1));
	CHECK_OK(PAMI_Type_create(&plane));
	CHECK_OK(PAMI_Type_add_typed(plane, row, 0, count, 0));
	CHECK_OK(PAMI_Type_add_simple(plane, 0, 1, 0, 0));
	CHECK_OK(PAMI_Type_complete(plane, 1));
	CHECK_OK(PAMI_Type_transform_data("abcd", plane, count * count - 2, packed, PAMI_TYPE_BYTE,
					  0, 4, PAMI_DATA_COPY, NULL));
	ASSERT_STREQ("acbb", packed);
	CHECK_OK(PAMI_Type_destroy(&row));
	CHECK_OK(PAMI_Type_destroy(&plane));
}

JOB_TEST_MAIN
