//! Pointers to one element. Entry points reject null, unless the parameter is an `Option`.

use std::marker::PhantomData;

use fastbox_engine::ensure;
use fastbox_engine::sys::Address;

use super::number::fits;
use super::{Element, FromC, Param, Scalar};
use crate::c::failure::Result;

/// One element in the caller's memory.
pub struct Ptr<E> {
    pub(super) address: Address,
    pub(super) param: &'static Param,
    element: PhantomData<E>,
}

pub type In<E> = Ptr<E>;
pub type Out<E> = Ptr<E>;
pub type InOut<E> = Ptr<E>;

impl<E> Clone for Ptr<E> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Ptr<E> {}

impl<E> Ptr<E> {
    /// # Safety
    /// `address` holds an `E` for as long as the result is used.
    #[inline(always)]
    pub(super) unsafe fn new(address: Address, param: &'static Param) -> Self {
        Self { address, param, element: PhantomData }
    }

    pub fn name(self) -> &'static str {
        self.param.0
    }

    /// Whether it has its large-count type.
    pub fn is_large(self) -> bool {
        self.param.1
    }
}

impl<E> FromC for Ptr<E> {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        // SAFETY: the same promise.
        unsafe { Option::from_c(bits, param) }?.ok_or_else(|| param.is_null())
    }
}

impl<E> FromC for Option<Ptr<E>> {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        // SAFETY: the standard requires a valid pointer, if any.
        Ok((bits != 0).then(|| unsafe { Ptr::new(Address::new(bits as usize), param) }))
    }
}

impl<E: Element> Ptr<E> {
    /// The element as an argument, which can check itself.
    #[inline(always)]
    pub fn item(self) -> E::Item {
        E::Item::from_bits(self.load(), self.param)
    }

    #[inline(always)]
    pub fn get(self) -> E::Value {
        E::decode(self.load())
    }

    /// Stores `value`; a number that does not fit becomes `MPI_UNDEFINED`.
    #[inline(always)]
    pub fn set(self, value: E::Value) {
        let bits = E::encode(value, self.param);
        // SAFETY: the place holds an element, whose size is `width`.
        unsafe {
            match E::width(self.param) {
                4 => self.address.pointer::<i32>().write_unaligned(bits as i32),
                _ => self.address.pointer::<i64>().write_unaligned(bits),
            }
        }
    }

    #[inline(always)]
    fn load(self) -> i64 {
        // SAFETY: the place holds an element, whose size is `width`.
        unsafe {
            match E::width(self.param) {
                4 => self.address.pointer::<i32>().read_unaligned().into(),
                _ => self.address.pointer::<i64>().read_unaligned(),
            }
        }
    }
}

impl<E: Element<Value = i64>> Ptr<E> {
    /// Stores `value`, or fails with `MPI_ERR_VALUE_TOO_LARGE`.
    pub fn try_set(self, value: i64) -> Result {
        let name = self.name();
        ensure!(
            fits::<E>(value, self.param),
            ValueTooLarge,
            "{name} cannot hold {value}; call the _c function"
        );
        self.set(value);
        Ok(())
    }
}
