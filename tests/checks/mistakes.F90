! As mistakes.c, through the module mpi or, with F08 defined, mpi_f08.
program mistakes
#ifdef F08
  use mpi_f08
#define HANDLE(name) type(name)
#else
  use mpi
#define HANDLE(name) integer
#endif
  implicit none
  character(40) :: job
  logical :: wrong
  integer :: rank, e
  integer, asynchronous, save :: numbers(8) = 0, others(8) = 0
  real, save :: reals(8) = 0
  real, allocatable, asynchronous :: block(:)
  integer(MPI_ADDRESS_KIND), parameter :: zero = 0, bytes = 32
  HANDLE(MPI_Request) :: request
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Win) :: win

  call get_command_argument(1, job)
  wrong = command_argument_count() == 1
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  select case (job)

  ! 2 types: sent as MPI_INTEGER but received as MPI_REAL
  case ('message_type')
    if (rank == 0) then
      call MPI_Send(numbers, 4, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, e) ! <-
    else if (wrong) then
      call MPI_Recv(reals, 4, MPI_REAL, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e) ! <-
    else
      call MPI_Recv(numbers, 8, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
    end if

  ! 2 buffers: a send buffer is changed
  case ('written_while_sent')
    call MPI_Isend(numbers, 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, e) ! <-
    numbers(merge(4, 5, wrong)) = 1
    call MPI_Recv(others, 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)

  ! 2 buffers: freed while MPI uses it
  case ('deallocated')
    allocate (block(4))
    call MPI_Irecv(block, 4, MPI_REAL, 1 - rank, 0, MPI_COMM_WORLD, request, e) ! <-
    if (wrong) deallocate (block) ! <-
    call MPI_Send(reals, 4, MPI_REAL, 1 - rank, 0, MPI_COMM_WORLD, e)
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)
    deallocate (block)

  ! 2 buffers: passed as MPI_DOUBLE_PRECISION, but holds real
  case ('precision')
    call MPI_Bcast(reals, 2, merge(MPI_DOUBLE_PRECISION, MPI_REAL, wrong), 0, MPI_COMM_WORLD, e) ! <-

  ! 2 buffers: too short for its count
  case ('short_array')
    call MPI_Bcast(numbers, merge(9, 8, wrong), MPI_INTEGER, 0, MPI_COMM_WORLD, e) ! <-

  ! 2 luck: only because a send was buffered
  case ('both_send_first')
    if (rank == 0 .or. wrong) call MPI_Send(numbers, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, e) ! <-
    if (rank == 1 .or. wrong) call MPI_Recv(others, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)

  ! 2 leftovers: a request is lost or never completed
  case ('no_wait')
    call MPI_Ibarrier(MPI_COMM_WORLD, request, e) ! <-
    if (.not. wrong) call MPI_Wait(request, MPI_STATUS_IGNORE, e)

  ! 2 one-sided: two ranks access the same bytes
  case ('two_puts')
    call MPI_Win_create(others, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
    call MPI_Win_fence(0, win, e)
    call MPI_Put(numbers, 1, MPI_INTEGER, 0, zero + merge(0, rank, wrong), 1, MPI_INTEGER, win, e) ! <-
    call MPI_Win_fence(0, win, e)
    call MPI_Win_free(win, e)

  ! 2 order: different collective calls
  case ('dup_on_one_rank')
    if (rank == 0 .or. .not. wrong) call MPI_Comm_dup(MPI_COMM_WORLD, copy, e) ! <-

  end select
  call MPI_Finalize(e)
end program
