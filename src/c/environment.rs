//! Versions, the ABI queries, timers, addresses and memory.

use fastbox_engine::datatype::Primitive;
use fastbox_engine::sys::{Span, clock, malloc, network};

use fastbox_engine::sys::tap;

use super::prelude::*;

/// A cache line, so that buffers share none, and vector instructions find them aligned.
const ALLOCATION_ALIGNMENT: usize = 64;

pub fn MPI_Get_version(version: Out<Int>, subversion: Out<Int>) -> Result {
    version.set(abi::MPI_VERSION);
    subversion.set(abi::MPI_SUBVERSION);
    Ok(())
}

pub fn MPI_Get_library_version(version: OutText, resultlen: Out<Int>) -> Result {
    let text = format!("Fastbox MPI {} ({} ABI)", env!("CARGO_PKG_VERSION"), abi::NAME);
    resultlen.set(version.set(text, abi::MPI_MAX_LIBRARY_VERSION_STRING)?);
    Ok(())
}

pub fn MPI_Get_processor_name(name: OutText, resultlen: Out<Int>) -> Result {
    resultlen.set(name.set(network::host_name().to_bytes(), abi::MPI_MAX_PROCESSOR_NAME)?);
    Ok(())
}

pub fn MPI_Get_hw_resource_info(mpi: &Mpi, hw_info: Out<Info>) -> Result {
    hw_info.publish(mpi, &Rc::new(super::comm::hardware::resources(mpi)))
}

/// The swap-in libraries answer -1, which is how programs tell that the ABI is a vendor's.
pub fn MPI_Abi_get_version(abi_major: Out<Int>, abi_minor: Out<Int>) -> Result {
    abi_major.set(abi::MPI_ABI_VERSION);
    abi_minor.set(abi::MPI_ABI_SUBVERSION);
    Ok(())
}

/// An info object with a key such as `mpi_aint_size` for each type.
fn sizes_of(types: &[Primitive]) -> Info {
    let info = Info::default();
    for primitive in types {
        info.set(primitive.name().to_lowercase() + "_size", primitive.size().to_string());
    }
    info
}

pub fn MPI_Abi_get_info(mpi: AlwaysAvailable, info: Out<Info>) -> Result {
    info.publish(mpi, &Rc::new(sizes_of(&[Primitive::Aint, Primitive::Count, Primitive::Offset])))
}

/// Under a vendor's ABI there is no answer: which types exist depends on the header that the program saw.
pub fn MPI_Abi_get_fortran_info(mpi: AlwaysAvailable, info: Out<Info>) -> Result {
    if abi::MPI_ABI_VERSION < 0 {
        info.set(Id::NULL);
        return Ok(());
    }
    let facts =
        sizes_of(&[Primitive::Logical, Primitive::Integer, Primitive::Real, Primitive::DoublePrecision]);
    let sized = &Primitive::ALL[Primitive::Logical1 as usize..=Primitive::Complex32 as usize];
    for primitive in sized.iter().chain([&Primitive::DoubleComplex]) {
        facts.set(primitive.name().to_lowercase() + "_supported", "true");
    }
    info.publish(mpi, &Rc::new(facts))
}

fn fortran_is_built_in() -> Result {
    Err(failure!(Abi, "this library has its own Fortran bindings, so their properties are set already"))
}

pub fn MPI_Abi_set_fortran_info(_: AlwaysAvailable, _info: &Info) -> Result {
    fortran_is_built_in()
}

pub fn MPI_Abi_set_fortran_booleans(
    _logical_size: Int,
    _logical_true: OutBuffer,
    _logical_false: OutBuffer,
) -> Result {
    fortran_is_built_in()
}

pub fn MPI_Abi_get_fortran_booleans(
    logical_size: Int,
    logical_true: OutBuffer,
    logical_false: OutBuffer,
    is_set: Out<bool>,
) -> Result {
    let size = logical_size.non_negative(Class::Arg)?;
    ensure!(
        size.is_power_of_two() && size <= 16,
        Arg,
        "logical_size is {size}, but must be 1, 2, 4, 8 or 16"
    );
    for (place, value) in [(logical_true, 1_u128), (logical_false, 0)] {
        let low_bytes = if cfg!(target_endian = "big") { size_of::<u128>() - size } else { 0 };
        place.span(0, size)?.copy_from(Span::of(&mut value.to_ne_bytes()[low_bytes..][..size]));
    }
    is_set.set(true);
    Ok(())
}

pub fn MPI_Wtime() -> f64 {
    clock::now()
}

pub fn MPI_Wtick() -> f64 {
    clock::resolution()
}

/// Marks a phase in the trace, if there is one.
pub fn MPI_Pcontrol(level: Int) -> Result {
    if tap::is_on() {
        super::entry::inspect(|_| tap::with(|tap| tap.phase(level.get())));
    }
    Ok(())
}

#[doc(alias = "MPI_Address")]
pub fn MPI_Get_address(location: InBuffer, address: Out<Aint>) -> Result {
    address.set(location.address().value() as isize as i64);
    Ok(())
}

pub fn MPI_Aint_add(base: Aint, disp: Aint) -> Aint {
    Aint::new(base.get().wrapping_add(disp.get()))
}

pub fn MPI_Aint_diff(addr1: Aint, addr2: Aint) -> Aint {
    Aint::new(addr1.get().wrapping_sub(addr2.get()))
}

pub fn MPI_Alloc_mem(mpi: &Mpi, size: Aint, info: Option<&Info>, baseptr: Out<Pointer>) -> Result {
    let bytes = size.non_negative(Class::Arg)?;
    let wanted = info.and_then(|info| info.parse::<usize>("mpi_minimum_memory_alignment"));
    let alignment = wanted.filter(|wanted| wanted.is_power_of_two()).unwrap_or(1).max(ALLOCATION_ALIGNMENT);
    let memory =
        mpi.engine().host.user_heap.allocate(bytes, alignment).or_else(|| malloc::aligned(bytes, alignment));
    let memory =
        memory.ok_or_else(|| failure!(NoMem, "size is {size}, and that much memory is not available"))?;
    mpi.allocations.borrow_mut().insert(memory);
    baseptr.set(memory);
    Ok(())
}

pub fn MPI_Free_mem(mpi: &Mpi, base: OutBuffer) -> Result {
    let base = base.address();
    let known = base == Address::NULL || mpi.allocations.borrow_mut().remove(&base);
    ensure!(known, Base, "base is {:#x}, which MPI_Alloc_mem did not return, or was freed", base.value());
    if !mpi.engine().host.user_heap.free(base) {
        // SAFETY: it is null, or came from `malloc::aligned` and has just left the set.
        unsafe { malloc::free(base.pointer()) };
    }
    Ok(())
}
