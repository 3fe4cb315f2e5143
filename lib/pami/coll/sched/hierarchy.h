/* SPDX-License-Identifier: MIT */
/*
 * Collectives on a *wide* geometry: one with members on several nodes. Its members on this node
 * are a geometry of their own, and the first of them is the node's *leader*. A collective is a few
 * phases in a row: collectives of the node, and schedules between the leaders or between all.
 *
 * A member that fails goes through the remaining phases without waiting, and sends news of the
 * failure in place of data. So it reaches everyone who depends on that member.
 * A member that is late would hold that news up: see wide_check_members().
 *
 * In a geometry of tasks, a letter goes to the context with its sender's offset. A member that has
 * waited for some time asks which context the other one uses, and fails if that is another.
 */
#ifndef LIB_PAMI_COLL_SCHED_HIERARCHY_H
#define LIB_PAMI_COLL_SCHED_HIERARCHY_H

#include "lib/pami/coll/sched/patterns.h"
#include "lib/pami/coll/shm/movement.h"
#include "lib/pami/p2p/message.h"

enum phase {
	PHASE_END,
	PHASE_PACK,   /* what we send, into the work buffer */
	PHASE_UNPACK, /* what we receive, out of it */
	PHASE_OWN_BLOCK,
	PHASE_NODE_BARRIER,
	PHASE_NODE_FROM_ROOT,
	PHASE_NODE_FROM_LEADER,
	PHASE_NODE_REDUCE,
	PHASE_NODE_GATHER,
	PHASE_SHOW_LAYOUT, /* to the node's leader, or by it */
	PHASE_COMPARE_LAYOUTS,
	PHASE_SCHEDULE,
	PHASE_PAIRS, /* each block straight to its receiver */
};

#define MAX_PHASES 8

struct wide {
	uint8_t phases[MAX_PHASES];
	uint8_t phase;
	uint32_t round;
	uint32_t pending; /* letters and collectives of the node */
	struct queue sent; /* those of the letters that we send */
	bool cancelled;	  /* after a failure, we expect no more letters */
	uint32_t departures_seen;
	uint32_t departed; /* a member's task plus 1, if the collective needs every member; or 0 */

	pami_xfer_type_t kind;
	enum variant variant;
	pami_data_function op; /* of a reduction, as the program named it */
	bool reduces;
	uint32_t root;

	uint64_t layout; /* these two are explained in wide_lengths.c */
	enum { PASS_GUESS, PASS_LENGTHS, PASS_BLOCKS } pass;

	struct schedule schedule;
	bool by_leaders;
	struct step step; /* the latest round's, until its units have been dealt with */

	uint8_t *work; /* packed; the program's own buffer if that will do */
	size_t bytes;
	uint8_t *owned, *incoming;
	size_t *offsets, *counts; /* of each member's block in .work, or NULL; one allocation */
};

/* wide_plan.c. As the prepare functions in collective.h. */
pami_result_t wide_prepare(const struct context *context, struct seat *seat,
			   struct collective *collective, const struct algorithm *algorithm,
			   const pami_collective_t *call);
void wide_free(struct wide *wide);
enum schedule_kind wide_broadcast_schedule(const struct seat *seat, size_t bytes);
void wide_plan_allgather_pass(const struct seat *seat, struct wide *wide);

/* wide.c. Goes on as far as it can, and returns whether that was anywhere. */
bool wide_advance(struct seat *seat, struct collective *collective);

/* Fails the context's wide collectives that wait in vain. Returns whether to come back soon. */
bool wide_check_members(struct context *context);

/* Where the letter that a broadcast expects belongs, now that the length has changed. */
struct mu_view wide_redo_landing(const struct seat *seat, struct collective *collective);

/*
 * For a collective of one node whose root has another @length than expected. If it is a phase of a
 * wide broadcast, it gets room for that. Returns false for lack of memory.
 */
bool wide_make_room(struct collective *phase, size_t length);

/* wide_lengths.c. Has a broadcast take the root's @length. Returns false for lack of memory. */
bool wide_follow_root(const struct seat *seat, struct collective *collective, size_t length);

/* For a letter of another layout or size than expected: changes @sink, or fails the seat. */
void wide_fit_letter(struct seat *seat, uint64_t layout, size_t bytes, size_t room,
		     struct sink *sink);

/* These serve an allgather. The last returns false if the collective needs no further pass. */
void wide_guess_layout(const struct seat *seat, const struct collective *collective,
		       struct wide *wide);
void wide_show_layout(const struct seat *seat, const struct wide *wide);
void wide_compare_layouts(const struct seat *seat, struct wide *wide);
bool wide_start_next_pass(struct seat *seat, struct collective *collective);

static inline struct collective *first_collective(const struct seat *seat)
{
	return container_of(seat->queued.first, struct collective, link);
}

static inline struct seat *seat_on_node(const struct seat *seat)
{
	return &seat->geometry->nodes->local->seats[seat - seat->geometry->seats];
}

static inline struct member_pages *own_pages_of(const struct seat *seat)
{
	const struct seat *local = seat_on_node(seat);

	return &local->pages->members[local->rank];
}

static inline bool wide_is_over(const struct wide *wide)
{
	return wide->phases[wide->phase] == PHASE_END && !wide->pending;
}

/* mail.c. Letters between two members keep their order, which is all that matches them. */
void mail_send(struct seat *seat, struct collective *collective, uint32_t to, struct block block,
	       const struct datatype *type);
void mail_expect(struct seat *seat, struct collective *collective, uint32_t from,
		 struct block block, const struct datatype *type);

/* Forgets what the geometry expects and holds on this context. */
void mail_cancel(struct context *context, const struct geometry *geometry);

/* Throws away the held letters with the geometry's key that nobody will ever expect. */
void mail_discard_unwanted(struct context *context, const struct geometry *geometry);

/*
 * For a destroyed geometry that is idle: members who have called more than we have will fail.
 * Returns false if it is too early for that.
 */
bool mail_close(struct context *context, const struct geometry *geometry);

/*
 * Fails seats that expect a letter from such a member, or from one that uses another context.
 * Returns whether to come back soon.
 */
bool mail_check_senders(struct context *context);

/* The same for the receivers of @wide's letters. */
bool mail_check_receivers(struct wide *wide);

/* The first failure stands. */
static inline void wide_fail(struct seat *seat, uint32_t failure)
{
	seat->failure = seat->failure ?: failure;
}

#endif
