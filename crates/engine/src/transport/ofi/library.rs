//! Loads libfabric, and chooses a provider.

use std::ffi::{CStr, c_char, c_int};
use std::net::IpAddr;
use std::ptr::{null, null_mut};

use super::abi::*;
use super::interface::Interface;
use crate::sys::interfaces;
use crate::sys::library::{FABRIC, Library};
use crate::{Result, ensure, error};

type GetInfo =
    unsafe extern "C" fn(u32, *const c_char, *const c_char, u64, *const fi_info, *mut *mut fi_info) -> c_int;

#[derive(Clone, Copy)]
pub struct Libfabric {
    version: unsafe extern "C" fn() -> u32,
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
                version: library.function(c"fi_version")?,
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

    /// The interfaces of libfabric's first choice among the providers that `FI_PROVIDER` allows.
    pub fn offers(&self) -> Result<Offers> {
        // Only the first and the last ask anything of us for messages; the others are about windows.
        let mut modes = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
        let plain = self.query(0, modes)?;
        let provider = plain.usable().next().map(Offer::provider).ok_or_else(|| {
            error!(
                Other,
                "libfabric's udp provider stalls on long messages; choose another, as with FI_PROVIDER=tcp"
            )
        })?;
        if core_of(&provider) == "efa" {
            // EFA turns its registration cache off for a program that offers to register buffers itself.
            modes &= !FI_MR_LOCAL;
        }
        let same_provider = |caps| {
            let mut offers = self.query(caps, modes).ok()?;
            offers.provider = Some(provider.clone());
            let any = offers.usable().next().is_some();
            any.then_some(offers)
        };
        let best = same_provider(FI_RMA).or_else(|| same_provider(0));
        Ok(best.unwrap_or_else(|| {
            let mut plain = plain;
            plain.provider = Some(provider);
            plain
        }))
    }

    fn query(&self, more_caps: u64, mr_mode: c_int) -> Result<Offers> {
        // SAFETY: duplicating nothing gives zeroed hints with all their parts.
        unsafe {
            let hints = (self.dupinfo)(null());
            ensure!(!hints.is_null(), NoMem, "libfabric is out of memory");
            (*hints).caps = FI_MSG | FI_TAGGED | FI_REMOTE_COMM | more_caps;
            (*hints).mode = FI_CONTEXT | FI_CONTEXT2;
            (*(*hints).ep_attr).r#type = FI_EP_RDM;
            let domain = &mut *(*hints).domain_attr;
            domain.threading = FI_THREAD_DOMAIN;
            domain.data_progress = FI_PROGRESS_MANUAL;
            domain.resource_mgmt = FI_RM_ENABLED;
            domain.mr_mode = mr_mode;

            let (version, mut list) = ((self.version)().clamp(OLDEST_VERSION, WANTED_VERSION), null_mut());
            let status = (self.getinfo)(version, null(), null(), 0, hints, &mut list);
            (self.freeinfo)(hints);
            ensure!(
                status == 0,
                Other,
                "libfabric has no provider of reliable datagrams between hosts ({}; FI_PROVIDER is {}); \
                 `fi_info -t FI_EP_RDM` lists the candidates",
                self.describe(status),
                std::env::var("FI_PROVIDER").map_or("not set".into(), |name| format!("\"{name}\""))
            );
            Ok(Offers { library: *self, list, provider: None, has_rma: more_caps & FI_RMA != 0 })
        }
    }
}

/// The provider beneath any layers: `tcp` for `tcp;ofi_rxm`.
pub fn core_of(provider: &str) -> &str {
    provider.split(';').next().unwrap_or(provider)
}

/// Whether a provider works through the kernel's TCP sockets, so that the processor does all the work.
pub fn uses_sockets(provider: &str) -> bool {
    matches!(core_of(provider), "tcp" | "net" | "sockets")
}

/// A list from `fi_getinfo`.
pub struct Offers {
    pub library: Libfabric,
    list: *mut fi_info,
    /// If set, only this provider's entries count.
    provider: Option<String>,
    pub has_rma: bool,
}

impl Offers {
    fn usable(&self) -> impl Iterator<Item = Offer<'_>> {
        // SAFETY: the list lives as long as `self`.
        let all = unsafe { std::iter::successors(self.list.as_ref(), |info| info.next.as_ref()) };
        all.map(Offer).filter(|offer| match &self.provider {
            Some(provider) => offer.provider() == *provider,
            None => core_of(&offer.provider()) != "udp",
        })
    }

    pub fn interfaces(&self) -> Vec<Interface> {
        self.usable().map(Offer::interface).collect()
    }

    pub fn provider(&self) -> &str {
        self.provider.as_deref().unwrap_or_default()
    }

    /// A copy of the entry at this position in [`Self::interfaces`]. It is never freed.
    pub fn keep(&self, position: usize) -> Result<*mut fi_info> {
        // SAFETY: the entry is one of libfabric's own.
        let info = unsafe { (self.library.dupinfo)(self.usable().nth(position).expect("it was listed").0) };
        ensure!(!info.is_null(), NoMem, "libfabric is out of memory");
        Ok(info)
    }
}

impl Drop for Offers {
    fn drop(&mut self) {
        // SAFETY: the list came from `fi_getinfo`, and nothing borrows it.
        unsafe { (self.library.freeinfo)(self.list) }
    }
}

#[derive(Clone, Copy)]
struct Offer<'a>(&'a fi_info);

impl Offer<'_> {
    fn provider(self) -> String {
        // SAFETY: an entry has all its attributes.
        unsafe { text((*self.0.fabric_attr).prov_name) }
    }

    fn interface(self) -> Interface {
        let info = self.0;
        // SAFETY: an entry has all its attributes, but perhaps no NIC. An address has the length given.
        let (name, network, link, source) = unsafe {
            let link = info.nic.as_ref().and_then(|nic| nic.link_attr.as_ref());
            let source = (!info.src_addr.is_null())
                .then(|| std::slice::from_raw_parts(info.src_addr.cast::<u8>(), info.src_addrlen));
            (text((*info.domain_attr).name), text((*info.fabric_attr).name), link, source.unwrap_or_default())
        };
        // In both kinds of socket address, the host's part follows the family, the port and any flow label.
        let address = match info.addr_format {
            FI_SOCKADDR_IN => source.get(4..8).and_then(|it| <[u8; 4]>::try_from(it).ok()).map(IpAddr::from),
            FI_SOCKADDR_IN6 => {
                source.get(8..24).and_then(|it| <[u8; 16]>::try_from(it).ok()).map(IpAddr::from)
            }
            _ => None,
        };
        let device = interfaces::describe(&name);
        Interface {
            is_down: link.is_some_and(|link| link.state == FI_LINK_DOWN),
            speed: device.megabits.or(link.map(|link| link.speed as u64 / 1_000_000)).unwrap_or(0),
            kind: device.kind,
            takes_any_source: uses_sockets(&self.provider()) && !device.checks_return_path,
            format: info.addr_format,
            name,
            network,
            address,
        }
    }
}

/// # Safety
/// `string` is a C string, or null.
pub unsafe fn text(string: *const c_char) -> String {
    // SAFETY: as the caller promises.
    let string = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) });
    string.unwrap_or_default().to_string_lossy().into_owned()
}
