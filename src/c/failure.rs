//! Why a call failed: the engine's error, and what only the C layer can add to it.
#![forbid(unsafe_code)]

use std::rc::Rc;

use fastbox_engine::{Class, Error};

use super::object::{Errhandler, HasErrhandler};
use super::state::Mpi;
use crate::abi::{self, HandleKind, Id};

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// One pointer wide, so that a `Result` travels in registers.
pub struct Failure(Box<Details>);

struct Details {
    error: Error,
    code: Option<i32>,
    errhandler: Option<BoundErrhandler>,
}

/// An error handler, bound to the object that is passed to it.
#[derive(Clone)]
pub struct BoundErrhandler {
    pub handler: Rc<Errhandler>,
    pub kind: HandleKind,
    pub id: Id,
}

impl BoundErrhandler {
    pub fn of<T: HasErrhandler>(object: &T) -> Self {
        Self { handler: object.errhandler().get(), kind: T::KIND, id: object.handle().id() }
    }

    /// An error that belongs to no object goes to `MPI_COMM_SELF`. Until MPI-4 it went to
    /// `MPI_COMM_WORLD`, so it still does in programs that never set a handler on `MPI_COMM_SELF`.
    pub fn process(mpi: &Mpi) -> Self {
        let chosen = [abi::MPI_COMM_SELF, abi::MPI_COMM_WORLD]
            .into_iter()
            .filter_map(|id| mpi.comms.get(id))
            .find(|comm| comm.errhandler.is_chosen());
        let initial =
            || Self { handler: Errhandler::initial(mpi), kind: HandleKind::Comm, id: abi::MPI_COMM_SELF };
        chosen.map_or_else(initial, |comm| Self::of(&*comm))
    }

    /// The handler of `MPI_FILE_NULL`.
    pub fn files(mpi: &Mpi) -> Self {
        Self { handler: mpi.file_errhandler.get(), kind: HandleKind::File, id: Id::NULL }
    }
}

impl Failure {
    /// A code that goes back to the caller as it is: one from a callback, or an `MPI_T_ERR_` code.
    #[cold]
    pub fn with_code(code: i32, source: &str) -> Self {
        let error = Error::new(Class::Other, format_args!("{source} returned error code {code}"));
        Self(Box::new(Details { error, code: Some(code), errhandler: None }))
    }

    /// Raises it on `object`, in place of the call's first argument that has an error handler.
    #[must_use]
    pub fn on(self, object: &impl HasErrhandler) -> Self {
        self.through(BoundErrhandler::of(object))
    }

    #[must_use]
    pub fn through(mut self, errhandler: BoundErrhandler) -> Self {
        self.0.errhandler = Some(errhandler);
        self
    }

    pub fn into_error(self) -> Error {
        self.0.error
    }

    pub fn error(&self) -> &Error {
        &self.0.error
    }

    /// What the call returns. It equals the class, since many programs compare the two.
    pub fn code(&self) -> i32 {
        self.0.code.unwrap_or_else(|| code_of(self.0.error.class()))
    }

    /// The code that [`Self::with_code`] gave it.
    pub fn explicit_code(&self) -> Option<i32> {
        self.0.code
    }

    pub fn errhandler(&self) -> Option<&BoundErrhandler> {
        self.0.errhandler.as_ref()
    }
}

impl From<Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Self {
        Self(Box::new(Details { error, code: None, errhandler: None }))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.0.error
    }
}

/// Readies the outcome of a collective call's checks for the ranks to agree on. An error that will end the job
/// anyway is returned at once, since the others might never come.
pub fn for_agreement<T>(handler: &Errhandler, checked: Result<T>) -> Result<Result<T, Error>> {
    match checked {
        Err(failure) if handler.ends_job() => Err(failure),
        checked => Ok(checked.map_err(Error::from)),
    }
}

pub fn code_of(class: Class) -> i32 {
    abi::ERROR_CLASSES.iter().find(|(known, ..)| *known == class).map_or(abi::MPI_ERR_UNKNOWN, |row| row.2)
}

/// Builds a [`Failure`]: `failure!(Rank, "dest is {dest}, but ...")`.
macro_rules! failure {
    ($class:ident, $($cause:tt)+) => {
        $crate::c::failure::Failure::from(fastbox_engine::error!($class, $($cause)+))
    };
}
pub(crate) use failure;

/// The whole body of a function that is not built. The generator lists such functions in the docs.
#[cold]
pub fn unsupported() -> Result {
    Err(failure!(UnsupportedOperation, "Fastbox MPI does not support this function"))
}
