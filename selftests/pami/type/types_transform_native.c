// SPDX-License-Identifier: MIT
/* PAMI_Type_transform_data() against the reference. None of it needs a client. */
#include <pthread.h>

#include "selftests/support/job.h"
#include "selftests/support/trial.h"

enum { NR_THREADS = 4 };

static void transform(struct trial *trial, char *source, char *target, size_t start, size_t end)
{
	const struct side *from = &trial->from, *to = &trial->to;

	CHECK_OK(PAMI_Type_transform_data(source + from->origin, from->layout.type,
					  from->offset + start, target + to->origin,
					  to->layout.type, to->offset + start, end - start,
					  trial->function, trial));
}

/* Runs it in two calls, once for each cut from @first to @last. */
static void run_cut(struct trial *trial, size_t first, size_t last)
{
	char *source = allocate(trial->from.window), *target = allocate(trial->to.window);

	trial_fill_source(trial, source);
	for (size_t cut = first; cut <= last; cut += trial->to.layout.atom) {
		trial_fill_target(trial, target);
		transform(trial, source, target, cut, trial->bytes);
		transform(trial, source, target, 0, cut);
		trial_check_target(trial, target);
	}
	trial_check_source(trial, source);
	free(source);
	free(target);
}

static struct trial draw(struct rng *rng, size_t max_bytes)
{
	struct trial_wish wish = { random_size(rng, max_bytes), .offsets = true,
				   .functions = true };

	for (int i = 0; i < 2; i++)
		wish.nr_adds[i] = rng_below(rng, 8) ? 0 : MANY_ADDS;
	return trial_draw(rng, wish);
}

TEST(data_moves_between_random_layouts)
{
	struct rng rng = rng_for(1);

	for (size_t i = 0; i < scaled(1200); i++) {
		struct trial trial = draw(&rng, 128 * KIB);

		run_cut(&trial, 0, 0);
		trial_free(&trial);
	}
}

TEST(data_may_be_cut_at_every_atom)
{
	struct rng rng = rng_for(2);

	for (size_t i = 0; i < scaled(600); i++) {
		struct trial trial = draw(&rng, KIB);

		run_cut(&trial, 0, trial.bytes);
		trial_free(&trial);
	}
}

static struct layout every_other(pami_type_t first, pami_type_t second, size_t atom)
{
	struct layout layout = layout_create();
	struct layout subs[2] = { layout_predefined(first, 4), layout_predefined(second, 4) };

	for (int i = 0; i < 2; i++) {
		layout_add_typed(&layout, &subs[i], 0, 1, 8);
		layout_free(&subs[i]);
	}
	layout_complete(&layout, atom);
	return layout;
}

static pami_result_t apply(struct layout *layout, void *into, void *from, pami_data_function fn)
{
	return PAMI_Type_transform_data(from, layout->type, 0, into, layout->type, 0, 8, fn, NULL);
}

/* Whatever the atom, and however deep the predefined type lies. */
TEST(a_type_inherits_its_element)
{
	struct layout sub = every_other(PAMI_TYPE_FLOAT, PAMI_TYPE_FLOAT, 1);
	struct layout floats = layout_create(), bytes = every_other(NULL, NULL, 4);
	float into[3] = { 1.5f, 2, 3 }, from[3] = { 10, 20, 30 };
	uint32_t sums[3] = { 0xff, 0, 0x01ff }, ones[3] = { 1, 1, 0x0101 };

	layout_add_typed(&floats, &sub, 0, 1, 16);
	layout_add_typed(&floats, &bytes, 0, 0, 0);
	layout_complete(&floats, 1);
	layout_free(&sub);
	CHECK_RESULT(apply(&floats, into, from, PAMI_DATA_BXOR), PAMI_INVAL);
	CHECK_OK(apply(&floats, into, from, PAMI_DATA_SUM));
	ASSERT_TRUE(into[0] == 11.5f && into[1] == 2 && into[2] == 33);

	CHECK_RESULT(apply(&bytes, sums, ones, PAMI_DATA_MAXLOC), PAMI_INVAL);
	CHECK_OK(apply(&bytes, sums, ones, PAMI_DATA_SUM));
	ASSERT_TRUE(sums[0] == 0 && sums[1] == 0 && sums[2] == 0x0200);
	layout_free(&floats);
	layout_free(&bytes);
}

static void subtract(void *target, void *source, size_t bytes, void *cookie)
{
	for (size_t i = 0; i < bytes / sizeof(int); i++)
		((int *)target)[i] -= ((int *)source)[i];
}

TEST(mixed_elements_take_no_arithmetic)
{
	const pami_data_function refused[] = {
		PAMI_DATA_MAX, PAMI_DATA_MIN, PAMI_DATA_SUM, PAMI_DATA_PROD,
		PAMI_DATA_LAND, PAMI_DATA_LOR, PAMI_DATA_LXOR, PAMI_DATA_BAND,
		PAMI_DATA_BOR, PAMI_DATA_BXOR, PAMI_DATA_MAXLOC, PAMI_DATA_MINLOC,
	};

	for (int i = 0; i < 2; i++) {
		struct layout mixed = every_other(PAMI_TYPE_SIGNED_INT, i ? PAMI_TYPE_FLOAT : NULL,
						  4);
		int into[3] = { 1, 2, 3 }, from[3] = { 10, 20, 30 };

		for (size_t j = 0; j < ARRAY_LENGTH(refused); j++)
			CHECK_RESULT(apply(&mixed, into, from, refused[j]), PAMI_INVAL);
		CHECK_OK(apply(&mixed, into, from, PAMI_DATA_NOOP));
		CHECK_OK(apply(&mixed, into, from, subtract));
		ASSERT_TRUE(into[0] == -9 && into[1] == 2 && into[2] == -27);
		CHECK_OK(apply(&mixed, into, from, PAMI_DATA_COPY));
		ASSERT_TRUE(into[0] == 10 && into[1] == 2 && into[2] == 30);
		layout_free(&mixed);
	}
}

static void never(void *target, void *source, size_t bytes, void *cookie)
{
	CHECK(!"a data function was given part of an atom");
}

TEST(part_of_an_atom_is_refused)
{
	struct layout ints = every_other(PAMI_TYPE_SIGNED_INT, PAMI_TYPE_SIGNED_INT, 4);
	pami_data_function functions[] = { PAMI_DATA_SUM, never };
	int into[8] = { 0 }, from[8] = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
		CHECK_RESULT(PAMI_Type_transform_data(from, ints.type, 0, into, ints.type, 0, 6,
						      functions[i], NULL),
			     PAMI_INVAL);
		CHECK_RESULT(PAMI_Type_transform_data(from, ints.type, 0, into, ints.type, 2, 4,
						      functions[i], NULL),
			     PAMI_INVAL);
	}
	layout_free(&ints);
}

static struct trial common;
static pthread_barrier_t start_line;

/* All race to be the first to use the common types, and to nest and serialise them. */
static void *use_common_types(void *unused)
{
	struct trial mine = common;
	void *address;
	size_t size;

	pthread_barrier_wait(&start_line);
	CHECK_OK(PAMI_Type_serialize(common.to.layout.type, &address, &size));
	CHECK_OK(PAMI_Type_deserialize(&mine.to.layout.type, address, size));
	mine.to.layout.derived = true;
	for (int i = 0; i < 20; i++) {
		pami_type_t parent;

		CHECK_OK(PAMI_Type_create(&parent));
		CHECK_OK(PAMI_Type_add_typed(parent, common.from.layout.type, 0, 1,
					     common.from.layout.extent));
		CHECK_OK(PAMI_Type_complete(parent, common.from.layout.atom));
		mine.from.layout.type = i % 2 ? parent : common.from.layout.type;
		run_cut(&mine, 0, 0);
		CHECK_OK(PAMI_Type_destroy(&parent));
	}
	layout_destroy_type(&mine.to.layout);
	free(mine.packed);
	free(mine.expected);
	return NULL;
}

TEST(threads_share_complete_types)
{
	struct rng rng = rng_for(3);
	pthread_t threads[NR_THREADS];

	ASSERT_EQ(0, pthread_barrier_init(&start_line, NULL, NR_THREADS));
	for (size_t round = 0; round < scaled(100); round++) {
		common = draw(&rng, 4 * KIB);
		for (int i = 0; i < NR_THREADS; i++)
			ASSERT_EQ(0, pthread_create(&threads[i], NULL, use_common_types, NULL));
		for (int i = 0; i < NR_THREADS; i++)
			ASSERT_EQ(0, pthread_join(threads[i], NULL));
		trial_free(&common);
	}
}

JOB_TEST_MAIN
