//! Decides which of two ranks moves a message's bytes, when either could.
//!
//! The owner puts a serial number in a free word, and sends the number to the other rank. Whichever takes it out moves
//! the bytes. A sender that streams only holds the claim for each burst, so that its receiver can take over between
//! two.

use std::num::NonZeroU32;

use crate::sys::sync::{Acquire, AtomicU32, Relaxed, Release, Shareable};

/// A rank that has more claims open than this settles the rest in advance.
const WORDS: usize = if cfg!(loom) { 1 } else { 512 };

const HELD: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Claim(pub NonZeroU32);

#[repr(C, align(128))]
pub struct Claims([AtomicU32; WORDS]);

// SAFETY: atomic words, free when zero.
unsafe impl Shareable for Claims {}

impl Default for Claims {
    fn default() -> Self {
        Self(std::array::from_fn(|_| AtomicU32::default()))
    }
}

impl Claims {
    /// For the owner only, with a new serial number each time.
    pub fn open(&self, serial: u32) -> Option<Claim> {
        let claim = Claim(NonZeroU32::new(serial & !HELD)?);
        self.word(claim).compare_exchange(0, claim.0.get(), Relaxed, Relaxed).is_ok().then_some(claim)
    }

    pub fn is_open(&self, claim: Claim) -> bool {
        self.word(claim).load(Relaxed) == claim.0.get()
    }

    /// True for at most one caller, and for none while the claim is held.
    pub fn take(&self, claim: Claim) -> bool {
        // Acquire: pairs with `release`, so that the taker finds the records of every burst.
        self.word(claim).compare_exchange(claim.0.get(), 0, Acquire, Relaxed).is_ok()
    }

    /// Keeps the claim from being taken, unless it has been.
    pub fn hold(&self, claim: Claim) -> bool {
        self.word(claim).compare_exchange(claim.0.get(), claim.0.get() | HELD, Relaxed, Relaxed).is_ok()
    }

    /// Ends a hold. If nothing is left to move, the holder has taken the claim.
    pub fn release(&self, claim: Claim, is_finished: bool) {
        // Release: pairs with `take`.
        self.word(claim).store(if is_finished { 0 } else { claim.0.get() }, Release);
    }

    fn word(&self, claim: Claim) -> &AtomicU32 {
        &self.0[claim.0.get() as usize & (WORDS - 1)]
    }
}

#[cfg(not(loom))]
#[test]
fn a_claim_is_taken_once_as_serial_numbers_wrap() {
    let claims = Claims::default();
    let open = Vec::from_iter([u32::MAX - 1, u32::MAX, 0, 1].into_iter().filter_map(|it| claims.open(it)));
    assert_eq!(open.len(), 3, "zero marks a free word");
    assert!(claims.open(1).is_none(), "a claim that has lasted a whole lap keeps its number");
    assert!(open.into_iter().all(|claim| claims.take(claim) && !claims.take(claim)));
}
