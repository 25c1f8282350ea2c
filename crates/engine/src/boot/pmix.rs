//! A client of PMIx, which Open MPI's launchers and `srun --mpi=pmix` offer. It loads the system's libpmix.
//!
//! The layouts and numbers here are those of the PMIx standard's ABI, the same in libpmix 3 to 6.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{null, null_mut};

use super::managed::{Identity, Manager, numbered};
use crate::group::Process;
use crate::sys::library::{Library, PMIX};
use crate::sys::{malloc, signals, streams};
use crate::{Result, ensure, error};

const SETTING: &str = PMIX.setting;

const RANK_WILDCARD: u32 = u32::MAX - 1;
const SCOPE_GLOBAL: u8 = 3;
const TYPE_BOOL: u16 = 1;
const TYPE_STRING: u16 = 3;
const TYPE_INT: u16 = 6;
const TYPE_UINT32: u16 = 14;
const TYPE_BYTES: u16 = 27;

#[derive(Clone, Copy)]
#[repr(C)]
struct Proc {
    namespace: [u8; 256],
    rank: u32,
}

#[repr(C)]
struct Value {
    kind: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    number: u32,
    string: *mut c_char,
    bytes: Bytes,
    /// The largest member, `pmix_envar_t`, and the one with the strictest alignment.
    size: [usize; 3],
    alignment: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Bytes {
    start: *mut u8,
    length: usize,
}

#[repr(C)]
struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

impl Info {
    fn enabled(name: &str) -> Self {
        let mut info =
            Self { key: [0; _], flags: 0, value: Value { kind: TYPE_BOOL, data: Data { size: [0; 3] } } };
        info.key[..name.len()].copy_from_slice(name.as_bytes());
        info.value.data.flag = true;
        info
    }
}

/// A value that libpmix returned, copied out.
#[derive(PartialEq, Eq, Hash)]
enum Found {
    Number(u32),
    Bytes(Vec<u8>),
}

struct Functions {
    init: unsafe extern "C" fn(*mut Proc, *const Info, usize) -> c_int,
    finalize: unsafe extern "C" fn(*const Info, usize) -> c_int,
    abort: unsafe extern "C" fn(c_int, *const c_char, *const Proc, usize) -> c_int,
    put: unsafe extern "C" fn(u8, *const c_char, *const Value) -> c_int,
    commit: unsafe extern "C" fn() -> c_int,
    fence: unsafe extern "C" fn(*const Proc, usize, *const Info, usize) -> c_int,
    get: unsafe extern "C" fn(*const Proc, *const c_char, *const Info, usize, *mut *mut Value) -> c_int,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
}

impl Functions {
    fn bind(library: Library) -> Result<Self> {
        // SAFETY: each field's type is the PMIx standard's signature of the function that it is loaded from.
        unsafe {
            Ok(Self {
                init: library.function(c"PMIx_Init")?,
                finalize: library.function(c"PMIx_Finalize")?,
                abort: library.function(c"PMIx_Abort")?,
                put: library.function(c"PMIx_Put")?,
                commit: library.function(c"PMIx_Commit")?,
                fence: library.function(c"PMIx_Fence")?,
                get: library.function(c"PMIx_Get")?,
                error_string: library.function(c"PMIx_Error_string")?,
            })
        }
    }

    fn check(&self, call: &str, status: c_int) -> Result {
        ensure!(
            status == 0,
            Other,
            "{call} failed with {}; the launcher may have gone, or need its own libpmix named in {SETTING}",
            // SAFETY: the function returns a static string for any status.
            unsafe { CStr::from_ptr((self.error_string)(status)) }.to_string_lossy()
        );
        Ok(())
    }
}

fn own_key(key: &str) -> Result<CString> {
    let key = format!("fastbox.{key}");
    CString::new(&*key).map_err(|_| error!(Intern, "{key:?} holds a zero byte"))
}

pub(super) struct Client {
    library: Functions,
    me: Proc,
}

impl Client {
    pub fn connect() -> Result<Self> {
        let library = PMIX.load(Functions::bind).map_err(|cause| {
            error!(Other, "the launcher speaks PMIx, but {cause}, or use Fastbox's mpiexec")
        })?;
        let mut me = Proc { namespace: [0; _], rank: 0 };
        // SAFETY: `me` is a `pmix_proc_t`, and no options are passed.
        let status =
            streams::starting_library(|| signals::blocked(|| unsafe { (library.init)(&mut me, null(), 0) }));
        library.check("PMIx_Init", status)?;
        Ok(Self { library, me })
    }

    fn find(&self, rank: u32, key: &CStr, options: &[Info]) -> Result<Found> {
        let owner = Proc { rank, ..self.me };
        let mut value = null_mut();
        let first = options.first().map_or(null(), std::ptr::from_ref);
        // SAFETY: every pointer is to a live value of the type that the function takes.
        let status = unsafe { (self.library.get)(&owner, key.as_ptr(), first, options.len(), &mut value) };
        self.library.check(&format!("PMIx_Get of {key:?}"), status)?;
        // SAFETY: on success, `value` and what it points to came from `malloc` and are ours; `kind` tells
        // which member of the union is set.
        let found = unsafe {
            let Value { kind, data } = &*value;
            let (found, owned) = match *kind {
                TYPE_INT | TYPE_UINT32 => (Some(Found::Number(data.number)), null_mut()),
                TYPE_STRING if !data.string.is_null() => {
                    (Some(Found::Bytes(CStr::from_ptr(data.string).to_bytes().to_vec())), data.string.cast())
                }
                TYPE_BYTES if data.bytes.start.is_null() => (Some(Found::Bytes(Vec::new())), null_mut()),
                TYPE_BYTES => {
                    let bytes = std::slice::from_raw_parts(data.bytes.start, data.bytes.length);
                    (Some(Found::Bytes(bytes.to_vec())), data.bytes.start.cast())
                }
                _ => (None, null_mut()),
            };
            malloc::free(owned);
            malloc::free(value.cast());
            found
        };
        found.ok_or_else(|| error!(Other, "PMIx gave {key:?} a value of an unexpected type"))
    }

    /// What the launcher told this process at its start. It never waits for more.
    fn given(&self, rank: u32, key: &CStr) -> Result<Found> {
        self.find(rank, key, &[Info::enabled("pmix.optional")])
    }
}

impl Manager for Client {
    fn identity(&mut self) -> Result<Identity> {
        let Found::Number(size) = self.find(RANK_WILDCARD, c"pmix.job.size", &[])? else {
            return Err(error!(Other, "PMIx gave no number as the job's size"));
        };
        let appnum = match self.given(self.me.rank, c"pmix.appnum") {
            Ok(Found::Number(appnum)) => Some(appnum),
            _ => None,
        };
        Ok(Identity { rank: Process(self.me.rank), size: size as usize, appnum })
    }

    fn placement(&mut self, size: usize) -> Result<Option<Vec<u32>>> {
        let labels = |key| (0..size as u32).map(|rank| self.given(rank, key)).collect::<Result<Vec<_>>>();
        Ok(labels(c"pmix.nodeid").or_else(|_| labels(c"pmix.hname")).ok().map(numbered))
    }

    fn put(&mut self, key: &str, value: &[u8]) -> Result {
        let bytes = Bytes { start: value.as_ptr().cast_mut(), length: value.len() };
        let (key, value) = (own_key(key)?, Value { kind: TYPE_BYTES, data: Data { bytes } });
        // SAFETY: the function copies the key and the bytes, and writes to neither.
        self.library.check("PMIx_Put", unsafe { (self.library.put)(SCOPE_GLOBAL, key.as_ptr(), &value) })
    }

    fn fence(&mut self) -> Result {
        // SAFETY: the function takes no arguments.
        self.library.check("PMIx_Commit", unsafe { (self.library.commit)() })?;
        let (everyone, collect) = (Proc { rank: RANK_WILDCARD, ..self.me }, Info::enabled("pmix.collect"));
        // SAFETY: each pointer is to one live value, as its count says.
        self.library.check("PMIx_Fence", unsafe { (self.library.fence)(&everyone, 1, &collect, 1) })
    }

    fn get(&mut self, owner: Process, key: &str) -> Result<Vec<u8>> {
        match self.find(owner.0, &own_key(key)?, &[])? {
            Found::Bytes(bytes) => Ok(bytes),
            Found::Number(_) => Err(error!(Other, "PMIx gave \"{key}\" a number in place of bytes")),
        }
    }

    fn finish(&mut self) {
        // SAFETY: no options are passed.
        unsafe { (self.library.finalize)(null(), 0) };
    }

    fn abort(&mut self, status: u8) {
        // SAFETY: the message is a C string, and no processes means the whole job.
        unsafe { (self.library.abort)(status.into(), c"a rank aborted the job".as_ptr(), null(), 0) };
    }
}
