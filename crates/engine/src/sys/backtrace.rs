//! This thread's stack frames, and the files that their code lies in.

use std::collections::BTreeMap;
use std::ffi::{CString, c_int, c_void};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use super::loader::Object;

/// A function that has made a call, or that a signal has interrupted.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// An address in the instruction that it is at. The return address may already belong to the next line.
    pub code: usize,
    /// Its stack pointer, which DWARF calls the canonical frame address of its callee. 0 where that is unknown.
    pub stack: usize,
    /// Its frame pointer register, whatever it uses that for. 0 where that is unknown.
    pub base: usize,
}

/// DWARF's numbers for the stack pointer and the frame pointer, where a [`Frame`] has both.
pub const REGISTERS: Option<[u16; 2]> = if cfg!(target_arch = "x86_64") {
    Some([7, 6])
} else if cfg!(target_arch = "x86") {
    Some([4, 5])
} else if cfg!(target_arch = "aarch64") {
    Some([31, 29])
} else {
    None
};

/// Visits this thread's frames from the innermost, and returns the value that `visit` stops with. It allocates nothing.
#[cfg(not(target_arch = "arm"))]
pub fn unwind<T>(mut visit: impl FnMut(Frame) -> ControlFlow<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(Frame) -> bool;
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            each: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
            step: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: *mut c_int) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
        fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
    }
    unsafe extern "C" fn each(context: *mut c_void, step: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const END_OF_STACK: c_int = 5;
        let mut is_interrupted = 0;
        // SAFETY: the unwinder passes a live context, and the closure from below. It always knows where a register
        // is that callees must preserve.
        unsafe {
            let address = _Unwind_GetIPInfo(context, &mut is_interrupted);
            let frame = Frame {
                code: address.saturating_sub((is_interrupted == 0).into()),
                stack: _Unwind_GetCFA(context),
                base: REGISTERS.map_or(0, |[_, base]| _Unwind_GetGR(context, base.into())),
            };
            let is_outermost = address == 0 && is_interrupted == 0;
            if is_outermost || (*step.cast::<Step>())(frame) { END_OF_STACK } else { GO_ON }
        }
    }
    let mut answer = None;
    let mut step: Step = &mut |frame| {
        answer = visit(frame).break_value();
        answer.is_some()
    };
    // SAFETY: `each` takes the closure, which outlives the walk.
    unsafe { _Unwind_Backtrace(each, (&raw mut step).cast()) };
    answer
}

/// 32-bit ARM has an unwinder of its own, which the C library knows how to ask.
#[cfg(target_arch = "arm")]
pub fn unwind<T>(visit: impl FnMut(Frame) -> ControlFlow<T>) -> Option<T> {
    let mut stack = [std::ptr::null_mut::<c_void>(); 96];
    // SAFETY: the array has room for that many addresses.
    let depth = unsafe { libc::backtrace(stack.as_mut_ptr(), stack.len() as c_int) };
    let frame = |address: &*mut c_void| Frame { code: address.addr().saturating_sub(1), stack: 0, base: 0 };
    stack.iter().take(depth as usize).map(frame).try_for_each(visit).break_value()
}

/// The file that holds `address`, and the address as that file has it.
pub fn locate(address: usize) -> Option<(String, usize)> {
    /// By each object's bias and name, since asking the kernel is slow.
    static PATHS: Mutex<BTreeMap<(usize, CString), String>> = Mutex::new(BTreeMap::new());
    let object = Object::at(address)?;
    let mut paths = PATHS.lock().unwrap_or_else(PoisonError::into_inner);
    let path = paths.entry((object.bias, object.name.clone())).or_insert_with(|| {
        object
            .path()
            .map_or_else(|| object.name.to_string_lossy().into(), |path| path.to_string_lossy().into())
    });
    Some((path.clone(), address.wrapping_sub(object.bias)))
}
