//! The board: shared memory on which a team's ranks show each other data in lockstep.
//!
//! ```text
//!   step s, every rank:   write own side (s mod 2)
//!                         stamp = s             --Release/Acquire-->   wait for every stamp s
//!                                                                      read everyone's side
//! ```
//!
//! A rank writes a side again at step `s + 2`. By then it has seen every stamp `s + 1`, which each rank
//! stored after it finished reading step `s`. Each line has one writer, and no message is matched.

use std::mem::MaybeUninit;

use crate::sys::Address;
use crate::sys::sync::{Acquire, AtomicU32, Release, Shareable, SharedCell};

/// What fits beside the stamp. Its first 48 bytes share the stamp's cache line.
pub const NOTE_BYTES: usize = 112;

#[repr(C)]
struct Contents {
    /// What the rank thinks the team is doing, so that a mismatch is caught.
    purpose: u64,
    note: MaybeUninit<[u8; NOTE_BYTES]>,
}

impl Default for Contents {
    fn default() -> Self {
        Self { purpose: 0, note: MaybeUninit::zeroed() }
    }
}

#[derive(Default)]
#[repr(C, align(128))]
struct Side {
    stamp: AtomicU32,
    contents: SharedCell<Contents>,
}

/// One rank's place on the board.
#[derive(Default)]
#[repr(C)]
pub struct Place {
    sides: [Side; 2],
}

// SAFETY: atomics and cells of plain integers; steps count from 1, so zero stamps show nothing.
unsafe impl Shareable for Place {}

impl Place {
    #[inline(always)]
    fn side(&self, step: u32) -> &Side {
        &self.sides[step as usize % 2]
    }

    /// Shows a note that `fill` writes, along with whatever else the owner has written.
    ///
    /// # Safety
    /// The caller owns the place, and has seen every rank show the previous step.
    #[inline(always)]
    pub unsafe fn show(&self, step: u32, purpose: u64, fill: impl FnOnce(Address)) {
        let side = self.side(step);
        // SAFETY: every rank has finished reading this side, as the module explains.
        side.contents.with_mut(
            #[inline(always)]
            |contents| unsafe {
                fill(Address::of(&raw const (*contents).note));
                (*contents).purpose = purpose;
            },
        );
        // Release: pairs with `look`.
        side.stamp.store(step, Release);
    }

    /// The purpose shown at `step`, once there is one. The caller has not yet shown the next step.
    #[inline(always)]
    pub fn look(&self, step: u32) -> Option<u64> {
        let side = self.side(step);
        // Acquire: pairs with `show`.
        // SAFETY: the owner has finished writing, and waits for our next step before it writes here again.
        (side.stamp.load(Acquire) == step)
            .then(|| side.contents.with(|contents| unsafe { (*contents).purpose }))
    }

    /// Readable once `look` has succeeded.
    #[inline(always)]
    pub fn note(&self, step: u32) -> Address {
        // SAFETY: only computes an address.
        self.side(step).contents.with(|contents| Address::of(unsafe { &raw const (*contents).note }))
    }
}

#[cfg(all(test, loom))]
#[test]
fn loom_a_side_is_never_written_while_it_is_read() {
    fn play(places: &[Place; 2], rank: usize) {
        for step in 1..=3 {
            // SAFETY: each thread owns one place, and waits below for the other.
            unsafe { places[rank].show(step, step.into(), |_| {}) };
            while places[1 - rank].look(step).is_none() {
                loom::thread::yield_now();
            }
            assert_eq!(places[1 - rank].look(step), Some(step.into()));
        }
    }
    crate::sys::sync::check(|| {
        let places = std::sync::Arc::new([Place::default(), Place::default()]);
        let theirs = places.clone();
        let other = loom::thread::spawn(move || play(&theirs, 1));
        play(&places, 0);
        other.join().unwrap();
    });
}
