// SPDX-License-Identifier: MIT
/* Fetching, copying and cancelling the unexpected messages whose data is still with the sender. */
#include "lib/mpi/p2p/rendezvous.h"

#include <stdlib.h>

#include "lib/mpi/p2p/credit.h"

/* A local copy of a rendezvous's data. It outlives a message that is freed before it arrives. */
struct rendezvous_copy {
	bool has_arrived;
	bool is_detached;
	int err;
	size_t bytes;
	struct request *receive; /* or NULL */
	_Alignas(16) char data[];
};

size_t rendezvous_cost(const struct unexpected *message)
{
	return sizeof(*message) + sizeof(struct rendezvous) + sizeof(struct rendezvous_copy) +
	       message->bytes;
}

static struct envelope send_id_envelope(uint32_t task, uint32_t send_id)
{
	return (struct envelope){ .source = (int)task, .tag = (int)send_id };
}

void rendezvous_open(struct vci *vci, struct unexpected *message, uint32_t send_id,
		     bool lacks_credit)
{
	struct rendezvous *rndv = rendezvous_of(message);

	message->is_rendezvous = true;
	rndv->can_be_cancelled = true;
	match_table_add(&vci->cancellable, &rndv->by_send_id,
			send_id_envelope(message->task, send_id));
	if (lacks_credit)
		credit_add_stalled(vci, message);
}

void rendezvous_commit(struct vci *vci, struct unexpected *message)
{
	struct rendezvous *rndv = rendezvous_of(message);

	if (rndv->can_be_cancelled)
		match_table_remove(&vci->cancellable, &rndv->by_send_id);
	rndv->can_be_cancelled = false;
}

static void copy_finish(struct rendezvous_copy *copy)
{
	struct request *receive = copy->receive;

	if (receive) {
		request_set_error(receive, copy->err);
		if (!copy->err)
			request_unpack(receive, 0,
				       (struct data[]){ data_of(copy->data, copy->bytes) });
		request_complete(receive);
	}
	free(copy);
}

static void copy_arrived(pami_context_t context, void *cookie, pami_result_t result)
{
	struct rendezvous_copy *copy = cookie;

	copy->has_arrived = true;
	copy->err = pami_code(result);
	if (copy->is_detached)
		copy_finish(copy);
}

static void copy_hand_over(struct rendezvous_copy *copy, struct request *receive)
{
	copy->receive = receive;
	copy->is_detached = true;
	if (copy->has_arrived)
		copy_finish(copy);
}

bool rendezvous_copy(struct vci *vci, struct unexpected *message)
{
	struct rendezvous_copy *copy = malloc(sizeof(*copy) + message->bytes);
	struct rendezvous *rndv = rendezvous_of(message);

	if (!copy)
		return false;
	*copy = (struct rendezvous_copy){ .has_arrived = !rndv->rts, .bytes = message->bytes };
	rndv->copy = copy;
	rendezvous_commit(vci, message);
	if (rndv->rts) {
		pami_recv_t recv = { .cookie = copy, .local_fn = copy_arrived, .addr = copy->data };

		PAMIX_Message_receive(vci->context, rndv->rts, &recv, copy->bytes);
	} else {
		data_copy((struct data[]){ data_of(copy->data, copy->bytes) }, 0,
			  &rndv->sender->data, 0, copy->bytes);
		send_event_done(rndv->sender);
	}
	return true;
}

static void rendezvous_close(struct vci *vci, struct unexpected *message)
{
	rendezvous_commit(vci, message);
	if (rendezvous_of(message)->lacks_credit)
		credit_remove_stalled(vci, message);
}

void rendezvous_receive(struct request *request, struct unexpected *message, size_t bytes)
{
	struct rendezvous *rndv = rendezvous_of(message);

	rendezvous_close(request->comm->vci, message);
	if (rndv->copy)
		copy_hand_over(rndv->copy, request);
	else if (rndv->rts)
		rts_fetch(request, rndv->rts, bytes);
	else
		receive_from_self(request, rndv->sender);
	free(message);
}

void rendezvous_discard(struct vci *vci, struct unexpected *message)
{
	struct rendezvous *rndv = rendezvous_of(message);

	unexpected_remove(&vci->matcher, &message->match);
	rendezvous_close(vci, message);
	if (rndv->copy)
		copy_hand_over(rndv->copy, NULL);
	else if (rndv->rts)
		PAMIX_Message_receive(vci->context, rndv->rts, NULL, 0);
	else
		send_event_done(rndv->sender);
	free(message);
}

bool rendezvous_cancel(struct vci *vci, uint32_t task, uint32_t send_id)
{
	struct match_entry *entry = match_table_find(&vci->cancellable,
						     send_id_envelope(task, send_id));

	if (entry)
		rendezvous_discard(vci,
				   message_of(container_of(entry, struct rendezvous, by_send_id)));
	return entry;
}
