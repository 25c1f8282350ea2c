//! What a Python interpreter in this process can tell: a thread's frames, and an uncaught exception. It uses only
//! what CPython has kept stable since 3.9.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use once_cell::race::OnceBox;

use super::loader::global_symbol;

type Object = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct Interpreter {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Interpreter {
            fn find() -> Option<Self> {
                Some(Self {$($name: {
                    let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).ok()?;
                    // SAFETY: the function has this signature, and null becomes `None`.
                    unsafe {
                        std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($argument),*) $(-> $result)?>>(
                            global_symbol(name),
                        )
                    }?
                },)*})
            }
        }
    };
}

functions! {
    Py_IsInitialized() -> c_int;
    PyGILState_GetThisThreadState() -> Object;
    PyGILState_Ensure() -> c_int;
    PyGILState_Release(c_int);
    PyErr_Fetch(*mut Object, *mut Object, *mut Object);
    PyErr_Restore(Object, Object, Object);
    PyThreadState_GetFrame(Object) -> Object;
    PyFrame_GetBack(Object) -> Object;
    PyFrame_GetCode(Object) -> Object;
    PyFrame_GetLineNumber(Object) -> c_int;
    PyObject_GetAttrString(Object, *const c_char) -> Object;
    PyUnicode_EncodeFSDefault(Object) -> Object;
    PyBytes_AsString(Object) -> *const c_char;
    Py_DecRef(Object);
    PyEval_GetFrame() -> Object;
    PyObject_IsTrue(Object) -> c_int;
    PySys_GetObject(*const c_char) -> Object;
    PySys_AddAuditHook(unsafe extern "C" fn(*const c_char, Object, *mut c_void) -> c_int, *mut c_void) -> c_int;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    pub file: String,
    pub line: u32,
    pub function: String,
}

#[inline]
fn interpreter() -> Option<&'static Interpreter> {
    static FOUND: OnceBox<Option<Interpreter>> = OnceBox::new();
    FOUND.get_or_init(|| Box::new(Interpreter::find())).as_ref()
}

/// Whether the process had an interpreter when this was first asked.
#[inline]
pub fn is_present() -> bool {
    interpreter().is_some()
}

/// Shows `visit` the frames, from the innermost, until it returns true.
///
/// It takes the interpreter's lock, whose holder may be about to call MPI. So the caller must not hold the global lock.
pub fn frames(mut visit: impl FnMut(Frame) -> bool) {
    let Some(python) = interpreter() else { return };
    // SAFETY: the first two calls are legal at any time, and the rest run under the interpreter's lock, on references
    // that this function owns and that are not null. `Py_DecRef` accepts null.
    unsafe {
        if (python.Py_IsInitialized)() == 0 || (python.PyGILState_GetThisThreadState)().is_null() {
            return;
        }
        let lock = (python.PyGILState_Ensure)();
        // A destructor may call MPI while an exception is on its way.
        let [mut class, mut exception, mut traceback] = [null_mut(); 3];
        (python.PyErr_Fetch)(&mut class, &mut exception, &mut traceback);
        let mut frame = (python.PyThreadState_GetFrame)((python.PyGILState_GetThisThreadState)());
        while !frame.is_null() {
            let code = (python.PyFrame_GetCode)(frame);
            let [file, function] = [c"co_filename", c"co_name"].map(|name| python.text_of(code, name));
            (python.Py_DecRef)(code);
            let line = (python.PyFrame_GetLineNumber)(frame).try_into().unwrap_or(0);
            let is_done = visit(Frame { file, line, function });
            let outer = if is_done { null_mut() } else { (python.PyFrame_GetBack)(frame) };
            (python.Py_DecRef)(std::mem::replace(&mut frame, outer));
        }
        (python.PyErr_Restore)(class, exception, traceback);
        (python.PyGILState_Release)(lock);
    }
}

/// Has `notice` called just before the interpreter prints the exception that ends its script. A program that only
/// embeds Python may go on after that, and is left alone. As for [`frames`], the caller must not hold the global lock.
pub fn on_uncaught_exception(notice: fn()) {
    unsafe extern "C" fn audit(event: *const c_char, _: Object, notice: *mut c_void) -> c_int {
        // SAFETY: the interpreter passes a string and the function from below, and holds its lock.
        unsafe {
            if CStr::from_ptr(event) == c"sys.excepthook"
                && interpreter().is_some_and(|python| python.is_ending())
            {
                std::mem::transmute::<*mut c_void, fn()>(notice)();
            }
        }
        0
    }
    let is_python = || {
        let program = std::env::current_exe().unwrap_or_default();
        program.file_name().is_some_and(|name| name.to_string_lossy().contains("python"))
    };
    let Some(python) = interpreter().filter(|_| is_python()) else { return };
    // SAFETY: the first two calls are legal at any time, and the hook is added under the interpreter's lock.
    unsafe {
        if (python.Py_IsInitialized)() != 0 && !(python.PyGILState_GetThisThreadState)().is_null() {
            let lock = (python.PyGILState_Ensure)();
            (python.PySys_AddAuditHook)(audit, notice as *mut c_void);
            (python.PyGILState_Release)(lock);
        }
    }
}

impl Interpreter {
    /// Whether no Python code is running, and no prompt will follow.
    ///
    /// # Safety
    /// The caller holds the interpreter's lock.
    unsafe fn is_ending(&self) -> bool {
        // SAFETY: the caller's promise. Only the attribute's reference is owned.
        unsafe {
            let flags = (self.PySys_GetObject)(c"flags".as_ptr());
            if flags.is_null()
                || !(self.PyEval_GetFrame)().is_null()
                || !(self.PySys_GetObject)(c"ps1".as_ptr()).is_null()
            {
                return false;
            }
            let inspects = (self.PyObject_GetAttrString)(flags, c"inspect".as_ptr());
            let is_ending = !inspects.is_null() && (self.PyObject_IsTrue)(inspects) == 0;
            (self.Py_DecRef)(inspects);
            is_ending
        }
    }

    /// # Safety
    /// The caller holds the interpreter's lock, and a reference to `object`.
    unsafe fn text_of(&self, object: Object, attribute: &CStr) -> String {
        // SAFETY: the caller's promise. The bytes are copied before their reference is dropped.
        unsafe {
            let text = (self.PyObject_GetAttrString)(object, attribute.as_ptr());
            let bytes = if text.is_null() { text } else { (self.PyUnicode_EncodeFSDefault)(text) };
            let copy = match bytes.is_null() {
                true => "?".to_owned(),
                false => CStr::from_ptr((self.PyBytes_AsString)(bytes)).to_string_lossy().into_owned(),
            };
            (self.Py_DecRef)(bytes);
            (self.Py_DecRef)(text);
            copy
        }
    }
}
