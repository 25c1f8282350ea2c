//! Decides who moves a long message: its sender, by streaming, or its receiver, by a direct read.
//!
//! The sender puts a serial number in a free word. Whichever side takes the number out moves the data.
//! The words guard no memory, so they need no ordering: RTS and FIN travel by fastbox.

use std::num::NonZeroU32;

use crate::sys::sync::{AtomicU32, Relaxed, Shareable};

/// A sender with more long messages under way than this streams the rest itself.
const WORDS: usize = if cfg!(loom) { 1 } else { 512 };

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
        let claim = Claim(NonZeroU32::new(serial)?);
        self.word(claim).compare_exchange(0, serial, Relaxed, Relaxed).is_ok().then_some(claim)
    }

    /// True for exactly one caller.
    pub fn take(&self, claim: Claim) -> bool {
        self.word(claim).compare_exchange(claim.0.get(), 0, Relaxed, Relaxed).is_ok()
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
