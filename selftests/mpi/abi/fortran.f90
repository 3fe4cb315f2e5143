! SPDX-License-Identifier: MIT
! What of MPICH's Fortran library depends on our hooks and variables. fortran_native.sh runs it.

module checks
  use mpi
  implicit none
  integer, parameter :: wide = MPI_ADDRESS_KIND
  integer(wide), parameter :: big = 2_wide**40 + 5
  integer(wide) :: deleted = 0
  integer :: rank, ranks, e, handled = 0, handled_object, handled_class
contains
  subroutine check(condition, what)
    logical :: condition
    character(*) :: what

    if (.not. condition) then
      print *, 'failed: ', what
      error stop 1
    end if
  end subroutine

  subroutine add_extra(object, key, extra, old, new, flag, ierror)
    integer :: object, key, ierror
    integer(wide) :: extra, old, new
    logical :: flag

    new = old + extra
    flag = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(object, key, value, extra, ierror)
    integer :: object, key, ierror
    integer(wide) :: value, extra

    deleted = value
    ierror = MPI_SUCCESS
  end subroutine

  subroutine attributes
    integer(wide), save :: extra = 7
    integer(wide) :: value
    integer :: key, copy, narrow
    logical :: flag

    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, value, flag, e)
    call check(flag .and. value == ranks, 'a predefined attribute is a number')

    call MPI_Comm_create_keyval(add_extra, note_deletion, key, extra, e)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, big, e)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
    call MPI_Comm_get_attr(copy, key, value, flag, e)
    call check(flag .and. value == big + 7, 'copy callback')
    call MPI_Comm_free(copy, e)
    call check(deleted == big + 7, 'delete callback')

    call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0, e)
    call MPI_Attr_put(MPI_COMM_WORLD, key, -3, e)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
    call MPI_Attr_get(copy, key, narrow, flag, e)
    call check(flag .and. narrow == -3, 'the forms of MPI-1')
    call MPI_Comm_get_attr(MPI_COMM_WORLD, key, value, flag, e)
    call check(flag .and. value == -3, 'a narrow value keeps its sign')
    call MPI_Comm_free(copy, e)

    call MPI_Type_create_keyval(add_extra, note_deletion, key, extra, e)
    call MPI_Type_set_attr(MPI_REAL, key, 1_wide, e)
    call MPI_Type_dup(MPI_REAL, copy, e)
    call MPI_Type_free(copy, e)
    call check(deleted == 8, 'attributes of a datatype')
  end subroutine

  subroutine sentinels
    integer :: sum, got, requests(2), status(MPI_STATUS_SIZE)

    sum = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    call check(sum == ranks * (ranks + 1) / 2, 'MPI_IN_PLACE')

    call MPI_Sendrecv(rank, 1, MPI_INTEGER, rank, 4, got, 1, MPI_INTEGER, rank, 4, &
                      MPI_COMM_WORLD, status, e)
    call check(status(MPI_SOURCE) == rank .and. status(MPI_TAG) == 4, 'a status')
    call MPI_Sendrecv(sum, 1, MPI_INTEGER, rank, 4, got, 1, MPI_INTEGER, rank, 4, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
    call check(got == sum .and. MPI_STATUS_IGNORE(MPI_TAG) /= 4, 'MPI_STATUS_IGNORE')
    call MPI_Irecv(got, 1, MPI_INTEGER, rank, 5, MPI_COMM_WORLD, requests(1), e)
    call MPI_Isend(sum, 1, MPI_INTEGER, rank, 5, MPI_COMM_WORLD, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    call check(MPI_STATUSES_IGNORE(MPI_TAG, 1) /= 5, 'MPI_STATUSES_IGNORE')
  end subroutine

  subroutine query(state, status, ierror)
    integer(wide) :: state
    integer :: status(MPI_STATUS_SIZE), ierror

    status(MPI_TAG) = int(state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine release(state, ierror)
    integer(wide) :: state
    integer :: ierror

    deleted = state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, ierror)
    integer(wide) :: state
    logical :: complete
    integer :: ierror

    ierror = MPI_SUCCESS
  end subroutine

  subroutine generalised_request
    integer(wide), save :: state = 21
    integer :: request, status(MPI_STATUS_SIZE)

    call MPI_Grequest_start(query, release, cancel, state, request, e)
    call MPI_Grequest_complete(request, e)
    call MPI_Wait(request, status, e)
    call check(status(MPI_TAG) == 21 .and. deleted == 21, 'a generalised request')
  end subroutine

  ! This does not commute: it writes one number's digits after the other's.
  subroutine append(in, inout, length, datatype)
    integer :: length, datatype, in(length), inout(length)

    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    inout = in * 10**(1 + int(log10(real(inout)))) + inout
  end subroutine

  subroutine operation
    integer :: op, digits(2)
    logical :: commutes, all(2)

    call MPI_Op_create(append, .false., op, e)
    call MPI_Op_commutative(op, commutes, e)
    call MPI_Allreduce([rank + 1, 7], digits, 2, MPI_INTEGER, op, MPI_COMM_WORLD, e)
    call check(.not. commutes .and. digits(1) == 123 .and. digits(2) == 777, 'an operation')
    call MPI_Op_free(op, e)
    call MPI_Allreduce([.true., rank > 0], all, 2, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, e)
    call check(all(1) .and. .not. all(2), 'logicals')
  end subroutine

  subroutine note_error(object, code)
    integer :: object, code, ierror

    handled = handled + 1
    handled_object = object
    call MPI_Error_class(code, handled_class, ierror)
  end subroutine

  subroutine handlers
    integer :: handler, copy, win
    integer, save :: memory(1)

    call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
    call MPI_Comm_create_errhandler(note_error, handler, e)
    call MPI_Comm_set_errhandler(copy, handler, e)
    call MPI_Errhandler_free(handler, e)
    call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, copy, e)
    call check(handled == 1 .and. handled_object == copy .and. handled_class == MPI_ERR_RANK, &
               'the handler of a communicator')
    call check(e /= MPI_SUCCESS, 'the code comes back after the handler')
    call MPI_Comm_free(copy, e)

    call MPI_Win_create(memory, 4_wide, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
    call MPI_Win_create_errhandler(note_error, handler, e)
    call MPI_Win_set_errhandler(win, handler, e)
    call MPI_Errhandler_free(handler, e)
    call MPI_Win_call_errhandler(win, MPI_ERR_DISP, e)
    call check(handled == 2 .and. handled_object == win .and. handled_class == MPI_ERR_DISP, &
               'the handler of a window')
    call MPI_Win_free(win, e)
  end subroutine
end module

subroutine modern
  use mpi_f08
  use checks, only: check, rank, ranks, wide
  implicit none
  integer(wide) :: value
  type(MPI_Comm) :: graph
  integer :: sum, got, ins, outs, none(0)
  logical :: flag

  sum = 1
  call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call check(sum == ranks, 'mpi_f08: MPI_IN_PLACE')
  call MPI_Sendrecv(sum, 1, MPI_INTEGER, rank, 6, got, 1, MPI_INTEGER, rank, 6, MPI_COMM_WORLD, &
                    MPI_STATUS_IGNORE)
  call check(got == sum .and. MPI_STATUS_IGNORE%MPI_TAG /= 6, 'mpi_f08: MPI_STATUS_IGNORE')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, value, flag)
  call check(flag .and. value == ranks, 'mpi_f08: a predefined attribute')

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], &
                                      MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph)
  call MPI_Dist_graph_neighbors_count(graph, ins, outs, flag)
  call check(ins == 1 .and. outs == 1 .and. .not. flag, 'mpi_f08: MPI_UNWEIGHTED')
  call MPI_Comm_free(graph)
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, none, MPI_WEIGHTS_EMPTY, 0, none, &
                                      MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., graph)
  call MPI_Dist_graph_neighbors_count(graph, ins, outs, flag)
  call check(ins == 0 .and. outs == 0 .and. flag, 'mpi_f08: MPI_WEIGHTS_EMPTY')
  call MPI_Comm_free(graph)
end subroutine

program fortran
  use checks
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
  integer :: length

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  call MPI_Get_library_version(library, length, e)
  call attributes
  call sentinels
  call generalised_request
  call operation
  call handlers
  call modern
  call MPI_Finalize(e)
  if (rank == 0) print '(a)', library(1:6)
end program
