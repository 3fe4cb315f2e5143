// SPDX-License-Identifier: MIT
/*
 * Reductions. Predefined operations are PAMI's. The program's own need whole instances of its type,
 * laid out as it knows them, so they go along trees of messages. Both keep rank order.
 *
 * The way depends on the operation and the bytes alone, which every rank sees alike.
 */
#include "lib/mpi/coll/reduction.h"

/* A blocking reduce-scatter of no more ranks has its counts on the stack. */
#define FEW_RANKS 256

#define SCRATCH_ALIGNMENT 64

static struct data instances_at(const struct reduction *reduction, const void *buffer)
{
	return data_in(buffer, reduction->count, reduction->type);
}

/* Where a buffer of .count instances may be said to start, which need not be inside the memory. */
static void *plan_scratch(struct plan *plan, const struct reduction *reduction)
{
	const struct datatype *type = reduction->type;
	__int128 last = (__int128)(reduction->count - 1) * type->extent;
	__int128 low = type->true_lb + (last < 0 ? last : 0);
	__int128 high = (last > 0 ? last : 0) + type->true_lb + type->true_extent;
	void *memory;

	/* Rounding keeps the alignment, and covers padding that a function may copy with a struct. */
	low &= -SCRATCH_ALIGNMENT;
	high = (high + SCRATCH_ALIGNMENT - 1) & -SCRATCH_ALIGNMENT;
	memory = plan_alloc(plan, high - low > PTRDIFF_MAX ? SIZE_MAX : (size_t)(high - low));
	return pointer_to(address_of(memory) - (uint64_t)low);
}

static size_t share_of(const struct reduction *reduction, int rank)
{
	return reduction->shares.items ? (size_t)count_at(reduction->shares, rank) :
					 reduction->target_count;
}

static size_t elements_in(const struct datatype *type, size_t count)
{
	return type->element == type ? count : count * (type->size / type->element->size);
}

/* Whether a buffer is nothing but elements in a row. PAMI would write to a pair's padding. */
static bool is_plain(const struct datatype *type)
{
	return type->dense && type->extent == type->size &&
	       type->element->extent == type->element->size;
}

/* @from and @to are arrays of elements. A reduce-scatter needs room for its @shares. */
static void fill_command(pami_collective_t *command, const struct reduction *reduction, char *from,
			 char *to, size_t *shares)
{
	size_t count = elements_in(reduction->type, reduction->count);
	const struct comm *comm = reduction->comm;
	const struct combiner *combiner = combiner_of(reduction->op, reduction->type->element);
	pami_data_function fn = combiner->function;
	pami_type_t type = combiner->element;

	if (reduction->kind == PAMI_XFER_ALLREDUCE) {
		command->xfer_allreduce = (pami_allreduce_t){ from,  type, count, to, type,
							      count, fn,   NULL,  0 };
	} else if (reduction->kind == PAMI_XFER_REDUCE) {
		pami_endpoint_t root = comm_endpoint(comm, reduction->root);

		command->xfer_reduce = (pami_reduce_t){ root, from,  type, count, to,
							type, count, fn,   NULL,  0 };
	} else if (reduction->kind == PAMI_XFER_SCAN) {
		command->xfer_scan = (pami_scan_t){ from, type, count,
						    to,	  type, count,
						    fn,	  NULL, reduction->exclusive };
	} else {
		for (int rank = 0; shares && rank < comm->size; rank++)
			shares[rank] = elements_in(reduction->type, share_of(reduction, rank));
		command->xfer_reduce_scatter =
			(pami_reduce_scatter_t){ from, type, count, to, type, shares, fn, NULL, 0 };
	}
}

static void fill_plain_command(pami_collective_t *command, const struct reduction *reduction,
			       size_t *shares)
{
	MPI_Aint start = reduction->type->true_lb;

	fill_command(command, reduction, pointer_to(address_of(reduction->source) + start),
		     pointer_to(address_of(reduction->target) + start), shares);
}

static void plan_predefined(struct plan *plan, const struct reduction *reduction)
{
	struct datatype *type = reduction->type, *element = type->element;
	size_t count = elements_in(type, reduction->count), *shares = NULL;
	pami_collective_t command;
	char *elements;

	if (reduction->kind == PAMI_XFER_REDUCE_SCATTER)
		shares = plan_alloc(plan, reduction->comm->size * sizeof(*shares));
	if (is_plain(type)) {
		fill_plain_command(&command, reduction, shares);
		plan_collective(plan, reduction->kind, &command);
		return;
	}
	elements = plan_alloc(plan, count * element->extent);
	fill_command(&command, reduction, elements, elements, shares);
	plan_copy(plan, data_in(elements, count, element),
		  instances_at(reduction, reduction->source));
	plan_collective(plan, reduction->kind, &command);
	if (reduction->target_count)
		plan_copy(plan, data_in(reduction->target, reduction->target_count, type),
			  data_in(elements, elements_in(type, reduction->target_count), element));
}

struct application {
	struct op *op;
	const void *in;
	void *inout;
	size_t count;
	struct datatype *type;
};

static int apply(void *argument)
{
	const struct application *what = argument;

	return op_apply(what->op, what->in, what->inout, what->count, what->type);
}

/* @later = @earlier op @later */
static void plan_apply(struct plan *plan, const struct reduction *reduction, const void *earlier,
		       void *later)
{
	struct application what = { reduction->op, earlier, later, reduction->count,
				    reduction->type };

	plan_call(plan, apply, &what, sizeof(what));
}

static void plan_move(struct plan *plan, const struct reduction *reduction, void *to,
		      const void *from)
{
	if (to != from)
		plan_copy(plan, instances_at(reduction, to), instances_at(reduction, from));
}

/* Who has the result for the @width ranks from @first on. */
static int holder_of(int first, int width, int root)
{
	return root >= first && root - first < width ? root : first;
}

/* Runs of ranks join with their neighbours, and double in width, until one run is left. */
static void plan_tree(struct plan *plan, const struct reduction *reduction)
{
	int rank = reduction->comm->rank, size = reduction->comm->size, root = reduction->root;
	void *sum = (void *)reduction->source, *incoming = NULL;
	bool has_scratch = false;

	for (int width = 1; width < size; width *= 2) {
		int other = (rank & -width) ^ width, peer = holder_of(other, width, root);

		if (other >= size)
			continue;
		if (holder_of(rank & -(2 * width), 2 * width, root) != rank) {
			plan_send(plan, SIDE_LOCAL, peer, 0, instances_at(reduction, sum));
			return;
		}
		if (!has_scratch) {
			has_scratch = true;
			sum = plan_scratch(plan, reduction);
			incoming = plan_scratch(plan, reduction);
			plan_move(plan, reduction, sum, reduction->source);
		}
		plan_receive(plan, SIDE_LOCAL, peer, 0, instances_at(reduction, incoming));
		if (peer > rank) {
			void *earlier = sum;

			sum = incoming;
			incoming = earlier;
		}
		plan_apply(plan, reduction, incoming, sum);
	}
	plan_move(plan, reduction, reduction->target, sum);
}

/* Sends @from to the rank @distance above, and receives @to from the one as far below. */
static void plan_shift(struct plan *plan, const struct reduction *reduction, void *to,
		       const void *from, int distance)
{
	int rank = reduction->comm->rank;

	if (rank >= distance)
		plan_receive(plan, SIDE_LOCAL, rank - distance, 0, instances_at(reduction, to));
	if (rank + distance < reduction->comm->size)
		plan_send(plan, SIDE_LOCAL, rank + distance, 0, instances_at(reduction, from));
}

/* Each round doubles the run of ranks that a sum covers. An exclusive scan then moves them up. */
static void plan_scan(struct plan *plan, const struct reduction *reduction)
{
	void *sum = reduction->exclusive ? plan_scratch(plan, reduction) : reduction->target;
	void *incoming = plan_scratch(plan, reduction);

	plan_move(plan, reduction, sum, reduction->source);
	for (int distance = 1; distance < reduction->comm->size; distance *= 2) {
		plan_shift(plan, reduction, incoming, sum, distance);
		if (reduction->comm->rank >= distance)
			plan_apply(plan, reduction, incoming, sum);
	}
	if (reduction->exclusive)
		plan_shift(plan, reduction, reduction->target, sum, 1);
}

/* Reduces all of the local group's data into the leader's @result. */
static void plan_to_leader(struct plan *plan, const struct reduction *reduction, void *result)
{
	struct reduction part = *reduction;

	part.kind = PAMI_XFER_REDUCE;
	part.root = LEADER;
	part.target = result;
	part.target_count = part.comm->rank == LEADER ? part.count : 0;
	if (part.op->named)
		plan_predefined(plan, &part);
	else
		plan_tree(plan, &part);
}

static void plan_scatter(struct plan *plan, const struct reduction *reduction, void *result)
{
	const struct comm *comm = reduction->comm;
	size_t *counts = plan_alloc(plan, 2 * sizeof(*counts) * comm->size), *starts;
	pami_type_t layout = reduction->type->layout;
	pami_collective_t command;

	if (!counts)
		return;
	starts = counts + comm->size;
	for (int rank = 0; rank < comm->size; rank++) {
		counts[rank] = share_of(reduction, rank);
		starts[rank] = rank ? starts[rank - 1] + counts[rank - 1] : 0;
	}
	command.xfer_scatterv = (pami_scatterv_t){ comm_endpoint(comm, LEADER),
						   result,
						   layout,
						   counts,
						   starts,
						   reduction->target,
						   layout,
						   reduction->target_count };
	plan_collective(plan, PAMI_XFER_SCATTERV, &command);
}

/* An allreduce or a reduce-scatter. Between groups, the leaders swap what they hand out. */
static void plan_through_leader(struct plan *plan, const struct reduction *reduction)
{
	struct comm *comm = reduction->comm;
	bool leads = comm->rank == LEADER, scatters = reduction->kind == PAMI_XFER_REDUCE_SCATTER;
	void *result = leads && scatters ? plan_scratch(plan, reduction) : reduction->target;

	if (leads && comm->is_inter) {
		void *ours = plan_scratch(plan, reduction);

		plan_to_leader(plan, reduction, ours);
		plan_receive(plan, SIDE_REMOTE, LEADER, 0, instances_at(reduction, result));
		plan_send(plan, SIDE_REMOTE, LEADER, 0, instances_at(reduction, ours));
	} else {
		plan_to_leader(plan, reduction, result);
	}
	if (scatters)
		plan_scatter(plan, reduction, result);
	else
		plan_broadcast_data(plan, comm, instances_at(reduction, result), LEADER);
}

static void plan_to_remote_root(struct plan *plan, const struct reduction *reduction)
{
	if (reduction->root == MPI_ROOT) {
		plan_receive(plan, SIDE_REMOTE, LEADER, 0,
			     instances_at(reduction, reduction->target));
	} else if (reduction->comm->rank == LEADER) {
		void *result = plan_scratch(plan, reduction);

		plan_to_leader(plan, reduction, result);
		plan_send(plan, SIDE_REMOTE, reduction->root, 0, instances_at(reduction, result));
	} else {
		plan_to_leader(plan, reduction, NULL);
	}
}

static void drop_op(void *op)
{
	op_drop(op);
}

static void plan_reduction(struct plan *plan, const struct reduction *reduction)
{
	bool is_inter = reduction->comm->is_inter;

	plan_hold(plan, reduction->type);
	if (!reduction->op->named)
		plan_at_end(plan, drop_op, op_hold(reduction->op));
	if (reduction->op->named && !is_inter)
		plan_predefined(plan, reduction);
	else if (reduction->kind == PAMI_XFER_SCAN)
		plan_scan(plan, reduction);
	else if (reduction->kind != PAMI_XFER_REDUCE)
		plan_through_leader(plan, reduction);
	else if (is_inter)
		plan_to_remote_root(plan, reduction);
	else
		plan_tree(plan, reduction);
}

static bool needs_plan(const struct reduction *reduction)
{
	return reduction->comm->is_inter || !reduction->op->named || !is_plain(reduction->type) ||
	       (reduction->kind == PAMI_XFER_REDUCE_SCATTER && reduction->comm->size > FEW_RANKS);
}

int reduction_run(const struct reduction *reduction, struct request **request, const char *call)
{
	bool has_data = reduction->count && reduction->type->size;
	size_t shares[FEW_RANKS];
	struct plan *plan;
	pami_xfer_t xfer;

	if (!request && !has_data)
		return MPI_SUCCESS;
	if (!request && !needs_plan(reduction)) {
		fill_plain_command(&xfer.cmd, reduction, shares);
		return run_collective(reduction->comm, reduction->kind, &xfer, call);
	}
	plan = plan_create(reduction->comm);
	if (has_data)
		plan_reduction(plan, reduction);
	return plan_run(plan, request, call);
}
