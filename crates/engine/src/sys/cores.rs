//! How much of the machine this process may use: its affinity mask and its cgroup's quota.

use std::fs::read_to_string;
use std::path::Path;

use libc::c_ulong;

/// The most CPUs that Linux can be built for.
pub const MAX_CPUS: usize = 8192;

const WORD_BITS: usize = c_ulong::BITS as usize;

/// An affinity mask as the kernel takes it.
pub type Mask = [c_ulong; MAX_CPUS / WORD_BITS];

pub fn mask_of(cpus: &[usize]) -> Mask {
    let mut mask = [0; _];
    for &cpu in cpus {
        mask[cpu / WORD_BITS] |= 1 << (cpu % WORD_BITS);
    }
    mask
}

/// The CPUs that this thread may run on, ascending. Never empty.
pub fn allowed() -> Vec<usize> {
    let mut mask: Mask = [0; _];
    // SAFETY: the size passed is the mask's own.
    if unsafe { libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_mut_ptr().cast()) } != 0 {
        return vec![0];
    }
    let words = mask.iter().enumerate().filter(|&(_, &word)| word != 0);
    words
        .flat_map(|(index, &word)| {
            (0..WORD_BITS).filter(move |bit| word >> bit & 1 != 0).map(move |bit| index * WORD_BITS + bit)
        })
        .collect()
}

/// Moves this thread to its CPU when threads are dealt out in turn, if there are more `threads` than CPUs. It is
/// not pinned there: the kernel may move it again at once.
pub fn go_to_dealt_cpu(nth: usize, threads: usize) {
    let cpus = allowed();
    let home = cpus[nth % cpus.len()];
    // SAFETY: the sizes passed are the masks' own.
    unsafe {
        if threads > cpus.len() && libc::sched_getcpu() != home as libc::c_int {
            for mask in [mask_of(&[home]), mask_of(&cpus)] {
                libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast());
            }
        }
    }
}

/// How many of these CPUs the quota lets a job keep busy.
pub fn usable(cpus: &[usize]) -> usize {
    quota().map_or(cpus.len(), |quota| cpus.len().min(quota as usize))
}

/// The tightest CPU quota of this process's cgroup and those above it, in whole cores.
///
/// `available_parallelism` will not do: it hides the quota from a rank that is bound to one core.
pub(super) fn quota() -> Option<u32> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let tightest = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let folders = Path::new(path.trim_start_matches('/')).ancestors();
        if controllers.is_empty() {
            folders.filter_map(|folder| unified_quota(&Path::new("/sys/fs/cgroup").join(folder))).min()
        } else if controllers.split(',').any(|name| name == "cpu") {
            folders.filter_map(|folder| legacy_quota(&Path::new("/sys/fs/cgroup/cpu").join(folder))).min()
        } else {
            None
        }
    };
    groups.lines().filter_map(tightest).min()
}

fn unified_quota(folder: &Path) -> Option<u32> {
    let text = read_to_string(folder.join("cpu.max")).ok()?;
    let (allowance, period) = text.split_once(' ')?;
    whole_cores(allowance, period)
}

fn legacy_quota(folder: &Path) -> Option<u32> {
    let read = |name| read_to_string(folder.join(name)).ok();
    whole_cores(&read("cpu.cfs_quota_us")?, &read("cpu.cfs_period_us")?)
}

/// No quota is written as `max` or `-1`, neither of which parses.
fn whole_cores(allowance: &str, period: &str) -> Option<u32> {
    let cores = allowance.trim().parse::<u64>().ok()?.checked_div(period.trim().parse().ok()?)?;
    u32::try_from(cores.max(1)).ok()
}

#[cfg(test)]
mod tests {
    use super::whole_cores;

    #[test]
    fn a_quota_rounds_down_to_at_least_one_core() {
        assert_eq!(whole_cores("250000", "100000\n"), Some(2));
        assert_eq!(whole_cores("50000", "100000\n"), Some(1));
        assert_eq!(whole_cores("max", "100000\n"), None);
        assert_eq!(whole_cores("-1\n", "100000\n"), None);
    }
}
