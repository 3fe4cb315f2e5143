// SPDX-License-Identifier: MIT
/* The root's part in an active-message collective. */
#include <errno.h>
#include <stdlib.h>

#include "lib/pami/coll/shm/movement.h"
#include "lib/pami/ext/am_collective.h"

/* What the root keeps for one member. */
struct am_member {
	struct am_root *root;
	struct pami_op *awaited; /* ends the wait for the contribution if the member is lost */
	struct saved_message *saved; /* a contribution to a reduce, until its turn */
	uint32_t task;
	bool resolved; /* the contribution has come, or never will */
};

struct am_root {
	struct list node;
	struct context *context;
	struct geometry *geometry; /* referenced, for our own handler */
	pami_xfer_type_t kind;
	struct coll_buffer data;
	size_t parts; /* sends, receives and turns that have yet to end */
	pami_result_t result;
	int lost_task; /* or -1 */
	pami_event_function done_fn;
	void *cookie;

	/* A reduce combines in member order, once our own handler has named the function. */
	struct unpacker unpacker;
	bool has_function, receiving, in_turns;
	uint32_t turn;

	uint32_t size;
	struct am_member members[];
};

static void free_root(struct am_root *root)
{
	list_remove(&root->node);
	for (uint32_t rank = 0; rank < root->size; rank++)
		free(root->members[rank].saved);
	datatype_put(root->data.type);
	geometry_put(root->geometry);
	free(root);
}

void am_roots_clear_callbacks(struct context *context)
{
	list_for_each_entry(root, &context->am_roots, struct am_root, node)
		root->done_fn = NULL;
}

void am_roots_free(struct context *context)
{
	list_for_each_entry(root, &context->am_roots, struct am_root, node)
		free_root(root);
}

static void note_result(struct am_root *root, pami_result_t result)
{
	if (root->result == PAMI_SUCCESS)
		root->result = result;
}

/* Other errors may have replaced the error text by now, so this sets it again. */
static pami_result_t final_result(const struct am_root *root)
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
	result = final_result(root);
	free_root(root);
	if (done_fn)
		done_fn(context, cookie, result);
}

static void note_member_result(struct am_member *member, pami_result_t result)
{
	struct am_root *root = member->root;

	note_result(root, result);
	if (result == PAMI_ERROR && is_likelier_cause(member->task, root->lost_task))
		root->lost_task = (int)member->task;
}

static void part_done(pami_context_t context, void *cookie, pami_result_t result)
{
	struct am_member *member = cookie;

	note_member_result(member, result);
	end_part(member->root);
}

static void reduce_in_turn(struct am_root *root);

static void turn_done(pami_context_t context, void *cookie, pami_result_t result)
{
	struct am_root *root = ((struct am_member *)cookie)->root;

	note_member_result(cookie, result);
	root->receiving = false;
	root->turn++;
	if (!root->in_turns)
		reduce_in_turn(root);
	end_part(root);
}

/* The caller owns one of .parts, so @root is not freed in here. */
static void reduce_in_turn(struct am_root *root)
{
	root->in_turns = true;
	while (root->has_function && !root->receiving && root->turn < root->size &&
	       root->members[root->turn].resolved) {
		struct am_member *member = &root->members[root->turn];
		struct recv_desc recv_desc = { root->unpacker, turn_done, member };
		struct saved_message *saved = member->saved;

		if (!root->turn)
			recv_desc.unpacker = (struct unpacker){ .to = root->unpacker.to,
								.type = root->data.type };
		if (root->result != PAMI_SUCCESS)
			recv_desc.unpacker.type = NULL;
		root->receiving = true;
		member->saved = NULL;
		if (saved)
			receive_into(root->context, &saved->message, &recv_desc);
		else
			turn_done(root->context, member, PAMI_SUCCESS);
		free(saved);
	}
	root->in_turns = false;
}

/* Ends the wait for a contribution: any to a reduce, or one to a gather that will not come. */
static void resolve_member(struct am_member *member)
{
	struct am_root *root = member->root;

	member->resolved = true;
	if (root->kind == PAMI_XFER_AMREDUCE) {
		root->parts++;
		reduce_in_turn(root);
	}
	end_part(root);
}

static void contribution_lost(pami_context_t context, void *member, pami_result_t result)
{
	note_member_result(member, result);
	resolve_member(member);
}

bool am_root_receive(const struct message *message)
{
	const struct contribution *contribution = message->header;
	struct am_member *member = pointer_to(contribution->member);
	struct am_root *root = member->root;
	struct recv_desc recv_desc = { .done_fn = part_done, .cookie = member };

	if (root->kind == PAMI_XFER_AMREDUCE) {
		member->saved = message_save(message);
		if (!member->saved)
			return false;
	}
	operation_put(root->context, member->awaited);
	note_result(root, contribution->refused ? PAMI_INVAL : PAMI_SUCCESS);
	if (root->kind == PAMI_XFER_AMREDUCE) {
		resolve_member(member);
		return true;
	}
	recv_desc.unpacker.to = block_at(&root->data, member - root->members).iter;
	recv_desc.unpacker.type = root->data.type;
	receive_into(root->context, message, &recv_desc);
	return true;
}

struct geometry *am_root_geometry(uint64_t member)
{
	return ((struct am_member *)pointer_to(member))->root->geometry;
}

void am_root_adopt(uint64_t address, pami_recv_t *recv, const struct pami_type *elements,
		   pami_data_function op)
{
	struct am_member *member = pointer_to(address);
	struct am_root *root = member->root;

	root->done_fn = recv->local_fn;
	root->cookie = recv->cookie;
	recv->local_fn = root->kind == PAMI_XFER_AMSCATTER ? part_done : NULL;
	recv->cookie = member;
	if (root->kind != PAMI_XFER_AMREDUCE)
		return;
	root->unpacker.to = blocks_iter(&root->data, 0);
	root->unpacker.type = root->data.type;
	if (!elements || !unpacker_set_function(&root->unpacker, op, root->unpacker.cookie,
						elements, root->data.bytes, COLLECTIVE_CALL))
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

static int send_invitation(struct am_member *member, struct mu_peer *peer,
			   const struct geometry *geometry, const struct am_call *call)
{
	struct am_root *root = member->root;
	uint32_t rank = member - root->members;
	struct invitation *invitation = malloc(sizeof(*invitation) + call->header_bytes);
	struct outgoing message = {
		.dispatch = DISPATCH_INVITATION,
		.header = { invitation, sizeof(*invitation) + call->header_bytes },
		.scratch = invitation,
		.events = { .cookie = member, .local_fn = part_done },
	};

	if (!invitation)
		return -ENOMEM;
	*invitation = (struct invitation){ geometry->key, geometry->id, root->kind,
					   call->dispatch, root->data.bytes, address_of(member) };
	if (call->header_bytes)
		memcpy(invitation + 1,
		       call->headers + (call->header_each ? rank : 0) * call->header_bytes,
		       call->header_bytes);
	if (!takes_contributions(root)) {
		message.data = block_at(&root->data, rank).iter;
		message.bytes = root->data.bytes;
		message.type = root->data.type;
	}
	if (!outgoing_send(root->context, peer, &message, COLLECTIVE_CALL))
		return 0;
	free(invitation);
	return -ENOMEM;
}

static pami_result_t invite(struct am_root *root, uint32_t rank, const struct geometry *geometry,
			    const struct am_call *call)
{
	struct context *context = root->context;
	uint32_t endpoint = members_endpoint_for(&geometry->members, rank, context->unit.endpoint);
	struct am_member *member = &root->members[rank];
	pami_send_event_t on_loss = { .cookie = member, .remote_fn = contribution_lost };
	struct mu_peer *peer;
	pami_result_t result;

	*member = (struct am_member){ .root = root,
				      .task = mu_endpoint_task(endpoint),
				      .resolved = true };
	result = context_peer(context, endpoint, &peer, COLLECTIVE_CALL);
	if (result != PAMI_SUCCESS)
		return result;
	if (takes_contributions(root)) {
		member->awaited = operation_start(context, peer, on_loss, COLLECTIVE_CALL);
		if (!member->awaited)
			return PAMI_ENOMEM;
		operation_await(member->awaited, &member->awaited->remote, 1);
	}
	if (send_invitation(member, peer, geometry, call)) {
		if (member->awaited)
			operation_put(context, member->awaited);
		return PAMI_ENOMEM;
	}
	member->resolved = false;
	root->parts += 1 + (root->kind == PAMI_XFER_AMGATHER);
	return PAMI_SUCCESS;
}

static struct am_root *create_root(struct context *context, pami_xfer_type_t kind,
				   struct geometry *geometry, const struct coll_buffer *data,
				   const pami_xfer_t *xfer)
{
	uint32_t size = geometry->members.size;
	struct am_root *root = calloc(1, sizeof(*root) + size * sizeof(root->members[0]));

	if (!root)
		return NULL;
	list_prepend(&context->am_roots, &root->node);
	root->context = context;
	root->geometry = geometry_get(geometry);
	root->kind = kind;
	root->size = size;
	root->lost_task = -1;
	root->data = *data;
	datatype_get(data->type);
	/* The other kinds end with their own handler's callback, and cb_done may be garbage. */
	if (kind == PAMI_XFER_AMBROADCAST) {
		root->done_fn = xfer->cb_done;
		root->cookie = xfer->cookie;
	} else if (kind == PAMI_XFER_AMREDUCE) {
		root->unpacker.cookie = xfer->cmd.xfer_amreduce.data_cookie;
		root->parts = size; /* the turns */
	} else if (kind == PAMI_XFER_AMSCATTER) {
		root->parts = 1; /* the receive of our own block */
	}
	return root;
}

/* A broadcast has nothing to send to its root, and still ends in an advance. */
static pami_result_t invite_self(struct am_root *root, uint32_t rank,
				 const struct geometry *geometry, const struct am_call *call)
{
	struct pami_op *op;

	if (root->kind != PAMI_XFER_AMBROADCAST)
		return invite(root, rank, geometry, call);
	root->members[rank].root = root;
	op = operation_get(root->context, part_done, NULL, &root->members[rank]);
	if (!op)
		return PAMI_ENOMEM;
	operation_done(root->context, op);
	root->parts++;
	return PAMI_SUCCESS;
}

pami_result_t am_collective_start(struct context *context, struct geometry *geometry,
				  pami_xfer_type_t kind, const pami_xfer_t *xfer)
{
	const struct member_list *members = &geometry->members;
	uint32_t own = members_rank(members, members->one_context ? mu_node.job.task :
								    context->unit.endpoint);
	struct am_call call = call_of(kind, &xfer->cmd);
	struct coll_buffer data = { 0 };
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
	/* From here on, errors are reported through the callback. */
	for (uint32_t rank = 0; rank < root->size; rank++)
		if (rank != own)
			note_member_result(&root->members[rank],
					   invite(root, rank, geometry, &call));
	return PAMI_SUCCESS;
}
