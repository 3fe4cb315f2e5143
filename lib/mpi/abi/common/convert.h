/* SPDX-License-Identifier: MIT */
/*
 * Between an ABI and the core: handles, statuses and the addresses that stand for something.
 *
 * The files of this folder are compiled once for each ABI. There a handle's or an address's name
 * is the ABI's, but a number's name, such as MPI_ANY_TAG, is the core's; IN_ABI() gives the other.
 *
 * NAME_find() gives the object behind a handle, or NULL if there is none, and NAME_handle() the
 * handle of an object or of NULL. The handle of an object that is not predefined holds its id.
 * NAME_from() converts a number or an address from the ABI, and NAME_to() converts one to it.
 */
#ifndef LIB_MPI_ABI_COMMON_CONVERT_H
#define LIB_MPI_ABI_COMMON_CONVERT_H

#include <mpi.h>

#include "lib/mpi/io/file.h"
#include "lib/mpi/rma/window.h"
#include "lib/mpi/topo/topology.h"
#include "lib/mpi/type/op.h"

/* A handle is an int or a pointer. */
#define id_in(handle)	 ((int)(intptr_t)(handle))
#define HANDLE(type, id) ((type)(uintptr_t)(uint32_t)(id))

#ifdef MPI_ABI_VERSION
#include "lib/mpi/abi/standard/forms.h"
#else
#include "lib/mpi/abi/mpich/forms.h"
#endif

/* Every send or one-sided operation that is complete within its call has this handle. */
#define REQUEST_SENT ((MPI_Request)0x6c000001)

/* The communicator may be one that the program has freed. */
static always_inline struct comm *comm_at(MPI_Comm handle)
{
	if (likely(handle == MPI_COMM_WORLD))
		return &comm_world;
	return handle == MPI_COMM_SELF ?
		       &comm_self :
		       table_find(&comm_table, sizeof(struct comm), id_in(handle));
}

static always_inline struct comm *comm_find(MPI_Comm handle)
{
	struct comm *comm = comm_at(handle);

	return likely(comm && comm_is_usable(comm)) ? comm : NULL;
}

/* Also finds a communicator whose MPI_Comm_idup() is pending: mpi4py sets a handler that early. */
struct comm *comm_find_early(MPI_Comm handle);

static inline MPI_Comm comm_handle(const struct comm *comm)
{
	if (comm == &comm_world || comm == &comm_self)
		return comm == &comm_world ? MPI_COMM_WORLD : MPI_COMM_SELF;
	return comm ? HANDLE(MPI_Comm, comm->object.id) : MPI_COMM_NULL;
}

struct datatype *datatype_find_other(MPI_Datatype handle) __attribute__((pure));

static always_inline struct datatype *datatype_find(MPI_Datatype handle)
{
	return likely(is_builtin_type(handle)) ? builtin_type(handle) : datatype_find_other(handle);
}

MPI_Datatype datatype_handle(const struct datatype *type);

static always_inline struct op *op_find(MPI_Op handle)
{
	if (likely(is_named_op(handle)))
		return named_op(handle);
	return table_find(&op_table, sizeof(struct op), id_in(handle));
}

MPI_Op op_handle(const struct op *op);

static always_inline struct window *window_find(MPI_Win handle)
{
	return table_find(&window_table, sizeof(struct window), id_in(handle));
}

static inline MPI_Win window_handle(const struct window *window)
{
	return window ? HANDLE(MPI_Win, window->object.id) : MPI_WIN_NULL;
}

static inline struct file *file_find(MPI_File handle)
{
	struct file *file = table_find(&file_table, sizeof(*file), id_in(handle));

	return address_of(handle) <= UINT32_MAX ? file : NULL;
}

static inline MPI_File file_handle(const struct file *file)
{
	return file ? HANDLE(MPI_File, file->object.id) : MPI_FILE_NULL;
}

/* The request or message in the table, which has no predefined one. */
static always_inline struct request *request_at(MPI_Request handle)
{
	return request_with_id(id_in(handle));
}

static always_inline struct request *request_find(MPI_Request handle)
{
	struct request *request = handle == REQUEST_SENT ? &request_sent : request_at(handle);

	return likely(request && request->kind != REQUEST_MESSAGE) ? request : NULL;
}

static always_inline MPI_Request request_handle(const struct request *request)
{
	if (request == &request_sent)
		return REQUEST_SENT;
	return request ? HANDLE(MPI_Request, request->object.id) : MPI_REQUEST_NULL;
}

struct request *message_find(MPI_Message handle);
MPI_Message message_handle(const struct request *message);
struct group *group_find(MPI_Group handle);
MPI_Group group_handle(const struct group *group);
struct info *info_find(MPI_Info handle);
MPI_Info info_handle(const struct info *info);
struct errhandler *errhandler_find(MPI_Errhandler handle);
MPI_Errhandler errhandler_handle(const struct errhandler *handler);

/* Returns the error for a @handle that names no @noun, such as "communicator". */
int refuse_handle(int handle, const char *argument, int class, const char *noun)
	__attribute__((cold));

#define check_handle(is_good, handle, ...) \
	(likely(is_good) ? MPI_SUCCESS : failure(refuse_handle(id_in(handle), __VA_ARGS__)))

/* Copies all but .MPI_ERROR, which only calls that complete several requests may set. */
static always_inline void status_report(MPI_Status *to, const struct status *from)
{
	if (to == MPI_STATUS_IGNORE)
		return;
	status_set_hidden(to, from);
	to->MPI_SOURCE = rank_to(from->source);
	to->MPI_TAG = tag_to(from->tag);
}

/* For a status that may be ignored. In the standard ABI, NULL is the way to say so. */
#define check_status_given(status, name) \
	(likely(status) || !MPI_STATUS_IGNORE ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is NULL", name))

/* These three are for calls that do not accept MPI_STATUS_IGNORE. */
int check_status(const MPI_Status *status);
struct status status_from(const MPI_Status *status);
void status_store(MPI_Status *to, const struct status *from);

static inline int *weights_from(const int *weights)
{
	if (weights == MPI_UNWEIGHTED)
		return &unweighted;
	return weights == MPI_WEIGHTS_EMPTY ? NULL : (int *)weights;
}

/* The two values change places, so that no other displacement becomes the special one. */
static inline MPI_Offset view_disp_from(MPI_Offset disp)
{
	if (disp == IN_ABI(MPI_DISPLACEMENT_CURRENT))
		return MPI_DISPLACEMENT_CURRENT;
	return disp == MPI_DISPLACEMENT_CURRENT ? IN_ABI(MPI_DISPLACEMENT_CURRENT) : disp;
}

#endif
