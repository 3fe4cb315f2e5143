// SPDX-License-Identifier: MIT
/* The constructors that take a part of an array of many dimensions. */
#include <stdlib.h>

#include "lib/mpi/type/typemap.h"

/* Of the .size indexes of a dimension: .nr_blocks blocks, .period apart, and then a shorter one. */
struct axis {
	int size;
	int64_t first, period;
	int nr_blocks, block, tail;
};

/* Starts a type for @axis of an array of @inner. Its extent is the whole dimension's. */
static int start_dimension(const struct axis *axis, struct datatype *inner, struct datatype **type)
{
	wide_int step = inner->extent;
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
	datatype_drop(block);
	return err;
}

/* Goes outwards from the dimension that varies fastest. */
static int build(const struct axis *axes, int ndims, int order, const struct recipe *recipe,
		 MPI_Datatype *newtype)
{
	struct datatype *type;
	int err = datatype_lookup(recipe->types[0], "oldtype", &type);

	if (err)
		return err;
	datatype_hold(type);
	for (int i = 0; !err && i < ndims; i++) {
		struct datatype *inner = type;

		err = start_dimension(&axes[order == MPI_ORDER_C ? ndims - 1 - i : i], inner,
				      &type);
		datatype_drop(inner);
		if (!err && i + 1 < ndims)
			err = typemap_finish(type);
	}
	if (err)
		datatype_drop(type);
	return err ?: datatype_publish(type, recipe, newtype);
}

/* *@axes is for free(). */
static int create_axes(int ndims, int order, struct axis **axes)
{
	if (ndims < 1)
		return fail(MPI_ERR_DIMS, "ndims is %d", ndims);
	if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
		return fail(MPI_ERR_ARG, "order is %d", order);
	*axes = calloc(ndims, sizeof(**axes));
	return *axes ? MPI_SUCCESS : fail_memory();
}

static int check_item(const char *array, int i, int value, int64_t least, int64_t most)
{
	if (value >= least && value <= most)
		return MPI_SUCCESS;
	return fail(MPI_ERR_ARG, "%s[%d] is %d, not from %ld to %ld", array, i, value, least, most);
}

#define check_range(array, i, least, most) check_item(#array, i, (array)[i], least, most)

int PMPI_Type_create_subarray(int ndims, const int array_of_sizes[], const int array_of_subsizes[],
			      const int array_of_starts[], int order, MPI_Datatype oldtype,
			      MPI_Datatype *newtype)
{
	struct recipe recipe = {
		.combiner = MPI_COMBINER_SUBARRAY,
		.integers = {
			{ &ndims, 1 }, { array_of_sizes, ndims }, { array_of_subsizes, ndims },
			{ array_of_starts, ndims }, { &order, 1 },
		},
		.types = &oldtype,
		.nr_types = 1,
	};
	struct axis *axes = NULL;
	int err = create_axes(ndims, order, &axes) ?: check_pointer(array_of_sizes) ?:
		  check_pointer(array_of_subsizes) ?: check_pointer(array_of_starts);

	for (int i = 0; !err && i < ndims; i++) {
		int size = array_of_sizes[i], subsize = array_of_subsizes[i];

		err = check_range(array_of_sizes, i, 0, INT32_MAX) ?:
		      check_range(array_of_subsizes, i, 0, size) ?:
		      check_range(array_of_starts, i, 0, size - subsize);
		axes[i] = (struct axis){ size, .first = array_of_starts[i], .tail = subsize };
	}
	err = err ?: build(axes, ndims, order, &recipe, newtype);
	free(axes);
	return on_world(err);
}
EXPORT_MPI(Type_create_subarray);

/* Every distribution deals blocks out in turn. They differ in how long those are. */
static int block_length(int i, int gsize, int distrib, int darg, int psize, int *block)
{
	int least = distrib == MPI_DISTRIBUTE_BLOCK && gsize ? (gsize - 1) / psize + 1 : 1;

	if (distrib == MPI_DISTRIBUTE_NONE) {
		*block = gsize ?: 1;
		return check_item("array_of_psizes", i, psize, 1, 1);
	}
	*block = darg == MPI_DISTRIBUTE_DFLT_DARG ? least : darg;
	return check_item("array_of_dargs", i, *block, least, INT32_MAX);
}

static struct axis deal(int gsize, int block, int psize, int coordinate)
{
	struct axis axis = { gsize, (int64_t)coordinate * block, (int64_t)psize * block,
			     .block = block };
	int64_t left = gsize - axis.first;

	if (left >= block)
		axis.nr_blocks = (int)((left - block) / axis.period + 1);
	left -= axis.nr_blocks * axis.period;
	axis.tail = left > 0 ? (int)left : 0;
	return axis;
}

/* The grid of processes is in C's order, whatever the array's is. */
static int distribute(int size, int rank, int ndims, const int *array_of_gsizes,
		      const int *array_of_distribs, const int *array_of_dargs,
		      const int *array_of_psizes, struct axis *axes)
{
	int64_t processes = 1;
	int err = check_pointer(array_of_gsizes) ?: check_pointer(array_of_distribs) ?:
		  check_pointer(array_of_dargs) ?: check_pointer(array_of_psizes);

	if (err)
		return err;
	if (rank < 0 || rank >= size)
		return fail(size < 1 ? MPI_ERR_ARG : MPI_ERR_RANK, "rank is %d and size is %d",
			    rank, size);
	for (int i = ndims - 1; i >= 0; i--) {
		int gsize = array_of_gsizes[i], psize = array_of_psizes[i], block;

		err = check_range(array_of_gsizes, i, 0, INT32_MAX) ?:
		      check_range(array_of_psizes, i, 1, size / processes) ?:
		      check_range(array_of_distribs, i, MPI_DISTRIBUTE_BLOCK,
				  MPI_DISTRIBUTE_NONE) ?:
		      block_length(i, gsize, array_of_distribs[i], array_of_dargs[i], psize,
				   &block);
		if (err)
			return err;
		axes[i] = deal(gsize, block, psize, (int)(rank / processes % psize));
		processes *= psize;
	}
	if (processes != size)
		return fail(MPI_ERR_ARG, "array_of_psizes has %ld processes, but size is %d",
			    processes, size);
	return MPI_SUCCESS;
}

int PMPI_Type_create_darray(int size, int rank, int ndims, const int array_of_gsizes[],
			    const int array_of_distribs[], const int array_of_dargs[],
			    const int array_of_psizes[], int order, MPI_Datatype oldtype,
			    MPI_Datatype *newtype)
{
	struct recipe recipe = {
		.combiner = MPI_COMBINER_DARRAY,
		.integers = {
			{ (int[]){ size, rank, ndims }, 3 }, { array_of_gsizes, ndims },
			{ array_of_distribs, ndims }, { array_of_dargs, ndims },
			{ array_of_psizes, ndims }, { &order, 1 },
		},
		.types = &oldtype,
		.nr_types = 1,
	};
	struct axis *axes = NULL;
	int err = create_axes(ndims, order, &axes) ?:
		  distribute(size, rank, ndims, array_of_gsizes, array_of_distribs, array_of_dargs,
			     array_of_psizes, axes) ?:
		  build(axes, ndims, order, &recipe, newtype);

	free(axes);
	return on_world(err);
}
EXPORT_MPI(Type_create_darray);
