//! C strings. They are checked when used.

use std::ffi::CStr;

use fastbox_engine::sys::{Address, Span};

use super::{Choice, FromC, Param};
use crate::c::failure::Result;

#[derive(Clone, Copy)]
pub struct Text(Choice);

/// Room for a string.
#[derive(Clone, Copy)]
pub struct OutText(Choice);

impl FromC for Text {
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self(Choice(Address::new(bits as usize), param)))
    }
}

impl FromC for OutText {
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self(Choice(Address::new(bits as usize), param)))
    }
}

impl Text {
    pub fn name(self) -> &'static str {
        self.0.name()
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
        self.0.non_null()?;
        let Ok(room) = usize::try_from(capacity.saturating_sub(1)) else { return Ok(0) };
        let len = text.as_ref().len().min(room);
        self.0.span(0, len + 1)?.copy_from(Span::of(&mut [&text.as_ref()[..len], &[0]].concat()));
        Ok(len as i32)
    }
}
