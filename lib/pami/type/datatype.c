// SPDX-License-Identifier: MIT
/* Predefined types, and the data functions that combine them. */
#include <string.h>

#include "lib/pami/type/datatype.h"

_Static_assert(sizeof(int) == 4 && sizeof(long) == 8, "the table picks loops for LP64");

/* At -O2, gcc vectorises no loop that needs a remainder or a check for overlap. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic")
#endif

/* The dynamic loader picks the clone, and does so before a sanitizer's runtime is ready. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define CLONE_PER_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CLONE_PER_CPU
#endif

/* Defines a data function that sets each element a of the target to @result; b is the source's. */
#define SCALAR_LOOP(name, type, result)                                           \
	static void name(void *target, void *source, size_t bytes, void *cookie)  \
	{                                                                         \
		struct __attribute__((packed, may_alias)) unaligned {             \
			type value;                                               \
		};                                                                \
		struct unaligned *to = target, *from = source;                    \
                                                                                  \
		for (size_t i = 0; i < bytes / sizeof(type); i++) {               \
			type a = to[i].value, b = from[i].value;                  \
                                                                                  \
			to[i].value = (type)(result);                             \
		}                                                                 \
	}

#define VECTOR_LOOP(name, type, result) CLONE_PER_CPU SCALAR_LOOP(name, type, result)

/* As SCALAR_LOOP for pairs: b replaces a if it is @better, or as good and of lower index. */
#define PAIR_LOOP(name, pair, better)                                                     \
	static void name(void *target, void *source, size_t bytes, void *cookie)          \
	{                                                                                 \
		char *to = target, *from = source;                                        \
		struct pair a, b;                                                         \
                                                                                          \
		for (size_t at = 0; at + sizeof(a) <= bytes; at += sizeof(a)) {           \
			memcpy(&a, to + at, sizeof(a));                                   \
			memcpy(&b, from + at, sizeof(b));                                 \
			if ((better) || (b.value == a.value && b.index < a.index))        \
				memmove(to + at, from + at, sizeof(a));                   \
		}                                                                         \
	}

static void copy(void *target, void *source, size_t bytes, void *cookie)
{
	if (bytes)
		memmove(target, source, bytes);
}

static void noop(void *target, void *source, size_t bytes, void *cookie)
{
}

/* Bitwise functions do not care where an element ends. */
VECTOR_LOOP(band, uint8_t, (a & b));
VECTOR_LOOP(bor, uint8_t, (a | b));
VECTOR_LOOP(bxor, uint8_t, (a ^ b));

/*
 * Signed integers share the unsigned loops, which give the same bits and may wrap. The 1U keeps
 * small factors from being promoted to int, whose overflow is undefined.
 */
VECTOR_LOOP(sum_u8, uint8_t, a + b);
VECTOR_LOOP(sum_u16, uint16_t, a + b);
VECTOR_LOOP(sum_u32, uint32_t, a + b);
VECTOR_LOOP(sum_u64, uint64_t, a + b);

VECTOR_LOOP(prod_u8, uint8_t, 1U * a * b);
VECTOR_LOOP(prod_u16, uint16_t, 1U * a * b);
VECTOR_LOOP(prod_u32, uint32_t, 1U * a * b);
VECTOR_LOOP(prod_u64, uint64_t, 1U * a * b);

VECTOR_LOOP(land_u8, uint8_t, (a != 0) & (b != 0));
VECTOR_LOOP(land_u16, uint16_t, (a != 0) & (b != 0));
VECTOR_LOOP(land_u32, uint32_t, (a != 0) & (b != 0));
VECTOR_LOOP(land_u64, uint64_t, (a != 0) & (b != 0));

VECTOR_LOOP(lor_u8, uint8_t, (a | b) != 0);
VECTOR_LOOP(lor_u16, uint16_t, (a | b) != 0);
VECTOR_LOOP(lor_u32, uint32_t, (a | b) != 0);
VECTOR_LOOP(lor_u64, uint64_t, (a | b) != 0);

VECTOR_LOOP(lxor_u8, uint8_t, (a != 0) ^ (b != 0));
VECTOR_LOOP(lxor_u16, uint16_t, (a != 0) ^ (b != 0));
VECTOR_LOOP(lxor_u32, uint32_t, (a != 0) ^ (b != 0));
VECTOR_LOOP(lxor_u64, uint64_t, (a != 0) ^ (b != 0));

VECTOR_LOOP(max_u8, uint8_t, b > a ? b : a);
VECTOR_LOOP(max_u16, uint16_t, b > a ? b : a);
VECTOR_LOOP(max_u32, uint32_t, b > a ? b : a);
VECTOR_LOOP(max_u64, uint64_t, b > a ? b : a);
VECTOR_LOOP(max_s8, int8_t, b > a ? b : a);
VECTOR_LOOP(max_s16, int16_t, b > a ? b : a);
VECTOR_LOOP(max_s32, int32_t, b > a ? b : a);
VECTOR_LOOP(max_s64, int64_t, b > a ? b : a);

VECTOR_LOOP(min_u8, uint8_t, b < a ? b : a);
VECTOR_LOOP(min_u16, uint16_t, b < a ? b : a);
VECTOR_LOOP(min_u32, uint32_t, b < a ? b : a);
VECTOR_LOOP(min_u64, uint64_t, b < a ? b : a);
VECTOR_LOOP(min_s8, int8_t, b < a ? b : a);
VECTOR_LOOP(min_s16, int16_t, b < a ? b : a);
VECTOR_LOOP(min_s32, int32_t, b < a ? b : a);
VECTOR_LOOP(min_s64, int64_t, b < a ? b : a);

VECTOR_LOOP(max_float, float, b > a ? b : a);
VECTOR_LOOP(min_float, float, b < a ? b : a);
VECTOR_LOOP(sum_float, float, a + b);
VECTOR_LOOP(prod_float, float, (a * b));

VECTOR_LOOP(max_double, double, b > a ? b : a);
VECTOR_LOOP(min_double, double, b < a ? b : a);
VECTOR_LOOP(sum_double, double, a + b);
VECTOR_LOOP(prod_double, double, (a * b));

SCALAR_LOOP(max_long_double, long double, b > a ? b : a);
SCALAR_LOOP(min_long_double, long double, b < a ? b : a);
SCALAR_LOOP(sum_long_double, long double, a + b);
SCALAR_LOOP(prod_long_double, long double, (a * b));

/* No clones: one with fused multiply-add would round differently from another node's. */
SCALAR_LOOP(prod_float_complex, float _Complex, (a * b));
SCALAR_LOOP(prod_double_complex, double _Complex, (a * b));

struct int_int {
	int value;
	int index;
};

struct float_float {
	float value;
	float index;
};

struct double_double {
	double value;
	double index;
};

struct short_int {
	short value;
	int index;
};

struct float_int {
	float value;
	int index;
};

struct double_int {
	double value;
	int index;
};

struct long_int {
	long value;
	int index;
};

struct long_double_int {
	long double value;
	int index;
};

PAIR_LOOP(maxloc_int_int, int_int, b.value > a.value);
PAIR_LOOP(maxloc_float_float, float_float, b.value > a.value);
PAIR_LOOP(maxloc_double_double, double_double, b.value > a.value);
PAIR_LOOP(maxloc_short_int, short_int, b.value > a.value);
PAIR_LOOP(maxloc_float_int, float_int, b.value > a.value);
PAIR_LOOP(maxloc_double_int, double_int, b.value > a.value);
PAIR_LOOP(maxloc_long_int, long_int, b.value > a.value);
PAIR_LOOP(maxloc_long_double_int, long_double_int, b.value > a.value);

PAIR_LOOP(minloc_int_int, int_int, b.value < a.value);
PAIR_LOOP(minloc_float_float, float_float, b.value < a.value);
PAIR_LOOP(minloc_double_double, double_double, b.value < a.value);
PAIR_LOOP(minloc_short_int, short_int, b.value < a.value);
PAIR_LOOP(minloc_float_int, float_int, b.value < a.value);
PAIR_LOOP(minloc_double_int, double_int, b.value < a.value);
PAIR_LOOP(minloc_long_int, long_int, b.value < a.value);
PAIR_LOOP(minloc_long_double_int, long_double_int, b.value < a.value);

/* The values are Blue Gene/Q's. */
enum token {
	COPY,
	NOOP,
	MAX,
	MIN,
	SUM,
	PROD,
	LAND,
	LOR,
	LXOR,
	BAND,
	BOR,
	BXOR,
	MAXLOC,
	MINLOC,
};

_Static_assert(MINLOC + 1 == NR_DATA_FUNCTIONS, "a token for each data function");

pami_data_function PAMI_DATA_COPY = (pami_data_function)COPY;
pami_data_function PAMI_DATA_NOOP = (pami_data_function)NOOP;
pami_data_function PAMI_DATA_MAX = (pami_data_function)MAX;
pami_data_function PAMI_DATA_MIN = (pami_data_function)MIN;
pami_data_function PAMI_DATA_SUM = (pami_data_function)SUM;
pami_data_function PAMI_DATA_PROD = (pami_data_function)PROD;
pami_data_function PAMI_DATA_LAND = (pami_data_function)LAND;
pami_data_function PAMI_DATA_LOR = (pami_data_function)LOR;
pami_data_function PAMI_DATA_LXOR = (pami_data_function)LXOR;
pami_data_function PAMI_DATA_BAND = (pami_data_function)BAND;
pami_data_function PAMI_DATA_BOR = (pami_data_function)BOR;
pami_data_function PAMI_DATA_BXOR = (pami_data_function)BXOR;
pami_data_function PAMI_DATA_MAXLOC = (pami_data_function)MAXLOC;
pami_data_function PAMI_DATA_MINLOC = (pami_data_function)MINLOC;

const char *data_function_name(pami_data_function fn)
{
	static const char *const names[NR_DATA_FUNCTIONS] = {
		[COPY] = "PAMI_DATA_COPY",
		[NOOP] = "PAMI_DATA_NOOP",
		[MAX] = "PAMI_DATA_MAX",
		[MIN] = "PAMI_DATA_MIN",
		[SUM] = "PAMI_DATA_SUM",
		[PROD] = "PAMI_DATA_PROD",
		[LAND] = "PAMI_DATA_LAND",
		[LOR] = "PAMI_DATA_LOR",
		[LXOR] = "PAMI_DATA_LXOR",
		[BAND] = "PAMI_DATA_BAND",
		[BOR] = "PAMI_DATA_BOR",
		[BXOR] = "PAMI_DATA_BXOR",
		[MAXLOC] = "PAMI_DATA_MAXLOC",
		[MINLOC] = "PAMI_DATA_MINLOC",
	};

	return data_function_is_predefined(fn) ? names[(uintptr_t)fn] : "a user's data function";
}

#define BITWISE [BAND] = band, [BOR] = bor, [BXOR] = bxor

#define FUNCTIONS(...) \
	((const pami_data_function[NR_DATA_FUNCTIONS]){ [COPY] = copy, [NOOP] = noop, __VA_ARGS__ })

#define TYPE(index, handle, c_type, type_class, ...) \
	[index] = { \
		.size = sizeof(c_type), .extent = sizeof(c_type), .atom = sizeof(c_type), \
		.class = (type_class), .element = &predefined_types[index], .name = #handle, \
		.combine = FUNCTIONS(__VA_ARGS__), \
	}

const struct pami_type mixed_element = {
	.size = 1,
	.name = "mixed elements",
	.combine = FUNCTIONS(),
};

const struct pami_type predefined_types[NR_PREDEFINED_TYPES] = {
	TYPE(0, PAMI_TYPE_BYTE, unsigned char, TYPE_CLASS_BYTE,
		[MAX] = max_u8, [MIN] = min_u8, [SUM] = sum_u8, [PROD] = prod_u8,
		[LAND] = land_u8, [LOR] = lor_u8, [LXOR] = lxor_u8, BITWISE),
	TYPE(1, PAMI_TYPE_SIGNED_CHAR, signed char, TYPE_CLASS_INTEGER,
		[MAX] = max_s8, [MIN] = min_s8, [SUM] = sum_u8, [PROD] = prod_u8,
		[LAND] = land_u8, [LOR] = lor_u8, [LXOR] = lxor_u8, BITWISE),
	TYPE(2, PAMI_TYPE_UNSIGNED_CHAR, unsigned char, TYPE_CLASS_INTEGER,
		[MAX] = max_u8, [MIN] = min_u8, [SUM] = sum_u8, [PROD] = prod_u8,
		[LAND] = land_u8, [LOR] = lor_u8, [LXOR] = lxor_u8, BITWISE),
	TYPE(3, PAMI_TYPE_SIGNED_SHORT, short, TYPE_CLASS_INTEGER,
		[MAX] = max_s16, [MIN] = min_s16, [SUM] = sum_u16, [PROD] = prod_u16,
		[LAND] = land_u16, [LOR] = lor_u16, [LXOR] = lxor_u16, BITWISE),
	TYPE(4, PAMI_TYPE_UNSIGNED_SHORT, unsigned short, TYPE_CLASS_INTEGER,
		[MAX] = max_u16, [MIN] = min_u16, [SUM] = sum_u16, [PROD] = prod_u16,
		[LAND] = land_u16, [LOR] = lor_u16, [LXOR] = lxor_u16, BITWISE),
	TYPE(5, PAMI_TYPE_SIGNED_INT, int, TYPE_CLASS_INTEGER,
		[MAX] = max_s32, [MIN] = min_s32, [SUM] = sum_u32, [PROD] = prod_u32,
		[LAND] = land_u32, [LOR] = lor_u32, [LXOR] = lxor_u32, BITWISE),
	TYPE(6, PAMI_TYPE_UNSIGNED_INT, unsigned int, TYPE_CLASS_INTEGER,
		[MAX] = max_u32, [MIN] = min_u32, [SUM] = sum_u32, [PROD] = prod_u32,
		[LAND] = land_u32, [LOR] = lor_u32, [LXOR] = lxor_u32, BITWISE),
	TYPE(7, PAMI_TYPE_SIGNED_LONG, long, TYPE_CLASS_INTEGER,
		[MAX] = max_s64, [MIN] = min_s64, [SUM] = sum_u64, [PROD] = prod_u64,
		[LAND] = land_u64, [LOR] = lor_u64, [LXOR] = lxor_u64, BITWISE),
	TYPE(8, PAMI_TYPE_UNSIGNED_LONG, unsigned long, TYPE_CLASS_INTEGER,
		[MAX] = max_u64, [MIN] = min_u64, [SUM] = sum_u64, [PROD] = prod_u64,
		[LAND] = land_u64, [LOR] = lor_u64, [LXOR] = lxor_u64, BITWISE),
	TYPE(9, PAMI_TYPE_SIGNED_LONG_LONG, long long, TYPE_CLASS_INTEGER,
		[MAX] = max_s64, [MIN] = min_s64, [SUM] = sum_u64, [PROD] = prod_u64,
		[LAND] = land_u64, [LOR] = lor_u64, [LXOR] = lxor_u64, BITWISE),
	TYPE(10, PAMI_TYPE_UNSIGNED_LONG_LONG, unsigned long long, TYPE_CLASS_INTEGER,
		[MAX] = max_u64, [MIN] = min_u64, [SUM] = sum_u64, [PROD] = prod_u64,
		[LAND] = land_u64, [LOR] = lor_u64, [LXOR] = lxor_u64, BITWISE),
	TYPE(11, PAMI_TYPE_FLOAT, float, TYPE_CLASS_REAL,
		[MAX] = max_float, [MIN] = min_float, [SUM] = sum_float, [PROD] = prod_float),
	TYPE(12, PAMI_TYPE_DOUBLE, double, TYPE_CLASS_REAL,
		[MAX] = max_double, [MIN] = min_double, [SUM] = sum_double, [PROD] = prod_double),
	TYPE(13, PAMI_TYPE_LONG_DOUBLE, long double, TYPE_CLASS_REAL,
		[MAX] = max_long_double, [MIN] = min_long_double,
		[SUM] = sum_long_double, [PROD] = prod_long_double),
	TYPE(14, PAMI_TYPE_LOGICAL1, uint8_t, TYPE_CLASS_LOGICAL,
		[LAND] = land_u8, [LOR] = lor_u8, [LXOR] = lxor_u8),
	TYPE(15, PAMI_TYPE_LOGICAL2, uint16_t, TYPE_CLASS_LOGICAL,
		[LAND] = land_u16, [LOR] = lor_u16, [LXOR] = lxor_u16),
	TYPE(16, PAMI_TYPE_LOGICAL4, uint32_t, TYPE_CLASS_LOGICAL,
		[LAND] = land_u32, [LOR] = lor_u32, [LXOR] = lxor_u32),
	TYPE(17, PAMI_TYPE_LOGICAL8, uint64_t, TYPE_CLASS_LOGICAL,
		[LAND] = land_u64, [LOR] = lor_u64, [LXOR] = lxor_u64),
	TYPE(18, PAMI_TYPE_SINGLE_COMPLEX, float _Complex, TYPE_CLASS_COMPLEX,
		[SUM] = sum_float, [PROD] = prod_float_complex),
	TYPE(19, PAMI_TYPE_DOUBLE_COMPLEX, double _Complex, TYPE_CLASS_COMPLEX,
		[SUM] = sum_double, [PROD] = prod_double_complex),
	TYPE(20, PAMI_TYPE_LOC_2INT, struct int_int, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_int_int, [MINLOC] = minloc_int_int),
	TYPE(21, PAMI_TYPE_LOC_2FLOAT, struct float_float, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_float_float, [MINLOC] = minloc_float_float),
	TYPE(22, PAMI_TYPE_LOC_2DOUBLE, struct double_double, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_double_double, [MINLOC] = minloc_double_double),
	TYPE(23, PAMI_TYPE_LOC_SHORT_INT, struct short_int, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_short_int, [MINLOC] = minloc_short_int),
	TYPE(24, PAMI_TYPE_LOC_FLOAT_INT, struct float_int, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_float_int, [MINLOC] = minloc_float_int),
	TYPE(25, PAMI_TYPE_LOC_DOUBLE_INT, struct double_int, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_double_int, [MINLOC] = minloc_double_int),
	TYPE(26, PAMI_TYPE_LOC_LONG_INT, struct long_int, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_long_int, [MINLOC] = minloc_long_int),
	TYPE(27, PAMI_TYPE_LOC_LONGDOUBLE_INT, struct long_double_int, TYPE_CLASS_PAIR,
		[MAXLOC] = maxloc_long_double_int, [MINLOC] = minloc_long_double_int),
};

pami_type_t PAMI_TYPE_BYTE = (pami_type_t)&predefined_types[0];
pami_type_t PAMI_TYPE_SIGNED_CHAR = (pami_type_t)&predefined_types[1];
pami_type_t PAMI_TYPE_UNSIGNED_CHAR = (pami_type_t)&predefined_types[2];
pami_type_t PAMI_TYPE_SIGNED_SHORT = (pami_type_t)&predefined_types[3];
pami_type_t PAMI_TYPE_UNSIGNED_SHORT = (pami_type_t)&predefined_types[4];
pami_type_t PAMI_TYPE_SIGNED_INT = (pami_type_t)&predefined_types[5];
pami_type_t PAMI_TYPE_UNSIGNED_INT = (pami_type_t)&predefined_types[6];
pami_type_t PAMI_TYPE_SIGNED_LONG = (pami_type_t)&predefined_types[7];
pami_type_t PAMI_TYPE_UNSIGNED_LONG = (pami_type_t)&predefined_types[8];
pami_type_t PAMI_TYPE_SIGNED_LONG_LONG = (pami_type_t)&predefined_types[9];
pami_type_t PAMI_TYPE_UNSIGNED_LONG_LONG = (pami_type_t)&predefined_types[10];
pami_type_t PAMI_TYPE_FLOAT = (pami_type_t)&predefined_types[11];
pami_type_t PAMI_TYPE_DOUBLE = (pami_type_t)&predefined_types[12];
pami_type_t PAMI_TYPE_LONG_DOUBLE = (pami_type_t)&predefined_types[13];
pami_type_t PAMI_TYPE_LOGICAL1 = (pami_type_t)&predefined_types[14];
pami_type_t PAMI_TYPE_LOGICAL2 = (pami_type_t)&predefined_types[15];
pami_type_t PAMI_TYPE_LOGICAL4 = (pami_type_t)&predefined_types[16];
pami_type_t PAMI_TYPE_LOGICAL8 = (pami_type_t)&predefined_types[17];
pami_type_t PAMI_TYPE_SINGLE_COMPLEX = (pami_type_t)&predefined_types[18];
pami_type_t PAMI_TYPE_DOUBLE_COMPLEX = (pami_type_t)&predefined_types[19];
pami_type_t PAMI_TYPE_LOC_2INT = (pami_type_t)&predefined_types[20];
pami_type_t PAMI_TYPE_LOC_2FLOAT = (pami_type_t)&predefined_types[21];
pami_type_t PAMI_TYPE_LOC_2DOUBLE = (pami_type_t)&predefined_types[22];
pami_type_t PAMI_TYPE_LOC_SHORT_INT = (pami_type_t)&predefined_types[23];
pami_type_t PAMI_TYPE_LOC_FLOAT_INT = (pami_type_t)&predefined_types[24];
pami_type_t PAMI_TYPE_LOC_DOUBLE_INT = (pami_type_t)&predefined_types[25];
pami_type_t PAMI_TYPE_LOC_LONG_INT = (pami_type_t)&predefined_types[26];
pami_type_t PAMI_TYPE_LOC_LONGDOUBLE_INT = (pami_type_t)&predefined_types[27];

pami_type_t PAMI_TYPE_NULL;

/* PAMI_TYPE_LOGICAL4's earlier name, which old programs declare for themselves. */
__attribute__((visibility("default")))
pami_type_t PAMI_TYPE_LOGICAL = (pami_type_t)&predefined_types[16];
