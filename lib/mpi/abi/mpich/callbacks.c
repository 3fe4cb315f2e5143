// SPDX-License-Identifier: MIT
/* Calls the program's functions by their conventions, and lets other languages set proxies. */
#include "lib/mpi/abi/mpich/callbacks.h"
#include "lib/mpi/abi/mpich/convert.h"
#include "lib/mpi/p2p/p2p.h"

/* The values of a handler_proxy's @kind. */
enum { PROXY_COMM = 0, PROXY_FILE = 1, PROXY_WINDOW = 2 };

static int subject_handle(struct subject subject)
{
	if (subject.kind == KIND_COMM)
		return comm_handle(container_of(subject.object, struct comm, object));
	if (subject.kind == KIND_DATATYPE)
		return datatype_handle(container_of(subject.object, struct datatype, object));
	return window_handle(container_of(subject.object, struct window, object));
}

void abi_call_op(const struct callback *op, void *in, void *inout, int count,
		 const struct datatype *type)
{
	MPI_Datatype handle = datatype_handle(type);

	if (op->proxy)
		((op_proxy *)op->proxy)(in, inout, count, handle,
					(MPI_User_function *)op->function);
	else if (op->convention == CALL_WITH_STATE)
		((stateful_op *)op->function)(in, inout, count, handle, op->state);
	else if (op->convention == CALL_WITH_LARGE_COUNT)
		((MPI_User_function_c *)op->function)(in, inout, &(MPI_Count){ count }, &handle);
	else
		((MPI_User_function *)op->function)(in, inout, &count, &handle);
}

static void call_file_handler(const struct callback *handler, MPI_File handle, int code)
{
	if (handler->proxy)
		((handler_proxy *)handler->proxy)(PROXY_FILE, (int *)&handle, &code,
						  (MPI_Handler_function *)handler->function);
	else if (handler->convention == CALL_WITH_STATE)
		((stateful_file_handler *)handler->function)(handle, code, handler->state);
	else
		((MPI_File_errhandler_function *)handler->function)(&handle, &code);
}

static void call_handler(const struct callback *handler, struct subject subject, int code)
{
	MPI_Handler_function *function = (MPI_Handler_function *)handler->function;
	int kind = subject.kind == KIND_COMM ? PROXY_COMM : PROXY_WINDOW;
	int handle = subject_handle(subject);

	if (handler->proxy)
		((handler_proxy *)handler->proxy)(kind, &handle, &code, function);
	else if (handler->convention == CALL_WITH_STATE)
		((stateful_handler *)handler->function)(handle, code, handler->state);
	else
		function(&handle, &code);
}

void abi_call_errhandler(const struct callback *handler, struct subject subject, int code)
{
	if (subject.kind == KIND_FILE)
		call_file_handler(handler, file_handle((struct file *)subject.object), code);
	else
		call_handler(handler, subject, code);
}

int abi_call_conversion(const struct callback *conversion, void *user_buffer,
			const struct datatype *type, int count, void *file_buffer,
			MPI_Offset position)
{
	if (conversion->convention == CALL_WITH_LARGE_COUNT)
		return ((MPI_Datarep_conversion_function_c *)conversion->function)(
			user_buffer, datatype_handle(type), count, file_buffer, position,
			conversion->state);
	return ((MPI_Datarep_conversion_function *)conversion->function)(
		user_buffer, datatype_handle(type), count, file_buffer, position,
		conversion->state);
}

int abi_call_extent(const struct callback *extent, const struct datatype *type, MPI_Aint *bytes)
{
	return ((MPI_Datarep_extent_function *)extent->function)(datatype_handle(type), bytes,
								 extent->state);
}

int abi_call_copy(const struct callback *copier, struct subject subject, int keyval,
		  enum value_form form, void *value, void **copy, int *flag)
{
	MPI_Copy_function *function = (MPI_Copy_function *)copier->function;

	if (copier->proxy)
		return ((copy_proxy *)copier->proxy)(function, subject_handle(subject), keyval,
						     copier->state, form, value, copy, flag);
	return function(subject_handle(subject), keyval, copier->state, value, copy, flag);
}

int abi_call_delete(const struct callback *deleter, struct subject subject, int keyval,
		    enum value_form form, void *value)
{
	MPI_Delete_function *function = (MPI_Delete_function *)deleter->function;

	if (deleter->proxy)
		return ((delete_proxy *)deleter->proxy)(function, subject_handle(subject), keyval,
							form, value, deleter->state);
	return function(subject_handle(subject), keyval, value, deleter->state);
}

#define AS_FORTRAN(callback, ...) \
	((void (*)(void *, ##__VA_ARGS__, MPI_Fint *))(callback)->function)

int abi_call_query(const struct callback *query, struct status *status)
{
	MPI_Fint err = MPI_SUCCESS;
	MPI_Status abi_status;

	status_store(&abi_status, status);
	if (query->convention == CALL_AS_FORTRAN)
		AS_FORTRAN(query, MPI_Status *)(query->state, &abi_status, &err);
	else
		err = ((MPI_Grequest_query_function *)query->function)(query->state, &abi_status);
	*status = status_from(&abi_status);
	return err;
}

int abi_call_cancel(const struct callback *cancel, bool is_complete)
{
	MPI_Fint complete = is_complete, err = MPI_SUCCESS;

	if (cancel->convention != CALL_AS_FORTRAN)
		return ((MPI_Grequest_cancel_function *)cancel->function)(cancel->state, complete);
	AS_FORTRAN(cancel, MPI_Fint *)(cancel->state, &complete, &err);
	return err;
}

int abi_call_free(const struct callback *release)
{
	MPI_Fint err = MPI_SUCCESS;

	if (release->convention != CALL_AS_FORTRAN)
		return ((MPI_Grequest_free_function *)release->function)(release->state);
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
