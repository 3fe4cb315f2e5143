// SPDX-License-Identifier: MIT
/*
 * Every member draws the same operations, each with a dispatch id of its own, so a handler knows
 * all that it must be told.
 */
#include "selftests/support/am_collective_model.h"

#include "selftests/support/waiting.h"

enum { NR_KINDS = 4, PER_KIND = 3, NR_OPERATIONS = NR_KINDS * PER_KIND };

static struct operation {
	struct team *team;
	size_t dispatch, root, header_bytes, bytes;
	const struct element *element;
	uint64_t seed;
	char *headers;
	struct call_side whole; /* in the root's command */
	struct call_side part; /* what the handler supplies */
	pami_xfer_type_t kind;
	bool accumulates; /* the handler names a data function for what it receives */
	bool handled, done;
} operations[NR_OPERATIONS];

static bool is_root(const struct operation *operation)
{
	return operation->team->rank == operation->root;
}

static bool flows_to_root(const struct operation *operation)
{
	return operation->kind == PAMI_XFER_AMGATHER || operation->kind == PAMI_XFER_AMREDUCE;
}

/* How many headers, and slots, the root has. */
static size_t nr_shares(const struct operation *operation)
{
	bool each = operation->kind == PAMI_XFER_AMSCATTER || operation->kind == PAMI_XFER_AMGATHER;

	return each ? operation->team->size : 1;
}

static void fill_share(const struct operation *operation, void *packed, size_t rank)
{
	operation->element->fill(packed, operation->bytes,
				 operation->seed +
					 (operation->kind == PAMI_XFER_AMBROADCAST ? 0 : rank));
}

static void user_function(void *target, void *source, size_t bytes, void *cookie)
{
	const struct operation *operation = cookie;

	CHECK_EQ(bytes % operation->element->size, 0);
	operation->element->fold(target, source, bytes);
}

static pami_data_function function_of(const struct operation *operation)
{
	return operation->element->op ? *operation->element->op : user_function;
}

static void finish(pami_context_t context, void *cookie, pami_result_t result)
{
	struct operation *operation = cookie;

	CHECK_OK(result);
	CHECK(context == operation->team->context && !operation->team->initiating);
	CHECK(!operation->done);
	if (operation->kind == PAMI_XFER_AMREDUCE)
		side_excuse(&operation->part, 0);
	if (!side_is_right(&operation->whole) || !side_is_right(&operation->part)) {
		fprintf(stderr, "failed: kind %d, %zu bytes, root %zu of %zu\n", operation->kind,
			operation->bytes, operation->root, operation->team->size);
		exit(1);
	}
	side_free(&operation->whole);
	side_free(&operation->part);
	if (operation->headers)
		explicit_bzero(operation->headers, nr_shares(operation) * operation->header_bytes);
	free(operation->headers);
	operation->done = true;
}

static void supply(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		   size_t bytes, pami_endpoint_t origin, pami_geometry_t geometry,
		   pami_recv_t *recv)
{
	struct operation *operation = cookie;
	const struct team *team = operation->team;
	const struct call_side *part = &operation->part;

	CHECK(context == team->context && geometry == team->geometry && !team->initiating);
	CHECK(recv && part->nr_slots && !operation->handled);
	CHECK_EQ(origin, team->members[operation->root]);
	CHECK_EQ(bytes, operation->bytes);
	CHECK_EQ(header_bytes, operation->header_bytes);
	CHECK(pattern_matches(header, header_bytes,
			      ~operation->seed + team->rank % nr_shares(operation)));
	operation->handled = true;
	recv->cookie = operation;
	recv->local_fn = finish;
	recv->addr = part->base;
	recv->type = part->shape.type;
	recv->offset = part->displs[0] * part->shape.size;
	recv->data_fn = operation->accumulates ? function_of(operation) : PAMI_DATA_COPY;
	recv->data_cookie = operation;
}

static void supply_destination(pami_context_t context, void *cookie, const void *header,
			       size_t header_bytes, const void *data, size_t bytes,
			       pami_endpoint_t origin, pami_geometry_t geometry, pami_recv_t *recv)
{
	CHECK(!data);
	supply(context, cookie, header, header_bytes, bytes, origin, geometry, recv);
}

static void supply_operand(pami_context_t context, void *cookie, const void *header,
			   size_t header_bytes, size_t bytes, pami_endpoint_t origin,
			   pami_geometry_t geometry, pami_data_function *op, pami_recv_t *send)
{
	supply(context, cookie, header, header_bytes, bytes, origin, geometry, send);
	*op = function_of(cookie);
}

static void set_collective_handler(struct operation *operation)
{
	struct team *team = operation->team;
	pami_dispatch_callback_function handler = { .ambroadcast = supply_destination };

	if (operation->kind == PAMI_XFER_AMGATHER)
		handler.amgather = supply;
	else if (operation->kind == PAMI_XFER_AMREDUCE)
		handler.amreduce = supply_operand;
	CHECK_OK(PAMI_AMCollective_dispatch_set(team->context,
						algorithm_at(team->geometry, operation->kind, 0),
						operation->dispatch, handler, operation,
						(pami_collective_hint_t){ 0 }));
}

static void make_side(struct operation *operation, struct call_side *side, size_t nr_slots)
{
	struct rng *own = &operation->team->own;

	side->shape = random_shape(own, operation->element, operation->bytes, rng_below(own, 2));
	side->nr_slots = nr_slots;
	for (size_t slot = 0; slot < nr_slots; slot++)
		side->counts[slot] = operation->bytes / side->shape.size;
	/* A gap before the handler's slot becomes its offset. */
	side_arrange(side, own, side == &operation->part);
	side_allocate(side, own, ANY_MEMORY, NULL);
}

static void prepare_part(struct operation *operation, char *packed, char *other)
{
	make_side(operation, &operation->part, 1);
	fill_share(operation, packed, operation->team->rank);
	if (flows_to_root(operation)) {
		side_write(&operation->part, 0, packed);
		return;
	}
	operation->accumulates = !rng_below(&operation->team->own, 4);
	if (operation->accumulates) {
		operation->element->fill(other, operation->bytes, rng_next(&operation->team->own));
		side_write(&operation->part, 0, other);
		operation->element->fold(other, packed, operation->bytes);
	}
	side_expect(&operation->part, 0, operation->accumulates ? other : packed);
}

static void prepare_whole(struct operation *operation, char *packed, char *other)
{
	size_t nr_folded = operation->kind == PAMI_XFER_AMREDUCE ? operation->team->size : 0;

	make_side(operation, &operation->whole, nr_shares(operation));
	operation->headers = allocate(nr_shares(operation) * operation->header_bytes);
	for (size_t slot = 0; slot < nr_shares(operation); slot++) {
		pattern_fill(operation->headers + slot * operation->header_bytes,
			     operation->header_bytes, ~operation->seed + slot);
		fill_share(operation, packed, slot);
		for (size_t rank = 1; rank < nr_folded; rank++) {
			fill_share(operation, other, rank);
			operation->element->fold(packed, other, operation->bytes);
		}
		if (flows_to_root(operation))
			side_expect(&operation->whole, slot, packed);
		else
			side_write(&operation->whole, slot, packed);
	}
}

/* Headers run to beyond the immediate limit. */
static void prepare(struct operation *operation, struct team *team, size_t dispatch)
{
	struct rng *common = &team->common;
	size_t unit = (size_t[]){ 1, 8, 24 }[rng_below(common, 3)];
	char *packed, *other;

	*operation = (struct operation){ .team = team, .dispatch = dispatch };
	operation->kind = PAMI_XFER_AMBROADCAST + dispatch % NR_KINDS;
	operation->root = rng_below(common, team->size);
	operation->header_bytes = random_size(common, 16 * KIB);
	operation->bytes = random_size(common, (64 * KIB + scaled(512 * KIB)) / team->size / unit) *
			   unit;
	operation->element = random_element(common, operation->bytes);
	operation->seed = rng_next(common);
	packed = allocate(operation->bytes);
	other = allocate(operation->bytes);
	if (is_root(operation))
		prepare_whole(operation, packed, other);
	if (!is_root(operation) || operation->kind != PAMI_XFER_AMBROADCAST)
		prepare_part(operation, packed, other);
	free(packed);
	free(other);
}

/* Only a broadcast has a cb_done: in the others it is garbage, and a call of it would crash. */
static void start(struct operation *operation)
{
	size_t id = operation->dispatch, length = operation->header_bytes;
	size_t count = operation->whole.counts[0];
	pami_type_t type = operation->whole.shape.type;
	char *data = operation->whole.base, *headers = operation->headers;
	pami_xfer_t xfer;

	pattern_fill(&xfer, sizeof(xfer), operation->seed);
	xfer.algorithm = algorithm_at(operation->team->geometry, operation->kind, 0);
	if (operation->kind == PAMI_XFER_AMBROADCAST) {
		xfer.cmd.xfer_ambroadcast = (pami_ambroadcast_t){ id,	headers, length,
								  data, type,	 count };
		xfer.cb_done = finish;
		xfer.cookie = operation;
	} else if (operation->kind == PAMI_XFER_AMSCATTER) {
		xfer.cmd.xfer_amscatter =
			(pami_amscatter_t){ id, headers, length, data, type, count };
	} else if (operation->kind == PAMI_XFER_AMGATHER) {
		xfer.cmd.xfer_amgather =
			(pami_amgather_t){ id, headers, length, data, type, count };
	} else {
		xfer.cmd.xfer_amreduce = (pami_amreduce_t){ id,	  headers, length,    data,
							    type, count,   operation, 1 };
	}
	operation->team->initiating = true;
	CHECK_OK(PAMI_Collective(operation->team->context, &xfer));
	operation->team->initiating = false;
	explicit_bzero(&xfer, sizeof(xfer));
}

/* The barrier keeps a root from calling handlers that still expect the round before. */
void am_run_round(struct team *team, size_t first_id, bool late, void (*step)(void))
{
	for (size_t i = 0; i < NR_OPERATIONS; i++) {
		prepare(&operations[i], team, first_id + i);
		if (!late || is_root(&operations[i]))
			set_collective_handler(&operations[i]);
	}
	task_barrier();
	for (size_t i = 0; i < NR_OPERATIONS; i++) {
		if (is_root(&operations[i]))
			start(&operations[i]);
	}
	if (late) {
		task_barrier();
		task_linger();
	}
	for (size_t i = 0; late && i < NR_OPERATIONS; i++) {
		if (!is_root(&operations[i]))
			set_collective_handler(&operations[i]);
		PAMI_Context_advance(team->context, 1);
	}
	for (size_t i = 0; i < NR_OPERATIONS; i++)
		STEP_UNTIL(step, operations[i].done);
}
