// SPDX-License-Identifier: MIT
/* What random datatypes do not reach: named types, extremes, external32's forms, bad arguments. */
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>

#include "lib/util/base.h"
#include "selftests/support/mpi_job.h"

static void check_shape(MPI_Datatype type, MPI_Count bytes, MPI_Aint extent)
{
	MPI_Count got_bytes, got_lb, got_extent;

	MPI_Type_size_x(type, &got_bytes);
	MPI_Type_get_extent_x(type, &got_lb, &got_extent);
	CHECK_EQ(got_bytes, bytes);
	CHECK_EQ(got_lb, 0);
	CHECK_EQ(got_extent, extent);
}

static void check_name(MPI_Datatype type, const char *expected)
{
	char name[MPI_MAX_OBJECT_NAME];
	int length;

	MPI_Type_get_name(type, name, &length);
	CHECK(!strcmp(name, expected));
	CHECK_EQ(length, strlen(expected));
}

#define CHECK_PAIR(handle, value) \
	check_shape(handle, sizeof(value) + sizeof(int), sizeof(struct { value a; int b; }))

static void named_types(void)
{
	char name[2 * MPI_MAX_OBJECT_NAME] = { 0 };
	MPI_Datatype type;

	CHECK_PAIR(MPI_2INT, int);
	CHECK_PAIR(MPI_SHORT_INT, short);
	CHECK_PAIR(MPI_LONG_INT, long);
	CHECK_PAIR(MPI_FLOAT_INT, float);
	CHECK_PAIR(MPI_DOUBLE_INT, double);
	CHECK_PAIR(MPI_LONG_DOUBLE_INT, long double);
	check_name(MPI_DOUBLE_INT, "MPI_DOUBLE_INT");
	check_name(MPI_LONG_LONG, "MPI_LONG_LONG_INT");
#ifndef MPI_ABI_VERSION /* these are MPICH's own */
	check_shape(MPI_UB, 0, 0);
	check_name(MPIX_C_FLOAT16, "MPIX_C_FLOAT16");
#endif
	check_name(MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL");

	/* As in MPICH, a vector is not padded. */
	MPI_Type_create_hvector(3, 4, 25, MPI_INT, &type);
	check_shape(type, 48, 66);
	MPI_Type_free(&type);

	/* A complex number is aligned as its parts are. */
	MPI_Type_create_struct(2, (int[]){ 1, 1 }, (MPI_Aint[]){ 0, 8 },
			       (MPI_Datatype[]){ MPI_C_FLOAT_COMPLEX, MPI_CHAR }, &type);
	check_shape(type, 9, sizeof(struct {
			    float complex a;
			    char b;
		    }));
	check_name(type, "");
	MPI_Type_set_name(type, memset(name, 'n', sizeof(name) - 1));
	name[MPI_MAX_OBJECT_NAME - 1] = 0;
	check_name(type, name);
	MPI_Type_free(&type);
}

static void fortran_kinds(void)
{
	int arguments[2], nr_integers, nr_addresses, nr_types, combiner, sum = 5;
	MPI_Datatype type, again;

	MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type);
	MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
	CHECK_EQ(type, again);
	check_shape(type, 8, 8);
	MPI_Type_get_envelope(type, &nr_integers, &nr_addresses, &nr_types, &combiner);
	CHECK(combiner == MPI_COMBINER_F90_REAL && nr_integers == 2 && !nr_addresses && !nr_types);
	MPI_Type_get_contents(type, 2, 0, 0, arguments, NULL, NULL);
	CHECK(arguments[0] == 7 && arguments[1] == MPI_UNDEFINED);
	MPI_Type_create_f90_complex(6, 37, &type);
	check_shape(type, 8, 8);
	MPI_Type_create_f90_integer(9, &type);
	check_shape(type, 4, 4);
	MPI_Reduce_local(&(int){ 2 }, &sum, 1, type, MPI_SUM);
	CHECK_EQ(sum, 7);
	MPI_Type_vector(2, 1, 2, type, &again);
	MPI_Type_commit(&again);
	MPI_Sendrecv((int[]){ 1, 2, 3 }, 1, again, 0, 0, arguments, 2, type, 0, 0, MPI_COMM_SELF,
		     MPI_STATUS_IGNORE);
	CHECK(arguments[0] == 1 && arguments[1] == 3);
	MPI_Type_free(&again);
	MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
	CHECK_EQ(type, MPI_COMPLEX16);
}

static void huge_types(void)
{
	MPI_Datatype row, plane;
	MPI_Status status = { 0 };
	MPI_Count elements;
	int small;

	MPI_Type_contiguous(INT_MAX, MPI_SHORT, &row);
	MPI_Type_vector(1 << 20, 2, 3, row, &plane);
	MPI_Type_commit(&plane);
	check_shape(plane, INT_MAX * (4L << 20), INT_MAX * ((6L << 20) - 2));
	MPI_Type_size(plane, &small);
	CHECK_EQ(small, MPI_UNDEFINED);
	MPI_Pack_size(1, row, MPI_COMM_WORLD, &small);
	CHECK_EQ(small, MPI_UNDEFINED);

	MPI_Status_set_cancelled(&status, 1);
	MPI_Status_set_elements_x(&status, plane, 1LL << 55);
	MPI_Get_elements_x(&status, row, &elements);
	CHECK_EQ(elements, 1LL << 55);
	MPI_Get_elements(&status, row, &small);
	CHECK_EQ(small, MPI_UNDEFINED);
	MPI_Test_cancelled(&status, &small);
	CHECK(small);
	MPI_Type_free(&row);
	MPI_Type_free(&plane);
}

static void *nest_deeply(void *unused)
{
	struct {
		int a;
		short b;
	} in = { 0x01020304, 0x0506 };
	MPI_Datatype type, inner;
	MPI_Status status = { 0 };
	MPI_Aint position = 0;
	char out[6];
	int count;

	MPI_Type_create_struct(2, (int[]){ 1, 1 }, (MPI_Aint[]){ 4, 0 },
			       (MPI_Datatype[]){ MPI_SHORT, MPI_INT }, &type);
	for (int level = 0; level < 20000; level++) {
		inner = type;
		if (level % 3 == 0)
			MPI_Type_dup(inner, &type);
		else if (level % 3 == 1)
			MPI_Type_contiguous(1, inner, &type);
		else
			MPI_Type_create_struct(1, (int[]){ 1 }, (MPI_Aint[]){ 0 }, &inner, &type);
		MPI_Type_free(&inner);
	}
	MPI_Type_commit(&type);
	MPI_Pack_external("external32", &in, 1, type, out, sizeof(out), &position);
	CHECK(!memcmp(out, "\5\6\1\2\3\4", sizeof(out)));
	MPI_Status_set_elements(&status, type, 3);
	MPI_Get_count(&status, MPI_BYTE, &count);
	CHECK_EQ(count, 8);
	MPI_Type_free(&type);
	return NULL;
}

static void deep_types_on_a_small_stack(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	CHECK(!pthread_attr_setstacksize(&attributes, 256 << 10));
	CHECK(!pthread_create(&thread, &attributes, nest_deeply, NULL));
	pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

static void absolute_addresses(void)
{
	static double far = 2.5;
	int near = 7;
	MPI_Aint addresses[2];
	MPI_Datatype type;

	MPI_Get_address(&near, &addresses[0]);
	MPI_Get_address(&far, &addresses[1]);
#ifndef MPI_ABI_VERSION /* MPI-3 has removed this */
	MPI_Address(&far, &addresses[1]);
#endif
	CHECK_EQ(MPI_Aint_add(addresses[0], MPI_Aint_diff(addresses[1], addresses[0])), &far);
	for (int fields = 1; fields <= 2; fields++) {
		char packed[12];
		int position = 0;

		MPI_Type_create_struct(fields, (int[]){ 1, 1 }, addresses,
				       (MPI_Datatype[]){ MPI_INT, MPI_DOUBLE }, &type);
		MPI_Type_commit(&type);
		MPI_Pack(MPI_BOTTOM, 1, type, packed, sizeof(packed), &position, MPI_COMM_SELF);
		near = 0;
		far = fields == 2 ? 0 : far;
		MPI_Sendrecv(packed, position, MPI_PACKED, 0, 0, MPI_BOTTOM, 1, type, 0, 0,
			     MPI_COMM_SELF, MPI_STATUS_IGNORE);
		CHECK(near == 7 && far == 2.5);
		MPI_Type_free(&type);
	}
}

static int count_deletion(MPI_Datatype type, int keyval, void *value, void *verdict)
{
	++*(int *)value;
	return *(int *)verdict;
}

static void callbacks_run_with_the_last_name(void)
{
	int keyval, deletions = 0, verdict = MPI_SUCCESS, count;
	MPI_Datatype inner, outer, copy, second_name;

	MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &keyval, &verdict);
	MPI_Type_contiguous(2, MPI_INT, &inner);
	MPI_Type_set_attr(inner, keyval, &deletions);
	MPI_Type_dup(inner, &copy);
	MPI_Type_free(&copy);
	CHECK_EQ(deletions, 1);
	MPI_Type_contiguous(3, inner, &outer);
	MPI_Type_get_contents(outer, 1, 0, 1, &count, NULL, &second_name);
	MPI_Type_free(&inner);
	CHECK_EQ(deletions, 1);

	return_errors();
	verdict = MPI_ERR_OTHER;
	CHECK(MPI_Type_free(&second_name) != MPI_SUCCESS);
	verdict = MPI_SUCCESS;
	inner = second_name;
	CHECK_CLASS(MPI_SUCCESS, MPI_Type_free(&second_name));
	CHECK_EQ(deletions, 3);
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_free(&inner));
	check_shape(outer, 24, 24);
	MPI_Type_free(&outer);
	MPI_Type_free_keyval(&keyval);
}

/* @hex is the external form of *@value, which must also come back from it. */
static void check_external(MPI_Datatype type, const void *value, const char *hex)
{
	MPI_Aint bytes = (MPI_Aint)strlen(hex) / 2, position = 0, told;
	_Alignas(16) unsigned char out[32], back[32] = { 0 };
	int native;

	MPI_Pack_external_size("external32", 3, type, &told);
	CHECK_EQ(told, 3 * bytes);
	MPI_Pack_external("external32", value, 1, type, out, bytes, &position);
	CHECK_EQ(position, bytes);
	for (MPI_Aint i = 0; i < bytes; i++)
		CHECK_EQ(out[i], strtol((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16));
	position = 0;
	MPI_Unpack_external("external32", out, bytes, &position, back, 1, type);
	MPI_Type_size(type, &native);
	if (type == MPI_LONG_DOUBLE || type == MPI_C_LONG_DOUBLE_COMPLEX)
		for (size_t i = 0; i < native / sizeof(long double); i++)
			CHECK(((long double *)back)[i] == ((const long double *)value)[i]);
	else
		CHECK(!memcmp(back, value, native));
}

#if LDBL_MIN_EXP == -968 /* a pair of doubles */
#define EXTERNAL_LDBL_MIN "3c360000000000000000000000000000"
#else
#define EXTERNAL_LDBL_MIN "00010000000000000000000000000000"
#endif

static void external32(void)
{
	struct {
		long value;
		int index;
	} pair = { -3, 9 };

	check_external(MPI_CHAR, "A", "41");
	check_external(MPI_C_BOOL, &(bool){ true }, "01");
	check_external(MPI_WCHAR, &(wchar_t){ 0xfb01 }, "fb01");
	check_external(MPI_SHORT, &(short){ -2 }, "fffe");
	check_external(MPI_LONG, &(long){ -2 }, "fffffffe");
	check_external(MPI_UNSIGNED_LONG, &(unsigned long){ 0xfffffffe }, "fffffffe");
	check_external(MPI_AINT, &(MPI_Aint){ 0x0102030405060708 }, "0102030405060708");
	check_external(MPI_DOUBLE, &(double){ -2.5 }, "c004000000000000");
	check_external(MPI_C_FLOAT_COMPLEX, (float[]){ 1, -2 }, "3f800000c0000000");
	check_external(MPI_LONG_INT, &pair, "fffffffd00000009");
	check_external(MPI_LONG_DOUBLE, &(long double){ 1 + 0x1p-63L },
		       "3fff0000000000000002000000000000");
	check_external(MPI_C_LONG_DOUBLE_COMPLEX, (long double[]){ -2.5L, LDBL_MIN },
		       "c0004000000000000000000000000000" EXTERNAL_LDBL_MIN);
}

MPI_THREADS_TEST(special_types, 1)
{
	named_types();
	fortran_kinds();
	huge_types();
	deep_types_on_a_small_stack();
	absolute_addresses();
	external32();
	callbacks_run_with_the_last_name();
}

static void bad_constructors(MPI_Datatype *out)
{
	int one[] = { 1, 1 }, minus[] = { 1, -1 };
	MPI_Aint apart[] = { LONG_MIN, LONG_MAX - 8 }, near[] = { 0, 8 };
	MPI_Datatype wide;

	CHECK_CLASS(MPI_ERR_COUNT, MPI_Type_contiguous(-1, MPI_INT, out));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_contiguous(1, MPI_DATATYPE_NULL, out));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_dup(0, out));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_dup((MPI_Datatype)MPI_COMM_WORLD, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_contiguous(1, MPI_INT, NULL));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_vector(1, -1, 1, MPI_INT, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_indexed(2, minus, one, MPI_INT, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_indexed(2, one, NULL, MPI_INT, out));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_indexed(0, NULL, NULL, MPI_DATATYPE_NULL, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_create_indexed_block(0, -1, NULL, MPI_INT, out));
	CHECK_CLASS(MPI_ERR_TYPE,
		    MPI_Type_create_struct(2, one, near,
					   (MPI_Datatype[]){ MPI_INT, (MPI_Datatype)1 }, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_create_f90_real(99, 1, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_create_f90_integer(MPI_UNDEFINED, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_match_size(0, 4, out));

	MPI_Type_vector(INT_MAX, INT_MAX, 0, MPI_CHAR, &wide);
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_contiguous(3, wide, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_create_hvector(3, 1, LONG_MAX / 2, MPI_INT, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_create_hindexed(2, one, apart, MPI_INT, out));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_create_resized(MPI_INT, 1, LONG_MAX, out));
	MPI_Type_commit(&wide);
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Send(one, 3, wide, 0, 0, MPI_COMM_SELF));
	MPI_Type_free(&wide);
}

static int subarray(int ndims, int subsize, int start, int order, MPI_Datatype *out)
{
	int sizes[] = { INT_MAX, INT_MAX, INT_MAX, INT_MAX };

	return MPI_Type_create_subarray(ndims, sizes, (int[]){ subsize, 1, 1, 1 },
					(int[]){ start, 0, 0, 0 }, order, MPI_INT, out);
}

static int darray(int member, int distrib, int darg, int psize, MPI_Datatype *out)
{
	return MPI_Type_create_darray(4, member, 1, (int[]){ 9 }, &distrib, &darg, &psize,
				      MPI_ORDER_C, MPI_INT, out);
}

static void bad_arrays(MPI_Datatype *out)
{
	CHECK_CLASS(MPI_ERR_DIMS, subarray(0, 1, 0, MPI_ORDER_C, out));
	CHECK_CLASS(MPI_ERR_ARG, subarray(1, -1, 0, MPI_ORDER_C, out));
	CHECK_CLASS(MPI_ERR_ARG, subarray(1, 2, INT_MAX - 1, MPI_ORDER_C, out));
	CHECK_CLASS(MPI_ERR_ARG, subarray(1, 1, 0, 0, out));
	CHECK_CLASS(MPI_ERR_ARG, subarray(4, 1, 0, MPI_ORDER_C, out));
	CHECK_CLASS(MPI_ERR_RANK, darray(4, MPI_DISTRIBUTE_CYCLIC, 1, 4, out));
	CHECK_CLASS(MPI_ERR_ARG, darray(0, MPI_DISTRIBUTE_CYCLIC, 0, 4, out));
	CHECK_CLASS(MPI_ERR_ARG, darray(0, MPI_DISTRIBUTE_CYCLIC, 1, 3, out));
	CHECK_CLASS(MPI_ERR_ARG, darray(0, MPI_DISTRIBUTE_CYCLIC, 1, 0, out));
	CHECK_CLASS(MPI_ERR_ARG, darray(0, MPI_DISTRIBUTE_BLOCK, 2, 4, out));
	CHECK_CLASS(MPI_ERR_ARG, darray(0, MPI_DISTRIBUTE_NONE, 1, 4, out));
	CHECK_CLASS(MPI_ERR_ARG, darray(0, 0, 1, 4, out));
}

static void bad_uses(void)
{
	int in[4] = { 0 }, out[4], position = 8, count;
	MPI_Datatype type, stale, named = MPI_INT;
	MPI_Comm comm = MPI_COMM_WORLD;
	MPI_Aint bytes = 0;

	MPI_Type_vector(2, 1, 2, MPI_INT, &type);
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Pack(in, 1, type, out, 16, &position, comm));
	MPI_Type_commit(&type);
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Pack(NULL, 1, type, out, 16, &position, comm));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Pack(NULL, 1, MPI_INT, out, 16, &position, comm));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Pack(MPI_IN_PLACE, 1, type, out, 16, &position, comm));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Pack(in, 1, type, NULL, 16, &position, comm));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Pack(in, -1, type, out, 16, &position, comm));
	CHECK_CLASS(MPI_ERR_COMM, MPI_Pack(in, 1, type, out, 16, &position, MPI_COMM_NULL));
	CHECK_CLASS(MPI_ERR_TRUNCATE, MPI_Pack(in, 1, type, out, 15, &position, comm));
	CHECK_CLASS(MPI_ERR_TRUNCATE, MPI_Unpack(in, 15, &position, out, 1, type, comm));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Unpack(in, 7, &position, out, 0, type, comm));
	CHECK_CLASS(MPI_ERR_TRUNCATE, MPI_Pack_external("external32", in, 1, type, out, 7, &bytes));
	CHECK_CLASS(MPI_ERR_UNSUPPORTED_DATAREP, MPI_Pack_external_size("xdr", 1, type, &bytes));
	CHECK(position == 8 && !bytes);

	CHECK_CLASS(MPI_ERR_ARG, MPI_Type_get_contents(type, 2, 0, 1, out, NULL, &stale));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_get_contents(MPI_INT, 4, 0, 1, out, NULL, &stale));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Get_elements(MPI_STATUS_IGNORE, type, &count));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_free(&named));
	stale = type;
	MPI_Type_free(&type);
	CHECK_EQ(type, MPI_DATATYPE_NULL);
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Type_size(stale, &count));
}

/* The library keeps freed vectors, and gives them out again. */
MPI_TEST(a_vector_that_comes_back_is_new, 1)
{
	int keyval, flag, position = 0, matrix[64] = { 0 };
	MPI_Datatype type;
	void *value;

	return_errors();
	MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, NULL);
	for (int turn = 0; turn < 3000; turn++) {
		int count = 1 + turn / 2 % 500, in_bytes = turn / 1000 % 2;

		CHECK(!(in_bytes ? MPI_Type_create_hvector(count, 2, 12, MPI_INT, &type) :
				   MPI_Type_vector(count, 2, 12, MPI_INT, &type)));
		check_shape(type, 8L * count, (count - 1) * (in_bytes ? 12L : 48L) + 8);
		check_name(type, "");
		MPI_Type_get_attr(type, keyval, &value, &flag);
		CHECK(!flag);
		CHECK_CLASS(MPI_ERR_TYPE,
			    MPI_Pack(matrix, 1, type, matrix, 0, &position, MPI_COMM_SELF));
		MPI_Type_set_name(type, "used");
		MPI_Type_set_attr(type, keyval, NULL);
		MPI_Type_commit(&type);
		MPI_Type_free(&type);
	}
	MPI_Type_free_keyval(&keyval);
}

static void check_transpose(int rows, int columns, int width, int nr_sent)
{
	static char packed[16 << 10], matrix[sizeof(packed)], back[sizeof(packed)];
	int bytes = rows * nr_sent * width;
	MPI_Datatype column, narrow;

	for (int i = 0; i < bytes; i++)
		packed[i] = (char)(1 + i % 251);
	memset(matrix, 0, sizeof(matrix));
	MPI_Type_vector(rows, width, columns * width, MPI_BYTE, &column);
	MPI_Type_create_resized(column, 0, width, &narrow);
	MPI_Type_commit(&narrow);
	MPI_Unpack(packed, bytes, &(int){ 0 }, matrix, nr_sent, narrow, MPI_COMM_SELF);
	for (int i = 0; i < rows * columns * width; i++) {
		int row = i / width / columns, sent = i / width % columns;

		CHECK_EQ(matrix[i],
			 sent < nr_sent ? packed[(sent * rows + row) * width + i % width] : 0);
	}
	MPI_Pack(matrix, nr_sent, narrow, back, bytes, &(int){ 0 }, MPI_COMM_SELF);
	CHECK(!memcmp(back, packed, bytes));
	MPI_Type_free(&narrow);
	MPI_Type_free(&column);
}

/* Columns are copied in tiles. */
MPI_TEST(transposes, 1)
{
	for (int width = 1; width <= 40; width++)
		for (int columns = 1; columns <= 20; columns++)
			check_transpose(1 + (width + columns) % 13, columns, width,
					columns - width % 2);
}

MPI_TEST(bad_arguments, 1)
{
	MPI_Datatype untouched = MPI_PACKED;

	return_errors();
	bad_constructors(&untouched);
	bad_arrays(&untouched);
	CHECK_EQ(untouched, MPI_PACKED);
	bad_uses();
}

JOB_TEST_MAIN
