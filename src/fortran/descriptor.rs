//! gfortran's array descriptor (version 8 and later), in which `mpi_f08` passes every buffer.

use std::ffi::c_void;

#[repr(C)]
pub struct Header {
    base: *mut c_void,
    offset: isize,
    element_bytes: usize,
    version: i32,
    rank: u8,
    element_type: i8,
    attribute: i16,
}

/// What follows the header if the rank is not zero.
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

#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    header: &'a Header,
    span: isize,
    bounds: &'a [Bounds],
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
    /// `header` starts a descriptor that outlives the result.
    #[inline]
    pub unsafe fn new(header: *const Header) -> Self {
        // SAFETY: the caller's promise; a descriptor has as many bounds as its rank says.
        unsafe {
            let rank = usize::from((*header).rank);
            if rank == 0 {
                return Self { header: &*header, span: 0, bounds: &[] };
            }
            let shape = header.add(1).cast::<Shape>();
            let bounds = std::slice::from_raw_parts((&raw const (*shape).dimensions).cast(), rank);
            Self { header: &*header, span: (*shape).span, bounds }
        }
    }

    /// The address of the first element.
    #[inline]
    pub fn base(self) -> *mut c_void {
        self.header.base
    }

    pub fn element_bytes(self) -> usize {
        self.header.element_bytes
    }

    /// `None` if the elements are adjacent and in order, or there are none, or the size is assumed.
    #[inline]
    pub fn strided(self) -> Option<Strided> {
        let mut run = self.element_bytes() as i64;
        if run == 0 || self.bounds.iter().any(|bounds| bounds.upper < bounds.lower) {
            return None;
        }
        let unit = if self.span == 0 { run } else { self.span as i64 };
        let mut dimensions = Vec::new();
        for bounds in self.bounds.iter().filter(|bounds| bounds.upper > bounds.lower) {
            let (count, stride) = ((bounds.upper - bounds.lower) as i64 + 1, bounds.stride as i64 * unit);
            if dimensions.is_empty() && stride == run {
                run *= count;
            } else {
                dimensions.push(Dimension { count, stride });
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
