//! The machine's number formats, of which predefined datatypes are made.

use std::ffi::c_long;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    /// C's `long double`.
    LongDouble,
    /// Fortran's `REAL*16`.
    Quad,
}

/// Size and alignment of C's `long double`. A test compares them with the C compiler's.
const LONG_DOUBLE: (usize, usize) = if cfg!(target_arch = "x86") {
    (12, 4)
} else if cfg!(target_arch = "s390x") {
    (16, 8)
} else if cfg!(target_pointer_width = "32") {
    (8, 8)
} else {
    (16, 16)
};

impl Scalar {
    pub const LONG: Self = if size_of::<c_long>() == 8 { Self::I64 } else { Self::I32 };
    pub const UNSIGNED_LONG: Self = if size_of::<c_long>() == 8 { Self::U64 } else { Self::U32 };
    pub const CHAR: Self = if std::ffi::c_char::MIN == 0 { Self::U8 } else { Self::I8 };

    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::I128 | Self::Quad => 16,
            Self::LongDouble => LONG_DOUBLE.0,
        }
    }

    /// The alignment as a member of a C struct.
    pub const fn alignment(self) -> usize {
        match self {
            Self::I64 | Self::U64 | Self::F64 => align_of::<u64>(),
            Self::I128 | Self::Quad if cfg!(target_arch = "s390x") => 8,
            Self::LongDouble => LONG_DOUBLE.1,
            _ => self.size(),
        }
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }
}
