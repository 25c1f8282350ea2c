//! The attributes cached on a communicator, datatype or window.
//!
//! Callbacks may set and delete attributes of the same object, so each step looks at the list afresh.

use std::cell::{Cell, RefCell};

use super::keyval::predefined_key;
use super::ordered_map::OrderedMap;
use crate::abi::HandleKind;
use crate::c::prelude::*;

/// An attribute's value. C sees an integer through a pointer, and Fortran sees an address as an integer.
#[derive(Clone, Copy)]
pub enum Value {
    Address(Address),
    Aint(isize),
    Int(i32),
}

impl Value {
    pub fn set_from(language: Language, word: Address) -> Self {
        match language {
            Language::C => Self::Address(word),
            Language::Fortran => Self::Aint(word.value() as isize),
            Language::FortranMpi1 => Self::Int(word.value() as i32),
        }
    }
}

/// A value at a fixed address, since C may keep a pointer to it.
pub struct Stored {
    value: Cell<Value>,
    /// Set while its delete callback runs, which other threads and that callback must not start again.
    is_leaving: Cell<bool>,
}

impl Stored {
    fn new(value: Value) -> Rc<Self> {
        Rc::new(Self { value: Cell::new(value), is_leaving: Cell::new(false) })
    }

    pub(super) fn value(&self) -> Value {
        self.value.get()
    }

    pub fn as_seen_from(&self, language: Language) -> Address {
        // SAFETY: the cell is not written while this reference lives.
        match (unsafe { &*self.value.as_ptr() }, language) {
            (Value::Address(address), _) => *address,
            (Value::Aint(number), Language::C) => Address::of(number),
            (Value::Int(number), Language::C) => Address::of(number),
            (Value::Aint(number), _) => Address::new(*number as usize),
            (Value::Int(number), _) => Address::new(*number as usize),
        }
    }
}

type Attribute = (Rc<Keyval>, Rc<Stored>);

#[derive(Default)]
pub struct Attributes {
    cached: RefCell<OrderedMap<i32, Attribute>>,
    predefined: RefCell<Vec<(i32, Rc<Stored>)>>,
}

impl Attributes {
    pub const fn new() -> Self {
        Self { cached: RefCell::new(OrderedMap::new()), predefined: RefCell::new(Vec::new()) }
    }

    /// Sets a predefined attribute, such as `abi::MPI_WIN_SIZE`.
    pub fn define(&self, key: i32, value: Value) {
        match self.find_predefined(key) {
            Some(stored) => stored.value.set(value),
            None => self.predefined.borrow_mut().push((key, Stored::new(value))),
        }
    }

    fn find_predefined(&self, key: i32) -> Option<Rc<Stored>> {
        self.predefined.borrow().iter().find(|(known, _)| *known == key).map(|(_, stored)| stored.clone())
    }

    fn find(&self, key: i32) -> Option<Rc<Stored>> {
        self.cached.borrow().get(&key).map(|(_, stored)| stored.clone())
    }

    fn put(&self, keyval: Rc<Keyval>, value: Value) {
        self.cached.borrow_mut().set(keyval.key, (keyval, Stored::new(value)));
    }

    /// The attribute stays if its callback fails. Another thread may set a new value while the callback runs.
    fn delete(&self, mpi: &Mpi, object: Id, keyval: &Keyval) -> Result {
        while let Some(stored) = self.find(keyval.key) {
            if !stored.is_leaving.replace(true) {
                keyval.delete(mpi, object, &stored).inspect_err(|_| stored.is_leaving.set(false))?;
            }
            if self.find(keyval.key).is_some_and(|now| Rc::ptr_eq(&now, &stored)) {
                self.cached.borrow_mut().remove(&keyval.key);
            }
        }
        Ok(())
    }

    fn last(&self) -> Option<Rc<Keyval>> {
        self.cached.borrow().iter().next_back().map(|(_, (keyval, _))| keyval.clone())
    }
}

/// The objects that have attributes are also those that have a name.
pub trait HasAttributes: RefCounted {
    fn attributes(&self) -> &Attributes;
    fn name(&self) -> &ObjectName;

    fn attribute(&self, mpi: &Mpi, key: Int) -> Result<Option<Rc<Stored>>> {
        let predefined = predefined_key(key.get()).map(|(name, key)| (name.starts_with("MPI_WIN_"), key));
        Ok(match (Self::KIND, predefined) {
            (HandleKind::Win, Some((true, key))) => self.attributes().find_predefined(key),
            (HandleKind::Comm, Some((false, key))) => {
                mpi.keyvals.environment.define(abi::MPI_LASTUSEDCODE, Value::Int(mpi.codes.last_used()));
                mpi.keyvals.environment.find_predefined(key)
            }
            _ => self.attributes().find(mpi.keyvals.get(Self::KIND, key)?.key),
        })
    }

    fn set_attribute(&self, mpi: &Mpi, key: Int, value: AttributeValue) -> Result {
        let keyval = mpi.keyvals.get(Self::KIND, key)?;
        self.attributes().delete(mpi, self.handle().id(), &keyval)?;
        self.attributes().put(keyval, Value::set_from(Language::of_caller(), value));
        Ok(())
    }

    fn delete_attribute(&self, mpi: &Mpi, key: Int) -> Result {
        self.attributes().delete(mpi, self.handle().id(), &*mpi.keyvals.get(Self::KIND, key)?)
    }

    /// Runs the copy callbacks for a duplicate. If one fails, the caller deletes what was copied.
    fn copy_attributes(&self, mpi: &Mpi, duplicate: &Attributes) -> Result {
        let keyvals: Vec<_> =
            self.attributes().cached.borrow().iter().map(|(_, (keyval, _))| keyval.clone()).collect();
        for keyval in keyvals {
            let Some(stored) = self.attributes().find(keyval.key) else { continue };
            if let Some(value) = keyval.copy(mpi, self.handle().id(), &stored)? {
                duplicate.put(keyval, value);
            }
        }
        Ok(())
    }

    /// Deletes every attribute, the latest first. Call it while the object's handle is still valid.
    fn delete_attributes(&self, mpi: &Mpi) -> Result {
        while let Some(keyval) = self.attributes().last() {
            self.attributes().delete(mpi, self.handle().id(), &keyval)?;
        }
        Ok(())
    }
}

macro_rules! with_attributes {
    ($($object:ty),*) => {$(
        impl HasAttributes for $object {
            fn attributes(&self) -> &Attributes {
                &self.attributes
            }

            fn name(&self) -> &ObjectName {
                &self.name
            }
        }
    )*};
}
with_attributes!(CommObject, TypeObject, WinObject);
