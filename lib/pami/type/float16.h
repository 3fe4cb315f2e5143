/* SPDX-License-Identifier: MIT */
/*
 * The two 16-bit floating-point formats. Not every compiler has them, so they are computed as
 * floats. A float has more than twice their digits, and so rounding a sum or a product twice does no
 * harm.
 */
#ifndef LIB_PAMI_TYPE_FLOAT16_H
#define LIB_PAMI_TYPE_FLOAT16_H

#include <stdint.h>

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

static inline float float_of(uint32_t bits)
{
	return (union float_bits){ .bits = bits }.value;
}

static inline uint32_t bits_of(float value)
{
	return (union float_bits){ .value = value }.bits;
}

/* To the nearest, and a tie to the even. */
static inline uint32_t round_off(uint32_t bits, unsigned int digits)
{
	return (bits + (1U << (digits - 1)) - 1 + (bits >> digits & 1)) >> digits;
}

static inline float from_half(uint16_t half)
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

static inline uint16_t to_half(float value)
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

static inline float from_bfloat(uint16_t bfloat)
{
	return float_of((uint32_t)bfloat << 16);
}

static inline uint16_t to_bfloat(float value)
{
	return __builtin_isnan(value) ? BFLOAT_NAN : round_off(bits_of(value), 16);
}

#endif
