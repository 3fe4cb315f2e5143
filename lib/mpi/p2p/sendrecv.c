// SPDX-License-Identifier: MIT
/* The calls that both send and receive, and the blocking messages of the library itself. */
#include "lib/mpi/p2p/p2p.h"

#include <stdlib.h>

#include "lib/mpi/progress/progress.h"

int refuse_rank(const struct comm *comm, int rank, const char *argument)
{
	return fail(MPI_ERR_RANK, "%s is %d, and the %s has ranks 0 to %d", argument,
		    abi_rank(rank), comm->is_inter ? "remote group" : "communicator",
		    comm->nr_peers - 1);
}

int send_and_receive(const struct p2p_args *send, const struct p2p_args *receive,
		     struct status *status, const char *call)
{
	struct vci *vci = send->comm->vci;
	struct request sending, receiving;
	bool waits;
	int err;

	keep_up_progress();
	vci_enter(vci);
	recv_locked(&receiving, receive);
	waits = send_locked(&sending, send, SEND_STANDARD, &err);
	vci_leave(vci);
	if (waits)
		err = wait_for_status(&sending, NULL, call);
	/* What we failed to send may be what our source is waiting for. */
	if (unlikely(err)) {
		vci_enter(vci);
		receive_cancel(&receiving);
		vci_leave(vci);
	}
	return wait_for_status(&receiving, status, call) ?: err;
}

int send_and_replace(struct p2p_args send, const struct p2p_args *receive, struct status *status,
		     const char *call)
{
	int err;

	send.data = data_of(malloc(send.data.bytes ?: 1), send.data.bytes);
	if (!send.data.address)
		return fail_memory();
	data_copy(&send.data, 0, &receive->data, 0, send.data.bytes);
	err = send_and_receive(&send, receive, status, call);
	free(send.data.address);
	return err;
}

int comm_send_internal(struct comm *comm, int rank, int tag, const void *data, size_t bytes,
		       const char *call)
{
	struct p2p_args send = { comm, data_of(data, bytes), rank, internal_tag(tag) };

	return send_general(&send, SEND_STANDARD, NULL, call);
}

int comm_receive_internal(struct comm *comm, int rank, int tag, void *data, size_t bytes,
			  const char *call)
{
	struct p2p_args receive = { comm, data_of(data, bytes), rank, internal_tag(tag) };

	return receive_blocking(receive, NULL, call);
}
