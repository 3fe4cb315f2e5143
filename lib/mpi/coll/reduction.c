// SPDX-License-Identifier: MIT
/*
 * Reductions. PAMI does the predefined operations. A user-defined operation needs whole instances
 * of its type in their own layout, so it runs over messages, or on all ranks' data after an
 * allgather. Since it may have to wait for the program, a non-blocking one takes no turn in the
 * geometry, which would hold up others. All keep rank order.
 *
 * The algorithm depends only on the operation and the byte count, which are equal in all ranks.
 */
#include "lib/mpi/coll/reduction.h"

#include "lib/mpi/coll/device.h"
#include "lib/pami/coll/sched/patterns.h"
#include "lib/util/log.h"

/* A blocking reduce-scatter of up to this many ranks keeps its counts on the stack. */
#define FEW_RANKS 256

/* Recursive doubling has every rank do each round's work, which is worth it only for so much data. */
#define MAX_DOUBLED_BYTES (32 << 10)

/* Up to this size of all ranks' data, one allgather and all the work beat rounds of messages. */
#define MAX_GATHERED_BYTES 1024

static struct data instances_at(const struct reduction *reduction, const void *buffer)
{
	return data_in(buffer, reduction->count, reduction->type);
}

void *schedule_scratch(struct schedule *sched, const struct reduction *reduction)
{
	int64_t low;
	void *memory = schedule_alloc(sched,
				      datatype_span(reduction->type, reduction->count, &low));

	return pointer_to(address_of(memory) - (uint64_t)low);
}

static size_t elements_in(const struct datatype *type, size_t count)
{
	return type->element == type ? count : count * (type->size / type->element->size);
}

/* @from and @to are arrays of elements. A reduce-scatter needs space for its @shares. */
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
			shares[rank] = elements_in(reduction->type,
						   reduction_share(reduction, rank));
		command->xfer_reduce_scatter =
			(pami_reduce_scatter_t){ from, type, count, to, type, shares, fn, NULL, 0 };
	}
}

static void fill_contiguous_command(pami_collective_t *command, const struct reduction *reduction,
				    size_t *shares)
{
	MPI_Aint start = reduction->type->true_lb;

	fill_command(command, reduction, pointer_to(address_of(reduction->source) + start),
		     pointer_to(address_of(reduction->target) + start), shares);
}

static void schedule_predefined(struct schedule *sched, const struct reduction *reduction)
{
	struct datatype *type = reduction->type, *element = type->element;
	size_t count = elements_in(type, reduction->count), *shares = NULL;
	pami_collective_t command;
	char *elements;

	if (reduction->kind == PAMI_XFER_REDUCE_SCATTER)
		shares = schedule_alloc(sched, reduction->comm->size * sizeof(*shares));
	if (reduction_is_contiguous(type)) {
		fill_contiguous_command(&command, reduction, shares);
		schedule_collective(sched, reduction->kind, &command);
		return;
	}
	elements = schedule_alloc(sched, count * element->extent);
	fill_command(&command, reduction, elements, elements, shares);
	schedule_copy(sched, data_in(elements, count, element),
		      instances_at(reduction, reduction->source));
	schedule_collective(sched, reduction->kind, &command);
	if (reduction->target_count)
		schedule_copy(sched, data_in(reduction->target, reduction->target_count, type),
			      data_in(elements, elements_in(type, reduction->target_count),
				      element));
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
static void schedule_apply(struct schedule *sched, const struct reduction *reduction,
			   const void *earlier, void *later)
{
	struct application *what = schedule_alloc_aligned(sched, sizeof(*what), sizeof(void *));

	if (what)
		*what = (struct application){ reduction->op, earlier, later, reduction->count,
					      reduction->type };
	schedule_call(sched, apply, what);
}

static void schedule_move(struct schedule *sched, const struct reduction *reduction, void *to,
			  const void *from)
{
	if (to != from)
		schedule_copy(sched, instances_at(reduction, to), instances_at(reduction, from));
}

static enum pattern_kind pattern_for(const struct reduction *reduction)
{
	if (reduction->kind == PAMI_XFER_SCAN)
		return reduction->exclusive ? PATTERN_EXCLUSIVE_SCAN : PATTERN_SCAN;
	if (reduction->kind == PAMI_XFER_BROADCAST)
		return PATTERN_BROADCAST;
	return reduction->kind == PAMI_XFER_REDUCE ? PATTERN_REDUCE : PATTERN_DOUBLING;
}

/* Follows a pattern whose only piece is all of the data. A rank that only sends needs no scratch. */
static void schedule_by_messages(struct schedule *sched, const struct reduction *reduction)
{
	const struct comm *comm = reduction->comm;
	struct pattern pattern = { pattern_for(reduction), comm->size, reduction->root };
	bool sums_in_target = reduction->target_count && !reduction->exclusive, has_scratch = false;
	void *sum = (void *)reduction->source, *spare = NULL;

	for (uint32_t round = 0; round < softmu_pattern_rounds(&pattern); round++) {
		struct pattern_step step = softmu_pattern_step(&pattern, comm->rank, round);
		bool receives = step.from != PATTERN_NOBODY;
		bool is_result = step.action == RECV_IN_PLACE || step.action == RECV_REPLACING;
		void *received;

		if (receives && is_result) {
			schedule_waitall(sched); /* an earlier send may be reading the target */
		} else if (receives && !has_scratch) {
			has_scratch = true;
			sum = sums_in_target ? reduction->target :
					       schedule_scratch(sched, reduction);
			spare = schedule_scratch(sched, reduction);
			schedule_move(sched, reduction, sum, reduction->source);
		}
		if (step.to != PATTERN_NOBODY)
			schedule_send(sched, SIDE_LOCAL, (int)step.to, 0,
				      instances_at(reduction, sum));
		if (!receives)
			continue;
		received = is_result ? reduction->target : spare;
		schedule_receive(sched, SIDE_LOCAL, (int)step.from, 0,
				 instances_at(reduction, received));
		if (step.action != RECV_BEFORE) {
			spare = sum;
			sum = received;
		}
		if (is_result)
			schedule_waitall(sched); /* a broadcast passes the result on */
		else
			schedule_apply(sched, reduction, spare, sum);
	}
	if (sums_in_target)
		schedule_move(sched, reduction, reduction->target, sum);
}

/* Reduces all of the local group's data into the leader's @result. */
static void schedule_to_leader(struct schedule *sched, const struct reduction *reduction,
			       void *result)
{
	struct reduction part = *reduction;

	part.kind = PAMI_XFER_REDUCE;
	part.root = LEADER;
	part.target = result;
	part.target_count = part.comm->rank == LEADER ? part.count : 0;
	if (part.op->named)
		schedule_predefined(sched, &part);
	else
		schedule_by_messages(sched, &part);
}

static void schedule_scatter(struct schedule *sched, const struct reduction *reduction,
			     void *result)
{
	struct data own = data_in(reduction->target, reduction->target_count, reduction->type);
	uint64_t at = address_of(result);

	if (reduction->comm->rank != LEADER) {
		schedule_receive(sched, SIDE_LOCAL, LEADER, 0, own);
		return;
	}
	schedule_copy(sched, own, data_in(result, reduction->target_count, reduction->type));
	for (int rank = 1; rank < reduction->comm->size; rank++) {
		at += reduction_share(reduction, rank - 1) * reduction->type->extent;
		schedule_send(sched, SIDE_LOCAL, rank, 0,
			      data_in(pointer_to(at), reduction_share(reduction, rank),
				      reduction->type));
		schedule_end_round(sched, rank);
	}
}

/* An allreduce or a reduce-scatter. Between groups, the leaders swap their results. */
static void schedule_through_leader(struct schedule *sched, const struct reduction *reduction)
{
	struct comm *comm = reduction->comm;
	bool leads = comm->rank == LEADER, scatters = reduction->kind == PAMI_XFER_REDUCE_SCATTER;
	void *result = leads && scatters ? schedule_scratch(sched, reduction) : reduction->target;
	struct reduction broadcast = *reduction;

	if (leads && comm->is_inter) {
		void *ours = schedule_scratch(sched, reduction);

		schedule_to_leader(sched, reduction, ours);
		schedule_receive(sched, SIDE_REMOTE, LEADER, 0, instances_at(reduction, result));
		schedule_send(sched, SIDE_REMOTE, LEADER, 0, instances_at(reduction, ours));
	} else {
		schedule_to_leader(sched, reduction, result);
	}
	schedule_waitall(sched);
	broadcast.kind = PAMI_XFER_BROADCAST;
	broadcast.source = result;
	if (scatters)
		schedule_scatter(sched, reduction, result);
	else
		schedule_by_messages(sched, &broadcast);
}

static void schedule_to_remote_root(struct schedule *sched, const struct reduction *reduction)
{
	if (reduction->root == MPI_ROOT) {
		schedule_receive(sched, SIDE_REMOTE, LEADER, 0,
				 instances_at(reduction, reduction->target));
	} else if (reduction->comm->rank == LEADER) {
		void *result = schedule_scratch(sched, reduction);

		schedule_to_leader(sched, reduction, result);
		schedule_send(sched, SIDE_REMOTE, reduction->root, 0,
			      instances_at(reduction, result));
	} else {
		schedule_to_leader(sched, reduction, NULL);
	}
}

/* Only a blocking call may take a turn in the geometry. */
static bool is_gathered(const struct reduction *reduction, bool blocks)
{
	return blocks && reduction->kind == PAMI_XFER_ALLREDUCE && !reduction->op->named &&
	       !reduction->comm->is_inter &&
	       reduction->count * reduction->type->size <=
		       MAX_GATHERED_BYTES / (size_t)reduction->comm->size;
}

/* For instances that are nothing but their bytes. */
static noinline int gather_and_fold(const struct reduction *reduction, const char *call)
{
	size_t bytes = reduction->count * reduction->type->size;
	_Alignas(64) char all[MAX_GATHERED_BYTES];
	struct datatype *type = datatype_get(reduction->type);
	struct op *op = op_get(reduction->op);
	int size = reduction->comm->size;
	int err = comm_allgather(reduction->comm, reduction->source, all, bytes, call);
	char *sum = all;

	for (; !err && sum < all + (size - 1) * bytes; sum += bytes)
		err = op_apply(op, sum, sum + bytes, reduction->count, type);
	if (!err)
		memcpy(reduction->target, sum, bytes);
	op_put(op);
	datatype_put(type);
	return err;
}

/* As gather_and_fold(), for any layout. */
static void schedule_gathered(struct schedule *sched, const struct reduction *reduction)
{
	size_t bytes = reduction->count * reduction->type->size;
	char *all = schedule_alloc(sched, bytes * reduction->comm->size);
	pami_collective_t command = { .xfer_allgather = { IN_PLACE, PAMI_TYPE_BYTE, bytes, all,
							  PAMI_TYPE_BYTE, bytes } };
	void *turns[] = { reduction->target, schedule_scratch(sched, reduction) };
	uint64_t at = address_of(all);

	schedule_copy(sched, data_of(pointer_to(at + reduction->comm->rank * bytes), bytes),
		      instances_at(reduction, reduction->source));
	schedule_collective(sched, PAMI_XFER_ALLGATHER, &command);
	for (int left = reduction->comm->size - 1; left >= 0; left--, at += bytes) {
		schedule_copy(sched, instances_at(reduction, turns[left % 2]),
			      data_of(pointer_to(at), bytes));
		if (at != address_of(all))
			schedule_apply(sched, reduction, turns[!(left % 2)], turns[left % 2]);
	}
}

static const struct reduction_algorithm {
	const char *name;
	void (*add_steps)(struct schedule *sched, const struct reduction *reduction);
} in_pami = { "PAMI's collective", schedule_predefined },
  gathered = { "an allgather", schedule_gathered },
  doubling = { "recursive doubling", schedule_by_messages },
  through_leader = { "a binomial tree to a leader, and back", schedule_through_leader },
  to_remote_root = { "a binomial tree, and a send to the root", schedule_to_remote_root },
  tree = { "a binomial tree", schedule_by_messages };

static const struct reduction_algorithm *algorithm_for(const struct reduction *reduction,
						       bool blocks)
{
	bool is_inter = reduction->comm->is_inter;

	if (reduction->op->named && !is_inter)
		return &in_pami;
	if (is_gathered(reduction, blocks))
		return &gathered;
	if (reduction->kind == PAMI_XFER_SCAN)
		return &doubling;
	if (reduction->kind == PAMI_XFER_ALLREDUCE && !is_inter &&
	    reduction->count * reduction->type->size <= MAX_DOUBLED_BYTES)
		return &doubling;
	if (reduction->kind != PAMI_XFER_REDUCE)
		return &through_leader;
	return is_inter ? &to_remote_root : &tree;
}

void schedule_reduction(struct schedule *sched, const struct reduction *reduction, bool blocks,
			const char *call)
{
	const struct reduction_algorithm *algorithm = algorithm_for(reduction, blocks);

	log_debug("%s among %d: %s", call, reduction->comm->size, algorithm->name);
	schedule_keep_type(sched, reduction->type);
	schedule_keep_op(sched, reduction->op);
	algorithm->add_steps(sched, reduction);
}

static bool needs_schedule(const struct reduction *reduction)
{
	return reduction->comm->is_inter || !reduction->op->named ||
	       !reduction_is_contiguous(reduction->type) ||
	       (reduction->kind == PAMI_XFER_REDUCE_SCATTER && reduction->comm->size > FEW_RANKS);
}

int reduction_run(const struct reduction *reduction, struct request **request, const char *call)
{
	bool has_data = reduction->count && reduction->type->size;
	size_t shares[FEW_RANKS];
	struct schedule *sched;
	pami_xfer_t xfer;
	int err;

	if (!request && !has_data)
		return MPI_SUCCESS;
	if (unlikely(process.has_gpu) && has_data &&
	    reduce_with_devices(reduction, request, call, &err))
		return err;
	if (!request && !needs_schedule(reduction)) {
		fill_contiguous_command(&xfer.cmd, reduction, shares);
		return run_collective(reduction->comm, reduction->kind, &xfer, call);
	}
	if (has_data && is_gathered(reduction, !request) && reduction->type->dense &&
	    reduction->type->extent == reduction->type->size && !reduction->type->true_lb)
		return gather_and_fold(reduction, call);
	sched = schedule_create(reduction->comm, request);
	if (has_data)
		schedule_reduction(sched, reduction, !request, call);
	return schedule_run(sched, call);
}
