// SPDX-License-Identifier: MIT
/*
 * The neighbourhood collectives: a message along each edge. Repeated edges of a graph match in
 * their order. On a grid, one rank may be the neighbour on both sides, so a tag tells the direction:
 * what is sent upwards is received from below.
 */
#include "lib/mpi/coll/collective.h"
#include "lib/mpi/coll/movement.h"
#include "lib/mpi/topo/topology.h"

/* A grid lists the two neighbours of a dimension side by side. */
static int opposite(int direction)
{
	return direction ^ 1;
}

int along_edges(struct blocks *send, struct blocks *receive, MPI_Comm handle, MPI_Request *request,
		const char *call)
{
	struct neighbours edges;
	struct comm *comm;
	struct plan *plan;
	int err = comm_lookup(handle, &comm) ?: topology_neighbours(comm, &edges);

	err = err ?: blocks_check(send, edges.nr_destinations) ?:
	      blocks_check(receive, edges.nr_sources);
	if (!err && edges.nr_destinations && edges.nr_sources)
		err = check_apart(block_at(send, 0), block_at(receive, 0));
	if (err)
		return err;

	/* All at once: no order of edges is known in which every rank could wait for some first. */
	plan = plan_create(comm);
	for (int i = 0; i < edges.nr_sources; i++)
		plan_receive(plan, SIDE_LOCAL, edges.sources[i],
			     edges.is_cartesian ? opposite(i) : 0, block_at(receive, i));
	for (int i = 0; i < edges.nr_destinations; i++)
		plan_send(plan, SIDE_LOCAL, edges.destinations[i], edges.is_cartesian ? i : 0,
			  block_at(send, i));
	return plan_run(plan, request, call);
}

int PMPI_Neighbor_allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
			    void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, along_edges(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Neighbor_allgather);

int PMPI_Ineighbor_allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
			     void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
			     MPI_Request *request)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: along_edges(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ineighbor_allgather);

int PMPI_Neighbor_allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
			     void *recvbuf, const int recvcounts[], const int displs[],
			     MPI_Datatype recvtype, MPI_Comm comm)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);

	return on_comm(comm, along_edges(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Neighbor_allgatherv);

int PMPI_Ineighbor_allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
			      void *recvbuf, const int recvcounts[], const int displs[],
			      MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: along_edges(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ineighbor_allgatherv);

int PMPI_Neighbor_alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
			   int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, along_edges(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Neighbor_alltoall);

int PMPI_Ineighbor_alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
			    void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
			    MPI_Request *request)
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: along_edges(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ineighbor_alltoall);

int PMPI_Neighbor_alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
			    MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
			    const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
	struct blocks *send = VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);

	return on_comm(comm, along_edges(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Neighbor_alltoallv);

int PMPI_Ineighbor_alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
			     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
			     const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
			     MPI_Request *request)
{
	struct blocks *send = VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: along_edges(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ineighbor_alltoallv);

int PMPI_Neighbor_alltoallw(const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
			    const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
			    const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
	struct blocks *send = WIDE_TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = WIDE_TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);

	return on_comm(comm, along_edges(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Neighbor_alltoallw);

int PMPI_Ineighbor_alltoallw(const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
			     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
			     const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
			     MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = WIDE_TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = WIDE_TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);
	int err = check_pointer(request);

	return on_comm(comm, err ?: along_edges(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ineighbor_alltoallw);
