! ranks: 2 3
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! Groups, communicators and intercommunicators.
#include "support/harness.h"
program communicators
  use harness
  implicit none
  HANDLE(MPI_Group) :: everyone, group
  HANDLE(MPI_Comm) :: made

  call start()
  call MPI_Comm_group(world, everyone, ierr)
  call groups_have_their_members()
  call duplicates_are_congruent()
  call subsets_have_their_ranks()
  call names_and_hints_stay()
  call intercommunicators_join_two_halves()
  call MPI_Group_free(everyone, ierr)
  call finish()
contains
  ! Checks the world ranks of the members of `group`, and frees it.
  subroutine has_members(expected)
    integer, intent(in) :: expected(:)
    integer :: members(size(expected)), mine
    CHECK(group_size(group) == size(expected))
    call MPI_Group_translate_ranks(group, size(expected), span(0, size(expected) - 1), everyone, members, ierr)
    CHECK(all(members == expected))
    call MPI_Group_rank(group, mine, ierr)
    CHECK(mine == merge(findloc(expected, rank, 1) - 1, MPI_UNDEFINED, any(expected == rank)))
    call MPI_Group_free(group, ierr)
    CHECK(group == MPI_GROUP_NULL)
  end subroutine

  ! The same for the communicator `made`, which is null on other ranks.
  subroutine holds_ranks(expected)
    integer, intent(in) :: expected(:)
    CHECK(any(expected == rank) .neqv. made == MPI_COMM_NULL)
    if (made == MPI_COMM_NULL) return
    call MPI_Comm_group(made, group, ierr)
    call has_members(expected)
    call MPI_Comm_free(made, ierr)
    CHECK(made == MPI_COMM_NULL)
  end subroutine

  subroutine groups_have_their_members()
    HANDLE(MPI_Group) :: last
    integer :: likeness
    call MPI_Group_incl(everyone, 1, [ranks - 1], last, ierr)
    call MPI_Group_excl(everyone, 1, [0], group, ierr)
    call has_members(span(1, ranks - 1))
    call MPI_Group_range_incl(everyone, 2, reshape([1, 1, 1, 0, 0, 1], [3, 2]), group, ierr)
    call has_members([1, 0])
    call MPI_Group_range_excl(everyone, 1, reshape([1, ranks - 1, 1], [3, 1]), group, ierr)
    call has_members([0])
    call MPI_Group_intersection(everyone, last, group, ierr)
    call has_members([ranks - 1])
    call MPI_Group_difference(everyone, last, group, ierr)
    call has_members(span(0, ranks - 2))
    call MPI_Group_union(last, everyone, group, ierr)
    call MPI_Group_compare(group, everyone, likeness, ierr)
    CHECK(likeness == MPI_SIMILAR)
    call has_members([ranks - 1, span(0, ranks - 2)])
    call MPI_Group_free(last, ierr)
  end subroutine

  subroutine duplicates_are_congruent()
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Comm), asynchronous :: later(2)
    integer :: likeness
    call MPI_Comm_dup(world, made, ierr)
    call MPI_Comm_compare(world, made, likeness, ierr)
    CHECK(likeness == MPI_CONGRUENT)
    call holds_ranks(span(0, ranks - 1))
    call MPI_Comm_dup_with_info(world, MPI_INFO_NULL, made, ierr)
    call holds_ranks(span(0, ranks - 1))
    call MPI_Comm_idup(world, later(1), request, ierr)
    call await(request)
    made = later(1)
    call holds_ranks(span(0, ranks - 1))
#if MPI_STANDARD >= 40
    call MPI_Comm_idup_with_info(world, MPI_INFO_NULL, later(2), request, ierr)
    call await(request)
    made = later(2)
    call holds_ranks(span(0, ranks - 1))
#endif
    call MPI_Comm_dup(world, made, ierr)
    call MPI_Comm_disconnect(made, ierr)
    CHECK(made == MPI_COMM_NULL)
    made = world
    call MPI_Comm_get_parent(made, ierr)
    CHECK(made == MPI_COMM_NULL)
  end subroutine

  subroutine subsets_have_their_ranks()
    HANDLE(MPI_Group) :: pair
    call MPI_Group_incl(everyone, 2, [1, 0], pair, ierr)
    call MPI_Comm_create(world, pair, made, ierr)
    call holds_ranks([1, 0])
    if (rank < 2) call MPI_Comm_create_group(world, pair, 7, made, ierr)
    call holds_ranks([1, 0])
    call MPI_Comm_split(world, merge(0, MPI_UNDEFINED, rank < 2), -rank, made, ierr)
    call holds_ranks([1, 0])
    call MPI_Comm_split_type(world, merge(MPI_COMM_TYPE_SHARED, MPI_UNDEFINED, rank == 1), 0, MPI_INFO_NULL, made, ierr)
    call holds_ranks([1])
    call MPI_Group_free(pair, ierr)
  end subroutine

  subroutine names_and_hints_stay()
    HANDLE(MPI_Info) :: info
    character(MPI_MAX_OBJECT_NAME) :: name
    ! MPICH's mpi_f08 has C's limit of 128, which counts a terminator.
    integer, parameter :: longest = min(MPI_MAX_OBJECT_NAME, 127)
    integer :: length
    call MPI_Comm_get_name(world, name, length, ierr)
    CHECK(name == 'MPI_COMM_WORLD' .and. length == 14)
    call MPI_Comm_set_name(world, repeat('n', longest), ierr)
    call MPI_Comm_get_name(world, name, length, ierr)
    CHECK(name == repeat('n', longest) .and. length == longest)
    call MPI_Comm_get_info(world, info, ierr)
    CHECK(info /= MPI_INFO_NULL)
    call MPI_Comm_set_info(world, info, ierr)
    call MPI_Info_free(info, ierr)
  end subroutine

  subroutine intercommunicators_join_two_halves()
    HANDLE(MPI_Comm) :: half, bridge
    integer :: remote_size, remote_sum
    logical :: is_inter
    call MPI_Comm_split(world, min(rank, 1), 0, half, ierr)
    call MPI_Intercomm_create(half, 0, world, merge(1, 0, rank == 0), 5, bridge, ierr)
    call MPI_Comm_test_inter(bridge, is_inter, ierr)
    call MPI_Comm_remote_size(bridge, remote_size, ierr)
    CHECK(is_inter .and. remote_size == ranks - size_of(half))
    call MPI_Allreduce(1, remote_sum, 1, MPI_INTEGER, MPI_SUM, bridge, ierr)
    CHECK(remote_sum == remote_size)
    call MPI_Comm_remote_group(bridge, group, ierr)
    call has_members(span(merge(1, 0, rank == 0), merge(ranks - 1, 0, rank == 0)))
    call MPI_Intercomm_merge(bridge, rank == 0, made, ierr)
    call holds_ranks([span(1, ranks - 1), 0])
    call MPI_Comm_free(bridge, ierr)
    call MPI_Comm_free(half, ierr)
  end subroutine
end program
