//! IEEE binary16, Fortran's `REAL*2`, computed in `f32`.
//!
//! `f32` has more than twice the digits, so rounding a sum or a product twice changes nothing.
//! The conversions compute every case and select one, as vector instructions must.

use std::cmp::Ordering;
use std::hint::select_unpredictable as select;

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Half(pub u16);

const SIGN: u32 = 0x8000;
const INFINITY: u32 = 0x7c00;
const QUIET: u32 = 0x0200;
/// The fraction bits that `f32` has in addition.
const EXTRA_BITS: u32 = 13;
/// The difference of the exponent biases.
const EXTRA_BIAS: u32 = 112;
const REBIAS: f32 = (1u128 << EXTRA_BIAS) as f32;

impl From<Half> for f32 {
    #[inline(always)]
    fn from(Half(bits): Half) -> f32 {
        let bits = u32::from(bits);
        let shifted = (bits & !SIGN) << EXTRA_BITS;
        let finite = (f32::from_bits(shifted) * REBIAS).to_bits();
        let special = select(bits & INFINITY == INFINITY, f32::INFINITY.to_bits(), 0);
        f32::from_bits(finite | special | (bits & SIGN) << 16)
    }
}

impl From<f32> for Half {
    #[inline(always)]
    fn from(value: f32) -> Half {
        const SMALLEST_NORMAL: f32 = 1.0 / (1 << 14) as f32;
        const OVERFLOW: f32 = (1 << 16) as f32;
        let size = value.abs();
        // The last digit of 0.5 is worth the smallest subnormal, so the addition rounds to those.
        let subnormal = (size + 0.5).to_bits() - 0.5f32.to_bits();
        let bits = select(size < OVERFLOW, size, OVERFLOW).to_bits().wrapping_sub(EXTRA_BIAS << 23);
        let normal = bits.wrapping_add((1 << (EXTRA_BITS - 1)) - 1 + (bits >> EXTRA_BITS & 1)) >> EXTRA_BITS;
        let magnitude = select(size < SMALLEST_NORMAL, subnormal, normal) | select(size.is_nan(), QUIET, 0);
        Half((magnitude | value.to_bits() >> 16 & SIGN) as u16)
    }
}

impl PartialEq for Half {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        f32::from(*self) == f32::from(*other)
    }
}

impl PartialOrd for Half {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        f32::from(*self).partial_cmp(&f32::from(*other))
    }

    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        f32::from(*self) < f32::from(*other)
    }

    #[inline(always)]
    fn gt(&self, other: &Self) -> bool {
        other.lt(self)
    }
}
