//! How much of the machine this process may use: its affinity mask and its cgroup's quota.

use std::fs::read_to_string;
use std::io;
use std::path::Path;

use libc::c_ulong;

use super::topology::MAX_CPUS;

const WORD_BITS: usize = c_ulong::BITS as usize;

/// An affinity mask as the kernel takes it. That of rustix holds only 1,024 CPUs.
pub(super) type Mask = [c_ulong; MAX_CPUS / WORD_BITS];

pub(super) fn mask_of(cpus: &[usize]) -> Mask {
    let mut mask = [0; _];
    for &cpu in cpus {
        mask[cpu / WORD_BITS] |= 1 << (cpu % WORD_BITS);
    }
    mask
}

/// The CPUs that this thread may run on, ascending. Never empty.
pub fn allowed() -> Vec<usize> {
    let Some(mask) = affinity_of(0) else { return vec![0] };
    let words = mask.iter().enumerate().filter(|&(_, &word)| word != 0);
    words
        .flat_map(|(index, &word)| {
            (0..WORD_BITS).filter(move |bit| word >> bit & 1 != 0).map(move |bit| index * WORD_BITS + bit)
        })
        .collect()
}

fn affinity_of(pid: u32) -> Option<Mask> {
    let mut mask: Mask = [0; _];
    // SAFETY: the size passed is the mask's own.
    (unsafe { libc::sched_getaffinity(pid as _, size_of::<Mask>(), mask.as_mut_ptr().cast()) } == 0)
        .then_some(mask)
}

/// Lets this thread run wherever that process may.
pub fn take_cpus_of(pid: u32) {
    affinity_of(pid).map(|mask| set_affinity(&mask));
}

/// The machine's CPUs, whatever this process may use.
pub fn installed() -> usize {
    static COUNT: once_cell::sync::OnceCell<usize> = once_cell::sync::OnceCell::new();
    // SAFETY: the call takes no pointers.
    *COUNT.get_or_init(|| unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) }.max(1) as usize)
}

/// The CPU that this thread is on.
pub fn current() -> Option<usize> {
    // SAFETY: the call takes no arguments. The form in rustix panics where it is refused.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok()
}

/// Moves this thread to `cpu`, which is one of those [`allowed`]. It is not pinned there.
pub fn go_to(cpu: usize, allowed: &[usize]) {
    for mask in [mask_of(&[cpu]), mask_of(allowed)] {
        _ = set_affinity(&mask);
    }
}

/// Moves this thread to its CPU when threads are dealt out in turn, if there are more `threads` than CPUs.
pub fn go_to_dealt_cpu(nth: usize, threads: usize) {
    let cpus = allowed();
    let home = cpus[nth % cpus.len()];
    if threads > cpus.len() && current() != Some(home) {
        go_to(home, &cpus);
    }
}

/// Whether the machine has a CPU for each thread that can run at this moment.
pub fn have_room() -> bool {
    let _reserved = super::streams::reserve();
    let load = read_to_string("/proc/loadavg").unwrap_or_default();
    let runnable = load.split([' ', '/']).nth(3).and_then(|count| count.parse::<libc::c_long>().ok());
    // SAFETY: the call takes no pointers.
    runnable.is_some_and(|runnable| runnable <= unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) })
}

pub(super) fn set_affinity(mask: &Mask) -> io::Result<()> {
    // SAFETY: the size passed is the mask's own.
    let failed = unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) } != 0;
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// How many of these CPUs the quota lets a job keep busy.
pub fn usable(cpus: &[usize]) -> usize {
    quota().map_or(cpus.len(), |quota| cpus.len().min(quota as usize))
}

/// The tightest CPU quota of this process's cgroup and those above it, in whole cores.
///
/// `available_parallelism` will not do: it hides the quota from a rank that is bound to one core.
pub fn quota() -> Option<u32> {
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
