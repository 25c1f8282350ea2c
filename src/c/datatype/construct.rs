//! The datatype constructors. The engine checks the values; this reads the arguments.

use fastbox_engine::datatype::{
    Constructor, Darray, DarrayDim, Datatype, Distribution, Field, Lengths, Order, Subarray, SubarrayDim,
    Unit,
};

use super::lookup;
use crate::c::prelude::*;

fn create(mpi: &Mpi, constructor: Constructor, large: bool, newtype: Out<TypeObject>) -> Result {
    newtype.publish(mpi, &Rc::new(TypeObject::new(Datatype::declared(constructor, large)?, false)))
}

/// The first `count` numbers of an array of counts or extents.
fn numbers(array: Array<impl Element<Value = i64>>, count: Count) -> Result<Vec<i64>> {
    let len = usize::try_from(count.get())
        .map_err(|_| failure!(Count, "count is {count}, which is no array's length"))?;
    array.to_vec(len)
}

pub fn MPI_Type_contiguous(mpi: &Mpi, count: Count, oldtype: TypeArg, newtype: Out<TypeObject>) -> Result {
    let constructor = Constructor::Contiguous { count: count.get(), of: lookup(mpi, oldtype)? };
    create(mpi, constructor, count.is_large(), newtype)
}

fn vector(mpi: &Mpi, [count, length, stride]: [i64; 3], unit: Unit, old: TypeArg) -> Result<Constructor> {
    Ok(Constructor::Vector { count, length, stride, unit, of: lookup(mpi, old)? })
}

pub fn MPI_Type_vector(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    stride: Count,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let constructor = vector(mpi, [count.get(), blocklength.get(), stride.get()], Unit::Elements, oldtype)?;
    create(mpi, constructor, count.is_large(), newtype)
}

#[doc(alias = "MPI_Type_hvector")]
pub fn MPI_Type_create_hvector(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    stride: Extent,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let constructor = vector(mpi, [count.get(), blocklength.get(), stride.get()], Unit::Bytes, oldtype)?;
    create(mpi, constructor, count.is_large(), newtype)
}

fn indexed(
    mpi: &Mpi,
    count: Count,
    lengths: Lengths,
    displacements: Array<impl Element<Value = i64>>,
    unit: Unit,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let (displacements, of) = (numbers(displacements, count)?, lookup(mpi, oldtype)?);
    create(mpi, Constructor::Indexed { lengths, displacements, unit, of }, count.is_large(), newtype)
}

pub fn MPI_Type_indexed(
    mpi: &Mpi,
    count: Count,
    array_of_blocklengths: Array<Count>,
    array_of_displacements: Array<Count>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let lengths = Lengths::Each(numbers(array_of_blocklengths, count)?);
    indexed(mpi, count, lengths, array_of_displacements, Unit::Elements, oldtype, newtype)
}

#[doc(alias = "MPI_Type_hindexed")]
pub fn MPI_Type_create_hindexed(
    mpi: &Mpi,
    count: Count,
    array_of_blocklengths: Array<Count>,
    array_of_displacements: Array<Extent>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let lengths = Lengths::Each(numbers(array_of_blocklengths, count)?);
    indexed(mpi, count, lengths, array_of_displacements, Unit::Bytes, oldtype, newtype)
}

pub fn MPI_Type_create_indexed_block(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    array_of_displacements: Array<Count>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let lengths = Lengths::Same(blocklength.get());
    indexed(mpi, count, lengths, array_of_displacements, Unit::Elements, oldtype, newtype)
}

pub fn MPI_Type_create_hindexed_block(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    array_of_displacements: Array<Extent>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let lengths = Lengths::Same(blocklength.get());
    indexed(mpi, count, lengths, array_of_displacements, Unit::Bytes, oldtype, newtype)
}

#[doc(alias = "MPI_Type_struct")]
pub fn MPI_Type_create_struct(
    mpi: &Mpi,
    count: Count,
    array_of_blocklengths: Array<Count>,
    array_of_displacements: Array<Extent>,
    array_of_types: Array<TypeObject>,
    newtype: Out<TypeObject>,
) -> Result {
    let lengths = numbers(array_of_blocklengths, count)?;
    let displacements = numbers(array_of_displacements, count)?;
    let field =
        |(i, of)| Ok(Field { length: lengths[i], displacement: displacements[i], of: lookup(mpi, of)? });
    let fields = array_of_types.items(lengths.len())?.enumerate().map(field);
    let constructor = Constructor::Struct(fields.collect::<Result<_>>()?);
    create(mpi, constructor, count.is_large(), newtype)
}

pub fn MPI_Type_create_resized(
    mpi: &Mpi,
    oldtype: TypeArg,
    lb: Extent,
    extent: Extent,
    newtype: Out<TypeObject>,
) -> Result {
    let constructor = Constructor::Resized { lb: lb.get(), extent: extent.get(), of: lookup(mpi, oldtype)? };
    create(mpi, constructor, extent.is_large(), newtype)
}

pub fn MPI_Type_create_subarray(
    mpi: &Mpi,
    ndims: Int,
    array_of_sizes: Array<Count>,
    array_of_subsizes: Array<Count>,
    array_of_starts: Array<Count>,
    order: Int,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let ndims = ndims.non_negative(Class::Dims)?;
    let (sizes, subsizes) = (array_of_sizes.to_vec(ndims)?, array_of_subsizes.to_vec(ndims)?);
    let starts = array_of_starts.to_vec(ndims)?;
    let dimensions =
        (0..ndims).map(|i| SubarrayDim { size: sizes[i], subsize: subsizes[i], start: starts[i] });
    let shape = Subarray { dimensions: dimensions.collect(), order: array_order(order)? };
    let constructor = Constructor::Subarray { shape, of: lookup(mpi, oldtype)? };
    create(mpi, constructor, array_of_sizes.is_large(), newtype)
}

pub fn MPI_Type_create_darray(
    mpi: &Mpi,
    size: Int,
    rank: Int,
    ndims: Int,
    array_of_gsizes: Array<Count>,
    array_of_distribs: Array<Int>,
    array_of_dargs: Array<Int>,
    array_of_psizes: Array<Int>,
    order: Int,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    let ndims = ndims.non_negative(Class::Dims)?;
    let (sizes, distributions) = (array_of_gsizes.to_vec(ndims)?, array_of_distribs.to_vec(ndims)?);
    let (arguments, processes) = (array_of_dargs.to_vec(ndims)?, array_of_psizes.to_vec(ndims)?);
    let spread = |i: usize| {
        let distribution = match distributions[i] {
            abi::MPI_DISTRIBUTE_NONE => Distribution::None,
            abi::MPI_DISTRIBUTE_BLOCK => Distribution::Block,
            abi::MPI_DISTRIBUTE_CYCLIC => Distribution::Cyclic,
            other => {
                return Err(failure!(Arg, "array_of_distribs[{i}] is {other}, which is no distribution"));
            }
        };
        let argument = Some(arguments[i]).filter(|&argument| argument != abi::MPI_DISTRIBUTE_DFLT_DARG);
        Ok(DarrayDim { size: sizes[i], distribution, argument, processes: processes[i] })
    };
    let dimensions = (0..ndims).map(spread).collect::<Result<_>>()?;
    let shape = Darray { size: size.get(), rank: rank.get(), dimensions, order: array_order(order)? };
    create(mpi, Constructor::Darray { shape, of: lookup(mpi, oldtype)? }, array_of_gsizes.is_large(), newtype)
}

fn array_order(order: Int) -> Result<Order> {
    match order.get() {
        abi::MPI_ORDER_C => Ok(Order::C),
        abi::MPI_ORDER_FORTRAN => Ok(Order::Fortran),
        _ => Err(failure!(Arg, "order is {order}, but must be MPI_ORDER_C or MPI_ORDER_FORTRAN")),
    }
}
