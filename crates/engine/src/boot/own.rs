//! Joining a job of our own launcher: a few system calls, and no wait for any other rank.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

use super::control::{self, Control};
use super::handout::{self, Handout};
use super::job_address::JobAddress;
use super::rank_slot::{RankSlot, State};
use super::{Job, Starter, abort, allow_copies_by, lineage};
use crate::group::Process;
use crate::sys::{descriptor, streams};
use crate::{Result, ensure, error};

/// Missing from the libc crate for most targets; the same on all that we build for.
const F_SETSIG: libc::c_int = 10;

/// Takes this rank's rank slot. `None` means that the process is a rank's child, and so a job of its own.
pub(super) fn join(job_address: &JobAddress) -> Result<Option<Job>> {
    let (rank, size) = (Process(job_address.rank), job_address.size as usize);
    let memory = open_memory(job_address)?;
    let control = Control::open(&memory, size)?;
    let rank_slot = control.rank_slot(rank.index());
    let path = lineage::path_to(job_address.launcher).unwrap_or_default();
    let seen = rank_slot.progress();
    if descends_from_holder(rank_slot, &path) {
        return Ok(None);
    }
    let (holder, _) = rank_slot.holder();
    ensure!(
        matches!(seen.state, State::NotJoined | State::Finalised)
            && rank_slot.take(seen, std::process::id(), root_of(&path)),
        Other,
        "rank {} has already started an MPI program (process {holder}) that has not called MPI_Finalize; run a \
         rank's programs one after the other, or set FASTBOX_ALONE=1 to make this one a one-rank job",
        job_address.rank
    );
    abort::report_to(Control::open(&memory, size)?, rank.index());
    allow_copies_by(job_address.launcher.into());
    if path.len() > 1 {
        die_with_launcher(job_address);
    }
    let memory = if seen.programs == 0 {
        memory
    } else {
        rank_slot.expect_everyone();
        fresh_memory(job_address, seen.programs)?
    };
    Ok(Some(Job::on_one_host(
        rank,
        size,
        Some(job_address.appnum),
        control.cores(),
        memory,
        Starter::Own(control),
    )))
}

/// The control block for a process that aborts before it has joined, unless it is a rank's child.
pub(super) fn control_before_join(job_address: &JobAddress) -> Option<Control> {
    let _reserved = streams::reserve();
    let control = Control::open(&open_memory(job_address).ok()?, job_address.size as usize).ok()?;
    let path = lineage::path_to(job_address.launcher).unwrap_or_default();
    (!descends_from_holder(control.rank_slot(job_address.rank as usize), &path)).then_some(control)
}

fn root_of(path: &[u32]) -> u32 {
    path.last().copied().unwrap_or(0)
}

/// A descendant that was put in the background has been adopted by the launcher, so it has another root.
fn descends_from_holder(rank_slot: &RankSlot, path: &[u32]) -> bool {
    let (holder, root) = rank_slot.holder();
    rank_slot.progress().programs > 0
        && (root_of(path) != root || path.iter().skip(1).any(|&pid| pid == holder))
}

fn launcher_descriptor(job_address: &JobAddress, descriptor: RawFd) -> String {
    format!("/proc/{}/fd/{descriptor}", job_address.launcher)
}

/// The inherited descriptor or, where a parent has closed that, the launcher's own.
fn open_memory(job_address: &JobAddress) -> Result<File> {
    if descriptor::status(job_address.memory).is_some_and(|status| status.st_ino == job_address.inode) {
        // SAFETY: a descriptor with the job address's inode is the one that the launcher left for this library, so
        // nothing else owns it.
        unsafe {
            libc::fcntl(job_address.memory, libc::F_SETFD, libc::FD_CLOEXEC);
            return Ok(File::from_raw_fd(job_address.memory));
        }
    }
    let path = launcher_descriptor(job_address, job_address.memory);
    let reopen = || match std::fs::metadata(&path)?.ino() == job_address.inode {
        true => File::options().read(true).write(true).open(&path),
        false => Err(std::io::Error::other("it belongs to another job")),
    };
    reopen().map_err(|cause| {
        error!(
            Other,
            "cannot reach the job that mpiexec started: descriptor {} was closed, and {path} is no help \
             ({cause}); keep that descriptor open, or set FASTBOX_ALONE=1 to run as a one-rank job",
            job_address.memory
        )
    })
}

/// The launcher's memory has served an earlier program of each rank's script, so rank 0 makes more.
fn fresh_memory(job_address: &JobAddress, earlier_programs: u32) -> Result<File> {
    let name = format!("fastbox-{}-{}-{earlier_programs}", job_address.launcher, job_address.inode);
    if job_address.rank != 0 {
        return handout::fetch_when_offered(&name);
    }
    let memory = control::create_memory(job_address.size as usize)?;
    Handout::open(&name)?.serve(&memory, job_address.size as usize - 1)?;
    Ok(memory)
}

/// Has the kernel kill this process when the lifeline loses its writer. A rank behind a script needs
/// this when every process of the launcher is killed at once, leaving none to tidy up.
fn die_with_launcher(job_address: &JobAddress) {
    let path = launcher_descriptor(job_address, job_address.lifeline);
    let Ok(pipe) = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path) else { return };
    if !pipe.metadata().is_ok_and(|status| status.file_type().is_fifo()) {
        return;
    }
    // SAFETY: the calls take only numbers, and the descriptor is open.
    unsafe {
        libc::fcntl(pipe.as_raw_fd(), libc::F_SETOWN, libc::getpid());
        libc::fcntl(pipe.as_raw_fd(), F_SETSIG, libc::SIGKILL);
        libc::fcntl(pipe.into_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK | libc::O_ASYNC);
    }
}
