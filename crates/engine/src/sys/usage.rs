//! How a thread has used the processor, and how much of the time each processor has idled.

use std::mem::MaybeUninit;

use rustix::time::{ClockId, clock_gettime};

use super::{clock, cores};

/// This thread's totals.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_nanoseconds: u64,
    /// The times that it has given the processor up to wait. A yield is not one.
    pub sleeps: u64,
}

impl Usage {
    pub fn now() -> Self {
        let mut usage = MaybeUninit::<libc::rusage>::zeroed();
        // SAFETY: the call fills the structure or leaves it, and zeros are valid for all its fields.
        let usage = unsafe {
            libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
            usage.assume_init()
        };
        let cpu_nanoseconds = clock::nanoseconds_of(clock_gettime(ClockId::ThreadCPUTime));
        Self { cpu_nanoseconds, sleeps: usage.ru_nvcsw as u64 }
    }
}

/// Of all this process's threads together.
pub fn process_cpu_nanoseconds() -> u64 {
    clock::nanoseconds_of(clock_gettime(ClockId::ProcessCPUTime))
}

/// For each CPU, its number, its idle time and its whole time since the machine started.
pub fn idle_times() -> Vec<(usize, u64, u64)> {
    let text = std::fs::read_to_string("/proc/stat").unwrap_or_default();
    let parse = |line: &str| {
        let (cpu, times) = line.strip_prefix("cpu")?.split_once(' ')?;
        // The guests' times, which follow, are part of the user's.
        let times =
            Vec::from_iter(times.split_whitespace().take(8).map_while(|time| time.parse::<u64>().ok()));
        Some((cpu.parse().ok()?, times.get(3)? + times.get(4)?, times.iter().sum()))
    };
    text.lines().filter_map(parse).collect()
}

/// Undoes any binding of this thread, and returns the CPUs that its cgroup lets it use.
pub fn unbind() -> Vec<usize> {
    _ = cores::set_affinity(&[!0; _]);
    cores::allowed()
}
