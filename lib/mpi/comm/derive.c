// SPDX-License-Identifier: MIT
/* Constructors whose members know the groups beforehand, and need only be told the id. */
#include "lib/mpi/comm/derive.h"

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/progress/progress.h"
#include "lib/util/backoff.h"

#define MAX_DYING_GEOMETRIES 64

int comm_swap(struct comm *comm, const void *ours, size_t our_bytes, void *theirs,
	      size_t their_bytes, const char *call)
{
	struct schedule *sched = schedule_create(comm, NULL);

	if (!comm->rank) {
		schedule_receive(sched, SIDE_REMOTE, 0, 0, data_of(theirs, their_bytes));
		schedule_send(sched, SIDE_REMOTE, 0, 0, data_of(ours, our_bytes));
	}
	schedule_broadcast(sched, comm, theirs, their_bytes, 0);
	return schedule_run(sched, call);
}

int comm_agree_locally(struct comm *comm, int err, const char *call)
{
	int ours = err ? error_class(err) : MPI_SUCCESS, worst = MPI_SUCCESS;
	int comm_err = comm_allreduce_int(comm, ours, PAMI_DATA_MAX, &worst, call);

	if (err || comm_err)
		return err ?: comm_err;
	return worst ? fail_elsewhere(worst) : MPI_SUCCESS;
}

int comm_agree(struct comm *comm, int err, const char *call)
{
	int ours, theirs = MPI_SUCCESS, comm_err;

	err = comm_agree_locally(comm, err, call);
	if (!comm->is_inter)
		return err;
	ours = err ? error_class(err) : MPI_SUCCESS;
	comm_err = comm_swap(comm, &ours, sizeof(ours), &theirs, sizeof(theirs), call);
	if (err || comm_err)
		return err ?: comm_err;
	return theirs ? fail_elsewhere(theirs) : MPI_SUCCESS;
}

/* What the member that allocates the id tells the others. */
struct id_message {
	uint32_t id;
	int class; /* of its error */
};

/* A communicator under construction. In the member that allocates the id, it has the id at once. */
struct comm_creation {
	struct comm *comm;
	int err;
	bool allocates, accepted;
	struct id_message message;
};

static int alloc_id_for(struct comm *comm, uint32_t *id)
{
	int err = comm_alloc_id(id);

	if (err)
		return err;
	err = comm_prepare_id(*id);
	if (err)
		comm_free_id(*id);
	else
		comm_set_id(comm, *id);
	return err;
}

static void creation_begin(struct comm_creation *creation, struct comm *parent, struct group *group,
			   struct group *remote, bool allocates)
{
	/* A root could run ahead without end. It may wait, as any collective may have synchronised. */
	for (struct backoff backoff = { 0 }; READ_ONCE(nr_dying_geometries) > MAX_DYING_GEOMETRIES;
	     backoff_pause(&backoff))
		progress_poll_all();
	*creation = (struct comm_creation){ .allocates = allocates };
	creation->err = comm_create(parent, group, remote, &creation->comm);
	if (!allocates)
		return;
	creation->err = creation->err ?: alloc_id_for(creation->comm, &creation->message.id);
	if (creation->err)
		creation->message.class = error_class(creation->err);
}

static int creation_accept_id(struct comm_creation *creation)
{
	if (creation->err)
		return creation->err;
	if (creation->message.class)
		return fail_elsewhere(creation->message.class);
	creation->err = comm_prepare_id(creation->message.id);
	if (creation->err)
		return creation->err;
	if (!creation->allocates)
		comm_set_id(creation->comm, creation->message.id);
	creation->accepted = true;
	return MPI_SUCCESS;
}

/* @err is the result of broadcasting the id. */
static int creation_end(struct comm_creation *creation, int err, struct comm **comm)
{
	err = err ?: creation_accept_id(creation);
	if (!err)
		*comm = creation->comm;
	else if (creation->comm)
		comm_release(creation->comm);
	return err;
}

static bool allocates_for_all(const struct comm *parent)
{
	return !parent->rank && group_leads(parent->group, parent->peers);
}

static void schedule_id_broadcast(struct schedule *sched, struct comm *parent,
				  struct id_message *message)
{
	struct data data = data_of(message, sizeof(*message));

	if (parent->is_inter && allocates_for_all(parent))
		schedule_send(sched, SIDE_REMOTE, 0, 0, data);
	else if (parent->is_inter && !parent->rank)
		schedule_receive(sched, SIDE_REMOTE, 0, 0, data);
	schedule_broadcast(sched, parent, message, sizeof(*message), 0);
}

static int broadcast_id(struct comm *parent, struct id_message *message, const char *call)
{
	struct schedule *sched;

	if (!parent->is_inter)
		return comm_broadcast(parent, message, sizeof(*message), 0, call);
	sched = schedule_create(parent, NULL);
	schedule_id_broadcast(sched, parent, message);
	return schedule_run(sched, call);
}

/* Creates a communicator that has all of @parent's members. */
static int derive(struct comm *parent, struct group *group, struct group *remote,
		  struct comm **comm, const char *call)
{
	struct comm_creation creation;

	creation_begin(&creation, parent, group, remote, allocates_for_all(parent));
	return creation_end(&creation, broadcast_id(parent, &creation.message, call), comm);
}

static struct group *remote_group(const struct comm *comm)
{
	return comm->is_inter ? comm->peers : NULL;
}

int comm_duplicate_bare(struct comm *parent, struct comm **comm, const char *call)
{
	return derive(parent, parent->group, remote_group(parent), comm, call);
}

/* Copies the topology and the attributes. After an error, @comm has no attributes. */
static int inherit(struct comm *parent, struct comm *comm)
{
	int err = topology_copy(parent->topology, &comm->topology) ?:
		  attributes_copy(OWNER(KIND_COMM, parent), &comm->attributes);

	if (err)
		attributes_clear(OWNER(KIND_COMM, comm));
	return err;
}

int comm_duplicate(struct comm *parent, struct comm **comm, const char *call)
{
	struct comm *made;
	int err = comm_duplicate_bare(parent, &made, call);

	if (err)
		return err;
	err = inherit(parent, made);
	if (err)
		comm_release(made);
	else
		*comm = made;
	return err;
}

static int accept_id_step(void *argument)
{
	return creation_accept_id(argument);
}

/*
 * Duplicates whose MPI_Comm_idup() has failed. That is found inside a VCI, where the delete
 * callbacks of their attributes must not run.
 */
static struct stack failed_duplicates;

static void queue_if_failed(void *argument)
{
	const struct comm_creation *creation = argument;

	if (!creation->comm || creation->accepted)
		return;
	comm_make_unusable(creation->comm);
	stack_push(&failed_duplicates, &creation->comm->failed_node);
}

void comm_release_failed_duplicates(void)
{
	struct queue failed = { 0 };

	stack_take(&failed_duplicates, &failed);
	while (failed.first) {
		struct comm *comm = container_of(queue_pop(&failed), struct comm, failed_node);

		attributes_clear(OWNER(KIND_COMM, comm));
		comm_release(comm);
	}
}

static void begin_duplicate(struct comm_creation *creation, struct comm *parent)
{
	creation_begin(creation, parent, parent->group, remote_group(parent),
		       allocates_for_all(parent));
	creation->err = creation->err ?: inherit(parent, creation->comm);
	if (!creation->err) {
		creation->comm->from_idup = true;
		return;
	}
	if (creation->comm)
		comm_release(creation->comm);
	creation->comm = NULL;
	creation->message.class = error_class(creation->err);
}

/* A member that fails must not wait for the others here: the call or its request has the error. */
int comm_start_duplicate(struct comm *parent, struct comm **comm, struct request **request,
			 const char *call)
{
	struct comm_creation *creation;
	struct schedule *sched;

	comm_release_failed_duplicates();
	sched = schedule_create(parent, request);
	creation = schedule_alloc(sched, sizeof(*creation));
	if (creation) {
		begin_duplicate(creation, parent);
		*comm = creation->comm;
		schedule_at_end(sched, queue_if_failed, creation);
	}
	schedule_id_broadcast(sched, parent, creation ? &creation->message : NULL);
	schedule_call(sched, accept_id_step, creation);
	return schedule_run(sched, call);
}

/* Uses a binomial tree of messages, since the rest of @parent takes no part. */
static int broadcast_id_in_group(struct comm *parent, const struct group *group, int tag,
				 struct id_message *message, const char *call)
{
	int rank = group->rank, step = 1, err = MPI_SUCCESS;

	while (step < group->size && !(rank & step))
		step *= 2;
	if (rank) {
		int from = group_rank_of(parent->group, group_task(group, rank - step));

		err = comm_receive_internal(parent, from, tag, message, sizeof(*message), call);
		if (err)
			message->class = error_class(err);
	}
	for (step /= 2; step; step /= 2) {
		int to, comm_err;

		if (rank + step >= group->size)
			continue;
		to = group_rank_of(parent->group, group_task(group, rank + step));
		comm_err = comm_send_internal(parent, to, tag, message, sizeof(*message), call);
		err = err ?: comm_err;
	}
	return err;
}

int comm_from_group_alone(struct comm *parent, struct group *group, int tag, struct comm **comm,
			  const char *call)
{
	struct comm_creation creation;

	if (group->rank == MPI_UNDEFINED)
		return MPI_SUCCESS;
	creation_begin(&creation, parent, group, NULL, !group->rank);
	return creation_end(&creation,
			    broadcast_id_in_group(parent, group, tag, &creation.message, call),
			    comm);
}

int intercomm_merge(struct comm *parent, bool high, struct comm **comm, const char *call)
{
	struct group *ours = parent->group, *theirs = parent->peers, *all = NULL;
	bool they_are_high, first;
	int err = comm_swap(parent, &high, sizeof(high), &they_are_high, sizeof(high), call);

	if (err)
		return err;
	first = high == they_are_high ? group_leads(ours, theirs) : they_are_high;
	err = first ? group_unite(ours, theirs, &all) : group_unite(theirs, ours, &all);
	err = comm_agree(parent, err, call) ?: derive(parent, all, NULL, comm, call);
	group_put(all);
	return err;
}
