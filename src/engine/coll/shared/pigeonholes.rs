//! Where long blocks with one reader cross: two holes for each pair of ranks, which the pair swaps every time.
//!
//! A rank so writes to lines that it has just read, and need not fetch them back from another core. It has finished
//! with one hole before it shows the step at which its partner next looks there, so the steps order all accesses.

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

#[cfg(all(test, loom))]
#[test]
fn loom_only_its_holder_touches_a_hole() {
    use super::place::Place;
    use crate::sys::sync::{SharedCell, check};
    type Shared = ([Place; 2], [SharedCell<u32>; 4]);
    fn play((places, cells): &Shared, rank: usize) {
        let holes = Pigeonholes::new(Address::NULL, rank, 2);
        let held = || &cells[holes.held_with(1 - rank).value() / holes.hole_bytes];
        for step in 1..=3 {
            // SAFETY: each thread owns one place and waits for the other; loom checks the cells.
            unsafe {
                held().with_mut(|word| *word = 2 * step + rank as u32);
                places[rank].show(step, 0, |_| {});
                while places[1 - rank].look(step).is_none() {
                    loom::thread::yield_now();
                }
                holes.swap();
                assert_eq!(held().with(|word| *word), 2 * step + 1 - rank as u32);
            }
        }
    }
    check(|| {
        let shared = std::sync::Arc::new(Shared::default());
        let theirs = shared.clone();
        let other = loom::thread::spawn(move || play(&theirs, 1));
        play(&shared, 0);
        other.join().unwrap();
    });
}
