// SPDX-License-Identifier: MIT
/* Takes a wide collective through its phases. */
#include "lib/pami/coll/sched/hierarchy.h"

#include "lib/pami/coll/lengths.h"

/* Letters in flight at a time, when each block goes straight to its receiver. */
#define PAIRS_WINDOW 32

static struct block work_block(const struct wide *wide, size_t start, size_t end)
{
	return (struct block){ mu_view_after(mu_view_of(wide->work), start), end - start };
}

static struct block block_in_work(const struct wide *wide, uint32_t rank)
{
	return work_block(wide, wide->offsets[rank], wide->offsets[rank + 1]);
}

static void copy_block(struct block to, struct block from)
{
	mu_view_copy(to.view, from.view, min_size(to.bytes, from.bytes));
}

static void pack(const struct seat *seat, const struct collective *collective)
{
	const struct wide *wide = collective->wide;
	bool dealt = collective->send.kind != BLOCKS_ONE;
	struct ranks ranks = dealt ? everyone(seat) : only(seat->rank);

	for (uint32_t rank = ranks.first; rank < ranks.end; rank++)
		copy_block(wide->offsets ? block_in_work(wide, rank) :
					   work_block(wide, 0, wide->bytes),
			   block_at(&collective->send, rank));
}

static void unpack(const struct seat *seat, const struct collective *collective)
{
	const struct wide *wide = collective->wide;

	if (!wide->owned)
		return;
	for (uint32_t rank = 0; wide->offsets && rank < seat->size; rank++)
		copy_block(block_at(&collective->receive, rank), block_in_work(wide, rank));
	if (!wide->offsets)
		copy_block(block_at(&collective->receive, 0),
			   work_block(wide, wide->reduces ? collective->reduction.start : 0,
				      wide->bytes));
}

static struct block block_for(const struct collective *collective, uint32_t rank)
{
	return collective->wide->offsets ? block_in_work(collective->wide, rank) :
					   block_at(&collective->send, rank);
}

/* Returns whether all letters have been started. */
static bool go_on_with_pairs(struct seat *seat, struct collective *collective)
{
	struct wide *wide = collective->wide;

	for (; wide->round + 1 < seat->size; wide->round++) {
		uint32_t to = (seat->rank + wide->round + 1) % seat->size;
		uint32_t from = (seat->rank + seat->size - wide->round - 1) % seat->size;

		if (wide->pending >= PAIRS_WINDOW)
			return false;
		if (is_among(collective->exchange.from, from))
			mail_expect(seat, collective, from, block_at(&collective->receive, from),
				    collective->receive.type);
		if (is_among(collective->exchange.to, to))
			mail_send(seat, collective, to, block_for(collective, to),
				  collective->send.type);
	}
	return true;
}

/* A schedule's ranks are nodes, or members. */
static uint32_t member_for(const struct seat *seat, const struct wide *wide, uint32_t rank)
{
	const struct nodes *nodes = seat->geometry->nodes;

	if (!wide->by_leaders)
		return rank;
	return rank < nodes->count ? nodes->leaders[rank] : seat->size;
}

static size_t start_of_unit(const struct seat *seat, const struct collective *collective,
			    uint32_t unit)
{
	const struct wide *wide = collective->wide;
	size_t granule = wide->reduces ? collective->reduction.granule : 1;

	if (wide->offsets)
		return wide->offsets[member_for(seat, wide, unit)];
	return (size_t)((unsigned __int128)(wide->bytes / granule) * unit /
			schedule_units(&wide->schedule)) *
	       granule;
}

/* Units that wrap are two blocks. Returns how many. */
static int blocks_of(const struct seat *seat, const struct collective *collective,
		     struct units units, struct block blocks[2])
{
	const struct wide *wide = collective->wide;
	uint32_t all = schedule_units(&wide->schedule), end = units.first + units.count;

	blocks[0] = work_block(wide, start_of_unit(seat, collective, units.first),
			       start_of_unit(seat, collective, min_size(end, all)));
	if (end <= all)
		return 1;
	blocks[1] = work_block(wide, 0, start_of_unit(seat, collective, end - all));
	return 2;
}

static struct step step_of(const struct seat *seat, const struct wide *wide, uint32_t round)
{
	return schedule_step(&wide->schedule,
			     wide->by_leaders ? seat->geometry->nodes->own : seat->rank, round);
}

/* Both schedules bring the first letter from one sender in one round, and as one block. */
struct mu_view wide_redo_landing(const struct seat *seat, struct collective *collective)
{
	struct wide *wide = collective->wide;
	struct block blocks[2];

	wide->step = step_of(seat, wide, wide->round - 1);
	blocks_of(seat, collective, wide->step.received, blocks);
	return blocks[0].view;
}

static void start_round(struct seat *seat, struct collective *collective)
{
	struct wide *wide = collective->wide;
	const struct step *step = &wide->step;
	struct block blocks[2];
	int count;

	wide->step = step_of(seat, wide, wide->round++);
	count = step->to == SCHEDULE_NOBODY ? 0 : blocks_of(seat, collective, step->sent, blocks);
	for (int i = 0; i < count; i++)
		mail_send(seat, collective, member_for(seat, wide, step->to), blocks[i], NULL);
	count = step->from == SCHEDULE_NOBODY ? 0 :
						blocks_of(seat, collective, step->received, blocks);
	for (int i = 0; i < count; i++) {
		if (step->action != LAND_IN_PLACE)
			blocks[i].view = mu_view_of(wide->incoming);
		mail_expect(seat, collective, member_for(seat, wide, step->from), blocks[i],
			    byte_type());
	}
}

static void end_round(const struct seat *seat, struct collective *collective)
{
	const struct reduction *reduction = &collective->reduction;
	const struct wide *wide = collective->wide;
	enum landing_action action = wide->step.action;
	struct block blocks[2];
	void *ours;

	if (wide->step.from == SCHEDULE_NOBODY || action == LAND_IN_PLACE || seat->failure)
		return;
	blocks_of(seat, collective, wide->step.received, blocks);
	if (!blocks[0].bytes)
		return;
	ours = mu_view_start(&blocks[0].view);
	if (action == LAND_AFTER) {
		reduction->combine(ours, wide->incoming, blocks[0].bytes, reduction->cookie);
		return;
	}
	if (action == LAND_BEFORE)
		reduction->combine(wide->incoming, ours, blocks[0].bytes, reduction->cookie);
	memcpy(ours, wide->incoming, blocks[0].bytes);
}

/* Returns whether the schedule is complete. */
static bool go_on_with_schedule(struct seat *seat, struct collective *collective)
{
	struct wide *wide = collective->wide;

	while (!wide->pending) {
		if (wide->round)
			end_round(seat, collective);
		if (wide->round == schedule_rounds(&wide->schedule))
			return true;
		start_round(seat, collective);
	}
	return false;
}

static void node_done(pami_context_t context, void *cookie, pami_result_t result)
{
	struct seat *seat = cookie;

	first_collective(seat)->wide->pending--;
	if (result != PAMI_SUCCESS && result != SOFTMU_TRUNCATED) /* see wide_compare_layouts() */
		wide_fail(seat, seat_on_node(seat)->failure);
}

bool wide_make_room(struct collective *phase, size_t length)
{
	struct collective *whole = phase->done_fn == node_done ? first_collective(phase->cookie) :
								 NULL;

	if (!whole || whole->wide->kind != PAMI_XFER_BROADCAST)
		return true;
	if (!wide_follow_root(phase->cookie, whole, length))
		return false;
	phase->receive.base = address_of(whole->wide->work);
	phase->receive.bytes = length;
	return true;
}

static void start_on_node(struct seat *seat, struct wide *wide, pami_xfer_type_t kind,
			  pami_collective_t call)
{
	struct geometry *local = seat->geometry->nodes->local;
	pami_xfer_t xfer = {
		.cb_done = node_done,
		.cookie = seat,
		.algorithm = (uintptr_t)&local->algorithms[kind][wide->variant],
		.cmd = call,
	};

	if (!seat->failure && PAMI_Collective(seat->context, &xfer) == PAMI_SUCCESS)
		wide->pending++;
	else
		wide_fail(seat, FAILURE_MEMORY);
}

static pami_endpoint_t leader_of(const struct seat *seat)
{
	return members_endpoint(&seat->geometry->nodes->local->members, 0);
}

static void broadcast_on_node(struct seat *seat, struct wide *wide, pami_endpoint_t root)
{
	pami_broadcast_t call = { root, (char *)wide->work, PAMI_TYPE_BYTE, wide->bytes };

	start_on_node(seat, wide, PAMI_XFER_BROADCAST,
		      (pami_collective_t){ .xfer_broadcast = call });
}

/* The work buffer is packed, so all that is left of the program's type is its element or its atom. */
static void reduce_on_node(struct seat *seat, struct collective *collective)
{
	size_t granule = collective->reduction.granule, count = collective->wide->bytes / granule;
	pami_type_t atoms = NULL, type = (pami_type_t)collective->send.type->element;
	struct wide *wide = collective->wide;
	char *work = (char *)wide->work;

	if (collective->send.type->element->size != granule ||
	    collective->send.type->element == &mixed_element) {
		if (PAMI_Type_create(&atoms) ||
		    PAMI_Type_add_simple(atoms, granule, 0, 1, granule) ||
		    PAMI_Type_complete(atoms, granule))
			wide_fail(seat, FAILURE_MEMORY);
		type = atoms;
	}
	start_on_node(seat, wide, PAMI_XFER_REDUCE,
		      (pami_collective_t){ .xfer_reduce = { leader_of(seat), work, type, count,
							    work, type, count, wide->op,
							    collective->reduction.cookie, 0 } });
	if (atoms)
		PAMI_Type_destroy(&atoms);
}

static void gather_on_node(struct seat *seat, struct wide *wide)
{
	uint32_t first = seat->geometry->nodes->leaders[seat->geometry->nodes->own];
	pami_gatherv_t call = {
		.root = leader_of(seat),
		.sndbuf = (char *)wide->work + wide->offsets[seat->rank],
		.stype = PAMI_TYPE_BYTE,
		.stypecount = wide->counts[seat->rank],
		.rcvbuf = (char *)wide->work,
		.rtype = PAMI_TYPE_BYTE,
		.rtypecounts = wide->counts + first,
		.rdispls = wide->offsets + first,
	};

	start_on_node(seat, wide, PAMI_XFER_GATHERV, (pami_collective_t){ .xfer_gatherv = call });
}

/* The phases that are one step. */
static void start_phase(struct seat *seat, struct collective *collective, enum phase phase)
{
	struct wide *wide = collective->wide;

	if (phase == PHASE_PACK)
		pack(seat, collective);
	else if (phase == PHASE_UNPACK)
		unpack(seat, collective);
	else if (phase == PHASE_SHOW_LAYOUT)
		wide_show_layout(seat, wide);
	else if (phase == PHASE_COMPARE_LAYOUTS)
		wide_compare_layouts(seat, wide);
	else if (phase == PHASE_OWN_BLOCK)
		copy_block(block_at(&collective->receive, seat->rank),
			   block_for(collective, seat->rank));
	else if (phase == PHASE_NODE_BARRIER)
		start_on_node(seat, wide, PAMI_XFER_BARRIER,
			      (pami_collective_t){ .xfer_barrier = {} });
	else if (phase == PHASE_NODE_FROM_ROOT)
		broadcast_on_node(seat, wide,
				  members_endpoint(&seat->geometry->members, wide->root));
	else if (phase == PHASE_NODE_FROM_LEADER)
		broadcast_on_node(seat, wide, leader_of(seat));
	else if (phase == PHASE_NODE_REDUCE)
		reduce_on_node(seat, collective);
	else
		gather_on_node(seat, wide);
}

/* Nothing that we wait for matters any more, and our neighbours must not wait for us. */
static void take_failure(struct seat *seat, struct wide *wide)
{
	wide->cancelled = true;
	/* We may not know the root's length, so the news takes the schedule that has every letter. */
	if (wide->kind == PAMI_XFER_BROADCAST && lengths_may_differ(seat))
		wide->schedule.kind = wide_broadcast_schedule(seat, SIZE_MAX);
	WRITE_ONCE(seat->failed_on, seat->context);
	mail_cancel(seat->context, seat->geometry);
	seat_withdraw(seat_on_node(seat), seat->context, seat->failure);
	mu_subject_review(seat->context->unit.domain, &seat->geometry->nodes->subject);
}

static bool go_on(struct seat *seat, struct collective *collective, enum phase phase)
{
	struct wide *wide = collective->wide;

	if (wide->pending && !wide->round)
		return false;
	if (phase == PHASE_PAIRS)
		return go_on_with_pairs(seat, collective);
	if (phase == PHASE_SCHEDULE)
		return go_on_with_schedule(seat, collective);
	if (!seat->failure)
		start_phase(seat, collective, phase);
	return true;
}

bool wide_advance(struct seat *seat, struct collective *collective)
{
	struct wide *wide = collective->wide;
	uint32_t phase = wide->phase, round = wide->round, pass = wide->pass;

	if (!nodes_instance(seat->geometry->nodes))
		return false;
	wide_fail(seat, seat->geometry->nodes->failure);
	for (;;) {
		if (seat->failure && !wide->cancelled)
			take_failure(seat, wide);
		if (wide->phases[wide->phase] != PHASE_END &&
		    go_on(seat, collective, wide->phases[wide->phase])) {
			wide->phase++;
			wide->round = 0;
		} else if (wide_is_over(wide) && wide_start_next_pass(seat, collective)) {
			wide->phase = 0;
		} else if (!seat->failure || wide->cancelled) {
			return phase != wide->phase || round != wide->round || pass != wide->pass;
		}
	}
}

static bool needs_every_member(const struct wide *wide)
{
	enum schedule_kind kind = wide->schedule.kind;

	return wide->schedule.size && (kind == SCHEDULE_BARRIER || kind == SCHEDULE_ALLGATHER ||
				       kind == SCHEDULE_DOUBLING || kind == SCHEDULE_HALVING);
}

/* Returns its task plus 1, or 0. */
static uint32_t departed_member(const struct seat *seat)
{
	int lost = -1;

	for (uint32_t rank = 0; rank < seat->size; rank++) {
		uint32_t task = members_task(&seat->geometry->members, rank);

		if (mu_presence(seat->context->unit.domain, task) == MU_LEFT &&
		    is_more_to_blame(task, lost))
			lost = (int)task;
	}
	return lost + 1;
}

/*
 * A member may depart right after its last collective, so a departure alone fails none. But if the
 * collective needs every member, nobody has finished it while some member has yet to start it. We
 * look for such a member on our node here, and mail_check_senders() asks the nodes that we wait for.
 */
static void check_departures(struct seat *seat, struct wide *wide)
{
	struct seat *local = seat_on_node(seat);

	if (seat->failure || wide->departures_seen == seat->context->departures_seen ||
	    !needs_every_member(wide))
		return;
	wide->departures_seen = seat->context->departures_seen;
	wide->departed = departed_member(seat);
	if (!wide->departed || !nodes_is_behind(seat->geometry->nodes, seat->nr_done))
		return;
	/* A late neighbour may yet write to the buffers of a direct collective. */
	if (!local->queued.first)
		wide_fail(seat, wide->departed);
	else if (!local->failure && !direct_is_exposed(first_collective(local)))
		seat_give_up(local, wide->departed);
}

bool wide_check_members(struct context *context)
{
	bool due = false;

	for (struct seat *seat = context->seats; seat; seat = seat->next) {
		if (seat->pages)
			continue;
		check_departures(seat, first_collective(seat)->wide);
		due |= mail_check_receivers(first_collective(seat)->wide);
		/* The creation may end on another context, which does not wake this one. */
		due |= seat->failure || !nodes_instance(seat->geometry->nodes);
	}
	return mail_check_senders(context) || due;
}
