//! Where long blocks with one reader cross: two holes for each pair of ranks, which the pair swaps every time.
//!
//! A rank so writes to lines that it has just read, and need not fetch them back from another core. It has finished
//! with one hole before it shows the step at which its partner next looks there, so the steps order all accesses.
#![forbid(unsafe_code)]

use std::cell::Cell;

use super::board::TRAY_BYTES;
use crate::sys::{Address, cache};

/// Shorter blocks are better off side by side in a tray.
const SHORTEST_BLOCK: usize = 4 << 10;

pub struct Pigeonholes {
    /// A row of [`TRAY_BYTES`] for each rank.
    start: Address,
    rank: usize,
    pub hole_bytes: usize,
    swapped: Cell<bool>,
}

impl Pigeonholes {
    pub fn new(start: Address, rank: usize, ranks: usize) -> Self {
        Self {
            start,
            rank,
            hole_bytes: TRAY_BYTES / ranks / cache::LINE * cache::LINE,
            swapped: Cell::new(false),
        }
    }

    pub fn suit(&self, len: usize) -> bool {
        (SHORTEST_BLOCK..=self.hole_bytes).contains(&len)
    }

    /// The hole that only this rank may touch, of the two that it shares with `partner`.
    pub fn held_with(&self, partner: usize) -> Address {
        let (row, column) = if self.swapped.get() { (partner, self.rank) } else { (self.rank, partner) };
        self.start.plus(row * TRAY_BYTES + column * self.hole_bytes)
    }

    /// Every rank calls it after the same step.
    pub fn swap(&self) {
        self.swapped.update(|swapped| !swapped);
    }
}
