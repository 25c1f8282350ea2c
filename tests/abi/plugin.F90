! A plugin for plugin_host.c, which counts the sentinels that the library takes for data.
function mistakes() bind(c)
  use, intrinsic :: iso_c_binding, only: c_int
#if defined MPI_F08
  use mpi_f08
  implicit none
  type(MPI_Datatype) :: absolute
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: graph
#define TAG(status) status%MPI_TAG
#define FIRST_TAG(statuses) statuses(1)%MPI_TAG
#else
#if defined MPIF_H
  implicit none
  include 'mpif.h'
#else
  use mpi
  implicit none
#endif
  integer :: absolute, requests(2), graph
#define TAG(status) status(MPI_TAG)
#define FIRST_TAG(statuses) statuses(MPI_TAG, 1)
#endif
  integer(c_int) :: mistakes
  integer, volatile :: total, got
  ! Static data beside the sentinels, which is none of them.
  integer, save :: kept = 5
  integer :: ranks, sources, destinations, ierror
  integer(MPI_ADDRESS_KIND) :: address(1)
  logical :: weighted

  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  total = 21
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
  call MPI_Allreduce(kept, got, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
  mistakes = count([total /= 21 * ranks, got /= 5 * ranks])

  call MPI_Get_address(total, address(1), ierror)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, ierror)
  call MPI_Type_commit(absolute, ierror)
  call MPI_Sendrecv(MPI_BOTTOM, 1, absolute, 0, 7, got, 1, MPI_INTEGER, 0, 7, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
  call MPI_Type_free(absolute, ierror)
  if (got /= total) mistakes = mistakes + 1

#ifndef NO_STATUSES
  call MPI_Irecv(got, 1, MPI_INTEGER, 0, 8, MPI_COMM_SELF, requests(1), ierror)
  call MPI_Isend(kept, 1, MPI_INTEGER, 0, 8, MPI_COMM_SELF, requests(2), ierror)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  mistakes = mistakes + count([TAG(MPI_STATUS_IGNORE) == 7, FIRST_TAG(MPI_STATUSES_IGNORE) == 8])
#endif

  call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, [0], MPI_UNWEIGHTED, 1, [0], MPI_UNWEIGHTED, &
                                      MPI_INFO_NULL, .false., graph, ierror)
  call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
  call MPI_Comm_free(graph, ierror)
  if (weighted) mistakes = mistakes + 1
end function
