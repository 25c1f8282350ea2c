//! The library's allocator: the C library's, except that running out ends the job with a message.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::{Cursor, Write};

use fastbox_engine::sys::call;

use crate::abi;

#[global_allocator]
static HEAP: Heap = Heap;

#[derive(Clone, Copy)]
enum OnFailure {
    Abort,
    Return,
    /// Aborting has itself run out of memory.
    Exit,
}

thread_local! {
    static ON_FAILURE: Cell<OnFailure> = const { Cell::new(OnFailure::Abort) };
}

/// Runs code such as `try_reserve`, which reports a lack of memory itself.
pub fn fallibly<R>(allocate: impl FnOnce() -> R) -> R {
    let before = ON_FAILURE.replace(OnFailure::Return);
    let result = allocate();
    ON_FAILURE.set(before);
    result
}

#[inline(always)]
fn checked(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() {
        run_out(bytes);
    }
    memory
}

#[cold]
#[inline(never)]
fn run_out(bytes: usize) {
    match ON_FAILURE.get() {
        OnFailure::Return => {}
        OnFailure::Exit => fastbox_engine::sys::process::exit_at_once(abi::MPI_ERR_NO_MEM),
        OnFailure::Abort => {
            ON_FAILURE.set(OnFailure::Exit);
            let mut line = Cursor::new([0; 128]);
            // The line fits, and if stderr is closed there is nowhere to say so.
            let _ = writeln!(line, "{}: out of memory: cannot allocate {bytes} bytes", call::current());
            let _ = std::io::stderr().write_all(&line.get_ref()[..line.position() as usize]);
            super::state::abort(abi::MPI_ERR_NO_MEM, "");
        }
    }
}

struct Heap;

// SAFETY: each method passes its caller's promise on to `System`, and returns what that returns.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(System.alloc(layout), layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(System.alloc_zeroed(layout), layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        checked(System.realloc(memory, layout, bytes), bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout);
    }
}
