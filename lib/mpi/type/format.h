/* SPDX-License-Identifier: MIT */
/* What a named type's bits mean, and what the predefined operations do with them. */
#ifndef LIB_MPI_TYPE_FORMAT_H
#define LIB_MPI_TYPE_FORMAT_H

#include <float.h>

#include "lib/mpi/type/op.h"
#include "lib/pami/type/kernels.h"

/* Debian's POWER has a pair of doubles for long double, and for Fortran's REAL*16 as well. */
#define LONG_DOUBLE_IS_PAIR (LDBL_MANT_DIG == 2 * DBL_MANT_DIG)

enum format_id {
	FORMAT_NONE,
	FORMAT_OPAQUE,
	FORMAT_BYTE,
	FORMAT_INT8,
	FORMAT_INT16,
	FORMAT_INT32,
	FORMAT_INT64,
	FORMAT_INT128,
	FORMAT_UINT8,
	FORMAT_UINT16,
	FORMAT_UINT32,
	FORMAT_UINT64,
	FORMAT_WIDE_CHAR,
	FORMAT_LOGICAL8,
	FORMAT_LOGICAL16,
	FORMAT_LOGICAL32,
	FORMAT_LOGICAL64,
	FORMAT_LOGICAL128,
	FORMAT_HALF,
	FORMAT_BFLOAT,
	FORMAT_FLOAT,
	FORMAT_DOUBLE,
	FORMAT_LONG_DOUBLE,
	FORMAT_QUAD,
	FORMAT_HALF_COMPLEX,
	FORMAT_FLOAT_COMPLEX,
	FORMAT_DOUBLE_COMPLEX,
	FORMAT_LONG_DOUBLE_COMPLEX,
	FORMAT_QUAD_COMPLEX,
	FORMAT_INT_INT,
	FORMAT_FLOAT_FLOAT,
	FORMAT_DOUBLE_DOUBLE,
	FORMAT_SHORT_INT,
	FORMAT_LONG_INT,
	FORMAT_FLOAT_INT,
	FORMAT_DOUBLE_INT,
	FORMAT_LONG_DOUBLE_INT,
	NR_FORMATS,
};

struct format {
	const pami_type_t *pami; /* NULL if PAMI has no such type */
	enum kernel_element element; /* and then this has the kernels */
	uint16_t ops;		 /* a bit for each named operation that applies */
	bool is_signed, is_complex, is_long_double;
};

extern const struct format formats[NR_FORMATS] __attribute__((visibility("hidden")));

/* op.c. Tables what each predefined operation is on @type, which is named and has a format. */
void combiners_add(const struct datatype *type);

#endif
