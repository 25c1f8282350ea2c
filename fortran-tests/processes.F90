! ranks: 2
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! tags: native
! Spawning, with Fortran's arrays of arguments; ports, published names and MPI_Comm_join.
#include "support/harness.h"
program processes
  use harness
  implicit none
  HANDLE(MPI_Comm) :: parent
  character(1024) :: own_program

  call start()
  call get_command_argument(0, own_program)
  call MPI_Comm_get_parent(parent, ierr)
  if (parent /= MPI_COMM_NULL) then
    call send_arguments()
    call MPI_Finalize(ierr)
  else
    call one_program_gets_its_arguments()
    call each_row_goes_to_its_program()
    call ranks_meet_through_a_published_port()
    call finish()
  end if

contains

  subroutine send_arguments()
    character(64) :: line, word
    integer :: i, length
    line = ''
    do i = 1, command_argument_count()
      call get_command_argument(i, word, length)
      line = trim(line) // '[' // word(:length) // ']'
    end do
    call MPI_Send(line, len(line), MPI_CHARACTER, 0, 0, parent, ierr)
    call MPI_Comm_disconnect(parent, ierr)
  end subroutine

  subroutine expect(children, lines)
    HANDLE(MPI_Comm), intent(inout) :: children
    character(*), intent(in) :: lines(:)
    character(64) :: line
    integer :: child, count
    call MPI_Comm_remote_size(children, count, ierr)
    CHECK(count == size(lines))
    do child = 1, merge(count, 0, rank == 0)
      call MPI_Recv(line, len(line), MPI_CHARACTER, child - 1, 0, children, MPI_STATUS_IGNORE, ierr)
      CHECK(line == lines(child))
    end do
    call MPI_Comm_disconnect(children, ierr)
  end subroutine

  subroutine one_program_gets_its_arguments()
    HANDLE(MPI_Comm) :: children
    character(8) :: words(4) = [character(8) :: ' a', 'b c', '', 'unread']
    integer :: codes(2)
    codes = -1
    call MPI_Comm_spawn(own_program, words, 2, MPI_INFO_NULL, 1, world, children, codes, ierr)
    CHECK(all(codes == MPI_SUCCESS))
    call expect(children, ['[a][b c]', '[a][b c]'])
    call MPI_Comm_spawn(own_program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, world, children, MPI_ERRCODES_IGNORE, ierr)
    call expect(children, [' '])
  end subroutine

  subroutine each_row_goes_to_its_program()
    HANDLE(MPI_Comm) :: children
    HANDLE(MPI_Info) :: infos(2)
    character(len(own_program)) :: commands(2)
    character(4) :: words(2, 3)
    integer :: counts(2) = [1, 2]
    commands = own_program
    infos = MPI_INFO_NULL
    words(1, :) = [character(4) :: 'a', 'b', '']
    words(2, :) = [character(4) :: 'c', '', 'no']
    call MPI_Comm_spawn_multiple(2, commands, words, counts, infos, 0, world, children, MPI_ERRCODES_IGNORE, ierr)
    call expect(children, [character(8) :: '[a][b]', '[c]', '[c]'])
    call MPI_Comm_spawn_multiple(2, commands, MPI_ARGVS_NULL, counts, infos, 0, world, children, &
                                 MPI_ERRCODES_IGNORE, ierr)
    call expect(children, [' ', ' ', ' '])
  end subroutine

  subroutine ranks_meet_through_a_published_port()
    HANDLE(MPI_Comm) :: link
    character(MPI_MAX_PORT_NAME) :: port, service
    integer :: mine, theirs
    if (rank == 0) then
      call MPI_Open_port(MPI_INFO_NULL, port, ierr)
      service = port(30:)
      call MPI_Publish_name(service, MPI_INFO_NULL, port, ierr)
    end if
    call MPI_Bcast(service, len(service), MPI_CHARACTER, 0, world, ierr)
    if (rank == 0) then
      call MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, link, ierr)
      call MPI_Unpublish_name(service, MPI_INFO_NULL, port, ierr)
      call MPI_Close_port(port, ierr)
    else
      call MPI_Lookup_name(service, MPI_INFO_NULL, port, ierr)
      call MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, link, ierr)
    end if
    mine = rank
    call MPI_Allreduce(mine, theirs, 1, MPI_INTEGER, MPI_SUM, link, ierr)
    CHECK(theirs == 1 - rank)
    call MPI_Comm_disconnect(link, ierr)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierr)
    call MPI_Comm_join(-1, link, ierr)
    CHECK(class_of(ierr) == MPI_ERR_ARG)
  end subroutine
end program
