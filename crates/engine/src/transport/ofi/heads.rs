//! The head of a long message: its first bytes, which follow the RTS without waiting for an answer.
//!
//! Over sockets a round trip takes as long as moving 100 KiB, and a head fills that time. If the receive is posted, the
//! head lands in the user's buffer. If not, the transport keeps it, so that it never clogs the provider. A sender has
//! one head out to each peer at most.

use rustc_hash::FxHashMap;

use super::abi::FI_SEND;
use super::operations::{Bytes, Payload};
use super::stream::Contents;
use super::traffic::Traffic;
use crate::group::Process;
use crate::sys::{Address, Span};
use crate::transport::Header;

/// Outlasts the round trip, and bounds what a receiver keeps for each sender.
pub const LONGEST_HEAD: usize = 256 << 10;

enum Stage {
    Announced,
    Receiving,
    Kept(Bytes),
}

struct Head {
    len: usize,
    stage: Stage,
    /// Once it is taken: where it belongs, and the record that says that it is there.
    wanted: Option<(Option<Address>, Option<Header>)>,
}

#[derive(Default)]
pub(super) struct Heads {
    by_tag: FxHashMap<u64, Head>,
    /// Those that were announced in the last round of polling.
    announced: Vec<(Process, u64)>,
}

impl Heads {
    pub fn any_announced(&self) -> bool {
        !self.announced.is_empty()
    }

    pub fn forget(&mut self, sender: Process) {
        self.announced.retain(|&(process, _)| process != sender);
        [false, true].into_iter().for_each(|parity| drop(self.by_tag.remove(&tag(sender.0, parity))));
    }
}

/// Odd, since chunks have the even tags. A head may be announced before the one before it has arrived.
fn tag(sender: u32, parity: bool) -> u64 {
    u64::from(sender) << 2 | u64::from(parity) << 1 | 1
}

impl Traffic {
    /// See [`super::Network::send_with_head`].
    pub fn send_with_head(
        &mut self,
        to: Process,
        (header, payload): (Header, Span<'_>),
        start: Address,
        len: usize,
    ) -> bool {
        let Some(parity) = self.peer(to).stream.next_head_to_send() else { return false };
        let Ok((_, credentials)) = self.link(to) else { return false };
        let Ok(head) = self.operations.in_place(start, len, FI_SEND) else { return false };
        if !self.send_record(to, Contents::Record(header, len), payload.len(), |into| into.copy_from(payload))
        {
            return false;
        }
        self.peer(to).stream.begin_sending_head();
        let tag = tag(credentials.number, parity);
        self.transfer(to, |operations, route| operations.send_head(to, route, tag, head).map(|()| true))
    }

    pub(super) fn expect_head(&mut self, from: Process, len: usize) {
        let tag = tag(from.0, self.peer(from).stream.next_head_to_take());
        self.heads.by_tag.insert(tag, Head { len, stage: Stage::Announced, wanted: None });
        self.heads.announced.push((from, tag));
    }

    /// See [`super::Network::take_head`].
    pub fn take_head(&mut self, from: Process, place: Option<Address>, report: Option<Header>) {
        let stream = &mut self.peer(from).stream;
        let tag = tag(from.0, stream.next_head_to_take());
        stream.begin_taking_head();
        let head = self.heads.by_tag.get_mut(&tag).expect("its record has announced it");
        head.wanted = Some((place, report));
        match std::mem::replace(&mut head.stage, Stage::Receiving) {
            Stage::Announced => self.receive_head(from, tag, place),
            Stage::Receiving => {}
            Stage::Kept(bytes) => self.head_received(from, tag, bytes),
        }
        self.review(from);
    }

    /// The layer above has had a round of polling in which to take them.
    pub(super) fn keep_unwanted_heads(&mut self) {
        while let Some((from, tag)) = self.heads.announced.pop() {
            if let Some(head @ Head { stage: Stage::Announced, .. }) = self.heads.by_tag.get_mut(&tag) {
                head.stage = Stage::Receiving;
                self.receive_head(from, tag, None);
            }
        }
    }

    fn receive_head(&mut self, from: Process, tag: u64, place: Option<Address>) {
        let len = self.heads.by_tag[&tag].len;
        match self.operations.receive_head(from, tag, place, len) {
            Ok(()) => self.peer(from).transfers += 1,
            Err(cause) => self.end_job(from, cause.cause()),
        }
        self.review(from);
    }

    /// `bytes` is empty if the head has landed in its place.
    pub(super) fn head_received(&mut self, from: Process, tag: u64, mut bytes: Bytes) {
        let Some(head) = self.heads.by_tag.get_mut(&tag) else { return };
        let Some((place, report)) = head.wanted else { return head.stage = Stage::Kept(bytes) };
        self.heads.by_tag.remove(&tag);
        if let Some(start) = place {
            // SAFETY: whoever takes a head keeps its place valid until it is there.
            unsafe { Span::new(start, bytes.len()) }.copy_from(Span::of(&mut bytes));
            bytes = Bytes::default();
        }
        self.peer(from).stream.end_taking_head(report.map(|header| (header, Payload::Copied(bytes))));
    }
}
