//! Shared libraries that are loaded on demand, and stay until the process ends.

use std::ffi::{CStr, CString, c_int, c_void};

use crate::{Result, ensure, error};

pub struct OnDemand {
    name: &'static str,
    file: &'static str,
    debian_package: &'static str,
    /// The variable that names another file.
    pub setting: &'static str,
    scope: c_int,
}

pub const FABRIC: OnDemand = OnDemand {
    name: "libfabric",
    file: "libfabric.so.1",
    debian_package: "libfabric1",
    setting: "FASTBOX_FABRIC_LIBRARY",
    scope: libc::RTLD_LOCAL,
};

pub const PMIX: OnDemand = OnDemand {
    name: "libpmix",
    file: "libpmix.so.2",
    debian_package: "libpmix2",
    setting: "FASTBOX_PMIX_LIBRARY",
    // Its plug-ins may expect its symbols to be global.
    scope: libc::RTLD_GLOBAL,
};

impl OnDemand {
    /// Loads the library, and lets `bind` look up its functions.
    pub fn load<T>(&self, bind: impl FnOnce(Library) -> Result<T>) -> Result<T> {
        let Self { name, debian_package, setting, .. } = self;
        let _reserved = super::streams::reserve();
        let chosen = std::env::var(setting).ok().filter(|file| !file.is_empty());
        Library::open(chosen.as_deref().unwrap_or(self.file), self.scope).and_then(bind).map_err(|cause| {
            error!(
                Other,
                "{name} does not load ({cause}); install it ({debian_package} on Debian), or name it in {setting}"
            )
        })
    }
}

pub struct Library(*mut c_void);

impl Library {
    fn open(name: &str, scope: c_int) -> Result<Self> {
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
