/* SPDX-License-Identifier: MIT */
/* A seat's queue of collectives, for collective.c, which runs them, and seat.c. */
#ifndef LIB_PAMI_COLL_MEMBER_H
#define LIB_PAMI_COLL_MEMBER_H

#include <stdlib.h>

#include "lib/pami/coll/collective.h"
#include "lib/pami/coll/sched/hierarchy.h"

/* Wakes those for whom our latest post is the last that was missing, or after a failure all. */
void seat_wake_members(struct seat *seat);
void seat_note_sleep(struct seat *seat, bool asleep);

static inline struct collective *collective_of(struct link *link)
{
	return container_of(link, struct collective, link);
}

static always_inline bool is_before(uint64_t step, uint64_t other)
{
	return (int64_t)(step - other) < 0;
}

static always_inline bool has_posted(const struct seat *seat, uint32_t rank, uint64_t step)
{
	/* ARRIVE, pairs with POST. */
	return !is_before(smp_load_acquire(&post_at(seat, rank, step)->step), step);
}

static always_inline void occupy(struct seat *seat, struct context *context)
{
	WRITE_ONCE(seat->context, context);
	seat->previous = &context->seats;
	seat->next = context->seats;
	if (seat->next)
		seat->next->previous = &seat->next;
	context->seats = seat;
}

/* After this another thread may free the seat. */
static always_inline void vacate(struct seat *seat)
{
	if (unlikely(seat->asleep))
		seat_note_sleep(seat, false);
	*seat->previous = seat->next;
	if (seat->next)
		seat->next->previous = seat->previous;
	smp_store_release(&seat->context, NULL); /* VACATE, pairs with is_idle() and seat_for() */
}

static always_inline struct collective *retire_first(struct seat *seat)
{
	struct collective *done = collective_of(queue_pop(&seat->queued));

	if (unlikely(done->berths))
		direct_end(seat, done);
	if (unlikely(done->wide)) {
		wide_free(done->wide);
		done->wide = NULL;
	}
	if (unlikely(done->saved_source)) {
		free(done->saved_source);
		done->saved_source = NULL;
	}
	datatype_drop(done->send.type);
	datatype_drop(done->receive.type);
	done->link.next = seat->spare;
	seat->spare = &done->link;
	return done;
}

#endif
