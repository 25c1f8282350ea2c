//! Initialisation and finalisation in the world model.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use fastbox_engine::diag::{crash, exception};
use fastbox_engine::sys::{lock, settings, threads};
use fastbox_engine::world::World;
use once_cell::sync::OnceCell;

use super::diag::check;
use super::prelude::*;
use super::state::Phase;

/// The names of the thread levels, from lowest to highest.
pub const THREAD_LEVELS: [(&str, i32); 4] = [
    ("MPI_THREAD_SINGLE", abi::MPI_THREAD_SINGLE),
    ("MPI_THREAD_FUNNELED", abi::MPI_THREAD_FUNNELED),
    ("MPI_THREAD_SERIALIZED", abi::MPI_THREAD_SERIALIZED),
    ("MPI_THREAD_MULTIPLE", abi::MPI_THREAD_MULTIPLE),
];

/// The lowest level that is at least `required`, or else the highest.
pub(super) fn thread_level(required: i32) -> (&'static str, i32) {
    let highest = THREAD_LEVELS[THREAD_LEVELS.len() - 1];
    THREAD_LEVELS.into_iter().find(|&(_, level)| level >= required).unwrap_or(highest)
}

/// What any thread may ask at any time, without the lock.
struct Started {
    level: i32,
    main_thread: usize,
    rank_and_size: (i32, i32),
}

static STARTED: OnceCell<Started> = OnceCell::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);

/// In `MPI_COMM_WORLD`, while that exists.
#[inline(always)]
pub(super) fn world_rank_and_size() -> Option<(i32, i32)> {
    STARTED.get().filter(|_| !FINALIZED.load(Acquire)).map(|started| started.rank_and_size)
}

/// Whether the world model lets several threads communicate at once.
pub(super) fn is_multithreaded() -> bool {
    STARTED.get().is_some_and(|started| started.level == abi::MPI_THREAD_MULTIPLE)
}

/// The world model's thread level, and whether the caller is its main thread.
pub(super) fn granted_level() -> Option<(i32, bool)> {
    let started = STARTED.get().filter(|_| !FINALIZED.load(Acquire));
    started.map(|started| (started.level, started.main_thread == threads::own_address()))
}

impl Mpi {
    /// Counts one more user of the engine, the world model or a session. The first ever joins the job.
    pub(super) fn open(&self) -> Result<&World> {
        if self.joined.get().is_none() {
            let world = World::join(super::diag::PROGRAM)?;
            crash::watch(world.job)?;
            self.process.set(world.job.rank);
            self.define_environment(&world);
            fastbox_engine::boot::at_exit(super::diag::note_exit);
            self.joined.get_or_init(|| world);
            check::start(self)?;
            lock::favour_this_thread();
        } else if self.users.get() == 0 {
            self.world().job.resume();
        }
        self.users.update(|users| users + 1);
        self.phase.set(Phase::Running);
        exception::watch(self.world().job);
        Ok(self.world())
    }

    pub(super) fn close(&self) {
        self.users.update(|users| users - 1);
        if self.users.get() == 0 {
            self.phase.set(Phase::Finalized);
            self.processes.close(self);
            self.world().leave(FINALIZED.load(Acquire));
        }
    }

    fn define_environment(&self, world: &World) {
        let job = world.job;
        let define = |key, value| self.keyvals.environment.define(key, Value::Int(value));
        define(abi::MPI_TAG_UB, i32::MAX);
        define(abi::MPI_HOST, abi::MPI_PROC_NULL);
        define(abi::MPI_IO, abi::MPI_ANY_SOURCE);
        define(abi::MPI_WTIME_IS_GLOBAL, (job.host_count() == 1).into());
        define(abi::MPI_UNIVERSE_SIZE, world.universe_size as i32);
        job.appnum.into_iter().for_each(|number| define(abi::MPI_APPNUM, number as i32));
    }
}

fn initialize(mpi: &Mpi, required: i32) -> Result<i32> {
    ensure!(
        !FINALIZED.load(Acquire),
        Other,
        "called after MPI_Finalize; MPI can start only once in a process"
    );
    ensure!(STARTED.get().is_none(), Other, "MPI is already initialized");
    let (level_name, level) = thread_level(required);
    let errhandler = settings::INITIAL_ERRHANDLER.get()?;
    let world = mpi.open()?;
    world.job.expect_everyone();
    for (comm, id, name) in [
        (&world.everyone, abi::MPI_COMM_WORLD, "MPI_COMM_WORLD"),
        (&world.alone, abi::MPI_COMM_SELF, "MPI_COMM_SELF"),
    ] {
        CommObject::new(comm.clone(), Errhandler::initial(mpi), None)
            .install(mpi, id)
            .name
            .set(name.as_bytes());
    }
    mpi.infos.with(abi::MPI_INFO_ENV, |environment| {
        environment.set("maxprocs", world.job.size().to_string());
        environment.set("thread_level", level_name);
        if errhandler != settings::INITIAL_ERRHANDLER.default {
            environment.set("mpi_initial_errhandler", settings::INITIAL_ERRHANDLER.show(errhandler));
        }
    });
    super::process::spawn::connect_to_parent(mpi)?;
    let rank_and_size = (world.job.rank.0 as i32, world.job.size() as i32);
    STARTED.get_or_init(|| Started { level, rank_and_size, main_thread: threads::own_address() });
    Ok(level)
}

pub fn MPI_Init(mpi: AlwaysAvailable, _argc: Option<InOut<Int>>, _argv: Argvs) -> Result {
    initialize(mpi, abi::MPI_THREAD_SINGLE).map(drop)
}

pub fn MPI_Init_thread(
    mpi: AlwaysAvailable,
    _argc: Option<InOut<Int>>,
    _argv: Argvs,
    required: Int,
    provided: Out<Int>,
) -> Result {
    provided.set(initialize(mpi, required.get())?);
    Ok(())
}

pub fn MPI_Finalize(mpi: &Mpi) -> Result {
    ensure!(
        STARTED.get().is_some() && !FINALIZED.load(Acquire),
        Other,
        "MPI_Init was not called, or MPI_Finalize already was"
    );
    exception::abort_if_uncaught();
    let predefined = [abi::MPI_COMM_SELF, abi::MPI_COMM_WORLD];
    let deleted = predefined.map(|id| mpi.comms.get(id).map_or(Ok(()), |comm| comm.delete_attributes(mpi)));
    check::before_finalize(mpi);
    mpi.world().meet_to_finish();
    check::after_finalize(mpi);
    FINALIZED.store(true, Release);
    mpi.close();
    deleted.into_iter().collect()
}

pub fn MPI_Initialized(flag: Out<bool>) -> Result {
    flag.set(STARTED.get().is_some());
    Ok(())
}

pub fn MPI_Finalized(flag: Out<bool>) -> Result {
    flag.set(FINALIZED.load(Acquire));
    Ok(())
}

/// Without `MPI_Init` there may be sessions, and those always allow any number of threads.
pub fn MPI_Query_thread(provided: Out<Int>) -> Result {
    provided.set(STARTED.get().map_or(abi::MPI_THREAD_MULTIPLE, |started| started.level));
    Ok(())
}

pub fn MPI_Is_thread_main(flag: Out<bool>) -> Result {
    flag.set(STARTED.get().is_some_and(|started| started.main_thread == threads::own_address()));
    Ok(())
}

/// A job cannot outlive one of its processes, so this ends all of it, whatever the communicator.
/// It takes no lock and allocates nothing, so that a signal handler may call it.
pub fn MPI_Abort(_comm: Handle<CommObject>, errorcode: Int) -> Result {
    let code = errorcode.get();
    if exception::is_uncaught() {
        fastbox_engine::boot::abort(code, "");
    }
    fastbox_engine::boot::abort_with(code, format_args!("MPI_Abort was called with error code {code}"))
}
