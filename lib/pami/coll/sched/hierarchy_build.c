// SPDX-License-Identifier: MIT
/* Chooses the phases of a hierarchical collective, and allocates all the memory that they need. */
#include "lib/pami/coll/lengths.h"
#include "lib/pami/coll/sched/hierarchy.h"

/* From this size on, a pattern should save bandwidth, not rounds. */
#define LARGE_BYTES (128 << 10)

static void add(struct hier *hier, enum phase phase, bool wanted)
{
	if (wanted)
		schedule_add(&hier->sched, &hier_phase_ops, &phase, sizeof(phase));
}

static bool has_local_peers(const struct member *member, const struct hier *hier)
{
	return hier->by_leaders && member->geometry->nodes->local->members.size > 1;
}

static bool is_on_our_node(const struct member *member, uint32_t rank)
{
	return mu_is_local(members_task(&member->geometry->members, rank));
}

static const char *const pattern_names[] = {
	[PATTERN_BARRIER] = "dissemination",
	[PATTERN_BROADCAST] = "binomial tree",
	[PATTERN_SCATTER_ALLGATHER] = "scatter and allgather",
	[PATTERN_ALLGATHER] = "allgather",
	[PATTERN_REDUCE] = "reduction tree",
	[PATTERN_DOUBLING] = "recursive doubling",
	[PATTERN_HALVING] = "recursive halving",
	[PATTERN_SCAN] = "scan",
	[PATTERN_EXCLUSIVE_SCAN] = "exclusive scan",
};

/* Returns whether we take part. */
static bool add_pattern(const struct member *member, struct hier *hier, enum pattern_kind kind)
{
	const struct nodes *nodes = member->geometry->nodes;
	bool takes_part = !hier->by_leaders || member->rank == nodes->leaders[nodes->own];

	hier->pattern = hier->by_leaders ?
				(struct pattern){ kind, nodes->count,
						  nodes_find(member->geometry, hier->root) } :
				(struct pattern){ kind, member->size, hier->root };
	add(hier, PHASE_PATTERN, takes_part);
	log_debug("%s among %u on %u nodes: %s, between %s", kind_name(hier->kind), member->size,
		  nodes->count, pattern_names[kind], hier->by_leaders ? "leaders" : "all members");
	return takes_part;
}

bool hier_alloc_work(struct hier *hier, size_t bytes)
{
	hier->work = schedule_alloc(&hier->sched, bytes);
	hier->owns_work = true;
	return hier->work;
}

/* Chooses the work buffer: the program's if it is given and contiguous, or else a new one. */
static void find_work(struct hier *hier, const struct coll_buffer *buffer, size_t bytes)
{
	hier->bytes = bytes;
	if (buffer && buffer->type && !buffer->type->shape && buffer->kind <= BLOCKS_EVEN)
		hier->work = pointer_to(blocks_iter(buffer, 0).base);
	else
		hier_alloc_work(hier, bytes);
}

static void build_barrier(const struct member *member, struct hier *hier)
{
	hier->by_leaders = true;
	add(hier, PHASE_NODE_BARRIER, has_local_peers(member, hier));
	add_pattern(member, hier, PATTERN_BARRIER);
	add(hier, PHASE_NODE_BARRIER, has_local_peers(member, hier));
}

enum pattern_kind hier_broadcast_pattern(const struct member *member, size_t bytes)
{
	return bytes >= LARGE_BYTES && member->geometry->nodes->count > 2 ?
		       PATTERN_SCATTER_ALLGATHER :
		       PATTERN_BROADCAST;
}

static void build_broadcast(const struct member *member, const struct collective *collective,
			    struct hier *hier)
{
	bool is_root = member->rank == hier->root, near = is_on_our_node(member, hier->root);
	const struct coll_buffer *buffer = is_root ? &collective->send : &collective->receive;

	find_work(hier, buffer, buffer->bytes);
	hier->by_leaders = true;
	hier->layout = hier->bytes;
	add(hier, PHASE_PACK, is_root && hier->owns_work);
	add(hier, PHASE_NODE_FROM_ROOT, near && has_local_peers(member, hier));
	add_pattern(member, hier, hier_broadcast_pattern(member, hier->bytes));
	add(hier, PHASE_NODE_FROM_LEADER, !near && has_local_peers(member, hier));
	add(hier, PHASE_UNPACK, !is_root);
}

static enum pattern_kind reduction_pattern(const struct collective *collective,
					   const struct hier *hier)
{
	if (hier->kind == PAMI_XFER_REDUCE)
		return PATTERN_REDUCE;
	if (collective->reduction.prefix)
		return collective->reduction.prefix == PREFIX_INCLUSIVE ? PATTERN_SCAN :
									  PATTERN_EXCLUSIVE_SCAN;
	return hier->bytes >= LARGE_BYTES ? PATTERN_HALVING : PATTERN_DOUBLING;
}

/* Reducing node by node keeps member order only if each node's ranks are consecutive. */
static void build_reduction(const struct member *member, struct collective *collective,
			    struct hier *hier)
{
	const struct coll_reduction *reduction = &collective->reduction;
	const struct nodes *nodes = member->geometry->nodes;
	bool wants_all = !reduction->scatter_counts && reduction->end;
	bool hands_out = hier->kind != PAMI_XFER_REDUCE ||
			 (is_on_our_node(member, hier->root) &&
			  hier->root != nodes->leaders[nodes->own]);

	find_work(hier, wants_all ? &collective->receive : NULL, collective->send.bytes);
	hier->reduces = true;
	hier->by_leaders = nodes->consecutive && !reduction->prefix;
	add(hier, PHASE_PACK, true);
	add(hier, PHASE_NODE_REDUCE, has_local_peers(member, hier));
	if (add_pattern(member, hier, reduction_pattern(collective, hier)))
		hier->incoming = schedule_alloc(&hier->sched, hier->bytes);
	add(hier, PHASE_NODE_FROM_LEADER, hands_out && has_local_peers(member, hier));
	add(hier, PHASE_UNPACK, reduction->start < reduction->end);
}

static bool lay_out_blocks(const struct member *member, const struct coll_buffer *blocks,
			   struct hier *hier)
{
	hier->offsets = schedule_alloc(&hier->sched,
				       (2 * (size_t)member->size + 1) * sizeof(size_t));
	if (!hier->offsets)
		return false;
	hier->offsets[0] = 0;
	hier->counts = hier->offsets + member->size + 1;
	for (uint32_t rank = 0; rank < member->size; rank++) {
		hier->counts[rank] = block_at(blocks, rank).bytes;
		hier->offsets[rank + 1] = hier->offsets[rank] + hier->counts[rank];
	}
	return true;
}

static void build_allgather(const struct member *member, const struct collective *collective,
			    struct hier *hier)
{
	bool leads = !member_on_node(member)->rank, compares;

	if (!lay_out_blocks(member, &collective->receive, hier))
		return;
	find_work(hier, &collective->receive, hier->offsets[member->size]);
	hier->by_leaders = member->geometry->nodes->consecutive;
	hier_guess_layout(member, collective, hier);
	compares = has_local_peers(member, hier) && lengths_may_differ(member);
	add(hier, PHASE_PACK, true);
	add(hier, PHASE_PUBLISH_LAYOUT, compares && !leads);
	add(hier, PHASE_NODE_GATHER, has_local_peers(member, hier));
	add(hier, PHASE_COMPARE_LAYOUTS, compares && leads);
	add_pattern(member, hier, PATTERN_ALLGATHER);
	add(hier, PHASE_PUBLISH_LAYOUT, compares && leads);
	add(hier, PHASE_NODE_FROM_LEADER, has_local_peers(member, hier));
	add(hier, PHASE_COMPARE_LAYOUTS, compares && !leads);
	add(hier, PHASE_UNPACK, true);
}

/* One buffer may be both sides: a gather reads its own block first; a scatter writes it last. */
static void build_pairs(const struct member *member, const struct collective *collective,
			struct hier *hier)
{
	const struct coll_buffer *send = &collective->send, *receive = &collective->receive;
	bool has_both = send->type && receive->type, gathers = collective->movement.gather;
	bool in_place = has_both && send->base == receive->base && send->kind != BLOCKS_ONE &&
			receive->kind != BLOCKS_ONE;

	if (in_place && lay_out_blocks(member, send, hier))
		find_work(hier, NULL, hier->offsets[member->size]);
	add(hier, PHASE_PACK, in_place);
	add(hier, PHASE_OWN_BLOCK, has_both && gathers);
	add(hier, PHASE_PAIRS, true);
	add(hier, PHASE_OWN_BLOCK, has_both && !gathers);
}

static void build_movement(const struct member *member, struct collective *collective,
			   struct hier *hier)
{
	const struct coll_movement *movement = &collective->movement;

	if (movement->broadcast)
		build_broadcast(member, collective, hier);
	else if (movement->personalised || movement->gather)
		build_pairs(member, collective, hier);
	else
		build_allgather(member, collective, hier);
	if (!hier->sched.is_cancelled && !movement_save_source(member, collective))
		schedule_cancel(&hier->sched);
}

static size_t agreed_bytes(const struct member *member, const struct collective *collective,
			   bool reduces)
{
	if (!reduces && (collective->movement.varied || lengths_may_differ(member)))
		return 0;
	return collective->send.type ? collective->send.bytes : collective->receive.bytes;
}

pami_result_t hier_prepare(const struct context *context, struct member *member,
			   struct collective *collective, const struct algorithm *algorithm,
			   const pami_collective_t *call)
{
	bool barrier = algorithm->kind == PAMI_XFER_BARRIER,
	     reduces = is_reduction(algorithm->kind);
	pami_data_function op = NULL;
	uint32_t detail = 0;
	struct hier *hier;

	if (!barrier &&
	    !(reduces ?
		      reduction_read_call(member, collective, algorithm->kind, call, &op, &detail) :
		      movement_read_call(member, collective, algorithm->kind, call, &detail)))
		return PAMI_INVAL;
	collective->signature = signature_of(
		algorithm, barrier ? 0 : agreed_bytes(member, collective, reduces), detail);
	hier = (struct hier *)schedule_new(sizeof(*hier));
	if (!hier)
		return refuse(PAMI_ENOMEM, COLLECTIVE_CALL, "out of memory");
	hier->member = member;
	hier->kind = algorithm->kind;
	hier->variant = algorithm->variant;
	hier->op = op;
	hier->root = algorithm->kind == PAMI_XFER_SCAN ? 0 : detail;
	if (barrier)
		build_barrier(member, hier);
	else
		(reduces ? build_reduction : build_movement)(member, collective, hier);
	if (!hier->sched.is_cancelled) {
		collective->hier = hier;
		collective->truncated = !barrier && !reduces && collective->movement.cuts_own_block;
		nodes_count_call(member, context);
		return PAMI_SUCCESS;
	}
	schedule_free(&hier->sched);
	return refuse(PAMI_ENOMEM, COLLECTIVE_CALL, "out of memory for its buffers");
}
