//! The standard's type map without its types: a layout, its bounds, and how both are combined.
//!
//! Every size and bound of a `TypeMap` fits an `i64`; an operation that would break that fails.

use super::layout::Layout;
use super::{Composition, Primitive};
use crate::{Result, error};

pub(super) fn fits<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| error!(Count, "the datatype's size or extent does not fit in 63 bits"))
}

/// The lowest and highest offset of some entries; `None` if there are none.
#[derive(Clone, Copy, Debug, Default)]
struct Hull(Option<(i64, i64)>);

impl Hull {
    fn at(offset: i64) -> Self {
        Self(Some((offset, offset)))
    }

    fn union(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Some(a), Some(b)) => Self(Some((a.0.min(b.0), a.1.max(b.1)))),
            (a, b) => Self(a.or(b)),
        }
    }

    fn shifted(self, by: i64) -> Result<Self> {
        let Some((low, high)) = self.0 else { return Ok(self) };
        Ok(Self(Some(fits(low.checked_add(by).zip(high.checked_add(by)))?)))
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Bounds {
    data: Hull,
    /// The data with the padding of the types that it came from.
    padded: Hull,
    lower_markers: Hull,
    upper_markers: Hull,
    /// The strictest alignment of the data; zero if there is none.
    alignment: i64,
}

impl Bounds {
    fn union(self, other: Self) -> Self {
        Self {
            data: self.data.union(other.data),
            padded: self.padded.union(other.padded),
            lower_markers: self.lower_markers.union(other.lower_markers),
            upper_markers: self.upper_markers.union(other.upper_markers),
            alignment: self.alignment.max(other.alignment),
        }
    }

    fn shifted(self, by: i64) -> Result<Self> {
        Ok(Self {
            data: self.data.shifted(by)?,
            padded: self.padded.shifted(by)?,
            lower_markers: self.lower_markers.shifted(by)?,
            upper_markers: self.upper_markers.shifted(by)?,
            ..self
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct TypeMap {
    pub layout: Layout,
    bounds: Bounds,
}

impl TypeMap {
    pub fn primitive(primitive: Primitive) -> Self {
        let size = primitive.size() as u64;
        let (layout, end) = match primitive.composition() {
            Composition::Marker => {
                let mut map = Self::default();
                let Bounds { lower_markers, upper_markers, .. } = &mut map.bounds;
                *(if primitive == Primitive::Lb { lower_markers } else { upper_markers }) = Hull::at(0);
                return map;
            }
            Composition::Pair(value, index) => {
                let index = Layout::run(primitive.index_offset() as i64, index.size() as u64);
                let end = index.offset + index.size as i64;
                (Layout::sequence(vec![Layout::run(0, value.size() as u64), index]), end)
            }
            _ => (Layout::run(0, size), size as i64),
        };
        let (data, alignment) = (Hull(Some((0, end))), primitive.alignment() as i64);
        Self { layout, bounds: Bounds { data, padded: data, alignment, ..Bounds::default() } }
    }

    pub fn shifted(&self, by: i64) -> Result<Self> {
        Ok(Self { bounds: self.bounds.shifted(by)?, layout: self.layout.shifted(by) })
    }

    /// `count` copies, `stride` bytes apart; none at all, markers included, if `count` is zero.
    pub fn repeated(&self, count: i64, stride: i64) -> Result<Self> {
        if count == 0 {
            return Ok(Self::default());
        }
        fits(count.checked_mul(self.layout.size as i64))?;
        let last = self.bounds.shifted(fits((count - 1).checked_mul(stride))?)?;
        Ok(Self { bounds: self.bounds.union(last), layout: self.layout.repeated(count as u64, stride) })
    }

    pub fn sequence(parts: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        let (mut layouts, mut bounds, mut size) = (Vec::new(), Bounds::default(), 0i64);
        for part in parts {
            let part = part?;
            size = fits(size.checked_add(part.layout.size as i64))?;
            bounds = bounds.union(part.bounds);
            layouts.push(part.layout);
        }
        Ok(Self { layout: Layout::sequence(layouts), bounds })
    }

    /// Replaces all markers with one at each of the new bounds.
    pub fn resized(&self, lb: i64, extent: i64) -> Result<Self> {
        let (lower_markers, upper_markers) = (Hull::at(lb), Hull::at(fits(lb.checked_add(extent))?));
        Ok(Self {
            layout: self.layout.clone(),
            bounds: Bounds { lower_markers, upper_markers, ..self.bounds },
        })
    }

    /// Markers override the data. Without an upper one, the extent is padded to the alignment.
    pub fn lb_and_extent(&self) -> Result<(i64, i64)> {
        let Bounds { padded, lower_markers, upper_markers, alignment, .. } = self.bounds;
        let entries = padded.union(lower_markers).union(upper_markers).0.unwrap_or_default();
        let lb = lower_markers.0.unwrap_or(entries).0;
        let extent = fits(upper_markers.0.unwrap_or(entries).1.checked_sub(lb))?;
        let padding = if upper_markers.0.is_some() { 0 } else { (-extent).rem_euclid(alignment.max(1)) };
        let extent = fits(extent.checked_add(padding))?;
        fits(lb.checked_add(extent))?;
        Ok((lb, extent))
    }

    /// Makes the padding count towards the extent of types built on this one. The standard's formulas would
    /// forget it, but MPICH and Open MPI do not, and NumPy needs room for whole elements.
    pub fn keeping_padding(mut self) -> Result<Self> {
        let (lb, extent) = self.lb_and_extent()?;
        if self.bounds.upper_markers.0.is_none() && self.bounds.data.0.is_some() {
            self.bounds.padded = self.bounds.padded.union(Hull::at(lb + extent));
        }
        Ok(self)
    }

    pub fn true_lb_and_extent(&self) -> Result<(i64, i64)> {
        let (low, high) = self.bounds.data.0.unwrap_or_default();
        Ok((low, fits(high.checked_sub(low))?))
    }
}
