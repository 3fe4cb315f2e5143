// SPDX-License-Identifier: MIT
#include "lib/pami/type/kernels.h"

#include <string.h>

#include "lib/pami/type/float16.h"

/*
 * At -O2, gcc vectorises no loop that needs a remainder or a check for overlap. A loop of one vector
 * is also so short that its speed would depend on where the linker puts it.
 */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic", "align-loops=64")
#endif

/* The dynamic loader picks the clone, and does so before a sanitizer's runtime is ready. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define CLONE_PER_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CLONE_PER_CPU
#endif

/* Defines a data function that sets each element a of the target to @result; b is the source's. */
#define LOOP(name, type, result, declarations)                                    \
	static void name(void *target, void *source, size_t bytes, void *cookie)  \
	{                                                                         \
		struct __attribute__((packed, may_alias)) unaligned {             \
			type value;                                               \
		};                                                                \
		struct unaligned *to = target, *from = source;                    \
		declarations;                                                     \
                                                                                  \
		for (size_t i = 0; i < bytes / sizeof(type); i++) {               \
			type a = to[i].value, b = from[i].value;                  \
                                                                                  \
			to[i].value = (type)(result);                             \
		}                                                                 \
	}

#define SCALAR_LOOP(name, type, result) LOOP(name, type, result, )
#define VECTOR_LOOP(name, type, result) CLONE_PER_CPU SCALAR_LOOP(name, type, result)

/* As SCALAR_LOOP for ARMCI, whose scale is the cookie. A clone would fuse the multiply and add. */
#define SCALED_LOOP(name, type, result) \
	LOOP(name, type, result, type scale = ((struct unaligned *)cookie)->value)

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

/* PAMI has no type for the elements from here on, which are MPI's. */
SCALAR_LOOP(max_s128, __int128, b > a ? b : a);
SCALAR_LOOP(min_s128, __int128, b < a ? b : a);
SCALAR_LOOP(sum_u128, unsigned __int128, a + b);
SCALAR_LOOP(prod_u128, unsigned __int128, (a * b));
SCALAR_LOOP(land_u128, unsigned __int128, (a && b));
SCALAR_LOOP(lor_u128, unsigned __int128, a || b);
SCALAR_LOOP(lxor_u128, unsigned __int128, !a != !b);

SCALAR_LOOP(max_quad, quad, b > a ? b : a);
SCALAR_LOOP(min_quad, quad, b < a ? b : a);
SCALAR_LOOP(sum_quad, quad, a + b);
SCALAR_LOOP(prod_quad, quad, (a * b));

SCALAR_LOOP(prod_long_double_complex, long double _Complex, (a * b));

struct quad_complex {
	quad re, im;
};

SCALAR_LOOP(prod_quad_complex, struct quad_complex,
	    ((struct quad_complex){ a.re * b.re - a.im * b.im, (a.re * b.im) + (a.im * b.re) }));

SCALAR_LOOP(max_half, uint16_t, from_half(b) > from_half(a) ? b : a);
SCALAR_LOOP(min_half, uint16_t, from_half(b) < from_half(a) ? b : a);
SCALAR_LOOP(sum_half, uint16_t, to_half(from_half(a) + from_half(b)));
SCALAR_LOOP(prod_half, uint16_t, to_half(from_half(a) * from_half(b)));

SCALAR_LOOP(max_bfloat, uint16_t, from_bfloat(b) > from_bfloat(a) ? b : a);
SCALAR_LOOP(min_bfloat, uint16_t, from_bfloat(b) < from_bfloat(a) ? b : a);
SCALAR_LOOP(sum_bfloat, uint16_t, to_bfloat(from_bfloat(a) + from_bfloat(b)));
SCALAR_LOOP(prod_bfloat, uint16_t, to_bfloat(from_bfloat(a) * from_bfloat(b)));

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

SCALAR_LOOP(prod_half_complex, struct half_complex, multiply_halves(a, b));

SCALED_LOOP(add_scaled_u32, uint32_t, a + scale * b);
SCALED_LOOP(add_scaled_u64, uint64_t, a + scale * b);
SCALED_LOOP(add_scaled_float, float, a + scale * b);
SCALED_LOOP(add_scaled_double, double, a + scale * b);

/* The complex product is written out: C's own calls a function to handle infinities. */
#define PRODUCT(x, y)                                                       \
	__builtin_complex(__real__(x) * __real__(y) - __imag__(x) * __imag__(y), \
			  __real__(x) * __imag__(y) + __imag__(x) * __real__(y))

SCALED_LOOP(add_scaled_float_complex, float _Complex, a + PRODUCT(scale, b));
SCALED_LOOP(add_scaled_double_complex, double _Complex, a + PRODUCT(scale, b));

#define ROW(...)	 { [KERNEL_COPY] = copy, [KERNEL_NOOP] = noop, __VA_ARGS__ }
#define ORDER(name)	 [KERNEL_MAX] = max_##name, [KERNEL_MIN] = min_##name
#define ARITHMETIC(name) [KERNEL_SUM] = sum_##name, [KERNEL_PROD] = prod_##name
#define COMPLEX(part)	 [KERNEL_SUM] = sum_##part, [KERNEL_PROD] = prod_##part##_complex
#define LOCATION(pair)	 [KERNEL_MAXLOC] = maxloc_##pair, [KERNEL_MINLOC] = minloc_##pair
#define LOGIC(name) \
	[KERNEL_LAND] = land_##name, [KERNEL_LOR] = lor_##name, [KERNEL_LXOR] = lxor_##name
#define INTEGER(name) \
	ARITHMETIC(name), LOGIC(name), [KERNEL_BAND] = band, [KERNEL_BOR] = bor, [KERNEL_BXOR] = bxor

const pami_data_function softmu_kernels[NR_ELEMENTS][NR_KERNELS] = {
	[ELEMENT_MIXED] = ROW(),
	[ELEMENT_U8] = ROW(ORDER(u8), INTEGER(u8)),
	[ELEMENT_S8] = ROW(ORDER(s8), INTEGER(u8)),
	[ELEMENT_U16] = ROW(ORDER(u16), INTEGER(u16)),
	[ELEMENT_S16] = ROW(ORDER(s16), INTEGER(u16)),
	[ELEMENT_U32] = ROW(ORDER(u32), INTEGER(u32)),
	[ELEMENT_S32] = ROW(ORDER(s32), INTEGER(u32), [KERNEL_ADD_SCALED] = add_scaled_u32),
	[ELEMENT_U64] = ROW(ORDER(u64), INTEGER(u64)),
	[ELEMENT_S64] = ROW(ORDER(s64), INTEGER(u64), [KERNEL_ADD_SCALED] = add_scaled_u64),
	[ELEMENT_S128] = ROW(ORDER(s128), INTEGER(u128)),
	[ELEMENT_LOGICAL8] = ROW(LOGIC(u8)),
	[ELEMENT_LOGICAL16] = ROW(LOGIC(u16)),
	[ELEMENT_LOGICAL32] = ROW(LOGIC(u32)),
	[ELEMENT_LOGICAL64] = ROW(LOGIC(u64)),
	[ELEMENT_LOGICAL128] = ROW(LOGIC(u128)),
	[ELEMENT_HALF] = ROW(ORDER(half), ARITHMETIC(half)),
	[ELEMENT_BFLOAT] = ROW(ORDER(bfloat), ARITHMETIC(bfloat)),
	[ELEMENT_FLOAT] = ROW(ORDER(float), ARITHMETIC(float), [KERNEL_ADD_SCALED] = add_scaled_float),
	[ELEMENT_DOUBLE] = ROW(ORDER(double), ARITHMETIC(double), [KERNEL_ADD_SCALED] = add_scaled_double),
	[ELEMENT_LONG_DOUBLE] = ROW(ORDER(long_double), ARITHMETIC(long_double)),
	[ELEMENT_QUAD] = ROW(ORDER(quad), ARITHMETIC(quad)),
	[ELEMENT_HALF_COMPLEX] = ROW(COMPLEX(half)),
	[ELEMENT_FLOAT_COMPLEX] = ROW(COMPLEX(float), [KERNEL_ADD_SCALED] = add_scaled_float_complex),
	[ELEMENT_DOUBLE_COMPLEX] = ROW(COMPLEX(double), [KERNEL_ADD_SCALED] = add_scaled_double_complex),
	[ELEMENT_LONG_DOUBLE_COMPLEX] = ROW(COMPLEX(long_double)),
	[ELEMENT_QUAD_COMPLEX] = ROW(COMPLEX(quad)),
	[ELEMENT_INT_INT] = ROW(LOCATION(int_int)),
	[ELEMENT_FLOAT_FLOAT] = ROW(LOCATION(float_float)),
	[ELEMENT_DOUBLE_DOUBLE] = ROW(LOCATION(double_double)),
	[ELEMENT_SHORT_INT] = ROW(LOCATION(short_int)),
	[ELEMENT_FLOAT_INT] = ROW(LOCATION(float_int)),
	[ELEMENT_DOUBLE_INT] = ROW(LOCATION(double_int)),
	[ELEMENT_LONG_INT] = ROW(LOCATION(long_int)),
	[ELEMENT_LONG_DOUBLE_INT] = ROW(LOCATION(long_double_int)),
};
