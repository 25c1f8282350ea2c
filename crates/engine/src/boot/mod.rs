//! Start-up: a process learns its place in the job, and gets the memory that its host's ranks share.
//!
//! It was started by our own launcher, by one that speaks PMI-1 or PMIx, or by none. A process that
//! was meant to be one rank of many never becomes a one-rank job in silence.

mod abort;
pub mod control;
mod early_exit;
mod file_address;
pub mod job_address;
mod managed;
mod memory_server;
mod own;
pub mod pmi;
mod pmix;
pub mod rank_slot;
pub mod wait_record;

use std::fs::File;

pub use abort::{abort, abort_with, before_abort};
pub use control::control_bytes;
pub use early_exit::at_exit;
pub use file_address::FileAddress;
pub use managed::set_default;

use crate::group::Process;
use crate::sys::{cores, hash, network, process, procfs, streams};
use crate::{Result, error};
use control::Control;
use rank_slot::State;

enum Starter {
    Nobody,
    Own(Control),
    Manager(managed::Protocol),
}

/// This process's view of its job.
pub struct Job {
    pub rank: Process,
    /// Which of the launcher's programs (`a : b`) this rank runs.
    pub appnum: Option<u32>,
    /// Which host each rank runs on. Hosts are numbered in the order of their lowest ranks.
    hosts: Vec<u32>,
    host_count: usize,
    /// The ranks on this host, ascending, this one included.
    pub neighbours: Vec<Process>,
    /// The cores that this host's ranks may use together; the same number on all of them.
    pub cores: usize,
    /// The file that this host's ranks share. Past [`control_bytes`] it starts as zeros and may only grow.
    pub memory: File,
    starter: Starter,
}

/// Joins the job that this process was started for. Call it once.
pub fn join() -> Result<Job> {
    let job = match Origin::detect()? {
        Origin::Own(job_address) => own::join(&job_address)?,
        Origin::Manager(protocol) => Some(managed::join(protocol)?),
        Origin::Alone => None,
    };
    abort::note_joined();
    job.map_or_else(Job::alone, Ok)
}

/// What the environment says about who started this process.
enum Origin {
    Own(job_address::JobAddress),
    Manager(managed::Protocol),
    Alone,
}

impl Origin {
    fn detect() -> Result<Self> {
        if number_in::<u32>("FASTBOX_ALONE") == Some(1) {
            return Ok(Self::Alone);
        }
        // Our launcher clears the variables of those above it, so any that are set come from below it.
        match job_address::JobAddress::from_environment()? {
            Some(job_address) if !managed::is_offered(job_address.pmi_socket) => Ok(Self::Own(job_address)),
            _ => Ok(managed::detect()?.map_or(Self::Alone, Self::Manager)),
        }
    }
}

impl Job {
    fn alone() -> Result<Self> {
        let memory = control::create_memory(1)?;
        Ok(Self::on_one_host(Process(0), 1, cores::usable(&cores::allowed()), memory, Starter::Nobody))
    }

    fn on_one_host(rank: Process, size: usize, cores: usize, memory: File, starter: Starter) -> Self {
        let hosts = vec![0; size];
        let neighbours = (0..size as u32).map(Process).collect();
        Self { rank, appnum: None, hosts, host_count: 1, neighbours, cores, memory, starter }
    }

    pub fn size(&self) -> usize {
        self.hosts.len()
    }

    pub fn host_of(&self, process: Process) -> u32 {
        self.hosts[process.index()]
    }

    /// Whether another launcher than ours has started it.
    pub fn is_managed(&self) -> bool {
        matches!(self.starter, Starter::Manager(_))
    }

    pub fn host_count(&self) -> usize {
        self.host_count
    }

    /// The control block that the launcher, if it is ours, and this host's ranks share. Call it once.
    pub fn control(&'static self) -> Result<&'static Control> {
        match &self.starter {
            Starter::Own(control) => Ok(control),
            _ => Ok(Box::leak(Box::new(Control::map(&self.memory, self.neighbours.len())?))),
        }
    }

    /// Publishes a value, which others can get after the next fence. A key is a word, used once.
    pub fn put(&self, key: &str, value: &[u8]) -> Result {
        managed::with(|manager| manager.put(key, value))
    }

    /// Waits until every rank of the job has called it.
    pub fn fence(&self) -> Result {
        managed::with(|manager| manager.fence())
    }

    pub fn get(&self, owner: Process, key: &str) -> Result<Vec<u8>> {
        managed::with(|manager| manager.get(owner, key))
    }

    /// Is the same for processes of any jobs that can share memory.
    pub fn host_key(&self) -> u64 {
        let _reserved = streams::reserve();
        hash::stable(format!("{} {} {}", this_host(), procfs::namespaces(), process::user()).as_bytes())
    }

    /// A random name on which the hosts of a job agree. `None` if it has only one.
    pub fn name_across_hosts(&self) -> Result<Option<u64>> {
        (self.host_count() > 1).then(|| Ok(hash::stable(&self.get(Process(0), "socket")?))).transpose()
    }

    /// This rank's slot, under our own launcher.
    pub fn own_slot(&self) -> Option<&rank_slot::RankSlot> {
        let Starter::Own(control) = &self.starter else { return None };
        Some(control.rank_slot(self.rank.index()))
    }

    pub fn is_launched(&self) -> bool {
        !matches!(self.starter, Starter::Nobody)
    }

    /// Tells the launcher that the job fails if a rank exits without joining it.
    pub fn expect_everyone(&self) {
        if let Starter::Own(control) = &self.starter {
            control.rank_slot(self.rank.index()).expect_everyone();
        }
    }

    /// Tells the launcher that this rank has finalised in good order. `is_final` says that `MPI_Finalize` has been
    /// called, after which few programs start again.
    pub fn finish(&self, is_final: bool) {
        match &self.starter {
            Starter::Nobody => {}
            Starter::Own(control) => control.rank_slot(self.rank.index()).enter(State::Finalised),
            Starter::Manager(protocol) => managed::finish(*protocol, is_final),
        }
    }

    /// Undoes [`Self::finish`], so that this rank's failure ends the job again.
    pub fn resume(&self) {
        match &self.starter {
            Starter::Nobody => {}
            Starter::Own(control) => control.rank_slot(self.rank.index()).enter(State::Running),
            Starter::Manager(protocol) => managed::resume(*protocol),
        }
    }
}

/// This machine's name as the kernel has it, with no look-up.
pub fn this_host() -> String {
    network::host_name().to_string_lossy().into_owned()
}

fn number_in<T: std::str::FromStr>(variable: &str) -> Option<T> {
    std::env::var(variable).ok()?.parse().ok()
}

/// Turns a system call's failure into an error that says what could not be done.
fn cannot(action: &str) -> impl Fn(std::io::Error) -> crate::Error {
    move |cause| match cause.raw_os_error() {
        Some(crate::sys::errno::ENOMEM) => error!(NoMem, "cannot {action}: out of memory"),
        _ => error!(Other, "cannot {action}: {cause}"),
    }
}
