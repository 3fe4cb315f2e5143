// SPDX-License-Identifier: MIT
/* The _c forms of the gathers, scatters and alltoalls. blocks_check() narrows what matters here. */
#include "lib/mpi/coll/movement.h"

LATER_MPI(int, Gather_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, gather_blocks(send, receive, root, comm, NULL, __func__));
}
EXPORT_MPI(Gather_c);

LATER_MPI(int, Igather_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
	   MPI_Request *request))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: gather_blocks(send, receive, root, comm, request, __func__));
}
EXPORT_MPI(Igather_c);

LATER_MPI(int, Gatherv_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype, int root,
	   MPI_Comm comm))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = gather_blocks(send, receive, root, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Gatherv_c);

LATER_MPI(int, Igatherv_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype, int root,
	   MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = check_pointer(request);

	err = err ?: gather_blocks(send, receive, root, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Igatherv_c);

LATER_MPI(int, Scatter_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm))
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);

	return on_comm(comm, scatter_blocks(send, receive, root, comm, NULL, __func__));
}
EXPORT_MPI(Scatter_c);

LATER_MPI(int, Iscatter_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
	   MPI_Request *request))
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: scatter_blocks(send, receive, root, comm, request, __func__));
}
EXPORT_MPI(Iscatter_c);

LATER_MPI(int, Scatterv_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
	   MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
	   int root, MPI_Comm comm))
{
	struct blocks *send = LARGE_VARIED_BLOCKS(sendbuf, sendcounts, displs, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);
	int err = scatter_blocks(send, receive, root, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Scatterv_c);

LATER_MPI(int, Iscatterv_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
	   MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
	   int root, MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = LARGE_VARIED_BLOCKS(sendbuf, sendcounts, displs, sendtype);
	struct blocks *receive = ONE_BLOCK(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	err = err ?: scatter_blocks(send, receive, root, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Iscatterv_c);

LATER_MPI(int, Allgather_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, allgather_blocks(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Allgather_c);

LATER_MPI(int, Iallgather_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: allgather_blocks(send, receive, comm, request, __func__));
}
EXPORT_MPI(Iallgather_c);

LATER_MPI(int, Allgatherv_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
	   MPI_Comm comm))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = allgather_blocks(send, receive, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Allgatherv_c);

LATER_MPI(int, Iallgatherv_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
	   MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = ONE_BLOCK(sendbuf, sendcount, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, displs, recvtype);
	int err = check_pointer(request);

	err = err ?: allgather_blocks(send, receive, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Iallgatherv_c);

LATER_MPI(int, Alltoall_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm))
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);

	return on_comm(comm, alltoall_blocks(send, receive, comm, NULL, __func__));
}
EXPORT_MPI(Alltoall_c);

LATER_MPI(int, Ialltoall_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
	   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = EVEN_BLOCKS(sendbuf, sendcount, sendtype);
	struct blocks *receive = EVEN_BLOCKS(recvbuf, recvcount, recvtype);
	int err = check_pointer(request);

	return on_comm(comm, err ?: alltoall_blocks(send, receive, comm, request, __func__));
}
EXPORT_MPI(Ialltoall_c);

LATER_MPI(int, Alltoallv_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm))
{
	struct blocks *send = LARGE_VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);
	int err = alltoall_blocks(send, receive, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Alltoallv_c);

LATER_MPI(int, Ialltoallv_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request))
{
	struct blocks *send = LARGE_VARIED_BLOCKS(sendbuf, sendcounts, sdispls, sendtype);
	struct blocks *receive = LARGE_VARIED_BLOCKS(recvbuf, recvcounts, rdispls, recvtype);
	int err = check_pointer(request);

	err = err ?: alltoall_blocks(send, receive, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Ialltoallv_c);

LATER_MPI(int, Alltoallw_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm))
{
	struct blocks *send = LARGE_TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = LARGE_TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);
	int err = alltoall_blocks(send, receive, comm, NULL, __func__);

	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Alltoallw_c);

LATER_MPI(int, Ialltoallw_c,
	  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
	   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
	   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
	   MPI_Request *request))
{
	struct blocks *send = LARGE_TYPED_BLOCKS(sendbuf, sendcounts, sdispls, sendtypes);
	struct blocks *receive = LARGE_TYPED_BLOCKS(recvbuf, recvcounts, rdispls, recvtypes);
	int err = check_pointer(request);

	err = err ?: alltoall_blocks(send, receive, comm, request, __func__);
	return on_comm(comm, blocks_release(send, receive, err));
}
EXPORT_MPI(Ialltoallw_c);
