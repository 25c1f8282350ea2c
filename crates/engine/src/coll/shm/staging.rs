//! A rank's private books on its cells and its staging buffer: what is still being read, and by whom.
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use crate::sys::cache::LINE;

/// How many steps a rank can be ahead of its readers.
pub const CELLS: usize = 32;

/// The longest payload. Half of this makes a long Allreduce of 8 ranks on 2 cores an eighth slower.
pub const STEP_BYTES: usize = 256 << 10;
pub const STAGING_BYTES: usize = 3 * STEP_BYTES;

/// Shorter payloads go round in less of the buffer, and so touch fewer pages and stay in cache.
const SHORTEST_LAP: usize = 32 << 10;
const PAYLOADS_PER_LAP: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readers {
    #[expect(dead_code, reason = "no algorithm has just one reader")]
    One(usize),
    All,
}

#[derive(Clone, Copy)]
pub struct Published {
    pub step: u32,
    pub readers: Readers,
    /// Counts all laps, each as a whole buffer.
    position: u64,
}

#[derive(Default)]
pub struct StagingRing {
    /// Oldest first.
    unread: VecDeque<Published>,
    head: u64,
}

impl StagingRing {
    /// Finds a place for the `len` bytes of a step, and returns its offset. It is free once nothing is in the way.
    #[inline(always)]
    pub fn place(&mut self, step: u32, readers: Readers, len: usize) -> usize {
        let (len, mut offset) = (len.next_multiple_of(LINE), 0);
        if len > 0 {
            offset = (self.head % STAGING_BYTES as u64) as usize;
            if offset + len > (PAYLOADS_PER_LAP * len).clamp(SHORTEST_LAP, STAGING_BYTES) {
                (self.head, offset) = (self.head + (STAGING_BYTES - offset) as u64, 0);
            }
        }
        self.unread.push_back(Published { step, readers, position: self.head });
        self.head += len as u64;
        offset
    }

    /// The oldest step, if `step` needs its cell or its bytes.
    #[inline(always)]
    pub fn in_the_way(&self, step: u32) -> Option<Published> {
        let overlaps =
            |old: &Published| old.step != step && old.position + (STAGING_BYTES as u64) < self.head;
        self.unread.front().copied().filter(|old| step - old.step >= CELLS as u32 || overlaps(old))
    }

    #[inline(always)]
    pub fn release_oldest(&mut self) {
        self.unread.pop_front();
    }
}

#[cfg(all(test, not(loom)))]
proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn unreleased_steps_share_no_cell_and_no_byte(
        steps in proptest::collection::vec((1..4u32, 0..=STEP_BYTES, 0..20u32), 0..200),
    ) {
        let (mut staging, mut live, mut step) = (StagingRing::default(), VecDeque::new(), 0);
        for (skipped, len, shift) in steps {
            step += skipped;
            let (len, offset) = (len >> shift, staging.place(step, Readers::All, len >> shift));
            while let Some(old) = staging.in_the_way(step) {
                staging.release_oldest();
                proptest::prop_assert_eq!(live.pop_front().map(|(step, _, _)| step), Some(old.step));
            }
            proptest::prop_assert!(offset + len <= STAGING_BYTES);
            for &(other, start, end) in &live {
                proptest::prop_assert_ne!(other % CELLS as u32, step % CELLS as u32);
                proptest::prop_assert!(offset.max(start) >= (offset + len).min(end));
            }
            live.push_back((step, offset, offset + len));
        }
    }
}
