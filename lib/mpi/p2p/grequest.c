// SPDX-License-Identifier: MIT
/* Generalised requests, which the program completes itself. They live on MPI_COMM_SELF's channel. */
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"

struct generalised {
	MPI_Grequest_query_function *query_fn;
	MPI_Grequest_free_function *free_fn;
	MPI_Grequest_cancel_function *cancel_fn;
	void *state;
	bool in_fortran; /* the functions take everything by address, and an error argument */
	bool freed;	 /* by the program, before it was complete */
};

/* Casting through this says that we know the types to differ. */
#define AS_FORTRAN(fn, ...) ((void (*)(void *, ##__VA_ARGS__, MPI_Fint *))(void (*)(void))(fn))

int generalised_query(struct request *request, MPI_Status *status)
{
	const struct generalised *own = request->owner;
	MPI_Status told = EMPTY_STATUS;
	MPI_Fint err = MPI_SUCCESS;

	if (own->query_fn && own->in_fortran)
		AS_FORTRAN(own->query_fn, MPI_Status *)(own->state, &told, &err);
	else if (own->query_fn)
		err = own->query_fn(own->state, &told);
	status_report(status, &told);
	return err;
}

int generalised_cancel(struct request *request)
{
	const struct generalised *own = request->owner;
	MPI_Fint complete = request_is_done(request), err = MPI_SUCCESS;

	if (own->cancel_fn && own->in_fortran)
		AS_FORTRAN(own->cancel_fn, MPI_Fint *)(own->state, &complete, &err);
	else if (own->cancel_fn)
		err = own->cancel_fn(own->state, complete);
	return err;
}

static int destroy(struct request *request)
{
	struct generalised *own = request->owner;
	MPI_Fint err = MPI_SUCCESS;

	if (own->free_fn && own->in_fortran)
		AS_FORTRAN(own->free_fn)(own->state, &err);
	else if (own->free_fn)
		err = own->free_fn(own->state);
	free(own);
	channel_enter(comm_self.channel);
	request_free(request);
	channel_leave(comm_self.channel);
	return err;
}

/* Whichever of freeing and completing comes last destroys the request. */
int generalised_free(struct request *request)
{
	struct generalised *own = request->owner;
	bool is_last;

	channel_enter(comm_self.channel);
	own->freed = true;
	is_last = request->done;
	channel_leave(comm_self.channel);
	return is_last ? destroy(request) : MPI_SUCCESS;
}

static int create(struct generalised functions, MPI_Request *handle)
{
	struct generalised *own = malloc(sizeof(*own));
	struct request *request;

	channel_enter(comm_self.channel);
	request = own ? request_create(&comm_self, REQUEST_GENERALISED) : NULL;
	channel_leave(comm_self.channel);
	if (!request) {
		free(own);
		return fail_memory();
	}
	*own = functions;
	request->owner = own;
	*handle = request->object.handle;
	return MPI_SUCCESS;
}

int PMPI_Grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
			MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
			MPI_Request *request)
{
	struct generalised functions = { query_fn, free_fn, cancel_fn, extra_state, false, false };

	return on_world(check_running() ?: check_pointer(request) ?: create(functions, request));
}
EXPORT_MPI(Grequest_start);

static int complete(MPI_Request handle)
{
	struct request *request = request_find(handle);
	bool is_last;

	if (!request || request->kind != REQUEST_GENERALISED)
		return fail_handle(MPI_ERR_REQUEST, "request", handle, "generalised request");
	if (request_is_done(request))
		return fail(MPI_ERR_REQUEST, "request is complete already");
	channel_enter(comm_self.channel);
	is_last = ((struct generalised *)request->owner)->freed;
	request_complete(request);
	channel_leave(comm_self.channel);
	return is_last ? destroy(request) : MPI_SUCCESS;
}

int PMPI_Grequest_complete(MPI_Request request)
{
	return on_world(check_running() ?: complete(request));
}
EXPORT_MPI(Grequest_complete);

void generalised_use_fortran(MPI_Request handle)
{
	struct request *request = request_find(handle);

	if (request && request->kind == REQUEST_GENERALISED)
		((struct generalised *)request->owner)->in_fortran = true;
}
