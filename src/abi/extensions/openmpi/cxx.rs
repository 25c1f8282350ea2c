//! The internals that Open MPI 4's C++ library, `libmpi_cxx`, imports.
//!
//! Its `opal_` names come from `libopen-pal`, which it links. Ours would replace those in Open MPI's launcher
//! too, when `LD_PRELOAD` is exported.

use std::ffi::{CStr, c_char, c_int};

use fastbox_engine::comm::Topology;

use crate::abi::{ErrhandlerStorage, HandleKind, MPI_Comm, MPI_Datatype, MPI_Op, Storage};
use crate::c::entry::{Target, always_available, arg, object, running};
use crate::c::prelude::*;

/// Only `MPI::Register_datarep` gets here, when it has run out of memory, or to the data below.
#[unsafe(no_mangle)]
extern "C-unwind" fn ompi_errhandler_invoke() -> c_int {
    always_available(&"MPI::Register_datarep", Target::Files, |_| Err(failure!(NoMem, "out of memory")))
}

#[unsafe(no_mangle)]
static ompi_errcode_intern_lastused: Storage<4> = Storage::new();
#[unsafe(no_mangle)]
static ompi_errcodes_intern: Storage<120> = Storage::new();

/// An empty `opal_list_t`, to which `MPI::Register_datarep` appends. Its own item starts at the third word,
/// and is its next and its previous.
#[unsafe(no_mangle)]
static mut ompi_registered_datareps: [*const usize; 8] = {
    let (none, item) =
        (std::ptr::null(), (&raw const ompi_registered_datareps).cast::<usize>().wrapping_add(2));
    [none, none, none, none, item, item, none, none]
};

/// The C++ library's functions that turn a C callback's arguments into C++ ones.
type ErrorDispatch = unsafe extern "C-unwind" fn(*mut usize, *mut c_int, *const c_char, Address);
type OpDispatch = unsafe extern "C-unwind" fn(Address, Address, *mut c_int, *mut MPI_Datatype, Address);

/// Calls the `nth` function that the C++ library has stored in an error handler.
fn dispatch(
    storage: &ErrhandlerStorage,
    nth: usize,
    mut handle: usize,
    mut code: i32,
    text: &CStr,
    user: Address,
) {
    if let Some(function) = storage.stored_pointers().nth(nth) {
        // SAFETY: it stores only error handlers, which take these arguments or the first few of them.
        unsafe {
            let function: ErrorDispatch = std::mem::transmute(Address::new(function).pointer::<()>());
            function(&mut handle, &mut code, text.as_ptr(), user);
        }
    }
}

/// `MPI::ERRORS_THROW_EXCEPTIONS`: `MPI::Init` stores a function for each kind of object in it.
pub fn throw_exception(kind: HandleKind, id: Id, code: i32, text: &CStr) {
    if let Some(nth) =
        [HandleKind::Comm, HandleKind::File, HandleKind::Win].iter().position(|&known| known == kind)
    {
        dispatch(&abi::ompi_mpi_errors_throw_exceptions, nth, kind.encode(id), code, text, Address::NULL);
    }
}

/// The caller stores its dispatch function through the result, so that must be real memory.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ompi_errhandler_create(
    object_type: c_int,
    function: usize,
    _language: c_int,
) -> usize {
    let kind = match object_type {
        1 => HandleKind::Comm,
        2 => HandleKind::Win,
        _ => HandleKind::File,
    };
    let storage: &'static ErrhandlerStorage = Box::leak(Box::new(Storage::new()));
    let mut id = Id::INVALID;
    always_available(&"Create_errhandler", Target::Process, |mpi| {
        // SAFETY: it is the program's handler.
        let function: Callback = unsafe { arg(function, &Param("function", false)) }?;
        let handler = Errhandler::user(kind, function);
        handler.adapter.get_or_init(|| {
            Box::new(move |kind, id, code, text| {
                dispatch(storage, 0, kind.encode(id), code, text, function.address)
            })
        });
        id = Errhandler::publish(mpi, &Rc::new(handler))?;
        Ok(())
    });
    abi::adopt(storage, id)
}

/// `op` was created with the C++ library's dispatch function, which needs the program's too.
#[unsafe(no_mangle)]
extern "C-unwind" fn ompi_op_set_cxx_callback(op: MPI_Op, user: Address) {
    running(&"MPI::Op::Init", Target::Process, |mpi| {
        let op = object::<OpObject>(mpi, op, &Param("op", false))?;
        let OpKind::User { function, .. } = op.operation else { return Ok(()) };
        op.adapter.get_or_init(|| {
            // SAFETY: the dispatch function takes a user function's arguments, and then that function.
            Box::new(move |left, right, count, mut datatype| unsafe {
                function.function::<OpDispatch>()(left, right, &mut (count as c_int), &mut datatype, user);
            })
        });
        Ok(())
    });
}

/// The callbacks are ordinary C ones, which find the C++ ones through `extra_state`.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ompi_attr_create_keyval(
    object_type: c_int,
    copy: usize,
    delete: usize,
    key: *mut c_int,
    extra_state: usize,
) -> c_int {
    let kind = match object_type {
        1 => HandleKind::Comm,
        2 => HandleKind::Datatype,
        _ => HandleKind::Win,
    };
    let param = &Param("keyval", false);
    // SAFETY: the arguments are those of `MPI_Comm_create_keyval`.
    running(&"Create_keyval", Target::Process, |mpi| unsafe {
        mpi.keyvals.create(
            kind,
            arg(copy, param)?,
            arg(delete, param)?,
            arg(extra_state, param)?,
            arg(key, param)?,
        )
    })
}

/// Replaces a function of the C++ library that would read Open MPI's private struct. It numbers
/// intracommunicators, intercommunicators, Cartesian ones and graphs from 1.
#[unsafe(no_mangle)]
extern "C-unwind" fn ompi_cxx_comm_get_type(handle: MPI_Comm) -> c_int {
    let mut number = 0;
    running(&"an attribute's callback", Target::Process, |mpi| {
        let comm = &object::<CommObject>(mpi, handle, &Param("comm", false))?.comm;
        number = match comm.topology.as_deref() {
            Some(Topology::Grid(_)) => 3,
            Some(Topology::Graph(_)) => 4,
            _ => 1 + c_int::from(comm.is_inter),
        };
        Ok(())
    });
    number
}
