// SPDX-License-Identifier: MIT
/* The handlers of active-message collectives, and a member's part in one. */
#include <errno.h>
#include <stdlib.h>

#include "lib/pami/coll/algorithm.h"
#include "lib/pami/ext/am_collective.h"
#include "lib/pami/p2p/receipt.h"

static const char member_call[] = "an active-message collective";

struct am_handler {
	struct am_handler *next;
	uint64_t key;
	pami_xfer_type_t kind;
	size_t dispatch;
	pami_dispatch_callback_function fn;
	void *cookie;
};

/* Returns the handler for the geometry @key, or else the newest for any geometry. */
static struct am_handler *find_handler(const struct context *context, uint64_t key,
				       pami_xfer_type_t kind, size_t dispatch)
{
	struct am_handler *other = NULL;

	for (struct am_handler *handler = context->am_handlers; handler; handler = handler->next) {
		if (handler->kind != kind || handler->dispatch != dispatch)
			continue;
		if (handler->key == key)
			return handler;
		other = other ?: handler;
	}
	return other;
}

pami_result_t PAMI_AMCollective_dispatch_set(pami_context_t handle,
					     pami_algorithm_t algorithm_handle, size_t dispatch,
					     pami_dispatch_callback_function fn, void *cookie,
					     pami_collective_hint_t options)
{
	struct context *context = context_of(handle, __func__);
	struct am_handler *handler;
	struct algorithm algorithm;

	if (!context || !algorithm_of(context, algorithm_handle, &algorithm, __func__))
		return PAMI_INVAL;
	if (!is_active_message_kind(algorithm.kind))
		return invalid(__func__, "the algorithm is not of an active-message collective");
	if (!fn.p2p)
		return invalid(__func__, "the handler is NULL");
	handler = find_handler(context, algorithm.geometry->key, algorithm.kind, dispatch);
	if (!handler || handler->key != algorithm.geometry->key) {
		handler = malloc(sizeof(*handler));
		if (!handler)
			return refuse(PAMI_ENOMEM, __func__, "out of memory");
		handler->next = context->am_handlers;
		context->am_handlers = handler;
	}
	*handler = (struct am_handler){
		handler->next, algorithm.geometry->key, algorithm.kind, dispatch, fn, cookie
	};
	context->deferred |= DEFERRED_REPLAY;
	return PAMI_SUCCESS;
}

void am_handlers_clear(struct context *context)
{
	while (context->am_handlers) {
		struct am_handler *handler = context->am_handlers;

		context->am_handlers = handler->next;
		free(handler);
	}
}

/*
 * The receipt's receive descriptor names the source. With a NULL type there, this tells the root
 * that there is no data, so that the root does not wait.
 */
static void send_contribution(struct context *context, struct receipt *receipt)
{
	struct recv_desc source = receipt->recv_desc;
	const struct pami_type *type = source.unpacker.type;
	struct contribution *contribution = malloc(sizeof(*contribution));
	struct outgoing message = {
		.dispatch = DISPATCH_CONTRIBUTION,
		.header = { contribution, sizeof(*contribution) },
		.data = source.unpacker.to,
		.bytes = type ? receipt->contribution.bytes : 0,
		.type = type,
		.scratch = contribution,
		.events = { .cookie = source.cookie, .local_fn = source.done_fn },
	};

	if (contribution)
		*contribution = (struct contribution){ receipt->contribution.member, !type };
	if (contribution && !outgoing_send(context, receipt->peer, &message, member_call)) {
		receipt_acknowledge(receipt);
		return;
	}
	free(contribution);
	receipt_postpone(context, receipt, send_contribution);
}

static void contribute(struct context *context, const struct message *invited,
		       const pami_recv_t *send, const struct pami_type *type, struct mu_iter data)
{
	const struct invitation *invitation = invited->header;
	struct recv_desc source = { { .to = data, .type = type },
				    type ? send->local_fn : NULL,
				    send->cookie };
	struct receipt *receipt = receipt_save(invited, &source);

	receipt->contribution.member = invitation->member;
	receipt->contribution.bytes = invitation->bytes;
	if (!type && send->local_fn)
		send->local_fn(context, send->cookie, PAMI_INVAL);
	send_contribution(context, receipt);
}

static bool asks_for_data(const struct invitation *invitation)
{
	return invitation->kind == PAMI_XFER_AMGATHER || invitation->kind == PAMI_XFER_AMREDUCE;
}

static void call_handler(struct context *context, const struct am_handler *handler,
			 struct geometry *geometry, const struct message *message,
			 pami_recv_t *recv, pami_data_function *op)
{
	const struct invitation *invitation = message->header;
	size_t header_bytes = message->header_bytes - sizeof(*invitation);
	pami_endpoint_t root = message->from->peer->endpoint;

	if (invitation->kind == PAMI_XFER_AMREDUCE)
		handler->fn.amreduce(context, handler->cookie, invitation + 1, header_bytes,
				     invitation->bytes, root, geometry, op, recv);
	else if (invitation->kind == PAMI_XFER_AMGATHER)
		handler->fn.amgather(context, handler->cookie, invitation + 1, header_bytes,
				     invitation->bytes, root, geometry, recv);
	else /* broadcast and scatter handlers have the same signature */
		handler->fn.ambroadcast(context, handler->cookie, invitation + 1, header_bytes,
					NULL, invitation->bytes, root, geometry, recv);
}

static bool is_own(const struct context *context, const struct message *message)
{
	return message->from->peer->endpoint == context->unit.endpoint;
}

/* If @geometry is NULL it has been destroyed here, and the member receives and sends no data. */
static void participate(struct context *context, const struct am_handler *handler,
			struct geometry *geometry, const struct message *message)
{
	const struct invitation *invitation = message->header;
	const struct pami_type *type = NULL;
	pami_data_function op = PAMI_DATA_COPY;
	pami_recv_t recv = RECV_PRESET;
	struct mu_iter data = { 0 };

	if (geometry)
		call_handler(context, handler, geometry, message, &recv, &op);
	else
		recv.data_fn = PAMI_DATA_NOOP;
	if (geometry && asks_for_data(invitation))
		type = receive_iter(&recv, invitation->bytes, &data, member_call);
	if (is_own(context, message))
		am_root_adopt(invitation->member, &recv, type, op);
	if (asks_for_data(invitation))
		contribute(context, message, &recv, type, data);
	else
		receive_as_told(context, message, &recv);
}

/* Returns false if the invitation must wait: for its handler, or behind others due for a replay. */
static bool try_invitation(struct context *context, const struct message *message)
{
	const struct invitation *invitation = message->header;
	const struct am_handler *handler = find_handler(context, invitation->key, invitation->kind,
							invitation->dispatch);
	struct geometry *geometry = is_own(context, message) ?
					    am_root_geometry(invitation->member) :
					    geometry_find(context->client, invitation->geometry_id,
							  invitation->key);

	if (geometry &&
	    (!handler || (context->invitations.first && context->deferred & DEFERRED_REPLAY)))
		return false;
	participate(context, handler, geometry, message);
	return true;
}

bool am_member_receive(struct context *context, const struct message *message)
{
	struct saved_message *saved;

	if (try_invitation(context, message))
		return true;
	saved = message_save(message);
	if (saved)
		queue_add(&context->invitations, &saved->node);
	return saved;
}

bool am_member_replay(struct context *context)
{
	struct queue waiting = queue_take(&context->invitations);
	bool delivered = false;

	while (waiting.first) {
		struct saved_message *saved = container_of(queue_pop(&waiting),
							   struct saved_message, node);

		if (try_invitation(context, &saved->message)) {
			free(saved);
			delivered = true;
		} else {
			queue_add(&context->invitations, &saved->node);
		}
	}
	return delivered;
}
