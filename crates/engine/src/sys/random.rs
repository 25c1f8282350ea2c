//! Numbers that nobody can guess.
#![forbid(unsafe_code)]

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

/// SipHash under a key from the kernel. A forked child inherits that key, and in a new namespace perhaps its pid too.
pub fn word() -> u64 {
    RandomState::new().hash_one((std::process::id(), Instant::now()))
}
