//! Reducing payloads where they lie, a cache-sized part at a time.
#![forbid(unsafe_code)]

use smallvec::SmallVec;

use super::Step;
use crate::coll::order::Order;
use crate::datatype::Scratch;
use crate::op::Plain;
use crate::sys::Span;

/// Partial results of this size stay in cache. With a quarter of it, 8 ranks take a sixth longer over 256 KiB.
pub const PARTIAL_BYTES: usize = 8 << 10;

/// How many partial results a tree over this many ranks can need: two for each height.
pub fn temporaries(ranks: usize) -> usize {
    2 * ranks.next_power_of_two().ilog2() as usize
}

impl Step<'_> {
    /// Calls `part` with each part's offset and length, and with its temporaries by number.
    #[inline(always)]
    pub fn in_parts<'s>(&'s self, len: usize, part: impl Fn(usize, usize, &dyn Fn(usize) -> Span<'s>)) {
        let temporaries = self.segment.temporaries.span();
        for offset in (0..len).step_by(PARTIAL_BYTES) {
            let len = PARTIAL_BYTES.min(len - offset);
            part(offset, len, &|index| {
                temporaries.part(index * len.next_multiple_of(Scratch::ALIGNMENT), len)
            });
        }
    }

    /// Reduces two or more inputs, in `order`. `result` may be one of them.
    #[inline(always)]
    pub fn reduce<'s>(
        &'s self,
        order: Order,
        kernel: Plain,
        input: impl Fn(usize) -> Span<'s>,
        result: Span<'s>,
    ) {
        match order.ranks() {
            2 => {
                let (left, right) = (input(0), input(1));
                self.copying(
                    result.len(),
                    #[inline(always)]
                    || kernel.combine(left, right, result),
                );
            }
            ranks => self.reduce_many(
                order,
                kernel,
                &SmallVec::<[_; 16]>::from_iter((0..ranks).map(input)),
                result,
            ),
        }
    }

    #[inline(never)]
    fn reduce_many<'s>(&'s self, order: Order, kernel: Plain, inputs: &[Span<'s>], result: Span<'s>) {
        self.copying(result.len(), || {
            self.in_parts(result.len(), |offset, len, temporary| {
                let merge = |left, right, result| kernel.combine(left, right, result);
                order.reduce(
                    |index| inputs[index].part(offset, len),
                    temporary,
                    merge,
                    result.part(offset, len),
                );
            })
        });
    }
}
