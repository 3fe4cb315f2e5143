// SPDX-License-Identifier: MIT
/* The sender's side of the protocols in message.h. */
#include "lib/mpi/p2p/p2p.h"
#include "lib/mpi/p2p/rendezvous.h"

/*
 * A short wait for FIFO space is cheaper than queueing a copy of this and all later packets. Each
 * look takes the line with the FIFO's head from the receiver, so looks are some messages apart.
 */
#define SPACE_POLLS 16
#define ROUNDS_PER_POLL 192

static always_inline enum mu_protocol protocol_for(const struct data *data, bool ends_early)
{
	return mu_protocol_for(data->bytes, MU_SENDS | MU_IS_MPI |
						    (data_is_on_device(data) ? MU_DEVICE_MEMORY :
									       MU_HOST_MEMORY) |
						    (ends_early ? MU_ENDS_EARLY : 0));
}

static int find_route(struct vci *vci, uint32_t task)
{
	struct peer *peer = &vci->peers[task];
	int err;

	if (likely(peer->route))
		return MPI_SUCCESS;
	err = pami_code(PAMIX_Route_find(vci->context, vci_endpoint(vci, task), &peer->route));
	if (!err)
		peer->credit = vci->credit;
	return err;
}

int send_control(struct vci *vci, uint32_t task, enum dispatch_id id, struct packet_header header)
{
	struct header_words out = header_words(header.envelope, header.detail);

	return find_route(vci, task) ?:
	       pami_code(PAMIX_Route_queue(vci->peers[task].route, id, out.first, out.second, NULL,
					   0));
}

/* Any other error means that the receiver has gone. */
void send_failure(struct comm *comm, uint32_t task, int tag)
{
	struct packet_header header = { .envelope = envelope_from(comm, tag) };

	if (task == process.task)
		receive_failure(comm->vci, task, header.envelope);
	else if (error_class(send_control(comm->vci, task, DISPATCH_FAILURE, header)) ==
		 MPI_ERR_NO_MEM)
		error_die(fail_memory(), "leaving a collective");
}

/* What one packet carries of an eager message. */
struct fragment {
	struct header_words header;
	const struct data *of;
	size_t offset, bytes;
};

static enum dispatch_id dispatch_of(const struct fragment *part)
{
	return part->offset ? DISPATCH_FRAGMENT : DISPATCH_EAGER;
}

static pami_result_t write_fragment(pamix_route_t route, const struct fragment *part)
{
	const struct data *data = part->of;

	if (data->type)
		return PAMIX_Route_send_typed(route, dispatch_of(part), part->header.first,
					      part->header.second, data->address, data_layout(data),
					      part->offset, part->bytes);
	return PAMIX_Route_send(route, dispatch_of(part), part->header.first, part->header.second,
				part->bytes ? data->address + part->offset : NULL, part->bytes);
}

static noinline pami_result_t queue_fragment(pamix_route_t route, const struct fragment *part)
{
	_Alignas(64) char packed[FRAGMENT_BYTES];
	struct data space = data_of(packed, part->bytes);
	const char *start = packed;

	if (part->of->type)
		data_copy(&space, 0, part->of, part->offset, part->bytes);
	else if (part->bytes)
		start = part->of->address + part->offset;
	return PAMIX_Route_queue(route, dispatch_of(part), part->header.first, part->header.second,
				 start, part->bytes);
}

/* Callbacks send no message of a program's, so none comes between two fragments. */
static int send_fragment(struct vci *vci, pamix_route_t route, const struct fragment *part)
{
	for (int polls = 0; polls < SPACE_POLLS; polls++) {
		pami_result_t result = write_fragment(route, part);

		if (likely(result != PAMI_EAGAIN && result != PAMI_OTHER))
			return pami_code(result);
		/* A queue that one poll does not clear means that the receiver is not polling. */
		if (result == PAMI_OTHER && polls)
			break;
		PAMIX_Context_poll(vci->context, result == PAMI_OTHER ? 1 : ROUNDS_PER_POLL);
	}
	return pami_code(queue_fragment(route, part));
}

/* Fragments are equal, in whole cache lines: the copy tuner would treat a short one differently. */
static size_t fragment_bytes(size_t bytes)
{
	size_t count = (bytes + FRAGMENT_BYTES - 1) / FRAGMENT_BYTES;

	return count > 1 ? ((bytes + count - 1) / count + 63) & -64UL : FRAGMENT_BYTES;
}

static int send_fragments(struct vci *vci, pamix_route_t route, struct envelope envelope,
			  const struct data *data)
{
	struct fragment part = { .header = header_words(envelope, data->bytes), .of = data };
	size_t most = fragment_bytes(data->bytes);
	int err;

	do {
		part.bytes = min_size(data->bytes - part.offset, most);
		err = send_fragment(vci, route, &part);
		/* Half a message can be neither finished nor taken back. */
		if (unlikely(err) && part.offset)
			error_die(err, "a send");
		part.offset += part.bytes;
	} while (!err && part.offset < data->bytes);
	return err;
}

bool send_eager(struct comm *comm, uint32_t task, int tag, const struct data *data, int *err)
{
	struct vci *vci = comm->vci;
	struct peer *peer = &vci->peers[task];
	struct envelope envelope = envelope_from(comm, tag);

	*err = MPI_SUCCESS;
	if (task == process.task)
		return send_self_eager(vci, envelope, data);
	if (!mu_is_eager_in_mpi(protocol_for(data, true)))
		return false;
	*err = find_route(vci, task);
	if (*err)
		return true;
	/* A task that only sends has to look for the credit that has come back. */
	if (!has_credit(peer, data->bytes))
		PAMIX_Context_poll(vci->context, 1);
	if (!has_credit(peer, data->bytes))
		return false;
	mu_log_protocol(MU_EAGER_FRAGMENTS, "a send", data->bytes, task);
	/* The credit may come back before the last fragment has gone. */
	peer->credit -= credit_for(data->bytes);
	*err = send_fragments(vci, peer->route, envelope, data);
	if (*err)
		peer->credit += credit_for(data->bytes);
	return true;
}

static void rendezvous_done(pami_context_t context, void *request, pami_result_t result)
{
	request_set_error(request, pami_code(result));
	send_event_done(request);
}

static int send_rts(struct request *request, uint32_t task)
{
	struct vci *vci = request->comm->vci;
	bool lacks_credit = mu_is_eager_in_mpi(protocol_for(&request->data, !request->synchronous));
	pami_send_typed_t send = {
		.send = {
			.header = { &request->header, sizeof(request->header) },
			.data = { request->data.address, request->data.bytes },
			.dispatch = lacks_credit ? DISPATCH_RTS_NO_CREDIT : DISPATCH_RTS,
			.dest = vci_endpoint(vci, task),
		},
		.events.cookie = request,
		.typed.type = data_layout(&request->data),
	};

	if (protocol_for(&request->data, false) == MU_RTS_WITH_DATA) {
		mu_log_protocol(MU_RTS_WITH_DATA, "a send", request->data.bytes, task);
		send.events.remote_fn = rendezvous_done;
		return pami_code(PAMI_Send_typed(vci->context, &send));
	}
	send.events.local_fn = rendezvous_done;
	return pami_code(PAMIX_Send_envelope(vci->context, &send));
}

void send_rendezvous(struct request *request, uint32_t task, int rank, int tag)
{
	struct comm *comm = request->comm;
	struct vci *vci = comm->vci;

	request->header = (struct packet_header){ envelope_from(comm, tag), ++vci->last_send_id };
	request->match.entry.envelope = (struct envelope){ comm->id, rank, tag };
	request->status = EMPTY_STATUS;
	request->nr_events = 1;
	if (task == process.task) {
		send_self_rendezvous(vci, request);
		return;
	}
	request_set_error(request, send_rts(request, task));
	if (request->status.error)
		send_event_done(request);
}

/* Inside the VCI. Tries an eager send. Returns false, with the result in *@err, if that was all. */
static bool needs_request(const struct p2p_args *send, enum send_mode mode, int *err)
{
	*err = MPI_SUCCESS;
	if (send->rank == MPI_PROC_NULL)
		return false;
	return mode == SEND_SYNCHRONOUS ||
	       !send_eager(send->comm, group_task(send->comm->peers, send->rank), send->tag,
			   &send->data, err);
}

static void start_rendezvous(struct request *request, const struct p2p_args *send,
			     enum send_mode mode)
{
	request->synchronous = mode == SEND_SYNCHRONOUS;
	send_rendezvous(request, group_task(send->comm->peers, send->rank), send->rank, send->tag);
}

static int isend_locked(const struct p2p_args *send, enum send_mode mode, struct request **result)
{
	struct request *request;
	int err;

	if (!needs_request(send, mode, &err)) {
		*result = err ? NULL : &request_sent;
		return err;
	}
	request = request_create(send->comm, REQUEST_SEND);
	*result = NULL;
	if (!request)
		return fail_memory();
	request_set_data(request, send->data);
	start_rendezvous(request, send, mode);
	*result = request;
	return MPI_SUCCESS;
}

bool send_locked(struct request *request, const struct p2p_args *send, enum send_mode mode,
		 int *err)
{
	if (!needs_request(send, mode, err))
		return false;
	request_init(request, send->comm, REQUEST_SEND);
	request->data = send->data;
	request_pin(request);
	start_rendezvous(request, send, mode);
	return true;
}

int send_general(const struct p2p_args *send, enum send_mode mode, struct request **result,
		 const char *call)
{
	struct vci *vci = send->comm->vci;
	struct request request;
	bool waits = false;
	int err;

	keep_up_progress();
	if (mode == SEND_BUFFERED) {
		err = send->rank == MPI_PROC_NULL ? MPI_SUCCESS : send_buffered(send);
		if (result)
			*result = err ? NULL : &request_sent;
		return err;
	}
	vci_enter(vci);
	if (result)
		err = isend_locked(send, mode, result);
	else
		waits = send_locked(&request, send, mode, &err);
	vci_leave(vci);
	return waits ? wait_for_status(&request, NULL, call) : err;
}

static void ignore_result(pami_context_t context, void *cookie, pami_result_t result)
{
}

/* A send that asks PAMI for an acknowledgement is read even by a receiver that computes. */
static int ask_to_cancel(struct vci *vci, uint32_t task, struct packet_header *header)
{
	pami_send_t send = {
		.send = {
			.header = { header, sizeof(*header) },
			.dispatch = DISPATCH_CANCEL,
			.dest = vci_endpoint(vci, task),
		},
		.events.remote_fn = ignore_result,
	};

	return pami_code(PAMI_Send(vci->context, &send));
}

void send_cancel(struct request *request)
{
	struct vci *vci = request->comm->vci;
	uint32_t task = envelope_task(request->comm, request->match.entry.envelope);
	struct packet_header cancel = { .envelope.source = request->object.id,
					.detail = request->header.detail };

	if (request->done || request->posted)
		return;
	/* If the receiver cannot be asked, the send fails or goes on. */
	if (task != process.task && ask_to_cancel(vci, task, &cancel))
		return;
	request->nr_events++;
	request->posted = true;
	list_append(&vci->cancelling, &request->match.entry.list);
	if (task == process.task)
		send_finish_cancel(request, rendezvous_cancel(vci, task, cancel.detail));
}

void send_finish_cancel(struct request *request, bool cancelled)
{
	list_remove(&request->match.entry.list);
	request->posted = false;
	request->status.cancelled = cancelled;
	send_event_done(request);
}
