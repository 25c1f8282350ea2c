//! The sequence of basic types in a stream of some datatype.
//!
//! A stream repeats its datatype, so only structs and pairs add anything to their old type's signature.

use super::{Composition, Primitive};
use std::rc::Rc;

/// The ways to measure a piece of a stream.
#[derive(Clone, Copy, Debug)]
pub enum Measure {
    Bytes,
    /// Basic elements, as `MPI_Get_elements` counts them.
    Elements,
    /// Bytes in `external32`.
    ExternalBytes,
}

/// One piece of a stream in each measure. Sums saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally([u64; 3]);

impl Tally {
    pub fn get(self, measure: Measure) -> u64 {
        self.0[measure as usize]
    }

    fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i].saturating_add(other.0[i])))
    }

    fn times(self, count: u64) -> Self {
        Self(self.0.map(|amount| amount.saturating_mul(count)))
    }
}

#[derive(Clone, Debug)]
pub(super) enum Signature {
    Empty,
    /// Never a pair or a marker.
    Basic(Primitive),
    /// Stretches, each with the tally of the period up to its end.
    Periodic(Rc<[(Signature, Tally)]>),
}

impl Signature {
    pub fn primitive(primitive: Primitive) -> Self {
        match primitive.composition() {
            Composition::Marker => Self::Empty,
            Composition::Pair(value, index) => {
                Self::sequence([value, index].map(|part| (Self::Basic(part), part.size() as u64)))
            }
            _ => Self::Basic(primitive),
        }
    }

    /// One basic element of `bytes` bytes that is of no predefined type.
    pub fn opaque(bytes: u64) -> Self {
        Self::Periodic([(Self::Empty, Tally([bytes, 1, bytes]))].into())
    }

    /// Repeats the stretches, each given with its length in bytes.
    pub fn sequence(stretches: impl IntoIterator<Item = (Self, u64)>) -> Self {
        let mut merged: Vec<(Self, Tally)> = Vec::new();
        let mut end = Tally::default();
        for (signature, bytes) in stretches.into_iter().filter(|&(_, bytes)| bytes > 0) {
            end = end.plus(signature.whole_elements(bytes, Measure::Bytes));
            match (merged.last_mut(), &signature) {
                (Some((Self::Basic(last), tally)), Self::Basic(next)) if last == next => *tally = end,
                _ => merged.push((signature, end)),
            }
        }
        match &merged[..] {
            [] => Self::Empty,
            [(only, _)] => only.clone(),
            _ => Self::Periodic(merged.into()),
        }
    }

    /// The basic elements that lie wholly in the first `amount` of the stream.
    pub fn whole_elements(&self, amount: u64, measure: Measure) -> Tally {
        self.locate(amount, measure).0
    }

    /// The basic type at this byte of a stream with data, and for how many bytes it goes on.
    pub fn stretch_at(&self, position: u64) -> (Primitive, u64) {
        self.locate(position, Measure::Bytes).1.expect("the stream has data")
    }

    fn locate(&self, mut amount: u64, measure: Measure) -> (Tally, Option<(Primitive, u64)>) {
        let (mut signature, mut before, mut left) = (self, Tally::default(), u64::MAX);
        loop {
            match signature {
                Self::Empty => return (before, None),
                &Self::Basic(primitive) => {
                    let one = Tally([primitive.size() as u64, 1, primitive.external_size() as u64]);
                    return (before.plus(one.times(amount / one.get(measure))), Some((primitive, left)));
                }
                Self::Periodic(stretches) => {
                    let period = stretches[stretches.len() - 1].1;
                    let (periods, within) = (amount / period.get(measure), amount % period.get(measure));
                    let index = stretches.partition_point(|(_, end)| end.get(measure) <= within);
                    let start =
                        index.checked_sub(1).map_or(Tally::default(), |previous| stretches[previous].1);
                    before = before.plus(period.times(periods)).plus(start);
                    (signature, amount) = (&stretches[index].0, within - start.get(measure));
                    left = stretches[index].1.get(measure) - within;
                }
            }
        }
    }
}
