// SPDX-License-Identifier: MIT
/* Calls the procedures of attributes, of files' error handlers and of data representations. */
#include <stdlib.h>

#include "lib/mpi/fortran/proxies.h"

typedef void fortran_copier(int *handle, int *keyval, void *extra_state, void *value, void *copy,
			    int *flag, int *ierror);
typedef void fortran_deleter(int *handle, int *keyval, void *value, void *extra_state, int *ierror);
typedef void fortran_handler(int *handle, int *code);
typedef void fortran_converter(void *userbuf, MPI_Datatype *datatype, void *count, void *filebuf,
			       MPI_Offset *position, void *extra_state, int *ierror);
typedef void fortran_extent(MPI_Datatype *datatype, MPI_Aint *extent, void *extra_state,
			    int *ierror);

/* An address and a pointer have one size, so the procedure reads and writes the pointers. */
static int copy_address(procedure *copier, int handle, int keyval, void *extra_state, int form,
			void *value, void **copy, int *flag)
{
	int err = MPI_SUCCESS;

	((fortran_copier *)copier)(&handle, &keyval, &extra_state, &value, copy, flag, &err);
	return err;
}

static int delete_address(procedure *deleter, int handle, int keyval, int form, void *value,
			  void *extra_state)
{
	int err = MPI_SUCCESS;

	((fortran_deleter *)deleter)(&handle, &keyval, &value, &extra_state, &err);
	return err;
}

/* There is room for an address, since old programs mix up MPI_DUP_FN and MPI_COMM_DUP_FN. */
union integer {
	int value;
	MPI_Aint room;
};

static int copy_integer(procedure *copier, int handle, int keyval, void *extra_state, int form,
			void *value, void **copy, int *flag)
{
	union integer state = { (int)address_of(extra_state) };
	union integer in = { (int)address_of(value) }, out = { 0 };
	int err = MPI_SUCCESS;

	((fortran_copier *)copier)(&handle, &keyval, &state, &in, &out, flag, &err);
	*copy = pointer_to(out.value);
	return err;
}

static int delete_integer(procedure *deleter, int handle, int keyval, int form, void *value,
			  void *extra_state)
{
	union integer state = { (int)address_of(extra_state) }, in = { (int)address_of(value) };
	int err = MPI_SUCCESS;

	((fortran_deleter *)deleter)(&handle, &keyval, &in, &state, &err);
	return err;
}

void keyval_adopt(int keyval)
{
	MPII_Keyval_set_proxy(keyval, copy_address, delete_address);
}

void keyval_adopt_mpi_1(int keyval)
{
	MPII_Keyval_set_proxy(keyval, copy_integer, delete_integer);
}

static void handle_file_error(int kind, void *handle, int *code, procedure *handler)
{
	int file = PMPI_File_c2f(*(MPI_File *)handle);

	((fortran_handler *)handler)(&file, code);
}

void file_errhandler_adopt(MPI_Errhandler errhandler)
{
	MPII_Errhandler_set_cxx(errhandler, handle_file_error);
}

/* It lasts as long as the process, since no call removes a representation. */
struct datarep {
	fortran_converter *read, *write;
	fortran_extent *extent;
	void *extra_state;
};

#define CONVERTER(name, direction, count_type)							\
	static int name(void *userbuf, MPI_Datatype datatype, count_type count, void *filebuf,	\
			MPI_Offset position, void *state)					\
	{											\
		struct datarep *datarep = state;						\
		int err = MPI_SUCCESS;								\
												\
		datarep->direction(userbuf, &datatype, &count, filebuf, &position,		\
				   &datarep->extra_state, &err);				\
		return err;									\
	}

CONVERTER(convert_read, read, int)
CONVERTER(convert_write, write, int)
CONVERTER(convert_read_c, read, MPI_Count)
CONVERTER(convert_write_c, write, MPI_Count)

static int ask_extent(MPI_Datatype datatype, MPI_Aint *extent, void *state)
{
	struct datarep *datarep = state;
	int err = MPI_SUCCESS;

	datarep->extent(&datatype, extent, &datarep->extra_state, &err);
	return err;
}

/* predefined.c defines these. Here they have the addresses that the program sees. */
procedure mpi_conversion_fn_null_, mpi_conversion_fn_null_c_;

static fortran_converter *converter(procedure *given)
{
	if (given == mpi_conversion_fn_null_ || given == mpi_conversion_fn_null_c_)
		return NULL;
	return (fortran_converter *)given;
}

static struct datarep *datarep_create(procedure *read, procedure *write, procedure *extent,
				      void *extra_state)
{
	struct datarep *datarep = malloc(sizeof(*datarep));

	if (datarep)
		*datarep = (struct datarep){ converter(read), converter(write),
					     (fortran_extent *)extent, extra_state };
	return datarep;
}

static int keep_unless(int err, struct datarep *datarep)
{
	if (err)
		free(datarep);
	return err;
}

int register_datarep(__typeof__(MPI_Register_datarep) *callee, const char *name, procedure *read,
		     procedure *write, procedure *extent, void *extra_state)
{
	struct datarep *datarep = datarep_create(read, write, extent, extra_state);

	if (!datarep)
		return call_lacks_memory(&(struct call){ "MPI_Register_datarep", MPI_COMM_NULL });
	return keep_unless(callee(name, datarep->read ? convert_read : NULL,
				  datarep->write ? convert_write : NULL, ask_extent, datarep),
			   datarep);
}

int register_datarep_c(__typeof__(MPI_Register_datarep_c) *callee, const char *name,
		       procedure *read, procedure *write, procedure *extent, void *extra_state)
{
	struct datarep *datarep = datarep_create(read, write, extent, extra_state);

	if (!datarep)
		return call_lacks_memory(&(struct call){ "MPI_Register_datarep_c", MPI_COMM_NULL });
	return keep_unless(callee(name, datarep->read ? convert_read_c : NULL,
				  datarep->write ? convert_write_c : NULL, ask_extent, datarep),
			   datarep);
}
