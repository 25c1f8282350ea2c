//! The objects behind handles, and the tables that hold them.

mod attributes;
mod comm;
mod datatype;
mod errhandler;
mod file;
mod group;
mod info;
mod keyval;
mod op;
mod ordered_map;
mod request;
mod session;
mod table;
mod window;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use attributes::*;
pub use comm::*;
pub use datatype::*;
pub use errhandler::*;
pub use file::*;
pub use group::*;
pub use info::*;
pub use keyval::*;
pub use op::*;
pub use request::*;
pub use session::*;
pub use table::HandleTable;
pub use window::*;

use super::failure::Result;
use super::state::Mpi;
use crate::abi::{HandleKind, Id};

/// What a handle can name.
pub trait Object: Sized + 'static {
    const KIND: HandleKind;
    /// What the table holds: the object itself, or an `Rc` of it.
    type Entry;

    fn table(mpi: &Mpi) -> &HandleTable<Self::Entry>;
}

/// An object that can outlive its handle, and be given out again.
pub trait RefCounted: Object<Entry = Rc<Self>> {
    fn handle(&self) -> &OwnHandle;

    /// Counts one more handle that the program must free. While it has any, they are all equal.
    fn publish(mpi: &Mpi, object: &Rc<Self>) -> Result<Id> {
        let OwnHandle { id, handles } = object.handle();
        if handles.get() == 0 {
            id.set(Self::table(mpi).insert(Rc::clone(object))?);
        }
        handles.set(handles.get().saturating_add(1));
        Ok(id.get())
    }

    /// Counts one handle less; the last takes the object out of its table. Predefined objects stay.
    fn release(&self, mpi: &Mpi) {
        let OwnHandle { id, handles } = self.handle();
        if !id.get().is_predefined() {
            handles.set(handles.get() - 1);
            if handles.get() == 0 {
                Self::table(mpi).remove(id.get());
            }
        }
    }

    /// Installs it under a predefined id, such as `abi::MPI_COMM_WORLD`.
    fn install(self, mpi: &Mpi, id: Id) -> Rc<Self> {
        self.handle().id.set(id);
        self.handle().handles.set(1);
        let object = Rc::new(self);
        Self::table(mpi).install(id, Rc::clone(&object));
        object
    }
}

/// An object's own handle, and how many copies the program has yet to free.
#[derive(Default)]
pub struct OwnHandle {
    id: Cell<Id>,
    handles: Cell<u32>,
}

impl OwnHandle {
    /// Its last id, even if that was freed: callbacks expect the handle that the program passed.
    #[inline]
    pub fn id(&self) -> Id {
        self.id.get()
    }
}

/// The name that a program gave an object. It need not be UTF-8.
#[derive(Default)]
pub struct ObjectName(RefCell<Vec<u8>>);

impl ObjectName {
    pub fn get(&self) -> Vec<u8> {
        self.0.borrow().clone()
    }

    pub fn set(&self, name: &[u8]) {
        self.0.replace(name.into());
    }
}

macro_rules! objects {
    ($($object:ident: $kind:ident, $table:ident, $entry:ty;)*) => {$(
        impl Object for $object {
            const KIND: HandleKind = HandleKind::$kind;
            type Entry = $entry;

            #[inline(always)]
            fn table(mpi: &Mpi) -> &HandleTable<$entry> {
                &mpi.$table
            }
        }
    )*};
}

macro_rules! shared_objects {
    ($($object:ident: $kind:ident, $table:ident;)*) => {$(
        objects!($object: $kind, $table, Rc<Self>;);

        impl RefCounted for $object {
            #[inline]
            fn handle(&self) -> &OwnHandle {
                &self.handle
            }
        }
    )*};
}

objects! {
    MessageObject: Message, messages, Self;
    RequestObject: Request, requests, Self;
}

shared_objects! {
    CommObject: Comm, comms;
    Errhandler: Errhandler, errhandlers;
    FileObject: File, files;
    GroupObject: Group, groups;
    Info: Info, infos;
    OpObject: Op, ops;
    SessionObject: Session, sessions;
    TypeObject: Datatype, datatypes;
    WinObject: Win, windows;
}
