// SPDX-License-Identifier: MIT
/* Packing. The native form is a message's own bytes, with no header. */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/type/calls.h"

/* The packed side of a call. */
struct pack_cursor {
	enum packing direction;
	const char *address;
	MPI_Aint size, position;
};

/* Takes the next @bytes of @cursor. */
static int take(struct pack_cursor *cursor, size_t bytes, struct data *taken)
{
	const char *side = cursor->direction == PACK ? "out" : "in";

	if (cursor->size < 0 || cursor->position < 0 || cursor->position > cursor->size)
		return fail(MPI_ERR_ARG, "position is %ld and %ssize is %ld", cursor->position,
			    side, cursor->size);
	if (bytes > (size_t)(cursor->size - cursor->position))
		return fail(MPI_ERR_TRUNCATE,
			    "%ssize is %ld, too little for %zu bytes at position %ld", side,
			    cursor->size, bytes, cursor->position);
	if (bytes && !cursor->address)
		return fail(MPI_ERR_BUFFER, "%sbuf is NULL", side);
	cursor->position += (MPI_Aint)bytes;
	return data_find(taken, pointer_to(address_of(cursor->address) + cursor->position - bytes),
			 bytes, &named_types[NAMED_MPI_BYTE]);
}

int pack_native(enum packing direction, const struct data *data, const void *buffer, MPI_Count size,
		MPI_Count *position)
{
	struct pack_cursor cursor = { direction, buffer, size, *position };
	struct data packed;
	int err = take(&cursor, data->bytes, &packed);

	if (err)
		return err;
	data_copy(direction == PACK ? &packed : data, 0, direction == PACK ? data : &packed, 0,
		  data->bytes);
	*position = cursor.position;
	return MPI_SUCCESS;
}

MPI_Count pack_size(MPI_Count count, MPI_Count bytes_each)
{
	MPI_Count bytes;

	return __builtin_mul_overflow(count, bytes_each, &bytes) ? MPI_UNDEFINED : bytes;
}

int check_datarep(const char *datarep)
{
	if (datarep && strcmp(datarep, "external32") != 0)
		return fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"%.40s\", not \"external32\"",
			    datarep);
	return check_pointer(datarep);
}

/* The CPU converts, so packed bytes that are on a device go through a copy. */
static int convert(enum packing direction, const struct data *data, const struct datatype *type,
		   const struct data *packed)
{
	size_t count = data->bytes ? data->bytes / type->size : 0;
	struct data copy;
	int err;

	if (!data_is_on_device(packed))
		return external32_convert(direction, data, 0, type, count, packed->address);
	copy = data_of(malloc(packed->bytes), packed->bytes);
	if (!copy.address)
		return fail_memory();
	if (direction == UNPACK)
		data_copy(&copy, 0, packed, 0, copy.bytes);
	err = external32_convert(direction, data, 0, type, count, copy.address);
	if (!err && direction == PACK)
		data_copy(packed, 0, &copy, 0, copy.bytes);
	free(copy.address);
	return err;
}

int pack_external(enum packing direction, const struct data *data, const struct datatype *type,
		  const void *buffer, MPI_Count size, MPI_Count *position)
{
	struct pack_cursor cursor = { direction, buffer, size, *position };
	struct data packed;
	int err = check_type(type, "datatype") ?:
		  take(&cursor, data->bytes ? data->bytes / type->size * type->external_size : 0,
		       &packed) ?:
		  convert(direction, data, type, &packed);

	if (!err)
		*position = cursor.position;
	return err;
}
