//! Finds the predefined datatype that fits a description.

use fastbox_engine::datatype::{Composition, Constructor, Datatype, Primitive, Scalar};

use super::lookup;
use crate::c::prelude::*;

/// One of gfortran's kinds of REAL, with its decimal precision and exponent range.
struct RealKind {
    real: Primitive,
    complex: Primitive,
    precision: i32,
    range: i32,
}

/// Each kind of INTEGER, with its decimal range.
const INTEGER_KINDS: [(Primitive, i32); 5] = [
    (Primitive::Integer1, 2),
    (Primitive::Integer2, 4),
    (Primitive::Integer4, 9),
    (Primitive::Integer8, 18),
    (Primitive::Integer16, 38),
];

/// In the order in which `selected_real_kind` tries them.
fn real_kinds() -> impl Iterator<Item = RealKind> {
    use Primitive::*;
    let x86 = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
    let (quad_precision, quad_range) = if cfg!(target_arch = "powerpc64") { (31, 291) } else { (33, 4931) };
    let kinds = [
        (true, Real4, Complex8, 6, 37),
        (true, Real8, Complex16, 15, 307),
        (x86, LongDouble, CLongDoubleComplex, 18, 4931),
        (x86 || Scalar::LongDouble.size() == 16, Real16, Complex32, quad_precision, quad_range),
    ];
    kinds.into_iter().filter_map(|(exists, real, complex, precision, range)| {
        exists.then_some(RealKind { real, complex, precision, range })
    })
}

fn given(value: Int) -> Option<i32> {
    Some(value.get()).filter(|&value| value != abi::MPI_UNDEFINED)
}

fn real_kind(p: Int, r: Int) -> Result<RealKind> {
    ensure!(given(p).or(given(r)).is_some(), Arg, "p and r are both MPI_UNDEFINED");
    let kind = real_kinds().find(|kind| given(p) <= Some(kind.precision) && given(r) <= Some(kind.range));
    kind.ok_or_else(|| failure!(Arg, "no kind of REAL has a precision of {p} and a range of {r}"))
}

fn parameterized(
    mpi: &Mpi,
    primitive: Primitive,
    precision: Option<i32>,
    r: Int,
    newtype: Out<TypeObject>,
) -> Result {
    let datatype = Datatype::new(Constructor::Parameterized { primitive, precision, range: given(r) })?;
    newtype.set(TypeObject::handle_for(mpi, &datatype)?);
    Ok(())
}

pub fn MPI_Type_create_f90_real(mpi: &Mpi, p: Int, r: Int, newtype: Out<TypeObject>) -> Result {
    parameterized(mpi, real_kind(p, r)?.real, given(p), r, newtype)
}

pub fn MPI_Type_create_f90_complex(mpi: &Mpi, p: Int, r: Int, newtype: Out<TypeObject>) -> Result {
    parameterized(mpi, real_kind(p, r)?.complex, given(p), r, newtype)
}

pub fn MPI_Type_create_f90_integer(mpi: &Mpi, r: Int, newtype: Out<TypeObject>) -> Result {
    let kind = INTEGER_KINDS.into_iter().find(|&(_, range)| given(r).is_some_and(|r| r <= range));
    let (primitive, _) = kind.ok_or_else(|| failure!(Arg, "no kind of INTEGER has a range of {r}"))?;
    parameterized(mpi, primitive, None, r, newtype)
}

pub fn MPI_Type_match_size(_mpi: &Mpi, typeclass: Int, size: Int, datatype: Out<TypeObject>) -> Result {
    const MPIX_TYPECLASS_LOGICAL: i32 = 191;
    use Primitive::*;
    let candidates: &[Primitive] = match typeclass.get() {
        abi::MPI_TYPECLASS_INTEGER => &INTEGER_KINDS.map(|(primitive, _)| primitive),
        abi::MPI_TYPECLASS_REAL => &[Real2, Real4, Real8, Real16, LongDouble],
        abi::MPI_TYPECLASS_COMPLEX => &[Complex4, Complex8, Complex16, Complex32, CLongDoubleComplex],
        MPIX_TYPECLASS_LOGICAL if cfg!(abi = "standard") => {
            &[Logical1, Logical2, Logical4, Logical8, Logical16]
        }
        _ => return Err(failure!(Arg, "typeclass is {typeclass}, which is no MPI_TYPECLASS_ constant")),
    };
    let id = candidates
        .iter()
        .copied()
        .find(|primitive| primitive.size() as i32 == size.get())
        .map(TypeObject::id_of);
    datatype.set(id.ok_or_else(|| failure!(Arg, "size is {size}, but no type of that class has that size"))?);
    Ok(())
}

/// Only the named pairs exist. For any other, the standard's answer is `MPI_DATATYPE_NULL`.
pub fn MPI_Type_get_value_index(
    mpi: &Mpi,
    value_type: TypeArg,
    index_type: TypeArg,
    pair_type: Out<TypeObject>,
) -> Result {
    let parts = lookup(mpi, value_type)?
        .constructor
        .primitive()
        .zip(lookup(mpi, index_type)?.constructor.primitive());
    let pair = parts.and_then(|(value, index)| {
        Primitive::ALL.into_iter().find(|pair| pair.composition() == Composition::Pair(value, index))
    });
    pair_type.set(pair.map_or(Id::NULL, TypeObject::id_of));
    Ok(())
}
