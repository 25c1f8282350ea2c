//! The kernel's coarse clock.

/// A number that changes every few milliseconds, and takes only a few nanoseconds to read.
pub fn coarse_tick() -> u32 {
    // SAFETY: all zeros is a time, and `now` is a valid place for the answer.
    unsafe {
        let mut now: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut now);
        now.tv_nsec as u32 ^ now.tv_sec as u32
    }
}
