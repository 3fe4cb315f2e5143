/* SPDX-License-Identifier: MIT */
/* A member's queue of collectives, for collective.c, which runs them, and member.c. */
#ifndef LIB_PAMI_COLL_MEMBER_H
#define LIB_PAMI_COLL_MEMBER_H

#include <stdlib.h>

#include "lib/pami/coll/collective.h"
#include "lib/pami/coll/sched/hierarchy.h"

/* Wakes the members that were waiting only for our latest step; after a failure, all sleepers. */
void member_wake_others(struct member *member);
void member_note_sleep(struct member *member, bool asleep);

static inline struct collective *collective_of(struct slist_node *node)
{
	return container_of(node, struct collective, node);
}

static always_inline bool is_before(uint64_t step, uint64_t other)
{
	return (int64_t)(step - other) < 0;
}

static always_inline bool has_published(const struct member *member, uint32_t rank, uint64_t step)
{
	/* ARRIVE, pairs with FLAG. */
	return !is_before(smp_load_acquire(&flag_at(member, rank, step)->step), step);
}

static always_inline void member_attach(struct member *member, struct context *context)
{
	WRITE_ONCE(member->context, context);
	list_prepend(&context->active_members, &member->node);
}

/* After this another thread may free the member. */
static always_inline void member_detach(struct member *member)
{
	if (unlikely(member->asleep))
		member_note_sleep(member, false);
	list_remove(&member->node);
	/* DETACH, pairs with is_idle() and member_for_context(). */
	smp_store_release(&member->context, NULL);
}

static always_inline struct collective *retire_first(struct member *member)
{
	struct collective *done = collective_of(queue_pop(&member->queued));

	if (unlikely(done->descs))
		direct_end(member, done);
	if (unlikely(done->hier)) {
		schedule_free(&done->hier->sched);
		done->hier = NULL;
	}
	if (unlikely(done->saved_source)) {
		free(done->saved_source);
		done->saved_source = NULL;
	}
	datatype_put(done->send.type);
	datatype_put(done->receive.type);
	done->node.next = member->free_list;
	member->free_list = &done->node;
	return done;
}

#endif
