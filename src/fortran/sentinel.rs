//! Arguments that may be a sentinel such as `MPI_IN_PLACE`: a variable that is known by its address.
//!
//! Programs define the sentinels' common blocks too. Mostly the dynamic linker picks one definition for all;
//! `copies` finds the others.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::ptr::without_provenance_mut;

use super::copies;
use super::number::{Aint, Int};
use super::returned::Returned;
use crate::abi::{self, MPI_Aint, MPI_Status};

/// Exports a block. The loader warns if it is larger than a program's copy, so it must have the vendor's
/// size; but Rust would round that up to its alignment. So the block's own section is aligned instead.
macro_rules! block {
    ($name:ident, $bytes:literal) => {
        #[unsafe(no_mangle)]
        #[unsafe(link_section = concat!(".bss.", stringify!($name)))]
        static $name: Block<$bytes> = Block::new();

        #[cfg(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64"))]
        std::arch::global_asm!(
            concat!(".pushsection .bss.", stringify!($name), ", \"aw\", %nobits"),
            ".balign 64",
            ".popsection"
        );
    };
}

#[cfg_attr(abi = "standard", path = "generated/standard.rs")]
#[cfg_attr(abi = "openmpi", path = "generated/openmpi.rs")]
#[cfg_attr(abi = "mpich", path = "generated/mpich.rs")]
#[rustfmt::skip]
mod places;
pub(super) use places::MEMBERS;

/// A common block. The linker warns if a program's is aligned more strictly, as with AVX-512.
#[repr(C)]
#[cfg_attr(abi = "standard", repr(align(64)))]
struct Block<const BYTES: usize>(UnsafeCell<[u8; BYTES]>);

// SAFETY: this library never reads or writes the bytes.
unsafe impl<const BYTES: usize> Sync for Block<BYTES> {}

impl<const BYTES: usize> Block<BYTES> {
    const fn new() -> Self {
        Self(UnsafeCell::new([0; BYTES]))
    }

    #[inline]
    const fn at(&self, offset: usize) -> Place {
        Place(self.0.get().cast::<u8>().wrapping_add(offset))
    }
}

/// An address at which a sentinel may be.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
struct Place(*mut u8);

// SAFETY: the pointer is only compared, never followed.
unsafe impl Sync for Place {}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sentinel {
    Bottom,
    InPlace,
    BufferAutomatic,
    StatusIgnore,
    StatusesIgnore,
    ErrcodesIgnore,
    Unweighted,
    WeightsEmpty,
    ArgvNull,
    ArgvsNull,
}

/// The sentinels of a block, by their offsets.
type Members = &'static [(usize, Sentinel)];

/// Which of these sentinels the argument is.
#[inline(always)]
fn which<T>(argument: *mut T, among: &'static [Sentinel]) -> Option<Sentinel> {
    let bound = among.iter().copied().find(|&sentinel| places::is_at(sentinel, Place(argument.cast())));
    bound.or_else(|| copies::find(argument.addr(), among))
}

/// Either sentinel serves for both, as in C.
pub(super) fn is_argv_null(argument: *mut u8) -> bool {
    which(argument, &[Sentinel::ArgvNull, Sentinel::ArgvsNull]).is_some()
}

/// A buffer of any type, by its address.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Choice(pub(super) *mut c_void);

impl Choice {
    pub fn address(self) -> *mut c_void {
        without_provenance_mut(
            match which(self.0, &[Sentinel::InPlace, Sentinel::Bottom, Sentinel::BufferAutomatic]) {
                None => return self.0,
                Some(Sentinel::InPlace) => abi::MPI_IN_PLACE,
                Some(Sentinel::Bottom) => abi::MPI_BOTTOM,
                Some(_) => abi::MPI_BUFFER_AUTOMATIC,
            },
        )
    }

    #[inline]
    pub fn is_in_place(self) -> bool {
        which(self.0, &[Sentinel::InPlace]).is_some()
    }
}

/// A status or an array of them, which have the same layout in every language.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Status(*mut MPI_Status);

impl Status {
    /// Either sentinel serves for both, as in C, since programs mix them up.
    pub fn pointer(self) -> *mut MPI_Status {
        let ignored = which(self.0, &[Sentinel::StatusIgnore, Sentinel::StatusesIgnore]).is_some();
        if ignored { without_provenance_mut(abi::MPI_STATUS_IGNORE) } else { self.0 }
    }
}

impl Int {
    pub fn weights(self) -> *mut c_int {
        without_provenance_mut(match which(self.pointer(), &[Sentinel::Unweighted, Sentinel::WeightsEmpty]) {
            None => return self.pointer(),
            Some(Sentinel::Unweighted) => abi::MPI_UNWEIGHTED,
            Some(_) => abi::MPI_WEIGHTS_EMPTY,
        })
    }

    pub fn error_codes(self) -> *mut c_int {
        let ignored = which(self.pointer(), &[Sentinel::ErrcodesIgnore]).is_some();
        if ignored { without_provenance_mut(abi::MPI_ERRCODES_IGNORE) } else { self.pointer() }
    }
}

impl Aint {
    /// The address of a detached buffer, which may be `MPI_BUFFER_AUTOMATIC`.
    pub fn detached(self) -> Returned<[usize; 1], impl FnMut(&[usize; 1])> {
        Returned::new([0], move |&[address]| {
            let automatic = address == abi::MPI_BUFFER_AUTOMATIC;
            self.set(if automatic { places::f08_buffer_automatic().0.addr() } else { address } as MPI_Aint);
        })
    }
}
