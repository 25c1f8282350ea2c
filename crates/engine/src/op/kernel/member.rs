//! Operations on elements of two members, restated so that every lane of a vector does the same work.
//!
//! Compilers vectorise that reliably, but often not the form in which the two members differ.

use super::operation::*;
use std::hint::select_unpredictable as select;

/// What one lane knows of an operand: its own member, and the other one of the same element.
#[derive(Clone, Copy)]
pub struct Lane<M> {
    pub own: M,
    pub other: M,
}

impl<M: Copy> Lane<M> {
    #[inline(always)]
    fn in_order(self, second: bool) -> (M, M) {
        (select(second, self.other, self.own), select(second, self.own, self.other))
    }
}

pub trait ByMember<T>: Operation<T> {
    type Member: Copy;
    /// An integer of a member's size.
    type Flag: Copy + PartialEq + From<bool> + 'static;
    /// For each lane of a block, whether it holds a second member.
    const SECONDS: &[Self::Flag; 32];

    /// The first or the `second` member of what [`Operation::of`] gives.
    fn member(left: Lane<Self::Member>, right: Lane<Self::Member>, second: bool) -> Self::Member;
}

macro_rules! define {
    ($name:ident for $type:ty, $member:ty, $flag:ty = |$a:ident, $b:ident, $second:pat_param| $result:expr) => {
        impl ByMember<$type> for $name {
            type Member = $member;
            type Flag = $flag;
            const SECONDS: &[$flag; 32] = {
                const PAIRS: [[$flag; 2]; 16] = [[0, 1]; 16];
                PAIRS.as_flattened().first_chunk().unwrap()
            };

            #[inline(always)]
            fn member($a: Lane<$member>, $b: Lane<$member>, $second: bool) -> $member {
                $result
            }
        }
    };
}

#[inline(always)]
fn product<T: Real>(left: Lane<T>, right: Lane<T>, imaginary: bool) -> T {
    let (a, b) = left.in_order(imaginary);
    let (x, y) = (a.times(right.own), b.times(right.other));
    select(imaginary, x.plus(y), x.minus(y))
}

define!(Prod for Complex<super::Half>, super::Half, u16 = |a, b, second| product(a, b, second));
define!(Prod for Complex<f32>, f32, u32 = |a, b, second| product(a, b, second));
define!(Prod for Complex<f64>, f64, u64 = |a, b, second| product(a, b, second));

macro_rules! pairs {
    ($($type:ty, as $bits:ty, $value:path, $index:path;)*) => {$(
        pairs!(@one Minloc, $type, $bits, $value, $index);
        pairs!(@one Maxloc, $type, $bits, $value, $index);
    )*};
    (@one $name:ident, $type:ty, $bits:ty, $value:path, $index:path) => {
        define!($name for $type, $bits, $bits = |a, b, second| {
            let ((u, i), (v, j)) = (a.in_order(second), b.in_order(second));
            select(Self::left_wins(Pair($value(u), $index(i)), Pair($value(v), $index(j))), a.own, b.own)
        });
    };
}

pairs! {
    Pair<i32, i32>, as u32, u32::cast_signed, u32::cast_signed;
    Pair<f32, i32>, as u32, f32::from_bits, u32::cast_signed;
    Pair<f32, f32>, as u32, f32::from_bits, f32::from_bits;
    Pair<f64, f64>, as u64, f64::from_bits, f64::from_bits;
}

macro_rules! wide_integers {
    (bitwise: $($bitwise:ident)*; logical: $($logical:ident)*;) => {
        $(define!($bitwise for u128, u64, u64 = |a, b, _| Self::of(a.own, b.own));)*
        $(define!($logical for u128, u64, u64 = |a, b, second| {
            let low = second == cfg!(target_endian = "big");
            Self::of(a.own | a.other, b.own | b.other) & u64::from(low)
        });)*
    };
}

wide_integers! {
    bitwise: Band Bor Bxor;
    logical: Land Lor Lxor;
}
