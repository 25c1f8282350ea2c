//! Joining a job of our own launcher: a few system calls, and no wait for any other rank.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

use super::control::{self, Control};
use super::handout::{self, Handout};
use super::job_address::Ticket;
use super::rank_slot::{Seat, State};
use super::{Job, Starter, abort, allow_copies_by, lineage};
use crate::group::Process;
use crate::sys::{descriptor, streams};
use crate::{Result, ensure, error};

/// Missing from the libc crate for most targets; the same on all that we build for.
const F_SETSIG: libc::c_int = 10;

/// Takes this rank's seat. `None` means that the process is a rank's child, and so a job of its own.
pub(super) fn join(ticket: &Ticket) -> Result<Option<Job>> {
    let (rank, size) = (Process(ticket.rank), ticket.size as usize);
    let memory = open_memory(ticket)?;
    let control = Control::open(&memory, size)?;
    let seat = control.seat(rank.index());
    let path = lineage::path_to(ticket.launcher).unwrap_or_default();
    let seen = seat.progress();
    if descends_from_holder(seat, &path) {
        return Ok(None);
    }
    let (holder, _) = seat.holder();
    ensure!(
        matches!(seen.state, State::NotJoined | State::Finalised)
            && seat.take(seen, std::process::id(), root_of(&path)),
        Other,
        "rank {} has already started an MPI program (process {holder}) that has not called MPI_Finalize; run a \
         rank's programs one after the other, or set FASTBOX_ALONE=1 to make this one a one-rank job",
        ticket.rank
    );
    abort::report_to(Control::open(&memory, size)?, rank.index());
    allow_copies_by(ticket.launcher.into());
    if path.len() > 1 {
        die_with_launcher(ticket);
    }
    let memory = if seen.programs == 0 {
        memory
    } else {
        seat.expect_everyone();
        fresh_memory(ticket, seen.programs)?
    };
    Ok(Some(Job::on_one_host(
        rank,
        size,
        Some(ticket.appnum),
        control.cores(),
        memory,
        Starter::Own(control),
    )))
}

/// The control block for a process that aborts before it has joined, unless it is a rank's child.
pub(super) fn control_before_join(ticket: &Ticket) -> Option<Control> {
    let _reserved = streams::reserve();
    let control = Control::open(&open_memory(ticket).ok()?, ticket.size as usize).ok()?;
    let path = lineage::path_to(ticket.launcher).unwrap_or_default();
    (!descends_from_holder(control.seat(ticket.rank as usize), &path)).then_some(control)
}

fn root_of(path: &[u32]) -> u32 {
    path.last().copied().unwrap_or(0)
}

/// A descendant that was put in the background has been adopted by the launcher, so it has another root.
fn descends_from_holder(seat: &Seat, path: &[u32]) -> bool {
    let (holder, root) = seat.holder();
    seat.progress().programs > 0 && (root_of(path) != root || path.iter().skip(1).any(|&pid| pid == holder))
}

fn launcher_descriptor(ticket: &Ticket, descriptor: RawFd) -> String {
    format!("/proc/{}/fd/{descriptor}", ticket.launcher)
}

/// The inherited descriptor or, where a parent has closed that, the launcher's own.
fn open_memory(ticket: &Ticket) -> Result<File> {
    if descriptor::status(ticket.memory).is_some_and(|status| status.st_ino == ticket.inode) {
        // SAFETY: a descriptor with the ticket's inode is the one that the launcher left for this library, so
        // nothing else owns it.
        unsafe {
            libc::fcntl(ticket.memory, libc::F_SETFD, libc::FD_CLOEXEC);
            return Ok(File::from_raw_fd(ticket.memory));
        }
    }
    let path = launcher_descriptor(ticket, ticket.memory);
    let reopen = || match std::fs::metadata(&path)?.ino() == ticket.inode {
        true => File::options().read(true).write(true).open(&path),
        false => Err(std::io::Error::other("it belongs to another job")),
    };
    reopen().map_err(|cause| {
        error!(
            Other,
            "cannot reach the job that mpiexec started: descriptor {} was closed, and {path} is no help \
             ({cause}); keep that descriptor open, or set FASTBOX_ALONE=1 to run as a one-rank job",
            ticket.memory
        )
    })
}

/// The launcher's memory has served an earlier program of each rank's script, so rank 0 makes more.
fn fresh_memory(ticket: &Ticket, earlier_programs: u32) -> Result<File> {
    let name = format!("fastbox-{}-{}-{earlier_programs}", ticket.launcher, ticket.inode);
    if ticket.rank != 0 {
        return handout::fetch_when_offered(&name);
    }
    let memory = control::create_memory(ticket.size as usize)?;
    Handout::open(&name)?.serve(&memory, ticket.size as usize - 1)?;
    Ok(memory)
}

/// Has the kernel kill this process when the lifeline loses its writer. A rank behind a script needs
/// this when every process of the launcher is killed at once, leaving none to tidy up.
fn die_with_launcher(ticket: &Ticket) {
    let path = launcher_descriptor(ticket, ticket.lifeline);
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
