//! The control block: the first part of a host's shared memory, where ranks tell the launcher their state.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, fence};

use super::cannot;
use super::rank_slot::RankSlot;
use super::wait_record::WaitRecord;
use crate::sys::cores;
use crate::sys::mapping::{self, GRANULE, Mapping};
use crate::sys::topology::MAX_CPUS;
use crate::{Result, ensure};

/// Changes with any change to [`Header`], [`RankSlot`] or [`WaitRecord`].
const LAYOUT_VERSION: u32 = 0xFB0C_0004;

/// Where the block starts in the file: the first offset that a [`Mapping`] can have.
const START: u64 = GRANULE as u64;

#[repr(C)]
struct Header {
    version: AtomicU32,
    ranks: AtomicU32,
    /// A limit on the number of cores, such as a cgroup's quota.
    core_limit: AtomicU32,
    /// Counts, and wraps around, as the ranks are asked what they wait for.
    question: AtomicU32,
    /// How many sessions the ranks have open.
    sessions: AtomicU32,
    /// Set by the first rank that has a mistake to report.
    has_reporter: AtomicU32,
    /// The union of the ranks' affinity masks.
    cpus: [AtomicU32; MAX_CPUS / 32],
}

const RANKS_AT: u64 = START + std::mem::offset_of!(Header, ranks) as u64;

/// Where the control block of a host with this many ranks ends in the file.
pub fn control_bytes(neighbours: usize) -> u64 {
    let per_rank = size_of::<RankSlot>() + size_of::<WaitRecord>();
    START
        + (size_of::<Header>() as u64 + neighbours as u64 * per_rank as u64).next_multiple_of(GRANULE as u64)
}

/// Makes a nameless, zero-filled file with room for a control block. It cannot be left behind.
pub fn create_memory(ranks: usize) -> Result<File> {
    let create = || {
        let file = mapping::anonymous_file()?;
        file.set_len(control_bytes(ranks))?;
        file.write_all_at(&(ranks as u32).to_ne_bytes(), RANKS_AT)?;
        io::Result::Ok(file)
    };
    create().map_err(cannot("create the job's shared memory"))
}

/// A mapped control block.
pub struct Control {
    map: Mapping,
    ranks: usize,
}

impl Control {
    /// Sets up the block of a file from [`create_memory`], before any other process has the file.
    pub fn create(memory: &File, ranks: usize) -> Result<Self> {
        let control = Self::map(memory, ranks)?;
        let header = control.header();
        header.version.store(LAYOUT_VERSION, Relaxed);
        header.core_limit.store(cores::quota().unwrap_or(u32::MAX), Relaxed);
        Ok(control)
    }

    /// How many ranks a file from [`create_memory`] is for.
    pub fn ranks_in(memory: &File) -> Option<usize> {
        let mut word = [0; size_of::<u32>()];
        memory.read_exact_at(&mut word, RANKS_AT).ok().map(|()| u32::from_ne_bytes(word) as usize)
    }

    /// Maps the block that another process has set up.
    pub(super) fn open(memory: &File, ranks: usize) -> Result<Self> {
        let control = Self::map(memory, ranks)?;
        let header = control.header();
        ensure!(
            header.version.load(Relaxed) == LAYOUT_VERSION && header.ranks.load(Relaxed) as usize == ranks,
            Other,
            "the job was set up by another version of Fastbox MPI; use one install for mpiexec and all ranks"
        );
        Ok(control)
    }

    pub fn map(memory: &File, ranks: usize) -> Result<Self> {
        let failed = cannot("map the job's shared memory");
        let bytes = control_bytes(ranks);
        ensure!(
            memory.metadata().map_err(&failed)?.len() >= bytes,
            Other,
            "the job's shared memory is too small for {ranks} ranks; use one install for mpiexec and all ranks"
        );
        let map = Mapping::of_existing(memory.as_fd(), START, (bytes - START) as usize).map_err(failed)?;
        Ok(Self { map, ranks })
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the mapping is page-aligned and starts with a header, which is all atomics.
        unsafe { &*self.map.start().pointer() }
    }

    pub fn rank_slots(&self) -> &[RankSlot] {
        // SAFETY: `control_bytes` leaves room for this many rank slots after the header. They are all atomics.
        unsafe {
            std::slice::from_raw_parts(self.map.start().plus(size_of::<Header>()).pointer(), self.ranks)
        }
    }

    pub fn rank_slot(&self, index: usize) -> &RankSlot {
        &self.rank_slots()[index]
    }

    pub fn wait_records(&self) -> &[WaitRecord] {
        // SAFETY: `control_bytes` leaves room for this many wait records after the rank slots. They are all atomics.
        unsafe { std::slice::from_raw_parts(self.rank_slots().as_ptr_range().end.cast(), self.ranks) }
    }

    /// Asks the ranks to write in their wait records what they wait for, and returns the question's number.
    pub fn ask(&self) -> u32 {
        // At the wrap-around it skips 0, which stands for no question.
        let next = |question: u32| question.checked_add(1).unwrap_or(1);
        let (Ok(last) | Err(last)) =
            self.header().question.fetch_update(Relaxed, Relaxed, |last| Some(next(last)));
        next(last)
    }

    /// Whether any thread of the rank has answered this question, or one that was asked since.
    pub fn has_answered(&self, rank: usize, question: u32) -> bool {
        let answered = self.wait_records()[rank].last_answered();
        answered != 0 && answered.wrapping_sub(question) <= self.question().wrapping_sub(question)
    }

    /// The last question's number, or 0.
    #[inline(always)]
    pub fn question(&self) -> u32 {
        self.header().question.load(Relaxed)
    }

    /// True for one caller on the host.
    pub fn is_first_to_report(&self) -> bool {
        self.header().has_reporter.swap(1, Relaxed) == 0
    }

    /// Counts a session, and says whether it is the only one.
    pub fn open_session(&self) -> bool {
        let before = self.header().sessions.fetch_add(1, Relaxed);
        // Pairs with `has_sessions`: a rank sees this session, or its sleep is seen by the rings that follow.
        fence(SeqCst);
        before == 0
    }

    pub fn close_session(&self) {
        self.header().sessions.fetch_sub(1, Relaxed);
    }

    pub fn has_sessions(&self) -> bool {
        fence(SeqCst);
        self.header().sessions.load(Relaxed) > 0
    }

    /// Records that some rank may run on these CPUs.
    pub fn add_cpus(&self, cpus: &[usize]) {
        for &cpu in cpus {
            self.header().cpus[cpu / 32].fetch_or(1 << (cpu % 32), Relaxed);
        }
    }

    /// The cores that the ranks may use together, once all their CPUs have been added.
    pub(super) fn cores(&self) -> usize {
        let header = self.header();
        let cpus: u32 = header.cpus.iter().map(|word| word.load(Relaxed).count_ones()).sum();
        cpus.min(header.core_limit.load(Relaxed)).max(1) as usize
    }
}

#[test]
fn answers_belong_to_their_questions_as_the_number_wraps() {
    let control = Control::create(&create_memory(2).unwrap(), 2).unwrap();
    control.header().question.store(u32::MAX - 2, Relaxed);
    let (record, first) = (&control.wait_records()[0], control.ask());
    record.answer(first, "first");
    for text in ["last before the wrap", "first after it", "second after it"] {
        let question = control.ask();
        assert!(question != 0 && !control.has_answered(0, question));
        record.answer(question, text);
        assert!(control.has_answered(0, question) && control.has_answered(0, first));
        assert!(!control.has_answered(1, question) && !control.has_answered(1, first));
        assert_eq!(record.read(), text);
    }
}
