/* SPDX-License-Identifier: MIT */
/*
 * Collectives on a *hierarchical* geometry: one with members on several nodes. Its members on this
 * node are a geometry of their own, and the first of them is the node's *leader*. A collective is a
 * schedule whose steps are its *phases*: collectives within the node, and message patterns
 * (patterns.h) between the leaders or between all members.
 *
 * A member that fails cancels its schedule. It then waits for nothing, and sends its failure in
 * place of data. So the failure reaches everyone who depends on that member. A member that is late
 * would delay it: see hier_check_members().
 *
 * In a geometry of tasks, a message goes to the context with its sender's offset. A member that has
 * waited for some time asks which context its peer uses, and fails if the offset differs.
 */
#ifndef LIB_PAMI_COLL_SCHED_HIERARCHY_H
#define LIB_PAMI_COLL_SCHED_HIERARCHY_H

#include "lib/pami/coll/sched/patterns.h"
#include "lib/pami/coll/sched/schedule.h"
#include "lib/pami/coll/shm/movement.h"
#include "lib/pami/p2p/message.h"

enum phase {
	PHASE_PACK, /* what we send, into the work buffer */
	PHASE_UNPACK, /* what we receive, out of the work buffer */
	PHASE_OWN_BLOCK,
	PHASE_NODE_BARRIER,
	PHASE_NODE_FROM_ROOT,
	PHASE_NODE_FROM_LEADER,
	PHASE_NODE_REDUCE,
	PHASE_NODE_GATHER,
	PHASE_PUBLISH_LAYOUT, /* to the node's leader, or by it */
	PHASE_COMPARE_LAYOUTS,
	PHASE_PATTERN,
	PHASE_PAIRS, /* each block straight to its receiver */
};

extern const struct step_ops hier_phase_ops; /* its argument is an enum phase */

struct hier {
	struct schedule sched; /* messages and collectives within the node are in flight */
	struct member *member;
	uint32_t round; /* of the one phase that has rounds */
	struct queue sent; /* the messages in flight that we send */
	bool has_withdrawn; /* after a failure, we expect no more messages */
	uint32_t peer_exits_seen;
	uint32_t lost_member; /* a lost task plus 1, if the collective needs every member; or 0 */

	pami_xfer_type_t kind;
	enum variant variant;
	pami_data_function op; /* of a reduction, as the program named it */
	bool reduces;
	uint32_t root;

	uint64_t layout; /* this and .pass: see hierarchy_lengths.c */
	enum { PASS_GUESS, PASS_LENGTHS, PASS_BLOCKS } pass;

	struct pattern pattern;
	bool by_leaders;
	struct pattern_step step; /* the latest round's, until its pieces are handled */

	uint8_t *work; /* packed; the program's own buffer if that will do */
	size_t bytes;
	bool owns_work;
	uint8_t *incoming;
	size_t *offsets, *counts; /* of each member's block in .work, or NULL */
};

/* In hierarchy_build.c. hier_prepare() is like the prepare functions in collective.h. */
pami_result_t hier_prepare(const struct context *context, struct member *member,
			   struct collective *collective, const struct algorithm *algorithm,
			   const pami_collective_t *call);
enum pattern_kind hier_broadcast_pattern(const struct member *member, size_t bytes);

/* Gives @hier a work buffer of its own. Returns false for lack of memory. */
bool hier_alloc_work(struct hier *hier, size_t bytes);

/* In hierarchy.c. Advances as far as possible, and returns whether there was progress. */
bool hier_advance(struct member *member, struct collective *collective);

/* Fails the context's hierarchical collectives that wait in vain. True: call again soon. */
bool hier_check_members(struct context *context);

/* Returns where a broadcast's expected message belongs, now that the length has changed. */
struct mu_iter hier_redo_destination(const struct member *member, struct collective *collective);

/*
 * For a collective within a node whose root has another @length than expected. If it is a phase of
 * a hierarchical broadcast, it gets space for that length. Returns false for lack of memory.
 */
bool hier_make_space(struct collective *phase, size_t length);

/* In hierarchy_lengths.c. Has a broadcast adopt the root's @length. False for lack of memory. */
bool hier_follow_root(const struct member *member, struct collective *collective, size_t length);

/* For a message of an unexpected layout or size: changes @unpacker, or fails the member. */
void hier_fit_msg(struct member *member, uint64_t layout, size_t bytes, size_t space,
		  struct unpacker *unpacker);

/* These serve an allgather. The last returns false if the collective needs no further pass. */
void hier_guess_layout(const struct member *member, const struct collective *collective,
		       struct hier *hier);
void hier_publish_layout(const struct member *member, const struct hier *hier);
void hier_compare_layouts(const struct member *member, struct hier *hier);
bool hier_start_next_pass(struct member *member, struct collective *collective);

static inline struct collective *first_collective(const struct member *member)
{
	return container_of(member->queued.first, struct collective, node);
}

static inline struct member *member_on_node(const struct member *member)
{
	return &member->geometry->nodes->local->own_members[member - member->geometry->own_members];
}

static inline struct member_pages *own_pages_of(const struct member *member)
{
	const struct member *local = member_on_node(member);

	return &local->pages->members[local->rank];
}

/* In messages.c. Messages between two members are matched only by their order. */
void coll_msg_send(struct member *member, struct collective *collective, uint32_t to,
		   struct member_block block, const struct pami_type *type);
void coll_msg_expect(struct member *member, struct collective *collective, uint32_t from,
		     struct member_block block, const struct pami_type *type);

/* Drops the geometry's expected and unexpected messages on this context. */
void coll_msg_cancel(struct context *context, const struct geometry *geometry);

/* Discards the unexpected messages with the geometry's key that nobody will ever expect. */
void coll_msg_discard_unwanted(struct context *context, const struct geometry *geometry);

/*
 * Closes a destroyed geometry that is idle: members that have called more collectives than we have
 * will fail. Returns false if it is too early for that.
 */
bool coll_msg_close(struct context *context, const struct geometry *geometry);

/*
 * Fails our members that expect a message from one that has closed the geometry, or that uses
 * another context. Returns whether to call again soon.
 */
bool coll_msg_check_senders(struct context *context);

/* Checks the contexts of the receivers of @hier's messages. Returns whether to call again soon. */
bool coll_msg_check_receivers(struct hier *hier);

/* The first failure stands. */
static inline void hier_fail(struct member *member, uint32_t failure)
{
	member->failure = member->failure ?: failure;
}

#endif
