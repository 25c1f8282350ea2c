//! The user's functions, and the language whose conventions they follow.

use std::cell::Cell;

use fastbox_engine::sys::Address;

use super::{FromC, Param};
use crate::c::failure::Result;

/// The language of the code that makes a call. Callbacks and attribute values depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
    /// Fortran's MPI-1 attribute calls, whose values are INTEGERs and not address-sized.
    FortranMpi1,
}

thread_local! {
    static CALLER: Cell<Language> = const { Cell::new(Language::C) };
}

impl Language {
    pub fn of_caller() -> Self {
        CALLER.get()
    }

    /// Makes C calls on behalf of this language. They still pass through a C profiler.
    pub fn scope<R>(self, calls: impl FnOnce() -> R) -> R {
        struct Restore(Language);
        impl Drop for Restore {
            fn drop(&mut self) {
                CALLER.set(self.0);
            }
        }
        let _restore = Restore(CALLER.replace(self));
        calls()
    }
}

#[derive(Clone, Copy)]
pub struct Callback {
    pub address: Address,
    pub language: Language,
    param: &'static Param,
}

impl FromC for Callback {
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self { address: Address::new(bits as usize), language: Language::of_caller(), param })
    }
}

impl Callback {
    pub fn is_null(self) -> bool {
        self.address == Address::NULL
    }

    pub fn non_null(self) -> Result<Self> {
        if self.is_null() { Err(self.param.is_null()) } else { Ok(self) }
    }

    /// Whether it was given to a large-count function, and so takes an `MPI_Count`.
    pub fn is_large(self) -> bool {
        self.param.1
    }

    /// # Safety
    /// `F` is an `extern "C-unwind" fn` type with the callback's signature, and the address is a function's.
    pub unsafe fn function<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<*const ()>()) };
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&self.address.pointer::<()>()) }
    }
}

// The names tell the generator the C type.
pub type UserFunction = Callback;
pub type ConversionFunction = Callback;
pub type ExtentFunction = Callback;
pub type QueryFunction = Callback;
pub type FreeFunction = Callback;
pub type CancelFunction = Callback;
pub type CopyFunction = Callback;
pub type DeleteFunction = Callback;
pub type XxxCopyFunction = Callback;
pub type XxxDeleteFunction = Callback;
pub type XxxErrorFunction = Callback;
pub type CommErrorFunction = Callback;
pub type EventFunction = Callback;
pub type EventFreeFunction = Callback;
pub type EventDroppedFunction = Callback;
