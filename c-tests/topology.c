/* ranks: 7 */
/* Cartesian, graph and distributed-graph topologies report the structure they were given. */
#include "members.h"

static int topology_of(MPI_Comm comm)
{
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

/* A topology survives duplication, so the tests question a copy. */
static MPI_Comm replaced_by_copy(MPI_Comm comm)
{
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_free(&comm);
    return copy;
}

static void dimensions_are_balanced_and_descending(void)
{
    static const int cases[][7] = {
        {1, 0, 0, 0, 1, 1, 1},  {7, 0, 0, 0, 7, 1, 1},  {12, 0, 0, 0, 3, 2, 2},  {6, 0, 3, 0, 2, 3, 1},
        {72, 0, 0, 1, 9, 8, 1}, {64, 0, 0, 0, 4, 4, 4}, {210, 0, 0, 0, 7, 6, 5}, {30, 2, 3, 5, 2, 3, 5},
        {5040, 0, 0, 0, 21, 16, 15},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        int dims[] = {cases[i][1], cases[i][2], cases[i][3]};
        name_case("%d nodes", cases[i][0]);
        MPI_Dims_create(cases[i][0], 3, dims);
        CHECK_ARRAY(dims, cases[i][4], cases[i][5], cases[i][6]);
    }
}

static void check_subgrids(MPI_Comm grid, int row, int column)
{
    const char *const rows[] = {"012", "345"}, *const columns[] = {"03", "14", "25"};
    int dims, periodic, coordinate;
    MPI_Comm part;
    MPI_Cart_sub(grid, INTS(0, 1), &part);
    MPI_Cart_get(part, 1, &dims, &periodic, &coordinate);
    CHECK(dims == 3 && periodic && coordinate == column);
    check_and_free(part, rows[row], NULL);
    MPI_Cart_sub(grid, INTS(1, 0), &part);
    check_and_free(part, columns[column], NULL);
    MPI_Cart_sub(grid, INTS(0, 0), &part);
    MPI_Cartdim_get(part, &dims);
    CHECK(dims == 0 && size_of(part) == 1);
    MPI_Comm_free(&part);
}

static void a_grid_is_row_major_and_wraps_where_periodic(void)
{
    int row = world_rank / 3, column = world_rank % 3, dims[2], periods[2], coordinates[2], rank, ends[2];
    MPI_Comm grid;
    CHECK_EQ(topology_of(MPI_COMM_WORLD), MPI_UNDEFINED);
    MPI_Cart_map(MPI_COMM_WORLD, 2, INTS(2, 3), INTS(0, 1), &rank);
    CHECK_EQ(rank, world_rank < 6 ? world_rank : MPI_UNDEFINED);
    MPI_Cart_create(MPI_COMM_WORLD, 2, INTS(2, 3), INTS(0, 1), 0, &grid);
    if (grid != MPI_COMM_NULL) {
        grid = replaced_by_copy(grid);
        CHECK_EQ(topology_of(grid), MPI_CART);
        MPI_Cartdim_get(grid, dims);
        CHECK_EQ(dims[0], 2);
        MPI_Cart_get(grid, 2, dims, periods, coordinates);
        CHECK_ARRAY(dims, 2, 3);
        CHECK_ARRAY(periods, 0, 1);
        CHECK_ARRAY(coordinates, row, column);
        MPI_Cart_coords(grid, 5, 2, coordinates);
        CHECK_ARRAY(coordinates, 1, 2);
        MPI_Cart_rank(grid, INTS(1, -5), &rank);
        CHECK_EQ(rank, 4);
        MPI_Cart_shift(grid, 0, 1, &ends[0], &ends[1]);
        CHECK_ARRAY(ends, row ? column : MPI_PROC_NULL, row ? MPI_PROC_NULL : 3 + column);
        MPI_Cart_shift(grid, 1, -4, &ends[0], &ends[1]);
        CHECK_ARRAY(ends, 3 * row + (column + 1) % 3, 3 * row + (column + 2) % 3);
        check_subgrids(grid, row, column);
    }
    check_and_free(grid, "012345", NULL);
}

static void a_graph_keeps_its_edges_in_order(void)
{
    int index[4], edges[6], sizes[2], count, rank;
    MPI_Comm graph;
    MPI_Graph_map(MPI_COMM_WORLD, 4, INTS(2, 3, 4, 6), INTS(3, 1, 0, 3, 0, 2), &rank);
    CHECK_EQ(rank, world_rank < 4 ? world_rank : MPI_UNDEFINED);
    MPI_Graph_create(MPI_COMM_WORLD, 4, INTS(2, 3, 4, 6), INTS(3, 1, 0, 3, 0, 2), 0, &graph);
    if (graph != MPI_COMM_NULL) {
        graph = replaced_by_copy(graph);
        CHECK_EQ(topology_of(graph), MPI_GRAPH);
        MPI_Graphdims_get(graph, &sizes[0], &sizes[1]);
        CHECK_ARRAY(sizes, 4, 6);
        MPI_Graph_get(graph, 4, 6, index, edges);
        CHECK_ARRAY(index, 2, 3, 4, 6);
        CHECK_ARRAY(edges, 3, 1, 0, 3, 0, 2);
        MPI_Graph_neighbors_count(graph, 3, &count);
        CHECK_EQ(count, 2);
        MPI_Graph_neighbors(graph, 3, 2, edges);
        CHECK_ARRAY(edges, 0, 2);
    }
    check_and_free(graph, "0123", NULL);
}

static void check_degrees(MPI_Comm graph, int in, int out, int weighted)
{
    int answer[3];
    CHECK_EQ(topology_of(graph), MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(graph, &answer[0], &answer[1], &answer[2]);
    CHECK_ARRAY(answer, in, out, weighted);
}

/* MPI_UNWEIGHTED and MPI_WEIGHTS_EMPTY point at nothing, which compilers object to when they can see it. */
static int *hidden(int *volatile pointer) { return pointer; }

static void adjacent_edges_keep_their_order(void)
{
    int sources[2], destinations[2];
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, INTS(previous_rank(), world_rank),
                                   hidden(MPI_UNWEIGHTED), 2, INTS(world_rank, next_rank()),
                                   hidden(MPI_UNWEIGHTED), MPI_INFO_NULL, 0, &graph);
    graph = replaced_by_copy(graph);
    check_degrees(graph, 2, 2, 0);
    MPI_Dist_graph_neighbors(graph, 2, sources, hidden(MPI_UNWEIGHTED), 2, destinations,
                             hidden(MPI_UNWEIGHTED));
    CHECK_ARRAY(sources, previous_rank(), world_rank);
    CHECK_ARRAY(destinations, world_rank, next_rank());
    check_and_free(graph, "0123456", NULL);
}

/* Every rank but 0 declares an edge of the ring that is not its own, and rank 0 nothing. */
static void edges_may_be_declared_by_any_rank(void)
{
    int from = next_rank(), to = (from + 1) % world_size, source, destination, in_weight, out_weight;
    int in = world_rank != 2, out = world_rank != 1;
    MPI_Comm graph;
    MPI_Dist_graph_create(MPI_COMM_WORLD, world_rank > 0, &from, INTS(1), &to,
                          world_rank ? INTS(10 + from) : hidden(MPI_WEIGHTS_EMPTY), MPI_INFO_NULL, 0, &graph);
    check_degrees(graph, in, out, 1);
    MPI_Dist_graph_neighbors(graph, in, &source, &in_weight, out, &destination, &out_weight);
    CHECK(!in || (source == previous_rank() && in_weight == 10 + source));
    CHECK(!out || (destination == next_rank() && out_weight == 10 + world_rank));
    check_and_free(graph, "0123456", NULL);
}

int main(void)
{
    start();
    RUN(dimensions_are_balanced_and_descending);
    RUN(a_grid_is_row_major_and_wraps_where_periodic);
    RUN(a_graph_keeps_its_edges_in_order);
    RUN(adjacent_edges_keep_their_order);
    RUN(edges_may_be_declared_by_any_rank);
    return finish();
}
