// SPDX-License-Identifier: MIT
/* What a program can ask of a type. */

#include "lib/mpi/type/calls.h"
#include "lib/mpi/type/typemap.h"

int check_no_large_counts(const struct datatype *type)
{
	if (type->contents.nr_counts)
		return fail(MPI_ERR_TYPE, "datatype has counts beyond an int: use the _c form");
	return MPI_SUCCESS;
}

static int check_capacity(const char *items, MPI_Count capacity, const void *array,
			  MPI_Count needed)
{
	if (capacity < needed)
		return fail(MPI_ERR_ARG, "max_%s is %lld, but there are %lld", items, capacity,
			    needed);
	return needed && !array ? fail(MPI_ERR_ARG, "array_of_%s is NULL", items) : MPI_SUCCESS;
}

int type_get_contents(const struct datatype *type, const struct contents *to)
{
	const struct contents *from = &type->contents;
	int err;

	if (from->combiner == MPI_COMBINER_NAMED)
		return fail(MPI_ERR_TYPE, "datatype is a named type, and has no contents");
	err = check_capacity("integers", to->nr_integers, to->integers, from->nr_integers) ?:
	      check_capacity("addresses", to->nr_addresses, to->addresses, from->nr_addresses) ?:
	      check_capacity("large_counts", to->nr_counts, to->counts, from->nr_counts) ?:
	      check_capacity("datatypes", to->nr_types, to->types, from->nr_types);
	if (err)
		return err;
	for (MPI_Count i = 0; i < from->nr_integers; i++)
		to->integers[i] = from->integers[i];
	for (MPI_Count i = 0; i < from->nr_addresses; i++)
		to->addresses[i] = from->addresses[i];
	for (MPI_Count i = 0; i < from->nr_counts; i++)
		to->counts[i] = from->counts[i];
	return MPI_SUCCESS;
}

struct datatype *type_content(const struct datatype *type, MPI_Count index)
{
	struct datatype *old = type->contents.types[index];

	if (!old->predefined)
		object_get_user(&old->object);
	return old;
}

MPI_Count type_count_in(const struct datatype *type, size_t bytes)
{
	if (!type->size)
		return bytes ? MPI_UNDEFINED : 0;
	return bytes % type->size ? MPI_UNDEFINED : (MPI_Count)(bytes / type->size);
}

MPI_Count type_elements_in(const struct datatype *type, size_t bytes)
{
	MPI_Count count = typemap_basics_in(type, (MPI_Count)bytes);

	return count < 0 ? MPI_UNDEFINED : count;
}

int type_bytes_of_elements(const struct datatype *type, MPI_Count count, size_t *bytes)
{
	MPI_Count found = typemap_bytes_of(type, count);

	if (found < 0)
		return fail(MPI_ERR_COUNT, "count is %lld, more than any message of datatype holds",
			    count);
	*bytes = found;
	return MPI_SUCCESS;
}
