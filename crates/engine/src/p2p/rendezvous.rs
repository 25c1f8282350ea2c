//! Moving a message that waited with its sender until a receive matched.
//!
//! The receiver chooses the method: one copy (`direct.rs`), or a pipeline through the stream, in which each core does
//! one of two copies and neither enters the kernel. If the sender is not there to do its share, the receiver reads what
//! is missing by itself, so a receive never waits on a sender that is computing.

use super::backlog::Stream;
use super::direct::DirectCopy;
use super::method::{Kind, Method};
use super::wire::{Packet, Place, Rts};
use super::{P2p, Stage, Transfer};
use crate::group::Process;
use crate::sys::sanitizer;
use crate::transport::{Claim, Host};

/// From this length on, half of a copy from the shared heap takes longer than asking the sender for it.
const SHORTEST_SPLIT: usize = 48 << 10;

/// Below this, a system call takes longer than the whole pipeline.
const SHORTEST_KERNEL_COPY: usize = 32 << 10;

impl Transfer {
    /// With a claim, it is an offer.
    pub(super) fn rts(&self, send: u32, host: &Host, offer: Option<Claim>) -> Packet {
        let rts = Rts { len: self.buffer.len() as u64, place: Place::of(self, host), send, head: 0 };
        Packet::Rts { envelope: self.envelope, rts, offer }
    }
}

impl P2p {
    pub(super) fn own_process(&self) -> Process {
        self.host.processes[self.host.own_local_rank]
    }

    pub(super) fn note_rts_sent(&mut self, send: u32) {
        self.counters.rendezvous_sends += 1;
        self.long_sends += 1;
        self.transfers[send].stage = Stage::RtsSent { has_written: false };
    }

    pub(super) fn finish_long_send(&mut self, send: u32) {
        self.long_sends -= 1;
        self.finish(send);
    }

    pub(super) fn finish_own(&mut self, send: u32, receive: u32) {
        self.finish_long_send(send);
        self.finish(receive);
    }

    pub(super) fn finish_long_receive(&mut self, receive: u32) {
        if let Transfer { stage: Stage::Receiving { is_timed: true }, peer, .. } = self.transfers[receive] {
            self.methods.entry(peer).or_default().end();
        }
        self.finish(receive);
    }

    pub(super) fn can_read(&self, sender: Process, rts: Rts) -> bool {
        let is_near = self.host.local_rank_of(sender).is_some();
        is_near && rts.place.address != 0 && (rts.place.offset != 0 || self.host.memory_of(sender).is_some())
    }

    pub(super) fn answer_rts(&mut self, receive: u32, rts: Rts) {
        let Transfer { peer, status, .. } = self.transfers[receive];
        if peer == self.own_process() {
            if !self.defer_read(receive, rts) {
                self.transfers[receive].buffer.copy_from(&self.transfers[rts.send].buffer);
                self.finish_own(rts.send, receive);
            }
            return;
        }
        if rts.head > 0 {
            return self.answer_with_head(receive, rts);
        }
        if status.bytes == 0 {
            self.send_control(peer, Packet::Fin { send: rts.send, whole: true });
            return self.finish(receive);
        }
        self.inbound.expect(status.bytes);
        if rts.place.address != 0 && self.request_chunk(rts.send, receive) {
            return;
        }
        let mut method = self.choose_method(receive, rts);
        let mut claim = None;
        if method == Method::Pipeline && self.can_read(peer, rts) {
            claim = self.transport.open_claim();
            method = if claim.is_some() { method } else { Method::Read };
        }
        if method == Method::Pipeline {
            self.readable.extend(claim.map(|claim| (receive, (rts, claim))));
            self.send_control(peer, Packet::Cts { send: rts.send, receive, len: status.bytes, claim });
        } else if method == Method::Write || !self.defer_read(receive, rts) {
            self.copies.push(DirectCopy { receive, rts, method, claim: None, has_failed: false });
        }
    }

    fn choose_method(&mut self, receive: u32, rts: Rts) -> Method {
        let (host, transfer) = (self.host, &self.transfers[receive]);
        let (peer, len, is_sending) = (transfer.peer, transfer.status.bytes as usize, self.long_sends > 0);
        if host.local_rank_of(peer).is_none() {
            return Method::Pipeline;
        }
        let to = transfer.buffer.span();
        let is_shared =
            to.is_some_and(|to| host.user_heap.locate(to).is_some()) && host.shares_heap_with(peer);
        let is_in_shared_heap = rts.place.view(host, len).is_some();
        let kind = Kind { len_log2: len.ilog2(), is_sending, is_in_shared_heap };
        // Between chiplets, reading a megabyte that its sender has just written can take twice as long as the pipeline.
        // An offer must be read at once, and none is beyond the eager limit.
        if is_in_shared_heap
            && is_shared
            && is_sending
            && len > self.eager_limit.max(SHORTEST_SPLIT)
            && !host.oversubscribed
        {
            return self.choose_by_timing(receive, kind);
        }
        if is_in_shared_heap {
            // A rank that sends too has a peer with a copy of its own to make.
            let has_help = is_shared && len >= SHORTEST_SPLIT && !is_sending && !host.oversubscribed;
            return if has_help { Method::Split } else { Method::Read };
        }
        if is_shared {
            return Method::Write;
        }
        // Valgrind would take what a peer writes for uninitialised.
        if len < SHORTEST_KERNEL_COPY
            || to.is_none()
            || !self.can_read(peer, rts)
            || sanitizer::is_under_valgrind()
        {
            return Method::Pipeline;
        }
        self.choose_by_timing(receive, kind)
    }

    fn choose_by_timing(&mut self, receive: u32, kind: Kind) -> Method {
        let Transfer { stage, peer, status, .. } = &mut self.transfers[receive];
        *stage = Stage::Receiving { is_timed: true };
        self.methods.entry(*peer).or_default().begin(status.bytes as usize, kind, self.host.oversubscribed)
    }

    pub(super) fn on_cts(&mut self, stream: Stream, len: u64) {
        let transfer = &mut self.transfers[stream.send];
        (transfer.stage, transfer.status.bytes) = (Stage::Sending, len);
        let receiver = transfer.peer;
        self.backlog(receiver).streams.push_back(stream);
    }

    pub(super) fn on_fin(&mut self, send: u32, whole: bool) {
        if whole || matches!(self.transfers[send].stage, Stage::RtsSent { has_written: true }) {
            self.finish_long_send(send);
        }
    }

    pub(super) fn on_cancel(&mut self, sender: Process, send: u32) {
        if let Some(position) = self.unexpected.find_rts(sender, send) {
            let message = self.unexpected.remove(position, &mut self.transport);
            self.discard_head(&message);
            self.send_control(sender, Packet::CancelAck { send });
        }
    }

    pub(super) fn on_cancel_ack(&mut self, send: u32) {
        self.long_sends -= 1;
        self.finish_cancelled(send);
    }

    /// Does some work that a peer has left undone, since it is outside MPI, and says whether there was any.
    #[inline(never)]
    pub fn read_from_absent_sender(&mut self) -> bool {
        let worked = self.take_over_message()
            || self.read_overflow()
            || self.blocked.clone().into_iter().any(|peer| self.let_offers_lapse(peer));
        if !self.copies.is_empty() {
            self.copy_directly();
        }
        worked
    }

    /// Starts with the newest receive, which its sender would come to last.
    fn take_over_message(&mut self) -> bool {
        let claims = self.host.own_claims();
        let Some((&receive, &(rts, _))) =
            self.readable.iter().rev().find(|(_, (_, claim))| claims.take(*claim))
        else {
            return false;
        };
        self.readable.remove(&receive);
        // The last records that the sender had streamed may only just have arrived.
        self.drain_all(self.transfers[receive].peer);
        let transfer = &self.transfers[receive];
        let is_read =
            transfer.read(self.host, rts.place, transfer.moved..transfer.status.bytes as usize, false);
        self.conclude_rest(receive, rts.send, is_read);
        true
    }

    /// Ends a receive of which we have read all that had not been moved, or else asks for that through the stream.
    pub(super) fn conclude_rest(&mut self, receive: u32, send: u32, is_read: bool) {
        let Transfer { peer, status, moved, .. } = self.transfers[receive];
        if is_read {
            self.counters.direct_reads += 1;
            self.inbound.arrive(status.bytes as usize - moved);
            self.send_control(peer, Packet::Fin { send, whole: true });
            self.finish_long_receive(receive);
        } else {
            self.send_control(peer, Packet::Cts { send, receive, len: status.bytes, claim: None });
        }
    }
}
