//! The sending side: records go straight into the peer's stream, or wait their turn in its backlog.

use super::backlog::{Backlog, Item, Stream};
use super::envelope::Envelope;
use super::wire::Packet;
use super::{P2p, RequestId, Stage, Transfer};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::tap;
use crate::transport::Transport;

/// The most data records sent to one peer in one poll, so that receiving goes on between them.
const BURST: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Standard,
    /// Completes only once a receive has matched.
    Synchronous,
}

/// Sends records of an eager message until the stream is full, and says whether that was all of them.
/// `sent` counts its bytes, and is `None` until the first record has left.
#[inline(always)]
fn send_eager(
    transport: &mut Transport,
    buffer: &Buffer,
    peer: Process,
    envelope: Envelope,
    sent: &mut Option<usize>,
) -> bool {
    let len = buffer.len();
    loop {
        let (packet, moved) = match *sent {
            None => (Packet::Eager { envelope, len: len as u32 }, 0),
            Some(moved) => (Packet::More, moved),
        };
        let Some(more) = transport.send_from(peer, packet.encode(), buffer, moved..len) else { return false };
        *sent = Some(moved + more);
        if moved + more == len {
            return true;
        }
    }
}

#[inline(always)]
pub(super) fn tell_sent(peer: Process, Envelope { context, tag, .. }: Envelope, len: usize) {
    tap::with(move |tap| tap.sent(tap::Message { peer: peer.0, context: context.0, tag, bytes: len as u64 }));
}

impl P2p {
    /// Starts a send. `None` means that it is already complete.
    #[inline(always)]
    pub fn send(
        &mut self,
        buffer: &Buffer,
        peer: Process,
        envelope: Envelope,
        mode: Mode,
    ) -> Option<RequestId> {
        let len = buffer.len();
        let eager = mode == Mode::Standard
            && len < self.quick_below
            && !self.is_worth_offering(buffer)
            && !self.transport.is_throttled(peer);
        let mut sent = None;
        if eager && self.is_clear(peer) && send_eager(&mut self.transport, buffer, peer, envelope, &mut sent)
        {
            return None;
        }
        self.send_with_request(
            Transfer::new(buffer.clone(), envelope, peer, Stage::Queued { place: 0 }),
            mode,
            sent,
        )
    }

    #[inline(never)]
    fn send_with_request(
        &mut self,
        mut transfer: Transfer,
        mode: Mode,
        sent: Option<usize>,
    ) -> Option<RequestId> {
        if let Some(sent) = sent {
            (transfer.stage, transfer.moved) = (Stage::Sending, sent);
        }
        let (peer, len) = (transfer.peer, transfer.buffer.len());
        tell_sent(peer, transfer.envelope, len);
        let eager = mode == Mode::Standard && len <= self.eager_limit;
        let may_offer = eager && sent.is_none() && self.is_worth_offering(&transfer.buffer);
        let id = RequestId(self.transfers.insert(transfer));
        if may_offer && self.offer(id.0) {
            return Some(id);
        }
        self.withdraw_offers(peer);
        self.submit(peer, if eager { Item::Eager(id.0) } else { Item::Rts(id.0) });
        if self.status(&id).is_none() {
            return Some(id);
        }
        self.release(id);
        None
    }

    pub(super) fn send_control(&mut self, peer: Process, packet: Packet) {
        self.submit(peer, Item::Control(packet));
    }

    /// Whether a message may go straight into the stream.
    #[inline(always)]
    pub(super) fn is_clear(&self, peer: Process) -> bool {
        self.blocked.is_empty()
            || self.backlogs[peer].as_ref().is_none_or(|it| it.first().is_none() && it.offers.is_empty())
    }

    fn first_queued(&self, peer: Process) -> Option<Item> {
        self.backlogs[peer].as_ref()?.first().copied()
    }

    pub(super) fn submit(&mut self, peer: Process, item: Item) {
        self.flush_ordered(peer);
        if self.first_queued(peer).is_none() && self.transmit(peer, item, &mut false) {
            return;
        }
        self.backlog(peer);
        self.host.expose_memory();
        let backlog = self.backlogs[peer].as_mut().expect("just made");
        let given = backlog.push(item, |entry| entry.describe(item, &self.transfers, self.host));
        self.transport.announce_overflow(peer);
        if let Item::Eager(id) | Item::Rts(id) = item
            && let Stage::Queued { place } = &mut self.transfers[id].stage
        {
            *place = given;
        }
    }

    /// The peer's backlog, which the caller is about to add to.
    pub(super) fn backlog(&mut self, peer: Process) -> &mut Backlog {
        let new = || Box::new(Backlog::new(self.transport.overflow_to(peer)));
        let backlog = self.backlogs[peer].get_or_insert_with(new);
        if !std::mem::replace(&mut backlog.listed, true) {
            self.blocked.push(peer);
            self.blocked_since_preparing = true;
        }
        backlog
    }

    fn release_backlog(&mut self, peer: Process) {
        let backlog = self.backlogs[peer].as_mut().expect("it is held");
        backlog.release(|item, entry| entry.describe(item, &self.transfers, self.host));
    }

    /// Cancels a send of which nothing has left, unless its receiver has just read it from the backlog.
    pub(super) fn unqueue(&mut self, peer: Process, id: u32) {
        // The receiver holds it for two system calls.
        while !self.backlog(peer).hold() {
            std::thread::yield_now();
        }
        self.collect_overflow(peer);
        if let Stage::Queued { place } = self.transfers[id].stage {
            self.backlog(peer).cancel(place);
            self.finish_cancelled(id);
        }
        self.release_backlog(peer);
    }

    #[inline(never)]
    pub(super) fn flush_backlogs(&mut self) -> bool {
        let mut worked = false;
        for position in (0..self.blocked.len()).rev() {
            let peer = self.blocked[position];
            worked |= self.age_offers(peer) | self.flush_ordered(peer) | self.flush_streams(peer);
            let backlog = self.backlog(peer);
            if backlog.first().is_none() && backlog.streams.is_empty() && backlog.offers.is_empty() {
                backlog.listed = false;
                self.blocked.swap_remove(position);
            }
        }
        worked
    }

    fn flush_ordered(&mut self, peer: Process) -> bool {
        if self.first_queued(peer).is_none() || !self.backlog(peer).hold() {
            return false;
        }
        let mut worked = self.collect_overflow(peer);
        while let Some(item) = self.first_queued(peer)
            && self.transmit(peer, item, &mut worked)
        {
            self.backlog(peer).pop();
        }
        self.release_backlog(peer);
        worked
    }

    fn flush_streams(&mut self, peer: Process) -> bool {
        let Some(&Stream { send, receive, claim }) = self.backlog(peer).streams.front() else { return false };
        let claim = claim.map(|claim| (self.host.claims_of(peer), claim));
        if claim.is_some_and(|(claims, claim)| !claims.hold(claim)) {
            // The receiver has taken over. Its FIN ends the send, and may have done so already.
            self.backlog(peer).streams.pop_front();
            return true;
        }
        let Transfer { buffer, moved, status, .. } = &mut self.transfers[send];
        let (header, start, end) = (Packet::Data { receive }.encode(), *moved, status.bytes as usize);
        for _ in 0..BURST {
            let sent = (*moved < end).then(|| self.transport.send_from(peer, header, buffer, *moved..end));
            let Some(more) = sent.flatten() else { break };
            *moved += more;
        }
        let reached = *moved;
        claim.inspect(|&(claims, claim)| claims.release(claim, reached == end));
        if reached == end {
            self.backlog(peer).streams.pop_front();
            self.finish_long_send(send);
        }
        reached > start
    }

    /// Sends as much of `item` as fits, and says whether that was all.
    fn transmit(&mut self, peer: Process, item: Item, worked: &mut bool) -> bool {
        let whole = match item {
            Item::Control(packet) => self.transmit_control(peer, packet),
            Item::Cancelled => true,
            Item::Rts(id) => self.transmit_rts(id),
            // The peer may have filled up while this waited in the backlog.
            Item::Eager(id)
                if matches!(self.transfers[id].stage, Stage::Queued { .. })
                    && self.transport.is_throttled(peer) =>
            {
                self.transmit_rts(id)
            }
            Item::Eager(id) => {
                let Transfer { stage, envelope, buffer, moved, .. } = &mut self.transfers[id];
                let before = matches!(stage, Stage::Sending).then_some(*moved);
                let mut sent = before;
                let whole = send_eager(&mut self.transport, buffer, peer, *envelope, &mut sent);
                if let Some(sent) = sent {
                    (*stage, *moved) = (Stage::Sending, sent);
                }
                *worked |= sent != before;
                if whole {
                    self.finish(id);
                }
                whole
            }
        };
        *worked |= whole;
        whole
    }

    pub(super) fn transmit_control(&mut self, peer: Process, packet: Packet) -> bool {
        let body = packet.body();
        let len = body.map_or(0, |body| size_of_val(&body));
        self.transport
            .send(peer, packet.encode(), len, |to| body.into_iter().for_each(|it| to.write(0, it)))
            .is_some()
    }

    fn transmit_rts(&mut self, id: u32) -> bool {
        if self.transmit_rts_with_head(id) {
            return true;
        }
        let transfer = &self.transfers[id];
        let sent = self.transmit_control(transfer.peer, transfer.rts(id, self.host, None));
        if sent {
            self.note_rts_sent(id);
        }
        sent
    }
}
