//! Counts what the algorithms do on a described node, where their time cannot be measured.
#![forbid(unsafe_code)]

use std::cell::Cell;

use super::cell::StepCell;
use crate::sys::cache::LINE;
use crate::sys::topology::Location;

/// One process's totals.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// Summed over the operations: the longest chain of ranks, each reading the one before, that ends here.
    pub steps: u64,
    /// The cache lines that it has read from ranks on other sockets.
    pub cross_socket_lines: u64,
}

/// A step that blocks is taken again, so what was last counted is remembered.
#[derive(Default)]
struct Peer {
    on_other_socket: bool,
    cell_step: Cell<u32>,
    payload_step_and_offset: Cell<(u32, usize)>,
}

pub struct Counts {
    totals: &'static Cell<Totals>,
    peers: Vec<Peer>,
    /// The first step of the latest operation, and its longest chain so far.
    chain: Cell<(u32, u32)>,
}

impl Counts {
    pub fn new(totals: &'static Cell<Totals>, own: Location, locations: &[Location]) -> Box<Self> {
        let peers = locations
            .iter()
            .map(|it| Peer { on_other_socket: it.outermost(1) != own.outermost(1), ..Peer::default() })
            .collect();
        Box::new(Self { totals, peers, chain: Cell::default() })
    }

    /// The longest chain so far in the operation that is `index` steps old at `step`.
    #[cold]
    pub fn depth(&self, step: u32, index: usize) -> u32 {
        let (first_step, depth) = self.chain.get();
        if first_step == step - index as u32 { depth } else { 0 }
    }

    #[cold]
    pub fn note_cell(&self, rank: usize, step: u32, index: usize, cell: &StepCell) {
        if self.peers[rank].cell_step.replace(step) != step {
            let before = self.depth(step, index);
            let after = before.max(cell.depth().saturating_add(1));
            self.chain.set((step - index as u32, after));
            self.totals.update(|totals| Totals { steps: totals.steps + u64::from(after - before), ..totals });
            self.note_bytes(rank, LINE);
        }
    }

    #[cold]
    pub fn note_payload(&self, rank: usize, step: u32, offset: usize, len: usize) {
        if self.peers[rank].payload_step_and_offset.replace((step, offset)) != (step, offset) {
            self.note_bytes(rank, len);
        }
    }

    #[cold]
    pub fn note_bytes(&self, rank: usize, len: usize) {
        let lines = if self.peers[rank].on_other_socket { len.div_ceil(LINE) as u64 } else { 0 };
        self.totals
            .update(|totals| Totals { cross_socket_lines: totals.cross_socket_lines + lines, ..totals });
    }
}
