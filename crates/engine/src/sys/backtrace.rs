//! This thread's return addresses, and the files that they lie in.

use std::ffi::{CStr, c_int, c_void};

/// Enough to get out of this library in a debug build.
const DEEPEST_STACK: usize = 96;

/// Innermost first.
pub fn return_addresses() -> impl Iterator<Item = usize> {
    let mut stack = [std::ptr::null_mut(); DEEPEST_STACK];
    // SAFETY: the array has room for that many addresses.
    let depth = unsafe { libc::backtrace(stack.as_mut_ptr(), DEEPEST_STACK as c_int) };
    stack.into_iter().take(depth as usize).map(|address| address.addr())
}

/// The file that holds the code at `address`, and the address as that file has it.
pub fn locate(address: usize) -> Option<(String, usize)> {
    type Search = (usize, Option<(String, usize)>);
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded file, and `search` is the one passed below.
        let (file, segments, name, (address, found)) = unsafe {
            let segments = std::slice::from_raw_parts((*file).dlpi_phdr, (*file).dlpi_phnum.into());
            (&*file, segments, CStr::from_ptr((*file).dlpi_name), &mut *search.cast::<Search>())
        };
        let offset = address.wrapping_sub(file.dlpi_addr as usize);
        let mut loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        if loaded.any(|segment| offset.wrapping_sub(segment.p_vaddr as usize) < segment.p_memsz as usize) {
            *found = Some((name.to_string_lossy().into_owned(), offset));
        }
        found.is_some().into()
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` takes this type of search.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    let (name, offset) = search.1?;
    let path = if name.is_empty() { std::env::current_exe() } else { std::path::absolute(name) };
    Some((path.ok()?.to_string_lossy().replace(char::is_control, "?"), offset))
}
