//! Virtual topologies.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Cart_coords(
    mpi: &Mpi,
    comm: &CommObject,
    rank: Rank,
    maxdims: Int,
    coords: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Cart_create(
    mpi: &Mpi,
    comm_old: &CommObject,
    ndims: Int,
    dims: Array<Int>,
    periods: Array<bool>,
    reorder: bool,
    comm_cart: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Cart_get(
    mpi: &Mpi,
    comm: &CommObject,
    maxdims: Int,
    dims: OutArray<Int>,
    periods: OutArray<bool>,
    coords: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Cart_map(
    mpi: &Mpi,
    comm: &CommObject,
    ndims: Int,
    dims: Array<Int>,
    periods: Array<bool>,
    newrank: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Cart_rank(mpi: &Mpi, comm: &CommObject, coords: Array<Int>, rank: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Cart_shift(
    mpi: &Mpi,
    comm: &CommObject,
    direction: Int,
    disp: Int,
    rank_source: Out<Int>,
    rank_dest: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Cart_sub(
    mpi: &Mpi,
    comm: &CommObject,
    remain_dims: Array<bool>,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Cartdim_get(mpi: &Mpi, comm: &CommObject, ndims: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Dims_create(mpi: &Mpi, nnodes: Int, ndims: Int, dims: InOutArray<Int>) -> Result {
    unsupported()
}

pub fn MPI_Dist_graph_create(
    mpi: &Mpi,
    comm_old: &CommObject,
    n: Int,
    sources: Array<Int>,
    degrees: Array<Int>,
    destinations: Array<Int>,
    weights: Array<Weight>,
    info: Option<&Info>,
    reorder: bool,
    comm_dist_graph: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Dist_graph_create_adjacent(
    mpi: &Mpi,
    comm_old: &CommObject,
    indegree: Int,
    sources: Array<Int>,
    sourceweights: Array<Weight>,
    outdegree: Int,
    destinations: Array<Int>,
    destweights: Array<Weight>,
    info: Option<&Info>,
    reorder: bool,
    comm_dist_graph: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Dist_graph_neighbors(
    mpi: &Mpi,
    comm: &CommObject,
    maxindegree: Int,
    sources: OutArray<Int>,
    sourceweights: OutArray<Weight>,
    maxoutdegree: Int,
    destinations: OutArray<Int>,
    destweights: OutArray<Weight>,
) -> Result {
    unsupported()
}

pub fn MPI_Dist_graph_neighbors_count(
    mpi: &Mpi,
    comm: &CommObject,
    indegree: Out<Int>,
    outdegree: Out<Int>,
    weighted: Out<bool>,
) -> Result {
    unsupported()
}

pub fn MPI_Graph_create(
    mpi: &Mpi,
    comm_old: &CommObject,
    nnodes: Int,
    index: Array<Int>,
    edges: Array<Int>,
    reorder: bool,
    comm_graph: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Graph_get(
    mpi: &Mpi,
    comm: &CommObject,
    maxindex: Int,
    maxedges: Int,
    index: OutArray<Int>,
    edges: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Graph_map(
    mpi: &Mpi,
    comm: &CommObject,
    nnodes: Int,
    index: Array<Int>,
    edges: Array<Int>,
    newrank: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Graph_neighbors(
    mpi: &Mpi,
    comm: &CommObject,
    rank: Rank,
    maxneighbors: Int,
    neighbors: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Graph_neighbors_count(mpi: &Mpi, comm: &CommObject, rank: Rank, nneighbors: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Graphdims_get(mpi: &Mpi, comm: &CommObject, nnodes: Out<Int>, nedges: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Topo_test(mpi: &Mpi, comm: &CommObject, status: Out<Int>) -> Result {
    unsupported()
}
