//! Pointers to one element. Entry points reject null, unless the parameter is an `Option`.

use std::marker::PhantomData;

use fastbox_engine::ensure;
use fastbox_engine::sys::{Address, Span};

use super::number::fits;
use super::{ByValue, Element, FromC, Param};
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

    #[inline(always)]
    fn non_null(bits: i64, param: &'static Param) -> Option<Self> {
        (bits != 0).then_some(Self { address: Address::new(bits as usize), param, element: PhantomData })
    }

    pub fn name(self) -> &'static str {
        self.param.0
    }
}

impl<E> FromC for Ptr<E> {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Self::non_null(bits, param).ok_or_else(|| param.is_null())
    }
}

impl<E> FromC for Option<Ptr<E>> {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Ptr::non_null(bits, param))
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
        match E::width(self.param) {
            4 => self.bytes().write(0, bits as u32),
            _ => self.bytes().write(0, bits as u64),
        }
    }

    #[inline(always)]
    fn load(self) -> i64 {
        match E::width(self.param) {
            4 => (self.bytes().read::<u32>(0) as i32).into(),
            _ => self.bytes().read::<u64>(0) as i64,
        }
    }

    #[inline(always)]
    fn bytes(&self) -> Span<'_> {
        // SAFETY: it points to an element, whose size is `width`.
        unsafe { Span::new(self.address, E::width(self.param)) }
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
