//! Hints to the processor's caches, and stores that go past them. Other targets than x86-64 do without.

use super::Address;

/// Whether [`copy_past_cache`] differs from a plain copy.
pub const CAN_BYPASS: bool = cfg!(target_arch = "x86_64");

const LINE: usize = 64;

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

/// Copies to memory without taking its lines from the core that has them. The copy is ordered before
/// later stores only after [`finish_copies`].
///
/// # Safety
/// `from` is readable and `to` writable for `len` bytes, and they do not overlap.
#[inline]
pub unsafe fn copy_past_cache(to: Address, from: Address, len: usize) {
    let head = (to.value().wrapping_neg() % LINE).min(len);
    let body = if CAN_BYPASS { (len - head) / LINE * LINE } else { 0 };
    // SAFETY: the three parts make up the caller's range, and the body is whole aligned lines.
    unsafe {
        to.copy_from(from, head);
        #[cfg(target_arch = "x86_64")]
        for line in (head..head + body).step_by(LINE) {
            // In assembly, because the bytes may be uninitialised.
            std::arch::asm!(
                "movups {a}, [{from}]", "movups {b}, [{from} + 16]", "movups {c}, [{from} + 32]", "movups {d}, [{from} + 48]",
                "movntps [{to}], {a}", "movntps [{to} + 16], {b}", "movntps [{to} + 32], {c}", "movntps [{to} + 48], {d}",
                from = in(reg) from.plus(line).pointer::<u8>(),
                to = in(reg) to.plus(line).pointer::<u8>(),
                a = out(xmm_reg) _, b = out(xmm_reg) _, c = out(xmm_reg) _, d = out(xmm_reg) _,
                options(nostack, preserves_flags),
            );
        }
        to.plus(head + body).copy_from(from.plus(head + body), len - head - body);
    }
}

/// A Release store does not order the stores of [`copy_past_cache`]; this does.
#[inline(always)]
pub fn finish_copies() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
