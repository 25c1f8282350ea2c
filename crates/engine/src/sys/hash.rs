//! A hash on which separately built programs agree.
#![forbid(unsafe_code)]

/// FNV-1a, which unlike the standard hashers is the same in every build.
pub fn stable(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
