//! A call as data, so that the checks can look at its arguments before and after its body.

use fastbox_engine::p2p::Status;

use crate::abi::HandleKind;
use crate::c::prelude::*;

/// `MPI_Rget_accumulate` has the most.
const MOST_PARAMETERS: usize = 13;

/// What the generator knows of an exported function.
pub struct Function {
    pub name: &'static str,
    /// The name that its forms and its large-count twin share, such as `MPI_Bcast`.
    pub body: &'static str,
    /// The module of `src/c` that holds the body.
    pub chapter: &'static str,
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

    fn position(&self, name: &str) -> Option<usize> {
        self.function.params.iter().position(|param| param.0 == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// The argument of this name, if there is one and it is valid. `K` is its kind in the body, or reads no more.
    pub fn get<K: FromC>(&self, name: &str) -> Option<K> {
        let position = self.position(name)?;
        // SAFETY: the caller has passed it for that parameter. As with an array's length, the kind is trusted.
        unsafe { K::from_c(self.arguments[position], &self.function.params[position]) }.ok()
    }

    /// The handle that the body has returned.
    pub fn made(&self) -> Option<(HandleKind, Id)> {
        let (name, kind) = self.function.makes?;
        let bits = match kind.width() {
            4 => self.get::<Out<Int>>(name)?.get() as usize,
            _ => self.get::<Out<Pointer>>(name)?.get().value(),
        };
        Some((kind, kind.decode(bits)))
    }

    /// Runs the body, and returns the status of a receive or probe that it has filled, even if the caller ignores it.
    pub fn proceed_with_status(&mut self, mpi: &'static Mpi) -> (Result, Option<Status>) {
        const UNFILLED: i32 = i32::MIN;
        let Some((position, wanted)) = self.position("status").zip(self.get::<OutStatus>("status")) else {
            return (self.proceed(mpi), None);
        };
        // SAFETY: a status is all integers.
        let mut own: MPI_Status = unsafe { std::mem::zeroed() };
        own.source = UNFILLED;
        let passed =
            std::mem::replace(&mut self.arguments[position], Address::of(&raw mut own).value() as i64);
        let outcome = self.proceed(mpi);
        self.arguments[position] = passed;
        if own.source != UNFILLED {
            wanted.set(own.source, own.tag, own.bytes(), own.cancelled());
        }
        let status = Status { source: own.source as u32, tag: own.tag as u32, bytes: own.bytes(), excess: 0 };
        (outcome, (own.source >= 0).then_some(status))
    }

    /// Runs the body.
    pub fn proceed(&self, mpi: &'static Mpi) -> Result {
        // SAFETY: the arguments are the caller's.
        unsafe { (self.function.run)(mpi, &self.arguments) }
    }
}
