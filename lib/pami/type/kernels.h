/* SPDX-License-Identifier: MIT */
/* The reduction kernels of all three libraries: a loop for each element and operation. */
#ifndef LIB_PAMI_TYPE_KERNELS_H
#define LIB_PAMI_TYPE_KERNELS_H

#include <float.h>
#include <pami.h>

/* IEEE binary128. */
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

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

enum kernel_element {
	ELEMENT_MIXED, /* of a type that was built from several */
	ELEMENT_U8,
	ELEMENT_S8,
	ELEMENT_U16,
	ELEMENT_S16,
	ELEMENT_U32,
	ELEMENT_S32,
	ELEMENT_U64,
	ELEMENT_S64,
	ELEMENT_S128,
	ELEMENT_LOGICAL8,
	ELEMENT_LOGICAL16,
	ELEMENT_LOGICAL32,
	ELEMENT_LOGICAL64,
	ELEMENT_LOGICAL128,
	ELEMENT_HALF,
	ELEMENT_BFLOAT,
	ELEMENT_FLOAT,
	ELEMENT_DOUBLE,
	ELEMENT_LONG_DOUBLE,
	ELEMENT_QUAD,
	ELEMENT_HALF_COMPLEX,
	ELEMENT_FLOAT_COMPLEX,
	ELEMENT_DOUBLE_COMPLEX,
	ELEMENT_LONG_DOUBLE_COMPLEX,
	ELEMENT_QUAD_COMPLEX,
	ELEMENT_INT_INT,
	ELEMENT_FLOAT_FLOAT,
	ELEMENT_DOUBLE_DOUBLE,
	ELEMENT_SHORT_INT,
	ELEMENT_FLOAT_INT,
	ELEMENT_DOUBLE_INT,
	ELEMENT_LONG_INT,
	ELEMENT_LONG_DOUBLE_INT,
	NR_ELEMENTS,
};

/* All but the last are also the values of the PAMI_DATA_ tokens, as on Blue Gene/Q. */
enum kernel_op {
	KERNEL_COPY,
	KERNEL_NOOP,
	KERNEL_MAX,
	KERNEL_MIN,
	KERNEL_SUM,
	KERNEL_PROD,
	KERNEL_LAND,
	KERNEL_LOR,
	KERNEL_LXOR,
	KERNEL_BAND,
	KERNEL_BOR,
	KERNEL_BXOR,
	KERNEL_MAXLOC,
	KERNEL_MINLOC,
	KERNEL_ADD_SCALED, /* the cookie points to an element that multiplies the source */
	NR_KERNELS,
};

/* An entry is NULL where the operation does not apply. A kernel takes data at any alignment. */
extern const pami_data_function softmu_kernels[NR_ELEMENTS][NR_KERNELS]
	__attribute__((visibility("default")));

#endif
