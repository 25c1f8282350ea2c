//! Finds the copies of the sentinels' common blocks that this library was not bound to.
//!
//! Every program or library with Fortran code defines the blocks itself. The dynamic linker merges them
//! only within one scope, so a plugin loaded with `RTLD_LOCAL`, or linked with `-Bsymbolic` or a version
//! script, keeps its own. An object is searched for them when an argument first lies inside it.

use std::sync::{Mutex, PoisonError};

use once_cell::race::OnceBox;

use super::sentinel::{MEMBERS, Sentinel};
use fastbox_engine::sys::loader::{self, Object};

/// The sentinels in one loaded object.
struct Copies {
    object: Object,
    places: Vec<(usize, Sentinel)>,
}

impl Copies {
    fn of(object: Object) -> Self {
        let blocks = object.variables(&MEMBERS.iter().map(|&(block, _)| block).collect::<Vec<_>>());
        let places = blocks.into_iter().flat_map(|(index, address)| {
            MEMBERS[index].1.iter().map(move |&(offset, sentinel)| (address + offset, sentinel))
        });
        Self { places: places.collect(), object }
    }

    fn find(&self, address: usize, among: &[Sentinel]) -> Option<Sentinel> {
        let found =
            self.places.iter().find(|(place, sentinel)| *place == address && among.contains(sentinel));
        found.map(|&(_, sentinel)| sentinel)
    }
}

/// The program is never unloaded, so its static data, where most Fortran buffers are, needs no lock.
static PROGRAM: OnceBox<Option<Copies>> = OnceBox::new();

/// The libraries searched so far, and the count of unloads then: after another, their addresses may be reused.
static LIBRARIES: Mutex<(u64, Vec<Copies>)> = Mutex::new((0, Vec::new()));

/// Which of these sentinels is at `address`.
pub fn find(address: usize, among: &[Sentinel]) -> Option<Sentinel> {
    match PROGRAM.get_or_init(|| Box::new(Object::program().map(Copies::of))) {
        Some(program) if program.object.contains(address) => program.find(address, among),
        _ if loader::may_be_static(address) => find_in_libraries(address, among),
        _ => None,
    }
}

#[inline(never)]
fn find_in_libraries(address: usize, among: &[Sentinel]) -> Option<Sentinel> {
    let unloads = loader::unloads();
    let libraries = || {
        let mut libraries = LIBRARIES.lock().unwrap_or_else(PoisonError::into_inner);
        if libraries.0 != unloads {
            *libraries = (unloads, Vec::new());
        }
        libraries
    };
    if let Some(known) = libraries().1.iter().find(|library| library.object.contains(address)) {
        return known.find(address, among);
    }
    // Our lock is free meanwhile: a constructor that calls MPI holds the loader's.
    let library = Copies::of(Object::at(address)?);
    let found = library.find(address, among);
    libraries().1.push(library);
    found
}
