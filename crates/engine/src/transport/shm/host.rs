//! What the ranks of one host can do to each other beside sending records.

use std::cell::Cell;

use super::claim::Claims;
use super::doorbell::{Doorbell, Fences, Interest};
use super::foreign::{Foreign, HeapOf};
use super::segment::{RankArea, Segment};
use super::user_heap::UserHeap;
use crate::boot::Job;
use crate::group::Process;
use crate::sys::remote::{Identity, Peer, RemoteMemory, Token};
use crate::sys::sync::{Relaxed, accept_remote_fences, load_wide, store_wide};
use crate::sys::{Address, numa, settings};
use crate::{Result, error};

const ELSEWHERE: u32 = u32::MAX;

pub struct Host {
    pub job: &'static Job,
    pub segment: Segment,
    pub user_heap: UserHeap,
    fences: Cell<Fences>,
    pub foreign: Foreign,
    /// More ranks than cores: spinning would only keep the awaited rank from running.
    pub oversubscribed: bool,
    /// Rounded up.
    pub ranks_per_core: usize,
    /// The processes here, by local rank.
    pub processes: Vec<Process>,
    pub own_local_rank: usize,
    /// Each process's local rank.
    local_ranks: Vec<u32>,
    /// By local rank; empty if the user wants no copies between processes.
    peers: Vec<Peer>,
    token: Token,
}

impl Host {
    pub fn attach(job: &'static Job) -> Result<Self> {
        let processes = job.neighbours.clone();
        let mut local_ranks = vec![ELSEWHERE; job.size()];
        for (local_rank, process) in processes.iter().enumerate() {
            local_ranks[process.index()] = local_rank as u32;
        }
        let oversubscribed = processes.len() > job.cores;
        // Oversubscribed ranks sleep often, so there the cheap side of the fence belongs to the sleeper.
        let light = !oversubscribed && processes.len() > 1;
        let reachable = if settings::SINGLE_COPY.is_on()? { processes.len() } else { 0 };
        let segment = Segment::open(&job.memory, processes.len(), |heap| &*Box::leak(Box::new(heap)))?;
        let host = Self {
            job,
            user_heap: UserHeap::open(segment.heap, processes.len() > 1)?,
            segment,
            fences: Cell::new(Fences {
                notify_lightly: light && accept_remote_fences(),
                peers_notify_lightly: light,
            }),
            foreign: Foreign::new(job.size(), processes.len()),
            oversubscribed,
            ranks_per_core: processes.len().div_ceil(job.cores.max(1)),
            own_local_rank: local_ranks[job.rank.index()] as usize,
            peers: vec![Peer::default(); reachable],
            token: Token::new().map_err(|cause| error!(NoMem, "cannot map a page: {cause}"))?,
            processes,
            local_ranks,
        };
        host.show_identity();
        numa::prefer_this_node(host.segment.inboxes(host.own_local_rank));
        Ok(host)
    }

    /// Call before telling a peer an address in this process. A forked child may have carried on as the rank, and peers
    /// must then use its memory, not its parent's.
    #[inline(always)]
    pub fn expose_memory(&self) {
        if self.token.is_blank() {
            self.show_identity();
        }
    }

    #[cold]
    fn show_identity(&self) {
        let (info, identity) = (&self.segment.rank_area(self.own_local_rank).info, self.token.draw());
        info.pid.store(identity.pid, Relaxed);
        store_wide(&info.token, identity.token);
        store_wide(&info.token_address, identity.token_address.value() as u64);
    }

    /// The position of `process` among this host's ranks.
    #[inline(always)]
    pub fn local_rank_of(&self, process: Process) -> Option<usize> {
        match self.local_ranks.get(process.index()) {
            Some(&local_rank) => (local_rank != ELSEWHERE).then_some(local_rank as usize),
            None => self.foreign.local_rank_of(process),
        }
    }

    #[inline(always)]
    pub fn process_at(&self, local_rank: usize) -> Process {
        self.processes.get(local_rank).copied().unwrap_or_else(|| self.foreign.at(local_rank).0)
    }

    /// Whether `process` has this host's file, and so understands offsets in its heap.
    #[inline]
    pub fn shares_heap_with(&self, process: Process) -> bool {
        self.local_ranks.get(process.index()).is_some_and(|&local_rank| local_rank != ELSEWHERE)
    }

    /// Tells this job from all others.
    pub fn job_name(&self) -> Result<u64> {
        let (own_host, _) = self.segment.name_and_time();
        Ok(self.job.name_across_hosts()?.unwrap_or(own_host))
    }

    /// The heap of a process on this host.
    pub fn heap_of(&self, process: Process) -> HeapOf {
        let foreign = self.foreign.get(process).and_then(|peer| Some(peer.near.as_ref()?.host.clone()));
        foreign.map_or(HeapOf::OwnJob(self.segment.heap), HeapOf::OtherJob)
    }

    /// The number by which `peer` knows this process.
    pub fn own_number_at(&self, peer: Process) -> Process {
        let foreign = self.foreign.covers(peer).then(|| self.foreign.get(peer)).flatten();
        foreign.map_or(self.job.rank, |peer| peer.own_number)
    }

    /// Whether this process comes before `peer`, in an order on which both agree.
    pub fn precedes(&self, peer: Process) -> bool {
        match self.foreign.covers(peer).then(|| self.foreign.get(peer)).flatten() {
            Some(foreign) => foreign.is_later,
            None => self.job.rank < peer,
        }
    }

    /// Whether the processes of this job and of connected ones outnumber the cores.
    #[inline]
    pub fn shares_cores(&self) -> bool {
        let others = self.foreign.near_count();
        self.oversubscribed || others > 0 && self.processes.len() + others > self.job.cores
    }

    #[inline(always)]
    pub fn fences(&self) -> Fences {
        self.fences.get()
    }

    /// A process of another job may notify lightly, however this job does.
    pub(super) fn expect_light_notifiers(&self) -> Fences {
        self.fences.update(|fences| Fences { peers_notify_lightly: true, ..fences });
        self.fences()
    }

    fn rank_area(&self, local_rank: usize) -> &RankArea {
        match local_rank < self.processes.len() {
            true => self.segment.rank_area(local_rank),
            false => self.foreign.at(local_rank).1.area(),
        }
    }

    #[inline]
    pub fn own_doorbell(&self) -> &Doorbell {
        &self.segment.rank_area(self.own_local_rank).doorbell
    }

    pub fn own_claims(&self) -> &Claims {
        &self.segment.rank_area(self.own_local_rank).claims
    }

    pub fn claims_of(&self, owner: Process) -> &Claims {
        &self.rank_area(self.local_rank_of(owner).expect("claims stay on their host")).claims
    }

    /// False if the user wants no copies through the kernel.
    pub fn allows_single_copy(&self) -> bool {
        !self.peers.is_empty()
    }

    #[cold]
    pub fn ring(&self, local_rank: usize) {
        let is_foreign = local_rank >= self.processes.len();
        let ringer =
            if is_foreign { self.foreign.at(local_rank).1.own_local_rank } else { self.own_local_rank };
        self.rank_area(local_rank).doorbell.ring(ringer);
    }

    /// Call after publishing news in shared memory: rings `waiters` if any has registered its interest.
    #[inline(always)]
    pub fn notify<I: Iterator<Item = Process>>(&self, interest: &Interest, waiters: impl FnOnce() -> I) {
        if interest.answer(self.fences()) {
            waiters()
                .filter_map(|process| self.local_rank_of(process))
                .for_each(|local_rank| self.ring(local_rank));
        }
    }

    /// Direct access to the memory of a process that has sent us something, if the kernel allows it.
    /// The message orders the loads here after the peer's stores.
    pub fn memory_of(&self, process: Process) -> Option<RemoteMemory<'_>> {
        let local_rank = self.local_rank_of(process).filter(|_| self.allows_single_copy())?;
        let info = &self.rank_area(local_rank).info;
        self.peers.get(local_rank).unwrap_or_else(|| &self.foreign.at(local_rank).1.memory).memory(Identity {
            pid: info.pid.load(Relaxed),
            token: load_wide(&info.token),
            token_address: Address::new(load_wide(&info.token_address) as usize),
        })
    }
}
