// SPDX-License-Identifier: MIT
/* Calls the functions of programs in other languages, whose libraries may set proxies. */
#include "lib/mpi/abi/mpich/callbacks.h"
#include "lib/mpi/abi/common/convert.h"
#include "lib/mpi/p2p/p2p.h"

/* The values of a handler_proxy's @kind. */
enum { PROXY_COMM = 0, PROXY_FILE = 1, PROXY_WINDOW = 2 };

void foreign_op(const struct callback *op, void *in, void *inout, int count, MPI_Datatype type)
{
	if (op->proxy)
		((op_proxy *)op->proxy)(in, inout, count, type, (MPI_User_function *)op->function);
	else
		((stateful_op *)op->function)(in, inout, count, type, op->state);
}

void foreign_file_handler(const struct callback *handler, MPI_File handle, int code)
{
	if (handler->proxy)
		((handler_proxy *)handler->proxy)(PROXY_FILE, (int *)&handle, &code,
						  (MPI_Handler_function *)handler->function);
	else
		((stateful_file_handler *)handler->function)(handle, code, handler->state);
}

void foreign_handler(const struct callback *handler, enum object_kind kind, int handle, int code)
{
	if (handler->proxy)
		((handler_proxy *)handler->proxy)(kind == KIND_COMM ? PROXY_COMM : PROXY_WINDOW,
						  &handle, &code,
						  (MPI_Handler_function *)handler->function);
	else
		((stateful_handler *)handler->function)(handle, code, handler->state);
}

int foreign_copy(const struct callback *copier, int handle, int keyval, enum value_form form,
		 void *value, void **copy, int *flag)
{
	return ((copy_proxy *)copier->proxy)((MPI_Copy_function *)copier->function, handle, keyval,
					     copier->state, form, value, copy, flag);
}

int foreign_delete(const struct callback *deleter, int handle, int keyval, enum value_form form,
		   void *value)
{
	return ((delete_proxy *)deleter->proxy)((MPI_Delete_function *)deleter->function, handle,
						keyval, form, value, deleter->state);
}

#define AS_FORTRAN(callback, ...) \
	((void (*)(void *, ##__VA_ARGS__, MPI_Fint *))(callback)->function)

int foreign_query(const struct callback *query, MPI_Status *status)
{
	MPI_Fint err = MPI_SUCCESS;

	AS_FORTRAN(query, MPI_Status *)(query->state, status, &err);
	return err;
}

int foreign_cancel(const struct callback *cancel, int is_complete)
{
	MPI_Fint err = MPI_SUCCESS;

	AS_FORTRAN(cancel, MPI_Fint *)(cancel->state, &is_complete, &err);
	return err;
}

int foreign_free(const struct callback *release)
{
	MPI_Fint err = MPI_SUCCESS;

	AS_FORTRAN(release)(release->state, &err);
	return err;
}

int MPIR_Dup_fn(int object, int keyval, void *extra_state, void *value_in, void *value_out,
		int *flag)
{
	*(void **)value_out = value_in;
	*flag = 1;
	return MPI_SUCCESS;
}

void MPII_Op_set_cxx(MPI_Op handle, op_proxy *proxy)
{
	struct op *op = op_find(handle);

	if (op && op->callback.function && op->callback.convention == CALL_AS_C)
		op->callback.proxy = (void (*)(void))proxy;
}

void MPII_Errhandler_set_cxx(MPI_Errhandler handle, handler_proxy *proxy)
{
	struct errhandler *handler = errhandler_find(handle);

	if (handler && handler->callback.function && handler->callback.convention == CALL_AS_C)
		handler->callback.proxy = (void (*)(void))proxy;
}

void MPII_Keyval_set_proxy(int keyval, copy_proxy *copier, delete_proxy *deleter)
{
	keyval_set_proxies(keyval, (void (*)(void))copier, (void (*)(void))deleter);
}

void MPII_Grequest_set_lang_f77(MPI_Request handle)
{
	struct request *request = request_find(handle);
	struct grequest_callbacks *callbacks;

	if (!request || request->kind != REQUEST_GENERALISED)
		return;
	callbacks = generalised_callbacks(request);
	callbacks->query.convention = CALL_AS_FORTRAN;
	callbacks->free.convention = CALL_AS_FORTRAN;
	callbacks->cancel.convention = CALL_AS_FORTRAN;
}
