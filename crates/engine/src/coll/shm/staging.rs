//! A rank's private books on its staging buffer: what is still being read, and by whom.
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use crate::sys::cache::LINE;

/// The longest payload. Half of this makes a long Allreduce of 8 ranks on 2 cores an eighth slower.
pub const STEP_BYTES: usize = 256 << 10;
pub const STAGING_BYTES: usize = 3 * STEP_BYTES;

/// Shorter payloads go round in less of the buffer, and so touch fewer pages. With 16 to a lap, a writer meets lines
/// that are still in their reader's cache, and a Reduce of 128 KiB is a seventh slower.
const SHORTEST_LAP: usize = 32 << 10;
const PAYLOADS_PER_LAP: usize = 64;

#[derive(Clone, Copy, Default)]
pub enum Readers {
    One(u32),
    /// In the hierarchy's tree.
    Neighbors,
    /// At this level of a reduction that is split into shares.
    Counterparts(u32),
    /// At any level of such a reduction.
    AllCounterparts,
    #[default]
    All,
}

#[derive(Clone, Copy, Default)]
pub struct Published {
    pub step: u32,
    pub readers: Readers,
}

#[derive(Default)]
pub struct StagingRing {
    /// Oldest first, each with its position. That counts all laps, each as a whole buffer.
    unread: VecDeque<(Published, u64)>,
    head: u64,
}

impl StagingRing {
    /// The offset for `len` bytes, unless a payload is in the way for which `is_read` is false.
    pub fn place(
        &mut self,
        new: Published,
        len: usize,
        is_read: impl Fn(Published) -> bool,
    ) -> Option<usize> {
        let (len, lap) = (len.next_multiple_of(LINE), STAGING_BYTES as u64);
        let fits =
            (self.head % lap) as usize + len <= (PAYLOADS_PER_LAP * len).clamp(SHORTEST_LAP, STAGING_BYTES);
        let start = if fits { self.head } else { self.head.next_multiple_of(lap) };
        while let Some(&(old, position)) = self.unread.front()
            && position + lap < start + len as u64
        {
            is_read(old).then(|| self.unread.pop_front())?;
        }
        self.unread.push_back((new, start));
        self.head = start + len as u64;
        Some((start % lap) as usize)
    }
}

#[cfg(all(test, not(loom)))]
proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn unread_payloads_share_no_byte(payloads in proptest::collection::vec((0..STEP_BYTES, 0..12u32), 0..200)) {
        let (mut ring, mut ranges, mut read) = (StagingRing::default(), Vec::new(), 0);
        for (step, (len, shift)) in (0..).zip(payloads) {
            let (new, len) = (Published { step, readers: Readers::All }, 1 + (len >> shift));
            let offset = loop {
                match ring.place(new, len, |old| old.step < read) {
                    Some(offset) => break offset,
                    None => read += 1,
                }
            };
            proptest::prop_assert!(offset + len <= STAGING_BYTES);
            for &(start, end) in &ranges[read as usize..] {
                proptest::prop_assert!(offset >= end || offset + len <= start);
            }
            ranges.push((offset, offset + len));
        }
    }
}
