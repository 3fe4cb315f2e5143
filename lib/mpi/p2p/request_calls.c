// SPDX-License-Identifier: MIT
/* Freeing and cancelling requests. */
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"

static void abandon(struct request *request)
{
	struct channel *channel = request->comm->channel;

	channel_enter(channel);
	if (request->kind == REQUEST_PERSISTENT) {
		struct request *current = *persistent_current(request);

		if (current && current != &request_sent)
			request_abandon(current);
		free(request->owner);
		request_free(request);
	} else {
		request_abandon(request);
	}
	channel_leave(channel);
}

int request_give_up(struct request *request)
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
	if (request == &request_sent)
		return MPI_SUCCESS;
	if (request->kind == REQUEST_GENERALISED)
		return generalised_cancel(request);
	if (request->kind != REQUEST_SEND && request->kind != REQUEST_RECEIVE)
		return fail(MPI_ERR_REQUEST, "request is neither a send's nor a receive's");
	channel_enter(request->comm->channel);
	if (request->kind == REQUEST_SEND)
		send_cancel(request);
	else
		receive_cancel(request);
	channel_leave(request->comm->channel);
	return MPI_SUCCESS;
}
