//! Loom explores the shipped fastbox, reply buffers, doorbell, claims, overflow and deadlock proof under the C11 memory
//! model.

use std::sync::Arc;

use loom::thread;

use super::claim::Claims;
use super::deadlock::DeadlockState;
use super::doorbell::{Doorbell, Fences, Interest};
use super::fastbox::{Fastbox, Receiver, Sender, Slot};
use super::overflow::{Front, Overflow};
use super::reply_buffer::{HeldBuffers, REPLY_BUFFER_BYTES, ReplyBuffer, UnusedBuffers};
use crate::sys::Address;
use crate::sys::sync::{AtomicU32, Relaxed, SharedCell, check};
use crate::transport::Header;

const FENCE_KINDS: [Fences; 2] = [
    Fences { notify_lightly: true, peers_notify_lightly: true },
    Fences { notify_lightly: false, peers_notify_lightly: false },
];

#[derive(Default)]
struct Ring {
    slots: [Slot; 2],
    consumed: AtomicU32,
    records: Interest,
    room: Interest,
}

impl Ring {
    fn ends(&self, slots: usize) -> (Sender<'_>, Receiver<'_>) {
        let fastbox = Fastbox { slots: &self.slots[..slots], consumed: &self.consumed };
        // SAFETY: each model's threads keep one end each.
        unsafe { (Sender::new(fastbox), Receiver::new(fastbox)) }
    }
}

fn push(sender: &mut Sender<'_>, number: u32) -> bool {
    sender.push(Header([number; 5]), 4, |body| body.write(0, !number))
}

fn pop(receiver: &mut Receiver<'_>, number: u32) -> bool {
    let Some((header, len, body)) = receiver.peek() else { return false };
    assert_eq!((header.0, len, body.read::<u32>(0)), ([number; 5], 4, !number));
    receiver.consume();
    true
}

/// Waits as the progress loop does, but with no spinning and no time limit. Against a light notifier only the certain
/// look promises anything, so the earlier ones are left out.
fn sleep_until(doorbell: &Doorbell, interest: &Interest, fences: Fences, mut done: impl FnMut() -> bool) {
    while !done() {
        if doorbell.is_rung() {
            doorbell.answer(2, |_| {});
        }
        interest.register();
        if fences.peers_notify_lightly {
            fences.before_certain_look()
        } else {
            fences.before_last_look()
        }
        if done() {
            return;
        }
        if let Some(sleep) = doorbell.begin_sleep() {
            doorbell.sleep(sleep, None);
        }
    }
}

#[test]
fn loom_records_arrive_whole_and_in_order_across_laps() {
    check(|| {
        let ring = Arc::new(Ring::default());
        let theirs = ring.clone();
        let sending = thread::spawn(move || {
            let (mut sender, _) = theirs.ends(2);
            for number in 0..3 {
                while !push(&mut sender, number) {
                    thread::yield_now();
                }
            }
        });
        let (_, mut receiver) = ring.ends(2);
        for number in 0..3 {
            while !pop(&mut receiver, number) {
                thread::yield_now();
            }
        }
        sending.join().unwrap();
        assert!(receiver.peek().is_none());
    });
}

#[test]
fn loom_only_its_holder_touches_a_reply_buffer() {
    /// Each rank's two reply buffers, numbered by their offsets.
    type Payloads = [SharedCell<u32>; 4];
    fn converse(rings: &[Ring; 2], payloads: &Payloads, rank: usize) {
        let (mut sender, mut receiver) = (rings[rank].ends(2).0, rings[1 - rank].ends(2).1);
        let (mut held, mut unused) =
            (HeldBuffers::default(), UnusedBuffers::new(2 * rank * REPLY_BUFFER_BYTES));
        for round in 0..2 {
            let reply_buffer = loop {
                match held.take(&mut unused) {
                    Some(reply_buffer) => break reply_buffer.start / REPLY_BUFFER_BYTES,
                    None => held.note_arrival(None),
                }
            };
            // SAFETY: loom checks the access.
            payloads[reply_buffer].with_mut(|word| unsafe { *word = round });
            assert!(sender.push(Header([reply_buffer as u32; 5]), 0, |_| {}));
            let arrived = loop {
                match receiver.peek() {
                    Some((header, ..)) => break header.0[0] as usize,
                    None => thread::yield_now(),
                }
            };
            assert_eq!(arrived / 2 == rank, round == 1, "the first reply buffer comes back");
            held.note_arrival(Some(ReplyBuffer { start: arrived * REPLY_BUFFER_BYTES, cached: 0 }));
            // SAFETY: as above.
            assert_eq!(payloads[arrived].with(|word| unsafe { *word }), round);
            held.keep_arrival();
            receiver.consume();
        }
    }
    check(|| {
        let shared = Arc::new(<([Ring; 2], Payloads)>::default());
        let theirs = shared.clone();
        let other = thread::spawn(move || converse(&theirs.0, &theirs.1, 1));
        converse(&shared.0, &shared.1, 0);
        other.join().unwrap();
    });
}

#[test]
fn loom_a_record_wakes_its_receiver() {
    for fences in FENCE_KINDS {
        check(move || {
            let shared = Arc::new((Ring::default(), Doorbell::default()));
            let theirs = shared.clone();
            let sending = thread::spawn(move || {
                let (ring, doorbell) = &*theirs;
                let (mut sender, _) = ring.ends(2);
                for number in 0..2 {
                    assert!(push(&mut sender, number));
                    if ring.records.answer(fences) {
                        doorbell.ring(0);
                    }
                }
            });
            let (ring, doorbell) = &*shared;
            let (_, mut receiver) = ring.ends(2);
            for number in 0..2 {
                sleep_until(doorbell, &ring.records, fences, || pop(&mut receiver, number));
            }
            sending.join().unwrap();
        });
    }
}

#[test]
fn loom_room_wakes_a_blocked_sender() {
    for fences in FENCE_KINDS {
        check(move || {
            let shared = Arc::new((Ring::default(), Doorbell::default()));
            let ((ring, doorbell), theirs) = (&*shared, shared.clone());
            let (mut sender, _) = ring.ends(1);
            // The ring is full, and an earlier wish for room has been answered.
            assert!(push(&mut sender, 0) && ring.room.answer(fences));
            let receiving = thread::spawn(move || {
                let (ring, doorbell) = &*theirs;
                assert!(pop(&mut ring.ends(1).1, 0));
                if ring.room.answer(fences) {
                    doorbell.ring(1);
                }
            });
            sleep_until(doorbell, &ring.room, fences, || push(&mut sender, 1));
            receiving.join().unwrap();
        });
    }
}

#[test]
fn loom_a_rank_that_was_rung_is_never_found_stuck() {
    check(|| {
        let ranks: Arc<[(DeadlockState, Doorbell); 2]> = Arc::default();
        let fall_asleep = |(state, doorbell): &(DeadlockState, Doorbell)| {
            state.declare_stuck(doorbell.begin_sleep().unwrap())
        };
        let is_deadlock = |ranks: &[(DeadlockState, Doorbell); 2]| {
            DeadlockState::are_all_stuck(ranks.iter().map(|it| (&it.0, &it.1)))
        };
        fall_asleep(&ranks[0]);
        let theirs = ranks.clone();
        let sending = thread::spawn(move || {
            theirs[0].1.ring(1);
            fall_asleep(&theirs[1]);
        });
        assert!(!is_deadlock(&ranks));
        sending.join().unwrap();
        ranks[0].1.answer(2, |_| {});
        fall_asleep(&ranks[0]);
        assert!(is_deadlock(&ranks));
    });
}

#[test]
fn loom_a_sleeper_hears_every_ringer_and_sees_its_news() {
    check(|| {
        let shared = Arc::new((Doorbell::default(), [AtomicU32::default(), AtomicU32::default()]));
        let ringers = [0, 1].map(|ringer| {
            let shared = shared.clone();
            thread::spawn(move || {
                shared.1[ringer].store(1, Relaxed);
                shared.0.ring(ringer);
            })
        });
        let (doorbell, news) = &*shared;
        let mut heard = 0;
        while heard < 2 {
            match doorbell.begin_sleep() {
                Some(sleep) => _ = doorbell.sleep(sleep, None),
                None => doorbell.answer(2, |ringer| {
                    assert_eq!(news[ringer].load(Relaxed), 1);
                    heard += 1;
                }),
            }
        }
        ringers.into_iter().for_each(|ringer| ringer.join().unwrap());
    });
}

#[test]
fn loom_one_side_wins_a_claim_even_when_its_word_is_reused() {
    check(|| {
        let claims = Arc::new(Claims::default());
        let first = claims.open(1).unwrap();
        let theirs = claims.clone();
        let receiver = thread::spawn(move || theirs.take(first));
        let sender_won = claims.take(first);
        let second = claims.open(2).unwrap();
        assert_ne!(sender_won, receiver.join().unwrap());
        assert!(claims.take(second));
    });
}

#[test]
fn loom_a_receiver_that_takes_over_finds_all_that_was_streamed() {
    check(|| {
        let shared = Arc::new((Claims::default(), Ring::default()));
        let (claim, theirs) = (shared.0.open(1).unwrap(), shared.clone());
        let sending = thread::spawn(move || {
            let (claims, mut sender) = (&theirs.0, theirs.1.ends(2).0);
            let burst = |&number: &u32| {
                let is_held = claims.hold(claim);
                if is_held {
                    assert!(push(&mut sender, number));
                    claims.release(claim, number == 1);
                }
                is_held
            };
            (0..2).take_while(burst).count()
        });
        let mut receiver = shared.1.ends(2).1;
        let found =
            shared.0.take(claim).then(|| (0..2).take_while(|&number| pop(&mut receiver, number)).count());
        let streamed = sending.join().unwrap();
        assert_eq!(found, (streamed < 2).then_some(streamed));
    });
}

#[test]
fn loom_each_record_of_an_overflow_arrives_once_and_in_order() {
    check(|| {
        // An entry's address is its index.
        let shared = Arc::new((Overflow::default(), Ring::default(), <[SharedCell<u32>; 2]>::default()));
        let theirs = shared.clone();
        let receiving = thread::spawn(move || {
            let ((overflow, ring, entries), mut received) = (&*theirs, 0);
            let mut receiver = ring.ends(2).1;
            for _ in 0..2 {
                // SAFETY: loom checks the access.
                let read = |Front { address, .. }| {
                    Some((address.plus(1), entries[address.value()].with(|it| unsafe { *it })))
                };
                match overflow.take(|| receiver.peek().is_none(), read) {
                    Some(number) => assert_eq!(number, received),
                    None if pop(&mut receiver, received) => {}
                    None => continue,
                }
                received += 1;
            }
        });
        let (overflow, ring, entries) = &*shared;
        // SAFETY: loom checks the access.
        let write = |index: u32, value| entries[index as usize].with_mut(|entry| unsafe { *entry = value });
        for number in 0..2 {
            write(number, number);
            overflow.set_end(number + 1);
        }
        if let Some(Front { number, .. }) = overflow.hold() {
            let next = (number + 1).min(2);
            assert!(number == 2 || push(&mut ring.ends(2).0, number));
            overflow.release(Front { number: next, address: Address::new(next as usize) });
        }
        (0..overflow.removed_since(0)).for_each(|freed| write(freed, u32::MAX));
        receiving.join().unwrap();
    });
}
