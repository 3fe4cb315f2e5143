// SPDX-License-Identifier: MIT
/* The root's part in an active-message collective. */
#include <errno.h>
#include <stdlib.h>

#include "lib/pami/coll/shm/movement.h"
#include "lib/pami/ext/am_collective.h"

/* What the root keeps for one member. */
struct share {
	struct am_root *root;
	struct operation *awaited; /* stands for the contribution, so that a loss ends the wait */
	struct held_message *held; /* a contribution to a reduce, until its turn */
	uint32_t task;
	bool settled;		   /* it has come, or never will */
};

struct am_root {
	struct am_root *next, **previous;
	struct context *context;
	struct geometry *geometry; /* held, for our own handler */
	pami_xfer_type_t kind;
	struct blocks data;
	size_t parts; /* things that have yet to end */
	pami_result_t result;
	int lost_task; /* or -1 */
	pami_event_function done_fn;
	void *cookie;

	/* A reduce takes contributions in member order, once our own handler has named the function. */
	struct sink sink;
	bool has_function, landing, in_turns;
	uint32_t turn;

	uint32_t size;
	struct share shares[];
};

static void free_root(struct am_root *root)
{
	*root->previous = root->next;
	if (root->next)
		root->next->previous = root->previous;
	for (uint32_t rank = 0; rank < root->size; rank++)
		free(root->shares[rank].held);
	datatype_drop(root->data.type);
	geometry_drop(root->geometry);
	free(root);
}

void am_roots_silence(struct context *context)
{
	for (struct am_root *root = context->am_roots; root; root = root->next)
		root->done_fn = NULL;
}

void am_roots_free(struct context *context)
{
	struct am_root *next;

	for (struct am_root *root = context->am_roots; root; root = next) {
		next = root->next;
		free_root(root);
	}
}

static void note_result(struct am_root *root, pami_result_t result)
{
	if (root->result == PAMI_SUCCESS)
		root->result = result;
}

/* Other errors may have been worded since, so this words its own. */
static pami_result_t verdict(const struct am_root *root)
{
	if (root->lost_task >= 0)
		return lost_task(root->lost_task, COLLECTIVE_CALL);
	if (root->result == PAMI_INVAL)
		return invalid(COLLECTIVE_CALL,
			       "a member's handler named no valid buffer, type or function");
	if (root->result == PAMI_ENOMEM)
		return refuse(PAMI_ENOMEM, COLLECTIVE_CALL, "out of memory");
	return root->result;
}

static void end_part(struct am_root *root)
{
	struct context *context = root->context;
	pami_event_function done_fn = root->done_fn;
	void *cookie = root->cookie;
	pami_result_t result;

	if (--root->parts)
		return;
	result = verdict(root);
	free_root(root);
	if (done_fn)
		done_fn(context, cookie, result);
}

static void note_share_result(struct share *share, pami_result_t result)
{
	struct am_root *root = share->root;

	note_result(root, result);
	if (result == PAMI_ERROR && is_more_to_blame(share->task, root->lost_task))
		root->lost_task = (int)share->task;
}

static void part_done(pami_context_t context, void *cookie, pami_result_t result)
{
	struct share *share = cookie;

	note_share_result(share, result);
	end_part(share->root);
}

static void reduce_in_turn(struct am_root *root);

static void turn_done(pami_context_t context, void *cookie, pami_result_t result)
{
	struct am_root *root = ((struct share *)cookie)->root;

	note_share_result(cookie, result);
	root->landing = false;
	root->turn++;
	if (!root->in_turns)
		reduce_in_turn(root);
	end_part(root);
}

/* The caller has a part of its own, so the root outlasts this. */
static void reduce_in_turn(struct am_root *root)
{
	root->in_turns = true;
	while (root->has_function && !root->landing && root->turn < root->size &&
	       root->shares[root->turn].settled) {
		struct share *share = &root->shares[root->turn];
		struct landing landing = { root->sink, turn_done, share };
		struct held_message *held = share->held;

		if (!root->turn)
			landing.sink = (struct sink){ .to = root->sink.to,
						      .type = root->data.type };
		if (root->result != PAMI_SUCCESS)
			landing.sink.type = NULL;
		root->landing = true;
		share->held = NULL;
		if (held)
			receive_into(root->context, &held->message, &landing);
		else
			turn_done(root->context, share, PAMI_SUCCESS);
		free(held);
	}
	root->in_turns = false;
}

/* For a reduce; and for a gather's contribution that will not come. */
static void settle(struct share *share)
{
	struct am_root *root = share->root;

	share->settled = true;
	if (root->kind == PAMI_XFER_AMREDUCE) {
		root->parts++;
		reduce_in_turn(root);
	}
	end_part(root);
}

static void contribution_lost(pami_context_t context, void *share, pami_result_t result)
{
	note_share_result(share, result);
	settle(share);
}

bool am_root_receive(const struct message *message)
{
	const struct contribution *contribution = message->header;
	struct share *share = pointer_to(contribution->share);
	struct am_root *root = share->root;
	struct landing landing = { .done_fn = part_done, .cookie = share };

	if (root->kind == PAMI_XFER_AMREDUCE) {
		share->held = message_hold(message);
		if (!share->held)
			return false;
	}
	operation_put(root->context, share->awaited);
	note_result(root, contribution->refused ? PAMI_INVAL : PAMI_SUCCESS);
	if (root->kind == PAMI_XFER_AMREDUCE) {
		settle(share);
		return true;
	}
	landing.sink.to = block_at(&root->data, share - root->shares).view;
	landing.sink.type = root->data.type;
	receive_into(root->context, message, &landing);
	return true;
}

struct geometry *am_root_geometry(uint64_t share)
{
	return ((struct share *)pointer_to(share))->root->geometry;
}

void am_root_adopt(uint64_t address, pami_recv_t *recv, const struct datatype *elements,
		   pami_data_function op)
{
	struct share *share = pointer_to(address);
	struct am_root *root = share->root;

	root->done_fn = recv->local_fn;
	root->cookie = recv->cookie;
	recv->local_fn = root->kind == PAMI_XFER_AMSCATTER ? part_done : NULL;
	recv->cookie = share;
	if (root->kind != PAMI_XFER_AMREDUCE)
		return;
	root->sink.to = blocks_view(&root->data, 0);
	root->sink.type = root->data.type;
	if (!elements || !sink_set_function(&root->sink, op, root->sink.cookie, elements,
					    root->data.bytes, COLLECTIVE_CALL))
		note_result(root, PAMI_INVAL);
	root->has_function = true;
}

/* What the four calls have in common. */
struct am_call {
	size_t dispatch;
	const char *headers;
	size_t header_bytes;
	bool header_each;
	void *buffer;
	pami_type_t type;
	size_t count;
};

#define AM_CALL(call, headers, each, buffer, type, count) \
	((struct am_call){ (call).dispatch, (call).headers, (call).headerlen, each, (call).buffer, (call).type, (call).count })

static struct am_call call_of(pami_xfer_type_t kind, const pami_collective_t *call)
{
	switch (kind) {
	case PAMI_XFER_AMBROADCAST:
		return AM_CALL(call->xfer_ambroadcast, user_header, false, sndbuf, stype,
			       stypecount);
	case PAMI_XFER_AMSCATTER:
		return AM_CALL(call->xfer_amscatter, headers, true, sndbuf, stype, stypecount);
	case PAMI_XFER_AMGATHER:
		return AM_CALL(call->xfer_amgather, headers, true, rcvbuf, rtype, rtypecount);
	default:
		return AM_CALL(call->xfer_amreduce, user_header, false, rcvbuf, rtype, rtypecount);
	}
}

static bool takes_contributions(const struct am_root *root)
{
	return root->kind == PAMI_XFER_AMGATHER || root->kind == PAMI_XFER_AMREDUCE;
}

static int send_invitation(struct share *share, struct mu_peer *peer,
			   const struct geometry *geometry, const struct am_call *call)
{
	struct am_root *root = share->root;
	uint32_t rank = share - root->shares;
	struct invitation *invitation = malloc(sizeof(*invitation) + call->header_bytes);
	struct outgoing message = {
		.dispatch = DISPATCH_INVITATION,
		.header = { invitation, sizeof(*invitation) + call->header_bytes },
		.scratch = invitation,
		.events = { .cookie = share, .local_fn = part_done },
	};

	if (!invitation)
		return -ENOMEM;
	*invitation = (struct invitation){ geometry->key, geometry->id, root->kind,
					   call->dispatch, root->data.bytes, address_of(share) };
	if (call->header_bytes)
		memcpy(invitation + 1,
		       call->headers + (call->header_each ? rank : 0) * call->header_bytes,
		       call->header_bytes);
	if (!takes_contributions(root)) {
		message.data = block_at(&root->data, rank).view;
		message.bytes = root->data.bytes;
		message.type = root->data.type;
	}
	if (!send_message(root->context, peer, &message, COLLECTIVE_CALL))
		return 0;
	free(invitation);
	return -ENOMEM;
}

static pami_result_t invite(struct am_root *root, uint32_t rank, const struct geometry *geometry,
			    const struct am_call *call)
{
	struct context *context = root->context;
	uint32_t endpoint = members_endpoint_for(&geometry->members, rank, context->unit.endpoint);
	struct share *share = &root->shares[rank];
	pami_send_event_t on_loss = { .cookie = share, .remote_fn = contribution_lost };
	struct mu_peer *peer;
	pami_result_t result;

	*share =
		(struct share){ .root = root, .task = mu_endpoint_task(endpoint), .settled = true };
	result = context_peer(context, endpoint, &peer, COLLECTIVE_CALL);
	if (result != PAMI_SUCCESS)
		return result;
	if (takes_contributions(root)) {
		share->awaited = operation_start(context, peer, on_loss, COLLECTIVE_CALL);
		if (!share->awaited)
			return PAMI_ENOMEM;
		operation_await(share->awaited, &share->awaited->remote, 1);
	}
	if (send_invitation(share, peer, geometry, call)) {
		if (share->awaited)
			operation_put(context, share->awaited);
		return PAMI_ENOMEM;
	}
	share->settled = false;
	root->parts += 1 + (root->kind == PAMI_XFER_AMGATHER);
	return PAMI_SUCCESS;
}

static struct am_root *create_root(struct context *context, pami_xfer_type_t kind,
				   struct geometry *geometry, const struct blocks *data,
				   const pami_xfer_t *xfer)
{
	uint32_t size = geometry->members.size;
	struct am_root *root = calloc(1, sizeof(*root) + size * sizeof(root->shares[0]));

	if (!root)
		return NULL;
	root->next = context->am_roots;
	root->previous = &context->am_roots;
	if (root->next)
		root->next->previous = &root->next;
	context->am_roots = root;
	root->context = context;
	root->geometry = geometry_hold(geometry);
	root->kind = kind;
	root->size = size;
	root->lost_task = -1;
	root->data = *data;
	datatype_hold(data->type);
	/* The other kinds end with their own handler's callback, and cb_done may be garbage. */
	if (kind == PAMI_XFER_AMBROADCAST) {
		root->done_fn = xfer->cb_done;
		root->cookie = xfer->cookie;
	} else if (kind == PAMI_XFER_AMREDUCE) {
		root->sink.cookie = xfer->cmd.xfer_amreduce.data_cookie;
		root->parts = size; /* the turns */
	} else if (kind == PAMI_XFER_AMSCATTER) {
		root->parts = 1; /* the landing of our own block */
	}
	return root;
}

/* A broadcast has nothing to send to its root, and still ends in an advance. */
static pami_result_t invite_self(struct am_root *root, uint32_t rank,
				 const struct geometry *geometry, const struct am_call *call)
{
	struct operation *op;

	if (root->kind != PAMI_XFER_AMBROADCAST)
		return invite(root, rank, geometry, call);
	root->shares[rank].root = root;
	op = operation_get(root->context, part_done, NULL, &root->shares[rank]);
	if (!op)
		return PAMI_ENOMEM;
	operation_done(root->context, op);
	root->parts++;
	return PAMI_SUCCESS;
}

pami_result_t am_collective_start(struct context *context, struct geometry *geometry,
				  pami_xfer_type_t kind, const pami_xfer_t *xfer)
{
	const struct members *members = &geometry->members;
	uint32_t own = members_rank(members, members->one_context ? mu_node.job.task :
								    context->unit.endpoint);
	struct am_call call = call_of(kind, &xfer->cmd);
	struct blocks data = { 0 };
	struct am_root *root;

	if (own == NO_RANK)
		return invalid(COLLECTIVE_CALL, "the context is not a member of the geometry");
	if (call.header_bytes && (!call.headers || call.header_bytes > INT32_MAX))
		return invalid(COLLECTIVE_CALL, "%p is no header of %zu bytes",
			       (const void *)call.headers, call.header_bytes);
	if (!blocks_set(&data, call.buffer, call.type, call.count, "the buffer"))
		return PAMI_INVAL;
	data.kind = call.header_each ? BLOCKS_EVEN : BLOCKS_ONE;
	root = create_root(context, kind, geometry, &data, xfer);
	if (!root || invite_self(root, own, geometry, &call) != PAMI_SUCCESS) {
		if (root)
			free_root(root);
		return refuse(PAMI_ENOMEM, COLLECTIVE_CALL, "out of memory");
	}
	/* From here on, an error is for the callback. */
	for (uint32_t rank = 0; rank < root->size; rank++)
		if (rank != own)
			note_share_result(&root->shares[rank], invite(root, rank, geometry, &call));
	return PAMI_SUCCESS;
}
