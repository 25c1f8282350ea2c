//! Checks every level that this processor can run, bit for bit, against arithmetic on one element at a time.

use super::*;
use std::any::type_name;
use std::hint::black_box;
use std::ops::{Add, Mul, Sub};

/// Long enough to be aligned first, and then to leave every remainder.
const LONGEST: usize = loops::ALIGN_FROM + 2 * loops::BLOCK;

/// A type for which any bits are valid, without padding.
trait Sample: Copy {
    /// Makes a value from random bits, often one that is special.
    fn sample(random: &mut impl FnMut() -> u64) -> Self;
}

macro_rules! samples {
    ($($type:ty, $bits:ty, $make:expr, $special:expr;)*) => {$(
        impl Sample for $type {
            fn sample(random: &mut impl FnMut() -> u64) -> Self {
                let any = (u128::from(random()) << 64 | u128::from(random())) as $bits;
                let sign = any & 1 << (<$bits>::BITS - 1);
                let specials: &[$bits] = &$special;
 let special = specials[random() as usize % specials.len()];
                $make(match random() % 8 {
                    0..3 => special | sign,
                    3 => 1 << (random() as u32 % <$bits>::BITS),
                    _ => any,
                })
            }
        }
    )*};
    (integers: $($type:ty)*) => { samples!($($type, $type, std::convert::identity, [0, 0, 1, !0];)*); };
}

samples!(integers: u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);
// Zero, the least subnormal, one, the greatest number, infinity, and signalling and quiet NaNs.
samples! {
    Half, u16, Half, [0, 1, 0x3c00, 0x7bff, 0x7c00, 0x7c01, 0x7e02];
    f32, u32, f32::from_bits, [0, 1, 0x7f << 23, (0xff << 23) - 1, 0xff << 23, 0xff << 23 | 1, 0x1ff << 22 | 2];
    f64, u64, f64::from_bits, [0, 1, 0x3ff << 52, (0x7ff << 52) - 1, 0x7ff << 52, 0x7ff << 52 | 1, 0xfff << 51 | 2];
}

impl<T: Sample> Sample for Complex<T> {
    fn sample(random: &mut impl FnMut() -> u64) -> Self {
        Self(T::sample(random), T::sample(random))
    }
}

impl<V: Sample, I: Sample> Sample for Pair<V, I> {
    fn sample(random: &mut impl FnMut() -> u64) -> Self {
        Self(V::sample(random), I::sample(random))
    }
}

fn bytes<T: Sample>(values: &[T]) -> &[u8] {
    // SAFETY: a `Sample` has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

#[derive(Clone, PartialEq)]
#[repr(align(64))]
struct Aligned([u8; LONGEST + 2 * loops::BLOCK]);

impl Aligned {
    fn with(at: usize, data: &[u8]) -> Self {
        let mut memory = Self([0xa5; _]);
        memory.0[at..][..data.len()].copy_from_slice(data);
        memory
    }
}

fn check<T: Sample, O: Kernels<T>>(plain: fn(T, T) -> T) {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut random = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state >> 32 ^ state
    };
    let size = size_of::<T>();
    let [left, right] = [(); 2].map(|()| (0..8192).map(|_| T::sample(&mut random)).collect::<Vec<_>>());
    let expected: Vec<T> = left.iter().zip(&right).map(|(&a, &b)| black_box(plain)(a, b)).collect();
    let every_length = (0..=LONGEST / size).flat_map(|count| [0, 16, count % 64].map(|at| (count, at)));
    let every_alignment = (0..64).flat_map(|at| [100, LONGEST].map(|len| (len / size, at)));
    for (count, at) in every_length.chain(every_alignment) {
        let (start, other) = (random() as usize % (left.len() - count), random() as usize % 64);
        let [left, right, expected] = [&left, &right, &expected].map(|all| bytes(&all[start..][..count]));
        let (a, b, expected) =
            (Aligned::with(other, left), Aligned::with(63 - at, right), Aligned::with(at, expected));
        for (level, kernel) in O::levels().enumerate() {
            for (place, before) in [("apart", &[][..]), ("left", left), ("right", right)] {
                let mut memory = Aligned::with(at, before);
                let result = memory.0[at..].as_mut_ptr();
                let left = if place == "left" { result } else { a.0[other..].as_ptr() };
                let right = if place == "right" { result } else { b.0[63 - at..].as_ptr() };
                // SAFETY: all three hold `count` elements.
                unsafe { kernel(left, right, result, count) };
                let name = type_name::<(O, T)>();
                assert!(memory == expected, "{name}, level {level}: {count} at offset {at}, result {place}");
            }
        }
    }
}

#[test]
fn integers_match_plain_arithmetic() {
    macro_rules! integers {
        ($($unsigned:ty: $($ordered:ty)*;)*) => {$(
            check::<$unsigned, Sum>(<$unsigned>::wrapping_add);
            check::<$unsigned, Prod>(<$unsigned>::wrapping_mul);
            $(check::<$ordered, Min>(Ord::min);)*
            $(check::<$ordered, Max>(Ord::max);)*
            check::<$unsigned, Band>(|a, b| a & b);
            check::<$unsigned, Bor>(|a, b| a | b);
            check::<$unsigned, Bxor>(|a, b| a ^ b);
            check::<$unsigned, Land>(|a, b| (a != 0 && b != 0).into());
            check::<$unsigned, Lor>(|a, b| (a != 0 || b != 0).into());
            check::<$unsigned, Lxor>(|a, b| ((a != 0) != (b != 0)).into());
        )*};
    }
    integers!(u8: u8 i8; u16: u16 i16; u32: u32 i32; u64: u64 i64; u128: i128;);
}

#[test]
fn floats_match_plain_arithmetic_and_keep_a_left_nan() {
    macro_rules! floats {
        ($($type:ty, in $wide:ty;)*) => {$({
            fn apply(a: $type, op: fn($wide, $wide) -> $wide, b: $type) -> $type {
                let wide = <$wide>::from(a);
                if wide.is_nan() { a } else { <$type>::from(black_box(op)(wide, <$wide>::from(b))) }
            }
            check::<$type, Sum>(|a, b| apply(a, Add::add, b));
            check::<$type, Prod>(|a, b| apply(a, Mul::mul, b));
            check::<$type, Min>(|a, b| if <$wide>::from(a) < <$wide>::from(b) { a } else { b });
            check::<$type, Max>(|a, b| if <$wide>::from(a) > <$wide>::from(b) { a } else { b });
            check::<Complex<$type>, Sum>(|a, b| Complex(apply(a.0, Add::add, b.0), apply(a.1, Add::add, b.1)));
            check::<Complex<$type>, Prod>(|Complex(a, b), Complex(c, d)| {
                let times = |x, y| apply(x, Mul::mul, y);
                Complex(apply(times(a, c), Sub::sub, times(b, d)), apply(times(a, d), Add::add, times(b, c)))
            });
        })*};
    }
    floats!(Half, in f32; f32, in f32; f64, in f64;);
}

#[test]
fn pairs_take_the_better_value_and_then_the_lower_index() {
    fn pairs<V: Sample + PartialOrd, I: Sample + PartialOrd>()
    where
        Minloc: Kernels<Pair<V, I>>,
        Maxloc: Kernels<Pair<V, I>>,
    {
        check::<Pair<V, I>, Minloc>(|a, b| if (a.0, a.1) < (b.0, b.1) { a } else { b });
        check::<Pair<V, I>, Maxloc>(|a, b| if (b.0, a.1) < (a.0, b.1) { a } else { b });
    }
    pairs::<i32, i32>();
    pairs::<f32, i32>();
    pairs::<f32, f32>();
    pairs::<f64, f64>();
}

#[test]
fn half_precision_keeps_infinities_and_has_one_quiet_nan_of_each_sign() {
    let narrowed = [f32::INFINITY, -1e30, f32::from_bits(0x7f80_0001), f32::from_bits(!0), -1e-30];
    assert_eq!(narrowed.map(|value| Half::from(value).0), [0x7c00, 0xfc00, 0x7e00, 0xfe00, 0x8000]);
    assert_eq!([0xfc00, 0x7c01].map(|bits| f32::from(Half(bits)).to_bits()), [0xff80_0000, 0x7f80_2000]);
}
