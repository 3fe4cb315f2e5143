// SPDX-License-Identifier: MIT
#include "lib/mu/remote/sender_query.h"

#include <stdlib.h>

#include "lib/mu/remote/wire.h"

#define NR_BUCKETS 1024

struct query_frame {
	struct wire wire;
	struct mu_query query;
};

struct waiting_query {
	struct slist_node node;
	uint32_t task;
	struct query_frame frame;
};

struct mu_subject_table {
	struct mu_subject *buckets[NR_BUCKETS];
};

static struct mu_subject **bucket_of(struct mu_domain *domain, uint64_t key)
{
	if (!domain->subjects) {
		domain->subjects = wire_allocate(sizeof(*domain->subjects));
		*domain->subjects = (struct mu_subject_table){ 0 };
	}
	return &domain->subjects->buckets[(key ^ key >> 32) % NR_BUCKETS];
}

static struct mu_subject *find(struct mu_domain *domain, uint64_t key, uint64_t instance)
{
	struct mu_subject *unknown = NULL;

	for (struct mu_subject *subject = *bucket_of(domain, key); subject;
	     subject = subject->next) {
		if (subject->key == key && subject->instance == instance)
			return subject;
		if (subject->key == key && !subject->instance)
			unknown = subject;
	}
	return unknown;
}

/* A task that is leaving the domain does not reply: its presence frame gives a better error. */
static void send_reply(const struct mu_domain *domain, uint32_t task,
		       const struct query_frame *request)
{
	struct query_frame reply = *request;

	if (mu_presence(domain, mu_node.job.task) != MU_PRESENT)
		return;
	reply.wire.kind = WIRE_QUERY_REPLY;
	reply.wire.from = request->wire.to;
	reply.wire.to = request->wire.from;
	while (!net_post(task, &reply, sizeof(reply)))
		nap_ns(NSEC_PER_MSEC); /* until there is memory, as in wire_allocate() */
}

/*
 * Returns false if the query has to wait. It does so even if the operation runs on the right unit,
 * since that may yet fail, and leave the querying task's message unread.
 */
static bool reply_with_location(const struct mu_domain *domain, struct mu_subject *subject,
				uint32_t task, struct query_frame frame)
{
	enum mu_op_location location = subject->locate(subject, frame.query.count, frame.wire.from);

	if (location == MU_NOT_STARTED) {
		WRITE_ONCE(subject->awaits_start, true);
		smp_mb(); /* SEEK, pairs with START: we see the start, or its thread the flag */
		location = subject->locate(subject, frame.query.count, frame.wire.from);
	}
	if (location != MU_OTHER_UNIT && location != MU_MOVED_ON)
		return false;
	frame.query.location = location;
	send_reply(domain, task, &frame);
	return true;
}

/* Replies to waiting queries, except those that await an event of this open instance. */
static void reply_to_waiting(const struct mu_domain *domain, struct mu_subject *subject)
{
	struct queue waiting_queries = queue_take(&subject->waiting_queries);

	WRITE_ONCE(subject->awaits_start, false);
	while (waiting_queries.first) {
		struct waiting_query *waiting = container_of(queue_pop(&waiting_queries),
							     struct waiting_query, node);
		const struct mu_query *query = &waiting->frame.query;

		if (!subject->is_open || query->instance != subject->instance) {
			send_reply(domain, waiting->task, &waiting->frame);
		} else if (query->kind == MU_QUERY_ENDED ||
			   !reply_with_location(domain, subject, waiting->task, waiting->frame)) {
			queue_add(&subject->waiting_queries, &waiting->node);
			continue;
		}
		free(waiting);
	}
}

void mu_subject_open(struct mu_domain *domain, struct mu_subject *subject)
{
	struct mu_subject **bucket;
	bool is_first;

	net_lock();
	is_first = !domain->subjects;
	bucket = bucket_of(domain, subject->key);
	subject->next = *bucket;
	subject->is_open = true;
	*bucket = subject;
	if (is_first)
		wire_replay_early();
	net_unlock();
}

void mu_subject_set_instance(struct mu_domain *domain, struct mu_subject *subject,
			     uint64_t instance)
{
	net_lock();
	smp_store_release(&subject->instance, instance); /* pairs with nodes_instance() */
	reply_to_waiting(domain, subject);
	net_unlock();
}

void mu_subject_review(struct mu_domain *domain, struct mu_subject *subject)
{
	net_lock();
	if (subject->instance)
		reply_to_waiting(domain, subject);
	net_unlock();
}

void mu_subject_close(struct mu_domain *domain, struct mu_subject *subject)
{
	struct mu_subject **node;

	if (!subject->is_open)
		return;
	net_lock();
	for (node = bucket_of(domain, subject->key); *node != subject; node = &(*node)->next)
		;
	*node = subject->next;
	subject->is_open = false;
	reply_to_waiting(domain, subject);
	net_unlock();
}

bool mu_subject_exists(struct mu_domain *domain, uint64_t key, uint64_t instance)
{
	bool exists;

	net_lock();
	exists = find(domain, key, instance);
	net_unlock();
	return exists;
}

bool mu_query_send(const struct mu_peer *peer, uint8_t dispatch, const struct mu_query *query)
{
	struct query_frame frame = { wire_to(peer, WIRE_QUERY, MU_FLOW_MESSAGES), *query };
	bool request;

	frame.wire.label = mu_label(MU_PACKET_MESSAGE, dispatch, sizeof(*query), 0);
	net_lock();
	request = net_post(mu_peer_task(peer), &frame, sizeof(frame));
	net_unlock();
	return request;
}

/* A unit waits in one operation at a time, so its query replaces its earlier one of that kind. */
static void add_waiting(struct mu_subject *subject, uint32_t task, const struct query_frame *frame)
{
	struct waiting_query *waiting;

	for (struct slist_node *node = subject->waiting_queries.first; node; node = node->next) {
		struct query_frame earlier;

		waiting = container_of(node, struct waiting_query, node);
		earlier = waiting->frame;
		earlier.query.count = frame->query.count;
		if (waiting->task == task && !memcmp(&earlier, frame, sizeof(*frame))) {
			waiting->frame = *frame;
			return;
		}
	}
	waiting = wire_allocate(sizeof(*waiting));
	*waiting = (struct waiting_query){ .task = task, .frame = *frame };
	queue_add(&subject->waiting_queries, &waiting->node);
}

/* Returns false if the query precedes the domain's first subject, which it may be about. */
bool wire_handle_query(struct mu_domain *domain, uint32_t task, const struct wire *wire)
{
	const struct query_frame *frame = container_of(wire, struct query_frame, wire);
	const struct mu_query *query = &frame->query;
	struct mu_subject *subject;

	if (!domain->subjects)
		return false;
	subject = find(domain, query->key, query->instance);
	if (!subject || query->kind == MU_QUERY_BEHIND) {
		if (!subject || subject->is_behind(subject, query->count))
			send_reply(domain, task, frame);
	} else if (query->kind == MU_QUERY_ENDED || !subject->instance ||
		   !reply_with_location(domain, subject, task, *frame)) {
		add_waiting(subject, task, frame);
	}
	return true;
}
