// SPDX-License-Identifier: MIT
/* The constructors that take a part of an array of many dimensions. */
#include <stdlib.h>

#include "lib/mpi/type/calls.h"
#include "lib/mpi/type/typemap.h"

/* This limit keeps the sum of a size, a period and a block within an int64_t. */
#define MAX_SIZE (INT64_MAX / 4)

/* Of the .size indexes of a dimension: .nr_blocks blocks, .period apart, and then a shorter one. */
struct array_axis {
	int64_t size, first, period;
	int64_t nr_blocks, block, tail;
};

/* Starts a type for @axis of an array of @inner. Its extent is the whole dimension's. */
static int start_dimension(const struct array_axis *axis, struct datatype *inner,
			   struct datatype **type)
{
	int128 step = inner->extent;
	struct datatype *block;
	int err = datatype_repeat(axis->nr_blocks ? axis->block : 0, step, inner, &block);

	*type = NULL;
	err = err ?: datatype_create(2, type);
	if (!err) {
		typemap_add(*type, axis->first * step, axis->nr_blocks, axis->period * step, block);
		typemap_add(*type, (axis->first + axis->nr_blocks * axis->period) * step,
			    axis->tail, step, inner);
		typemap_resize(*type, 0, axis->size * step);
	}
	datatype_put(block);
	return err;
}

/* Goes outwards from the dimension that varies fastest. */
static int build(const struct array_axis *axes, int ndims, int order, const struct recipe *recipe,
		 struct datatype **newtype)
{
	struct datatype *type = datatype_get(recipe->old);
	int err = MPI_SUCCESS;

	for (int i = 0; !err && i < ndims; i++) {
		struct datatype *inner = type;

		err = start_dimension(&axes[order == MPI_ORDER_C ? ndims - 1 - i : i], inner,
				      &type);
		datatype_put(inner);
		if (!err && i + 1 < ndims)
			err = typemap_finish(type);
	}
	if (err)
		datatype_put(type);
	return err ?: datatype_publish(type, recipe, newtype);
}

/* The caller frees *@axes. */
static int create_axes(int ndims, int order, struct array_axis **axes)
{
	if (ndims < 1)
		return fail(MPI_ERR_DIMS, "ndims is %d", ndims);
	if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
		return fail(MPI_ERR_ARG, "order is %d", order);
	*axes = calloc(ndims, sizeof(**axes));
	return *axes ? MPI_SUCCESS : fail_memory();
}

static int check_item(const char *array, int i, int64_t value, int64_t least, int64_t most)
{
	if (value >= least && value <= most)
		return MPI_SUCCESS;
	return fail(MPI_ERR_ARG, "%s[%d] is %ld, not from %ld to %ld", array, i, value, least,
		    most);
}

int type_subarray(int ndims, struct counts sizes, struct counts subsizes, struct counts starts,
		  int order, struct datatype *old, struct datatype **type)
{
	struct recipe recipe = {
		.combiner = MPI_COMBINER_SUBARRAY,
		.numbers = {
			NUMBERS(INTEGERS, ndims), { COUNTS, sizes, ndims },
			{ COUNTS, subsizes, ndims }, { COUNTS, starts, ndims },
			NUMBERS(INTEGERS, order),
		},
		.old = old,
	};
	struct array_axis *axes = NULL;
	int err = create_axes(ndims, order, &axes);

	for (int i = 0; !err && i < ndims; i++) {
		int64_t size = count_at(sizes, i), subsize = count_at(subsizes, i);

		axes[i] = (struct array_axis){ size, .first = count_at(starts, i),
					       .tail = subsize };
		err = check_item("array_of_sizes", i, size, 0, MAX_SIZE) ?:
		      check_item("array_of_subsizes", i, subsize, 0, size) ?:
		      check_item("array_of_starts", i, axes[i].first, 0, size - subsize);
	}
	err = err ?: build(axes, ndims, order, &recipe, type);
	free(axes);
	return err;
}

static int check_distribution(int i, int distrib)
{
	if (distrib >= MPI_DISTRIBUTE_BLOCK && distrib <= MPI_DISTRIBUTE_NONE)
		return MPI_SUCCESS;
	return fail(MPI_ERR_ARG, "array_of_distribs[%d] is %d, which is no distribution", i,
		    distrib);
}

/* Every distribution is block-cyclic. They differ only in the length of a block. */
static int block_length(int i, int64_t gsize, int distrib, int darg, int psize, int64_t *block)
{
	int64_t least = distrib == MPI_DISTRIBUTE_BLOCK && gsize ? (gsize - 1) / psize + 1 : 1;

	if (distrib == MPI_DISTRIBUTE_NONE) {
		*block = gsize ?: 1;
		return check_item("array_of_psizes", i, psize, 1, 1);
	}
	*block = darg == MPI_DISTRIBUTE_DFLT_DARG ? least : darg;
	return check_item("array_of_dargs", i, *block, least, MAX_SIZE);
}

static struct array_axis cyclic_axis(int64_t gsize, int64_t block, int psize, int coordinate)
{
	struct array_axis axis = { gsize, coordinate * block, psize * block, .block = block };
	int64_t left = gsize - axis.first;

	if (left >= block)
		axis.nr_blocks = (left - block) / axis.period + 1;
	left -= axis.nr_blocks * axis.period;
	axis.tail = left > 0 ? left : 0;
	return axis;
}

/* The grid of processes is in C's order, whatever the array's is. */
static int distribute(const struct distribution *array, struct array_axis *axes)
{
	int size = array->size, rank = array->rank;
	int64_t processes = 1;

	if (rank < 0 || rank >= size)
		return fail(size < 1 ? MPI_ERR_ARG : MPI_ERR_RANK, "rank is %d and size is %d",
			    rank, size);
	for (int i = array->ndims - 1; i >= 0; i--) {
		int64_t gsize = count_at(array->gsizes, i), block;
		int psize = array->psizes[i], distrib = array->distribs[i];
		int err = check_item("array_of_gsizes", i, gsize, 0, MAX_SIZE) ?:
			  check_item("array_of_psizes", i, psize, 1, size / processes) ?:
			  check_distribution(i, distrib) ?:
			  block_length(i, gsize, distrib, array->dargs[i], psize, &block);

		if (err)
			return err;
		axes[i] = cyclic_axis(gsize, block, psize, (int)(rank / processes % psize));
		processes *= psize;
	}
	if (processes != size)
		return fail(MPI_ERR_ARG, "array_of_psizes has %ld processes, but size is %d",
			    processes, size);
	return MPI_SUCCESS;
}

int type_darray(const struct distribution *array, int order, struct datatype *old,
		struct datatype **type)
{
	int ndims = array->ndims;
	struct recipe recipe = {
		.combiner = MPI_COMBINER_DARRAY,
		.numbers = {
			NUMBERS(INTEGERS, array->size, array->rank, ndims),
			{ COUNTS, array->gsizes, ndims },
			{ INTEGERS, COUNTS_IN(array->distribs), ndims },
			{ INTEGERS, COUNTS_IN(array->dargs), ndims },
			{ INTEGERS, COUNTS_IN(array->psizes), ndims },
			NUMBERS(INTEGERS, order),
		},
		.old = old,
	};
	struct array_axis *axes = NULL;
	int err = create_axes(ndims, order, &axes) ?: distribute(array, axes) ?:
		  build(axes, ndims, order, &recipe, type);

	free(axes);
	return err;
}
