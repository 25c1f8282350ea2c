//! Arrays. They are checked when used, since many matter only at a root.

use std::marker::PhantomData;

use fastbox_engine::sys::Address;

use super::{Element, FromC, Int, Param, Ptr, Weight};
use crate::abi;
use crate::c::failure::Result;

/// An array whose length is not known yet.
pub struct Array<E> {
    address: Address,
    param: &'static Param,
    element: PhantomData<E>,
}

pub type OutArray<E> = Array<E>;
pub type InOutArray<E> = Array<E>;

/// An array with its length.
pub struct Slice<E> {
    array: Array<E>,
    len: usize,
}

/// A first rank, a last rank and a stride.
pub enum RankRange {}

impl<E> Clone for Array<E> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Array<E> {}

impl<E> FromC for Array<E> {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self { address: Address::new(bits as usize), param, element: PhantomData })
    }
}

impl<E> Array<E> {
    pub fn name(self) -> &'static str {
        self.param.0
    }

    /// Whether its elements have their large-count type.
    pub fn is_large(self) -> bool {
        self.param.1
    }

    pub fn is_null(self) -> bool {
        self.address == Address::NULL
    }

    /// The first `len` elements. Only an empty array may be null.
    #[inline(always)]
    pub fn first(self, len: usize) -> Result<Slice<E>> {
        if self.is_null() && len > 0 { Err(self.param.is_null()) } else { Ok(Slice { array: self, len }) }
    }
}

impl<E: Element> Array<E> {
    /// The first `len` elements as arguments, which can check themselves.
    #[inline(always)]
    pub fn items(self, len: usize) -> Result<impl ExactSizeIterator<Item = E::Item> + Clone> {
        Ok(self.first(len)?.iter().map(Ptr::item))
    }

    pub fn to_vec(self, len: usize) -> Result<Vec<E::Value>> {
        Ok(self.first(len)?.iter().map(Ptr::get).collect())
    }

    /// Stores `values` at the start. The caller limits them to the array's size.
    pub fn fill(self, values: impl IntoIterator<Item = E::Value, IntoIter: ExactSizeIterator>) -> Result {
        let values = values.into_iter();
        self.first(values.len())?.iter().zip(values).for_each(|(place, value)| place.set(value));
        Ok(())
    }
}

impl<E: Element> Slice<E> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn address(&self) -> Address {
        self.array.address
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> Ptr<E> {
        assert!(index < self.len);
        let Array { address, param, .. } = self.array;
        // SAFETY: the array is not null, and has `len` elements.
        unsafe { Ptr::new(address.plus(index * E::width(param)), param) }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Ptr<E>> + Clone + use<E> {
        let (array, len) = (self.array, self.len);
        (0..len).map(move |index| Self { array, len }.at(index))
    }
}

impl Array<RankRange> {
    pub fn ranges(self, len: usize) -> Result<Vec<[i32; 3]>> {
        let numbers = Array::<Int> { address: self.address, param: self.param, element: PhantomData };
        Ok(numbers.to_vec(3 * len)?.as_chunks().0.to_vec())
    }
}

impl Array<Weight> {
    pub fn is_unweighted(self) -> bool {
        self.address.value() == abi::MPI_UNWEIGHTED
    }

    pub fn is_weights_empty(self) -> bool {
        self.address.value() == abi::MPI_WEIGHTS_EMPTY
    }
}
