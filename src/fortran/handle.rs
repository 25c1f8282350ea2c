//! Handles: INTEGERs, or in `mpi_f08` types that hold one INTEGER.

use std::marker::PhantomData;

use super::number::Int;
use super::returned::{Converted, Returned};
use crate::abi::Id;
use crate::c::entry::{self, Target};
use crate::c::kind::Raw;
use crate::c::object::{CommObject, HasErrhandler, Object};

/// A handle or an array of handles.
#[repr(transparent)]
pub struct Handle<T>(Int, PhantomData<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Object> Handle<T> {
    /// The C handle.
    #[inline]
    pub fn get(self) -> usize {
        T::KIND.fortran_to_c(self.0.get())
    }

    pub(super) fn id(self) -> Id {
        T::KIND.decode_fortran(self.0.get())
    }

    #[inline]
    fn at(self, index: usize) -> Self {
        Self(self.0.at(index), PhantomData)
    }

    #[inline]
    fn set(self, handle: impl Raw) {
        self.0.set(T::KIND.c_to_fortran(handle.bits() as usize));
    }

    /// Writes only a handle that changed, since the argument may be a constant in read-only memory.
    #[inline]
    fn refresh<R: Raw>(self, handle: R) {
        if handle != R::of(self.get()) {
            self.set(handle);
        }
    }

    /// An output, which is the null handle if the call gives none.
    #[inline]
    pub fn output<R: Raw>(self) -> Returned<[R; 1], impl FnMut(&[R; 1])> {
        Returned::new([R::of(T::KIND.encode(Id::NULL))], move |&[handle]| self.set(handle))
    }

    #[inline]
    pub fn update<R: Raw>(self) -> Returned<[R; 1], impl FnMut(&[R; 1])> {
        Returned::new([R::of(self.get())], move |&[handle]| self.refresh(handle))
    }

    /// An array that the call reads, and may update.
    pub fn array<R: Raw>(self, length: usize) -> Returned<Converted<R>, impl FnMut(&Converted<R>)> {
        let handles: Converted<R> = (0..length).map(|i| R::of(self.at(i).get())).collect();
        Returned::new(handles, move |handles| (0..length).for_each(|i| self.at(i).refresh(handles[i])))
    }

    /// An array of which the call fills a part.
    pub fn outputs<R: Raw>(self, room: usize) -> Returned<Converted<R>, impl FnMut(&Converted<R>)> {
        let null = R::of(T::KIND.encode(Id::NULL));
        Returned::new(Converted::from_elem(null, room), move |handles| {
            let given = handles.iter().take_while(|&&handle| handle != null);
            given.enumerate().for_each(|(i, &handle)| self.at(i).set(handle));
        })
    }
}

impl<T: HasErrhandler> Handle<T> {
    #[inline]
    pub fn target(self) -> Target {
        Target::of::<T>(self.get())
    }
}

/// The lengths of a collective's arrays. They are zero for a bad handle, which the C function reports.
impl Handle<CommObject> {
    pub fn peers(self) -> usize {
        entry::inspect(|mpi| mpi.comms.with(self.id(), |object| object.comm.peers.size())).unwrap_or_default()
    }

    /// `length` at the root, where alone some arrays matter.
    pub fn if_root(self, root: Int, length: usize) -> usize {
        let rank = entry::inspect(|mpi| mpi.comms.with(self.id(), |object| object.comm.rank()));
        if rank == Some(root.get() as usize) { length } else { 0 }
    }

    /// How many neighbours this rank receives from, and sends to.
    pub fn neighbours(self) -> (usize, usize) {
        entry::inspect(|mpi| {
            let comm = &mpi.comms.get(self.id())?.comm;
            let neighbours = comm.topology.as_ref()?.neighbors(comm.rank());
            Some((neighbours.sources.len(), neighbours.destinations.len()))
        })
        .unwrap_or_default()
    }
}
