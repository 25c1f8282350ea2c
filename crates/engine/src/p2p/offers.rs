//! One copy for messages from the shared heap that are short enough to be sent eagerly.
//!
//! Such a send must not wait for its receive. So its RTS is only an offer: a receiver that takes the claim copies the
//! data out before its poll ends, into the posted buffer or else into a spare one. If none does for a moment, the
//! sender takes the claim back and sends the message eagerly, and the receiver skips the offer.
//!
//! Order is kept because the receiver takes offers oldest first, the sender takes them back newest first, and it does
//! so before any other message follows them.

use std::collections::VecDeque;

use super::backlog::Item;
use super::envelope::Envelope;
use super::unexpected::{Bytes, Contents, Message};
use super::wire::{Packet, Rts};
use super::{P2p, Stage};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::transport::Claim;

/// A copy of this much takes about 0.2 µs, as does the answer that an offer needs.
pub(super) const SHORTEST_OFFER: usize = 16 << 10;

/// How many idle polls an offer lasts: about 5 µs, which is twice an eager send of the longest.
const PATIENCE: u32 = 200;

/// After offers have lapsed, up to this many sends go without one.
const LONGEST_PAUSE: u32 = 256;

/// The offers to one peer that it has not been seen to take, oldest first.
#[derive(Default)]
pub(super) struct Offers {
    open: VecDeque<(u32, Claim)>,
    idle_polls: u32,
    /// How many more sends go without an offer, and how many will after the next lapse.
    pause: u32,
    next_pause: u32,
}

impl Offers {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }
}

impl P2p {
    /// A receiver that shares our core could not answer in time. In an exchange, both cores have a copy to make either
    /// way, and between chiplets 64 KiB that were just written take 17 µs to read, but 11 through the pool.
    #[inline(always)]
    pub(super) fn is_worth_offering(&self, buffer: &Buffer) -> bool {
        buffer.len() >= SHORTEST_OFFER
            && !self.host.oversubscribed
            && self.posted.is_empty()
            && buffer.span().is_some_and(|bytes| self.host.user_heap.locate(bytes).is_some())
    }

    /// Says whether the offer has left.
    pub(super) fn offer(&mut self, id: u32) -> bool {
        let (peer, host) = (self.transfers[id].peer, self.host);
        if peer == self.own_process() || !host.shares_heap_with(peer) || self.transport.is_throttled(peer) {
            return false;
        }
        let backlog = self.backlog(peer);
        if backlog.offers.pause > 0 || backlog.first().is_some() {
            backlog.offers.pause = backlog.offers.pause.saturating_sub(1);
            return false;
        }
        let Some(claim) = self.transport.open_claim() else { return false };
        if !self.transmit_control(peer, self.transfers[id].rts(id, host, Some(claim))) {
            host.own_claims().take(claim);
            return false;
        }
        self.transfers[id].stage = Stage::Offered;
        self.long_sends += 1;
        let offers = &mut self.backlog(peer).offers;
        offers.open.push_back((id, claim));
        offers.idle_polls = 0;
        true
    }

    /// Forgets the offers that `peer` has taken, and lets the others lapse in time. Says whether any did.
    pub(super) fn age_offers(&mut self, peer: Process) -> bool {
        let claims = self.host.own_claims();
        let offers = &mut self.backlog(peer).offers;
        while offers.open.front().is_some_and(|&(_, claim)| !claims.is_open(claim)) {
            offers.open.pop_front();
            (offers.idle_polls, offers.next_pause) = (0, offers.next_pause / 2);
        }
        offers.idle_polls += u32::from(!offers.is_empty());
        !offers.is_empty() && offers.idle_polls > PATIENCE && self.let_offers_lapse(peer)
    }

    pub(super) fn let_offers_lapse(&mut self, peer: Process) -> bool {
        let lapsed = self.withdraw_offers(peer);
        if lapsed {
            let offers = &mut self.backlog(peer).offers;
            (offers.pause, offers.next_pause) =
                (offers.next_pause, (4 * offers.next_pause + 1).min(LONGEST_PAUSE));
        }
        lapsed
    }

    /// Sends eagerly what `peer` has not taken, and says whether there was anything.
    pub(super) fn withdraw_offers(&mut self, peer: Process) -> bool {
        let Some(backlog) = self.backlogs[peer].as_mut().filter(|it| !it.offers.is_empty()) else {
            return false;
        };
        let (mut open, claims) = (std::mem::take(&mut backlog.offers.open), self.host.own_claims());
        let withdrawn = open.iter().rev().take_while(|&&(_, claim)| claims.take(claim)).count();
        for (id, _) in open.drain(open.len() - withdrawn..) {
            self.long_sends -= 1;
            self.transfers[id].stage = Stage::Queued { place: 0 };
            self.submit(peer, Item::Eager(id));
        }
        withdrawn > 0
    }

    pub(super) fn on_offer(&mut self, sender: Process, envelope: Envelope, rts: Rts, claim: Claim) {
        let host = self.host;
        // To take a later offer after leaving this one would change their order.
        let view = host.user_heap.view(rts.place.offset, rts.len as usize).filter(|_| self.takes_offers);
        self.takes_offers = view.is_some();
        let Some(view) = view.filter(|_| host.claims_of(sender).take(claim)) else { return };
        if let Some(id) = self.posted.take_pattern(&envelope) {
            return self.deliver(id, Message { envelope, contents: Contents::Rts(sender, rts) });
        }
        let mut bytes = Bytes::new();
        view.append_to(&mut bytes);
        self.send_control(sender, Packet::Fin { send: rts.send, whole: true });
        self.keep(Message { envelope, contents: Contents::Whole(bytes) });
    }
}
