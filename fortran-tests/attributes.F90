! ranks: 1
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! Attributes are integers by value, and their callbacks get Fortran arguments.
#include "support/harness.h"
module attribute_callbacks
  use harness
  implicit none
  integer(ak), parameter :: state = huge(0_ak) - 5
  integer(ak) :: last_deleted
  integer :: own_key, expected_object
contains
#define CLASS MPI_Comm
#define COPIER copy_on_comm
#define DELETER delete_on_comm
#include "support/attribute_callbacks.h"
#define CLASS MPI_Datatype
#define COPIER copy_on_type
#define DELETER delete_on_type
#include "support/attribute_callbacks.h"
#define CLASS MPI_Win
#define COPIER copy_on_win
#define DELETER delete_on_win
#include "support/attribute_callbacks.h"
end module

program attributes
  use attribute_callbacks
  implicit none
  integer :: shared_key, private_key
  integer(ak) :: value
  logical :: found

  call start()
  call on_communicators()
  call on_datatypes()
  call on_windows()
  call finish()
contains
  subroutine on_communicators()
    HANDLE(MPI_Comm) :: copy
    call MPI_Comm_get_attr(world, MPI_TAG_UB, value, found, ierr)
    CHECK(found .and. value >= 32767 .and. value <= huge(0))
    call MPI_Comm_get_attr(world, MPI_WTIME_IS_GLOBAL, value, found, ierr)
    CHECK(found .and. (value == 0 .or. value == 1))
#define CALL(name) MPI_Comm_/**/name
#define OBJECT world
#define COPY copy
#define DUPLICATE MPI_Comm_dup
#define COPIER copy_on_comm
#define DELETER delete_on_comm
#include "support/attribute_cases.h"
  end subroutine

  subroutine on_datatypes()
    HANDLE(MPI_Datatype) :: pair, copy
    call MPI_Type_contiguous(2, MPI_INTEGER, pair, ierr)
#define CALL(name) MPI_Type_/**/name
#define OBJECT pair
#define COPY copy
#define DUPLICATE MPI_Type_dup
#define COPIER copy_on_type
#define DELETER delete_on_type
#include "support/attribute_cases.h"
    call MPI_Type_free(pair, ierr)
  end subroutine

  subroutine on_windows()
    HANDLE(MPI_Win) :: win
    integer(ak) :: address
    integer, save :: memory(6)
    call MPI_Win_create(memory, 24_ak, 4, MPI_INFO_NULL, world, win, ierr)
    call MPI_Get_address(memory, address, ierr)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierr)
    CHECK(found .and. value == address)
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierr)
    CHECK(found .and. value == 24)
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, ierr)
    CHECK(found .and. value == 4)
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierr)
    CHECK(found .and. value == MPI_WIN_FLAVOR_CREATE)
#define CALL(name) MPI_Win_/**/name
#define OBJECT win
#define COPIER copy_on_win
#define DELETER delete_on_win
#include "support/attribute_cases.h"
    call MPI_Win_free(win, ierr)
  end subroutine
end program
