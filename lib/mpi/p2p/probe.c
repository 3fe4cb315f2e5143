// SPDX-License-Identifier: MIT
/* Probes, matched probes, and the receives of what those have taken. */
#include "lib/mpi/p2p/p2p.h"
#include "lib/mpi/p2p/rendezvous.h"
#include "lib/mpi/progress/progress.h"

/* Inside the channel. Completes @probe if its message is there. */
static bool look(struct request *probe, struct key key)
{
	struct matcher *matcher = &probe->comm->channel->matcher;
	struct arrival *arrival = arrival_find(matcher, key);

	if (!arrival)
		return false;
	probe->status = unexpected_status(unexpected_of(arrival));
	probe->owner = unexpected_of(arrival);
	if (probe->kind == REQUEST_MATCHED_PROBE) {
		arrival_remove(matcher, arrival);
		if (unexpected_of(arrival)->is_offer)
			offer_commit(probe->comm->channel, unexpected_of(arrival));
	}
	request_complete(probe);
	return true;
}

/* A probe that does not block is in no matcher, where an audit would see it. */
static int poll_for(struct request *probe, struct key key, int *flag)
{
	struct channel *channel = probe->comm->channel;
	int err = MPI_SUCCESS;

	progress_poll(channel);
	channel_enter(channel);
	*flag = look(probe, key);
	if (!*flag && key.source != MPI_ANY_SOURCE && channel->audited_ns != channel->probed_ns) {
		channel->probed_ns = channel->audited_ns;
		err = check_alive(channel, key_task(probe->comm, key));
	}
	channel_leave(channel);
	return err;
}

int probe_once(struct comm *comm, int source, int tag, int *flag)
{
	struct request probe;

	request_init(&probe, comm, REQUEST_PROBE);
	return poll_for(&probe, (struct key){ comm->id, source, tag }, flag);
}

static int block_for(struct request *probe, struct key key, const char *call)
{
	struct channel *channel = probe->comm->channel;

	channel_enter(channel);
	request_pin(probe);
	if (!look(probe, key))
		request_post(channel, probe, key);
	channel_leave(channel);
	return wait_for_status(probe, MPI_STATUS_IGNORE, call);
}

/* It blocks unless there is a @flag. */
static int probe_for(struct request *probe, int source, int tag, int *flag, MPI_Status *status,
		     const char *call)
{
	struct key key = { probe->comm->id, source, tag };
	int err = flag ? poll_for(probe, key, flag) : block_for(probe, key, call);

	if (!err && probe->done)
		status_report(status, &probe->status);
	return err;
}

/* The handle comes first: a message that has been taken cannot be put back in its place. */
static int probe_and_take(struct comm *comm, int source, int tag, int *flag, MPI_Message *message,
			  MPI_Status *status, const char *call)
{
	struct request *probe;
	int err;

	channel_enter(comm->channel);
	probe = request_create(comm, REQUEST_MATCHED_PROBE);
	channel_leave(comm->channel);
	if (!probe)
		return fail_memory();
	err = probe_for(probe, source, tag, flag, status, call);
	channel_enter(comm->channel);
	probe->kind = REQUEST_MESSAGE;
	*message = !err && probe->done ? probe->object.handle : MPI_MESSAGE_NULL;
	if (*message == MPI_MESSAGE_NULL)
		request_free(probe);
	channel_leave(comm->channel);
	return err;
}

static int probe(int source, int tag, MPI_Comm handle, int *flag, MPI_Message *message,
		 MPI_Status *status, const char *call)
{
	struct request request;
	struct comm *comm;
	int err = comm_lookup(handle, &comm) ?: check_source(comm, source, tag) ?:
		  check_pointer(status);

	if (err)
		return err;
	if (source == MPI_PROC_NULL) {
		status_report(status, &NOBODY_STATUS);
		if (flag)
			*flag = true;
		if (message)
			*message = MPI_MESSAGE_NO_PROC;
		return keep_up_progress();
	}
	if (message)
		return probe_and_take(comm, source, tag, flag, message, status, call);
	request_init(&request, comm, REQUEST_PROBE);
	return probe_for(&request, source, tag, flag, status, call);
}

int PMPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
	return on_comm(comm, probe(source, tag, comm, NULL, NULL, status, __func__));
}
EXPORT_MPI(Probe);

int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
	return on_comm(comm, check_pointer(flag) ?:
				     probe(source, tag, comm, flag, NULL, status, __func__));
}
EXPORT_MPI(Iprobe);

int PMPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
	int err = check_pointer(message);

	return on_comm(comm, err ?: probe(source, tag, comm, NULL, message, status, __func__));
}
EXPORT_MPI(Mprobe);

int PMPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
		 MPI_Status *status)
{
	int err = check_pointer(flag) ?: check_pointer(message);

	return on_comm(comm, err ?: probe(source, tag, comm, flag, message, status, __func__));
}
EXPORT_MPI(Improbe);

/* The message's object becomes the receive's request. */
static int receive_message(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
			   MPI_Request *handle)
{
	struct transfer receive = { .comm = &comm_self, .rank = MPI_PROC_NULL };
	struct request *request;
	int err = check_running() ?: check_pointer(message) ?:
		  check_data(&receive.data, buf, count, datatype);

	if (err)
		return err;
	if (*message == MPI_MESSAGE_NO_PROC) {
		*message = MPI_MESSAGE_NULL;
		return receive_later(&receive, handle);
	}
	request = request_find(*message);
	if (!request || request->kind != REQUEST_MESSAGE)
		return fail_handle(MPI_ERR_REQUEST, "message", *message, "message");
	*handle = *message;
	*message = MPI_MESSAGE_NULL;
	channel_enter(request->comm->channel);
	request_init(request, request->comm, REQUEST_RECEIVE);
	request_set_data(request, receive.data);
	receive_unexpected(request, request->owner);
	channel_leave(request->comm->channel);
	return MPI_SUCCESS;
}

int PMPI_Imrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
		MPI_Request *request)
{
	return on_world(check_pointer(request) ?:
			receive_message(buf, count, datatype, message, request));
}
EXPORT_MPI(Imrecv);

LATER_MPI(int, Imrecv_c,
	  (void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
	   MPI_Request *request))
{
	return on_world(check_pointer(request) ?:
			receive_message(buf, count, datatype, message, request));
}
EXPORT_MPI(Imrecv_c);

int PMPI_Mrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
	       MPI_Status *status)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	MPI_Request request;
	int err = check_pointer(status) ?: receive_message(buf, count, datatype, message, &request);

	err = err ?: wait_and_finish(&request, status, &comm, __func__);
	return on_comm(comm, err);
}
EXPORT_MPI(Mrecv);

LATER_MPI(int, Mrecv_c,
	  (void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
	   MPI_Status *status))
{
	MPI_Comm comm = MPI_COMM_WORLD;
	MPI_Request request;
	int err = check_pointer(status) ?: receive_message(buf, count, datatype, message, &request);

	err = err ?: wait_and_finish(&request, status, &comm, __func__);
	return on_comm(comm, err);
}
EXPORT_MPI(Mrecv_c);
