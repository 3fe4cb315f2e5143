// SPDX-License-Identifier: MIT
/* Packing. The native form is a message's own bytes, with no header. */
#include <string.h>

#include "lib/mpi/comm.h"
#include "lib/mpi/external32.h"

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

static int move_native(enum packing way, const struct data *data, const void *buffer, int size,
		       int *position)
{
	struct parcel parcel = { way, buffer, size, *position };
	struct data packed;
	int err = take(&parcel, data->bytes, &packed);

	if (err)
		return err;
	data_copy(way == PACK ? &packed : data, 0, way == PACK ? data : &packed, 0, data->bytes);
	*position = (int)parcel.position;
	return MPI_SUCCESS;
}

int PMPI_Pack(const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
	      int *position, MPI_Comm comm)
{
	struct comm *found;
	struct data data;

	return on_comm(comm, comm_lookup(comm, &found)				 ?:
				     check_data(&data, inbuf, incount, datatype) ?:
				     check_pointer(position)			 ?:
				     move_native(PACK, &data, outbuf, outsize, position));
}
EXPORT_MPI(Pack);

int PMPI_Unpack(const void *inbuf, int insize, int *position, void *outbuf, int outcount,
		MPI_Datatype datatype, MPI_Comm comm)
{
	struct comm *found;
	struct data data;

	return on_comm(comm, comm_lookup(comm, &found)				   ?:
				     check_data(&data, outbuf, outcount, datatype) ?:
				     check_pointer(position)			   ?:
				     move_native(UNPACK, &data, inbuf, insize, position));
}
EXPORT_MPI(Unpack);

int PMPI_Pack_size(int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
	struct datatype *type;
	struct comm *found;
	int err = comm_lookup(comm, &found)			       ?:
			  check_count(incount)			       ?:
			  datatype_lookup(datatype, "datatype", &type) ?:
									 check_pointer(size);

	if (!err && __builtin_mul_overflow(incount, type->size, size))
		*size = MPI_UNDEFINED;
	return on_comm(comm, err);
}
EXPORT_MPI(Pack_size);

static int check_datarep(const char *datarep)
{
	if (datarep && strcmp(datarep, "external32") != 0)
		return fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"%.40s\", not \"external32\"",
			    datarep);
	return check_pointer(datarep);
}

static int move_external(enum packing way, const struct data *data, MPI_Datatype datatype,
			 const void *buffer, MPI_Aint size, MPI_Aint *position)
{
	struct parcel parcel = { way, buffer, size, *position };
	struct datatype *type;
	struct data packed;
	int err =
		datatype_lookup(datatype, "datatype", &type) ?:
			take(&parcel, data->bytes ? data->bytes / type->size * type->external_size : 0, &packed) ?:
			external32_convert(way, data, type, packed.address);

	if (!err)
		*position = parcel.position;
	return err;
}

int PMPI_Pack_external(const char *datarep, const void *inbuf, int incount, MPI_Datatype datatype,
		       void *outbuf, MPI_Aint outsize, MPI_Aint *position)
{
	struct data data;

	return on_world(check_datarep(datarep)				    ?:
				check_data(&data, inbuf, incount, datatype) ?:
				check_pointer(position)			    ?:
				move_external(PACK, &data, datatype, outbuf, outsize, position));
}
EXPORT_MPI(Pack_external);

int PMPI_Unpack_external(const char datarep[], const void *inbuf, MPI_Aint insize,
			 MPI_Aint *position, void *outbuf, int outcount, MPI_Datatype datatype)
{
	struct data data;

	return on_world(check_datarep(datarep)				      ?:
				check_data(&data, outbuf, outcount, datatype) ?:
				check_pointer(position)			      ?:
				move_external(UNPACK, &data, datatype, inbuf, insize, position));
}
EXPORT_MPI(Unpack_external);

int PMPI_Pack_external_size(const char *datarep, int incount, MPI_Datatype datatype, MPI_Aint *size)
{
	struct datatype *type;
	int err = check_datarep(datarep)			       ?:
			  check_count(incount)			       ?:
			  datatype_lookup(datatype, "datatype", &type) ?:
									 check_pointer(size);

	if (!err && __builtin_mul_overflow(incount, type->external_size, size))
		*size = MPI_UNDEFINED;
	return on_world(err);
}
EXPORT_MPI(Pack_external_size);
