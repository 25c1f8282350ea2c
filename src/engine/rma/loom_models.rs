//! Loom explores the shipped latch, epoch lock, signals and mailbox under the C11 memory model.

use std::sync::Arc;

use loom::thread;

use super::locks::{Completions, EpochLock, Latch, LockKind, Posts};
use super::mailbox::Mailbox;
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
    /// Stands for the bells: waiters sleep on it, and only an unlock that sees them changes it.
    rings: AtomicU32,
    word: Word,
}

impl Locked {
    fn epoch(&self, kind: LockKind) {
        if !self.lock.try_lock(kind) {
            self.lock.as_waiter(|| {
                let mut heard = 0;
                while !self.lock.try_lock(kind) {
                    futex_wait(&self.rings, heard, None);
                    heard = self.rings.load(Relaxed);
                    thread::yield_now();
                }
            });
        }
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
    let write = |state: &Locked| state.epoch(LockKind::Exclusive);
    play(write, write, |state| assert_eq!(state.word.get(), 2));
    play(write, |state| state.epoch(LockKind::Shared), |state| assert_eq!(state.word.get(), 1));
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
    mailbox: Mailbox,
    word: Word,
    stop: AtomicU32,
}

impl Served {
    fn write_order(&self, amount: u32) {
        // SAFETY: the contents have room for a word, and loom checks the ordering.
        self.mailbox.with_contents(|order| unsafe { order.pointer::<u32>().write(amount) });
    }

    fn perform(&self, order: crate::sys::Address) {
        // SAFETY: as above.
        self.word.add(unsafe { order.pointer::<u32>().read() });
    }

    fn serve(&self) {
        self.mailbox.serve(|order| self.perform(order));
    }
}

#[test]
fn loom_an_order_is_carried_out_once_whoever_claims_it() {
    let origin = |state: &Served| {
        for amount in [1, 10] {
            state.write_order(amount);
            let serial = state.mailbox.post();
            if state.mailbox.claim(serial) {
                state.mailbox.with_contents(|order| state.perform(order));
            } else {
                until(|| state.mailbox.is_answered(serial));
            }
        }
    };
    play(origin, |state| (0..2).for_each(|_| state.serve()), |state| assert_eq!(state.word.get(), 11));
}

#[test]
fn loom_the_helper_hears_every_summons() {
    let origin = |state: &Served| {
        state.write_order(1);
        let serial = state.mailbox.post();
        state.mailbox.summon();
        until(|| state.mailbox.is_answered(serial));
        state.stop.store(1, Relaxed);
        state.mailbox.summon();
    };
    let helper = |state: &Served| {
        state.mailbox.attend(|| {
            state.serve();
            state.stop.load(Relaxed) == 0
        });
    };
    play(origin, helper, |state| assert_eq!(state.word.get(), 1));
}
