//! How this machine's CPUs are grouped, as the kernel tells it.

use fastbox_engine::sys::cores::{self, siblings};
pub use fastbox_engine::sys::cores::{Unit, cpu_list};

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
