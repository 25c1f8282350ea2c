//! What the ranks of one host can do to each other beside sending records.

use std::cell::Cell;

use super::bell::{Bell, Fences, Interest};
use super::segment::Segment;
use crate::Result;
use crate::boot::Job;
use crate::group::Process;
use crate::sys::remote::RemoteMemory;
use crate::sys::sync::{Relaxed, accept_remote_fences, load_wide, store_wide};
use crate::sys::{Address, settings};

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
    /// By seat, whether direct reads work; `None` until tried.
    readable: Vec<Cell<Option<bool>>>,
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
        let readable = (!settings::SINGLE_COPY.is_on()?).then_some(false);
        let host = Self {
            job,
            segment: Segment::attach(job)?,
            fences: Fences { notify_lightly: light && accept_remote_fences(), peers_notify_lightly: light },
            crowded,
            ranks_per_core: processes.len().div_ceil(job.cores().max(1)),
            own_seat: seats[job.rank().index()] as usize,
            readable: vec![Cell::new(readable); processes.len()],
            processes,
            seats,
        };
        let profile = &host.segment.post(host.own_seat).profile;
        profile.pid.store(std::process::id(), Relaxed);
        store_wide(&profile.pid_address, Address::of(&profile.pid).value() as u64);
        Ok(host)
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
    pub fn memory_of(&self, process: Process) -> Option<RemoteMemory> {
        let seat = self.seat(process)?;
        let profile = &self.segment.post(seat).profile;
        let memory = RemoteMemory { pid: profile.pid.load(Relaxed) as libc::pid_t };
        let readable = self.readable[seat].get().unwrap_or_else(|| {
            let own_pid = self.segment.post(self.own_seat).profile.pid.load(Relaxed) as libc::pid_t;
            let (mut pid, address) = (0, Address::new(load_wide(&profile.pid_address) as usize));
            // SAFETY: `pid` has room for the word.
            let read = unsafe { memory.read(address, Address::of(&raw mut pid), size_of::<libc::pid_t>()) };
            // Ranks in separate pid namespaces may well have the same pid.
            read.is_ok() && memory.pid == pid && (pid != own_pid || seat == self.own_seat)
        });
        self.readable[seat].set(Some(readable));
        readable.then_some(memory)
    }
}
