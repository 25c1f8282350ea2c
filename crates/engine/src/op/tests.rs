//! Checks the reduction loops against plain arithmetic.

use super::kernel::Half;
use super::*;
use crate::Class;
use crate::datatype::{Constructor, Converter, Unit};

fn reducer(op: Builtin, primitive: Primitive) -> Reducer {
    Reducer::builtin(op, &Datatype::primitive(primitive)).unwrap()
}

/// Applies it to `count` elements, whose bytes the slices cover.
fn apply<T: Clone>(reducer: &Reducer, left: &[T], right: &[T], count: usize) -> Vec<T> {
    let mut result = right.to_vec();
    assert!(reducer.datatype().span(count as u64).1 <= size_of_val(left).min(size_of_val(right)));
    // SAFETY: the assertion above.
    unsafe { reducer.apply(Address::of(left.as_ptr()), Address::of(result.as_mut_ptr()), count as u64) };
    result
}

macro_rules! check_integers {
    ($($primitive:ident: $type:ty),*) => {$({
        let value = |i: u32| if i % 5 == 0 { 0 } else { u128::from(i).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835) as $type };
        let (left, right): (Vec<$type>, Vec<$type>) = (0..301).map(|i| (value(i), value(i * i + i / 3))).unzip();
        for op in Builtin::ALL {
            let plain = |(&a, &b): (&$type, &$type)| Some(match op {
                Builtin::Sum => a.wrapping_add(b),
                Builtin::Prod => a.wrapping_mul(b),
                Builtin::Min => a.min(b),
                Builtin::Max => a.max(b),
                Builtin::Band => a & b,
                Builtin::Bor => a | b,
                Builtin::Bxor => a ^ b,
                Builtin::Land => (a != 0 && b != 0).into(),
                Builtin::Lor => (a != 0 || b != 0).into(),
                Builtin::Lxor => ((a != 0) != (b != 0)).into(),
                Builtin::Replace => a,
                Builtin::NoOp => b,
                Builtin::Minloc | Builtin::Maxloc => return None,
            });
            let expected: Option<Vec<$type>> = left.iter().zip(&right).map(plain).collect();
            let reducer = Reducer::builtin(op, &Datatype::primitive(Primitive::$primitive)).ok();
            assert_eq!(reducer.map(|reducer| apply(&reducer, &left, &right, left.len())), expected, "{op:?}");
        }
    })*};
}

#[test]
fn integer_operations_wrap_and_respect_the_sign() {
    check_integers!(Int8: i8, Short: i16, Int: i32, Int64: i64, Integer16: i128);
    check_integers!(Uint8: u8, Uint16: u16, Unsigned: u32, Uint64: u64);
}

#[test]
fn unaligned_operands_may_be_overwritten_by_the_result() {
    let shifted =
        |scale: f64| [vec![0], (0..99).flat_map(|i| (f64::from(i) * scale).to_ne_bytes()).collect()].concat();
    let (mut left, right) = (shifted(1.0), shifted(0.5));
    let (a, b) = (Address::of(left.as_mut_ptr()).plus(1), Address::of(right.as_ptr()).plus(1));
    // SAFETY: both hold 99 doubles after their first byte.
    unsafe { reducer(Builtin::Sum, Primitive::Double).combine(a, b, a, 99) };
    assert_eq!(left, shifted(1.5));
}

#[test]
fn the_left_nan_wins_at_every_position() {
    let (left, right) = ([f64::NAN.to_bits() | 1; 37], [f64::NAN.to_bits() | 2; 37]);
    for op in [Builtin::Sum, Builtin::Prod] {
        assert_eq!(apply(&reducer(op, Primitive::Double), &left, &right, 37), left);
    }
}

#[test]
fn every_complex_format_multiplies() {
    use Primitive::*;
    let external = |size: usize, parts: [f64; 2]| -> Vec<u8> {
        let quad = |x: f64| {
            let (sign, rest) = (u128::from(x.to_bits() >> 63), u128::from(x.abs().to_bits()));
            sign << 127 | (rest + ((16383 - 1023) << 52)) << 60
        };
        let encode = |x: f64| match size {
            4 => Half::from(x as f32).0.to_be_bytes().to_vec(),
            8 => (x as f32).to_be_bytes().to_vec(),
            16 => x.to_be_bytes().to_vec(),
            _ => quad(x).to_be_bytes().to_vec(),
        };
        parts.into_iter().flat_map(encode).collect()
    };
    for primitive in [Complex4, Complex8, Complex16, CLongDoubleComplex, Complex32] {
        let datatype = Datatype::primitive(primitive);
        let Ok(reducer) = Reducer::builtin(Builtin::Prod, &datatype) else {
            assert!(primitive == Complex32 && cfg!(target_pointer_width = "32"));
            continue;
        };
        let native = |parts| {
            let (mut bytes, mut native) =
                (external(primitive.external_size(), parts), vec![0u8; primitive.size()]);
            // SAFETY: the vector holds one element.
            let buffer = unsafe { Buffer::new(Address::of(native.as_mut_ptr()), 1, &datatype) };
            Converter::new(buffer, datatype.clone()).decode(Span::of(&mut bytes));
            native
        };
        assert_eq!(
            apply(&reducer, &native([1.0, 2.0]), &native([3.0, 4.5]), 1),
            native([-6.0, 10.5]),
            "{primitive:?}"
        );
    }
}

#[test]
fn pairs_prefer_the_lower_index_and_keep_their_padding() {
    let pair = |value: i16, padding: u8, index: i32| {
        [&value.to_ne_bytes()[..], &[padding; 2], &index.to_ne_bytes()].concat()
    };
    let left = [pair(5, 1, 7), pair(3, 1, 1), pair(-1, 1, 0)].concat();
    let right = [pair(4, 2, 0), pair(3, 2, 2), pair(9, 2, 9)].concat();
    let expected = [pair(5, 2, 7), pair(3, 2, 1), pair(9, 2, 9)].concat();
    assert_eq!(apply(&reducer(Builtin::Maxloc, Primitive::ShortInt), &left, &right, 3), expected);
    let three =
        Datatype::new(Constructor::Contiguous { count: 3, of: Datatype::primitive(Primitive::ShortInt) })
            .unwrap();
    assert_eq!(apply(&Reducer::builtin(Builtin::Maxloc, &three).unwrap(), &left, &right, 1), expected);
}

#[test]
fn derived_types_leave_their_holes_alone() {
    let of = Datatype::primitive(Primitive::Int);
    let holes =
        Datatype::new(Constructor::Vector { count: 2, length: 1, stride: 2, unit: Unit::Elements, of })
            .unwrap();
    let result = |op| apply(&Reducer::builtin(op, &holes).unwrap(), &[1, 2, 3, 4, 5, 6], &[10; 6], 2);
    assert_eq!(result(Builtin::Sum), [11, 10, 13, 14, 10, 16]);
    assert_eq!(result(Builtin::Replace), [1, 10, 3, 4, 10, 6]);
}

#[test]
fn meaningless_pairs_are_refused() {
    use {Builtin::*, Primitive::*};
    for (op, primitive) in [
        (Band, Double),
        (Land, Float),
        (Max, Complex),
        (Sum, TwoInt),
        (Sum, CBool),
        (Sum, Packed),
        (Max, Byte),
    ] {
        let error = Reducer::builtin(op, &Datatype::primitive(primitive)).err();
        assert_eq!(error.map(|error| error.class()), Some(Class::Op), "{op:?} {primitive:?}");
    }
}

#[test]
fn half_precision_rounds_to_nearest_even() {
    assert_eq!(
        [0x3c00, 0xc000, 0x7bff, 1].map(|bits| f32::from(Half(bits))),
        [1.0, -2.0, 65504.0, 2f32.powi(-24)]
    );
    for bits in 0..0x7bff {
        let (low, high) = (f32::from(Half(bits)), f32::from(Half(bits + 1)));
        assert_eq!(Half::from(low).0, bits);
        assert_eq!(Half::from((low + high) / 2.0).0, bits + bits % 2);
    }
    assert_eq!(Half::from(65520.0).0, 0x7c00);
}
