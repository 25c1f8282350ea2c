//! Messages that arrived before their receives, and the cap on the memory that they take.

use smallvec::SmallVec;

use super::envelope::{Context, Envelope, Status};
use super::matching::Queue;
use super::wire::Rts;
use crate::group::Process;
use crate::transport::Transport;

/// Short payloads need no allocation.
pub(super) type Bytes = SmallVec<[u8; 24]>;

pub(super) enum Contents {
    Whole(Bytes),
    Rts(Process, Rts),
}

impl Contents {
    fn len(&self) -> u64 {
        match self {
            Self::Whole(bytes) => bytes.len() as u64,
            Self::Rts(_, rts) => rts.len,
        }
    }

    /// An RTS costs its sender a request, so only whole messages count against the cap.
    fn cost(&self) -> u64 {
        match self {
            Self::Whole(bytes) => (size_of::<(Envelope, Self)>() + bytes.len()) as u64,
            Self::Rts(..) => 0,
        }
    }
}

/// A message that has been taken out of matching, and awaits a buffer.
pub struct Message {
    pub(super) envelope: Envelope,
    pub(super) contents: Contents,
}

impl Message {
    pub fn status(&self) -> Status {
        Status::of(&self.envelope, self.contents.len(), u64::MAX)
    }
}

pub(super) struct Unexpected {
    queue: Queue<Contents>,
    cost: u64,
    limit: u64,
    /// While set, senders use rendezvous for every message, and so wait for its receive.
    throttled: bool,
}

impl Unexpected {
    pub fn new(limit: u64) -> Self {
        Self { queue: Queue::default(), cost: 0, limit, throttled: false }
    }

    pub fn is_throttled(&self) -> bool {
        self.throttled
    }

    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn envelopes(&self) -> impl Iterator<Item = &Envelope> {
        self.queue.iter().map(|(envelope, _)| envelope)
    }

    pub fn push(&mut self, Message { envelope, contents }: Message, transport: &mut Transport) {
        self.cost += contents.cost();
        self.queue.push(envelope, contents);
        if self.cost > self.limit && !self.throttled {
            self.throttled = true;
            transport.set_throttled(true);
        }
    }

    #[inline(always)]
    pub fn find(&mut self, pattern: &Envelope) -> Option<usize> {
        if self.queue.is_empty() { None } else { self.search(pattern.context, pattern.source, pattern.tag) }
    }

    /// Takes the pattern in pieces, so that callers can keep it in registers.
    #[inline(never)]
    fn search(&mut self, context: Context, source: u32, tag: u32) -> Option<usize> {
        self.queue.find_message(&Envelope { context, source, tag })
    }

    pub fn find_rts(&mut self, sender: Process, send: u32) -> Option<usize> {
        let name = |sender: Process, send| u64::from(sender.0) << 32 | u64::from(send);
        self.queue.find_named(name(sender, send), |contents| match contents {
            Contents::Rts(from, rts) => Some(name(*from, rts.send)),
            Contents::Whole(_) => None,
        })
    }

    pub fn status(&self, position: usize) -> Status {
        let (envelope, contents) = self.queue.get(position);
        Status::of(envelope, contents.len(), u64::MAX)
    }

    pub fn remove(&mut self, position: usize, transport: &mut Transport) -> Message {
        let (envelope, contents) = self.queue.remove(position);
        self.cost -= contents.cost();
        // Reopening only at half keeps the shared flag from flapping.
        if self.throttled && self.cost <= self.limit / 2 {
            self.throttled = false;
            transport.set_throttled(false);
        }
        Message { envelope, contents }
    }
}
