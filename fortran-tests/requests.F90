! ranks: 1
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! Completion calls: indices count from 1, and arrays of requests and statuses come back updated.
#include "support/harness.h"
program requests
  use harness
  implicit none
  ! More requests than the bindings convert on the stack.
  integer, parameter :: many = 300
  integer, asynchronous :: got(many)
  HANDLE(MPI_Request) :: pending(many)
  STATUS(status)
  STATUSES(statuses, many)
  integer :: which, done, indices(many), i
  logical :: flag

  call start()
  do i = 1, many
    call MPI_Irecv(got(i), 1, MPI_INTEGER, rank, i, world, pending(i), ierr)
  end do
  call nothing_completes_early()
  call single_completions_are_numbered_from_one()
  call all_complete_together()
  call inactive_requests_give_undefined()
  call persistent_requests_keep_their_handles()
  call cancelled_receive_says_so()
  call errors_come_back_in_statuses()
  call finish()
contains
  ! Completes receive number `tag`, without yet telling the program.
  subroutine deliver(tag)
    integer, intent(in) :: tag
    call MPI_Send(100 + tag, 1, MPI_INTEGER, rank, tag, world, ierr)
    flag = .false.
    do while (.not. flag)
      call MPI_Request_get_status(pending(tag), flag, status, ierr)
    end do
    CHECK(FIELD(status, MPI_TAG) == tag)
    status = NTH(statuses, many)
  end subroutine

  subroutine check_completed(tag, reported_tag)
    integer, intent(in) :: tag, reported_tag
    CHECK(reported_tag == tag .and. got(tag) == 100 + tag .and. pending(tag) == MPI_REQUEST_NULL)
  end subroutine

  subroutine nothing_completes_early()
    call MPI_Test(pending(1), flag, status, ierr)
    CHECK(.not. flag)
    call MPI_Testall(many, pending, flag, statuses, ierr)
    CHECK(.not. flag)
    call MPI_Testany(many, pending, which, flag, status, ierr)
    CHECK(.not. flag .and. which == MPI_UNDEFINED)
    call MPI_Testsome(many, pending, done, indices, statuses, ierr)
    CHECK(done == 0)
  end subroutine

  subroutine single_completions_are_numbered_from_one()
    call deliver(1)
    call MPI_Waitany(4, pending, which, status, ierr)
    call check_completed(which, FIELD(status, MPI_TAG))
    call deliver(many)
    call MPI_Testany(many, pending, which, flag, status, ierr)
    call check_completed(which, FIELD(status, MPI_TAG))
    call deliver(2)
    call MPI_Test(pending(2), flag, status, ierr)
    call check_completed(2, FIELD(status, MPI_TAG))

    indices = -7
    call deliver(3)
    call deliver(5)
#if MPI_STANDARD >= 41
    call MPI_Request_get_status_any(4, pending, which, flag, status, ierr)
    CHECK(flag .and. which == 3)
    call MPI_Request_get_status_some(many, pending, done, indices, statuses, ierr)
    CHECK(done == 2 .and. sum(indices(:2)) == 8)
    call MPI_Request_get_status_all(3, pending, flag, statuses, ierr)
    CHECK(flag .and. NTH_FIELD(statuses, 3, MPI_TAG) == 3 .and. pending(3) /= MPI_REQUEST_NULL)
#endif
    call MPI_Waitsome(many, pending, done, indices, statuses, ierr)
    CHECK(done == 2 .and. all(indices(3:) == -7))
    do i = 1, done
      call check_completed(indices(i), NTH_FIELD(statuses, i, MPI_TAG))
    end do
    call deliver(4)
    call MPI_Testsome(many, pending, done, indices, MPI_STATUSES_IGNORE, ierr)
    CHECK(done == 1)
    call check_completed(4, indices(1))
  end subroutine

  subroutine all_complete_together()
    do i = 6, many - 1
      call deliver(i)
    end do
    call MPI_Testall(10, pending, flag, statuses, ierr)
    CHECK(flag)
    call check_completed(10, NTH_FIELD(statuses, 10, MPI_TAG))
    call MPI_Waitall(many, pending, statuses, ierr)
    do i = 11, many - 1
      call check_completed(i, NTH_FIELD(statuses, i, MPI_TAG))
    end do
  end subroutine

  subroutine inactive_requests_give_undefined()
    call MPI_Waitany(many, pending, which, status, ierr)
    call MPI_Waitsome(many, pending, done, indices, statuses, ierr)
    CHECK(which == MPI_UNDEFINED .and. done == MPI_UNDEFINED)
    call MPI_Waitall(0, pending, MPI_STATUSES_IGNORE, ierr)
    CHECK(ierr == MPI_SUCCESS)
  end subroutine

  subroutine persistent_requests_keep_their_handles()
    call MPI_Recv_init(got(1), 1, MPI_INTEGER, rank, 0, world, pending(1), ierr)
    call MPI_Send_init(got(2), 1, MPI_INTEGER, rank, 0, world, pending(2), ierr)
    do i = 1, 2
      got(2) = i
      call MPI_Startall(2, pending, ierr)
      call MPI_Waitall(2, pending, MPI_STATUSES_IGNORE, ierr)
      CHECK(got(1) == i)
    end do
    call MPI_Request_free(pending(1), ierr)
    call MPI_Request_free(pending(2), ierr)
  end subroutine

  subroutine cancelled_receive_says_so()
    call MPI_Irecv(got, 1, MPI_INTEGER, rank, 0, world, pending(1), ierr)
    call MPI_Cancel(pending(1), ierr)
    call MPI_Wait(pending(1), status, ierr)
    call MPI_Test_cancelled(status, flag, ierr)
    CHECK(flag)
    call MPI_Status_set_cancelled(status, .false., ierr)
    call MPI_Test_cancelled(status, flag, ierr)
    CHECK(.not. flag)
#if MPI_STANDARD >= 41
    call MPI_Status_set_source(status, 3, ierr)
    call MPI_Status_set_tag(status, 4, ierr)
    call MPI_Status_set_error(status, MPI_ERR_TAG, ierr)
    call MPI_Status_get_source(status, indices(1), ierr)
    call MPI_Status_get_tag(status, indices(2), ierr)
    call MPI_Status_get_error(status, indices(3), ierr)
    CHECK(all(indices(:3) == [3, 4, MPI_ERR_TAG]) .and. FIELD(status, MPI_ERROR) == MPI_ERR_TAG)
#endif
  end subroutine

  subroutine errors_come_back_in_statuses()
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN, ierr)
    call MPI_Irecv(got, 1, MPI_INTEGER, rank, 0, world, pending(2), ierr)
    call MPI_Send([1, 2], 2, MPI_INTEGER, rank, 0, world, ierr)
    call MPI_Waitsome(2, pending, done, indices, statuses, ierr)
    CHECK(class_of(ierr) == MPI_ERR_IN_STATUS .and. done == 1 .and. indices(1) == 2)
    CHECK(class_of(NTH_FIELD(statuses, 1, MPI_ERROR)) == MPI_ERR_TRUNCATE)
    CHECK(pending(2) == MPI_REQUEST_NULL)
  end subroutine
end program
