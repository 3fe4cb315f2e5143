// SPDX-License-Identifier: MIT
/* Packing. The native form is a message's own bytes, with no header. */
#include <string.h>

#include "lib/mpi/type/calls.h"

/* The packed side of a call. */
struct parcel {
	enum packing way;
	const char *address;
	MPI_Aint size, position;
};

/* Takes the next @bytes of @parcel. */
static int take(struct parcel *parcel, size_t bytes, struct data *taken)
{
	const char *side = parcel->way == PACK ? "out" : "in";

	if (parcel->size < 0 || parcel->position < 0 || parcel->position > parcel->size)
		return fail(MPI_ERR_ARG, "position is %ld and %ssize is %ld", parcel->position,
			    side, parcel->size);
	if (bytes > (size_t)(parcel->size - parcel->position))
		return fail(MPI_ERR_TRUNCATE,
			    "%ssize is %ld, too little for %zu bytes at position %ld", side,
			    parcel->size, bytes, parcel->position);
	if (bytes && !parcel->address)
		return fail(MPI_ERR_BUFFER, "%sbuf is NULL", side);
	*taken = data_of(pointer_to(address_of(parcel->address) + parcel->position), bytes);
	parcel->position += (MPI_Aint)bytes;
	return MPI_SUCCESS;
}

int pack_native(enum packing way, const struct data *data, const void *buffer, MPI_Count size,
		MPI_Count *position)
{
	struct parcel parcel = { way, buffer, size, *position };
	struct data packed;
	int err = take(&parcel, data->bytes, &packed);

	if (err)
		return err;
	data_copy(way == PACK ? &packed : data, 0, way == PACK ? data : &packed, 0, data->bytes);
	*position = parcel.position;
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

int pack_external(enum packing way, const struct data *data, const struct datatype *type,
		  const void *buffer, MPI_Count size, MPI_Count *position)
{
	struct parcel parcel = { way, buffer, size, *position };
	struct data packed;
	int err = check_type(type, "datatype") ?:
		  take(&parcel, data->bytes ? data->bytes / type->size * type->external_size : 0,
		       &packed) ?:
		  external32_convert(way, data, type, packed.address);

	if (!err)
		*position = parcel.position;
	return err;
}
