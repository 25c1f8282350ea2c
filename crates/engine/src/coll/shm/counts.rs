//! Counts what the algorithms do on a described node, where their time cannot be measured.
#![forbid(unsafe_code)]

use std::cell::Cell;

use super::cell::StepCell;
use crate::sys::cache::LINE;
use crate::sys::topology::Location;

/// One process's totals.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// The longest chain of ranks, each reading the one before, that ends here.
    pub steps: u32,
    /// The cache lines that it has read from ranks on other sockets.
    pub cross_socket_lines: u64,
}

pub struct Counts {
    totals: &'static Cell<Totals>,
    /// By rank: whether it is on another socket, and the last step at which its cell was counted.
    peers: Vec<(bool, Cell<u32>)>,
}

impl Counts {
    pub fn new(totals: &'static Cell<Totals>, own: Location, locations: &[Location]) -> Box<Self> {
        let peers = locations.iter().map(|it| (it.outermost(1) != own.outermost(1), Cell::new(0))).collect();
        Box::new(Self { totals, peers })
    }

    #[cold]
    pub fn depth(&self) -> u32 {
        self.totals.get().steps
    }

    #[cold]
    pub fn note_cell(&self, rank: usize, step: u32, cell: &StepCell) {
        if self.peers[rank].1.replace(step) != step {
            self.totals.update(|totals| Totals {
                steps: totals.steps.max(cell.depth().saturating_add(1)),
                ..totals
            });
            self.note_payload(rank, LINE);
        }
    }

    #[cold]
    pub fn note_payload(&self, rank: usize, len: usize) {
        let lines = if self.peers[rank].0 { len.div_ceil(LINE) as u64 } else { 0 };
        self.totals
            .update(|totals| Totals { cross_socket_lines: totals.cross_socket_lines + lines, ..totals });
    }
}
