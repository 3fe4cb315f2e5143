// SPDX-License-Identifier: MIT
/* Generalised requests, which the program completes itself. They live on MPI_COMM_SELF's VCI. */
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"

struct generalised {
	struct grequest_callbacks callbacks;
	bool freed; /* by the program, before it was complete */
};

struct grequest_callbacks *generalised_callbacks(const struct request *request)
{
	return &((struct generalised *)request->owner)->callbacks;
}

int generalised_query(struct request *request, struct status *status)
{
	const struct callback *query = &generalised_callbacks(request)->query;

	*status = EMPTY_STATUS;
	return query->function ? abi_call_query(query, status) : MPI_SUCCESS;
}

int generalised_cancel(struct request *request)
{
	const struct callback *cancel = &generalised_callbacks(request)->cancel;

	return cancel->function ? abi_call_cancel(cancel, request_is_done(request)) : MPI_SUCCESS;
}

static int destroy(struct request *request)
{
	struct generalised *own = request->owner;
	int err = own->callbacks.free.function ? abi_call_free(&own->callbacks.free) : MPI_SUCCESS;

	free(own);
	vci_enter(comm_self.vci);
	request_free(request);
	vci_leave(comm_self.vci);
	return err;
}

/* Whichever of freeing and completing comes last destroys the request. */
int generalised_free(struct request *request)
{
	struct generalised *own = request->owner;
	bool is_last;

	vci_enter(comm_self.vci);
	own->freed = true;
	is_last = request->done;
	vci_leave(comm_self.vci);
	return is_last ? destroy(request) : MPI_SUCCESS;
}

int generalised_start(struct grequest_callbacks callbacks, struct request **result)
{
	struct generalised *own = malloc(sizeof(*own));
	struct request *request;

	vci_enter(comm_self.vci);
	request = own ? request_create(&comm_self, REQUEST_GENERALISED) : NULL;
	vci_leave(comm_self.vci);
	if (!request) {
		free(own);
		return fail_memory();
	}
	*own = (struct generalised){ .callbacks = callbacks };
	request->owner = own;
	*result = request;
	return MPI_SUCCESS;
}

int generalised_complete(struct request *request)
{
	bool is_last;

	if (request->kind != REQUEST_GENERALISED)
		return fail(MPI_ERR_REQUEST, "request is not a generalised one");
	if (request_is_done(request))
		return fail(MPI_ERR_REQUEST, "request is complete already");
	vci_enter(comm_self.vci);
	is_last = ((struct generalised *)request->owner)->freed;
	request_complete(request);
	vci_leave(comm_self.vci);
	return is_last ? destroy(request) : MPI_SUCCESS;
}
