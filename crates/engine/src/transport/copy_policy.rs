//! Chooses how to write bytes that another core will read.
//!
//! Between cores that share a cache, plain stores are best. Between sockets or chiplets each line must
//! first be fetched back from its last reader, and stores that bypass the cache are over twice as fast
//! (1 MiB across two EPYC chiplets: 65 µs against 170). Ranks are not pinned and virtual machines hide
//! their layout, so a copy policy times both ways and follows the quicker.
#![forbid(unsafe_code)]

use std::mem::MaybeUninit;

use crate::datatype::{Buffer, Scratch};
use crate::sys::{Span, bulk, cache};

/// Below this, the fence after a bypass costs more than it saves.
const SHORTEST_BYPASS: usize = 4 << 10;

/// One copy in this many begins with a trial of both ways, on this many bytes each.
const TRIAL_PERIOD: u32 = 64;
const TRIAL_BYTES: usize = SHORTEST_BYPASS / 2;

#[derive(Clone, Copy, Default)]
pub struct CopyPolicy {
    /// The ticks of a trial with plain stores and with a bypass; zero until measured.
    costs: [u32; 2],
    copies: u32,
}

impl CopyPolicy {
    /// Fills `to` with the stream of `data` from `offset`.
    #[inline(always)]
    pub fn pack_into(&mut self, data: &Buffer, offset: usize, to: Span<'_>) {
        if to.len() < SHORTEST_BYPASS || !bulk::can_bypass() {
            data.pack_into(offset, to);
        } else {
            self.pack_long(data, offset, to);
        }
    }

    #[inline(never)]
    fn pack_long(&mut self, data: &Buffer, offset: usize, to: Span<'_>) {
        self.copies = self.copies.wrapping_add(1);
        let tried = if self.copies.is_multiple_of(TRIAL_PERIOD) { 2 * TRIAL_BYTES } else { 0 };
        if tried > 0 {
            self.try_both_ways(data, offset, to);
        }
        let (offset, to) = (offset + tried, to.part(tried, to.len() - tried));
        if self.bypass_pays() { pack_past_cache(data, offset, to) } else { data.pack_into(offset, to) }
    }

    /// A short bypass is mostly its fence, so it pays before it looks quicker. Plain stores take 0.4 times as long
    /// within one chiplet, and 1.0 to 1.8 times as long between two.
    fn bypass_pays(&self) -> bool {
        let [plain, bypassing] = self.costs;
        5 * plain > 4 * bypassing
    }

    /// The bytes are staged first, so that the time is that of the stores alone, wherever the data came from.
    #[cold]
    fn try_both_ways(&mut self, data: &Buffer, offset: usize, to: Span<'_>) {
        let staging = Scratch::new(2 * TRIAL_BYTES);
        let staged = staging.span();
        data.pack_into(offset, staged);
        let start = cache::ticks();
        to.copy_from(staged.part(0, TRIAL_BYTES));
        let middle = cache::ticks();
        to.part(TRIAL_BYTES, TRIAL_BYTES).copy_past_cache_from(staged.part(TRIAL_BYTES, TRIAL_BYTES));
        bulk::finish_copies();
        let samples = [middle.wrapping_sub(start), cache::ticks().wrapping_sub(middle)];
        for (cost, sample) in self.costs.iter_mut().zip(samples) {
            let sample = sample.clamp(1, 1 << 24) as u32;
            // Page faults and interrupts only ever add time, so believe good news sooner than bad.
            let first_or_far_better = *cost == 0 || sample < *cost / 4;
            *cost = if first_or_far_better { sample } else { (3 * *cost + sample.min(2 * *cost) + 2) / 4 };
        }
    }
}

fn pack_past_cache(data: &Buffer, offset: usize, to: Span<'_>) {
    const STAGING_BYTES: usize = 2 << 10;
    if let Some(from) = data.span() {
        to.copy_past_cache_from(from.part(offset, to.len()));
    } else {
        let mut staging = [MaybeUninit::<u8>::uninit(); STAGING_BYTES];
        for done in (0..to.len()).step_by(STAGING_BYTES) {
            let staged = Span::of(&mut staging).cut_to(to.len() - done);
            data.pack_into(offset + done, staged);
            to.part(done, staged.len()).copy_past_cache_from(staged);
        }
    }
    bulk::finish_copies();
}

#[test]
fn both_ways_copy_the_same_bytes_at_any_alignment() {
    let mut source: Vec<u8> = (0..3 * SHORTEST_BYPASS).map(|index| (index % 251) as u8).collect();
    for shift in 0..2 * TRIAL_PERIOD as usize {
        let costs = if shift < TRIAL_PERIOD as usize { [1, 1 << 20] } else { [1 << 20, 1] };
        let mut copy_policy = CopyPolicy { costs, copies: shift as u32 };
        let (mut target, len) = (vec![255; source.len()], SHORTEST_BYPASS + 7 * shift);
        let data = Scratch::new(source.len());
        data.span().copy_from(Span::of(&mut source));
        copy_policy.pack_into(&data.all(), 3, Span::of::<u8>(&mut target).part(shift, len));
        let expected =
            [&vec![255; shift], &source[3..3 + len], &vec![255; source.len() - shift - len]].concat();
        assert_eq!(target, expected);
    }
}
