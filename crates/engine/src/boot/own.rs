//! Joining a job of our own launcher: a few system calls, and no wait for any other rank.

use std::fs::File;

use super::control::{self, Control};
use super::job_address::{self, JobAddress};
use super::memory_server::{self, MemoryServer};
use super::rank_slot::{RankSlot, State};
use super::{FileAddress, Job, Starter, abort};
use crate::group::Process;
use crate::sys::{descriptor, process, procfs, stdio, streams};
use crate::{Result, ensure, error};

/// Takes this rank's slot in the control block. `None` means that the process is a rank's child, and so a job of its
/// own.
pub(super) fn join(job_address: &JobAddress) -> Result<Option<Job>> {
    let (rank, size) = (Process(job_address.rank), job_address.size as usize);
    let memory = open_memory(job_address)?;
    let control = Control::open(&memory, size)?;
    let rank_slot = control.rank_slot(rank.index());
    let path = procfs::path_to(job_address.launcher).unwrap_or_default();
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
    process::allow_copies_by(Some(job_address.launcher));
    if path.len() > 1 {
        // A rank behind a script needs this when every process of the launcher is killed at once.
        process::die_with_writer_of(&procfs::descriptor_path(job_address.launcher, job_address.exit_pipe));
    }
    let memory = if seen.programs == 0 {
        memory
    } else {
        rank_slot.expect_everyone();
        fresh_memory(job_address, seen.programs)?
    };
    let job = Job::on_one_host(rank, size, control.cores(), memory, Starter::Own(control));
    Ok(Some(Job { appnum: Some(job_address.appnum), ..job }))
}

/// The control block for a process that aborts before it has joined, unless it is a rank's child.
pub(super) fn control_before_join(job_address: &JobAddress) -> Option<Control> {
    let _reserved = streams::reserve();
    let control = Control::open(&open_memory(job_address).ok()?, job_address.size as usize).ok()?;
    let path = procfs::path_to(job_address.launcher).unwrap_or_default();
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

/// The inherited descriptor or, where a parent has closed that, the launcher's own.
fn open_memory(job_address: &JobAddress) -> Result<File> {
    if descriptor::inode(job_address.memory) == Some(job_address.inode) {
        // SAFETY: a descriptor with the job address's inode is the one that the launcher left for this library, so
        // nothing else owns it.
        return Ok(unsafe { descriptor::adopt(job_address.memory) }.into());
    }
    let file =
        FileAddress { pid: job_address.launcher, descriptor: job_address.memory, inode: job_address.inode };
    let path = file.path();
    file.open().map_err(|cause| {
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
        return memory_server::fetch_when_offered(&name);
    }
    let memory = control::create_memory(job_address.size as usize)?;
    MemoryServer::open(&name)?.serve(&memory, job_address.size as usize - 1)?;
    Ok(memory)
}

/// A rank's stdout is a pipe, which C would buffer fully and so lose in a crash. Changing that as the library loads
/// leaves the last word to the program.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = buffer_by_line;

extern "C" fn buffer_by_line() {
    if std::env::var_os(job_address::VARIABLE).is_some() {
        stdio::buffer_by_line();
    }
}
