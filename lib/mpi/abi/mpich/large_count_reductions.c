// SPDX-License-Identifier: MIT
/* The _c forms of the broadcast and the reductions. */
#include <stdlib.h>

#include "lib/mpi/abi/mpich/large_count.h"
#include "lib/mpi/object/comm.h"

LATER_MPI(int, Bcast_c,
	  (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm))
{
	int err = root == MPI_PROC_NULL ? MPI_SUCCESS : check_int_count(count);

	return err ? on_comm(comm, err) : PMPI_Bcast(buffer, (int)count, datatype, root, comm);
}
EXPORT_MPI(Bcast_c);

LATER_MPI(int, Ibcast_c,
	  (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
	   MPI_Request *request))
{
	int err = root == MPI_PROC_NULL ? MPI_SUCCESS : check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Ibcast(buffer, (int)count, datatype, root, comm, request);
}
EXPORT_MPI(Ibcast_c);

LATER_MPI(int, Reduce_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   int root, MPI_Comm comm))
{
	int err = root == MPI_PROC_NULL ? MPI_SUCCESS : check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Reduce(sendbuf, recvbuf, (int)count, datatype, op, root, comm);
}
EXPORT_MPI(Reduce_c);

LATER_MPI(int, Ireduce_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   int root, MPI_Comm comm, MPI_Request *request))
{
	int err = root == MPI_PROC_NULL ? MPI_SUCCESS : check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Ireduce(sendbuf, recvbuf, (int)count, datatype, op, root, comm, request);
}
EXPORT_MPI(Ireduce_c);

LATER_MPI(int, Allreduce_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   MPI_Comm comm))
{
	int err = check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Allreduce(sendbuf, recvbuf, (int)count, datatype, op, comm);
}
EXPORT_MPI(Allreduce_c);

LATER_MPI(int, Iallreduce_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   MPI_Comm comm, MPI_Request *request))
{
	int err = check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Iallreduce(sendbuf, recvbuf, (int)count, datatype, op, comm, request);
}
EXPORT_MPI(Iallreduce_c);

LATER_MPI(int, Scan_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   MPI_Comm comm))
{
	int err = check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Scan(sendbuf, recvbuf, (int)count, datatype, op, comm);
}
EXPORT_MPI(Scan_c);

LATER_MPI(int, Iscan_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   MPI_Comm comm, MPI_Request *request))
{
	int err = check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Iscan(sendbuf, recvbuf, (int)count, datatype, op, comm, request);
}
EXPORT_MPI(Iscan_c);

LATER_MPI(int, Exscan_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   MPI_Comm comm))
{
	int err = check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Exscan(sendbuf, recvbuf, (int)count, datatype, op, comm);
}
EXPORT_MPI(Exscan_c);

LATER_MPI(int, Iexscan_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
	   MPI_Comm comm, MPI_Request *request))
{
	int err = check_int_count(count);

	return err ? on_comm(comm, err) :
		     PMPI_Iexscan(sendbuf, recvbuf, (int)count, datatype, op, comm, request);
}
EXPORT_MPI(Iexscan_c);

LATER_MPI(int, Reduce_scatter_block_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
	   MPI_Op op, MPI_Comm comm))
{
	int err = check_int_count(recvcount);

	return err ? on_comm(comm, err) :
		     PMPI_Reduce_scatter_block(sendbuf, recvbuf, (int)recvcount, datatype, op,
					       comm);
}
EXPORT_MPI(Reduce_scatter_block_c);

LATER_MPI(int, Ireduce_scatter_block_c,
	  (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
	   MPI_Op op, MPI_Comm comm, MPI_Request *request))
{
	int err = check_int_count(recvcount);

	return err ? on_comm(comm, err) :
		     PMPI_Ireduce_scatter_block(sendbuf, recvbuf, (int)recvcount, datatype, op,
						comm, request);
}
EXPORT_MPI(Ireduce_scatter_block_c);

static int narrow_shares(const MPI_Count recvcounts[], MPI_Comm handle, int **shares)
{
	struct comm *comm;

	return comm_lookup(handle, &comm) ?: narrow_counts(recvcounts, comm->size, shares);
}

LATER_MPI(int, Reduce_scatter_c,
	  (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[], MPI_Datatype datatype,
	   MPI_Op op, MPI_Comm comm))
{
	int *shares = NULL;
	int err = narrow_shares(recvcounts, comm, &shares);

	err = err ? on_comm(comm, err) :
		    PMPI_Reduce_scatter(sendbuf, recvbuf, shares, datatype, op, comm);
	free(shares);
	return err;
}
EXPORT_MPI(Reduce_scatter_c);

LATER_MPI(int, Ireduce_scatter_c,
	  (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[], MPI_Datatype datatype,
	   MPI_Op op, MPI_Comm comm, MPI_Request *request))
{
	int *shares = NULL;
	int err = narrow_shares(recvcounts, comm, &shares);

	err = err ? on_comm(comm, err) :
		    PMPI_Ireduce_scatter(sendbuf, recvbuf, shares, datatype, op, comm, request);
	free(shares);
	return err;
}
EXPORT_MPI(Ireduce_scatter_c);

LATER_MPI(int, Reduce_local_c,
	  (const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op))
{
	int err = check_int_count(count);

	return err ? on_world(err) : PMPI_Reduce_local(inbuf, inoutbuf, (int)count, datatype, op);
}
EXPORT_MPI(Reduce_local_c);
