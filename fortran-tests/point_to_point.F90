! ranks: 2
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! Every send mode and kind of receive, around a ring.
#include "support/harness.h"
program point_to_point
  use harness
  implicit none
  integer, asynchronous :: mine(2), got(2), pool(1000)
  HANDLE(MPI_Request) :: sending, receiving
  STATUS(status)
  integer :: mode

  call start()
  mine = [rank, 10 + rank]
  call MPI_Buffer_attach(pool, 1000_ck * integer_bytes, ierr)
  do mode = 1, 12
    call send_mode_delivers()
  end do
  call detach_gives_back_the_buffer()
  call exchanges_deliver()
  call probes_see_the_message()
  call matched_probes_take_the_message()
#if MPI_STANDARD >= 40
  call nonblocking_exchanges_deliver()
#endif
  call finish()
contains
  subroutine check_arrival(tag)
    integer, intent(in) :: tag
    CHECK(all(got == [previous, 10 + previous]))
    CHECK(FIELD(status, MPI_SOURCE) == previous .and. FIELD(status, MPI_TAG) == tag)
    CHECK(integers_in(status) == 2)
    got = -1
  end subroutine

  subroutine send_mode_delivers()
    call MPI_Recv_init(got, two, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, world, receiving, ierr)
    call MPI_Start(receiving, ierr)
    call MPI_Barrier(world, ierr)
    sending = MPI_REQUEST_NULL
    select case (mode)
    case (1); call MPI_Send(mine, two, MPI_INTEGER, next, mode, world, ierr)
    case (2); call MPI_Bsend(mine, two, MPI_INTEGER, next, mode, world, ierr)
    case (3); call MPI_Ssend(mine, two, MPI_INTEGER, next, mode, world, ierr)
    case (4); call MPI_Rsend(mine, two, MPI_INTEGER, next, mode, world, ierr)
    case (5); call MPI_Isend(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    case (6); call MPI_Ibsend(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    case (7); call MPI_Issend(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    case (8); call MPI_Irsend(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    case (9); call MPI_Send_init(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    case (10); call MPI_Bsend_init(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    case (11); call MPI_Ssend_init(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    case (12); call MPI_Rsend_init(mine, two, MPI_INTEGER, next, mode, world, sending, ierr)
    end select
    if (mode >= 9) call MPI_Start(sending, ierr)
    call await(sending)
    call MPI_Wait(receiving, status, ierr)
    call check_arrival(mode)
    if (mode >= 9) call MPI_Request_free(sending, ierr)
    call MPI_Request_free(receiving, ierr)
    CHECK(sending == MPI_REQUEST_NULL .and. receiving == MPI_REQUEST_NULL)
  end subroutine

  subroutine detach_gives_back_the_buffer()
    integer(ck) :: bytes
#ifdef MPI_F08
    type(c_ptr) :: address
    integer(ak) :: expected
    call MPI_Buffer_detach(address, bytes, ierr)
    call MPI_Get_address(pool, expected, ierr)
    CHECK(transfer(address, expected) == expected)
#else
    ! The older interfaces have no pointer to return, so this argument must stay as it is.
    integer :: unused(2)
    unused = 7
    call MPI_Buffer_detach(unused, bytes, ierr)
    CHECK(all(unused == 7))
#endif
    CHECK(bytes == 1000 * integer_bytes)
  end subroutine

  subroutine exchanges_deliver()
    call MPI_Sendrecv(mine, two, MPI_INTEGER, next, 1, got, two, MPI_INTEGER, previous, 1, world, status, ierr)
    call check_arrival(1)
    got = mine
    call MPI_Sendrecv_replace(got, two, MPI_INTEGER, next, 2, previous, 2, world, status, ierr)
    call check_arrival(2)
    call MPI_Recv(got, two, MPI_INTEGER, MPI_PROC_NULL, 0, world, status, ierr)
    CHECK(FIELD(status, MPI_SOURCE) == MPI_PROC_NULL .and. FIELD(status, MPI_TAG) == MPI_ANY_TAG)
  end subroutine

  subroutine probes_see_the_message()
    logical :: found
    call MPI_Iprobe(MPI_ANY_SOURCE, 99, world, found, status, ierr)
    CHECK(.not. found)
    call MPI_Isend(mine, two, MPI_INTEGER, next, 3, world, sending, ierr)
    call MPI_Probe(MPI_ANY_SOURCE, 3, world, status, ierr)
    CHECK(integers_in(status) == 2)
    call MPI_Iprobe(previous, 3, world, found, MPI_STATUS_IGNORE, ierr)
    CHECK(found)
    call MPI_Recv(got, two, MPI_INTEGER, previous, 3, world, status, ierr)
    call check_arrival(3)
    call await(sending)
  end subroutine

  subroutine matched_probes_take_the_message()
    HANDLE(MPI_Message) :: message
    logical :: found
    call MPI_Isend(mine, two, MPI_INTEGER, next, 4, world, sending, ierr)
    call MPI_Mprobe(previous, 4, world, message, MPI_STATUS_IGNORE, ierr)
    call MPI_Mrecv(got, two, MPI_INTEGER, message, status, ierr)
    call check_arrival(4)
    CHECK(message == MPI_MESSAGE_NULL)
    call await(sending)

    call MPI_Isend(mine, two, MPI_INTEGER, next, 5, world, sending, ierr)
    found = .false.
    do while (.not. found)
      call MPI_Improbe(previous, 5, world, found, message, status, ierr)
    end do
    call MPI_Imrecv(got, two, MPI_INTEGER, message, receiving, ierr)
    call await(receiving)
    call check_arrival(5)
    call await(sending)

    call MPI_Mprobe(MPI_PROC_NULL, 0, world, message, status, ierr)
    CHECK(message == MPI_MESSAGE_NO_PROC)
  end subroutine

#if MPI_STANDARD >= 40
  subroutine nonblocking_exchanges_deliver()
    call MPI_Isendrecv(mine, two, MPI_INTEGER, next, 6, got, two, MPI_INTEGER, previous, 6, world, sending, ierr)
    call MPI_Wait(sending, status, ierr)
    call check_arrival(6)
    got = mine
    call MPI_Isendrecv_replace(got, two, MPI_INTEGER, next, 7, previous, 7, world, sending, ierr)
    call MPI_Wait(sending, status, ierr)
    call check_arrival(7)
  end subroutine
#endif
end program
