//! The control block: the first bytes of a host's shared memory, where ranks tell the launcher their state.
//!
//! A seat has one writer at a time, and the launcher only reads it. Nobody waits on these words: the
//! launcher looks when a child ends and at each tick, so a late store is only seen a tick later.

use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use memmap2::{MmapOptions, MmapRaw};

use super::desk::Desk;
use super::{cannot, cores};
use crate::{Result, ensure};

/// Changes with any change to [`Header`], [`Seat`] or [`Desk`].
const LAYOUT_VERSION: u32 = 0xFB0C_0002;

/// The largest page size of any supported machine, so that what follows the block can be mapped.
const ALIGNMENT: u64 = 64 << 10;

#[repr(C)]
struct Header {
    version: AtomicU32,
    ranks: AtomicU32,
    /// A limit on the number of cores, such as a cgroup's quota.
    core_limit: AtomicU32,
    /// How often the ranks have been asked what they wait for.
    question: AtomicU32,
    /// The union of the ranks' affinity masks.
    cpus: [AtomicU32; cores::MAX_CPUS / 32],
}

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

/// One rank's part of the block.
#[repr(C)]
pub struct Seat {
    progress: AtomicU32,
    /// The process that holds the seat.
    pid: AtomicU32,
    /// The launcher's child that the holder is or descends from; 0 if it cannot see the launcher.
    root: AtomicU32,
}

impl Seat {
    pub fn progress(&self) -> Progress {
        Progress::decode(self.progress.load(Acquire))
    }

    /// The process that called `MPI_Init`, if the launcher knows it by the same number.
    pub fn visible_pid(&self) -> Option<u32> {
        (self.root.load(Acquire) != 0).then(|| self.pid.load(Relaxed))
    }

    /// The process that holds the seat or held it last, and its root.
    pub(super) fn holder(&self) -> (u32, u32) {
        let root = self.root.load(Acquire);
        (self.pid.load(Relaxed), root)
    }

    /// Takes the seat for the next program, unless another process has done so since `seen`.
    pub(super) fn take(&self, seen: Progress, pid: u32, root: u32) -> bool {
        let next = Progress { state: State::Running, programs: seen.programs + 1 };
        // First, so that a running seat never shows the last program's process, which has ended.
        self.pid.store(pid, Relaxed);
        self.root.store(root, Release);
        self.progress.compare_exchange(seen.encode(), next.encode(), AcqRel, Acquire).is_ok()
    }

    pub(super) fn finalise(&self) {
        self.enter(State::Finalised);
    }

    pub(super) fn enter(&self, state: State) {
        self.progress.store(Progress { state, ..self.progress() }.encode(), Release);
    }
}

/// The size of the control block of a host with this many ranks.
pub fn control_bytes(neighbours: usize) -> u64 {
    let per_rank = size_of::<Seat>() + size_of::<Desk>();
    (size_of::<Header>() as u64 + neighbours as u64 * per_rank as u64).next_multiple_of(ALIGNMENT)
}

/// Makes a nameless, zero-filled file with room for a control block. It cannot be left behind.
pub fn create_memory(ranks: usize) -> Result<File> {
    let create = || {
        // SAFETY: the name is a C string.
        let file = match unsafe { libc::memfd_create(c"fastbox".as_ptr(), libc::MFD_CLOEXEC) } {
            // A seccomp filter may refuse the call.
            -1 => File::options()
                .read(true)
                .write(true)
                .mode(0o600)
                .custom_flags(libc::O_TMPFILE)
                .open(std::env::temp_dir())?,
            // SAFETY: the descriptor is new, so nothing else owns it.
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        file.set_len(control_bytes(ranks))?;
        io::Result::Ok(file)
    };
    create().map_err(cannot("create the job's shared memory"))
}

/// A mapped control block.
pub struct Control {
    map: MmapRaw,
    ranks: usize,
}

impl Control {
    /// Sets up the block of a file from [`create_memory`], before any other process has the file.
    pub fn create(memory: &File, ranks: usize) -> Result<Self> {
        let control = Self::map(memory, ranks)?;
        let header = control.header();
        header.version.store(LAYOUT_VERSION, Relaxed);
        header.ranks.store(ranks as u32, Relaxed);
        header.core_limit.store(cores::quota().unwrap_or(u32::MAX), Relaxed);
        Ok(control)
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

    pub(super) fn map(memory: &File, ranks: usize) -> Result<Self> {
        let failed = cannot("map the job's shared memory");
        let bytes = control_bytes(ranks);
        ensure!(
            memory.metadata().map_err(&failed)?.len() >= bytes,
            Other,
            "the job's shared memory is too small for {ranks} ranks"
        );
        Ok(Self { map: MmapOptions::new().len(bytes as usize).map_raw(memory).map_err(failed)?, ranks })
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the mapping is page-aligned and starts with a header, which is all atomics.
        unsafe { &*self.map.as_ptr().cast() }
    }

    pub fn seats(&self) -> &[Seat] {
        // SAFETY: `control_bytes` leaves room for this many seats after the header. They are all atomics.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(size_of::<Header>()).cast(), self.ranks) }
    }

    pub fn seat(&self, index: usize) -> &Seat {
        &self.seats()[index]
    }

    pub fn desks(&self) -> &[Desk] {
        // SAFETY: `control_bytes` leaves room for this many desks after the seats. They are all atomics.
        unsafe { std::slice::from_raw_parts(self.seats().as_ptr_range().end.cast(), self.ranks) }
    }

    /// Asks the ranks to write on their desks what they wait for, and returns the question's number.
    pub fn ask(&self) -> u32 {
        self.header().question.fetch_add(1, Relaxed) + 1
    }

    /// The last question's number, or 0.
    #[inline(always)]
    pub fn question(&self) -> u32 {
        self.header().question.load(Relaxed)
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
