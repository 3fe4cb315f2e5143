// SPDX-License-Identifier: MIT
/* Types with a count beyond an int: their sizes, how they decode, and what overflows. */
#include <limits.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/task.h"

#define HUGE_COUNT ((MPI_Count)1 << 62)
#define COUNTS(...) ((MPI_Count[]){ __VA_ARGS__ })
#define INTS(...) ((int[]){ __VA_ARGS__ })

enum { MOST = 12 };

/* What MPI-4 gives for a type's arguments, with the number of each kind first. */
struct decoded {
	int combiner;
	int integers[1 + MOST];
	MPI_Count counts[1 + MOST];
	MPI_Aint addresses[1 + MOST];
};

static const MPI_Datatype old_types[] = { MPI_INT, MPI_SHORT };
/* The least that an int does not hold, and one that it would cut to a good count. */
static const MPI_Count large[] = { INT_MAX + 1LL, (1LL << 32) + 2 };
static MPI_Datatype type;

static void check_bounds(MPI_Count bytes, MPI_Count lb, MPI_Count extent)
{
	MPI_Count found, found_lb;
	int small;

	MPI_Type_size_c(type, &found);
	CHECK_EQ(found, bytes);
	MPI_Type_size(type, &small);
	CHECK_EQ(small, bytes > INT_MAX ? MPI_UNDEFINED : bytes);
	MPI_Type_get_extent_c(type, &found_lb, &found);
	CHECK_EQ(found_lb, lb);
	CHECK_EQ(found, extent);
}

static void check_int_forms(int class)
{
	int nr_integers, nr_addresses, nr_types, combiner, integers[MOST];
	MPI_Aint addresses[MOST];
	MPI_Datatype types[MOST];

	CHECK_CLASS(class,
		    MPI_Type_get_envelope(type, &nr_integers, &nr_addresses, &nr_types, &combiner));
	CHECK_CLASS(class,
		    MPI_Type_get_contents(type, MOST, MOST, MOST, integers, addresses, types));
}

/* Frees the type. */
static void check_decoding(struct decoded wanted)
{
	MPI_Count nr_integers, nr_addresses, nr_counts, nr_types;
	struct decoded found = { 0 };
	MPI_Datatype types[MOST];

	CHECK(!MPI_Type_get_envelope_c(type, &nr_integers, &nr_addresses, &nr_counts, &nr_types,
				       &found.combiner));
	CHECK_EQ(found.combiner, wanted.combiner);
	CHECK_EQ(nr_integers, wanted.integers[0]);
	CHECK_EQ(nr_addresses, wanted.addresses[0]);
	CHECK_EQ(nr_counts, wanted.counts[0]);
	CHECK_EQ(nr_types, wanted.combiner == MPI_COMBINER_STRUCT ? 2 : 1);
	CHECK(!MPI_Type_get_contents_c(type, nr_integers, nr_addresses, nr_counts, nr_types,
				       found.integers + 1, found.addresses + 1, found.counts + 1,
				       types));
	for (int i = 1; i <= MOST; i++) {
		CHECK_EQ(found.integers[i], wanted.integers[i]);
		CHECK_EQ(found.addresses[i], wanted.addresses[i]);
		CHECK_EQ(found.counts[i], wanted.counts[i]);
	}
	CHECK(!memcmp(types, old_types, nr_types * sizeof(*types)));
	if (nr_counts)
		CHECK_CLASS(MPI_ERR_ARG,
			    MPI_Type_get_contents_c(type, MOST, MOST, nr_counts - 1, MOST,
						    found.integers, found.addresses, found.counts,
						    types));
	check_int_forms(nr_counts ? MPI_ERR_TYPE : MPI_SUCCESS);
	MPI_Type_free(&type);
}

#define CHECK_DECODING(combiner, ...) \
	check_decoding((struct decoded){ MPI_COMBINER_##combiner, __VA_ARGS__ })

/* Frees the type, which is @n ints. */
static void check_two_parts(MPI_Count n)
{
	MPI_Datatype parts[2];
	MPI_Aint offsets[2];
	int integers[3];

	CHECK(!MPI_Type_get_contents(type, 3, 2, 2, integers, offsets, parts));
	CHECK(integers[0] == 2 && integers[1] == 1 && integers[2] == 1);
	CHECK(offsets[0] == 0 && offsets[1] == 4 * (n - n % INT_MAX));
	MPI_Type_free(&type);
	type = parts[0];
	CHECK_DECODING(VECTOR, .integers = { 3, n / INT_MAX, INT_MAX, INT_MAX });
	type = parts[1];
	CHECK_DECODING(CONTIGUOUS, .integers = { 1, n % INT_MAX });
}

static void repeat_blocks(MPI_Count n)
{
	CHECK(!MPI_Type_contiguous_c(n, MPI_INT, &type));
	check_bounds(4 * n, 0, 4 * n);
	check_two_parts(n);

	CHECK(!MPI_Type_vector_c(n, 2, 3, MPI_INT, &type));
	check_bounds(8 * n, 0, 12 * n - 4);
	CHECK_DECODING(VECTOR, .counts = { 3, n, 2, 3 });

	CHECK(!MPI_Type_vector_c(2, 1, -n - 1, MPI_INT, &type));
	check_bounds(8, -4 * n - 4, 4 * n + 8);
	CHECK_DECODING(VECTOR, .counts = { 3, 2, 1, -n - 1 });

	CHECK(!MPI_Type_create_hvector_c(3, n, 8 * n, MPI_INT, &type));
	check_bounds(12 * n, 0, 20 * n);
	CHECK_DECODING(HVECTOR, .counts = { 3, 3, n, 8 * n });
}

static void list_blocks(MPI_Count n)
{
	CHECK(!MPI_Type_indexed_c(2, COUNTS(3, n), COUNTS(-5, 1), MPI_INT, &type));
	check_bounds(4 * n + 12, -20, 4 * n + 24);
	CHECK_DECODING(INDEXED, .counts = { 5, 2, 3, n, -5, 1 });

	CHECK(!MPI_Type_indexed_c(2, COUNTS(3, 1), COUNTS(0, n), MPI_INT, &type));
	check_bounds(16, 0, 4 * n + 4);
	CHECK_DECODING(INDEXED, .counts = { 5, 2, 3, 1, 0, n });

	CHECK(!MPI_Type_create_hindexed_c(2, COUNTS(n, 3), COUNTS(16, 4), MPI_INT, &type));
	check_bounds(4 * n + 12, 4, 4 * n + 12);
	CHECK_DECODING(HINDEXED, .counts = { 5, 2, n, 3, 16, 4 });

	CHECK(!MPI_Type_create_indexed_block_c(2, 3, COUNTS(n, 1), MPI_INT, &type));
	check_bounds(24, 4, 4 * n + 8);
	CHECK_DECODING(INDEXED_BLOCK, .counts = { 4, 2, 3, n, 1 });

	CHECK(!MPI_Type_create_hindexed_block_c(2, n, COUNTS(0, 8 * n), MPI_INT, &type));
	check_bounds(8 * n, 0, 12 * n);
	CHECK_DECODING(HINDEXED_BLOCK, .counts = { 4, 2, n, 0, 8 * n });

	CHECK(!MPI_Type_create_struct_c(2, COUNTS(1, n), COUNTS(0, 8), old_types, &type));
	check_bounds(2 * n + 4, 0, 2 * n + 8);
	CHECK_DECODING(STRUCT, .counts = { 5, 2, 1, n, 0, 8 });
}

static void take_parts_of_arrays(MPI_Count n)
{
	enum { BLOCK = MPI_DISTRIBUTE_BLOCK, CYCLIC = MPI_DISTRIBUTE_CYCLIC };
	enum { DEFAULT = MPI_DISTRIBUTE_DFLT_DARG };

	CHECK(!MPI_Type_create_subarray_c(2, COUNTS(5, n + 9), COUNTS(3, n), COUNTS(1, 7),
					  MPI_ORDER_C, MPI_INT, &type));
	check_bounds(12 * n, 0, 20 * (n + 9));
	CHECK_DECODING(SUBARRAY, { 2, 2, MPI_ORDER_C }, .counts = { 6, 5, n + 9, 3, n, 1, 7 });

	CHECK(!MPI_Type_create_darray_c(6, 4, 2, COUNTS(n, 9), INTS(BLOCK, CYCLIC),
					INTS(DEFAULT, 1), INTS(2, 3), MPI_ORDER_C, MPI_INT, &type));
	check_bounds(n / 2 * 3 * 4, 0, 36 * n);
	CHECK_DECODING(DARRAY, { 10, 6, 4, 2, BLOCK, CYCLIC, DEFAULT, 1, 2, 3, MPI_ORDER_C },
		       .counts = { 2, n, 9 });
}

MPI_TEST(a_count_beyond_an_int_decodes_as_a_large_count, 1)
{
	return_errors();
	for (size_t i = 0; i < ARRAY_LENGTH(large); i++) {
		repeat_blocks(large[i]);
		list_blocks(large[i]);
		take_parts_of_arrays(large[i]);
	}
}

/* The int forms take bytes as MPI_Aint, so no number of those makes a type a large one. */
MPI_TEST(counts_that_fit_decode_as_from_the_int_form, 1)
{
	const MPI_Count far = 1LL << 40;

	return_errors();
	CHECK(!MPI_Type_contiguous_c(INT_MAX, MPI_INT, &type));
	check_bounds(4LL * INT_MAX, 0, 4LL * INT_MAX);
	CHECK_DECODING(CONTIGUOUS, .integers = { 1, INT_MAX });

	CHECK(!MPI_Type_vector_c(2, 1, INT_MIN, MPI_INT, &type));
	check_bounds(8, 4LL * INT_MIN, 4 - 4LL * INT_MIN);
	CHECK_DECODING(VECTOR, .integers = { 3, 2, 1, INT_MIN });

	CHECK(!MPI_Type_create_hvector_c(2, 1, far, MPI_INT, &type));
	check_bounds(8, 0, far + 4);
	CHECK_DECODING(HVECTOR, { 2, 2, 1 }, .addresses = { 1, far });

	CHECK(!MPI_Type_create_struct_c(2, COUNTS(1, 2), COUNTS(0, far), old_types, &type));
	check_bounds(8, 0, far + 4);
	CHECK_DECODING(STRUCT, { 3, 2, 1, 2 }, .addresses = { 2, 0, far });

	CHECK(!MPI_Type_create_resized_c(MPI_INT, -far, 3 * far, &type));
	check_bounds(4, -far, 3 * far);
	CHECK_DECODING(RESIZED, .addresses = { 2, -far, 3 * far });
}

MPI_TEST(a_size_is_not_an_extent, 1)
{
	for (MPI_Count count = 2LL * INT_MAX - 1; count <= 2LL * INT_MAX + 1; count++) {
		MPI_Type_contiguous_c(count, MPI_DOUBLE_INT, &type);
		check_bounds(12 * count, 0, 16 * count);
		MPI_Type_free(&type);
	}
}

MPI_TEST(types_that_overflow_are_refused, 1)
{
	const MPI_Count n = HUGE_COUNT + 1, root = 1LL << 32;

	return_errors();
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Type_contiguous_c(1 - root, MPI_INT, &type));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Type_contiguous_c(n, MPI_INT, &type));
	CHECK(MPI_Type_vector_c(root, root, 0, MPI_BYTE, &type));
	CHECK(MPI_Type_vector_c(2, 1, n, MPI_INT, &type));
	CHECK(MPI_Type_vector_c(LLONG_MAX, 1, LLONG_MAX, MPI_LONG_DOUBLE, &type));
	CHECK(MPI_Type_create_hvector_c(5, 1, n, MPI_BYTE, &type));
	CHECK(MPI_Type_indexed_c(1, &n, COUNTS(0), MPI_INT, &type));
	CHECK(MPI_Type_indexed_c(1, COUNTS(1), &n, MPI_INT, &type));
	CHECK(MPI_Type_create_hindexed_c(2, COUNTS(n, n), COUNTS(0, 0), MPI_BYTE, &type));
	CHECK(MPI_Type_create_indexed_block_c(1, 1, &n, MPI_INT, &type));
	CHECK(MPI_Type_create_hindexed_block_c(2, 1, COUNTS(-n, n), MPI_BYTE, &type));
	CHECK(MPI_Type_create_struct_c(1, COUNTS(1), COUNTS(LLONG_MAX), old_types, &type));
	CHECK(MPI_Type_create_resized_c(MPI_INT, n, n, &type));
	CHECK(MPI_Type_create_subarray_c(2, COUNTS(root, root), COUNTS(1, 1), COUNTS(0, 0),
					 MPI_ORDER_C, MPI_BYTE, &type));
	CHECK(MPI_Type_create_darray_c(1, 0, 2, COUNTS(root, root),
				       INTS(MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_NONE), INTS(1, 1),
				       INTS(1, 1), MPI_ORDER_C, MPI_BYTE, &type));
}

JOB_TEST_MAIN
