//! The request slot through which origins hand requests to the process that owns the memory.
//!
//! ```text
//!   origin, holding the latch               server: the owner's progress loop, or its helper thread
//!   write the request
//!   posted = n        --Release/Acquire-->  claimed: n-1 -> n?  then carry it out
//!   read the result   <--Release/Acquire--  answered = n
//!
//!   or, tired of waiting:  claimed: n-1 -> n?  then carry it out by system calls
//! ```
//!
//! Exactly one side wins the claim. It has a line of its own, which stays in the server's cache, so a short
//! request and its answer cost only the round trip of the line that they share.

use std::mem::MaybeUninit;

use super::locks::{Latch, SHORT_SLEEP};
use crate::sys::Address;
use crate::sys::sync::{
    Acquire, AtomicU32, OwnLine, Relaxed, Release, Shareable, SharedCell, futex_wait, futex_wake,
};

const WORDS: usize = if cfg!(loom) { 1 } else { super::request::MOST_BYTES.div_ceil(size_of::<u64>()) };

#[repr(transparent)]
struct Contents(MaybeUninit<[u64; WORDS]>);

impl Default for Contents {
    fn default() -> Self {
        Self(MaybeUninit::zeroed())
    }
}

#[derive(Default)]
#[repr(C)]
pub struct RequestSlot {
    /// Guards the request slot, and with it every atomic update of the owner's memory.
    pub latch: OwnLine<Latch>,
    claimed: OwnLine<AtomicU32>,
    /// Counts the calls for the helper thread, which sleeps on it.
    wakeups: OwnLine<AtomicU32>,
    posted: AtomicU32,
    answered: AtomicU32,
    contents: SharedCell<Contents>,
}

// SAFETY: atomic words and a cell of bytes; zero is unlocked, with every request claimed.
unsafe impl Shareable for RequestSlot {}

// SAFETY: as shipped; loom's cell lacks the marker, and checks each access instead.
#[cfg(loom)]
unsafe impl Sync for RequestSlot {}

/// The number of a posted request.
#[derive(Clone, Copy)]
pub struct Serial(u32);

impl RequestSlot {
    /// The contents are the latch holder's, except from a post until its answer or a won claim.
    #[inline]
    pub fn with_contents<R>(&self, work: impl FnOnce(Address) -> R) -> R {
        self.contents.with_mut(|contents| work(Address::of(contents)))
    }

    #[inline]
    pub fn post(&self) -> Serial {
        let serial = self.posted.load(Relaxed).wrapping_add(1);
        // Release: pairs with `serve`.
        self.posted.store(serial, Release);
        Serial(serial)
    }

    #[inline]
    pub fn is_answered(&self, Serial(serial): Serial) -> bool {
        // Acquire: pairs with `serve`.
        self.answered.load(Acquire) == serial
    }

    pub fn is_claimed(&self, Serial(serial): Serial) -> bool {
        self.claimed.load(Relaxed) == serial
    }

    /// If true, the origin must carry its request out itself.
    pub fn take_back(&self, serial: Serial) -> bool {
        let won = self.claim(serial);
        if won {
            // Left behind, the last answer would pass for that of the request 2^32 later.
            self.answered.store(serial.0, Relaxed);
        }
        won
    }

    /// True for exactly one caller.
    fn claim(&self, Serial(serial): Serial) -> bool {
        self.claimed.compare_exchange(serial.wrapping_sub(1), serial, Relaxed, Relaxed).is_ok()
    }

    /// A hint that [`Self::serve`] has work.
    #[inline]
    pub fn has_unclaimed(&self) -> bool {
        !self.is_claimed(Serial(self.posted.load(Relaxed)))
    }

    /// Carries out the posted request, if there is one that nobody has claimed.
    #[inline]
    pub fn serve(&self, perform: impl FnOnce(Address)) -> bool {
        // Acquire: pairs with `post`.
        let serial = self.posted.load(Acquire);
        let won = self.claimed.load(Relaxed) != serial && self.claim(Serial(serial));
        if won {
            self.with_contents(perform);
            // Release: pairs with `is_answered`.
            self.answered.store(serial, Release);
        }
        won
    }

    /// Sleeps until the helper thread has had its look. The sleep is short, since the owner's progress loop may
    /// be the one to answer, and that wakes nobody.
    pub fn sleep_briefly(&self, Serial(serial): Serial) {
        let last = self.answered.load(Relaxed);
        if last != serial {
            futex_wait(&self.answered, last, Some(SHORT_SLEEP));
        }
    }

    /// Makes the helper thread look again.
    pub fn wake_helper(&self) {
        // Release: pairs with `run_helper`, which must see the post, or the reason to stop.
        self.wakeups.fetch_add(1, Release);
        futex_wake(&self.wakeups, 1);
    }

    /// The helper thread's loop: calls `look` at first and after each wakeup, until it returns false.
    pub fn run_helper(&self, mut look: impl FnMut() -> bool) {
        loop {
            // Acquire: pairs with `wake_helper`.
            let heard = self.wakeups.load(Acquire);
            if !look() {
                return;
            }
            futex_wake(&self.answered, 1);
            futex_wait(&self.wakeups, heard, None);
        }
    }
}

#[cfg(all(test, not(loom)))]
#[test]
fn no_request_passes_for_answered_as_the_serial_wraps() {
    for served in [false, true] {
        let slot = RequestSlot::default();
        slot.posted.store(u32::MAX - 2, Relaxed);
        slot.claimed.store(u32::MAX - 2, Relaxed);
        for _ in 0..6 {
            let serial = slot.post();
            assert!(slot.has_unclaimed() && !slot.is_answered(serial));
            assert!(if served { slot.serve(|_| {}) } else { slot.take_back(serial) });
            assert!(slot.is_answered(serial) && !slot.take_back(serial) && !slot.serve(|_| {}));
        }
    }
}
