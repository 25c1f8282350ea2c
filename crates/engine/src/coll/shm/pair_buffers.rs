//! Where long blocks with one reader cross: two buffers for each pair of ranks, which the pair swaps every time.
//!
//! A rank so writes to lines that it has just read, and need not fetch them back from another core. It has finished
//! with one buffer before it publishes the step at which its partner next looks there, so the steps order all accesses.
#![cfg_attr(not(test), forbid(unsafe_code))]

use std::cell::Cell;

use super::STEP_BYTES;
use crate::sys::cache::LINE;

/// Shorter blocks are better off side by side in the staging buffer.
const SHORTEST_BLOCK: usize = 2 << 10;

pub struct PairBuffers {
    rank: usize,
    pub bytes: usize,
    swapped: Cell<bool>,
}

impl PairBuffers {
    pub fn new(rank: usize, ranks: usize) -> Self {
        Self { rank, bytes: STEP_BYTES / ranks / LINE * LINE, swapped: Cell::new(false) }
    }

    #[inline(always)]
    pub fn suit(&self, len: usize) -> bool {
        (SHORTEST_BLOCK..=self.bytes).contains(&len)
    }

    /// Of the two buffers that this rank shares with `partner`, the offset of the one that only it may touch.
    #[inline(always)]
    pub fn held_with(&self, partner: usize) -> usize {
        let (row, column) = if self.swapped.get() { (partner, self.rank) } else { (self.rank, partner) };
        row * STEP_BYTES + column * self.bytes
    }

    /// Every rank calls it after the same step.
    pub fn swap(&self) {
        self.swapped.update(|swapped| !swapped);
    }
}

#[cfg(all(test, loom))]
#[test]
fn loom_only_its_holder_touches_a_pair_buffer() {
    use super::cell::{Header, StepCell};
    use crate::sys::sync::{SharedCell, check};
    type Shared = ([[StepCell; 2]; 2], [SharedCell<u32>; 4]);
    fn play((cells, words): &Shared, rank: usize) {
        let buffers = PairBuffers::new(rank, 2);
        let held = || &words[buffers.held_with(1 - rank) / buffers.bytes];
        for step in 1..=3 {
            let cells = &cells[step as usize % 2];
            // SAFETY: each thread writes its own cells and waits for the other; loom checks every access.
            unsafe {
                held().with_mut(|word| *word = 2 * step + rank as u32);
                cells[rank].publish(step, Header::default(), |_| {});
                while cells[1 - rank].read(step).is_none() {
                    loom::thread::yield_now();
                }
                buffers.swap();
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
