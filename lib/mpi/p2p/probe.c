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

static int block_for(struct request *probe, struct key key, const char *call)
{
	struct channel *channel = probe->comm->channel;

	channel_enter(channel);
	request_pin(probe);
	if (!look(probe, key))
		request_post(channel, probe, key);
	channel_leave(channel);
	return wait_for_status(probe, NULL, call);
}

/* It blocks unless there is a @flag. */
static int probe_for(struct request *probe, int source, int tag, int *flag, struct status *status,
		     const char *call)
{
	struct key key = { probe->comm->id, source, tag };
	int err = flag ? poll_for(probe, key, flag) : block_for(probe, key, call);

	if (!err && probe->done)
		*status = probe->status;
	return err;
}

/* The handle comes first: a message that has been taken cannot be put back in its place. */
static int probe_and_take(struct comm *comm, int source, int tag, int *flag,
			  struct request **message, struct status *status, const char *call)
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
	*message = !err && probe->done ? probe : NULL;
	if (!*message)
		request_free(probe);
	channel_leave(comm->channel);
	return err;
}

int probe_message(struct comm *comm, int source, int tag, int *flag, struct request **message,
		  struct status *status, const char *call)
{
	struct request request;

	if (source == MPI_PROC_NULL) {
		*status = NOBODY_STATUS;
		if (flag)
			*flag = true;
		if (message)
			*message = &message_from_nobody;
		return keep_up_progress();
	}
	if (message)
		return probe_and_take(comm, source, tag, flag, message, status, call);
	request_init(&request, comm, REQUEST_PROBE);
	return probe_for(&request, source, tag, flag, status, call);
}

int receive_matched(struct request *message, struct data data, struct request **result)
{
	if (message == &message_from_nobody)
		return receive_later((struct transfer){ &comm_self, data, MPI_PROC_NULL, 0 },
				     result);
	*result = message;
	channel_enter(message->comm->channel);
	request_init(message, message->comm, REQUEST_RECEIVE);
	request_set_data(message, data);
	receive_unexpected(message, message->owner);
	channel_leave(message->comm->channel);
	return MPI_SUCCESS;
}
