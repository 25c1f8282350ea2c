//! The protocol of a collective segment. All ranks number their steps alike, and each word has one writer.
//!
//! ```text
//!   writer of step s                          its readers
//!   write the cell of step s and its payload
//!   stamp = s             --Release/Acquire-->   stamp is s?
//!                                                read the cell and the payload
//!   both are free again   <--Acquire/Release--   done = s
//! ```
//!
//! A stamp `s` also shows that its writer is done with step `s - 1`, so ranks in lockstep never read a `done`.

use std::mem::MaybeUninit;

use crate::sys::sync::{Acquire, AtomicU32, Relaxed, Release, Shareable, SharedCell};
use crate::sys::{Address, Span};
use crate::transport::Fences;

/// What fits beside the stamp. Its first 48 bytes share the stamp's cache line.
pub const INLINE_BYTES: usize = 104;

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Header {
    /// Where the payload is.
    pub place: u32,
    /// What the writer thinks the team is doing, so that a mismatch is caught.
    pub signature: u64,
}

#[repr(C)]
struct Contents {
    header: Header,
    inline: MaybeUninit<[u8; INLINE_BYTES]>,
}

impl Default for Contents {
    fn default() -> Self {
        Self { header: Header::default(), inline: MaybeUninit::zeroed() }
    }
}

#[derive(Default)]
#[repr(C, align(128))]
pub struct StepCell {
    stamp: AtomicU32,
    contents: SharedCell<Contents>,
    /// Written only while steps are counted.
    depth: AtomicU32,
}

// SAFETY: an atomic and a cell of plain integers; steps count from 1, so a zero stamp shows nothing.
unsafe impl Shareable for StepCell {}

impl StepCell {
    /// Publishes what `fill` writes inline, along with whatever else the caller has written.
    ///
    /// # Safety
    /// The caller is the cell's writer, and the readers of its last step are done with that.
    #[inline(always)]
    pub unsafe fn publish(&self, step: u32, header: Header, fill: impl FnOnce(Span<'_>)) {
        self.contents.with_mut(
            #[inline(always)]
            // SAFETY: nobody reads the contents until the stamp changes.
            |contents| unsafe {
                fill(Span::new(Address::of(&raw const (*contents).inline), INLINE_BYTES));
                (*contents).header = header;
            },
        );
        // Release: pairs with `read`.
        self.stamp.store(step, Release);
    }

    pub fn set_depth(&self, depth: u32) {
        self.depth.store(depth, Relaxed);
    }

    pub fn depth(&self) -> u32 {
        self.depth.load(Relaxed)
    }

    /// The header and the inline bytes, once they are there. They last until the caller is done with the step.
    #[inline(always)]
    pub fn read(&self, step: u32) -> Option<(Header, Span<'_>)> {
        // Acquire: pairs with `publish`.
        (self.stamp.load(Acquire) == step).then(|| {
            // SAFETY: the writer has finished, and waits for its readers before it writes here again.
            self.contents.with(|contents| unsafe {
                ((*contents).header, Span::new(Address::of(&raw const (*contents).inline), INLINE_BYTES))
            })
        })
    }
}

/// How far one rank has come, and who sleeps until it comes further.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Progress {
    done: AtomicU32,
    /// A bit for each run of ranks.
    sleepers: AtomicU32,
}

// SAFETY: atomic words, zero at the start.
unsafe impl Shareable for Progress {}

impl Progress {
    #[inline(always)]
    pub fn finish(&self, step: u32) {
        // Release: pairs with `done`.
        self.done.store(step, Release);
    }

    #[inline(always)]
    pub fn done(&self) -> u32 {
        // Acquire: pairs with `finish`.
        self.done.load(Acquire)
    }

    /// As [`crate::transport::Interest::register`], for the rank's next stamp or `done`.
    pub fn register(&self, bit: usize) {
        self.sleepers.fetch_or(1 << bit, Relaxed);
    }

    /// Call after publishing or finishing, and wake the ranks whose bits it returns.
    #[inline(always)]
    pub fn take_sleepers(&self, fences: Fences) -> u32 {
        fences.after_publishing();
        if self.sleepers.load(Relaxed) == 0 { 0 } else { self.sleepers.swap(0, Relaxed) }
    }
}

#[cfg(all(test, loom))]
#[test]
fn loom_a_cell_is_reused_only_after_its_reader_and_both_sides_are_woken() {
    use crate::sys::sync::check;
    use crate::transport::Doorbell;
    type Shared = (StepCell, [Progress; 2], [Doorbell; 2]);
    const FENCES: Fences = Fences { notify_lightly: false, peers_notify_lightly: false };

    fn sleep_until((_, progress, doorbells): &Shared, rank: usize, holds: impl Fn() -> bool) {
        while !holds() {
            if doorbells[rank].is_rung() {
                doorbells[rank].answer(2, |_| {});
            }
            progress[1 - rank].register(rank);
            FENCES.before_last_look();
            if let Some(sleep) = (!holds()).then(|| doorbells[rank].begin_sleep()).flatten() {
                doorbells[rank].sleep(sleep, None);
            }
        }
    }
    fn wake((_, progress, doorbells): &Shared, rank: usize) {
        if progress[rank].take_sleepers(FENCES) != 0 {
            doorbells[1 - rank].ring(rank);
        }
    }
    check(|| {
        let shared = std::sync::Arc::new(Shared::default());
        let theirs = shared.clone();
        let writer = loom::thread::spawn(move || {
            for step in 1..=2 {
                sleep_until(&theirs, 0, || theirs.1[1].done() >= step - 1);
                // SAFETY: the one reader is done with the step before.
                unsafe { theirs.0.publish(step, Header { place: step, signature: 0 }, |_| {}) };
                wake(&theirs, 0);
            }
        });
        for step in 1..=2 {
            sleep_until(&shared, 1, || shared.0.read(step).is_some_and(|(header, _)| header.place == step));
            shared.1[1].finish(step);
            wake(&shared, 1);
        }
        writer.join().unwrap();
    });
}
