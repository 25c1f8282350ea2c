//! One-sided accesses: their origin buffers, and conflicts among them at the target.
//!
//! An origin compares its own accesses until it completes them. It also tells the target of each, which compares those
//! of different origins that nothing orders: in one epoch of fences or of `MPI_Win_post`, or under shared locks in one
//! *phase*. A phase begins when ranks meet in a collective, and ends for a rank as soon as it could learn anything of
//! another.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::collectives::Key;
use super::notes::{Note, RemoteCaller, Topic, Words};
use super::ranges::Ranges;
use super::{Caller, Checker, Kind, Region, Signature, UseId};
use crate::datatype::Datatype;
use crate::group::{Group, Process};
use crate::rma::{Flavor, Window};

/// Bounds on the work for one access, and on the memory for one epoch. What lies beyond is not compared.
const MOST_RUNS: usize = 256;
const MOST_NEIGHBOURS: usize = 32;
const MOST_KEPT: usize = 1 << 16;
/// Notes of an epoch may arrive after those of the next.
const EPOCHS_KEPT: usize = 3;

/// Stand in a [`Key`] where a phase has its context.
const FENCE: u64 = u64::MAX;
const POST: u64 = u64::MAX - 1;

/// What an access does at the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Get,
    Put,
    Update,
    AtomicRead,
}

impl Effect {
    const ALL: [Self; 4] = [Self::Get, Self::Put, Self::Update, Self::AtomicRead];

    fn rivals(self) -> &'static [Self] {
        match self {
            Self::Get => &[Self::Put, Self::Update],
            Self::Put => &Self::ALL,
            Self::Update => &[Self::Put, Self::Get],
            Self::AtomicRead => &[Self::Put],
        }
    }

    fn deed(self, bytes: &Range<u64>, target: Process) -> String {
        let verb = ["reads", "writes", "updates", "atomically reads"][self as usize];
        format!("{verb} bytes {} to {} of rank {}'s window", bytes.start, bytes.end - 1, target.0)
    }
}

pub struct Access {
    pub caller: Caller,
    pub target: usize,
    pub displacement: i64,
    pub count: u64,
    pub datatype: Rc<Datatype>,
    pub effect: Effect,
    /// It is over at the target once its result has arrived, which the program may see through a request.
    pub fetches: bool,
    pub has_request: bool,
    /// Of its buffers at the origin.
    pub uses: Vec<UseId>,
}

/// A call that opens or closes an epoch, or completes accesses. `None` stands for all targets.
#[derive(Clone, Copy)]
pub enum Sync<'a> {
    Fence,
    Post(&'a Group),
    Start(&'a Group),
    Complete,
    Wait,
    Lock { target: Option<usize>, is_shared: bool },
    Unlock(Option<usize>),
    Flush { target: Option<usize>, only_locally: bool },
}

/// Accesses to one target, each with who made it.
struct Accesses<W>([Ranges<(Range<u64>, W)>; 4]);

impl<W> Default for Accesses<W> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<W: Copy> Accesses<W> {
    fn conflict(
        &self,
        effect: Effect,
        run: &Range<u64>,
        counts: impl Fn(W) -> bool,
    ) -> Option<(Effect, Range<u64>, W)> {
        effect.rivals().iter().find_map(|&rival| {
            let found =
                self.0[rival as usize].meeting(run.clone(), MOST_NEIGHBOURS).find(|(_, who)| counts(*who));
            found.map(|(bytes, who)| (rival, bytes.clone(), *who))
        })
    }

    fn add(&mut self, effect: Effect, run: Range<u64>, who: W) {
        let ranges = &mut self.0[effect as usize];
        if ranges.len() < MOST_KEPT {
            ranges.insert(&run, ranges.len() as u64, (run.clone(), who));
        }
    }
}

/// This rank's incomplete accesses to one target.
#[derive(Default)]
struct Pending {
    uses: Vec<UseId>,
    stores: Accesses<Caller>,
    fetches: Accesses<Caller>,
    last_get: Option<(Range<u64>, i64)>,
}

#[derive(Default)]
struct State {
    fences: u64,
    has_started: bool,
    /// Whether each lock is shared.
    locks: FxHashMap<Option<usize>, bool>,
    /// How often this rank has named each target in `MPI_Win_start`.
    starts: FxHashMap<Process, u64>,
    posts: u64,
    /// How often this rank has named each origin in `MPI_Win_post`, and in which post last.
    posted_to: FxHashMap<Process, (u64, u64)>,
    pending: FxHashMap<usize, Pending>,
    /// The accesses to this rank.
    epochs: VecDeque<(Key, Accesses<RemoteCaller>)>,
}

#[derive(Default)]
pub(super) struct Windows {
    states: FxHashMap<u64, State>,
    phase: Option<Key>,
    /// Counts the times that this rank may have learned something of another.
    news: u64,
    /// Set once loads and stores or other threads can order accesses unseen.
    has_no_phases: bool,
}

fn key_of(window: &Window) -> u64 {
    window.comm.team.context.get().0
}

impl Checker {
    pub fn open_window(&self, window: &Window) {
        let mut windows = self.windows.borrow_mut();
        windows.states.entry(key_of(window)).or_default();
        windows.has_no_phases |= window.flavor == Flavor::Shared;
    }

    pub fn close_window(&self, window: &Window) {
        self.windows.borrow_mut().states.remove(&key_of(window));
    }

    pub fn give_up_phases(&self) {
        self.windows.borrow_mut().has_no_phases = true;
    }

    /// For [`Self::begin_phase`].
    pub(super) fn news(&self) -> u64 {
        self.windows.borrow().news
    }

    /// All ranks of a collective have met, since `news` was taken.
    pub(super) fn begin_phase(&self, key: Option<Key>, news: u64) {
        let mut windows = self.windows.borrow_mut();
        windows.phase = key.filter(|_| windows.news == news && !windows.has_no_phases);
    }

    pub fn forget_phase(&self) {
        let mut windows = self.windows.borrow_mut();
        (windows.phase, windows.news) = (None, windows.news + 1);
    }

    pub fn compare_with_target(&self, caller: Caller, name: &str, buffer: &Signature, target: &Signature) {
        if let Some((ours, theirs)) = buffer.difference(target).filter(|_| self.looks_for(Kind::Types)) {
            let (ours, theirs) = (ours.name(), theirs.name());
            self.report(
                Kind::Types,
                format_args!("a one-sided call has {ours} at the origin but {theirs} at the target"),
            )
            .here(caller, format_args!("passes {name} as {buffer}, and the target as {target}"))
            .cure("give the origin and the target the same sequence of basic types");
        }
    }

    /// A get that fetches the same bytes to the same place again changes nothing. Benchmarks do that.
    pub fn repeats_last_get(&self, window: &Window, access: &Access, origin: &Region) -> bool {
        let is_plain =
            access.datatype.is_contiguous(access.count) && origin.datatype.is_contiguous(origin.count);
        let get = (access.effect == Effect::Get && !access.has_request && is_plain)
            .then(|| (origin.bounds(), access.displacement));
        let mut windows = self.windows.borrow_mut();
        let pending =
            windows.states.entry(key_of(window)).or_default().pending.entry(access.target).or_default();
        std::mem::replace(&mut pending.last_get, get.clone()) == get && get.is_some()
    }

    /// Comes before a store. Under a lock, the target may see it at once by a plain load.
    pub fn announce_store(&self, window: &Window, target: usize) {
        let windows = self.windows.borrow();
        if target != window.rank()
            && windows.states.get(&key_of(window)).is_some_and(|it| !it.locks.is_empty())
        {
            self.notes.send(window.comm.peers.process(target), Topic::Touch, &[]);
        }
    }

    /// Comes after the access has begun.
    pub fn access(&self, window: &Window, access: Access) {
        self.engine.progress();
        let Access { caller, target, effect, .. } = access;
        let origin = access.displacement.wrapping_mul(window.mapped_part(target).unit as i64);
        let runs = access.datatype.runs(0..access.count.saturating_mul(access.datatype.size()));
        let runs = runs.take(MOST_RUNS).map(|run| {
            let start = origin.wrapping_add(run.offset) as usize as u64;
            start..start.saturating_add(run.len)
        });
        let (runs, process) = (Vec::from_iter(runs), window.comm.peers.process(target));

        let Windows { states, phase, .. } = &mut *self.windows.borrow_mut();
        let state = states.entry(key_of(window)).or_default();
        let pending = state.pending.entry(target).or_default();
        pending.uses.extend(access.uses);
        for run in &runs {
            let conflict = [&pending.stores, &pending.fetches]
                .into_iter()
                .find_map(|it| it.conflict(effect, run, |_| true));
            if let Some((rival, bytes, earlier)) = conflict {
                self.report(Kind::OneSided, "two accesses to the same bytes of a window conflict")
                    .here(earlier, rival.deed(&bytes, process))
                    .here(caller, format_args!("{}, before the first is complete", effect.deed(run, process)))
                    .cure("put a fence or a flush between them, or use accumulate calls for both");
            }
        }
        if !(access.fetches && access.has_request) {
            let kept = if access.fetches { &mut pending.fetches } else { &mut pending.stores };
            runs.iter().for_each(|run| kept.add(effect, run.clone(), caller));
        }

        let epoch = match state.locks.get(&Some(target)).or(state.locks.get(&None)) {
            Some(&is_shared) => phase.filter(|_| is_shared),
            None if state.has_started => state.starts.get(&process).map(|&starts| [POST, starts]),
            None => Some([FENCE, state.fences]),
        };
        if let Some([sort, number]) = epoch {
            let head = self.notes.introduce(caller, process) << 32 | effect as u64;
            let mut words = Words::from_slice(&[key_of(window), sort, number, head]);
            words.extend(runs.iter().flat_map(|run| [run.start, run.end]));
            self.notes.send(process, Topic::Access, &words);
        }
        if access.fetches {
            *phase = None;
        }
    }

    pub(super) fn on_access(&self, mut note: Note) {
        let (window, mut epoch, head) = (note.word(), [note.word(), note.word()], note.word());
        let (effect, who) = (
            Effect::ALL[head as u32 as usize],
            RemoteCaller { process: note.from, number: (head >> 32) as u32 },
        );
        let mut windows = self.windows.borrow_mut();
        let Some(state) = windows.states.get_mut(&window) else { return };
        if epoch[0] == POST {
            let Some(&(_, post)) = state.posted_to.get(&who.process).filter(|(count, _)| *count == epoch[1])
            else {
                return;
            };
            epoch[1] = post;
        }
        let position = state.epochs.iter().position(|(known, _)| *known == epoch).unwrap_or_else(|| {
            state.epochs.truncate(EPOCHS_KEPT - 1);
            state.epochs.push_front((epoch, Accesses::default()));
            0
        });
        let accesses = &mut state.epochs[position].1;
        while let Some(start) = note.next() {
            let run = start..note.word();
            if let Some((rival, bytes, other)) =
                accesses.conflict(effect, &run, |it| it.process != who.process)
            {
                self.report(
                    Kind::OneSided,
                    "two ranks access the same bytes of a window with nothing to order them",
                )
                .there(other, rival.deed(&bytes, self.me()))
                .there(who, effect.deed(&run, self.me()))
                .cure(
                    "put them in different epochs or under exclusive locks, or use accumulate calls for both",
                );
            }
            accesses.add(effect, run, who);
        }
    }

    /// Comes after the call has succeeded.
    pub fn synchronise(&self, window: &Window, sync: Sync<'_>, caller: Caller) {
        if matches!(sync, Sync::Wait) {
            // The notes of this epoch are of no use after the next post.
            self.engine.progress();
        }
        let mut windows = self.windows.borrow_mut();
        let state = windows.states.entry(key_of(window)).or_default();
        let (target, only_locally) = match sync {
            Sync::Post(origins) => {
                state.posts += 1;
                return origins.iter().for_each(|origin| {
                    let (count, post) = state.posted_to.entry(origin).or_default();
                    (*count, *post) = (*count + 1, state.posts);
                });
            }
            Sync::Start(targets) => {
                state.has_started = true;
                return targets.iter().for_each(|target| *state.starts.entry(target).or_default() += 1);
            }
            Sync::Lock { target, is_shared } => {
                state.locks.insert(target, is_shared);
                return;
            }
            Sync::Wait => return,
            Sync::Fence => {
                state.fences += 1;
                (None, false)
            }
            Sync::Complete => {
                state.has_started = false;
                (None, false)
            }
            Sync::Unlock(target) => {
                state.locks.remove(&target);
                (target, false)
            }
            Sync::Flush { target, only_locally } => (target, only_locally),
        };
        let targets =
            target.map_or_else(|| Vec::from_iter(state.pending.keys().copied()), |target| vec![target]);
        for target in targets {
            let Some(Pending { uses, stores, .. }) = state.pending.remove(&target) else { continue };
            uses.into_iter().for_each(|id| self.end_use(id, caller));
            if only_locally {
                state.pending.insert(target, Pending { stores, ..Pending::default() });
            }
        }
    }

    /// Comes before a fence with `MPI_MODE_NOPRECEDE`.
    pub fn ensure_none_precedes(&self, window: &Window, caller: Caller) {
        let windows = self.windows.borrow();
        let state =
            windows.states.get(&key_of(window)).filter(|state| state.locks.is_empty() && !state.has_started);
        let pending = state.into_iter().flat_map(|state| &state.pending);
        for (&target, Pending { stores, fetches, .. }) in pending {
            let all = 0..u64::MAX;
            if let Some((effect, bytes, earlier)) =
                [stores, fetches].iter().find_map(|it| it.conflict(Effect::Put, &all, |_| true))
            {
                self.report(
                    Kind::OneSided,
                    "a fence asserts MPI_MODE_NOPRECEDE, but has accesses to complete",
                )
                .here(earlier, effect.deed(&bytes, window.comm.peers.process(target)))
                .here(caller, "says that no access precedes it")
                .cure("leave MPI_MODE_NOPRECEDE out of this fence, on all ranks");
            }
        }
    }
}
