// SPDX-License-Identifier: MIT
/* Brings the arguments of the gathers, scatters and alltoalls to one form. */
#include "lib/mpi/coll/movement.h"

#include "lib/mpi/coll/collective.h"

/*
 * Solvers wait on allgathers and alltoalls of one predefined type. If the arguments are plainly
 * right this fills in the command, and gives the communicator. If not, the general form looks.
 */
static always_inline struct comm *read_plainly(pami_allgather_t *command, bool dealt,
					       const void *sendbuf, int sendcount,
					       MPI_Datatype sendtype, void *recvbuf, int recvcount,
					       MPI_Datatype recvtype, MPI_Comm handle)
{
	size_t bytes = (size_t)recvcount * builtin_type_size(recvtype);
	struct comm *comm = comm_find(handle);

	if (!comm || comm->is_inter || recvcount < 0 || !is_builtin_type(recvtype) || !bytes ||
	    (intptr_t)recvbuf <= 0)
		return NULL;
	if (sendbuf != MPI_IN_PLACE &&
	    (!sendbuf || sendcount != recvcount || sendtype != recvtype ||
	     address_of(sendbuf) == address_of(recvbuf) + (dealt ? 0 : comm->rank * bytes)))
		return NULL;
	/* MPI_IN_PLACE is PAMI_IN_PLACE. */
	*command = (pami_allgather_t){ (char *)sendbuf, PAMI_TYPE_BYTE, bytes,
				       recvbuf, PAMI_TYPE_BYTE, bytes };
	return comm;
}

int PMPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, gather_blocks(send, receive, root, comm, NULL, __func__));
}
EXPORT_MPI(Gather);

int PMPI_Igather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
		 MPI_Request *request)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: gather_blocks(send, receive, root, comm, request, __func__));
}
EXPORT_MPI(Igather);

int PMPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		 const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
		 MPI_Comm comm)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);

	return on_comm(comm, gather_blocks(send, receive, root, comm, NULL, __func__));
}
EXPORT_MPI(Gatherv);

int PMPI_Igatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
		  MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: gather_blocks(send, receive, root, comm, request, __func__));
}
EXPORT_MPI(Igatherv);

int PMPI_Scatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);

	return on_comm(comm, scatter_blocks(send, receive, root, comm, NULL, __func__));
}
EXPORT_MPI(Scatter);

int PMPI_Iscatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
		  MPI_Request *request)
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: scatter_blocks(send, receive, root, comm, request, __func__));
}
EXPORT_MPI(Iscatter);

int PMPI_Scatterv(const void *sendbuf, const int sendcounts[], const int displs[],
		  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
		  int root, MPI_Comm comm)
{
	struct blocks *send = VARIED_BLOCKS(sendbuf, sendcounts, displs, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);

	return on_comm(comm, scatter_blocks(send, receive, root, comm, NULL, __func__));
}
EXPORT_MPI(Scatterv);

int PMPI_Iscatterv(const void *sendbuf, const int sendcounts[], const int displs[],
		   MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
		   int root, MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = VARIED_BLOCKS(sendbuf, sendcounts, displs, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: scatter_blocks(send, receive, root, comm, request, __func__));
}
EXPORT_MPI(Iscatterv);

int PMPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		   int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
	pami_xfer_t xfer;
	struct comm *found = read_plainly(&xfer.cmd.xfer_allgather, false, sendbuf, sendcount,
					  sendtype, recvbuf, recvcount, recvtype, comm);

	if (likely(found))
		return on_comm(comm, run_collective(found, PAMI_XFER_ALLGATHER, &xfer, __func__));
	return on_comm(comm, allgather_blocks(ONE_BLOCK(sendbuf, sendcount, sendtype),
					      EVEN_BLOCKS(recvbuf, recvcount, recvtype), comm, NULL,
					      __func__));
}
EXPORT_MPI(Allgather);

int PMPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		    int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: allgather_blocks(send, receive, comm, request, __func__));
}
EXPORT_MPI(Iallgather);

int PMPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		    const int recvcounts[], const int displs[], MPI_Datatype recvtype,
		    MPI_Comm comm)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);

	return on_comm(comm, allgather_blocks(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Allgatherv);

int PMPI_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		     const int recvcounts[], const int displs[], MPI_Datatype recvtype,
		     MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: allgather_blocks(send, receive, comm, request, __func__));
}
EXPORT_MPI(Iallgatherv);

int PMPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
	pami_xfer_t xfer;
	struct comm *found = read_plainly(&xfer.cmd.xfer_allgather, true, sendbuf, sendcount,
					  sendtype, recvbuf, recvcount, recvtype, comm);

	if (likely(found))
		return on_comm(comm, run_collective(found, PAMI_XFER_ALLTOALL, &xfer, __func__));
	return on_comm(comm, alltoall_blocks(EVEN_BLOCKS(sendbuf, sendcount, sendtype),
					     EVEN_BLOCKS(recvbuf, recvcount, recvtype), comm, NULL,
					     __func__));
}
EXPORT_MPI(Alltoall);

int PMPI_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: alltoall_blocks(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ialltoall);

int PMPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
		   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
		   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
	struct blocks *send = VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);

	return on_comm(comm, alltoall_blocks(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Alltoallv);

int PMPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
		    MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
		    const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
	struct blocks *send = VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: alltoall_blocks(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ialltoallv);

int PMPI_Alltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
		   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
		   const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
	struct blocks *send = TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);

	return on_comm(comm, alltoall_blocks(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Alltoallw);

int PMPI_Ialltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
		    const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
		    const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
		    MPI_Request *request)
{
	struct blocks *send = TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);
	int err = check_pointer(request);

	return on_comm(comm, err ?: alltoall_blocks(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ialltoallw);
