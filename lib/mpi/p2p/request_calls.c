// SPDX-License-Identifier: MIT
/* Freeing and cancelling requests. */
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"

static void abandon(struct request *request)
{
	struct vci *vci = request->comm->vci;

	vci_enter(vci);
	if (request->kind == REQUEST_PERSISTENT) {
		struct request *current = *persistent_current(request);

		if (current && current != &request_sent)
			request_abandon(current);
		free(request->owner);
		request_free(request);
	} else {
		request_abandon(request);
	}
	vci_leave(vci);
}

int request_free_user(struct request *request)
{
	if (request->kind == REQUEST_GENERALISED)
		return generalised_free(request);
	if (request != &request_sent)
		abandon(request);
	return MPI_SUCCESS;
}

int request_cancel(struct request *request)
{
	if (request->kind == REQUEST_PERSISTENT)
		request = *persistent_current(request);
	if (!request)
		return fail(MPI_ERR_REQUEST, "request is not active");
	if (request == &request_sent || request->kind == REQUEST_FILE)
		return MPI_SUCCESS;
	if (request->kind == REQUEST_GENERALISED)
		return generalised_cancel(request);
	if (request->kind != REQUEST_SEND && request->kind != REQUEST_RECEIVE)
		return fail(MPI_ERR_REQUEST, "request is neither a send's nor a receive's");
	vci_enter(request->comm->vci);
	if (request->kind == REQUEST_SEND)
		send_cancel(request);
	else
		receive_cancel(request);
	vci_leave(request->comm->vci);
	return MPI_SUCCESS;
}
