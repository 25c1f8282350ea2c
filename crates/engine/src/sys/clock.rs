//! The kernel's monotonic clocks.

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

/// A number that changes every few milliseconds, and takes only a few nanoseconds to read.
pub fn coarse_tick() -> u32 {
    let now = clock_gettime(ClockId::MonotonicCoarse);
    now.tv_nsec as u32 ^ now.tv_sec as u32
}

/// Seconds since a moment that is the same for all processes of a host.
#[inline]
pub fn now() -> f64 {
    seconds(clock_gettime(ClockId::Monotonic))
}

/// Of [`now`], in seconds.
pub fn resolution() -> f64 {
    seconds(clock_getres(ClockId::Monotonic))
}

#[inline]
fn seconds(time: Timespec) -> f64 {
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
