//! Takes a failed call to the right error handler.

use std::ffi::c_int;

use super::Name;
use crate::abi::HandleKind;
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

/// Whose error handler a call uses, unless its body says otherwise.
#[derive(Clone, Copy)]
pub enum Target {
    /// The call has no object with an error handler.
    Process,
    /// The handler of `MPI_FILE_NULL`.
    Files,
    /// The `MPI_T` functions only return their code.
    Tool,
    Handle(HandleKind, usize),
}

impl Target {
    #[inline(always)]
    pub fn of<T: HasErrhandler>(handle: impl Raw) -> Self {
        Self::Handle(T::KIND, handle.bits() as usize)
    }

    /// # Safety
    /// `handle` is null or readable.
    #[inline(always)]
    pub unsafe fn at<T: HasErrhandler>(handle: *mut impl Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe { handle.as_ref() }.map_or(Self::Process, |&handle| Self::of::<T>(handle))
    }

    fn errhandler(self, mpi: &Mpi) -> BoundErrhandler {
        fn find<T: HasErrhandler>(mpi: &Mpi, handle: usize) -> Option<BoundErrhandler> {
            T::table(mpi).with(T::KIND.decode(handle), |object| BoundErrhandler::of(&**object))
        }
        let files = || BoundErrhandler::files(mpi);
        let found = match self {
            Self::Handle(HandleKind::Comm, handle) => find::<CommObject>(mpi, handle),
            Self::Handle(HandleKind::Win, handle) => find::<WinObject>(mpi, handle),
            Self::Handle(HandleKind::Session, handle) => find::<SessionObject>(mpi, handle),
            Self::Handle(HandleKind::File, handle) => {
                Some(find::<FileObject>(mpi, handle).unwrap_or_else(files))
            }
            Self::Files => Some(files()),
            Self::Handle(..) | Self::Process | Self::Tool => None,
        };
        found.unwrap_or_else(|| BoundErrhandler::process(mpi))
    }
}

#[cold]
#[inline(never)]
pub(super) fn raise(mpi: &Mpi, name: Name, target: Target, failure: Failure) -> c_int {
    if matches!(target, Target::Tool) {
        return failure.explicit_code().unwrap_or(abi::MPI_T_ERR_INVALID);
    }
    let (code, message) = (failure.code(), format!("{name}: {}", failure.error()));
    if failure.explicit_code().is_none() {
        mpi.codes.remember(code, &message);
    }
    failure.errhandler().cloned().unwrap_or_else(|| target.errhandler(mpi)).invoke(mpi, code, &message)
}
