//! The sending side: records go straight into the peer's stream, or wait their turn in its backlog.

use std::collections::VecDeque;

use super::envelope::Envelope;
use super::wire::{Packet, Rts};
use super::{P2p, RequestId, Stage, Transfer};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::Address;
use crate::transport::Transport;

/// The most data records sent to one peer in one poll, so that receiving goes on between them.
const BURST: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Standard,
    /// Completes only once a receive has matched.
    Synchronous,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// Nothing overtakes anything here, which keeps messages in order.
    ordered: VecDeque<Item>,
    /// The place of the first of them. Places count up, and wrap around.
    front: u32,
    /// Matched rendezvous messages, as (send, receive). They go last, so that a long one holds nothing else up.
    streams: VecDeque<(u32, u32)>,
    listed: bool,
}

#[derive(Clone, Copy)]
enum Item {
    Eager(u32),
    Rts(u32),
    Control(Packet),
    /// Keeps the places of the items behind it.
    Cancelled,
}

impl Backlog {
    /// Returns the item's place.
    fn push(&mut self, item: Item) -> u32 {
        self.ordered.push_back(item);
        self.front.wrapping_add(self.ordered.len() as u32 - 1)
    }

    fn pop(&mut self) {
        self.ordered.pop_front();
        self.front = self.front.wrapping_add(1);
    }

    fn cancel(&mut self, place: u32) {
        self.ordered[place.wrapping_sub(self.front) as usize] = Item::Cancelled;
        while matches!(self.ordered.back(), Some(Item::Cancelled)) {
            self.ordered.pop_back();
        }
    }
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
        let eager = mode == Mode::Standard && len < self.quick_below && !self.transport.is_throttled(peer);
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
        if let Some(tap) = &mut self.tap {
            tap(peer, &transfer.envelope, len);
        }
        let eager = mode == Mode::Standard && len <= self.eager_limit;
        let id = RequestId(self.transfers.insert(transfer));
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

    #[inline(always)]
    fn is_clear(&self, peer: Process) -> bool {
        self.blocked.is_empty() || self.backlogs[peer.index()].as_ref().is_none_or(|it| it.ordered.is_empty())
    }

    fn submit(&mut self, peer: Process, item: Item) {
        self.flush_ordered(peer);
        if !(self.is_clear(peer) && self.transmit(peer, item, &mut false)) {
            let given = self.backlog(peer).push(item);
            if let Item::Eager(id) | Item::Rts(id) = item
                && let Stage::Queued { place } = &mut self.transfers[id].stage
            {
                *place = given;
            }
        }
    }

    pub(super) fn begin_stream(&mut self, send: u32, receive: u32) {
        self.backlog(self.transfers[send].peer).streams.push_back((send, receive));
    }

    /// The peer's backlog, which the caller is about to add to.
    fn backlog(&mut self, peer: Process) -> &mut Backlog {
        let backlog = self.backlogs[peer.index()].get_or_insert_default();
        if !std::mem::replace(&mut backlog.listed, true) {
            self.blocked.push(peer);
            self.blocked_since_preparing = true;
        }
        backlog
    }

    pub(super) fn unqueue(&mut self, peer: Process, id: u32, place: u32) {
        self.backlog(peer).cancel(place);
        self.finish_cancelled(id);
    }

    #[inline(never)]
    pub(super) fn flush_backlogs(&mut self) -> bool {
        let mut worked = false;
        for position in (0..self.blocked.len()).rev() {
            let peer = self.blocked[position];
            worked |= self.flush_ordered(peer) | self.flush_streams(peer);
            let backlog = self.backlog(peer);
            if backlog.ordered.is_empty() && backlog.streams.is_empty() {
                backlog.listed = false;
                self.blocked.swap_remove(position);
            }
        }
        worked
    }

    fn flush_ordered(&mut self, peer: Process) -> bool {
        let mut worked = false;
        while let Some(&item) = self.backlogs[peer.index()].as_ref().and_then(|it| it.ordered.front())
            && self.transmit(peer, item, &mut worked)
        {
            self.backlog(peer).pop();
        }
        worked
    }

    fn flush_streams(&mut self, peer: Process) -> bool {
        for records in 0..BURST {
            let Some(&(send, receive)) = self.backlog(peer).streams.front() else { return records > 0 };
            let Transfer { buffer, moved, status, .. } = &mut self.transfers[send];
            let (header, end) = (Packet::Data { receive }.encode(), status.bytes as usize);
            let Some(more) = self.transport.send_from(peer, header, buffer, *moved..end) else {
                return records > 0;
            };
            *moved += more;
            if *moved == end {
                self.backlog(peer).streams.pop_front();
                self.finish(send);
            }
        }
        true
    }

    /// Sends as much of `item` as fits, and says whether that was all.
    fn transmit(&mut self, peer: Process, item: Item, worked: &mut bool) -> bool {
        let whole = match item {
            Item::Control(packet) => self.transport.send(peer, packet.encode(), 0, |_| {}).is_some(),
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

    fn transmit_rts(&mut self, id: u32) -> bool {
        let Transfer { envelope, peer, ref buffer, .. } = self.transfers[id];
        let address = buffer.contiguous();
        self.host.expose_memory();
        let claim = address.and_then(|_| self.transport.open_claim(peer));
        let address = address.unwrap_or(Address::NULL).value() as u64;
        let rts = Rts { len: buffer.len() as u64, address, send: id, claim }.encode();
        let sent = self
            .transport
            .send(peer, Packet::Rts { envelope }.encode(), size_of_val(&rts), |to| to.write(0, rts));
        if sent.is_some() {
            self.counters.rendezvous_sends += 1;
            self.transfers[id].stage = Stage::RtsSent { claim };
        } else {
            self.take_own_claim(claim);
        }
        sent.is_some()
    }
}

#[test]
fn places_name_their_items_across_the_wrap() {
    let mut backlog = Backlog { front: u32::MAX - 2, ..Backlog::default() };
    let places = Vec::from_iter((0..6).map(|id| backlog.push(Item::Eager(id))));
    backlog.pop();
    [2, 5, 4].into_iter().for_each(|id| backlog.cancel(places[id]));
    assert!(matches!(backlog.ordered.make_contiguous(), [Item::Eager(1), Item::Cancelled, Item::Eager(3)]));
}
