// SPDX-License-Identifier: MIT
/*
 * Every kind is a set of pieces, each from one member to another. A member that sends different
 * pieces has a send slot for each member, and one that keeps pieces apart has a receive slot for
 * each. A reduction folds them into one slot.
 */
#include "selftests/support/collective_model.h"

#include "selftests/support/waiting.h"

enum { MAX_IN_FLIGHT = 12 };

enum {
	FROM_ROOT = 1,
	TO_ROOT = 2,
	SEND_SLOTS = 4,
	RECEIVE_SLOTS = 8,
	VECTOR = 16,
	REDUCES = 32,

	SCATTERS = FROM_ROOT | SEND_SLOTS,
	GATHERS = TO_ROOT | RECEIVE_SLOTS,
	EXCHANGES = SEND_SLOTS | RECEIVE_SLOTS,
};

static const unsigned int traits[NR_CALLED_KINDS] = {
	[PAMI_XFER_BROADCAST] = FROM_ROOT,
	[PAMI_XFER_ALLREDUCE] = REDUCES,
	[PAMI_XFER_REDUCE] = REDUCES | TO_ROOT,
	[PAMI_XFER_ALLGATHER] = RECEIVE_SLOTS,
	[PAMI_XFER_ALLGATHERV] = RECEIVE_SLOTS | VECTOR,
	[PAMI_XFER_ALLGATHERV_INT] = RECEIVE_SLOTS | VECTOR,
	[PAMI_XFER_SCATTER] = SCATTERS,
	[PAMI_XFER_SCATTERV] = SCATTERS | VECTOR,
	[PAMI_XFER_SCATTERV_INT] = SCATTERS | VECTOR,
	[PAMI_XFER_GATHER] = GATHERS,
	[PAMI_XFER_GATHERV] = GATHERS | VECTOR,
	[PAMI_XFER_GATHERV_INT] = GATHERS | VECTOR,
	[PAMI_XFER_ALLTOALL] = EXCHANGES,
	[PAMI_XFER_ALLTOALLV] = EXCHANGES | VECTOR,
	[PAMI_XFER_ALLTOALLV_INT] = EXCHANGES | VECTOR,
	[PAMI_XFER_SCAN] = REDUCES,
	[PAMI_XFER_REDUCE_SCATTER] = REDUCES | SEND_SLOTS | VECTOR,
};

static bool is(const struct call *call, unsigned int wanted)
{
	return (traits[call->plan.kind] & wanted) == wanted;
}

static size_t piece_bytes(const struct call *call, size_t from, size_t to)
{
	size_t row = is(call, RECEIVE_SLOTS) ? from : 0, column = is(call, SEND_SLOTS) ? to : 0;
	bool mirrored = call->symmetric && row > column;
	struct rng rng = { call->plan.seed + (mirrored ? column << 8 | row : row << 8 | column) };

	if (!is(call, VECTOR) || call->plan.even || !rng_below(&rng, 3))
		return call->plan.bytes;
	if (!rng_below(&rng, 3))
		return 0;
	return rng_below(&rng, call->plan.bytes / call->grain + 1) * call->grain;
}

static void fill_piece(const struct call *call, void *packed, size_t from, size_t to)
{
	call->element->fill(packed, piece_bytes(call, from, to),
			    call->plan.seed ^ (from << 8 | (is(call, SEND_SLOTS) ? to : 0)));
}

static void make_side(struct call *call, struct call_side *side)
{
	struct team *team = call->team;
	bool sends = side == &call->send;

	side->nr_slots = is(call, sends ? SEND_SLOTS : RECEIVE_SLOTS) ? team->size : 1;
	side->shape = random_shape(&team->own, call->element, call->grain,
				   call->plan.plain || rng_below(&team->own, 2));
	CHECK(side->shape.size);
	for (size_t slot = 0; slot < side->nr_slots; slot++)
		side->counts[slot] = (sends ? piece_bytes(call, team->rank, slot) :
					      piece_bytes(call, slot, team->rank)) /
				     side->shape.size;
	side_arrange(side, &team->own,
		     is(call, VECTOR | (sends ? SEND_SLOTS : RECEIVE_SLOTS)) &&
			     !is(call, REDUCES) && rng_below(&team->own, 4));
	side_allocate(side, &team->own, call->plan.memory, &team->kept[sends]);
}

static void make_shared_sides(struct call *call)
{
	struct call_side *send = &call->send, *receive = &call->receive;
	size_t rank = call->team->rank;

	if (is(call, EXCHANGES)) {
		make_side(call, receive);
		*send = *receive;
		send->memory = NULL;
		send->shape.derived = false;
	} else if (is(call, SEND_SLOTS)) {
		make_side(call, send);
		side_view(receive, send, is(call, REDUCES) ? 0 : rank, send->counts[rank]);
	} else {
		size_t slot = is(call, RECEIVE_SLOTS) ? rank : 0;

		make_side(call, receive);
		side_view(send, receive, slot, receive->counts[slot]);
	}
}

static void make_sides(struct call *call)
{
	bool root = call->team->rank == call->plan.root;
	bool sends = root || !is(call, FROM_ROOT), receives = root || !is(call, TO_ROOT);
	bool may_share;

	if (call->plan.kind == PAMI_XFER_BROADCAST)
		receives = !root;
	may_share = sends && receives && (call->symmetric || !is(call, EXCHANGES | VECTOR));
	if (may_share && rng_below(&call->team->own, 2)) {
		call->aliasing = rng_below(&call->team->own, 2) ? ALIASED : IN_PLACE;
		make_shared_sides(call);
		return;
	}
	if (sends)
		make_side(call, &call->send);
	if (receives)
		make_side(call, &call->receive);
}

static void fill_sides(struct call *call)
{
	size_t rank = call->team->rank, nr_folded = is(call, REDUCES) ? call->team->size : 0;
	char *packed = allocate(call->plan.bytes), *next = allocate(call->plan.bytes);

	if (call->plan.kind == PAMI_XFER_SCAN)
		nr_folded = rank + !call->exclusive;
	for (size_t slot = 0; slot < call->send.nr_slots; slot++) {
		fill_piece(call, packed, rank, slot);
		side_write(&call->send, slot, packed);
	}
	for (size_t slot = 0; slot < call->receive.nr_slots; slot++) {
		fill_piece(call, packed, is(call, FROM_ROOT) ? call->plan.root : slot, rank);
		for (size_t from = 1; from < nr_folded; from++) {
			fill_piece(call, next, from, rank);
			call->element->fold(packed, next, slot_bytes(&call->receive, slot));
		}
		side_expect(&call->receive, slot, packed);
	}
	free(packed);
	free(next);
}

static _Noreturn void fail_call(const struct call *call)
{
	const struct plan *plan = &call->plan;
	char text[512] = "";

	if (call->result != PAMI_SUCCESS)
		PAMI_Error_text(text, sizeof(text));
	fprintf(stderr, "failed in member %zu of %zu: result %d. %s\n", call->team->rank,
		call->team->size, call->result, text);
	fprintf(stderr, "kind %d, algorithm %zu, %zu bytes, root %zu, element %zu, aliasing %d\n",
		plan->kind, plan->algorithm, plan->bytes, plan->root, call->element->size,
		call->aliasing);
	exit(1);
}

static void check_success(struct call *call)
{
	struct team *team = call->team;

	for (size_t rank = 0; call->arrivals_due && rank < team->size; rank++)
		CHECK(mu_l2_load(&team->arrivals[rank]) >= call->arrivals_due);
	if (call->exclusive && team->rank == 0)
		side_excuse(&call->receive, 0);
	if (!side_is_right(&call->send) || !side_is_right(&call->receive))
		fail_call(call);
}

static void finish_call(pami_context_t context, void *cookie, pami_result_t result)
{
	struct call *call = cookie;

	CHECK(context == call->team->context && !call->team->initiating && !call->done);
	call->result = result;
	if (result == PAMI_SUCCESS)
		check_success(call);
	else if (call->team->error)
		check_error_says(call->team->error);
	else
		fail_call(call);
	side_free(&call->send);
	side_free(&call->receive);
	/* The arrays of counts are ours again too. */
	memset(&call->send, 0xff, sizeof(call->send));
	memset(&call->receive, 0xff, sizeof(call->receive));
	call->done = true;
}

static void prepare_call(struct call *call)
{
	struct rng common = { call->plan.seed };
	struct team *team = call->team;

	call->element = random_element(&common, call->plan.bytes);
	call->grain = call->element->size * (1 + rng_below(&common, 48));
	while (call->plan.bytes % call->grain)
		call->grain -= call->element->size;
	call->symmetric = is(call, EXCHANGES) && rng_below(&common, 2);
	call->exclusive = call->plan.kind == PAMI_XFER_SCAN && rng_below(&common, 2);
	if (call->plan.kind != PAMI_XFER_BARRIER) {
		make_sides(call);
		fill_sides(call);
	} else if (team->arrivals) {
		call->arrivals_due = mu_l2_load_increment(&team->arrivals[team->rank]) + 1;
	}
}

void call_start(struct call *call, struct team *team, struct plan plan)
{
	pami_xfer_t xfer;
	char before[sizeof(xfer)];

	*call = (struct call){ .team = team, .plan = plan };
	prepare_call(call);
	pattern_fill(&xfer, sizeof(xfer), rng_next(&team->own));
	xfer.cb_done = finish_call;
	xfer.cookie = call;
	xfer.algorithm = algorithm_at(team->geometry, plan.kind, plan.algorithm);
	call_describe(call, &xfer.cmd);
	memcpy(before, &xfer, sizeof(xfer));

	team->initiating = true;
	call->result = PAMI_Collective(team->context, &xfer);
	team->initiating = false;
	if (call->result != PAMI_SUCCESS)
		fail_call(call);
	CHECK(memcmp(before, (char *)&xfer, sizeof(xfer)) == 0);
	explicit_bzero(&xfer, sizeof(xfer));
	if (rng_below(&team->own, 2)) {
		shape_release(&call->send.shape);
		shape_release(&call->receive.shape);
	}
}

void call_wait(struct call *call)
{
	ADVANCEV_UNTIL(&call->team->context, 1, call->done);
}

void team_run(struct team *team, struct plan plan)
{
	struct call call;

	call_start(&call, team, plan);
	call_wait(&call);
}

struct plan plan_of(struct team *team, pami_xfer_type_t kind, size_t bytes)
{
	struct plan plan = { .kind = kind, .bytes = bytes };

	plan.algorithm = rng_below(&team->common, nr_algorithms(team->geometry, kind));
	plan.root = rng_below(&team->common, team->size);
	plan.plain = rng_below(&team->common, 2);
	plan.even = !rng_below(&team->common, 4);
	plan.seed = rng_next(&team->common);
	return plan;
}

struct plan random_plan(struct team *team, size_t max_bytes)
{
	pami_xfer_type_t kind = rng_below(&team->common, NR_CALLED_KINDS);
	size_t bytes = random_size(&team->common, max_bytes);
	size_t unit = (size_t[]){ 1, 8, 8, 24 }[rng_below(&team->common, 4)];

	return plan_of(team, kind, (bytes + unit - 1) / unit * unit);
}

/* Members advance at different moments, so that some run well ahead of others. */
void team_exercise(struct team *team, size_t count, size_t max_bytes)
{
	struct call *calls = allocate(MAX_IN_FLIGHT * sizeof(*calls));

	for (size_t batch; count; count -= batch) {
		batch = 1 + rng_below(&team->own, count < MAX_IN_FLIGHT ? count : MAX_IN_FLIGHT);
		for (size_t i = 0; i < batch; i++) {
			call_start(&calls[i], team, random_plan(team, max_bytes));
			if (rng_below(&team->own, 2))
				PAMI_Context_advance(team->context, 1);
		}
		for (size_t i = 0; i < batch; i++)
			call_wait(&calls[i]);
	}
	free(calls);
}
