// SPDX-License-Identifier: MIT
#include "lib/mu/remote/sender_query.h"

#include <stdlib.h>

#include "lib/mu/remote/wire.h"

#define NR_BUCKETS 1024

struct question_frame {
	struct wire wire;
	struct mu_question question;
};

struct asker {
	struct link link;
	uint32_t task;
	struct question_frame frame;
};

struct mu_notices {
	struct mu_subject *buckets[NR_BUCKETS];
};

static struct mu_subject **bucket_of(struct mu_domain *domain, uint64_t key)
{
	if (!domain->notices) {
		domain->notices = wire_allocate(sizeof(*domain->notices));
		*domain->notices = (struct mu_notices){ 0 };
	}
	return &domain->notices->buckets[(key ^ key >> 32) % NR_BUCKETS];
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

/* A task that is leaving the domain says so itself, which makes for a better error. */
static void answer(const struct mu_domain *domain, uint32_t task,
		   const struct question_frame *asked)
{
	struct question_frame notice = *asked;

	if (mu_presence(domain, mu_node.job.task) != MU_PRESENT)
		return;
	notice.wire.kind = WIRE_NOTICE;
	notice.wire.from = asked->wire.to;
	notice.wire.to = asked->wire.from;
	while (!net_post(task, &notice, sizeof(notice)))
		nap_ns(NSEC_PER_MSEC); /* until there is memory, as in wire_allocate() */
}

/* Returns false if the question has to wait. */
static bool answer_where(const struct mu_domain *domain, struct mu_subject *subject, uint32_t task,
			 struct question_frame frame)
{
	enum mu_whereabouts where = subject->locate(subject, frame.question.count, frame.wire.from);

	if (where == MU_NOT_STARTED) {
		WRITE_ONCE(subject->is_sought, true);
		smp_mb(); /* SEEK, pairs with START: we see the start, or its thread sees the flag */
		where = subject->locate(subject, frame.question.count, frame.wire.from);
	}
	frame.question.whereabouts = where;
	if (where == MU_OTHER_UNIT || where == MU_MOVED_ON)
		answer(domain, task, &frame);
	return where != MU_NOT_STARTED;
}

/* Those stay who wait for something of this very instance, while it is open. */
static void answer_askers(const struct mu_domain *domain, struct mu_subject *subject)
{
	struct queue askers = queue_take(&subject->askers);

	WRITE_ONCE(subject->is_sought, false);
	while (askers.first) {
		struct asker *asker = container_of(queue_pop(&askers), struct asker, link);
		const struct mu_question *question = &asker->frame.question;

		if (!subject->is_open || question->instance != subject->instance) {
			answer(domain, asker->task, &asker->frame);
		} else if (question->kind == MU_HAS_ENDED ||
			   !answer_where(domain, subject, asker->task, asker->frame)) {
			queue_add(&subject->askers, &asker->link);
			continue;
		}
		free(asker);
	}
}

void mu_subject_open(struct mu_domain *domain, struct mu_subject *subject)
{
	struct mu_subject **bucket;
	bool is_first;

	net_lock();
	is_first = !domain->notices;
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
	answer_askers(domain, subject);
	net_unlock();
}

void mu_subject_review(struct mu_domain *domain, struct mu_subject *subject)
{
	net_lock();
	if (subject->instance)
		answer_askers(domain, subject);
	net_unlock();
}

void mu_subject_close(struct mu_domain *domain, struct mu_subject *subject)
{
	struct mu_subject **link;

	if (!subject->is_open)
		return;
	net_lock();
	for (link = bucket_of(domain, subject->key); *link != subject; link = &(*link)->next)
		;
	*link = subject->next;
	subject->is_open = false;
	answer_askers(domain, subject);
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

bool mu_notice_ask(const struct mu_peer *peer, uint8_t dispatch, const struct mu_question *question)
{
	struct question_frame frame = { wire_to(peer, WIRE_QUESTION, MU_FLOW_MESSAGES), *question };
	bool asked;

	frame.wire.label = mu_label(MU_PACKET_MESSAGE, dispatch, sizeof(*question), 0);
	net_lock();
	asked = net_post(mu_peer_task(peer), &frame, sizeof(frame));
	net_unlock();
	return asked;
}

static void add_asker(struct mu_subject *subject, uint32_t task, const struct question_frame *frame)
{
	struct asker *asker;

	for (struct link *link = subject->askers.first; link; link = link->next) {
		asker = container_of(link, struct asker, link);
		if (asker->task == task && !memcmp(&asker->frame, frame, sizeof(*frame)))
			return;
	}
	asker = wire_allocate(sizeof(*asker));
	*asker = (struct asker){ .task = task, .frame = *frame };
	queue_add(&subject->askers, &asker->link);
}

/* Returns false if it has come before the domain's first subject, which may be the one it means. */
bool wire_take_question(struct mu_domain *domain, uint32_t task, const struct wire *wire)
{
	const struct question_frame *frame = container_of(wire, struct question_frame, wire);
	const struct mu_question *question = &frame->question;
	struct mu_subject *subject;

	if (!domain->notices)
		return false;
	subject = find(domain, question->key, question->instance);
	if (!subject || question->kind == MU_IS_BEHIND) {
		if (!subject || subject->is_behind(subject, question->count))
			answer(domain, task, frame);
	} else if (question->kind == MU_HAS_ENDED || !subject->instance ||
		   !answer_where(domain, subject, task, *frame)) {
		add_asker(subject, task, frame);
	}
	return true;
}
