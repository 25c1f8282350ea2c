//! Conversions between an object's id, its C handle and its Fortran handle.
//!
//! They need no state and no lock, and never follow a pointer, so garbage cannot crash them.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use fastbox_engine::Class;

use super::chosen::{FORTRAN_MARK, RawHandle, SAME_IN_FORTRAN, decode_created, encode_created};
use super::constants::*;

/// An object's place in the table of its kind, and the generation of that place.
///
/// Predefined objects have generation 0, and the null handle has index 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id(u32);

impl Id {
    pub const NULL: Self = Self(0);
    /// What garbage decodes to. No table holds it.
    pub const INVALID: Self = Self(u32::MAX);
    const INDEX_BITS: u32 = 22;
    /// With the generation's 8 bits, this leaves the 2 that mark a handle in MPICH's ABI.
    pub(super) const BITS: u32 = Self::INDEX_BITS + 8;
    /// How many objects of one kind can exist at once.
    pub const CAPACITY: usize = (1 << Self::INDEX_BITS) - 1;

    #[inline]
    pub const fn new(index: usize, generation: u8) -> Self {
        Self(index as u32 | (generation as u32) << Self::INDEX_BITS)
    }

    pub const fn predefined(index: usize) -> Self {
        Self::new(index, 0)
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize & Self::CAPACITY
    }

    #[inline]
    pub const fn generation(self) -> u8 {
        (self.0 >> Self::INDEX_BITS) as u8
    }

    /// True for the null handle too.
    #[inline]
    pub const fn is_predefined(self) -> bool {
        self.0 >> Self::INDEX_BITS == 0
    }

    /// The id of an object that the program created, if `bits` can be one.
    #[inline]
    pub(super) fn created(bits: usize) -> Option<Self> {
        (1 << Self::INDEX_BITS..1 << Self::BITS).contains(&bits).then_some(Self(bits as u32))
    }
}

/// A handle that `mpi.h` names.
pub struct Predefined {
    pub name: &'static str,
    fortran: i32,
    /// A pointer, because the loader fills in the addresses of exported objects.
    c: *const u8,
}

// SAFETY: the pointer is only compared, never followed.
unsafe impl Sync for Predefined {}

impl Predefined {
    pub const fn number(name: &'static str, value: i32) -> Self {
        Self { name, fortran: value, c: std::ptr::without_provenance(value.cast_unsigned() as usize) }
    }

    pub const fn object<T>(name: &'static str, fortran: i32, object: &'static T) -> Self {
        Self { name, fortran, c: std::ptr::from_ref(object).cast() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleKind {
    Comm,
    Datatype,
    Errhandler,
    File,
    Group,
    Info,
    Message,
    Op,
    Request,
    Session,
    Win,
}

impl HandleKind {
    /// The predefined handles by index, the null handle first.
    #[inline(always)]
    pub fn predefined(self) -> &'static [Predefined] {
        match self {
            Self::Comm => &COMM_HANDLES,
            Self::Datatype => &DATATYPE_HANDLES,
            Self::Errhandler => &ERRHANDLER_HANDLES,
            Self::File => &FILE_HANDLES,
            Self::Group => &GROUP_HANDLES,
            Self::Info => &INFO_HANDLES,
            Self::Message => &MESSAGE_HANDLES,
            Self::Op => &OP_HANDLES,
            Self::Request => &REQUEST_HANDLES,
            Self::Session => &SESSION_HANDLES,
            Self::Win => &WIN_HANDLES,
        }
    }

    /// What messages call it, and the error class of a bad handle.
    pub const fn noun_and_class(self) -> (&'static str, Class) {
        match self {
            Self::Comm => ("communicator", Class::Comm),
            Self::Datatype => ("datatype", Class::Type),
            Self::Errhandler => ("error handler", Class::Errhandler),
            Self::File => ("file", Class::File),
            Self::Group => ("group", Class::Group),
            Self::Info => ("info object", Class::Info),
            Self::Message => ("message", Class::Request),
            Self::Op => ("operation", Class::Op),
            Self::Request => ("request", Class::Request),
            Self::Session => ("session", Class::Session),
            Self::Win => ("window", Class::Win),
        }
    }

    /// The size of a C handle.
    #[inline]
    pub const fn width(self) -> usize {
        if matches!(self, Self::File) { size_of::<usize>() } else { size_of::<RawHandle>() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode(self, handle: usize) -> Id {
        let handle = if self.width() == size_of::<u32>() { handle as u32 as usize } else { handle };
        let id =
            decode_created(handle).unwrap_or_else(|| self.find(handle, &C_HINTS, |known| known.c.addr()));
        #[cfg(abi = "openmpi")]
        if self == Self::Errhandler && id == Id::INVALID {
            return super::chosen::adopted(handle);
        }
        id
    }

    #[inline(always)]
    pub fn encode(self, id: Id) -> usize {
        self.row(id).map_or_else(|| encode_created(id), |known| known.c.addr())
    }

    #[inline(always)]
    pub fn decode_fortran(self, handle: i32) -> Id {
        let handle = handle.cast_unsigned();
        let key = |known: &Predefined| known.fortran.cast_unsigned() as usize;
        Id::created((handle ^ FORTRAN_MARK) as usize)
            .unwrap_or_else(|| self.find(handle as usize, &FORTRAN_HINTS, key))
    }

    #[inline(always)]
    pub fn encode_fortran(self, id: Id) -> i32 {
        self.row(id).map_or((id.0 | FORTRAN_MARK).cast_signed(), |known| known.fortran)
    }

    #[inline]
    pub fn fortran_to_c(self, handle: i32) -> usize {
        if SAME_IN_FORTRAN { handle.cast_unsigned() as usize } else { self.renumber_for_c(handle) }
    }

    #[inline]
    pub fn c_to_fortran(self, handle: usize) -> i32 {
        if SAME_IN_FORTRAN { handle as i32 } else { self.renumber_for_fortran(handle) }
    }

    // Out of line, since every Fortran entry point converts handles.
    #[inline(never)]
    fn renumber_for_c(self, handle: i32) -> usize {
        self.encode(self.decode_fortran(handle))
    }

    #[inline(never)]
    fn renumber_for_fortran(self, handle: usize) -> i32 {
        self.encode_fortran(self.decode(handle))
    }

    /// The name in `mpi.h`, if it has one.
    pub fn name_of(self, id: Id) -> Option<&'static str> {
        self.row(id).map(|known| known.name)
    }

    #[inline(always)]
    fn row(self, id: Id) -> Option<&'static Predefined> {
        self.predefined().get(id.0 as usize)
    }

    /// Looks for a predefined handle: at once among a few, and through a hint among many.
    #[inline(always)]
    fn find(self, handle: usize, hints: &Hints, key: impl Fn(&Predefined) -> usize) -> Id {
        let table = self.predefined();
        if !matches!(self, Self::Datatype | Self::Op) {
            return self.search(handle, key);
        }
        let hint = &hints[(handle ^ handle >> 9 ^ handle >> 22) % hints.len()];
        let index = usize::from(hint.load(Relaxed));
        if table.get(index).is_some_and(|known| key(known) == handle) {
            return Id::predefined(index);
        }
        self.search_and_hint(handle, key, hint)
    }

    #[inline(always)]
    fn search(self, handle: usize, key: impl Fn(&Predefined) -> usize) -> Id {
        self.predefined().iter().rposition(|known| key(known) == handle).map_or(Id::INVALID, Id::predefined)
    }

    #[cold]
    #[inline(never)]
    fn search_and_hint(self, handle: usize, key: impl Fn(&Predefined) -> usize, hint: &AtomicU8) -> Id {
        let id = self.search(handle, key);
        if id != Id::INVALID {
            hint.store(id.index() as u8, Relaxed);
        }
        id
    }
}

/// The index last found for a handle with this hash. A hint is checked before use, so any value is
/// harmless and threads need no ordering. The table cannot be constant: Open MPI's handles are
/// addresses, which the loader chooses.
type Hints = [AtomicU8; 1024];

static C_HINTS: Hints = [const { AtomicU8::new(0) }; _];
static FORTRAN_HINTS: Hints = [const { AtomicU8::new(0) }; _];
