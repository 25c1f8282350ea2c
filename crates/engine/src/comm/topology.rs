//! Virtual topologies. Ranks are never reordered: on shared memory every rank is as near as any other.

use std::rc::Rc;

use super::{Comm, Grid};
use crate::coll::{Kind, Neighbors};
use crate::{Result, ensure};

pub enum Topology {
    Grid(Grid),
    Graph(Graph),
    Distributed(DistributedGraph),
}

/// A whole graph, as `MPI_Graph_create` takes it.
pub struct Graph {
    /// Where each node's edges end.
    pub index: Vec<i32>,
    pub edges: Vec<i32>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    /// `None` is `MPI_PROC_NULL`.
    pub rank: Option<usize>,
    pub weight: i32,
}

/// One rank's edges.
pub struct DistributedGraph {
    pub sources: Vec<Edge>,
    pub destinations: Vec<Edge>,
    pub weighted: bool,
}

impl Graph {
    /// `edges` reads that many of them.
    pub fn new(index: Vec<i32>, edges: impl FnOnce(usize) -> Result<Vec<i32>>) -> Result<Self> {
        let (nodes, mut end) = (index.len(), 0);
        for (node, &next) in index.iter().enumerate() {
            ensure!(next >= end, Arg, "index[{node}] is {next}, but must be at least {end}");
            end = next;
        }
        let edges = edges(end as usize)?;
        for (position, &node) in edges.iter().enumerate() {
            ensure!(
                (0..nodes as i32).contains(&node),
                Arg,
                "edges[{position}] is {node}, but the graph has {nodes} nodes"
            );
        }
        Ok(Self { index, edges })
    }

    pub fn neighbors(&self, node: usize) -> &[i32] {
        let start = node.checked_sub(1).map_or(0, |previous| self.index[previous]);
        &self.edges[start as usize..self.index[node] as usize]
    }
}

impl Topology {
    pub fn neighbors(&self, rank: usize) -> Neighbors {
        let ranks = |edges: &[Edge]| Vec::from_iter(edges.iter().map(|edge| edge.rank));
        let destinations = match self {
            Self::Grid(grid) => {
                let pair = |axis| [-1, 1].map(|step| grid.shift(rank, axis, step));
                (0..grid.dimensions.len()).flat_map(pair).collect()
            }
            Self::Graph(graph) => graph.neighbors(rank).iter().map(|&node| Some(node as usize)).collect(),
            Self::Distributed(graph) => ranks(&graph.destinations),
        };
        let sources = match self {
            Self::Distributed(graph) => ranks(&graph.sources),
            _ => destinations.clone(),
        };
        Neighbors { sources, destinations, opposed_pairs: matches!(self, Self::Grid(_)) }
    }
}

impl Comm {
    /// A communicator of the first `ranks` ranks, with `topology`.
    pub fn with_topology(&self, topology: Topology, ranks: usize) -> Result<Option<Self>> {
        let group = match ranks == self.size() {
            true => self.team.group.clone(),
            false => Rc::new(self.team.group.iter().take(ranks).collect()),
        };
        Ok(self.create(&group)?.map(|comm| Self { topology: Some(Rc::new(topology)), ..comm }))
    }

    pub fn slice_grid(&self, grid: &Grid, kept: &[bool]) -> Option<Self> {
        let (slice, copy) = grid.slice(self.rank(), kept);
        let topology = Some(Rc::new(Topology::Grid(slice)));
        self.split(Some(copy as u32), 0).map(|comm| Self { topology, ..comm })
    }

    /// Collective. Tells both ends of each of the edges, which any rank may name, and returns this rank's.
    pub fn distribute_edges(&self, edges: &[(usize, Edge)], weighted: bool) -> DistributedGraph {
        const OUTGOING: u64 = 1 << 63;
        let mut lists = vec![Vec::new(); self.size()];
        for &(source, Edge { rank, weight }) in edges {
            let Some(destination) = rank else { continue };
            lists[source].push(OUTGOING | (destination as u64) << 32 | weight as u64);
            lists[destination].push((source as u64) << 32 | weight as u64);
        }
        let words = self.engine().block_on(self.coll_op(Kind::Setup).alltoall_lists(lists)).concat();
        let edges = |direction| {
            let chosen = words.iter().filter(move |&word| word & OUTGOING == direction);
            chosen
                .map(|&word| Edge { rank: Some(((word & !OUTGOING) >> 32) as usize), weight: word as i32 })
                .collect()
        };
        DistributedGraph { sources: edges(0), destinations: edges(OUTGOING), weighted }
    }
}
