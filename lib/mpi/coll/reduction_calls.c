// SPDX-License-Identifier: MIT
/* Checks the arguments of the reductions, and brings them to one form. */
#include "lib/mpi/coll/blocks.h"
#include "lib/mpi/coll/reduction.h"

static int read_operation(struct reduction *reduction, MPI_Datatype datatype, MPI_Op op)
{
	return datatype_lookup_committed(datatype, "datatype", &reduction->type) ?:
	       op_lookup(op, &reduction->op) ?: op_check(reduction->op, reduction->type);
}

static int check_buffer(const struct reduction *reduction, struct data *data, const void *buffer,
			size_t count, const char *name)
{
	struct data_names names = { name, "count", "datatype" };

	return data_describe(data, buffer, (MPI_Count)count, reduction->type->object.handle,
			     &names);
}

/* The counts are set. @may_be_in_place says whether the standard allows that at this rank. */
static int read_buffers(struct reduction *reduction, const void *sendbuf, void *recvbuf,
			bool may_be_in_place)
{
	struct data sent, received;

	reduction->target = recvbuf;
	reduction->source = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
	if (sendbuf == MPI_IN_PLACE && (!may_be_in_place || reduction->comm->is_inter))
		return fail(MPI_ERR_BUFFER, "sendbuf cannot be MPI_IN_PLACE here");
	if (sendbuf == MPI_IN_PLACE)
		return check_buffer(reduction, &received, recvbuf, reduction->count, "recvbuf");
	if (!reduction->target_count)
		return check_buffer(reduction, &sent, sendbuf, reduction->count, "sendbuf");
	return check_buffer(reduction, &sent, sendbuf, reduction->count, "sendbuf") ?:
	       check_buffer(reduction, &received, recvbuf, reduction->target_count, "recvbuf") ?:
	       check_apart(sent, received);
}

static noinline int reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
			   MPI_Op op, int root, MPI_Comm comm, MPI_Request *request,
			   const char *call)
{
	struct reduction reduction = { .kind = PAMI_XFER_REDUCE, .root = root };
	int err = comm_lookup(comm, &reduction.comm) ?: check_root(reduction.comm, root);
	bool is_root;

	if (err || root == MPI_PROC_NULL)
		return err ?: reduction_run(&reduction, request, call);
	is_root = root == (reduction.comm->is_inter ? MPI_ROOT : reduction.comm->rank);
	reduction.count = count;
	reduction.target = recvbuf;
	reduction.target_count = is_root ? count : 0;
	err = check_count(count) ?: read_operation(&reduction, datatype, op);
	if (!err && root == MPI_ROOT)
		err = check_buffer(&reduction, &(struct data){}, recvbuf, count, "recvbuf");
	else if (!err)
		err = read_buffers(&reduction, sendbuf, recvbuf, is_root);
	return err ?: reduction_run(&reduction, request, call);
}

static noinline int allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
			      MPI_Op op, MPI_Comm comm, MPI_Request *request, const char *call)
{
	struct reduction reduction = { .kind = PAMI_XFER_ALLREDUCE,
				       .count = count,
				       .target_count = count };
	int err = comm_lookup(comm, &reduction.comm) ?: check_count(count);

	err = err ?: read_operation(&reduction, datatype, op) ?:
	      read_buffers(&reduction, sendbuf, recvbuf, true);
	return err ?: reduction_run(&reduction, request, call);
}

static always_inline bool is_plainly_right(const struct comm *comm, int count,
					   MPI_Datatype datatype, MPI_Op op,
					   struct combiner *combiner)
{
	return comm && !comm->is_inter && count > 0 && is_builtin_type(datatype) &&
	       handle_is_builtin(op, KIND_OP) && op != MPI_REPLACE && op != MPI_NO_OP &&
	       op_combiner(op, datatype, combiner);
}

/* MPI_IN_PLACE, which is -1, passes only as @sendbuf. */
static always_inline bool may_receive(const void *sendbuf, const void *recvbuf)
{
	return sendbuf && sendbuf != recvbuf && (intptr_t)recvbuf > 0;
}

/* Solvers wait on these two. Whatever is not plainly right, the general form looks at. */
static always_inline int reduce_at_once(const void *sendbuf, void *recvbuf, int count,
					MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm handle,
					const char *call)
{
	struct comm *comm = comm_find(handle);
	struct combiner combiner;
	pami_xfer_t xfer;

	if (unlikely(!is_plainly_right(comm, count, datatype, op, &combiner) || root < 0 ||
		     root >= comm->size ||
		     !(root == comm->rank ? may_receive(sendbuf, recvbuf) : (intptr_t)sendbuf > 0)))
		return reduce(sendbuf, recvbuf, count, datatype, op, root, handle, NULL, call);
	xfer.cmd.xfer_reduce = (pami_reduce_t){
		.root = comm_endpoint(comm, root),
		.sndbuf = (char *)sendbuf,
		.stype = combiner.element,
		.stypecount = count,
		.rcvbuf = recvbuf,
		.rtype = combiner.element,
		.rtypecount = count,
		.op = combiner.function,
	};
	return run_collective(comm, PAMI_XFER_REDUCE, &xfer, call);
}

static always_inline int allreduce_at_once(const void *sendbuf, void *recvbuf, int count,
					   MPI_Datatype datatype, MPI_Op op, MPI_Comm handle,
					   const char *call)
{
	struct comm *comm = comm_find(handle);
	struct combiner combiner;
	pami_xfer_t xfer;

	if (unlikely(!may_receive(sendbuf, recvbuf) ||
		     !is_plainly_right(comm, count, datatype, op, &combiner)))
		return allreduce(sendbuf, recvbuf, count, datatype, op, handle, NULL, call);
	xfer.cmd.xfer_allreduce = (pami_allreduce_t){
		.sndbuf = (char *)sendbuf, /* MPI_IN_PLACE is PAMI_IN_PLACE */
		.stype = combiner.element,
		.stypecount = count,
		.rcvbuf = recvbuf,
		.rtype = combiner.element,
		.rtypecount = count,
		.op = combiner.function,
	};
	return run_collective(comm, PAMI_XFER_ALLREDUCE, &xfer, call);
}

static int scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		bool exclusive, MPI_Comm comm, MPI_Request *request, const char *call)
{
	struct reduction reduction = { .kind = PAMI_XFER_SCAN,
				       .count = count,
				       .exclusive = exclusive };
	int err = comm_lookup_intra(comm, &reduction.comm) ?: check_count(count);

	if (err)
		return err;
	reduction.target_count = exclusive && !reduction.comm->rank ? 0 : count;
	err = read_operation(&reduction, datatype, op) ?:
	      read_buffers(&reduction, sendbuf, recvbuf, true);
	return err ?: reduction_run(&reduction, request, call);
}

static int reduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
				MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
				MPI_Request *request, const char *call)
{
	struct reduction reduction = { .kind = PAMI_XFER_REDUCE_SCATTER,
				       .target_count = recvcount };
	int err = comm_lookup(comm, &reduction.comm) ?: check_count(recvcount);

	if (err)
		return err;
	reduction.count = (size_t)recvcount * reduction.comm->size;
	err = read_operation(&reduction, datatype, op) ?:
	      read_buffers(&reduction, sendbuf, recvbuf, true);
	return err ?: reduction_run(&reduction, request, call);
}

static int reduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
			  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request,
			  const char *call)
{
	struct reduction reduction = { .kind = PAMI_XFER_REDUCE_SCATTER, .shares = recvcounts };
	int err = comm_lookup(comm, &reduction.comm) ?:
		  check_counts(recvcounts, reduction.comm->size, "recvcounts");

	if (err)
		return err;
	for (int rank = 0; rank < reduction.comm->size; rank++)
		reduction.count += recvcounts[rank];
	reduction.target_count = recvcounts[reduction.comm->rank];
	err = read_operation(&reduction, datatype, op) ?:
	      read_buffers(&reduction, sendbuf, recvbuf, true);
	return err ?: reduction_run(&reduction, request, call);
}

int PMPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		int root, MPI_Comm comm)
{
	return on_comm(comm,
		       reduce_at_once(sendbuf, recvbuf, count, datatype, op, root, comm, __func__));
}
EXPORT_MPI(Reduce);

int PMPI_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		 int root, MPI_Comm comm, MPI_Request *request)
{
	int err = check_pointer(request);

	return on_comm(comm, err ?: reduce(sendbuf, recvbuf, count, datatype, op, root, comm,
					   request, __func__));
}
EXPORT_MPI(Ireduce);

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		   MPI_Comm comm)
{
	return on_comm(comm,
		       allreduce_at_once(sendbuf, recvbuf, count, datatype, op, comm, __func__));
}
EXPORT_MPI(Allreduce);

int PMPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		    MPI_Comm comm, MPI_Request *request)
{
	int err = check_pointer(request);

	return on_comm(comm, err ?: allreduce(sendbuf, recvbuf, count, datatype, op, comm, request,
					      __func__));
}
EXPORT_MPI(Iallreduce);

int PMPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	      MPI_Comm comm)
{
	return on_comm(comm,
		       scan(sendbuf, recvbuf, count, datatype, op, false, comm, NULL, __func__));
}
EXPORT_MPI(Scan);

int PMPI_Iscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm, MPI_Request *request)
{
	int err = check_pointer(request);

	return on_comm(comm, err ?: scan(sendbuf, recvbuf, count, datatype, op, false, comm,
					 request, __func__));
}
EXPORT_MPI(Iscan);

int PMPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		MPI_Comm comm)
{
	return on_comm(comm,
		       scan(sendbuf, recvbuf, count, datatype, op, true, comm, NULL, __func__));
}
EXPORT_MPI(Exscan);

int PMPI_Iexscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		 MPI_Comm comm, MPI_Request *request)
{
	int err = check_pointer(request);

	return on_comm(comm, err ?: scan(sendbuf, recvbuf, count, datatype, op, true, comm, request,
					 __func__));
}
EXPORT_MPI(Iexscan);

int PMPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
			      MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
	return on_comm(comm, reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm,
						  NULL, __func__));
}
EXPORT_MPI(Reduce_scatter_block);

int PMPI_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
			       MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
			       MPI_Request *request)
{
	int err = check_pointer(request);

	return on_comm(comm, err ?: reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op,
							 comm, request, __func__));
}
EXPORT_MPI(Ireduce_scatter_block);

int PMPI_Reduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
			MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
	return on_comm(comm, reduce_scatter(sendbuf, recvbuf, recvcounts, datatype, op, comm, NULL,
					    __func__));
}
EXPORT_MPI(Reduce_scatter);

int PMPI_Ireduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
			 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
	int err = check_pointer(request);

	return on_comm(comm, err ?: reduce_scatter(sendbuf, recvbuf, recvcounts, datatype, op, comm,
						   request, __func__));
}
EXPORT_MPI(Ireduce_scatter);
