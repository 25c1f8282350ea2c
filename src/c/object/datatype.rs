//! The object behind an `MPI_Datatype`, and the checks on a buffer argument.

use std::cell::Cell;
use std::collections::hash_map::{DefaultHasher, Entry, HashMap};
use std::hash::BuildHasherDefault;

use fastbox_engine::datatype::{Buffer, Constructor, Datatype, Primitive};
use fastbox_engine::sys::sanitizer;
use once_cell::unsync::OnceCell;

use crate::c::prelude::*;

/// Data that starts below this offset from `MPI_BOTTOM` would lie in the first page, which is never mapped.
const FIRST_VALID_ADDRESS: i64 = 4096;

/// What `MPI_Type_create_f90_*` has returned, by primitive, precision and range. These types are never freed.
pub type F90Types = HashMap<(usize, Option<i32>, Option<i32>), Id, BuildHasherDefault<DefaultHasher>>;

pub struct TypeObject {
    pub handle: OwnHandle,
    pub name: ObjectName,
    pub attributes: Attributes,
    pub datatype: Rc<Datatype>,
    /// For one that stands for a Fortran array section with gaps: the datatype that the program passed.
    pub spread_from: OnceCell<Rc<Self>>,
    committed: Cell<bool>,
    /// The size, once it is committed and any count of it is plain bytes from the buffer's start; else zero.
    /// Zero under AddressSanitizer too, which closes the short cuts.
    plain_size: Cell<u32>,
}

impl TypeObject {
    pub fn new(datatype: Rc<Datatype>, committed: bool) -> Self {
        let object = Self {
            handle: OwnHandle::default(),
            name: ObjectName::default(),
            attributes: Attributes::default(),
            datatype,
            spread_from: OnceCell::new(),
            committed: Cell::new(false),
            plain_size: Cell::new(0),
        };
        if committed {
            object.commit();
        }
        object
    }

    pub(in crate::c) fn predefine(mpi: &Mpi) {
        // The last is an extension, which the standard ABI lacks.
        for primitive in Primitive::ALL.into_iter().take(Self::KIND.predefined().len() - 1) {
            let object = Self::new(Datatype::primitive(primitive), true);
            // Of two synonyms, other MPIs report the older.
            let name = match primitive {
                Primitive::LongLong => "MPI_LONG_LONG_INT",
                Primitive::CFloatComplex => "MPI_C_COMPLEX",
                _ => primitive.name(),
            };
            object.name.set(name.as_bytes());
            object.install(mpi, Self::id_of(primitive));
        }
    }

    /// Every ABI's table lists the null handle, and then the types in the engine's order.
    pub const fn id_of(primitive: Primitive) -> Id {
        Id::predefined(1 + primitive as usize)
    }

    /// A handle to give the program: a predefined type's own, or else a new one, which it must free.
    pub fn handle_for(mpi: &Mpi, datatype: &Rc<Datatype>) -> Result<Id> {
        let publish = || Self::publish(mpi, &Rc::new(Self::new(datatype.clone(), true)));
        match datatype.constructor {
            Constructor::Named(primitive) => Ok(Self::id_of(primitive)),
            Constructor::Parameterized { primitive, precision, range } => {
                match mpi.f90_types.borrow_mut().entry((primitive as usize, precision, range)) {
                    Entry::Occupied(known) => Ok(*known.get()),
                    Entry::Vacant(unknown) => Ok(*unknown.insert(publish()?)),
                }
            }
            _ => publish(),
        }
    }

    pub fn commit(&self) {
        self.committed.set(true);
        if self.datatype.is_dense() && self.datatype.true_lb == 0 && !sanitizer::is_present() {
            self.plain_size.set(self.datatype.size().try_into().unwrap_or(0));
        }
    }

    #[inline]
    pub fn is_committed(&self) -> bool {
        self.committed.get()
    }
}

impl Mpi {
    /// The datatype, which must be committed.
    #[inline]
    pub fn datatype(&self, datatype: TypeArg) -> Result<Rc<Datatype>> {
        let found = datatype.with(self, |object| object.is_committed().then(|| object.datatype.clone()))?;
        found
            .ok_or_else(|| failure!(Type, "{} is not committed; call MPI_Type_commit first", datatype.name()))
    }

    /// Checks a buffer argument. The caller deals with `MPI_IN_PLACE` first, where that is allowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn buffer(&self, buf: Choice, count: Count, datatype: TypeArg) -> Result<Buffer> {
        match self.plain_buffer(buf, count, datatype) {
            Some(buffer) => Ok(buffer),
            // Cloned, not moved, so that the fields of a plain buffer can stay in registers.
            None => Ok(Buffer::clone(&self.general_buffer(buf, count, datatype)?)),
        }
    }

    /// A buffer argument that [`Self::plain_len`] accepts. Code that is inlined for it knows that it owns nothing.
    #[inline(always)]
    pub fn plain_buffer(&self, buf: Choice, count: Count, datatype: TypeArg) -> Option<Buffer> {
        // SAFETY: the standard requires `count` elements at `buf` until the operation is over.
        self.plain_len(buf, count, datatype).map(|len| unsafe { Buffer::bytes(buf.address(), len) })
    }

    /// The length of a buffer argument, if it is valid and one run of bytes from its start.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn plain_len(&self, buf: Choice, count: Count, datatype: TypeArg) -> Option<usize> {
        let size =
            self.datatypes.with(datatype.id(), |object| object.plain_size.get()).filter(|&size| size > 0)?;
        let len = isize::try_from(count.get().checked_mul(size.into())?).ok()?;
        (len == 0 || (len > 0 && buf.address() != Address::NULL && !buf.is_in_place()))
            .then_some(len as usize)
    }

    #[inline(never)]
    fn general_buffer(&self, buf: Choice, count: Count, datatype: TypeArg) -> Result<Buffer> {
        // Programs written for MPICH often leave the type of an empty message null.
        if count.get() == 0 && datatype.is_null() {
            return Ok(Buffer::EMPTY);
        }
        buf.elements(0, count.checked()?, &self.datatype(datatype)?)
    }
}

impl Choice {
    /// Checks and returns `count` elements that start `displacement` bytes into this buffer.
    #[inline]
    pub fn elements(self, displacement: i64, count: u64, datatype: &Rc<Datatype>) -> Result<Buffer> {
        self.check(displacement, count, datatype)?;
        // SAFETY: the size fits, and the standard requires these elements until the operation is over.
        Ok(unsafe { Buffer::of_program(self.address().offset(displacement), count, datatype) })
    }

    #[inline(always)]
    pub fn check(self, displacement: i64, count: u64, datatype: &Datatype) -> Result {
        let (name, size) = (self.name(), datatype.size());
        let len = count.checked_mul(size).filter(|&len| isize::try_from(len).is_ok());
        ensure!(len.is_some(), Count, "{count} elements of {size} bytes are more than {name} can hold");
        if len != Some(0) {
            ensure!(!self.is_in_place(), Buffer, "{name} is MPI_IN_PLACE, which is not allowed here");
            let absolute =
                || !(0..FIRST_VALID_ADDRESS).contains(&datatype.true_lb.wrapping_add(displacement));
            ensure!(self.address() != Address::NULL || absolute(), Buffer, "{name} is a null pointer");
        }
        Ok(())
    }
}
