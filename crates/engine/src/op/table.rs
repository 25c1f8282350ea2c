//! Which kernel serves which operation on which predefined type.
//!
//! Beyond the standard's pairs, every integer type takes every integer operation (so `MPI_CHAR` adds,
//! and `MPI_INTEGER` takes `MPI_LAND`), as programs written for other MPIs expect.

use super::Builtin;
use super::kernel::{self, Complex, Half, Kernel, Kernels, Maxloc, Minloc, Pair, best, padded};
use crate::datatype::{Composition, Primitive, Scalar};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use once_cell::sync::OnceCell;

/// The kernels of one type in `extended.c`; all null if the compiler lacks the type.
#[repr(C)]
struct Extended {
    sum: Option<Kernel>,
    prod: Option<Kernel>,
    min: Option<Kernel>,
    max: Option<Kernel>,
    complex_sum: Option<Kernel>,
    complex_prod: Option<Kernel>,
    minloc: Option<Kernel>,
    maxloc: Option<Kernel>,
}

// SAFETY: `extended.c` defines both as constants of this layout.
unsafe extern "C" {
    safe static fastbox_long_double_kernels: Extended;
    safe static fastbox_quad_kernels: Extended;
}

static BYTES_ARE_NUMBERS: AtomicBool = AtomicBool::new(false);

/// Lets `MPI_BYTE` take every integer operation, not just the bitwise ones. Call it before any reduction.
pub fn treat_bytes_as_numbers() {
    BYTES_ARE_NUMBERS.store(true, Relaxed);
}

/// Filled a row at a time: the whole table is too large to build on a small stack.
static KERNELS: [OnceCell<[Option<Kernel>; Builtin::COUNT]>; Primitive::COUNT] =
    [const { OnceCell::new() }; _];

#[inline]
pub(super) fn kernel(op: Builtin, primitive: Primitive) -> Option<Kernel> {
    KERNELS[primitive as usize].get_or_init(|| Builtin::ALL.map(|op| choose(op, primitive)))[op as usize]
}

fn choose(op: Builtin, primitive: Primitive) -> Option<Kernel> {
    let form = primitive.composition();
    let only_bits = primitive == Primitive::Byte && !BYTES_ARE_NUMBERS.load(Relaxed);
    match (form, primitive.scalar()?) {
        (Composition::Opaque(_), _) => None,
        _ if only_bits && !matches!(op, Builtin::Band | Builtin::Bor | Builtin::Bxor) => None,
        (Composition::Logical(_), _) if !matches!(op, Builtin::Land | Builtin::Lor | Builtin::Lxor) => None,
        (_, Scalar::LongDouble) => extended(op, form, &fastbox_long_double_kernels),
        (_, Scalar::Quad) => extended(op, form, &fastbox_quad_kernels),
        (Composition::Pair(_, index), value) => match (value, index.scalar()?) {
            (Scalar::F32, Scalar::F32) => pair::<f32, f32>(op),
            (Scalar::F64, Scalar::F64) => pair::<f64, f64>(op),
            (Scalar::F32, _) => pair::<f32, i32>(op),
            (Scalar::F64, _) => padded_pair::<f64, i32>(op),
            (Scalar::I16, _) => padded_pair::<i16, i32>(op),
            (Scalar::I32, _) => pair::<i32, i32>(op),
            (Scalar::I64, _) => padded_pair::<i64, i32>(op),
            _ => None,
        },
        (_, Scalar::F16) => floating::<Half>(op, form),
        (_, Scalar::F32) => floating::<f32>(op, form),
        (_, Scalar::F64) => floating::<f64>(op, form),
        (_, Scalar::I8) => integer::<i8, u8>(op),
        (_, Scalar::I16) => integer::<i16, u16>(op),
        (_, Scalar::I32) => integer::<i32, u32>(op),
        (_, Scalar::I64) => integer::<i64, u64>(op),
        (_, Scalar::I128) => integer::<i128, u128>(op),
        (_, Scalar::U8) => integer::<u8, u8>(op),
        (_, Scalar::U16) => integer::<u16, u16>(op),
        (_, Scalar::U32) => integer::<u32, u32>(op),
        (_, Scalar::U64) => integer::<u64, u64>(op),
    }
}

/// Compares as `T`, and computes as `U`, which has the same size.
fn number<T, U>(op: Builtin) -> Option<Kernel>
where
    kernel::Sum: Kernels<U>,
    kernel::Prod: Kernels<U>,
    kernel::Min: Kernels<T>,
    kernel::Max: Kernels<T>,
{
    match op {
        Builtin::Sum => best::<U, kernel::Sum>(),
        Builtin::Prod => best::<U, kernel::Prod>(),
        Builtin::Min => best::<T, kernel::Min>(),
        Builtin::Max => best::<T, kernel::Max>(),
        _ => None,
    }
}

fn integer<T, U>(op: Builtin) -> Option<Kernel>
where
    kernel::Sum: Kernels<U>,
    kernel::Prod: Kernels<U>,
    kernel::Min: Kernels<T>,
    kernel::Max: Kernels<T>,
    kernel::Band: Kernels<U>,
    kernel::Bor: Kernels<U>,
    kernel::Bxor: Kernels<U>,
    kernel::Land: Kernels<U>,
    kernel::Lor: Kernels<U>,
    kernel::Lxor: Kernels<U>,
{
    match op {
        Builtin::Band => best::<U, kernel::Band>(),
        Builtin::Bor => best::<U, kernel::Bor>(),
        Builtin::Bxor => best::<U, kernel::Bxor>(),
        Builtin::Land => best::<U, kernel::Land>(),
        Builtin::Lor => best::<U, kernel::Lor>(),
        Builtin::Lxor => best::<U, kernel::Lxor>(),
        _ => number::<T, U>(op),
    }
}

fn floating<T>(op: Builtin, form: Composition) -> Option<Kernel>
where
    kernel::Sum: Kernels<T> + Kernels<Complex<T>>,
    kernel::Prod: Kernels<T> + Kernels<Complex<T>>,
    kernel::Min: Kernels<T>,
    kernel::Max: Kernels<T>,
{
    match (form, op) {
        (Composition::Complex(_), Builtin::Sum) => best::<Complex<T>, kernel::Sum>(),
        (Composition::Complex(_), Builtin::Prod) => best::<Complex<T>, kernel::Prod>(),
        (Composition::Complex(_), _) => None,
        _ => number::<T, T>(op),
    }
}

fn pair<V, I>(op: Builtin) -> Option<Kernel>
where
    Minloc: Kernels<Pair<V, I>>,
    Maxloc: Kernels<Pair<V, I>>,
{
    match op {
        Builtin::Minloc => best::<Pair<V, I>, Minloc>(),
        Builtin::Maxloc => best::<Pair<V, I>, Maxloc>(),
        _ => None,
    }
}

fn padded_pair<V: Copy + PartialOrd, I: Copy + PartialOrd>(op: Builtin) -> Option<Kernel> {
    match op {
        Builtin::Minloc => Some(padded::<V, I, Minloc>),
        Builtin::Maxloc => Some(padded::<V, I, Maxloc>),
        _ => None,
    }
}

fn extended(op: Builtin, form: Composition, kernels: &Extended) -> Option<Kernel> {
    match (form, op) {
        (Composition::Real(_), Builtin::Sum) => kernels.sum,
        (Composition::Real(_), Builtin::Prod) => kernels.prod,
        (Composition::Real(_), Builtin::Min) => kernels.min,
        (Composition::Real(_), Builtin::Max) => kernels.max,
        (Composition::Complex(_), Builtin::Sum) => kernels.complex_sum,
        (Composition::Complex(_), Builtin::Prod) => kernels.complex_prod,
        (Composition::Pair(..), Builtin::Minloc) => kernels.minloc,
        (Composition::Pair(..), Builtin::Maxloc) => kernels.maxloc,
        _ => None,
    }
}
