//! Spawning. The root runs this install's `mpiexec` as its child, and that runs the new job like any other. The
//! children's rank 0 then connects to a port of the root's.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::time::Duration;

use super::PortName;
use super::channel::wait_for;
use super::port::{self, Port};
use super::request::{Program, REPORT_DESCRIPTOR, SpawnRequest};
use crate::boot;
use crate::boot::rank_slot::ParentLink;
use crate::coll::LEADER;
use crate::comm::{Bridge, Comm};
use crate::progress::Engine;
use crate::sys::{install, lock, poll, process, streams};
use crate::{Error, Result, error};

/// For the children: the root's rank, a comma, and its port's name.
pub const PARENT_VARIABLE: &str = "FASTBOX_PARENT";

/// How long a launcher may take to end its job and say why.
const REPORT_LIMIT: Duration = Duration::from_secs(15);

/// The launchers that this process has started and not yet collected.
#[derive(Default)]
pub struct Launchers(RefCell<Vec<u32>>);

impl Launchers {
    pub fn collect_ended(&self) {
        self.0.borrow_mut().retain(|&pid| !process::reap_child(pid));
    }

    /// Collective over `comm`. Only `root` passes programs.
    pub fn spawn(&self, comm: &Comm, root: usize, programs: Option<Result<Vec<Program>>>) -> Result<Comm> {
        let engine = comm.engine();
        self.collect_ended();
        let started = programs.map(|programs| self.start(comm, programs?));
        let bridge = started.as_ref().map(|started| {
            let (port, report) = started.as_ref().map_err(Error::clone)?;
            let client = port
                .next_client(Some(report.as_fd()), None)
                .map_err(|error| explain(engine, report, &error))?;
            Ok(Box::new(ToChildren { engine, client, report }) as _)
        });
        port::meet(comm, root, bridge)
    }

    fn start(&self, comm: &Comm, programs: Vec<Program>) -> Result<(Port, PipeReader)> {
        let _reserved = streams::reserve();
        let launcher = install::launcher()
            .ok_or_else(|| error!(Spawn, "there is no bin/mpiexec in this library's install"))?;
        let (engine, job) = (comm.engine(), comm.engine().host.job);
        // This job is to count as the older one.
        engine.host.job_name()?;
        // A host's name may yet turn out to be this one's, which needs no network.
        let is_elsewhere =
            |hosts: &OsString| !["", "localhost", &boot::this_host()].iter().any(|here| hosts == here);
        let may_be_remote =
            programs.iter().any(|program| !program.host_file.is_empty() || is_elsewhere(&program.hosts));
        let port = Port::open(engine, may_be_remote).or_else(|_| Port::open(engine, false))?;
        // A launcher may have bound this rank to one core, which is no limit for the children.
        let cpus_of =
            if job.is_launched() { std::os::unix::process::parent_id() } else { std::process::id() };
        let words =
            SpawnRequest { port: format!("{},{}", comm.rank(), port.name), cpus_of, programs }.to_words();
        let failed = |cause| error!(Spawn, "cannot run {}: {cause}", launcher.display());
        let (report, writer) = std::io::pipe().map_err(failed)?;
        let pid = process::start(&launcher, &words, (writer.as_fd(), REPORT_DESCRIPTOR)).map_err(failed)?;
        self.0.borrow_mut().push(pid);
        Ok((port, report))
    }
}

/// What the launcher says about children that did not come, or else `error`.
fn explain(engine: &Engine, mut report: &PipeReader, error: &Error) -> Error {
    let (source, mut text) = ([report.as_fd()], Vec::new());
    let has_spoken = || poll::readable(source, Some(Duration::ZERO))[0].then_some(());
    if wait_for(engine, &source, Some(std::time::Instant::now() + REPORT_LIMIT), has_spoken).is_some() {
        _ = lock::unlocked(|| report.read_to_end(&mut text));
    }
    match String::from_utf8_lossy(&text).trim() {
        "" => error!(Spawn, "the children did not connect: {error}"),
        cause => error!(Spawn, "{cause}"),
    }
}

struct ToChildren<'a> {
    engine: &'static Engine,
    client: Box<dyn Bridge>,
    report: &'a PipeReader,
}

impl Bridge for ToChildren<'_> {
    fn exchange(&mut self, ours: &[u64]) -> Result<Vec<u64>> {
        self.client.exchange(ours).map_err(|error| explain(self.engine, self.report, &error))
    }
}

/// Collective over `world`: the intercommunicator to the processes that spawned this job, if any did.
pub fn find_parent(world: &Comm) -> Result<Option<Comm>> {
    let (engine, job) = (world.engine(), world.engine().host.job);
    // A program that a rank runs, or that follows it in a script, inherits the variable too.
    let is_spawned = job.is_launched() && job.own_slot().is_none_or(|slot| slot.progress().programs == 1);
    let Some(text) = std::env::var(PARENT_VARIABLE).ok().filter(|_| is_spawned) else { return Ok(None) };
    let (root, port) = text.split_once(',').unwrap_or_default();
    let parent = port::connect(world, LEADER, (world.rank() == LEADER).then(|| PortName::parse(port)), None);
    let parent =
        parent.map_err(|error| error!(Spawn, "cannot reach the process that spawned this job: {error}"))?;
    engine.host.foreign.parent.set(root.parse().ok().and_then(|root| parent.peers.iter().nth(root)));
    job.own_slot().inspect(|slot| slot.set_parent_link(ParentLink::Connected));
    Ok(Some(parent))
}
