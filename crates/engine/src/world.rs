//! Joining the job, and leaving it in good order.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::boot::{self, Job};
use crate::coll::{Team, Tuning};
use crate::comm::{Comm, SELF_CONTEXT, WORLD_CONTEXT};
use crate::diag::{self, HangMonitor, Program, profile::Profile};
use crate::dynamic::Launchers;
use crate::group::Group;
use crate::p2p::P2p;
use crate::progress::Engine;
use crate::rma::RmaService;
use crate::sys::{settings, streams};
use crate::transport::{Host, Network, Transport};
use crate::{Result, ensure};

/// This process's part in its job. It lasts until the process ends, as sessions may start at any time.
pub struct World {
    pub job: &'static Job,
    pub engine: &'static Engine,
    /// All processes of the job.
    pub everyone: Comm,
    pub alone: Comm,
    pub windows: &'static RmaService,
    pub hangs: &'static HangMonitor,
    pub universe_size: u32,
    pub launchers: Launchers,
    profile: Option<Profile>,
}

impl World {
    pub fn join(program: Program) -> Result<Self> {
        static JOINED: AtomicBool = AtomicBool::new(false);
        ensure!(!JOINED.swap(true, Relaxed), Other, "an earlier attempt to start MPI failed");
        let _reserved = streams::reserve();
        let job: &Job = Box::leak(Box::new(boot::join()?));
        let host: &Host = Box::leak(Box::new(Host::attach(job)?));
        let tuning = Tuning::from_settings(host, diag::check_collective)?;
        // SAFETY: `JOINED` lets a process get here once.
        let transport = unsafe { Transport::open(job, host) }?;
        let p2p = P2p::new(transport, host, job.size())?;
        let hangs: &HangMonitor = Box::leak(Box::new(HangMonitor::new(host, p2p.network(), program)?));
        let engine = Box::leak(Box::new(Engine::new(host, p2p, job.control()?, hangs)));

        let comm = |group, rank, context| Comm::of(Team::new(engine, tuning, Rc::new(group), rank, context));
        let everyone = comm(Group::range(0, job.size() as u32), job.rank.index(), WORLD_CONTEXT);
        let alone = comm(Group::range(job.rank.0, 1), 0, SELF_CONTEXT);
        let profile = Profile::begin(&everyone)?;
        let windows = Box::leak(Box::new(RmaService::new(engine)?));
        let universe_size = match settings::UNIVERSE_SIZE.get_or_from("MPIEXEC_UNIVERSE_SIZE")? {
            0 => job.size().max(job.cores) as u32,
            chosen => chosen as u32,
        };
        Ok(Self {
            job,
            engine,
            everyone,
            alone,
            windows,
            hangs,
            universe_size,
            launchers: Launchers::default(),
            profile,
        })
    }

    /// Collective. Ranks serve each other's transfers until all have come this far.
    pub fn meet_to_finish(&self) {
        self.profile.iter().for_each(|profile| profile.report(&self.everyone));
        self.engine.wait_until(&mut || !self.engine.p2p().is_moving_data());
        self.engine.block_on(self.everyone.final_coll_op().barrier());
        self.engine.meet_connected();
        while self.engine.progress() {}
    }

    /// Without a final barrier, a rank must stay until its freed sends have been received.
    pub fn finish_sends(&self) {
        self.engine.wait_until(&mut || !self.engine.p2p().has_active_transfers());
        // Another session may follow. If an address is missing, the first send to it says so.
        self.engine.p2p().network().map(Network::look_up_everyone);
    }

    /// Sees everything off to the other hosts, and tells the launcher that this process may now exit.
    pub fn leave(&self, is_final: bool) {
        self.profile.iter().for_each(Profile::note_end);
        self.windows.stop();
        self.engine.leave_connected();
        self.launchers.collect_ended();
        self.engine.wait_until(&mut || self.engine.p2p().network().is_none_or(Network::part));
        self.engine.p2p().shrink();
        if is_final {
            self.hangs.stop();
        }
        self.job.finish(is_final);
    }
}
