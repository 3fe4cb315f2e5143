// SPDX-License-Identifier: MIT
/* Every predefined operation on every named type against plain C, and the program's own. */
#include <complex.h>
#include <float.h>
#include <math.h>

#include "lib/util/base.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/mpi_types.h"
#include "selftests/support/pattern.h"

#define COUNT 300 /* more pairs than the library stages at a time */

/* Fortran's REAL*16, which is long double unless that is x87's. */
#if LDBL_MANT_DIG == 64
typedef __float128 quad;
#else
typedef long double quad;
#endif

/* How a number is stored. The last three say which operations apply, too. */
enum coding { SIGNED, UNSIGNED, IEEE, BFLOAT, LONG_DOUBLE, LOGICAL, BITS, OPAQUE };
enum form { SCALAR, COMPLEX, WITH_INT, WITH_SAME };

static const struct family {
	enum coding coding;
	enum form form;
	MPI_Datatype types[24];
} families[] = {
	{ SIGNED,
	  SCALAR,
	  { MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T,
	    MPI_INT32_T, MPI_INT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER, MPI_INTEGER1,
	    MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16 } },
	{ (char)-1 < 0 ? SIGNED : UNSIGNED, SCALAR, { MPI_CHAR, MPI_CHARACTER } },
	{ UNSIGNED,
	  SCALAR,
	  { MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
	    MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T } },
	{ LOGICAL,
	  SCALAR,
	  { MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL, MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4,
	    MPI_LOGICAL8, MPI_LOGICAL16 } },
	{ BITS, SCALAR, { MPI_BYTE } },
	{ OPAQUE, SCALAR, { MPI_PACKED, MPI_WCHAR } },
	{ IEEE,
	  SCALAR,
	  { MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL2, MPI_REAL4, MPI_REAL8,
	    MPI_REAL16 } },
#ifndef MPI_ABI_VERSION /* these are MPICH's own */
	{ IEEE, SCALAR, { MPIX_C_FLOAT16 } },
	{ BFLOAT, SCALAR, { MPIX_BFLOAT16 } },
#endif
	{ LONG_DOUBLE, SCALAR, { MPI_LONG_DOUBLE } },
	{ IEEE,
	  COMPLEX,
	  { MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
	    MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX4, MPI_COMPLEX8,
	    MPI_COMPLEX16, MPI_COMPLEX32 } },
	{ LONG_DOUBLE, COMPLEX, { MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX } },
	{ SIGNED, WITH_INT, { MPI_SHORT_INT, MPI_2INT, MPI_2INTEGER, MPI_LONG_INT } },
	{ IEEE, WITH_INT, { MPI_FLOAT_INT, MPI_DOUBLE_INT } },
	{ LONG_DOUBLE, WITH_INT, { MPI_LONG_DOUBLE_INT } },
	{ IEEE, WITH_SAME, { MPI_2REAL, MPI_2DOUBLE_PRECISION } },
};

static const MPI_Op ops[] = {
	MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD, MPI_LAND, MPI_BAND, MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR,
	MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP,
};

static bool is_real(enum coding coding)
{
	return coding == IEEE || coding == BFLOAT || coding == LONG_DOUBLE;
}

static bool applies(MPI_Op op, const struct family *family)
{
	bool integer = family->coding == SIGNED || family->coding == UNSIGNED;

	if (family->form >= WITH_INT || (uintptr_t)op >= (uintptr_t)MPI_MINLOC)
		return family->form >= WITH_INT && (op == MPI_MINLOC || op == MPI_MAXLOC);
	if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR)
		return integer || family->coding == LOGICAL;
	if (op == MPI_BAND || op == MPI_BOR || op == MPI_BXOR)
		return integer || family->coding == BITS;
	return (integer || is_real(family->coding)) &&
	       (family->form == SCALAR || op == MPI_SUM || op == MPI_PROD);
}

/* What 16 bits mean, if @digits of them are the fraction. */
static double short_real(uint16_t bits, int digits)
{
	int top = 0x7fff >> digits, exponent = bits >> digits & top,
	    fraction = bits & ((1 << digits) - 1);
	double value = ldexp(exponent ? fraction + (1 << digits) : fraction,
			     (exponent ?: 1) - top / 2 - digits);

	if (exponent == top)
		value = fraction ? NAN : INFINITY;
	return bits & 0x8000 ? -value : value;
}

/* The nearest, by search; a tie goes to the even. Infinity stands for the next power of two. */
static uint16_t nearest_short_real(double value, int digits)
{
	int infinity = 0x7fff >> digits << digits, low = 0, high = infinity;
	double below, above;

	while (high - low > 1) {
		int middle = (low + high) / 2;

		*(short_real(middle, digits) <= fabs(value) ? &low : &high) = middle;
	}
	below = short_real(low, digits);
	above = high == infinity ? 2 * below - short_real(low - 1, digits) :
				   short_real(high, digits);
	if (2 * fabs(value) > below + above || (2 * fabs(value) == below + above && low % 2))
		low++;
	return low | (signbit(value) ? 0x8000 : 0);
}

struct field {
	enum coding coding;
	int offset, bytes;
};

union number {
	__int128 integer;
	uint16_t half;
	float single;
	double twice;
	long double extended;
	quad quadruple;
};

static void store(char *element, struct field field, __int128 value)
{
	union number number = { .integer = value };

	if (field.coding == LONG_DOUBLE)
		number.extended = (long double)value;
	else if (is_real(field.coding) && field.bytes == 2)
		number.half = nearest_short_real((double)value, field.coding == IEEE ? 10 : 7);
	else if (field.coding == IEEE && field.bytes == 4)
		number.single = (float)value;
	else if (field.coding == IEEE && field.bytes == 8)
		number.twice = (double)value;
	else if (field.coding == IEEE)
		number.quadruple = (quad)value;
	memcpy(element + field.offset, &number, field.bytes);
}

/* Integers are cut to their width. The reals of these tests are all whole. */
static __int128 load(const char *element, struct field field)
{
	union number number = { 0 };
	int spare = 128 - 8 * field.bytes;

	memcpy(&number, element + field.offset, field.bytes);
	if (field.coding == SIGNED)
		return (__int128)((unsigned __int128)number.integer << spare) >> spare;
	if (!is_real(field.coding))
		return number.integer;
	if (field.coding == LONG_DOUBLE)
		return (__int128)number.extended;
	if (field.bytes == 2)
		return (__int128)short_real(number.half, field.coding == IEEE ? 10 : 7);
	if (field.bytes == 16)
		return (__int128)number.quadruple;
	return (__int128)(field.bytes == 4 ? number.single : number.twice);
}

static __int128 random_value(struct rng *rng, const struct family *family)
{
	if (family->coding == LOGICAL || !rng_below(rng, 4))
		return rng_below(rng, 2);
	if (is_real(family->coding) || family->form != SCALAR)
		return (int)rng_below(rng, 21) - 10;
	return (__int128)((unsigned __int128)rng_next(rng) << 64 | rng_next(rng));
}

static __int128 scalar_result(MPI_Op op, __int128 a, __int128 b)
{
	switch ((uintptr_t)op) {
	case (uintptr_t)MPI_MAX:
		return a > b ? a : b;
	case (uintptr_t)MPI_MIN:
		return a < b ? a : b;
	case (uintptr_t)MPI_SUM:
		return (__int128)((unsigned __int128)a + b);
	case (uintptr_t)MPI_PROD:
		return (__int128)((unsigned __int128)a * b);
	case (uintptr_t)MPI_LAND:
		return a && b;
	case (uintptr_t)MPI_LOR:
		return a || b;
	case (uintptr_t)MPI_LXOR:
		return !a != !b;
	case (uintptr_t)MPI_BAND:
		return a & b;
	case (uintptr_t)MPI_BOR:
		return a | b;
	default:
		return a ^ b;
	}
}

/* Writes "in op inout" to @inout. A scalar's second field has no bytes. */
static void combine(MPI_Op op, const struct field *fields, const char *in, char *inout)
{
	bool two = fields[1].bytes;
	__int128 a = load(in, fields[0]), a2 = two ? load(in, fields[1]) : 0;
	__int128 b = load(inout, fields[0]), b2 = two ? load(inout, fields[1]) : 0;

	if (op == MPI_MINLOC || op == MPI_MAXLOC) {
		bool wins = a == b ? a2 < b2 : (a > b) == (op == MPI_MAXLOC);

		store(inout, fields[0], wins ? a : b);
		store(inout, fields[1], wins ? a2 : b2);
	} else if (two) {
		store(inout, fields[0], op == MPI_SUM ? a + b : a * b - a2 * b2);
		store(inout, fields[1], op == MPI_SUM ? a2 + b2 : a * b2 + a2 * b);
	} else {
		store(inout, fields[0], scalar_result(op, a, b));
	}
}

static int find_fields(const struct family *family, MPI_Datatype type, struct field *fields)
{
	MPI_Aint lb, extent;
	int bytes, first;

	MPI_Type_size(type, &bytes);
	MPI_Type_get_extent(type, &lb, &extent);
	first = family->form == SCALAR ? bytes : family->form == WITH_INT ? bytes - 4 : bytes / 2;
	fields[0] = (struct field){ family->coding, 0, first };
	fields[1] = (struct field){ family->form == WITH_INT ? SIGNED : family->coding,
				    (int)extent / 2, bytes - first };
	return (int)extent;
}

/* On elements in a row, or on every second one, whose gaps must stay as they are. */
static void check_operation(struct rng *rng, const struct family *family, MPI_Datatype type,
			    MPI_Op op, int stride)
{
	static _Alignas(16) char in[2 * 32 * COUNT], inout[sizeof(in)], expected[sizeof(in)];
	struct field fields[2];
	size_t extent = find_fields(family, type, fields), step = stride * extent;
	int nr_fields = fields[1].bytes ? 2 : 1;
	MPI_Datatype spread;

	pattern_fill(in, COUNT * step, rng_next(rng));
	pattern_fill(inout, COUNT * step, rng_next(rng));
	for (size_t at = 0; at < COUNT * step; at += step) {
		for (int i = 0; i < nr_fields; i++) {
			store(in + at, fields[i], random_value(rng, family));
			store(inout + at, fields[i], random_value(rng, family));
		}
		combine(op, fields, in + at, memcpy(expected + at, inout + at, step));
	}
	MPI_Type_vector(COUNT, 1, stride, type, &spread);
	MPI_Type_commit(&spread);
	CHECK_CLASS(MPI_SUCCESS, stride > 1 ? MPI_Reduce_local(in, inout, 1, spread, op) :
					      MPI_Reduce_local(in, inout, COUNT, type, op));
	MPI_Type_free(&spread);
	for (size_t at = 0; at < COUNT * step; at += step) {
		for (int i = 0; i < nr_fields; i++) {
			CHECK(load(inout + at, fields[i]) == load(expected + at, fields[i]));
			memcpy(expected + at + fields[i].offset, inout + at + fields[i].offset,
			       fields[i].bytes);
		}
	}
	CHECK(!memcmp(inout, expected, COUNT * step));
}

static void every_operation_on(struct rng *rng, const struct family *family, MPI_Datatype type)
{
	for (size_t each = 0; each < ARRAY_SIZE(ops); each++) {
		MPI_Op op = ops[each];
		if (!applies(op, family)) {
			CHECK_CLASS(MPI_ERR_OP, MPI_Reduce_local(NULL, NULL, 0, type, op));
			continue;
		}
		check_operation(rng, family, type, op, 1);
		check_operation(rng, family, type, op, 2);
	}
}

/* Any bits, so that results are rounded, subnormal, infinite and not numbers. */
static void check_rounding(struct rng *rng, MPI_Datatype type, int digits)
{
	for (int round = 0; round < 10000; round++) {
		uint16_t a = rng_next(rng), b = rng_next(rng), got = b;
		double x = short_real(a, digits), y = short_real(b, digits);
		double exact = round % 2 ? x + y : x * y;

		MPI_Reduce_local(&a, &got, 1, type, round % 2 ? MPI_SUM : MPI_PROD);
		if (isnan(exact))
			CHECK(isnan(short_real(got, digits)));
		else
			CHECK_EQ(got, nearest_short_real(exact, digits));
	}
}

static void sums_in_random_layouts(struct rng *rng)
{
	for (int round = 0; round < 200; round++) {
		struct model_type *type = model_type_receivable(rng, 1 + round % 3, MPI_UNSIGNED);
		struct model_buffer in = model_buffer_create(type, 1 + round % 4, rng_next(rng));
		struct model_buffer inout = model_buffer_create(type, in.count, rng_next(rng));
		static unsigned int addends[4096], sums[4096];

		CHECK(in.bytes <= sizeof(sums));
		model_buffer_read(&in, addends, in.bytes);
		model_buffer_read(&inout, sums, in.bytes);
		for (size_t i = 0; i < in.bytes / sizeof(*sums); i++)
			sums[i] += addends[i];
		MPI_Reduce_local(in.base, inout.base, in.count, type->handle, MPI_SUM);
		CHECK(model_buffer_holds(&inout, sums, in.bytes));
		model_buffer_free(&in);
		model_buffer_free(&inout);
		model_type_free(type);
	}
}

MPI_TEST(predefined_operations, 1)
{
	struct rng rng = rng_for(1);

	check_rounding(&rng, MPI_REAL2, 10);
#ifndef MPI_ABI_VERSION
	check_rounding(&rng, MPIX_C_FLOAT16, 10);
	check_rounding(&rng, MPIX_BFLOAT16, 7);
#endif
	sums_in_random_layouts(&rng);
	return_errors();
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		for (const MPI_Datatype *type = families[i].types; *type; type++)
			every_operation_on(&rng, &families[i], *type);
}

static MPI_Datatype every_second_int;

static void subtract_large(void *in, void *inout, MPI_Count *len, MPI_Datatype *type)
{
	CHECK_EQ(*type, every_second_int);
	for (MPI_Count i = 0; i < 2 * *len; i += 2)
		((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

static void subtract(void *in, void *inout, int *len, MPI_Datatype *type)
{
	subtract_large(in, inout, &(MPI_Count){ *len }, type);
}

static void check_subtraction(MPI_Op op, int commutes)
{
	int in[] = { 10, 20, 30 }, inout[] = { 1, 2, 3 }, told;
	MPI_Op stale = op;

	MPI_Op_commutative(op, &told);
	CHECK_EQ(told, commutes);
	CHECK_CLASS(MPI_SUCCESS, MPI_Reduce_local(in, inout, 2, every_second_int, op));
	CHECK(inout[0] == 9 && inout[1] == 2 && inout[2] == 27);
	MPI_Op_free(&op);
	CHECK_EQ(op, MPI_OP_NULL);
	CHECK_CLASS(MPI_ERR_OP, MPI_Op_free(&stale));
}

MPI_TEST(own_operations_and_bad_arguments, 1)
{
	int a[2] = { 0 }, b[2] = { 0 };
	MPI_Datatype mixed;
	MPI_Op op;

	return_errors();
	MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_second_int);
	MPI_Type_commit(&every_second_int);
	MPI_Op_create(subtract, 0, &op);
	check_subtraction(op, 0);
	MPI_Op_create_c(subtract_large, 7, &op);
	check_subtraction(op, 1);
	MPI_Type_free(&every_second_int);

	MPI_Type_create_struct(2, (int[]){ 1, 1 }, (MPI_Aint[]){ 0, 4 },
			       (MPI_Datatype[]){ MPI_INT, MPI_FLOAT }, &mixed);
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Reduce_local(a, b, 1, mixed, MPI_SUM));
	MPI_Type_commit(&mixed);
	CHECK_CLASS(MPI_ERR_OP, MPI_Reduce_local(a, b, 1, mixed, MPI_SUM));
	MPI_Type_free(&mixed);
	CHECK_CLASS(MPI_ERR_OP, MPI_Reduce_local(a, b, 1, MPI_INT, MPI_OP_NULL));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Reduce_local(a, a, 1, MPI_INT, MPI_SUM));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Reduce_local(MPI_IN_PLACE, a, 1, MPI_INT, MPI_SUM));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Reduce_local(a, b, -1, MPI_INT, MPI_SUM));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Op_create(NULL, 1, &op));
	CHECK_CLASS(MPI_ERR_OP, MPI_Op_free(&(MPI_Op){ MPI_SUM }));
}

JOB_TEST_MAIN
