! SPDX-License-Identifier: MIT
! Every rank prints two lines and flushes none. Then rank 1 aborts, or with an argument is killed.
program last_words
  use mpi
  implicit none
  integer :: rank, error

  write (*, '(a)') 'early'
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (*, '(a)', advance='no') 'rank'
  call MPI_Barrier(MPI_COMM_WORLD, error)
  write (*, '(i0)') rank
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 1 .and. command_argument_count() > 0) call kill(getpid(), 9)
  if (rank == 1) call MPI_Abort(MPI_COMM_WORLD, 3, error)
  call sleep(100)
end program
