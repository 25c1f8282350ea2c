//! Data representations: the standard's three, and those that the program registers.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::hash::Hasher;
use std::rc::Rc;

use rustc_hash::FxHasher;

use crate::datatype::{Datatype, Primitive};
use crate::{Result, ensure};

/// An element is converted whole, so it must fit a chunk.
pub(super) const LARGEST_ELEMENT: i64 = 1 << 20;

#[derive(Clone)]
pub enum Representation {
    Native,
    /// The same bytes as `Native`.
    Internal,
    External32,
    Registered(Rc<Registered>),
}

/// Asks the program how many bytes a predefined type takes in the file. It is called under the global lock.
pub type ExtentOf = Box<dyn Fn(&Rc<Datatype>) -> Result<i64>>;

pub struct Registered {
    name: Vec<u8>,
    extent_of: ExtentOf,
    /// By primitive; zero until the program has been asked.
    sizes: [Cell<u32>; Primitive::COUNT],
}

impl Registered {
    fn size_of(&self, predefined: &Rc<Datatype>, primitive: Primitive) -> Result<u64> {
        let size = &self.sizes[primitive as usize];
        if size.get() == 0 {
            let extent = (self.extent_of)(predefined)?;
            ensure!(
                (1..=LARGEST_ELEMENT).contains(&extent),
                Conversion,
                "dtype_file_extent_fn gave {} an extent of {extent}, but it must be from 1 to {LARGEST_ELEMENT}",
                primitive.name()
            );
            size.set(extent as u32);
        }
        Ok(size.get().into())
    }
}

impl Representation {
    pub fn predefined(name: &[u8]) -> Option<Self> {
        let known = [Self::Native, Self::Internal, Self::External32];
        known.into_iter().find(|known| known.name().eq_ignore_ascii_case(name))
    }

    pub fn registered(name: &[u8], extent_of: ExtentOf) -> Self {
        let sizes = [const { Cell::new(0) }; Primitive::COUNT];
        Self::Registered(Rc::new(Registered { name: name.to_vec(), extent_of, sizes }))
    }

    pub fn name(&self) -> &[u8] {
        match self {
            Self::Native => b"native",
            Self::Internal => b"internal",
            Self::External32 => b"external32",
            Self::Registered(registered) => &registered.name,
        }
    }

    /// What ranks compare in place of the name.
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = FxHasher::default();
        hasher.write(self.name());
        hasher.finish()
    }

    /// How `datatype` lies in a file. This may run the program's code, so hold no borrow across it.
    pub fn in_file(&self, datatype: &Rc<Datatype>) -> Result<Rc<Datatype>> {
        match self {
            Self::Native | Self::Internal => Ok(datatype.clone()),
            Self::External32 => datatype.in_external_file(),
            Self::Registered(registered) => {
                datatype.in_file(&|of, primitive| registered.size_of(of, primitive))
            }
        }
    }
}
