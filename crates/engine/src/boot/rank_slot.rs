//! A rank's slot in the control block: how far it has come, and which process it is.
//!
//! A word has one writer at a time: the rank, or for `ended` the launcher. Nobody waits on these words: the
//! launcher looks when a child ends and at each tick, so a late store is only seen a tick later.
#![forbid(unsafe_code)]

use crate::sys::sync::{AcqRel, Acquire, AtomicU32, Relaxed, Release};

/// How far a rank has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    NotJoined,
    Running,
    Finalised,
    /// It asked for the job to end with this exit status.
    Aborted(u8),
}

/// A rank's state, and how many MPI programs it has started; a script may run several in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub state: State,
    pub programs: u32,
}

impl Progress {
    fn encode(self) -> u32 {
        let state = match self.state {
            State::NotJoined => 0,
            State::Running => 1,
            State::Finalised => 2,
            State::Aborted(status) => 0x100 | u32::from(status),
        };
        self.programs << 9 | state
    }

    fn decode(word: u32) -> Self {
        let state = match word & 0x1ff {
            0 => State::NotJoined,
            1 => State::Running,
            2 => State::Finalised,
            status => State::Aborted(status as u8),
        };
        Self { state, programs: word >> 9 }
    }
}

/// Where a spawned rank stands with the process that spawned it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParentLink {
    NotYet,
    Connected,
    Ended,
}

/// One rank's part of the block.
#[derive(Default)]
#[repr(C)]
pub struct RankSlot {
    progress: AtomicU32,
    /// The process that holds the slot.
    pid: AtomicU32,
    /// The launcher's child that the holder is or descends from; 0 if it cannot see the launcher.
    root: AtomicU32,
    /// The last of its programs that needs every rank to take part, as `MPI_Init` does and a session does not.
    collective_program: AtomicU32,
    /// Nonzero once the rank's process has ended.
    ended: AtomicU32,
    parent_link: AtomicU32,
}

impl RankSlot {
    pub fn progress(&self) -> Progress {
        Progress::decode(self.progress.load(Acquire))
    }

    /// The process that called `MPI_Init`, if the launcher knows it by the same number.
    pub fn visible_pid(&self) -> Option<u32> {
        (self.root.load(Acquire) != 0).then(|| self.pid.load(Relaxed))
    }

    /// The process that holds the slot or held it last, and its root.
    pub(super) fn holder(&self) -> (u32, u32) {
        let root = self.root.load(Acquire);
        (self.pid.load(Relaxed), root)
    }

    /// Takes the slot for the next program, unless another process has done so since `seen`.
    pub(super) fn take(&self, seen: Progress, pid: u32, root: u32) -> bool {
        let next = Progress { state: State::Running, programs: seen.programs + 1 };
        // First, so that the slot of a running rank never shows the last program's process, which has ended.
        self.pid.store(pid, Relaxed);
        self.root.store(root, Release);
        self.progress.compare_exchange(seen.encode(), next.encode(), AcqRel, Acquire).is_ok()
    }

    /// Notes that every rank must start the program that this one is running.
    pub(super) fn expect_everyone(&self) {
        self.collective_program.store(self.progress().programs, Relaxed);
    }

    /// How many programs this rank needs every other to start.
    pub fn programs_expected(&self) -> u32 {
        self.collective_program.load(Relaxed)
    }

    pub fn parent_link(&self) -> ParentLink {
        [ParentLink::NotYet, ParentLink::Connected, ParentLink::Ended]
            [self.parent_link.load(Relaxed).min(2) as usize]
    }

    pub fn set_parent_link(&self, link: ParentLink) {
        self.parent_link.store(link as u32, Relaxed);
    }

    pub fn note_ended(&self) {
        self.ended.store(1, Relaxed);
    }

    /// Whether this rank has ended without starting the program that `other` runs.
    pub fn has_missed(&self, other: &Self) -> bool {
        self.ended.load(Relaxed) != 0 && self.progress().programs < other.progress().programs
    }

    pub(super) fn enter(&self, state: State) {
        self.progress.store(Progress { state, ..self.progress() }.encode(), Release);
    }
}

#[cfg(all(test, loom))]
#[test]
fn loom_a_rank_slot_shows_its_holder_and_the_work_of_one_that_has_finished() {
    crate::sys::sync::check(|| {
        let shared = std::sync::Arc::new((RankSlot::default(), AtomicU32::default()));
        let theirs = shared.clone();
        let rank = loom::thread::spawn(move || {
            let (rank_slot, work) = &*theirs;
            assert!(rank_slot.take(Progress::decode(0), 7, 8));
            work.store(1, Relaxed);
            rank_slot.enter(State::Finalised);
        });
        let (rank_slot, work) = &*shared;
        assert!(matches!(rank_slot.holder(), (_, 0) | (7, 8)));
        assert!(matches!(rank_slot.visible_pid(), None | Some(7)));
        match rank_slot.progress().state {
            State::NotJoined => {}
            State::Running => assert_eq!(rank_slot.holder(), (7, 8)),
            _ => assert_eq!(work.load(Relaxed), 1),
        }
        rank.join().unwrap();
    });
}
