// SPDX-License-Identifier: MIT
/* The _c forms of the one-sided calls. */
#include "lib/mpi/abi/mpich/large_count.h"
#include "lib/mpi/rma/window.h"

LATER_MPI(int, Win_create_c,
	  (void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
	   MPI_Win *win))
{
	int err = check_int(disp_unit);

	return err ? on_comm(comm, err) :
		     PMPI_Win_create(base, size, (int)disp_unit, info, comm, win);
}
EXPORT_MPI(Win_create_c);

LATER_MPI(int, Win_allocate_c,
	  (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
	   MPI_Win *win))
{
	int err = check_int(disp_unit);

	return err ? on_comm(comm, err) :
		     PMPI_Win_allocate(size, (int)disp_unit, info, comm, baseptr, win);
}
EXPORT_MPI(Win_allocate_c);

LATER_MPI(int, Win_allocate_shared_c,
	  (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
	   MPI_Win *win))
{
	int err = check_int(disp_unit);

	return err ? on_comm(comm, err) :
		     PMPI_Win_allocate_shared(size, (int)disp_unit, info, comm, baseptr, win);
}
EXPORT_MPI(Win_allocate_shared_c);

LATER_MPI(int, Win_shared_query_c,
	  (MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit, void *baseptr))
{
	int unit = 0;
	int err = PMPI_Win_shared_query(win, rank, size, disp_unit ? &unit : NULL, baseptr);

	if (!err && disp_unit)
		*disp_unit = unit;
	return err;
}
EXPORT_MPI(Win_shared_query_c);

LATER_MPI(int, Put_c,
	  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
	   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
	   MPI_Datatype target_datatype, MPI_Win win))
{
	int err = check_int_count(origin_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Put(origin_addr, (int)origin_count, origin_datatype, target_rank,
			      target_disp, (int)target_count, target_datatype, win);
}
EXPORT_MPI(Put_c);

LATER_MPI(int, Rput_c,
	  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
	   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
	   MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request))
{
	int err = check_int_count(origin_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Rput(origin_addr, (int)origin_count, origin_datatype, target_rank,
			       target_disp, (int)target_count, target_datatype, win, request);
}
EXPORT_MPI(Rput_c);

LATER_MPI(int, Get_c,
	  (void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
	   MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win))
{
	int err = check_int_count(origin_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Get(origin_addr, (int)origin_count, origin_datatype, target_rank,
			      target_disp, (int)target_count, target_datatype, win);
}
EXPORT_MPI(Get_c);

LATER_MPI(int, Rget_c,
	  (void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
	   MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win,
	   MPI_Request *request))
{
	int err = check_int_count(origin_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Rget(origin_addr, (int)origin_count, origin_datatype, target_rank,
			       target_disp, (int)target_count, target_datatype, win, request);
}
EXPORT_MPI(Rget_c);

LATER_MPI(int, Accumulate_c,
	  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
	   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
	   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win))
{
	int err = check_int_count(origin_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Accumulate(origin_addr, (int)origin_count, origin_datatype, target_rank,
				     target_disp, (int)target_count, target_datatype, op, win);
}
EXPORT_MPI(Accumulate_c);

LATER_MPI(int, Raccumulate_c,
	  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
	   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
	   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request))
{
	int err = check_int_count(origin_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Raccumulate(origin_addr, (int)origin_count, origin_datatype, target_rank,
				      target_disp, (int)target_count, target_datatype, op, win,
				      request);
}
EXPORT_MPI(Raccumulate_c);

LATER_MPI(int, Get_accumulate_c,
	  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
	   void *result_addr, MPI_Count result_count, MPI_Datatype result_datatype, int target_rank,
	   MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
	   MPI_Win win))
{
	int err = (op == MPI_NO_OP ? MPI_SUCCESS : check_int_count(origin_count)) ?:
		  check_int_count(result_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Get_accumulate(origin_addr, (int)origin_count, origin_datatype,
					 result_addr, (int)result_count, result_datatype,
					 target_rank, target_disp, (int)target_count,
					 target_datatype, op, win);
}
EXPORT_MPI(Get_accumulate_c);

LATER_MPI(int, Rget_accumulate_c,
	  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
	   void *result_addr, MPI_Count result_count, MPI_Datatype result_datatype, int target_rank,
	   MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
	   MPI_Win win, MPI_Request *request))
{
	int err = (op == MPI_NO_OP ? MPI_SUCCESS : check_int_count(origin_count)) ?:
		  check_int_count(result_count) ?: check_int_count(target_count);

	return err ? on_window(win, err) :
		     PMPI_Rget_accumulate(origin_addr, (int)origin_count, origin_datatype,
					  result_addr, (int)result_count, result_datatype,
					  target_rank, target_disp, (int)target_count,
					  target_datatype, op, win, request);
}
EXPORT_MPI(Rget_accumulate_c);
