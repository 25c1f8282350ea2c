! ranks: 2
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! Each kind of window, epoch and access. Every rank works on the next one's memory.
#include "support/harness.h"
program one_sided
  use harness
  implicit none
  integer(ak), parameter :: bytes = 4 * integer_bytes
  integer(dk), parameter :: unit = integer_bytes
  integer, pointer, volatile :: memory(:)
  integer, volatile :: mine(2), got(2)
  type(c_ptr) :: base
  HANDLE(MPI_Win) :: win

  call start()
  mine = [10, 20] + rank
  call fences_complete_accesses()
  call MPI_Win_allocate(bytes, unit, MPI_INFO_NULL, world, base, win, ierr)
  call c_f_pointer(base, memory, [4])
  call windows_describe_themselves()
  call groups_synchronise()
  call atomics_return_the_old_value()
  call requests_complete_accesses()
  call MPI_Win_free(win, ierr)
  CHECK(win == MPI_WIN_NULL)
  call shared_memory_is_reachable()
  call attached_memory_is_reachable()
  call finish()
contains
  subroutine fences_complete_accesses()
    integer, volatile :: own(4)
    own = rank
    call MPI_Win_create(own, bytes, unit, MPI_INFO_NULL, world, win, ierr)
    call MPI_Win_fence(MPI_MODE_NOPRECEDE, win, ierr)
    call MPI_Put(mine, two, MPI_INTEGER, next, 0_ak, two, MPI_INTEGER, win, ierr)
    call MPI_Accumulate(mine, one, MPI_INTEGER, next, 2_ak, one, MPI_INTEGER, MPI_SUM, win, ierr)
    call MPI_Get(got, one, MPI_INTEGER, next, 3_ak, one, MPI_INTEGER, win, ierr)
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, ierr)
    CHECK(all(own == [10 + previous, 20 + previous, rank + 10 + previous, rank]) .and. got(1) == next)
    call MPI_Win_free(win, ierr)
  end subroutine

  subroutine windows_describe_themselves()
    HANDLE(MPI_Info) :: info
    character(MPI_MAX_OBJECT_NAME) :: name
    integer :: length
    call MPI_Win_set_name(win, 'bay ', ierr)
    call MPI_Win_get_name(win, name, length, ierr)
    CHECK(length == 3)
#if !defined MPI_F08 || MPI_STANDARD != 31
    ! Open MPI 4.1's mpi_f08 library asks for only the first character.
    CHECK(name == 'bay')
#endif
    call MPI_Win_get_info(win, info, ierr)
    CHECK(info /= MPI_INFO_NULL)
    call MPI_Win_set_info(win, info, ierr)
    call MPI_Info_free(info, ierr)
  end subroutine

  subroutine groups_synchronise()
    HANDLE(MPI_Group) :: group
    logical :: done
    integer :: round
    call MPI_Win_get_group(win, group, ierr)
    CHECK(group_size(group) == ranks)
    memory = 0
    do round = 1, 2
      call MPI_Win_post(group, 0, win, ierr)
      call MPI_Win_start(group, 0, win, ierr)
      call MPI_Put(mine(round), one, MPI_INTEGER, next, 0_ak, one, MPI_INTEGER, win, ierr)
      call MPI_Win_complete(win, ierr)
      done = round == 1
      if (done) call MPI_Win_wait(win, ierr)
      do while (.not. done)
        call MPI_Win_test(win, done, ierr)
      end do
      CHECK(memory(1) == 10 * round + previous)
    end do
    call MPI_Group_free(group, ierr)
    call MPI_Barrier(world, ierr)
  end subroutine

  subroutine atomics_return_the_old_value()
    call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win, ierr)
    call MPI_Fetch_and_op(mine(1), got(1), MPI_INTEGER, next, 1_ak, MPI_SUM, win, ierr)
    call MPI_Win_flush(next, win, ierr)
    call MPI_Compare_and_swap(mine(2), mine(1), got(2), MPI_INTEGER, next, 1_ak, win, ierr)
    call MPI_Win_flush_local(next, win, ierr)
    CHECK(all(got == [0, mine(1)]))
    call MPI_Get_accumulate(mine, one, MPI_INTEGER, got, one, MPI_INTEGER, next, 1_ak, one, MPI_INTEGER, &
                            MPI_REPLACE, win, ierr)
    call MPI_Win_unlock(next, win, ierr)
    CHECK(got(1) == mine(2))
    call MPI_Barrier(world, ierr)
  end subroutine

  subroutine requests_complete_accesses()
    HANDLE(MPI_Request) :: request
    call MPI_Win_lock_all(0, win, ierr)
    call MPI_Rput(mine, two, MPI_INTEGER, next, 2_ak, two, MPI_INTEGER, win, request, ierr)
    call await(request)
    call MPI_Win_flush_all(win, ierr)
    call MPI_Raccumulate(mine, two, MPI_INTEGER, next, 2_ak, two, MPI_INTEGER, MPI_SUM, win, request, ierr)
    call await(request)
    call MPI_Rget_accumulate(mine, two, MPI_INTEGER, got, two, MPI_INTEGER, next, 2_ak, two, MPI_INTEGER, &
                             MPI_SUM, win, request, ierr)
    call await(request)
    CHECK(all(got == 2 * mine))
    call MPI_Win_flush_all(win, ierr)
    call MPI_Rget(got, two, MPI_INTEGER, next, 2_ak, two, MPI_INTEGER, win, request, ierr)
    call MPI_Win_flush_local_all(win, ierr)
    call await(request)
    CHECK(all(got == 3 * mine))
    call MPI_Win_unlock_all(win, ierr)
  end subroutine

  subroutine shared_memory_is_reachable()
    HANDLE(MPI_Comm) :: host
    integer(ak) :: found_bytes
    integer(dk) :: found_unit
    call MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, host, ierr)
    call MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, host, base, win, ierr)
    call MPI_Win_lock_all(MPI_MODE_NOCHECK, win, ierr)
    call c_f_pointer(base, memory, [4])
    memory = 70 + rank_in(host)
    call MPI_Win_sync(win, ierr)
    call MPI_Barrier(host, ierr)
    call MPI_Win_sync(win, ierr)
    call MPI_Win_shared_query(win, 0, found_bytes, found_unit, base, ierr)
    call c_f_pointer(base, memory, [4])
    CHECK(found_bytes == bytes .and. found_unit == unit .and. all(memory == 70))
    call MPI_Win_unlock_all(win, ierr)
    call MPI_Win_free(win, ierr)
    call MPI_Comm_free(host, ierr)
  end subroutine

  subroutine attached_memory_is_reachable()
    integer, volatile :: own(4)
    integer(ak) :: address
    call MPI_Win_create_dynamic(MPI_INFO_NULL, world, win, ierr)
    call MPI_Win_attach(win, own, bytes, ierr)
    call MPI_Get_address(own(3), address, ierr)
    call MPI_Sendrecv_replace(address, one, MPI_AINT, previous, 0, next, 0, world, MPI_STATUS_IGNORE, ierr)
    call MPI_Win_fence(0, win, ierr)
    call MPI_Put(mine, two, MPI_INTEGER, next, address, two, MPI_INTEGER, win, ierr)
    call MPI_Win_fence(0, win, ierr)
    CHECK(all(own(3:) == [10, 20] + previous))
    call MPI_Win_detach(win, own, ierr)
    call MPI_Win_free(win, ierr)
  end subroutine
end program
