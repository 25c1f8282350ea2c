//! Graph and distributed-graph topologies.

use fastbox_engine::comm::{DistributedGraph, Edge, Graph, Topology};

use crate::c::prelude::*;

impl CommObject {
    fn graph(&self) -> Result<&Graph> {
        match self.topology()? {
            Topology::Graph(graph) => Ok(graph),
            _ => Err(failure!(Topology, "the topology of {} is not a graph", self.title())),
        }
    }

    fn distributed_graph(&self) -> Result<&DistributedGraph> {
        match self.topology()? {
            Topology::Distributed(graph) => Ok(graph),
            _ => Err(failure!(Topology, "the topology of {} is not a distributed graph", self.title())),
        }
    }

    fn new_graph(&self, nnodes: Int, index: Array<Int>, edges: Array<Int>) -> Result<Graph> {
        let (nodes, ranks) = (nnodes.non_negative(Class::Arg)?, self.intra()?.size());
        ensure!(nodes <= ranks, Arg, "nnodes is {nodes}, but {} has only {ranks} ranks", self.title());
        Ok(Graph::new(index.to_vec(nodes)?, |count| Ok(edges.to_vec(count)?))?)
    }

    fn neighbors_of(&self, rank: Rank) -> Result<&[i32]> {
        Ok(self.graph()?.neighbors(self.member(rank.get(), rank.name(), Class::Rank)?))
    }

    fn edges(&self, count: usize, ranks: Array<Int>, weights: Array<Weight>) -> Result<Vec<Edge>> {
        ensure!(
            count == 0 || !weights.is_weights_empty(),
            Arg,
            "{} is MPI_WEIGHTS_EMPTY, but there are edges",
            weights.name()
        );
        let weights = (!weights.is_unweighted()).then(|| weights.first(count)).transpose()?;
        let edge = |(position, rank): (usize, Int)| {
            let weight =
                weights.as_ref().map_or(Ok(1), |all| all.at(position).item().non_negative(Class::Arg))?;
            let exists = rank.get() != abi::MPI_PROC_NULL;
            let rank = exists.then(|| self.member(rank.get(), rank.name(), Class::Rank)).transpose()?;
            Ok(Edge { rank, weight: weight as i32 })
        };
        ranks.items(count)?.enumerate().map(edge).collect()
    }
}

/// Stores as many of `values` as `room` allows.
fn fill<E: Element>(
    array: OutArray<E>,
    room: Int,
    values: impl ExactSizeIterator<Item = E::Value>,
) -> Result {
    array.fill(values.take(room.non_negative(Class::Arg)?))
}

pub fn MPI_Graph_create(
    mpi: &Mpi,
    comm_old: &CommObject,
    nnodes: Int,
    index: Array<Int>,
    edges: Array<Int>,
    _reorder: bool,
    comm_graph: Out<CommObject>,
) -> Result {
    let graph = comm_old.new_graph(nnodes, index, edges)?;
    let nodes = graph.index.len();
    comm_graph.give_child(mpi, comm_old, comm_old.comm.with_topology(Topology::Graph(graph), nodes)?)
}

pub fn MPI_Graph_map(
    _mpi: &Mpi,
    comm: &CommObject,
    nnodes: Int,
    index: Array<Int>,
    edges: Array<Int>,
    newrank: Out<Int>,
) -> Result {
    newrank.set(comm.place_among(comm.new_graph(nnodes, index, edges)?.index.len()));
    Ok(())
}

pub fn MPI_Graphdims_get(_mpi: &Mpi, comm: &CommObject, nnodes: Out<Int>, nedges: Out<Int>) -> Result {
    let graph = comm.graph()?;
    nnodes.set(graph.index.len() as i32);
    nedges.set(graph.edges.len() as i32);
    Ok(())
}

pub fn MPI_Graph_get(
    _mpi: &Mpi,
    comm: &CommObject,
    maxindex: Int,
    maxedges: Int,
    index: OutArray<Int>,
    edges: OutArray<Int>,
) -> Result {
    let graph = comm.graph()?;
    fill(index, maxindex, graph.index.iter().copied())?;
    fill(edges, maxedges, graph.edges.iter().copied())
}

pub fn MPI_Graph_neighbors_count(_mpi: &Mpi, comm: &CommObject, rank: Rank, nneighbors: Out<Int>) -> Result {
    nneighbors.set(comm.neighbors_of(rank)?.len() as i32);
    Ok(())
}

pub fn MPI_Graph_neighbors(
    _mpi: &Mpi,
    comm: &CommObject,
    rank: Rank,
    maxneighbors: Int,
    neighbors: OutArray<Int>,
) -> Result {
    fill(neighbors, maxneighbors, comm.neighbors_of(rank)?.iter().copied())
}

fn give_graph(
    mpi: &Mpi,
    parent: &CommObject,
    graph: DistributedGraph,
    info: Option<&Info>,
    out: Out<CommObject>,
) -> Result {
    let child = parent.comm.with_topology(Topology::Distributed(graph), parent.comm.size())?;
    out.give(mpi, child.map(|child| parent.child(child)).inspect(|child| child.take_hints(info)))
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
    _reorder: bool,
    comm_dist_graph: Out<CommObject>,
) -> Result {
    comm_old.intra()?;
    let graph = DistributedGraph {
        sources: comm_old.edges(indegree.non_negative(Class::Arg)?, sources, sourceweights)?,
        destinations: comm_old.edges(outdegree.non_negative(Class::Arg)?, destinations, destweights)?,
        weighted: !sourceweights.is_unweighted() && !destweights.is_unweighted(),
    };
    give_graph(mpi, comm_old, graph, info, comm_dist_graph)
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
    _reorder: bool,
    comm_dist_graph: Out<CommObject>,
) -> Result {
    let (comm, n, mut tails) = (comm_old.intra()?, n.non_negative(Class::Arg)?, Vec::new());
    for (source, degree) in sources.items(n)?.zip(degrees.items(n)?) {
        let source = comm_old.member(source.get(), source.name(), Class::Rank)?;
        tails.extend(std::iter::repeat_n(source, degree.non_negative(Class::Arg)?));
    }
    let heads = comm_old.edges(tails.len(), destinations, weights)?;
    ensure!(
        heads.iter().all(|head| head.rank.is_some()),
        Rank,
        "destinations holds MPI_PROC_NULL, which only MPI_Dist_graph_create_adjacent takes"
    );
    let graph =
        comm.distribute_edges(&Vec::from_iter(tails.into_iter().zip(heads)), !weights.is_unweighted());
    give_graph(mpi, comm_old, graph, info, comm_dist_graph)
}

pub fn MPI_Dist_graph_neighbors_count(
    _mpi: &Mpi,
    comm: &CommObject,
    indegree: Out<Int>,
    outdegree: Out<Int>,
    weighted: Out<bool>,
) -> Result {
    let graph = comm.distributed_graph()?;
    indegree.set(graph.sources.len() as i32);
    outdegree.set(graph.destinations.len() as i32);
    weighted.set(graph.weighted);
    Ok(())
}

pub fn MPI_Dist_graph_neighbors(
    _mpi: &Mpi,
    comm: &CommObject,
    maxindegree: Int,
    sources: OutArray<Int>,
    sourceweights: OutArray<Weight>,
    maxoutdegree: Int,
    destinations: OutArray<Int>,
    destweights: OutArray<Weight>,
) -> Result {
    let graph = comm.distributed_graph()?;
    let list = |edges: &[Edge], room, ranks, weights: OutArray<Weight>| {
        fill(ranks, room, edges.iter().map(|edge| edge.rank.map_or(abi::MPI_PROC_NULL, |rank| rank as i32)))?;
        let wanted = graph.weighted && !weights.is_unweighted() && !weights.is_weights_empty();
        if wanted { fill(weights, room, edges.iter().map(|edge| edge.weight)) } else { Ok(()) }
    };
    list(&graph.sources, maxindegree, sources, sourceweights)?;
    list(&graph.destinations, maxoutdegree, destinations, destweights)
}
