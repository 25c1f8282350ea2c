//! Type signatures, as they travel and are compared.

use std::fmt;

use smallvec::SmallVec;

use super::notes::{Note, Words};
use crate::datatype::{Datatype, Primitive};

/// Enough for the period of nearly any struct, and little enough to send with every message.
const MOST_STRETCHES: usize = 64;
const MOST_SHOWN: usize = 4;

/// The length of some data, and the basic types that it starts with.
#[derive(Clone, Default)]
pub struct Signature {
    pub bytes: u64,
    /// Each is so many bytes of one type.
    stretches: SmallVec<[(Primitive, u64); 1]>,
}

/// Bytes and packed data may stand for anything. Names for one representation, such as `MPI_INT`, `MPI_INT32_T` and
/// `MPI_INTEGER`, count as one type.
fn are_alike(one: Primitive, other: Primitive) -> bool {
    one.composition() == other.composition() || is_untyped(one) || is_untyped(other)
}

pub(super) fn is_untyped(primitive: Primitive) -> bool {
    matches!(primitive, Primitive::Byte | Primitive::Packed)
}

impl Signature {
    pub fn of(count: u64, datatype: &Datatype) -> Self {
        let bytes = count.saturating_mul(datatype.size());
        let (mut stretches, mut position) = (SmallVec::new(), 0);
        while position < bytes && stretches.len() < MOST_STRETCHES {
            let (primitive, len) = datatype.stretch_at(position);
            stretches.push((primitive, len.min(bytes - position)));
            position += len.min(bytes - position);
        }
        Self { bytes, stretches }
    }

    /// The types of this and of `other` at the first byte where both have one and they differ.
    pub fn difference(&self, other: &Self) -> Option<(Primitive, Primitive)> {
        let (mut ours, mut theirs) = (self.ends().peekable(), other.ends().peekable());
        loop {
            let (&(one, our_end), &(another, their_end)) = (ours.peek()?, theirs.peek()?);
            if !are_alike(one, another) {
                return Some((one, another));
            }
            ours.next_if(|_| our_end <= their_end);
            theirs.next_if(|_| their_end <= our_end);
        }
    }

    fn ends(&self) -> impl Iterator<Item = (Primitive, u64)> {
        self.stretches.iter().scan(0, |end, &(primitive, len)| {
            *end += len;
            Some((primitive, *end))
        })
    }

    /// It must come last in its note.
    pub(super) fn write(&self, words: &mut Words) {
        words.extend(self.stretches.iter().map(|&(primitive, len)| len << u8::BITS | primitive as u64));
        // One stretch tells the length itself, which lets the commonest label fit a slot of the fastbox.
        if self.stretches.len() > 1 {
            words.push(self.bytes);
        }
    }

    pub(super) fn read(note: Note) -> Self {
        let mut words = Words::from_iter(note);
        let bytes = if words.len() > 1 { words.pop() } else { words.first().map(|word| word >> u8::BITS) };
        let stretch = |&word: &u64| (Primitive::ALL[usize::from(word as u8)], word >> u8::BITS);
        Self { bytes: bytes.unwrap_or(0), stretches: words.iter().map(stretch).collect() }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stretch = |&(of, len): &(Primitive, u64)| format!("{} {}", len / of.size() as u64, of.name());
        let shown = Vec::from_iter(self.stretches.iter().take(MOST_SHOWN).map(stretch)).join(", ");
        match self.stretches.len() {
            0 => f.write_str("no data"),
            1..=MOST_SHOWN => f.write_str(&shown),
            _ => write!(f, "{shown}, ... ({} bytes)", self.bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::datatype::{Constructor, Field};

    const TYPES: [Primitive; 3] = [Primitive::Int, Primitive::Float, Primitive::Double];

    /// `count` of a struct of these blocks, and its elements one by one.
    fn repeated(count: usize, blocks: &[(usize, usize)]) -> (Signature, Vec<Primitive>) {
        let field = |&(of, length): &(usize, usize)| Field {
            length: length as i64,
            displacement: 0,
            of: Datatype::primitive(TYPES[of]),
        };
        let datatype = Datatype::new(Constructor::Struct(blocks.iter().map(field).collect())).unwrap();
        let elements = Vec::from_iter(blocks.iter().flat_map(|&(of, length)| vec![TYPES[of]; length]));
        (Signature::of(count as u64, &datatype), elements.repeat(count))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_difference_is_that_of_the_flat_lists(
            counts in [0..5usize, 0..5usize],
            blocks in prop::array::uniform2(prop::collection::vec((0..3usize, 0..3usize), 1..4)),
        ) {
            let [(one, ours), (other, theirs)] = [0, 1].map(|side| repeated(counts[side], &blocks[side]));
            prop_assert_eq!(one.difference(&other), ours.into_iter().zip(theirs).find(|(a, b)| a != b));
        }
    }
}
