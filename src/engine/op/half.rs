//! IEEE binary16, Fortran's `REAL*2`, computed in `f32`.
//!
//! `f32` has more than twice the digits, so rounding a sum or a product twice changes nothing.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(super) struct Half(pub u16);

const SIGN: u16 = 0x8000;
const INFINITY: u16 = 0x7c00;
const QUIET: u16 = 0x0200;
/// The fraction bits that `f32` has in addition.
const EXTRA_BITS: u32 = 13;
/// 2 to the difference of the exponent biases.
const REBIAS: f32 = (1u128 << 112) as f32;

impl From<Half> for f32 {
    fn from(Half(bits): Half) -> f32 {
        let shifted = u32::from(bits & !SIGN) << EXTRA_BITS;
        let magnitude = match bits & INFINITY {
            INFINITY => f32::from_bits(shifted | f32::INFINITY.to_bits()),
            _ => f32::from_bits(shifted) * REBIAS,
        };
        if bits & SIGN == 0 { magnitude } else { -magnitude }
    }
}

impl From<f32> for Half {
    fn from(value: f32) -> Half {
        const SMALLEST_NORMAL: f32 = 1.0 / (1 << 14) as f32;
        let magnitude = match value.abs() {
            nan if nan.is_nan() => INFINITY | QUIET,
            tiny if tiny < SMALLEST_NORMAL => (tiny * (1 << 24) as f32).round_ties_even() as u16,
            normal => {
                let bits = (normal / REBIAS).to_bits();
                let rounded = bits + (1 << (EXTRA_BITS - 1)) - 1 + (bits >> EXTRA_BITS & 1);
                (rounded >> EXTRA_BITS).min(INFINITY.into()) as u16
            }
        };
        Half(magnitude | if value.is_sign_negative() { SIGN } else { 0 })
    }
}

impl PartialEq for Half {
    fn eq(&self, other: &Self) -> bool {
        f32::from(*self) == f32::from(*other)
    }
}

impl PartialOrd for Half {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        f32::from(*self).partial_cmp(&f32::from(*other))
    }
}
