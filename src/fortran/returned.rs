//! Temporaries that stand in for a Fortran argument during a C call.

use smallvec::SmallVec;

/// A C function's output, as an array of one or more, which goes to the Fortran argument when this is dropped.
pub struct Returned<T, F: FnMut(&T)> {
    value: T,
    give_back: F,
}

impl<T, F: FnMut(&T)> Returned<T, F> {
    #[inline]
    pub fn new(value: T, give_back: F) -> Self {
        Self { value, give_back }
    }

    #[inline]
    pub fn pointer<E>(&mut self) -> *mut E
    where
        T: AsMut<[E]>,
    {
        self.value.as_mut().as_mut_ptr()
    }
}

impl<T, F: FnMut(&T)> Drop for Returned<T, F> {
    #[inline]
    fn drop(&mut self) {
        (self.give_back)(&self.value);
    }
}

/// Enough for the requests of a three-dimensional halo exchange: 26 neighbours, both ways.
const ON_STACK: usize = 64;

/// A converted array. Only long ones use the heap.
pub type Converted<T> = SmallVec<[T; ON_STACK]>;
