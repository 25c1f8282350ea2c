! ranks: 2
! variant: -DLARGE_COUNT -O2
! tags: own-header
! With mpi_f08, any array section is a buffer, also in nonblocking and persistent calls.
! A section counts as the sequence of its elements, and what lies between them stays untouched.
#define MPI_F08
#include "support/harness.h"
program array_sections
  use harness
  implicit none
  integer, asynchronous :: mine(6, 5), theirs(6, 5), got(6, 5), expected(6, 5)
  type(MPI_Request) :: requests(2)

  call start()
  CHECK(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING)
  mine = reshape(100 * rank + span(1, 30), shape(mine))
  theirs = reshape(100 * next + span(1, 30), shape(mine))
  got = -1
  expected = -1
  call blocking_calls_take_sections()
  call nonblocking_calls_take_sections()
  call persistent_calls_read_the_section_at_each_start()
  call derived_types_apply_to_the_sequence()
  call collectives_take_sections()
  call nonblocking_collectives_take_sections()
  call pending_collectives_may_share_a_section()
  call windows_take_sections()
  call files_take_sections()
  call counts_beyond_the_section_are_refused()
  call finish()
contains
  subroutine got_expected()
    CHECK(all(got == expected))
    got = -1
    expected = -1
  end subroutine

  subroutine blocking_calls_take_sections()
    character(3) :: words(4)
    call MPI_Sendrecv(mine(1:5:2, 2:3), 5_ck, MPI_INTEGER, next, 0, got(6:1:-1, 4), 6_ck, MPI_INTEGER, next, 0, &
                      world, MPI_STATUS_IGNORE)
    expected(6:2:-1, 4) = [theirs(1:5:2, 2), theirs(1:3:2, 3)]
    call got_expected()
    words = merge(['abc', 'def', 'ghi', 'jkl'], '...', rank == 0)
    call MPI_Bcast(words(::2), 5_ck, MPI_CHARACTER, 0, world)
    CHECK(rank == 0 .or. all(words == ['abc', '...', 'gh.', '...']))
    call MPI_Bcast(got(2:1:3, :), 0_ck, MPI_INTEGER, 0, world)
    call got_expected()
  end subroutine

  subroutine nonblocking_calls_take_sections()
    call MPI_Irecv(got(2:3, ::2), 6_ck, MPI_INTEGER, next, 0, world, requests(1))
    call MPI_Barrier(world)
    call MPI_Isend(mine(4, :), 5_ck, MPI_INTEGER, next, 0, world, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    expected(2:3, ::2) = reshape([theirs(4, :), -1], [2, 3])
    call got_expected()
  end subroutine

  subroutine persistent_calls_read_the_section_at_each_start()
    integer, asynchronous :: changing(4)
    integer :: round
    call MPI_Recv_init(got(1, :2), two, MPI_INTEGER, next, 0, world, requests(1))
    call MPI_Send_init(changing(::3), two, MPI_INTEGER, next, 0, world, requests(2))
    do round = 1, 2
      changing = round * span(1, 4)
      call MPI_Startall(2, requests)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      expected(1, :2) = [round, 4 * round]
      call got_expected()
    end do
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))
  end subroutine

  subroutine derived_types_apply_to_the_sequence()
    type(MPI_Datatype) :: every_other
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, every_other)
    call MPI_Type_commit(every_other)
    call MPI_Irecv(got(5, :), one, every_other, next, 0, world, requests(1))
    call MPI_Isend(mine(::5, :), one, every_other, next, 0, world, requests(2))
    call MPI_Type_free(every_other)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    expected(5, ::2) = theirs(1, :3)
    call got_expected()
  end subroutine

  subroutine collectives_take_sections()
    got(3, :) = mine(3, :)
    call MPI_Allreduce(MPI_IN_PLACE, got(3, :), 5_ck, MPI_INTEGER, MPI_SUM, world)
    expected(3, :) = mine(3, :) + theirs(3, :)
    call got_expected()
    call MPI_Allgatherv(mine(1, :2), two, MPI_INTEGER, got(2, :), [two, two], [3_dk, 0_dk], MPI_INTEGER, world)
    expected(2, :) = [101, 107, -1, 1, 7]
    call got_expected()
  end subroutine

  subroutine nonblocking_collectives_take_sections()
    call MPI_Iallreduce(mine(::2, 1), got(1, :3), 3_ck, MPI_INTEGER, MPI_SUM, world, requests(1))
    call MPI_Ialltoall(mine(6, :4), two, MPI_INTEGER, got(2, 2:), two, MPI_INTEGER, world, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    expected(1, :3) = mine(::2, 1) + theirs(::2, 1)
    expected(2, 2:) = [6, 12, 106, 112] + 12 * rank
    call got_expected()
  end subroutine

  subroutine pending_collectives_may_share_a_section()
    integer(ck), asynchronous :: counts(2) = 1
    integer(dk), asynchronous :: low(2) = [0, 1], high(2) = [2, 3]
    call MPI_Iallgatherv(mine(1, 1), 1_ck, MPI_INTEGER, got(1, :), counts, low, MPI_INTEGER, world, requests(1))
    call MPI_Iallgatherv(mine(2, 1), 1_ck, MPI_INTEGER, got(1, :), counts, high, MPI_INTEGER, world, requests(2))
    got(1, 5) = 7
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    expected(1, :) = [1, 101, 2, 102, 7]
    call got_expected()
  end subroutine

  subroutine windows_take_sections()
    type(MPI_Win) :: win
    call MPI_Win_create(mine, 30_ak * integer_bytes, integer_bytes, MPI_INFO_NULL, world, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(got(4, :), 5_ck, MPI_INTEGER, next, 0_ak, 5_ck, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    expected(4, :) = theirs(:5, 1)
    call got_expected()
    call MPI_Win_free(win)
  end subroutine

  subroutine files_take_sections()
    type(MPI_File) :: file
    call MPI_File_open(MPI_COMM_SELF, 'file' // achar(48 + rank), MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
    call MPI_File_write_at(file, 0_ok, mine(2, :), 5_ck, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_all_begin(file, got(6, :), 5_ck, MPI_INTEGER)
    call MPI_File_read_all_end(file, got(6, :), MPI_STATUS_IGNORE)
    expected(6, :) = mine(2, :)
    call got_expected()
    call MPI_File_close(file)
  end subroutine

  subroutine counts_beyond_the_section_are_refused()
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Recv(got(1, :), 6_ck, MPI_INTEGER, MPI_PROC_NULL, 0, world, MPI_STATUS_IGNORE, ierr)
    CHECK(class_of(ierr) == MPI_ERR_BUFFER)
  end subroutine
end program
