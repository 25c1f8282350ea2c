//! The variables that have a fixed place, in the file or in a frame.

use std::borrow::Cow;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use addr2line::gimli::{self, AttributeValue, DwAt, Operation};
use fastbox_engine::diag::variables::record::{Base, Record, TypeId};
use object::{Object, ObjectSection};

use super::binary::Binary;
use super::types::{self, Types};

pub type Bytes = gimli::EndianSlice<'static, gimli::NativeEndian>;
pub type Unit<'a> = gimli::UnitRef<'a, Bytes>;
pub type Entry = gimli::DebuggingInformationEntry<Bytes>;

/// Prints the global and static variables of a file, and nothing at all if it has no debug information.
pub fn print_globals(path: &Path) {
    let mut types = Types::default();
    for_each_unit(path, |unit| {
        types.start_unit();
        types.records.push(Record::Covers(Vec::new()));
        for_each_entry(unit, |entry, parents| {
            // Programs treat a COMMON block as one buffer, whatever its members.
            if parents.iter().all(|parent| parent.tag() != gimli::DW_TAG_common_block) {
                let global = global(unit, entry, &mut types);
                types.records.extend(global);
            }
        });
        print(&mut types.records)
    });
}

/// Prints the stack variables of the compilation unit that holds the code at `address`.
pub fn print_locals(path: &Path, address: u64) {
    for_each_unit(path, |unit| {
        let code = ranges(unit.unit_ranges());
        if !code.iter().any(|range| range.contains(&address)) {
            return true;
        }
        let (mut types, mut locals, is_optimised) = (Types::default(), Vec::new(), may_be_optimised(unit));
        // An optimiser lets Fortran's nameless array temporaries borrow the place of a variable that is in scope.
        if !(is_optimised && types::is_fortran(unit)) {
            for_each_entry(unit, |entry, parents| locals.extend(local(unit, entry, parents, &mut types)));
        }
        for function in locals.chunk_by(|a, b| a.function == b.function) {
            // It may also merge the calls of two scopes whose variables share a place.
            let is_certain =
                |local: &&Local| !is_optimised || !function.iter().any(|other| local.clashes_with(other));
            types.records.extend(function.iter().filter(is_certain).map(|local| local.record.clone()));
        }
        types.records.push(Record::Covers(code));
        print(&mut types.records);
        false
    });
}

/// Says whether anyone still reads.
fn print(records: &mut Vec<Record>) -> bool {
    let text = String::from_iter(records.drain(..).map(|record| format!("{record}\n")));
    std::io::stdout().write_all(text.as_bytes()).is_ok()
}

/// Goes on while `visit` returns true.
fn for_each_unit(path: &Path, mut visit: impl FnMut(Unit<'_>) -> bool) {
    let Some(Binary { object, .. }) = Binary::open(path).map(Binary::with_debug_information) else { return };
    let Ok(dwarf) = gimli::Dwarf::load(|id| {
        let data = object.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok());
        let bytes: &[u8] = match data.unwrap_or_default() {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => bytes.leak(),
        };
        Ok::<_, std::convert::Infallible>(Bytes::new(bytes, gimli::NativeEndian::default()))
    });
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        if dwarf.unit(header).is_ok_and(|unit| !visit(unit.unit_ref(&dwarf))) {
            return;
        }
    }
}

/// Visits each variable and parameter, with the entries around it from the outermost.
fn for_each_entry(unit: Unit<'_>, mut visit: impl FnMut(&Entry, &[Entry])) {
    let (mut entries, mut parents) = (unit.entries(), Vec::new());
    while let Ok(Some(entry)) = entries.next_dfs() {
        parents.truncate(entry.depth().try_into().unwrap_or(0));
        if matches!(entry.tag(), gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter) {
            visit(entry, &parents);
        }
        if entry.has_children() {
            parents.push(entry.clone());
        }
    }
}

/// Only GCC records its flags.
fn may_be_optimised(unit: Unit<'_>) -> bool {
    let root = unit.entry(unit.header.root_offset()).ok();
    let producer = root.and_then(|root| unit.attr_string(root.attr_value(gimli::DW_AT_producer)?).ok());
    producer.map(|text| text.to_string_lossy()).is_none_or(|text| {
        !text.starts_with("GNU ")
            || text.split(' ').rfind(|flag| flag.starts_with("-O")).is_some_and(|flag| flag != "-O0")
    })
}

fn ranges(list: gimli::Result<gimli::RangeIter<Bytes>>) -> Vec<Range<u64>> {
    let Ok(mut list) = list else { return Vec::new() };
    // The linker moves the code that it discards to address 0.
    std::iter::from_fn(|| list.next().ok()?).filter(|it| it.begin != 0).map(|it| it.begin..it.end).collect()
}

/// The attribute's expression, if that is a single operation.
fn operation(unit: Unit<'_>, entry: &Entry, name: DwAt) -> Option<Operation<Bytes>> {
    let AttributeValue::Exprloc(expression) = entry.attr_value(name)? else { return None };
    let mut operations = expression.operations(unit.encoding());
    operations.next().ok()?.filter(|_| matches!(operations.next(), Ok(None)))
}

fn global(unit: Unit<'_>, entry: &Entry, types: &mut Types) -> Option<Record> {
    let address = match operation(unit, entry, gimli::DW_AT_location)? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    let name = types::name_of(unit, entry).filter(|_| address != 0)?;
    Some(Record::Global { name, of: types.of(unit, entry)?.0, address })
}

struct Local {
    function: gimli::UnitOffset,
    base: Base,
    bytes: Range<i64>,
    of: TypeId,
    record: Record,
}

impl Local {
    fn clashes_with(&self, other: &Self) -> bool {
        let overlaps = self.base == other.base
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end;
        overlaps && (self.bytes != other.bytes || self.of != other.of)
    }
}

fn local(unit: Unit<'_>, entry: &Entry, parents: &[Entry], types: &mut Types) -> Option<Local> {
    let function = parents.iter().rfind(|parent| parent.tag() == gimli::DW_TAG_subprogram)?;
    let (base, offset) = match operation(unit, entry, gimli::DW_AT_location)? {
        Operation::FrameOffset { offset } => match operation(unit, function, gimli::DW_AT_frame_base)? {
            Operation::CallFrameCFA => (Base::Frame, offset),
            Operation::Register { register } => (Base::Register(register.0), offset),
            _ => return None,
        },
        Operation::RegisterOffset { register, offset, .. } => (Base::Register(register.0), offset),
        _ => return None,
    };
    let (name, scope) = (types::name_of(unit, entry)?, ranges(unit.die_ranges(parents.last()?)));
    let pointer = types::type_of(unit, entry).filter(|it| it.tag() == gimli::DW_TAG_pointer_type);
    let (own_type, bytes) = types.of(unit, entry)?;
    let pointee = pointer.and_then(|pointer| types.of(unit, &pointer)).map(|(id, _)| id);
    let record = Record::Local {
        name,
        of: pointee.unwrap_or(own_type),
        is_pointer: pointee.is_some(),
        base,
        offset,
        scope,
    };
    let bytes = offset..offset.checked_add(bytes.try_into().ok()?)?;
    Some(Local { function: function.offset(), base, bytes, of: own_type, record })
}
