//! The three ways in which a collective's arguments cut a buffer into one block per rank.

use fastbox_engine::coll::Blocks;
use fastbox_engine::datatype::Buffer;

use crate::c::prelude::*;

pub(super) trait Cut: Copy {
    /// Whether all ranks know every block to be equally long.
    const UNIFORM: bool = false;

    fn buffer(self) -> Choice;

    /// Checks the arguments, which may be anything until this is called.
    fn cut(self, mpi: &Mpi, blocks: usize) -> Result<Blocks>;
}

/// Equal blocks, one after another.
#[derive(Clone, Copy)]
pub(super) struct Equal(pub Choice, pub Count, pub TypeArg);

/// Blocks with their own counts, at displacements in elements.
#[derive(Clone, Copy)]
pub(super) struct Varying(pub Choice, pub Array<Count>, pub Array<Displacement>, pub TypeArg);

/// Blocks with their own counts and types, at displacements in bytes.
pub(super) struct Mixed<D>(pub Choice, pub Array<Count>, pub Array<D>, pub Array<TypeObject>);

impl<D> Clone for Mixed<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D> Copy for Mixed<D> {}

impl Equal {
    #[inline(always)]
    pub fn one(self, mpi: &Mpi) -> Result<Buffer> {
        mpi.buffer(self.0, self.1, self.2)
    }
}

impl Cut for Equal {
    const UNIFORM: bool = true;

    fn buffer(self) -> Choice {
        self.0
    }

    #[inline(always)]
    fn cut(self, mpi: &Mpi, blocks: usize) -> Result<Blocks> {
        let (first, stride) = match mpi.plain_len(self.0, self.1, self.2) {
            Some(len) => (self.one(mpi)?, len as i64),
            None if blocks == 0 => return Ok(Blocks::NONE),
            None => {
                (self.one(mpi)?, mpi.datatype(self.2).map_or(0, |it| it.extent.wrapping_mul(self.1.get())))
            }
        };
        // SAFETY: the standard requires a block for each rank, one after another.
        Ok(unsafe { Blocks::equal(first, stride, blocks) })
    }
}

impl Cut for Varying {
    fn buffer(self) -> Choice {
        self.0
    }

    fn cut(self, mpi: &Mpi, blocks: usize) -> Result<Blocks> {
        let (counts, places, datatype) =
            (self.1.first(blocks)?, self.2.first(blocks)?, mpi.datatype(self.3)?);
        Blocks::sparse(blocks, |block| match counts.at(block).item().checked()? {
            0 => Ok(None),
            count => self
                .0
                .elements(places.at(block).get().wrapping_mul(datatype.extent), count, &datatype)
                .map(Some),
        })
    }
}

impl<D: Element<Value = i64>> Cut for Mixed<D> {
    fn buffer(self) -> Choice {
        self.0
    }

    fn cut(self, mpi: &Mpi, blocks: usize) -> Result<Blocks> {
        let (counts, places, types) = (self.1.first(blocks)?, self.2.first(blocks)?, self.3.first(blocks)?);
        Blocks::sparse(blocks, |block| match counts.at(block).item().checked()? {
            // Programs often leave the type of an empty block null.
            0 => Ok(None),
            count => self
                .0
                .elements(places.at(block).get(), count, &mpi.datatype(types.at(block).item())?)
                .map(Some),
        })
    }
}
