// SPDX-License-Identifier: MIT
/* Converts the numbers that stand for something between the standard ABI and the core. */
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/abi/common/convert.h"

/* A table of these ends with zeros. */
struct pair {
	int core, abi;
};

#define PAIR(name) { name, ABI_##name }

/* The core refuses this in place of any number of the tables below. */
#define NO_NUMBER INT_MIN

static const struct pair amodes[] = {
	PAIR(MPI_MODE_APPEND), PAIR(MPI_MODE_CREATE), PAIR(MPI_MODE_DELETE_ON_CLOSE),
	PAIR(MPI_MODE_EXCL), PAIR(MPI_MODE_RDONLY), PAIR(MPI_MODE_RDWR),
	PAIR(MPI_MODE_SEQUENTIAL), PAIR(MPI_MODE_UNIQUE_OPEN), PAIR(MPI_MODE_WRONLY),
	{ 0 }
};

static const struct pair assertions[] = {
	PAIR(MPI_MODE_NOCHECK), PAIR(MPI_MODE_NOPRECEDE), PAIR(MPI_MODE_NOPUT),
	PAIR(MPI_MODE_NOSTORE), PAIR(MPI_MODE_NOSUCCEED),
	{ 0 }
};

static const struct pair combiners_of_types[] = {
	PAIR(MPI_COMBINER_NAMED), PAIR(MPI_COMBINER_DUP), PAIR(MPI_COMBINER_CONTIGUOUS),
	PAIR(MPI_COMBINER_VECTOR), PAIR(MPI_COMBINER_HVECTOR), PAIR(MPI_COMBINER_INDEXED),
	PAIR(MPI_COMBINER_HINDEXED), PAIR(MPI_COMBINER_INDEXED_BLOCK),
	PAIR(MPI_COMBINER_HINDEXED_BLOCK), PAIR(MPI_COMBINER_STRUCT), PAIR(MPI_COMBINER_SUBARRAY),
	PAIR(MPI_COMBINER_DARRAY), PAIR(MPI_COMBINER_F90_REAL), PAIR(MPI_COMBINER_F90_COMPLEX),
	PAIR(MPI_COMBINER_F90_INTEGER), PAIR(MPI_COMBINER_RESIZED),
	PAIR(MPI_COMBINER_VALUE_INDEX),
	{ 0 }
};

static const struct pair comparisons[] = {
	PAIR(MPI_IDENT), PAIR(MPI_CONGRUENT), PAIR(MPI_SIMILAR), PAIR(MPI_UNEQUAL),
	{ 0 }
};

static const struct pair dargs[] = {
	PAIR(MPI_DISTRIBUTE_DFLT_DARG),
	{ 0 }
};

static const struct pair distributions[] = {
	PAIR(MPI_DISTRIBUTE_NONE), PAIR(MPI_DISTRIBUTE_BLOCK), PAIR(MPI_DISTRIBUTE_CYCLIC),
	{ 0 }
};

static const struct pair lock_types[] = {
	PAIR(MPI_LOCK_EXCLUSIVE), PAIR(MPI_LOCK_SHARED),
	{ 0 }
};

static const struct pair orders[] = {
	PAIR(MPI_ORDER_C), PAIR(MPI_ORDER_FORTRAN),
	{ 0 }
};

static const struct pair split_types[] = {
	PAIR(MPI_COMM_TYPE_SHARED), PAIR(MPI_COMM_TYPE_HW_UNGUIDED),
	PAIR(MPI_COMM_TYPE_HW_GUIDED), PAIR(MPI_COMM_TYPE_RESOURCE_GUIDED),
	{ 0 }
};

static const struct pair thread_levels[] = {
	PAIR(MPI_THREAD_FUNNELED), PAIR(MPI_THREAD_SERIALIZED), PAIR(MPI_THREAD_MULTIPLE),
	{ 0 }
};

static const struct pair topologies[] = {
	PAIR(MPI_CART), PAIR(MPI_GRAPH), PAIR(MPI_DIST_GRAPH),
	{ 0 }
};

static const struct pair typeclasses[] = {
	PAIR(MPI_TYPECLASS_INTEGER), PAIR(MPI_TYPECLASS_REAL), PAIR(MPI_TYPECLASS_COMPLEX),
	{ 0 }
};

static const struct pair whences[] = {
	PAIR(MPI_SEEK_CUR), PAIR(MPI_SEEK_END), PAIR(MPI_SEEK_SET),
	{ 0 }
};

_Static_assert(MPI_UNDEFINED == ABI_MPI_UNDEFINED, "MPI_UNDEFINED is never converted");
_Static_assert(!MPI_THREAD_SINGLE && !ABI_MPI_THREAD_SINGLE, "nor is MPI_THREAD_SINGLE");

/* A number that is not in the table stays, unless the core would take it for one that is. */
static int number_from(const struct pair *pair, int number)
{
	int otherwise = number;

	for (; pair->abi; pair++) {
		if (pair->abi == number)
			return pair->core;
		if (pair->core == number)
			otherwise = NO_NUMBER;
	}
	return otherwise;
}

static int number_to(const struct pair *pair, int number)
{
	for (; pair->abi; pair++)
		if (pair->core == number)
			return pair->abi;
	return number;
}

/* Both sides use the same bits, in another order. So any other bit stays, and is refused. */
static int bits_from(const struct pair *pair, int bits)
{
	int converted = 0, others = bits;

	for (; pair->abi; pair++) {
		converted |= bits & pair->abi ? pair->core : 0;
		others &= ~pair->abi;
	}
	return converted | others;
}

int amode_from(int amode)
{
	return bits_from(amodes, amode);
}

int amode_to(int amode)
{
	int converted = 0;

	for (const struct pair *pair = amodes; pair->abi; pair++)
		converted |= amode & pair->core ? pair->abi : 0;
	return converted;
}

int assertion_from(int assertion)
{
	return assertion ? bits_from(assertions, assertion) : 0;
}

int combiner_to(int combiner)
{
	return number_to(combiners_of_types, combiner);
}

int comparison_to(int comparison)
{
	return number_to(comparisons, comparison);
}

int darg_from(int darg)
{
	return number_from(dargs, darg);
}

int distribution_from(int distribution)
{
	return number_from(distributions, distribution);
}

int lock_type_from(int lock_type)
{
	return number_from(lock_types, lock_type);
}

int order_from(int order)
{
	return number_from(orders, order);
}

int thread_level_to(int thread_level)
{
	return number_to(thread_levels, thread_level);
}

int topology_to(int topology)
{
	return number_to(topologies, topology);
}

int typeclass_from(int typeclass)
{
	return number_from(typeclasses, typeclass);
}

int whence_from(int whence)
{
	return number_from(whences, whence);
}

/* The core also knows a type of MPICH's own, which follows the standard's. */
int split_type_from(int split_type)
{
	if (split_type == MPI_COMM_TYPE_RESOURCE_GUIDED + 1)
		return NO_NUMBER;
	return number_from(split_types, split_type);
}

/* Levels are ordered, so a number between two of them asks for the higher. */
int thread_level_from(int thread_level)
{
	for (const struct pair *pair = thread_levels; thread_level > 0 && pair->abi; pair++)
		if (thread_level <= pair->abi)
			return pair->core;
	return thread_level;
}

int numbers_from(int **copy, const int numbers[], int count, int (*convert)(int))
{
	if (count <= 0)
		return MPI_SUCCESS;
	*copy = calloc(count, sizeof(**copy));
	if (!*copy)
		return fail_memory();
	for (int i = 0; i < count; i++)
		(*copy)[i] = convert(numbers[i]);
	return MPI_SUCCESS;
}

/* The places are counted from the end, since large counts are missing from the start. */
void contents_to(const struct contents *contents, int integers[])
{
	MPI_Count last = contents->nr_integers - 1;

	if (contents->combiner == MPI_COMBINER_SUBARRAY ||
	    contents->combiner == MPI_COMBINER_DARRAY)
		integers[last] = number_to(orders, integers[last]);
	if (contents->combiner == MPI_COMBINER_DARRAY) {
		MPI_Count ndims = integers[2];
		int *distribs = &integers[last - 3 * ndims];

		for (MPI_Count i = 0; i < ndims; i++) {
			distribs[i] = number_to(distributions, distribs[i]);
			distribs[ndims + i] = number_to(dargs, distribs[ndims + i]);
		}
	}
}
