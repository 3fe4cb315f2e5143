// SPDX-License-Identifier: MIT
/* A schedule's memory, and adding steps to it. */
#include <stdlib.h>

#include "lib/mpi/coll/schedule_steps.h"

/* A schedule and its small parts lie in blocks of a size that malloc() keeps at hand. */
#define BLOCK_BYTES 1024
#define LINE_BYTES  64

/* A function to call when the schedule ends. */
struct cleanup {
	struct cleanup *older;
	void (*release)(void *argument);
	void *argument;
};

struct schedule *schedule_create(struct comm *comm)
{
	struct schedule *sched = malloc(BLOCK_BYTES);

	if (sched)
		*sched = (struct schedule){ .comm = comm,
					    .unused = address_of(sched + 1),
					    .end = address_of(sched) + BLOCK_BYTES };
	return sched;
}

static uintptr_t align_up(uintptr_t address, size_t alignment)
{
	return (address + alignment - 1) & -alignment;
}

/* A large part gets a block of its own, and leaves the current one open. */
static noinline void *carve_from_new_block(struct schedule *sched, size_t bytes)
{
	bool is_small = bytes <= BLOCK_BYTES / 2;
	struct slist_node *block = NULL;
	uintptr_t start;

	if (bytes < PTRDIFF_MAX - LINE_BYTES)
		block = malloc(is_small ? BLOCK_BYTES : bytes + LINE_BYTES);
	if (!block) {
		sched->err = fail_memory();
		return NULL;
	}
	block->next = sched->blocks;
	sched->blocks = block;
	start = align_up(address_of(block + 1), LINE_BYTES);
	if (is_small) {
		sched->unused = start + bytes;
		sched->end = address_of(block) + BLOCK_BYTES;
	}
	return pointer_to(start);
}

static always_inline void *carve(struct schedule *sched, size_t bytes, size_t alignment)
{
	uintptr_t start;

	if (unlikely(!sched || sched->err))
		return NULL;
	start = align_up(sched->unused, alignment);
	if (unlikely(bytes > BLOCK_BYTES || start + bytes > sched->end))
		return carve_from_new_block(sched, bytes);
	sched->unused = start + bytes;
	return pointer_to(start);
}

void *schedule_alloc(struct schedule *sched, size_t bytes)
{
	return carve(sched, bytes, LINE_BYTES);
}

void schedule_at_end(struct schedule *sched, void (*fn)(void *argument), void *argument)
{
	struct cleanup *cleanup = carve(sched, sizeof(*cleanup), _Alignof(struct cleanup));

	if (!cleanup) {
		fn(argument);
		return;
	}
	*cleanup = (struct cleanup){ sched->cleanups, fn, argument };
	sched->cleanups = cleanup;
}

static void put_op(void *op)
{
	op_put(op);
}

void schedule_keep_op(struct schedule *sched, struct op *op)
{
	if (op->named || !sched)
		return;
	sched->calls_program = true;
	schedule_at_end(sched, put_op, op_get(op));
}

void schedule_survive_truncation(struct schedule *sched)
{
	if (sched)
		sched->survives_truncation = true;
}

static void put_type(void *type)
{
	datatype_put(type);
}

void schedule_keep_type(struct schedule *sched, struct datatype *type)
{
	if (type && !type->predefined)
		schedule_at_end(sched, put_type, datatype_get(type));
}

void schedule_free(struct schedule *sched)
{
	struct queue blocks = { .first = sched->blocks };

	for (struct cleanup *own = sched->cleanups; own; own = own->older)
		own->release(own->argument);
	while (blocks.first)
		free(queue_pop(&blocks));
	free(sched);
}

static struct schedule_step *add_step(struct schedule *sched, enum step_kind kind,
				      size_t extra_bytes)
{
	struct schedule_step *step = carve(sched, sizeof(*step) + extra_bytes,
					   _Alignof(struct schedule_step));

	if (step) {
		step->kind = kind;
		queue_add(&sched->steps, &step->node);
	}
	return step;
}

void schedule_collective(struct schedule *sched, pami_xfer_type_t kind,
			 const pami_collective_t *command)
{
	struct schedule_step *step = add_step(sched, STEP_COLLECTIVE, sizeof(pami_xfer_t));

	if (!step)
		return;
	sched->uses_geometry = true;
	step->collective.kind = kind;
	step->collective.xfer = (pami_xfer_t *)(step + 1);
	step->collective.xfer->cmd = *command;
}

static void add_message(struct schedule *sched, enum step_kind kind, enum side side, int rank,
			int tag, struct data data)
{
	struct schedule_step *step = rank == MPI_PROC_NULL ? NULL : add_step(sched, kind, 0);

	if (!step)
		return;
	step->message = (struct message_step){ rank, tag,
					       side == SIDE_REMOTE && sched->comm->is_inter, data };
	schedule_keep_type(sched, data.type);
}

void schedule_send(struct schedule *sched, enum side side, int rank, int tag, struct data data)
{
	add_message(sched, STEP_SEND, side, rank, tag, data);
}

void schedule_receive(struct schedule *sched, enum side side, int rank, int tag, struct data data)
{
	add_message(sched, STEP_RECEIVE, side, rank, tag, data);
}

void schedule_waitall(struct schedule *sched)
{
	add_step(sched, STEP_FENCE, 0);
}

void schedule_call(struct schedule *sched, int (*fn)(void *argument), const void *argument,
		   size_t bytes)
{
	struct schedule_step *step = add_step(sched, STEP_CALL, bytes);

	if (!step)
		return;
	step->call.fn = fn;
	step->call.argument = step + 1;
	if (bytes)
		memcpy(step + 1, argument, bytes);
}

int copy_block(const struct data *to, const struct data *from)
{
	data_copy(to, 0, from, 0, min_size(to->bytes, from->bytes));
	if (from->bytes > to->bytes)
		return fail(MPI_ERR_TRUNCATE, "a block has %zu bytes, and there is room for %zu",
			    from->bytes, to->bytes);
	return MPI_SUCCESS;
}

void schedule_copy(struct schedule *sched, struct data to, struct data from)
{
	struct schedule_step *step = add_step(sched, STEP_COPY, 0);

	if (!step)
		return;
	step->copy[0] = to;
	step->copy[1] = from;
	schedule_keep_type(sched, to.type);
	schedule_keep_type(sched, from.type);
}
