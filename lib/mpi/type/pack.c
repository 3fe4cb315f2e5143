// SPDX-License-Identifier: MIT
/* Packing. The native form is a message's own bytes, with no header. */
#include <string.h>

#include "lib/mpi/abi/mpich/large_count.h"
#include "lib/mpi/object/comm.h"
#include "lib/mpi/type/external32.h"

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

static int move_native(enum packing way, const struct data *data, const void *buffer,
		       MPI_Count size, MPI_Count *position)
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

static int move_native_int(enum packing way, const struct data *data, const void *buffer, int size,
			   int *position)
{
	MPI_Count wide = *position;
	int err = move_native(way, data, buffer, size, &wide);

	*position = (int)wide;
	return err;
}

int PMPI_Pack(const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
	      int *position, MPI_Comm comm)
{
	struct comm *found;
	struct data data;

	return on_comm(comm, comm_lookup(comm, &found) ?:
				     check_data(&data, inbuf, incount, datatype) ?:
				     check_pointer(position) ?:
				     move_native_int(PACK, &data, outbuf, outsize, position));
}
EXPORT_MPI(Pack);

LATER_MPI(int, Pack_c,
	  (const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf,
	   MPI_Count outsize, MPI_Count *position, MPI_Comm comm))
{
	struct comm *found;
	struct data data;

	return on_comm(comm, comm_lookup(comm, &found) ?:
				     check_data(&data, inbuf, incount, datatype) ?:
				     check_pointer(position) ?:
				     move_native(PACK, &data, outbuf, outsize, position));
}
EXPORT_MPI(Pack_c);

int PMPI_Unpack(const void *inbuf, int insize, int *position, void *outbuf, int outcount,
		MPI_Datatype datatype, MPI_Comm comm)
{
	struct comm *found;
	struct data data;

	return on_comm(comm, comm_lookup(comm, &found) ?:
				     check_data(&data, outbuf, outcount, datatype) ?:
				     check_pointer(position) ?:
				     move_native_int(UNPACK, &data, inbuf, insize, position));
}
EXPORT_MPI(Unpack);

LATER_MPI(int, Unpack_c,
	  (const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
	   MPI_Count outcount, MPI_Datatype datatype, MPI_Comm comm))
{
	struct comm *found;
	struct data data;

	return on_comm(comm, comm_lookup(comm, &found) ?:
				     check_data(&data, outbuf, outcount, datatype) ?:
				     check_pointer(position) ?:
				     move_native(UNPACK, &data, inbuf, insize, position));
}
EXPORT_MPI(Unpack_c);

static int pack_size(MPI_Count incount, MPI_Datatype datatype, bool external, MPI_Count *size)
{
	struct datatype *type;
	int err = check_count(incount) ?: datatype_lookup(datatype, "datatype", &type);

	if (!err &&
	    __builtin_mul_overflow(incount, external ? type->external_size : type->size, size))
		*size = MPI_UNDEFINED;
	return err;
}

int PMPI_Pack_size(int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
	struct comm *found;
	MPI_Count bytes;
	int err = comm_lookup(comm, &found) ?: check_pointer(size) ?:
		  pack_size(incount, datatype, false, &bytes);

	if (!err)
		*size = int_or_undefined(bytes);
	return on_comm(comm, err);
}
EXPORT_MPI(Pack_size);

LATER_MPI(int, Pack_size_c,
	  (MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count *size))
{
	struct comm *found;
	int err = comm_lookup(comm, &found) ?: check_pointer(size);

	return on_comm(comm, err ?: pack_size(incount, datatype, false, size));
}
EXPORT_MPI(Pack_size_c);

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
	int err = datatype_lookup(datatype, "datatype", &type) ?:
		  take(&parcel, data->bytes ? data->bytes / type->size * type->external_size : 0,
		       &packed) ?:
		  external32_convert(way, data, type, packed.address);

	if (!err)
		*position = parcel.position;
	return err;
}

int PMPI_Pack_external(const char *datarep, const void *inbuf, int incount, MPI_Datatype datatype,
		       void *outbuf, MPI_Aint outsize, MPI_Aint *position)
{
	struct data data;

	return on_world(check_datarep(datarep) ?: check_data(&data, inbuf, incount, datatype) ?:
			check_pointer(position) ?:
			move_external(PACK, &data, datatype, outbuf, outsize, position));
}
EXPORT_MPI(Pack_external);

LATER_MPI(int, Pack_external_c,
	  (const char *datarep, const void *inbuf, MPI_Count incount, MPI_Datatype datatype,
	   void *outbuf, MPI_Count outsize, MPI_Count *position))
{
	struct data data;

	return on_world(check_datarep(datarep) ?: check_data(&data, inbuf, incount, datatype) ?:
			check_pointer(position) ?:
			move_external(PACK, &data, datatype, outbuf, outsize, as_aints(position)));
}
EXPORT_MPI(Pack_external_c);

int PMPI_Unpack_external(const char datarep[], const void *inbuf, MPI_Aint insize,
			 MPI_Aint *position, void *outbuf, int outcount, MPI_Datatype datatype)
{
	struct data data;

	return on_world(check_datarep(datarep) ?: check_data(&data, outbuf, outcount, datatype) ?:
			check_pointer(position) ?:
			move_external(UNPACK, &data, datatype, inbuf, insize, position));
}
EXPORT_MPI(Unpack_external);

LATER_MPI(int, Unpack_external_c,
	  (const char datarep[], const void *inbuf, MPI_Count insize, MPI_Count *position,
	   void *outbuf, MPI_Count outcount, MPI_Datatype datatype))
{
	struct data data;

	return on_world(check_datarep(datarep) ?: check_data(&data, outbuf, outcount, datatype) ?:
			check_pointer(position) ?:
			move_external(UNPACK, &data, datatype, inbuf, insize, as_aints(position)));
}
EXPORT_MPI(Unpack_external_c);

int PMPI_Pack_external_size(const char *datarep, int incount, MPI_Datatype datatype, MPI_Aint *size)
{
	int err = check_datarep(datarep) ?: check_pointer(size);

	return on_world(err ?: pack_size(incount, datatype, true, as_counts(size)));
}
EXPORT_MPI(Pack_external_size);

LATER_MPI(int, Pack_external_size_c,
	  (const char *datarep, MPI_Count incount, MPI_Datatype datatype, MPI_Count *size))
{
	int err = check_datarep(datarep) ?: check_pointer(size);

	return on_world(err ?: pack_size(incount, datatype, true, size));
}
EXPORT_MPI(Pack_external_size_c);
