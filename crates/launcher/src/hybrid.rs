//! Notices when each rank of an OpenMP program will start a thread for every core, because nothing tells it not to.

use std::path::Path;

use fastbox_engine::sys::cores;
use fastbox_engine::sys::topology::Cpus;

use crate::command::{Program, Request};
use crate::swap;

/// With either set, the user has chosen.
const LIMITS: [&str; 2] = ["OMP_NUM_THREADS", "OMP_THREAD_LIMIT"];

/// `files` are the programs' commands, and `pinned` the ranks' CPUs.
pub fn warning(request: &Request, files: &[&Path], pinned: Option<&[Cpus]>) -> Option<String> {
    let is_limited = |program: &Program| {
        LIMITS.iter().any(|name| request.variable(program, name).is_some_and(|it| !it.is_empty()))
    };
    let fills_its_cpus = request.programs.iter().zip(files).flat_map(|(program, file)| {
        std::iter::repeat_n(!is_limited(program) && swap::uses_openmp(program, file), program.ranks as usize)
    });
    let (allowed, ranks) = (cores::allowed(), request.size());
    let own_cpus = |rank: usize| pinned.map_or(allowed.len(), |cpus| cpus[rank].len());
    let threads: usize =
        fills_its_cpus.enumerate().map(|(rank, fills)| if fills { own_cpus(rank) } else { 1 }).sum();
    let is_used = |cpu: &usize| pinned.is_none_or(|all| all.iter().any(|cpus| cpus.contains(cpu)));
    let cores = cores::usable(&Vec::from_iter(allowed.iter().copied().filter(is_used)));
    (threads > cores.max(ranks)).then(|| {
        let share = (cores / ranks).max(1);
        format!(
            "OMP_NUM_THREADS is not set, so OpenMP will run {threads} threads in {ranks} ranks on {cores} cores; \
             try OMP_NUM_THREADS={share}"
        )
    })
}
