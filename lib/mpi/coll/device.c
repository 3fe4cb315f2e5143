// SPDX-License-Identifier: MIT
#include "lib/mpi/coll/device.h"

#include "lib/mu/device.h"
#include "lib/pami/coll/sched/patterns.h"
#include "lib/util/log.h"

/* A longer vector is reduced in segments. */
#define MAX_SCRATCH_BYTES (128 << 20)

bool all_use_devices(struct comm *comm, bool says_yes, const char *call)
{
	int all = 0;

	if (comm_allreduce_int(comm, says_yes, PAMI_DATA_MIN, &all, call) || !all)
		return false;
	log_debug("%s among %d: messages between devices", call, comm->size);
	return true;
}

int broadcast_among_devices(struct comm *comm, struct data data, int root, const char *call)
{
	struct pattern tree = { PATTERN_BROADCAST, comm->size, root };
	struct schedule *sched = schedule_create(comm, NULL);

	for (uint32_t round = 0; round < softmu_pattern_rounds(&tree); round++) {
		struct pattern_step step = softmu_pattern_step(&tree, comm->rank, round);

		if (step.to != PATTERN_NOBODY)
			schedule_send(sched, SIDE_LOCAL, (int)step.to, 0, data);
		if (step.from == PATTERN_NOBODY)
			continue;
		schedule_receive(sched, SIDE_LOCAL, (int)step.from, 0, data);
		schedule_waitall(sched);
	}
	return schedule_run(sched, call);
}

/* Each rank combines one slice of a segment, in rank order, as PAMI's collectives do. */
struct segment {
	const struct reduction *reduction;
	struct data source, target;
	uint64_t scratch; /* has each rank's part of our slice */
	size_t first, count; /* in instances */
};

static size_t slice_count(const struct segment *segment, int rank)
{
	const struct reduction *reduction = segment->reduction;
	size_t size = reduction->comm->size;

	if (reduction->kind == PAMI_XFER_REDUCE_SCATTER)
		return reduction_share(reduction, rank);
	return segment->count * (rank + 1) / size - segment->count * rank / size;
}

static struct data part_of(const struct data *whole, size_t first, size_t count)
{
	return data_in(whole->address + first * whole->type->size, count, whole->type);
}

static struct data scratch_for(const struct segment *segment, int rank)
{
	struct datatype *twin = segment->source.type;
	size_t count = slice_count(segment, segment->reduction->comm->rank);

	return data_in(pointer_to(segment->scratch - twin->true_lb + rank * count * twin->size),
		       count, twin);
}

static int fold_slice(void *argument)
{
	const struct segment *segment = argument;
	const struct reduction *reduction = segment->reduction;
	struct data sum = scratch_for(segment, 0);
	int err = MPI_SUCCESS;

	for (int rank = 1; !err && rank < reduction->comm->size; rank++)
		err = op_combine(reduction->op, (struct data[]){ scratch_for(segment, rank) }, &sum,
				 reduction->type->element);
	return err;
}

static void schedule_segment(struct schedule *sched, struct segment *segment)
{
	const struct reduction *reduction = segment->reduction;
	bool scatters = reduction->kind == PAMI_XFER_REDUCE_SCATTER;
	struct data sum = scratch_for(segment, 0);
	int size = reduction->comm->size;
	size_t at = segment->first;

	for (int rank = 0; rank < size; rank++)
		schedule_receive(sched, SIDE_LOCAL, rank, 0, scratch_for(segment, rank));
	for (int rank = 0; rank < size; at += slice_count(segment, rank++))
		schedule_send(sched, SIDE_LOCAL, rank, 0,
			      part_of(&segment->source, at, slice_count(segment, rank)));
	schedule_call(sched, fold_slice, segment);
	if (scatters) {
		schedule_copy(sched, segment->target, sum);
		return;
	}
	at = segment->first;
	for (int rank = 0; segment->target.bytes && rank < size; at += slice_count(segment, rank++))
		schedule_receive(sched, SIDE_LOCAL, rank, 1,
				 part_of(&segment->target, at, slice_count(segment, rank)));
	for (int rank = 0; rank < size; rank++)
		if (reduction->kind == PAMI_XFER_ALLREDUCE || rank == reduction->root)
			schedule_send(sched, SIDE_LOCAL, rank, 1, sum);
}

static int reduce_in_segments(struct segment *segment, const char *call)
{
	size_t total = segment->reduction->count, most = segment->count;
	int err = MPI_SUCCESS;

	for (; !err && segment->first < total; segment->first += segment->count) {
		struct schedule *sched = schedule_create(segment->reduction->comm, NULL);

		segment->count = min_size(total - segment->first, most);
		schedule_segment(sched, segment);
		err = schedule_run(sched, call);
	}
	return err;
}

/* Chooses the length of a segment, and gets scratch for it if our buffers suit. */
static void prepare_segments(struct segment *segment)
{
	const struct reduction *reduction = segment->reduction;
	size_t size = reduction->comm->size, each = reduction->type->size, longest;

	if (!reduction_is_contiguous(reduction->type) || !data_is_on_device(&segment->source) ||
	    (segment->target.bytes && !data_is_on_device(&segment->target)))
		return;
	if (reduction->kind == PAMI_XFER_REDUCE_SCATTER) {
		segment->count = reduction->count;
		longest = reduction->target_count ?: 1;
	} else {
		segment->count = min_size(reduction->count, MAX_SCRATCH_BYTES / each ?: 1);
		longest = (segment->count + size - 1) / size;
	}
	if (longest * each <= 2 * MAX_SCRATCH_BYTES / size)
		segment->scratch = softmu_gpu_scratch_get(address_of(reduction->source) +
								  reduction->type->true_lb,
							  size * longest * each);
}

static bool reduce_among_devices(struct segment *segment, const char *call, int *err)
{
	bool is_agreed;

	prepare_segments(segment);
	is_agreed = all_use_devices(segment->reduction->comm, segment->scratch, call);
	if (is_agreed)
		*err = reduce_in_segments(segment, call);
	if (segment->scratch)
		softmu_gpu_scratch_put(segment->scratch);
	return is_agreed;
}

/* The usual algorithms run on copies in host memory, so the other ranks need not know. */
static int reduce_copies(const struct segment *whole, struct request **request, const char *call)
{
	const struct reduction *given = whole->reduction;
	struct schedule *sched = schedule_create(given->comm, request);
	struct reduction on_host = *given;

	if (data_is_on_device(&whole->source)) {
		on_host.source = schedule_scratch(sched, given);
		schedule_copy(sched, data_in(on_host.source, given->count, given->type),
			      whole->source);
	}
	if (given->source == given->target && whole->source.bytes)
		on_host.target = (void *)on_host.source;
	else if (data_is_on_device(&whole->target))
		on_host.target = schedule_scratch(sched, given);
	schedule_reduction(sched, &on_host, !request, call);
	if (data_is_on_device(&whole->target))
		schedule_copy(sched, whole->target,
			      data_in(on_host.target, given->target_count, given->type));
	return schedule_run(sched, call);
}

bool reduce_with_devices(const struct reduction *reduction, struct request **request,
			 const char *call, int *err)
{
	struct segment whole = { .reduction = reduction };

	*err = data_find(&whole.source, reduction->source,
			 reduction->root == MPI_ROOT ? 0 : reduction->count, reduction->type) ?:
	       data_find(&whole.target, reduction->target, reduction->target_count,
			 reduction->type);
	if (*err)
		return true;
	if (reduction->op->named && reduction->kind != PAMI_XFER_SCAN &&
	    may_use_devices(reduction->comm, whole.source.bytes, request) &&
	    reduce_among_devices(&whole, call, err))
		return true;
	if (!data_is_on_device(&whole.source) && !data_is_on_device(&whole.target))
		return false;
	*err = reduce_copies(&whole, request, call);
	return true;
}
