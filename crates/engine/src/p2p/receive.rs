//! The receiving side: posting receives, probing, and acting on records as they arrive.

use super::backlog::Stream;
use super::envelope::{Envelope, Status};
use super::unexpected::{Bytes, Contents, Message};
use super::wire::{Packet, eager_start};
use super::{P2p, RequestId, Stage, Transfer};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::slab::Slab;
use crate::sys::{Span, bulk, tap};
use crate::transport::{MOST_RECORDS, RxQueue};

/// The most records taken from one peer in one poll, so that a flood cannot starve the others.
const BURST: usize = 64;

/// Stands for the sender of a receive until it is matched.
const UNKNOWN: Process = Process(u32::MAX);

/// An eager message whose first record has arrived, but not its last.
pub(super) struct Assembly {
    missing: usize,
    home: Home,
}

enum Home {
    Receive(u32),
    /// No receive had been posted. The message is matched afresh once it is whole.
    Spare(Envelope, Bytes),
}

impl Assembly {
    pub fn add(&mut self, payload: Span<'_>, transfers: &mut Slab<Transfer>) {
        self.missing -= payload.len();
        match &mut self.home {
            Home::Receive(id) => transfers[*id].fill(payload, false),
            Home::Spare(_, bytes) => payload.append_to(bytes),
        }
    }
}

impl P2p {
    #[inline(always)]
    pub fn receive(&mut self, buffer: impl FnOnce() -> Buffer, pattern: Envelope) -> RequestId {
        let id = self.transfers.insert_with(|| Transfer::new(buffer(), pattern, UNKNOWN, Stage::Posted));
        match self.unexpected.find(&pattern) {
            None => self.posted.push(pattern, id),
            Some(position) => self.deliver_unexpected(id, position),
        }
        RequestId(id)
    }

    #[inline(never)]
    fn deliver_unexpected(&mut self, id: u32, position: usize) {
        let message = self.unexpected.remove(position, &mut self.transport);
        self.deliver_now(id, message);
    }

    /// Outside a poll. The sender must not have to wait for this rank's next call.
    fn deliver_now(&mut self, id: u32, message: Message) {
        self.deliver(id, message);
        if !self.copies.is_empty() {
            self.copy_directly();
        }
    }

    pub fn probe(&mut self, pattern: &Envelope) -> Option<Status> {
        self.unexpected.find(pattern).map(|position| self.unexpected.status(position))
    }

    /// Takes the oldest message that `pattern` accepts out of matching.
    pub fn take_message(&mut self, pattern: &Envelope) -> Option<Message> {
        self.unexpected.find(pattern).map(|position| self.unexpected.remove(position, &mut self.transport))
    }

    pub fn receive_message(&mut self, buffer: Buffer, message: Message) -> RequestId {
        let id = self.transfers.insert(Transfer::new(buffer, message.envelope, UNKNOWN, Stage::Posted));
        self.deliver_now(id, message);
        RequestId(id)
    }

    /// Acts on the records that `peer` has sent.
    #[inline(never)]
    pub(super) fn drain(&mut self, peer: Process) {
        match self.transport.rx_queue(peer) {
            RxQueue::Local(local_rank) => self.drain_queue(peer, RxQueue::Local(local_rank)),
            RxQueue::Remote(_) => self.drain_queue(peer, RxQueue::Remote(peer)),
        }
        if std::mem::take(&mut self.has_unfenced_copies) {
            bulk::finish_copies();
        }
    }

    /// Acts on at least the records that a peer on this host has sent so far.
    pub(super) fn drain_all(&mut self, peer: Process) {
        for _ in 0..MOST_RECORDS {
            if self.transport.has_record(peer) {
                self.drain(peer);
            }
        }
    }

    #[inline(always)]
    fn drain_queue(&mut self, peer: Process, queue: RxQueue) {
        let (awaited, finished) = (!self.posted.is_empty(), self.counters.finished_transfers);
        for taken in 0..BURST {
            let Some(record) = self.transport.peek(queue) else { return };
            if taken > 0 {
                self.transport.read_ahead(queue);
            }
            if let Some((envelope, len)) = eager_start(record.header)
                && let Some(id) = self.posted.take_pattern(&envelope)
            {
                let transfer = &mut self.transfers[id];
                transfer.matched(&envelope, len as u64);
                transfer.fill(record.payload, false);
                match len - record.payload.len() {
                    0 => self.finish(id),
                    missing => self.await_more(peer, missing, Home::Receive(id)),
                }
            } else {
                self.dispatch(peer);
            }
            self.transport.consume(queue);
            // What follows the last posted receive, or the end of a send, is best left in place for the next receive.
            if self.posted.is_empty() && (awaited || self.counters.finished_transfers != finished) {
                return;
            }
        }
    }

    /// Acts on the next record, unless that begins an eager message whose receive is posted.
    #[inline(never)]
    fn dispatch(&mut self, peer: Process) {
        let record = self.transport.peek(self.transport.rx_queue(peer)).expect("the caller has seen it");
        let payload = record.payload;
        match Packet::decode(record.header, payload) {
            Packet::Eager { envelope, len } => {
                let mut bytes = Bytes::with_capacity(len as usize);
                payload.append_to(&mut bytes);
                match len as usize - payload.len() {
                    0 => self.keep(Message { envelope, contents: Contents::Whole(bytes) }),
                    missing => self.await_more(peer, missing, Home::Spare(envelope, bytes)),
                }
            }
            Packet::More => {
                let assembly = self.assemblies.get_mut(&peer).expect("a message to continue");
                assembly.add(payload, &mut self.transfers);
                if assembly.missing == 0 {
                    self.on_assembled(peer);
                }
            }
            Packet::Data { receive } => {
                let transfer = &mut self.transfers[receive];
                self.inbound.arrive(payload.len());
                let past_cache = self.inbound.floods_the_cache();
                self.has_unfenced_copies |= past_cache;
                transfer.fill(payload, past_cache);
                if transfer.moved as u64 == transfer.status.bytes {
                    self.readable.remove(&receive);
                    self.finish_long_receive(receive);
                }
            }
            packet => self.on_control(peer, packet),
        }
    }

    /// Acts on a packet that carries no message data.
    #[inline(never)]
    pub(super) fn on_control(&mut self, peer: Process, packet: Packet) {
        // It may answer an RTS that the peer has read from our backlog.
        self.collect_overflow(peer);
        match packet {
            Packet::Eager { .. } | Packet::More | Packet::Data { .. } => unreachable!("it carries data"),
            Packet::Rts { envelope, rts, offer: Some(claim) } => self.on_offer(peer, envelope, rts, claim),
            Packet::Rts { envelope, rts, offer: None } => {
                self.on_message(Message { envelope, contents: Contents::Rts(peer, rts) })
            }
            Packet::Cts { send, receive, len, claim } => self.on_cts(Stream { send, receive, claim }, len),
            Packet::Write { send, receive, request } => self.on_write(send, receive, request, peer),
            Packet::Written { send, receive, len } => self.on_written(send, receive, len),
            Packet::ChunkCts { send, receive, len, last } => {
                self.on_chunk_cts(send, receive, len as usize, last)
            }
            Packet::ChunkDone { send, receive, len } => self.on_chunk_done(send, receive, len as usize),
            Packet::Fin { send, whole } => self.on_fin(send, whole),
            Packet::Cancel { send } => self.on_cancel(peer, send),
            Packet::CancelAck { send } => self.on_cancel_ack(send),
            Packet::Link { meetings, state } => self.on_link_state(peer, meetings, state),
        }
    }

    #[inline(never)]
    fn await_more(&mut self, peer: Process, missing: usize, home: Home) {
        self.assemblies.insert(peer, Assembly { missing, home });
    }

    pub(super) fn on_assembled(&mut self, peer: Process) {
        match self.assemblies.remove(&peer).expect("just seen").home {
            Home::Receive(id) => self.finish(id),
            Home::Spare(envelope, bytes) => {
                self.on_message(Message { envelope, contents: Contents::Whole(bytes) })
            }
        }
    }

    pub(super) fn on_message(&mut self, message: Message) {
        match self.posted.take_pattern(&message.envelope) {
            Some(id) => self.deliver(id, message),
            None => self.keep(message),
        }
    }

    pub(super) fn keep(&mut self, message: Message) {
        self.counters.unexpected_messages += 1;
        // Only in the world is a message's source the rank of its sender.
        let sender = if message.envelope.context.0 == 0 { message.envelope.source } else { tap::ANY };
        self.unexpected.push(message, &mut self.transport);
        tap::with(|tap| tap.queued(self.unexpected.len(), sender));
    }

    pub(super) fn deliver(&mut self, id: u32, Message { envelope, contents }: Message) {
        let transfer = &mut self.transfers[id];
        match contents {
            Contents::Whole(mut bytes) => {
                transfer.matched(&envelope, bytes.len() as u64);
                transfer.fill(Span::of(&mut bytes), false);
                self.finish(id);
            }
            Contents::Rts(sender, rts) => {
                transfer.matched(&envelope, rts.len);
                transfer.peer = sender;
                tap::with(move |tap| tap.matched(sender.0));
                self.answer_rts(id, rts);
            }
        }
    }
}

impl Transfer {
    #[inline(always)]
    fn matched(&mut self, message: &Envelope, len: u64) {
        self.stage = Stage::Receiving { is_timed: false };
        self.status = Status::of(message, len, self.buffer.len() as u64);
    }

    /// Takes the message's next bytes, and drops those that do not fit. After a copy `past_cache`,
    /// [`bulk::finish_copies`] must follow.
    #[inline(always)]
    pub(super) fn fill(&mut self, from: Span<'_>, past_cache: bool) {
        let from = from.cut_to(self.status.bytes as usize - self.moved);
        match self.buffer.span() {
            Some(to) if past_cache => to.part(self.moved, from.len()).copy_past_cache_from(from),
            _ => self.buffer.unpack_from(self.moved, from),
        }
        self.moved += from.len();
    }
}
