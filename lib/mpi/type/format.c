// SPDX-License-Identifier: MIT
/* The formats of named types, with arithmetic for those that PAMI lacks. */
#include "lib/mpi/type/format.h"

#include <string.h>

/* Defines a data function that sets each element a of the target to @result; b is the source's. */
#define LOOP(name, type, result)                                                 \
	static void name(void *target, void *source, size_t bytes, void *cookie) \
	{                                                                        \
		for (size_t at = 0; at < bytes; at += sizeof(type)) {            \
			type a, b;                                               \
                                                                                 \
			memcpy(&a, (char *)target + at, sizeof(a));              \
			memcpy(&b, (char *)source + at, sizeof(b));              \
			a = (result);                                            \
			memcpy((char *)target + at, &a, sizeof(a));              \
		}                                                                \
	}

LOOP(max_128, __int128, b > a ? b : a)
LOOP(min_128, __int128, b < a ? b : a)
LOOP(sum_128, unsigned __int128, a + b)
LOOP(prod_128, unsigned __int128, (a * b))
LOOP(land_128, unsigned __int128, (a && b))
LOOP(lor_128, unsigned __int128, a || b)
LOOP(lxor_128, unsigned __int128, !a != !b)
LOOP(band_128, unsigned __int128, (a & b))
LOOP(bor_128, unsigned __int128, a | b)
LOOP(bxor_128, unsigned __int128, a ^ b)

LOOP(max_quad, quad, b > a ? b : a)
LOOP(min_quad, quad, b < a ? b : a)
LOOP(sum_quad, quad, a + b)
LOOP(prod_quad, quad, (a * b))

LOOP(sum_long_double_complex, long double _Complex, a + b)
LOOP(prod_long_double_complex, long double _Complex, (a * b))

struct quad_complex {
	quad re, im;
};

LOOP(prod_quad_complex, struct quad_complex,
     ((struct quad_complex){ a.re * b.re - a.im * b.im, (a.re * b.im) + (a.im * b.re) }))

/*
 * Not every compiler has the two 16-bit formats, so they are computed as floats. A float has more
 * than twice their digits, and so rounding a sum or a product twice does no harm.
 */
union float_bits {
	float value;
	uint32_t bits;
};

#define FLOAT_SIGN     0x80000000U
#define FLOAT_INFINITY 0x7f800000U
#define HALF_SIGN      0x8000U
#define HALF_INFINITY  0x7c00U
#define HALF_NAN       0x7e00U
#define HALF_SHIFT     13		     /* how many more digits a float has */
#define HALF_REBIAS    ((127U - 15) << 23) /* the difference of the exponents' biases */
#define BFLOAT_NAN     0x7fc0U

static float float_of(uint32_t bits)
{
	return (union float_bits){ .bits = bits }.value;
}

static uint32_t bits_of(float value)
{
	return (union float_bits){ .value = value }.bits;
}

/* To the nearest, and a tie to the even. */
static uint32_t round_off(uint32_t bits, unsigned int digits)
{
	return (bits + (1U << (digits - 1)) - 1 + (bits >> digits & 1)) >> digits;
}

static float from_half(uint16_t half)
{
	uint32_t magnitude = half & ~HALF_SIGN;
	float value;

	if (magnitude >= HALF_INFINITY)
		value = float_of(magnitude << HALF_SHIFT | FLOAT_INFINITY);
	else if (magnitude & HALF_INFINITY)
		value = float_of((magnitude << HALF_SHIFT) + HALF_REBIAS);
	else
		value = (float)magnitude * 0x1p-24F;
	return half & HALF_SIGN ? -value : value;
}

static uint16_t to_half(float value)
{
	uint32_t magnitude = bits_of(value) & ~FLOAT_SIGN, sign = bits_of(value) >> 16 & HALF_SIGN;

	if (magnitude > FLOAT_INFINITY)
		return sign | HALF_NAN;
	if (float_of(magnitude) >= 0x1p16F)
		return sign | HALF_INFINITY;
	if (float_of(magnitude) >= 0x1p-14F)
		return sign | round_off(magnitude - HALF_REBIAS, HALF_SHIFT);
	/* Next to 0.5 floats are as far apart as subnormal halves are, so the addition rounds. */
	return sign | (bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F));
}

static float from_bfloat(uint16_t bfloat)
{
	return float_of((uint32_t)bfloat << 16);
}

static uint16_t to_bfloat(float value)
{
	return __builtin_isnan(value) ? BFLOAT_NAN : round_off(bits_of(value), 16);
}

LOOP(max_half, uint16_t, from_half(b) > from_half(a) ? b : a)
LOOP(min_half, uint16_t, from_half(b) < from_half(a) ? b : a)
LOOP(sum_half, uint16_t, to_half(from_half(a) + from_half(b)))
LOOP(prod_half, uint16_t, to_half(from_half(a) * from_half(b)))

LOOP(max_bfloat, uint16_t, from_bfloat(b) > from_bfloat(a) ? b : a)
LOOP(min_bfloat, uint16_t, from_bfloat(b) < from_bfloat(a) ? b : a)
LOOP(sum_bfloat, uint16_t, to_bfloat(from_bfloat(a) + from_bfloat(b)))
LOOP(prod_bfloat, uint16_t, to_bfloat(from_bfloat(a) * from_bfloat(b)))

struct half_complex {
	uint16_t re, im;
};

static struct half_complex multiply_halves(struct half_complex a, struct half_complex b)
{
	return (struct half_complex){
		to_half(from_half(a.re) * from_half(b.re) - from_half(a.im) * from_half(b.im)),
		to_half(from_half(a.re) * from_half(b.im) + from_half(a.im) * from_half(b.re)),
	};
}

LOOP(prod_half_complex, struct half_complex, multiply_halves(a, b))

#define BIT(op)	   (1 << OP_##op)
#define ORDER	   (BIT(MPI_MAX) | BIT(MPI_MIN))
#define ARITHMETIC (BIT(MPI_SUM) | BIT(MPI_PROD))
#define LOGIC	   (BIT(MPI_LAND) | BIT(MPI_LOR) | BIT(MPI_LXOR))
#define BITWISE	   (BIT(MPI_BAND) | BIT(MPI_BOR) | BIT(MPI_BXOR))
#define LOCATION   (BIT(MPI_MAXLOC) | BIT(MPI_MINLOC))
#define REAL	   (ORDER | ARITHMETIC)
#define INTEGER	   (REAL | LOGIC | BITWISE)

#define OWN(op, function) .own[OP_##op] = (function)

const struct format formats[NR_FORMATS] = {
	[FORMAT_OPAQUE] = { .pami = &PAMI_TYPE_BYTE },
	[FORMAT_BYTE] = { &PAMI_TYPE_BYTE, .ops = BITWISE },
	[FORMAT_INT8] = { &PAMI_TYPE_SIGNED_CHAR, .ops = INTEGER, .is_signed = true },
	[FORMAT_INT16] = { &PAMI_TYPE_SIGNED_SHORT, .ops = INTEGER, .is_signed = true },
	[FORMAT_INT32] = { &PAMI_TYPE_SIGNED_INT, .ops = INTEGER, .is_signed = true },
	[FORMAT_INT64] = { &PAMI_TYPE_SIGNED_LONG, .ops = INTEGER, .is_signed = true },
	[FORMAT_INT128] = { NULL, .ops = INTEGER, .is_signed = true,
		OWN(MPI_MAX, max_128), OWN(MPI_MIN, min_128),
		OWN(MPI_SUM, sum_128), OWN(MPI_PROD, prod_128),
		OWN(MPI_LAND, land_128), OWN(MPI_LOR, lor_128), OWN(MPI_LXOR, lxor_128),
		OWN(MPI_BAND, band_128), OWN(MPI_BOR, bor_128), OWN(MPI_BXOR, bxor_128) },
	[FORMAT_UINT8] = { &PAMI_TYPE_UNSIGNED_CHAR, .ops = INTEGER },
	[FORMAT_UINT16] = { &PAMI_TYPE_UNSIGNED_SHORT, .ops = INTEGER },
	[FORMAT_UINT32] = { &PAMI_TYPE_UNSIGNED_INT, .ops = INTEGER },
	[FORMAT_UINT64] = { &PAMI_TYPE_UNSIGNED_LONG, .ops = INTEGER },
	[FORMAT_WIDE_CHAR] = { .pami = &PAMI_TYPE_UNSIGNED_INT },
	[FORMAT_LOGICAL8] = { &PAMI_TYPE_LOGICAL1, .ops = LOGIC },
	[FORMAT_LOGICAL16] = { &PAMI_TYPE_LOGICAL2, .ops = LOGIC },
	[FORMAT_LOGICAL32] = { &PAMI_TYPE_LOGICAL4, .ops = LOGIC },
	[FORMAT_LOGICAL64] = { &PAMI_TYPE_LOGICAL8, .ops = LOGIC },
	[FORMAT_LOGICAL128] = { NULL, .ops = LOGIC,
		OWN(MPI_LAND, land_128), OWN(MPI_LOR, lor_128), OWN(MPI_LXOR, lxor_128) },
	[FORMAT_HALF] = { NULL, .ops = REAL,
		OWN(MPI_MAX, max_half), OWN(MPI_MIN, min_half),
		OWN(MPI_SUM, sum_half), OWN(MPI_PROD, prod_half) },
	[FORMAT_BFLOAT] = { NULL, .ops = REAL,
		OWN(MPI_MAX, max_bfloat), OWN(MPI_MIN, min_bfloat),
		OWN(MPI_SUM, sum_bfloat), OWN(MPI_PROD, prod_bfloat) },
	[FORMAT_FLOAT] = { &PAMI_TYPE_FLOAT, .ops = REAL },
	[FORMAT_DOUBLE] = { &PAMI_TYPE_DOUBLE, .ops = REAL },
	[FORMAT_LONG_DOUBLE] = { &PAMI_TYPE_LONG_DOUBLE, .ops = REAL, .is_long_double = true },
	[FORMAT_QUAD] = { NULL, .ops = REAL,
		OWN(MPI_MAX, max_quad), OWN(MPI_MIN, min_quad),
		OWN(MPI_SUM, sum_quad), OWN(MPI_PROD, prod_quad) },
	[FORMAT_HALF_COMPLEX] = { NULL, .ops = ARITHMETIC, .is_complex = true,
		OWN(MPI_SUM, sum_half), OWN(MPI_PROD, prod_half_complex) },
	[FORMAT_FLOAT_COMPLEX] = { &PAMI_TYPE_SINGLE_COMPLEX, .ops = ARITHMETIC, .is_complex = true },
	[FORMAT_DOUBLE_COMPLEX] = { &PAMI_TYPE_DOUBLE_COMPLEX, .ops = ARITHMETIC, .is_complex = true },
	[FORMAT_LONG_DOUBLE_COMPLEX] = { NULL, .ops = ARITHMETIC,
		.is_complex = true, .is_long_double = true,
		OWN(MPI_SUM, sum_long_double_complex), OWN(MPI_PROD, prod_long_double_complex) },
	[FORMAT_QUAD_COMPLEX] = { NULL, .ops = ARITHMETIC, .is_complex = true,
		OWN(MPI_SUM, sum_quad), OWN(MPI_PROD, prod_quad_complex) },
	[FORMAT_INT_INT] = { &PAMI_TYPE_LOC_2INT, .ops = LOCATION },
	[FORMAT_FLOAT_FLOAT] = { &PAMI_TYPE_LOC_2FLOAT, .ops = LOCATION },
	[FORMAT_DOUBLE_DOUBLE] = { &PAMI_TYPE_LOC_2DOUBLE, .ops = LOCATION },
	[FORMAT_SHORT_INT] = { &PAMI_TYPE_LOC_SHORT_INT, .ops = LOCATION },
	[FORMAT_LONG_INT] = { &PAMI_TYPE_LOC_LONG_INT, .ops = LOCATION },
	[FORMAT_FLOAT_INT] = { &PAMI_TYPE_LOC_FLOAT_INT, .ops = LOCATION },
	[FORMAT_DOUBLE_INT] = { &PAMI_TYPE_LOC_DOUBLE_INT, .ops = LOCATION },
	[FORMAT_LONG_DOUBLE_INT] = { &PAMI_TYPE_LOC_LONGDOUBLE_INT, .ops = LOCATION },
};
