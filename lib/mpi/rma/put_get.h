/* SPDX-License-Identifier: MIT */
/* What the calls that put, get and accumulate share. */
#ifndef LIB_MPI_RMA_PUT_GET_H
#define LIB_MPI_RMA_PUT_GET_H

#include "lib/mpi/progress/progress.h"
#include "lib/mpi/rma/window.h"

/* The target's side of a call. */
struct remote {
	struct target *target; /* NULL for MPI_PROC_NULL */
	struct data data;      /* at its address in the target's task */
	struct datatype *type;
};

/* With @needs_lock, only an epoch of locks will do. */
int read_remote(struct remote *remote, struct window *window, int target_rank, MPI_Aint target_disp,
		int target_count, MPI_Datatype target_datatype, bool needs_lock, const char *call);

static inline struct data mapped_data(const struct remote *remote)
{
	struct data data = remote->data;

	data.address = remote->target->mapped + (address_of(data.address) - remote->target->base);
	return data;
}

/*
 * The fast path: the target, if so many bytes at *@offset are within it and an epoch is open. In
 * any other case NULL, and the general path has the words for it.
 */
static always_inline struct target *find_quickly(MPI_Win win, int rank, MPI_Aint disp, size_t bytes,
						 uint64_t *offset)
{
	struct window *window = table_find(&window_table, sizeof(*window), win);
	struct target *target;

	if (unlikely(!window || (unsigned int)rank >= (unsigned int)window->nr_targets))
		return NULL;
	target = &window->targets[rank];
	if (unlikely(!(READ_ONCE(window->access) | READ_ONCE(target->access)) ||
		     __builtin_mul_overflow((uint64_t)disp, target->disp_unit, offset) ||
		     *offset > target->size || bytes > target->size - *offset))
		return NULL;
	return target;
}

/* The same for where those bytes lie here, if the target is mapped. */
static always_inline char *reach_quickly(MPI_Win win, int rank, MPI_Aint disp, size_t bytes,
					 struct target **found)
{
	uint64_t offset;

	*found = find_quickly(win, rank, disp, bytes, &offset);
	return likely(*found && (*found)->mapped) ? (*found)->mapped + offset : NULL;
}

/* One that PAMI does. The simplest need no struct: their cookie is the target. */
struct operation {
	struct target *target;
	struct request *request; /* or NULL */
	struct data result;	 /* to unpack .packed into; or of no bytes */
	_Alignas(16) char packed[];
};

/*
 * Runs @start inside the channel with a callback and its cookie, and counts the operation until
 * then. A @result that has a type arrives in the cookie's .packed. @handle may be NULL.
 */
typedef int start_function(const void *argument, pami_event_function done_fn, void *cookie);
int operation_start(struct target *target, start_function *start, const void *argument,
		    const struct data *result, MPI_Request *handle, const char *call);

/* For one that is over within its call. */
static inline int operation_is_over(MPI_Request *handle)
{
	if (handle)
		*handle = REQUEST_SENT;
	return keep_up_progress();
}

#endif
