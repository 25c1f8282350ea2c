//! Datatypes: which bytes of memory a message covers, and what they hold.
//!
//! A [`Constructor`] is compiled once into nested loops, never into a flat list, so a type takes memory
//! in proportion to its constructors' arguments. Any number of elements, one extent apart, form a
//! *stream* of packed bytes, and any range of that stream can be copied or walked.

mod array;
mod buffer;
mod constructor;
mod copy;
mod external;
mod in_file;
mod layout;
mod primitive;
mod progression;
mod runs;
mod scalar;
mod scratch;
mod signature;
#[cfg(test)]
mod tests;
mod typemap;

pub use array::{Darray, DarrayDim, Distribution, Order, Subarray, SubarrayDim};
pub use buffer::Buffer;
pub use constructor::{Constructor, Field, Lengths, Unit};
pub use external::Converter;
pub use primitive::{Composition, Primitive};
pub use progression::Progression;
pub use runs::{Run, Runs, Series};
pub use scalar::Scalar;
pub use scratch::Scratch;
pub use signature::{Measure, Tally};

use crate::sys::sanitizer::{self, Use};
use crate::{Result, ensure};
use copy::Cursor;
use layout::Layout;
use signature::Signature;
use std::{ops::Range, rc::Rc};
use typemap::TypeMap;

/// How deep constructors may nest. Finding a place in a stream takes time in proportion.
pub const MAX_DEPTH: u32 = 2048;

/// Deeper types are copied and freed without recursion, as the caller's stack may be small.
const DEEPEST_RECURSION: u32 = 16;

#[derive(Debug)]
pub struct Datatype {
    map: TypeMap,
    /// As many elements as a stream can hold.
    stream: Layout,
    pub lb: i64,
    pub extent: i64,
    pub true_lb: i64,
    pub true_extent: i64,
    /// The one predefined type that all its data is of. A pair type counts as one.
    pub uniform_primitive: Option<Primitive>,
    signature: Signature,
    depth: u32,
    /// Copies go run by run, not through the recursive loops: the type is deep, or AddressSanitizer must see each run.
    goes_by_runs: bool,
    pub constructor: Constructor,
    pub has_large_counts: bool,
}

impl Datatype {
    /// Allocates, so keep the result where speed matters.
    pub fn primitive(primitive: Primitive) -> Rc<Self> {
        Self::new(Constructor::Named(primitive)).expect("predefined types are valid")
    }

    pub fn new(constructor: Constructor) -> Result<Rc<Self>> {
        Self::declared(constructor, false)
    }

    /// Also records whether a large-count constructor made it, which decoding must report.
    pub fn declared(constructor: Constructor, has_large_counts: bool) -> Result<Rc<Self>> {
        let mut datatype = Self::compile(constructor)?;
        datatype.has_large_counts = has_large_counts;
        ensure!(datatype.depth <= MAX_DEPTH, Type, "datatypes may be nested at most {MAX_DEPTH} deep");
        Ok(Rc::new(datatype))
    }

    fn compile(constructor: Constructor) -> Result<Self> {
        let map = constructor.compile()?.keeping_padding()?;
        let (lb, extent) = map.lb_and_extent()?;
        let (true_lb, true_extent) = map.true_lb_and_extent()?;
        let stream = map.layout.repeated(i64::MAX as u64 / map.layout.size.max(1), extent);
        let (uniform_primitive, signature) = match (&constructor, constructor.old_types().next()) {
            (Constructor::Struct(fields), _) => {
                let sizes = fields.iter().map(|field| (&field.of, field.length as u64 * field.of.size()));
                let mut kinds =
                    sizes.clone().filter(|&(_, size)| size > 0).map(|(of, _)| of.uniform_primitive);
                let first = kinds.next().unwrap_or_else(|| fields.first()?.of.uniform_primitive);
                let signature = Signature::sequence(sizes.map(|(of, size)| (of.signature.clone(), size)));
                (first.filter(|_| kinds.all(|kind| kind == first)), signature)
            }
            (_, Some(of)) => (of.uniform_primitive, of.signature.clone()),
            (_, None) => {
                let primitive = constructor.primitive().expect("only predefined types have no old type");
                (Some(primitive), Signature::primitive(primitive))
            }
        };
        let levels = match &constructor {
            Constructor::Subarray { shape, .. } => shape.dimensions.len(),
            Constructor::Darray { shape, .. } => shape.dimensions.len(),
            _ => 1,
        };
        let depth =
            constructor.old_types().map(|old| old.depth.saturating_add(levels as u32)).max().unwrap_or(0);
        Ok(Self {
            map,
            stream,
            lb,
            extent,
            true_lb,
            true_extent,
            uniform_primitive,
            signature,
            depth,
            goes_by_runs: depth > DEEPEST_RECURSION || sanitizer::is_present(),
            constructor,
            has_large_counts: false,
        })
    }

    /// Packed bytes of one element.
    #[inline]
    pub fn size(&self) -> u64 {
        self.map.layout.size
    }

    /// Whether any count of it is one run of bytes in stream order. The run starts at `true_lb`.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.stream.is_run()
    }

    /// Whether this count of it is one run of bytes in stream order.
    #[inline]
    pub fn is_contiguous(&self, count: u64) -> bool {
        self.is_dense() || count == 0 || (count == 1 && self.map.layout.is_run())
    }

    /// The lowest offset and the length of the memory that `count` elements touch. Both saturate.
    #[inline]
    pub fn span(&self, count: u64) -> (i64, usize) {
        if count == 0 || self.size() == 0 {
            return (0, 0);
        }
        let last = i64::try_from(count - 1).unwrap_or(i64::MAX).saturating_mul(self.extent);
        let len = last.unsigned_abs().saturating_add(self.true_extent as u64);
        (self.true_lb.saturating_add(last.min(0)), usize::try_from(len).unwrap_or(usize::MAX))
    }

    /// The basic elements that lie wholly in the first `amount` of its stream.
    pub fn whole_elements(&self, amount: u64, measure: Measure) -> Tally {
        self.signature.whole_elements(amount, measure)
    }

    /// The number of basic elements in `bytes` of its stream; `None` if they end inside one.
    pub fn elements_in(&self, bytes: u64) -> Option<u64> {
        let whole = self.whole_elements(bytes, Measure::Bytes);
        (whole.get(Measure::Bytes) == bytes).then_some(whole.get(Measure::Elements))
    }

    /// The basic type at a byte of a stream with data, and for how many bytes it goes on.
    pub fn stretch_at(&self, position: u64) -> (Primitive, u64) {
        self.signature.stretch_at(position)
    }

    /// The runs that hold a range of its stream.
    pub fn runs(&self, range: Range<u64>) -> Runs<'_> {
        Runs::new(&self.stream, range)
    }

    /// The offset of one byte of its stream; `None` if the stream ends before it.
    pub fn offset_of(&self, position: u64) -> Option<i64> {
        self.runs(position..position.saturating_add(1)).next().map(|run| run.offset)
    }

    /// Packs or unpacks `len` bytes from `position` in the stream of the elements at `at.memory`.
    ///
    /// # Safety
    /// That of the copy loops.
    unsafe fn copy<const PACK: bool>(&self, at: Cursor<PACK>, position: u64, len: usize) {
        // SAFETY: the caller's contract is that of the copy loops.
        unsafe {
            if self.goes_by_runs {
                self.copy_by_runs(at, position, len)
            } else {
                at.range(&self.stream, position, len)
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn copy_by_runs<const PACK: bool>(&self, mut at: Cursor<PACK>, position: u64, len: usize) {
        for run in self.runs(position..position + len as u64) {
            let (place, len) = (at.moved(run.offset, 0), run.len as usize);
            sanitizer::check(place.memory, len, if PACK { Use::Read } else { Use::Write });
            // SAFETY: the run and its place in the stream are within the caller's range.
            unsafe { place.bytes(len) };
            at = at.moved(0, len);
        }
    }

    /// Lets go of all that it shares with its old types, and hands those to the caller.
    fn take_apart(&mut self, old_types: &mut Vec<Rc<Self>>) {
        old_types.extend(self.constructor.old_types().cloned());
        (self.map.layout, self.stream, self.depth) = Default::default();
        (self.signature, self.constructor) = (Signature::Empty, Constructor::Named(Primitive::Byte));
    }
}

impl Drop for Datatype {
    fn drop(&mut self) {
        if self.depth > DEEPEST_RECURSION {
            let mut released = Vec::new();
            self.take_apart(&mut released);
            while let Some(old) = released.pop() {
                if let Some(mut unused) = Rc::into_inner(old) {
                    unused.take_apart(&mut released);
                }
            }
        }
    }
}
