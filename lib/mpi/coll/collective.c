// SPDX-License-Identifier: MIT
/* Barrier and broadcast, and the library's own collectives. */
#include "lib/mpi/coll/collective.h"

#include "lib/mpi/coll/relay.h"

int comm_barrier(struct comm *comm, const char *call)
{
	pami_xfer_t xfer;

	return run_collective(comm, PAMI_XFER_BARRIER, &xfer, call);
}

static always_inline pami_broadcast_t broadcast_of(const struct comm *comm, struct data data,
						   int root)
{
	if (likely(!data.type || !data.bytes))
		return (pami_broadcast_t){ comm_endpoint(comm, root), data.address, PAMI_TYPE_BYTE,
					   data.bytes };
	return (pami_broadcast_t){ comm_endpoint(comm, root), data.address, data.type->layout,
				   data.bytes / data.type->size };
}

static always_inline int run_broadcast(struct comm *comm, struct data data, int root,
				       const char *call)
{
	pami_xfer_t xfer;

	xfer.cmd.xfer_broadcast = broadcast_of(comm, data, root);
	return run_typed_collective(comm, PAMI_XFER_BROADCAST, &xfer, data.type, NULL, call);
}

int comm_broadcast(struct comm *comm, void *data, size_t bytes, int root, const char *call)
{
	return run_broadcast(comm, data_of(data, bytes), root, call);
}

int comm_allgather(struct comm *comm, const void *mine, void *all, size_t bytes_each,
		   const char *call)
{
	pami_xfer_t xfer;

	xfer.cmd.xfer_allgather = (pami_allgather_t){ (char *)mine, PAMI_TYPE_BYTE, bytes_each,
						      all,	    PAMI_TYPE_BYTE, bytes_each };
	return run_collective(comm, PAMI_XFER_ALLGATHER, &xfer, call);
}

int comm_allreduce_int(struct comm *comm, int mine, pami_data_function op, int *result,
		       const char *call)
{
	pami_xfer_t xfer = {
		.cmd.xfer_allreduce = {
			.sndbuf = (char *)&mine, .stype = PAMI_TYPE_SIGNED_INT, .stypecount = 1,
			.rcvbuf = (char *)result, .rtype = PAMI_TYPE_SIGNED_INT, .rtypecount = 1,
			.op = op, .commutative = 1,
		},
	};

	return run_collective(comm, PAMI_XFER_ALLREDUCE, &xfer, call);
}

void plan_broadcast_data(struct plan *plan, struct comm *comm, struct data data, int root)
{
	pami_collective_t command = { .xfer_broadcast = broadcast_of(comm, data, root) };

	plan_hold(plan, data.type);
	plan_collective(plan, PAMI_XFER_BROADCAST, &command);
}

void plan_broadcast(struct plan *plan, struct comm *comm, void *data, size_t bytes, int root)
{
	plan_broadcast_data(plan, comm, data_of(data, bytes), root);
}

static noinline int barrier_by_plan(struct comm *comm, struct request **request, const char *call)
{
	static const pami_collective_t nothing;
	struct plan *plan = plan_create(comm);

	plan_collective(plan, PAMI_XFER_BARRIER, &nothing);
	if (comm->is_inter) {
		if (comm->rank == LEADER) {
			plan_receive(plan, SIDE_REMOTE, LEADER, 0, data_of(NULL, 0));
			plan_send(plan, SIDE_REMOTE, LEADER, 0, data_of(NULL, 0));
		}
		plan_collective(plan, PAMI_XFER_BARRIER, &nothing);
	}
	return plan_run(plan, request, call);
}

int coll_barrier(struct comm *comm, struct request **request, const char *call)
{
	pami_xfer_t xfer;

	if (request || unlikely(comm->is_inter))
		return barrier_by_plan(comm, request, call);
	return run_collective(comm, PAMI_XFER_BARRIER, &xfer, call);
}

static noinline int broadcast_by_plan(struct comm *comm, struct data data, int root,
				      struct request **request, const char *call)
{
	struct plan *plan = plan_create(comm);

	if (!comm->is_inter) {
		plan_broadcast_data(plan, comm, data, root);
	} else if (root == MPI_ROOT) {
		plan_relay(plan, comm, &(struct relay){ .sends = true, .own = data });
	} else if (root != MPI_PROC_NULL) {
		plan_relay(plan, comm,
			   &(struct relay){ .first = root, .count = 1, .rooms = &data });
	}
	return plan_run(plan, request, call);
}

int coll_broadcast(struct data data, int root, struct comm *comm, struct request **request,
		   const char *call)
{
	if (!data.bytes && !request)
		return MPI_SUCCESS;
	if (request || unlikely(comm->is_inter))
		return broadcast_by_plan(comm, data, root, request, call);
	return run_broadcast(comm, data, root, call);
}
