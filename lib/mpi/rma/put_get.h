/* SPDX-License-Identifier: MIT */
/* What the calls that put, get and accumulate share. */
#ifndef LIB_MPI_RMA_PUT_GET_H
#define LIB_MPI_RMA_PUT_GET_H

#include "lib/mpi/progress/progress.h"
#include "lib/mpi/rma/window.h"
#include "lib/mpi/type/op.h"

/* A call's arguments about its target, unchecked: .type is NULL if the handle named none. */
struct target_arguments {
	struct window *window;
	int rank;
	MPI_Aint disp;
	MPI_Count count;
	struct datatype *type;
};

/* The target's side of a call. */
struct target_buffer {
	struct target *target; /* NULL for MPI_PROC_NULL */
	struct data data;      /* at its address in the target's task */
	struct datatype *type;
};

/* Checks the target's arguments. With @needs_lock, a passive-target epoch must be open. */
int read_remote(struct target_buffer *remote, const struct target_arguments *given, bool needs_lock,
		const char *call);

static inline struct data mapped_data(const struct target_buffer *remote)
{
	struct data data = remote->data;

	data.address = remote->target->mapped + (address_of(data.address) - remote->target->base);
	return data;
}

/*
 * Returns the target if an epoch is open and the @bytes at *@offset are within its window.
 * Otherwise returns NULL, and leaves any error to the general path.
 */
static always_inline struct target *find_target_fast(struct window *window, int rank, MPI_Aint disp,
						     size_t bytes, uint64_t *offset)
{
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

/* As find_target_fast(), but returns the local address of the bytes if the target is mapped. */
static always_inline char *find_mapped_fast(struct window *window, int rank, MPI_Aint disp,
					    size_t bytes, struct target **found)
{
	uint64_t offset;

	*found = find_target_fast(window, rank, disp, bytes, &offset);
	return likely(*found && (*found)->mapped) ? (*found)->mapped + offset : NULL;
}

/* A PAMI operation that has a request or a typed result. For others, the cookie is the target. */
struct rma_operation {
	struct target *target;
	struct request *request; /* or NULL */
	struct data result;	 /* to unpack .packed into; or of no bytes */
	_Alignas(16) char packed[];
};

/*
 * Runs @start inside the VCI with a callback and its cookie, and counts the operation until
 * then. A @result that has a type arrives in the cookie's .packed. @request may be NULL.
 */
typedef int start_function(const void *argument, pami_event_function done_fn, void *cookie);
int operation_start(struct target *target, start_function *start, const void *argument,
		    const struct data *result, struct request **request, const char *call);

/* Ends an operation that is complete within its call. */
static inline int operation_complete_now(struct request **request)
{
	if (request)
		*request = &request_sent;
	return keep_up_progress();
}

/* The work of the calls that put and get. @request may be NULL. */
int rma_move(enum direction direction, struct data local, const struct target_arguments *target,
	     struct request **request, const char *call);

/* A lone word is one load and one store, since its owner may be polling it. */
static always_inline void copy_contiguous(void *to, const void *from, size_t bytes)
{
	if (likely(bytes == 8))
		memmove(to, from, 8);
	else if (bytes == 4)
		memmove(to, from, 4);
	else
		memmove(to, from, bytes);
}

/* The fast path of a put or a get, between our @local bytes and those that are @mapped here. */
static always_inline int move_mapped(enum direction direction, void *local, void *mapped,
				     size_t bytes)
{
	copy_contiguous(direction == PUT ? mapped : local, direction == PUT ? local : mapped,
			bytes);
	/* GOT, pairs with a writer's flush: a get that follows a flag sees what preceded it. */
	if (direction == GET)
		smp_rmb();
	return keep_up_progress();
}

#endif
