// SPDX-License-Identifier: MIT
/*
 * The messages of hierarchical collectives. One that comes before it is expected is saved. Flow
 * control bounds those: a receiver gives credit for the messages that it has consumed, and a sender
 * without credit waits until each further message has been read. Nothing is ever refused, so one
 * geometry's messages do not hold up another's.
 *
 * Credit goes to a counter of the sender's. As a message it would hold up the receiver's fences
 * until the sender's next advance.
 */
#include <stdlib.h>

#include "lib/mu/remote/remote.h"
#include "lib/mu/remote/sender_query.h"
#include "lib/mu/xfer/inject.h"
#include "lib/pami/coll/sched/hierarchy.h"

#define WINDOW_COST (256 << 10)
#define CREDIT_COST (WINDOW_COST / 4)
#define MSG_COST 256 /* for each message, besides its data */

struct coll_msg_header {
	uint64_t key, instance; /* of the geometry */
	uint64_t layout; /* see hierarchy_lengths.c */
	uint64_t credit_counter; /* its address at the sender */
	uint32_t id;
	uint32_t signature;
	uint32_t failure; /* the sender's; if nonzero, there is no data */
	uint32_t has_died : 1; /* the task that .failure names, as far as the sender knows */
	uint32_t count : 31; /* of the collectives before this one */
};

/* The header's size tells a collective message from the reply to a sender query. */
_Static_assert(sizeof(struct coll_msg_header) > sizeof(struct mu_query), "headers look alike");

/* A collective message that we send, or expect. */
struct coll_msg {
	struct slist_node node; /* first, so that free() can take the node */
	struct coll_msg_header header;
	struct member *member;
	struct hier *hier; /* NULL once we no longer wait for a message that we have sent */
	struct peer_state *with;
	struct pami_op *awaited; /* ends the wait if the sender is lost */
	struct recv_desc recv_desc;
	size_t bytes;
	uint32_t rank; /* of the other member */
	bool asked[MU_QUERY_UNIT + 1]; /* by enum mu_query_kind */
};

static void note_result(const struct coll_msg *cmsg, pami_result_t result)
{
	cmsg->hier->sched.in_flight--;
	if (result != PAMI_SUCCESS)
		hier_fail(cmsg->member, result == PAMI_ENOMEM ? FAILURE_MEMORY :
								mu_peer_task(cmsg->with->peer) + 1);
}

static void unlist(struct queue *queue, struct coll_msg *cmsg)
{
	struct slist_node *before = NULL;

	for (struct slist_node *item = queue->first; item != &cmsg->node; item = item->next)
		before = item;
	queue_remove(queue, before, &cmsg->node);
}

/* This also ends the wait for a message that will never be read, whose operation then goes on. */
static void msg_sent(pami_context_t context, void *cookie, pami_result_t result)
{
	struct coll_msg *cmsg = cookie;

	if (!cmsg->hier)
		return;
	unlist(&cmsg->hier->sent, cmsg);
	note_result(cmsg, result);
	cmsg->hier = NULL;
}

static void failure_sent(pami_context_t context, void *cookie, pami_result_t result)
{
	const struct coll_msg *cmsg = cookie;

	atomic_sub(&cmsg->member->geometry->nodes->nr_unsent, 1); /* pairs with coll_msg_close() */
}

static void msg_received(pami_context_t context, void *cmsg, pami_result_t result)
{
	note_result(cmsg, result);
	free(cmsg);
}

static bool names_a_death(uint32_t failure)
{
	return failure && failure < FAILURE_MEMORY && mu_remote_is_reported_dead(failure - 1);
}

/* The factor is odd, so signatures that differ only in their upper halves stay apart. */
static uint32_t short_signature(uint64_t signature)
{
	return (uint32_t)signature + signature_length(signature) * 0x9e3779b9;
}

/* Returns NULL after failing the member. Contexts pair off as members_endpoint_for() says. */
static struct coll_msg *start_msg(struct member *member, struct collective *collective,
				  uint32_t rank)
{
	const struct geometry *geometry = member->geometry;
	uint32_t endpoint = members_endpoint_for(&geometry->members, rank,
						 member->context->unit.endpoint);
	struct mu_peer *peer = mu_peer_get(&member->context->unit, endpoint);
	struct peer_state *state = peer ? peer_state_of(peer) : NULL;
	struct coll_msg *cmsg = state ? malloc(sizeof(*cmsg)) : NULL;

	if (!cmsg) {
		hier_fail(member, FAILURE_MEMORY);
		return NULL;
	}
	*cmsg = (struct coll_msg){
		.header = { geometry->key, nodes_instance(geometry->nodes),
			    collective->hier->layout, address_of(&state->coll_credit), geometry->id,
			    short_signature(collective->signature), member->failure,
			    names_a_death(member->failure), member->nr_done },
		.member = member,
		.hier = collective->hier,
		.with = state,
		.rank = rank,
	};
	cmsg->hier->sched.in_flight++;
	return cmsg;
}

/* The data of a longer message stays with its sender, and so costs the receiver nothing. */
static uint32_t cost_of(size_t bytes)
{
	return MSG_COST + min_size(bytes, IMMEDIATE_MAX);
}

/* The counter goes up, and so never fires. Without memory, the credit goes with the next one. */
static void give_credit(const struct message *read)
{
	const struct coll_msg_header *header = read->header;
	struct peer_state *from = read->from;
	uint32_t credit = from->coll_cost_read + cost_of(read->rts.bytes);
	struct mu_service_count count = { header->credit_counter, -(uint64_t)credit };
	struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));

	from->coll_cost_read = credit;
	if (credit >= CREDIT_COST && mu_inject_packet(&from->peer->flows[MU_FLOW_REQUESTS], &packet,
						      MU_DATA_TRANSIENT, NULL) >= 0)
		from->coll_cost_read = 0;
}

static bool has_credit(const struct peer_state *to)
{
	return to->coll_cost_sent - READ_ONCE(to->coll_credit.remaining) < WINDOW_COST;
}

static void discard(const struct message *message)
{
	give_credit(message);
	message_acknowledge(message);
}

void coll_msg_send(struct member *member, struct collective *collective, uint32_t to,
		   struct member_block block, const struct pami_type *type)
{
	struct coll_msg *cmsg = start_msg(member, collective, to);
	struct outgoing message = {
		.dispatch = DISPATCH_COLL_MSG,
		.data = block.iter,
		.bytes = member->failure ? 0 : block.bytes,
		.type = type,
		.scratch = cmsg,
		.events = { .cookie = cmsg, .local_fn = member->failure ? failure_sent : msg_sent },
		.copies = true, /* the collective may end before the message has gone */
	};

	if (!cmsg)
		return;
	message.header = (struct iovec){ &cmsg->header, sizeof(cmsg->header) };
	/* The destination context may never be advanced. */
	if (member->failure == FAILURE_CONTEXTS)
		message.events.local_fn = NULL;
	if (!member->failure && !has_credit(cmsg->with))
		message.events = (pami_send_event_t){ .cookie = cmsg, .remote_fn = msg_sent };
	if (outgoing_send(member->context, cmsg->with->peer, &message, COLLECTIVE_CALL)) {
		msg_received(member->context, cmsg, PAMI_ENOMEM);
		return;
	}
	cmsg->with->coll_cost_sent += cost_of(message.bytes);
	if (!member->failure) {
		queue_add(&cmsg->hier->sent, &cmsg->node);
		return;
	}
	collective->hier->sched.in_flight--;
	if (message.events.local_fn)
		atomic_add(&member->geometry->nodes->nr_unsent, 1);
}

static void receive_msg(struct context *context, struct coll_msg *cmsg,
			const struct message *message)
{
	const struct coll_msg_header *header = message->header;
	struct recv_desc recv_desc = cmsg->recv_desc;

	if (header->has_died)
		mu_remote_record_death(header->failure - 1);
	if (header->failure)
		hier_fail(cmsg->member, header->failure);
	else if (header->signature != cmsg->header.signature || header->count != cmsg->header.count)
		hier_fail(cmsg->member, FAILURE_MISMATCH);
	else if (header->layout != cmsg->hier->layout || message->rts.bytes != cmsg->bytes)
		hier_fit_msg(cmsg->member, header->layout, message->rts.bytes, cmsg->bytes,
			     &recv_desc.unpacker);
	if (cmsg->member->failure)
		recv_desc.unpacker.type = NULL;
	give_credit(message);
	receive_into(context, message, &recv_desc);
}

static uint64_t instance_of_saved(const struct slist_node *node)
{
	const struct saved_message *saved = container_of(node, struct saved_message, node);

	return ((const struct coll_msg_header *)saved->message.header)->instance;
}

static uint64_t instance_of_expected(const struct slist_node *node)
{
	return container_of(node, struct coll_msg, node)->header.instance;
}

/* Removes the first message of the geometry @instance, which is most often the queue's first. */
static void *dequeue_first(struct queue *queue, uint64_t (*instance_of)(const struct slist_node *),
			   uint64_t instance)
{
	struct slist_node *before = NULL, *item = queue->first;

	for (; item && instance_of(item) != instance; item = item->next)
		before = item;
	if (item)
		queue_remove(queue, before, item);
	return item;
}

static void msg_lost(pami_context_t context, void *cookie, pami_result_t result)
{
	struct coll_msg *cmsg = cookie;

	unlist(&cmsg->with->coll_expected, cmsg);
	msg_received(context, cmsg, result);
}

void coll_msg_expect(struct member *member, struct collective *collective, uint32_t from,
		     struct member_block block, const struct pami_type *type)
{
	struct coll_msg *cmsg = member->failure ? NULL : start_msg(member, collective, from);
	pami_send_event_t on_loss = { .cookie = cmsg, .remote_fn = msg_lost };
	struct context *context = member->context;
	struct saved_message *saved;

	if (!cmsg)
		return;
	cmsg->bytes = block.bytes;
	cmsg->recv_desc =
		(struct recv_desc){ { .to = block.iter, .type = type }, msg_received, cmsg };
	saved = dequeue_first(&cmsg->with->coll_unexpected, instance_of_saved,
			      cmsg->header.instance);
	if (saved) {
		receive_msg(context, cmsg, &saved->message);
		free(saved);
		return;
	}
	cmsg->awaited = operation_start(context, cmsg->with->peer, on_loss, COLLECTIVE_CALL);
	if (!cmsg->awaited) {
		msg_received(context, cmsg, PAMI_ENOMEM);
		return;
	}
	operation_await(cmsg->awaited, &cmsg->awaited->remote, 1);
	queue_add(&cmsg->with->coll_expected, &cmsg->node);
	mu_remote_watch(context->unit.domain, mu_peer_task(cmsg->with->peer));
}

/* A message's sender has seen the geometry's creation end, so we have had the geometry too. */
static bool is_unwanted(struct context *context, const struct coll_msg_header *header)
{
	struct geometry *geometry = geometry_find(context->client, header->id, header->key);

	if (!geometry || nodes_instance(geometry->nodes) != header->instance)
		return !mu_subject_exists(context->unit.domain, header->key, header->instance);
	if (geometry->members.one_context)
		return READ_ONCE(geometry->own_members->failed_on);
	for (uint32_t i = 0; i < geometry->nr_own_members; i++)
		if (READ_ONCE(geometry->own_members[i].failed_on) == context)
			return true;
	return false;
}

static bool match_msg(struct context *context, const struct message *message)
{
	const struct coll_msg_header *header = message->header;
	struct coll_msg *cmsg = dequeue_first(&message->from->coll_expected, instance_of_expected,
					      header->instance);
	struct saved_message *saved;

	if (cmsg) {
		operation_put(context, cmsg->awaited);
		receive_msg(context, cmsg, message);
		return true;
	}
	if (is_unwanted(context, header)) {
		discard(message);
		return true;
	}
	saved = message_save(message);
	if (saved)
		queue_add(&message->from->coll_unexpected, &saved->node);
	return saved;
}

/* A receiver that has moved on has read the message, or else has failed and never will. */
static void abandon_send(struct coll_msg *cmsg, enum mu_op_location receiver)
{
	if (receiver == MU_OTHER_UNIT)
		hier_fail(cmsg->member, FAILURE_CONTEXTS);
	msg_sent(cmsg->member->context, cmsg, PAMI_SUCCESS);
}

static void handle_receiver_reply(const struct member *member, const struct peer_state *from,
				  const struct mu_query *reply)
{
	struct slist_node *next;

	if (member->pages || nodes_instance(member->geometry->nodes) != reply->instance ||
	    member->nr_done != reply->count)
		return;
	for (struct slist_node *item = first_collective(member)->hier->sent.first; item;
	     item = next) {
		struct coll_msg *cmsg = container_of(item, struct coll_msg, node);

		next = item->next;
		if (cmsg->with == from)
			abandon_send(cmsg, reply->location);
	}
}

/* A reply comes behind its sender's messages, so one that is still expected is not on its way. */
static void handle_sender_reply(const struct peer_state *from, const struct mu_query *reply)
{
	for (struct slist_node *item = from->coll_expected.first; item; item = item->next) {
		struct coll_msg *cmsg = container_of(item, struct coll_msg, node);

		if (cmsg->header.instance != reply->instance)
			continue;
		if (reply->kind == MU_QUERY_ENDED)
			hier_fail(cmsg->member, FAILURE_MISMATCH);
		else if (cmsg->member->nr_done != reply->count)
			continue;
		else if (reply->kind == MU_QUERY_BEHIND)
			hier_fail(cmsg->member, cmsg->hier->lost_member);
		else
			hier_fail(cmsg->member, reply->location == MU_OTHER_UNIT ?
							FAILURE_CONTEXTS :
							FAILURE_MISMATCH);
	}
}

bool coll_msg_receive(struct context *context, const struct message *message)
{
	const struct mu_query *reply = message->header;

	if (message->header_bytes == sizeof(struct coll_msg_header))
		return match_msg(context, message);
	handle_sender_reply(message->from, reply);
	if (reply->kind == MU_QUERY_UNIT)
		for_each_active_member(member, context)
			handle_receiver_reply(member, message->from, reply);
	return true;
}

void coll_msg_discard_unwanted(struct context *context, const struct geometry *geometry)
{
	for (struct mu_peer *peer = mu_first_peer(&context->unit); peer; peer = peer->next) {
		struct peer_state *state = peer->upper;
		struct queue coll_unexpected = state ? queue_take(&state->coll_unexpected) :
						       (struct queue){ 0 };

		while (coll_unexpected.first) {
			struct saved_message *saved = container_of(queue_pop(&coll_unexpected),
								   struct saved_message, node);
			const struct coll_msg_header *header = saved->message.header;

			if (header->key != geometry->key || !is_unwanted(context, header)) {
				queue_add(&state->coll_unexpected, &saved->node);
				continue;
			}
			discard(&saved->message);
			free(saved);
		}
	}
}

void coll_msg_cancel(struct context *context, const struct geometry *geometry)
{
	uint64_t instance = nodes_instance(geometry->nodes);

	for (struct mu_peer *peer = mu_first_peer(&context->unit); peer; peer = peer->next) {
		struct peer_state *state = peer->upper;
		struct saved_message *saved;
		struct coll_msg *cmsg;

		while (state && (cmsg = dequeue_first(&state->coll_expected, instance_of_expected,
						      instance))) {
			operation_put(context, cmsg->awaited);
			msg_received(context, cmsg, PAMI_SUCCESS);
		}
		while (state && (saved = dequeue_first(&state->coll_unexpected, instance_of_saved,
						       instance))) {
			discard(&saved->message);
			free(saved);
		}
	}
}

bool coll_msg_close(struct context *context, const struct geometry *geometry)
{
	/* Pairs with failure_sent(). A query's reply must not overtake the true failure. */
	if (!nodes_instance(geometry->nodes) || smp_load_acquire(&geometry->nodes->nr_unsent))
		return false;
	for (uint32_t i = 0; i < geometry->nr_own_members; i++)
		atomic_or(&own_pages_of(&geometry->own_members[i])->hier_calls, HIER_ENDED);
	mu_subject_close(context->unit.domain, &geometry->nodes->subject);
	coll_msg_cancel(context, geometry);
	return true;
}

static const struct member_pages *local_peer_pages(const struct coll_msg *cmsg)
{
	const struct geometry *geometry = cmsg->member->geometry, *local = geometry->nodes->local;
	uint32_t rank = members_rank(&local->members,
				     members_endpoint(&geometry->members, cmsg->rank));

	return &local->pages->members[rank];
}

/* A local peer's last messages may still be on their way, so its count of collectives decides. */
static void check_local_peer(const struct coll_msg *cmsg)
{
	uint64_t calls = READ_ONCE(local_peer_pages(cmsg)->hier_calls);

	if (calls & HIER_ENDED && !has_called(calls, cmsg->member->nr_done))
		hier_fail(cmsg->member, FAILURE_MISMATCH);
}

/* Sends a query to the other member, once. Returns whether it has been sent, now or before. */
static bool ask(struct coll_msg *cmsg, enum mu_query_kind kind, uint32_t count)
{
	struct mu_query query = { cmsg->header.key, cmsg->header.instance, kind, .count = count };

	if (!cmsg->asked[kind])
		cmsg->asked[kind] = mu_query_send(cmsg->with->peer, DISPATCH_COLL_MSG, &query);
	return cmsg->asked[kind];
}

/*
 * Finds which context the other member uses. If it has not started, call again soon. A member on
 * another node counts as being on the right context until its reply comes.
 */
static enum mu_op_location query_context(struct coll_msg *cmsg)
{
	const struct member *member = cmsg->member;

	if (!member->geometry->members.one_context)
		return MU_SAME_UNIT;
	if (!mu_is_local(mu_peer_task(cmsg->with->peer)))
		return ask(cmsg, MU_QUERY_UNIT, member->nr_done) ? MU_SAME_UNIT : MU_NOT_STARTED;
	return member_context_use(local_peer_pages(cmsg), member->nr_done,
				  mu_endpoint_index(member->context->unit.endpoint));
}

static bool has_unread_packets(const struct mu_unit *unit)
{
	for (uint32_t i = 0; i < unit->nr_open_lanes; i++)
		if (mu_fifo_ready(&unit->open_lanes[i]))
			return true;
	return mu_ring_occupied(unit->reception.ring);
}

/* The messages of a local peer that has moved on are in our FIFOs, if they were sent to us. */
static bool check_senders_context(struct coll_msg *cmsg)
{
	enum mu_op_location sender = query_context(cmsg);

	if (sender == MU_OTHER_UNIT)
		hier_fail(cmsg->member, FAILURE_CONTEXTS);
	else if (sender == MU_MOVED_ON && !has_unread_packets(&cmsg->member->context->unit))
		hier_fail(cmsg->member, FAILURE_MISMATCH);
	return sender != MU_SAME_UNIT;
}

bool coll_msg_check_receivers(struct hier *hier)
{
	struct slist_node *next;
	bool due = false;

	for (struct slist_node *item = hier->sent.first; item; item = next) {
		struct coll_msg *cmsg = container_of(item, struct coll_msg, node);
		enum mu_op_location receiver = query_context(cmsg);

		next = item->next;
		if (receiver == MU_OTHER_UNIT || receiver == MU_MOVED_ON)
			abandon_send(cmsg, receiver);
		/* A local receiver that fails may move on without reading, and wakes nobody. */
		due |= receiver != MU_SAME_UNIT || mu_is_local(mu_peer_task(cmsg->with->peer));
	}
	return due;
}

/* Returns whether to call again soon. */
static bool check_sender(struct coll_msg *cmsg)
{
	if (!mu_is_local(mu_peer_task(cmsg->with->peer)))
		return !ask(cmsg, MU_QUERY_ENDED, 0) ||
		       (cmsg->hier->lost_member &&
			!ask(cmsg, MU_QUERY_BEHIND, cmsg->member->nr_done));
	check_local_peer(cmsg);
	/* A local peer wakes nobody as it leaves. Only MPI leaves the world, and its waits tick. */
	return cmsg->member->geometry->id;
}

bool coll_msg_check_senders(struct context *context)
{
	bool due = false;

	for (struct slist_node *node = context->awaited.first; node; node = node->next) {
		const struct peer_state *state = container_of(node, struct peer_state, node);

		for (struct slist_node *item = state->coll_expected.first; item;
		     item = item->next) {
			due |= check_sender(container_of(item, struct coll_msg, node));
			due |= check_senders_context(container_of(item, struct coll_msg, node));
		}
	}
	return due;
}
