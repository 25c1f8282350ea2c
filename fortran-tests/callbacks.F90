! ranks: 3
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! User operations, error handlers and generalized requests get Fortran arguments.
#define LARGE_COUNT_SINCE 41
#include "support/harness.h"
module user_procedures
  use harness
  implicit none
  integer(ak), parameter :: state = -huge(0_ak)
  integer :: handled_object, handled_code, frees = 0, cancels = 0
contains
  ! Appends decimal digits, which shows the order of the operands.
#ifdef MPI_F08
  subroutine append(left_address, right_address, count, datatype)
    type(c_ptr), value :: left_address, right_address
    integer(ck) :: count
    integer, pointer :: left(:), right(:)
    type(MPI_Datatype) :: datatype
    call c_f_pointer(left_address, left, [count])
    call c_f_pointer(right_address, right, [count])
#else
  subroutine append(left, right, count, datatype)
    integer :: count, left(count), right(count), datatype
#endif
    CHECK(datatype == MPI_INTEGER)
    right = right + left * 10**(1 + int(log10(right + 0.5)))
  end subroutine

  subroutine on_comm_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code
    handled_object = AS_INTEGER(comm)
    handled_code = code
  end subroutine

  subroutine on_win_error(win, code)
    HANDLE(MPI_Win) :: win
    integer :: code
    handled_object = AS_INTEGER(win)
    handled_code = code
  end subroutine

  subroutine on_file_error(file, code)
    HANDLE(MPI_File) :: file
    integer :: code
    handled_object = AS_INTEGER(file)
    handled_code = code
  end subroutine

  subroutine query(extra_state, status, error)
    integer(ak) :: extra_state
    STATUS(status)
    integer :: error
    CHECK(extra_state == state)
    FIELD(status, MPI_SOURCE) = 5
    FIELD(status, MPI_TAG) = 6
    call MPI_Status_set_cancelled(status, .false., error)
    call MPI_Status_set_elements(status, MPI_INTEGER, 7, error)
  end subroutine

  subroutine release(extra_state, error)
    integer(ak) :: extra_state
    integer :: error
    CHECK(extra_state == state)
    frees = frees + 1
    error = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra_state, complete, error)
    integer(ak) :: extra_state
    logical :: complete
    integer :: error
    CHECK(extra_state == state .and. .not. complete)
    cancels = cancels + 1
    error = MPI_SUCCESS
  end subroutine
end module

program callbacks
  use user_procedures
  implicit none
  HANDLE(MPI_Errhandler) :: handler, in_force

  call start()
  call user_operations_keep_rank_order()
  call generalized_requests_call_back()
  call communicator_handlers_get_the_handle()
  call window_handlers_get_the_handle()
  call file_handlers_get_the_handle()
  call finish()
contains
  subroutine user_operations_keep_rank_order()
    HANDLE(MPI_Op) :: op
    integer :: digits(2)
    logical :: commutes
#ifdef LARGE_COUNT
    call MPI_Op_create_c(append, .false., op, ierr)
#else
    call MPI_Op_create(append, .false., op, ierr)
#endif
    call MPI_Op_commutative(op, commutes, ierr)
    CHECK(.not. commutes)
    call MPI_Allreduce([1 + rank, 9 - rank], digits, two, MPI_INTEGER, op, world, ierr)
    CHECK(all(digits == [123, 987]))
    call MPI_Reduce_local([4, 5], digits, two, MPI_INTEGER, op, ierr)
    CHECK(all(digits == [4123, 5987]))
    call MPI_Op_free(op, ierr)
    CHECK(op == MPI_OP_NULL)
  end subroutine

  subroutine generalized_requests_call_back()
    HANDLE(MPI_Request) :: request
    STATUS(status)
    call MPI_Grequest_start(query, release, cancel, state, request, ierr)
    call MPI_Cancel(request, ierr)
    call MPI_Grequest_complete(request, ierr)
    call MPI_Wait(request, status, ierr)
    CHECK(cancels == 1 .and. frees == 1 .and. request == MPI_REQUEST_NULL)
    CHECK(FIELD(status, MPI_SOURCE) == 5 .and. FIELD(status, MPI_TAG) == 6)
    CHECK(integers_in(status) == 7)
  end subroutine

  ! `in_force` is `handler`, which has just run for this object and class. Frees both.
  subroutine check_handled(object, class)
    integer, intent(in) :: object, class
    CHECK(class_of(handled_code) == class)
    CHECK(handled_object == object .and. in_force == handler)
    call MPI_Errhandler_free(handler, ierr)
    call MPI_Errhandler_free(in_force, ierr)
    CHECK(handler == MPI_ERRHANDLER_NULL)
  end subroutine

  subroutine communicator_handlers_get_the_handle()
    call MPI_Comm_create_errhandler(on_comm_error, handler, ierr)
    call MPI_Comm_set_errhandler(world, handler, ierr)
    call MPI_Send(rank, one, MPI_INTEGER, ranks, 0, world, ierr)
    CHECK(class_of(ierr) == MPI_ERR_RANK .and. handled_code == ierr)
    call MPI_Comm_get_errhandler(world, in_force, ierr)
    call MPI_Comm_call_errhandler(world, MPI_ERR_OTHER, ierr)
    call check_handled(AS_INTEGER(world), MPI_ERR_OTHER)
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL, ierr)
  end subroutine

  subroutine window_handlers_get_the_handle()
    HANDLE(MPI_Win) :: win
    call MPI_Win_create_dynamic(MPI_INFO_NULL, world, win, ierr)
    call MPI_Win_create_errhandler(on_win_error, handler, ierr)
    call MPI_Win_set_errhandler(win, handler, ierr)
    call MPI_Win_get_errhandler(win, in_force, ierr)
    call MPI_Win_call_errhandler(win, MPI_ERR_DISP, ierr)
    call check_handled(AS_INTEGER(win), MPI_ERR_DISP)
    call MPI_Win_free(win, ierr)
  end subroutine

  subroutine file_handlers_get_the_handle()
    HANDLE(MPI_File) :: file
    call MPI_File_open(world, 'scratch', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, ierr)
    call MPI_File_create_errhandler(on_file_error, handler, ierr)
    call MPI_File_set_errhandler(file, handler, ierr)
    call MPI_File_get_errhandler(file, in_force, ierr)
    call MPI_File_call_errhandler(file, MPI_ERR_IO, ierr)
    call check_handled(AS_INTEGER(file), MPI_ERR_IO)
    call MPI_File_close(file, ierr)
  end subroutine
end program
