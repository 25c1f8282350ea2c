//! Joining a job that another launcher started, through its process manager: PMI-1 or PMIx.

use std::collections::HashMap;
use std::env;
use std::fs::File;
use std::hash::Hash;
use std::os::fd::RawFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::control::{self, Control};
use super::memory_server::{self, MemoryServer};
use super::{Job, Starter, early_exit, number_in, pmi, pmix, this_host};
use crate::group::Process;
use crate::sys::{cores, descriptor, process, random};
use crate::{Result, ensure, error};

/// Set by a rank when it joins, so that its children know that the launcher's variables are not for them.
const JOINED: &str = "FASTBOX_JOINED";

const FOR_HYDRA: &str = "use Fastbox's mpiexec, or Hydra without -pmi-port";
const FOR_PALS: &str = "use mpiexec --pmi=pmix";

/// Variables in which launchers give the number of ranks, each with the cure if we cannot talk to it. Slurm's plugins
/// set the others' variables too, so it comes before those.
const RANK_COUNTS: [(&str, &str); 6] = [
    ("OMPI_COMM_WORLD_SIZE", "use Fastbox's mpiexec, or Open MPI 4 or later"),
    ("SLURM_STEP_NUM_TASKS", "use srun --mpi=pmi2 or srun --mpi=pmix"),
    ("PMI_SIZE", FOR_HYDRA),
    ("MV2_COMM_WORLD_SIZE", "use Fastbox's mpiexec, or Hydra"),
    ("PALS_LOCAL_SIZE", FOR_PALS),
    ("JSM_NAMESPACE_SIZE", "use a launcher that offers PMIx"),
];

/// What both protocols offer.
pub(super) trait Manager: Send {
    fn identity(&mut self) -> Result<Identity>;
    /// A label for each rank, equal for ranks on one host, if the launcher tells.
    fn placement(&mut self, size: usize) -> Result<Option<Vec<u32>>>;
    fn put(&mut self, key: &str, value: &[u8]) -> Result;
    fn fence(&mut self) -> Result;
    fn get(&mut self, owner: Process, key: &str) -> Result<Vec<u8>>;
    /// Says whether the rank, though still connected, may end without failing the job.
    fn set_idle(&mut self, _is_idle: bool) {}
    fn finish(&mut self);
    fn abort(&mut self, status: u8);
}

pub(super) struct Identity {
    pub rank: Process,
    pub size: usize,
    pub appnum: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) enum Protocol {
    Pmi(RawFd),
    Pmix,
}

static MANAGER: Mutex<Option<Box<dyn Manager>>> = Mutex::new(None);

fn manager() -> MutexGuard<'static, Option<Box<dyn Manager>>> {
    MANAGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the environment names a process manager, other than by our launcher's own `PMI_FD`.
pub(super) fn is_offered(pmi_socket: RawFd) -> bool {
    env::var_os("PMIX_NAMESPACE").is_some() || number_in::<RawFd>("PMI_FD").is_some_and(|fd| fd != pmi_socket)
}

/// Names the launcher's job, as far as its variables do.
fn job_name() -> String {
    env::var("PMIX_NAMESPACE").unwrap_or_else(|_| "pmi".into())
}

/// The protocol to use, or `None` for a one-rank job.
pub(super) fn detect() -> Result<Option<Protocol>> {
    let socket = number_in::<RawFd>("PMI_FD");
    if let Some(socket) = socket.filter(|&socket| descriptor::is_inherited_socket(socket)) {
        return Ok(Some(Protocol::Pmi(socket)));
    }
    if env::var(JOINED).is_ok_and(|name| name == job_name()) {
        return Ok(None);
    }
    if env::var_os("PMIX_NAMESPACE").is_some() {
        return Ok(Some(Protocol::Pmix));
    }
    let refuse = |evidence: &str, cure: &str| {
        Err(error!(
            Other,
            "cannot talk to the launcher that started this process ({evidence}); {cure}, or set \
             FASTBOX_ALONE=1 to run as a one-rank job"
        ))
    };
    if env::var_os("PMI_PORT").is_some() {
        return refuse("it offers PMI on a port", FOR_HYDRA);
    }
    // PALS counts only this host's ranks, unless its PMI gives the total. Slurm's cray_shasta plugin imitates it.
    let is_pals =
        ["PALS_RANKID", "PALS_APID", "PALS_LOCAL_SIZE"].iter().any(|name| env::var_os(name).is_some());
    if is_pals && env::var_os("SLURM_STEP_NUM_TASKS").is_none() && number_in::<u32>("PMI_SIZE") != Some(1) {
        return refuse("it is PALS, and offers neither PMI-1 nor PMIx", FOR_PALS);
    }
    for (variable, cure) in RANK_COUNTS {
        match (number_in::<u32>(variable), socket) {
            (Some(2..), Some(socket)) => {
                return refuse(&format!("PMI_FD is {socket}, which is closed"), "keep that descriptor open");
            }
            (Some(ranks @ 2..), None) => {
                return refuse(&format!("{variable} is {ranks}, but it offers neither PMI-1 nor PMIx"), cure);
            }
            _ => {}
        }
    }
    Ok(None)
}

pub(super) fn connect(protocol: Protocol) -> Result {
    let mut manager = manager();
    if manager.is_none() {
        *manager = Some(match protocol {
            Protocol::Pmi(socket) => Box::new(pmi::Client::connect(socket)?),
            Protocol::Pmix => Box::new(pmix::Client::connect()?),
        });
    }
    Ok(())
}

pub(super) fn with<T>(action: impl FnOnce(&mut dyn Manager) -> Result<T>) -> Result<T> {
    let mut manager = manager();
    action(manager.as_deref_mut().ok_or_else(|| error!(Intern, "this job has no process manager"))?)
}

pub(super) fn finish(protocol: Protocol, is_final: bool) {
    early_exit::set_active(false);
    // PMI-1 cannot connect twice, so between sessions it stays connected, until the process exits.
    if is_final || matches!(protocol, Protocol::Pmix) {
        disconnect();
    } else {
        set_idle(true);
    }
}

fn set_idle(is_idle: bool) {
    if let Some(manager) = manager().as_mut() {
        manager.set_idle(is_idle);
    }
}

pub(super) fn resume(protocol: Protocol) {
    early_exit::set_active(true);
    set_idle(false);
    if matches!(protocol, Protocol::Pmix) {
        // Without a connection, the exit status alone has to tell the launcher.
        drop(connect(protocol));
    }
}

pub(super) fn disconnect() {
    // At exit, the holder of the lock may be the code that a signal has interrupted.
    if let Some(mut manager) = MANAGER.try_lock().ok().and_then(|mut manager| manager.take()) {
        manager.finish();
    }
}

pub(super) fn abort(status: u8) {
    // The thread that holds the lock may be the one that aborts.
    if let Ok(Some(manager)) = MANAGER.try_lock().as_deref_mut() {
        manager.abort(status);
    }
}

fn set_variable(name: &str, value: &str) {
    // SAFETY: C's `getenv` in another thread could race with this, as with the `setenv` calls that libpmix
    // and other MPIs make during MPI_Init; programs that run under these launchers have to allow for them.
    unsafe { env::set_var(name, value) };
}

/// Sets a variable that the user has not. Only for the start of a job under another launcher.
pub fn set_default(name: &str, value: &str) {
    if env::var_os(name).is_none_or(|given| given.is_empty()) {
        set_variable(name, value);
    }
}

pub(super) fn join(protocol: Protocol) -> Result<Job> {
    set_variable(JOINED, &job_name());
    connect(protocol)?;
    with(|manager| {
        let Identity { rank, size, appnum } = manager.identity()?;
        ensure!(rank.index() < size, Other, "the launcher calls this process rank {} of {size}", rank.0);
        early_exit::watch(rank);
        let hosts = match manager.placement(size)? {
            Some(labels) => numbered(labels),
            None => numbered(exchange_host_names(manager, size)?),
        };
        let is_here = |process: &Process| hosts[process.index()] == hosts[rank.index()];
        let neighbours = Vec::from_iter((0..size as u32).map(Process).filter(is_here));
        let (memory, cores) = share_memory(manager, rank, &neighbours)?;
        let host_count = hosts.iter().max().map_or(0, |&last| last as usize + 1);
        if neighbours.len() > 1 {
            // The ranks' common ancestor is unknown. The kernel still admits only the same user.
            process::allow_copies_by(None);
        }
        let starter = Starter::Manager(protocol);
        Ok(Job { rank, appnum, hosts, host_count, neighbours, cores, memory, starter })
    })
}

/// Replaces labels by numbers, in the order of first appearance.
pub(super) fn numbered<T: Hash + Eq>(labels: Vec<T>) -> Vec<u32> {
    let mut numbers = HashMap::new();
    let number = |label| {
        let next = numbers.len() as u32;
        *numbers.entry(label).or_insert(next)
    };
    labels.into_iter().map(number).collect()
}

fn get_text(manager: &mut dyn Manager, owner: Process, key: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&manager.get(owner, key)?).into_owned())
}

fn exchange_host_names(manager: &mut dyn Manager, size: usize) -> Result<Vec<Vec<u8>>> {
    manager.put("uname", this_host().as_bytes())?;
    manager.fence()?;
    (0..size as u32).map(|rank| manager.get(Process(rank), "uname")).collect()
}

/// Each host's first rank makes the memory. Returns the file and the cores.
fn share_memory(manager: &mut dyn Manager, rank: Process, neighbours: &[Process]) -> Result<(File, usize)> {
    let (memory, control);
    if rank == neighbours[0] {
        memory = control::create_memory(neighbours.len())?;
        control = Control::create(&memory, neighbours.len())?;
        let name = format!("fastbox-{:016x}", random::word());
        let server = MemoryServer::open(&name)?;
        manager.put("socket", name.as_bytes())?;
        manager.fence()?;
        server.serve(&memory, neighbours.len() - 1)?;
    } else {
        manager.fence()?;
        memory = memory_server::fetch(&get_text(manager, neighbours[0], "socket")?)?;
        control = Control::open(&memory, neighbours.len())?;
    }
    control.add_cpus(&cores::allowed());
    manager.fence()?;
    Ok((memory, control.cores()))
}
