//! Temporaries that stand in for a Fortran argument during a C call.

use smallvec::SmallVec;

/// A C function's output, which goes to the Fortran argument when this is dropped.
pub struct Returned<T, F: FnMut(&T)> {
    value: T,
    give_back: F,
}

impl<T, F: FnMut(&T)> Returned<T, F> {
    #[inline]
    pub fn new(value: T, give_back: F) -> Self {
        Self { value, give_back }
    }
}

impl<T: Memory, F: FnMut(&T)> Returned<T, F> {
    #[inline]
    pub fn pointer(&mut self) -> *mut T::Element {
        self.value.pointer()
    }
}

impl<T, F: FnMut(&T)> Drop for Returned<T, F> {
    #[inline]
    fn drop(&mut self) {
        (self.give_back)(&self.value);
    }
}

/// What a C function can be given a pointer to.
pub trait Memory {
    type Element;

    fn pointer(&mut self) -> *mut Self::Element;
}

/// One value.
pub struct One<T>(pub T);

impl<T> Memory for One<T> {
    type Element = T;

    #[inline]
    fn pointer(&mut self) -> *mut T {
        &mut self.0
    }
}

/// The caller's own memory.
impl<T> Memory for *mut T {
    type Element = T;

    #[inline]
    fn pointer(&mut self) -> *mut T {
        *self
    }
}

/// Enough for the requests of a three-dimensional halo exchange: 26 neighbours, both ways.
const ON_STACK: usize = 64;

/// A converted array. Only long ones use the heap.
pub type Converted<T> = SmallVec<[T; ON_STACK]>;

impl<T> Memory for Converted<T> {
    type Element = T;

    #[inline]
    fn pointer(&mut self) -> *mut T {
        self.as_mut_ptr()
    }
}
