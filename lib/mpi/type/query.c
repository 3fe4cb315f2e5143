// SPDX-License-Identifier: MIT
/* What a program can ask of a type, and of an address. */
#include <string.h>

#include "lib/mpi/abi/mpich/large_count.h"
#include "lib/mpi/object/request.h"
#include "lib/mpi/type/typemap.h"

int PMPI_Type_size(MPI_Datatype datatype, int *size)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(size);

	if (err)
		return on_world(err);
	*size = int_or_undefined(type->size);
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_size);

static int get_size(MPI_Datatype datatype, MPI_Count *size)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(size);

	if (err)
		return err;
	*size = type->size;
	return MPI_SUCCESS;
}

int PMPI_Type_size_x(MPI_Datatype datatype, MPI_Count *size)
{
	return on_world(get_size(datatype, size));
}
EXPORT_MPI(Type_size_x);

LATER_MPI(int, Type_size_c, (MPI_Datatype datatype, MPI_Count *size))
{
	return on_world(get_size(datatype, size));
}
EXPORT_MPI(Type_size_c);

static int get_extent(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(lb) ?:
		  check_pointer(extent);

	if (err)
		return err;
	*lb = type->lb;
	*extent = type->extent;
	return MPI_SUCCESS;
}

int PMPI_Type_get_extent(MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent)
{
	return on_world(get_extent(datatype, as_counts(lb), as_counts(extent)));
}
EXPORT_MPI(Type_get_extent);

int PMPI_Type_get_extent_x(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent)
{
	return on_world(get_extent(datatype, lb, extent));
}
EXPORT_MPI(Type_get_extent_x);

LATER_MPI(int, Type_get_extent_c, (MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent))
{
	return on_world(get_extent(datatype, lb, extent));
}
EXPORT_MPI(Type_get_extent_c);

static int get_true_extent(MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(true_lb) ?:
		  check_pointer(true_extent);

	if (err)
		return err;
	*true_lb = type->true_lb;
	*true_extent = type->true_extent;
	return MPI_SUCCESS;
}

int PMPI_Type_get_true_extent(MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent)
{
	return on_world(get_true_extent(datatype, as_counts(true_lb), as_counts(true_extent)));
}
EXPORT_MPI(Type_get_true_extent);

int PMPI_Type_get_true_extent_x(MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
	return on_world(get_true_extent(datatype, true_lb, true_extent));
}
EXPORT_MPI(Type_get_true_extent_x);

LATER_MPI(int, Type_get_true_extent_c,
	  (MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent))
{
	return on_world(get_true_extent(datatype, true_lb, true_extent));
}
EXPORT_MPI(Type_get_true_extent_c);

int PMPI_Type_extent(MPI_Datatype datatype, MPI_Aint *extent)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(extent);

	if (err)
		return on_world(err);
	*extent = type->extent;
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_extent);

int PMPI_Type_lb(MPI_Datatype datatype, MPI_Aint *displacement)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(displacement);

	if (err)
		return on_world(err);
	*displacement = type->lb;
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_lb);

int PMPI_Type_ub(MPI_Datatype datatype, MPI_Aint *displacement)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(displacement);

	if (err)
		return on_world(err);
	*displacement = type->lb + type->extent;
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_ub);

int PMPI_Type_get_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses,
			   int *num_datatypes, int *combiner)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(num_integers) ?:
		  check_pointer(num_addresses) ?: check_pointer(num_datatypes) ?:
		  check_pointer(combiner);

	if (err)
		return on_world(err);
	*num_integers = type->contents.nr_integers;
	*num_addresses = type->contents.nr_addresses;
	*num_datatypes = type->contents.nr_types;
	*combiner = type->contents.combiner;
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_get_envelope);

static int check_room(const char *argument, int room, int needed)
{
	return room >= needed ?
		       MPI_SUCCESS :
		       fail(MPI_ERR_ARG, "%s is %d, but there are %d", argument, room, needed);
}

int PMPI_Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses,
			   int max_datatypes, int array_of_integers[],
			   MPI_Aint array_of_addresses[], MPI_Datatype array_of_datatypes[])
{
	const struct contents *contents;
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type);

	if (err)
		return on_world(err);
	contents = &type->contents;
	if (contents->combiner == MPI_COMBINER_NAMED)
		return on_world(
			fail(MPI_ERR_TYPE, "datatype is a named type, and has no contents"));
	err = check_room("max_integers", max_integers, contents->nr_integers) ?:
	      check_room("max_addresses", max_addresses, contents->nr_addresses) ?:
	      check_room("max_datatypes", max_datatypes, contents->nr_types) ?:
	      check_array(array_of_integers, contents->nr_integers) ?:
	      check_array(array_of_addresses, contents->nr_addresses) ?:
	      check_array(array_of_datatypes, contents->nr_types);
	if (err)
		return on_world(err);
	for (int i = 0; i < contents->nr_integers; i++)
		array_of_integers[i] = contents->integers[i];
	for (int i = 0; i < contents->nr_addresses; i++)
		array_of_addresses[i] = contents->addresses[i];
	for (int i = 0; i < contents->nr_types; i++) {
		struct datatype *old = contents->types[i];

		array_of_datatypes[i] = old->predefined ? old->object.handle :
							  object_name(&old->object);
	}
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_get_contents);

/* Cuts a name that is too long, and returns the length. */
static int copy_name(char *to, const char *from)
{
	size_t length = strnlen(from, MPI_MAX_OBJECT_NAME - 1);

	memcpy(to, from, length);
	to[length] = 0;
	return (int)length;
}

int PMPI_Type_set_name(MPI_Datatype datatype, const char *type_name)
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(type_name);

	if (err)
		return on_world(err);
	copy_name(type->name, type_name);
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_set_name);

int PMPI_Type_get_name(MPI_Datatype datatype, char *type_name, int *resultlen)
{
	struct datatype *type = NULL;
	int err = check_pointer(type_name) ?: check_pointer(resultlen);

	if (!err && datatype != MPI_DATATYPE_NULL)
		err = datatype_lookup(datatype, "datatype", &type);
	if (!err)
		*resultlen = copy_name(type_name, type ? type->name : "MPI_DATATYPE_NULL");
	return on_world(err);
}
EXPORT_MPI(Type_get_name);

static int get_elements(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
	struct datatype *type;
	int err = check_status(status) ?: datatype_lookup(datatype, "datatype", &type) ?:
		  check_pointer(count);

	if (err)
		return err;
	*count = typemap_basics_in(type, (MPI_Count)status_bytes(status));
	if (*count < 0)
		*count = MPI_UNDEFINED;
	return MPI_SUCCESS;
}

int PMPI_Get_elements(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
	MPI_Count elements;
	int err = check_pointer(count) ?: get_elements(status, datatype, &elements);

	if (!err)
		*count = int_or_undefined(elements);
	return on_world(err);
}
EXPORT_MPI(Get_elements);

int PMPI_Get_elements_x(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
	return on_world(get_elements(status, datatype, count));
}
EXPORT_MPI(Get_elements_x);

LATER_MPI(int, Get_elements_c, (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count))
{
	return on_world(get_elements(status, datatype, count));
}
EXPORT_MPI(Get_elements_c);

static int set_elements(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
	struct datatype *type;
	MPI_Count bytes;
	int cancelled;
	int err = check_status(status) ?: datatype_lookup(datatype, "datatype", &type) ?:
		  check_count(count);

	if (err)
		return err;
	bytes = typemap_bytes_of(type, count);
	if (bytes < 0)
		return fail(MPI_ERR_COUNT, "count is %lld, more than any message of datatype holds",
			    count);
	cancelled = status->count_hi_and_cancelled & 1;
	status_set_bytes(status, bytes);
	status->count_hi_and_cancelled |= cancelled;
	return MPI_SUCCESS;
}

int PMPI_Status_set_elements(MPI_Status *status, MPI_Datatype datatype, int count)
{
	return on_world(set_elements(status, datatype, count));
}
EXPORT_MPI(Status_set_elements);

int PMPI_Status_set_elements_x(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
	return on_world(set_elements(status, datatype, count));
}
EXPORT_MPI(Status_set_elements_x);

LATER_MPI(int, Status_set_elements_c, (MPI_Status * status, MPI_Datatype datatype, MPI_Count count))
{
	return on_world(set_elements(status, datatype, count));
}
EXPORT_MPI(Status_set_elements_c);

static int get_address(const void *location, MPI_Aint *address)
{
	int err = check_pointer(address);

	if (!err)
		*address = (MPI_Aint)location;
	return err;
}

int PMPI_Get_address(const void *location, MPI_Aint *address)
{
	return on_world(get_address(location, address));
}
EXPORT_MPI(Get_address);

int PMPI_Address(void *location, MPI_Aint *address)
{
	return on_world(get_address(location, address));
}
EXPORT_MPI(Address);

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp)
{
	return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}
EXPORT_MPI(Aint_add);

MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
	return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}
EXPORT_MPI(Aint_diff);
