//! Moving a matched message with one copy, from one user buffer to the other.
//!
//! A buffer in the shared heap is reached with loads and stores, and any other through the kernel. The receiver may ask
//! the sender to write a part while it reads the rest. If the sender has not begun by then, the receiver takes the
//! claim and reads that part too. Whatever fails goes through the stream instead.

use std::ops::Range;

use super::method::Method;
use super::wire::{Packet, Place, Rts, WriteRequest};
use super::{P2p, Stage, Transfer};
use crate::datatype::Scratch;
use crate::group::Process;
use crate::sys::{Address, Span, bulk, cache};
use crate::transport::{Claim, Host};

/// Scattered buffers are read through a staging area of this size, which stays in cache.
const STAGING_BYTES: usize = 128 << 10;

/// A matched message that is copied before the poll ends.
pub(super) struct DirectCopy {
    pub receive: u32,
    pub rts: Rts,
    pub method: Method,
    /// For the sender's part, once it has been asked for.
    pub claim: Option<Claim>,
    pub has_failed: bool,
}

impl Place {
    /// Where the transfer's bytes lie, as its peer can find them.
    pub(super) fn of(transfer: &Transfer, host: &Host) -> Self {
        let Some(bytes) = transfer.buffer.span() else { return Self::default() };
        host.expose_memory();
        let offset = host.user_heap.locate(bytes).filter(|_| host.shares_heap_with(transfer.peer));
        Self { address: bytes.start().value() as u64, offset: offset.unwrap_or(0) }
    }

    /// The first `len` bytes, if they lie in the shared heap and this process can map them.
    pub(super) fn view(self, host: &Host, len: usize) -> Option<Span<'_>> {
        (self.offset != 0).then(|| host.user_heap.view(self.offset, len))?
    }

    pub(super) fn plus(self, bytes: usize) -> Address {
        Address::new(self.address as usize).plus(bytes)
    }
}

impl Transfer {
    /// Copies a part of the message from the sender's memory, and says whether that worked.
    pub(super) fn read(&self, host: &Host, from: Place, part: Range<usize>, past_cache: bool) -> bool {
        let to = self.buffer.span().map(|to| to.part(part.start, part.len()));
        if let Some(from) = from.view(host, part.end).map(|from| from.part(part.start, part.len())) {
            match to {
                Some(to) if past_cache => copy_past_cache(to, from),
                _ => self.buffer.unpack_from(part.start, from),
            }
            return true;
        }
        // Some memory, such as a device's, cannot be read from outside.
        let read = |offset: usize, to| match host.memory_of(self.peer) {
            _ if from.offset != 0 => host.user_heap.read_into(from.offset + offset as u64, to).is_ok(),
            memory => memory.is_some_and(|memory| memory.read_into(from.plus(offset), to).is_ok()),
        };
        if let Some(to) = to {
            return read(part.start, to);
        }
        let staging = Scratch::new(STAGING_BYTES.min(part.len()));
        part.clone().step_by(STAGING_BYTES).all(|offset| {
            let staged = staging.span().cut_to(part.end - offset);
            read(offset, staged).then(|| self.buffer.unpack_from(offset, staged)).is_some()
        })
    }

    /// Copies a part of the message to the receiver's memory, and says whether that worked.
    fn write(&self, host: &Host, request: &WriteRequest) -> bool {
        let (start, len) = (request.start as usize, request.len as usize);
        let from = self.buffer.span().map(|from| from.part(start, len));
        match (request.place.view(host, start + len).map(|to| to.part(start, len)), from) {
            (Some(to), Some(from)) if request.past_cache => copy_past_cache(to, from),
            (Some(to), _) => self.buffer.pack_into(start, to),
            (None, from) => {
                let reachable = host.memory_of(self.peer).zip(from);
                return reachable.is_some_and(|(memory, from)| {
                    memory.write_from(request.place.plus(start), from).is_ok()
                });
            }
        }
        true
    }
}

fn copy_past_cache(to: Span<'_>, from: Span<'_>) {
    to.copy_past_cache_from(from);
    bulk::finish_copies();
}

impl P2p {
    /// Makes the copies that are due. The senders hear of all their parts first, and work from the oldest on.
    #[inline(never)]
    pub(super) fn copy_directly(&mut self) {
        let (mut copies, past_cache) = (std::mem::take(&mut self.copies), self.inbound.floods_the_cache());
        copies.iter_mut().for_each(|copy| self.ask_to_write(copy, past_cache));
        for copy in &mut copies {
            let (ours, _) = self.parts(copy);
            let transfer = &mut self.transfers[copy.receive];
            copy.has_failed =
                !ours.is_empty() && !transfer.read(self.host, copy.rts.place, ours.clone(), past_cache);
            transfer.moved = if copy.has_failed { 0 } else { ours.len() };
            if copy.claim.is_none() {
                self.conclude_read(copy.receive, copy.rts, !copy.has_failed);
            }
        }
        while let Some(copy) = copies.pop() {
            if let Some(claim) = copy.claim {
                self.settle_senders_part(&copy, claim, past_cache);
            }
        }
        self.copies = copies;
    }

    /// The receiver's part and the sender's. Of two ranks, the same one always takes the first half, so that data that
    /// goes to and fro stays in one cache.
    fn parts(&self, copy: &DirectCopy) -> (Range<usize>, Range<usize>) {
        let Transfer { peer, status, ref buffer, .. } = self.transfers[copy.receive];
        let len = status.bytes as usize;
        let middle = len / 2
            - (buffer.contiguous().unwrap_or_default().plus(len / 2).value() % cache::LINE).min(len / 2);
        match copy.method {
            Method::Split if self.host.precedes(peer) => (0..middle, middle..len),
            Method::Split => (middle..len, 0..middle),
            Method::Write => (0..0, 0..len),
            Method::Read | Method::Pipeline => (0..len, 0..0),
        }
    }

    fn ask_to_write(&mut self, copy: &mut DirectCopy, past_cache: bool) {
        copy.claim = (copy.method != Method::Read).then(|| self.transport.open_claim()).flatten();
        let Some(claim) = copy.claim else { return copy.method = Method::Read };
        let (transfer, (_, theirs)) = (&self.transfers[copy.receive], self.parts(copy));
        let request = WriteRequest {
            place: Place::of(transfer, self.host),
            start: theirs.start as u64,
            len: theirs.len() as u64,
            claim,
            is_whole: copy.method == Method::Write,
            past_cache,
        };
        self.send_control(
            transfer.peer,
            Packet::Write { send: copy.rts.send, receive: copy.receive, request },
        );
    }

    fn settle_senders_part(&mut self, copy: &DirectCopy, claim: Claim, past_cache: bool) {
        let &DirectCopy { receive, rts, method, has_failed, .. } = copy;
        let (transfer, (_, theirs)) = (&self.transfers[receive], self.parts(copy));
        let sender = transfer.peer;
        if method == Method::Split && self.host.own_claims().take(claim) {
            let is_read = !has_failed && transfer.read(self.host, rts.place, theirs, past_cache);
            return self.conclude_read(receive, rts, is_read);
        }
        if method == Method::Split && !has_failed {
            self.send_control(sender, Packet::Fin { send: rts.send, whole: false });
        }
        if self.can_read(sender, rts) {
            self.readable.insert(receive, (rts, claim));
        }
    }

    /// Ends a receive whose bytes we have read, or else asks for all of them through the stream.
    fn conclude_read(&mut self, receive: u32, rts: Rts, is_read: bool) {
        self.transfers[receive].moved = 0;
        self.conclude_rest(receive, rts.send, is_read);
    }

    pub(super) fn on_write(&mut self, send: u32, receive: u32, request: WriteRequest, receiver: Process) {
        if !self.host.claims_of(receiver).take(request.claim) {
            return;
        }
        let transfer = &mut self.transfers[send];
        let is_written = transfer.write(self.host, &request);
        transfer.stage = Stage::RtsSent { has_written: is_written };
        let len = if is_written { request.len } else { 0 };
        self.send_control(receiver, Packet::Written { send, receive, len });
        if is_written && request.is_whole {
            self.finish_long_send(send);
        }
    }

    pub(super) fn on_written(&mut self, send: u32, receive: u32, len: u64) {
        let (transfer, readable) = (&mut self.transfers[receive], self.readable.remove(&receive));
        if std::mem::take(&mut transfer.moved) as u64 + len == transfer.status.bytes {
            self.inbound.arrive(transfer.status.bytes as usize);
            return self.finish_long_receive(receive);
        }
        let whole = 0..transfer.status.bytes as usize;
        let is_read = readable.is_some_and(|(rts, _)| transfer.read(self.host, rts.place, whole, false));
        self.conclude_rest(receive, send, is_read);
    }
}
