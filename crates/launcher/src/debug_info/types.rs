//! DWARF's types, as records.

use std::collections::HashMap;

use addr2line::gimli::{self, AttributeValue, DwAt, UnitOffset};
use fastbox_engine::diag::variables::Kind;
use fastbox_engine::diag::variables::record::{Record, TypeId};

use super::variables::{Bytes, Entry, Unit};

/// Types nest no deeper than this unless the file is damaged.
const DEEPEST: usize = 64;

/// A type's record, and its size.
pub type Known = (TypeId, usize);

/// The records so far, and the types of one compilation unit among them.
#[derive(Default)]
pub struct Types {
    pub records: Vec<Record>,
    count: usize,
    of_entries: HashMap<UnitOffset, Option<Known>>,
}

impl Types {
    pub fn start_unit(&mut self) {
        self.of_entries.clear();
    }

    fn add(&mut self, record: Record, bytes: usize) -> Known {
        self.records.push(record);
        self.count += 1;
        (self.count - 1, bytes)
    }

    /// The type of a variable or member, unless its size is not fixed.
    pub fn of(&mut self, unit: Unit<'_>, entry: &Entry) -> Option<Known> {
        self.nested(unit, entry, 0)
    }

    fn nested(&mut self, unit: Unit<'_>, owner: &Entry, depth: usize) -> Option<Known> {
        let entry = type_of(unit, owner).filter(|_| depth < DEEPEST)?;
        if let Some(&known) = self.of_entries.get(&entry.offset()) {
            return known;
        }
        let known = self.describe(unit, &entry, depth + 1);
        self.of_entries.insert(entry.offset(), known);
        known
    }

    fn describe(&mut self, unit: Unit<'_>, entry: &Entry, depth: usize) -> Option<Known> {
        let name = name_of(unit, entry).unwrap_or_default();
        let size = number(entry, gimli::DW_AT_byte_size).and_then(|size| usize::try_from(size).ok());
        let (record, bytes) = match entry.tag() {
            gimli::DW_TAG_base_type => match kind_of(entry) {
                Some(kind) => (Record::Scalar { kind, bytes: size?, name }, size?),
                None => (Record::Opaque { bytes: size? }, size?),
            },
            gimli::DW_TAG_enumeration_type => {
                (Record::Scalar { kind: Kind::Signed, bytes: size?, name: format!("enum {name}") }, size?)
            }
            gimli::DW_TAG_string_type => {
                let (element, _) =
                    self.add(Record::Scalar { kind: Kind::Char, bytes: 1, name: "character".into() }, 1);
                (Record::Array { element, count: size? }, size?)
            }
            // Such an array lies behind a Fortran descriptor.
            gimli::DW_TAG_array_type if entry.attr(gimli::DW_AT_data_location).is_some() => return None,
            gimli::DW_TAG_array_type => {
                let (element, element_bytes) = self.nested(unit, entry, depth)?;
                let count = children(unit, entry)
                    .iter()
                    .try_fold(1usize, |count, it| count.checked_mul(length(unit, it)?))?;
                (Record::Array { element, count }, element_bytes.checked_mul(count)?)
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                let (bytes, mut members) = (size?, Vec::new());
                for member in children(unit, entry) {
                    let is_plain = matches!(member.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance)
                        && member.attr(gimli::DW_AT_bit_size).is_none();
                    if let Some(offset) =
                        number(&member, gimli::DW_AT_data_member_location).filter(|_| is_plain)
                    {
                        // A member of no fixed size may reach beyond the structure.
                        members.push((usize::try_from(offset).ok()?, self.nested(unit, &member, depth)?.0));
                    }
                }
                (Record::Struct { name, bytes, members }, bytes)
            }
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type => {
                let bytes = unit.encoding().address_size.into();
                (Record::Opaque { bytes }, bytes)
            }
            _ => (Record::Opaque { bytes: size? }, size?),
        };
        Some(self.add(record, bytes))
    }
}

/// The entry's attribute, or that of the declaration or inlined original that it completes.
fn inherited(unit: Unit<'_>, entry: &Entry, name: DwAt) -> Option<AttributeValue<Bytes>> {
    let original = |entry: &Entry| {
        let mut links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification].into_iter();
        target(unit, links.find_map(|link| entry.attr_value(link))?)
    };
    std::iter::successors(Some(entry.clone()), original)
        .take(DEEPEST)
        .find_map(|entry| entry.attr_value(name))
}

fn target(unit: Unit<'_>, reference: AttributeValue<Bytes>) -> Option<Entry> {
    let AttributeValue::UnitRef(offset) = reference else { return None };
    unit.entry(offset).ok()
}

pub fn name_of(unit: Unit<'_>, entry: &Entry) -> Option<String> {
    Some(unit.attr_string(inherited(unit, entry, gimli::DW_AT_name)?).ok()?.to_string_lossy().into_owned())
}

/// Without qualifiers and other names.
pub fn type_of(unit: Unit<'_>, entry: &Entry) -> Option<Entry> {
    let next = |entry: &Entry| target(unit, inherited(unit, entry, gimli::DW_AT_type)?);
    let is_transparent = |entry: &Entry| {
        use gimli::*;
        [DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_atomic_type]
            .contains(&entry.tag())
    };
    std::iter::successors(next(entry), next).take(DEEPEST).find(|entry| !is_transparent(entry))
}

fn children(unit: Unit<'_>, entry: &Entry) -> Vec<Entry> {
    let read = || {
        let (mut tree, mut all) = (unit.entries_tree(Some(entry.offset()))?, Vec::new());
        let mut children = tree.root()?.children();
        while let Some(child) = children.next()? {
            all.push(child.entry().clone());
        }
        gimli::Result::Ok(all)
    };
    read().unwrap_or_default()
}

/// An attribute that is a constant.
fn number(entry: &Entry, name: DwAt) -> Option<i64> {
    match entry.attr_value(name)? {
        AttributeValue::Sdata(signed) => Some(signed),
        other => other.udata_value().map(|unsigned| unsigned as i64),
    }
}

/// The length of one dimension.
fn length(unit: Unit<'_>, range: &Entry) -> Option<usize> {
    let by_bounds = || {
        let lowest = match range.attr(gimli::DW_AT_lower_bound) {
            Some(_) => number(range, gimli::DW_AT_lower_bound)?,
            None => is_fortran(unit).into(),
        };
        number(range, gimli::DW_AT_upper_bound)?.checked_sub(lowest)?.checked_add(1)
    };
    number(range, gimli::DW_AT_count).or_else(by_bounds)?.try_into().ok().filter(|&length| length > 0)
}

pub fn is_fortran(unit: Unit<'_>) -> bool {
    let root = unit.entry(unit.header.root_offset()).ok();
    let language = root.and_then(|root| root.attr_value(gimli::DW_AT_language));
    matches!(language, Some(AttributeValue::Language(it)) if it.static_string().is_some_and(|name| name.contains("Fortran")))
}

fn kind_of(entry: &Entry) -> Option<Kind> {
    let AttributeValue::Encoding(encoding) = entry.attr_value(gimli::DW_AT_encoding)? else { return None };
    Some(match encoding {
        gimli::DW_ATE_signed => Kind::Signed,
        gimli::DW_ATE_unsigned => Kind::Unsigned,
        gimli::DW_ATE_float => Kind::Float,
        gimli::DW_ATE_complex_float => Kind::Complex,
        gimli::DW_ATE_boolean => Kind::Bool,
        gimli::DW_ATE_signed_char | gimli::DW_ATE_unsigned_char => Kind::Char,
        _ => return None,
    })
}
