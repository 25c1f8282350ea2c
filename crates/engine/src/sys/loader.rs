//! What the dynamic loader and the symbol tables say about the loaded program and libraries.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use elf::ElfBytes;
use elf::abi::STT_OBJECT;
use elf::endian::NativeEndian;
use libc::dl_phdr_info;
use memmap2::Mmap;
use once_cell::race::OnceBox;

/// The program, or a shared library.
pub struct Object {
    /// Empty for the program.
    pub name: CString,
    /// What the loader added to the addresses in the file.
    pub bias: usize,
    span: Range<usize>,
}

/// The first answer that `visit` gives for a loaded object. The program comes first.
fn find_loaded<T>(mut visit: impl FnMut(&dl_phdr_info) -> Option<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(&dl_phdr_info) -> bool;
    unsafe extern "C" fn call(object: *mut dl_phdr_info, _: usize, step: *mut c_void) -> c_int {
        // SAFETY: the loader passes an object's description, and the closure from below.
        unsafe { (*step.cast::<Step>())(&*object).into() }
    }
    let mut answer = None;
    let mut step: Step = &mut |object| {
        answer = visit(object);
        answer.is_some()
    };
    // SAFETY: `call` takes the closure, which outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut step).cast()) };
    answer
}

/// Shows `look` the name and the bias of the object at `address`. It allocates nothing.
pub(super) fn with_name_at<T>(address: usize, mut look: impl FnMut(&CStr, usize) -> T) -> Option<T> {
    find_loaded(|object| {
        Object::span_of(object)?.contains(&address).then(|| look(name_of(object), object.dlpi_addr as usize))
    })
}

fn name_of(object: &dl_phdr_info) -> &CStr {
    // SAFETY: the name is null or a terminated string.
    if object.dlpi_name.is_null() { c"" } else { unsafe { CStr::from_ptr(object.dlpi_name) } }
}

/// How many objects have been unloaded.
pub fn unloads() -> u64 {
    find_loaded(|object| Some(object.dlpi_subs)).unwrap_or_default()
}

/// False for the stack and the heap, without a lock. Before glibc 2.35 there is no such query.
pub fn may_be_static(address: usize) -> bool {
    /// `struct dl_find_object` is smaller on every architecture.
    type Answer = std::mem::MaybeUninit<[u64; 16]>;
    type Query = unsafe extern "C" fn(usize, *mut Answer) -> c_int;
    static QUERY: OnceBox<Option<Query>> = OnceBox::new();
    // SAFETY: the function has this signature, and null becomes `None`.
    let query = QUERY.get_or_init(|| unsafe {
        Box::new(std::mem::transmute::<*mut c_void, Option<Query>>(global_symbol(c"_dl_find_object")))
    });
    // SAFETY: it only compares the address, and the answer has room.
    query.is_none_or(|query| unsafe { query(address, &mut Answer::uninit()) } == 0)
}

/// A name under which a loaded object exports the function at exactly this address, or imports it through a stub there.
pub fn exported_name(address: super::Address) -> Option<CString> {
    let mut place = std::mem::MaybeUninit::uninit();
    // SAFETY: the loader only compares the address. On success it fills `place`, and a symbol found has a name.
    unsafe {
        let place =
            (libc::dladdr(address.pointer(), place.as_mut_ptr()) != 0).then(|| place.assume_init())?;
        (place.dli_saddr == address.pointer()).then(|| CStr::from_ptr(place.dli_sname).into())
    }
}

/// Null if no loaded object exports it.
pub(super) fn global_symbol(name: &CStr) -> *mut c_void {
    // SAFETY: the default scope is always valid.
    unsafe { symbol(libc::RTLD_DEFAULT, name) }
}

/// `dlsym`, leaving no error for the program's next `dlerror`.
///
/// # Safety
/// `scope` is an open handle or `RTLD_DEFAULT`.
unsafe fn symbol(scope: *mut c_void, name: &CStr) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(scope, name.as_ptr());
        libc::dlerror();
        address
    }
}

impl Object {
    pub fn program() -> Option<Self> {
        find_loaded(Self::of)
    }

    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        find_loaded(|object| {
            all.extend(Self::of(object));
            None::<()>
        });
        all
    }

    pub fn at(address: usize) -> Option<Self> {
        find_loaded(|object| Self::span_of(object)?.contains(&address).then(|| Self::of(object))?)
    }

    fn of(object: &dl_phdr_info) -> Option<Self> {
        Some(Self {
            name: name_of(object).into(),
            bias: object.dlpi_addr as usize,
            span: Self::span_of(object)?,
        })
    }

    fn span_of(object: &dl_phdr_info) -> Option<Range<usize>> {
        // SAFETY: the loader gives this many headers.
        let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        // Segments are in the order of their addresses.
        let mut segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let (first, last, bias) =
            (segments.clone().next()?, segments.next_back()?, object.dlpi_addr as usize);
        Some(
            bias.wrapping_add(first.p_vaddr as usize)
                ..bias.wrapping_add((last.p_vaddr + last.p_memsz) as usize),
        )
    }

    #[inline]
    pub fn contains(&self, address: usize) -> bool {
        self.span.contains(&address)
    }

    /// The variables that the object defines under these names: each one's position in `names`, and its address.
    pub fn variables(&self, names: &[&CStr]) -> Vec<(usize, usize)> {
        let exported = self.exported(names);
        if exported.is_empty() { self.hidden(names).unwrap_or_default() } else { exported }
    }

    fn exported(&self, names: &[&CStr]) -> Vec<(usize, usize)> {
        // SAFETY: this loads nothing, and the handle is used only while it is open.
        unsafe {
            let handle = libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if handle.is_null() {
                libc::dlerror();
                return Vec::new();
            }
            let addresses = names.iter().map(|name| symbol(handle, name).addr());
            let own = addresses.enumerate().filter(|&(_, address)| self.contains(address)).collect();
            libc::dlclose(handle);
            own
        }
    }

    /// From the file's full symbol table, which a stripped file lacks.
    fn hidden(&self, names: &[&CStr]) -> Option<Vec<(usize, usize)>> {
        // SAFETY: the file is mapped as code already, so cutting it short would end the process anyway.
        let bytes = unsafe { Mmap::map(&File::open(self.path()?).ok()?) }.ok()?;
        let (symbols, strings) =
            ElfBytes::<NativeEndian>::minimal_parse(&bytes).ok()?.symbol_table().ok()??;
        let variables =
            symbols.iter().filter(|symbol| symbol.st_symtype() == STT_OBJECT && !symbol.is_undefined());
        let named = variables.filter_map(|symbol| {
            let name = strings.get_raw(symbol.st_name as usize).ok()?;
            let index = names.iter().position(|wanted| wanted.to_bytes() == name)?;
            Some((index, self.bias.wrapping_add(symbol.st_value as usize)))
        });
        Some(named.collect())
    }

    /// The kernel's name for its file. The loader's may be relative, or belong to a newer file by now.
    pub fn path(&self) -> Option<PathBuf> {
        let _reserved = super::streams::reserve();
        let maps = fs::read("/proc/self/maps").ok()?;
        let start = format!("{:08x}-", self.span.start);
        let line = maps.split(|&byte| byte == b'\n').find(|line| line.starts_with(start.as_bytes()))?;
        Some(OsStr::from_bytes(&line[line.iter().position(|&byte| byte == b'/')?..]).into())
    }
}
