// SPDX-License-Identifier: MIT
/* Calls the program's functions, with the ABI's handles, statuses and error codes. */
#include "lib/mpi/abi/common/callbacks.h"
#include "lib/mpi/abi/common/convert.h"

/* The handles of datatypes and windows are passed as those of communicators are. */
static MPI_Comm subject_handle(struct subject subject)
{
	if (subject.kind == KIND_COMM)
		return comm_handle(container_of(subject.object, struct comm, object));
	if (subject.kind == KIND_DATATYPE)
		return (MPI_Comm)datatype_handle(
			container_of(subject.object, struct datatype, object));
	return (MPI_Comm)window_handle(container_of(subject.object, struct window, object));
}

void abi_call_op(const struct callback *op, void *in, void *inout, int count,
		 const struct datatype *type)
{
	MPI_Datatype handle = datatype_handle(type);

	if (is_foreign(op))
		foreign_op(op, in, inout, count, handle);
	else if (op->convention == CALL_WITH_LARGE_COUNT)
		((MPI_User_function_c *)op->function)(in, inout, &(MPI_Count){ count }, &handle);
	else
		((MPI_User_function *)op->function)(in, inout, &count, &handle);
}

static void call_file_handler(const struct callback *handler, MPI_File handle, int code)
{
	if (is_foreign(handler))
		foreign_file_handler(handler, handle, code);
	else
		((MPI_File_errhandler_function *)handler->function)(&handle, &code);
}

static void call_handler(const struct callback *handler, struct subject subject, int code)
{
	MPI_Comm handle = subject_handle(subject);

	if (is_foreign(handler))
		foreign_handler(handler, subject.kind, id_in(handle), code);
	else
		((MPI_Comm_errhandler_function *)handler->function)(&handle, &code);
}

void abi_call_errhandler(const struct callback *handler, struct subject subject, int code)
{
	if (subject.kind == KIND_FILE)
		call_file_handler(handler, file_handle((struct file *)subject.object),
				  code_to(code));
	else
		call_handler(handler, subject, code_to(code));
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
	MPI_Comm handle = subject_handle(subject);

	if (is_foreign(copier))
		return foreign_copy(copier, id_in(handle), keyval, form, value, copy, flag);
	/* In the standard ABI this is a number, and cannot be called. */
	if (function == MPI_DUP_FN) {
		*copy = value;
		*flag = 1;
		return MPI_SUCCESS;
	}
	return code_from(function(handle, keyval, copier->state, value, copy, flag));
}

int abi_call_delete(const struct callback *deleter, struct subject subject, int keyval,
		    enum value_form form, void *value)
{
	MPI_Delete_function *function = (MPI_Delete_function *)deleter->function;
	MPI_Comm handle = subject_handle(subject);

	if (is_foreign(deleter))
		return foreign_delete(deleter, id_in(handle), keyval, form, value);
	return code_from(function(handle, keyval, value, deleter->state));
}

int abi_call_query(const struct callback *query, struct status *status)
{
	MPI_Status abi_status = { 0 };
	int err;

	status_store(&abi_status, status);
	if (is_foreign(query))
		err = foreign_query(query, &abi_status);
	else
		err = ((MPI_Grequest_query_function *)query->function)(query->state, &abi_status);
	*status = status_from(&abi_status);
	return code_from(err);
}

int abi_call_cancel(const struct callback *cancel, bool is_complete)
{
	MPI_Grequest_cancel_function *function = (MPI_Grequest_cancel_function *)cancel->function;

	if (is_foreign(cancel))
		return foreign_cancel(cancel, is_complete);
	return code_from(function(cancel->state, is_complete));
}

int abi_call_free(const struct callback *release)
{
	if (is_foreign(release))
		return foreign_free(release);
	return code_from(((MPI_Grequest_free_function *)release->function)(release->state));
}
