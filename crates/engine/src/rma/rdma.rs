//! Puts and gets of contiguous memory between hosts, which the provider carries out with no help from the window's
//! code at the target. Anything else, and anything that the provider declines, goes by messages.
#![forbid(unsafe_code)]

use std::cell::RefCell;

use smallvec::SmallVec;

use super::{Access, Action, PendingFetch, Window};
use crate::transport::{RemoteAccess, RemoteKey};

/// Bounds the buffers and registrations that one window ties up.
const MOST_IN_FLIGHT: usize = 128;

struct Started {
    rank: usize,
    /// Whether the caller's buffer is in use until it is complete.
    holds_buffer: bool,
    pending: PendingFetch,
}

#[derive(Default)]
pub(super) struct InFlight(RefCell<Vec<Started>>);

impl Window {
    /// Collective. Each rank whose provider can do so exposes its part.
    pub(super) fn exchange_keys(&mut self) {
        let own = self.peers[self.rank()].part;
        let is_needed = own.size > 0 && !self.comm.team.is_on_one_host();
        let key =
            self.engine().p2p().network().filter(|_| is_needed).and_then(|it| it.expose(own.base, own.size));
        let keys = self.comm.gather(key.map_or([0; 3], |RemoteKey { address, key }| [1, address, key]));
        for (peer, [is_exposed, address, key]) in self.peers.iter_mut().zip(keys) {
            peer.key = (is_exposed != 0).then_some(RemoteKey { address, key });
        }
    }

    pub(super) fn withdraw_key(&self) {
        let p2p = self.engine().p2p();
        p2p.network().zip(self.peers[self.rank()].key).inspect(|(network, key)| network.withdraw(*key));
    }

    /// Starts as much of an access as the provider takes. Returns how much that is, and what tells when the caller's
    /// buffer is done with, unless it is already.
    pub(super) fn start_rdma(&self, rank: usize, access: &Access<'_>) -> (usize, Option<PendingFetch>) {
        let (is_write, local) = match access.action {
            Action::Put => (true, access.operand),
            Action::Get => (false, access.result),
            _ => return (0, None),
        };
        let (peer, process) = (&self.peers[rank], self.process(rank));
        let (Some(key), Some(start), Some(target)) =
            (peer.key, local.contiguous(), access.target.contiguous())
        else {
            return (0, None);
        };
        self.await_room_in_flight();
        let p2p = self.engine().p2p();
        let Some(network) = p2p.network_to(process).filter(|it| access.len >= it.shortest_access) else {
            return (0, None);
        };
        let (pending, mut offset, mut holds_buffer) = (PendingFetch::default(), 0, false);
        while offset < access.len {
            let len = (access.len - offset).min(network.longest_chunk);
            let address = key.address + (target.value() - peer.part.base.value() + offset) as u64;
            let (at, token) = (RemoteKey { address, ..key }, pending.token());
            let piece = RemoteAccess { is_write, start: start.plus(offset), len, at, token };
            let is_buffered = piece.is_buffered();
            if len == 0 || !network.access(process, piece) {
                break;
            }
            (offset, holds_buffer) = (offset + len, holds_buffer || !is_buffered);
        }
        self.remote.in_flight.0.borrow_mut().push(Started { rank, holds_buffer, pending: pending.clone() });
        (offset, holds_buffer.then_some(pending))
    }

    fn await_room_in_flight(&self) {
        let in_flight = &self.remote.in_flight.0;
        if in_flight.borrow().len() >= MOST_IN_FLIGHT {
            self.engine().wait_for(|| {
                in_flight.borrow_mut().retain(|started| !started.pending.is_complete());
                (in_flight.borrow().len() < MOST_IN_FLIGHT).then_some(())
            });
        }
    }

    /// Waits for what has been started for `rank` so far, or only until the caller's buffers are done with.
    pub(super) fn await_rdma(&self, rank: usize, only_locally: bool) {
        let mut in_flight = self.remote.in_flight.0.borrow_mut();
        in_flight.retain(|started| !started.pending.is_complete());
        let awaited = in_flight.iter().filter(|it| it.rank == rank && (it.holds_buffer || !only_locally));
        let awaited: SmallVec<[_; 4]> = awaited.map(|started| started.pending.clone()).collect();
        drop(in_flight);
        for pending in awaited {
            self.engine().wait_for(|| pending.is_complete().then_some(()));
        }
    }
}
