//! File views. A view turns the file into a stream of the bytes that this rank can see, and every
//! file pointer is a position in that stream.
#![forbid(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use super::Representation;
use crate::datatype::{Datatype, Primitive, Progression, Run, Series};
use crate::{Result, ensure, error};

pub struct View {
    pub displacement: u64,
    pub etype: Rc<Datatype>,
    pub filetype: Rc<Datatype>,
    pub representation: Representation,
    /// The filetype as it lies in the file.
    tile: Rc<Datatype>,
    /// The bytes of the stream in one etype; at least 1.
    unit: u64,
}

impl Default for View {
    fn default() -> Self {
        let byte = Datatype::primitive(Primitive::Byte);
        Self::new(byte.clone(), byte, Representation::Native).expect("bytes make a view")
    }
}

impl View {
    /// A view at the start of the file.
    pub fn new(etype: Rc<Datatype>, filetype: Rc<Datatype>, representation: Representation) -> Result<Self> {
        let (tile, unit) = (representation.in_file(&filetype)?, representation.in_file(&etype)?.size());
        let size = tile.size();
        ensure!(
            size.is_multiple_of(unit),
            Arg,
            "filetype has {size} bytes, which is no multiple of etype's {unit}"
        );
        Ok(Self { displacement: 0, etype, filetype, representation, tile, unit: unit.max(1) })
    }

    /// Checks the standard's rules for displacements. Successive tiles may still overlap: programs often
    /// leave the extent of a filetype short, and use only the first tile.
    pub(super) fn check_displacements(&self, writable: bool) -> Result {
        for (name, datatype) in [("etype", &self.etype), ("filetype", &self.filetype)] {
            let (first, progression) = (datatype.true_lb, datatype.progression());
            ensure!(first >= 0, Io, "{name} has data at displacement {first}, but none may be negative");
            ensure!(progression != Progression::Backward, Io, "{name} has displacements that decrease");
            let overlaps = writable && progression == Progression::Overlapping;
            ensure!(
                !overlaps,
                Io,
                "{name} has blocks that overlap, which needs a file opened with MPI_MODE_RDONLY"
            );
        }
        Ok(())
    }

    /// The position of an offset in etypes.
    pub(super) fn position(&self, offset: i128) -> Result<u64> {
        ensure!(offset >= 0, Arg, "the offset in the view would be {offset}, but must not be negative");
        let position = i64::try_from(offset.saturating_mul(self.unit.into()));
        position
            .map(|position| position as u64)
            .map_err(|_| error!(Arg, "offset {offset} is beyond any file"))
    }

    /// The offset in etypes of a position.
    pub(super) fn offset(&self, position: u64) -> u64 {
        position.div_ceil(self.unit)
    }

    /// Checks that `len` bytes from `position` map to offsets that a file can have.
    pub(super) fn range(&self, position: u64, len: u64) -> Result<Range<u64>> {
        let (end, size) = (position.saturating_add(len), self.tile.size());
        if len > 0 && size > 0 {
            let last_tile = i128::from((end - 1) / size) * i128::from(self.tile.extent);
            let first = i128::from(self.displacement) + i128::from(self.tile.true_lb);
            let (low, high) =
                (first + last_tile.min(0), first + last_tile.max(0) + i128::from(self.tile.true_extent));
            let fits = low >= 0 && i64::try_from(high).is_ok() && self.tile.offset_of(end - 1).is_some();
            ensure!(
                fits,
                Arg,
                "{len} bytes at offset {} of the view lie outside any file",
                self.offset(position)
            );
        }
        Ok(position..end)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tile.size() == 0
    }

    /// The parts of the file that hold a checked range of the stream, in stream order.
    pub(super) fn extents(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> + '_ {
        self.tile.runs(range).map(|run| {
            let start = self.displacement.wrapping_add_signed(run.offset);
            start..start + run.len
        })
    }

    /// As [`Self::extents`], for those who need not visit each.
    pub(super) fn series(&self, range: Range<u64>) -> impl Iterator<Item = Series> + '_ {
        self.tile.runs(range).in_series().map(|series| {
            let offset = series.first.offset.wrapping_add_unsigned(self.displacement);
            Series { first: Run { offset, ..series.first }, ..series }
        })
    }

    /// The file offset of a position.
    pub(super) fn byte_offset(&self, position: u64) -> Result<u64> {
        Ok(self.extents(self.range(position, 1)?).next().map_or(self.displacement, |extent| extent.start))
    }

    /// The first position in `range` that lies at or after `offset` in the file, or else the range's
    /// end. The range must ascend through the file.
    pub(super) fn first_from(&self, offset: u64, range: Range<u64>) -> u64 {
        let Range { mut start, mut end } = range;
        while start < end {
            let middle = start + (end - start) / 2;
            if self.extents(middle..middle + 1).next().is_some_and(|byte| byte.start < offset) {
                start = middle + 1;
            } else {
                end = middle;
            }
        }
        start
    }

    /// The offset in etypes of the first etype that starts at or after the end of a file of `size` bytes.
    pub(super) fn end_offset(&self, size: u64) -> u64 {
        let seen = size.saturating_sub(self.displacement);
        let tiles =
            u64::try_from(self.tile.extent).ok().and_then(|extent| seen.checked_div(extent)).unwrap_or(0) + 1;
        self.offset(self.first_from(size, 0..tiles.saturating_mul(self.tile.size())))
    }
}
