//! Contiguous copies of array sections, for the calls in which no one datatype can describe a buffer:
//! a collective's blocks, a reduction's operands and packed data.

use std::cell::RefCell;
use std::ffi::c_void;

use fastbox_engine::datatype::Datatype;

use super::handle::Handle;
use super::section::Section;
use crate::c::entry;
use crate::c::prelude::{Address, Rc, RequestHooks, RequestObject, Result, failure};

struct Staged {
    section: Address,
    layout: Rc<Datatype>,
    /// Of `u128`, to be aligned for any element. Its bytes are reached only through `copy`.
    _storage: Vec<u128>,
    copy: Address,
    is_output: bool,
    /// What an output held when its nonblocking operation started.
    before: RefCell<Vec<u8>>,
}

/// The copies of one call. Contiguous buffers need none.
#[derive(Default)]
pub struct Staging(Vec<Staged>);

impl Staging {
    /// The address to give the C function.
    pub fn add(&mut self, section: Section, is_output: bool) -> Result<*mut c_void> {
        let Some(strided) = section.descriptor().strided() else { return Ok(section.address()) };
        let (bytes, mut storage) = (strided.bytes() as usize, Vec::<u128>::new());
        crate::c::heap::fallibly(|| storage.try_reserve_exact(bytes.div_ceil(size_of::<u128>())))
            .map_err(|_| failure!(NoMem, "no memory for a copy of an array section of {bytes} bytes"))?;
        let copy = Address::of(storage.as_mut_ptr());
        let section = Address::of(section.address());
        let staged = Staged {
            section,
            layout: strided.layout()?,
            _storage: storage,
            copy,
            is_output,
            before: RefCell::default(),
        };
        staged.copy_in();
        self.0.push(staged);
        Ok(copy.pointer())
    }

    #[inline]
    pub fn copy_out(&self) {
        self.outputs().for_each(Staged::copy_out);
    }

    fn outputs(&self) -> impl Iterator<Item = &Staged> {
        self.0.iter().filter(|staged| staged.is_output)
    }

    /// Leaves the copies with the request that the call made, if it made one.
    pub fn follow(self, request: Handle<RequestObject>) {
        if !self.0.is_empty() {
            self.outputs().for_each(Staged::remember);
            entry::inspect(|mpi| mpi.requests.with(request.id(), |request| request.set_hooks(Rc::new(self))));
        }
    }
}

impl RequestHooks for Staging {
    fn before_start(&self) {
        self.0.iter().for_each(Staged::copy_in);
        self.outputs().for_each(Staged::remember);
    }

    fn after_completion(&self) {
        self.outputs().for_each(Staged::merge_out);
    }
}

impl Staged {
    /// Outputs are copied in too, since a call may read them, or write only a part.
    fn copy_in(&self) {
        // SAFETY: the program keeps the section for as long as the operation, and the copy has its size.
        unsafe { self.layout.pack(self.section, 0, self.copy, self.layout.size() as usize) }
    }

    fn packed(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.layout.size() as usize];
        // SAFETY: as in `copy_in`.
        unsafe { self.layout.pack(self.section, 0, Address::of(bytes.as_mut_ptr()), bytes.len()) };
        bytes
    }

    fn remember(&self) {
        self.before.replace(self.packed());
    }

    /// An operation may own only part of a section. The rest keeps what the program has stored meanwhile.
    fn merge_out(&self) {
        let (before, now) = (self.before.take(), self.packed());
        // SAFETY: `copy_in` filled the copy, which has the section's size, and the operation is over.
        let copy = unsafe { std::slice::from_raw_parts_mut(self.copy.pointer::<u8>(), now.len()) };
        for ((byte, before), now) in copy.iter_mut().zip(before).zip(now) {
            *byte = if *byte == before { now } else { *byte };
        }
        self.copy_out();
    }

    fn copy_out(&self) {
        // SAFETY: as in `copy_in`, and the section is an output.
        unsafe { self.layout.unpack(self.section, 0, self.copy, self.layout.size() as usize) }
    }
}
