//! What a rank records for `--stats`, `--report` and `--trace`. `mpiexec` does all analysis and writing.
//!
//! ```text
//!  rank ── tap ── recorder ── spool, a memory file ──┐
//!  rank ── tap ── recorder ── spool ─────────────────┴── collector, one for each host ── text, page, timeline
//! ```
//!
//! A spool is up to date after every timed call, and the collector holds it, so it outlasts a rank that is killed.
//! Calls, times and bytes are counted exactly, but for the times of a polling loop (`polling.rs`). Who waits for whom is
//! sampled: all ranks note what they were doing at the same instants, which are multiples of one interval, and the
//! collector compares their notes.

mod clocks;
pub mod collector;
pub mod layout;
mod options;
mod polling;
mod recorder;
mod sampler;
mod spool;
mod tracer;

use std::cell::RefCell;

pub use options::{Options, REPORT, TRACE};

use crate::Result;
use crate::comm::Comm;
use crate::sys::{lock, stdio, tap};
use collector::Connection;
use recorder::Recorder;
use spool::Spool;

pub(crate) struct Profile {
    recorder: &'static RefCell<Recorder>,
    spool: &'static Spool,
    collector: Connection,
}

impl Profile {
    /// `None` if no setting asks for one. Across hosts, this is collective.
    pub fn begin(everyone: &Comm) -> Result<Option<Self>> {
        let options = Options::from_settings()?;
        if !options.is_any() {
            return Ok(None);
        }
        let (engine, job) = (everyone.engine(), everyone.engine().host.job);
        if everyone.rank() == 0 {
            options.check_paths()?;
        }
        let agreed = clocks::agree(everyone);
        let start = || {
            let spool: &Spool = Box::leak(Box::new(Spool::new(job, &options)?));
            std::io::Result::Ok((spool, Connection::open(job, &options, agreed.job_name, &spool.file)?))
        };
        match start() {
            Ok((spool, collector)) => {
                let recorder = &*Box::leak(Box::new(RefCell::new(Recorder::new(spool, agreed.offset))));
                tap::install(recorder);
                engine.p2p().tap_sends();
                Ok(Some(Self { recorder, spool, collector }))
            }
            Err(cause) => Err(crate::error!(Other, "cannot record statistics or a trace: {cause}")),
        }
    }

    /// Collective. Rank 0 returns once everything is written.
    pub fn report(&self, everyone: &Comm) {
        let (engine, job) = (everyone.engine(), everyone.engine().host.job);
        engine.block_on(everyone.final_coll_op().barrier());
        self.recorder.borrow_mut().stop();
        let mut lists = vec![Vec::new(); everyone.size()];
        if job.host_of(job.rank) != 0 {
            lists[0] = layout::read(&self.spool.file).unwrap_or_default();
        }
        let records = engine.block_on(everyone.final_coll_op().alltoall_lists(lists));
        if everyone.rank() == 0
            && let Err(cause) = lock::unlocked(|| self.collector.finish(&records))
        {
            stdio::print_error(&format!(
                "Fastbox MPI: the process that writes the statistics has failed: {cause}"
            ));
        }
    }

    /// The last session, or the world model, has ended in good order.
    pub fn note_end(&self) {
        self.spool.header().has_left().set(1);
    }
}
