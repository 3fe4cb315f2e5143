/* SPDX-License-Identifier: MIT */
/* A part of mpi.h: the functions, each under its MPI_ name and its PMPI_ name. */
#ifndef MPI_FUNCTIONS_H
#define MPI_FUNCTIONS_H

#define MPI_FUNCTION_(result, name, parameters) \
	result MPI_##name parameters;           \
	result PMPI_##name parameters

/* The environment */
MPI_FUNCTION_(int, Abort, (MPI_Comm comm, int errorcode));
MPI_FUNCTION_(int, Add_error_class, (int *errorclass));
MPI_FUNCTION_(int, Add_error_code, (int errorclass, int *errorcode));
MPI_FUNCTION_(int, Add_error_string, (int errorcode, const char *string));
MPI_FUNCTION_(int, Alloc_mem, (MPI_Aint size, MPI_Info info, void *baseptr));
MPI_FUNCTION_(int, Errhandler_create,
	      (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, Errhandler_free, (MPI_Errhandler * errhandler));
MPI_FUNCTION_(int, Errhandler_get, (MPI_Comm comm, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, Errhandler_set, (MPI_Comm comm, MPI_Errhandler errhandler));
MPI_FUNCTION_(int, Error_class, (int errorcode, int *errorclass));
MPI_FUNCTION_(int, Error_string, (int errorcode, char *string, int *resultlen));
MPI_FUNCTION_(int, Finalize, (void));
MPI_FUNCTION_(int, Finalized, (int *flag));
MPI_FUNCTION_(int, Free_mem, (void *base));
MPI_FUNCTION_(int, Get_library_version, (char *version, int *resultlen));
MPI_FUNCTION_(int, Get_processor_name, (char *name, int *resultlen));
MPI_FUNCTION_(int, Get_version, (int *version, int *subversion));
MPI_FUNCTION_(int, Init, (int *argc, char ***argv));
MPI_FUNCTION_(int, Init_thread, (int *argc, char ***argv, int required, int *provided));
MPI_FUNCTION_(int, Initialized, (int *flag));
MPI_FUNCTION_(int, Is_thread_main, (int *flag));
MPI_FUNCTION_(int, Pcontrol, (const int level, ...));
MPI_FUNCTION_(int, Query_thread, (int *provided));
MPI_FUNCTION_(double, Wtick, (void));
MPI_FUNCTION_(double, Wtime, (void));

/* Point to point */
MPI_FUNCTION_(int, Bsend,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Bsend_init,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Buffer_attach, (void *buffer, int size));
MPI_FUNCTION_(int, Buffer_detach, (void *buffer_addr, int *size));
MPI_FUNCTION_(int, Cancel, (MPI_Request * request));
MPI_FUNCTION_(int, Get_count, (const MPI_Status *status, MPI_Datatype datatype, int *count));
MPI_FUNCTION_(int, Grequest_complete, (MPI_Request request));
MPI_FUNCTION_(int, Grequest_start,
	      (MPI_Grequest_query_function * query_fn, MPI_Grequest_free_function *free_fn,
	       MPI_Grequest_cancel_function *cancel_fn, void *extra_state, MPI_Request *request));
MPI_FUNCTION_(int, Ibsend,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Improbe,
	      (int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
	       MPI_Status *status));
MPI_FUNCTION_(int, Imrecv,
	      (void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
	       MPI_Request *request));
MPI_FUNCTION_(int, Iprobe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status));
MPI_FUNCTION_(int, Irecv,
	      (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Irsend,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Isend,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Issend,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Mprobe,
	      (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status));
MPI_FUNCTION_(int, Mrecv,
	      (void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
	       MPI_Status *status));
MPI_FUNCTION_(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status));
MPI_FUNCTION_(int, Recv,
	      (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	       MPI_Status *status));
MPI_FUNCTION_(int, Recv_init,
	      (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Request_free, (MPI_Request * request));
MPI_FUNCTION_(int, Request_get_status, (MPI_Request request, int *flag, MPI_Status *status));
MPI_FUNCTION_(int, Rsend,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Rsend_init,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Send,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Send_init,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Sendrecv,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
	       void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
	       MPI_Comm comm, MPI_Status *status));
MPI_FUNCTION_(int, Sendrecv_replace,
	      (void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
	       int recvtag, MPI_Comm comm, MPI_Status *status));
MPI_FUNCTION_(int, Ssend,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Ssend_init,
	      (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Start, (MPI_Request * request));
MPI_FUNCTION_(int, Startall, (int count, MPI_Request array_of_requests[]));
MPI_FUNCTION_(int, Status_c2f, (const MPI_Status *c_status, MPI_Fint *f_status));
MPI_FUNCTION_(int, Status_c2f08, (const MPI_Status *c_status, MPI_F08_status *f08_status));
MPI_FUNCTION_(int, Status_f082c, (const MPI_F08_status *f08_status, MPI_Status *c_status));
MPI_FUNCTION_(int, Status_f082f, (const MPI_F08_status *f08_status, MPI_Fint *f_status));
MPI_FUNCTION_(int, Status_f2c, (const MPI_Fint *f_status, MPI_Status *c_status));
MPI_FUNCTION_(int, Status_f2f08, (const MPI_Fint *f_status, MPI_F08_status *f08_status));
MPI_FUNCTION_(int, Status_set_cancelled, (MPI_Status * status, int flag));
MPI_FUNCTION_(int, Status_set_elements, (MPI_Status * status, MPI_Datatype datatype, int count));
MPI_FUNCTION_(int, Status_set_elements_x,
	      (MPI_Status * status, MPI_Datatype datatype, MPI_Count count));
MPI_FUNCTION_(int, Test, (MPI_Request * request, int *flag, MPI_Status *status));
MPI_FUNCTION_(int, Test_cancelled, (const MPI_Status *status, int *flag));
MPI_FUNCTION_(int, Testall,
	      (int count, MPI_Request array_of_requests[], int *flag,
	       MPI_Status *array_of_statuses));
MPI_FUNCTION_(int, Testany,
	      (int count, MPI_Request array_of_requests[], int *indx, int *flag,
	       MPI_Status *status));
MPI_FUNCTION_(int, Testsome,
	      (int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
	       MPI_Status *array_of_statuses));
MPI_FUNCTION_(int, Wait, (MPI_Request * request, MPI_Status *status));
MPI_FUNCTION_(int, Waitall,
	      (int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses));
MPI_FUNCTION_(int, Waitany,
	      (int count, MPI_Request array_of_requests[], int *indx, MPI_Status *status));
MPI_FUNCTION_(int, Waitsome,
	      (int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
	       MPI_Status *array_of_statuses));

/* Datatypes */
MPI_FUNCTION_(int, Address, (void *location, MPI_Aint *address));
MPI_FUNCTION_(MPI_Aint, Aint_add, (MPI_Aint base, MPI_Aint disp));
MPI_FUNCTION_(MPI_Aint, Aint_diff, (MPI_Aint addr1, MPI_Aint addr2));
MPI_FUNCTION_(int, Get_address, (const void *location, MPI_Aint *address));
MPI_FUNCTION_(int, Get_elements, (const MPI_Status *status, MPI_Datatype datatype, int *count));
MPI_FUNCTION_(int, Get_elements_x,
	      (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count));
MPI_FUNCTION_(int, Pack,
	      (const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
	       int *position, MPI_Comm comm));
MPI_FUNCTION_(int, Pack_external,
	      (const char *datarep, const void *inbuf, int incount, MPI_Datatype datatype,
	       void *outbuf, MPI_Aint outsize, MPI_Aint *position));
MPI_FUNCTION_(int, Pack_external_size,
	      (const char *datarep, int incount, MPI_Datatype datatype, MPI_Aint *size));
MPI_FUNCTION_(int, Pack_size, (int incount, MPI_Datatype datatype, MPI_Comm comm, int *size));
MPI_FUNCTION_(int, Type_commit, (MPI_Datatype * datatype));
MPI_FUNCTION_(int, Type_contiguous, (int count, MPI_Datatype oldtype, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_darray,
	      (int size, int rank, int ndims, const int array_of_gsizes[],
	       const int array_of_distribs[], const int array_of_dargs[],
	       const int array_of_psizes[], int order, MPI_Datatype oldtype,
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_f90_complex, (int p, int r, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_f90_integer, (int r, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_f90_real, (int p, int r, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_hindexed,
	      (int count, const int array_of_blocklengths[],
	       const MPI_Aint array_of_displacements[], MPI_Datatype oldtype,
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_hindexed_block,
	      (int count, int blocklength, const MPI_Aint array_of_displacements[],
	       MPI_Datatype oldtype, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_hvector,
	      (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_indexed_block,
	      (int count, int blocklength, const int array_of_displacements[], MPI_Datatype oldtype,
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_keyval,
	      (MPI_Type_copy_attr_function * type_copy_attr_fn,
	       MPI_Type_delete_attr_function *type_delete_attr_fn, int *type_keyval,
	       void *extra_state));
MPI_FUNCTION_(int, Type_create_resized,
	      (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_struct,
	      (int count, const int array_of_blocklengths[],
	       const MPI_Aint array_of_displacements[], const MPI_Datatype array_of_types[],
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_create_subarray,
	      (int ndims, const int array_of_sizes[], const int array_of_subsizes[],
	       const int array_of_starts[], int order, MPI_Datatype oldtype,
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_delete_attr, (MPI_Datatype datatype, int type_keyval));
MPI_FUNCTION_(int, Type_dup, (MPI_Datatype oldtype, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_extent, (MPI_Datatype datatype, MPI_Aint *extent));
MPI_FUNCTION_(int, Type_free, (MPI_Datatype * datatype));
MPI_FUNCTION_(int, Type_free_keyval, (int *type_keyval));
MPI_FUNCTION_(int, Type_get_attr,
	      (MPI_Datatype datatype, int type_keyval, void *attribute_val, int *flag));
MPI_FUNCTION_(int, Type_get_contents,
	      (MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
	       int array_of_integers[], MPI_Aint array_of_addresses[],
	       MPI_Datatype array_of_datatypes[]));
MPI_FUNCTION_(int, Type_get_envelope,
	      (MPI_Datatype datatype, int *num_integers, int *num_addresses, int *num_datatypes,
	       int *combiner));
MPI_FUNCTION_(int, Type_get_extent, (MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent));
MPI_FUNCTION_(int, Type_get_extent_x, (MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent));
MPI_FUNCTION_(int, Type_get_name, (MPI_Datatype datatype, char *type_name, int *resultlen));
MPI_FUNCTION_(int, Type_get_true_extent,
	      (MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent));
MPI_FUNCTION_(int, Type_get_true_extent_x,
	      (MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent));
MPI_FUNCTION_(int, Type_hindexed,
	      (int count, int array_of_blocklengths[], MPI_Aint array_of_displacements[],
	       MPI_Datatype oldtype, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_hvector,
	      (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_indexed,
	      (int count, const int array_of_blocklengths[], const int array_of_displacements[],
	       MPI_Datatype oldtype, MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_lb, (MPI_Datatype datatype, MPI_Aint *displacement));
MPI_FUNCTION_(int, Type_match_size, (int typeclass, int size, MPI_Datatype *datatype));
MPI_FUNCTION_(int, Type_set_attr, (MPI_Datatype datatype, int type_keyval, void *attribute_val));
MPI_FUNCTION_(int, Type_set_name, (MPI_Datatype datatype, const char *type_name));
MPI_FUNCTION_(int, Type_size, (MPI_Datatype datatype, int *size));
MPI_FUNCTION_(int, Type_size_x, (MPI_Datatype datatype, MPI_Count *size));
MPI_FUNCTION_(int, Type_struct,
	      (int count, int array_of_blocklengths[], MPI_Aint array_of_displacements[],
	       MPI_Datatype array_of_types[], MPI_Datatype *newtype));
MPI_FUNCTION_(int, Type_ub, (MPI_Datatype datatype, MPI_Aint *displacement));
MPI_FUNCTION_(int, Type_vector,
	      (int count, int blocklength, int stride, MPI_Datatype oldtype,
	       MPI_Datatype *newtype));
MPI_FUNCTION_(int, Unpack,
	      (const void *inbuf, int insize, int *position, void *outbuf, int outcount,
	       MPI_Datatype datatype, MPI_Comm comm));
MPI_FUNCTION_(int, Unpack_external,
	      (const char datarep[], const void *inbuf, MPI_Aint insize, MPI_Aint *position,
	       void *outbuf, int outcount, MPI_Datatype datatype));

/* Collectives */
MPI_FUNCTION_(int, Allgather,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Allgatherv,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Allreduce,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Alltoall,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Alltoallv,
	      (const void *sendbuf, const int sendcounts[], const int sdispls[],
	       MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
	       MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Alltoallw,
	      (const void *sendbuf, const int sendcounts[], const int sdispls[],
	       const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
	       const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
MPI_FUNCTION_(int, Barrier, (MPI_Comm comm));
MPI_FUNCTION_(int, Bcast,
	      (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm));
MPI_FUNCTION_(int, Exscan,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Gather,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
MPI_FUNCTION_(int, Gatherv,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Iallgather,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Iallgatherv,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Iallreduce,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ialltoall,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ialltoallv,
	      (const void *sendbuf, const int sendcounts[], const int sdispls[],
	       MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
	       MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ialltoallw,
	      (const void *sendbuf, const int sendcounts[], const int sdispls[],
	       const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
	       const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Ibarrier, (MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ibcast,
	      (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Iexscan,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Igather,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Igatherv,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
	       MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ineighbor_allgather,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ineighbor_allgatherv,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Ineighbor_alltoall,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ineighbor_alltoallv,
	      (const void *sendbuf, const int sendcounts[], const int sdispls[],
	       MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
	       MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ineighbor_alltoallw,
	      (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
	       const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
	       const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Ireduce,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       int root, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ireduce_scatter,
	      (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
	       MPI_Op op, MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Ireduce_scatter_block,
	      (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Iscan,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Iscatter,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
	       MPI_Request *request));
MPI_FUNCTION_(int, Iscatterv,
	      (const void *sendbuf, const int sendcounts[], const int displs[],
	       MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
	       MPI_Comm comm, MPI_Request *request));
MPI_FUNCTION_(int, Neighbor_allgather,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Neighbor_allgatherv,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Neighbor_alltoall,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Neighbor_alltoallv,
	      (const void *sendbuf, const int sendcounts[], const int sdispls[],
	       MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
	       MPI_Datatype recvtype, MPI_Comm comm));
MPI_FUNCTION_(int, Neighbor_alltoallw,
	      (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
	       const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
	       const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
MPI_FUNCTION_(int, Op_commutative, (MPI_Op op, int *commute));
MPI_FUNCTION_(int, Op_create, (MPI_User_function * user_fn, int commute, MPI_Op *op));
MPI_FUNCTION_(int, Op_free, (MPI_Op * op));
MPI_FUNCTION_(int, Reduce,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       int root, MPI_Comm comm));
MPI_FUNCTION_(int, Reduce_local,
	      (const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype, MPI_Op op));
MPI_FUNCTION_(int, Reduce_scatter,
	      (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
	       MPI_Op op, MPI_Comm comm));
MPI_FUNCTION_(int, Reduce_scatter_block,
	      (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Scan,
	      (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
	       MPI_Comm comm));
MPI_FUNCTION_(int, Scatter,
	      (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
	       int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
MPI_FUNCTION_(int, Scatterv,
	      (const void *sendbuf, const int sendcounts[], const int displs[],
	       MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
	       MPI_Comm comm));

/* Groups */
MPI_FUNCTION_(int, Group_compare, (MPI_Group group1, MPI_Group group2, int *result));
MPI_FUNCTION_(int, Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
MPI_FUNCTION_(int, Group_excl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
MPI_FUNCTION_(int, Group_free, (MPI_Group * group));
MPI_FUNCTION_(int, Group_incl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
MPI_FUNCTION_(int, Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
MPI_FUNCTION_(int, Group_range_excl,
	      (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
MPI_FUNCTION_(int, Group_range_incl,
	      (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
MPI_FUNCTION_(int, Group_rank, (MPI_Group group, int *rank));
MPI_FUNCTION_(int, Group_size, (MPI_Group group, int *size));
MPI_FUNCTION_(int, Group_translate_ranks,
	      (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]));
MPI_FUNCTION_(int, Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));

/* Communicators */
MPI_FUNCTION_(int, Attr_delete, (MPI_Comm comm, int keyval));
MPI_FUNCTION_(int, Attr_get, (MPI_Comm comm, int keyval, void *attribute_val, int *flag));
MPI_FUNCTION_(int, Attr_put, (MPI_Comm comm, int keyval, void *attribute_val));
MPI_FUNCTION_(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode));
MPI_FUNCTION_(int, Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int *result));
MPI_FUNCTION_(int, Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_create_errhandler,
	      (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_create_keyval,
	      (MPI_Comm_copy_attr_function * comm_copy_attr_fn,
	       MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval,
	       void *extra_state));
MPI_FUNCTION_(int, Comm_delete_attr, (MPI_Comm comm, int comm_keyval));
MPI_FUNCTION_(int, Comm_disconnect, (MPI_Comm * comm));
MPI_FUNCTION_(int, Comm_dup, (MPI_Comm comm, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_free, (MPI_Comm * comm));
MPI_FUNCTION_(int, Comm_free_keyval, (int *comm_keyval));
MPI_FUNCTION_(int, Comm_get_attr, (MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag));
MPI_FUNCTION_(int, Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, Comm_get_info, (MPI_Comm comm, MPI_Info *info_used));
MPI_FUNCTION_(int, Comm_get_name, (MPI_Comm comm, char *comm_name, int *resultlen));
MPI_FUNCTION_(int, Comm_get_parent, (MPI_Comm * parent));
MPI_FUNCTION_(int, Comm_group, (MPI_Comm comm, MPI_Group *group));
MPI_FUNCTION_(int, Comm_idup, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
MPI_FUNCTION_(int, Comm_rank, (MPI_Comm comm, int *rank));
MPI_FUNCTION_(int, Comm_remote_group, (MPI_Comm comm, MPI_Group *group));
MPI_FUNCTION_(int, Comm_remote_size, (MPI_Comm comm, int *size));
MPI_FUNCTION_(int, Comm_set_attr, (MPI_Comm comm, int comm_keyval, void *attribute_val));
MPI_FUNCTION_(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
MPI_FUNCTION_(int, Comm_set_info, (MPI_Comm comm, MPI_Info info));
MPI_FUNCTION_(int, Comm_set_name, (MPI_Comm comm, const char *comm_name));
MPI_FUNCTION_(int, Comm_size, (MPI_Comm comm, int *size));
MPI_FUNCTION_(int, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_split_type,
	      (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_test_inter, (MPI_Comm comm, int *flag));
MPI_FUNCTION_(int, Intercomm_create,
	      (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
	       int tag, MPI_Comm *newintercomm));
MPI_FUNCTION_(int, Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm *newintracomm));
MPI_FUNCTION_(int, Keyval_create,
	      (MPI_Copy_function * copy_fn, MPI_Delete_function *delete_fn, int *keyval,
	       void *extra_state));
MPI_FUNCTION_(int, Keyval_free, (int *keyval));

/* Topologies */
MPI_FUNCTION_(int, Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]));
MPI_FUNCTION_(int, Cart_create,
	      (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder,
	       MPI_Comm *comm_cart));
MPI_FUNCTION_(int, Cart_get, (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]));
MPI_FUNCTION_(int, Cart_map,
	      (MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank));
MPI_FUNCTION_(int, Cart_rank, (MPI_Comm comm, const int coords[], int *rank));
MPI_FUNCTION_(int, Cart_shift,
	      (MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest));
MPI_FUNCTION_(int, Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm));
MPI_FUNCTION_(int, Cartdim_get, (MPI_Comm comm, int *ndims));
MPI_FUNCTION_(int, Dims_create, (int nnodes, int ndims, int dims[]));
MPI_FUNCTION_(int, Dist_graph_create,
	      (MPI_Comm comm_old, int n, const int sources[], const int degrees[],
	       const int destinations[], const int weights[], MPI_Info info, int reorder,
	       MPI_Comm *comm_dist_graph));
MPI_FUNCTION_(int, Dist_graph_create_adjacent,
	      (MPI_Comm comm_old, int indegree, const int sources[], const int sourceweights[],
	       int outdegree, const int destinations[], const int destweights[], MPI_Info info,
	       int reorder, MPI_Comm *comm_dist_graph));
MPI_FUNCTION_(int, Dist_graph_neighbors,
	      (MPI_Comm comm, int maxindegree, int sources[], int sourceweights[], int maxoutdegree,
	       int destinations[], int destweights[]));
MPI_FUNCTION_(int, Dist_graph_neighbors_count,
	      (MPI_Comm comm, int *indegree, int *outdegree, int *weighted));
MPI_FUNCTION_(int, Graph_create,
	      (MPI_Comm comm_old, int nnodes, const int indx[], const int edges[], int reorder,
	       MPI_Comm *comm_graph));
MPI_FUNCTION_(int, Graph_get, (MPI_Comm comm, int maxindex, int maxedges, int indx[], int edges[]));
MPI_FUNCTION_(int, Graph_map,
	      (MPI_Comm comm, int nnodes, const int indx[], const int edges[], int *newrank));
MPI_FUNCTION_(int, Graph_neighbors, (MPI_Comm comm, int rank, int maxneighbors, int neighbors[]));
MPI_FUNCTION_(int, Graph_neighbors_count, (MPI_Comm comm, int rank, int *nneighbors));
MPI_FUNCTION_(int, Graphdims_get, (MPI_Comm comm, int *nnodes, int *nedges));
MPI_FUNCTION_(int, Topo_test, (MPI_Comm comm, int *status));

/* Info objects */
MPI_FUNCTION_(int, Info_create, (MPI_Info * info));
MPI_FUNCTION_(int, Info_delete, (MPI_Info info, const char *key));
MPI_FUNCTION_(int, Info_dup, (MPI_Info info, MPI_Info *newinfo));
MPI_FUNCTION_(int, Info_free, (MPI_Info * info));
MPI_FUNCTION_(int, Info_get,
	      (MPI_Info info, const char *key, int valuelen, char *value, int *flag));
MPI_FUNCTION_(int, Info_get_nkeys, (MPI_Info info, int *nkeys));
MPI_FUNCTION_(int, Info_get_nthkey, (MPI_Info info, int n, char *key));
MPI_FUNCTION_(int, Info_get_valuelen, (MPI_Info info, const char *key, int *valuelen, int *flag));
MPI_FUNCTION_(int, Info_set, (MPI_Info info, const char *key, const char *value));

/* One-sided communication */
MPI_FUNCTION_(int, Accumulate,
	      (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
	       int target_rank, MPI_Aint target_disp, int target_count,
	       MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
MPI_FUNCTION_(int, Compare_and_swap,
	      (const void *origin_addr, const void *compare_addr, void *result_addr,
	       MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win));
MPI_FUNCTION_(int, Fetch_and_op,
	      (const void *origin_addr, void *result_addr, MPI_Datatype datatype, int target_rank,
	       MPI_Aint target_disp, MPI_Op op, MPI_Win win));
MPI_FUNCTION_(int, Get,
	      (void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
	       MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win));
MPI_FUNCTION_(int, Get_accumulate,
	      (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
	       void *result_addr, int result_count, MPI_Datatype result_datatype, int target_rank,
	       MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op,
	       MPI_Win win));
MPI_FUNCTION_(int, Put,
	      (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
	       int target_rank, MPI_Aint target_disp, int target_count,
	       MPI_Datatype target_datatype, MPI_Win win));
MPI_FUNCTION_(int, Raccumulate,
	      (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
	       int target_rank, MPI_Aint target_disp, int target_count,
	       MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request));
MPI_FUNCTION_(int, Rget,
	      (void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
	       MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win,
	       MPI_Request *request));
MPI_FUNCTION_(int, Rget_accumulate,
	      (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
	       void *result_addr, int result_count, MPI_Datatype result_datatype, int target_rank,
	       MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op,
	       MPI_Win win, MPI_Request *request));
MPI_FUNCTION_(int, Rput,
	      (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
	       int target_rank, MPI_Aint target_disp, int target_count,
	       MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request));
MPI_FUNCTION_(int, Win_allocate,
	      (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
	       MPI_Win *win));
MPI_FUNCTION_(int, Win_allocate_shared,
	      (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
	       MPI_Win *win));
MPI_FUNCTION_(int, Win_attach, (MPI_Win win, void *base, MPI_Aint size));
MPI_FUNCTION_(int, Win_call_errhandler, (MPI_Win win, int errorcode));
MPI_FUNCTION_(int, Win_complete, (MPI_Win win));
MPI_FUNCTION_(int, Win_create,
	      (void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
	       MPI_Win *win));
MPI_FUNCTION_(int, Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win));
MPI_FUNCTION_(int, Win_create_errhandler,
	      (MPI_Win_errhandler_function * win_errhandler_fn, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, Win_create_keyval,
	      (MPI_Win_copy_attr_function * win_copy_attr_fn,
	       MPI_Win_delete_attr_function *win_delete_attr_fn, int *win_keyval,
	       void *extra_state));
MPI_FUNCTION_(int, Win_delete_attr, (MPI_Win win, int win_keyval));
MPI_FUNCTION_(int, Win_detach, (MPI_Win win, const void *base));
MPI_FUNCTION_(int, Win_fence, (int assert, MPI_Win win));
MPI_FUNCTION_(int, Win_flush, (int rank, MPI_Win win));
MPI_FUNCTION_(int, Win_flush_all, (MPI_Win win));
MPI_FUNCTION_(int, Win_flush_local, (int rank, MPI_Win win));
MPI_FUNCTION_(int, Win_flush_local_all, (MPI_Win win));
MPI_FUNCTION_(int, Win_free, (MPI_Win * win));
MPI_FUNCTION_(int, Win_free_keyval, (int *win_keyval));
MPI_FUNCTION_(int, Win_get_attr, (MPI_Win win, int win_keyval, void *attribute_val, int *flag));
MPI_FUNCTION_(int, Win_get_errhandler, (MPI_Win win, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, Win_get_group, (MPI_Win win, MPI_Group *group));
MPI_FUNCTION_(int, Win_get_info, (MPI_Win win, MPI_Info *info_used));
MPI_FUNCTION_(int, Win_get_name, (MPI_Win win, char *win_name, int *resultlen));
MPI_FUNCTION_(int, Win_lock, (int lock_type, int rank, int assert, MPI_Win win));
MPI_FUNCTION_(int, Win_lock_all, (int assert, MPI_Win win));
MPI_FUNCTION_(int, Win_post, (MPI_Group group, int assert, MPI_Win win));
MPI_FUNCTION_(int, Win_set_attr, (MPI_Win win, int win_keyval, void *attribute_val));
MPI_FUNCTION_(int, Win_set_errhandler, (MPI_Win win, MPI_Errhandler errhandler));
MPI_FUNCTION_(int, Win_set_info, (MPI_Win win, MPI_Info info));
MPI_FUNCTION_(int, Win_set_name, (MPI_Win win, const char *win_name));
MPI_FUNCTION_(int, Win_shared_query,
	      (MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr));
MPI_FUNCTION_(int, Win_start, (MPI_Group group, int assert, MPI_Win win));
MPI_FUNCTION_(int, Win_sync, (MPI_Win win));
MPI_FUNCTION_(int, Win_test, (MPI_Win win, int *flag));
MPI_FUNCTION_(int, Win_unlock, (int rank, MPI_Win win));
MPI_FUNCTION_(int, Win_unlock_all, (MPI_Win win));
MPI_FUNCTION_(int, Win_wait, (MPI_Win win));

/* The tool interface */
MPI_FUNCTION_(int, T_category_changed, (int *update_number));
MPI_FUNCTION_(int, T_category_get_categories, (int cat_index, int len, int indices[]));
MPI_FUNCTION_(int, T_category_get_cvars, (int cat_index, int len, int indices[]));
MPI_FUNCTION_(int, T_category_get_index, (const char *name, int *cat_index));
MPI_FUNCTION_(int, T_category_get_info,
	      (int cat_index, char *name, int *name_len, char *desc, int *desc_len, int *num_cvars,
	       int *num_pvars, int *num_categories));
MPI_FUNCTION_(int, T_category_get_num, (int *num_cat));
MPI_FUNCTION_(int, T_category_get_pvars, (int cat_index, int len, int indices[]));
MPI_FUNCTION_(int, T_cvar_get_index, (const char *name, int *cvar_index));
MPI_FUNCTION_(int, T_cvar_get_info,
	      (int cvar_index, char *name, int *name_len, int *verbosity, MPI_Datatype *datatype,
	       MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind, int *scope));
MPI_FUNCTION_(int, T_cvar_get_num, (int *num_cvar));
MPI_FUNCTION_(int, T_cvar_handle_alloc,
	      (int cvar_index, void *obj_handle, MPI_T_cvar_handle *handle, int *count));
MPI_FUNCTION_(int, T_cvar_handle_free, (MPI_T_cvar_handle * handle));
MPI_FUNCTION_(int, T_cvar_read, (MPI_T_cvar_handle handle, void *buf));
MPI_FUNCTION_(int, T_cvar_write, (MPI_T_cvar_handle handle, const void *buf));
MPI_FUNCTION_(int, T_enum_get_info, (MPI_T_enum enumtype, int *num, char *name, int *name_len));
MPI_FUNCTION_(int, T_enum_get_item,
	      (MPI_T_enum enumtype, int indx, int *value, char *name, int *name_len));
MPI_FUNCTION_(int, T_finalize, (void));
MPI_FUNCTION_(int, T_init_thread, (int required, int *provided));
MPI_FUNCTION_(int, T_pvar_get_index, (const char *name, int var_class, int *pvar_index));
MPI_FUNCTION_(int, T_pvar_get_info,
	      (int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
	       MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind,
	       int *readonly, int *continuous, int *atomic));
MPI_FUNCTION_(int, T_pvar_get_num, (int *num_pvar));
MPI_FUNCTION_(int, T_pvar_handle_alloc,
	      (MPI_T_pvar_session session, int pvar_index, void *obj_handle,
	       MPI_T_pvar_handle *handle, int *count));
MPI_FUNCTION_(int, T_pvar_handle_free, (MPI_T_pvar_session session, MPI_T_pvar_handle *handle));
MPI_FUNCTION_(int, T_pvar_read, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf));
MPI_FUNCTION_(int, T_pvar_readreset,
	      (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf));
MPI_FUNCTION_(int, T_pvar_reset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
MPI_FUNCTION_(int, T_pvar_session_create, (MPI_T_pvar_session * session));
MPI_FUNCTION_(int, T_pvar_session_free, (MPI_T_pvar_session * session));
MPI_FUNCTION_(int, T_pvar_start, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
MPI_FUNCTION_(int, T_pvar_stop, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
MPI_FUNCTION_(int, T_pvar_write,
	      (MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf));

/* Files: see mpi.md for these and the next */
MPI_FUNCTION_(MPI_Fint, File_c2f, (MPI_File file));
MPI_FUNCTION_(int, File_call_errhandler, (MPI_File fh, int errorcode));
MPI_FUNCTION_(int, File_close, (MPI_File * fh));
MPI_FUNCTION_(int, File_create_errhandler,
	      (MPI_File_errhandler_function * file_errhandler_fn, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, File_delete, (const char *filename, MPI_Info info));
MPI_FUNCTION_(MPI_File, File_f2c, (MPI_Fint file));
MPI_FUNCTION_(int, File_get_amode, (MPI_File fh, int *amode));
MPI_FUNCTION_(int, File_get_atomicity, (MPI_File fh, int *flag));
MPI_FUNCTION_(int, File_get_byte_offset, (MPI_File fh, MPI_Offset offset, MPI_Offset *disp));
MPI_FUNCTION_(int, File_get_errhandler, (MPI_File file, MPI_Errhandler *errhandler));
MPI_FUNCTION_(int, File_get_group, (MPI_File fh, MPI_Group *group));
MPI_FUNCTION_(int, File_get_info, (MPI_File fh, MPI_Info *info_used));
MPI_FUNCTION_(int, File_get_position, (MPI_File fh, MPI_Offset *offset));
MPI_FUNCTION_(int, File_get_position_shared, (MPI_File fh, MPI_Offset *offset));
MPI_FUNCTION_(int, File_get_size, (MPI_File fh, MPI_Offset *size));
MPI_FUNCTION_(int, File_get_type_extent, (MPI_File fh, MPI_Datatype datatype, MPI_Aint *extent));
MPI_FUNCTION_(int, File_get_view,
	      (MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype,
	       char *datarep));
MPI_FUNCTION_(int, File_iread,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
MPI_FUNCTION_(int, File_iread_all,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
MPI_FUNCTION_(int, File_iread_at,
	      (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
	       MPI_Request *request));
MPI_FUNCTION_(int, File_iread_at_all,
	      (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
	       MPI_Request *request));
MPI_FUNCTION_(int, File_iread_shared,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
MPI_FUNCTION_(int, File_iwrite,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
	       MPI_Request *request));
MPI_FUNCTION_(int, File_iwrite_all,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
	       MPI_Request *request));
MPI_FUNCTION_(int, File_iwrite_at,
	      (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
	       MPI_Request *request));
MPI_FUNCTION_(int, File_iwrite_at_all,
	      (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
	       MPI_Request *request));
MPI_FUNCTION_(int, File_iwrite_shared,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
	       MPI_Request *request));
MPI_FUNCTION_(int, File_open,
	      (MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh));
MPI_FUNCTION_(int, File_preallocate, (MPI_File fh, MPI_Offset size));
MPI_FUNCTION_(int, File_read,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, File_read_all,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, File_read_all_begin, (MPI_File fh, void *buf, int count, MPI_Datatype datatype));
MPI_FUNCTION_(int, File_read_all_end, (MPI_File fh, void *buf, MPI_Status *status));
MPI_FUNCTION_(int, File_read_at,
	      (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
	       MPI_Status *status));
MPI_FUNCTION_(int, File_read_at_all,
	      (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
	       MPI_Status *status));
MPI_FUNCTION_(int, File_read_at_all_begin,
	      (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype));
MPI_FUNCTION_(int, File_read_at_all_end, (MPI_File fh, void *buf, MPI_Status *status));
MPI_FUNCTION_(int, File_read_ordered,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, File_read_ordered_begin,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype));
MPI_FUNCTION_(int, File_read_ordered_end, (MPI_File fh, void *buf, MPI_Status *status));
MPI_FUNCTION_(int, File_read_shared,
	      (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, File_seek, (MPI_File fh, MPI_Offset offset, int whence));
MPI_FUNCTION_(int, File_seek_shared, (MPI_File fh, MPI_Offset offset, int whence));
MPI_FUNCTION_(int, File_set_atomicity, (MPI_File fh, int flag));
MPI_FUNCTION_(int, File_set_errhandler, (MPI_File file, MPI_Errhandler errhandler));
MPI_FUNCTION_(int, File_set_info, (MPI_File fh, MPI_Info info));
MPI_FUNCTION_(int, File_set_size, (MPI_File fh, MPI_Offset size));
MPI_FUNCTION_(int, File_set_view,
	      (MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
	       const char *datarep, MPI_Info info));
MPI_FUNCTION_(int, File_sync, (MPI_File fh));
MPI_FUNCTION_(int, File_write,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, File_write_all,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, File_write_all_begin,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype));
MPI_FUNCTION_(int, File_write_all_end, (MPI_File fh, const void *buf, MPI_Status *status));
MPI_FUNCTION_(int, File_write_at,
	      (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
	       MPI_Status *status));
MPI_FUNCTION_(int, File_write_at_all,
	      (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
	       MPI_Status *status));
MPI_FUNCTION_(int, File_write_at_all_begin,
	      (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype));
MPI_FUNCTION_(int, File_write_at_all_end, (MPI_File fh, const void *buf, MPI_Status *status));
MPI_FUNCTION_(int, File_write_ordered,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, File_write_ordered_begin,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype));
MPI_FUNCTION_(int, File_write_ordered_end, (MPI_File fh, const void *buf, MPI_Status *status));
MPI_FUNCTION_(int, File_write_shared,
	      (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
MPI_FUNCTION_(int, Register_datarep,
	      (const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
	       MPI_Datarep_conversion_function *write_conversion_fn,
	       MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state));

/* Processes that come and go */
MPI_FUNCTION_(int, Close_port, (const char *port_name));
MPI_FUNCTION_(int, Comm_accept,
	      (const char *port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_connect,
	      (const char *port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm));
MPI_FUNCTION_(int, Comm_join, (int fd, MPI_Comm *intercomm));
MPI_FUNCTION_(int, Comm_spawn,
	      (const char *command, char *argv[], int maxprocs, MPI_Info info, int root,
	       MPI_Comm comm, MPI_Comm *intercomm, int array_of_errcodes[]));
MPI_FUNCTION_(int, Comm_spawn_multiple,
	      (int count, char *array_of_commands[], char **array_of_argv[],
	       const int array_of_maxprocs[], const MPI_Info array_of_info[], int root,
	       MPI_Comm comm, MPI_Comm *intercomm, int array_of_errcodes[]));
MPI_FUNCTION_(int, Lookup_name, (const char *service_name, MPI_Info info, char *port_name));
MPI_FUNCTION_(int, Open_port, (MPI_Info info, char *port_name));
MPI_FUNCTION_(int, Publish_name, (const char *service_name, MPI_Info info, const char *port_name));
MPI_FUNCTION_(int, Unpublish_name,
	      (const char *service_name, MPI_Info info, const char *port_name));

#undef MPI_FUNCTION_

#endif
