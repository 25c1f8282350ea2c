//! Contiguous copies of array sections, for the calls in which no one datatype can describe a buffer:
//! a collective's blocks, a reduction's operands and packed data.

use std::cell::RefCell;
use std::ffi::c_void;

use fastbox_engine::datatype::{Buffer, Scratch};
use fastbox_engine::sys::Span;

use super::handle::Handle;
use super::section::Section;
use crate::c::entry;
use crate::c::prelude::{Address, Rc, RequestHooks, RequestObject, Result, failure};

struct Staged {
    section: Buffer,
    copy: Scratch,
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
        let bytes = strided.bytes() as usize;
        let copy = crate::c::heap::fallibly(|| Scratch::try_new(bytes))
            .ok_or_else(|| failure!(NoMem, "no memory for a copy of an array section of {bytes} bytes"))?;
        // SAFETY: the program keeps the section for as long as the operation, and only outputs are written.
        let section = unsafe { Buffer::new(Address::of(section.address()), 1, &strided.layout()?) };
        let (address, staged) =
            (copy.start(), Staged { section, copy, is_output, before: RefCell::default() });
        staged.copy_in();
        self.0.push(staged);
        Ok(address.pointer())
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
        self.section.pack_into(0, self.copy.span());
    }

    fn packed(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.section.len()];
        self.section.pack_into(0, Span::of(&mut bytes));
        bytes
    }

    fn remember(&self) {
        self.before.replace(self.packed());
    }

    /// An operation may own only part of a section. The rest keeps what the program has stored meanwhile.
    fn merge_out(&self) {
        let copy = self.copy.span();
        for (at, (before, now)) in self.before.take().into_iter().zip(self.packed()).enumerate() {
            let byte: u8 = copy.read(at);
            copy.write(at, if byte == before { now } else { byte });
        }
        self.copy_out();
    }

    fn copy_out(&self) {
        self.section.unpack_from(0, self.copy.span());
    }
}
