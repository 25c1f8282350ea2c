//! Datatypes: their life cycle and their measures.
#![forbid(unsafe_code)]

pub mod construct;
pub mod decode;
pub mod select;

use fastbox_engine::datatype::{Constructor, Datatype, Measure};

use super::prelude::*;

/// The datatype, committed or not.
fn lookup(mpi: &Mpi, datatype: TypeArg) -> Result<Rc<Datatype>> {
    datatype.with(mpi, |object| object.datatype.clone())
}

pub fn MPI_Type_commit(mpi: &Mpi, datatype: InOut<TypeObject>) -> Result {
    datatype.item().with(mpi, |object| object.commit())
}

pub fn MPI_Type_dup(mpi: &Mpi, oldtype: TypeArg, newtype: Out<TypeObject>) -> Result {
    let old = oldtype.get(mpi)?;
    let new =
        Rc::new(TypeObject::new(Datatype::new(Constructor::Dup(old.datatype.clone()))?, old.is_committed()));
    let id = TypeObject::publish(mpi, &new)?;
    let copied = old.copy_attributes(mpi, &new.attributes);
    if copied.is_err() {
        // The copy's error is the one to report.
        new.delete_attributes(mpi).ok();
        new.release(mpi);
    }
    newtype.set(if copied.is_ok() { id } else { Id::NULL });
    copied
}

pub fn MPI_Type_free(mpi: &Mpi, datatype: InOut<TypeObject>) -> Result {
    let object = datatype.freeable(mpi)?;
    let derived = object.datatype.constructor.primitive().is_none();
    ensure!(
        derived,
        Type,
        "datatype comes from MPI_Type_create_f90_*, so it is predefined and cannot be freed"
    );
    object.delete_attributes(mpi)?;
    datatype.release(mpi).map(drop)
}

#[doc(alias = "MPI_Type_size_x")]
pub fn MPI_Type_size(mpi: &Mpi, datatype: TypeArg, size: Out<Count>) -> Result {
    datatype.with(mpi, |object| size.set(object.datatype.size() as i64))
}

#[doc(alias = "MPI_Type_get_extent_x")]
pub fn MPI_Type_get_extent(mpi: &Mpi, datatype: TypeArg, lb: Out<Extent>, extent: Out<Extent>) -> Result {
    datatype.with(mpi, |object| {
        lb.set(object.datatype.lb);
        extent.set(object.datatype.extent);
    })
}

#[doc(alias = "MPI_Type_get_true_extent_x")]
pub fn MPI_Type_get_true_extent(
    mpi: &Mpi,
    datatype: TypeArg,
    true_lb: Out<Extent>,
    true_extent: Out<Extent>,
) -> Result {
    datatype.with(mpi, |object| {
        true_lb.set(object.datatype.true_lb);
        true_extent.set(object.datatype.true_extent);
    })
}

pub fn MPI_Type_extent(mpi: &Mpi, datatype: TypeArg, extent: Out<Aint>) -> Result {
    datatype.with(mpi, |object| extent.set(object.datatype.extent))
}

pub fn MPI_Type_lb(mpi: &Mpi, datatype: TypeArg, displacement: Out<Aint>) -> Result {
    datatype.with(mpi, |object| displacement.set(object.datatype.lb))
}

pub fn MPI_Type_ub(mpi: &Mpi, datatype: TypeArg, displacement: Out<Aint>) -> Result {
    datatype.with(mpi, |object| displacement.set(object.datatype.lb + object.datatype.extent))
}

pub fn MPI_Get_count(mpi: &Mpi, status: In<MPI_Status>, datatype: TypeArg, count: Out<Count>) -> Result {
    let (bytes, size) = (status.read()?.bytes(), datatype.with(mpi, |object| object.datatype.size())?);
    count.set(or_undefined(bytes.is_multiple_of(size).then(|| bytes / size.max(1))));
    Ok(())
}

#[doc(alias = "MPI_Get_elements_x")]
pub fn MPI_Get_elements(mpi: &Mpi, status: In<MPI_Status>, datatype: TypeArg, count: Out<Count>) -> Result {
    let (bytes, datatype) = (status.read()?.bytes(), lookup(mpi, datatype)?);
    count.set(or_undefined(if datatype.size() == 0 { Some(0) } else { datatype.elements_in(bytes) }));
    Ok(())
}

fn or_undefined(count: Option<u64>) -> i64 {
    count.map_or(abi::MPI_UNDEFINED.into(), |count| count as i64)
}

#[doc(alias = "MPI_Status_set_elements_x")]
pub fn MPI_Status_set_elements(
    mpi: &Mpi,
    status: InOut<MPI_Status>,
    datatype: TypeArg,
    count: Count,
) -> Result {
    let bytes =
        lookup(mpi, datatype)?.whole_elements(count.checked()?, Measure::Elements).get(Measure::Bytes);
    ensure!(i64::try_from(bytes).is_ok(), Count, "{count} elements take more bytes than a status can count");
    status.update(|status| status.set_outcome(bytes, status.cancelled()))
}
