// SPDX-License-Identifier: MIT
/* Probes, matched probes, and the receives of what those have taken. */
#include "lib/mpi/p2p/p2p.h"
#include "lib/mpi/p2p/rendezvous.h"
#include "lib/mpi/progress/progress.h"

/* Inside the VCI. Completes @probe if its message is there. */
static bool try_match(struct request *probe, struct envelope envelope)
{
	struct matcher *matcher = &probe->comm->vci->matcher;
	struct unexpected_entry *match = unexpected_find(matcher, envelope);

	if (!match)
		return false;
	probe->status = unexpected_status(unexpected_of(match));
	probe->owner = unexpected_of(match);
	if (probe->kind == REQUEST_MATCHED_PROBE) {
		unexpected_remove(matcher, match);
		if (unexpected_of(match)->is_rendezvous)
			rendezvous_commit(probe->comm->vci, unexpected_of(match));
	}
	request_complete(probe);
	return true;
}

/* A non-blocking probe is never posted, so the failure scan misses it: check its source here. */
static int poll_for(struct request *probe, struct envelope envelope, int *flag)
{
	struct vci *vci = probe->comm->vci;
	int err = MPI_SUCCESS;

	progress_poll(vci);
	vci_enter(vci);
	*flag = try_match(probe, envelope);
	if (!*flag && envelope.source != MPI_ANY_SOURCE && vci->scanned_ns != vci->probed_ns) {
		vci->probed_ns = vci->scanned_ns;
		err = check_alive(vci, envelope_task(probe->comm, envelope));
	}
	vci_leave(vci);
	return err;
}

static int block_for(struct request *probe, struct envelope envelope, const char *call)
{
	struct vci *vci = probe->comm->vci;

	vci_enter(vci);
	request_pin(probe);
	if (!try_match(probe, envelope))
		request_post(vci, probe, envelope);
	wait_and_leave(vci, probe, call);
	return end_on_stack(probe, NULL);
}

/* Blocks unless there is a @flag. */
static int probe_for(struct request *probe, int source, int tag, int *flag, struct status *status,
		     const char *call)
{
	struct envelope envelope = { probe->comm->id, source, tag };
	int err = flag ? poll_for(probe, envelope, flag) : block_for(probe, envelope, call);

	if (!err && probe->done)
		*status = probe->status;
	return err;
}

/* Allocates the handle first, since a matched message cannot be put back in order. */
static int probe_and_take(struct comm *comm, int source, int tag, int *flag,
			  struct request **message, struct status *status, const char *call)
{
	struct request *probe;
	int err;

	vci_enter(comm->vci);
	probe = request_create(comm, REQUEST_MATCHED_PROBE);
	vci_leave(comm->vci);
	if (!probe)
		return fail_memory();
	err = probe_for(probe, source, tag, flag, status, call);
	vci_enter(comm->vci);
	probe->kind = REQUEST_MESSAGE;
	*message = !err && probe->done ? probe : NULL;
	if (!*message)
		request_free(probe);
	vci_leave(comm->vci);
	return err;
}

int probe_message(struct comm *comm, int source, int tag, int *flag, struct request **message,
		  struct status *status, const char *call)
{
	struct request request;

	if (source == MPI_PROC_NULL) {
		*status = PROC_NULL_STATUS;
		if (flag)
			*flag = true;
		if (message)
			*message = &message_no_proc;
		return keep_up_progress();
	}
	if (message)
		return probe_and_take(comm, source, tag, flag, message, status, call);
	request_init(&request, comm, REQUEST_PROBE);
	return probe_for(&request, source, tag, flag, status, call);
}

int receive_matched(struct request *message, struct data data, struct request **result)
{
	if (message == &message_no_proc)
		return receive_nonblocking((struct p2p_args){ &comm_self, data, MPI_PROC_NULL, 0 },
					   result);
	*result = message;
	vci_enter(message->comm->vci);
	request_init(message, message->comm, REQUEST_RECEIVE);
	request_set_data(message, data);
	receive_unexpected(message, message->owner);
	vci_leave(message->comm->vci);
	return MPI_SUCCESS;
}
