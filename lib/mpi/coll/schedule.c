// SPDX-License-Identifier: MIT
/* Running schedules. */
#include <stdlib.h>

#include "lib/mpi/coll/schedule_steps.h"
#include "lib/mpi/p2p/message.h"
#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"

/* A tag has room for so many serial numbers: more than there can be requests. */
#define NR_SERIALS (1 << 27)

/* The functions from here to enqueue() are called inside the VCI. */

static void note_result(struct schedule *sched, int err)
{
	if (likely(!err))
		return;
	if (sched->survives_truncation && error_class(err) == MPI_ERR_TRUNCATE)
		sched->truncation = sched->truncation ?: err;
	else
		sched->err = sched->err ?: err;
}

static void step_done(struct schedule *sched, int err)
{
	note_result(sched, err);
	if (!--sched->in_flight)
		vci_defer(sched->comm->vci, &sched->resume);
}

static void step_pami_done(pami_context_t context, void *sched, pami_result_t result)
{
	if (result == SOFTMU_TRUNCATED)
		schedule_survive_truncation(sched); /* the other ranks have gone on */
	step_done(sched, pami_code(result));
}

static void message_done(struct request *request)
{
	struct schedule *sched = request->owner;
	int err = request->status.error;

	if (!err && request->kind == REQUEST_RECEIVE && !sched->survives_truncation &&
	    request->status.bytes < request->data.bytes)
		err = fail(MPI_ERR_OTHER, "rank %d has failed, or sent too little",
			   request->status.source);
	request_free(request);
	step_done(sched, err);
}

/* The envelope's .source is the other end. */
static struct envelope envelope_of(const struct schedule *sched, const struct schedule_step *step)
{
	return (struct envelope){
		.source = step->message.rank,
		.tag = schedule_tag(2 * (int)sched->serial + step->message.tag,
				    step->message.is_remote),
	};
}

static int start_message(struct schedule *sched, const struct schedule_step *step)
{
	struct comm *comm = sched->comm;
	struct envelope envelope = envelope_of(sched, step);
	bool sends = step->kind == STEP_SEND;
	struct request *request;
	int err;

	if (sends && send_eager(comm, envelope_task(comm, envelope), envelope.tag,
				&step->message.data, &err))
		return err;
	request = request_create(comm, sends ? REQUEST_SEND : REQUEST_RECEIVE);
	if (!request)
		error_die(fail_memory(), sched->call);
	request_set_data(request, step->message.data);
	request_adopt(request, message_done, sched);
	sched->in_flight++;
	if (sends)
		send_rendezvous(request, envelope_task(comm, envelope), envelope.source,
				envelope.tag);
	else
		receive_start(request, envelope.source, envelope.tag);
	return MPI_SUCCESS;
}

static int create_geometry(struct schedule *sched)
{
	struct comm *comm = sched->comm;
	pami_task_t *tasks = calloc(comm->size, sizeof(*tasks));
	int err;

	if (!tasks)
		error_die(fail_memory(), sched->call);
	for (int rank = 0; rank < comm->size; rank++)
		tasks[rank] = group_task(comm->group, rank);
	err = pami_code(PAMI_Geometry_create_tasklist(process.client, comm->vci->index, NULL, 0,
						      &comm->geometry, PAMI_GEOMETRY_NULL, comm->id,
						      tasks, comm->size, comm->vci->context,
						      step_pami_done, sched));
	sched->in_flight += !err;
	free(tasks);
	return err;
}

static int start_collective(struct schedule *sched, pami_xfer_type_t kind, pami_xfer_t *xfer)
{
	const struct comm *comm = sched->comm;
	int err;

	xfer->cb_done = step_pami_done;
	xfer->cookie = sched;
	err = pami_code(softmu_collective(comm->vci->context, comm->geometry, kind, xfer));
	sched->in_flight += !err;
	return err;
}

static bool is_message(const struct schedule_step *step)
{
	return step->kind == STEP_SEND || step->kind == STEP_RECEIVE;
}

static struct schedule_step *next_step(const struct schedule *sched)
{
	return container_of(sched->steps.first, struct schedule_step, node);
}

static bool has_turn(const struct schedule *sched)
{
	return sched->comm->schedules.next == &sched->node;
}

/* The program's function may take long, or call MPI. Nothing else resumes the schedule meanwhile. */
static int call_program(struct vci *vci, const struct schedule_step *step)
{
	int err;

	vci_unlock(vci);
	err = step->call.fn(step->call.argument);
	vci_enter(vci);
	return err;
}

/* Starts the next steps that may run together. */
static void start_steps(struct schedule *sched)
{
	struct schedule_step *step = next_step(sched);
	int err = MPI_SUCCESS;

	/* Create the geometry before any step can fail, or the others would wait for us to join. */
	if (!sched->comm->geometry && has_turn(sched)) {
		err = create_geometry(sched);
	} else if (!is_message(step)) {
		queue_pop(&sched->steps);
		if (step->kind == STEP_COPY)
			err = copy_block(&step->copy[0], &step->copy[1]);
		else if (step->kind == STEP_CALL && sched->calls_program)
			err = call_program(sched->comm->vci, step);
		else if (step->kind == STEP_CALL)
			err = step->call.fn(step->call.argument);
		else if (step->kind == STEP_COLLECTIVE)
			err = start_collective(sched, step->collective.kind, step->collective.xfer);
	} else {
		while (!err && sched->steps.first &&
		       is_message((struct schedule_step *)sched->steps.first))
			err = start_message(sched,
					    (struct schedule_step *)queue_pop(&sched->steps));
	}
	note_result(sched, err);
}

static bool is_after_failure(const struct schedule *sched)
{
	return sched->comm->broken && sched->position > sched->comm->broken_at;
}

/*
 * After a failure, this member is out of step with the others for good. It discards their messages.
 * Those who need its data in full get an empty message and fail in turn, unless all will see a death.
 */
static void fail_schedule(struct schedule *sched)
{
	struct comm *comm = sched->comm;
	bool tells_others = !sched->survives_truncation && !check_members(comm);

	if (sched->steps.first && !is_after_failure(sched)) {
		WRITE_ONCE(comm->broken, sched->err);
		comm->broken_at = sched->position;
	}
	for (struct slist_node *node = sched->steps.first; node; node = node->next) {
		const struct schedule_step *step = container_of(node, struct schedule_step, node);

		if (step->kind == STEP_RECEIVE)
			receive_discard(comm, step->message.rank, envelope_of(sched, step).tag);
		if (step->kind == STEP_SEND && step->message.data.bytes && tells_others)
			send_eager(comm, envelope_task(comm, envelope_of(sched, step)),
				   envelope_of(sched, step).tag, &(struct data){ 0 }, &(int){ 0 });
	}
}

/* This ends the others' waits for us in the geometry. Schedules before the failure still need it. */
static void leave_broken_geometry(struct comm *comm)
{
	const struct schedule *first = list_first(&comm->schedules, struct schedule, node);

	if (comm->geometry && comm != &comm_world && (!first || is_after_failure(first)))
		PAMI_Geometry_destroy(process.client, &comm->geometry, comm->vci->context, NULL,
				      NULL);
}

static void pass_turn(struct schedule *sched)
{
	struct schedule *next;

	list_remove(&sched->node);
	sched->uses_geometry = false;
	next = list_first(&sched->comm->schedules, struct schedule, node);
	if (next && next->waits_for_turn) {
		next->waits_for_turn = false;
		vci_defer(sched->comm->vci, &next->resume);
	}
}

static void end(struct schedule *sched)
{
	struct request *request = sched->request;
	struct comm *comm = sched->comm;
	struct vci *vci = comm->vci;
	bool calls_program = sched->calls_program;

	if (sched->err) {
		fail_schedule(sched);
		request_set_error(request, check_members(comm) ?: sched->err);
	} else if (sched->truncation) {
		request_set_error(request, sched->truncation);
	}
	if (sched->uses_geometry)
		pass_turn(sched);
	if (unlikely(comm->broken))
		leave_broken_geometry(comm);
	if (sched->serial)
		stat_add(vci->pending->collectives, -1);
	/* An operation's last reference may go here, and it may have the program's destructor. */
	if (calls_program)
		vci_unlock(vci);
	schedule_free(sched);
	if (calls_program)
		vci_enter(vci);
	request_complete(request);
}

static void advance(struct continuation *continuation)
{
	struct schedule *sched = container_of(continuation, struct schedule, resume);
	struct vci *vci = sched->comm->vci;

	if (unlikely(is_after_failure(sched)))
		sched->err = sched->err ?: sched->comm->broken;
	while (!sched->err && sched->steps.first) {
		enum step_kind kind = next_step(sched)->kind;

		if (kind == STEP_COLLECTIVE && !has_turn(sched)) {
			sched->waits_for_turn = true;
			return;
		}
		if (kind == STEP_CALL && sched->calls_program && vci->has_engine) {
			vci_defer_to_program(vci, continuation);
			return;
		}
		/* The extra count covers steps that complete while others are being started. */
		sched->in_flight++;
		start_steps(sched);
		if (--sched->in_flight)
			return;
	}
	if (sched->uses_geometry && !sched->err)
		pass_turn(sched);
	if (sched->calls_program && vci->has_engine)
		vci_defer_to_program(vci, continuation);
	else
		end(sched);
}

static void enqueue(struct schedule *sched, struct request *request, bool blocks)
{
	struct comm *comm = sched->comm;
	struct vci *vci = comm->vci;

	request->status = EMPTY_STATUS;
	sched->request = request;
	sched->resume.run = advance;
	sched->position = ++comm->nr_schedules;
	if (sched->uses_geometry)
		list_append(&comm->schedules, &sched->node);
	if (!blocks) {
		comm->last_serial = comm->last_serial % NR_SERIALS + 1;
		sched->serial = comm->last_serial;
		stat_add(vci->pending->collectives, 1);
		fegetmode(&vci->fp_mode);
	}
	vci_defer(vci, &sched->resume);
}

int schedule_run(struct schedule *sched, struct request **result, const char *call)
{
	struct request on_stack, *request = &on_stack;
	struct comm *comm;

	if (!sched || sched->err)
		error_die(fail_memory(), call);
	sched->call = call;
	comm = sched->comm;
	vci_enter(comm->vci);
	if (result) {
		request = request_create(comm, REQUEST_COLLECTIVE);
	} else {
		request_init(request, comm, REQUEST_COLLECTIVE);
		request_pin(request);
	}
	if (!request)
		error_die(fail_memory(), call);
	enqueue(sched, request, !result);
	vci_leave(comm->vci);
	if (!result)
		return wait_for_status(request, NULL, call);
	*result = request;
	return MPI_SUCCESS;
}

static noinline int run_as_schedule(struct comm *comm, pami_xfer_type_t kind,
				    const pami_xfer_t *xfer, struct datatype *sent,
				    struct datatype *received, const char *call)
{
	struct schedule *sched = schedule_create(comm);

	schedule_keep_type(sched, sent);
	schedule_keep_type(sched, received);
	schedule_collective(sched, kind, &xfer->cmd);
	return schedule_run(sched, NULL, call);
}

int run_typed_collective(struct comm *comm, pami_xfer_type_t kind, pami_xfer_t *xfer,
			 struct datatype *sent, struct datatype *received, const char *call)
{
	struct vci *vci = comm->vci;
	struct request request;
	int err;

	vci_enter(vci);
	if (unlikely(!list_is_empty(&comm->schedules) || !comm->geometry || comm->broken)) {
		vci_leave(vci);
		return run_as_schedule(comm, kind, xfer, sent, received, call);
	}
	xfer->cb_done = request_pami_done;
	xfer->cookie = &request;
	err = pami_code(softmu_collective(vci->context, comm->geometry, kind, xfer));
	request_init(&request, comm, REQUEST_COLLECTIVE);
	if (unlikely(err)) {
		vci_leave(vci);
		return err;
	}
	request_pin(&request);
	if (unlikely(!wait_briefly(vci, &request)))
		wait_for_any((struct request *[]){ &request }, 1, call);
	return wait_for_status(&request, NULL, call);
}
