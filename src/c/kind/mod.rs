//! Parameter kinds: the types in which the bodies of MPI functions receive their arguments.
//!
//! A kind knows its parameter's name, for messages, and whether the call is a large-count one, so
//! that one body serves `MPI_X` and `MPI_X_c`. Only entry points make kinds that hold pointers, from
//! arguments that the standard requires to be valid; that is why their methods are safe. An array is
//! trusted to have the length that the body derives from the other arguments.
//!
//! `crates/xtask/src/element.rs` gives each kind its C type.

mod array;
mod buffer;
mod callback;
mod form;
mod handle;
mod number;
mod ptr;
mod status;
mod text;
mod words;

pub use array::*;
pub use buffer::*;
pub use callback::*;
pub use form::*;
pub use handle::*;
pub use number::*;
pub use ptr::*;
pub use status::*;
pub use text::*;
pub use words::*;

use super::failure::{Failure, Result, failure};

/// A parameter's name, and whether it has its large-count type.
pub struct Param(pub &'static str, pub bool);

impl Param {
    #[cold]
    #[inline(never)]
    fn is_null(&self) -> Failure {
        failure!(Arg, "{} is a null pointer", self.0)
    }
}

/// An integer or pointer as C passes it.
pub trait Raw: Copy + PartialEq {
    fn of(bits: usize) -> Self;
    fn bits(self) -> i64;
}

macro_rules! raw {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Raw for $type {
            #[inline(always)]
            fn of(bits: usize) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn bits(self) -> i64 {
                self as i64
            }
        }
    )*};
}
raw!([] i32, [] i64, [] isize, [] usize, [T] *const T, [T] *mut T);

pub trait FromC: Sized {
    /// # Safety
    /// `bits` is what a C caller passed for a parameter of this kind, and the result is used only while
    /// the standard keeps that argument valid.
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self>;
}

/// A kind that is passed by value and never followed as a pointer.
pub trait ByValue {
    fn from_bits(bits: i64, param: &'static Param) -> Self;
    fn into_c(self) -> i64;
}

impl<K: ByValue> FromC for K {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self::from_bits(bits, param))
    }
}

/// What a pointer or array parameter can hold.
pub trait Element {
    /// An element as an argument, with the parameter's name.
    type Item: ByValue;
    /// An element as a plain value.
    type Value;

    /// The size of the C type: 4 or 8.
    fn width(param: &Param) -> usize;
    fn decode(bits: i64) -> Self::Value;
    fn encode(value: Self::Value, param: &Param) -> i64;
}
