//! A table from ids to values, which it holds inline.
//!
//! A slot's generation changes whenever it is vacated, so a stale id finds nothing unless the slot
//! is in use again exactly a multiple of 255 generations later.

use std::cell::RefCell;

use fastbox_engine::Error;

use crate::abi::{HandleKind, Id};
use crate::c::failure::Result;
use crate::c::heap::fallibly;

pub struct HandleTable<T> {
    kind: HandleKind,
    inner: RefCell<Slots<T>>,
}

struct Slots<T> {
    slots: Vec<Slot<T>>,
    /// The slot vacated last, whose memory is the likeliest to be cached.
    first_vacant: u32,
}

struct Slot<T> {
    /// The id of the value, or of the next one.
    id: Id,
    next_vacant: u32,
    value: Option<T>,
}

/// Ends the list of vacant slots.
const NONE: u32 = u32::MAX;

impl<T> HandleTable<T> {
    pub const fn of(kind: HandleKind) -> Self {
        Self { kind, inner: RefCell::new(Slots { slots: Vec::new(), first_vacant: NONE }) }
    }

    /// `look` may read this table, but not change it.
    #[inline(always)]
    pub fn with<R>(&self, id: Id, look: impl FnOnce(&T) -> R) -> Option<R> {
        self.inner.borrow().find(id).map(look)
    }

    /// `change` must not use this table.
    pub fn update<R>(&self, id: Id, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        let slots = &mut self.inner.borrow_mut().slots;
        slots.get_mut(id.index()).filter(|slot| slot.id == id)?.value.as_mut().map(change)
    }

    /// # Safety
    /// The table does not change while the result is in use.
    #[inline(always)]
    pub unsafe fn get_unguarded(&self, id: Id) -> Option<&T> {
        // SAFETY: the caller's promise.
        unsafe { self.inner.try_borrow_unguarded() }.ok()?.find(id)
    }

    #[inline(always)]
    pub fn insert(&self, value: T) -> Result<Id> {
        self.insert_with(|| value)
    }

    /// Builds the value in its place. `make` must not use this table.
    #[inline(always)]
    pub fn insert_with(&self, make: impl FnOnce() -> T) -> Result<Id> {
        let inner = &mut *self.inner.borrow_mut();
        if inner.first_vacant == NONE {
            inner.grow(self.kind)?;
        }
        let slot = &mut inner.slots[inner.first_vacant as usize];
        inner.first_vacant = slot.next_vacant;
        // The slot is vacant; forgetting its `None` keeps the code to drop a value off this path.
        std::mem::forget(slot.value.replace(make()));
        Ok(slot.id)
    }

    #[inline(always)]
    pub fn remove(&self, id: Id) -> Option<T> {
        self.vacate(id, Option::take)
    }

    /// Removes the value if `empty` succeeds, which must leave it owning nothing. It is never moved or dropped.
    #[inline(always)]
    pub fn consume<R>(&self, id: Id, empty: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        self.vacate(
            id,
            #[inline(always)]
            |value| {
                let contents = empty(value.as_mut()?)?;
                std::mem::forget(value.take());
                Some(contents)
            },
        )
    }

    #[inline(always)]
    fn vacate<R>(&self, id: Id, take: impl FnOnce(&mut Option<T>) -> Option<R>) -> Option<R> {
        let inner = &mut *self.inner.borrow_mut();
        let slot = inner.slots.get_mut(id.index()).filter(|slot| slot.id == id)?;
        let value = take(&mut slot.value)?;
        if !id.is_predefined() {
            slot.id = Id::new(id.index(), id.generation().wrapping_add(1).max(1));
            slot.next_vacant = std::mem::replace(&mut inner.first_vacant, id.index() as u32);
        }
        Some(value)
    }

    /// Puts a value under a predefined id.
    pub fn install(&self, id: Id, value: T) {
        let mut inner = self.inner.borrow_mut();
        inner.reserve_predefined(self.kind);
        let old = inner.slots[id.index()].value.replace(value);
        drop(inner);
        drop(old);
    }

    /// The ids in use, predefined ones first.
    pub fn ids(&self) -> Vec<Id> {
        self.inner.borrow().slots.iter().filter(|slot| slot.value.is_some()).map(|slot| slot.id).collect()
    }
}

impl<T: Clone> HandleTable<T> {
    #[inline(always)]
    pub fn get(&self, id: Id) -> Option<T> {
        self.with(id, T::clone)
    }
}

impl<T> Slots<T> {
    #[inline(always)]
    fn find(&self, id: Id) -> Option<&T> {
        self.slots.get(id.index()).filter(|slot| slot.id == id)?.value.as_ref()
    }

    fn reserve_predefined(&mut self, kind: HandleKind) {
        let missing = self.slots.len()..kind.predefined().len();
        self.slots.extend(missing.map(|index| Slot {
            id: Id::predefined(index),
            next_vacant: NONE,
            value: None,
        }));
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, kind: HandleKind) -> Result {
        self.reserve_predefined(kind);
        let index = self.slots.len();
        if index == Id::CAPACITY || fallibly(|| self.slots.try_reserve(1)).is_err() {
            let noun = kind.noun_and_class().0;
            let cause = format_args!("there is no room for another {noun} beside the {index} that exist");
            return Err(Error::new(fastbox_engine::Class::NoMem, cause).into());
        }
        // Kinds start far apart, so that a handle of the wrong kind rarely names an object.
        let generation = 1 + 23 * kind as u8;
        self.slots.push(Slot { id: Id::new(index, generation), next_vacant: NONE, value: None });
        self.first_vacant = index as u32;
        Ok(())
    }
}
