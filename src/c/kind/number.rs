//! Numbers. Each displays as its value.

use std::ffi::c_int;
use std::fmt;

use fastbox_engine::sys::Address;
use fastbox_engine::{Class, Error};

use super::{ByValue, Element, Param};
use crate::abi::{self, MPI_Aint, MPI_Count};
use crate::c::failure::{Failure, Result};

#[cold]
#[inline(never)]
fn negative(class: Class, param: &Param, value: i64) -> Failure {
    Error::new(class, format_args!("{} is {value}, but must not be negative", param.0)).into()
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($value:ty => $natural:ty): $plain:ty, $large:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name($value, &'static Param);

        impl $name {
            /// A value that did not come from C, such as a result.
            #[inline]
            pub const fn new(value: $value) -> Self {
                Self(value, &Param("the value", false))
            }

            #[inline(always)]
            pub fn get(self) -> $value {
                self.0
            }

            #[inline(always)]
            pub fn name(self) -> &'static str {
                self.1.0
            }

            /// Whether it has its large-count type.
            pub fn is_large(self) -> bool {
                self.1.1
            }

            /// The value, or an error of `class` if it is negative.
            #[inline(always)]
            pub fn non_negative(self, class: Class) -> Result<$natural> {
                if self.0 < 0 { Err(negative(class, self.1, self.into_c())) } else { Ok(self.0 as $natural) }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl ByValue for $name {
            #[inline(always)]
            fn from_bits(bits: i64, param: &'static Param) -> Self {
                Self(bits as $value, param)
            }

            #[inline(always)]
            fn into_c(self) -> i64 {
                self.0 as i64
            }
        }

        impl Element for $name {
            type Item = Self;
            type Value = $value;

            #[inline(always)]
            fn width(param: &Param) -> usize {
                [size_of::<$plain>(), size_of::<$large>()][usize::from(param.1)]
            }

            #[inline(always)]
            fn decode(bits: i64) -> $value {
                bits as $value
            }

            /// A value that does not fit becomes `MPI_UNDEFINED`, as the standard says of most results.
            #[inline(always)]
            fn encode(value: $value, param: &Param) -> i64 {
                let bits = value as i64;
                if fits::<Self>(bits, param) { bits } else { abi::MPI_UNDEFINED.into() }
            }
        }
    )*};
}

#[inline(always)]
pub(super) fn fits<E: Element>(bits: i64, param: &Param) -> bool {
    E::width(param) == size_of::<i64>() || i32::try_from(bits).is_ok()
}

numbers! {
    Int(i32 => usize): c_int, c_int;
    Rank(i32 => u32): c_int, c_int;
    Tag(i32 => u32): c_int, c_int;
    /// A position in an array of requests.
    Index(i32 => usize): c_int, c_int;
    Weight(i32 => u32): c_int, c_int;
    SpawnCode(i32 => u32): c_int, c_int;
    Fint(i32 => u32): c_int, c_int;
    /// `int`, or `MPI_Count` in a large-count function.
    Count(i64 => u64): c_int, MPI_Count;
    /// `int`, or `MPI_Aint` in a large-count function.
    Displacement(i64 => u64): c_int, MPI_Aint;
    /// `MPI_Aint`, or `MPI_Count` in a large-count function.
    Extent(i64 => u64): MPI_Aint, MPI_Count;
    Aint(i64 => usize): MPI_Aint, MPI_Aint;
    Offset(i64 => u64): i64, i64;
    /// `MPI_Count` in every form of the function.
    LargeCount(i64 => u64): MPI_Count, MPI_Count;
    CallbackSafety(i32 => u32): c_int, c_int;
    SourceOrder(i32 => u32): c_int, c_int;
    ToolEnum(isize => usize): isize, isize;
    CvarHandle(isize => usize): isize, isize;
    PvarHandle(isize => usize): isize, isize;
    PvarSession(isize => usize): isize, isize;
    EventRegistration(isize => usize): isize, isize;
    EventInstance(isize => usize): isize, isize;
}

impl Count {
    /// The value, or `MPI_ERR_COUNT` if it is negative.
    #[inline(always)]
    pub fn checked(self) -> Result<u64> {
        self.non_negative(Class::Count)
    }
}

impl ByValue for bool {
    #[inline(always)]
    fn from_bits(bits: i64, _: &'static Param) -> Self {
        bits != 0
    }

    #[inline(always)]
    fn into_c(self) -> i64 {
        self.into()
    }
}

impl Element for bool {
    type Item = Self;
    type Value = Self;

    #[inline(always)]
    fn width(_: &Param) -> usize {
        size_of::<c_int>()
    }

    #[inline(always)]
    fn decode(bits: i64) -> Self {
        bits != 0
    }

    #[inline(always)]
    fn encode(value: Self, _: &Param) -> i64 {
        value.into()
    }
}

impl ByValue for Address {
    fn from_bits(bits: i64, _: &'static Param) -> Self {
        Self::decode(bits)
    }

    fn into_c(self) -> i64 {
        self.value() as i64
    }
}

impl Element for Address {
    type Item = Self;
    type Value = Self;

    fn width(_: &Param) -> usize {
        size_of::<usize>()
    }

    fn decode(bits: i64) -> Self {
        Self::new(bits as usize)
    }

    fn encode(address: Self, _: &Param) -> i64 {
        address.into_c()
    }
}

/// An address that is not a buffer: `Out<Pointer>` returns memory.
pub type Pointer = Address;
pub type AttributeValue = Address;
pub type ExtraState = Address;
