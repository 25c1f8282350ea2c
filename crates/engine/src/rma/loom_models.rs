//! Loom explores the shipped latch, epoch lock, signals and request slot under the C11 memory model.

use std::sync::Arc;

use loom::thread;

use super::locks::{Completions, EpochLock, Latch, LockKind, Posts, Waiters};
use super::request_slot::RequestSlot;
use crate::sys::sync::{AtomicU32, Relaxed, SharedCell, check, futex_wait, futex_wake};

/// A word of a window. Loom fails a model in which two accesses to it race.
#[derive(Default)]
struct Word(SharedCell<u32>);

impl Word {
    fn get(&self) -> u32 {
        // SAFETY: loom checks the ordering.
        self.0.with(|word| unsafe { *word })
    }

    fn add(&self, amount: u32) {
        // SAFETY: loom checks the ordering.
        self.0.with_mut(|word| unsafe { *word += amount });
    }
}

fn until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        thread::yield_now();
    }
}

/// Runs both roles at once on fresh state, and then checks it.
fn play<S: Default + 'static>(first: fn(&S), second: fn(&S), verdict: fn(&S)) {
    check(move || {
        let state = Arc::new(S::default());
        let theirs = state.clone();
        let other = thread::spawn(move || second(&theirs));
        first(&state);
        other.join().unwrap();
        verdict(&state);
    });
}

#[test]
fn loom_updates_under_a_latch_add_up() {
    fn update((latch, word): &(Latch, Word)) {
        until(|| latch.try_lock());
        word.add(1);
        latch.unlock();
    }
    play(update, update, |(_, word)| assert_eq!(word.get(), 2));
}

#[derive(Default)]
struct Locked {
    lock: EpochLock,
    /// Stands for the doorbells: waiters sleep on it, and only an unlock that sees them changes it.
    rings: AtomicU32,
    word: Word,
    turn: AtomicU32,
    bits: [AtomicU32; 1],
}

impl Locked {
    fn waiters(&self) -> Waiters<'_> {
        Waiters { lock: &self.lock, turn: &self.turn, bits: &self.bits }
    }

    fn try_in_turn(&self, rank: usize, kind: LockKind) -> bool {
        self.waiters().conflict(rank, kind).is_none() && self.lock.try_lock(kind)
    }

    /// No period of deferring ever ends here, so the turns alone must let everyone in.
    fn await_turn(&self, rank: usize, kind: LockKind) {
        let mut heard = 0;
        while !self.try_in_turn(rank, kind) {
            if !self.lock.admits(kind) {
                futex_wait(&self.rings, heard, None);
                heard = self.rings.load(Relaxed);
            }
            thread::yield_now();
        }
        self.waiters().leave(rank, kind);
    }

    fn epoch(&self, rank: usize, kind: LockKind) {
        if self.lock.has_waiters() || !self.lock.try_lock(kind) {
            self.waiters().join(rank, kind);
            self.await_turn(rank, kind);
        }
        self.access_and_unlock(kind);
    }

    fn access_and_unlock(&self, kind: LockKind) {
        if kind == LockKind::Exclusive {
            self.word.add(1)
        } else {
            _ = self.word.get()
        }
        if self.lock.unlock(kind) {
            self.rings.fetch_add(1, Relaxed);
            futex_wake(&self.rings, i32::MAX);
        }
    }
}

#[test]
fn loom_an_exclusive_lock_keeps_out_both_kinds_and_wakes_them() {
    let write = |state: &Locked| state.epoch(0, LockKind::Exclusive);
    play(write, |state| state.epoch(1, LockKind::Exclusive), |state| assert_eq!(state.word.get(), 2));
    play(write, |state| state.epoch(1, LockKind::Shared), |state| assert_eq!(state.word.get(), 1));
}

#[test]
fn loom_a_holder_that_comes_straight_back_goes_behind_the_waiter() {
    for kind in [LockKind::Shared, LockKind::Exclusive] {
        check(move || {
            let state = Arc::new(Locked::default());
            state.waiters().join(0, kind);
            state.await_turn(0, kind);
            state.waiters().join(1, LockKind::Exclusive);
            let theirs = state.clone();
            let waiter = thread::spawn(move || {
                theirs.await_turn(1, LockKind::Exclusive);
                theirs.word.add(10);
                theirs.access_and_unlock(LockKind::Exclusive);
            });
            state.access_and_unlock(kind);
            // Seeing no waiter proves that it has held the lock.
            if state.try_in_turn(0, kind) {
                assert!(state.word.get() > 10);
                state.access_and_unlock(kind);
            }
            waiter.join().unwrap();
            assert!(!state.lock.has_waiters() && state.try_in_turn(0, kind));
        });
    }
}

#[test]
fn loom_shared_locks_admit_each_other() {
    let read = |lock: &EpochLock| assert!(lock.try_lock(LockKind::Shared));
    play(read, read, |lock| assert!(!lock.try_lock(LockKind::Exclusive)));
}

#[test]
fn loom_post_and_complete_hand_the_memory_over_and_back() {
    type State = ([AtomicU32; 1], Completions, Word);
    let target = |(posts, completions, word): &State| {
        word.add(1);
        Posts(posts).add(3);
        until(|| completions.take(1));
        assert_eq!(word.get(), 11);
    };
    let origin = |(posts, completions, word): &State| {
        until(|| Posts(posts).take(3));
        word.add(10);
        completions.add();
    };
    play(target, origin, |(posts, ..)| assert!(!Posts(posts).take(3)));
}

#[derive(Default)]
struct Served {
    slot: RequestSlot,
    word: Word,
    stop: AtomicU32,
}

impl Served {
    fn write_request(&self, amount: u32) {
        // SAFETY: the contents have room for a word, and loom checks the ordering.
        self.slot.with_contents(|request| unsafe { request.pointer::<u32>().write(amount) });
    }

    fn perform(&self, request: crate::sys::Address) {
        // SAFETY: as above.
        self.word.add(unsafe { request.pointer::<u32>().read() });
    }

    fn serve(&self) {
        self.slot.serve(|request| self.perform(request));
    }
}

#[test]
fn loom_a_request_is_carried_out_once_whoever_claims_it() {
    let origin = |state: &Served| {
        for amount in [1, 10] {
            state.write_request(amount);
            let serial = state.slot.post();
            if state.slot.take_back(serial) {
                state.slot.with_contents(|request| state.perform(request));
            } else {
                until(|| state.slot.is_answered(serial));
            }
        }
    };
    play(origin, |state| (0..2).for_each(|_| state.serve()), |state| assert_eq!(state.word.get(), 11));
}

#[test]
fn loom_the_helper_hears_every_wakeup() {
    let origin = |state: &Served| {
        state.write_request(1);
        let serial = state.slot.post();
        state.slot.wake_helper();
        until(|| state.slot.is_answered(serial));
        state.stop.store(1, Relaxed);
        state.slot.wake_helper();
    };
    let helper = |state: &Served| {
        state.slot.run_helper(|| {
            state.serve();
            state.stop.load(Relaxed) == 0
        });
    };
    play(origin, helper, |state| assert_eq!(state.word.get(), 1));
}
