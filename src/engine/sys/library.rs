//! Shared libraries that are loaded on demand, and stay until the process ends.

use std::ffi::{CStr, CString, c_int, c_void};

use crate::{Result, ensure, error};

pub struct Library(*mut c_void);

impl Library {
    /// `scope` is `RTLD_LOCAL` or `RTLD_GLOBAL`.
    pub fn open(name: &str, scope: c_int) -> Result<Self> {
        let path = CString::new(name).map_err(|_| error!(Other, "{name:?} holds a zero byte"))?;
        // SAFETY: the path is a C string, and `dlerror` has a message after a failure.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | scope);
            ensure!(!handle.is_null(), Other, "{}", CStr::from_ptr(libc::dlerror()).to_string_lossy());
            Ok(Self(handle))
        }
    }

    /// # Safety
    /// `F` is the type of a pointer to the library's function `name`.
    pub unsafe fn function<F>(&self, name: &CStr) -> Result<F> {
        // SAFETY: the handle is open, and the caller vouches for the type.
        unsafe {
            let address = libc::dlsym(self.0, name.as_ptr());
            ensure!(!address.is_null(), Other, "it has no {name:?}");
            Ok(std::mem::transmute_copy(&address))
        }
    }
}
