// SPDX-License-Identifier: MIT
/* The _c forms of the neighbourhood collectives. blocks_check() narrows their arguments. */
#include "lib/mpi/coll/movement.h"

LATER_MPI(int, Neighbor_allgather_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, along_edges(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Neighbor_allgather_c);

LATER_MPI(int, Ineighbor_allgather_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: along_edges(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ineighbor_allgather_c);

LATER_MPI(int, Neighbor_allgatherv_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
	   MPI_Comm comm))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = along_edges(send, receive, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Neighbor_allgatherv_c);

LATER_MPI(int, Ineighbor_allgatherv_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
	   MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = check_pointer(request);

	err = err ?: along_edges(send, receive, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Ineighbor_allgatherv_c);

LATER_MPI(int, Neighbor_alltoall_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm))
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, along_edges(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Neighbor_alltoall_c);

LATER_MPI(int, Ineighbor_alltoall_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: along_edges(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ineighbor_alltoall_c);

LATER_MPI(int, Neighbor_alltoallv_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm))
{
	struct blocks *send = LARGE_VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);
	int err = along_edges(send, receive, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Neighbor_alltoallv_c);

LATER_MPI(int, Ineighbor_alltoallv_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = LARGE_VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);
	int err = check_pointer(request);

	err = err ?: along_edges(send, receive, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Ineighbor_alltoallv_c);

LATER_MPI(int, Neighbor_alltoallw_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm))
{
	struct blocks *send = LARGE_TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = LARGE_TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);
	int err = along_edges(send, receive, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Neighbor_alltoallw_c);

LATER_MPI(int, Ineighbor_alltoallw_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
	   MPI_Request *request))
{
	struct blocks *send = LARGE_TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = LARGE_TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);
	int err = check_pointer(request);

	err = err ?: along_edges(send, receive, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Ineighbor_alltoallw_c);
