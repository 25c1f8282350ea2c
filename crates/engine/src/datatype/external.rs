//! `external32`: big-endian numbers of the standard's sizes, with no padding and no header.

use super::{Buffer, Composition, Datatype, Measure, Primitive, Scalar};
use crate::sys::Span;
use std::rc::Rc;

/// Native bytes converted at a time; they stay in the first-level cache.
const STAGE: usize = 4096;

unsafe extern "C" {
    fn fastbox_long_double_to_binary128(from: *const u8, to: *mut u8);
    fn fastbox_long_double_from_binary128(from: *const u8, to: *mut u8);
}

impl Primitive {
    pub const fn external_size(self) -> usize {
        match self.composition() {
            Composition::Complex(_) => 2 * self.external_scalar_size(),
            Composition::Pair(value, index) => value.external_size() + index.external_size(),
            _ => self.external_scalar_size(),
        }
    }
}

impl Datatype {
    /// The bytes that one element takes in `external32`.
    pub fn external_size(&self) -> u64 {
        self.whole_elements(self.size(), Measure::Bytes).get(Measure::ExternalBytes)
    }
}

/// Converts a buffer to or from `external32`, a piece at a time, in whole basic elements.
pub struct Converter {
    buffer: Buffer,
    datatype: Rc<Datatype>,
    position: usize,
}

impl Converter {
    /// `buffer` holds elements of `datatype`.
    pub fn new(buffer: Buffer, datatype: Rc<Datatype>) -> Self {
        Self { buffer, datatype, position: 0 }
    }

    /// The native bytes converted so far.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The external bytes that the rest of the buffer converts to.
    pub fn remaining(&self) -> u64 {
        let external = |bytes: usize| {
            self.datatype.whole_elements(bytes as u64, Measure::Bytes).get(Measure::ExternalBytes)
        };
        external(self.buffer.len()) - external(self.position)
    }

    /// Converts the next elements that fit in `to`, and says how many bytes it wrote.
    pub fn encode(&mut self, to: Span<'_>) -> usize {
        self.convert::<true>(to)
    }

    /// Converts the whole elements in `from`, and says how many bytes it read.
    pub fn decode(&mut self, from: Span<'_>) -> usize {
        self.convert::<false>(from)
    }

    /// Takes one stretch of equal scalars at a time, staged in both forms.
    fn convert<const ENCODE: bool>(&mut self, packed: Span<'_>) -> usize {
        let room = STAGE.min(self.buffer.len() - self.position);
        let (mut native, mut external, mut done) = (vec![0; room], vec![0; 2 * room], 0);
        while self.position < self.buffer.len() {
            let (primitive, bytes) = self.datatype.signature.stretch_at(self.position as u64);
            let bytes = bytes.min(STAGE.min(self.buffer.len() - self.position) as u64) as usize;
            let elements = (bytes / primitive.size()).min((packed.len() - done) / primitive.external_size());
            if elements == 0 {
                break;
            }
            let native = &mut native[..elements * primitive.size()];
            let external = &mut external[..elements * primitive.external_size()];
            let (format, place) = (Format::of(primitive), packed.part(done, external.len()));
            if ENCODE {
                self.buffer.pack_into(self.position, Span::of(native));
                format.convert::<true>(native, external);
                swap_to_big_endian(external, format.external);
                place.copy_from(Span::of(external));
            } else {
                Span::of(external).copy_from(place);
                swap_to_big_endian(external, format.external);
                format.convert::<false>(external, native);
                self.buffer.unpack_from(self.position, Span::of(native));
            }
            self.position += native.len();
            done += external.len();
        }
        done
    }
}

#[derive(Clone, Copy)]
struct Format {
    native: usize,
    external: usize,
    signed: bool,
    long_double: bool,
}

impl Format {
    fn of(primitive: Primitive) -> Self {
        let scalar = primitive.scalar().expect("signatures hold no markers");
        // On POWER, REAL*16 is C's long double, a pair of doubles. Elsewhere it is binary128 already.
        let long_double =
            scalar == Scalar::LongDouble || (scalar == Scalar::Quad && cfg!(target_arch = "powerpc64"));
        let (native, external) = (scalar.size(), primitive.external_scalar_size());
        Self { native, external, signed: !scalar.is_unsigned(), long_double }
    }

    /// Changes numbers from one form to the other, both in the machine's byte order.
    fn convert<const ENCODE: bool>(self, from: &[u8], to: &mut [u8]) {
        if self.native == self.external && !self.long_double {
            return to.copy_from_slice(from);
        }
        let (old, new) = if ENCODE { (self.native, self.external) } else { (self.external, self.native) };
        let recode =
            if ENCODE { fastbox_long_double_to_binary128 } else { fastbox_long_double_from_binary128 };
        for (from, to) in from.chunks_exact(old).zip(to.chunks_exact_mut(new)) {
            if self.long_double {
                // SAFETY: the native side has the size of a long double, and the external one 16 bytes.
                unsafe { recode(from.as_ptr(), to.as_mut_ptr()) };
            } else {
                self.resize(from, to);
            }
        }
    }

    /// Extends an integer in the machine's byte order, or keeps its low bytes as the standard advises.
    fn resize(self, from: &[u8], to: &mut [u8]) {
        let (shared, big) = (from.len().min(to.len()), cfg!(target_endian = "big"));
        let low = |len: usize| if big { len - shared..len } else { 0..shared };
        let negative = self.signed && from[if big { 0 } else { from.len() - 1 }] >= 0x80;
        to.fill(if negative { 0xff } else { 0 });
        let place = low(to.len());
        to[place].copy_from_slice(&from[low(from.len())]);
    }
}

/// Its own inverse.
fn swap_to_big_endian(numbers: &mut [u8], size: usize) {
    // As integers, which are swapped by the vector or in one instruction. Reversed arrays are not.
    macro_rules! swap_each {
        ($type:ty) => {
            for number in numbers.as_chunks_mut().0 {
                *number = <$type>::from_ne_bytes(*number).to_be_bytes();
            }
        };
    }
    match size {
        2 => swap_each!(u16),
        4 => swap_each!(u32),
        8 => swap_each!(u64),
        16 => swap_each!(u128),
        _ => {}
    }
}
