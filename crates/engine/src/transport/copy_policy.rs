//! Chooses how to write bytes that another core will read.
//!
//! Between cores that share a cache, plain stores are best. Between sockets or chiplets each line must
//! first be fetched back from its last reader, and stores that bypass the cache are over twice as fast
//! (1 MiB across two EPYC chiplets: 65 µs against 170). Ranks are not pinned and virtual machines hide
//! their layout, so a copy policy times both ways and follows the quicker.

use std::mem::MaybeUninit;

use crate::datatype::Buffer;
use crate::sys::{Address, Span, Staging, bulk, cache};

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
        assert!(offset <= data.len() && to.len() <= data.len() - offset);
        // SAFETY: just checked.
        unsafe { self.pack(data, offset, to.start(), to.len()) }
    }

    /// Packs `len` bytes of `data`, from `offset`, to `to`.
    ///
    /// # Safety
    /// As for [`Buffer::pack`].
    #[inline(always)]
    pub unsafe fn pack(&mut self, data: &Buffer, offset: usize, to: Address, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if len < SHORTEST_BYPASS || !bulk::can_bypass() {
                data.pack(offset, to, len);
            } else {
                self.pack_long(data, offset, to, len);
            }
        }
    }

    /// # Safety
    /// As for [`Buffer::pack`], with at least [`SHORTEST_BYPASS`] bytes.
    #[inline(never)]
    unsafe fn pack_long(&mut self, data: &Buffer, offset: usize, to: Address, len: usize) {
        self.copies = self.copies.wrapping_add(1);
        let tried = if self.copies.is_multiple_of(TRIAL_PERIOD) { 2 * TRIAL_BYTES } else { 0 };
        // SAFETY: the trial and the rest make up the caller's range, which is long enough for a trial.
        unsafe {
            if tried > 0 {
                self.try_both_ways(data, offset, to);
            }
            let (offset, to, len) = (offset + tried, to.plus(tried), len - tried);
            if self.bypass_pays() {
                pack_past_cache(data, offset, to, len)
            } else {
                data.pack(offset, to, len)
            }
        }
    }

    /// A short bypass is mostly its fence, so it pays before it looks quicker. Plain stores take 0.4 times as long
    /// within one chiplet, and 1.0 to 1.8 times as long between two.
    fn bypass_pays(&self) -> bool {
        let [plain, bypassing] = self.costs;
        5 * plain > 4 * bypassing
    }

    /// The bytes are staged first, so that the time is that of the stores alone, wherever the data came from.
    #[cold]
    unsafe fn try_both_ways(&mut self, data: &Buffer, offset: usize, to: Address) {
        let mut staging = Staging::new(2 * TRIAL_BYTES);
        let staged = staging.start();
        // SAFETY: the caller's ranges and the staging area all hold two trials.
        unsafe {
            data.pack(offset, staged, 2 * TRIAL_BYTES);
            let start = cache::ticks();
            to.copy_from(staged, TRIAL_BYTES);
            let middle = cache::ticks();
            bulk::copy_past_cache(to.plus(TRIAL_BYTES), staged.plus(TRIAL_BYTES), TRIAL_BYTES);
            bulk::finish_copies();
            let samples = [middle.wrapping_sub(start), cache::ticks().wrapping_sub(middle)];
            for (cost, sample) in self.costs.iter_mut().zip(samples) {
                let sample = sample.clamp(1, 1 << 24) as u32;
                // Page faults and interrupts only ever add time, so believe good news sooner than bad.
                let first_or_far_better = *cost == 0 || sample < *cost / 4;
                *cost =
                    if first_or_far_better { sample } else { (3 * *cost + sample.min(2 * *cost) + 2) / 4 };
            }
        }
    }
}

unsafe fn pack_past_cache(data: &Buffer, offset: usize, to: Address, len: usize) {
    const STAGING_BYTES: usize = 2 << 10;
    // SAFETY: every piece lies within the caller's ranges, and fits the staging area.
    unsafe {
        if let Some(from) = data.contiguous() {
            bulk::copy_past_cache(to, from.plus(offset), len);
        } else {
            let mut staging = MaybeUninit::<[u8; STAGING_BYTES]>::uninit();
            let staged = Address::of(staging.as_mut_ptr());
            for done in (0..len).step_by(STAGING_BYTES) {
                let piece = STAGING_BYTES.min(len - done);
                data.pack(offset + done, staged, piece);
                bulk::copy_past_cache(to.plus(done), staged, piece);
            }
        }
    }
    bulk::finish_copies();
}

#[test]
fn both_ways_copy_the_same_bytes_at_any_alignment() {
    let source: Vec<u8> = (0..3 * SHORTEST_BYPASS).map(|index| (index % 251) as u8).collect();
    for shift in 0..2 * TRIAL_PERIOD as usize {
        let costs = if shift < TRIAL_PERIOD as usize { [1, 1 << 20] } else { [1 << 20, 1] };
        let mut copy_policy = CopyPolicy { costs, copies: shift as u32 };
        let (mut target, len) = (vec![255; source.len()], SHORTEST_BYPASS + 7 * shift);
        // SAFETY: both vectors are longer than the ranges used.
        unsafe {
            let data = Buffer::bytes(Address::of(source.as_ptr()), source.len());
            copy_policy.pack(&data, 3, Address::of(target.as_mut_ptr()).plus(shift), len);
        }
        let expected =
            [&vec![255; shift], &source[3..3 + len], &vec![255; source.len() - shift - len]].concat();
        assert_eq!(target, expected);
    }
}
