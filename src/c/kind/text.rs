//! C strings. They are checked when used.

use std::ffi::CStr;

use fastbox_engine::sys::Address;

use super::{Choice, FromC};
use crate::c::failure::Result;
use crate::c::kind::Param;

#[derive(Clone, Copy)]
pub struct Text(Choice);

/// Room for a string.
#[derive(Clone, Copy)]
pub struct OutText(Choice);

impl FromC for Text {
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        // SAFETY: the same promise.
        unsafe { Choice::from_c(bits, param) }.map(Self)
    }
}

impl FromC for OutText {
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        // SAFETY: the same promise.
        unsafe { Choice::from_c(bits, param) }.map(Self)
    }
}

impl Text {
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub fn is_null(self) -> bool {
        self.0.address() == Address::NULL
    }

    /// The exact bytes, which need not be UTF-8.
    pub fn bytes(&self) -> Result<&[u8]> {
        // SAFETY: the standard requires a terminated string.
        Ok(unsafe { CStr::from_ptr(self.0.non_null()?.pointer()) }.to_bytes())
    }

    pub fn string(self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }
}

impl OutText {
    pub fn is_null(self) -> bool {
        self.0.address() == Address::NULL
    }

    /// Stores as much of `text` as fits in `capacity` bytes with a terminator, and returns that length.
    pub fn set(self, text: impl AsRef<[u8]>, capacity: i32) -> Result<i32> {
        let (text, place) = (text.as_ref(), self.0.non_null()?);
        let Ok(room) = usize::try_from(capacity.saturating_sub(1)) else { return Ok(0) };
        let len = text.len().min(room);
        // SAFETY: the standard requires `capacity` bytes there, and `len` is below it.
        unsafe {
            place.copy_from(Address::of(text.as_ptr()), len);
            place.plus(len).pointer::<u8>().write(0);
        }
        Ok(len as i32)
    }
}
