! SPDX-License-Identifier: MIT
! One program for all three interfaces: -DMPIF, -DMODULE or -DF08 chooses. It takes 3 ranks.
#include "check.inc"
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, n) type(MPI_Status) :: name(n)
#define FIELD(name, field) name%field
#define FIELD_AT(name, i, field) name(i)%field
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, n) integer :: name(MPI_STATUS_SIZE, n)
#define FIELD(name, field) name(field)
#define FIELD_AT(name, i, field) name(field, i)
#endif

module shared
  use, intrinsic :: iso_c_binding
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#ifdef MPIF
  include 'mpif.h'
#endif
  integer, parameter :: AINT = MPI_ADDRESS_KIND, OFFSET = MPI_OFFSET_KIND
  integer(AINT), parameter :: BIG = 2_AINT**40
  integer :: rank, left, right, e
  integer :: calls = 0, last_code = 0
  integer(AINT) :: deleted = 0
  HANDLE(MPI_Comm) :: last_comm
  HANDLE(MPI_Win) :: last_win
  HANDLE(MPI_File) :: last_file
contains
  integer function class_of(code)
    integer, intent(in) :: code
    integer :: ignored

    call MPI_Error_class(code, class_of, ignored)
  end function

  ! It does not commute.
#ifdef F08
  subroutine append_digit(in_address, inout_address, n, datatype)
    type(c_ptr), value :: in_address, inout_address
    integer :: n
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)

    call c_f_pointer(in_address, in, [n])
    call c_f_pointer(inout_address, inout, [n])
#else
  subroutine append_digit(in, inout, n, datatype)
    integer :: n, in(n), inout(n), datatype

#endif
    CHECK(datatype == MPI_INTEGER)
    inout = in * merge(10, 100, inout < 10) + inout
  end subroutine

  subroutine on_comm(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code

    last_comm = comm
    last_code = code
  end subroutine

  subroutine on_win(win, code)
    HANDLE(MPI_Win) :: win
    integer :: code

    last_win = win
    last_code = code
  end subroutine

  subroutine on_file(file, code)
    HANDLE(MPI_File) :: file
    integer :: code

    last_file = file
    last_code = code
  end subroutine

  subroutine copy_adding(comm, keyval, state, in, out, flag, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, ierror
    integer(AINT) :: state, in, out
    logical :: flag

    last_comm = comm
    out = in + state
    flag = .true.
    ierror = merge(MPI_ERR_NO_MEM, MPI_SUCCESS, in == 13)
  end subroutine

  subroutine delete_noting(comm, keyval, value, state, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, ierror
    integer(AINT) :: value, state

    CHECK(state == BIG)
    deleted = value
    ierror = MPI_SUCCESS
  end subroutine

  subroutine query(state, status, ierror)
    integer(AINT) :: state
    STATUS(status)
    integer :: ierror

    FIELD(status, MPI_TAG) = int(state)
    call MPI_Status_set_cancelled(status, .true., ierror)
    call MPI_Status_set_elements(status, MPI_REAL, 5, ierror)
  end subroutine

  subroutine release(state, ierror)
    integer(AINT) :: state
    integer :: ierror

    state = 0
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, ierror)
    integer(AINT) :: state
    logical :: complete
    integer :: ierror

    calls = calls + merge(10, 1, complete)
    ierror = MPI_SUCCESS
  end subroutine

#ifdef F08
  subroutine write_adding(user_address, datatype, n, file_address, position, state, ierror)
    type(c_ptr), value :: user_address, file_address
    integer, pointer :: user(:), file(:)
#else
  subroutine write_adding(user, datatype, n, file, position, state, ierror)
    integer :: user(*), file(*)
#endif
    HANDLE(MPI_Datatype) :: datatype
    integer :: n, ierror
    integer(OFFSET) :: position
    integer(AINT) :: state

#ifdef F08
    call c_f_pointer(user_address, user, [position + n])
    call c_f_pointer(file_address, file, [n])
#endif
    file(:n) = user(position + 1:position + n) + int(state)
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine extent_of(datatype, extent, state, ierror)
    HANDLE(MPI_Datatype) :: datatype
    integer(AINT) :: extent, state
    integer :: ierror

    extent = 4
    ierror = merge(MPI_SUCCESS, MPI_ERR_ARG, state == 1000)
  end subroutine
end module

program interfaces
  use shared
  implicit none
  integer :: provided
  logical :: flag, truths(2)

  call MPI_Initialized(flag, e)
  CHECK(.not. flag)
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, e)
  CHECK(e == MPI_SUCCESS .and. provided == MPI_THREAD_FUNNELED)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  left = modulo(rank - 1, 3)
  right = modulo(rank + 1, 3)
  call MPI_Abi_get_fortran_booleans(4, flag, truths(1), truths(2), e)
  CHECK(flag .and. .not. truths(1) .and. truths(2))
  call messages
  call completion
  call bottom
  call collectives
  call strings
  call attributes
  call handlers
  call generalised
  call topologies
  call windows
  call files
#ifndef MPIF
  call in_modules
#endif
  call MPI_Finalize(e)
  call MPI_Finalized(flag, e)
  CHECK(flag)
  if (rank == 0) print '(a)', 'passed'
contains
  ! The second half checks that nothing is written to the constants that stand for no status.
  subroutine messages
    STATUS(status)
    STATUSES(statuses, 2)
    HANDLE(MPI_Request) :: requests(2)
    real(8) :: began
    character(5) :: word
    integer :: got(3), n

    began = MPI_Wtime()
    call MPI_Sendrecv([rank, 7], 2, MPI_INTEGER, right, 4, got, 3, MPI_INTEGER, MPI_ANY_SOURCE, &
                      MPI_ANY_TAG, MPI_COMM_WORLD, status, e)
    call MPI_Get_count(status, MPI_INTEGER, n, e)
    CHECK(all(got(:2) == [left, 7]) .and. n == 2)
    CHECK(FIELD(status, MPI_SOURCE) == left .and. FIELD(status, MPI_TAG) == 4)
    call MPI_Irecv(word, 5, MPI_CHARACTER, left, 5, MPI_COMM_WORLD, requests(2), e)
    call PMPI_Isend('hello', 5, MPI_CHARACTER, right, 5, MPI_COMM_WORLD, requests(1), e)
    call MPI_Waitall(2, requests, statuses, e)
    call MPI_F_sync_reg(word)
    CHECK(word == 'hello' .and. FIELD_AT(statuses, 2, MPI_TAG) == 5)
    CHECK(all(requests == MPI_REQUEST_NULL))

    call MPI_Sendrecv_replace(n, 1, MPI_INTEGER, right, 6, left, 6, MPI_COMM_WORLD, &
                              MPI_STATUS_IGNORE, e)
    call MPI_Irecv(got, 1, MPI_INTEGER, left, 7, MPI_COMM_WORLD, requests(1), e)
    call MPI_Send(n, 1, MPI_INTEGER, right, 7, MPI_COMM_WORLD, e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    CHECK(FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0 .and. FIELD_AT(MPI_STATUSES_IGNORE, 1, MPI_TAG) == 0)
    CHECK(MPI_Wtime() > began .and. PMPI_Wtick() < 1)
    call MPI_Pcontrol(1)
  end subroutine

  subroutine completion
    HANDLE(MPI_Request) :: requests(3)
    integer :: i, n, indexes(3)
    logical :: flag

    requests = MPI_REQUEST_NULL
    call MPI_Waitany(3, requests, i, MPI_STATUS_IGNORE, e)
    call MPI_Waitsome(3, requests, n, indexes, MPI_STATUSES_IGNORE, e)
    CHECK(i == MPI_UNDEFINED .and. n == MPI_UNDEFINED)
    call MPI_Irecv(n, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1), e)
    call MPI_Testany(3, requests, i, flag, MPI_STATUS_IGNORE, e)
    CHECK(.not. flag .and. i == MPI_UNDEFINED)
    call MPI_Send(n, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF, e)
    call MPI_Waitany(3, requests, i, MPI_STATUS_IGNORE, e)
    CHECK(i == 1)
    call MPI_Irecv(n, 0, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, requests(1), e)
    call MPI_Irecv(n, 0, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, requests(3), e)
    call MPI_Testsome(3, requests, n, indexes, MPI_STATUSES_IGNORE, e)
    CHECK(n == 2 .and. all(indexes(:2) == [1, 3]))
  end subroutine

  subroutine bottom
    HANDLE(MPI_Datatype) :: both
    integer(AINT) :: addresses(2), zero, room(2)
    integer :: number
    real(8) :: reals(2)

    call MPI_Get_address(number, addresses(1), e)
    call MPI_Get_address(reals, addresses(2), e)
    call MPI_Type_create_struct(2, [1, 2], addresses, [MPI_INTEGER, MPI_REAL8], both, e)
    call MPI_Type_commit(both, e)
    number = rank
    reals = rank + 0.5
    call MPI_Bcast(MPI_BOTTOM, 1, both, 2, MPI_COMM_WORLD, e)
    call MPI_F_sync_reg(number)
    call MPI_F_sync_reg(reals)
    CHECK(number == 2 .and. all(reals == 2.5))
    call MPI_Type_free(both, e)
    CHECK(both == MPI_DATATYPE_NULL)

    call MPI_Get_address(MPI_BOTTOM, zero, e)
    call MPI_Get_address(reals(2), room(1), e)
    CHECK(zero == 0 .and. MPI_Aint_diff(room(1), addresses(2)) == 8)
    CHECK(MPI_Aint_add(BIG, BIG) == 2 * BIG)
  end subroutine

  subroutine collectives
    HANDLE(MPI_Op) :: op
    integer :: values(3), digits
    logical :: flags(2), commutes

    values = rank
    call MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    CHECK(all(values == 3))
    values(rank + 1) = 10 * rank
    call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, [1, 1, 1], [0, 1, 2], &
                        MPI_INTEGER, MPI_COMM_WORLD, e)
    CHECK(all(values == [0, 10, 20]))
    if (rank == 0) then
      call MPI_Scatter(values, 1, MPI_INTEGER, MPI_IN_PLACE, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
    else
      call MPI_Scatter(values, 1, MPI_INTEGER, digits, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
      CHECK(digits == 10 * rank)
    end if
    call MPI_Allreduce([.true., rank == 1], flags, 2, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, e)
    CHECK(flags(1) .and. .not. flags(2))

    call MPI_Op_create(append_digit, .false., op, e)
    call MPI_Op_commutative(op, commutes, e)
    call MPI_Allreduce(rank + 1, digits, 1, MPI_INTEGER, op, MPI_COMM_WORLD, e)
    CHECK(digits == 123 .and. .not. commutes)
    call MPI_Op_free(op, e)
  end subroutine

  subroutine strings
    HANDLE(MPI_Info) :: info
    character(MPI_MAX_OBJECT_NAME) :: name
    character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
    character(8) :: value
    integer :: n
    integer(AINT) :: bytes, position
    integer(1) :: packed(4)
    logical :: flag

    name = repeat('x', len(name))
    call MPI_Comm_set_name(MPI_COMM_WORLD, ' a world  ', e)
    call MPI_Comm_get_name(MPI_COMM_WORLD, name, n, e)
    CHECK(name == ' a world' .and. n == 8)
    call MPI_Comm_set_name(MPI_COMM_WORLD, repeat('y', len(name)), e)
    call MPI_Comm_get_name(MPI_COMM_WORLD, name, n, e)
    CHECK(name == repeat('y', len(name)) .and. n == len(name))
    call MPI_Get_library_version(version, n, e)
    CHECK(version(:6) == 'SoftMU' .and. n == len_trim(version))

    call MPI_Info_create(info, e)
    call MPI_Info_set(info, '  key ', ' two words  ', e)
    call MPI_Info_get_nthkey(info, 0, name, e)
    call MPI_Info_get_valuelen(info, 'key', n, flag, e)
    CHECK(name == 'key' .and. flag .and. n == 9)
    value = '########'
    call MPI_Info_get(info, 'key', 100, value(:6), flag, e)
    CHECK(flag .and. value == 'two wo##')
    call MPI_Info_get(info, 'key', 2, value, flag, e)
    CHECK(value == 'tw')
    call MPI_Info_get(info, 'other', 8, value, flag, e)
    CHECK(.not. flag)
    n = 5
    call MPI_Info_get_string(info, 'key', n, value, flag, e)
    CHECK(flag .and. value == 'two w' .and. n == 9)
    n = 0
    call MPI_Info_get_string(info, 'key', n, value, flag, e)
    CHECK(flag .and. n == 9)
    call MPI_Info_free(info, e)

    position = 0
    call MPI_Pack_external_size('external32  ', 1, MPI_INTEGER, bytes, e)
    call MPI_Pack_external('external32  ', 258, 1, MPI_INTEGER, packed, bytes, position, e)
    CHECK(all(packed == [0, 0, 1, 2]) .and. position == 4)
  end subroutine

  subroutine attributes
    HANDLE(MPI_Comm) :: first, second
    HANDLE(MPI_Datatype) :: original, copy
    integer :: added, copied, dropped
    integer(AINT) :: value, state
    logical :: flag

    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, value, flag, e)
    CHECK(flag .and. value == 3)
    state = BIG
    call MPI_Comm_create_keyval(copy_adding, delete_noting, added, state, e)
    state = 0
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, copied, state, e)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, dropped, state, e)
    call MPI_Comm_dup(MPI_COMM_SELF, first, e)
    call MPI_Comm_set_attr(first, added, 5_AINT, e)
    call MPI_Comm_set_attr(first, copied, -BIG, e)
    call MPI_Comm_set_attr(first, dropped, 1_AINT, e)
    call MPI_Comm_dup(first, second, e)
    call MPI_Comm_get_attr(second, added, value, flag, e)
    CHECK(flag .and. value == BIG + 5 .and. last_comm == first)
    call MPI_Comm_get_attr(second, copied, value, flag, e)
    CHECK(flag .and. value == -BIG)
    call MPI_Comm_get_attr(second, dropped, value, flag, e)
    CHECK(.not. flag)
    call MPI_Comm_free(second, e)
    CHECK(deleted == BIG + 5)
    call MPI_Comm_set_attr(first, added, 13_AINT, e)
    call MPI_Comm_set_errhandler(first, MPI_ERRORS_RETURN, e)
    call MPI_Comm_dup(first, second, e)
    CHECK(class_of(e) == MPI_ERR_NO_MEM .and. deleted == 5)
    call MPI_Comm_free(first, e)
    call MPI_Comm_free_keyval(added, e)
    CHECK(added == MPI_KEYVAL_INVALID)

    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, copied, state, e)
    call MPI_Type_contiguous(2, MPI_REAL, original, e)
    call MPI_Type_set_attr(original, copied, BIG, e)
    call MPI_Type_dup(original, copy, e)
    call MPI_Type_get_attr(copy, copied, value, flag, e)
    CHECK(flag .and. value == BIG)
  end subroutine

  subroutine handlers
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Comm) :: comm
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: code, n

    call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
    call MPI_Comm_create_errhandler(on_comm, handler, e)
    call MPI_Comm_set_errhandler(comm, handler, e)
    call MPI_Send(n, 1, MPI_INTEGER, 3, 0, comm, code)
    CHECK(class_of(code) == MPI_ERR_RANK .and. last_code == code .and. last_comm == comm)
    call MPI_Error_string(code, text, n, e)
    CHECK(index(text, 'dest is 3') > 0 .and. n == len_trim(text))
    call MPI_Add_error_class(code, e)
    call MPI_Add_error_string(code, ' ours ', e)
    call MPI_Error_string(code, text, n, e)
    CHECK(text == ' ours' .and. n == 5)
    call MPI_Comm_free(comm, e)
  end subroutine

  subroutine generalised
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer(AINT) :: state
    integer :: n
    logical :: flag

    state = 42
    call MPI_Grequest_start(query, release, cancel, state, request, e)
    call MPI_Cancel(request, e)
    call MPI_Grequest_complete(request, e)
    call MPI_Cancel(request, e)
    call MPI_Wait(request, status, e)
    call MPI_Get_count(status, MPI_REAL, n, e)
    call MPI_Test_cancelled(status, flag, e)
    CHECK(n == 5 .and. flag .and. FIELD(status, MPI_TAG) == 42 .and. calls == 11 .and. state == 0)
  end subroutine

  subroutine topologies
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Group) :: world, ends
    integer :: dims(2), coords(2), sources(1), targets(1), weights(1), ranges(3, 1), n, m
    logical :: periods(2), weighted

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [3, 1], [.false., .true.], .false., comm, e)
    call MPI_Cart_get(comm, 2, dims, periods, coords, e)
    CHECK(all(periods .eqv. [.false., .true.]) .and. all(coords == [rank, 0]))

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [left], MPI_UNWEIGHTED, 1, [right], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm, e)
    call MPI_Dist_graph_neighbors_count(comm, n, m, weighted, e)
    CHECK(n == 1 .and. .not. weighted)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [left], [8], 1, [right], [9], &
                                        MPI_INFO_NULL, .false., comm, e)
    call MPI_Dist_graph_neighbors(comm, 1, sources, MPI_UNWEIGHTED, 1, targets, weights, e)
    CHECK(sources(1) == left .and. weights(1) == 9 .and. MPI_UNWEIGHTED(1) == 0)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, sources, MPI_WEIGHTS_EMPTY, 0, targets, &
                                        MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., comm, e)
    call MPI_Dist_graph_neighbors_count(comm, n, m, weighted, e)
    CHECK(n == 0 .and. weighted)

    ranges(:, 1) = [0, 2, 2]
    call MPI_Comm_group(MPI_COMM_WORLD, world, e)
    call MPI_Group_range_incl(world, 1, ranges, ends, e)
    call MPI_Group_size(ends, n, e)
    CHECK(n == 2)
  end subroutine

  subroutine windows
    HANDLE(MPI_Win) :: win
    HANDLE(MPI_Errhandler) :: handler
#ifdef MPIF
    integer(AINT) :: base
#else
    type(c_ptr) :: base
#endif
    integer, pointer :: mine(:)
    integer(AINT) :: value
    logical :: flag

    call MPI_Win_allocate(8_AINT, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, e)
    call c_f_pointer(transfer(base, c_null_ptr), mine, [2])
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, e)
    CHECK(flag .and. value == transfer(base, value))
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, e)
    CHECK(value == 8)
    call MPI_Win_fence(0, win, e)
    call MPI_Put(rank, 1, MPI_INTEGER, right, 1_AINT, 1, MPI_INTEGER, win, e)
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, e)
    CHECK(mine(2) == left)
    call MPI_Win_create_errhandler(on_win, handler, e)
    call MPI_Win_set_errhandler(win, handler, e)
    call MPI_Win_unlock(0, win, e)
    CHECK(last_win == win .and. class_of(last_code) == MPI_ERR_RMA_SYNC)
    call MPI_Win_free(win, e)

    call MPI_Alloc_mem(8_AINT, MPI_INFO_NULL, base, e)
    call c_f_pointer(transfer(base, c_null_ptr), mine, [2])
    call MPI_Free_mem(mine, e)
  end subroutine

  subroutine files
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Datatype) :: etype, filetype
    HANDLE(MPI_Errhandler) :: handler
    character(MPI_MAX_DATAREP_STRING) :: datarep
    integer(OFFSET) :: bytes
    integer :: values(3)
    logical :: flag

    call MPI_Register_datarep('plus ', MPI_CONVERSION_FN_NULL, write_adding, extent_of, 1000_AINT, e)
    call MPI_File_open(MPI_COMM_WORLD, 'data   ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, &
                       file, e)
    inquire (file='data', exist=flag)
    CHECK(e == MPI_SUCCESS .and. flag)
    call MPI_File_set_view(file, 16_OFFSET, MPI_INTEGER, MPI_INTEGER, 'plus', MPI_INFO_NULL, e)
    call MPI_File_get_view(file, bytes, etype, filetype, datarep, e)
    CHECK(datarep == 'plus' .and. bytes == 16 .and. etype == MPI_INTEGER)
    call MPI_File_set_atomicity(file, .true., e)
    call MPI_File_write_at_all(file, int(rank, OFFSET), rank, 1, MPI_INTEGER, MPI_STATUS_IGNORE, e)
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPI_File_read(file, values, 3, MPI_INTEGER, MPI_STATUS_IGNORE, e)
    call MPI_File_get_size(file, bytes, e)
    CHECK(all(values == [1000, 1001, 1002]) .and. bytes == 28)

    call MPI_File_create_errhandler(on_file, handler, e)
    call MPI_File_set_errhandler(file, handler, e)
    call MPI_File_seek(file, -1_OFFSET, MPI_SEEK_SET, e)
    CHECK(e /= MPI_SUCCESS .and. last_code == e .and. last_file == file)
    call MPI_File_close(file, e)
    CHECK(file == MPI_FILE_NULL)
    call MPI_File_open(MPI_COMM_SELF, 'absent', MPI_MODE_RDONLY, MPI_INFO_NULL, file, e)
    CHECK(class_of(e) == MPI_ERR_NO_SUCH_FILE .and. file == MPI_FILE_NULL)
  end subroutine

#ifndef MPIF
  subroutine in_modules
    type(MPI_Status) :: typed
    type(MPI_Comm) :: comm
    integer :: plain(MPI_STATUS_SIZE), n
    integer(2) :: shorts(2, 3)

    call MPI_Sizeof(shorts, n, e)
    CHECK(n == 2)
    call MPI_Sizeof((1d0, 0d0), n, e)
    CHECK(n == 16)
    call MPI_Allreduce(ierror=e, comm=MPI_COMM_WORLD, op=MPI_MAX, datatype=MPI_INTEGER, count=1, &
                       recvbuf=n, sendbuf=rank)
    CHECK(n == 2)
    plain = 0
    plain(MPI_ERROR) = 9
    call MPI_Status_f2f08(plain, typed, e)
    typed%MPI_SOURCE = typed%MPI_ERROR + 1
    call MPI_Status_f082f(typed, plain, e)
    CHECK(plain(MPI_SOURCE) == 10)
    comm%MPI_VAL = 1
    CHECK(comm == MPI_Comm(1) .and. comm /= MPI_Comm(2))
#ifdef F08
    call only_in_f08
#endif
  end subroutine
#endif

#ifdef F08
  subroutine only_in_f08
    integer(MPI_COUNT_KIND) :: bytes, counts(4)
    type(MPI_Datatype) :: huge
    type(MPI_Request) :: request
    type(c_ptr) :: detached
    integer, target :: room(100)
    integer, asynchronous :: got
    integer :: n

    CHECK(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING)
    call MPI_Type_vector(BIG, 1_MPI_COUNT_KIND, 2_MPI_COUNT_KIND, MPI_BYTE, huge)
    call MPI_Type_size(huge, bytes)
    call MPI_Type_size(huge, n)
    CHECK(bytes == BIG .and. n == MPI_UNDEFINED)
    call MPI_Type_get_envelope(huge, counts(1), counts(2), counts(3), counts(4), n)
    CHECK(counts(3) == 3 .and. n == MPI_COMBINER_VECTOR)

    call MPI_Buffer_attach(room, 400)
    got = 0
    call MPI_Irecv(got, 1_MPI_COUNT_KIND, MPI_INTEGER, left, 0, MPI_COMM_WORLD, request)
    call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Bsend(77, 1, MPI_INTEGER, right, 0, MPI_COMM_WORLD)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Buffer_detach(detached, n)
    CHECK(got == 77 .and. n == 400 .and. c_associated(detached, c_loc(room)))
  end subroutine
#endif
end program
