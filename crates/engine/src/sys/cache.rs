//! Hints to the processor's caches, which other targets than x86-64 do without, and the caches' size.

use std::fs::read_to_string;

use once_cell::sync::Lazy;

use super::Address;

pub const LINE: usize = 64;

/// The lines of the `len` bytes that begin at the start of one.
#[inline(always)]
pub fn lines(start: Address, len: usize) -> impl Iterator<Item = Address> {
    (0..len.div_ceil(LINE)).map(move |line| start.plus(line * LINE))
}

/// Starts fetching a line that this core will soon write.
#[inline(always)]
pub fn prefetch_for_writing(line: Address) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and processors that lack this one take it for a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) line.value(), options(nostack, nomem, preserves_flags));
    }
    let _ = line;
}

/// Starts fetching a line that this core will soon read.
#[inline(always)]
pub fn prefetch(line: Address) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.pointer());
    }
    let _ = line;
}

/// A fast clock in unknown units, for comparing short durations. It waits for earlier stores to land.
#[inline(always)]
pub fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has these instructions.
    return unsafe {
        use std::arch::x86_64::{_mm_lfence, _mm_mfence, _rdtsc};
        _mm_mfence();
        _mm_lfence();
        _rdtsc()
    };
    #[cfg(not(target_arch = "x86_64"))]
    0
}

/// One CPU's share of the last-level cache, if the kernel tells.
pub fn bytes_per_cpu() -> Option<u64> {
    static SHARE: Lazy<Option<u64>> = Lazy::new(|| {
        let _reserved = super::streams::reserve();
        let read = |index, name| {
            read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}")).ok()
        };
        (0..).map_while(|index| share(&read(index, "size")?, &read(index, "shared_cpu_map")?)).max()
    });
    *SHARE
}

fn share(size: &str, cpu_map: &str) -> Option<u64> {
    let kibibytes: u64 = size.trim().strip_suffix('K')?.parse().ok()?;
    let cpus: u32 = cpu_map.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    kibibytes.checked_mul(1024)?.checked_div(cpus.into())
}

#[test]
fn a_cache_is_divided_among_the_cpus_in_its_map() {
    assert_eq!(share("32768K\n", "3\n"), Some(16 << 20));
    assert_eq!(share("32768K\n", "000000ff,000000ff\n"), Some(2 << 20));
    assert_eq!(share("32768K\n", "0\n"), None);
    assert_eq!(share("", "1\n"), None);
}
