//! The entry points of `mpif.h`, `use mpi` and `use mpi_f08`.
//!
//! Each is generated from a C function's signature, converts its arguments and calls that function
//! through the dynamic linker, so that a C profiler sees the call once. Only Fortran callers make the
//! argument types here, from what the standard requires them to pass; that is why their methods are safe.

mod copies;
mod descriptor;
mod handle;
mod number;
mod procedures;
mod returned;
mod section;
mod sentinel;
mod staging;
mod text;

#[path = "generated/bindings.rs"]
#[rustfmt::skip]
mod bindings;

/// What the generated entry points use.
mod vocabulary {
    pub use std::ptr::null_mut;

    pub use super::handle::Handle;
    pub use super::number::{Aint, Int, Large, Procedure};
    pub use super::section::Section;
    pub use super::sentinel::{Choice, Status};
    pub use super::staging::Staging;
    pub use super::text::{Characters, Length};
    pub use crate::abi::MPI_Aint;
    pub use crate::c::entry::Target;
    pub use crate::c::kind::Language;
    pub use crate::c::object::*;

    /// Exports a routine and its profiling twin. In their one body, `c` is `MPI_X` or `PMPI_X`.
    ///
    /// `black_box` keeps the compiler from calling this library's own `MPI_X` past a profiler's.
    macro_rules! binding {
        ($name:ident $twin:ident ($($dummy:ident: $kind:ty),*) $(-> $result:ty)?,
         $c:ident = $function:ident $twin_function:ident ($($blank:ty),*) $body:block) => {
            const _: () = {
                use std::hint::black_box;
                use $crate::{aliases::$twin_function, c::entry::generated::$function};

                #[allow(clippy::too_many_arguments)]
                unsafe fn body($($dummy: $kind,)* address: *const ()) $(-> $result)? {
                    let signature: unsafe extern "C-unwind" fn($($blank),*) -> _ = $function;
                    // SAFETY: the address is of a function with this signature, and the Fortran caller
                    // passes what the standard requires, which the conversions turn into what C requires.
                    unsafe {
                        let $c = super::like(signature, address);
                        $body
                    }
                }

                #[unsafe(no_mangle)]
                unsafe extern "C-unwind" fn $name($($dummy: $kind),*) $(-> $result)? {
                    // SAFETY: the caller's promise.
                    unsafe { body($($dummy,)* black_box($function as *const ())) }
                }

                #[unsafe(no_mangle)]
                unsafe extern "C-unwind" fn $twin($($dummy: $kind),*) $(-> $result)? {
                    // SAFETY: the caller's promise; the linker makes the placeholder a name of the function.
                    unsafe { body($($dummy,)* black_box((&raw const $twin_function).cast())) }
                }
            };
        };
    }
    pub(super) use binding;
}

/// The function at `address`, with the type of the first argument.
///
/// # Safety
/// `F` is a function pointer type, and a function of that type is at `address`.
#[inline(always)]
unsafe fn like<F>(_: F, address: *const ()) -> F {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&address) }
}
