// SPDX-License-Identifier: MIT
/* The kinds of step in MPI's schedules: how each is added, run and skipped. */
#include "lib/mpi/coll/schedule_steps.h"

#include "lib/mpi/p2p/message.h"
#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"

static always_inline void add_step(struct schedule *sched, const struct step_ops *ops,
				   void *arguments, size_t bytes)
{
	const struct comm_schedule *own = owner_of(sched);

	if (likely(schedule_add(sched, ops, arguments, bytes)) || !ops->skip)
		return;
	if (!own->is_running)
		vci_enter(own->comm->vci);
	ops->skip(sched, arguments);
	if (!own->is_running)
		vci_leave(own->comm->vci);
}

static void step_done(struct comm_schedule *own, int err)
{
	schedule_note_result(own, err);
	if (!--own->sched.in_flight && !own->is_running)
		vci_defer(own->comm->vci, &own->resume);
}

/* A member that skips a step with others is out of step with them for good. */
static void note_skip(struct comm_schedule *own)
{
	if (own->has_skipped)
		return;
	own->has_skipped = true;
	own->has_seen_death = check_members(own->comm);
	comm_withdraw(own->comm, own->comm->geometries, schedule_error(own));
}

struct message_step {
	struct envelope envelope; /* its .source is the other end */
	enum request_kind kind;
	struct data data;
};

/* After a death the receiver needs no telling: every wait for a collective's message then fails. */
static bool skip_message(struct schedule *sched, void *arguments)
{
	const struct message_step *step = arguments;
	struct comm_schedule *own = owner_of(sched);

	note_skip(own);
	if (step->kind == REQUEST_RECEIVE)
		receive_discard(own->comm, step->envelope.source, step->envelope.tag);
	else if (!own->has_seen_death)
		send_failure(own->comm, envelope_task(own->comm, step->envelope),
			     step->envelope.tag);
	return true;
}

static void message_done(struct request *request)
{
	struct comm_schedule *own = request->owner;
	int err = request->status.error;

	if (!err && request->kind == REQUEST_RECEIVE && !own->survives_truncation &&
	    request->status.bytes < request->data.bytes)
		err = fail(MPI_ERR_OTHER, "rank %d has sent too little", request->status.source);
	request_free(request);
	step_done(own, err);
}

static bool start_message(struct schedule *sched, void *arguments)
{
	const struct message_step *step = arguments;
	struct comm_schedule *own = owner_of(sched);
	struct envelope envelope = step->envelope;
	uint32_t task = envelope_task(own->comm, envelope);
	struct request *request = NULL;
	int err = MPI_SUCCESS;

	if (step->kind != REQUEST_SEND ||
	    !send_eager(own->comm, task, envelope.tag, &step->data, &err)) {
		request = request_create(own->comm, step->kind);
		err = request ? MPI_SUCCESS : fail_memory();
	}
	schedule_note_result(own, err);
	if (!request)
		return !err || skip_message(sched, arguments);
	request_set_data(request, step->data);
	request_adopt(request, message_done, own);
	sched->in_flight++;
	if (step->kind == REQUEST_SEND)
		send_rendezvous(request, task, envelope.source, envelope.tag);
	else
		receive_start(request, envelope.source, envelope.tag);
	return true;
}

static void add_message(struct schedule *sched, enum request_kind kind, enum side side, int rank,
			int tag, struct data data)
{
	static const struct step_ops ops = { start_message, skip_message, .overlaps = true };
	const struct comm_schedule *own = owner_of(sched);
	struct message_step step = { { .source = rank }, kind, data };

	if (rank == MPI_PROC_NULL)
		return;
	step.envelope.tag = schedule_tag(2 * (int)own->serial + tag,
					 side == SIDE_REMOTE && own->comm->is_inter);
	schedule_keep_type(sched, data.type);
	add_step(sched, &ops, &step, sizeof(step));
}

void schedule_send(struct schedule *sched, enum side side, int rank, int tag, struct data data)
{
	add_message(sched, REQUEST_SEND, side, rank, tag, data);
}

void schedule_receive(struct schedule *sched, enum side side, int rank, int tag, struct data data)
{
	add_message(sched, REQUEST_RECEIVE, side, rank, tag, data);
}

struct rma_step {
	bool puts;
	pami_rma_t rma;
	struct softmu_stream local, remote;
};

static void rma_done(pami_context_t context, void *own, pami_result_t result)
{
	step_done(own, pami_code(result));
}

static bool start_rma(struct schedule *sched, void *arguments)
{
	struct comm_schedule *own = owner_of(sched);
	const struct rma_step *step = arguments;
	int err = pami_code(softmu_stream_move(own->comm->vci->context, &step->rma, step->puts,
					       &step->local, &step->remote));

	sched->in_flight += !err;
	schedule_note_result(own, err);
	return true;
}

void schedule_rma(struct schedule *sched, bool puts, int rank, struct softmu_stream local,
		  struct softmu_stream remote, size_t bytes)
{
	static const struct step_ops ops = { .run = start_rma, .overlaps = true };
	struct comm_schedule *own = owner_of(sched);
	struct rma_step step = {
		puts,
		{ .dest = comm_endpoint(own->comm, rank), .bytes = bytes, .cookie = own, .done_fn = rma_done },
		local,
		remote,
	};

	add_step(sched, &ops, &step, sizeof(step));
}

void schedule_waitall(struct schedule *sched)
{
	static const struct step_ops ops;

	add_step(sched, &ops, NULL, 0);
}

/* Starts a collective on a geometry. If that fails, the others are told. @ended may be NULL. */
static always_inline int start_on(struct comm *comm, struct comm_geometry *geometry,
				  pami_xfer_type_t kind, pami_xfer_t *xfer, bool *ended)
{
	int err = geometry->err;

	if (unlikely(!geometry->handle))
		err = err ?: comm_open_geometry(comm, geometry);
	if (likely(!err)) {
		pami_result_t result = softmu_collective(comm->vci->context, geometry->handle, kind,
							 xfer, ended);

		if (ended && result == SOFTMU_ENDED)
			*ended = true;
		else
			err = pami_code(result);
	}
	if (unlikely(err))
		comm_withdraw(comm, geometry, err);
	return err;
}

static void collective_done(pami_context_t context, void *own, pami_result_t result)
{
	if (result == SOFTMU_TRUNCATED)
		schedule_survive_truncation(own); /* the other ranks have gone on */
	step_done(own, pami_code(result));
}

struct collective_step {
	pami_xfer_type_t kind;
	pami_xfer_t xfer;
};

static bool start_collective(struct schedule *sched, void *arguments)
{
	struct comm_schedule *own = owner_of(sched);
	struct collective_step *step = arguments;
	int err;

	own->waits_for_turn = own->geometry->schedules.next != &own->node;
	if (own->waits_for_turn)
		return false;
	err = start_on(own->comm, own->geometry, step->kind, &step->xfer, NULL);
	sched->in_flight += !err;
	schedule_note_result(own, err);
	return true;
}

static bool skip_collective(struct schedule *sched, void *arguments)
{
	struct comm_schedule *own = owner_of(sched);

	comm_withdraw(own->comm, own->geometry, schedule_error(own));
	return true;
}

void schedule_collective(struct schedule *sched, pami_xfer_type_t kind,
			 const pami_collective_t *command)
{
	static const struct step_ops ops = { .run = start_collective, .skip = skip_collective };
	struct comm_schedule *own = owner_of(sched);
	struct collective_step step = { kind, { collective_done, own, .cmd = *command } };
	uint32_t index = own->serial ? 1 + own->serial % (NR_COMM_GEOMETRIES - 1) : 0;

	own->geometry = &own->comm->geometries[index];
	add_step(sched, &ops, &step, sizeof(step));
}

int run_collective(struct comm *comm, pami_xfer_type_t kind, pami_xfer_t *xfer, const char *call)
{
	struct vci *vci = comm->vci;
	struct request request;
	bool ended = false;
	int err;

	vci_enter(vci);
	if (unlikely(comm->broken))
		comm_withdraw(comm, comm->geometries, check_members(comm) ?: comm->broken);
	xfer->cb_done = request_pami_done;
	xfer->cookie = &request;
	err = start_on(comm, comm->geometries, kind, xfer, &ended);
	if (ended || unlikely(err)) {
		vci_leave(vci);
		return err ?: keep_up_progress();
	}
	request_init(&request, comm, REQUEST_COLLECTIVE);
	request_pin(&request);
	wait_and_leave(vci, &request, call);
	return end_on_stack(&request, NULL);
}

int copy_block(const struct data *to, const struct data *from)
{
	data_copy(to, 0, from, 0, min_size(to->bytes, from->bytes));
	if (from->bytes > to->bytes)
		return fail(MPI_ERR_TRUNCATE, "a block has %zu bytes, and there is room for %zu",
			    from->bytes, to->bytes);
	return MPI_SUCCESS;
}

static bool run_copy(struct schedule *sched, void *arguments)
{
	const struct data *blocks = arguments;

	schedule_note_result(owner_of(sched), copy_block(&blocks[0], &blocks[1]));
	return true;
}

void schedule_copy(struct schedule *sched, struct data to, struct data from)
{
	static const struct step_ops ops = { .run = run_copy };
	struct data blocks[] = { to, from };

	schedule_keep_type(sched, to.type);
	schedule_keep_type(sched, from.type);
	add_step(sched, &ops, blocks, sizeof(blocks));
}

struct call_step {
	int (*fn)(void *argument);
	void *argument;
};

/* The program's function may take long, or call MPI. Nothing else resumes the schedule meanwhile. */
static bool run_call(struct schedule *sched, void *arguments)
{
	const struct call_step *step = arguments;
	struct comm_schedule *own = owner_of(sched);
	struct vci *vci = own->comm->vci;
	int err;

	if (own->calls_program && vci->has_engine) {
		vci_defer_to_program(vci, &own->resume);
		return false;
	}
	if (own->calls_program)
		vci_unlock(vci);
	err = step->fn(step->argument);
	if (own->calls_program)
		vci_enter(vci);
	schedule_note_result(own, err);
	return true;
}

void schedule_call(struct schedule *sched, int (*fn)(void *argument), void *argument)
{
	static const struct step_ops ops = { .run = run_call };

	add_step(sched, &ops, &(struct call_step){ fn, argument }, sizeof(struct call_step));
}
