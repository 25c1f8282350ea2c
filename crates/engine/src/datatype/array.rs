//! Parts of multidimensional arrays: subarrays and distributed arrays.

use super::Datatype;
use super::typemap::{TypeMap, fits};
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last dimension varies fastest.
    C,
    Fortran,
}

#[derive(Clone, Debug)]
pub struct Subarray {
    pub dimensions: Vec<SubarrayDim>,
    pub order: Order,
}

/// One dimension of a subarray.
#[derive(Clone, Copy, Debug)]
pub struct SubarrayDim {
    pub size: i64,
    pub subsize: i64,
    pub start: i64,
}

/// The share of `rank`, among `size` processes in a row-major grid.
#[derive(Clone, Debug)]
pub struct Darray {
    pub size: i32,
    pub rank: i32,
    pub dimensions: Vec<DarrayDim>,
    pub order: Order,
}

/// One dimension of a distributed array.
#[derive(Clone, Copy, Debug)]
pub struct DarrayDim {
    pub size: i64,
    pub distribution: Distribution,
    /// The block length; `None` for the default.
    pub argument: Option<i32>,
    pub processes: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    None,
    Block,
    Cyclic,
}

/// The indices taken of one dimension: a block of `length` every `period`, from `start` up to `size`.
struct Selection {
    size: i64,
    start: i64,
    length: i64,
    period: i64,
}

impl Subarray {
    pub(super) fn compile(&self, of: &Datatype) -> Result<TypeMap> {
        let select = |(i, &SubarrayDim { size, subsize, start }): (usize, &SubarrayDim)| {
            ensure!(size >= 0, Arg, "array_of_sizes[{i}] is {size}, but must not be negative");
            ensure!(
                (0..=size).contains(&subsize),
                Arg,
                "array_of_subsizes[{i}] is {subsize}, but must be 0 to {size}"
            );
            let room = size - subsize;
            ensure!(
                (0..=room).contains(&start),
                Arg,
                "array_of_starts[{i}] is {start}, but must be 0 to {room}"
            );
            Ok(Selection { size, start, length: subsize, period: i64::MAX })
        };
        nest(self.dimensions.iter().enumerate().map(select).collect::<Result<_>>()?, self.order, of)
    }
}

impl Darray {
    pub(super) fn compile(&self, of: &Datatype) -> Result<TypeMap> {
        let Self { size, rank, .. } = *self;
        ensure!(size > 0, Arg, "size is {size}, but must be positive");
        ensure!((0..size).contains(&rank), Rank, "rank is {rank}, but must be 0 to {}", size - 1);
        let mut selections = Vec::new();
        let mut later_processes = size;
        for (i, spread) in self.dimensions.iter().enumerate() {
            let processes = spread.processes;
            ensure!(
                processes > 0 && later_processes % processes == 0,
                Arg,
                "array_of_psizes[{i}] is {processes}, but the product of array_of_psizes must be size, {size}"
            );
            later_processes /= processes;
            selections.push(spread.select(i, rank / later_processes % processes)?);
        }
        ensure!(later_processes == 1, Arg, "the product of array_of_psizes must be size, {size}");
        nest(selections, self.order, of)
    }
}

impl DarrayDim {
    fn select(&self, i: usize, coordinate: i32) -> Result<Selection> {
        let (size, processes) = (self.size, i64::from(self.processes));
        ensure!(size >= 0, Arg, "array_of_gsizes[{i}] is {size}, but must not be negative");
        let even_share = (size as u64).div_ceil(processes as u64).max(1) as i64;
        let length = match (self.distribution, self.argument) {
            (Distribution::None, _) => {
                ensure!(
                    processes == 1,
                    Arg,
                    "array_of_psizes[{i}] is {processes}, but that dimension is not distributed"
                );
                even_share
            }
            (Distribution::Block, None) => even_share,
            (Distribution::Cyclic, None) => 1,
            (distribution, Some(length)) => {
                let least = if distribution == Distribution::Block { even_share } else { 1 };
                ensure!(
                    i64::from(length) >= least,
                    Arg,
                    "array_of_dargs[{i}] is {length}, but must be at least {least}"
                );
                length.into()
            }
        };
        let start = length.saturating_mul(coordinate.into()).min(size);
        Ok(Selection { size, start, length, period: length.saturating_mul(processes) })
    }
}

fn nest(mut selections: Vec<Selection>, order: Order, of: &Datatype) -> Result<TypeMap> {
    ensure!(!selections.is_empty(), Arg, "ndims is 0, but must be positive");
    if order == Order::C {
        selections.reverse();
    }
    let (mut map, mut extent) = (of.map.clone(), of.extent);
    for Selection { size, start, length, period } in selections {
        let row = fits(extent.checked_mul(size))?;
        // Indices up to `size` cannot overflow in bytes, now that the whole row fits.
        let (periods, rest) = ((size - start) / period, (size - start) % period);
        let (full, partial) = if rest >= length { (periods + 1, 0) } else { (periods, rest) };
        let blocks = map.repeated(length.min(size), extent)?.repeated(full, period.min(size) * extent);
        let last = map.repeated(partial, extent)?.shifted(periods * period * extent);
        (map, extent) = (TypeMap::sequence([blocks, last])?.shifted(start * extent)?, row);
    }
    map.resized(0, extent)
}
