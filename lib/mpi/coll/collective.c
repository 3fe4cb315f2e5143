// SPDX-License-Identifier: MIT
/* Barrier and broadcast, and the library's own collectives. */
#include "lib/mpi/coll/collective.h"

#include "lib/mpi/coll/device.h"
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
	return run_collective(comm, PAMI_XFER_BROADCAST, &xfer, call);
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

void schedule_broadcast_data(struct schedule *sched, struct comm *comm, struct data data, int root)
{
	pami_collective_t command = { .xfer_broadcast = broadcast_of(comm, data, root) };

	schedule_keep_type(sched, data.type);
	schedule_collective(sched, PAMI_XFER_BROADCAST, &command);
}

void schedule_broadcast(struct schedule *sched, struct comm *comm, void *data, size_t bytes,
			int root)
{
	schedule_broadcast_data(sched, comm, data_of(data, bytes), root);
}

static noinline int barrier_by_schedule(struct comm *comm, struct request **request,
					const char *call)
{
	static const pami_collective_t nothing;
	struct schedule *sched = schedule_create(comm, request);

	schedule_collective(sched, PAMI_XFER_BARRIER, &nothing);
	if (comm->is_inter) {
		if (comm->rank == LEADER) {
			schedule_receive(sched, SIDE_REMOTE, LEADER, 0, data_of(NULL, 0));
			schedule_send(sched, SIDE_REMOTE, LEADER, 0, data_of(NULL, 0));
		}
		schedule_collective(sched, PAMI_XFER_BARRIER, &nothing);
	}
	return schedule_run(sched, call);
}

int coll_barrier(struct comm *comm, struct request **request, const char *call)
{
	if (request || unlikely(comm->is_inter))
		return barrier_by_schedule(comm, request, call);
	return comm_barrier(comm, call);
}

static noinline int broadcast_by_schedule(struct comm *comm, struct data data, int root,
					  struct request **request, const char *call)
{
	struct schedule *sched = schedule_create(comm, request);

	if (!comm->is_inter) {
		schedule_broadcast_data(sched, comm, data, root);
	} else if (root == MPI_ROOT) {
		schedule_relay(sched, comm, &(struct relay){ .sends = true, .own = data });
	} else if (root != MPI_PROC_NULL) {
		schedule_relay(sched, comm,
			       &(struct relay){ .first = root, .count = 1, .blocks = &data });
	}
	return schedule_run(sched, call);
}

int coll_broadcast(struct data data, int root, struct comm *comm, struct request **request,
		   const char *call)
{
	if (!data.bytes && !request)
		return MPI_SUCCESS;
	if (request || unlikely(comm->is_inter))
		return broadcast_by_schedule(comm, data, root, request, call);
	if (may_use_devices(comm, data.bytes, request) &&
	    all_use_devices(comm, data_is_on_device(&data), call))
		return broadcast_among_devices(comm, data, root, call);
	return run_broadcast(comm, data, root, call);
}
