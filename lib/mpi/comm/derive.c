// SPDX-License-Identifier: MIT
/* Constructors whose members know the groups beforehand, and need only be told the id. */
#include "lib/mpi/comm/derive.h"

#include "lib/mpi/coll/collective.h"

int comm_swap(struct comm *comm, const void *ours, size_t our_bytes, void *theirs,
	      size_t their_bytes, const char *call)
{
	struct plan *plan = plan_create(comm);

	if (!comm->rank) {
		plan_receive(plan, SIDE_REMOTE, 0, 0, data_of(theirs, their_bytes));
		plan_send(plan, SIDE_REMOTE, 0, 0, data_of(ours, our_bytes));
	}
	plan_broadcast(plan, comm, theirs, their_bytes, 0);
	return plan_run(plan, NULL, call);
}

int comm_agree_locally(struct comm *comm, int err, const char *call)
{
	int ours = err ? error_class(err) : MPI_SUCCESS, worst = MPI_SUCCESS;
	int lost = comm_allreduce_int(comm, ours, PAMI_DATA_MAX, &worst, call);

	if (err || lost)
		return err ?: lost;
	return worst ? fail_elsewhere(worst) : MPI_SUCCESS;
}

int comm_agree(struct comm *comm, int err, const char *call)
{
	int ours, theirs = MPI_SUCCESS, lost;

	err = comm_agree_locally(comm, err, call);
	if (!comm->is_inter)
		return err;
	ours = err ? error_class(err) : MPI_SUCCESS;
	lost = comm_swap(comm, &ours, sizeof(ours), &theirs, sizeof(theirs), call);
	if (err || lost)
		return err ?: lost;
	return theirs ? fail_elsewhere(theirs) : MPI_SUCCESS;
}

/* What the member that draws tells the others. */
struct ticket {
	uint32_t id;
	int class; /* of its error */
};

/* A communicator in the making. The drawer's has its id from the start. */
struct birth {
	struct comm *comm;
	int err;
	bool draws, accepted;
	struct ticket ticket;
};

static int draw_for(struct comm *comm, uint32_t *id)
{
	int err = comm_draw_id(id);

	if (err)
		return err;
	err = comm_prepare_id(*id);
	if (err)
		comm_return_id(*id);
	else
		comm_set_id(comm, *id);
	return err;
}

static void birth_begin(struct birth *birth, struct comm *parent, struct group *group,
			struct group *remote, bool draws)
{
	*birth = (struct birth){ .draws = draws };
	birth->err = comm_create(parent, group, remote, &birth->comm);
	if (!draws)
		return;
	birth->err = birth->err ?: draw_for(birth->comm, &birth->ticket.id);
	if (birth->err)
		birth->ticket.class = error_class(birth->err);
}

static int birth_accept_ticket(struct birth *birth)
{
	if (birth->err)
		return birth->err;
	if (birth->ticket.class)
		return fail_elsewhere(birth->ticket.class);
	birth->err = comm_prepare_id(birth->ticket.id);
	if (birth->err)
		return birth->err;
	if (!birth->draws)
		comm_set_id(birth->comm, birth->ticket.id);
	birth->accepted = true;
	return MPI_SUCCESS;
}

/* @err is from passing the ticket. */
static int birth_end(struct birth *birth, int err, struct comm **comm)
{
	err = err ?: birth_accept_ticket(birth);
	if (!err)
		*comm = birth->comm;
	else if (birth->comm)
		comm_release(birth->comm);
	return err;
}

static bool draws_for_all(const struct comm *parent)
{
	return !parent->rank && group_leads(parent->group, parent->peers);
}

static void plan_ticket(struct plan *plan, struct comm *parent, struct ticket *ticket)
{
	struct data data = data_of(ticket, sizeof(*ticket));

	if (parent->is_inter && draws_for_all(parent))
		plan_send(plan, SIDE_REMOTE, 0, 0, data);
	else if (parent->is_inter && !parent->rank)
		plan_receive(plan, SIDE_REMOTE, 0, 0, data);
	plan_broadcast(plan, parent, ticket, sizeof(*ticket), 0);
}

static int pass_ticket(struct comm *parent, struct ticket *ticket, const char *call)
{
	struct plan *plan;

	if (!parent->is_inter)
		return comm_broadcast(parent, ticket, sizeof(*ticket), 0, call);
	plan = plan_create(parent);
	plan_ticket(plan, parent, ticket);
	return plan_run(plan, NULL, call);
}

/* For a communicator that has all of @parent's members. */
static int derive(struct comm *parent, struct group *group, struct group *remote,
		  struct comm **comm, const char *call)
{
	struct birth birth;

	birth_begin(&birth, parent, group, remote, draws_for_all(parent));
	return birth_end(&birth, pass_ticket(parent, &birth.ticket, call), comm);
}

static struct group *remote_group(const struct comm *comm)
{
	return comm->is_inter ? comm->peers : NULL;
}

int comm_duplicate_bare(struct comm *parent, struct comm **comm, const char *call)
{
	return derive(parent, parent->group, remote_group(parent), comm, call);
}

/* What a duplicate has besides its groups. After an error it has no attributes. */
static int inherit(struct comm *parent, struct comm *comm)
{
	int err = topology_copy(parent->topology, &comm->topology) ?:
		  attributes_copy(BEARER(KIND_COMM, parent), &comm->attributes);

	if (err)
		attributes_clear(BEARER(KIND_COMM, comm));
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

static int accept_ticket_step(void *argument)
{
	return birth_accept_ticket(*(struct birth **)argument);
}

/*
 * Duplicates whose MPI_Comm_idup() has failed. That is found inside a channel, where the delete
 * callbacks of their attributes must not run.
 */
static struct stack failed_duplicates;

static void set_aside_if_failed(void *argument)
{
	const struct birth *birth = argument;

	if (!birth->comm || birth->accepted)
		return;
	comm_make_unusable(birth->comm);
	stack_push(&failed_duplicates, &birth->comm->failed_link);
}

void comm_release_failed_duplicates(void)
{
	struct queue failed = { 0 };

	stack_take(&failed_duplicates, &failed);
	while (failed.first) {
		struct comm *comm = container_of(queue_pop(&failed), struct comm, failed_link);

		attributes_clear(BEARER(KIND_COMM, comm));
		comm_release(comm);
	}
}

static void begin_duplicate(struct birth *birth, struct comm *parent)
{
	birth_begin(birth, parent, parent->group, remote_group(parent), draws_for_all(parent));
	birth->err = birth->err ?: inherit(parent, birth->comm);
	if (!birth->err) {
		birth->comm->promised = true;
		return;
	}
	if (birth->comm)
		comm_release(birth->comm);
	birth->comm = NULL;
	birth->ticket.class = error_class(birth->err);
}

/* A member that fails must not wait for the others here: its request brings the error. */
int comm_start_duplicate(struct comm *parent, struct comm **comm, struct request **request,
			 const char *call)
{
	struct plan *plan = plan_create(parent);
	struct birth *birth = plan_alloc(plan, sizeof(*birth));

	comm_release_failed_duplicates();
	if (birth) {
		begin_duplicate(birth, parent);
		*comm = birth->comm;
		plan_ticket(plan, parent, &birth->ticket);
		plan_call(plan, accept_ticket_step, &birth, sizeof(birth));
		plan_at_end(plan, set_aside_if_failed, birth);
	}
	return plan_run(plan, request, call);
}

/* Down a binomial tree, since the rest of @parent takes no part. */
static int pass_ticket_aside(struct comm *parent, const struct group *group, int tag,
			     struct ticket *ticket, const char *call)
{
	int rank = group->rank, step = 1, err = MPI_SUCCESS;

	while (step < group->size && !(rank & step))
		step *= 2;
	if (rank) {
		int from = group_rank_of(parent->group, group_task(group, rank - step));

		err = comm_receive_aside(parent, from, tag, ticket, sizeof(*ticket), call);
		if (err)
			ticket->class = error_class(err);
	}
	for (step /= 2; step; step /= 2) {
		int to, lost;

		if (rank + step >= group->size)
			continue;
		to = group_rank_of(parent->group, group_task(group, rank + step));
		lost = comm_send_aside(parent, to, tag, ticket, sizeof(*ticket), call);
		err = err ?: lost;
	}
	return err;
}

int comm_from_group_alone(struct comm *parent, struct group *group, int tag, struct comm **comm,
			  const char *call)
{
	struct birth birth;

	if (group->rank == MPI_UNDEFINED)
		return MPI_SUCCESS;
	birth_begin(&birth, parent, group, NULL, !group->rank);
	return birth_end(&birth, pass_ticket_aside(parent, group, tag, &birth.ticket, call), comm);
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
	group_drop(all);
	return err;
}
