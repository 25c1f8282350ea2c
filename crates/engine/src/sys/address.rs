//! Addresses in memory that Rust does not own.
//!
//! User memory may alias or be uninitialised, and `MPI_BOTTOM` is null, so it is never a slice.

use super::bulk;

/// A place in this process's memory. Arithmetic wraps, as offsets from `MPI_BOTTOM` need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(usize);

impl Address {
    pub const NULL: Self = Self(0);

    #[inline]
    pub const fn new(value: usize) -> Self {
        Self(value)
    }

    #[inline]
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    #[inline]
    pub const fn value(self) -> usize {
        self.0
    }

    #[inline]
    pub fn pointer<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    #[inline]
    #[must_use]
    pub const fn offset(self, bytes: i64) -> Self {
        Self(self.0.wrapping_add(bytes as usize))
    }

    #[inline]
    #[must_use]
    pub const fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    /// Copies `len` bytes from `source` to here. Short copies stay inline; the ranges may overlap.
    ///
    /// # Safety
    /// `source` is readable and `self` writable for `len` bytes.
    #[inline(always)]
    pub unsafe fn copy_from(self, source: Address, len: usize) {
        // SAFETY: each arm touches only the first `len` bytes of both ranges.
        unsafe {
            match len {
                0 => {}
                4..8 => self.copy_ends::<4>(source, len),
                8..=16 => self.copy_ends::<8>(source, len),
                17..=32 => self.copy_ends::<16>(source, len),
                bulk::SHORTEST.. => bulk::copy(self, source, len),
                _ => std::ptr::copy(source.pointer::<u8>(), self.pointer(), len),
            }
        }
    }

    /// Copies `N..=2 * N` bytes as two blocks that may overlap.
    #[inline(always)]
    unsafe fn copy_ends<const N: usize>(self, source: Address, len: usize) {
        type Block<const N: usize> = std::mem::MaybeUninit<[u8; N]>;
        // SAFETY: `len >= N`, so both blocks lie inside the caller's ranges.
        unsafe {
            let first = source.pointer::<Block<N>>().read();
            let last = source.plus(len - N).pointer::<Block<N>>().read();
            self.pointer::<Block<N>>().write(first);
            self.plus(len - N).pointer::<Block<N>>().write(last);
        }
    }
}
