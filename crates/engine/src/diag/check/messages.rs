//! Pairs each message with its receive, to compare their signatures and to find messages that nobody receives.
//!
//! A *label* goes ahead of each message. Messages with one envelope never overtake, so their labels belong, in order,
//! to the receives that matched that envelope, in the order of posting. A receive with a wildcard tells its envelope
//! only when it completes, and until then holds up the later ones that it could have come before.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::notes::{Note, RemoteCaller, Topic, envelope_words};
use super::{Caller, Checker, Kind, Signature};
use crate::group::Process;
use crate::p2p::{Context, Envelope, Status};

/// How many held-up envelopes a completion tries again. The rest wait for their next message, or for the end.
const MOST_RETRIED: usize = 64;

/// A message of this rank.
#[derive(Clone, Copy)]
pub struct Sent {
    pub(super) to: Process,
    pub(super) envelope: Envelope,
    /// Counts this rank's sends, and wraps around.
    pub(super) serial: u32,
    pub(super) bytes: u64,
}

pub(super) struct Label {
    pub sender: RemoteCaller,
    pub serial: u32,
    is_ready: bool,
    signature: Signature,
}

/// A receive's place in line.
pub struct Posted {
    pattern: Envelope,
    order: u64,
}

/// What a receive was ready for.
#[derive(Clone)]
pub struct Received {
    pub caller: Caller,
    pub room: Signature,
    /// A program that handles errors may mean to truncate.
    pub truncation_is_fatal: bool,
}

enum Receive {
    Pending,
    /// With the bytes that it took.
    Complete(Received, u64),
    /// The program will never learn how it ends.
    Abandoned,
}

/// All that has one envelope.
#[derive(Default)]
struct Line {
    labels: VecDeque<Label>,
    receives: BTreeMap<u64, Receive>,
}

#[derive(Default)]
pub(super) struct Messages {
    sends: u32,
    receives: u64,
    lines: FxHashMap<Envelope, Line>,
    /// The pending receives with wildcards, by pattern.
    wildcards: FxHashMap<Envelope, BTreeSet<u64>>,
    held_up: FxHashSet<Envelope>,
    /// Where labels and messages may be out of step, as after a send was cancelled.
    doubted: FxHashSet<Context>,
}

fn has_wildcard(pattern: &Envelope) -> bool {
    pattern.source == Envelope::ANY || pattern.tag == Envelope::ANY
}

impl Messages {
    /// `None` if they cannot be trusted.
    pub fn labels(&self, envelope: &Envelope) -> Option<&VecDeque<Label>> {
        self.lines.get(envelope).map(|line| &line.labels)
    }

    fn line(&mut self, envelope: Envelope) -> Option<&mut Line> {
        (!self.doubted.contains(&envelope.context)).then(|| self.lines.entry(envelope).or_default())
    }

    fn doubt(&mut self, context: Context) {
        if self.doubted.insert(context) {
            self.lines.retain(|envelope, _| envelope.context != context);
        }
    }

    fn withdraw(&mut self, Posted { pattern, order }: &Posted) {
        if !has_wildcard(pattern) {
            self.lines.get_mut(pattern).map(|line| line.receives.remove(order));
        } else if self.wildcards.get_mut(pattern).is_some_and(|all| all.remove(order) && all.is_empty()) {
            self.wildcards.remove(pattern);
        }
    }

    /// The oldest label of this envelope and its receive, once both are known.
    fn next_pair(&mut self, envelope: Envelope) -> Option<(Label, Receive)> {
        let line = self.lines.get_mut(&envelope)?;
        let Some(first) = line.receives.first_entry() else {
            if line.labels.is_empty() {
                self.lines.remove(&envelope);
            }
            return None;
        };
        if line.labels.is_empty() || matches!(first.get(), Receive::Pending) {
            return None;
        }
        let (any, Envelope { source, tag, .. }) = (Envelope::ANY, envelope);
        let comes_before = |(source, tag)| {
            let pending = self.wildcards.get(&Envelope { source, tag, ..envelope });
            pending.and_then(BTreeSet::first).is_some_and(|order| order < first.key())
        };
        if !self.wildcards.is_empty() && [(any, tag), (source, any), (any, any)].into_iter().any(comes_before)
        {
            self.held_up.insert(envelope);
            return None;
        }
        line.labels.pop_front().zip(Some(first.remove()))
    }
}

impl Checker {
    pub fn follows_messages(&self) -> bool {
        [Kind::Types, Kind::Luck, Kind::Leftovers].into_iter().any(|kind| self.looks_for(kind))
    }

    /// Comes just before the send itself.
    pub fn label(
        &self,
        caller: Caller,
        to: Process,
        envelope: Envelope,
        signature: &Signature,
        is_ready: bool,
    ) -> Sent {
        let serial = {
            let sends = &mut self.messages.borrow_mut().sends;
            std::mem::replace(sends, sends.wrapping_add(1))
        };
        let mut words = envelope_words(&envelope);
        words.push(self.notes.introduce(caller, to) << 33 | u64::from(is_ready) << 32 | u64::from(serial));
        signature.write(&mut words);
        self.notes.send(to, Topic::Label, &words);
        Sent { to, envelope, serial, bytes: signature.bytes }
    }

    pub(super) fn on_label(&self, mut note: Note) {
        let (envelope, both) = (note.envelope(), note.word());
        let sender = RemoteCaller { process: note.from, number: (both >> 33) as u32 };
        let label = Label {
            sender,
            serial: both as u32,
            is_ready: both >> 32 & 1 != 0,
            signature: Signature::read(note),
        };
        if let Some(line) = self.messages.borrow_mut().line(envelope) {
            line.labels.push_back(label);
        }
        self.compare_pairs(envelope);
    }

    /// The message may never arrive, although its label has left.
    pub fn doubt(&self, sent: &Sent) {
        self.notes.send(sent.to, Topic::Doubt, &[sent.envelope.context.0]);
    }

    pub(super) fn on_doubt(&self, mut note: Note) {
        self.messages.borrow_mut().doubt(Context(note.word()));
    }

    /// Comes just before the receive is posted.
    pub fn post(&self, caller: Caller, pattern: Envelope) -> Posted {
        if self.looks_for(Kind::Luck) {
            self.engine.progress();
            self.ensure_not_late(caller, &pattern);
        }
        self.post_matched(pattern)
    }

    /// Reports a ready send that waits here for the receive.
    fn ensure_not_late(&self, caller: Caller, pattern: &Envelope) {
        let Some(Status { source, tag, .. }) = self.engine.p2p().probe(pattern) else { return };
        self.serve();
        let (messages, envelope) = (self.messages.borrow(), Envelope { source, tag, ..*pattern });
        // Earlier receives have taken the earlier labels. How many, a pending wildcard would hide.
        let line = messages.lines.get(&envelope).filter(|_| messages.wildcards.is_empty());
        if let Some(label) =
            line.and_then(|line| line.labels.get(line.receives.len())).filter(|it| it.is_ready)
        {
            self.report(Kind::Luck, "a ready send comes before its receive is posted")
                .there(label.sender, format_args!("sends {} with tag {tag}", label.signature))
                .here(caller, "comes after that message has arrived")
                .cure("use a standard send, or let the receiver say when it has posted the receive")
        }
    }

    /// As [`Self::post`], for a message that a matched probe has just taken.
    pub fn post_matched(&self, pattern: Envelope) -> Posted {
        let mut messages = self.messages.borrow_mut();
        messages.receives += 1;
        let order = messages.receives;
        if has_wildcard(&pattern) {
            messages.wildcards.entry(pattern).or_default().insert(order);
        } else if let Some(line) = messages.line(pattern) {
            line.receives.insert(order, Receive::Pending);
        }
        Posted { pattern, order }
    }

    /// A receive that has failed before it could match has the status of a cancelled one.
    pub fn complete(&self, posted: Posted, received: Received, status: Status) {
        self.serve();
        let envelope = Envelope { source: status.source, tag: status.tag, ..posted.pattern };
        let mut messages = self.messages.borrow_mut();
        messages.withdraw(&posted);
        if !status.is_cancelled()
            && let Some(line) = messages.line(envelope)
        {
            line.receives.insert(posted.order, Receive::Complete(received, status.bytes));
        }
        let retried = Vec::from_iter(messages.held_up.extract_if(|_| true).take(MOST_RETRIED));
        drop(messages);
        self.compare_pairs(if status.is_cancelled() { posted.pattern } else { envelope });
        retried.into_iter().for_each(|envelope| self.compare_pairs(envelope));
    }

    /// The receive goes on, but nobody will see its status.
    pub fn abandon(&self, posted: Posted) {
        let mut messages = self.messages.borrow_mut();
        messages.withdraw(&posted);
        if has_wildcard(&posted.pattern) {
            messages.doubt(posted.pattern.context);
        } else if let Some(line) = messages.line(posted.pattern) {
            line.receives.insert(posted.order, Receive::Abandoned);
        }
    }

    fn compare_pairs(&self, envelope: Envelope) {
        while let Some((label, receive)) = { self.messages.borrow_mut().next_pair(envelope) } {
            if let Receive::Complete(received, bytes) = receive
                && self.looks_for(Kind::Types)
                && bytes == label.signature.bytes.min(received.room.bytes)
            {
                self.compare(&label, &received, envelope.tag);
            }
        }
    }

    fn compare(&self, Label { sender, signature, .. }: &Label, received: &Received, tag: u32) {
        let (mistake, cure) = match signature.difference(&received.room) {
            Some((sent, taken)) => (
                format!("a message is sent as {} but received as {}", sent.name(), taken.name()),
                "give the send and the receive the same sequence of basic types",
            ),
            None if signature.bytes > received.room.bytes && received.truncation_is_fatal => (
                "a message is longer than its receive allows".to_owned(),
                "send less, or receive with a larger count",
            ),
            None => return,
        };
        self.report(Kind::Types, mistake)
            .there(*sender, format_args!("sends {signature} with tag {tag}"))
            .here(received.caller, format_args!("receives into {}", received.room))
            .cure(cure)
    }

    /// All ranks have reached `MPI_Finalize`, and all that they have sent is here.
    pub fn ensure_all_received(&self, finalize: Caller) {
        self.serve();
        let held_up = std::mem::take(&mut self.messages.borrow_mut().held_up);
        held_up.into_iter().for_each(|envelope| self.compare_pairs(envelope));
        if !self.looks_for(Kind::Leftovers) {
            return;
        }
        let (messages, p2p) = (self.messages.borrow(), self.engine.p2p());
        // Receives take the oldest messages, so the last label is surely of one that is left.
        let mut left = p2p.unmatched().filter_map(|it| Some((it.tag, messages.labels(it)?.back()?)));
        if let Some((tag, Label { sender, signature, .. })) = left.next() {
            let mistake = match left.count() {
                0 => "a message is never received".to_owned(),
                more => {
                    format!("a message is never received, and {more} more to the same rank are not either")
                }
            };
            self.report(Kind::Leftovers, mistake)
                .there(*sender, format_args!("sends {signature} with tag {tag} to rank {}", self.me().0))
                .here(finalize, "ends without a receive that matches it")
                .cure(
                    "receive it, or see that the source, tag and communicator of the receive are the send's",
                )
        }
    }
}
