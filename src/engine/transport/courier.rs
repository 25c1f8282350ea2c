//! Chooses how to write bytes that another core will read.
//!
//! Between cores that share a cache, plain stores are best. Between sockets or chiplets each line must
//! first be fetched back from its last reader, and stores that bypass the cache are over twice as fast
//! (1 MiB across two EPYC chiplets: 65 µs against 170). Ranks are not pinned and virtual machines hide
//! their layout, so a courier times both ways and follows the quicker.

use std::mem::MaybeUninit;

use crate::datatype::Buffer;
use crate::sys::{Address, cache};

/// Below this, the fence after a bypass costs more than it saves.
const SHORTEST_BYPASS: usize = 4 << 10;

/// One copy in this many tries the way that is not in favour.
const TRIAL_PERIOD: u32 = 64;

#[derive(Clone, Copy, Default)]
pub struct Courier {
    /// Ticks per KiB with plain stores and with a bypass; zero until measured.
    costs: [u32; 2],
    copies: u32,
}

impl Courier {
    /// Packs `len` bytes of `data`, from `offset`, to `to`.
    ///
    /// # Safety
    /// As for [`Buffer::pack`].
    #[inline(always)]
    pub unsafe fn pack(&mut self, data: &Buffer, offset: usize, to: Address, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if len < SHORTEST_BYPASS || !cache::CAN_BYPASS {
                data.pack(offset, to, len);
            } else {
                self.pack_timed(data, offset, to, len);
            }
        }
    }

    #[inline(never)]
    unsafe fn pack_timed(&mut self, data: &Buffer, offset: usize, to: Address, len: usize) {
        self.copies = self.copies.wrapping_add(1);
        // A bypass shifts its cost to the reader, who must fetch from memory. Within one chiplet it looks up
        // to twice as quick from here and is in truth slower; between two it looks four times as quick.
        let [plain, bypassing] = self.costs;
        let bypass = (2 * plain > 5 * bypassing) != self.copies.is_multiple_of(TRIAL_PERIOD);
        let start = cache::ticks();
        // SAFETY: the caller's promise.
        unsafe { if bypass { pack_past_cache(data, offset, to, len) } else { data.pack(offset, to, len) } };
        let sample = (cache::ticks().wrapping_sub(start).min(1 << 30) as u32 / (len >> 10) as u32).max(1);
        // Page faults and interrupts only ever add time, so believe good news sooner than bad.
        let cost = &mut self.costs[usize::from(bypass)];
        *cost = match *cost {
            old if old == 0 || sample < old / 2 => sample,
            old => (3 * old + sample.min(2 * old) + 2) / 4,
        };
    }
}

unsafe fn pack_past_cache(data: &Buffer, offset: usize, to: Address, len: usize) {
    const STAGING_BYTES: usize = 2 << 10;
    // SAFETY: every piece lies within the caller's ranges, and fits the staging area.
    unsafe {
        if let Some(from) = data.contiguous() {
            cache::copy_past_cache(to, from.plus(offset), len);
        } else {
            let mut staging = MaybeUninit::<[u8; STAGING_BYTES]>::uninit();
            let staged = Address::of(staging.as_mut_ptr());
            for done in (0..len).step_by(STAGING_BYTES) {
                let piece = STAGING_BYTES.min(len - done);
                data.pack(offset + done, staged, piece);
                cache::copy_past_cache(to.plus(done), staged, piece);
            }
        }
    }
    cache::finish_copies();
}

#[test]
fn both_ways_copy_the_same_bytes_at_any_alignment() {
    let source: Vec<u8> = (0..3 * SHORTEST_BYPASS).map(|index| (index % 251) as u8).collect();
    let mut courier = Courier::default();
    for shift in 0..2 * TRIAL_PERIOD as usize {
        let (mut target, len) = (vec![255; source.len()], SHORTEST_BYPASS + 7 * shift);
        // SAFETY: both vectors are longer than the ranges used.
        unsafe {
            let data = Buffer::bytes(Address::of(source.as_ptr()), source.len());
            courier.pack(&data, 3, Address::of(target.as_mut_ptr()).plus(shift), len);
        }
        let expected =
            [&vec![255; shift], &source[3..3 + len], &vec![255; source.len() - shift - len]].concat();
        assert_eq!(target, expected);
    }
}
