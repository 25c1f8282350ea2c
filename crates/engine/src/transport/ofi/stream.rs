//! The two streams of records between this rank and one remote rank, made of datagrams.
//!
//! Each datagram starts with a [`Label`], and may carry a record. Labels are numbered, so the provider may
//! deliver in any order. They also report the sender's state, what it has received and what it has consumed: a sender
//! stops a window short of that, which bounds what a receiver holds.
//!
//! ```text
//!   leaving:   ..., PARTING  -->
//!                            <--  FAREWELL     so everything before has arrived
//!
//!   in doubt:  ..., PING     -->
//!                            <--  any label    which confirms everything before
//! ```
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::operations::Payload;
use crate::transport::Header;

/// Covers the bandwidth-delay product of 100 Gb/s and 80 µs.
const WINDOW: u32 = 1 << 20;

/// What a record costs beside its payload, so that a window holds a few hundred short ones.
const RECORD_COST: u32 = 2 << 10;

const RECORD: u32 = 1;
/// The sender wants no more messages that it has not matched.
pub const THROTTLED: u32 = 2;
/// The sender is done with MPI, or with this peer, and may exit once it hears a farewell.
pub const PARTING: u32 = 4;
const FAREWELL: u32 = 8;
/// Changes whenever the sender has found a place for a head.
const HEAD_TAKEN: u32 = 16;
/// The flags that last until they change.
const STATE: u32 = THROTTLED | PARTING | FAREWELL | HEAD_TAKEN;
const PING: u32 = 32;
const NOTE: u32 = 64;
/// The bits from here on are the length of the head that goes with the record.
const HEAD_SHIFT: u32 = 8;

/// What a receiver knows a sender by.
#[derive(Clone, Copy)]
pub struct Credentials {
    pub number: u32,
    pub secret: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Label {
    secret: [u32; 2],
    sender: u32,
    number: u32,
    received: u32,
    consumed: u32,
    flags: u32,
    header: Header,
}

impl Label {
    /// For a datagram outside any stream.
    pub fn bare(from: Credentials) -> Self {
        Self {
            secret: [from.secret as u32, (from.secret >> 32) as u32],
            sender: from.number,
            ..Self::default()
        }
    }

    pub fn credentials(&self) -> Credentials {
        Credentials {
            number: self.sender,
            secret: u64::from(self.secret[0]) | u64::from(self.secret[1]) << 32,
        }
    }
}

/// What a datagram carries beside its label.
#[derive(Clone, Copy)]
pub enum Contents {
    Nothing,
    /// With the length of its head, or zero.
    Record(Header, usize),
    Note,
}

/// What the labels that have come mean for the rest of the transport.
#[derive(Default)]
pub struct Heard {
    /// Whether a wait may now end.
    pub is_news: bool,
    /// The length of a head that is on its way.
    pub head: Option<usize>,
    pub notes: Vec<Payload>,
}

pub struct Arrival {
    pub header: Header,
    pub payload: Payload,
    cost: u32,
}

enum Entry {
    Record(Arrival),
    /// What follows may end the send whose head the provider still reads.
    AwaitingSentHead,
    /// What follows may end the receive whose head has not come yet.
    AwaitingTakenHead,
}

/// All counts wrap around.
#[derive(Default)]
pub struct Stream {
    labels_sent: u32,
    cost_sent: u32,
    cost_confirmed: u32,
    told_flags: u32,
    told_consumed: u32,
    /// How many labels the peer must have received to know all that matters, until it says that it has.
    unconfirmed: Option<u32>,
    wants_ping: bool,
    owes_answer: bool,

    labels_received: u32,
    early: FxHashMap<u32, (Label, Payload)>,
    inbox: VecDeque<Entry>,
    consumed: u32,
    heard_flags: u32,

    /// Whether an odd number of heads has been sent, and taken from the peer.
    heads_sent: bool,
    heads_taken: bool,
    is_sending_head: bool,

    /// Clock ticks since the last sign of life.
    pub unheard_for: u32,
}

impl Stream {
    pub fn has_room(&self) -> bool {
        self.cost_sent.wrapping_sub(self.cost_confirmed) < WINDOW
    }

    /// The next label, from a rank whose own flags are `state`.
    pub fn label(&self, from: Credentials, state: u32, contents: Contents) -> Label {
        let (kind, header) = match contents {
            Contents::Nothing => (0, Header::default()),
            Contents::Record(header, head) => (RECORD | (head as u32) << HEAD_SHIFT, header),
            Contents::Note => (NOTE, Header::default()),
        };
        Label {
            number: self.labels_sent,
            received: self.labels_received,
            consumed: self.consumed,
            flags: self.flags(state) | kind | if self.wants_ping { PING } else { 0 },
            header,
            ..Label::bare(from)
        }
    }

    fn flags(&self, state: u32) -> u32 {
        state | if self.is_parting() { FAREWELL } else { 0 } | if self.heads_taken { HEAD_TAKEN } else { 0 }
    }

    pub fn note_sent(&mut self, label: &Label, payload: usize) {
        self.labels_sent = self.labels_sent.wrapping_add(1);
        if label.flags & (STATE | RECORD) != self.told_flags || label.consumed != self.told_consumed {
            self.unconfirmed = Some(self.labels_sent);
        }
        (self.told_flags, self.told_consumed) = (label.flags & STATE, label.consumed);
        (self.wants_ping, self.owes_answer) = (false, false);
        if label.flags & RECORD != 0 {
            self.cost_sent = self.cost_sent.wrapping_add(RECORD_COST + payload as u32);
            self.heard_flags &= !FAREWELL;
        }
    }

    /// The provider has refused a record, as it does for as long as it cannot connect.
    pub fn note_refused(&mut self) {
        self.unconfirmed.get_or_insert(self.labels_sent);
    }

    pub fn receive(&mut self, label: Label, payload: Payload) -> Heard {
        let mut heard = Heard::default();
        if label.number != self.labels_received {
            self.early.insert(label.number, (label, payload));
            return heard;
        }
        let mut next = Some((label, payload));
        while let Some((Label { received, consumed, flags, header, .. }, payload)) = next {
            let (had_room, changes) = (self.has_room(), (self.heard_flags ^ flags) & STATE);
            (self.cost_confirmed, self.heard_flags, self.unheard_for) = (consumed, flags & STATE, 0);
            self.unconfirmed.take_if(|needed| received.wrapping_sub(*needed) as i32 >= 0);
            self.owes_answer |= flags & PING != 0;
            if changes & HEAD_TAKEN != 0 && self.is_sending_head {
                self.inbox.push_back(Entry::AwaitingSentHead);
            }
            heard.is_news |= flags & RECORD != 0 || changes != 0 || self.has_room() != had_room;
            if flags & RECORD != 0 {
                let cost = RECORD_COST + payload.bytes().len() as u32;
                self.inbox.push_back(Entry::Record(Arrival { header, cost, payload }));
                heard.head = heard.head.or(Some((flags >> HEAD_SHIFT) as usize).filter(|&len| len > 0));
            } else if flags & NOTE != 0 {
                heard.notes.push(payload);
            }
            self.labels_received = self.labels_received.wrapping_add(1);
            next = if self.early.is_empty() { None } else { self.early.remove(&self.labels_received) };
        }
        heard
    }

    /// Adds a record of this side's own making, about a transfer in which the peer has taken part.
    pub fn report(&mut self, header: Header) {
        self.inbox.push_back(Entry::Record(Arrival { header, payload: Payload::default(), cost: 0 }));
    }

    pub fn peek(&self) -> Option<&Arrival> {
        match self.inbox.front()? {
            Entry::Record(arrival) => Some(arrival),
            Entry::AwaitingSentHead | Entry::AwaitingTakenHead => None,
        }
    }

    pub fn consume(&mut self) -> Payload {
        let Some(Entry::Record(arrival)) = self.inbox.pop_front() else { panic!("a record was seen") };
        self.consumed = self.consumed.wrapping_add(arrival.cost);
        arrival.payload
    }

    /// Whether the peer has taken the last head and wants messages. If so, the parity of the next.
    pub fn next_head_to_send(&self) -> Option<bool> {
        let is_taken = (self.heard_flags & HEAD_TAKEN != 0) == self.heads_sent;
        (is_taken && !self.is_sending_head && self.heard_flags & (THROTTLED | PARTING) == 0)
            .then_some(!self.heads_sent)
    }

    pub fn begin_sending_head(&mut self) {
        (self.heads_sent, self.is_sending_head) = (!self.heads_sent, true);
    }

    pub fn end_sending_head(&mut self) {
        self.is_sending_head = false;
        self.inbox.retain(|entry| !matches!(entry, Entry::AwaitingSentHead));
    }

    /// The parity of the head that has been announced, or will be next.
    pub fn next_head_to_take(&self) -> bool {
        !self.heads_taken
    }

    pub fn begin_taking_head(&mut self) {
        self.heads_taken = !self.heads_taken;
        self.inbox.push_back(Entry::AwaitingTakenHead);
    }

    pub fn end_taking_head(&mut self, report: Option<(Header, Payload)>) {
        let position = self.inbox.iter().position(|entry| matches!(entry, Entry::AwaitingTakenHead));
        let position = position.expect("a head is being taken");
        match report {
            Some((header, payload)) => {
                self.inbox[position] = Entry::Record(Arrival { header, payload, cost: 0 })
            }
            None => drop(self.inbox.remove(position)),
        }
    }

    /// Asks the peer for a sign of life, and to confirm what it has been sent.
    pub fn ping(&mut self) {
        self.wants_ping = true;
    }

    /// Makes sure that the peer gets to know of this stream.
    pub fn introduce(&mut self) {
        self.wants_ping |= self.labels_sent == 0;
    }

    /// Whether the peer needs a label even if there is no record for it.
    pub fn is_owed_a_label(&self, state: u32) -> bool {
        if self.has_left() {
            // It may be gone. A rank that starts another session says so, in case it is not.
            return self.told_flags & !state & PARTING != 0;
        }
        self.told_flags != self.flags(state)
            || self.consumed.wrapping_sub(self.told_consumed) >= WINDOW / 4
            || self.wants_ping
            || self.owes_answer
    }

    /// Whether everything that could end one of the peer's waits is known to have reached it.
    pub fn is_confirmed(&self) -> bool {
        self.unconfirmed.is_none() || self.has_left()
    }

    /// Whether a datagram is overdue that later ones have passed.
    pub fn has_gap(&self) -> bool {
        !self.early.is_empty()
    }

    pub fn is_throttled(&self) -> bool {
        self.heard_flags & THROTTLED != 0
    }

    pub fn is_parting(&self) -> bool {
        self.heard_flags & PARTING != 0
    }

    /// Whether the peer may have exited, in good order.
    pub fn has_left(&self) -> bool {
        self.is_parting() && self.told_flags & FAREWELL != 0
    }

    /// Whether the peer needs nothing more from a rank that is parting.
    pub fn is_settled(&self) -> bool {
        if self.is_parting() { self.has_left() } else { self.heard_flags & FAREWELL != 0 }
    }

    /// Treats a peer that cannot be reached as one that has parted.
    pub fn give_up(&mut self) {
        (self.heard_flags, self.told_flags) = (self.heard_flags & HEAD_TAKEN | PARTING, FAREWELL);
    }

    /// Frees what an idle stream does not need.
    pub fn shrink(&mut self) {
        self.inbox.shrink_to_fit();
        self.early.shrink_to_fit();
    }

    pub fn into_payloads(self) -> impl Iterator<Item = Payload> {
        let waiting = self.inbox.into_iter().filter_map(|entry| match entry {
            Entry::Record(arrival) => Some(arrival.payload),
            Entry::AwaitingSentHead | Entry::AwaitingTakenHead => None,
        });
        waiting.chain(self.early.into_values().map(|(_, payload)| payload))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn send(from: &mut Stream, state: u32, record: Option<u32>) -> Label {
        let contents = record.map_or(Contents::Nothing, |word| Contents::Record(Header([word; 5]), 0));
        let label = from.label(Credentials { number: 0, secret: 0 }, state, contents);
        from.note_sent(&label, 0);
        label
    }

    fn tell(from: &mut Stream, state: u32, to: &mut Stream) {
        assert!(from.is_owed_a_label(state));
        to.receive(send(from, state, None), Payload::default());
        assert!(!from.is_owed_a_label(state));
    }

    #[test]
    fn a_sender_waits_until_its_records_are_consumed() {
        let (mut sender, mut receiver) = (Stream::default(), Stream::default());
        while sender.has_room() {
            receiver.receive(send(&mut sender, 0, Some(0)), Payload::default());
        }
        assert!(!receiver.is_owed_a_label(0));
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
                receiver.receive(send(&mut sender, 0, Some(0)), Payload::default());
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
        assert!(!stayer.is_owed_a_label(0) && !leaver.is_settled());
        stayer.receive(delayed, Payload::default());
        tell(&mut stayer, 0, &mut leaver);
        assert!(leaver.is_settled() && stayer.is_settled());
        stayer.ping();
        assert!(stayer.has_left() && !stayer.is_owed_a_label(PARTING));
    }

    #[test]
    fn a_ping_confirms_only_what_has_arrived_and_then_the_pair_is_silent() {
        let (mut sender, mut receiver) = (Stream::default(), Stream::default());
        let delayed = send(&mut sender, 0, Some(7));
        sender.ping();
        tell(&mut sender, 0, &mut receiver);
        sender.receive(send(&mut receiver, 0, None), Payload::default());
        assert!(receiver.has_gap() && !sender.is_confirmed());
        assert!(receiver.receive(delayed, Payload::default()).is_news);
        assert!(receiver.is_owed_a_label(0));
        assert!(!sender.receive(send(&mut receiver, 0, None), Payload::default()).is_news);
        assert!([sender, receiver].iter().all(|stream| stream.is_confirmed() && !stream.is_owed_a_label(0)));
    }

    #[test]
    fn no_record_passes_a_head_whose_memory_is_in_use() {
        let (mut sender, mut receiver) = (Stream::default(), Stream::default());
        assert_eq!(sender.next_head_to_send(), Some(receiver.next_head_to_take()));
        sender.begin_sending_head();
        receiver.begin_taking_head();
        sender.receive(send(&mut receiver, 0, Some(1)), Payload::default());
        receiver.receive(send(&mut sender, 0, Some(2)), Payload::default());
        assert!(sender.peek().is_none() && receiver.peek().is_none() && sender.next_head_to_send().is_none());
        sender.end_sending_head();
        receiver.end_taking_head(Some((Header([3; 5]), Payload::default())));
        assert_eq!([&sender, &receiver].map(|stream| stream.peek().unwrap().header.0[0]), [1, 3]);
        assert_eq!(sender.next_head_to_send(), Some(receiver.next_head_to_take()));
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
            order.into_iter().for_each(|position| drop(receiver.receive(labels[position], Payload::default())));
            let received = std::iter::from_fn(|| receiver.peek().map(|it| it.header.0[0]).inspect(|_| drop(receiver.consume())));
            prop_assert!(received.eq((0..40).filter(|n| n % 3 > 0)));
        }
    }
}
