! ranks: 2
! flags: -fdefault-integer-8
! variant: -DMPIF_H
! variant: -DMPI_F08
! tags: own-header
! Sentinels keep their meaning when default INTEGERs have 8 bytes and the arguments have 4.
program wide_integers
#if defined MPI_F08
  use mpi_f08
  implicit none
#define TAG(status) status%MPI_TAG
#elif defined MPIF_H
  implicit none
  include 'mpif.h'
#define TAG(status) status(MPI_TAG)
#else
  use mpi
  implicit none
#define TAG(status) status(MPI_TAG)
#endif
#ifdef MPIF_H
! The header's constants are default INTEGERs.
#define NARROW(handle) int(handle, 4)
#else
#define NARROW(handle) handle
#endif
  integer(MPI_INTEGER_KIND), parameter :: zero = 0, one = 1, tag = 7
  integer(MPI_INTEGER_KIND) :: rank, ierror
  integer :: total, got

  call MPI_Init(ierror)
  call MPI_Comm_rank(NARROW(MPI_COMM_WORLD), rank, ierror)
  total = 2**40 + rank
  call MPI_Allreduce(MPI_IN_PLACE, total, one, NARROW(MPI_INTEGER8), NARROW(MPI_SUM), NARROW(MPI_COMM_WORLD), ierror)
  if (total /= 2**41 + 1) error stop 'MPI_IN_PLACE'
  call MPI_Sendrecv(total, one, NARROW(MPI_INTEGER8), zero, tag, got, one, NARROW(MPI_INTEGER8), zero, tag, &
                    NARROW(MPI_COMM_SELF), MPI_STATUS_IGNORE, ierror)
  if (got /= total .or. TAG(MPI_STATUS_IGNORE) /= 0) error stop 'MPI_STATUS_IGNORE'
  call MPI_Finalize(ierror)
  if (rank == 0) print '(a)', 'ok'
end program
