//! Shortcuts for a message of one record between ranks of one host, when nothing else has a claim on it.
//!
//! Each does just what the general path would, or else nothing.

use super::envelope::{Context, Envelope, Status};
use super::send::tell_sent;
use super::wire::{Packet, eager_start};
use super::{P2p, RequestId};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::{Span, tap};
use crate::transport::{Record, RxQueue};

/// The envelope of a record that is a whole message for `pattern`.
#[inline(always)]
fn whole_message(record: Record<'_>, pattern: &Envelope) -> Option<Envelope> {
    let (envelope, len) = eager_start(record.header)?;
    (pattern.accepts(&envelope) && len == record.payload.len()).then_some(envelope)
}

impl P2p {
    /// A standard send, complete if this returns true.
    #[inline(always)]
    pub fn send_short(&mut self, data: Span<'_>, peer: Process, envelope: Envelope) -> bool {
        let header = Packet::Eager { envelope, len: data.len() as u32 }.encode();
        if data.len() >= self.quick_below {
            return tap::is_on()
                && self.send_short_tapped(data, peer, envelope.context, envelope.source, envelope.tag);
        }
        !self.has_backlog() && self.transport.send_short(peer, header, data)
    }

    /// Takes the envelope in pieces, so that callers can keep it in registers.
    #[cold]
    #[inline(never)]
    fn send_short_tapped(
        &mut self,
        data: Span<'_>,
        peer: Process,
        context: Context,
        source: u32,
        tag: u32,
    ) -> bool {
        let envelope = Envelope { context, source, tag };
        let header = Packet::Eager { envelope, len: data.len() as u32 }.encode();
        let is_sent = data.len() <= self.eager_limit
            && !self.has_backlog()
            && self.transport.send_short(peer, header, data);
        if is_sent {
            tell_sent(peer, envelope, data.len());
        }
        is_sent
    }

    /// Receives with no request, if the next record from `local_rank` is for this receive alone. It looks for that
    /// record up to `looks` times. An `MPI_Recv` of 8 bytes then takes 355 instructions, where posting a receive and
    /// polling for it takes about 1,100.
    #[inline(always)]
    pub fn receive_directly(
        &mut self,
        buffer: &Buffer,
        pattern: &Envelope,
        local_rank: usize,
        looks: u32,
    ) -> Option<Status> {
        let is_first_in_line = self.posted.is_empty()
            || (pattern.tag != Envelope::ANY && self.posted.find_pattern(pattern).is_none());
        if self.has_backlog() || !is_first_in_line || self.unexpected.find(pattern).is_some() {
            return None;
        }
        let queue = RxQueue::Local(local_rank);
        for _ in 0..looks {
            let Some(record) = self.transport.peek(queue) else {
                std::hint::spin_loop();
                continue;
            };
            let len = record.payload.len();
            let envelope = whole_message(record, pattern).filter(|_| len <= buffer.len())?;
            buffer.unpack_from(0, record.payload);
            self.transport.consume(queue);
            return Some(Status::of(&envelope, len as u64, u64::MAX));
        }
        None
    }

    /// The local rank whose next record is the message that `pattern` would receive, and that message's status. The
    /// record stays where it is, and first in line for a receive from any source.
    #[inline(never)]
    pub fn probe_directly(&mut self, pattern: Envelope, looks: u32) -> Option<(usize, Status)> {
        if self.has_backlog() || !self.posted.is_empty() || self.unexpected.find(&pattern).is_some() {
            return None;
        }
        let local_rank = self.transport.watch_for_record(looks)?;
        let record = self.transport.peek(RxQueue::Local(local_rank))?;
        let envelope = whole_message(record, &pattern)?;
        Some((local_rank, Status::of(&envelope, record.payload.len() as u64, u64::MAX)))
    }

    /// Says whether a record has come for a receive that is the only one posted, and has completed it.
    #[inline(never)]
    pub fn complete_directly(&mut self, id: &RequestId, looks: u32) -> bool {
        let is_alone = |position| self.posted.get(position).1 == id.0 && !self.has_backlog();
        let Some(position) = self.posted.only_position().filter(|&position| is_alone(position)) else {
            return false;
        };
        let Some(queue) = self.transport.watch_for_record(looks).map(RxQueue::Local) else { return false };
        let (record, transfer) = (self.transport.peek(queue).expect("just seen"), &mut self.transfers[id.0]);
        let Some(envelope) = whole_message(record, &transfer.envelope) else { return false };
        transfer.status = Status::of(&envelope, record.payload.len() as u64, transfer.buffer.len() as u64);
        transfer.buffer.unpack_from(0, record.payload);
        self.transport.consume(queue);
        self.posted.remove(position);
        self.finish(id.0);
        true
    }
}
