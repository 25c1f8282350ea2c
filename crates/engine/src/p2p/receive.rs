//! The receiving side: posting receives, probing, and acting on records as they arrive.

use super::envelope::{Envelope, Status};
use super::unexpected::{Bytes, Contents, Message, append};
use super::wire::{Packet, Rts, whole_message};
use super::{P2p, RequestId, Stage, Transfer};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::{Address, bulk};
use crate::transport::{Record, RxQueue};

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

/// What [`P2p::receive_next`] found.
pub enum Next {
    Received(Status),
    Nothing,
    /// The next record needs the general path.
    Other,
}

/// How much of a message [`P2p::receive_pieces`] got.
pub enum Pieces {
    All(Status),
    Some(RequestId),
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
        self.deliver(id, message);
    }

    /// Whether a receive of `pattern` may skip both queues and use [`Self::receive_next`].
    #[inline(always)]
    pub fn can_receive_directly(&mut self, pattern: &Envelope) -> bool {
        self.blocked.is_empty()
            && (self.posted.is_empty()
                || (pattern.tag != Envelope::ANY && self.posted.find_pattern(pattern).is_none()))
            && self.unexpected.find(pattern).is_none()
    }

    /// Receives the next record, if that is a whole message that `pattern` accepts.
    #[inline(always)]
    pub fn receive_next(&mut self, buffer: &Buffer, pattern: &Envelope, queue: RxQueue) -> Next {
        let Some(record) = self.transport.peek(queue) else { return Next::Nothing };
        match whole_message(&record) {
            Some(envelope) if pattern.accepts(&envelope) && record.len <= buffer.len() => {
                // SAFETY: the record holds `record.len` bytes, and the buffer has room for them.
                unsafe { buffer.unpack(0, record.payload, record.len) };
                self.transport.consume(queue);
                Next::Received(Status::of(&envelope, record.len as u64, u64::MAX))
            }
            _ => Next::Other,
        }
    }

    /// Goes on where [`Self::receive_next`] gave up, if the next record begins a longer message that `pattern`
    /// accepts. It looks for each further record up to `looks` times, and then leaves the rest to polling.
    pub fn receive_pieces(
        &mut self,
        buffer: &Buffer,
        pattern: &Envelope,
        sender: Process,
        looks: u32,
    ) -> Option<Pieces> {
        let queue = self.transport.rx_queue(sender);
        let mut record = self.transport.peek(queue)?;
        let Packet::Eager { envelope, len } = Packet::decode(record.header) else { return None };
        let (len, mut moved) = (len as usize, 0);
        if !pattern.accepts(&envelope) || len > buffer.len() {
            return None;
        }
        let status = Status::of(&envelope, len as u64, u64::MAX);
        loop {
            assert!(record.len <= len - moved, "a message is longer than its sender said");
            // SAFETY: the record holds `record.len` bytes, and the buffer has room for them.
            unsafe { buffer.unpack(moved, record.payload, record.len) };
            self.transport.consume(queue);
            moved += record.len;
            if moved == len {
                return Some(Pieces::All(status));
            }
            match self.look_for_record(queue, looks) {
                Some(next) if matches!(Packet::decode(next.header), Packet::More) => record = next,
                _ => break,
            }
        }
        let begun = Transfer::new(buffer.clone(), *pattern, UNKNOWN, Stage::Receiving);
        let id = self.transfers.insert(Transfer { status, moved, ..begun });
        self.assemblies.insert(sender, Assembly { missing: len - moved, home: Home::Receive(id) });
        Some(Pieces::Some(RequestId(id)))
    }

    fn look_for_record(&self, queue: RxQueue, looks: u32) -> Option<Record> {
        for _ in 0..looks {
            match self.transport.peek(queue) {
                None => std::hint::spin_loop(),
                found => return found,
            }
        }
        None
    }

    pub fn probe(&mut self, pattern: &Envelope) -> Option<Status> {
        self.unexpected.find(pattern).map(|position| self.unexpected.status(position))
    }

    /// Takes the oldest message that `pattern` accepts out of matching.
    pub fn take_message(&mut self, pattern: &Envelope) -> Option<Message> {
        self.unexpected.find(pattern).map(|position| self.unexpected.remove(position, &mut self.transport))
    }

    pub fn receive_message(&mut self, buffer: Buffer, message: Message) -> RequestId {
        let id = self.transfers.insert(Transfer::new(buffer, message.envelope, UNKNOWN, Stage::Receiving));
        self.deliver(id, message);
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

    #[inline(always)]
    fn drain_queue(&mut self, peer: Process, queue: RxQueue) {
        let awaited = !self.posted.is_empty();
        for taken in 0..BURST {
            let Some(record) = self.transport.peek(queue) else { return };
            if taken > 0 {
                self.transport.read_ahead(queue);
            }
            if !self.deliver_whole(record) {
                self.act_on_next(peer);
            }
            self.transport.consume(queue);
            // What follows the last posted receive is best left in place for the next one.
            if awaited && self.posted.is_empty() {
                return;
            }
        }
    }

    /// The commonest case: a message in one record, whose receive is posted.
    #[inline(always)]
    fn deliver_whole(&mut self, record: Record) -> bool {
        let Some(envelope) = whole_message(&record) else { return false };
        let Some(id) = self.take_posted(&envelope) else { return false };
        let transfer = &mut self.transfers[id];
        transfer.matched(&envelope, record.len as u64);
        // SAFETY: the record holds `record.len` bytes.
        unsafe { transfer.fill(record.payload, record.len) };
        self.finish(id);
        true
    }

    #[inline(never)]
    fn act_on_next(&mut self, peer: Process) {
        let record = self.transport.peek(self.transport.rx_queue(peer)).expect("the caller has seen it");
        match Packet::decode(record.header) {
            Packet::Eager { envelope, len } => self.on_eager(peer, envelope, len as usize, record),
            Packet::More => self.on_more(peer, record),
            Packet::Rts { envelope } => {
                // SAFETY: the payload of an RTS record is an `Rts`.
                let rts = unsafe { record.payload.pointer::<Rts>().read_unaligned() };
                self.on_message(Message { envelope, contents: Contents::Rts(peer, rts) });
            }
            Packet::Cts { send, receive, len, settled } => self.on_cts(send, receive, len, settled),
            Packet::Data { receive } => self.on_data(receive, record),
            Packet::ChunkCts { send, receive, len, last } => {
                self.on_chunk_cts(send, receive, len as usize, last)
            }
            Packet::ChunkDone { send, receive, len } => self.on_chunk_done(send, receive, len as usize),
            Packet::Fin { send } => self.finish(send),
            Packet::Cancel { send } => self.on_cancel(peer, send),
            Packet::CancelAck { send } => self.on_cancel_ack(send),
        }
    }

    #[inline(always)]
    fn take_posted(&mut self, message: &Envelope) -> Option<u32> {
        self.posted.find_pattern(message).map(|position| self.posted.remove(position).1)
    }

    /// A message that is unexpected, or has more records to come.
    fn on_eager(&mut self, peer: Process, envelope: Envelope, len: usize, record: Record) {
        let missing = len - record.len;
        let home = if missing > 0
            && let Some(id) = self.take_posted(&envelope)
        {
            let transfer = &mut self.transfers[id];
            transfer.matched(&envelope, len as u64);
            // SAFETY: the record holds `record.len` bytes.
            unsafe { transfer.fill(record.payload, record.len) };
            Home::Receive(id)
        } else {
            let mut bytes = Bytes::with_capacity(len);
            append(&mut bytes, record);
            if missing == 0 {
                return self.keep(Message { envelope, contents: Contents::Whole(bytes) });
            }
            Home::Spare(envelope, bytes)
        };
        self.assemblies.insert(peer, Assembly { missing, home });
    }

    fn on_more(&mut self, peer: Process, record: Record) {
        let assembly = self.assemblies.get_mut(&peer).expect("a message to continue");
        assembly.missing -= record.len;
        match &mut assembly.home {
            // SAFETY: the record holds `record.len` bytes.
            Home::Receive(id) => unsafe { self.transfers[*id].fill(record.payload, record.len) },
            Home::Spare(_, bytes) => append(bytes, record),
        }
        if assembly.missing == 0 {
            match self.assemblies.remove(&peer).expect("just seen").home {
                Home::Receive(id) => self.finish(id),
                Home::Spare(envelope, bytes) => {
                    self.on_message(Message { envelope, contents: Contents::Whole(bytes) })
                }
            }
        }
    }

    fn on_message(&mut self, message: Message) {
        match self.take_posted(&message.envelope) {
            Some(id) => self.deliver(id, message),
            None => self.keep(message),
        }
    }

    fn keep(&mut self, message: Message) {
        self.counters.unexpected_messages += 1;
        self.unexpected.push(message, &mut self.transport);
    }

    fn deliver(&mut self, id: u32, Message { envelope, contents }: Message) {
        let transfer = &mut self.transfers[id];
        match contents {
            Contents::Whole(bytes) => {
                transfer.matched(&envelope, bytes.len() as u64);
                // SAFETY: the vector holds that many bytes.
                unsafe { transfer.fill(Address::of(bytes.as_ptr()), bytes.len()) };
                self.finish(id);
            }
            Contents::Rts(sender, rts) => {
                transfer.matched(&envelope, rts.len);
                transfer.peer = sender;
                self.answer_rts(id, rts);
            }
        }
    }
}

impl Transfer {
    #[inline(always)]
    fn matched(&mut self, message: &Envelope, len: u64) {
        self.stage = Stage::Receiving;
        self.status = Status::of(message, len, self.buffer.len() as u64);
    }

    /// Takes the message's next `len` bytes, and drops those that do not fit.
    ///
    /// # Safety
    /// `from` is readable for `len` bytes.
    #[inline(always)]
    pub(super) unsafe fn fill(&mut self, from: Address, len: usize) {
        let len = len.min(self.status.bytes as usize - self.moved);
        // SAFETY: `status.bytes` is at most the buffer's length; the caller vouches for `from`.
        unsafe { self.buffer.unpack(self.moved, from, len) };
        self.moved += len;
    }
}
