// SPDX-License-Identifier: MIT
#include "selftests/support/trial.h"

#include <sys/param.h>

enum { MARGIN = 64, MAX_ATOM = 128 };

#define MAX_INSTANCE (96 * KIB)

struct pair {
	int value, index;
};

#define ELEMENTWISE(name, type, expression)				\
	static void name(void *into, const void *from, size_t atom)	\
	{								\
		type a, b;						\
									\
		memcpy(&a, into, sizeof(a));				\
		memcpy(&b, from, sizeof(b));				\
		a = (expression);					\
		memcpy(into, &a, sizeof(a));				\
	}

ELEMENTWISE(xor_bytes, uint8_t, a ^ b)
ELEMENTWISE(max_shorts, int16_t, a > b ? a : b)
ELEMENTWISE(add_ints, uint32_t, a + b)
ELEMENTWISE(min_longs, int64_t, a < b ? a : b)
ELEMENTWISE(max_pairs, struct pair,
	    a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b)

static void keep(void *into, const void *from, size_t atom)
{
}

/* The result shows an atom that was split, shifted, skipped or seen twice. */
static void stir_atom(void *into, const void *from, size_t atom)
{
	const unsigned char *source = from;
	unsigned char *target = into;

	for (size_t i = 0; i < atom; i++)
		target[i] = target[i] * 31 + source[atom - 1 - i];
}

static void stir(void *target, void *source, size_t bytes, void *cookie)
{
	struct trial *trial = cookie;
	size_t atom = trial->to.layout.atom;

	CHECK_EQ(bytes % atom, 0);
	for (size_t at = 0; at < bytes; at += atom)
		stir_atom((char *)target + at, (char *)source + at, atom);
	trial->stirred += bytes;
}

static void mirror_atoms(char *target, const char *source, size_t bytes, size_t atom)
{
	CHECK_EQ(bytes % atom, 0);
	for (size_t at = 0; at < bytes; at += atom) {
		for (size_t i = 0; i < atom; i++)
			target[at + i] = ~source[at + atom - 1 - i];
	}
}

void trial_mirror(void *target, void *source, size_t bytes, void *cookie)
{
	struct trial *trial = cookie;

	mirror_atoms(target, source, bytes, trial->from.layout.atom);
	trial->mirrored += bytes;
}

static const pami_data_function user_function = stir;
static pami_type_t simple_blocks;

enum { NR_COPIES = 4 }; /* the first recipes */

static const struct recipe {
	const pami_type_t *element;
	size_t atom; /* 0: any */
	const pami_data_function *function;
	void (*reference)(void *into, const void *from, size_t atom);
} recipes[] = {
	{ &simple_blocks, 1, &PAMI_DATA_COPY, NULL },
	{ &simple_blocks, 0, &PAMI_DATA_COPY, NULL },
	{ &PAMI_TYPE_DOUBLE, 8, &PAMI_DATA_COPY, NULL },
	{ &PAMI_TYPE_DOUBLE_COMPLEX, 16, &PAMI_DATA_COPY, NULL },
	{ &PAMI_TYPE_DOUBLE, 8, &PAMI_DATA_NOOP, keep },
	{ &simple_blocks, 1, &PAMI_DATA_BXOR, xor_bytes },
	{ &PAMI_TYPE_SIGNED_SHORT, 2, &PAMI_DATA_MAX, max_shorts },
	{ &PAMI_TYPE_UNSIGNED_INT, 4, &PAMI_DATA_SUM, add_ints },
	{ &PAMI_TYPE_SIGNED_LONG_LONG, 8, &PAMI_DATA_MIN, min_longs },
	{ &PAMI_TYPE_LOC_2INT, 8, &PAMI_DATA_MAXLOC, max_pairs },
	{ &PAMI_TYPE_UNSIGNED_INT, 4, &user_function, stir_atom },
	{ &simple_blocks, 0, &user_function, stir_atom },
	{ &simple_blocks, 0, &user_function, stir_atom },
};

static struct side draw_side(struct rng *rng, struct layout_wish wish, bool offsets)
{
	size_t choice = wish.nr_adds ? 0 : rng_below(rng, 8);
	size_t block = (1 + random_size(rng, wish.size / wish.atom)) * wish.atom;
	struct side side = { 0 };

	if (choice == 1 && (wish.element || wish.atom == 1))
		side.layout = layout_predefined(wish.element ?: PAMI_TYPE_BYTE, wish.atom);
	else if (choice == 2 && !wish.element)
		side.layout = layout_strided(block, block + random_size(rng, block), wish.atom);
	else
		side.layout = layout_random(rng, wish);
	if (offsets)
		side.offset = random_size(rng, 3 * side.layout.size / wish.atom) * wish.atom;
	return side;
}

static bool fit(struct side *side, size_t bytes)
{
	struct layout_span span = layout_span(&side->layout, side->offset, bytes);

	side->window = MARGIN + span.bytes + MARGIN;
	side->origin = MARGIN - span.low;
	return side->window <= MAX_WINDOW;
}

struct trial trial_draw(struct rng *rng, struct trial_wish wish)
{
	const struct recipe *recipe =
		&recipes[rng_below(rng, wish.functions ? ARRAY_LENGTH(recipes) : NR_COPIES)];
	size_t atom = recipe->atom ?: 1 + rng_below(rng, MAX_ATOM), unit = atom;
	size_t largest = MIN(4 * wish.bytes + 100, MAX_INSTANCE);
	struct layout_wish layout = { *recipe->element, atom, random_size(rng, largest),
				      .nr_adds = wish.nr_adds[1] };
	struct trial trial = { .function = *recipe->function, .reference = recipe->reference };

	trial.seed = rng_next(rng);
	trial.to = draw_side(rng, layout, wish.offsets);
	if (wish.unlike && rng_below(rng, 2)) {
		layout.element = NULL;
		layout.atom = 1 + 2 * rng_below(rng, 3);
		unit *= layout.atom;
	}
	layout.size = rng_below(rng, 2) ? random_size(rng, largest) : largest;
	layout.nr_adds = wish.nr_adds[0];
	layout.may_overlap = !rng_below(rng, 4);
	trial.from = draw_side(rng, layout, wish.offsets);
	trial.bytes = roundup(wish.bytes, unit);
	while (!fit(&trial.from, trial.bytes) || !fit(&trial.to, trial.bytes))
		trial.bytes = trial.bytes / unit / 2 * unit;
	return trial;
}

struct trial trial_between(struct layout from, struct layout to, size_t bytes, uint64_t seed)
{
	struct trial trial = { .from.layout = from, .to.layout = to, .bytes = bytes, .seed = seed };

	CHECK(fit(&trial.from, bytes) && fit(&trial.to, bytes));
	return trial;
}

void trial_free(struct trial *trial)
{
	layout_free(&trial->from.layout);
	layout_free(&trial->to.layout);
	free(trial->packed);
	free(trial->expected);
}

void trial_fill_source(struct trial *trial, char *window)
{
	pattern_fill(window, trial->from.window, trial->seed);
	trial->mirrored = 0;
}

/* The source may be in another task, so this works on a copy. */
static char *packed_source(struct trial *trial)
{
	const struct side *from = &trial->from;
	char *window = allocate(MAX(from->window, trial->bytes)), *packed = allocate(trial->bytes);

	pattern_fill(window, from->window, trial->seed);
	layout_gather(&from->layout, window + from->origin, from->offset, trial->bytes, packed);
	if (trial->mirrors) {
		mirror_atoms(window, packed, trial->bytes, from->layout.atom);
		memcpy(packed, window, trial->bytes);
	}
	free(window);
	return packed;
}

static void work_out(struct trial *trial)
{
	const struct side *to = &trial->to;
	size_t bytes = trial->bytes, atom = to->layout.atom;
	char *origin, *result;

	trial->packed = packed_source(trial);
	trial->expected = allocate(to->window);
	pattern_fill(trial->expected, to->window, ~trial->seed);
	origin = trial->expected + to->origin;
	if (!trial->reference) {
		layout_scatter(&to->layout, origin, to->offset, bytes, trial->packed);
		return;
	}
	result = allocate(bytes);
	layout_gather(&to->layout, origin, to->offset, bytes, result);
	for (size_t at = 0; at < bytes; at += atom)
		trial->reference(result + at, trial->packed + at, atom);
	layout_scatter(&to->layout, origin, to->offset, bytes, result);
	free(result);
}

void trial_fill_target(struct trial *trial, char *window)
{
	if (!trial->expected)
		work_out(trial);
	pattern_fill(window, trial->to.window, ~trial->seed);
	trial->stirred = 0;
}

void trial_check_source(const struct trial *trial, const char *window)
{
	CHECK(pattern_matches(window, trial->from.window, trial->seed));
	CHECK_EQ(trial->mirrored, trial->mirrors ? trial->bytes : 0);
}

static void describe(const char *name, const struct side *side)
{
	fprintf(stderr, "%s: size %zu, extent %td, atom %zu, offset %zu\n", name, side->layout.size,
		side->layout.extent, side->layout.atom, side->offset);
}

void trial_check_target(const struct trial *trial, const char *window)
{
	size_t at = 0;

	if (memcmp(window, trial->expected, trial->to.window) == 0) {
		CHECK_EQ(trial->stirred, trial->function == stir ? trial->bytes : 0);
		return;
	}
	while (at < trial->to.window && window[at] == trial->expected[at])
		at++;
	fprintf(stderr, "trial %#llx of %zu bytes: the target is wrong at %td from its origin\n",
		(unsigned long long)trial->seed, trial->bytes, (ptrdiff_t)at - trial->to.origin);
	describe("source", &trial->from);
	describe("target", &trial->to);
	exit(1);
}
