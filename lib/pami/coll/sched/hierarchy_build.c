// SPDX-License-Identifier: MIT
/* Chooses the phases of a wide collective, and gets all the memory that they need. */
#include <stdlib.h>

#include "lib/pami/coll/lengths.h"
#include "lib/pami/coll/sched/hierarchy.h"

/* From here on a schedule should save bandwidth, not rounds. */
#define LARGE_BYTES (128 << 10)

void wide_free(struct wide *wide)
{
	free(wide->owned);
	free(wide->incoming);
	free(wide->offsets);
	free(wide);
}

static void add(struct wide *wide, enum phase phase, bool wanted)
{
	if (wanted)
		wide->phases[strlen((const char *)wide->phases)] = phase;
}

static bool has_neighbours(const struct seat *seat, const struct wide *wide)
{
	return wide->by_leaders && seat->geometry->nodes->local->members.size > 1;
}

static bool is_on_our_node(const struct seat *seat, uint32_t rank)
{
	return mu_is_neighbour(members_task(&seat->geometry->members, rank));
}

/* Returns whether we take part. */
static bool add_schedule(const struct seat *seat, struct wide *wide, enum schedule_kind kind)
{
	const struct nodes *nodes = seat->geometry->nodes;
	bool plays = !wide->by_leaders || seat->rank == nodes->leaders[nodes->own];

	wide->schedule = wide->by_leaders ?
				 (struct schedule){ kind, nodes->count,
						    nodes_find(seat->geometry, wide->root) } :
				 (struct schedule){ kind, seat->size, wide->root };
	add(wide, PHASE_SCHEDULE, plays);
	return plays;
}

/* The program's buffer if it is given and flat, or else one of our own. */
static bool find_work(struct wide *wide, const struct blocks *buffer, size_t bytes)
{
	wide->bytes = bytes;
	if (buffer && buffer->type && !buffer->type->shape && buffer->kind <= BLOCKS_EVEN) {
		wide->work = pointer_to(blocks_view(buffer, 0).base);
		return true;
	}
	wide->owned = malloc(bytes + 1);
	wide->work = wide->owned;
	return wide->owned;
}

static bool plan_barrier(const struct seat *seat, struct wide *wide)
{
	wide->by_leaders = true;
	add(wide, PHASE_NODE_BARRIER, has_neighbours(seat, wide));
	add_schedule(seat, wide, SCHEDULE_BARRIER);
	add(wide, PHASE_NODE_BARRIER, has_neighbours(seat, wide));
	return true;
}

enum schedule_kind wide_broadcast_schedule(const struct seat *seat, size_t bytes)
{
	return bytes >= LARGE_BYTES && seat->geometry->nodes->count > 2 ? SCHEDULE_SPREAD :
									  SCHEDULE_BROADCAST;
}

static bool plan_broadcast(const struct seat *seat, const struct collective *collective,
			   struct wide *wide)
{
	bool is_root = seat->rank == wide->root, near = is_on_our_node(seat, wide->root);
	const struct blocks *buffer = is_root ? &collective->send : &collective->receive;

	if (!find_work(wide, buffer, buffer->bytes))
		return false;
	wide->by_leaders = true;
	wide->layout = wide->bytes;
	add(wide, PHASE_PACK, is_root && wide->owned);
	add(wide, PHASE_NODE_FROM_ROOT, near && has_neighbours(seat, wide));
	add_schedule(seat, wide, wide_broadcast_schedule(seat, wide->bytes));
	add(wide, PHASE_NODE_FROM_LEADER, !near && has_neighbours(seat, wide));
	add(wide, PHASE_UNPACK, !is_root);
	return true;
}

static enum schedule_kind reduction_schedule(const struct collective *collective,
					     const struct wide *wide)
{
	if (wide->kind == PAMI_XFER_REDUCE)
		return SCHEDULE_REDUCE;
	if (collective->reduction.prefix)
		return collective->reduction.prefix == PREFIX_INCLUSIVE ? SCHEDULE_SCAN :
									  SCHEDULE_EXCLUSIVE_SCAN;
	return wide->bytes >= LARGE_BYTES ? SCHEDULE_HALVING : SCHEDULE_DOUBLING;
}

/* Node by node is member order only where each node's members stand together. */
static bool plan_reduction(const struct seat *seat, const struct collective *collective,
			   struct wide *wide)
{
	const struct reduction *reduction = &collective->reduction;
	const struct nodes *nodes = seat->geometry->nodes;
	bool wants_all = !reduction->scatter_counts && reduction->end;
	bool hands_out = wide->kind != PAMI_XFER_REDUCE ||
			 (is_on_our_node(seat, wide->root) &&
			  wide->root != nodes->leaders[nodes->own]);

	if (!find_work(wide, wants_all ? &collective->receive : NULL, collective->send.bytes))
		return false;
	wide->reduces = true;
	wide->by_leaders = nodes->together && !reduction->prefix;
	add(wide, PHASE_PACK, true);
	add(wide, PHASE_NODE_REDUCE, has_neighbours(seat, wide));
	if (add_schedule(seat, wide, reduction_schedule(collective, wide))) {
		wide->incoming = malloc(wide->bytes + 1);
		if (!wide->incoming)
			return false;
	}
	add(wide, PHASE_NODE_FROM_LEADER, hands_out && has_neighbours(seat, wide));
	add(wide, PHASE_UNPACK, reduction->start < reduction->end);
	return true;
}

static bool lay_out_blocks(const struct seat *seat, const struct blocks *blocks, struct wide *wide)
{
	wide->offsets = calloc(2 * (size_t)seat->size + 1, sizeof(size_t));
	if (!wide->offsets)
		return false;
	wide->counts = wide->offsets + seat->size + 1;
	for (uint32_t rank = 0; rank < seat->size; rank++) {
		wide->counts[rank] = block_at(blocks, rank).bytes;
		wide->offsets[rank + 1] = wide->offsets[rank] + wide->counts[rank];
	}
	return true;
}

void wide_plan_allgather_pass(const struct seat *seat, struct wide *wide)
{
	bool compares = has_neighbours(seat, wide) && lengths_may_differ(seat);
	bool leads = !seat_on_node(seat)->rank, moves_blocks = wide->pass != PASS_LENGTHS;

	memset(wide->phases, PHASE_END, sizeof(wide->phases));
	add(wide, PHASE_PACK, moves_blocks);
	add(wide, PHASE_SHOW_LAYOUT, compares && !leads);
	add(wide, PHASE_NODE_GATHER, has_neighbours(seat, wide));
	add(wide, PHASE_COMPARE_LAYOUTS, compares && leads);
	add_schedule(seat, wide, SCHEDULE_ALLGATHER);
	add(wide, PHASE_SHOW_LAYOUT, compares && leads);
	add(wide, PHASE_NODE_FROM_LEADER, has_neighbours(seat, wide));
	add(wide, PHASE_COMPARE_LAYOUTS, compares && !leads);
	add(wide, PHASE_UNPACK, moves_blocks);
}

static bool plan_allgather(const struct seat *seat, const struct collective *collective,
			   struct wide *wide)
{
	if (!lay_out_blocks(seat, &collective->receive, wide) ||
	    !find_work(wide, &collective->receive, wide->offsets[seat->size]))
		return false;
	wide->by_leaders = seat->geometry->nodes->together;
	wide_guess_layout(seat, collective, wide);
	wide_plan_allgather_pass(seat, wide);
	return true;
}

/* One buffer may be both sides: a gather reads its own block first, and a scatter writes it last. */
static bool plan_pairs(const struct seat *seat, const struct collective *collective,
		       struct wide *wide)
{
	const struct blocks *send = &collective->send, *receive = &collective->receive;
	bool has_both = send->type && receive->type, gathers = collective->exchange.gather;
	bool in_place = has_both && send->base == receive->base && send->kind != BLOCKS_ONE &&
			receive->kind != BLOCKS_ONE;

	if (in_place &&
	    !(lay_out_blocks(seat, send, wide) && find_work(wide, NULL, wide->offsets[seat->size])))
		return false;
	add(wide, PHASE_PACK, in_place);
	add(wide, PHASE_OWN_BLOCK, has_both && gathers);
	add(wide, PHASE_PAIRS, true);
	add(wide, PHASE_OWN_BLOCK, has_both && !gathers);
	return true;
}

static bool plan_exchange(const struct seat *seat, struct collective *collective, struct wide *wide)
{
	const struct exchange *exchange = &collective->exchange;

	if (exchange->broadcast)
		return plan_broadcast(seat, collective, wide);
	if (exchange->dealt || exchange->gather ? !plan_pairs(seat, collective, wide) :
						  !plan_allgather(seat, collective, wide))
		return false;
	return exchange_save_source(seat, collective);
}

static size_t agreed_bytes(const struct seat *seat, const struct collective *collective,
			   bool reduces)
{
	if (!reduces && (collective->exchange.varied || lengths_may_differ(seat)))
		return 0;
	return collective->send.type ? collective->send.bytes : collective->receive.bytes;
}

pami_result_t wide_prepare(const struct context *context, struct seat *seat,
			   struct collective *collective, const struct algorithm *algorithm,
			   const pami_collective_t *call)
{
	bool barrier = algorithm->kind == PAMI_XFER_BARRIER,
	     reduces = is_reduction(algorithm->kind);
	pami_data_function op = NULL;
	uint32_t detail = 0;
	struct wide *wide;

	if (!barrier &&
	    !(reduces ? reduction_read_call(seat, collective, algorithm->kind, call, &op, &detail) :
			exchange_read_call(seat, collective, algorithm->kind, call, &detail)))
		return PAMI_INVAL;
	collective->signature = signature_of(algorithm,
					     barrier ? 0 : agreed_bytes(seat, collective, reduces),
					     detail);
	wide = calloc(1, sizeof(*wide));
	if (!wide)
		return refuse(PAMI_ENOMEM, COLLECTIVE_CALL, "out of memory");
	wide->kind = algorithm->kind;
	wide->variant = algorithm->variant;
	wide->op = op;
	wide->root = algorithm->kind == PAMI_XFER_SCAN ? 0 : detail;
	if (barrier ? plan_barrier(seat, wide) :
	    reduces ? plan_reduction(seat, collective, wide) :
		      plan_exchange(seat, collective, wide)) {
		collective->wide = wide;
		collective->truncated = !barrier && !reduces && collective->exchange.cuts_own_block;
		nodes_count_call(seat, context);
		return PAMI_SUCCESS;
	}
	wide_free(wide);
	return refuse(PAMI_ENOMEM, COLLECTIVE_CALL, "out of memory for its buffers");
}
