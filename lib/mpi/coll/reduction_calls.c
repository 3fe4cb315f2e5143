// SPDX-License-Identifier: MIT
/* Checks the arguments of the reductions, and brings them to one form. */
#include "lib/mpi/coll/reduction.h"

static int read_operation(struct reduction *reduction, const struct operands *given)
{
	reduction->type = given->type;
	reduction->op = given->op;
	reduction->target = given->recvbuf;
	reduction->source = given->sendbuf == IN_PLACE ? given->recvbuf : given->sendbuf;
	return check_committed(given->type, "datatype") ?: check_op_handle(given->op) ?:
	       check_op_applies(given->op, given->type);
}

static int check_buffer(const struct reduction *reduction, struct data *data, const void *buffer,
			size_t count, const char *name)
{
	struct data_names names = { name, "count", "datatype" };

	return data_describe(data, buffer, (MPI_Count)count, reduction->type, &names);
}

/* @reduction has its counts. @may_be_in_place is whether this rank may pass MPI_IN_PLACE. */
static int check_buffers(const struct reduction *reduction, const struct operands *given,
			 bool may_be_in_place)
{
	const void *sendbuf = given->sendbuf, *recvbuf = given->recvbuf;
	struct data sent, received;

	if (sendbuf == IN_PLACE && (!may_be_in_place || reduction->comm->is_inter))
		return fail(MPI_ERR_BUFFER, "sendbuf cannot be MPI_IN_PLACE here");
	if (sendbuf == IN_PLACE)
		return check_buffer(reduction, &received, recvbuf, reduction->count, "recvbuf");
	if (!reduction->target_count)
		return check_buffer(reduction, &sent, sendbuf, reduction->count, "sendbuf");
	return check_buffer(reduction, &sent, sendbuf, reduction->count, "sendbuf") ?:
	       check_buffer(reduction, &received, recvbuf, reduction->target_count, "recvbuf") ?:
	       check_apart(sent, received);
}

/* For a call in which every rank both gives data and may work in place. */
static int check_and_run(struct reduction *reduction, const struct operands *given,
			 struct request **request, const char *call)
{
	reduction->comm = given->comm;
	return read_operation(reduction, given) ?: check_buffers(reduction, given, true) ?:
	       reduction_run(reduction, request, call);
}

int reduce_checked(const struct operands *given, int root, struct request **request,
		   const char *call)
{
	struct reduction reduction = { .kind = PAMI_XFER_REDUCE,
				       .comm = given->comm,
				       .root = root };
	bool is_root = root == (given->comm->is_inter ? MPI_ROOT : given->comm->rank);
	MPI_Count count = given->count;
	int err;

	if (root == MPI_PROC_NULL)
		return reduction_run(&reduction, request, call);
	reduction.count = count;
	reduction.target_count = is_root ? count : 0;
	err = check_count(count) ?: read_operation(&reduction, given);
	if (!err && root == MPI_ROOT)
		err = check_buffer(&reduction, &(struct data){}, given->recvbuf, count, "recvbuf");
	else if (!err)
		err = check_buffers(&reduction, given, is_root);
	return err ?: reduction_run(&reduction, request, call);
}

int allreduce_checked(const struct operands *given, struct request **request, const char *call)
{
	MPI_Count count = given->count;
	struct reduction reduction = { PAMI_XFER_ALLREDUCE, .count = count, .target_count = count };

	return check_count(count) ?: check_and_run(&reduction, given, request, call);
}

int coll_scan(const struct operands *given, bool exclusive, struct request **request,
	      const char *call)
{
	struct reduction reduction = {
		.kind = PAMI_XFER_SCAN,
		.count = given->count,
		.target_count = exclusive && !given->comm->rank ? 0 : given->count,
		.exclusive = exclusive,
	};

	return check_and_run(&reduction, given, request, call);
}

int coll_reduce_scatter(const struct operands *given, const struct counts *shares,
			struct request **request, const char *call)
{
	struct reduction reduction = { PAMI_XFER_REDUCE_SCATTER, .target_count = given->count };
	const struct comm *comm = given->comm;
	MPI_Count total = 0;
	int err = shares ? check_counts(*shares, comm->size, "recvcounts") : MPI_SUCCESS;

	for (int rank = 0; !err && rank < comm->size; rank++)
		if (__builtin_add_overflow(total, shares ? count_at(*shares, rank) : given->count,
					   &total))
			err = fail(MPI_ERR_COUNT, "the ranks' counts are more than memory holds");
	if (err)
		return err;
	reduction.count = total;
	if (shares) {
		reduction.shares = *shares;
		reduction.target_count = count_at(*shares, comm->rank);
	}
	return check_and_run(&reduction, given, request, call);
}
