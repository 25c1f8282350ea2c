//! Loads libfabric, and chooses a provider.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{null, null_mut};

use super::abi::*;
use crate::sys::library::{FABRIC, Library};
use crate::{Result, ensure};

type GetInfo =
    unsafe extern "C" fn(u32, *const c_char, *const c_char, u64, *const fi_info, *mut *mut fi_info) -> c_int;

pub struct Libfabric {
    getinfo: GetInfo,
    dupinfo: unsafe extern "C" fn(*const fi_info) -> *mut fi_info,
    freeinfo: unsafe extern "C" fn(*mut fi_info),
    strerror: unsafe extern "C" fn(c_int) -> *const c_char,
    pub fabric: unsafe extern "C" fn(*mut fi_fabric_attr, *mut *mut fid_fabric, Opaque) -> c_int,
}

impl Libfabric {
    pub fn load() -> Result<Self> {
        FABRIC.load(Self::bind)
    }

    fn bind(library: Library) -> Result<Self> {
        // SAFETY: each field's type is the signature of the function that it is loaded from.
        unsafe {
            Ok(Self {
                getinfo: library.function(c"fi_getinfo")?,
                dupinfo: library.function(c"fi_dupinfo")?,
                freeinfo: library.function(c"fi_freeinfo")?,
                strerror: library.function(c"fi_strerror")?,
                fabric: library.function(c"fi_fabric")?,
            })
        }
    }

    /// Puts an error number of either sign into words.
    pub fn describe(&self, status: c_int) -> String {
        // SAFETY: the function returns a static string for any number.
        unsafe { text((self.strerror)(status.saturating_abs())) }
    }

    pub fn check(&self, call: &str, status: c_int) -> Result {
        ensure!(status == 0, Other, "libfabric's {call} failed: {}", self.describe(status));
        Ok(())
    }

    /// libfabric's first choice among the providers that `FI_PROVIDER` allows. It is never freed.
    pub fn best_provider(&self) -> Result<*mut fi_info> {
        // SAFETY: duplicating nothing gives zeroed hints with all their parts, and `fi_getinfo` returns a
        // list of at least one entry when it succeeds.
        unsafe {
            let hints = (self.dupinfo)(null());
            ensure!(!hints.is_null(), NoMem, "libfabric is out of memory");
            (*hints).caps = FI_MSG | FI_TAGGED | FI_REMOTE_COMM;
            (*hints).mode = FI_CONTEXT | FI_CONTEXT2;
            (*(*hints).ep_attr).r#type = FI_EP_RDM;
            let domain = &mut *(*hints).domain_attr;
            domain.threading = FI_THREAD_DOMAIN;
            domain.data_progress = FI_PROGRESS_MANUAL;
            domain.resource_mgmt = FI_RM_ENABLED;
            // We expose no memory to remote access, so only the first and the last ask anything of us.
            domain.mr_mode =
                FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

            let mut list = null_mut();
            let status = (self.getinfo)(VERSION, null(), null(), 0, hints, &mut list);
            (self.freeinfo)(hints);
            ensure!(
                status == 0,
                Other,
                "libfabric has no provider of reliable datagrams between hosts ({}; FI_PROVIDER is {}); \
                 `fi_info -t FI_EP_RDM` lists the candidates",
                self.describe(status),
                std::env::var("FI_PROVIDER").map_or("not set".into(), |name| format!("\"{name}\""))
            );
            (self.freeinfo)(std::mem::take(&mut (*list).next));
            Ok(list)
        }
    }
}

/// # Safety
/// `string` is a C string.
pub unsafe fn text(string: *const c_char) -> String {
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
