! ranks: 2
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! Every way to write and read a file, and the calls that describe one.
#define LARGE_COUNT_SINCE 41
#include "support/harness.h"
program files
  use harness
  implicit none
  integer, asynchronous :: mine(2), got(2)
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Request) :: request
  STATUS(status)
  integer :: way

  call start()
  call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL, ierr)
  call MPI_File_open(world, '  data file  ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, ierr)
  call MPI_File_set_view(file, 8_ok, MPI_INTEGER, MPI_INTEGER, 'native ', MPI_INFO_NULL, ierr)
  do way = 1, 14
    mine = 100 * way + 2 * rank + [0, 1]
    call rewind_file()
    call write_mine()
    call rewind_file()
    call read_back()
  end do
  call files_describe_themselves()
  call deleted_files_are_gone()
  call finish()
contains
  ! Publishes all writes, and puts the pointers where this rank's two integers go.
  subroutine rewind_file()
    call MPI_File_sync(file, ierr)
    call MPI_Barrier(world, ierr)
    call MPI_File_sync(file, ierr)
    call MPI_File_seek(file, 2_ok * rank, MPI_SEEK_SET, ierr)
    call MPI_File_seek_shared(file, 0_ok, MPI_SEEK_SET, ierr)
    request = MPI_REQUEST_NULL
    call MPI_Status_set_elements(status, MPI_INTEGER, 0, ierr)
  end subroutine

  subroutine check_moved_two()
    if (request /= MPI_REQUEST_NULL) call MPI_Wait(request, status, ierr)
    CHECK(integers_in(status) == 2)
  end subroutine

  subroutine write_mine()
    integer(ok) :: at
    at = 2 * rank
    select case (way)
    case (1); call MPI_File_write(file, mine, two, MPI_INTEGER, status, ierr)
    case (2); call MPI_File_write_all(file, mine, two, MPI_INTEGER, status, ierr)
    case (3); call MPI_File_write_at(file, at, mine, two, MPI_INTEGER, status, ierr)
    case (4); call MPI_File_write_at_all(file, at, mine, two, MPI_INTEGER, status, ierr)
    case (5); call MPI_File_iwrite(file, mine, two, MPI_INTEGER, request, ierr)
    case (6); call MPI_File_iwrite_all(file, mine, two, MPI_INTEGER, request, ierr)
    case (7); call MPI_File_iwrite_at(file, at, mine, two, MPI_INTEGER, request, ierr)
    case (8); call MPI_File_iwrite_at_all(file, at, mine, two, MPI_INTEGER, request, ierr)
    case (9); call MPI_File_write_all_begin(file, mine, two, MPI_INTEGER, ierr)
      call MPI_File_write_all_end(file, mine, status, ierr)
    case (10); call MPI_File_write_at_all_begin(file, at, mine, two, MPI_INTEGER, ierr)
      call MPI_File_write_at_all_end(file, mine, status, ierr)
    case (11); call MPI_File_write_ordered(file, mine, two, MPI_INTEGER, status, ierr)
    case (12); call MPI_File_write_ordered_begin(file, mine, two, MPI_INTEGER, ierr)
      call MPI_File_write_ordered_end(file, mine, status, ierr)
    case (13); call MPI_File_write_shared(file, mine, two, MPI_INTEGER, status, ierr)
    case (14); call MPI_File_iwrite_shared(file, mine, two, MPI_INTEGER, request, ierr)
    end select
    call check_moved_two()
  end subroutine

  subroutine read_back()
    integer(ok) :: at
    at = 2 * rank
    select case (way)
    case (1); call MPI_File_read(file, got, two, MPI_INTEGER, status, ierr)
    case (2); call MPI_File_read_all(file, got, two, MPI_INTEGER, status, ierr)
    case (3); call MPI_File_read_at(file, at, got, two, MPI_INTEGER, status, ierr)
    case (4); call MPI_File_read_at_all(file, at, got, two, MPI_INTEGER, status, ierr)
    case (5); call MPI_File_iread(file, got, two, MPI_INTEGER, request, ierr)
    case (6); call MPI_File_iread_all(file, got, two, MPI_INTEGER, request, ierr)
    case (7); call MPI_File_iread_at(file, at, got, two, MPI_INTEGER, request, ierr)
    case (8); call MPI_File_iread_at_all(file, at, got, two, MPI_INTEGER, request, ierr)
    case (9); call MPI_File_read_all_begin(file, got, two, MPI_INTEGER, ierr)
      call MPI_File_read_all_end(file, got, status, ierr)
    case (10); call MPI_File_read_at_all_begin(file, at, got, two, MPI_INTEGER, ierr)
      call MPI_File_read_at_all_end(file, got, status, ierr)
    case (11); call MPI_File_read_ordered(file, got, two, MPI_INTEGER, status, ierr)
    case (12); call MPI_File_read_ordered_begin(file, got, two, MPI_INTEGER, ierr)
      call MPI_File_read_ordered_end(file, got, status, ierr)
    case (13); call MPI_File_read_shared(file, got, two, MPI_INTEGER, status, ierr)
    case (14); call MPI_File_iread_shared(file, got, two, MPI_INTEGER, request, ierr)
    end select
    call check_moved_two()
    ! Through the shared pointer, any rank's pair may come.
    CHECK(all(got == mine) .or. (way >= 13 .and. got(1) / 100 == way .and. got(2) == got(1) + 1))
  end subroutine

  subroutine files_describe_themselves()
    integer(ok), parameter :: far = 2_ok**33
    integer(ok) :: position, bytes
    integer(bk) :: extent
    integer :: mode
    logical :: atomic
    character(MPI_MAX_DATAREP_STRING) :: representation
    HANDLE(MPI_Datatype) :: etype, filetype
    HANDLE(MPI_Group) :: group
    HANDLE(MPI_Info) :: info
    call MPI_Barrier(world, ierr)
    call MPI_File_get_position_shared(file, position, ierr)
    CHECK(position == 2 * ranks)
    call MPI_File_seek(file, far, MPI_SEEK_SET, ierr)
    call MPI_File_get_position(file, position, ierr)
    call MPI_File_get_byte_offset(file, position, bytes, ierr)
    CHECK(position == far .and. bytes == 8 + integer_bytes * far)
    call MPI_File_get_view(file, bytes, etype, filetype, representation, ierr)
    CHECK(bytes == 8 .and. etype == MPI_INTEGER .and. representation == 'native')
    call MPI_File_get_type_extent(file, MPI_INTEGER, extent, ierr)
    CHECK(extent == integer_bytes)
    call MPI_File_get_amode(file, mode, ierr)
    CHECK(mode == MPI_MODE_CREATE + MPI_MODE_RDWR)
    call MPI_File_set_atomicity(file, .true., ierr)
    call MPI_File_get_atomicity(file, atomic, ierr)
    CHECK(atomic)
    call MPI_File_get_group(file, group, ierr)
    CHECK(group_size(group) == ranks)
    call MPI_Group_free(group, ierr)
    call MPI_File_get_info(file, info, ierr)
    CHECK(info /= MPI_INFO_NULL)
    call MPI_File_set_info(file, info, ierr)
    call MPI_Info_free(info, ierr)
    call MPI_File_set_size(file, 10_ok, ierr)
    call MPI_File_preallocate(file, 500_ok, ierr)
    call MPI_File_get_size(file, bytes, ierr)
    CHECK(bytes == 500)
  end subroutine

  subroutine deleted_files_are_gone()
    logical :: exists
    call MPI_File_close(file, ierr)
    CHECK(file == MPI_FILE_NULL)
    if (rank /= 0) return
    inquire (file='data file', exist=exists)
    CHECK(exists)
    call MPI_File_delete('data file ', MPI_INFO_NULL, ierr)
    inquire (file='data file', exist=exists)
    CHECK(.not. exists)
  end subroutine
end program
