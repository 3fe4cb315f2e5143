// SPDX-License-Identifier: MIT
/* Every predefined data function on every predefined type, against one element at a time. */
#include <string.h>

#include "lib/pami/type/datatype.h"
#include "selftests/support/job.h"
#include "selftests/support/random.h"

/* Enough elements for several unrolled rounds of the widest vector, and any remainder. */
enum { MAX_COUNT = 300, MAX_ELEMENT = 32, MAX_SHIFT = 64, TRIALS = 40 };
enum { BUFFER_SIZE = MAX_SHIFT + MAX_COUNT * MAX_ELEMENT + MAX_SHIFT };

enum function { COPY, NOOP, MAX, MIN, SUM, PROD, LAND, LOR, LXOR, BAND, BOR, BXOR, MAXLOC, MINLOC };

#define FUNCTION(variable) { &(variable), #variable }

static const struct {
	const pami_data_function *token;
	const char *name;
} functions[] = {
	FUNCTION(PAMI_DATA_COPY),   FUNCTION(PAMI_DATA_NOOP),	FUNCTION(PAMI_DATA_MAX),
	FUNCTION(PAMI_DATA_MIN),    FUNCTION(PAMI_DATA_SUM),	FUNCTION(PAMI_DATA_PROD),
	FUNCTION(PAMI_DATA_LAND),   FUNCTION(PAMI_DATA_LOR),	FUNCTION(PAMI_DATA_LXOR),
	FUNCTION(PAMI_DATA_BAND),   FUNCTION(PAMI_DATA_BOR),	FUNCTION(PAMI_DATA_BXOR),
	FUNCTION(PAMI_DATA_MAXLOC), FUNCTION(PAMI_DATA_MINLOC),
};

/* A number inside an element. */
struct field {
	enum { ABSENT, SIGNED, UNSIGNED, REAL } kind;
	size_t size;
	size_t offset;
};

#define SCALAR(variable, class, kind, size) \
	{ &(variable), #variable, class, size, { kind, size, 0 }, { ABSENT, 0, 0 } }
#define COMPOUND(variable, class, size, ...) { &(variable), #variable, class, size, __VA_ARGS__ }

/* The second field is an imaginary part or an index. */
static const struct type {
	const pami_type_t *handle;
	const char *name;
	enum type_class class;
	size_t size;
	struct field first, second;
} types[] = {
	SCALAR(PAMI_TYPE_BYTE, TYPE_CLASS_BYTE, UNSIGNED, 1),
	SCALAR(PAMI_TYPE_SIGNED_CHAR, TYPE_CLASS_INTEGER, SIGNED, 1),
	SCALAR(PAMI_TYPE_UNSIGNED_CHAR, TYPE_CLASS_INTEGER, UNSIGNED, 1),
	SCALAR(PAMI_TYPE_SIGNED_SHORT, TYPE_CLASS_INTEGER, SIGNED, 2),
	SCALAR(PAMI_TYPE_UNSIGNED_SHORT, TYPE_CLASS_INTEGER, UNSIGNED, 2),
	SCALAR(PAMI_TYPE_SIGNED_INT, TYPE_CLASS_INTEGER, SIGNED, 4),
	SCALAR(PAMI_TYPE_UNSIGNED_INT, TYPE_CLASS_INTEGER, UNSIGNED, 4),
	SCALAR(PAMI_TYPE_SIGNED_LONG, TYPE_CLASS_INTEGER, SIGNED, 8),
	SCALAR(PAMI_TYPE_UNSIGNED_LONG, TYPE_CLASS_INTEGER, UNSIGNED, 8),
	SCALAR(PAMI_TYPE_SIGNED_LONG_LONG, TYPE_CLASS_INTEGER, SIGNED, 8),
	SCALAR(PAMI_TYPE_UNSIGNED_LONG_LONG, TYPE_CLASS_INTEGER, UNSIGNED, 8),
	SCALAR(PAMI_TYPE_FLOAT, TYPE_CLASS_REAL, REAL, 4),
	SCALAR(PAMI_TYPE_DOUBLE, TYPE_CLASS_REAL, REAL, 8),
	SCALAR(PAMI_TYPE_LONG_DOUBLE, TYPE_CLASS_REAL, REAL, 16),
	SCALAR(PAMI_TYPE_LOGICAL1, TYPE_CLASS_LOGICAL, UNSIGNED, 1),
	SCALAR(PAMI_TYPE_LOGICAL2, TYPE_CLASS_LOGICAL, UNSIGNED, 2),
	SCALAR(PAMI_TYPE_LOGICAL4, TYPE_CLASS_LOGICAL, UNSIGNED, 4),
	SCALAR(PAMI_TYPE_LOGICAL8, TYPE_CLASS_LOGICAL, UNSIGNED, 8),
	COMPOUND(PAMI_TYPE_SINGLE_COMPLEX, TYPE_CLASS_COMPLEX, 8, { REAL, 4, 0 }, { REAL, 4, 4 }),
	COMPOUND(PAMI_TYPE_DOUBLE_COMPLEX, TYPE_CLASS_COMPLEX, 16, { REAL, 8, 0 }, { REAL, 8, 8 }),
	COMPOUND(PAMI_TYPE_LOC_2INT, TYPE_CLASS_PAIR, 8, { SIGNED, 4, 0 }, { SIGNED, 4, 4 }),
	COMPOUND(PAMI_TYPE_LOC_2FLOAT, TYPE_CLASS_PAIR, 8, { REAL, 4, 0 }, { REAL, 4, 4 }),
	COMPOUND(PAMI_TYPE_LOC_2DOUBLE, TYPE_CLASS_PAIR, 16, { REAL, 8, 0 }, { REAL, 8, 8 }),
	COMPOUND(PAMI_TYPE_LOC_SHORT_INT, TYPE_CLASS_PAIR, 8, { SIGNED, 2, 0 }, { SIGNED, 4, 4 }),
	COMPOUND(PAMI_TYPE_LOC_FLOAT_INT, TYPE_CLASS_PAIR, 8, { REAL, 4, 0 }, { SIGNED, 4, 4 }),
	COMPOUND(PAMI_TYPE_LOC_DOUBLE_INT, TYPE_CLASS_PAIR, 16, { REAL, 8, 0 }, { SIGNED, 4, 8 }),
	COMPOUND(PAMI_TYPE_LOC_LONG_INT, TYPE_CLASS_PAIR, 16, { SIGNED, 8, 0 }, { SIGNED, 4, 8 }),
	COMPOUND(PAMI_TYPE_LOC_LONGDOUBLE_INT, TYPE_CLASS_PAIR, 32, { REAL, 16, 0 },
		 { SIGNED, 4, 16 }),
};

static bool is_valid(const struct type *type, enum function function)
{
	bool integer = type->class == TYPE_CLASS_INTEGER || type->class == TYPE_CLASS_BYTE;

	switch (function) {
	case MAX ... MIN:
		return integer || type->class == TYPE_CLASS_REAL;
	case SUM ... PROD:
		return integer || type->class == TYPE_CLASS_REAL ||
		       type->class == TYPE_CLASS_COMPLEX;
	case LAND ... LXOR:
		return integer || type->class == TYPE_CLASS_LOGICAL;
	case BAND ... BXOR:
		return integer;
	case MAXLOC ... MINLOC:
		return type->class == TYPE_CLASS_PAIR;
	default:
		return true;
	}
}

union number {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
	float f;
	double d;
	long double ld;
};

static uint64_t load_bits(const struct field *field, const char *element)
{
	size_t size = field->size;
	union number n = { .u64 = 0 };

	memcpy(&n, element + field->offset, size);
	return size == 1 ? n.u8 : size == 2 ? n.u16 : size == 4 ? n.u32 : n.u64;
}

static void store_bits(const struct field *field, char *element, uint64_t bits)
{
	union number n = { .u64 = bits };

	if (field->size == 1)
		n.u8 = (uint8_t)bits;
	else if (field->size == 2)
		n.u16 = (uint16_t)bits;
	else if (field->size == 4)
		n.u32 = (uint32_t)bits;
	memcpy(element + field->offset, &n, field->size);
}

/* A long double holds every 64-bit integer exactly. */
static long double load(const struct field *field, const char *element)
{
	size_t unused_bits = 64 - 8 * field->size;
	union number n = { .u64 = 0 };

	if (field->kind == ABSENT)
		return 0;
	if (field->kind == UNSIGNED)
		return load_bits(field, element);
	if (field->kind == SIGNED)
		return (int64_t)(load_bits(field, element) << unused_bits) >> unused_bits;
	memcpy(&n, element + field->offset, field->size);
	return field->size == sizeof(float) ? n.f : field->size == sizeof(double) ? n.d : n.ld;
}

static void store_real(const struct field *field, char *element, long double value)
{
	union number n = { .ld = value };

	if (field->size == sizeof(float))
		n.f = (float)value;
	else if (field->size == sizeof(double))
		n.d = (double)value;
	memcpy(element + field->offset, &n, field->size);
}

/* Ties, zeros and the ends of the range are common. Reals are ones that never need rounding. */
static void randomise_field(struct rng *rng, const struct field *field, char *element)
{
	int64_t near_zero = (int64_t)rng_below(rng, 3) - 1;
	uint64_t shape = rng_below(rng, 4);

	if (field->kind == ABSENT)
		return;
	if (field->kind == REAL)
		store_real(field, element,
			   shape < 2 ? near_zero : ((long double)rng_below(rng, 2001) - 1000) / 4);
	else if (shape == 0)
		store_bits(field, element, near_zero);
	else if (shape == 1)
		store_bits(field, element, (1ULL << (8 * field->size - 1)) + near_zero);
	else if (shape == 2)
		store_bits(field, element, 1ULL << rng_below(rng, 8 * field->size));
	else
		store_bits(field, element, rng_next(rng));
}

static void randomise(struct rng *rng, const struct type *type, char *elements, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		randomise_field(rng, &type->first, elements + i * type->size);
		randomise_field(rng, &type->second, elements + i * type->size);
	}
}

static bool source_wins(const struct type *type, enum function function, const char *target,
			const char *source)
{
	long double a = load(&type->first, target), b = load(&type->first, source);

	if (a == b)
		return load(&type->second, source) < load(&type->second, target);
	return function == MAX || function == MAXLOC ? b > a : b < a;
}

static uint64_t integer_result(enum function function, uint64_t a, uint64_t b)
{
	const uint64_t results[NR_DATA_FUNCTIONS] = {
		[SUM] = a + b,	   [PROD] = a * b, [LAND] = a && b, [LOR] = a || b,
		[LXOR] = !a != !b, [BAND] = a & b, [BOR] = a | b,   [BXOR] = a ^ b,
	};

	return results[function];
}

/* A real is a complex number whose imaginary part is absent. */
static void real_result(const struct type *type, enum function function, char *target,
			const char *source)
{
	long double a = load(&type->first, target), ai = load(&type->second, target);
	long double b = load(&type->first, source), bi = load(&type->second, source);

	store_real(&type->first, target, function == SUM ? a + b : a * b - ai * bi);
	store_real(&type->second, target, function == SUM ? ai + bi : a * bi + ai * b);
}

static void reference(const struct type *type, enum function function, char *target,
		      const char *source)
{
	const struct field *field = &type->first;

	if (function == NOOP)
		return;
	if (function == COPY) {
		memcpy(target, source, type->size);
	} else if (function == MAX || function == MIN || type->class == TYPE_CLASS_PAIR) {
		if (source_wins(type, function, target, source))
			memcpy(target, source, type->size);
	} else if (field->kind == REAL) {
		real_result(type, function, target, source);
	} else {
		store_bits(field, target,
			   integer_result(function, load_bits(field, target),
					  load_bits(field, source)));
	}
}

static bool same_value(const struct type *type, const char *a, const char *b)
{
	return load(&type->first, a) == load(&type->first, b) &&
	       load(&type->second, a) == load(&type->second, b);
}

/* One call at a random length and alignment. Returns what was wrong with it, or NULL. */
static const char *trial(struct rng *rng, const struct type *type, enum function function,
			 bool in_place)
{
	static char target[BUFFER_SIZE], expected[BUFFER_SIZE];
	static char source[BUFFER_SIZE], original[BUFFER_SIZE];
	size_t count = rng_below(rng, rng_below(rng, 2) ? MAX_COUNT + 1 : 5);
	size_t to = rng_below(rng, MAX_SHIFT), from = rng_below(rng, MAX_SHIFT);
	size_t bytes = count * type->size, end = to + bytes;

	memset(target, 0x5a, sizeof(target));
	memset(source, 0xc3, sizeof(source));
	randomise(rng, type, target + to, count);
	randomise(rng, type, source + from, count);
	if (in_place)
		memcpy(source + from, target + to, bytes);
	memcpy(original, source, sizeof(source));
	memcpy(expected, target, sizeof(target));
	for (size_t at = 0; at < bytes; at += type->size)
		reference(type, function, expected + to + at, source + from + at);

	datatype_combiner(predefined_type_of(*type->handle), *functions[function].token)(
		target + to, in_place ? target + to : source + from, bytes, NULL);

	for (size_t at = to; at < end; at += type->size) {
		if (!same_value(type, target + at, expected + at))
			return "a wrong result";
	}
	if (memcmp(target, expected, to) != 0 ||
	    memcmp(target + end, expected + end, sizeof(target) - end) != 0)
		return "a write outside the target";
	return memcmp(source, original, sizeof(source)) != 0 ? "a write to the source" : NULL;
}

static bool pair_is_correct(struct rng *rng, const struct type *type, enum function function)
{
	for (int i = 0; i < TRIALS; i++) {
		const char *fault = trial(rng, type, function, i % 8 == 0);

		if (fault) {
			printf("# %s on %s, SELFTEST_SEED=%llu: %s\n", functions[function].name,
			       type->name, (unsigned long long)test_seed(), fault);
			return false;
		}
	}
	return true;
}

TEST(valid_pairs_match_the_reference)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (const struct type *type = types; type < types + ARRAY_SIZE(types); type++) {
		for (enum function function = COPY; function <= MINLOC; function++) {
			if (is_valid(type, function))
				EXPECT_TRUE(pair_is_correct(&rng, type, function));
		}
	}
}

TEST(only_valid_pairs_have_a_loop)
{
	for (const struct type *type = types; type < types + ARRAY_SIZE(types); type++) {
		for (enum function function = COPY; function <= MINLOC; function++) {
			bool exists = datatype_combiner(predefined_type_of(*type->handle),
							*functions[function].token);

			EXPECT_EQ(is_valid(type, function), exists)
			{
				TH_LOG("%s on %s", functions[function].name, type->name);
			}
		}
	}
}

TEST(handles_describe_their_types)
{
	ASSERT_EQ(NR_PREDEFINED_TYPES, ARRAY_SIZE(types));
	for (const struct type *type = types; type < types + ARRAY_SIZE(types); type++) {
		const struct pami_type *found = predefined_type_of(*type->handle);

		ASSERT_NE(NULL, found);
		EXPECT_STREQ(type->name, found->name);
		EXPECT_EQ(type->size, found->size);
		EXPECT_EQ(type->class, found->class);
	}
}

TEST(other_pointers_are_not_types)
{
	EXPECT_EQ(NULL, predefined_type_of(PAMI_TYPE_NULL));
	EXPECT_EQ(NULL, predefined_type_of(&PAMI_TYPE_BYTE));
	EXPECT_EQ(NULL, predefined_type_of((char *)PAMI_TYPE_BYTE + 8));
	EXPECT_EQ(NULL, predefined_type_of((pami_type_t)&predefined_types[NR_PREDEFINED_TYPES]));
}

static void user_function(void *target, void *source, size_t bytes, void *cookie)
{
}

TEST(functions_are_tokens_with_names)
{
	for (uintptr_t i = 0; i < ARRAY_SIZE(functions); i++) {
		EXPECT_EQ(i, (uintptr_t)*functions[i].token);
		EXPECT_STREQ(functions[i].name, data_function_name(*functions[i].token));
	}
	EXPECT_TRUE(datatype_combiner(predefined_type_of(PAMI_TYPE_FLOAT), user_function) ==
		    user_function);
	EXPECT_NE(NULL, strstr(data_function_name(user_function), "user"));
}

TEST_HARNESS_MAIN
