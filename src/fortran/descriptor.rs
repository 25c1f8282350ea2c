//! The array descriptors in which `mpi_f08` passes every buffer: gfortran's (version 8 and later) and flang's.

use std::ffi::c_void;
use std::slice::from_raw_parts;

#[repr(C)]
struct Gfortran {
    base: *mut c_void,
    offset: isize,
    element_bytes: usize,
    version: i32,
    rank: u8,
    element_type: i8,
    attribute: i16,
}

/// What follows gfortran's descriptor if the rank is not zero.
#[repr(C)]
struct Shape {
    /// The unit of strides in bytes. It exceeds the element's size in a pointer to a component.
    span: isize,
    dimensions: [Bounds; 0],
}

#[repr(C)]
struct Bounds {
    stride: isize,
    lower: isize,
    upper: isize,
}

/// flang's `CFI_cdesc_t`.
#[repr(C)]
struct Flang {
    base: *mut c_void,
    element_bytes: usize,
    version: i32,
    rank: u8,
    element_type: i8,
    attributes: [u8; 2],
    dimensions: [Extent; 0],
}

#[repr(C)]
struct Extent {
    lower: isize,
    /// -1 for an assumed size.
    count: isize,
    stride_bytes: isize,
}

impl Flang {
    /// Its versions are dates. In gfortran's descriptor these fields would be an element of terabytes.
    #[inline]
    fn is_genuine(&self) -> bool {
        self.version >= 20_180_515 && self.element_type != 0
    }
}

#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    /// The address of the first element.
    pub base: *mut c_void,
    pub element_bytes: usize,
    dimensions: Dimensions<'a>,
}

#[derive(Clone, Copy)]
enum Dimensions<'a> {
    Gfortran { unit: i64, bounds: &'a [Bounds] },
    Flang(&'a [Extent]),
}

/// A repeat of all that the dimensions before it cover.
#[derive(Clone, Copy)]
pub struct Dimension {
    pub count: i64,
    pub stride: i64,
}

/// A section with gaps: runs of adjacent bytes, repeated along dimensions, the fastest first.
pub struct Strided {
    pub run: i64,
    pub dimensions: Vec<Dimension>,
}

impl Descriptor<'_> {
    /// # Safety
    /// `start` points to a descriptor that outlives the result.
    #[inline]
    pub unsafe fn new(start: *const c_void) -> Self {
        // SAFETY: the caller's promise. gfortran's descriptor is the longer, so either can be read as flang's,
        // and each has as many dimensions as its rank says.
        unsafe {
            let flang = start.cast::<Flang>();
            if (*flang).is_genuine() {
                let Flang { base, element_bytes, rank, .. } = *flang;
                let extents = from_raw_parts((&raw const (*flang).dimensions).cast(), rank.into());
                return Self { base, element_bytes, dimensions: Dimensions::Flang(extents) };
            }
            let gfortran = start.cast::<Gfortran>();
            let Gfortran { base, element_bytes, rank, .. } = *gfortran;
            let shape = gfortran.add(1).cast::<Shape>();
            let (span, bounds) = match rank {
                0 => (0, &[][..]),
                _ => ((*shape).span, from_raw_parts((&raw const (*shape).dimensions).cast(), rank.into())),
            };
            let unit = if span == 0 { element_bytes as i64 } else { span as i64 };
            Self { base, element_bytes, dimensions: Dimensions::Gfortran { unit, bounds } }
        }
    }

    /// `None` if the elements are adjacent and in order, or there are none, or the size is assumed.
    #[inline]
    pub fn strided(self) -> Option<Strided> {
        match self.dimensions {
            Dimensions::Gfortran { unit, bounds } => self.merge(bounds.iter().map(|bounds| Dimension {
                count: bounds.upper as i64 - bounds.lower as i64 + 1,
                stride: (bounds.stride as i64).wrapping_mul(unit),
            })),
            Dimensions::Flang(extents) => {
                self.merge(extents.iter().map(|extent| Dimension {
                    count: extent.count as i64,
                    stride: extent.stride_bytes as i64,
                }))
            }
        }
    }

    /// Joins the leading dimensions that have no gaps into one run.
    #[inline]
    fn merge(self, all: impl Iterator<Item = Dimension> + Clone) -> Option<Strided> {
        let mut run = self.element_bytes as i64;
        if run == 0 || all.clone().any(|dimension| dimension.count < 1) {
            return None;
        }
        let mut dimensions = Vec::new();
        for dimension in all.filter(|dimension| dimension.count > 1) {
            if dimensions.is_empty() && dimension.stride == run {
                run *= dimension.count;
            } else {
                dimensions.push(dimension);
            }
        }
        (!dimensions.is_empty()).then_some(Strided { run, dimensions })
    }
}

impl Strided {
    pub fn bytes(&self) -> i64 {
        self.dimensions.iter().fold(self.run, |bytes, dimension| bytes * dimension.count)
    }
}
