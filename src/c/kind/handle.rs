//! Handles that are looked up on use. A parameter of type `&Object` is looked up on entry instead.

use std::marker::PhantomData;
use std::rc::Rc;

use fastbox_engine::Error;

use super::{ByValue, Element, Param, Ptr};
use crate::abi::{HandleKind, Id};
use crate::c::failure::{Failure, Result};
use crate::c::object::{Object, OpObject, RefCounted, TypeObject};
use crate::c::state::{Mpi, refuse_other_abis};

pub struct Handle<T> {
    raw: usize,
    param: &'static Param,
    object: PhantomData<T>,
}

pub type TypeArg = Handle<TypeObject>;
pub type OpArg = Handle<OpObject>;

impl<T> Clone for Handle<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> ByValue for Handle<T> {
    #[inline(always)]
    fn from_bits(bits: i64, param: &'static Param) -> Self {
        Self { raw: bits as usize, param, object: PhantomData }
    }

    #[inline(always)]
    fn into_c(self) -> i64 {
        self.raw as i64
    }
}

impl<T: Object> Element for T {
    type Item = Handle<T>;
    type Value = Id;

    #[inline(always)]
    fn width(_: &Param) -> usize {
        T::KIND.width()
    }

    #[inline(always)]
    fn decode(bits: i64) -> Id {
        T::KIND.decode(bits as usize)
    }

    #[inline(always)]
    fn encode(id: Id, _: &Param) -> i64 {
        T::KIND.encode(id) as i64
    }
}

impl<T: Object> Handle<T> {
    #[inline(always)]
    pub fn of(id: Id) -> Self {
        Self { raw: T::KIND.encode(id), param: &Param("the handle", false), object: PhantomData }
    }

    #[inline(always)]
    pub fn id(self) -> Id {
        T::KIND.decode(self.raw)
    }

    #[inline(always)]
    pub fn name(self) -> &'static str {
        self.param.0
    }

    #[inline(always)]
    pub fn is_same_as(self, other: Self) -> bool {
        self.raw == other.raw
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.id() == Id::NULL
    }

    /// The entry of `all` that a predefined handle stands for. Every ABI lists the null handle first, and then
    /// the predefined datatypes or operations in the engine's order.
    #[inline(always)]
    pub fn among<E: Copy>(self, all: &[E]) -> Option<E> {
        let id = self.id();
        all.get(id.index().wrapping_sub(1)).copied().filter(|_| id.is_predefined())
    }

    /// Looks at the table's entry, without counting a reference. `look` must not change that table.
    #[inline(always)]
    pub fn with<R>(self, mpi: &Mpi, look: impl FnOnce(&T::Entry) -> R) -> Result<R> {
        T::table(mpi).with(self.id(), look).ok_or_else(|| self.invalid())
    }

    /// The error for a handle that names no object.
    #[inline(always)]
    pub fn invalid(self) -> Failure {
        invalid(T::KIND, self.raw, self.param)
    }
}

impl<T: RefCounted> Handle<T> {
    #[inline(always)]
    pub fn get(self, mpi: &Mpi) -> Result<Rc<T>> {
        self.with(mpi, Rc::clone)
    }

    /// `None` for the null handle.
    #[inline(always)]
    pub fn optional(self, mpi: &Mpi) -> Result<Option<Rc<T>>> {
        if self.is_null() { Ok(None) } else { self.get(mpi).map(Some) }
    }
}

#[cold]
#[inline(never)]
fn invalid(kind: HandleKind, raw: usize, &Param(name, _): &Param) -> Failure {
    let (noun, class) = kind.noun_and_class();
    let id = kind.decode(raw);
    // A library for another ABI may have been loaded since the first call.
    refuse_other_abis();
    let cause = match kind.name_of(id) {
        Some(null) if id == Id::NULL => format!("{name} is {null}"),
        Some(predefined) => format!("{name} is {predefined}, which cannot be used here or at this time"),
        None if id == Id::INVALID => format!("{name} is {raw:#x}, which is no {noun}"),
        None => format!("{name} is {raw:#x}, which is no {noun}, or one that was freed"),
    };
    Error::new(class, format_args!("{cause}")).into()
}

impl<T: RefCounted> Ptr<T> {
    /// Gives the caller a handle to `object`, to be freed once.
    pub fn publish(self, mpi: &Mpi, object: &Rc<T>) -> Result {
        self.set(T::publish(mpi, object)?);
        Ok(())
    }

    /// The object, if the caller may free it.
    pub fn freeable(self, mpi: &Mpi) -> Result<Rc<T>> {
        let object = self.item().get(mpi)?;
        let Some(predefined) = T::KIND.name_of(self.get()) else { return Ok(object) };
        let cause = format_args!("{} is {predefined}, which cannot be freed", self.name());
        Err(Error::new(T::KIND.noun_and_class().1, cause).into())
    }

    /// Takes back the caller's handle, and leaves the null handle in its place.
    pub fn release(self, mpi: &Mpi) -> Result<Rc<T>> {
        let object = self.item().get(mpi)?;
        object.release(mpi);
        self.set(Id::NULL);
        Ok(object)
    }
}
