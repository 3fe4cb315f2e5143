/* SPDX-License-Identifier: MIT */
/*
 * A task that has waited long for a message can *query* the sender, to learn whether it waits in
 * vain. The reply is the query itself, returned as the header of a message, behind all that the
 * sender has sent to that unit. The sender's network thread replies, so the sender need not
 * advance.
 *
 * A query is about a *subject* (in lib/pami, a geometry), which is registered while it exists. The
 * querying task must know that the other task has had the subject. So a subject that is not found
 * has ended, and nothing needs to be remembered of it. Any thread may call these functions, in a
 * job that spans nodes.
 */
#ifndef LIB_MU_REMOTE_SENDER_QUERY_H
#define LIB_MU_REMOTE_SENDER_QUERY_H

#include "lib/mu/fifo/peer.h"

enum mu_query_kind {
	MU_QUERY_ENDED,	 /* answered when the subject ends */
	MU_QUERY_BEHIND, /* answered at once if the subject .is_behind() or has ended; else never */
	MU_QUERY_UNIT,	 /* answered once .locate() names another unit, or the subject ends */
};

/* Which unit a task uses for one of a subject's numbered operations. */
enum mu_op_location {
	MU_NOT_STARTED,
	MU_SAME_UNIT, /* has the same index as the querying unit */
	MU_OTHER_UNIT,
	MU_MOVED_ON, /* the task has ended that operation, or will never take part */
};

struct mu_query {
	uint64_t key, instance;
	uint16_t kind;
	uint16_t location; /* in the reply to MU_QUERY_UNIT */
	uint32_t count;	   /* for .is_behind() and .locate() */
};

struct mu_subject {
	uint64_t key;
	uint64_t instance; /* tells subjects with one key apart; 0 until it is known */
	bool (*is_behind)(const struct mu_subject *subject, uint32_t count);
	enum mu_op_location (*locate)(const struct mu_subject *subject, uint32_t count,
				      uint32_t index);
	struct mu_subject *next; /* in its bucket */
	struct queue waiting_queries;
	bool is_open;
	bool awaits_start; /* some query waits for an operation to start */
};

/* Registers a subject. Set .key and the functions first, and zero the rest. */
void mu_subject_open(struct mu_domain *domain, struct mu_subject *subject);
void mu_subject_set_instance(struct mu_domain *domain, struct mu_subject *subject,
			     uint64_t instance);
/* Does nothing if the subject is not open. */
void mu_subject_close(struct mu_domain *domain, struct mu_subject *subject);

/* Replies to queries that wait for an operation to start, if .locate() now knows more. */
void mu_subject_review(struct mu_domain *domain, struct mu_subject *subject);

/* Call right after the atomic instruction that makes an operation's start visible to .locate(). */
static inline void mu_subject_note_start(struct mu_domain *domain, struct mu_subject *subject)
{
	smp_mb__after_atomic(); /* START, pairs with SEEK */
	if (READ_ONCE(subject->awaits_start))
		mu_subject_review(domain, subject);
}

/* Whether that instance is open, or a subject with that key whose instance is not known yet. */
bool mu_subject_exists(struct mu_domain *domain, uint64_t key, uint64_t instance);

/* The reply will arrive with the dispatch id @dispatch. Returns false for lack of memory. */
bool mu_query_send(const struct mu_peer *peer, uint8_t dispatch, const struct mu_query *query);

#endif
