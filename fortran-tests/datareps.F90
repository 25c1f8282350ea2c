! ranks: 2
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! variant: -DMPI_F08 -DLARGE_COUNT -fno-pie -no-pie
! tags: own-header
! A registered representation, whose integers are 8 bytes wide and negated, calls its procedures as Fortran's.
#include "support/harness.h"
#ifdef LARGE_COUNT
#define REGISTER MPI_Register_datarep_c
#define NO_CONVERSION MPI_CONVERSION_FN_NULL_C
#else
#define REGISTER MPI_Register_datarep
#define NO_CONVERSION MPI_CONVERSION_FN_NULL
#endif
#ifdef MPI_F08
#define BUFFERS type(c_ptr), value :: userbuf, filebuf; integer, pointer :: user(:); integer(8), pointer :: file(:)
#define FIND_BUFFERS call c_f_pointer(userbuf, user, [position + count]); call c_f_pointer(filebuf, file, [count])
#else
#define BUFFERS integer :: userbuf(*); integer(8) :: filebuf(*)
#define FIND_BUFFERS
#define user userbuf
#define file filebuf
#endif
module conversions
  use harness
  implicit none
  integer(ak), parameter :: wide = 8, narrow = integer_bytes
contains
  subroutine widen(userbuf, datatype, count, filebuf, position, extra_state, error)
    BUFFERS
    HANDLE(MPI_Datatype) :: datatype
    integer(ck) :: count
    integer(ok) :: position
    integer(ak) :: extra_state
    integer :: error
    FIND_BUFFERS
    CHECK(datatype == MPI_INTEGER .and. extra_state == wide)
    file(1:count) = -user(position + 1:position + count)
    error = merge(MPI_ERR_OTHER, MPI_SUCCESS, any(file(1:count) > 0))
  end subroutine

  subroutine shorten(userbuf, datatype, count, filebuf, position, extra_state, error)
    BUFFERS
    HANDLE(MPI_Datatype) :: datatype
    integer(ck) :: count
    integer(ok) :: position
    integer(ak) :: extra_state
    integer :: error
    FIND_BUFFERS
    CHECK(datatype == MPI_INTEGER .and. extra_state == wide)
    user(position + 1:position + count) = int(-file(1:count))
    error = MPI_SUCCESS
  end subroutine

  subroutine width(datatype, extent, extra_state, error)
    HANDLE(MPI_Datatype) :: datatype
    integer(ak) :: extent, extra_state
    integer :: error
    CHECK(datatype == MPI_INTEGER)
    extent = extra_state
    error = MPI_SUCCESS
  end subroutine
end module

program datareps
  use conversions
  implicit none
  ! Enough for two calls of each procedure.
  integer, parameter :: many = 600000
  integer, allocatable :: mine(:), got(:)
  integer(8) :: stored(2)
  integer(ak) :: extent
  HANDLE(MPI_File) :: fh
  STATUS(status)

  call start()
  call REGISTER('wide  ', shorten, widen, width, wide, ierr)
  CHECK(ierr == MPI_SUCCESS)
  call REGISTER('wide', shorten, widen, width, wide, ierr)
  CHECK(class_of(ierr) == MPI_ERR_DUP_DATAREP)
  call REGISTER('plain', NO_CONVERSION, NO_CONVERSION, width, narrow, ierr)
  call MPI_File_open(world, 'data', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, fh, ierr)

  call view(MPI_INTEGER, 'wide')
  call MPI_File_get_type_extent(fh, MPI_INTEGER, extent, ierr)
  CHECK(extent == wide)
  allocate (mine(many), got(many))
  mine(:) = span(rank + 1, rank + many)
  call MPI_File_write_at_all(fh, 0_ok, mine, many, MPI_INTEGER, status, ierr)
  CHECK(ierr == MPI_SUCCESS .and. integers_in(status) == many)
  call MPI_File_read_at(fh, 0_ok, got, many, MPI_INTEGER, status, ierr)
  CHECK(ierr == MPI_SUCCESS .and. all(got == mine))

  got(:) = 0
  call MPI_File_write_at(fh, 0_ok, mine(1:9:2), 5, MPI_INTEGER, status, ierr)
  call MPI_File_read_at_all(fh, 0_ok, got(1:15:3), 5, MPI_INTEGER, status, ierr)
  CHECK(all(got(1:15:3) == mine(1:9:2)) .and. count(got /= 0) == 5)
  call MPI_File_write_at(fh, 0_ok, -mine(1:2), 2, MPI_INTEGER, status, ierr)
  CHECK(class_of(ierr) == MPI_ERR_CONVERSION)
  call view(MPI_INTEGER8, 'native')
  call MPI_File_read_at(fh, 0_ok, stored, 2, MPI_INTEGER8, status, ierr)
  CHECK(all(stored == -mine(1:3:2)))

  call view(MPI_INTEGER, 'plain')
  call MPI_File_write_at(fh, 0_ok, mine, 3, MPI_INTEGER, status, ierr)
  CHECK(ierr == MPI_SUCCESS)
  call MPI_File_read_at(fh, 1_ok, got, 2, MPI_INTEGER, status, ierr)
  CHECK(ierr == MPI_SUCCESS .and. all(got(1:2) == mine(2:3)))
  call MPI_File_close(fh, ierr)
  call finish()
contains
  subroutine view(datatype, datarep)
    HANDLE(MPI_Datatype), intent(in) :: datatype
    character(*), intent(in) :: datarep
    call MPI_File_set_view(fh, 8_ok * many * rank, datatype, datatype, datarep, MPI_INFO_NULL, ierr)
    CHECK(ierr == MPI_SUCCESS)
  end subroutine
end program
