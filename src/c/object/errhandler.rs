//! Error handlers, and how one is run.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_int, c_void};

use fastbox_engine::diag::source;
use fastbox_engine::sys::settings;
use once_cell::unsync::OnceCell;

use crate::abi::HandleKind;
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;
use crate::c::state;

pub struct Errhandler {
    pub handle: OwnHandle,
    action: Action,
    /// Runs in place of the action.
    pub adapter: OnceCell<ErrorAdapter>,
}

/// Calls a handler by the convention of a vendor's C++ or Fortran library, given the object's kind
/// and id, the code and the message.
pub type ErrorAdapter = Box<dyn Fn(HandleKind, Id, i32, &CStr)>;

enum Action {
    /// A job cannot outlive one of its processes, so `MPI_ERRORS_ABORT` ends all of it too.
    EndJob,
    Return,
    Call(HandleKind, Callback),
}

impl Errhandler {
    pub fn user(kind: HandleKind, function: Callback) -> Self {
        Self::new(Action::Call(kind, function))
    }

    pub fn ends_job(&self) -> bool {
        matches!(self.action, Action::EndJob) && self.adapter.get().is_none()
    }

    fn new(action: Action) -> Self {
        Self { handle: OwnHandle::default(), action, adapter: OnceCell::new() }
    }

    pub fn function(&self) -> Option<Callback> {
        if let Action::Call(_, function) = self.action { Some(function) } else { None }
    }

    pub(in crate::c) fn predefine(mpi: &Mpi) {
        for id in (1..HandleKind::Errhandler.predefined().len()).map(Id::predefined) {
            let fatal = [abi::MPI_ERRORS_ARE_FATAL, abi::MPI_ERRORS_ABORT].contains(&id);
            Self::new(if fatal { Action::EndJob } else { Action::Return }).install(mpi, id);
        }
        mpi.file_errhandler.set(Self::predefined(mpi, abi::MPI_ERRORS_RETURN));
    }

    pub fn predefined(mpi: &Mpi, id: Id) -> Rc<Self> {
        mpi.errhandlers.get(id).expect("predefined error handlers exist from the first call on")
    }

    /// The first handler of the predefined communicators. `MPI_Init` reports a bad setting.
    pub fn initial(mpi: &Mpi) -> Rc<Self> {
        let choices = [abi::MPI_ERRORS_ARE_FATAL, abi::MPI_ERRORS_ABORT, abi::MPI_ERRORS_RETURN];
        Self::predefined(mpi, choices[settings::INITIAL_ERRHANDLER.get().unwrap_or(0) as usize])
    }

    /// Fails if it was created for another kind of object.
    pub fn check_kind(&self, wanted: HandleKind) -> Result {
        let Action::Call(kind, _) = self.action else { return Ok(()) };
        let [made_for, noun] = [kind, wanted].map(|kind| kind.noun_and_class().0);
        ensure!(kind == wanted, Arg, "errhandler was created for a {made_for}, not for a {noun}");
        Ok(())
    }
}

impl BoundErrhandler {
    /// Runs the handler, which may end the job, and returns the code as the handler leaves it.
    pub fn invoke(&self, mpi: &Mpi, mut code: i32, message: &str) -> i32 {
        // C handlers are variadic. As in Open MPI, the extra arguments are a text and a null pointer.
        type InC = unsafe extern "C-unwind" fn(*mut c_void, *mut c_int, ...);
        type InFortran = unsafe extern "C-unwind" fn(*mut c_int, *mut c_int);
        let text = CString::new(message).unwrap_or_default();
        if let Some(adapter) = self.handler.adapter.get() {
            mpi.callback(|| adapter(self.kind, self.id, code, &text));
            return code;
        }
        let function = match self.handler.action {
            Action::Return => return code,
            Action::EndJob => {
                crate::c::diag::check::await_turn_to_report(mpi);
                let place = source::in_words(vec![source::caller()]).concat();
                let called = if place.is_empty() { "" } else { "\n  in the call" };
                state::abort(
                    mpi.codes.exit_status(code),
                    &format!("{}{called}{place}", mpi.codes.labelled(code, message)),
                )
            }
            Action::Call(_, function) => function,
        };
        let (mut in_c, mut in_fortran) = (self.kind.encode(self.id), self.kind.encode_fortran(self.id));
        let mut narrow = in_c as u32;
        let handle = if self.kind.width() == size_of::<u32>() {
            (&raw mut narrow).cast()
        } else {
            (&raw mut in_c).cast()
        };
        // SAFETY: the program gave this function as an error handler for this kind, in this language.
        mpi.callback(|| unsafe {
            match function.language {
                Language::C => {
                    function.function::<InC>()(handle, &mut code, text.as_ptr(), std::ptr::null::<c_char>())
                }
                _ => function.function::<InFortran>()(&mut in_fortran, &mut code),
            }
        });
        code
    }
}

/// An object's error handler.
pub struct ErrhandlerSlot {
    handler: RefCell<Option<Rc<Errhandler>>>,
    chosen: Cell<bool>,
}

impl ErrhandlerSlot {
    pub fn new(handler: Rc<Errhandler>) -> Self {
        Self { handler: RefCell::new(Some(handler)), chosen: Cell::new(false) }
    }

    /// For a static, which cannot hold an `Rc` until the first call.
    pub(in crate::c) const fn unset() -> Self {
        Self { handler: RefCell::new(None), chosen: Cell::new(false) }
    }

    pub fn get(&self) -> Rc<Errhandler> {
        self.handler.borrow().clone().expect("the first call sets every error handler")
    }

    pub fn set(&self, handler: Rc<Errhandler>) {
        self.handler.replace(Some(handler));
        self.chosen.set(true);
    }

    /// Whether the program has set it, as opposed to its being inherited.
    pub fn is_chosen(&self) -> bool {
        self.chosen.get()
    }
}

pub trait HasErrhandler: RefCounted {
    fn errhandler(&self) -> &ErrhandlerSlot;
}

macro_rules! with_errhandler {
    ($($object:ty),*) => {$(
        impl HasErrhandler for $object {
            fn errhandler(&self) -> &ErrhandlerSlot {
                &self.errhandler
            }
        }
    )*};
}
with_errhandler!(CommObject, FileObject, SessionObject, WinObject);
