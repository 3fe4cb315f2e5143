/* SPDX-License-Identifier: MIT */
/*
 * A task that waits long for a message can ask its sender whether it waits in vain. The answer is a
 * *notice*: the question comes back as the header of a message, behind all that the sender has sent
 * to that unit. The sender's network thread gives it, so the sender need not advance.
 *
 * Questions are about *subjects*, which are registered while they last. The asker must know that
 * the other task has had the subject, so one that is not found has ended, and nothing needs to be
 * remembered of it. Any thread may call these functions, in a job that spans nodes.
 */
#ifndef LIB_MU_REMOTE_SENDER_QUERY_H
#define LIB_MU_REMOTE_SENDER_QUERY_H

#include "lib/mu/fifo/peer.h"

enum mu_question_kind {
	MU_HAS_ENDED, /* answered when the subject ends */
	MU_IS_BEHIND, /* answered at once if .is_behind() says so or it has ended, or else never */
	MU_WHERE_IS, /* answered once .locate() knows of another unit, or when it ends */
};

/* Which unit a task uses for one of a subject's numbered operations. */
enum mu_whereabouts {
	MU_NOT_STARTED,
	MU_SAME_UNIT, /* of the asker's index */
	MU_OTHER_UNIT,
	MU_MOVED_ON, /* it has ended that operation on some unit, or will never take part */
};

struct mu_question {
	uint64_t key, instance;
	uint16_t kind;
	uint16_t whereabouts; /* in the answer to MU_WHERE_IS */
	uint32_t count; /* for .is_behind() and .locate() */
};

struct mu_subject {
	uint64_t key;
	uint64_t instance; /* tells those of one key apart; 0 until it is known */
	bool (*is_behind)(const struct mu_subject *subject, uint32_t count);
	enum mu_whereabouts (*locate)(const struct mu_subject *subject, uint32_t count,
				      uint32_t index);
	struct mu_subject *next; /* in its bucket */
	struct queue askers;
	bool is_open;
	bool is_sought; /* some asker waits for an operation to start */
};

/* With .key and the functions set, and the rest zero. */
void mu_subject_open(struct mu_domain *domain, struct mu_subject *subject);
void mu_subject_set_instance(struct mu_domain *domain, struct mu_subject *subject,
			     uint64_t instance);
/* Does nothing if it is not open. */
void mu_subject_close(struct mu_domain *domain, struct mu_subject *subject);

/* Answers those who wait for an operation to start, if .locate() now knows more. */
void mu_subject_review(struct mu_domain *domain, struct mu_subject *subject);

/* Follows the atomic instruction that has shown .locate() the start of an operation. */
static inline void mu_subject_note_start(struct mu_domain *domain, struct mu_subject *subject)
{
	smp_mb__after_atomic(); /* START, pairs with SEEK */
	if (READ_ONCE(subject->is_sought))
		mu_subject_review(domain, subject);
}

/* Whether that instance is open, or one of that key whose instance is not known yet. */
bool mu_subject_exists(struct mu_domain *domain, uint64_t key, uint64_t instance);

/* The notice will have the id @dispatch. Returns false for lack of memory. */
bool mu_notice_ask(const struct mu_peer *peer, uint8_t dispatch,
		   const struct mu_question *question);

#endif
