// SPDX-License-Identifier: MIT
/* external32, and a representation of the program's own. */
#include "selftests/mpi/io/scratch_file.h"

#define IGNORE MPI_STATUS_IGNORE

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type)
{
	MPI_Aint extent;

	OK(MPI_File_get_type_extent(file, type, &extent));
	if (type != MPI_LONG && type != MPI_DOUBLE_INT)
		MPI_Type_free(&type);
	return extent;
}

/* A long has 4 bytes there. */
FILE_TEST(only_displacements_in_extents_scale, 1)
{
	MPI_File file = open_file(CREATE_RDWR);
	int ones[] = { 1, 1 }, starts[] = { 0, 5 };
	MPI_Aint bytes[] = { 0, 40 };
	MPI_Datatype type;

	OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
	CHECK(extent_in(file, MPI_LONG) == 4 && extent_in(file, MPI_DOUBLE_INT) == 12);
	MPI_Type_dup(MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 4);
	MPI_Type_contiguous(3, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 12);
	MPI_Type_vector(2, 1, 5, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 24);
	MPI_Type_create_hvector(2, 1, 40, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 44);
	MPI_Type_indexed(2, ones, starts, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 24);
	MPI_Type_create_indexed_block(2, 2, starts, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 28);
	MPI_Type_create_hindexed(2, ones, bytes, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 44);
	MPI_Type_create_hindexed_block(2, 2, bytes, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 48);
	MPI_Type_create_struct(2, ones, bytes, (MPI_Datatype[]){ MPI_DOUBLE, MPI_CHAR }, &type);
	CHECK_EQ(extent_in(file, type), 41);
	MPI_Type_create_resized(MPI_LONG, 0, 40, &type);
	CHECK_EQ(extent_in(file, type), 40);
	MPI_Type_create_subarray(2, (int[]){ 3, 7 }, ones, starts, MPI_ORDER_C, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 84);
	MPI_Type_create_darray(2, 1, 1, (int[]){ 9 }, (int[]){ MPI_DISTRIBUTE_CYCLIC }, ones,
			       (int[]){ 2 }, MPI_ORDER_C, MPI_LONG, &type);
	CHECK_EQ(extent_in(file, type), 36);
	OK(MPI_File_close(&file));
}

enum { COUNT = 150000 }; /* more than a batch */

/* Every other long of each rank's array, interleaved in the file, in 4 bytes with the highest first. */
static void round_trip(const char *datarep)
{
	static long values[2 * COUNT], back[2 * COUNT + 2];
	static unsigned char stored[2 * COUNT][4];
	MPI_File file = open_file(CREATE_RDWR);
	MPI_Datatype share, sparse;
	MPI_Status status;

	for (long i = 0; i < COUNT; i++)
		values[2 * i] = -(i * size + rank);
	MPI_Type_create_subarray(1, &size, (int[]){ 1 }, &rank, MPI_ORDER_C, MPI_LONG, &share);
	MPI_Type_create_resized(MPI_LONG, 0, 2 * sizeof(long), &sparse);
	MPI_Type_commit(&share);
	MPI_Type_commit(&sparse);
	OK(MPI_File_set_view(file, 0, MPI_LONG, share, datarep, MPI_INFO_NULL));
	OK(MPI_File_write_all(file, values, COUNT, sparse, IGNORE));
	CHECK_EQ(read_plainly(stored, sizeof(stored)), sizeof(stored));
	for (int i = 0; i < 2 * COUNT; i++)
		CHECK_EQ((int)((unsigned int)stored[i][0] << 24 | stored[i][1] << 16 |
			       stored[i][2] << 8 | stored[i][3]),
			 -i);
	OK(MPI_File_read_at_all_begin(file, 0, back, COUNT + 1, sparse));
	OK(MPI_File_read_at_all_end(file, back, &status));
	CHECK_EQ(bytes_in(&status), COUNT * sizeof(long));
	CHECK(!memcmp(back, values, sizeof(values)));
	MPI_Type_free(&share);
	MPI_Type_free(&sparse);
	OK(MPI_File_close(&file));
}

FILE_TEST(external32_is_big_endian, 2)
{
	struct {
		double value;
		int index;
	} pair = { 1.0, 2 };
	unsigned char stored[12];
	MPI_File file;

	round_trip("external32");
	file = open_file(MPI_MODE_RDWR);
	OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
	OK(MPI_File_write_all(file, &pair, 1, MPI_DOUBLE_INT, IGNORE));
	read_plainly(stored, sizeof(stored));
	CHECK(!memcmp(stored, "\x3f\xf0\0\0\0\0\0\0\0\0\0\2", sizeof(stored)));
	OK(MPI_File_close(&file));
}

static int write_longs(void *from, MPI_Datatype type, int count, void *to, MPI_Offset position,
		       void *result)
{
	for (int i = 0; i < count; i++)
		((uint32_t *)to)[i] = __builtin_bswap32(((long *)from)[2 * (position + i)]);
	return *(int *)result;
}

static int read_longs(void *to, MPI_Datatype type, int count, void *from, MPI_Offset position,
		      void *result)
{
	for (int i = 0; i < count; i++)
		((long *)to)[2 * (position + i)] = (int)__builtin_bswap32(((uint32_t *)from)[i]);
	return *(int *)result;
}

static int four_bytes(MPI_Datatype type, MPI_Aint *extent, void *state)
{
	*extent = type == MPI_LONG || type == MPI_INT ? 4 : MPI_UNDEFINED;
	return MPI_SUCCESS;
}

FILE_TEST(the_program_may_convert, 2)
{
	static int result;
	MPI_File file;
	long value[2] = { 0 };

	OK(MPI_Register_datarep("narrow", read_longs, write_longs, four_bytes, &result));
	OK(MPI_Register_datarep_c("as is", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C,
				  four_bytes, NULL));
	CHECK_CLASS(MPI_ERR_DUP_DATAREP,
		    MPI_Register_datarep("native", NULL, NULL, four_bytes, NULL));
	round_trip("narrow");

	file = open_file(MPI_MODE_RDWR);
	OK(MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "narrow", MPI_INFO_NULL));
	result = rank;
	CHECK_CLASS(MPI_ERR_CONVERSION, MPI_File_write_all(file, value, 1, MPI_LONG, IGNORE));
	CHECK_CLASS(MPI_ERR_CONVERSION, MPI_File_write(file, value, 1, MPI_DOUBLE, IGNORE));
	OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "as is", MPI_INFO_NULL));
	OK(MPI_File_read_at(file, 1, &result, 1, MPI_INT, IGNORE));
	CHECK_EQ(result, -1);
	CHECK_CLASS(MPI_ERR_CONVERSION, MPI_File_read(file, value, 1, MPI_LONG, IGNORE));
	OK(MPI_File_close(&file));
}

/* Does what another thread may do while an ordered call waits for the other ranks. */
static int free_the_type(MPI_Datatype type, MPI_Aint *extent, void *doomed)
{
	if (*(MPI_Datatype *)doomed != MPI_DATATYPE_NULL)
		MPI_Type_free(doomed);
	return four_bytes(type, extent, NULL);
}

FILE_TEST(a_type_may_be_freed_during_its_call, 1)
{
	static MPI_Datatype type = MPI_DATATYPE_NULL;
	int numbers[] = { 1, 2, 3, 4 }, found[6];
	MPI_File file = open_file(CREATE_RDWR);

	OK(MPI_Register_datarep("freeing", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL,
				free_the_type, &type));
	OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "freeing", MPI_INFO_NULL));
	for (int is_split = 0; is_split < 2; is_split++) {
		MPI_Type_indexed(2, (int[]){ 1, 2 }, (int[]){ 0, 2 }, MPI_INT, &type);
		MPI_Type_commit(&type);
		if (is_split)
			OK(MPI_File_write_ordered_begin(file, numbers, 1, type) ?:
			   MPI_File_write_ordered_end(file, numbers, IGNORE));
		else
			OK(MPI_File_write_ordered(file, numbers, 1, type, IGNORE));
		CHECK(type == MPI_DATATYPE_NULL);
	}
	OK(MPI_File_close(&file));
	CHECK_EQ(read_plainly(found, sizeof(found)), sizeof(found));
	CHECK(!memcmp(found, (int[]){ 1, 3, 4, 1, 3, 4 }, sizeof(found)));
}

JOB_TEST_MAIN
