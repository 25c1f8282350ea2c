//! A call as data, so that the checks can look at its arguments before and after its body.

use crate::abi::HandleKind;
use crate::c::prelude::*;

/// `MPI_Rget_accumulate` has the most.
const MOST_PARAMETERS: usize = 13;

/// What the generator knows of an exported function.
pub struct Function {
    pub name: &'static str,
    /// The name that its forms and its large-count twin share, such as `MPI_Bcast`.
    pub body: &'static str,
    pub params: &'static [Param],
    /// The first parameter that returns a handle.
    pub makes: Option<(&'static str, HandleKind)>,
    pub(super) run: unsafe fn(&'static Mpi, &[i64; MOST_PARAMETERS]) -> Result,
}

pub struct Call {
    pub function: &'static Function,
    arguments: [i64; MOST_PARAMETERS],
}

impl Call {
    /// # Safety
    /// `passed` is what a C caller has passed to `function`, and the result is used only during that call.
    #[inline(always)]
    pub(super) unsafe fn new<const N: usize>(function: &'static Function, passed: [i64; N]) -> Self {
        let mut arguments = [0; MOST_PARAMETERS];
        arguments[..N].copy_from_slice(&passed);
        Self { function, arguments }
    }

    /// Runs the body.
    pub fn proceed(&self, mpi: &'static Mpi) -> Result {
        // SAFETY: the arguments are the caller's.
        unsafe { (self.function.run)(mpi, &self.arguments) }
    }
}
