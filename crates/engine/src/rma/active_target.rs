//! Active-target synchronisation: fence, and post, start, complete and wait.
#![forbid(unsafe_code)]

use smallvec::SmallVec;

use super::active_message::MessageKind;
use super::window::{Epoch, Grant, Route};
use super::{Flavor, Window};
use crate::group::Group;
use crate::sys::tap::{self, Awaited};
use crate::{Result, ensure, error};

/// Ranks of a window. A stencil's neighbours take no allocation.
pub(super) type Ranks = SmallVec<[usize; 8]>;

impl Window {
    /// Collective. Accesses take effect at once, so even a fence that closes nothing must meet the others.
    pub fn fence(&self, opens: bool) -> Result {
        if self.state.epoch.get() != Epoch::Fence {
            self.ensure_no_epoch()?;
        }
        self.ensure_not_exposed()?;
        let settled = self.settle(0..self.size(), false);
        self.state.epoch.set(Epoch::None);
        self.state.fenced.set(opens);
        self.count_poll();
        let barrier = || self.comm.barrier().and(settled);
        if matches!(self.route, Route::RequestSlot) { self.engine().attentively(barrier) } else { barrier() }
    }

    pub(super) fn ensure_not_exposed(&self) -> Result {
        ensure!(
            self.state.exposed_to.get().is_none(),
            RmaSync,
            "the epoch of MPI_Win_post is still open; close it with MPI_Win_wait first"
        );
        Ok(())
    }

    fn ranks_of(&self, group: &Group) -> Result<Ranks> {
        let ranks = group.iter().enumerate().map(|(member, process)| {
            let stranger = || error!(Group, "rank {member} of group is not in the window's group");
            self.comm.peers.rank_of(process).ok_or_else(stranger)
        });
        ranks.collect()
    }

    /// Tells `rank` of a post or a completion.
    fn signal(&self, rank: usize, kind: MessageKind) {
        if self.uses_messages() {
            return self.send_control(rank, kind);
        }
        let epochs = &self.controls.of(rank).epochs;
        match kind {
            MessageKind::Post => self.controls.posts(rank).add(self.rank()),
            _ => epochs.completions.add(),
        }
        self.engine().host.notify(&epochs.signalled, || std::iter::once(self.process(rank)));
    }

    fn await_signal(&self, mut arrived: impl FnMut() -> bool) {
        let interest = &self.controls.of(self.rank()).epochs.signalled;
        self.engine().wait_for(|| self.engine().watch(interest, &mut arrived).then_some(()));
    }

    pub fn post(&self, group: &Group) -> Result {
        self.ensure_not_exposed()?;
        let origins = self.ranks_of(group)?;
        self.state.exposed_to.set(Some(origins.len() as u32));
        self.state.only_origin.set(if let [only] = origins[..] { self.process(only).0 } else { tap::ANY });
        origins.into_iter().for_each(|origin| self.signal(origin, MessageKind::Post));
        Ok(())
    }

    /// Except on a shared window, this does not wait: the first access to each target does.
    pub fn start(&self, group: &Group) -> Result {
        self.ensure_no_epoch()?;
        let targets = self.ranks_of(group)?;
        targets.iter().for_each(|&target| self.peers[target].grant.set(Grant::Started));
        self.state.started.replace(targets.clone());
        self.state.epoch.set(Epoch::Start);
        // Loads and stores reach a shared window with no call that could wait for the post.
        if self.flavor == Flavor::Shared {
            targets.into_iter().for_each(|target| self.await_post(target));
        }
        Ok(())
    }

    pub(super) fn await_post(&self, target: usize) {
        let (grant, posts) = (&self.peers[target].grant, self.controls.posts(self.rank()));
        if grant.get() == Grant::Started {
            tap::with(|tap| tap.awaits(None, Some(Awaited::Receiver(self.process(target).0))));
        }
        // Another thread may take the post first.
        self.await_signal(|| {
            if grant.get() == Grant::Started && posts.take(target) {
                grant.set(Grant::Posted);
            }
            grant.get() != Grant::Started
        });
    }

    pub fn complete(&self) -> Result {
        ensure!(self.state.epoch.get() == Epoch::Start, RmaSync, "MPI_Win_start has not opened an epoch");
        let (mut targets, sent) = (self.state.started.take(), self.send_batch());
        // A target that has posted must not wait behind one that has not.
        targets.sort_unstable_by_key(|&target| self.peers[target].grant.get() == Grant::Started);
        for &target in &targets {
            self.await_post(target);
            self.signal(target, MessageKind::Complete);
            self.peers[target].grant.set(Grant::None);
        }
        self.state.epoch.set(Epoch::None);
        self.count_poll();
        self.settle(targets.into_iter(), false).and(sent)
    }

    /// A look at whether all origins have completed, which ends the exposure epoch if they have.
    fn exposure_end(&self) -> Result<impl Fn() -> bool> {
        let origins = self.state.exposed_to.get();
        let origins = origins.ok_or_else(|| error!(RmaSync, "MPI_Win_post has not opened an epoch"))?;
        Ok(move || {
            let over = self.controls.of(self.rank()).epochs.completions.take(origins);
            if over {
                self.state.exposed_to.set(None);
            }
            over
        })
    }

    pub fn wait(&self) -> Result {
        tap::with(|tap| tap.awaits(None, Some(Awaited::Sender(self.state.only_origin.get()))));
        self.await_signal(self.exposure_end()?);
        self.count_poll();
        Ok(())
    }

    pub fn test(&self) -> Result<bool> {
        let is_over = self.exposure_end()?;
        Ok(self.engine().poll_for(|| is_over().then_some(())).inspect(|()| self.count_poll()).is_some())
    }
}
