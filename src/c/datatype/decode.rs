//! Gives back the arguments that a datatype was constructed with.

use fastbox_engine::datatype::{Composition, Constructor, Datatype, Distribution, Lengths, Order, Unit};

use super::lookup;
use crate::c::prelude::*;

/// A constructor's numeric arguments, sorted into the standard's three arrays.
#[derive(Default)]
struct Contents {
    combiner: i32,
    large: bool,
    integers: Vec<i32>,
    addresses: Vec<i64>,
    large_counts: Vec<i64>,
    datatypes: Vec<Rc<Datatype>>,
}

impl Contents {
    fn of(datatype: &Datatype) -> Self {
        let datatypes = datatype.constructor.old_types().cloned().collect();
        let mut contents = Self { large: datatype.has_large_counts, datatypes, ..Self::default() };
        contents.combiner = contents.collect(&datatype.constructor);
        contents
    }

    /// For the calls that have no array of large counts.
    fn of_plain(datatype: &Datatype) -> Result<Self> {
        ensure!(!datatype.has_large_counts, Type, "datatype has large counts; call the _c function");
        Ok(Self::of(datatype))
    }

    fn counts(&mut self, values: impl IntoIterator<Item = i64>) {
        if self.large {
            self.large_counts.extend(values);
        } else {
            self.integers.extend(values.into_iter().map(|value| value as i32));
        }
    }

    fn distances(&mut self, unit: Unit, values: impl IntoIterator<Item = i64>) {
        if unit == Unit::Bytes && !self.large { self.addresses.extend(values) } else { self.counts(values) }
    }

    fn order(&mut self, order: Order) {
        self.integers.push(if order == Order::C { abi::MPI_ORDER_C } else { abi::MPI_ORDER_FORTRAN });
    }

    /// Adds the constructor's numbers, and returns its combiner.
    fn collect(&mut self, constructor: &Constructor) -> i32 {
        match constructor {
            Constructor::Named(_) => abi::MPI_COMBINER_NAMED,
            Constructor::Dup(_) => abi::MPI_COMBINER_DUP,
            Constructor::Parameterized { primitive, precision, range } => {
                let given = [precision, range].map(|value| value.unwrap_or(abi::MPI_UNDEFINED));
                let (combiner, given) = match primitive.composition() {
                    Composition::Real(_) => (abi::MPI_COMBINER_F90_REAL, &given[..]),
                    Composition::Complex(_) => (abi::MPI_COMBINER_F90_COMPLEX, &given[..]),
                    _ => (abi::MPI_COMBINER_F90_INTEGER, &given[1..]),
                };
                self.integers.extend(given);
                combiner
            }
            Constructor::Contiguous { count, .. } => {
                self.counts([*count]);
                abi::MPI_COMBINER_CONTIGUOUS
            }
            Constructor::Vector { count, length, stride, unit, .. } => {
                self.counts([*count, *length]);
                self.distances(*unit, [*stride]);
                if *unit == Unit::Bytes { abi::MPI_COMBINER_HVECTOR } else { abi::MPI_COMBINER_VECTOR }
            }
            Constructor::Indexed { lengths, displacements, unit, .. } => {
                self.counts([displacements.len() as i64]);
                match lengths {
                    Lengths::Same(length) => self.counts([*length]),
                    Lengths::Each(lengths) => self.counts(lengths.iter().copied()),
                }
                self.distances(*unit, displacements.iter().copied());
                match (lengths, unit) {
                    (Lengths::Same(_), Unit::Elements) => abi::MPI_COMBINER_INDEXED_BLOCK,
                    (Lengths::Same(_), Unit::Bytes) => abi::MPI_COMBINER_HINDEXED_BLOCK,
                    (Lengths::Each(_), Unit::Elements) => abi::MPI_COMBINER_INDEXED,
                    (Lengths::Each(_), Unit::Bytes) => abi::MPI_COMBINER_HINDEXED,
                }
            }
            Constructor::Struct(fields) => {
                self.counts([fields.len() as i64]);
                self.counts(fields.iter().map(|field| field.length));
                self.distances(Unit::Bytes, fields.iter().map(|field| field.displacement));
                abi::MPI_COMBINER_STRUCT
            }
            Constructor::Subarray { shape, .. } => {
                self.integers.push(shape.dimensions.len() as i32);
                self.counts(shape.dimensions.iter().map(|section| section.size));
                self.counts(shape.dimensions.iter().map(|section| section.subsize));
                self.counts(shape.dimensions.iter().map(|section| section.start));
                self.order(shape.order);
                abi::MPI_COMBINER_SUBARRAY
            }
            Constructor::Darray { shape, .. } => {
                let spreads = || shape.dimensions.iter();
                self.integers.extend([shape.size, shape.rank, spreads().len() as i32]);
                self.counts(spreads().map(|spread| spread.size));
                self.integers.extend(spreads().map(|spread| match spread.distribution {
                    Distribution::None => abi::MPI_DISTRIBUTE_NONE,
                    Distribution::Block => abi::MPI_DISTRIBUTE_BLOCK,
                    Distribution::Cyclic => abi::MPI_DISTRIBUTE_CYCLIC,
                }));
                self.integers
                    .extend(spreads().map(|spread| spread.argument.unwrap_or(abi::MPI_DISTRIBUTE_DFLT_DARG)));
                self.integers.extend(spreads().map(|spread| spread.processes));
                self.order(shape.order);
                abi::MPI_COMBINER_DARRAY
            }
            Constructor::Resized { lb, extent, .. } => {
                self.distances(Unit::Bytes, [*lb, *extent]);
                abi::MPI_COMBINER_RESIZED
            }
        }
    }

    /// Stores all but the large counts, once every array is known to have the `room` for its part.
    fn store(
        &self,
        mpi: &Mpi,
        room: [i64; 4],
        integers: OutArray<Int>,
        addresses: OutArray<Aint>,
        datatypes: OutArray<TypeObject>,
    ) -> Result {
        ensure!(
            self.combiner != abi::MPI_COMBINER_NAMED,
            Type,
            "datatype is predefined, so it has no contents"
        );
        let needed =
            [self.integers.len(), self.addresses.len(), self.large_counts.len(), self.datatypes.len()];
        for (i, name) in ["integers", "addresses", "large_counts", "datatypes"].into_iter().enumerate() {
            ensure!(
                room[i] >= needed[i] as i64,
                Arg,
                "max_{name} is {}, but datatype has {}",
                room[i],
                needed[i]
            );
        }
        integers.fill(self.integers.iter().copied())?;
        addresses.fill(self.addresses.iter().copied())?;
        for (place, datatype) in datatypes.first(self.datatypes.len())?.iter().zip(&self.datatypes) {
            place.set(TypeObject::handle_for(mpi, datatype)?);
        }
        Ok(())
    }
}

pub fn MPI_Type_get_envelope(
    mpi: &Mpi,
    datatype: TypeArg,
    num_integers: Out<Int>,
    num_addresses: Out<Int>,
    num_datatypes: Out<Int>,
    combiner: Out<Int>,
) -> Result {
    let contents = Contents::of_plain(&*lookup(mpi, datatype)?)?;
    num_integers.set(contents.integers.len() as i32);
    num_addresses.set(contents.addresses.len() as i32);
    num_datatypes.set(contents.datatypes.len() as i32);
    combiner.set(contents.combiner);
    Ok(())
}

pub fn MPI_Type_get_envelope_c(
    mpi: &Mpi,
    datatype: TypeArg,
    num_integers: Out<Count>,
    num_addresses: Out<Count>,
    num_large_counts: Out<Count>,
    num_datatypes: Out<Count>,
    combiner: Out<Int>,
) -> Result {
    let contents = Contents::of(&*lookup(mpi, datatype)?);
    num_integers.set(contents.integers.len() as i64);
    num_addresses.set(contents.addresses.len() as i64);
    num_large_counts.set(contents.large_counts.len() as i64);
    num_datatypes.set(contents.datatypes.len() as i64);
    combiner.set(contents.combiner);
    Ok(())
}

pub fn MPI_Type_get_contents(
    mpi: &Mpi,
    datatype: TypeArg,
    max_integers: Int,
    max_addresses: Int,
    max_datatypes: Int,
    array_of_integers: OutArray<Int>,
    array_of_addresses: OutArray<Aint>,
    array_of_datatypes: OutArray<TypeObject>,
) -> Result {
    let room = [max_integers.get(), max_addresses.get(), 0, max_datatypes.get()].map(i64::from);
    Contents::of_plain(&*lookup(mpi, datatype)?)?.store(
        mpi,
        room,
        array_of_integers,
        array_of_addresses,
        array_of_datatypes,
    )
}

pub fn MPI_Type_get_contents_c(
    mpi: &Mpi,
    datatype: TypeArg,
    max_integers: Count,
    max_addresses: Count,
    max_large_counts: Count,
    max_datatypes: Count,
    array_of_integers: OutArray<Int>,
    array_of_addresses: OutArray<Aint>,
    array_of_large_counts: OutArray<Count>,
    array_of_datatypes: OutArray<TypeObject>,
) -> Result {
    let contents = Contents::of(&*lookup(mpi, datatype)?);
    let room = [max_integers, max_addresses, max_large_counts, max_datatypes].map(Count::get);
    contents.store(mpi, room, array_of_integers, array_of_addresses, array_of_datatypes)?;
    array_of_large_counts.fill(contents.large_counts)
}
