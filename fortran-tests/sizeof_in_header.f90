! ranks: 1
! flags: -std=f95
! variant: -freal-4-real-8
! tags: own-header
! mpif.h has MPI_Sizeof, and still compiles as Fortran 95 and with promoted kinds.
program sizeof_in_header
  implicit none
  include 'mpif.h'
  integer :: bytes(7), ierror
  integer(2) :: short = 0
  integer(8) :: long(2, 1, 1, 1, 1, 1, 2) = 0
  real :: single(3) = 0
  real(8) :: field(3, 3) = 0
  complex(8) :: wave(2, 2, 2) = 0

  call MPI_Init(ierror)
  call MPI_Sizeof(short, bytes(1), ierror)
  call MPI_Sizeof(long, bytes(2), ierror)
  call MPI_Sizeof(single, bytes(3), ierror)
  call MPI_Sizeof(field(1:3:2, :), bytes(4), ierror)
  call MPI_Sizeof(wave, bytes(5), ierror)
  call MPI_Sizeof(.true., bytes(6), ierror)
  call MPI_Sizeof('x', bytes(7), ierror)
  if (any(bytes /= (/2, 8, kind(single), 8, 16, 4, 1/)) .or. ierror /= MPI_SUCCESS) stop 1
  call MPI_Finalize(ierror)
  print '(a)', 'ok'
end program
