//! Attribute keys, and how their callbacks are called in each language.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::rc::Weak;

use once_cell::unsync::OnceCell;

use crate::abi::{HandleKind, RawHandle};
use crate::c::prelude::*;

/// Above the predefined keys of the standard ABI and Open MPI's, and far below MPICH's.
const FIRST_KEY: i32 = 1 << 12;
const LAST_KEY: i32 = 1 << 29;

pub struct Keyvals {
    /// A freed key stays usable while attributes hold it, and the program's own reference is gone.
    known: RefCell<BTreeMap<i32, Registration>>,
    next: Cell<i32>,
    /// Keys that nothing holds are forgotten when `known` has grown to this.
    sweep_at: Cell<usize>,
    /// The predefined attributes, which every communicator has.
    pub environment: Attributes,
}

struct Registration {
    keyval: Weak<Keyval>,
    owned: Option<Rc<Keyval>>,
}

pub struct Keyval {
    pub key: i32,
    pub kind: HandleKind,
    pub copy: Callback,
    pub delete: Callback,
    pub extra_state: Address,
    pub adapter: OnceCell<Box<dyn KeyvalAdapter>>,
}

/// Calls a key's functions by the convention of a vendor's C++ or Fortran library.
pub trait KeyvalAdapter {
    fn copy(&self, keyval: &Keyval, object: Id, value: Value) -> (i32, Option<Value>);
    fn delete(&self, keyval: &Keyval, object: Id, value: Value) -> i32;
}

/// The name and C value of a predefined key, given its value in either language.
pub(super) fn predefined_key(key: i32) -> Option<(&'static str, i32)> {
    abi::KEYVALS.iter().find(|&&(_, c, fortran)| key == c || key == fortran).map(|&(name, c, _)| (name, c))
}

fn unused_key<T>(next: i32, known: &BTreeMap<i32, T>) -> Option<i32> {
    (next..LAST_KEY).chain(FIRST_KEY..next).find(|key| !known.contains_key(key))
}

impl Keyvals {
    pub(in crate::c) const fn new() -> Self {
        Self {
            known: RefCell::new(BTreeMap::new()),
            next: Cell::new(FIRST_KEY),
            sweep_at: Cell::new(0),
            environment: Attributes::new(),
        }
    }

    pub fn create(
        &self,
        kind: HandleKind,
        copy: Callback,
        delete: Callback,
        extra_state: Address,
        out: Out<Int>,
    ) -> Result {
        let mut known = self.known.borrow_mut();
        if known.len() >= self.sweep_at.get() {
            known.retain(|_, registration| registration.keyval.strong_count() > 0);
            self.sweep_at.set(2 * known.len());
        }
        let unused = unused_key(self.next.get(), &known);
        let key = unused.ok_or_else(|| failure!(NoMem, "every attribute key is in use"))?;
        self.next.set(key + 1);
        let keyval = Rc::new(Keyval { key, kind, copy, delete, extra_state, adapter: OnceCell::new() });
        known.insert(key, Registration { keyval: Rc::downgrade(&keyval), owned: Some(keyval) });
        out.set(key);
        Ok(())
    }

    pub fn free(&self, kind: HandleKind, key: InOut<Int>) -> Result {
        let keyval = self.get(kind, key.item())?;
        // While attributes hold a key it may be freed again, as delete callbacks that free their key do.
        self.known.borrow_mut().entry(keyval.key).and_modify(|known| known.owned = None);
        key.set(abi::MPI_KEYVAL_INVALID);
        Ok(())
    }

    pub fn find(&self, key: i32) -> Option<Rc<Keyval>> {
        self.known.borrow().get(&key)?.keyval.upgrade()
    }

    /// A key that the program created for this kind of object.
    pub(super) fn get(&self, kind: HandleKind, key: Int) -> Result<Rc<Keyval>> {
        let name = key.name();
        ensure!(key.get() != abi::MPI_KEYVAL_INVALID, Keyval, "{name} is MPI_KEYVAL_INVALID");
        if let Some((predefined, _)) = predefined_key(key.get()) {
            return Err(failure!(
                Keyval,
                "{name} is {predefined}, which is predefined and cannot be used here"
            ));
        }
        let keyval = self
            .find(key.get())
            .ok_or_else(|| failure!(Keyval, "{name} is {key}, which is no attribute key"))?;
        let [made_for, noun] = [keyval.kind, kind].map(|kind| kind.noun_and_class().0);
        ensure!(keyval.kind == kind, Keyval, "{name} was created for a {made_for}, not for a {noun}");
        Ok(keyval)
    }
}

/// A Fortran callback's argument: an INTEGER in the MPI-1 calls, and address-sized otherwise.
#[repr(transparent)]
struct Word(usize);

impl Word {
    fn new(value: Address, language: Language) -> Self {
        let mut bytes = value.value().to_ne_bytes();
        if language == Language::FortranMpi1 {
            bytes[..4].copy_from_slice(&(value.value() as i32).to_ne_bytes());
        }
        Self(usize::from_ne_bytes(bytes))
    }

    fn get(&self, language: Language) -> Address {
        let integer = i32::from_ne_bytes(self.0.to_ne_bytes().as_chunks().0[0]);
        Address::new(if language == Language::FortranMpi1 { integer as usize } else { self.0 })
    }
}

type Int32 = *mut c_int;
type CopyInC = unsafe extern "C-unwind" fn(RawHandle, c_int, Address, Address, *mut Address, Int32) -> c_int;
type DeleteInC = unsafe extern "C-unwind" fn(RawHandle, c_int, Address, Address) -> c_int;
type CopyInFortran = unsafe extern "C-unwind" fn(Int32, Int32, *mut Word, *mut Word, *mut Word, Int32, Int32);
type DeleteInFortran = unsafe extern "C-unwind" fn(Int32, Int32, *mut Word, *mut Word, Int32);

impl Keyval {
    /// The value for a duplicate of `object`, if it gets one.
    pub(super) fn copy(&self, mpi: &Mpi, object: Id, stored: &Stored) -> Result<Option<Value>> {
        if self.copy.is_null() {
            return Ok(None);
        }
        if abi::DUP_SENTINEL == Some(self.copy.address.value()) {
            return Ok(Some(stored.value()));
        }
        if let Some(adapter) = self.adapter.get() {
            let (code, value) = mpi.callback(|| adapter.copy(self, object, stored.value()));
            return outcome(code, "copy").map(|()| value);
        }
        let Self { mut key, kind, copy, extra_state, .. } = *self;
        let old = stored.as_seen_from(copy.language);
        let (mut new, mut flag, mut code) = (Address::NULL, 0, abi::MPI_SUCCESS);
        // SAFETY: the program gave this function as a copy callback for this kind, in this language.
        mpi.callback(|| unsafe {
            if copy.language == Language::C {
                let handle = kind.encode(object) as RawHandle;
                code = copy.function::<CopyInC>()(handle, key, extra_state, old, &mut new, &mut flag);
            } else {
                let [extra, old, out] =
                    &mut [extra_state, old, new].map(|word| Word::new(word, copy.language));
                let handle = &mut kind.encode_fortran(object);
                copy.function::<CopyInFortran>()(handle, &mut key, extra, old, out, &mut flag, &mut code);
                new = out.get(copy.language);
            }
        });
        outcome(code, "copy")?;
        // An unchanged value keeps its meaning, even if another language set it.
        Ok((flag != 0).then(|| if new == old { stored.value() } else { Value::set_from(copy.language, new) }))
    }

    pub(super) fn delete(&self, mpi: &Mpi, object: Id, stored: &Stored) -> Result {
        if self.delete.is_null() {
            return Ok(());
        }
        if let Some(adapter) = self.adapter.get() {
            return outcome(mpi.callback(|| adapter.delete(self, object, stored.value())), "delete");
        }
        let Self { mut key, kind, delete, extra_state, .. } = *self;
        let (value, mut code) = (stored.as_seen_from(delete.language), abi::MPI_SUCCESS);
        // SAFETY: the program gave this function as a delete callback for this kind, in this language.
        mpi.callback(|| unsafe {
            if delete.language == Language::C {
                code =
                    delete.function::<DeleteInC>()(kind.encode(object) as RawHandle, key, value, extra_state);
            } else {
                let [value, extra] = &mut [value, extra_state].map(|word| Word::new(word, delete.language));
                let handle = &mut kind.encode_fortran(object);
                delete.function::<DeleteInFortran>()(handle, &mut key, value, extra, &mut code);
            }
        });
        outcome(code, "delete")
    }
}

fn outcome(code: i32, role: &str) -> Result {
    match code {
        abi::MPI_SUCCESS => Ok(()),
        _ => Err(Failure::with_code(code, &format!("an attribute's {role} callback"))),
    }
}

#[test]
fn keys_wrap_around_past_those_in_use() {
    let known = BTreeMap::from([(LAST_KEY - 1, ()), (FIRST_KEY, ())]);
    let found = [LAST_KEY - 2, LAST_KEY - 1, LAST_KEY].map(|next| unused_key(next, &known));
    assert_eq!(found, [LAST_KEY - 2, FIRST_KEY + 1, FIRST_KEY + 1].map(Some));
}
