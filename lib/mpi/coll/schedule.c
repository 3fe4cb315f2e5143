// SPDX-License-Identifier: MIT
/* A schedule's life: its creation, what it keeps alive, its progress and its end. */
#include "lib/mpi/coll/schedule_steps.h"
#include "lib/mpi/progress/progress.h"

/* A tag has room for so many serial numbers: more than there can be requests. */
#define NR_SERIALS (1 << 27)

/* A function to call when the schedule ends. */
struct cleanup {
	struct cleanup *older;
	void (*release)(void *argument);
	void *argument;
};

/* Stands in for a schedule that cannot be allocated. Being cancelled, it ends within its call. */
static struct comm_schedule spare;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

struct schedule *schedule_create(struct comm *comm, struct request **request)
{
	struct comm_schedule *own = (struct comm_schedule *)schedule_new(sizeof(*own));

	if (unlikely(!own)) {
		pthread_mutex_lock(&spare_lock);
		spare = (struct comm_schedule){ .sched.is_cancelled = true };
		own = &spare;
	}
	own->comm = comm;
	own->result = request;
	if (request)
		own->serial = comm->last_serial = comm->last_serial % NR_SERIALS + 1;
	return &own->sched;
}

void schedule_at_end(struct schedule *sched, void (*fn)(void *argument), void *argument)
{
	struct cleanup *cleanup = schedule_alloc_aligned(sched, sizeof(*cleanup), sizeof(void *));

	if (!cleanup) {
		fn(argument);
		return;
	}
	*cleanup = (struct cleanup){ owner_of(sched)->cleanups, fn, argument };
	owner_of(sched)->cleanups = cleanup;
}

static void put_op(void *op)
{
	op_put(op);
}

void schedule_keep_op(struct schedule *sched, struct op *op)
{
	if (op->named || sched->is_cancelled)
		return;
	owner_of(sched)->calls_program = true;
	schedule_at_end(sched, put_op, op_get(op));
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

void schedule_survive_truncation(struct schedule *sched)
{
	owner_of(sched)->survives_truncation = true;
}

void schedule_note_result(struct comm_schedule *own, int err)
{
	if (likely(!err))
		return;
	if (own->survives_truncation && error_class(err) == MPI_ERR_TRUNCATE) {
		own->truncation = own->truncation ?: err;
		return;
	}
	own->err = own->err ?: err;
	schedule_cancel(&own->sched);
}

static void pass_turn(struct comm_schedule *own)
{
	struct comm_schedule *next;

	list_remove(&own->node);
	next = list_first(&own->geometry->schedules, struct comm_schedule, node);
	if (next && next->waits_for_turn) {
		next->waits_for_turn = false;
		vci_defer(own->comm->vci, &next->resume);
	}
}

static void end(struct comm_schedule *own)
{
	struct request *request = own->request;
	struct vci *vci = own->comm->vci;
	bool calls_program = own->calls_program;

	if (own->sched.is_cancelled)
		request_set_error(request, check_members(own->comm) ?: schedule_error(own));
	request_set_error(request, own->truncation);
	if (own->node.next)
		pass_turn(own);
	if (own->serial)
		stat_add(vci->pending->collectives, -1);
	/* An operation's last reference may go here, and it may have the program's destructor. */
	if (calls_program)
		vci_unlock(vci);
	for (const struct cleanup *cleanup = own->cleanups; cleanup; cleanup = cleanup->older)
		cleanup->release(cleanup->argument);
	if (own == &spare)
		pthread_mutex_unlock(&spare_lock);
	else
		schedule_free(&own->sched);
	if (calls_program)
		vci_enter(vci);
	request_complete(request);
}

static void advance(struct continuation *continuation)
{
	struct comm_schedule *own = container_of(continuation, struct comm_schedule, resume);

	own->is_running = true;
	while (schedule_step(&own->sched))
		;
	own->is_running = false;
	if (!schedule_is_over(&own->sched))
		return;
	if (own->calls_program && own->comm->vci->has_engine)
		vci_defer_to_program(own->comm->vci, continuation);
	else
		end(own);
}

static void begin(struct comm_schedule *own, struct request *request)
{
	request->status = EMPTY_STATUS;
	own->request = request;
	own->resume.run = advance;
	if (own->geometry)
		list_append(&own->geometry->schedules, &own->node);
}

int schedule_run(struct schedule *sched, const char *call)
{
	struct comm_schedule *own = owner_of(sched);
	struct request on_stack, *request, **result = own->result;
	struct comm *comm = own->comm;
	struct vci *vci = comm->vci;

	vci_enter(vci);
	schedule_note_result(own, comm->broken);
	request = result && !sched->is_cancelled ? request_create(comm, REQUEST_COLLECTIVE) : NULL;
	if (!request) {
		request = &on_stack;
		request_init(request, comm, REQUEST_COLLECTIVE);
		request_pin(request);
		sched->is_cancelled |= !!result;
	}
	begin(own, request);
	if (result) {
		stat_add(vci->pending->collectives, 1);
		fegetmode(&vci->fp_mode);
	}
	advance(&own->resume);
	vci_leave(vci);
	if (request == &on_stack)
		return wait_for_status(request, NULL, call);
	*result = request;
	return MPI_SUCCESS;
}

struct aside {
	struct comm_schedule *own;
	struct request request;
	pami_work_t work;
	sem_t ended;
};

static void wake_aside(struct request *request)
{
	sem_post(&((struct aside *)request->owner)->ended);
}

static pami_result_t begin_aside(pami_context_t context, void *cookie)
{
	struct aside *aside = cookie;
	struct comm_schedule *own = aside->own;

	schedule_note_result(own, own->comm->broken);
	request_init(&aside->request, own->comm, REQUEST_COLLECTIVE);
	request_adopt(&aside->request, wake_aside, aside);
	begin(own, &aside->request);
	vci_defer(own->comm->vci, &own->resume);
	return PAMI_SUCCESS;
}

int schedule_run_aside(struct schedule *sched)
{
	struct aside aside = { .own = owner_of(sched) };

	/* The spare's lock is ours to release, and a cancelled schedule waits for nothing. */
	if (aside.own == &spare)
		return schedule_run(sched, "");
	sem_init(&aside.ended, 0, 0);
	PAMI_Context_post(aside.own->comm->vci->context, &aside.work, begin_aside, &aside);
	while (sem_wait(&aside.ended))
		;
	sem_destroy(&aside.ended);
	return aside.request.status.error;
}
