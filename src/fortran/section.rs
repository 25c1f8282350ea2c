//! The buffers of `mpi_f08`, which may be array sections with gaps.
//!
//! A call's count and datatype apply to the section as if its elements were adjacent. Here they become
//! one new datatype over the real addresses, so nothing is copied and the operation may outlive the call.

use std::ffi::c_void;

use fastbox_engine::datatype::{Constructor, Datatype, Field, Lengths, Primitive, Unit};

use super::descriptor::{Descriptor, Dimension, Strided};
use super::handle::Handle;
use super::number::Number;
use super::sentinel::Choice;
use crate::abi::{HandleKind, MPI_Datatype};
use crate::c::entry;
use crate::c::prelude::{Rc, RefCounted, Result, TypeObject, ensure};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Section(*const c_void);

/// What the C function gets in place of a section, its count and its datatype.
pub struct Typed<C> {
    pub address: *mut c_void,
    pub count: C,
    pub datatype: MPI_Datatype,
    _made: Option<Temporary>,
}

/// A datatype that has a handle for the length of one call.
struct Temporary(Rc<TypeObject>);

impl Drop for Temporary {
    fn drop(&mut self) {
        entry::inspect(|mpi| self.0.release(mpi));
    }
}

impl Section {
    #[inline]
    pub(super) fn descriptor(&self) -> Descriptor<'_> {
        // SAFETY: the caller passed a descriptor, which lasts for the call.
        unsafe { Descriptor::new(self.0) }
    }

    /// The address of the first element, or the C sentinel.
    pub fn address(self) -> *mut c_void {
        Choice(self.descriptor().base).address()
    }

    pub fn is_in_place(self) -> bool {
        Choice(self.descriptor().base).is_in_place()
    }

    /// For the calls that need a block of memory.
    pub fn contiguous(self) -> Result<*mut c_void> {
        let adjacent = self.descriptor().strided().is_none();
        ensure!(adjacent, Buffer, "the buffer is an array section with gaps, but must be contiguous");
        Ok(self.address())
    }

    pub fn typed<C>(self, count: Number<C>, datatype: Handle<TypeObject>) -> Result<Typed<C>>
    where
        C: Copy + From<u8> + Into<i64>,
    {
        let (address, count) = (self.address(), count.get());
        let made = match self.descriptor().strided() {
            Some(section) if count.into() > 0 => temporary(&section, count.into(), datatype)?,
            _ => None,
        };
        Ok(match &made {
            None => Typed { address, count, datatype: datatype.get() as MPI_Datatype, _made: None },
            Some(Temporary(object)) => {
                let datatype = HandleKind::Datatype.encode(object.handle.id()) as MPI_Datatype;
                Typed { address, count: 1.into(), datatype, _made: made }
            }
        })
    }
}

/// `None` for a datatype that cannot be used, which the C function reports.
fn temporary(section: &Strided, count: i64, datatype: Handle<TypeObject>) -> Result<Option<Temporary>> {
    entry::inspect(|mpi| {
        let Some(given) = mpi.datatypes.get(datatype.id()).filter(|given| given.is_committed()) else {
            return Ok(None);
        };
        let object = Rc::new(TypeObject::new(spread(section, count, &given.datatype)?, true));
        object.spread_from.get_or_init(|| given);
        TypeObject::publish(mpi, &object)?;
        Ok(Some(Temporary(object)))
    })
}

/// The datatype that selects from the section what `count` of `datatype` select from adjacent elements.
fn spread(section: &Strided, count: i64, datatype: &Rc<Datatype>) -> Result<Rc<Datatype>> {
    let (start, length) = datatype.span(count as u64);
    let (end, bytes) = (i128::from(start) + length as i128, section.bytes());
    ensure!(
        length == 0 || (start >= 0 && end <= bytes.into()),
        Buffer,
        "the count and datatype cover bytes {start} to {end}, but the array section has {bytes}"
    );
    let extent = datatype.extent;
    let tiles = extent > 0 && datatype.true_lb + datatype.true_extent <= extent;
    if tiles && section.run % extent == 0 {
        first_elements(count, datatype, section.run / extent, &section.dimensions)
    } else {
        run_by_run(section, count, datatype)
    }
}

/// The first `count` elements of a section whose runs hold `per_run` whole elements each.
fn first_elements(
    count: i64,
    of: &Rc<Datatype>,
    per_run: i64,
    dimensions: &[Dimension],
) -> Result<Rc<Datatype>> {
    let Some((&Dimension { stride, .. }, inner)) = dimensions.split_last() else {
        return Ok(Datatype::new(Constructor::Contiguous { count, of: Rc::clone(of) })?);
    };
    let per_step = inner.iter().fold(per_run, |elements, dimension| elements * dimension.count);
    let (steps, rest) = (count / per_step, count % per_step);
    let step = first_elements(per_step, of, per_run, inner)?;
    let whole =
        Datatype::new(Constructor::Vector { count: steps, length: 1, stride, unit: Unit::Bytes, of: step })?;
    if rest == 0 {
        return Ok(whole);
    }
    let parts = [(0, whole), (steps * stride, first_elements(rest, of, per_run, inner)?)];
    Ok(Datatype::new(Constructor::Struct(
        parts.map(|(displacement, of)| Field { length: 1, displacement, of }).into(),
    ))?)
}

/// The general case: every run of the data is looked up in the section.
fn run_by_run(section: &Strided, count: i64, datatype: &Rc<Datatype>) -> Result<Rc<Datatype>> {
    let layout = section.layout()?;
    let data = Datatype::new(Constructor::Contiguous { count, of: Rc::clone(datatype) })?;
    let real = data.runs(0..data.size()).flat_map(|run| layout.runs(run.offset as u64..run.end() as u64));
    let (displacements, mut lengths): (Vec<_>, Vec<_>) =
        real.map(|run| (run.offset, run.end() - run.offset)).unzip();
    // Accumulates and external32 need the basic type, so keep it where no gap divides an element.
    let whole = |primitive: &Primitive| {
        primitive.size() == primitive.extent()
            && lengths.iter().all(|length| length % primitive.size() as i64 == 0)
    };
    let primitive = datatype.uniform_primitive.filter(whole).unwrap_or(Primitive::Byte);
    lengths.iter_mut().for_each(|length| *length /= primitive.size() as i64);
    let (lengths, of) = (Lengths::Each(lengths), Datatype::primitive(primitive));
    Ok(Datatype::new(Constructor::Indexed { lengths, displacements, unit: Unit::Bytes, of })?)
}

impl Strided {
    /// All of the section's bytes, as a datatype.
    pub fn layout(&self) -> Result<Rc<Datatype>> {
        first_elements(self.bytes(), &Datatype::primitive(Primitive::Byte), self.run, &self.dimensions)
    }
}
