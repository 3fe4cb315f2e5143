// SPDX-License-Identifier: MIT
/* Building plans, and running them. */
#include "lib/mpi/coll/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "lib/mpi/p2p/protocol.h"
#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"

enum step_kind { STEP_SEND, STEP_RECEIVE, STEP_FENCE, STEP_CALL, STEP_COLLECTIVE };

struct step {
	struct slist_node link;
	enum step_kind kind;
	union {
		struct {
			struct key key; /* .source is the other end */
			struct data data;
		} message;
		struct {
			int (*fn)(void *argument);
			void *argument;
		} call;
		struct {
			pami_xfer_type_t kind;
			pami_xfer_t xfer;
		} collective;
	};
};

/* Something to undo when the plan ends; and memory, which goes after that. */
struct possession {
	struct possession *older;
	void (*release)(void *argument);
	void *argument;
	_Alignas(64) char memory[];
};

struct plan {
	struct slist_node link; /* in the communicator's queue */
	struct comm *comm;
	struct request *request;
	const char *call;
	struct queue steps; /* that have yet to start */
	struct possession *possessions;
	struct continuation next_turn;
	unsigned int in_flight;
	bool uses_geometry, survives_truncation;
	int err, truncation;
};

struct plan *plan_create(struct comm *comm)
{
	struct plan *plan = calloc(1, sizeof(*plan));

	if (plan)
		plan->comm = comm;
	return plan;
}

static struct possession *possess(struct plan *plan, size_t bytes)
{
	struct possession *possession = NULL;

	if (!plan || plan->err)
		return NULL;
	if (bytes > PTRDIFF_MAX || posix_memalign((void **)&possession, _Alignof(struct possession),
						  sizeof(*possession) + bytes)) {
		plan->err = fail_memory();
		return NULL;
	}
	*possession = (struct possession){ .older = plan->possessions };
	plan->possessions = possession;
	return possession;
}

void *plan_alloc(struct plan *plan, size_t bytes)
{
	struct possession *possession = possess(plan, bytes);

	return possession ? possession->memory : NULL;
}

void plan_at_end(struct plan *plan, void (*fn)(void *argument), void *argument)
{
	struct possession *possession = possess(plan, 0);

	if (!possession) {
		fn(argument);
		return;
	}
	possession->release = fn;
	possession->argument = argument;
}

void plan_survive_truncation(struct plan *plan)
{
	if (plan)
		plan->survives_truncation = true;
}

static void drop_type(void *type)
{
	datatype_drop(type);
}

void plan_hold(struct plan *plan, struct datatype *type)
{
	if (type && !type->predefined)
		plan_at_end(plan, drop_type, datatype_hold(type));
}

static void plan_free(struct plan *plan)
{
	for (struct possession *own = plan->possessions; own; own = own->older)
		if (own->release)
			own->release(own->argument);
	while (plan->possessions) {
		struct possession *own = plan->possessions;

		plan->possessions = own->older;
		free(own);
	}
	free(plan);
}

static struct step *add_step(struct plan *plan, enum step_kind kind, size_t extra_bytes)
{
	struct step *step = plan_alloc(plan, sizeof(*step) + extra_bytes);

	if (step) {
		step->kind = kind;
		queue_add(&plan->steps, &step->link);
	}
	return step;
}

void plan_collective(struct plan *plan, pami_xfer_type_t kind, const pami_collective_t *command)
{
	struct step *step = add_step(plan, STEP_COLLECTIVE, 0);

	if (!step)
		return;
	plan->uses_geometry = true;
	step->collective.kind = kind;
	if (command)
		step->collective.xfer.cmd = *command;
}

static void add_message(struct plan *plan, enum step_kind kind, enum side side, int rank, int tag,
			struct data data)
{
	struct step *step = rank == MPI_PROC_NULL ? NULL : add_step(plan, kind, 0);

	if (!step)
		return;
	step->message.key = (struct key){
		.source = rank,
		.tag = plan_tag(tag, side == SIDE_REMOTE && plan->comm->is_inter),
	};
	step->message.data = data;
	plan_hold(plan, data.type);
}

void plan_send(struct plan *plan, enum side side, int rank, int tag, struct data data)
{
	add_message(plan, STEP_SEND, side, rank, tag, data);
}

void plan_receive(struct plan *plan, enum side side, int rank, int tag, struct data data)
{
	add_message(plan, STEP_RECEIVE, side, rank, tag, data);
}

void plan_fence(struct plan *plan)
{
	add_step(plan, STEP_FENCE, 0);
}

void plan_call(struct plan *plan, int (*fn)(void *argument), const void *argument, size_t bytes)
{
	struct step *step = add_step(plan, STEP_CALL, bytes);

	if (!step)
		return;
	step->call.fn = fn;
	step->call.argument = step + 1;
	if (bytes)
		memcpy(step + 1, argument, bytes);
}

static int copy(void *argument)
{
	const struct data *to = argument, *from = to + 1;

	data_copy(to, 0, from, 0, min_size(to->bytes, from->bytes));
	if (from->bytes > to->bytes)
		return fail(MPI_ERR_TRUNCATE, "a block has %zu bytes, and there is room for %zu",
			    from->bytes, to->bytes);
	return MPI_SUCCESS;
}

void plan_copy(struct plan *plan, struct data to, struct data from)
{
	const struct data ends[] = { to, from };

	plan_hold(plan, to.type);
	plan_hold(plan, from.type);
	plan_call(plan, copy, ends, sizeof(ends));
}

/* The rest runs inside the channel. */

static void note_result(struct plan *plan, int err)
{
	if (likely(!err))
		return;
	if (plan->survives_truncation && error_class(err) == MPI_ERR_TRUNCATE)
		plan->truncation = plan->truncation ?: err;
	else
		plan->err = plan->err ?: err;
}

static void step_done(struct plan *plan, int err)
{
	note_result(plan, err);
	if (!--plan->in_flight)
		channel_continue(plan->comm->channel, &plan->next_turn);
}

static void called_back(pami_context_t context, void *plan, pami_result_t result)
{
	if (result == SOFTMU_TRUNCATED)
		plan_survive_truncation(plan); /* the other ranks have gone on */
	step_done(plan, pami_code(result));
}

static void message_done(struct request *request)
{
	struct plan *plan = request->owner;
	int err = request->status.error;

	request_free(request);
	step_done(plan, err);
}

static int start_message(struct plan *plan, const struct step *step)
{
	struct comm *comm = plan->comm;
	struct key key = step->message.key;
	bool sends = step->kind == STEP_SEND;
	struct request *request;
	int err;

	if (sends && send_at_once(comm, key_task(comm, key), key.tag, &step->message.data, &err))
		return err;
	request = request_create(comm, sends ? REQUEST_SEND : REQUEST_RECEIVE);
	if (!request)
		error_die(fail_memory(), plan->call);
	request_set_data(request, step->message.data);
	request_adopt(request, message_done, plan);
	plan->in_flight++;
	if (sends)
		send_start(request, key_task(comm, key), key.source, key.tag);
	else
		receive_start(request, key.source, key.tag);
	return MPI_SUCCESS;
}

static int create_geometry(struct plan *plan)
{
	struct comm *comm = plan->comm;
	pami_task_t *tasks = calloc(comm->size, sizeof(*tasks));
	int err;

	if (!tasks)
		error_die(fail_memory(), plan->call);
	for (int rank = 0; rank < comm->size; rank++)
		tasks[rank] = group_task(comm->group, rank);
	err = pami_code(PAMI_Geometry_create_tasklist(process.client, comm->channel->index, NULL, 0,
						      &comm->geometry, PAMI_GEOMETRY_NULL, comm->id,
						      tasks, comm->size, comm->channel->context,
						      called_back, plan));
	plan->in_flight += !err;
	free(tasks);
	return err;
}

static always_inline pami_result_t start_xfer(struct comm *comm, pami_xfer_type_t kind,
					      pami_xfer_t *xfer, pami_event_function done_fn,
					      void *cookie)
{
	xfer->cb_done = done_fn;
	xfer->cookie = cookie;
	xfer->algorithm = comm->algorithms[kind];
	xfer->options = (pami_collective_hint_t){ 0 };
	return PAMI_Collective(comm->channel->context, xfer);
}

static int start_collective(struct plan *plan, struct step *step)
{
	struct comm *comm = plan->comm;
	pami_xfer_type_t kind = step->collective.kind;
	int err = MPI_SUCCESS;

	if (!comm->algorithms[kind])
		err = pami_code(PAMIX_Geometry_algorithm(comm->geometry, kind, "",
							 &comm->algorithms[kind]));
	err = err ?: pami_code(start_xfer(comm, kind, &step->collective.xfer, called_back, plan));
	plan->in_flight += !err;
	return err;
}

static bool is_message(const struct step *step)
{
	return step->kind == STEP_SEND || step->kind == STEP_RECEIVE;
}

/* Starts the next steps that may run together. */
static void start_steps(struct plan *plan)
{
	struct step *step = container_of(plan->steps.first, struct step, link);
	int err = MPI_SUCCESS;

	/* Before any step that can fail, or the other members would wait for us to join. */
	if (plan->uses_geometry && !plan->comm->geometry) {
		err = create_geometry(plan);
	} else if (!is_message(step)) {
		queue_pop(&plan->steps);
		if (step->kind == STEP_CALL)
			err = step->call.fn(step->call.argument);
		else if (step->kind == STEP_COLLECTIVE)
			err = start_collective(plan, step);
	} else {
		while (!err && plan->steps.first && is_message((struct step *)plan->steps.first))
			err = start_message(plan, (struct step *)queue_pop(&plan->steps));
	}
	note_result(plan, err);
}

/*
 * The other members are out of step with us for good. Their messages are thrown away, so that they
 * can go on; and without our place in the geometry, their wait for us there ends.
 */
static void give_up(struct plan *plan)
{
	struct comm *comm = plan->comm;

	for (struct slist_node *link = plan->steps.first; link; link = link->next) {
		const struct step *step = container_of(link, struct step, link);
		struct request *sink = step->kind == STEP_RECEIVE ?
					       request_create(comm, REQUEST_RECEIVE) :
					       NULL;

		comm->broken = comm->broken ?: plan->err;
		if (!sink)
			continue;
		sink->data = data_of(NULL, 0);
		request_abandon(sink);
		receive_start(sink, step->message.key.source, step->message.key.tag);
	}
	if (comm->broken && comm->geometry && comm != &comm_world)
		PAMI_Geometry_destroy(process.client, &comm->geometry, comm->channel->context, NULL,
				      NULL);
}

static void end(struct plan *plan)
{
	struct request *request = plan->request;
	struct comm *comm = plan->comm;

	if (plan->err) {
		give_up(plan);
		request_note(request, check_members(comm) ?: plan->err);
	} else if (plan->truncation) {
		request_note(request, plan->truncation);
	}
	queue_pop(&comm->plans);
	if (comm->plans.first)
		channel_continue(comm->channel,
				 &container_of(comm->plans.first, struct plan, link)->next_turn);
	plan_free(plan);
	request_complete(request);
}

static void take_turn(struct continuation *turn)
{
	struct plan *plan = container_of(turn, struct plan, next_turn);

	plan->err = plan->err ?: plan->comm->broken;
	while (!plan->err && plan->steps.first) {
		/* Steps may end while others are being started. */
		plan->in_flight++;
		start_steps(plan);
		if (--plan->in_flight)
			return;
	}
	end(plan);
}

static void enqueue(struct plan *plan, struct request *request)
{
	struct comm *comm = plan->comm;

	request->status = EMPTY_STATUS;
	plan->request = request;
	plan->next_turn.run = take_turn;
	if (!comm->plans.first)
		channel_continue(comm->channel, &plan->next_turn);
	queue_add(&comm->plans, &plan->link);
}

int plan_run(struct plan *plan, struct request **result, const char *call)
{
	struct request on_stack, *request = &on_stack;
	struct comm *comm;

	if (!plan || plan->err)
		error_die(fail_memory(), call);
	plan->call = call;
	comm = plan->comm;
	channel_enter(comm->channel);
	if (result) {
		request = request_create(comm, REQUEST_COLLECTIVE);
	} else {
		request_init(request, comm, REQUEST_COLLECTIVE);
		request_pin(request);
	}
	if (!request)
		error_die(fail_memory(), call);
	enqueue(plan, request);
	channel_leave(comm->channel);
	if (!result)
		return wait_for_status(request, NULL, call);
	*result = request;
	return MPI_SUCCESS;
}

static noinline int run_as_plan(struct comm *comm, pami_xfer_type_t kind, const pami_xfer_t *xfer,
				struct datatype *sent, struct datatype *received, const char *call)
{
	struct plan *plan = plan_create(comm);

	plan_hold(plan, sent);
	plan_hold(plan, received);
	plan_collective(plan, kind, &xfer->cmd);
	return plan_run(plan, NULL, call);
}

int run_typed_collective(struct comm *comm, pami_xfer_type_t kind, pami_xfer_t *xfer,
			 struct datatype *sent, struct datatype *received, const char *call)
{
	struct channel *channel = comm->channel;
	struct request request;
	int err;

	channel_enter(channel);
	if (unlikely(comm->plans.first || !comm->algorithms[kind] || comm->broken)) {
		channel_leave(channel);
		return run_as_plan(comm, kind, xfer, sent, received, call);
	}
	err = pami_code(start_xfer(comm, kind, xfer, request_called_back, &request));
	request_init(&request, comm, REQUEST_COLLECTIVE);
	if (likely(!err))
		request_pin(&request);
	channel_leave(channel);
	return err ?: wait_for_status(&request, NULL, call);
}
