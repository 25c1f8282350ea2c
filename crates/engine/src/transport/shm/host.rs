//! What the ranks of one host can do to each other beside sending records.

use super::doorbell::{Bell, Fences, Interest};
use super::segment::Segment;
use crate::boot::Job;
use crate::group::Process;
use crate::sys::remote::{Identity, Peer, RemoteMemory, Token};
use crate::sys::sync::{Relaxed, accept_remote_fences, load_wide, store_wide};
use crate::sys::{Address, settings};
use crate::{Result, error};

const ELSEWHERE: u32 = u32::MAX;

pub struct Host {
    pub job: &'static Job,
    pub segment: Segment,
    pub fences: Fences,
    /// More ranks than cores: spinning would only keep the awaited rank from running.
    pub crowded: bool,
    /// Rounded up.
    pub ranks_per_core: usize,
    /// The processes here, by seat.
    pub processes: Vec<Process>,
    pub own_seat: usize,
    /// Each process's seat.
    seats: Vec<u32>,
    /// By seat; empty if the user wants no copies between processes.
    peers: Vec<Peer>,
    token: Token,
}

impl Host {
    pub fn attach(job: &'static Job) -> Result<Self> {
        let processes = job.neighbours().to_vec();
        let mut seats = vec![ELSEWHERE; job.size()];
        for (seat, process) in processes.iter().enumerate() {
            seats[process.index()] = seat as u32;
        }
        let crowded = processes.len() > job.cores();
        // Crowded ranks sleep often, so there the cheap side of the fence belongs to the sleeper.
        let light = !crowded && processes.len() > 1;
        let reachable = if settings::SINGLE_COPY.is_on()? { processes.len() } else { 0 };
        let host = Self {
            job,
            segment: Segment::attach(job)?,
            fences: Fences { notify_lightly: light && accept_remote_fences(), peers_notify_lightly: light },
            crowded,
            ranks_per_core: processes.len().div_ceil(job.cores().max(1)),
            own_seat: seats[job.rank().index()] as usize,
            peers: vec![Peer::default(); reachable],
            token: Token::new().map_err(|cause| error!(NoMem, "cannot map a page: {cause}"))?,
            processes,
            seats,
        };
        host.show_identity();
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
        let (profile, identity) = (&self.segment.post(self.own_seat).profile, self.token.draw());
        profile.pid.store(identity.pid, Relaxed);
        store_wide(&profile.token, identity.token);
        store_wide(&profile.token_address, identity.token_address.value() as u64);
    }

    /// The position of `process` among this host's ranks.
    #[inline(always)]
    pub fn seat(&self, process: Process) -> Option<usize> {
        let seat = self.seats[process.index()];
        (seat != ELSEWHERE).then_some(seat as usize)
    }

    #[inline]
    pub fn own_bell(&self) -> &Bell {
        &self.segment.post(self.own_seat).bell
    }

    #[cold]
    pub fn ring(&self, seat: usize) {
        self.segment.post(seat).bell.ring(self.own_seat);
    }

    /// Call after publishing news in shared memory: rings `waiters` if any has registered its interest.
    #[inline(always)]
    pub fn notify<I: Iterator<Item = Process>>(&self, interest: &Interest, waiters: impl FnOnce() -> I) {
        if interest.answer(self.fences) {
            waiters().filter_map(|process| self.seat(process)).for_each(|seat| self.ring(seat));
        }
    }

    /// Direct access to the memory of a process that has sent us something, if the kernel allows it.
    /// The message orders the loads here after the peer's stores.
    pub fn memory_of(&self, process: Process) -> Option<RemoteMemory<'_>> {
        let seat = self.seat(process)?;
        let profile = &self.segment.post(seat).profile;
        self.peers.get(seat)?.memory(Identity {
            pid: profile.pid.load(Relaxed),
            token: load_wide(&profile.token),
            token_address: Address::new(load_wide(&profile.token_address) as usize),
        })
    }
}
