! SPDX-License-Identifier: MIT
! Array sections under mpi_f08. The reference is the same call on the compiler's packed copy.
! It takes 3 ranks.
#include "check.inc"

module operation
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
contains
  subroutine add_large(in_address, inout_address, n, datatype)
    type(c_ptr), value :: in_address, inout_address
    integer(MPI_COUNT_KIND) :: n
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)

    CHECK(datatype == MPI_INTEGER)
    call c_f_pointer(in_address, in, [n])
    call c_f_pointer(inout_address, inout, [n])
    inout = in + inout
  end subroutine
end module

program sections
  use operation
  implicit none
  integer, parameter :: AINT = MPI_ADDRESS_KIND, OFFSET = MPI_OFFSET_KIND
  type(MPI_Comm), parameter :: WORLD = MPI_COMM_WORLD, SELF = MPI_COMM_SELF
  integer, parameter :: NR_TYPES = 18
  type(MPI_Datatype) :: types(NR_TYPES)
  integer :: rank, left, right, i, e
  integer(8) :: seed

  call MPI_Init()
  call MPI_Comm_rank(WORLD, rank)
  left = modulo(rank - 1, 3)
  right = modulo(rank + 1, 3)
  seed = rank + 1
  call make_types
  do i = 1, 3000
    call random_messages(types(modulo(i, NR_TYPES) + 1))
  end do
  call other_arrays
  call unallocated
  call persistent
  call collectives
  call nonblocking_collectives
  call one_sided
  call files
  call refusals
  call MPI_Finalize()
  if (rank == 0) print '(a)', 'passed'
contains
  integer function random(low, high)
    integer, intent(in) :: low, high

    seed = modulo(seed * 48271, 2147483647_8)
    random = low + int(modulo(seed, int(high - low + 1, 8)))
  end function

  pure function numbers(n, first)
    integer, intent(in) :: n, first
    integer :: numbers(n), k

    numbers = [(first + k, k = 0, n - 1)]
  end function

  subroutine make_types
    integer, parameter :: BLOCK = MPI_DISTRIBUTE_BLOCK, CYCLIC = MPI_DISTRIBUTE_CYCLIC
    integer, parameter :: DEFAULT = MPI_DISTRIBUTE_DFLT_DARG
    type(MPI_Datatype), parameter :: ONE = MPI_INTEGER

    types(1:3) = [ONE, MPI_BYTE, MPI_2INTEGER]
    call MPI_Type_contiguous(3, ONE, types(4))
    call MPI_Type_vector(3, 2, 4, ONE, types(5))
    call MPI_Type_create_hvector(2, 1, 28_AINT, types(4), types(6))
    call MPI_Type_indexed(3, [2, 0, 3], [6, 1, 2], ONE, types(7))
    call MPI_Type_create_hindexed(2, [1, 2], [20_AINT, 0_AINT], MPI_2INTEGER, types(8))
    call MPI_Type_create_indexed_block(2, 2, [5, 0], ONE, types(9))
    call MPI_Type_create_hindexed_block(2, 3, [4_AINT, 24_AINT], ONE, types(10))
    call MPI_Type_create_struct(2, [1, 5], [0_AINT, 48_AINT], [types(5), MPI_BYTE], types(11))
    call MPI_Type_create_resized(ONE, 0_AINT, 8_AINT, types(12))
    call MPI_Type_create_resized(types(7), -4_AINT, 40_AINT, types(13))
    call MPI_Type_dup(types(9), types(14))
    call MPI_Type_create_subarray(2, [4, 3], [2, 2], [1, 1], MPI_ORDER_FORTRAN, ONE, types(15))
    call MPI_Type_create_subarray(3, [2, 3, 4], [2, 1, 3], [0, 2, 1], MPI_ORDER_C, ONE, types(16))
    call MPI_Type_create_darray(6, 4, 2, [5, 7], [BLOCK, CYCLIC], [DEFAULT, 2], [2, 3], &
                                MPI_ORDER_FORTRAN, ONE, types(17))
    call MPI_Type_create_darray(4, 1, 3, [3, 2, 5], [CYCLIC, MPI_DISTRIBUTE_NONE, BLOCK], &
                                [DEFAULT, DEFAULT, 3], [2, 1, 2], MPI_ORDER_C, ONE, types(18))
    do i = 4, NR_TYPES
      call MPI_Type_commit(types(i))
    end do
  end subroutine

  subroutine random_messages(datatype)
    type(MPI_Datatype), intent(in) :: datatype
    integer, target, asynchronous :: array(8, 7, 6), expected(8, 7, 6)
    integer, pointer, asynchronous :: section(:, :, :)
    integer, allocatable :: packed(:, :, :)
    integer :: first(3), last(3), step(3), got(400), wanted(400), d, count, bytes
    integer(AINT) :: lb, extent, true_lb, true_extent, reach
    type(MPI_Request) :: request

    do d = 1, 3
      first(d) = max(1, random(-2, 3))
      last(d) = size(array, d) - max(0, random(-2, 3))
      step(d) = max(1, random(-1, 3))
      if (random(1, 6) == 1) then
        first(d) = size(array, d) + 1 - first(d)
        last(d) = size(array, d) + 1 - last(d)
        step(d) = -step(d)
      end if
    end do
    array = reshape(numbers(size(array), 1000), shape(array))
    expected = array
    section => array(first(1):last(1):step(1), first(2):last(2):step(2), first(3):last(3):step(3))
    packed = section
    call MPI_Type_get_extent(datatype, lb, extent)
    call MPI_Type_get_true_extent(datatype, true_lb, true_extent)
    call MPI_Type_size(datatype, bytes)
    reach = 4 * size(packed) - true_lb - true_extent
    count = merge(int(reach / extent) + 1, 0, reach >= 0)
    if (random(0, 2) > 0) count = random(0, count)
    bytes = bytes * count

    got = 0
    wanted = 0
    call MPI_Issend(section, count, datatype, 0, 0, SELF, request)
    call MPI_Recv(got, bytes, MPI_PACKED, 0, 0, SELF, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(packed, count, datatype, 0, 0, wanted, bytes, MPI_PACKED, 0, 0, SELF, &
                      MPI_STATUS_IGNORE)
    CHECK(all(got == wanted))

    got = -numbers(400, 1)
    call MPI_Irecv(section, count, datatype, 0, 0, SELF, request)
    call MPI_Send(got, bytes, MPI_PACKED, 0, 0, SELF)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(got, bytes, MPI_PACKED, 0, 0, packed, count, datatype, 0, 0, SELF, &
                      MPI_STATUS_IGNORE)
    expected(first(1):last(1):step(1), first(2):last(2):step(2), first(3):last(3):step(3)) = packed
    CHECK(all(array == expected))
  end subroutine

  ! These have descriptors that no section of a plain array has.
  subroutine other_arrays
    type :: particle
      real(8) :: mass
      integer :: id
    end type
    type(particle), asynchronous :: particles(4)
    character(3), asynchronous :: words(4)
    integer :: flat(4), grid(3, 2)
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: status
    integer :: n

    particles = particle(1.5, 0)
    words = 'abc'
    call MPI_Irecv(particles%id, 4, MPI_INTEGER, 0, 0, SELF, requests(1))
    call MPI_Irecv(words(::3), 6, MPI_CHARACTER, 0, 1, SELF, requests(2))
    call MPI_Send([1, 2, 3], 3, MPI_INTEGER, 0, 0, SELF)
    call MPI_Send('uvwxyz', 6, MPI_CHARACTER, 0, 1, SELF)
    call MPI_Wait(requests(1), status)
    call MPI_Wait(requests(2), MPI_STATUS_IGNORE)
    call MPI_Get_count(status, MPI_INTEGER, n)
    CHECK(n == 3 .and. all(particles%id == [1, 2, 3, 0]) .and. all(particles%mass == 1.5))
    CHECK(all(words == ['uvw', 'abc', 'abc', 'xyz']))
    call MPI_Sendrecv('1234', 4, MPI_CHARACTER, 0, 0, words(:)(2:2), 4, MPI_CHARACTER, 0, 0, SELF, status)
    CHECK(all(words == ['u1w', 'a2c', 'a3c', 'x4z']))
    flat = rank
    call broadcast_anything(flat(::3), 2)
    CHECK(all(flat == [2, rank, rank, 2]))
    flat = rank
    call broadcast_assumed_size(flat)
    CHECK(all(flat == 1))
    grid = rank
    call sum_polymorphic(grid(:2, :))
    CHECK(all(grid(:2, :) == 3) .and. all(grid(3, :) == rank))
  end subroutine

  subroutine sum_polymorphic(values)
    class(*) :: values(:, :)

    call MPI_Allreduce(MPI_IN_PLACE, values, size(values), MPI_INTEGER, MPI_SUM, WORLD)
  end subroutine

  subroutine broadcast_anything(values, n)
    type(*) :: values(..)
    integer, intent(in) :: n

    call MPI_Bcast(values, n, MPI_INTEGER, 2, WORLD)
  end subroutine

  ! Programs allocate a buffer only where it matters. The bounds are then left from earlier calls.
  subroutine unallocated
    integer, allocatable :: only_at_root(:)
    integer, pointer :: nowhere(:)
    integer, target :: a(6)

    a = rank
    nowhere => a(::2)
    do i = 1, 2
      call MPI_Gather(rank, 1, MPI_INTEGER, nowhere, 1, MPI_INTEGER, 0, WORLD)
      if (rank /= 0) nullify (nowhere)
    end do
    if (rank == 0) allocate (only_at_root(3))
    call MPI_Gather(rank, 1, MPI_INTEGER, only_at_root, 1, MPI_INTEGER, 0, WORLD)
    if (rank == 0) then
      CHECK(all(only_at_root == [0, 1, 2]) .and. all(a(::2) == [0, 1, 2]))
    end if
  end subroutine

  subroutine broadcast_assumed_size(values)
    integer :: values(2, *)

    call MPI_Bcast(values, 4, MPI_INTEGER, 1, WORLD)
  end subroutine

  subroutine persistent
    integer, asynchronous :: grid(3, 20000)
    type(MPI_Request) :: requests(2)
    integer :: round

    grid = 0
    call MPI_Recv_init(grid(3, :), 20000, MPI_INTEGER, left, 0, WORLD, requests(1))
    call MPI_Send_init(grid(1, :), 20000, MPI_INTEGER, right, 0, WORLD, requests(2))
    do round = 1, 2
      grid(1, :) = numbers(20000, round * rank)
      call MPI_Startall(2, requests)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      CHECK(all(grid(3, :) == numbers(20000, round * left)) .and. all(grid(2, :) == 0))
    end do
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))
  end subroutine

  subroutine collectives
    integer :: a(2, 6), b(3, 6), position
    type(MPI_Op) :: op

    a = reshape(numbers(12, 100 * rank), shape(a))
    b = -1
    call MPI_Op_create_c(add_large, .true., op)
    call MPI_Allreduce(a(2, :), b(1, 6:1:-1), 5, MPI_INTEGER, op, WORLD)
    CHECK(all(b(1, :) == [-1, 327, 321, 315, 309, 303]) .and. all(b(2:, :) == -1))
    call MPI_Scan(MPI_IN_PLACE, b(2, :), 6, MPI_INTEGER, MPI_SUM, WORLD)
    CHECK(all(b(2, :) == -1 - rank))
    call MPI_Reduce_local(a(1, :), b(3, :), 6, MPI_INTEGER, MPI_SUM)
    CHECK(all(b(3, :) == a(1, :) - 1))

    b = -1
    call MPI_Gatherv(a(1, :), rank, MPI_INTEGER, b(2, :), [0, 1, 2], [0, 5, 1], MPI_INTEGER, 1, WORLD)
    CHECK(all(b(2, :) == merge([-1, 200, 202, -1, -1, 100], -1, rank == 1)))
    call MPI_Alltoallw(a(2, :), [1, 1, 1], [0, 8, 16], spread(MPI_INTEGER, 1, 3), b(3, :), &
                       [1, 1, 1], [8, 4, 0], spread(MPI_INTEGER, 1, 3), WORLD)
    CHECK(all(b(3, :) == [[201, 101, 1] + 4 * rank, -1, -1, -1]))
    call MPI_Bcast(a(1, :), 6, MPI_INTEGER, 2, WORLD)
    CHECK(a(1, 6) == 210 .and. a(2, 6) == 100 * rank + 11)

    position = 4
    call MPI_Pack(a(1, ::5), 2, MPI_INTEGER, b(1, :), 24, position, WORLD)
    CHECK(all(b(1, :) == [-1, 200, 210, -1, -1, -1]) .and. position == 12)
  end subroutine

  subroutine nonblocking_collectives
    integer, asynchronous :: a(2, 4), b(5, 4)
    type(MPI_Request) :: requests(5)
    integer :: n, done, indexes(5)
    logical :: flag

    a = reshape(numbers(8, rank), shape(a))
    b = -1
    call MPI_Iallreduce(a(1, :), b(1, :), 3, MPI_INTEGER, MPI_SUM, WORLD, requests(1))
    call MPI_Iallgather(a(2, :), 1, MPI_INTEGER, b(2, :), 1, MPI_INTEGER, WORLD, requests(2))
    call MPI_Ibarrier(WORLD, requests(3))
    call MPI_Ireduce_scatter(a(1, :), b(4, :), [1, 2, 1], MPI_INTEGER, MPI_MAX, WORLD, requests(4))
    call MPI_Iallreduce(MPI_IN_PLACE, b(5, :), 4_MPI_COUNT_KIND, MPI_INTEGER, MPI_SUM, WORLD, &
                        requests(5))
    b(1, 4) = 55

    flag = .false.
    do while (.not. flag)
      call MPI_Request_get_status(requests(5), flag, MPI_STATUS_IGNORE)
    end do
    CHECK(all(b(5, :) == -3))
    b(5, :) = 8
    flag = .false.
    do while (.not. flag)
      call MPI_Test(requests(2), flag, MPI_STATUS_IGNORE)
    end do
    CHECK(all(b(2, :) == [1, 2, 3, -1]))
    done = 1
    do while (done < 5)
      call MPI_Waitsome(5, requests, n, indexes, MPI_STATUSES_IGNORE)
      done = done + n
    end do
    CHECK(all(requests == MPI_REQUEST_NULL) .and. all(b(3, :) == -1) .and. all(b(5, :) == 8))
    CHECK(all(b(1, :) == [3, 9, 15, 55]))
    CHECK(b(4, 1) == merge(8, 2 + 2 * rank, rank == 2) .and. b(4, 2) == merge(6, -1, rank == 1))
  end subroutine

  subroutine one_sided
    integer, asynchronous :: exposed(4), a(3, 4)
    type(MPI_Win) :: win

    exposed = 0
    a = reshape(numbers(12, 100 * rank), shape(a))
    call MPI_Win_create(exposed, 16_AINT, 4, MPI_INFO_NULL, WORLD, win)
    call MPI_Win_fence(0, win)
    call MPI_Put(a(1, :), 4, MPI_INTEGER, right, 0_AINT, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    CHECK(all(exposed == 100 * left + [0, 3, 6, 9]))
    call MPI_Win_fence(0, win)
    call MPI_Get_accumulate(a(2, :), 4, MPI_INTEGER, a(3, 4:1:-1), 4, MPI_INTEGER, right, 0_AINT, 4, &
                            MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    CHECK(all(a(3, :) == 100 * rank + [9, 6, 3, 0]) .and. all(exposed == 200 * left + [1, 7, 13, 19]))
    call MPI_Win_fence(0, win)
    call MPI_Get(a(1, :), 1, types(4), rank, 1_AINT, 3, MPI_INTEGER, win)
    call MPI_Fetch_and_op(a(2, :), a(3, :), MPI_INTEGER, rank, 0_AINT, MPI_NO_OP, win)
    call MPI_Win_fence(0, win)
    CHECK(all(a(1, :3) == exposed(2:)) .and. a(3, 1) == exposed(1))

    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
    call MPI_Fetch_and_op(a(2, :), a(3, :), MPI_2INTEGER, rank, 0_AINT, MPI_MAXLOC, win, e)
    call refused(MPI_ERR_BUFFER, 'origin_addr is an array section with a gap')
    call MPI_Win_free(win)
  end subroutine

  subroutine files
    integer, asynchronous :: a(3, 4)
    type(MPI_File) :: file
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    integer :: n

    a = reshape(numbers(12, 100 * rank), shape(a))
    call MPI_File_open(WORLD, 'sections.data', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 0_OFFSET, MPI_INTEGER, MPI_INTEGER, 'external32', MPI_INFO_NULL)
    call MPI_File_write_at_all(file, 4_OFFSET * rank, a(1, 4:1:-1), 4, MPI_INTEGER, status, e)
    CHECK(e == MPI_SUCCESS)
    call MPI_File_sync(file)
    call MPI_Barrier(WORLD)
    call MPI_File_sync(file)
    call MPI_File_iread_at(file, 4_OFFSET * left, a(2, :), 1, types(4), request)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, MPI_INTEGER, n)
    CHECK(n == 3 .and. all(a(2, :) == [100 * left + [9, 6, 3], 100 * rank + 10]))
    call MPI_File_read_at_all_begin(file, 4_OFFSET * right, a(3, :), 4, MPI_INTEGER)
    call MPI_File_read_at_all_end(file, a(3, :), status)
    CHECK(all(a(3, :) == 100 * right + [9, 6, 3, 0]))
    call MPI_File_read(file, a(3, :), 5, MPI_INTEGER, status, e)
    call refused(MPI_ERR_BUFFER, 'MPI_File_read')
    call MPI_File_close(file)
  end subroutine

  subroutine refused(class, words)
    integer, intent(in) :: class
    character(*), intent(in) :: words
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: n

    call MPI_Error_class(e, n)
    CHECK(n == class)
    call MPI_Error_string(e, text, n)
    CHECK(index(text, words) > 0)
  end subroutine

  ! Only the handler of the call's own communicator returns.
  subroutine refusals
    integer, asynchronous :: a(2, 4)
    type(MPI_Comm) :: comm
    type(MPI_Win) :: win

    call MPI_Comm_dup(SELF, comm)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN)
    call MPI_Send(a(1, :), 5, MPI_INTEGER, 0, 0, comm, e)
    call refused(MPI_ERR_BUFFER, 'buf is an array section of 16 bytes')
    call MPI_Send(a(1, :), 1, types(5), 0, 0, comm, e)
    call refused(MPI_ERR_BUFFER, 'reaches outside')
    call MPI_Send(a(1, :), 1, MPI_REAL8, 0, 0, comm, e)
    call refused(MPI_ERR_TYPE, 'spans a gap')
    call MPI_Send(a(1, :), -1, MPI_INTEGER, 0, 0, comm, e)
    call refused(MPI_ERR_COUNT, 'count')
    call MPI_Win_create(a(1, :), 16_AINT, 4, MPI_INFO_NULL, comm, win, e)
    call refused(MPI_ERR_BUFFER, 'base is an array section with gaps')
    call MPI_Win_create(a(1:1:2, 1), 4_AINT, 4, MPI_INFO_NULL, comm, win, e)
    CHECK(e == MPI_SUCCESS)
    call MPI_Win_free(win)
  end subroutine
end program
