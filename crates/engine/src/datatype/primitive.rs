//! The predefined datatypes: one table of their names and representations.

use super::Scalar;

/// What a predefined datatype holds, which decides its layout and the operations that it allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Composition {
    Integer(Scalar),
    Logical(Scalar),
    Real(Scalar),
    /// A real and an imaginary part.
    Complex(Scalar),
    /// Data that no reduction applies to.
    Opaque(Scalar),
    /// A value and an index, laid out as a C struct.
    Pair(Primitive, Primitive),
    /// `MPI_LB` or `MPI_UB`: a bound with no data.
    Marker,
}

macro_rules! primitives {
    ($($variant:ident: $name:literal, $form:expr, $external:literal;)*) => {
        /// A predefined datatype.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Primitive {
            $($variant,)*
        }

        impl Primitive {
            /// Every predefined datatype, indexed by `primitive as usize`.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant,)*];
            pub const COUNT: usize = [$($name,)*].len();

            /// The name in `mpi.h`.
            pub const fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            pub const fn composition(self) -> Composition {
                use {Composition::*, Scalar::*};
                match self {
                    $(Self::$variant => $form,)*
                }
            }

            /// Bytes that each of its scalars takes in `external32`; zero for pairs and markers.
            pub(super) const fn external_scalar_size(self) -> usize {
                [$($external,)*][self as usize]
            }
        }
    };
}

primitives! {
    Aint: "MPI_AINT", Integer(Scalar::LONG), 8;
    Count: "MPI_COUNT", Integer(I64), 8;
    Offset: "MPI_OFFSET", Integer(I64), 8;
    Packed: "MPI_PACKED", Opaque(U8), 1;
    Byte: "MPI_BYTE", Integer(U8), 1;
    Char: "MPI_CHAR", Integer(Scalar::CHAR), 1;
    SignedChar: "MPI_SIGNED_CHAR", Integer(I8), 1;
    UnsignedChar: "MPI_UNSIGNED_CHAR", Integer(U8), 1;
    Wchar: "MPI_WCHAR", Opaque(U32), 2;
    Short: "MPI_SHORT", Integer(I16), 2;
    Int: "MPI_INT", Integer(I32), 4;
    Long: "MPI_LONG", Integer(Scalar::LONG), 4;
    LongLong: "MPI_LONG_LONG", Integer(I64), 8;
    UnsignedShort: "MPI_UNSIGNED_SHORT", Integer(U16), 2;
    Unsigned: "MPI_UNSIGNED", Integer(U32), 4;
    UnsignedLong: "MPI_UNSIGNED_LONG", Integer(Scalar::UNSIGNED_LONG), 4;
    UnsignedLongLong: "MPI_UNSIGNED_LONG_LONG", Integer(U64), 8;
    Int8: "MPI_INT8_T", Integer(I8), 1;
    Int16: "MPI_INT16_T", Integer(I16), 2;
    Int32: "MPI_INT32_T", Integer(I32), 4;
    Int64: "MPI_INT64_T", Integer(I64), 8;
    Uint8: "MPI_UINT8_T", Integer(U8), 1;
    Uint16: "MPI_UINT16_T", Integer(U16), 2;
    Uint32: "MPI_UINT32_T", Integer(U32), 4;
    Uint64: "MPI_UINT64_T", Integer(U64), 8;
    Float: "MPI_FLOAT", Real(F32), 4;
    Double: "MPI_DOUBLE", Real(F64), 8;
    LongDouble: "MPI_LONG_DOUBLE", Real(LongDouble), 16;
    CBool: "MPI_C_BOOL", Logical(I8), 1;
    CFloatComplex: "MPI_C_COMPLEX", Complex(F32), 4;
    CDoubleComplex: "MPI_C_DOUBLE_COMPLEX", Complex(F64), 8;
    CLongDoubleComplex: "MPI_C_LONG_DOUBLE_COMPLEX", Complex(LongDouble), 16;
    CxxBool: "MPI_CXX_BOOL", Logical(I8), 1;
    CxxFloatComplex: "MPI_CXX_FLOAT_COMPLEX", Complex(F32), 4;
    CxxDoubleComplex: "MPI_CXX_DOUBLE_COMPLEX", Complex(F64), 8;
    CxxLongDoubleComplex: "MPI_CXX_LONG_DOUBLE_COMPLEX", Complex(LongDouble), 16;
    Character: "MPI_CHARACTER", Integer(U8), 1;
    Logical: "MPI_LOGICAL", Logical(I32), 4;
    Integer: "MPI_INTEGER", Integer(I32), 4;
    Real: "MPI_REAL", Real(F32), 4;
    DoublePrecision: "MPI_DOUBLE_PRECISION", Real(F64), 8;
    Complex: "MPI_COMPLEX", Complex(F32), 4;
    DoubleComplex: "MPI_DOUBLE_COMPLEX", Complex(F64), 8;
    Logical1: "MPI_LOGICAL1", Logical(I8), 1;
    Logical2: "MPI_LOGICAL2", Logical(I16), 2;
    Logical4: "MPI_LOGICAL4", Logical(I32), 4;
    Logical8: "MPI_LOGICAL8", Logical(I64), 8;
    Logical16: "MPI_LOGICAL16", Logical(I128), 16;
    Integer1: "MPI_INTEGER1", Integer(I8), 1;
    Integer2: "MPI_INTEGER2", Integer(I16), 2;
    Integer4: "MPI_INTEGER4", Integer(I32), 4;
    Integer8: "MPI_INTEGER8", Integer(I64), 8;
    Integer16: "MPI_INTEGER16", Integer(I128), 16;
    Real2: "MPI_REAL2", Real(F16), 2;
    Real4: "MPI_REAL4", Real(F32), 4;
    Real8: "MPI_REAL8", Real(F64), 8;
    Real16: "MPI_REAL16", Real(Quad), 16;
    Complex4: "MPI_COMPLEX4", Complex(F16), 2;
    Complex8: "MPI_COMPLEX8", Complex(F32), 4;
    Complex16: "MPI_COMPLEX16", Complex(F64), 8;
    Complex32: "MPI_COMPLEX32", Complex(Quad), 16;
    FloatInt: "MPI_FLOAT_INT", Pair(Self::Float, Self::Int), 0;
    DoubleInt: "MPI_DOUBLE_INT", Pair(Self::Double, Self::Int), 0;
    LongInt: "MPI_LONG_INT", Pair(Self::Long, Self::Int), 0;
    TwoInt: "MPI_2INT", Pair(Self::Int, Self::Int), 0;
    ShortInt: "MPI_SHORT_INT", Pair(Self::Short, Self::Int), 0;
    LongDoubleInt: "MPI_LONG_DOUBLE_INT", Pair(Self::LongDouble, Self::Int), 0;
    TwoReal: "MPI_2REAL", Pair(Self::Real, Self::Real), 0;
    TwoDoublePrecision: "MPI_2DOUBLE_PRECISION", Pair(Self::DoublePrecision, Self::DoublePrecision), 0;
    TwoInteger: "MPI_2INTEGER", Pair(Self::Integer, Self::Integer), 0;
    Lb: "MPI_LB", Marker, 0;
    Ub: "MPI_UB", Marker, 0;
    Float16: "MPIX_C_FLOAT16", Real(F16), 2;
}

impl Primitive {
    /// Bytes of data, without padding.
    pub const fn size(self) -> usize {
        match (self.composition(), self.scalar()) {
            (Composition::Complex(part), _) => 2 * part.size(),
            (Composition::Pair(value, index), _) => value.size() + index.size(),
            (_, Some(scalar)) => scalar.size(),
            (_, None) => 0,
        }
    }

    /// The size, if it has data and an array of it has no gaps. One load from a table.
    #[inline(always)]
    pub fn gapless_size(self) -> Option<usize> {
        static SIZES: [u8; Primitive::COUNT] = {
            let (mut sizes, mut index) = ([0; Primitive::COUNT], 0);
            while index < Primitive::COUNT {
                let primitive = Primitive::ALL[index];
                sizes[index] =
                    if primitive.extent() == primitive.size() { primitive.size() as u8 } else { 0 };
                index += 1;
            }
            sizes
        };
        Some(SIZES[self as usize].into()).filter(|&size| size > 0)
    }

    /// The format of its first number; `None` for markers.
    pub const fn scalar(self) -> Option<Scalar> {
        match self.composition() {
            Composition::Integer(s)
            | Composition::Logical(s)
            | Composition::Real(s)
            | Composition::Complex(s)
            | Composition::Opaque(s) => Some(s),
            Composition::Pair(value, _) => value.scalar(),
            Composition::Marker => None,
        }
    }

    pub const fn alignment(self) -> usize {
        match (self.composition(), self.scalar()) {
            (Composition::Pair(value, index), _) if index.alignment() > value.alignment() => {
                index.alignment()
            }
            (_, Some(scalar)) => scalar.alignment(),
            (_, None) => 1,
        }
    }

    /// The distance between elements of an array: the size, and a pair's padding.
    pub const fn extent(self) -> usize {
        match self.composition() {
            Composition::Pair(_, index) => {
                (self.index_offset() + index.size()).next_multiple_of(self.alignment())
            }
            _ => self.size(),
        }
    }

    /// Where a pair's index starts; zero for other types.
    pub const fn index_offset(self) -> usize {
        match self.composition() {
            Composition::Pair(value, index) => value.size().next_multiple_of(index.alignment()),
            _ => 0,
        }
    }
}
