//! The processes of other jobs that this one is linked to.
//!
//! Each gets a [`Process`] number beyond the world's, and on this host a local rank beyond the job's. Both mean
//! something only in this process. Local ranks are used again; numbers are not, so an old group names no stranger.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::File;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::connection::{Connection, LinkState};
use super::doorbell::MOST_RINGERS;
use super::heap::Heap;
use super::segment::{RankArea, Segment};
use crate::boot::control::Control;
use crate::group::Process;
use crate::sys::remote::Peer;
use crate::{Result, ensure};

/// Numbers stay below the wildcard of an envelope's source.
const NUMBERS: u32 = 1 << 31;

/// Names a process among all jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalRank {
    pub job: u64,
    pub rank: u32,
}

/// Another job's shared memory on this host.
pub struct ForeignHost {
    pub segment: Segment<Heap>,
    pub control: Control,
}

impl ForeignHost {
    pub fn attach(memory: &File, ranks: usize) -> Result<Self> {
        Ok(Self {
            control: Control::map(memory, ranks)?,
            segment: Segment::open(memory, ranks, |heap| heap)?,
        })
    }
}

pub enum HeapOf {
    OwnJob(&'static Heap),
    OtherJob(Rc<ForeignHost>),
}

impl std::ops::Deref for HeapOf {
    type Target = Heap;

    fn deref(&self) -> &Heap {
        match self {
            Self::OwnJob(heap) => heap,
            Self::OtherJob(host) => &host.segment.heap,
        }
    }
}

/// The link to a process on this host.
pub struct Near {
    pub host: Rc<ForeignHost>,
    /// Its local rank in its own job.
    pub rank_at_home: usize,
    pub local_rank: usize,
    /// The local rank that it gave to this process.
    pub own_local_rank: usize,
    pub connection: Rc<Connection>,
    /// Its position in the connection, and this process's.
    pub positions: (usize, usize),
    pub memory: Peer,
}

impl Near {
    pub fn area(&self) -> &RankArea {
        self.host.segment.rank_area(self.rank_at_home)
    }

    pub fn state(&self) -> LinkState {
        self.connection.state(self.positions.0, self.positions.1)
    }

    pub fn tell(&self, state: LinkState) {
        self.connection.set_state(self.positions.1, self.positions.0, state);
        self.area().doorbell.ring(self.own_local_rank);
    }
}

pub struct ForeignProcess {
    pub process: Process,
    pub name: GlobalRank,
    /// The number that it gave to this process.
    pub own_number: Process,
    /// Names the meeting that made the link. A meeting's links end together.
    pub meeting: u64,
    /// Whether its name is greater than this process's.
    pub is_later: bool,
    pub spans_hosts: bool,
    /// `None` on another host.
    pub near: Option<Near>,
    /// The communicators, windows and files that hold it.
    pub users: Cell<usize>,
    /// What this process has told it.
    pub told: Cell<LinkState>,
    /// How many meetings both have completed since the link was made.
    pub meetings: Cell<u32>,
    /// From another host: what it has told this process, and after how many meetings.
    pub heard: Cell<(u32, LinkState)>,
}

impl ForeignProcess {
    pub fn state(&self) -> LinkState {
        match (&self.near, self.heard.get()) {
            (Some(near), _) => near.state(),
            (None, (meetings, state)) if meetings == self.meetings.get() => state,
            (None, _) => LinkState::Connected,
        }
    }
}

#[derive(Default)]
struct Tables {
    by_number: FxHashMap<Process, Rc<ForeignProcess>>,
    /// Also those whose links are being made.
    by_name: FxHashMap<GlobalRank, Process>,
    /// From the first local rank beyond the job's.
    by_local_rank: Vec<Option<Rc<ForeignProcess>>>,
    free_local_ranks: BTreeSet<usize>,
    last_number: u32,
}

pub struct Foreign {
    tables: RefCell<Tables>,
    first_number: u32,
    first_local_rank: usize,
    any: Cell<bool>,
    near_count: Cell<usize>,
    /// Meetings in progress. No link ends by itself during one.
    pub open_meetings: Cell<u32>,
    /// The process that spawned this job, while it is connected.
    pub parent: Cell<Option<Process>>,
}

impl Foreign {
    pub(super) fn new(first_number: usize, first_local_rank: usize) -> Self {
        Self {
            tables: RefCell::default(),
            first_number: first_number as u32,
            first_local_rank,
            any: Cell::new(false),
            near_count: Cell::new(0),
            open_meetings: Cell::new(0),
            parent: Cell::new(None),
        }
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.any.get()
    }

    #[inline(always)]
    pub fn near_count(&self) -> usize {
        self.near_count.get()
    }

    /// Whether the number is, or was, that of another job's process.
    #[inline(always)]
    pub fn covers(&self, process: Process) -> bool {
        process.0 >= self.first_number
    }

    pub fn get(&self, process: Process) -> Option<Rc<ForeignProcess>> {
        self.tables.borrow().by_number.get(&process).cloned()
    }

    pub fn number_of(&self, name: GlobalRank) -> Option<Process> {
        self.tables.borrow().by_name.get(&name).copied()
    }

    pub fn all(&self) -> Vec<Rc<ForeignProcess>> {
        self.tables.borrow().by_number.values().cloned().collect()
    }

    #[inline(never)]
    pub(super) fn local_rank_of(&self, process: Process) -> Option<usize> {
        Some(self.tables.borrow().by_number.get(&process)?.near.as_ref()?.local_rank)
    }

    /// Keep the result no longer than a transfer with that process lasts.
    #[inline(never)]
    pub(super) fn at(&self, local_rank: usize) -> (Process, &Near) {
        let tables = self.tables.borrow();
        let peer = tables.by_local_rank[local_rank - self.first_local_rank].as_ref().expect("it is linked");
        // SAFETY: the table holds the process until `remove`, which follows the end of its last transfer.
        let peer = unsafe { &*Rc::as_ptr(peer) };
        (peer.process, peer.near.as_ref().expect("it has a local rank"))
    }

    /// Sets a number aside, for a peer that has no name yet.
    pub fn next_number(&self) -> Process {
        let mut tables = self.tables.borrow_mut();
        loop {
            let next = ((tables.last_number + 1) % NUMBERS).max(self.first_number);
            tables.last_number = next;
            if !tables.by_number.contains_key(&Process(next)) {
                return Process(next);
            }
        }
    }

    /// Sets a number aside, and a local rank if the process `is_near`, until [`Self::unreserve`].
    pub fn reserve(&self, name: GlobalRank, is_near: bool) -> Result<(Process, Option<usize>)> {
        let process = self.next_number();
        let tables = &mut *self.tables.borrow_mut();
        if is_near && tables.free_local_ranks.is_empty() {
            let next = self.first_local_rank + tables.by_local_rank.len();
            ensure!(
                next < MOST_RINGERS,
                Other,
                "at most {MOST_RINGERS} processes of one host can be connected"
            );
            tables.by_local_rank.push(None);
            tables.free_local_ranks.insert(next);
        }
        tables.by_name.insert(name, process);
        Ok((process, is_near.then(|| tables.free_local_ranks.pop_first()).flatten()))
    }

    pub fn unreserve(&self, name: GlobalRank, local_rank: Option<usize>) {
        let mut tables = self.tables.borrow_mut();
        tables.by_name.remove(&name);
        tables.free_local_ranks.extend(local_rank);
    }

    pub(crate) fn insert(&self, peer: Rc<ForeignProcess>) {
        let mut tables = self.tables.borrow_mut();
        if let Some(near) = &peer.near {
            tables.by_local_rank[near.local_rank - self.first_local_rank] = Some(peer.clone());
            self.near_count.update(|count| count + 1);
        }
        tables.by_number.insert(peer.process, peer);
        self.any.set(true);
    }

    pub(crate) fn remove(&self, peer: &ForeignProcess) {
        self.unreserve(peer.name, peer.near.as_ref().map(|near| near.local_rank));
        let mut tables = self.tables.borrow_mut();
        if let Some(near) = &peer.near {
            tables.by_local_rank[near.local_rank - self.first_local_rank] = None;
            self.near_count.update(|count| count - 1);
        }
        tables.by_number.remove(&peer.process);
        self.any.set(!tables.by_number.is_empty());
    }
}

#[test]
fn numbers_stay_beyond_the_worlds_as_they_wrap() {
    let foreign = Foreign::new(4, 4);
    foreign.tables.borrow_mut().last_number = NUMBERS - 2;
    assert_eq!([(); 3].map(|()| foreign.next_number().0), [NUMBERS - 1, 4, 5]);
}
