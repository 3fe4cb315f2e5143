// SPDX-License-Identifier: MIT
#include "lib/mu/notice.h"

#include <stdlib.h>

#include "lib/mu/wire.h"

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

/* Those stay who ask about this very instance, while it is open. */
static void answer_askers(const struct mu_domain *domain, struct mu_subject *subject)
{
	struct queue askers = queue_take(&subject->askers);

	while (askers.first) {
		struct asker *asker = container_of(queue_pop(&askers), struct asker, link);

		if (subject->is_open && asker->frame.question.instance == subject->instance) {
			queue_add(&subject->askers, &asker->link);
			continue;
		}
		answer(domain, asker->task, &asker->frame);
		free(asker);
	}
}

void mu_subject_open(struct mu_domain *domain, struct mu_subject *subject)
{
	struct mu_subject **bucket;

	net_lock();
	bucket = bucket_of(domain, subject->key);
	subject->next = *bucket;
	subject->is_open = true;
	*bucket = subject;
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

void wire_take_question(struct mu_domain *domain, uint32_t task, const struct wire *wire)
{
	const struct question_frame *frame = container_of(wire, struct question_frame, wire);
	struct mu_subject *subject = find(domain, frame->question.key, frame->question.instance);

	if (subject && frame->question.kind == MU_HAS_ENDED)
		add_asker(subject, task, frame);
	else if (!subject || subject->is_behind(subject, frame->question.count))
		answer(domain, task, frame);
}
