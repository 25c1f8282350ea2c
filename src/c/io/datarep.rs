//! MPI-IO: the data representations that a program registers, and the calls of its functions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Range;

use fastbox_engine::datatype::{Buffer, Datatype, Measure, Scratch};
use fastbox_engine::io::{Convert, Direction, Representation};
use fastbox_engine::sys::{Span, loader};

use crate::c::prelude::*;

/// By name. The standard has no way to remove one.
pub type Datareps = RefCell<BTreeMap<Vec<u8>, Datarep>>;

#[derive(Clone)]
pub struct Datarep {
    representation: Representation,
    /// For reading and for writing.
    conversions: [Option<Function>; 2],
}

/// One of the program's three functions.
#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    callback: Callback,
    extra_state: Address,
}

pub fn MPI_Register_datarep(
    mpi: &Mpi,
    datarep: Text,
    read_conversion_fn: ConversionFunction,
    write_conversion_fn: ConversionFunction,
    dtype_file_extent_fn: ExtentFunction,
    extra_state: ExtraState,
) -> Result {
    let (name, most) = (datarep.bytes()?, abi::MPI_MAX_DATAREP_STRING as usize - 1);
    let len = name.len();
    ensure!((1..=most).contains(&len), Arg, "datarep has {len} characters, but must have from 1 to {most}");
    let function = |name, callback| Function { name, callback, extra_state };
    let extent = function("dtype_file_extent_fn", dtype_file_extent_fn.non_null()?);
    let conversions =
        [("read_conversion_fn", read_conversion_fn), ("write_conversion_fn", write_conversion_fn)]
            .map(|(name, callback)| (!is_conversion_fn_null(callback)).then(|| function(name, callback)));
    let mut datareps = mpi.datareps.borrow_mut();
    let is_new = Representation::predefined(name).is_none() && !datareps.contains_key(name);
    ensure!(is_new, DupDatarep, "datarep is \"{}\", which exists already", datarep.string()?);
    let representation = Representation::registered(name, Box::new(move |of| Ok(extent.extent_of(of)?)));
    datareps.insert(name.to_vec(), Datarep { representation, conversions });
    Ok(())
}

/// In Fortran that is a procedure. Its address may be that of a stub in the program, one for each of its names.
fn is_conversion_fn_null(callback: Callback) -> bool {
    let is_marker = |name: std::ffi::CString| {
        let name = name.to_string_lossy().to_ascii_lowercase();
        name.trim_end_matches('_').trim_end_matches("_c").ends_with("mpi_conversion_fn_null")
    };
    callback.is_null() || loader::exported_name(callback.address).is_some_and(is_marker)
}

impl Mpi {
    pub(super) fn representation(&self, datarep: Text) -> Result<Representation> {
        let name = datarep.bytes()?;
        let registered = || Some(self.datareps.borrow().get(name)?.representation.clone());
        Representation::predefined(name).or_else(registered).ok_or_else(|| {
            let name = String::from_utf8_lossy(name);
            failure!(
                UnsupportedDatarep,
                "datarep is \"{name}\", but must be native, internal, external32 or a registered name"
            )
        })
    }

    /// How the program converts `buffer`, which it passed as `buf` and `datatype`, if it converts it at all.
    pub(super) fn conversion(
        &self,
        representation: &Representation,
        direction: Direction,
        (buf, datatype): (Choice, Rc<TypeObject>),
        buffer: &Buffer,
    ) -> Result<Option<Convert>> {
        let datarep = self.datareps.borrow().get(representation.name()).cloned();
        let function = datarep.and_then(|datarep| datarep.conversions[direction as usize]);
        let Some(function) = function.filter(|_| !buffer.is_empty()) else { return Ok(None) };
        let Some(given) = datatype.spread_from.get().cloned() else {
            let userbuf = buf.address();
            return Ok(Some(Box::new(move |items, packed| {
                Ok(function.convert(userbuf, &datatype, items, packed)?)
            })));
        };
        let section = Adjacent::new(buffer.clone(), &given.datatype)?;
        Ok(Some(Box::new(move |items, packed| {
            let [start, end] = [items.start, items.end].map(|items| {
                given.datatype.whole_elements(items, Measure::Elements).get(Measure::Bytes) as usize
            });
            if direction == Direction::Write {
                copy(&section.scattered, &section.copy, start..end);
            }
            function.convert(section.base, &given, items, packed)?;
            if direction == Direction::Read {
                copy(&section.copy, &section.scattered, start..end);
            }
            Ok(())
        })))
    }
}

/// A copy of a Fortran array section with gaps. The program's function expects its elements side by side.
struct Adjacent {
    scattered: Buffer,
    copy: Buffer,
    base: Address,
}

impl Adjacent {
    fn new(scattered: Buffer, datatype: &Rc<Datatype>) -> Result<Self> {
        let count = scattered.len() as u64 / datatype.size();
        let (first, len) = datatype.span(count);
        let len = len.saturating_add(first as usize);
        let memory = crate::c::heap::fallibly(|| Scratch::try_new(len))
            .ok_or_else(|| failure!(NoMem, "no memory for a copy of an array section of {len} bytes"))?;
        let base = memory.start();
        // SAFETY: a section's datatype has no data before its start, the memory reaches its end, and the buffer keeps it.
        let copy = unsafe { Buffer::new(base, count, datatype) }.keeping(Some(memory));
        Ok(Self { scattered, copy, base })
    }
}

fn copy(from: &Buffer, to: &Buffer, range: Range<usize>) {
    let stage = Scratch::new(range.len());
    from.pack_into(range.start, stage.span());
    to.unpack_from(range.start, stage.span());
}

fn mpi() -> &'static Mpi {
    // SAFETY: the engine asks for extents and conversions only under the global lock.
    unsafe { Mpi::global() }
}

impl Function {
    fn check(self, code: c_int) -> Result {
        ensure!(code == abi::MPI_SUCCESS, Conversion, "{} returned error code {code}", self.name);
        Ok(())
    }

    fn extent_of(self, predefined: &Rc<Datatype>) -> Result<i64> {
        type InC = unsafe extern "C-unwind" fn(abi::MPI_Datatype, *mut abi::MPI_Aint, Address) -> c_int;
        type InFortran =
            unsafe extern "C-unwind" fn(*mut c_int, *mut abi::MPI_Aint, *mut Address, *mut c_int);
        let (id, kind) = (TypeObject::handle_for(mpi(), predefined)?, abi::HandleKind::Datatype);
        let (Self { callback, extra_state: mut state, .. }, mut extent, mut code) =
            (self, 0, abi::MPI_SUCCESS);
        // SAFETY: the program gave this function for this role, in this language.
        mpi().callback(|| unsafe {
            match callback.language {
                Language::C => code = callback.function::<InC>()(kind.encode(id) as _, &mut extent, state),
                _ => callback.function::<InFortran>()(
                    &mut kind.encode_fortran(id),
                    &mut extent,
                    &mut state,
                    &mut code,
                ),
            }
        });
        self.check(code)?;
        ensure!(
            extent != abi::MPI_UNDEFINED as abi::MPI_Aint,
            ValueTooLarge,
            "{} gave MPI_UNDEFINED",
            self.name
        );
        Ok(extent as i64)
    }

    /// The engine's chunks are short enough for `items` to be counted in an `int`.
    fn convert(
        self,
        userbuf: Address,
        datatype: &Rc<TypeObject>,
        items: Range<u64>,
        filebuf: Span<'_>,
    ) -> Result {
        // The program may have freed the datatype of a pending transfer, but its function needs a valid handle.
        TypeObject::publish(mpi(), datatype)?;
        let (id, filebuf) = (datatype.handle.id(), filebuf.start());
        let (count, position) = (items.end - items.start, items.start as i64);
        // SAFETY: the count has the function's type, and both buffers hold these items.
        let code = mpi().callback(|| unsafe {
            match self.callback.is_large() {
                true => self.call_conversion(userbuf, id, count as i64, filebuf, position),
                false => self.call_conversion(userbuf, id, count as c_int, filebuf, position),
            }
        });
        datatype.release(mpi());
        self.check(code)
    }

    /// # Safety
    /// It is a conversion function whose count is an `N`, and the arguments are valid for it.
    unsafe fn call_conversion<N>(
        self,
        userbuf: Address,
        id: Id,
        mut count: N,
        filebuf: Address,
        mut position: i64,
    ) -> c_int {
        type InC<N> =
            unsafe extern "C-unwind" fn(Address, abi::MPI_Datatype, N, Address, i64, Address) -> c_int;
        type InFortran<N> = unsafe extern "C-unwind" fn(
            Address,
            *mut c_int,
            *mut N,
            Address,
            *mut i64,
            *mut Address,
            *mut c_int,
        );
        let (Self { callback, extra_state: mut state, .. }, kind) = (self, abi::HandleKind::Datatype);
        let (mut datatype, mut code) = (kind.encode_fortran(id), abi::MPI_SUCCESS);
        // SAFETY: the caller's promise.
        unsafe {
            if callback.language == Language::C {
                return callback.function::<InC<N>>()(
                    userbuf,
                    kind.encode(id) as _,
                    count,
                    filebuf,
                    position,
                    state,
                );
            }
            let function = callback.function::<InFortran<N>>();
            function(userbuf, &mut datatype, &mut count, filebuf, &mut position, &mut state, &mut code);
        }
        code
    }
}
