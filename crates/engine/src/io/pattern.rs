//! Sets of bytes within an aggregator's window: as a rank describes its own, and as they add up.
#![forbid(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use crate::datatype::{Constructor, Datatype, Field, Primitive, Scratch, Series, Unit};

/// Fewer blocks than this do not repay a datatype of their own.
const SHORTEST_VECTOR: i64 = 16;

/// `count` blocks of `len` bytes, `stride` apart, from `start`.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    start: u32,
    len: u32,
    stride: u32,
    count: u32,
}

/// A pattern as it travels.
pub(super) fn encode(pattern: &[Blocks]) -> Scratch {
    let bytes = Scratch::new(size_of_val(pattern));
    for (index, &Blocks { start, len, stride, count }) in pattern.iter().enumerate() {
        bytes.span().write(index * size_of::<Blocks>(), [start, len, stride, count]);
    }
    bytes
}

pub(super) fn decode(bytes: &Scratch) -> Vec<Blocks> {
    let words =
        (0..bytes.span().len()).step_by(size_of::<Blocks>()).map(|at| bytes.span().read::<[u32; 4]>(at));
    words.map(|[start, len, stride, count]| Blocks { start, len, stride, count }).collect()
}

/// Describes ascending series, measured from `origin`. Regular ones take constant space.
pub(super) fn describe(series: impl Iterator<Item = Series>, origin: u64) -> Vec<Blocks> {
    let mut pattern: Vec<Blocks> = Vec::new();
    for Series { first, count, stride } in series {
        let (start, len) = ((first.offset as u64 - origin) as u32, first.len as u32);
        match pattern.last_mut().filter(|last| last.len == len && count == 1) {
            Some(last) if last.count == 1 => (last.stride, last.count) = (start - last.start, 2),
            Some(last) if last.start + last.count * last.stride == start => last.count += 1,
            _ => pattern.push(Blocks { start, len, stride: stride as u32, count: count as u32 }),
        }
    }
    pattern
}

/// The datatype that picks a pattern's bytes out of a window.
pub(super) fn datatype(pattern: &[Blocks]) -> Rc<Datatype> {
    let byte = Datatype::primitive(Primitive::Byte);
    let build = |constructor| Datatype::new(constructor).expect("a window is far below a datatype's limits");
    let mut fields = Vec::new();
    for blocks in pattern {
        let [start, length, stride, count] =
            [blocks.start, blocks.len, blocks.stride, blocks.count].map(i64::from);
        if count < SHORTEST_VECTOR {
            let field = |nth| Field { length, displacement: start + nth * stride, of: byte.clone() };
            fields.extend((0..count).map(field));
        } else {
            let vector = Constructor::Vector { count, length, stride, unit: Unit::Bytes, of: byte.clone() };
            fields.push(Field { length: 1, displacement: start, of: build(vector) });
        }
    }
    build(Constructor::Struct(fields))
}

/// The ranges that a pattern describes.
pub(super) fn expand(pattern: &[Blocks]) -> impl Iterator<Item = Range<usize>> + '_ {
    pattern.iter().flat_map(|&Blocks { start, len, stride, count }| {
        (0..count).map(move |i| (start + i * stride) as usize..(start + i * stride + len) as usize)
    })
}

/// One bit for each byte of a window, set once some rank has supplied it.
pub(super) struct Coverage(Vec<u64>);

const BITS: usize = u64::BITS as usize;

impl Coverage {
    pub fn new(len: usize) -> Self {
        // The spare bit ends the last range.
        Self(vec![0; len / BITS + 1])
    }

    /// Adds a range that is not empty.
    #[inline]
    pub fn add(&mut self, range: Range<usize>) {
        let (first, last) = (range.start / BITS, (range.end - 1) / BITS);
        let (head, tail) =
            (u64::MAX << (range.start % BITS), u64::MAX >> (BITS - 1 - (range.end - 1) % BITS));
        if first == last {
            self.0[first] |= head & tail;
        } else {
            self.0[first] |= head;
            self.0[first + 1..last].fill(u64::MAX);
            self.0[last] |= tail;
        }
    }

    /// The first bit from `from` that is set, or clear.
    fn find(&self, from: usize, set: bool) -> Option<usize> {
        let word = |index: usize| self.0.get(index).map(|&word| if set { word } else { !word });
        let (mut index, mut bits) = (from / BITS, word(from / BITS)? & u64::MAX << (from % BITS));
        while bits == 0 {
            index += 1;
            bits = word(index)?;
        }
        Some(index * BITS + bits.trailing_zeros() as usize)
    }

    /// The longest covered ranges, ascending.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let after =
            |from: usize| self.find(from, true).and_then(|start| Some(start..self.find(start, false)?));
        std::iter::successors(after(0), move |range| after(range.end))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::datatype::Run;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn patterns_and_coverage_keep_exactly_their_bytes(
            steps in proptest::collection::vec((0..3usize, prop_oneof![1..3usize, 60..200usize], 1..20usize), 0..20)
        ) {
            let mut end = 0;
            let ranges = Vec::from_iter(steps.into_iter().flat_map(|(gap, len, times)| vec![(gap, len); times]).map(|(gap, len)| {
                end += gap + len;
                end - len..end
            }));
            let alone = |range: &Range<usize>| {
                Series { first: Run { offset: range.start as i64 + 7, len: range.len() as u64 }, count: 1, stride: 0 }
            };
            let pattern = describe(ranges.iter().map(alone), 7);
            prop_assert!(expand(&pattern).eq(ranges.iter().cloned()));
            let datatype = datatype(&pattern);
            let picked = datatype.runs(0..datatype.size()).flat_map(|run| run.offset as usize..run.end() as usize);
            prop_assert!(picked.eq(ranges.iter().cloned().flatten()));
            let mut coverage = Coverage::new(end);
            ranges.iter().cloned().for_each(|range| coverage.add(range));
            prop_assert!(coverage.ranges().flatten().eq(ranges.into_iter().flatten()));
        }
    }
}
