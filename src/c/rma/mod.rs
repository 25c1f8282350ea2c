//! One-sided communication: making windows, asking about them, and freeing them.

pub mod access;
pub mod epoch;
mod short_cut;

use fastbox_engine::rma::{Flavor, Part, Plan, Window};
use fastbox_engine::sys::sanitizer::{self, Use};
pub use short_cut::Bindings;

use super::failure::for_agreement;
use super::prelude::*;

const ALIGNMENT_HINT: &str = "mpi_minimum_memory_alignment";
const GAPS_HINT: &str = "alloc_shared_noncontig";

fn part(base: Address, size: Aint, disp_unit: Displacement) -> Result<Part> {
    let size = size.non_negative(Class::Size)?;
    ensure!(disp_unit.get() > 0, Disp, "disp_unit is {disp_unit}, but must be positive");
    Ok(Part { base, size, unit: disp_unit.get() as u64 })
}

/// Makes a window, and returns this rank's base. If the arguments of one rank are bad, all ranks fail.
fn create(
    mpi: &Mpi,
    flavor: Flavor,
    part: Result<Part>,
    info: Handle<Info>,
    comm: &CommObject,
    win: Option<Out<WinObject>>,
) -> Result<Address> {
    win.inspect(|win| win.set(Id::NULL));
    let hints = info.optional(mpi).ok().flatten();
    let alignment = hints.as_ref().and_then(|hints| hints.parse(ALIGNMENT_HINT));
    let alignment = alignment.filter(|bytes: &usize| bytes.is_power_of_two());
    let gaps_allowed = hints.as_ref().and_then(|hints| hints.parse(GAPS_HINT)).unwrap_or(false);
    let plan = part.and_then(|part| {
        info.optional(mpi)?;
        ensure!(win.is_some(), Arg, "win is a null pointer");
        Ok(Plan { flavor, part, alignment: alignment.unwrap_or(1), gaps_allowed })
    });
    let plan = for_agreement(&comm.errhandler.get(), plan)?;
    let window = Window::create(mpi.world().windows, comm.intra()?, plan)?;
    let base = window.mapped_part(window.rank()).base;
    let object = WinObject::new(mpi, window, comm.session.clone());
    object.take_hints(hints.as_deref());
    if matches!(flavor, Flavor::Allocate | Flavor::Shared) {
        object.hints.set(GAPS_HINT, (gaps_allowed || flavor == Flavor::Allocate).to_string());
        if let Some(bytes) = alignment.filter(|&bytes| base.value().is_multiple_of(bytes)) {
            object.hints.set(ALIGNMENT_HINT, bytes.to_string());
        }
    }
    win.expect("it was checked").publish(mpi, &Rc::new(object))?;
    Ok(base)
}

/// The part of a window that allocates its memory.
fn part_for(baseptr: Option<Out<Pointer>>, size: Aint, disp_unit: Displacement) -> Result<Part> {
    ensure!(baseptr.is_some(), Arg, "baseptr is a null pointer");
    part(Address::NULL, size, disp_unit)
}

pub fn MPI_Win_create(
    mpi: &Mpi,
    base: OutBuffer,
    size: Aint,
    disp_unit: Displacement,
    info: Handle<Info>,
    comm: &CommObject,
    win: Option<Out<WinObject>>,
) -> Result {
    let part = part(base.address(), size, disp_unit).and_then(|part| {
        ensure!(
            part.base != Address::NULL || part.size == 0,
            Base,
            "base is a null pointer, but size is {size}"
        );
        // The sanitizer cannot see what other ranks do to this memory, so all of it must be the program's.
        sanitizer::check(part.base, part.size, Use::Write);
        Ok(part)
    });
    create(mpi, Flavor::Create, part, info, comm, win).map(drop)
}

pub fn MPI_Win_allocate(
    mpi: &Mpi,
    size: Aint,
    disp_unit: Displacement,
    info: Handle<Info>,
    comm: &CommObject,
    baseptr: Option<Out<Pointer>>,
    win: Option<Out<WinObject>>,
) -> Result {
    let base = create(mpi, Flavor::Allocate, part_for(baseptr, size, disp_unit), info, comm, win)?;
    baseptr.inspect(|baseptr| baseptr.set(base));
    Ok(())
}

pub fn MPI_Win_allocate_shared(
    mpi: &Mpi,
    size: Aint,
    disp_unit: Displacement,
    info: Handle<Info>,
    comm: &CommObject,
    baseptr: Option<Out<Pointer>>,
    win: Option<Out<WinObject>>,
) -> Result {
    let base = create(mpi, Flavor::Shared, part_for(baseptr, size, disp_unit), info, comm, win)?;
    baseptr.inspect(|baseptr| baseptr.set(base));
    Ok(())
}

pub fn MPI_Win_create_dynamic(
    mpi: &Mpi,
    info: Handle<Info>,
    comm: &CommObject,
    win: Option<Out<WinObject>>,
) -> Result {
    create(mpi, Flavor::Dynamic, Ok(Part { base: Address::NULL, size: 0, unit: 1 }), info, comm, win)
        .map(drop)
}

pub fn MPI_Win_attach(_mpi: &Mpi, win: &WinObject, base: OutBuffer, size: Aint) -> Result {
    let bytes = size.non_negative(Class::Size)?;
    ensure!(
        base.address() != Address::NULL || bytes == 0,
        Base,
        "base is a null pointer, but size is {size}"
    );
    sanitizer::check(base.address(), bytes, Use::Write);
    Ok(win.window.attach(base.address(), bytes)?)
}

pub fn MPI_Win_detach(_mpi: &Mpi, win: &WinObject, base: InBuffer) -> Result {
    Ok(win.window.detach(base.address())?)
}

pub fn MPI_Win_shared_query(
    _mpi: &Mpi,
    win: &WinObject,
    rank: Rank,
    size: Out<Aint>,
    disp_unit: Out<Displacement>,
    baseptr: Out<Pointer>,
) -> Result {
    let window = &win.window;
    ensure!(window.flavor != Flavor::Dynamic, RmaFlavor, "win is dynamic, so it has no memory to ask about");
    let part = window.mapped_part(win.peer(rank)?.or_else(|| window.first_with_memory()).unwrap_or(0));
    size.set(part.size as i64);
    // Only among contiguous parts does an empty one have a place.
    let is_nowhere = part.size == 0 && win.hints.parse(GAPS_HINT) == Some(true);
    baseptr.set(if is_nowhere { Address::NULL } else { part.base });
    disp_unit.try_set(part.unit as i64)
}

pub fn MPI_Win_get_group(mpi: &Mpi, win: &WinObject, group: Out<GroupObject>) -> Result {
    group.give(mpi, win.window.comm.peers.clone(), win.session.clone())
}

pub fn MPI_Win_set_info(_mpi: &Mpi, win: &WinObject, info: Option<&Info>) -> Result {
    win.take_hints(info);
    Ok(())
}

pub fn MPI_Win_get_info(mpi: &Mpi, win: &WinObject, info_used: Out<Info>) -> Result {
    info_used.publish(mpi, &Rc::new(win.hints.duplicate()))
}

pub fn MPI_Win_free(mpi: &Mpi, win: InOut<WinObject>) -> Result {
    let object = win.freeable(mpi)?;
    object.window.ensure_closed()?;
    // A delete callback may free the window's memory, so the other ranks must be done with it first.
    object.window.quiesce()?;
    object.delete_attributes(mpi)?;
    object.window.close();
    drop((win.release(mpi)?, object));
    mpi.engine().release_links();
    Ok(())
}
