//! What is known of the program's memory: which pages exist, and the blocks that `malloc` has given out.
//!
//! The blocks are recorded by `blocks.so`, which `mpiexec --check=buffers` preloads. Its source is the launcher's
//! `swap/blocks.c`. Without it, no block is known.

use once_cell::sync::Lazy;

#[derive(Default)]
#[repr(C)]
pub struct Block {
    pub start: usize,
    /// As the program asked for it.
    pub len: usize,
    pub is_freed: bool,
}

/// Is told of a watched block before it is freed, with the return address of the call that frees it.
pub type FreeHook = extern "C" fn(start: usize, len: usize, return_address: usize);

#[repr(C)]
struct Recorder {
    find: extern "C" fn(usize, &mut Block) -> bool,
    watch: extern "C" fn(usize),
    set_hook: extern "C" fn(FreeHook),
}

static RECORDER: Lazy<Option<&'static Recorder>> = Lazy::new(|| {
    // SAFETY: the symbol is a constant of this type, in a library that is never unloaded. No error is left for the
    // program to find.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"fastbox_block_recorder".as_ptr());
        libc::dlerror();
        address.cast::<Recorder>().as_ref()
    }
});

/// The block that holds `address`, or last held it.
pub fn find(address: usize) -> Option<Block> {
    let mut block = Block::default();
    RECORDER.is_some_and(|recorder| (recorder.find)(address, &mut block)).then_some(block)
}

/// Has the hook told when the block that holds `address` is freed.
pub fn watch(address: usize) {
    RECORDER.inspect(|recorder| (recorder.watch)(address));
}

pub fn on_free(hook: FreeHook) {
    RECORDER.inspect(|recorder| (recorder.set_hook)(hook));
}

/// True also if the kernel will not say.
pub fn is_mapped(address: usize) -> bool {
    let (page, mut resident) = (address & !(rustix::param::page_size() - 1), 0);
    // SAFETY: for one page, it writes one byte.
    let failed = unsafe { libc::mincore(page as *mut _, 1, &raw mut resident) } != 0;
    !(failed && std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM))
}
