//! The tool information interface, `MPI_T`. Its functions return `MPI_T_ERR_` codes and call no error handler.
#![forbid(unsafe_code)]

pub mod category;
pub mod control;
pub mod event;
pub mod performance;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use fastbox_engine::sys::Pod;
use fastbox_engine::sys::settings::Setting;

use super::init::thread_level;
use super::prelude::*;

pub struct Tools {
    /// Initialisations that have not been finalised.
    users: Cell<u32>,
    level: Cell<i32>,
    /// No handle is given out twice, so a stale one finds nothing.
    last_handle: Cell<isize>,
    controls: RefCell<BTreeMap<isize, &'static Setting>>,
    sessions: RefCell<BTreeMap<isize, performance::Session>>,
}

impl Tools {
    pub const fn new() -> Self {
        Self {
            users: Cell::new(0),
            level: Cell::new(abi::MPI_THREAD_SINGLE),
            // 0 and 1 are predefined handles.
            last_handle: Cell::new(1),
            controls: RefCell::new(BTreeMap::new()),
            sessions: RefCell::new(BTreeMap::new()),
        }
    }

    fn new_handle(&self) -> Result<isize> {
        let handle = self.last_handle.get().checked_add(1).or_code(abi::MPI_T_ERR_OUT_OF_HANDLES)?;
        self.last_handle.set(handle);
        Ok(handle)
    }
}

impl Default for Tools {
    fn default() -> Self {
        Self::new()
    }
}

fn refusal(code: i32) -> Failure {
    Failure::with_code(code, "the tool interface")
}

trait OrCode<T> {
    fn or_code(self, code: i32) -> Result<T>;
}

impl<T> OrCode<T> for Option<T> {
    fn or_code(self, code: i32) -> Result<T> {
        self.ok_or_else(|| refusal(code))
    }
}

fn tools(mpi: &Mpi) -> Result<&Tools> {
    (mpi.tools.users.get() > 0).then_some(&mpi.tools).or_code(abi::MPI_T_ERR_NOT_INITIALIZED)
}

fn at<T>(mpi: &Mpi, items: &'static [T], index: Int) -> Result<&'static T> {
    tools(mpi)?;
    items.get(index.get() as usize).or_code(abi::MPI_T_ERR_INVALID_INDEX)
}

fn give_count(mpi: &Mpi, place: Out<Int>, count: usize) -> Result {
    tools(mpi)?;
    place.set(count as i32);
    Ok(())
}

fn give_index<'a>(
    mpi: &Mpi,
    place: Out<Int>,
    mut names: impl Iterator<Item = &'a str>,
    name: Text,
) -> Result {
    tools(mpi)?;
    let wanted = name.bytes()?;
    place
        .set(names.position(|known| known.as_bytes() == wanted).or_code(abi::MPI_T_ERR_INVALID_NAME)? as i32);
    Ok(())
}

fn give<E: Element>(place: Option<Out<E>>, value: E::Value) {
    if let Some(place) = place {
        place.set(value);
    }
}

/// `len` goes in as the room, and comes out as the length with the terminator. With no room, that is the
/// length of the whole text.
fn give_text(place: OutText, len: Option<InOut<Int>>, text: &str) -> Result {
    if let Some(len) = len {
        let only_asks = place.is_null() || len.get() <= 0;
        len.set(1 + if only_asks { text.len() as i32 } else { place.set(text, len.get())? });
    }
    Ok(())
}

/// `T` has the size of the variable's datatype.
fn store<T: Pod>(buf: OutBuffer, value: T) -> Result {
    buf.span(0, size_of::<T>()).map(|place| place.write(0, value))
}

fn load<T: Pod>(buf: InBuffer) -> Result<T> {
    Ok(buf.span(0, size_of::<T>())?.read(0))
}

pub fn MPI_T_init_thread(mpi: AlwaysAvailable, required: Int, provided: Out<Int>) -> Result {
    let tools = &mpi.tools;
    if tools.users.get() == 0 {
        tools.level.set(thread_level(required.get()).1);
    }
    tools.users.update(|users| users + 1);
    provided.set(tools.level.get());
    Ok(())
}

pub fn MPI_T_finalize(mpi: AlwaysAvailable) -> Result {
    let tools = tools(mpi)?;
    tools.users.update(|users| users - 1);
    if tools.users.get() == 0 {
        tools.controls.take();
        tools.sessions.take();
    }
    Ok(())
}
