//! How MPICH's C++ and Fortran libraries register operations and error handlers: version 4 marks an
//! object after creating it, and version 5 passes a function with its own state.

use std::ffi::c_int;

use crate::abi::{HandleKind, MPI_Count, MPI_Datatype, MPI_Errhandler, MPI_Op, MPI_Request};
use crate::c::entry::{Target, always_available, arg, object, running, value};
use crate::c::prelude::*;

const FUNCTION: &Param = &Param("the function", true);
const HANDLE: &Param = &Param("the handle", false);

type OpDispatch = unsafe extern "C-unwind" fn(Address, Address, c_int, MPI_Datatype, Address);
/// Its first argument numbers communicators, files and windows from 0.
type ErrorDispatch = unsafe extern "C-unwind" fn(c_int, Address, *mut c_int, Address);

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPII_Op_set_cxx(op: MPI_Op, dispatch: OpDispatch) {
    running(&"MPI::Op::Init", Target::Process, |mpi| {
        let op = object::<OpObject>(mpi, op, HANDLE)?;
        let OpKind::User { function, .. } = op.operation else { return Ok(()) };
        op.adapter.get_or_init(|| {
            // SAFETY: the C++ library gave this dispatch function for this operation.
            Box::new(move |left, right, count, datatype| unsafe {
                dispatch(left, right, count as c_int, datatype, function.address);
            })
        });
        Ok(())
    });
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPII_Errhandler_set_cxx(errhandler: MPI_Errhandler, dispatch: ErrorDispatch) {
    always_available(&"Create_errhandler", Target::Process, |mpi| {
        let handler = object::<Errhandler>(mpi, errhandler, HANDLE)?;
        let Some(function) = handler.function() else { return Ok(()) };
        handler.adapter.get_or_init(|| {
            Box::new(move |kind, id, mut code, _| {
                let (mut file, mut integer) = (kind.encode(id), kind.encode_fortran(id));
                let (number, handle) = match kind {
                    HandleKind::File => (1, Address::of(&raw mut file)),
                    _ => (if kind == HandleKind::Comm { 0 } else { 2 }, Address::of(&raw mut integer)),
                };
                // SAFETY: the C++ library gave this dispatch function for this handler.
                unsafe { dispatch(number, handle, &mut code, function.address) };
            })
        });
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C-unwind" fn MPII_Grequest_set_lang_f77(request: MPI_Request) {
    running(&"MPI_Grequest_start", Target::Process, |mpi| {
        value::<Handle<RequestObject>>(request, HANDLE).with(mpi, |request| {
            if let RequestObject::Generalized(generalized) = request {
                generalized.marked_as_fortran.set(true);
            }
        })
    });
}

type Destructor = Option<unsafe extern "C-unwind" fn(Address)>;

/// A callback's state, which is destroyed with its object.
struct UserState(Address, Destructor);

impl UserState {
    fn address(&self) -> Address {
        self.0
    }
}

impl Drop for UserState {
    fn drop(&mut self) {
        if let Some(destroy) = self.1 {
            // SAFETY: the caller gave this destructor for this state, which nothing uses any more.
            fastbox_engine::sys::lock::unlocked(|| unsafe { destroy(self.0) });
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPIX_Op_create_x(
    function: usize,
    destructor: Destructor,
    commute: c_int,
    state: Address,
    op: *mut MPI_Op,
) -> c_int {
    type Function = unsafe extern "C-unwind" fn(Address, Address, MPI_Count, MPI_Datatype, Address);
    running(&"MPIX_Op_create_x", Target::Process, |mpi| {
        // SAFETY: they are the caller's function and result.
        let (function, op) =
            unsafe { (arg::<Callback>(function, FUNCTION)?.non_null()?, arg::<Out<OpObject>>(op, HANDLE)?) };
        let object = OpObject::new(OpKind::User { function, commutative: commute != 0 });
        let state = UserState(state, destructor);
        object.adapter.get_or_init(|| {
            // SAFETY: this is the signature of `MPIX_User_function_x`.
            Box::new(move |left, right, count, datatype| unsafe {
                function.function::<Function>()(left, right, count, datatype, state.address());
            })
        });
        op.publish(mpi, &Rc::new(object))
    })
}

macro_rules! errhandlers_with_state {
    ($($name:ident: $kind:ident, $handle:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(function: usize, destructor: Destructor, state: Address, errhandler: *mut MPI_Errhandler) -> c_int {
            type Function = unsafe extern "C-unwind" fn($handle, c_int, Address);
            always_available(&stringify!($name), Target::Process, |mpi| {
                // SAFETY: they are the caller's function and result.
                let (function, errhandler) = unsafe {
                    (arg::<Callback>(function, FUNCTION)?.non_null()?, arg::<Out<Errhandler>>(errhandler, HANDLE)?)
                };
                let (handler, state) = (Errhandler::user(HandleKind::$kind, function), UserState(state, destructor));
                handler.adapter.get_or_init(|| {
                    // SAFETY: this is the signature of the `MPIX_*_errhandler_function_x` of this kind.
                    Box::new(move |kind, id, code, _| unsafe {
                        function.function::<Function>()(kind.encode(id) as $handle, code, state.address());
                    })
                });
                errhandler.publish(mpi, &Rc::new(handler))
            })
        }
    )*};
}

errhandlers_with_state! {
    MPIX_Comm_create_errhandler_x: Comm, abi::MPI_Comm;
    MPIX_File_create_errhandler_x: File, abi::MPI_File;
    MPIX_Session_create_errhandler_x: Session, abi::MPI_Session;
    MPIX_Win_create_errhandler_x: Win, abi::MPI_Win;
}
