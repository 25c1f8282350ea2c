//! The types of hardware resource, and the splitting of communicators by them.

use fastbox_engine::coll::Kind;
use fastbox_engine::comm::Comm;
use fastbox_engine::sys::topology::{Extent, MAX_CPUS, Unit};

use crate::c::prelude::*;

pub const TYPE_KEY: &str = "mpi_hw_resource_type";

/// The types have hwloc's names, which the standard's example and MPICH use.
const PROVIDER: &str = "hwloc://";

/// Outermost first.
const TYPES: [(&str, Unit); 8] = [
    ("Machine", Unit::Host),
    ("Package", Unit::Socket),
    ("NUMANode", Unit::Numa),
    ("L3Cache", Unit::Cache(3)),
    ("L2Cache", Unit::Cache(2)),
    ("L1Cache", Unit::Cache(1)),
    ("Core", Unit::Core),
    ("PU", Unit::Thread),
];

/// The standard's name for a host, and Open MPI's names where they differ.
const ALIASES: [(&str, Unit); 4] = [
    ("mpi_shared_memory", Unit::Host),
    ("host", Unit::Host),
    ("socket", Unit::Socket),
    ("hwthread", Unit::Thread),
];

pub fn unit_named(name: &str) -> Option<Unit> {
    let name = name.strip_prefix(PROVIDER).unwrap_or(name);
    TYPES.iter().chain(&ALIASES).find(|known| known.0.eq_ignore_ascii_case(name)).map(|known| known.1)
}

/// For each type that the machine has, whether the caller is confined to one instance.
pub fn resources(mpi: &Mpi) -> Info {
    let (info, binding) = (Info::default(), mpi.world().everyone.team.own_binding());
    for (name, unit) in TYPES {
        if let Some(extent) = binding.extent(unit) {
            info.set(format!("{PROVIDER}{name}"), (extent != Extent::Several).to_string());
        }
    }
    info
}

/// A number that is unique in `comm` for the instance that the caller is confined to.
pub fn color(comm: &Comm, unit: Unit) -> Option<u64> {
    let job = comm.engine().host.job;
    let host =
        if comm.team.spans_jobs { job.host_key() / MAX_CPUS as u64 } else { job.host_of(job.rank).into() };
    match comm.team.own_binding().extent(unit)? {
        Extent::Within(first_cpu) => Some(host * MAX_CPUS as u64 + u64::from(first_cpu)),
        Extent::Several => None,
    }
}

/// Splits by the outermost type that gives strict subsets, and gives that type's key too.
pub fn split_unguided(comm: &Comm, key: i32) -> Option<(Comm, String)> {
    let split = |comm: &Comm, (name, unit)| {
        Some((comm.split_by(color(comm, unit), key)?, format!("{PROVIDER}{name}")))
    };
    if !comm.team.is_on_one_host() {
        return split(comm, TYPES[0]);
    }
    // A rank that passed MPI_UNDEFINED takes part in one split, so the others compare notes after that.
    let willing = comm.split(comm.remote().is_none().then_some(0), 0)?;
    let own = TYPES.map(|(_, unit)| color(comm, unit).unwrap_or(u64::MAX));
    let all = willing.engine().block_on(willing.coll_op(Kind::Setup).allgather_words(own));
    let level = (0..TYPES.len()).find(|&level| all.iter().any(|theirs| theirs[level] != own[level]))?;
    split(&willing, TYPES[level])
}
