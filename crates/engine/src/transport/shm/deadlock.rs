//! The proof that no rank of a host can ever proceed.
//!
//! A rank that can do nothing unless its doorbell rings declares the sleep that it is in. The detector reads every
//! declaration, and only then every doorbell. Suppose that all declared sleeps still last, and yet one ends later.
//! The first to end was rung by a rank that was awake, so before that rank's declaration; but then the detector,
//! which acquired the declaration, would have seen the ring. So no sleep ever ends. Time plays no part.
#![forbid(unsafe_code)]

use super::doorbell::{Doorbell, Sleep};
use crate::sys::sync::{Acquire, AtomicU32, Relaxed, Release};

/// Neither is the value of a sleep.
const FREE: u32 = 0;
const GONE: u32 = 1;

/// What a rank declares about itself.
#[derive(Default)]
#[repr(transparent)]
pub struct DeadlockState(AtomicU32);

impl DeadlockState {
    /// The rank will ring nobody while this sleep lasts.
    pub fn declare_stuck(&self, sleep: Sleep) {
        self.declare(sleep.0);
    }

    /// The rank will never ring anybody again.
    pub fn declare_gone(&self) {
        self.declare(GONE);
    }

    fn declare(&self, value: u32) {
        // Release: pairs with `are_all_stuck`, which must see every ring that came before.
        self.0.store(value, Release);
    }

    pub fn withdraw(&self) {
        self.0.store(FREE, Relaxed);
    }

    pub fn is_gone(&self) -> bool {
        self.0.load(Relaxed) == GONE
    }

    pub fn are_all_stuck<'a>(ranks: impl Iterator<Item = (&'a DeadlockState, &'a Doorbell)>) -> bool {
        // Acquire: pairs with `declare`.
        let declared = ranks.map(|(state, doorbell)| (state.0.load(Acquire), doorbell));
        let declared: Option<Vec<_>> = declared.map(|rank| (rank.0 != FREE).then_some(rank)).collect();
        declared.is_some_and(|all| {
            all.iter()
                .all(|&(value, doorbell)| value == GONE || doorbell.current_sleep() == Some(Sleep(value)))
        })
    }
}
