! A Fortran job whose OpenMP threads are idle while each rank waits for the other.
program hangs
  use mpi
  implicit none
  integer :: level, rank, threads, ierror

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, level, ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  threads = 0
  !$omp parallel num_threads(3) reduction(+:threads)
  threads = threads + 1
  !$omp end parallel
  call MPI_Recv(level, 1, MPI_INTEGER, 1 - rank, threads, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
end program
