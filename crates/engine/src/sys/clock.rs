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

/// [`now`], in nanoseconds.
pub fn nanoseconds() -> u64 {
    nanoseconds_of(clock_gettime(ClockId::Monotonic))
}

pub(super) fn nanoseconds_of(time: Timespec) -> u64 {
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The processor's counter where the kernel trusts it, which is read in under half the time of a clock. Its rate is
/// steady but unknown.
#[derive(Clone, Copy)]
pub struct Counter {
    is_in_hardware: bool,
}

impl Counter {
    pub fn find() -> Self {
        let source = std::fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        Self { is_in_hardware: source.is_ok_and(|name| name == b"tsc\n") }
    }

    #[inline(always)]
    pub fn read(self) -> u64 {
        match self.is_in_hardware {
            // SAFETY: every x86-64 processor has the instruction, and the kernel's own clock uses it.
            #[cfg(target_arch = "x86_64")]
            true => unsafe { std::arch::x86_64::_rdtsc() },
            _ => nanoseconds(),
        }
    }

    /// A count and [`nanoseconds`] of the same moment.
    pub fn with_clock(self) -> (u64, u64) {
        // An interrupt between the readings shows as a long attempt.
        let attempt = |_| {
            let (before, time, after) = (self.read(), nanoseconds(), self.read());
            (after.wrapping_sub(before), after, time)
        };
        let (_, count, time) = (0..2).map(attempt).min().expect("there are attempts");
        (count, time)
    }
}
