//! Passive-target synchronisation: lock, lock_all and flush.
#![forbid(unsafe_code)]

use super::active_message::MessageKind;
use super::window::{Epoch, Grant};
use super::{LockKind, Window};
use crate::sys::tap::{self, ANY, Awaited, Lock};
use crate::{Result, ensure};

impl Window {
    /// With `trusted`, the program has promised that no other lock conflicts.
    pub fn lock(&self, rank: usize, kind: LockKind, trusted: bool) -> Result {
        let held = match self.state.epoch.get() {
            Epoch::Lock(held) => held,
            _ => self.ensure_no_epoch().map(|()| 0)?,
        };
        let grant = &self.peers[rank].grant;
        ensure!(grant.get() == Grant::None, RmaSync, "rank is {rank}, which this rank has already locked");
        self.state.epoch.set(Epoch::Lock(held + 1));
        self.state.fenced.set(false);
        if trusted {
            grant.set(Grant::Trusted)
        } else {
            self.take_lock(rank, kind)
        }
        Ok(())
    }

    /// No rank stands for all.
    fn tapped_lock(&self, rank: Option<usize>, kind: LockKind) -> Lock {
        let target = rank.map_or(ANY, |rank| self.process(rank).0);
        Lock { window: self.comm.team.context.get().0, target, is_exclusive: kind == LockKind::Exclusive }
    }

    #[inline(always)]
    fn taking(&self, rank: Option<usize>, kind: LockKind, take: impl FnOnce()) {
        tap::with(move |tap| tap.awaits(None, Some(Awaited::Lock(self.tapped_lock(rank, kind)))));
        take();
        tap::with(move |tap| tap.holds(Some(self.tapped_lock(rank, kind))));
    }

    pub(super) fn take_lock(&self, rank: usize, kind: LockKind) {
        self.taking(Some(rank), kind, || self.request_lock(rank, kind));
    }

    fn request_lock(&self, rank: usize, kind: LockKind) {
        let (engine, grant) = (self.engine(), &self.peers[rank].grant);
        let is_first = grant.replace(Grant::Requested(kind)) != Grant::Requested(kind);
        if is_first && !self.uses_messages() {
            self.take_lock_word(rank, kind);
            return grant.set(Grant::Locked(kind));
        }
        if is_first {
            self.send_control(
                rank,
                if kind == LockKind::Shared { MessageKind::LockShared } else { MessageKind::LockExclusive },
            );
        }
        engine.wait_for(|| (grant.get() != Grant::Requested(kind)).then_some(()));
    }

    pub(super) fn release(&self, rank: usize) {
        let Grant::Locked(kind) = self.peers[rank].grant.replace(Grant::None) else { return };
        if self.uses_messages() {
            let shared = kind == LockKind::Shared;
            return self.send_control(
                rank,
                if shared { MessageKind::UnlockShared } else { MessageKind::UnlockExclusive },
            );
        }
        let epochs = &self.controls.of(rank).epochs;
        if epochs.lock.unlock(kind) {
            self.engine().host.notify(&epochs.unlocked, || self.comm.peers.iter());
        }
    }

    pub fn unlock(&self, rank: usize) -> Result {
        let is_held = matches!(self.peers[rank].grant.get(), Grant::Locked(_) | Grant::Trusted);
        let (Epoch::Lock(held), true) = (self.state.epoch.get(), is_held) else {
            return Err(crate::error!(RmaSync, "rank is {rank}, which MPI_Win_lock has not locked"));
        };
        self.state.epoch.set(if held == 1 { Epoch::None } else { Epoch::Lock(held - 1) });
        let sent = self.send_batch();
        self.release(rank);
        tap::with(|tap| tap.holds(None));
        self.flush_ranks(rank..rank + 1, false).and(sent)
    }

    pub fn lock_all(&self, trusted: bool) -> Result {
        self.ensure_no_epoch()?;
        self.state.epoch.set(Epoch::LockAll);
        self.state.fenced.set(false);
        if trusted {
            self.peers.iter().for_each(|peer| peer.grant.set(Grant::Trusted));
        } else if self.uses_messages() {
            self.peers.iter().for_each(|peer| peer.grant.set(Grant::Deferred));
            self.take_lock(self.rank(), LockKind::Shared);
        } else {
            self.taking(None, LockKind::Shared, || self.take_all_lock_words());
        }
        Ok(())
    }

    pub fn unlock_all(&self) -> Result {
        ensure!(
            self.state.epoch.get() == Epoch::LockAll,
            RmaSync,
            "MPI_Win_lock_all has not opened an epoch"
        );
        self.state.epoch.set(Epoch::None);
        let sent = self.send_batch();
        (0..self.size()).for_each(|rank| self.release(rank));
        tap::with(|tap| tap.holds(None));
        self.flush_ranks(0..self.size(), false).and(sent)
    }

    #[inline(always)]
    fn has_locked(&self, rank: usize) -> bool {
        let is_passive = |grant| !matches!(grant, Grant::None | Grant::Started | Grant::Posted);
        self.peers.get(rank).is_some_and(|peer| is_passive(peer.grant.get()))
    }

    /// Flushes and returns true if that takes no more than a fence, or else does nothing.
    #[inline(always)]
    pub fn try_flush(&self, rank: usize, only_locally: bool) -> bool {
        let is_plain = self.has_locked(rank) && self.service.try_end_series() && self.skip_progress();
        if is_plain {
            self.fence_stores(only_locally);
        }
        is_plain
    }

    pub fn flush(&self, rank: usize, only_locally: bool) -> Result {
        ensure!(self.has_locked(rank), RmaSync, "rank is {rank}, which this rank has not locked");
        self.flush_ranks(rank..rank + 1, only_locally)
    }

    pub fn flush_all(&self, only_locally: bool) -> Result {
        let is_passive = matches!(self.state.epoch.get(), Epoch::Lock(_) | Epoch::LockAll);
        ensure!(
            is_passive,
            RmaSync,
            "no passive-target epoch is open; call MPI_Win_lock or MPI_Win_lock_all first"
        );
        self.flush_ranks(0..self.size(), only_locally)
    }

    #[inline(always)]
    fn flush_ranks(&self, ranks: std::ops::Range<usize>, only_locally: bool) -> Result {
        self.settle(ranks, only_locally)?;
        self.be_fair();
        Ok(())
    }
}
