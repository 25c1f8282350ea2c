//! How a datatype lies in a file whose basic elements have other sizes than in memory.
#![forbid(unsafe_code)]

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::signature::Signature;
use super::{Composition, Constructor, Datatype, Primitive};
use crate::Result;

/// The bytes that a predefined type takes in the file. It is never a pair or a marker.
type SizeOf<'a> = &'a dyn Fn(&Rc<Datatype>, Primitive) -> Result<u64>;

impl Datatype {
    pub fn in_external_file(self: &Rc<Self>) -> Result<Rc<Self>> {
        self.in_file(&|_, primitive| Ok(primitive.external_size() as u64))
    }

    /// The same constructors over unaligned elements of the file's sizes, so that distances in elements scale and
    /// distances in bytes do not. The result has as many basic elements as this type.
    pub fn in_file(self: &Rc<Self>, size_of: SizeOf<'_>) -> Result<Rc<Self>> {
        let (mut done, mut waiting) = (FxHashMap::default(), vec![self]);
        // Old types come first, with no recursion, as the caller's stack may be small.
        while let Some(&next) = waiting.last() {
            let before = waiting.len();
            waiting.extend(next.constructor.old_types().filter(|old| !done.contains_key(&Rc::as_ptr(old))));
            if waiting.len() == before {
                waiting.pop();
                if !done.contains_key(&Rc::as_ptr(next)) {
                    let rebuilt = next.rebuild(&done, size_of)?;
                    done.insert(Rc::as_ptr(next), Rc::new(rebuilt));
                }
            }
        }
        Ok(done[&Rc::as_ptr(self)].clone())
    }

    fn rebuild(
        self: &Rc<Self>,
        done: &FxHashMap<*const Self, Rc<Self>>,
        size_of: SizeOf<'_>,
    ) -> Result<Self> {
        let size_of_part = |part| size_of(&Self::primitive(part), part);
        match self.constructor.primitive().map(|primitive| (primitive, primitive.composition())) {
            Some((_, Composition::Pair(value, index))) => {
                Self::of_opaque_elements(&[size_of_part(value)?, size_of_part(index)?])
            }
            Some((_, Composition::Marker)) | None => {
                let mut constructor = self.constructor.clone();
                for old in constructor.old_types_mut() {
                    *old = done[&Rc::as_ptr(old)].clone();
                }
                Self::compile(constructor)
            }
            Some((primitive, _)) => Self::of_opaque_elements(&[size_of(self, primitive)?]),
        }
    }

    fn of_opaque_elements(sizes: &[u64]) -> Result<Self> {
        let count = sizes.iter().sum::<u64>() as i64;
        let mut bytes =
            Self::compile(Constructor::Contiguous { count, of: Self::primitive(Primitive::Byte) })?;
        bytes.signature = Signature::sequence(sizes.iter().map(|&size| (Signature::opaque(size), size)));
        Ok(bytes)
    }
}
