//! How a rank learns of news without polling every peer, and sleeps without missing any.
//!
//! ```text
//!   waiter                          notifier
//!   interest.register()             publish the news
//!   fences.before_last_look()       fence
//!   look for the news once more     interest registered?
//!   doorbell.sleep()        <--wake--     then doorbell.ring()
//! ```
//!
//! Two full fences guarantee that the waiter sees the news or the notifier sees the interest. One ring
//! answers an interest; after it the waiter polls, and the notifier pays only a load from its own cache.
//!
//! With a core for each rank, the notifier skips its fence. Both may then miss, while the news is still in its store
//! buffer. So the waiter looks again after [`FIRST_SLEEP`], and a miss costs only that delay. No memory model bounds
//! the time that a store takes, so before a deadlock is reported, that look is made certain by interrupting every core.

use std::time::Duration;

use crate::sys::sync::{
    Acquire, AtomicU32, Hint, Relaxed, Release, SeqCst, Shareable, fence, fence_for_all, fence_lightly,
    futex_wait, futex_wake,
};

/// Thousands of times what a store takes to reach another core, and little beside the wait that precedes a sleep.
pub const FIRST_SLEEP: Duration = Duration::from_millis(1);

/// How this process pays for the fences of the handshake.
#[derive(Clone, Copy)]
pub struct Fences {
    /// Whether this process may skip its fence, since sleepers can fence on its behalf.
    pub notify_lightly: bool,
    /// Whether any process of this host may do so.
    pub peers_notify_lightly: bool,
}

impl Fences {
    #[inline(always)]
    pub fn after_publishing(self) {
        if self.notify_lightly { fence_lightly() } else { fence(SeqCst) }
    }

    pub fn before_last_look(self) {
        fence(SeqCst);
    }

    /// As [`Self::before_last_look`], but it fences for light notifiers too, by interrupting them.
    pub fn before_certain_look(self) {
        fence_for_all();
    }
}

/// A wish to be rung at the next news of one kind. Fresh memory starts with the wish registered.
#[derive(Default)]
#[repr(transparent)]
pub struct Interest(AtomicU32);

// SAFETY: one atomic word.
unsafe impl Shareable for Interest {}

impl Interest {
    const REGISTERED: u32 = 0;
    const ANSWERED: u32 = 1;

    pub fn register(&self) {
        self.0.store(Self::REGISTERED, Relaxed);
    }

    /// Call after publishing news. If it returns true, ring the waiters' doorbells.
    #[inline(always)]
    #[must_use]
    pub fn answer(&self, fences: Fences) -> bool {
        fences.after_publishing();
        let registered = self.0.load(Relaxed) == Self::REGISTERED;
        if registered {
            self.0.store(Self::ANSWERED, Relaxed);
        }
        registered
    }
}

/// The most ranks on one host: a doorbell has a bit for each.
pub const MOST_RINGERS: usize = if cfg!(loom) { 32 } else { 4096 };

const RUNG: u32 = 1;
const SLEEPING: u32 = 2;
/// The bits above the flags count answers, so that no two sleeps wait on the same value.
const NEXT_EPOCH: u32 = 4;

#[repr(C, align(128))]
pub struct Doorbell {
    state: AtomicU32,
    ringers: [AtomicU32; MOST_RINGERS / 32],
}

// SAFETY: atomic words; zero is awake and not rung.
unsafe impl Shareable for Doorbell {}

impl Default for Doorbell {
    fn default() -> Self {
        Self { state: AtomicU32::default(), ringers: std::array::from_fn(|_| AtomicU32::default()) }
    }
}

/// Names one sleep of one rank. It lasts until the doorbell is rung.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sleep(pub u32);

impl Doorbell {
    #[cold]
    pub fn ring(&self, ringer: usize) {
        // Release: pairs with the swap of `ringers`, which may find this bit ahead of the flag below.
        self.ringers[ringer / 32].fetch_or(1 << (ringer % 32), Release);
        // Release: pairs with the swap of `state`.
        if self.state.fetch_or(RUNG, Release) & (RUNG | SLEEPING) == SLEEPING {
            futex_wake(&self.state, i32::MAX);
        }
    }

    #[inline(always)]
    pub fn is_rung(&self) -> bool {
        self.state.load(Relaxed) & RUNG != 0
    }

    /// Changes at the next ring. `None` if one is yet to be answered.
    pub fn hint(&self) -> Option<Hint<'_>> {
        Some(Hint { word: &self.state, seen: self.state.load(Relaxed) }).filter(|hint| hint.seen & RUNG == 0)
    }

    /// Changes whenever the owner answers.
    pub fn epoch(&self) -> u32 {
        self.state.load(Relaxed) & !(RUNG | SLEEPING)
    }

    /// Silences a doorbell that `is_rung`, and names who rang. For the owner only.
    pub fn answer(&self, ranks: usize, mut rang: impl FnMut(usize)) {
        // Acquire: pairs with `ring`, whose bit must be seen below.
        self.state.swap(self.epoch().wrapping_add(NEXT_EPOCH), Acquire);
        for (word, ringers) in self.ringers[..ranks.div_ceil(32)].iter().enumerate() {
            // Acquire: pairs with `ring`, whose news and answered interest must be seen.
            let mut bits = if ringers.load(Relaxed) == 0 { 0 } else { ringers.swap(0, Acquire) };
            while bits != 0 {
                rang(word * 32 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }

    /// Announces that the owner will sleep, unless the doorbell has rung.
    pub fn begin_sleep(&self) -> Option<Sleep> {
        let before = self.state.fetch_or(SLEEPING, Relaxed);
        (before & RUNG == 0).then_some(Sleep(before | SLEEPING))
    }

    /// Sleeps until the sleep ends or `limit` passes, and says whether the sleep still lasts.
    pub fn sleep(&self, sleep: Sleep, limit: Option<Duration>) -> bool {
        futex_wait(&self.state, sleep.0, limit);
        self.current_sleep() == Some(sleep)
    }

    /// The owner's sleep, if it has begun one and nobody has rung since.
    pub fn current_sleep(&self) -> Option<Sleep> {
        let state = self.state.load(Relaxed);
        (state & (RUNG | SLEEPING) == SLEEPING).then_some(Sleep(state))
    }
}

#[cfg(not(loom))]
#[test]
fn sleeps_stay_apart_as_the_epoch_wraps() {
    let doorbell =
        Doorbell { state: AtomicU32::new(0u32.wrapping_sub(2 * NEXT_EPOCH)), ..Doorbell::default() };
    let mut sleeps = Vec::new();
    for ringer in 0..4 {
        let sleep = doorbell.begin_sleep().unwrap();
        assert!(doorbell.current_sleep() == Some(sleep) && !sleeps.contains(&sleep));
        sleeps.push(sleep);
        doorbell.ring(ringer);
        assert!(doorbell.is_rung() && doorbell.current_sleep().is_none());
        let mut rang = Vec::new();
        doorbell.answer(4, |ringer| rang.push(ringer));
        assert!(rang == [ringer] && !doorbell.is_rung());
    }
}
