//! Arrays of C strings: commands and their arguments. They are read only at a root.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use fastbox_engine::sys::Address;

use super::{FromC, Param};
use crate::c::failure::Result;

/// `char **`.
#[derive(Clone, Copy)]
pub struct Argv(Address, &'static Param);

/// `char ***`.
#[derive(Clone, Copy)]
pub struct Argvs(Argv);

impl FromC for Argv {
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self(Address::new(bits as usize), param))
    }
}

impl FromC for Argvs {
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self(Argv(Address::new(bits as usize), param)))
    }
}

impl Argv {
    /// Null throughout for a null array. `index` is within the length that the standard gives the array.
    fn pointer(self, index: usize) -> Address {
        // SAFETY: the array holds pointers, and has one at that index.
        let read = || unsafe { self.0.pointer::<usize>().add(index).read_unaligned() };
        Address::new(if self.0 == Address::NULL { 0 } else { read() })
    }

    pub fn word(self, index: usize) -> Result<OsString> {
        let start = Some(self.pointer(index))
            .filter(|&start| start != Address::NULL)
            .ok_or_else(|| self.1.is_null())?;
        // SAFETY: the standard requires a terminated string.
        Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(start.pointer()) }.to_bytes()).into())
    }

    /// The words before the null pointer.
    pub fn words(self) -> impl Iterator<Item = OsString> {
        (0..).map_while(move |index| self.word(index).ok())
    }
}

impl Argvs {
    pub fn at(self, index: usize) -> Argv {
        Argv(self.0.pointer(index), self.0.1)
    }
}
