/* SPDX-License-Identifier: MIT */
/*
 * Collectives on a *wide* geometry: one with members on several nodes. Its members on this node
 * are a geometry of their own, and the first of them is the node's *leader*. A collective is a few
 * phases in a row: collectives of the node, and schedules between the leaders or between all.
 *
 * A member that fails goes through the remaining phases without waiting, and sends news of the
 * failure in place of data. So it reaches everyone who depends on that member.
 * A member that is late would hold that news up: see wide_check_members().
 */
#ifndef LIB_PAMI_WIDE_H
#define LIB_PAMI_WIDE_H

#include "lib/pami/am_collective.h"
#include "lib/pami/exchange.h"
#include "lib/pami/schedule.h"

enum { DISPATCH_MAIL = DISPATCH_CONTRIBUTION + 1 };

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
	PHASE_SCHEDULE,
	PHASE_PAIRS, /* each block straight to its receiver */
};

#define MAX_PHASES 7

struct wide {
	uint8_t phases[MAX_PHASES];
	uint8_t phase;
	uint32_t round;
	uint32_t pending; /* letters and collectives of the node */
	bool cancelled;	  /* after a failure, we expect no more letters */
	uint32_t departures_seen;
	uint32_t departed; /* a member's task plus 1, if the collective needs every member; or 0 */

	pami_xfer_type_t kind;
	enum variant variant;
	pami_data_function op; /* of a reduction, as the program named it */
	bool reduces;
	uint32_t root;

	struct schedule schedule;
	bool by_leaders;
	struct step step; /* the latest round's, until its units have been dealt with */

	uint8_t *work; /* packed; the program's own buffer if that will do */
	size_t bytes;
	uint8_t *owned, *incoming;
	size_t *offsets, *counts; /* of each member's block in .work, or NULL; one allocation */
};

/* wide_plan.c. As the prepare functions in collective.h. */
pami_result_t wide_prepare(struct seat *seat, struct collective *collective,
			   const struct algorithm *algorithm, const pami_collective_t *call);
void wide_free(struct wide *wide);

/* wide.c. Goes on as far as it can, and returns whether that was anywhere. */
bool wide_advance(struct seat *seat, struct collective *collective);

/* Fails the context's wide collectives that wait in vain. Returns whether to come back soon. */
bool wide_check_members(struct context *context);

static inline struct seat *seat_on_node(const struct seat *seat)
{
	return &seat->geometry->nodes->local->seats[seat - seat->geometry->seats];
}

static inline uint64_t *wide_calls_of(const struct seat *seat)
{
	const struct seat *local = seat_on_node(seat);

	return &local->pages->members[local->rank].wide_calls;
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

/* Fails seats that expect a letter from such a member. Returns whether to come back soon. */
bool mail_check_senders(struct context *context);

/* Returns false for lack of memory. */
bool mail_receive(struct context *context, const struct message *message);

/* The first failure stands. */
static inline void wide_fail(struct seat *seat, uint32_t failure)
{
	seat->failure = seat->failure ?: failure;
}

#endif
