// SPDX-License-Identifier: MIT
/*
 * The functions that MPICH 4 and 5 have and we leave out. They exist so that programs load, and
 * fail with MPI_ERR_UNSUPPORTED_OPERATION. Documentation/mpi-unsupported.md lists the same.
 */
#include "lib/mpi/rma/window.h"

static int unsupported(void)
{
	return fail(MPI_ERR_UNSUPPORTED_OPERATION, "SoftMU does not have this call");
}

/*
 * The assembler's names get around the prototypes in mpi.h. Both are weak, so a real function in
 * another file takes their place. The selftests tell a stub by its static name.
 */
#define STUB(name, parameters, result)							\
	static int unsupported_##name parameters					\
	{										\
		return result;								\
	}										\
	exported int plain_##name parameters __asm__(#name)				\
		__attribute__((weak, alias("unsupported_" #name)));			\
	exported int profiled_##name parameters __asm__("P" #name)			\
		__attribute__((weak, alias("unsupported_" #name)));

/* Whose error handler runs. The number says how many arguments come before the object. */
#define COMM(name, skipped) \
	STUB(name, (SKIP_##skipped MPI_Comm comm), raise_on_comm(comm, #name, unsupported()))
#define WORLD(name) STUB(name, (void), raise_on_comm(MPI_COMM_NULL, #name, unsupported()))
/* Files start with MPI_ERRORS_RETURN, and MPI_T has no handlers. */
#define QUIET(name) STUB(name, (void), error_in_call(unsupported(), #name))

/* Each is an integer or a pointer, and so takes one register or one word of the stack. */
#define SKIP_0
#define SKIP_1 SKIP_0 long a1,
#define SKIP_2 SKIP_1 long a2,
#define SKIP_3 SKIP_2 long a3,
#define SKIP_4 SKIP_3 long a4,
#define SKIP_5 SKIP_4 long a5,
#define SKIP_6 SKIP_5 long a6,
#define SKIP_7 SKIP_6 long a7,
#define SKIP_8 SKIP_7 long a8,
#define SKIP_9 SKIP_8 long a9,
#define SKIP_10 SKIP_9 long a10,

/* clang-format off */

/* File I/O */
QUIET(MPI_File_call_errhandler) QUIET(MPI_File_close) QUIET(MPI_File_create_errhandler)
QUIET(MPI_File_delete) QUIET(MPI_File_get_amode) QUIET(MPI_File_get_atomicity)
QUIET(MPI_File_get_byte_offset) QUIET(MPI_File_get_errhandler) QUIET(MPI_File_get_group)
QUIET(MPI_File_get_info) QUIET(MPI_File_get_position) QUIET(MPI_File_get_position_shared)
QUIET(MPI_File_get_size) QUIET(MPI_File_get_type_extent) QUIET(MPI_File_get_type_extent_c)
QUIET(MPI_File_get_view) QUIET(MPI_File_iread) QUIET(MPI_File_iread_all) QUIET(MPI_File_iread_all_c)
QUIET(MPI_File_iread_at) QUIET(MPI_File_iread_at_all) QUIET(MPI_File_iread_at_all_c)
QUIET(MPI_File_iread_at_c) QUIET(MPI_File_iread_c) QUIET(MPI_File_iread_shared)
QUIET(MPI_File_iread_shared_c) QUIET(MPI_File_iwrite) QUIET(MPI_File_iwrite_all)
QUIET(MPI_File_iwrite_all_c) QUIET(MPI_File_iwrite_at) QUIET(MPI_File_iwrite_at_all)
QUIET(MPI_File_iwrite_at_all_c) QUIET(MPI_File_iwrite_at_c) QUIET(MPI_File_iwrite_c)
QUIET(MPI_File_iwrite_shared) QUIET(MPI_File_iwrite_shared_c) QUIET(MPI_File_open)
QUIET(MPI_File_preallocate) QUIET(MPI_File_read) QUIET(MPI_File_read_all)
QUIET(MPI_File_read_all_begin) QUIET(MPI_File_read_all_begin_c) QUIET(MPI_File_read_all_c)
QUIET(MPI_File_read_all_end) QUIET(MPI_File_read_at) QUIET(MPI_File_read_at_all)
QUIET(MPI_File_read_at_all_begin) QUIET(MPI_File_read_at_all_begin_c) QUIET(MPI_File_read_at_all_c)
QUIET(MPI_File_read_at_all_end) QUIET(MPI_File_read_at_c) QUIET(MPI_File_read_c)
QUIET(MPI_File_read_ordered) QUIET(MPI_File_read_ordered_begin) QUIET(MPI_File_read_ordered_begin_c)
QUIET(MPI_File_read_ordered_c) QUIET(MPI_File_read_ordered_end) QUIET(MPI_File_read_shared)
QUIET(MPI_File_read_shared_c) QUIET(MPI_File_seek) QUIET(MPI_File_seek_shared)
QUIET(MPI_File_set_atomicity) QUIET(MPI_File_set_errhandler) QUIET(MPI_File_set_info)
QUIET(MPI_File_set_size) QUIET(MPI_File_set_view) QUIET(MPI_File_sync) QUIET(MPI_File_write)
QUIET(MPI_File_write_all) QUIET(MPI_File_write_all_begin) QUIET(MPI_File_write_all_begin_c)
QUIET(MPI_File_write_all_c) QUIET(MPI_File_write_all_end) QUIET(MPI_File_write_at)
QUIET(MPI_File_write_at_all) QUIET(MPI_File_write_at_all_begin) QUIET(MPI_File_write_at_all_begin_c)
QUIET(MPI_File_write_at_all_c) QUIET(MPI_File_write_at_all_end) QUIET(MPI_File_write_at_c)
QUIET(MPI_File_write_c) QUIET(MPI_File_write_ordered) QUIET(MPI_File_write_ordered_begin)
QUIET(MPI_File_write_ordered_begin_c) QUIET(MPI_File_write_ordered_c)
QUIET(MPI_File_write_ordered_end) QUIET(MPI_File_write_shared) QUIET(MPI_File_write_shared_c)
QUIET(MPI_Register_datarep) QUIET(MPI_Register_datarep_c)

/* Starting and joining other jobs */
WORLD(MPI_Close_port) COMM(MPI_Comm_accept, 3) COMM(MPI_Comm_connect, 3) WORLD(MPI_Comm_join)
COMM(MPI_Comm_spawn, 5) COMM(MPI_Comm_spawn_multiple, 6) WORLD(MPI_Lookup_name) WORLD(MPI_Open_port)
WORLD(MPI_Publish_name) WORLD(MPI_Unpublish_name)

/* Persistent collectives */
COMM(MPI_Allgather_init, 6) COMM(MPI_Allgather_init_c, 6) COMM(MPI_Allgatherv_init, 7)
COMM(MPI_Allgatherv_init_c, 7) COMM(MPI_Allreduce_init, 5) COMM(MPI_Allreduce_init_c, 5)
COMM(MPI_Alltoall_init, 6) COMM(MPI_Alltoall_init_c, 6) COMM(MPI_Alltoallv_init, 8)
COMM(MPI_Alltoallv_init_c, 8) COMM(MPI_Alltoallw_init, 8) COMM(MPI_Alltoallw_init_c, 8)
COMM(MPI_Barrier_init, 0) COMM(MPI_Bcast_init, 4) COMM(MPI_Bcast_init_c, 4) COMM(MPI_Exscan_init, 5)
COMM(MPI_Exscan_init_c, 5) COMM(MPI_Gather_init, 7) COMM(MPI_Gather_init_c, 7)
COMM(MPI_Gatherv_init, 8) COMM(MPI_Gatherv_init_c, 8) COMM(MPI_Neighbor_allgather_init, 6)
COMM(MPI_Neighbor_allgather_init_c, 6) COMM(MPI_Neighbor_allgatherv_init, 7)
COMM(MPI_Neighbor_allgatherv_init_c, 7) COMM(MPI_Neighbor_alltoall_init, 6)
COMM(MPI_Neighbor_alltoall_init_c, 6) COMM(MPI_Neighbor_alltoallv_init, 8)
COMM(MPI_Neighbor_alltoallv_init_c, 8) COMM(MPI_Neighbor_alltoallw_init, 8)
COMM(MPI_Neighbor_alltoallw_init_c, 8) COMM(MPI_Reduce_init, 6) COMM(MPI_Reduce_init_c, 6)
COMM(MPI_Reduce_scatter_block_init, 5) COMM(MPI_Reduce_scatter_block_init_c, 5)
COMM(MPI_Reduce_scatter_init, 5) COMM(MPI_Reduce_scatter_init_c, 5) COMM(MPI_Scan_init, 5)
COMM(MPI_Scan_init_c, 5) COMM(MPI_Scatter_init, 7) COMM(MPI_Scatter_init_c, 7)
COMM(MPI_Scatterv_init, 8) COMM(MPI_Scatterv_init_c, 8)

/* Partitioned messages */
WORLD(MPI_Parrived) WORLD(MPI_Pready) WORLD(MPI_Pready_list) WORLD(MPI_Pready_range)
COMM(MPI_Precv_init, 6) COMM(MPI_Psend_init, 6)

/* Sessions */
WORLD(MPI_Comm_create_from_group) WORLD(MPI_Group_from_session_pset)
WORLD(MPI_Intercomm_create_from_groups) WORLD(MPI_Session_attach_buffer)
WORLD(MPI_Session_attach_buffer_c) WORLD(MPI_Session_call_errhandler)
WORLD(MPI_Session_create_errhandler) WORLD(MPI_Session_detach_buffer)
WORLD(MPI_Session_detach_buffer_c) WORLD(MPI_Session_finalize) WORLD(MPI_Session_flush_buffer)
WORLD(MPI_Session_get_errhandler) WORLD(MPI_Session_get_info) WORLD(MPI_Session_get_nth_pset)
WORLD(MPI_Session_get_num_psets) WORLD(MPI_Session_get_pset_info) WORLD(MPI_Session_iflush_buffer)
WORLD(MPI_Session_init) WORLD(MPI_Session_set_errhandler)

/* MPI_T's events */
QUIET(MPI_T_category_get_events) QUIET(MPI_T_category_get_num_events)
QUIET(MPI_T_event_callback_get_info) QUIET(MPI_T_event_callback_set_info) QUIET(MPI_T_event_copy)
QUIET(MPI_T_event_get_index) QUIET(MPI_T_event_get_info) QUIET(MPI_T_event_get_num)
QUIET(MPI_T_event_get_source) QUIET(MPI_T_event_get_timestamp) QUIET(MPI_T_event_handle_alloc)
QUIET(MPI_T_event_handle_free) QUIET(MPI_T_event_handle_get_info) QUIET(MPI_T_event_handle_set_info)
QUIET(MPI_T_event_read) QUIET(MPI_T_event_register_callback) QUIET(MPI_T_event_set_dropped_handler)
QUIET(MPI_T_source_get_info) QUIET(MPI_T_source_get_num) QUIET(MPI_T_source_get_timestamp)

/* The rest of MPI-4 and MPI-5 */
WORLD(MPI_Abi_set_fortran_booleans) WORLD(MPI_Abi_set_fortran_info) WORLD(MPI_Buffer_flush)
WORLD(MPI_Buffer_iflush) COMM(MPI_Comm_attach_buffer, 0) COMM(MPI_Comm_attach_buffer_c, 0)
COMM(MPI_Comm_detach_buffer, 0) COMM(MPI_Comm_detach_buffer_c, 0) COMM(MPI_Comm_flush_buffer, 0)
COMM(MPI_Comm_iflush_buffer, 0) WORLD(MPI_Get_hw_resource_info) COMM(MPI_Isendrecv, 10)
COMM(MPI_Isendrecv_c, 10) COMM(MPI_Isendrecv_replace, 7) COMM(MPI_Isendrecv_replace_c, 7)
WORLD(MPI_Request_get_status_all) WORLD(MPI_Request_get_status_any)
WORLD(MPI_Request_get_status_some)

/* MPICH's extensions */
COMM(MPIX_Allreduce_enqueue, 5) COMM(MPIX_Allreduce_enqueue_c, 5) WORLD(MPIX_Async_get_state)
WORLD(MPIX_Async_spawn) WORLD(MPIX_Async_start) COMM(MPIX_Comm_agree, 0)
COMM(MPIX_Comm_failure_ack, 0)
COMM(MPIX_Comm_failure_get_acked, 0) COMM(MPIX_Comm_get_failed, 0) COMM(MPIX_Comm_get_stream, 0)
COMM(MPIX_Comm_revoke, 0) COMM(MPIX_Comm_shrink, 0) COMM(MPIX_Comm_test_threadcomm, 0)
WORLD(MPIX_Delete_error_class) WORLD(MPIX_Delete_error_code) WORLD(MPIX_Delete_error_string)
WORLD(MPIX_File_create_errhandler_x) WORLD(MPIX_Grequest_class_allocate)
WORLD(MPIX_Grequest_class_create) WORLD(MPIX_Grequest_start) WORLD(MPIX_Info_set_hex)
COMM(MPIX_Irecv_enqueue, 5) COMM(MPIX_Irecv_enqueue_c, 5) COMM(MPIX_Isend_enqueue, 5)
COMM(MPIX_Isend_enqueue_c, 5) COMM(MPIX_Recv_enqueue, 5)
COMM(MPIX_Recv_enqueue_c, 5) WORLD(MPIX_Request_is_complete) COMM(MPIX_Send_enqueue, 5)
COMM(MPIX_Send_enqueue_c, 5) WORLD(MPIX_Session_create_errhandler_x)
WORLD(MPIX_Start_progress_thread) WORLD(MPIX_Stop_progress_thread) COMM(MPIX_Stream_comm_create, 0)
COMM(MPIX_Stream_comm_create_multiplex, 0) WORLD(MPIX_Stream_create) WORLD(MPIX_Stream_free)
COMM(MPIX_Stream_irecv, 5) COMM(MPIX_Stream_irecv_c, 5) COMM(MPIX_Stream_isend, 5)
COMM(MPIX_Stream_isend_c, 5) WORLD(MPIX_Stream_progress) COMM(MPIX_Stream_recv, 5)
COMM(MPIX_Stream_recv_c, 5) COMM(MPIX_Stream_send, 5) COMM(MPIX_Stream_send_c, 5)
COMM(MPIX_Threadcomm_finish, 0) WORLD(MPIX_Threadcomm_free) COMM(MPIX_Threadcomm_init, 0)
COMM(MPIX_Threadcomm_start, 0) WORLD(MPIX_Type_iov) WORLD(MPIX_Type_iov_len)
WORLD(MPIX_Wait_enqueue) WORLD(MPIX_Waitall_enqueue)

	/* clang-format on */
