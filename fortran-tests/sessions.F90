! ranks: 2
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! tags: own-header
! Sessions, partitioned messages, and send buffers of communicators and sessions.
#include "support/harness.h"
module session_handler
  use harness
  implicit none
  HANDLE(MPI_Session) :: session
  integer :: handled_code
contains
  subroutine on_error(failed, code)
    HANDLE(MPI_Session) :: failed
    integer :: code
    CHECK(failed == session)
    handled_code = code
  end subroutine
end module

program sessions
  use session_handler
  implicit none
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: request

  call start()
  call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, ierr)
  call process_sets_have_names()
  call groups_become_communicators()
  call partitions_arrive()
  call attached_buffers_carry_sends()
  call handlers_get_the_session()
  call MPI_Comm_free(comm, ierr)
  call MPI_Session_finalize(session, ierr)
  CHECK(session == MPI_SESSION_NULL)
  call finish()
contains
  subroutine process_sets_have_names()
    HANDLE(MPI_Info) :: info
    character(MPI_MAX_PSET_NAME_LEN) :: name
    integer :: sets, set, length, worlds, members
    logical :: found
    call MPI_Session_get_num_psets(session, MPI_INFO_NULL, sets, ierr)
    worlds = 0
    do set = 0, sets - 1
      length = 0
      name = 'same'
      call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, set, length, name, ierr)
      CHECK(name == 'same')
      call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, set, length, name, ierr)
      CHECK(length == len_trim(name))
      if (name == 'mpi://WORLD') worlds = worlds + 1
    end do
    CHECK(worlds == 1)
    call MPI_Session_get_pset_info(session, 'mpi://WORLD ', info, ierr)
    call MPI_Info_get(info, 'mpi_size', len(name), name, found, ierr)
    read (name, *) members
    CHECK(members == ranks)
    call MPI_Info_free(info, ierr)
    call MPI_Session_get_info(session, info, ierr)
    call MPI_Info_get_valuelen(info, 'thread_level', length, found, ierr)
    CHECK(found)
    call MPI_Info_free(info, ierr)
  end subroutine

  subroutine groups_become_communicators()
    HANDLE(MPI_Group) :: everyone, me, other
    HANDLE(MPI_Comm) :: bridge
    integer :: remote_size
    call MPI_Group_from_session_pset(session, 'mpi://WORLD', everyone, ierr)
    call MPI_Comm_create_from_group(everyone, 'all ', MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, comm, ierr)
    CHECK(size_of(comm) == ranks)
    call MPI_Group_incl(everyone, 1, [rank], me, ierr)
    call MPI_Group_incl(everyone, 1, [next], other, ierr)
    call MPI_Intercomm_create_from_groups(me, 0, other, 0, 'bridge' // repeat(' ', rank), MPI_INFO_NULL, &
                                          MPI_ERRORS_ARE_FATAL, bridge, ierr)
    call MPI_Comm_remote_size(bridge, remote_size, ierr)
    CHECK(remote_size == 1)
    call MPI_Comm_free(bridge, ierr)
    call MPI_Group_free(everyone, ierr)
    call MPI_Group_free(me, ierr)
    call MPI_Group_free(other, ierr)
  end subroutine

  subroutine partitions_arrive()
    integer(MPI_COUNT_KIND), parameter :: each = 2
    integer, asynchronous :: data(10)
    logical :: arrived
    data = merge(span(1, 10), 0, rank == 0)
    if (rank == 0) then
      call MPI_Psend_init(data, 5, each, MPI_INTEGER, 1, 0, comm, MPI_INFO_NULL, request, ierr)
      call MPI_Start(request, ierr)
      call MPI_Pready(0, request, ierr)
      call MPI_Pready_range(1, 2, request, ierr)
      call MPI_Pready_list(2, [4, 3], request, ierr)
    else
      call MPI_Precv_init(data, 5, each, MPI_INTEGER, 0, 0, comm, MPI_INFO_NULL, request, ierr)
      call MPI_Start(request, ierr)
      arrived = .false.
      do while (.not. arrived)
        call MPI_Parrived(request, 4, arrived, ierr)
      end do
    end if
    call await(request)
    CHECK(all(data == span(1, 10)))
    call MPI_Request_free(request, ierr)
  end subroutine

  subroutine buffered_send_arrives()
    integer :: got
    call MPI_Bsend(rank, one, MPI_INTEGER, next, 0, comm, ierr)
    call MPI_Recv(got, one, MPI_INTEGER, previous, 0, comm, MPI_STATUS_IGNORE, ierr)
    CHECK(got == previous)
  end subroutine

  subroutine attached_buffers_carry_sends()
    integer, asynchronous :: pool(500)
    integer(ck) :: bytes
    type(c_ptr) :: address
    call MPI_Comm_attach_buffer(comm, pool, 2000_ck, ierr)
    call buffered_send_arrives()
    call MPI_Comm_flush_buffer(comm, ierr)
    call MPI_Comm_iflush_buffer(comm, request, ierr)
    call await(request)
    call MPI_Comm_detach_buffer(comm, address, bytes, ierr)
    CHECK(bytes == 2000)

    call MPI_Session_attach_buffer(session, pool, 1600_ck, ierr)
    call buffered_send_arrives()
    call MPI_Session_flush_buffer(session, ierr)
    call MPI_Session_iflush_buffer(session, request, ierr)
    call await(request)
    call MPI_Session_detach_buffer(session, address, bytes, ierr)
    CHECK(bytes == 1600)

    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0_ck, ierr)
    call buffered_send_arrives()
    call MPI_Buffer_flush(ierr)
    call MPI_Buffer_iflush(request, ierr)
    call await(request)
    call MPI_Buffer_detach(address, bytes, ierr)
  end subroutine

  subroutine handlers_get_the_session()
    HANDLE(MPI_Errhandler) :: handler, in_force
    call MPI_Session_create_errhandler(on_error, handler, ierr)
    call MPI_Session_set_errhandler(session, handler, ierr)
    call MPI_Session_get_errhandler(session, in_force, ierr)
    call MPI_Session_call_errhandler(session, MPI_ERR_ARG, ierr)
    CHECK(in_force == handler .and. handled_code == MPI_ERR_ARG)
    call MPI_Errhandler_free(handler, ierr)
    call MPI_Errhandler_free(in_force, ierr)
  end subroutine
end program
