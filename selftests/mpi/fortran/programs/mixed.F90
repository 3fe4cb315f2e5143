! SPDX-License-Identifier: MIT
! Called by mixed.c, which has started MPI. It uses both modules.
#include "check.inc"

module from_c
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    integer(c_int) function sends_seen() bind(C)
      import
    end function
    integer(c_int) function spawn_seen(expected) bind(C)
      import
      character(kind=c_char) :: expected(*)
    end function
    integer(c_int) function wait_in_c(request) bind(C)
      import
      integer(c_int), value :: request
    end function
    subroutine check_from_c(address_keyval, integer_keyval) bind(C)
      import
      integer(c_int), value :: address_keyval, integer_keyval
    end subroutine
    subroutine check_ignored(status, statuses, f08_status, f08_statuses) bind(C)
      type(*) :: status(*), statuses(*), f08_status, f08_statuses(*)
    end subroutine
  end interface
contains
  logical function spawned(expected)
    character(*), intent(in) :: expected

    spawned = spawn_seen(expected//c_null_char) /= 0
  end function
end module

subroutine in_fortran(keyval, pointer) bind(C)
  use from_c
  use mpi
  use mpi_f08, only: F08_STATUS_IGNORE => MPI_STATUS_IGNORE, F08_STATUSES_IGNORE => MPI_STATUSES_IGNORE
  implicit none
  integer(c_int), value :: keyval
  integer(c_intptr_t), value :: pointer
  integer(MPI_ADDRESS_KIND) :: value
  integer :: other, comm, codes(2), e
  character(4) :: arguments(2, 3)
  logical :: flag

  call check_ignored(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE, F08_STATUS_IGNORE, F08_STATUSES_IGNORE)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, value, flag, e)
  CHECK(flag .and. value == pointer)
  call MPI_Keyval_create(MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN, other, 0, e)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, 2_MPI_ADDRESS_KIND**40, e)
  call MPI_Attr_put(MPI_COMM_WORLD, other, -5, e)
  call check_from_c(keyval, other)

  call MPI_Send(other, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, e)
  call PMPI_Send(other, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, e)
  CHECK(sends_seen() == 1)

  call MPI_Comm_spawn(' a ', MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, comm, &
                      MPI_ERRCODES_IGNORE, e)
  CHECK(spawned('<a><none><ignored>'))
  call MPI_Comm_spawn('a', ['b c ', ' d  ', '    '], 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, comm, &
                      codes, e)
  CHECK(spawned('<a><b c><d><codes>'))
  arguments(1, :) = ['1   ', '22  ', '    ']
  arguments(2, :) = ['3333', '    ', 'not ']
  call MPI_Comm_spawn_multiple(2, ['a ', 'bb'], arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
                               0, MPI_COMM_SELF, comm, codes, e)
  CHECK(spawned('<a><1><22><bb><3333><codes>'))
  call MPI_Comm_spawn_multiple(1, ['a'], MPI_ARGVS_NULL, [1], [MPI_INFO_NULL], 0, MPI_COMM_SELF, &
                               comm, MPI_ERRCODES_IGNORE, e)
  CHECK(spawned('<a><none><ignored>'))
  call with_f08
end subroutine

subroutine with_f08
  use from_c
  use mpi_f08
  implicit none
  integer, asynchronous :: a(2, 2)
  type(MPI_Request) :: request
  type(MPI_Comm) :: comm

  a = 1
  call MPI_Send(a, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
  call MPI_Send(a(1, :), 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
  call PMPI_Send(a, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
  call PMPI_Send(a(1, :), 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
  CHECK(sends_seen() == 3)
  call MPI_Comm_spawn('a', MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, comm, &
                      MPI_ERRCODES_IGNORE)
  CHECK(spawned('<a><none><ignored>'))
  call MPI_Comm_spawn_multiple(1, ['a'], MPI_ARGVS_NULL, [1], [MPI_INFO_NULL], 0, MPI_COMM_SELF, &
                               comm, MPI_ERRCODES_IGNORE)
  CHECK(spawned('<a><none><ignored>'))

  ! C can complete a message into a section, but not a reduction, whose result would be lost.
  call MPI_Irecv(a(1, :), 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
  call MPI_Send([4, 5], 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
  CHECK(wait_in_c(request%MPI_VAL) == MPI_SUCCESS)
  CHECK(all(a(1, :) == [4, 5]))
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
  call MPI_Iallreduce(MPI_IN_PLACE, a(2, :), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
  CHECK(wait_in_c(request%MPI_VAL) == MPI_ERR_REQUEST)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  CHECK(all(a(2, :) == 3))
end subroutine
