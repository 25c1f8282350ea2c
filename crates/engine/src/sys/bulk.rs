//! Long copies. On x86-64 they use a vector loop of our own, which can store past the cache.
//!
//! On AMD's processors it also stands in for `memcpy` where that is slow. glibc 2.36 copies with `rep movsb`, which on
//! Zen 3 takes 30 times as long if the target lies 1 to 31 bytes further into its page than the source, and on Zen 5 an
//! eighth longer. A long block from `malloc` lies 16 bytes further than our shared memory. Elsewhere `rep movsb` wins,
//! as it need not fetch the lines that it replaces: filling a peer's buffer takes 0.7 times as long on Zen 5.

use super::Address;

/// Shorter copies are left to the C library.
pub const SHORTEST: usize = 2 << 10;

/// Whether [`copy_past_cache`] differs from a plain copy.
#[inline(always)]
pub fn can_bypass() -> bool {
    vector::is_available()
}

/// # Safety
/// `from` is readable and `to` writable for `len` bytes. They may overlap.
#[inline(never)]
pub unsafe fn copy(to: Address, from: Address, len: usize) {
    // SAFETY: the caller's ranges, and the loop's conditions are checked.
    unsafe {
        let is_just_ahead = (1..super::cache::LINE).contains(&(to.value().wrapping_sub(from.value()) % 4096));
        if is_just_ahead && vector::beats_the_c_library(len) && suits_the_loop(to, from, len) {
            vector::copy::<false>(to, from, len);
        } else {
            std::ptr::copy(from.pointer::<u8>(), to.pointer(), len);
        }
    }
}

/// Copies to memory without taking its lines into this core's cache. The copy is ordered before later stores only
/// after [`finish_copies`].
///
/// # Safety
/// As for [`copy`].
#[inline]
pub unsafe fn copy_past_cache(to: Address, from: Address, len: usize) {
    // SAFETY: the caller's ranges, and the loop's conditions are checked.
    unsafe {
        if can_bypass() && suits_the_loop(to, from, len) {
            vector::copy::<true>(to, from, len);
        } else {
            copy(to, from, len);
        }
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

#[inline(always)]
fn suits_the_loop(to: Address, from: Address, len: usize) -> bool {
    len >= super::cache::LINE && to.value().abs_diff(from.value()) >= len
}

#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::asm;
    use std::arch::x86_64::{__cpuid, _mm256_zeroupper};

    use once_cell::sync::Lazy;

    use crate::sys::Address;
    use crate::sys::cache::{self, LINE};

    /// Fetching the source this far ahead gains a thirtieth between chiplets. Further gains less. It slows a copy
    /// past the cache by a sixth.
    const AHEAD: usize = 512;

    /// Beyond the second-level cache, glibc has vector loops too, and knows when to store past the cache.
    const LONGEST_PLAIN: usize = 2 << 20;

    #[inline(always)]
    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx")
    }

    /// Only AMD's processors were measured. Intel's have a quick `rep movsb`, which the C library uses.
    #[inline(always)]
    pub fn beats_the_c_library(len: usize) -> bool {
        static IS_AMD: Lazy<bool> = Lazy::new(|| {
            // SAFETY: every x86-64 processor has the instruction.
            #[allow(unused_unsafe, reason = "newer compilers know that")]
            let vendor = unsafe { __cpuid(0) }.ecx;
            vendor.to_le_bytes() == *b"cAMD" && is_available()
        });
        len <= LONGEST_PLAIN && *IS_AMD
    }

    /// # Safety
    /// The ranges are valid, do not overlap, and are at least a line long. The processor has AVX.
    #[target_feature(enable = "avx")]
    pub unsafe fn copy<const PAST_CACHE: bool>(to: Address, from: Address, len: usize) {
        // In assembly, because the bytes may be uninitialised.
        macro_rules! copy_line {
            ($store:literal, $at:expr) => {
                asm!(
                    "vmovups {a}, [{from} + {at}]", "vmovups {b}, [{from} + {at} + 32]",
                    concat!($store, " [{to} + {at}], {a}"), concat!($store, " [{to} + {at} + 32], {b}"),
                    from = in(reg) from.pointer::<u8>(), to = in(reg) to.pointer::<u8>(), at = in(reg) $at,
                    a = out(ymm_reg) _, b = out(ymm_reg) _,
                    options(nostack, preserves_flags),
                )
            };
        }
        let mut at = to.value().wrapping_neg() % LINE;
        // SAFETY: every line lies within the ranges, and those that the loop stores are aligned.
        unsafe {
            if at > 0 {
                copy_line!("vmovups", 0usize);
            }
            while at + LINE <= len {
                if PAST_CACHE {
                    copy_line!("vmovntps", at)
                } else {
                    cache::prefetch(from.plus(at + AHEAD));
                    copy_line!("vmovaps", at)
                }
                at += LINE;
            }
            if at < len {
                copy_line!("vmovups", len - LINE);
            }
        }
        _mm256_zeroupper();
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    use crate::sys::Address;

    pub fn is_available() -> bool {
        false
    }

    pub fn beats_the_c_library(_: usize) -> bool {
        false
    }

    pub unsafe fn copy<const PAST_CACHE: bool>(to: Address, from: Address, len: usize) {
        // SAFETY: the caller's ranges.
        unsafe { std::ptr::copy(from.pointer::<u8>(), to.pointer(), len) }
    }
}

#[cfg(all(test, not(loom)))]
proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn a_copy_moves_just_its_bytes_at_any_alignment_and_overlap(
        to in 0..3000usize,
        from in 0..3000usize,
        len in 0..1000usize,
        past_cache: bool,
    ) {
        let mut bytes: Vec<u8> = (0..4000).map(|index| (index % 251) as u8).collect();
        let (mut expected, start) = (bytes.clone(), Address::of(bytes.as_mut_ptr()));
        expected.copy_within(from..from + len, to);
        let copy = if past_cache { copy_past_cache } else { copy };
        // SAFETY: both ranges end within the vector.
        unsafe { copy(start.plus(to), start.plus(from), len) };
        finish_copies();
        proptest::prop_assert_eq!(bytes, expected);
    }
}
