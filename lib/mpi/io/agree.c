// SPDX-License-Identifier: MIT
#include "lib/mpi/io/agree.h"

#include "lib/mpi/coll/collective.h"

struct schedule *io_schedule(struct io_call *call)
{
	return call->sched = call->sched ?: schedule_create(call->comm, NULL);
}

static int run(struct io_call *call)
{
	struct schedule *sched = call->sched;

	call->sched = NULL;
	return call->is_aside ? schedule_run_aside(sched) : schedule_run(sched, call->name);
}

void io_reduce(struct io_call *call, int64_t *values, size_t count, pami_data_function op)
{
	/* A sum may wrap. */
	pami_type_t type = op == PAMI_DATA_SUM ? PAMI_TYPE_UNSIGNED_LONG : PAMI_TYPE_SIGNED_LONG;
	pami_collective_t command = { .xfer_allreduce = { IN_PLACE, type, count, (char *)values,
							  type, count, op, NULL, 0 } };

	schedule_collective(io_schedule(call), PAMI_XFER_ALLREDUCE, &command);
}

/* Only the rank that is @first leaves a line on standard error. */
static int share_error(struct io_call *call, int err, int first)
{
	struct {
		int class;
		char text[MPI_MAX_ERROR_STRING];
	} news = { 0 };
	int comm_err;

	if (call->comm->rank == first) {
		news.class = error_class(err);
		error_describe(err, news.text);
	}
	schedule_broadcast(io_schedule(call), call->comm, &news, sizeof(news), first);
	comm_err = run(call);
	if (comm_err || call->comm->rank == first)
		return err ?: comm_err;
	return error_mute(err ?: fail(news.class, "%s (in rank %u)", news.text,
				      group_task(call->comm->group, first)));
}

int io_agree_on(struct io_call *call, int err, int64_t *values, size_t count)
{
	const struct comm *comm = call->comm;
	int comm_err;

	values[count] = err ? comm->size - comm->rank : 0;
	io_reduce(call, values, count + 1, PAMI_DATA_MAX);
	comm_err = run(call);
	if (comm_err || !values[count])
		return err ?: comm_err;
	return failure(share_error(call, err, comm->size - (int)values[count]));
}

int io_agree_same(struct io_call *call, int err, int64_t value, const char *argument)
{
	int64_t bounds[3] = { value, ~value };

	err = io_agree_on(call, err, bounds, 2);
	if (err || bounds[0] == ~bounds[1])
		return err;
	err = fail(MPI_ERR_NOT_SAME, "%s is %ld in one rank and %ld in another", argument,
		   ~bounds[1], bounds[0]);
	return call->comm->rank ? error_mute(err) : err;
}
