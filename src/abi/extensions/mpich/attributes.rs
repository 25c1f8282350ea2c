//! The attribute hooks that MPICH's C++ and `mpi_f08` libraries import.

use std::ffi::c_int;

use crate::abi::RawHandle;
use crate::c::attribute;
use crate::c::entry::{Target, arg, object, running, value};
use crate::c::prelude::*;

/// How MPICH tells which language's kind of value an attribute has.
const VALUE_TYPES: [(c_int, Language); 3] =
    [(0, Language::C), (1, Language::Fortran), (3, Language::FortranMpi1)];

fn language_of(value_type: c_int) -> Language {
    VALUE_TYPES.iter().find(|known| known.0 == value_type).map_or(Language::C, |known| known.1)
}

const OBJECT: &Param = &Param("the object", false);
const KEY: &Param = &Param("keyval", false);
const VALUE: &Param = &Param("attribute_val", false);
const FLAG: &Param = &Param("flag", false);

macro_rules! typed_access {
    ($($object:ty: $get:ident = $c_get:ident, $set:ident = $c_set:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $get(handle: RawHandle, key: c_int, value: usize, flag: usize, value_type: c_int) -> c_int {
            // SAFETY: the other arguments are those of the standard function.
            running(&stringify!($c_get), Target::Handle(<$object>::KIND, handle as usize), |mpi| unsafe {
                let (object, key) = (object::<$object>(mpi, handle, OBJECT)?, arg(key, KEY)?);
                let (value, flag) = (arg(value, VALUE)?, arg(flag, FLAG)?);
                language_of(value_type).scope(|| attribute::MPI_Xxx_get_attr(mpi, &*object, key, value, flag))
            })
        }

        #[unsafe(no_mangle)]
        extern "C-unwind" fn $set(handle: RawHandle, key: c_int, word: usize, value_type: c_int) -> c_int {
            running(&stringify!($c_set), Target::Handle(<$object>::KIND, handle as usize), |mpi| {
                let object = object::<$object>(mpi, handle, OBJECT)?;
                language_of(value_type).scope(|| object.set_attribute(mpi, value(key, KEY), value(word, VALUE)))
            })
        }
    )*};
}

typed_access! {
    CommObject: MPII_Comm_get_attr = MPI_Comm_get_attr, MPII_Comm_set_attr = MPI_Comm_set_attr;
    TypeObject: MPII_Type_get_attr = MPI_Type_get_attr, MPII_Type_set_attr = MPI_Type_set_attr;
    WinObject: MPII_Win_get_attr = MPI_Win_get_attr, MPII_Win_set_attr = MPI_Win_set_attr;
}

/// Each takes the program's function first, and calls it.
struct Proxies {
    copy: CopyProxy,
    delete: DeleteProxy,
}

type CopyProxy = unsafe extern "C-unwind" fn(
    Address,
    RawHandle,
    c_int,
    Address,
    c_int,
    Address,
    *mut Address,
    *mut c_int,
) -> c_int;
type DeleteProxy = unsafe extern "C-unwind" fn(Address, RawHandle, c_int, c_int, Address, Address) -> c_int;

fn type_and_word(value: Value) -> (c_int, Address) {
    let [(pointer, _), (aint, _), (int, _)] = VALUE_TYPES;
    match value {
        Value::Address(address) => (pointer, address),
        Value::Aint(number) => (aint, Address::new(number as usize)),
        Value::Int(number) => (int, Address::new(number as usize)),
    }
}

impl KeyvalAdapter for Proxies {
    fn copy(&self, keyval: &Keyval, object: Id, value: Value) -> (i32, Option<Value>) {
        let Keyval { key, kind, copy, extra_state, .. } = *keyval;
        let (handle, (value_type, word)) = (kind.encode(object) as RawHandle, type_and_word(value));
        let (mut new, mut flag) = (Address::NULL, 0);
        // SAFETY: the vendor's library registered this proxy for this key's function.
        let code = unsafe {
            (self.copy)(copy.address, handle, key, extra_state, value_type, word, &mut new, &mut flag)
        };
        (code, (flag != 0).then(|| Value::set_from(language_of(value_type), new)))
    }

    fn delete(&self, keyval: &Keyval, object: Id, value: Value) -> i32 {
        let Keyval { key, kind, delete, extra_state, .. } = *keyval;
        let (handle, (value_type, word)) = (kind.encode(object) as RawHandle, type_and_word(value));
        // SAFETY: the vendor's library registered this proxy for this key's function.
        unsafe { (self.delete)(delete.address, handle, key, value_type, word, extra_state) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPII_Keyval_set_proxy(key: c_int, copy: CopyProxy, delete: DeleteProxy) {
    running(&"MPII_Keyval_set_proxy", Target::Process, |mpi| {
        if let Some(keyval) = mpi.keyvals.find(key) {
            keyval.adapter.get_or_init(|| Box::new(Proxies { copy, delete }));
        }
        Ok(())
    });
}
