//! Generalized requests: operations that the program itself carries out.

use std::cell::Cell;
use std::ffi::c_int;

use crate::c::prelude::*;

pub struct Generalized {
    query: Callback,
    free: Callback,
    cancel: Callback,
    extra_state: Address,
    complete: Cell<bool>,
    /// Freed before it was complete. Its handle stays valid for `MPI_Grequest_complete`.
    abandoned: Cell<bool>,
    /// Set by MPICH's `mpi_f08` library: the functions are Fortran's, and the state is a variable's address.
    pub marked_as_fortran: Cell<bool>,
}

impl Generalized {
    pub fn is_complete(&self) -> bool {
        self.complete.get()
    }

    /// Calls a function of the extra state and, if given, of one more argument, by value for C.
    /// For Fortran, the extra state is the address of the program's variable.
    fn call(&self, mpi: &Mpi, name: &str, function: Callback, argument: Argument) -> Result {
        type One<R> = unsafe extern "C-unwind" fn(Address) -> R;
        type Two<T, R> = unsafe extern "C-unwind" fn(Address, T) -> R;
        type Three = unsafe extern "C-unwind" fn(Address, Address, *mut c_int);
        if function.is_null() {
            return Ok(());
        }
        let (state, mut code) = (self.extra_state, abi::MPI_SUCCESS);
        let language = if self.marked_as_fortran.get() { Language::Fortran } else { function.language };
        // SAFETY: the program gave this function for this role, in this language.
        mpi.callback(|| unsafe {
            match (language, argument) {
                (Language::C, Argument::None) => code = function.function::<One<c_int>>()(state),
                (Language::C, Argument::Status(status)) => {
                    code = function.function::<Two<Address, c_int>>()(state, status)
                }
                (Language::C, Argument::Flag(flag)) => {
                    code = function.function::<Two<c_int, c_int>>()(state, flag)
                }
                (_, Argument::None) => function.function::<Two<*mut c_int, ()>>()(state, &mut code),
                (_, Argument::Status(status)) => function.function::<Three>()(state, status, &mut code),
                (_, Argument::Flag(flag)) => {
                    function.function::<Three>()(state, Address::of(&flag), &mut code)
                }
            }
        });
        if code == abi::MPI_SUCCESS { Ok(()) } else { Err(Failure::with_code(code, name)) }
    }

    pub fn query(&self, mpi: &Mpi, status: OutStatus) -> Result {
        let mut filled = MPI_Status::default();
        (filled.source, filled.tag) = (abi::MPI_ANY_SOURCE, abi::MPI_ANY_TAG);
        let outcome = self.call(mpi, "query_fn", self.query, Argument::Status(Address::of(&raw mut filled)));
        status.set(filled.source, filled.tag, filled.bytes(), filled.cancelled());
        outcome
    }

    pub fn free(&self, mpi: &Mpi) -> Result {
        self.call(mpi, "free_fn", self.free, Argument::None)
    }

    pub(super) fn cancel(&self, mpi: &Mpi) -> Result {
        self.call(mpi, "cancel_fn", self.cancel, Argument::Flag(self.is_complete().into()))
    }

    pub(super) fn abandon(&self, mpi: &Mpi, id: Id) -> Result {
        self.abandoned.set(true);
        self.settle(mpi, id)
    }

    fn settle(&self, mpi: &Mpi, id: Id) -> Result {
        if !(self.is_complete() && self.abandoned.get()) {
            return Ok(());
        }
        mpi.requests.remove(id);
        self.free(mpi)
    }
}

#[derive(Clone, Copy)]
enum Argument {
    None,
    Status(Address),
    Flag(c_int),
}

pub fn MPI_Grequest_start(
    mpi: &Mpi,
    query_fn: QueryFunction,
    free_fn: FreeFunction,
    cancel_fn: CancelFunction,
    extra_state: ExtraState,
    request: Out<RequestObject>,
) -> Result {
    let (query, free, cancel) = (query_fn, free_fn, cancel_fn);
    let [complete, abandoned, marked_as_fortran] = Default::default();
    let generalized =
        Generalized { query, free, cancel, extra_state, complete, abandoned, marked_as_fortran };
    request.give(mpi, RequestObject::Generalized(Rc::new(generalized)))
}

pub fn MPI_Grequest_complete(mpi: &Mpi, request: Handle<RequestObject>) -> Result {
    let generalized =
        request.generalized(mpi)?.ok_or_else(|| failure!(Request, "request is not a generalized request"))?;
    generalized.complete.set(true);
    mpi.engine().wake_sleepers();
    generalized.settle(mpi, request.id())
}
