//! The C library's heap, and the link to `malloc.so`, which `mpiexec --shared-malloc` preloads.
//! Its source is the launcher's `swap/malloc.c`.

use super::Address;

/// What the preloaded `malloc` and its kin call for large blocks, from any thread.
#[repr(C)]
pub struct Hooks {
    /// Null if the block must come from the usual allocator.
    pub allocate: extern "C" fn(bytes: usize, alignment: usize, zeroed: bool) -> Address,
    /// Zero for a block of the usual allocator.
    pub usable_size: extern "C" fn(Address) -> usize,
    /// False for a block of the usual allocator.
    pub free: extern "C" fn(Address) -> bool,
}

/// Does nothing if `malloc.so` is not loaded.
pub fn install(hooks: &'static Hooks) {
    type Install = extern "C" fn(&'static Hooks);
    // SAFETY: the function has this signature, and null becomes `None`. No error is left for the program to find.
    let install = unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"fastbox_install_malloc_hooks".as_ptr());
        libc::dlerror();
        std::mem::transmute::<*mut libc::c_void, Option<Install>>(address)
    };
    install.inspect(|install| install(hooks));
}

/// `alignment` is a power of two, and at least a pointer's.
pub fn aligned(bytes: usize, alignment: usize) -> Option<Address> {
    let mut memory = std::ptr::null_mut();
    // SAFETY: it only writes `memory`.
    (unsafe { libc::posix_memalign(&mut memory, alignment, bytes.max(1)) } == 0).then(|| Address::of(memory))
}

pub use libc::free;
