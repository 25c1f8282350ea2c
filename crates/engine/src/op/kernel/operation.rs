//! What each predefined operation does to one element.

use super::half::Half;
use std::hint::select_unpredictable as select;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Complex<T>(pub T, pub T);

/// A value and its index.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<V, I>(pub V, pub I);

pub trait Operation<T> {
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
    ($($name:ident)*) => { $(pub struct $name;)* };
}

operations!(Sum Prod Min Max Band Bor Bxor Land Lor Lxor Minloc Maxloc);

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
    impl<T: Real> Sum for Complex<T> = |Complex(a, b), Complex(c, d)| Complex(a.plus(c), b.plus(d));
    impl<T: Real> Prod for Complex<T> = |Complex(a, b), Complex(c, d)| {
        Complex(a.times(c).minus(b.times(d)), a.times(d).plus(b.times(c)))
    };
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
            select(left.is_nan(), self, result)
        }
    };
}

real! {
    Half, computed in f32;
    f32, computed in f32;
    f64, computed in f64;
}

/// `MPI_MINLOC` or `MPI_MAXLOC`.
pub(super) trait Location {
    fn is_better<V: PartialOrd>(left: V, right: V) -> bool;

    #[inline(always)]
    fn left_wins<V: Copy + PartialOrd, I: PartialOrd>(left: Pair<V, I>, right: Pair<V, I>) -> bool {
        Self::is_better(left.0, right.0) | ((left.0 == right.0) & (left.1 < right.1))
    }
}

macro_rules! location {
    ($($name:ident $better:tt,)*) => {$(
        impl Location for $name {
            #[inline(always)]
            fn is_better<V: PartialOrd>(left: V, right: V) -> bool {
                left $better right
            }
        }

        impl<V: Copy + PartialOrd, I: Copy + PartialOrd> Operation<Pair<V, I>> for $name {
            #[inline(always)]
            fn of(left: Pair<V, I>, right: Pair<V, I>) -> Pair<V, I> {
                if Self::left_wins(left, right) { left } else { right }
            }
        }
    )*};
}

location!(Minloc <, Maxloc >,);
