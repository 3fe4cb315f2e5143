// SPDX-License-Identifier: MIT
/* The list of data representations, and their conversions. stored_type.c has their layouts. */
#include "lib/mpi/io/datarep.h"

#include <stdlib.h>

const struct datarep native_datarep = { "native", .kind = DATAREP_NATIVE };
static struct datarep internal = { "internal", .next = (struct datarep *)&native_datarep };
static struct datarep external32 = { "external32", DATAREP_EXTERNAL32, .next = &internal };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list */
static struct datarep *newest = &external32;

static const struct datarep *find(const char *name)
{
	const struct datarep *datarep = newest;

	while (datarep && strcmp(datarep->name, name) != 0)
		datarep = datarep->next;
	return datarep;
}

int datarep_find(const char *name, const struct datarep **datarep)
{
	if (!name)
		return fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is NULL");
	pthread_mutex_lock(&lock);
	/* ROMIO takes the standard's names in capitals too. */
	*datarep = find(name) ?: !strcmp(name, "NATIVE") ? &native_datarep :
		   !strcmp(name, "INTERNAL")		 ? &internal :
		   !strcmp(name, "EXTERNAL32")		 ? &external32 :
							   NULL;
	pthread_mutex_unlock(&lock);
	return *datarep ? MPI_SUCCESS :
			  fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep \"%.128s\" is not registered",
			       name);
}

int datarep_register(const char *name, struct callback read, struct callback write,
		     struct callback extent)
{
	struct datarep *datarep;
	bool exists;

	if (!*name || strlen(name) >= MPI_MAX_DATAREP_STRING)
		return fail(MPI_ERR_ARG, "datarep has %zu letters, not from 1 to %d", strlen(name),
			    MPI_MAX_DATAREP_STRING - 1);
	datarep = malloc(sizeof(*datarep));
	if (!datarep)
		return fail_memory();
	*datarep = (struct datarep){ "", DATAREP_OF_PROGRAM, read, write, extent, NULL };
	memcpy(datarep->name, name, strlen(name));
	pthread_mutex_lock(&lock);
	exists = find(name);
	datarep->next = newest;
	newest = exists ? newest : datarep;
	pthread_mutex_unlock(&lock);
	if (!exists)
		return MPI_SUCCESS;
	free(datarep);
	return fail(MPI_ERR_DUP_DATAREP, "datarep \"%s\" is registered already", name);
}

void datareps_stop(void)
{
	while (newest != &external32) {
		struct datarep *datarep = newest;

		newest = datarep->next;
		free(datarep);
	}
}

int conversion_prepare(struct conversion *conversion, const struct datarep *datarep)
{
	struct datatype *unit, *stored;
	int err;

	conversion->datarep = NULL;
	if (datarep->kind == DATAREP_NATIVE || !conversion->data.bytes)
		return MPI_SUCCESS;
	unit = conversion->type->element ?: conversion->type;
	if (datarep->kind == DATAREP_EXTERNAL32 && unit->size == 1)
		return MPI_SUCCESS;
	conversion->datarep = datarep;
	conversion->unit = unit;
	conversion->stored_bytes = unit->external_size;
	if (datarep->kind == DATAREP_EXTERNAL32)
		return MPI_SUCCESS;
	if (!fits_int(unit->nr_basics))
		return fail(MPI_ERR_CONVERSION,
			    "datatype has %lld mixed elements, which is beyond an int",
			    unit->nr_basics);
	err = datarep_stored_type(datarep, unit, &stored);
	if (err)
		return err;
	conversion->stored_bytes = stored->size;
	datatype_put(stored);
	return MPI_SUCCESS;
}

/* Without a function, the standard has the native bytes go to the file. */
static int copy_natively(const struct conversion *conversion, enum packing direction, size_t first,
			 size_t count, void *stored)
{
	size_t size = conversion->unit->size;
	struct data file = data_of(stored, count * size);

	if (size != conversion->stored_bytes)
		return fail(MPI_ERR_CONVERSION,
			    "datarep \"%s\" has no function to convert between %zu and %zu bytes",
			    conversion->datarep->name, size, conversion->stored_bytes);
	if (direction == PACK)
		data_copy(&file, 0, &conversion->data, first * size, file.bytes);
	else
		data_copy(&conversion->data, first * size, &file, 0, file.bytes);
	return MPI_SUCCESS;
}

static int call_program(const struct conversion *conversion, const struct callback *function,
			const void *buffer, size_t first, size_t count, void *stored)
{
	MPI_Count nr_basics = conversion->unit->nr_basics;
	int result = abi_call_conversion(function, (void *)buffer, conversion->type,
					 (int)(count * nr_basics), stored,
					 (MPI_Offset)first * nr_basics);

	return result ? fail(MPI_ERR_CONVERSION, "the function of datarep \"%s\" has returned %d",
			     conversion->datarep->name, result) :
			MPI_SUCCESS;
}

/* The function runs on the CPU, so it gets a copy of the instances that hold these units. */
static int call_on_copy(const struct conversion *conversion, const struct callback *function,
			enum packing direction, size_t first, size_t count, void *stored)
{
	struct datatype *type = conversion->type;
	size_t offset = first * conversion->unit->size, bytes = count * conversion->unit->size;
	size_t skipped = offset / type->size, end = (offset + bytes - 1) / type->size + 1;
	int64_t low;
	char *copy = malloc(datatype_span(type, end - skipped, &low));
	char *origin = pointer_to(address_of(copy) - low - skipped * type->extent);
	struct data on_host = data_in(origin, end, type);
	int err;

	if (!copy)
		return fail_memory();
	if (direction == PACK)
		data_copy(&on_host, offset, &conversion->data, offset, bytes);
	err = call_program(conversion, function, origin, first, count, stored);
	if (!err && direction == UNPACK)
		data_copy(&conversion->data, offset, &on_host, offset, bytes);
	free(copy);
	return err;
}

int conversion_run(const struct conversion *conversion, enum packing direction, size_t first,
		   size_t count, void *stored)
{
	const struct datarep *datarep = conversion->datarep;
	const struct callback *function = direction == PACK ? &datarep->write : &datarep->read;
	const struct datatype *unit = conversion->unit;

	if (datarep->kind == DATAREP_EXTERNAL32 || !count)
		return external32_convert(direction, &conversion->data, first * unit->size, unit,
					  count, stored);
	if (!function->function)
		return copy_natively(conversion, direction, first, count, stored);
	if (data_is_on_device(&conversion->data))
		return call_on_copy(conversion, function, direction, first, count, stored);
	return call_program(conversion, function, conversion->buffer, first, count, stored);
}
