//! This thread's return addresses, and the files that they lie in.

use std::ffi::c_int;

use super::loader::Object;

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
    let object = Object::at(address)?;
    let (name, offset) = (object.name.to_string_lossy().into_owned(), address.wrapping_sub(object.bias));
    let path = if name.is_empty() { std::env::current_exe() } else { std::path::absolute(name) };
    Some((path.ok()?.to_string_lossy().replace(char::is_control, "?"), offset))
}
