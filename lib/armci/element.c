// SPDX-License-Identifier: MIT
/* The scaled addition for each element type of an accumulate. */
#include "lib/armci/transfer.h"

/* Integers are unsigned here, so that they wrap around as PAMI's do. */
typedef unsigned int any_int __attribute__((aligned(1)));
typedef unsigned long any_long __attribute__((aligned(1)));
typedef float any_float __attribute__((aligned(1)));
typedef double any_double __attribute__((aligned(1)));

#define ADD_SCALED(type)							\
	do {									\
		type factor = *(type *)scale;					\
										\
		for (size_t i = 0; i < bytes / sizeof(type); i++)		\
			((type *)to)[i] += factor * ((const type *)from)[i];	\
	} while (0)

/* The complex product is written out: C's own calls a function to handle infinities. */
#define ADD_SCALED_PAIRS(type)								\
	do {										\
		type re = ((type *)scale)[0], im = ((type *)scale)[1];			\
											\
		for (size_t i = 0; i < bytes / sizeof(type); i += 2) {			\
			type x = ((const type *)from)[i], y = ((const type *)from)[i + 1];	\
											\
			((type *)to)[i] += re * x - im * y;				\
			((type *)to)[i + 1] += re * y + im * x;				\
		}									\
	} while (0)

static void add_ints(void *to, const void *from, size_t bytes, void *scale)
{
	ADD_SCALED(any_int);
}

static void add_longs(void *to, const void *from, size_t bytes, void *scale)
{
	ADD_SCALED(any_long);
}

static void add_floats(void *to, const void *from, size_t bytes, void *scale)
{
	ADD_SCALED(any_float);
}

static void add_doubles(void *to, const void *from, size_t bytes, void *scale)
{
	ADD_SCALED(any_double);
}

static void add_float_pairs(void *to, const void *from, size_t bytes, void *scale)
{
	ADD_SCALED_PAIRS(any_float);
}

static void add_double_pairs(void *to, const void *from, size_t bytes, void *scale)
{
	ADD_SCALED_PAIRS(any_double);
}

static const int int_one = 1;
static const long long_one = 1;
static const float float_one[] = { 1, 0 };
static const double double_one[] = { 1, 0 };

static const struct element_type elements[] = {
	[ARMCI_ACC_INT] = { sizeof(int), &PAMI_TYPE_SIGNED_INT, add_ints, &int_one },
	[ARMCI_ACC_LNG] = { sizeof(long), &PAMI_TYPE_SIGNED_LONG, add_longs, &long_one },
	[ARMCI_ACC_FLT] = { sizeof(float), &PAMI_TYPE_FLOAT, add_floats, float_one },
	[ARMCI_ACC_DBL] = { sizeof(double), &PAMI_TYPE_DOUBLE, add_doubles, double_one },
	[ARMCI_ACC_CPL] = { 2 * sizeof(float), &PAMI_TYPE_SINGLE_COMPLEX, add_float_pairs, float_one },
	[ARMCI_ACC_DCP] = { 2 * sizeof(double), &PAMI_TYPE_DOUBLE_COMPLEX, add_double_pairs, double_one },
};

const struct element_type *element_of(int type)
{
	if (type < 0 || type >= (int)ARRAY_SIZE(elements))
		die("type is %d, which is no ARMCI_ACC_ constant", type);
	return &elements[type];
}
