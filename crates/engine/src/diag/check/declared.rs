//! Compares a datatype with the type that the program has declared for the memory.

use super::Region;
use super::signature::is_untyped;
use crate::datatype::{Composition, Primitive, Scalar};
use crate::diag::variables::{Kind, Type, Variable};

/// Enough to go through nearly any struct.
const MOST_ELEMENTS: usize = 32;

/// The number that holds this byte of a value: its type, its size, and the byte's place in it. `None` where the
/// declaration says nothing, as in padding, a union, or an array of bytes, which may store anything.
fn number_at(of: &Type, offset: usize) -> Option<(&Type, Kind, usize, usize)> {
    match of {
        &Type::Scalar { kind: Kind::Complex, bytes, .. } => {
            Some((of, Kind::Float, bytes / 2, offset.checked_rem(bytes / 2)?))
        }
        &Type::Scalar { kind, bytes, .. } => Some((of, kind, bytes, offset)),
        Type::Array { element, .. } if element.bytes() > 1 => number_at(element, offset % element.bytes()),
        Type::Struct { members, .. } => {
            let mut holding =
                members.iter().filter(|(start, member)| offset.wrapping_sub(*start) < member.bytes());
            let (start, member) = holding.next()?;
            number_at(member, offset - start).filter(|_| holding.next().is_none())
        }
        Type::Array { .. } | Type::Opaque { .. } => None,
    }
}

fn suits(composition: Composition, scalar: Scalar, kind: Kind) -> bool {
    match (composition, kind) {
        (Composition::Real(_) | Composition::Complex(_), kind) => kind == Kind::Float,
        (_, Kind::Float) => false,
        (Composition::Integer(_), Kind::Signed) => !scalar.is_unsigned(),
        (Composition::Integer(_), Kind::Unsigned) => scalar.is_unsigned(),
        _ => true,
    }
}

/// The first element that is not what `variable` has in its place, and what that has. Elements of one byte may
/// stand for anything.
pub(super) fn mismatch<'a>(region: &Region, variable: &'a Variable) -> Option<(Primitive, &'a Type)> {
    let mut position = 0;
    for _ in 0..MOST_ELEMENTS {
        if position >= region.buffer.len() as u64 {
            break;
        }
        let (primitive, _) = region.datatype.stretch_at(position);
        let start = region.address.offset(region.datatype.offset_of(position)?).value();
        position += primitive.size() as u64;
        let scalar = primitive.scalar()?;
        if is_untyped(primitive) || scalar.size() == 1 {
            continue;
        }
        for byte in [0, scalar.size() - 1] {
            let offset = start.wrapping_add(byte).wrapping_sub(variable.start);
            if offset < variable.of.bytes()
                && let Some((declared, kind, bytes, place)) = number_at(&variable.of, offset)
                && !(bytes == scalar.size() && place == byte && suits(primitive.composition(), scalar, kind))
            {
                return Some((primitive, declared));
            }
        }
    }
    None
}
