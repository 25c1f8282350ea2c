//! The loops of the predefined operations, each compiled for every level of vector instructions.

use super::half::Half;
use crate::sys::Address;
use std::mem::MaybeUninit;

/// `(left, right, result, count)`: `result[i] = left[i] op right[i]`, at any alignment. `result`
/// either is an operand or does not overlap it.
pub(super) type Kernel = unsafe extern "C" fn(Address, Address, Address, usize);

pub(super) trait Operation<T> {
    fn of(left: T, right: T) -> T;
}

pub(super) trait Number: Copy + PartialOrd {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

pub(super) trait Real: Number {
    fn minus(self, other: Self) -> Self;
}

macro_rules! operations {
    ($($name:ident)*) => { $(pub(super) struct $name;)* };
}

operations!(Sum Prod Min Max Band Bor Bxor Land Lor Lxor);

macro_rules! define {
    ($(impl$(<$parameter:ident: $bound:ident>)? $name:ident for $type:ty = |$a:pat_param, $b:pat_param| $result:expr;)*) => {$(
        impl$(<$parameter: $bound>)? Operation<$type> for $name {
            #[inline(always)]
            fn of($a: $type, $b: $type) -> $type {
                $result
            }
        }
    )*};
}

define! {
    impl<T: Number> Sum for T = |a, b| a.plus(b);
    impl<T: Number> Prod for T = |a, b| a.times(b);
    impl<T: PartialOrd> Min for T = |a, b| if a < b { a } else { b };
    impl<T: PartialOrd> Max for T = |a, b| if a > b { a } else { b };
    impl<T: Real> Sum for [T; 2] = |[a, b], [c, d]| [a.plus(c), b.plus(d)];
    impl<T: Real> Prod for [T; 2] = |[a, b], [c, d]| [a.times(c).minus(b.times(d)), a.times(d).plus(b.times(c))];
}

/// Signed integers use these too: only comparisons depend on the sign. True is 1, as in C and gfortran.
macro_rules! unsigned {
    ($($type:ty)*) => {$(
        impl Number for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
        }

        define! {
            impl Band for $type = |a, b| a & b;
            impl Bor for $type = |a, b| a | b;
            impl Bxor for $type = |a, b| a ^ b;
            impl Land for $type = |a, b| ((a != 0) & (b != 0)).into();
            impl Lor for $type = |a, b| ((a | b) != 0).into();
            impl Lxor for $type = |a, b| ((a != 0) ^ (b != 0)).into();
        }
    )*};
}

unsigned!(u8 u16 u32 u64 u128);

/// Of two NaNs the hardware returns the first, but the compiler may swap the operands of `+` and `*`,
/// differently in each loop. So the left one is chosen explicitly.
macro_rules! real {
    ($($type:ty, computed in $wide:ty;)*) => {$(
        impl Number for $type {
            real!(@method plus, +, $wide);
            real!(@method times, *, $wide);
        }

        impl Real for $type {
            real!(@method minus, -, $wide);
        }
    )*};
    (@method $name:ident, $operator:tt, $wide:ty) => {
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            let left = <$wide>::from(self);
            let result = Self::from(left $operator <$wide>::from(other));
            if left.is_nan() { self } else { result }
        }
    };
}

real! {
    Half, computed in f32;
    f32, computed in f32;
    f64, computed in f64;
}

/// Bytes computed before any is stored: two of the widest vectors. The compiler vectorises such a
/// batch without asking whether the result overlaps an operand, which it usually does.
const BATCH: usize = 128;

#[inline(always)]
unsafe fn elementwise<T: Copy, O: Operation<T>>(
    left: Address,
    right: Address,
    result: Address,
    count: usize,
) {
    let (left, right, result) = (left.pointer::<T>(), right.pointer::<T>(), result.pointer::<T>());
    let lanes = BATCH / size_of::<T>();
    // SAFETY: every index is below `count`, and a batch has room for `lanes` elements.
    unsafe {
        let compute = |i: usize| O::of(left.add(i).read_unaligned(), right.add(i).read_unaligned());
        if count == 1 {
            return result.write_unaligned(compute(0));
        }
        let mut done = 0;
        while count - done >= lanes {
            let mut batch = MaybeUninit::<[u8; BATCH]>::uninit();
            for lane in 0..lanes {
                batch.as_mut_ptr().cast::<T>().add(lane).write_unaligned(compute(done + lane));
            }
            result.add(done).cast::<MaybeUninit<[u8; BATCH]>>().write(batch);
            done += lanes;
        }
        for i in done..count {
            result.add(i).write_unaligned(compute(i));
        }
    }
}

macro_rules! compiled_for {
    ($($(#[$attribute:meta])* $name:ident;)*) => {$(
        $(#[$attribute])*
        unsafe extern "C" fn $name<T: Copy, O: Operation<T>>(left: Address, right: Address, result: Address, count: usize) {
            // SAFETY: the same contract.
            unsafe { elementwise::<T, O>(left, right, result, count) }
        }
    )*};
}

compiled_for! {
    baseline;
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    #[target_feature(enable = "avx2")]
    avx2;
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
    avx512;
}

/// The fastest loop for `O` on `T` that this processor can run.
pub(super) fn best<T: Copy, O: Operation<T>>() -> Kernel {
    // No vector unit helps with 128-bit integers, and they are rare.
    if const { size_of::<T>() == 16 && align_of::<T>() > 8 } {
        return baseline::<T, O>;
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
    {
        return avx512::<T, O>;
    }
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if is_x86_feature_detected!("avx2") {
        return avx2::<T, O>;
    }
    baseline::<T, O>
}

#[repr(C)]
struct Pair<V, I> {
    value: V,
    index: I,
}

/// `MPI_MAXLOC` or `MPI_MINLOC`. It reads and writes members only, never padding.
pub(super) unsafe extern "C" fn locate<V: Copy + PartialOrd, I: Copy + PartialOrd, const MAX: bool>(
    left: Address,
    right: Address,
    result: Address,
    count: usize,
) {
    for i in 0..count {
        let members = |base: Address| {
            let pair = base.plus(i * size_of::<Pair<V, I>>());
            (pair.pointer::<V>(), pair.plus(std::mem::offset_of!(Pair<V, I>, index)).pointer::<I>())
        };
        // SAFETY: all three arrays hold `count` pairs.
        unsafe {
            let [a, b] = [left, right]
                .map(members)
                .map(|(value, index)| (value.read_unaligned(), index.read_unaligned()));
            let better = if MAX { a.0 > b.0 } else { a.0 < b.0 };
            let winner = if better || (a.0 == b.0 && a.1 < b.1) { a } else { b };
            let (value, index) = members(result);
            value.write_unaligned(winner.0);
            index.write_unaligned(winner.1);
        }
    }
}
