//! The MPI function that the holder of the global lock is in.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// One pointer wide, so that noting it is one store.
pub type Name = &'static &'static str;

/// A name as it travels between ranks. The longest has 35 characters.
pub type PackedName = [u64; 5];

pub(super) const NO_CALL: Name = &"";

static CURRENT: AtomicPtr<&'static str> = AtomicPtr::new(std::ptr::from_ref(NO_CALL).cast_mut());

#[inline(always)]
pub fn set(name: Name) {
    CURRENT.store(std::ptr::from_ref(name).cast_mut(), Relaxed);
}

#[inline(always)]
pub fn current() -> Name {
    // SAFETY: only `Name`s are ever stored.
    unsafe { &*CURRENT.load(Relaxed) }
}

pub fn pack(name: &str) -> PackedName {
    let byte = |at: usize| name.as_bytes().get(at).copied().unwrap_or(0);
    std::array::from_fn(|word| u64::from_le_bytes(std::array::from_fn(|at| byte(8 * word + at))))
}

pub fn unpack(words: &[u64]) -> String {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).map(char::from).collect()
}
