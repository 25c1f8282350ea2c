! Lets heat spread along a rod whose ends are held at 100 and 0 degrees, until nothing changes.
! Each rank owns a piece of the rod, and swaps its edge cells with its neighbours.
program heat
  use mpi
  implicit none
  integer, parameter :: cells = 10
  double precision :: t(0:cells + 1), next(cells), change, total
  integer :: rod, rank, ranks, left, right, steps, ierr

  call MPI_Init(ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.false.], .false., rod, ierr)
  call MPI_Comm_rank(rod, rank, ierr)
  call MPI_Cart_shift(rod, 0, 1, left, right, ierr)

  t = 0
  if (left == MPI_PROC_NULL) t(0) = 100
  do steps = 1, 1000000
    call MPI_Sendrecv(t(cells), 1, MPI_DOUBLE_PRECISION, right, 0, &
                      t(0), 1, MPI_DOUBLE_PRECISION, left, 0, rod, MPI_STATUS_IGNORE, ierr)
    call MPI_Sendrecv(t(1), 1, MPI_DOUBLE_PRECISION, left, 0, &
                      t(cells + 1), 1, MPI_DOUBLE_PRECISION, right, 0, rod, MPI_STATUS_IGNORE, ierr)
    next = (t(0:cells - 1) + t(2:cells + 1)) / 2
    change = maxval(abs(next - t(1:cells)))
    t(1:cells) = next
    call MPI_Allreduce(MPI_IN_PLACE, change, 1, MPI_DOUBLE_PRECISION, MPI_MAX, rod, ierr)
    if (change < 1d-6) exit
  end do

  call MPI_Reduce(sum(t(1:cells)), total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, rod, ierr)
  if (rank == 0) print '(a,i0,a,i0,a,f5.2,a)', 'Fortran on ', ranks, ' ranks: after ', steps, &
    ' steps the rod is ', total / (cells * ranks), ' degrees on average'
  call MPI_Comm_free(rod, ierr)
  call MPI_Finalize(ierr)
end program
