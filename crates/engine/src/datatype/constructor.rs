//! The datatype constructors. Each holds its arguments as the user gave them.

use super::array::{Darray, Subarray};
use super::typemap::{TypeMap, fits};
use super::{Datatype, Primitive};
use crate::{Result, ensure};
use std::rc::Rc;

/// What strides and displacements are counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Extents of the old type.
    Elements,
    Bytes,
}

/// The block lengths of an indexed type.
#[derive(Clone, Debug)]
pub enum Lengths {
    Same(i64),
    /// As many as there are displacements.
    Each(Vec<i64>),
}

/// One block of a struct.
#[derive(Clone, Debug)]
pub struct Field {
    pub length: i64,
    pub displacement: i64,
    pub of: Rc<Datatype>,
}

#[derive(Clone, Debug)]
pub enum Constructor {
    Named(Primitive),
    /// A Fortran kind chosen by decimal precision and exponent range.
    Parameterized {
        primitive: Primitive,
        precision: Option<i32>,
        range: Option<i32>,
    },
    Dup(Rc<Datatype>),
    Contiguous {
        count: i64,
        of: Rc<Datatype>,
    },
    Vector {
        count: i64,
        length: i64,
        stride: i64,
        unit: Unit,
        of: Rc<Datatype>,
    },
    Indexed {
        lengths: Lengths,
        displacements: Vec<i64>,
        unit: Unit,
        of: Rc<Datatype>,
    },
    Struct(Vec<Field>),
    Subarray {
        shape: Subarray,
        of: Rc<Datatype>,
    },
    Darray {
        shape: Darray,
        of: Rc<Datatype>,
    },
    Resized {
        lb: i64,
        extent: i64,
        of: Rc<Datatype>,
    },
}

/// The old types of a constructor, borrowed in the same way as it is.
macro_rules! old_types {
    ($constructor:expr, $iter:ident) => {{
        let (single, fields) = match $constructor {
            Constructor::Named(_) | Constructor::Parameterized { .. } => (None, None),
            Constructor::Struct(fields) => (None, Some(fields.$iter().map(|Field { of, .. }| of))),
            Constructor::Dup(of)
            | Constructor::Contiguous { of, .. }
            | Constructor::Vector { of, .. }
            | Constructor::Indexed { of, .. }
            | Constructor::Subarray { of, .. }
            | Constructor::Darray { of, .. }
            | Constructor::Resized { of, .. } => (Some(of), None),
        };
        single.into_iter().chain(fields.into_iter().flatten())
    }};
}

impl Constructor {
    /// The types that it is built from, in the order of the constructor's arguments.
    pub fn old_types(&self) -> impl Iterator<Item = &Rc<Datatype>> {
        old_types!(self, iter)
    }

    pub(super) fn old_types_mut(&mut self) -> impl Iterator<Item = &mut Rc<Datatype>> {
        old_types!(self, iter_mut)
    }

    /// The predefined type that it names, if it is not derived.
    #[inline]
    pub fn primitive(&self) -> Option<Primitive> {
        match *self {
            Self::Named(primitive) | Self::Parameterized { primitive, .. } => Some(primitive),
            _ => None,
        }
    }

    /// Checks the arguments and builds the type map.
    pub(super) fn compile(&self) -> Result<TypeMap> {
        match self {
            Self::Named(primitive) | Self::Parameterized { primitive, .. } => {
                Ok(TypeMap::primitive(*primitive))
            }
            Self::Dup(of) => Ok(of.map.clone()),
            Self::Contiguous { count, of } => of.map.repeated(check_count(*count)?, of.extent),
            Self::Vector { count, length, stride, unit, of } => {
                block(of, *length)?.repeated(check_count(*count)?, unit.in_bytes(*stride, of)?)
            }
            Self::Indexed { lengths: Lengths::Same(length), displacements, unit, of } => {
                let block = block(of, *length)?;
                TypeMap::sequence(displacements.iter().map(|&at| block.shifted(unit.in_bytes(at, of)?)))
            }
            Self::Indexed { lengths: Lengths::Each(lengths), displacements, unit, of } => {
                let blocks = lengths.iter().zip(displacements);
                TypeMap::sequence(
                    blocks.map(|(&length, &at)| block(of, length)?.shifted(unit.in_bytes(at, of)?)),
                )
            }
            Self::Struct(fields) => TypeMap::sequence(
                fields.iter().map(|field| block(&field.of, field.length)?.shifted(field.displacement)),
            ),
            Self::Subarray { shape, of } => shape.compile(of),
            Self::Darray { shape, of } => shape.compile(of),
            Self::Resized { lb, extent, of } => of.map.resized(*lb, *extent),
        }
    }
}

impl Unit {
    fn in_bytes(self, distance: i64, of: &Datatype) -> Result<i64> {
        match self {
            Self::Elements => fits(distance.checked_mul(of.extent)),
            Self::Bytes => Ok(distance),
        }
    }
}

fn check_count(count: i64) -> Result<i64> {
    ensure!(count >= 0, Count, "count is {count}, but must not be negative");
    Ok(count)
}

fn block(of: &Datatype, length: i64) -> Result<TypeMap> {
    ensure!(length >= 0, Arg, "a block length is {length}, but must not be negative");
    of.map.repeated(length, of.extent)
}
