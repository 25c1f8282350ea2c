//! The object behind an `MPI_File`.

use std::cell::RefCell;

use fastbox_engine::io::File;

use crate::c::prelude::*;

pub struct FileObject {
    pub handle: OwnHandle,
    pub errhandler: ErrhandlerSlot,
    pub file: Rc<File>,
    /// `None` in the world model.
    pub session: Option<Rc<SessionObject>>,
    /// The split collective that has begun and not ended.
    pub split: RefCell<Option<Split>>,
}

/// A split collective does all its work when it begins. This is what its end reports.
pub struct Split {
    /// The blocking call that it stands for.
    pub call: &'static str,
    pub bytes: u64,
}
