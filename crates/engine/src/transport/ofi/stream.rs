//! The two streams of records between this rank and one remote rank, made of datagrams.
//!
//! Each datagram starts with a [`Label`], and may carry a record. Labels are numbered, so the provider may
//! deliver in any order. They also report the sender's state, and how much it has consumed: a sender stops
//! a window short of that, which bounds what a receiver holds.
//!
//! ```text
//!   leaving:   ..., PARTING  -->
//!                            <--  FAREWELL     so everything before has arrived
//! ```
#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use rustc_hash::FxHashMap;

use crate::transport::Header;

/// Covers the bandwidth-delay product of 100 Gb/s and 80 µs.
const WINDOW: u32 = 1 << 20;

/// What a record costs beside its payload, so that a window holds a few hundred short ones.
const RECORD_COST: u32 = 2 << 10;

const RECORD: u32 = 1;
/// The sender wants no more messages that it has not matched.
pub const THROTTLED: u32 = 2;
/// The sender is done with MPI, and may exit once it hears a farewell.
pub const PARTING: u32 = 4;
const FAREWELL: u32 = 8;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Label {
    pub sender: u32,
    number: u32,
    consumed: u32,
    flags: u32,
    header: Header,
    /// Keeps the payload aligned.
    unused: u32,
}

/// Only ever copied, so it may hold the padding of a user's data.
pub type Bytes = Box<[MaybeUninit<u8>]>;

pub struct Arrival {
    pub header: Header,
    pub payload: Bytes,
    cost: u32,
}

/// All counts wrap around.
#[derive(Default)]
pub struct Stream {
    labels_sent: u32,
    cost_sent: u32,
    cost_confirmed: u32,
    told_flags: u32,
    told_consumed: u32,

    labels_received: u32,
    early: FxHashMap<u32, (Label, Bytes)>,
    inbox: VecDeque<Arrival>,
    consumed: u32,
    heard_flags: u32,

    /// Clock ticks since the last sign of life in each direction.
    unheard_for: u32,
    untold_for: u32,
}

impl Stream {
    pub fn has_room(&self) -> bool {
        self.cost_sent.wrapping_sub(self.cost_confirmed) < WINDOW
    }

    /// The next label, from a rank whose own flags are `state`.
    pub fn label(&self, sender: u32, state: u32, record: Option<Header>) -> Label {
        let flags = self.flags(state) | if record.is_some() { RECORD } else { 0 };
        let header = record.unwrap_or_default();
        Label { sender, number: self.labels_sent, consumed: self.consumed, flags, header, unused: 0 }
    }

    fn flags(&self, state: u32) -> u32 {
        state | if self.is_parting() { FAREWELL } else { 0 }
    }

    pub fn note_sent(&mut self, label: &Label, payload: usize) {
        self.labels_sent = self.labels_sent.wrapping_add(1);
        (self.told_flags, self.told_consumed, self.untold_for) = (label.flags & !RECORD, label.consumed, 0);
        if label.flags & RECORD != 0 {
            self.cost_sent = self.cost_sent.wrapping_add(RECORD_COST + payload as u32);
            self.heard_flags &= !FAREWELL;
        }
    }

    pub fn receive(&mut self, label: Label, payload: Bytes) {
        if label.number != self.labels_received {
            self.early.insert(label.number, (label, payload));
            return;
        }
        let mut next = Some((label, payload));
        while let Some((Label { consumed, flags, header, .. }, payload)) = next {
            (self.cost_confirmed, self.heard_flags, self.unheard_for) = (consumed, flags, 0);
            if flags & RECORD != 0 {
                self.inbox.push_back(Arrival { header, cost: RECORD_COST + payload.len() as u32, payload });
            }
            self.labels_received = self.labels_received.wrapping_add(1);
            next = if self.early.is_empty() { None } else { self.early.remove(&self.labels_received) };
        }
    }

    /// Adds a record of this side's own making, about a transfer in which the peer has taken part.
    pub fn report(&mut self, header: Header) {
        self.unheard_for = 0;
        self.inbox.push_back(Arrival { header, payload: Box::default(), cost: 0 });
    }

    pub fn peek(&self) -> Option<&Arrival> {
        self.inbox.front()
    }

    pub fn consume(&mut self) {
        self.consumed = self.consumed.wrapping_add(self.inbox.pop_front().expect("a record").cost);
    }

    /// Whether the peer needs a label even if there is no record for it. `heartbeat` is in ticks.
    pub fn is_owed_a_label(&self, state: u32, heartbeat: u32) -> bool {
        if self.is_parting() && self.told_flags & FAREWELL != 0 {
            // It may be gone. A rank that starts another session says so, in case it is not.
            return self.told_flags & !state & PARTING != 0;
        }
        self.told_flags != self.flags(state)
            || self.consumed.wrapping_sub(self.told_consumed) >= WINDOW / 4
            || self.untold_for >= heartbeat
    }

    pub fn is_throttled(&self) -> bool {
        self.heard_flags & THROTTLED != 0
    }

    pub fn is_parting(&self) -> bool {
        self.heard_flags & PARTING != 0
    }

    /// Whether the peer needs nothing more from a rank that is parting.
    pub fn is_settled(&self) -> bool {
        match self.is_parting() {
            true => self.told_flags & FAREWELL != 0,
            false => self.heard_flags & FAREWELL != 0,
        }
    }

    /// Treats a peer that cannot be reached as one that has parted.
    pub fn give_up(&mut self) {
        (self.heard_flags, self.told_flags) = (PARTING, FAREWELL);
    }

    /// Advances the clock, and returns for how many ticks the peer has been silent without having parted.
    pub fn tick(&mut self) -> u32 {
        self.untold_for = self.untold_for.saturating_add(1);
        self.unheard_for = self.unheard_for.saturating_add(1);
        if self.is_parting() && self.is_settled() { 0 } else { self.unheard_for }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NEVER: u32 = u32::MAX;

    fn send(from: &mut Stream, state: u32, record: Option<u32>) -> Label {
        let label = from.label(0, state, record.map(|word| Header([word; 5])));
        from.note_sent(&label, 0);
        label
    }

    fn tell(from: &mut Stream, state: u32, to: &mut Stream) {
        assert!(from.is_owed_a_label(state, NEVER));
        to.receive(send(from, state, None), Box::default());
        assert!(!from.is_owed_a_label(state, NEVER));
    }

    #[test]
    fn a_sender_waits_until_its_records_are_consumed() {
        let (mut sender, mut receiver) = (Stream::default(), Stream::default());
        while sender.has_room() {
            receiver.receive(send(&mut sender, 0, Some(0)), Box::default());
        }
        assert!(!receiver.is_owed_a_label(0, NEVER));
        while receiver.peek().is_some() {
            receiver.consume();
        }
        tell(&mut receiver, 0, &mut sender);
        assert!(sender.has_room());
    }

    #[test]
    fn the_window_keeps_its_size_as_costs_wrap() {
        let first = u32::MAX - WINDOW - WINDOW / 2;
        let mut sender = Stream { cost_sent: first, cost_confirmed: first, ..Stream::default() };
        let mut receiver = Stream { consumed: first, told_consumed: first, ..Stream::default() };
        for _ in 0..3 {
            for _ in 0..WINDOW / RECORD_COST {
                assert!(sender.has_room());
                receiver.receive(send(&mut sender, 0, Some(0)), Box::default());
                receiver.consume();
            }
            assert!(!sender.has_room());
            tell(&mut receiver, 0, &mut sender);
        }
    }

    #[test]
    fn a_rank_may_leave_only_once_all_it_sent_has_arrived() {
        let (mut leaver, mut stayer) = (Stream::default(), Stream::default());
        let delayed = send(&mut leaver, 0, Some(7));
        tell(&mut leaver, PARTING, &mut stayer);
        assert!(!stayer.is_owed_a_label(0, NEVER) && !leaver.is_settled());
        stayer.receive(delayed, Box::default());
        tell(&mut stayer, 0, &mut leaver);
        assert!(leaver.is_settled() && stayer.is_settled());
        assert!(stayer.tick() == 0 && !stayer.is_owed_a_label(PARTING, 1));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn records_keep_their_order_however_datagrams_arrive(
            order in Just(Vec::from_iter(0..40usize)).prop_shuffle(),
        ) {
            let first = u32::MAX - 20;
            let mut sender = Stream { labels_sent: first, ..Stream::default() };
            let mut receiver = Stream { labels_received: first, ..Stream::default() };
            let labels = Vec::from_iter((0..40).map(|n| send(&mut sender, 0, (n % 3 > 0).then_some(n))));
            order.into_iter().for_each(|position| receiver.receive(labels[position], Box::default()));
            let received = receiver.inbox.iter().map(|arrival| arrival.header.0[0]);
            prop_assert!(received.eq((0..40).filter(|n| n % 3 > 0)));
        }
    }
}
