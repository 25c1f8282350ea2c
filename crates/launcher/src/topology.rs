//! How this machine's CPUs are grouped, as the kernel tells it.
#![forbid(unsafe_code)]

use std::fs;
use std::path::PathBuf;

use fastbox_engine::boot::cores::{self, MAX_CPUS};

/// A part of a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Thread,
    Core,
    /// The CPUs that share a cache of this level.
    Cache(u8),
    Numa,
    Socket,
    Host,
}

/// Ascending CPU numbers.
pub type Cpus = Vec<usize>;

/// How many such units this process may use.
pub fn count_of(unit: Unit) -> u32 {
    split(&cores::allowed(), unit).len() as u32
}

pub fn split(cpus: &[usize], unit: Unit) -> Vec<Cpus> {
    let mut groups = Vec::new();
    let mut left = cpus.to_vec();
    while let Some(&first) = left.first() {
        // Where the kernel does not tell, a CPU is its own core, and anything larger is the whole machine.
        let kin = siblings(first, unit).or_else(|| matches!(unit, Unit::Thread | Unit::Core).then(Vec::new));
        let is_kin = |cpu: &mut usize| *cpu == first || kin.as_ref().is_none_or(|kin| kin.contains(cpu));
        groups.push(left.extract_if(.., is_kin).collect());
    }
    groups
}

fn siblings(cpu: usize, unit: Unit) -> Option<Cpus> {
    let folder = PathBuf::from(format!("/sys/devices/system/cpu/cpu{cpu}"));
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let list = match unit {
        Unit::Thread | Unit::Host => return None,
        Unit::Core => folder.join("topology/thread_siblings_list"),
        Unit::Socket => folder.join("topology/core_siblings_list"),
        Unit::Numa => inside(folder).map(|node| node.join("cpulist")).find(|list| list.exists())?,
        Unit::Cache(level) => {
            let has_level = |cache: &PathBuf| {
                fs::read_to_string(cache.join("level")).is_ok_and(|text| text.trim().parse() == Ok(level))
            };
            inside(folder.join("cache")).find(has_level)?.join("shared_cpu_list")
        }
    };
    cpu_list(&fs::read_to_string(list).ok()?)
}

/// Reads `0-3,8`, as users and the kernel write it, into ascending numbers.
pub fn cpu_list(text: &str) -> Option<Vec<usize>> {
    let mut cpus = std::collections::BTreeSet::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        cpus.extend((first <= last && last < MAX_CPUS).then_some(first..=last)?);
    }
    Some(cpus.into_iter().collect())
}
