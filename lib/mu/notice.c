// SPDX-License-Identifier: MIT
#include "lib/mu/notice.h"

#include <stdlib.h>

#include "lib/mu/departure.h"
#include "lib/mu/wire.h"

#define NR_NOTICES 1024

struct notice {
	uint64_t tag;
	uint32_t count;
};

struct question {
	struct link link;
	uint64_t tag;
	uint32_t task, value;
};

struct mu_notices {
	struct queue questions;
	uint64_t nr_posted;
	struct notice latest[NR_NOTICES];
};

static struct mu_notices *notices_of(struct mu_domain *domain)
{
	if (!domain->notices) {
		domain->notices = wire_allocate(sizeof(*domain->notices));
		*domain->notices = (struct mu_notices){ 0 };
	}
	return domain->notices;
}

static const struct notice *find(const struct mu_notices *notices, uint64_t tag)
{
	for (size_t i = 0; notices && i < min_size(notices->nr_posted, NR_NOTICES); i++)
		if (notices->latest[i].tag == tag)
			return &notices->latest[i];
	return NULL;
}

static void keep(struct mu_notices *notices, struct notice notice)
{
	notices->latest[notices->nr_posted++ % NR_NOTICES] = notice;
}

static bool tell(const struct mu_domain *domain, uint32_t task, enum wire_kind kind, uint64_t tag,
		 uint32_t value)
{
	struct wire wire = { .domain = domain->key, .kind = kind, .value = value, .tag = tag };

	return net_post(task, &wire, sizeof(wire));
}

static void answer(const struct mu_domain *domain, uint32_t task, uint32_t value,
		   struct notice notice)
{
	if (!mu_count_passes(notice.count, value))
		tell(domain, task, WIRE_NOTICE, notice.tag, notice.count);
}

void mu_notice_post(struct mu_domain *domain, uint64_t tag, uint32_t count)
{
	struct notice notice = { tag, count };
	struct mu_notices *notices;
	struct queue questions;

	net_lock();
	notices = notices_of(domain);
	keep(notices, notice);
	questions = queue_take(&notices->questions);
	while (questions.first) {
		struct question *question = container_of(queue_pop(&questions), struct question,
							 link);

		if (question->tag != tag) {
			queue_add(&notices->questions, &question->link);
			continue;
		}
		answer(domain, question->task, question->value, notice);
		free(question);
	}
	net_unlock();
}

bool mu_notice_ask(struct mu_domain *domain, uint32_t task, uint64_t tag, uint32_t value)
{
	bool asked;

	net_lock();
	asked = tell(domain, task, WIRE_QUESTION, tag, value);
	net_unlock();
	return asked;
}

bool mu_notice_find(struct mu_domain *domain, uint64_t tag, uint32_t *count)
{
	const struct notice *notice;

	net_lock();
	notice = find(domain->notices, tag);
	if (notice)
		*count = notice->count;
	net_unlock();
	return notice;
}

void wire_take_question(struct mu_domain *domain, uint32_t task, const struct wire *wire)
{
	struct mu_notices *notices = notices_of(domain);
	const struct notice *notice = find(notices, wire->tag);
	struct question *question;

	if (notice) {
		answer(domain, task, wire->value, *notice);
		return;
	}
	for (struct link *link = notices->questions.first; link; link = link->next) {
		question = container_of(link, struct question, link);
		if (question->tag != wire->tag || question->task != task)
			continue;
		if (mu_count_passes(wire->value, question->value))
			question->value = wire->value;
		return;
	}
	question = wire_allocate(sizeof(*question));
	*question = (struct question){ .tag = wire->tag, .task = task, .value = wire->value };
	queue_add(&notices->questions, &question->link);
}

void wire_take_notice(struct mu_domain *domain, const struct wire *wire)
{
	keep(notices_of(domain), (struct notice){ wire->tag, wire->value });
	mu_announce_departure();
}

void wire_free_notices(struct mu_domain *domain)
{
	while (domain->notices && domain->notices->questions.first)
		free(queue_pop(&domain->notices->questions));
	free(domain->notices);
}
