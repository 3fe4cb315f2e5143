// SPDX-License-Identifier: MIT
/* Takes a hierarchical collective through its phases. */
#include "lib/pami/coll/sched/hierarchy.h"

#include "lib/pami/coll/lengths.h"

/* Messages in flight at a time, when each block goes straight to its receiver. */
#define PAIRS_WINDOW 32

static struct member_block work_block(const struct hier *hier, size_t start, size_t end)
{
	return (struct member_block){ mu_iter_after(mu_iter_of(hier->work), start), end - start };
}

static struct member_block block_in_work(const struct hier *hier, uint32_t rank)
{
	return work_block(hier, hier->offsets[rank], hier->offsets[rank + 1]);
}

static void copy_block(struct member_block to, struct member_block from)
{
	mu_iter_copy(to.iter, from.iter, min_size(to.bytes, from.bytes));
}

static void pack(const struct member *member, const struct collective *collective)
{
	const struct hier *hier = collective->hier;
	bool personalised = collective->send.kind != BLOCKS_ONE;
	struct ranks ranks = personalised ? everyone(member) : only(member->rank);

	for (uint32_t rank = ranks.first; rank < ranks.end; rank++)
		copy_block(hier->offsets ? block_in_work(hier, rank) :
					   work_block(hier, 0, hier->bytes),
			   block_at(&collective->send, rank));
}

static void unpack(const struct member *member, const struct collective *collective)
{
	const struct hier *hier = collective->hier;

	if (!hier->owns_work)
		return;
	for (uint32_t rank = 0; hier->offsets && rank < member->size; rank++)
		copy_block(block_at(&collective->receive, rank), block_in_work(hier, rank));
	if (!hier->offsets)
		copy_block(block_at(&collective->receive, 0),
			   work_block(hier, hier->reduces ? collective->reduction.start : 0,
				      hier->bytes));
}

static struct member_block block_for(const struct collective *collective, uint32_t rank)
{
	return collective->hier->offsets ? block_in_work(collective->hier, rank) :
					   block_at(&collective->send, rank);
}

/* Returns whether all messages have been started. */
static bool advance_pairs(struct member *member, struct collective *collective)
{
	struct hier *hier = collective->hier;

	for (; hier->round + 1 < member->size; hier->round++) {
		uint32_t to = (member->rank + hier->round + 1) % member->size;
		uint32_t from = (member->rank + member->size - hier->round - 1) % member->size;

		if (hier->sched.in_flight >= PAIRS_WINDOW)
			return false;
		if (is_among(collective->movement.from, from))
			coll_msg_expect(member, collective, from,
					block_at(&collective->receive, from),
					collective->receive.type);
		if (is_among(collective->movement.to, to))
			coll_msg_send(member, collective, to, block_for(collective, to),
				      collective->send.type);
	}
	return true;
}

/* Converts a pattern's rank, which counts nodes or members, to a member's rank. */
static uint32_t member_rank_for(const struct member *member, const struct hier *hier, uint32_t rank)
{
	const struct nodes *nodes = member->geometry->nodes;

	if (!hier->by_leaders)
		return rank;
	return rank < nodes->count ? nodes->leaders[rank] : member->size;
}

static size_t start_of_piece(const struct member *member, const struct collective *collective,
			     uint32_t piece)
{
	const struct hier *hier = collective->hier;
	size_t granule = hier->reduces ? collective->reduction.granule : 1;

	if (hier->offsets)
		return hier->offsets[member_rank_for(member, hier, piece)];
	return (size_t)((unsigned __int128)(hier->bytes / granule) * piece /
			pattern_pieces(&hier->pattern)) *
	       granule;
}

/* Pieces that wrap around are two blocks. Returns the number of blocks. */
static int blocks_of(const struct member *member, const struct collective *collective,
		     struct piece_range pieces, struct member_block blocks[2])
{
	const struct hier *hier = collective->hier;
	uint32_t all = pattern_pieces(&hier->pattern), end = pieces.first + pieces.count;

	blocks[0] = work_block(hier, start_of_piece(member, collective, pieces.first),
			       start_of_piece(member, collective, min_size(end, all)));
	if (end <= all)
		return 1;
	blocks[1] = work_block(hier, 0, start_of_piece(member, collective, end - all));
	return 2;
}

static struct pattern_step step_of(const struct member *member, const struct hier *hier,
				   uint32_t round)
{
	return softmu_pattern_step(&hier->pattern,
				   hier->by_leaders ? member->geometry->nodes->own : member->rank,
				   round);
}

/* Both broadcast patterns bring the first message from one sender in one round, as one block. */
struct mu_iter hier_redo_destination(const struct member *member, struct collective *collective)
{
	struct hier *hier = collective->hier;
	struct member_block blocks[2];

	hier->step = step_of(member, hier, hier->round - 1);
	blocks_of(member, collective, hier->step.received, blocks);
	return blocks[0].iter;
}

static void start_round(struct member *member, struct collective *collective)
{
	struct hier *hier = collective->hier;
	const struct pattern_step *step = &hier->step;
	struct member_block blocks[2];
	int count;

	hier->step = step_of(member, hier, hier->round++);
	count = step->to == PATTERN_NOBODY ? 0 : blocks_of(member, collective, step->sent, blocks);
	for (int i = 0; i < count; i++)
		coll_msg_send(member, collective, member_rank_for(member, hier, step->to),
			      blocks[i], NULL);
	count = step->from == PATTERN_NOBODY ?
			0 :
			blocks_of(member, collective, step->received, blocks);
	for (int i = 0; i < count; i++) {
		if (step->action != RECV_IN_PLACE)
			blocks[i].iter = mu_iter_of(hier->incoming);
		coll_msg_expect(member, collective, member_rank_for(member, hier, step->from),
				blocks[i], byte_type());
	}
}

static void end_round(const struct member *member, struct collective *collective)
{
	const struct coll_reduction *reduction = &collective->reduction;
	const struct hier *hier = collective->hier;
	enum recv_action action = hier->step.action;
	struct member_block blocks[2];
	void *ours;

	if (hier->step.from == PATTERN_NOBODY || action == RECV_IN_PLACE || member->failure)
		return;
	blocks_of(member, collective, hier->step.received, blocks);
	if (!blocks[0].bytes)
		return;
	ours = mu_iter_start(&blocks[0].iter);
	if (action == RECV_AFTER) {
		reduction->combine(ours, hier->incoming, blocks[0].bytes, reduction->cookie);
		return;
	}
	if (action == RECV_BEFORE)
		reduction->combine(hier->incoming, ours, blocks[0].bytes, reduction->cookie);
	memcpy(ours, hier->incoming, blocks[0].bytes);
}

/* Returns whether the pattern is complete. */
static bool advance_pattern(struct member *member, struct collective *collective)
{
	struct hier *hier = collective->hier;

	while (!hier->sched.in_flight) {
		if (hier->round)
			end_round(member, collective);
		if (hier->round == softmu_pattern_rounds(&hier->pattern))
			return true;
		start_round(member, collective);
	}
	return false;
}

static void node_done(pami_context_t context, void *cookie, pami_result_t result)
{
	struct member *member = cookie;

	first_collective(member)->hier->sched.in_flight--;
	if (result != PAMI_SUCCESS && result != SOFTMU_TRUNCATED) /* see hier_compare_layouts() */
		hier_fail(member, member_on_node(member)->failure);
}

bool hier_make_space(struct collective *phase, size_t length)
{
	struct collective *whole = phase->done_fn == node_done ? first_collective(phase->cookie) :
								 NULL;

	if (!whole || whole->hier->kind != PAMI_XFER_BROADCAST)
		return true;
	if (!hier_follow_root(phase->cookie, whole, length))
		return false;
	phase->receive.base = address_of(whole->hier->work);
	phase->receive.bytes = length;
	return true;
}

static void start_on_node(struct member *member, struct hier *hier, pami_xfer_type_t kind,
			  pami_collective_t call)
{
	struct geometry *local = member->geometry->nodes->local;
	pami_xfer_t xfer = {
		.cb_done = node_done,
		.cookie = member,
		.algorithm = (uintptr_t)&local->algorithms[kind][hier->variant],
		.cmd = call,
	};

	if (!member->failure && PAMI_Collective(member->context, &xfer) == PAMI_SUCCESS)
		hier->sched.in_flight++;
	else
		hier_fail(member, FAILURE_MEMORY);
}

static pami_endpoint_t leader_of(const struct member *member)
{
	return members_endpoint(&member->geometry->nodes->local->members, 0);
}

static void broadcast_on_node(struct member *member, struct hier *hier, pami_endpoint_t root)
{
	pami_broadcast_t call = { root, (char *)hier->work, PAMI_TYPE_BYTE, hier->bytes };

	start_on_node(member, hier, PAMI_XFER_BROADCAST,
		      (pami_collective_t){ .xfer_broadcast = call });
}

/* The work buffer is packed, so only the element or the atom of the program's type matters. */
static void reduce_on_node(struct member *member, struct collective *collective)
{
	size_t granule = collective->reduction.granule, count = collective->hier->bytes / granule;
	pami_type_t atoms = NULL, type = (pami_type_t)collective->send.type->element;
	struct hier *hier = collective->hier;
	char *work = (char *)hier->work;

	if (collective->send.type->element->size != granule ||
	    collective->send.type->element == &mixed_element) {
		if (PAMI_Type_create(&atoms) ||
		    PAMI_Type_add_simple(atoms, granule, 0, 1, granule) ||
		    PAMI_Type_complete(atoms, granule))
			hier_fail(member, FAILURE_MEMORY);
		type = atoms;
	}
	start_on_node(member, hier, PAMI_XFER_REDUCE,
		      (pami_collective_t){ .xfer_reduce = { leader_of(member), work, type, count,
							    work, type, count, hier->op,
							    collective->reduction.cookie, 0 } });
	if (atoms)
		PAMI_Type_destroy(&atoms);
}

static void gather_on_node(struct member *member, struct hier *hier)
{
	uint32_t first = member->geometry->nodes->leaders[member->geometry->nodes->own];
	pami_gatherv_t call = {
		.root = leader_of(member),
		.sndbuf = (char *)hier->work + hier->offsets[member->rank],
		.stype = PAMI_TYPE_BYTE,
		.stypecount = hier->counts[member->rank],
		.rcvbuf = (char *)hier->work,
		.rtype = PAMI_TYPE_BYTE,
		.rtypecounts = hier->counts + first,
		.rdispls = hier->offsets + first,
	};

	start_on_node(member, hier, PAMI_XFER_GATHERV, (pami_collective_t){ .xfer_gatherv = call });
}

/* Starts one of the phases that have no rounds. */
static void start_phase(struct member *member, struct collective *collective, enum phase phase)
{
	struct hier *hier = collective->hier;

	if (hier->pass == PASS_LENGTHS && (phase == PHASE_PACK || phase == PHASE_UNPACK))
		return;
	if (phase == PHASE_PACK)
		pack(member, collective);
	else if (phase == PHASE_UNPACK)
		unpack(member, collective);
	else if (phase == PHASE_PUBLISH_LAYOUT)
		hier_publish_layout(member, hier);
	else if (phase == PHASE_COMPARE_LAYOUTS)
		hier_compare_layouts(member, hier);
	else if (phase == PHASE_OWN_BLOCK)
		copy_block(block_at(&collective->receive, member->rank),
			   block_for(collective, member->rank));
	else if (phase == PHASE_NODE_BARRIER)
		start_on_node(member, hier, PAMI_XFER_BARRIER,
			      (pami_collective_t){ .xfer_barrier = {} });
	else if (phase == PHASE_NODE_FROM_ROOT)
		broadcast_on_node(member, hier,
				  members_endpoint(&member->geometry->members, hier->root));
	else if (phase == PHASE_NODE_FROM_LEADER)
		broadcast_on_node(member, hier, leader_of(member));
	else if (phase == PHASE_NODE_REDUCE)
		reduce_on_node(member, collective);
	else
		gather_on_node(member, hier);
}

/* After a failure nothing that we wait for matters, and local peers must not wait for us. */
static void handle_failure(struct member *member, struct hier *hier)
{
	hier->has_withdrawn = true;
	schedule_cancel(&hier->sched);
	/* We may not know the root's length, so failures take the pattern with every message. */
	if (hier->kind == PAMI_XFER_BROADCAST && lengths_may_differ(member))
		hier->pattern.kind = hier_broadcast_pattern(member, SIZE_MAX);
	WRITE_ONCE(member->failed_on, member->context);
	coll_msg_cancel(member->context, member->geometry);
	member_withdraw(member_on_node(member), member->context, member->failure);
	mu_subject_review(member->context->unit.domain, &member->geometry->nodes->subject);
}

/* The phases that send messages run in a cancelled schedule too, where they send the failure. */
static bool advance_phase(struct schedule *sched, void *argument)
{
	struct member *member = container_of(sched, struct hier, sched)->member;
	enum phase phase = *(enum phase *)argument;

	if (phase == PHASE_PAIRS)
		return advance_pairs(member, first_collective(member));
	if (phase == PHASE_PATTERN)
		return advance_pattern(member, first_collective(member));
	if (!sched->is_cancelled)
		start_phase(member, first_collective(member), phase);
	return true;
}

const struct step_ops hier_phase_ops = { .run = advance_phase, .skip = advance_phase };

bool hier_advance(struct member *member, struct collective *collective)
{
	struct hier *hier = collective->hier;
	uint32_t round = hier->round;

	if (!nodes_instance(member->geometry->nodes))
		return false;
	hier_fail(member, member->geometry->nodes->failure);
	for (bool moved = false;; moved = true) {
		if (member->failure && !hier->has_withdrawn)
			handle_failure(member, hier);
		if (!schedule_step(&hier->sched) &&
		    !(schedule_is_over(&hier->sched) && hier_start_next_pass(member, collective)) &&
		    (!member->failure || hier->has_withdrawn))
			return moved || round != hier->round;
	}
}

static bool needs_every_member(const struct hier *hier)
{
	enum pattern_kind kind = hier->pattern.kind;

	return hier->pattern.size && (kind == PATTERN_BARRIER || kind == PATTERN_ALLGATHER ||
				      kind == PATTERN_DOUBLING || kind == PATTERN_HALVING);
}

/* Returns the task of a member that has left, plus 1; or 0. */
static uint32_t find_lost_member(const struct member *member)
{
	int lost = -1;

	for (uint32_t rank = 0; rank < member->size; rank++) {
		uint32_t task = members_task(&member->geometry->members, rank);

		if (mu_presence(member->context->unit.domain, task) == MU_LEFT &&
		    is_likelier_cause(task, lost))
			lost = (int)task;
	}
	return lost + 1;
}

/*
 * A member may exit right after its last collective, so an exit alone fails none. But if the
 * collective needs every member, nobody has finished it while some member has yet to start it. We
 * look for such a member on our node here, and coll_msg_check_senders() asks the nodes that we wait
 * for.
 */
static void check_peer_exits(struct member *member, struct hier *hier)
{
	struct member *local = member_on_node(member);

	if (member->failure || hier->peer_exits_seen == member->context->peer_exits_seen ||
	    !needs_every_member(hier))
		return;
	hier->peer_exits_seen = member->context->peer_exits_seen;
	hier->lost_member = find_lost_member(member);
	if (!hier->lost_member || !nodes_is_behind(member->geometry->nodes, member->nr_done))
		return;
	/* A late local peer may yet write to the buffers of a direct collective. */
	if (!local->queued.first)
		hier_fail(member, hier->lost_member);
	else if (!local->failure && !direct_is_exposed(first_collective(local)))
		member_fail(local, hier->lost_member);
}

bool hier_check_members(struct context *context)
{
	bool due = false;

	for_each_active_member(member, context) {
		if (member->pages)
			continue;
		check_peer_exits(member, first_collective(member)->hier);
		due |= coll_msg_check_receivers(first_collective(member)->hier);
		/* The creation may end on another context, which does not wake this one. */
		due |= member->failure || (!nodes_instance(member->geometry->nodes) &&
					   !(context->deferred & DEFERRED_CREATIONS));
	}
	return coll_msg_check_senders(context) || due;
}
