// SPDX-License-Identifier: MIT
/* A persistent request keeps a call's arguments. Each start makes an ordinary request of them. */
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"

struct persistent {
	struct p2p_args transfer;
	bool receives;
	enum send_mode mode;
	struct request *current;
};

struct request **persistent_current(const struct request *request)
{
	return &((struct persistent *)request->owner)->current;
}

static int create(const struct persistent *arguments, struct request **result)
{
	struct comm *comm = arguments->transfer.comm;
	struct persistent *kept = malloc(sizeof(*kept));
	struct request *request;

	vci_enter(comm->vci);
	request = kept ? request_create(comm, REQUEST_PERSISTENT) : NULL;
	vci_leave(comm->vci);
	if (!request) {
		free(kept);
		return fail_memory();
	}
	*kept = *arguments;
	request_set_data(request, kept->transfer.data);
	request->owner = kept;
	*result = request;
	return MPI_SUCCESS;
}

int persistent_send(struct p2p_args send, enum send_mode mode, struct request **result)
{
	return create(&(struct persistent){ send, .mode = mode }, result);
}

int persistent_receive(struct p2p_args receive, struct request **result)
{
	return create(&(struct persistent){ receive, .receives = true }, result);
}

int persistent_start(struct request *request)
{
	struct persistent *kept = request->owner;

	if (request->kind != REQUEST_PERSISTENT)
		return fail(MPI_ERR_REQUEST, "request is not persistent");
	if (kept->current)
		return fail(MPI_ERR_REQUEST, "request is active already");
	if (kept->receives)
		return receive_nonblocking(kept->transfer, &kept->current);
	return send_general(&kept->transfer, kept->mode, &kept->current, NULL);
}
