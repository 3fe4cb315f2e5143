/* SPDX-License-Identifier: MIT */
/*
 * Between MPICH's ABI and the core: handles, statuses and the addresses that stand for something.
 *
 * NAME_find() gives the object behind a handle, or NULL if there is none, and NAME_handle() the
 * handle of an object or of NULL. The handle of an object that is not predefined is its id. The
 * core shares this ABI's numbers (mpi_constants.h) and its MPI_IN_PLACE, so those need no
 * converting.
 */
#ifndef LIB_MPI_ABI_MPICH_CONVERT_H
#define LIB_MPI_ABI_MPICH_CONVERT_H

#include <mpi.h>

#include "lib/mpi/io/file.h"
#include "lib/mpi/rma/window.h"
#include "lib/mpi/type/op.h"

#define ABI_NAME "MPICH"

/* Every send or one-sided operation that is complete within its call has this handle. */
#define REQUEST_SENT ((MPI_Request)0x6c000001)

/* The communicator may be one that the program has freed. */
static always_inline struct comm *comm_at(MPI_Comm handle)
{
	if (likely(handle == MPI_COMM_WORLD))
		return &comm_world;
	return handle == MPI_COMM_SELF ? &comm_self :
					 table_find(&comm_table, sizeof(struct comm), handle);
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
	return comm ? comm->object.id : MPI_COMM_NULL;
}

/*
 * The handle of a named type with no padding is *builtin*: its low byte is an index, and the next
 * is its size. These tables go by that index.
 */
extern const MPI_Datatype builtin_handles[256] __attribute__((visibility("hidden")));
extern struct datatype *const builtin_types[256] __attribute__((visibility("hidden")));

static always_inline bool is_builtin_type(MPI_Datatype handle)
{
	return builtin_handles[(uint32_t)handle & 0xff] == handle;
}

static always_inline size_t builtin_type_size(MPI_Datatype handle)
{
	return (size_t)handle >> 8 & 0xff;
}

struct datatype *datatype_find_other(MPI_Datatype handle) __attribute__((pure));

static always_inline struct datatype *datatype_find(MPI_Datatype handle)
{
	return likely(is_builtin_type(handle)) ? builtin_types[(uint32_t)handle & 0xff] :
						 datatype_find_other(handle);
}

MPI_Datatype datatype_handle(const struct datatype *type);

static always_inline struct op *op_find(MPI_Op handle)
{
	if (likely(handle >= MPI_MAX && handle <= MPI_NO_OP))
		return &named_ops[OP_MPI_MAX + (handle - MPI_MAX)];
	return table_find(&op_table, sizeof(struct op), handle);
}

static inline MPI_Op op_handle(const struct op *op)
{
	if (!op)
		return MPI_OP_NULL;
	return op->named ? MPI_MAX + (int)(op->named - OP_MPI_MAX) : op->object.id;
}

static always_inline struct window *window_find(MPI_Win handle)
{
	return table_find(&window_table, sizeof(struct window), handle);
}

static inline MPI_Win window_handle(const struct window *window)
{
	return window ? window->object.id : MPI_WIN_NULL;
}

/* This ABI has a pointer for a file's handle. It holds the id. */
static inline struct file *file_find(MPI_File handle)
{
	struct file *file = table_find(&file_table, sizeof(*file), (int)address_of(handle));

	return address_of(handle) <= UINT32_MAX ? file : NULL;
}

static inline MPI_File file_handle(const struct file *file)
{
	return file ? pointer_to((uint32_t)file->object.id) : MPI_FILE_NULL;
}

static always_inline struct request *request_find(MPI_Request handle)
{
	struct request *request = handle == REQUEST_SENT ? &request_sent : request_with_id(handle);

	return likely(request && request->kind != REQUEST_MESSAGE) ? request : NULL;
}

static always_inline MPI_Request request_handle(const struct request *request)
{
	if (request == &request_sent)
		return REQUEST_SENT;
	return request ? request->object.id : MPI_REQUEST_NULL;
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
	(likely(is_good) ? MPI_SUCCESS : failure(refuse_handle((int)(intptr_t)(handle), __VA_ARGS__)))

/* Copies all but .MPI_ERROR, which only calls that complete several requests may set. */
static always_inline void status_report(MPI_Status *to, const struct status *from)
{
	if (to == MPI_STATUS_IGNORE)
		return;
	to->count_lo = (int)from->bytes;
	to->count_hi_and_cancelled = (int)(from->bytes >> 32 << 1) | from->cancelled;
	to->MPI_SOURCE = from->source;
	to->MPI_TAG = from->tag;
}

/* These three are for calls that do not accept MPI_STATUS_IGNORE. */
int check_status(const MPI_Status *status);
struct status status_from(const MPI_Status *status);
void status_store(MPI_Status *to, const struct status *from);

static inline int *weights_from(const int *weights)
{
	return weights == MPI_WEIGHTS_EMPTY ? NULL : (int *)weights;
}

#endif
