! ranks: 3 5
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! Cartesian, graph and distributed-graph topologies, and collectives among their neighbours.
#include "support/harness.h"
program topologies
  use harness
  implicit none
  HANDLE(MPI_Comm) :: made
  integer, asynchronous :: mine(2), got(2)

  call start()
  mine = 100 * rank + [0, 1]
  call grids_keep_their_shape()
  call graphs_keep_their_edges()
  call distributed_graphs_keep_their_weights()
  call finish()
contains
  subroutine got_is(expected)
    integer, intent(in) :: expected(:)
    CHECK(all(got(:size(expected)) == expected))
    got = -1
  end subroutine

  ! On `made`, of this kind, element `slots` of the data of `sources` arrives. Frees `made`.
  subroutine neighbours_exchange(expected_kind, sources, slots)
    integer, intent(in) :: expected_kind, sources(:), slots(:)
    integer(ck) :: ones(2) = 1
    integer(dk) :: offsets(2) = [0, 1]
    integer(ak) :: byte_offsets(2) = [0, integer_bytes]
    HANDLE(MPI_Datatype) :: types(2)
    HANDLE(MPI_Request) :: request
    integer :: kind
    call MPI_Topo_test(made, kind, ierr)
    CHECK(kind == expected_kind)
    types = MPI_INTEGER
#define CASES "neighbour_cases.h"
#include "support/each_form.h"
    call MPI_Comm_free(made, ierr)
  end subroutine

  subroutine grids_keep_their_shape()
    HANDLE(MPI_Comm) :: grid
    integer :: dims(2), coords(2), found, source, dest
    logical :: periods(2)
    dims = [0, 1]
    call MPI_Dims_create(ranks, 2, dims, ierr)
    CHECK(all(dims == [ranks, 1]))
    call MPI_Cart_map(world, 2, dims, [.true., .false.], found, ierr)
    CHECK(found >= 0 .and. found < ranks)
    call MPI_Cart_create(world, 2, dims, [.true., .false.], .false., grid, ierr)
    call MPI_Cartdim_get(grid, found, ierr)
    CHECK(found == 2)
    call MPI_Cart_get(grid, 2, dims, periods, coords, ierr)
    CHECK(periods(1) .and. .not. periods(2) .and. all(coords == [rank, 0]))
    call MPI_Cart_coords(grid, next, 2, coords, ierr)
    call MPI_Cart_rank(grid, [rank - 1, 0], found, ierr)
    CHECK(all(coords == [next, 0]) .and. found == previous)
    call MPI_Cart_shift(grid, 1, 1, source, dest, ierr)
    CHECK(source == MPI_PROC_NULL .and. dest == MPI_PROC_NULL)
    call MPI_Cart_sub(grid, [.true., .false.], made, ierr)
    call neighbours_exchange(MPI_CART, [previous, next], [1, 0])
    call MPI_Comm_free(grid, ierr)
  end subroutine

  subroutine graphs_keep_their_edges()
    integer :: ends(ranks), edges(2 * ranks), ends_back(ranks), edges_back(2 * ranks), nodes, found, node
    ends = 2 * span(1, ranks)
    edges = [(modulo([node - 1, node + 1], ranks), node = 0, ranks - 1)]
    call MPI_Graph_map(world, ranks, ends, edges, found, ierr)
    CHECK(found >= 0 .and. found < ranks)
    call MPI_Graph_create(world, ranks, ends, edges, .false., made, ierr)
    call MPI_Graphdims_get(made, nodes, found, ierr)
    CHECK(nodes == ranks .and. found == 2 * ranks)
    call MPI_Graph_get(made, nodes, found, ends_back, edges_back, ierr)
    CHECK(all(ends_back == ends) .and. all(edges_back == edges))
    call MPI_Graph_neighbors_count(made, rank, found, ierr)
    call MPI_Graph_neighbors(made, rank, 2, edges_back, ierr)
    CHECK(found == 2 .and. all(edges_back(:2) == [previous, next]))
    call neighbours_exchange(MPI_GRAPH, [previous, next], [1, 0])
  end subroutine

  subroutine distributed_graphs_keep_their_weights()
    integer :: incoming, outgoing, sources(1), dests(1), source_weights(1), dest_weights(1)
    logical :: weighted
    call MPI_Dist_graph_create(world, 1, [rank], [1], [next], [10 + rank], MPI_INFO_NULL, .false., made, ierr)
    call MPI_Dist_graph_neighbors_count(made, incoming, outgoing, weighted, ierr)
    CHECK(incoming == 1 .and. outgoing == 1 .and. weighted)
    call MPI_Dist_graph_neighbors(made, 1, sources, source_weights, 1, dests, dest_weights, ierr)
    CHECK(all([sources, source_weights, dests, dest_weights] == [previous, 10 + previous, next, 10 + rank]))
    call neighbours_exchange(MPI_DIST_GRAPH, [previous], [0])

    ! Rank 0 sends to rank 1, so in- and out-degrees differ.
    incoming = merge(1, 0, rank == 1)
    outgoing = merge(1, 0, rank == 0)
    call MPI_Dist_graph_create_adjacent(world, incoming, [0], MPI_UNWEIGHTED, outgoing, [1], MPI_UNWEIGHTED, &
                                        MPI_INFO_NULL, .false., made, ierr)
    call MPI_Dist_graph_neighbors_count(made, incoming, outgoing, weighted, ierr)
    CHECK(.not. weighted)
    call neighbours_exchange(MPI_DIST_GRAPH, spread(0, 1, incoming), spread(0, 1, incoming))

    call MPI_Dist_graph_create_adjacent(world, 0, [0], MPI_WEIGHTS_EMPTY, 0, [0], MPI_WEIGHTS_EMPTY, &
                                        MPI_INFO_NULL, .false., made, ierr)
    call MPI_Dist_graph_neighbors_count(made, incoming, outgoing, weighted, ierr)
    CHECK(weighted .and. incoming == 0 .and. outgoing == 0)
    call MPI_Comm_free(made, ierr)
  end subroutine
end program
