! ranks: 1
! with: support/c_side.c
! Handles, statuses and attributes cross between C and Fortran, and a C profiler sees each call once.
#include "support/harness.h"
program mixed_languages
  use harness
  implicit none
  interface
    integer(c_int) function barriers_seen() bind(c)
      import
    end function
    integer(c_intptr_t) function wide_attribute_in_c(key) bind(c)
      import
      integer(c_int), value :: key
    end function
    integer(c_int) function narrow_attribute_in_c(key) bind(c)
      import
      integer(c_int), value :: key
    end function
    integer(c_intptr_t) function set_pointer_in_c(key) bind(c)
      import
      integer(c_int), value :: key
    end function
    integer(c_int) function duplicating_key_from_c() bind(c)
      import
    end function
    integer(c_int) function duplicate_in_c(comm) bind(c)
      import
      integer(c_int), value :: comm
    end function
    integer(c_int) function wait_in_c(request, datatype, status) bind(c)
      import
      integer(c_int), value :: request, datatype
      integer(c_int) :: status(*)
    end function
    integer(c_int) function is_status_ignore(status, statuses) bind(c)
      import
      integer(c_int) :: status(*), statuses(*)
    end function
  end interface

  call start()
  call profiler_sees_each_call_once()
  call attributes_cross()
  call requests_and_statuses_cross()
  call finish()
contains
  subroutine profiler_sees_each_call_once()
    call MPI_Barrier(world, ierr)
    CHECK(barriers_seen() == 1)
    call PMPI_Barrier(world, ierr)
    CHECK(barriers_seen() == 1)
  end subroutine

  subroutine attributes_cross()
    integer(ak) :: value, address
    integer :: key, copy
    logical :: found
    key = duplicating_key_from_c()
    address = set_pointer_in_c(key)
    call MPI_Comm_get_attr(world, key, value, found, ierr)
    CHECK(found .and. value == address)
    call MPI_Attr_put(world, key, -7, ierr)
    CHECK(narrow_attribute_in_c(key) == -7)
    call MPI_Comm_set_attr(world, key, huge(value), ierr)
    CHECK(wide_attribute_in_c(key) == huge(value))

    copy = duplicate_in_c(world)
    call MPI_Comm_delete_attr(world, key, ierr)
    call MPI_Comm_get_attr(copy, key, value, found, ierr)
    CHECK(found .and. value == huge(value))
    call MPI_Comm_free(copy, ierr)
    call MPI_Comm_free_keyval(key, ierr)
  end subroutine

  subroutine requests_and_statuses_cross()
    integer :: request, status(MPI_STATUS_SIZE), got(3)
    call MPI_Irecv(got, 3, MPI_INTEGER, 0, 9, world, request, ierr)
    call MPI_Send([1, 2], 2, MPI_INTEGER, 0, 9, world, ierr)
    CHECK(wait_in_c(request, MPI_INTEGER, status) == 2)
    CHECK(integers_in(status) == 2 .and. status(MPI_TAG) == 9)
    CHECK(is_status_ignore(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE) == 1)
  end subroutine
end program
