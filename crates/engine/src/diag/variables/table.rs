//! The variables of one program or library, which are asked for when they are first needed.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::record::{Base, Record};
use super::{Type, Variable};
use crate::diag::source::reader;
use crate::sys::loader::Object;

pub(super) struct Local {
    pub name: Arc<str>,
    pub of: Arc<Type>,
    pub is_pointer: bool,
    pub base: Base,
    pub offset: isize,
    scope: Vec<Range<u64>>,
}

#[derive(Default)]
struct Answer {
    globals: Vec<Variable>,
    locals: Vec<Arc<Local>>,
    covers: Vec<Range<u64>>,
}

impl Answer {
    /// It ends at the first record that makes no sense.
    fn parse(text: &str, bias: usize) -> Self {
        let (mut answer, mut types) = (Self::default(), Vec::<Arc<Type>>::new());
        let _ = text.lines().try_for_each(|line| {
            let known = |id: usize| types.get(id).cloned();
            match Record::parse(line)? {
                Record::Scalar { kind, bytes, name } => types.push(Type::Scalar { kind, bytes, name }.into()),
                Record::Array { element, count } => {
                    types.push(Type::Array { element: known(element)?, count }.into())
                }
                Record::Struct { name, bytes, members } => {
                    let members = members.iter().map(|&(offset, id)| Some((offset, known(id)?)));
                    types.push(Type::Struct { name, bytes, members: members.collect::<Option<_>>()? }.into());
                }
                Record::Opaque { bytes } => types.push(Type::Opaque { bytes }.into()),
                Record::Global { name, of, address } => {
                    let start = bias.wrapping_add(address as usize);
                    answer.globals.push(Variable { name: name.into(), start, of: known(of)? });
                }
                Record::Local { name, of, is_pointer, base, offset, scope } => {
                    let (name, of, offset) = (name.into(), known(of)?, offset as isize);
                    answer.locals.push(Local { name, of, is_pointer, base, offset, scope }.into());
                }
                Record::Covers(code) => answer.covers.extend(code),
            }
            Some(())
        });
        answer
    }
}

pub(super) struct Table {
    pub object: Object,
    path: String,
    has_debug_information: bool,
    /// In the order of their addresses. None overlaps another.
    globals: Vec<Variable>,
    /// The compilation units that have been asked about.
    units: Vec<Answer>,
    in_scope: FxHashMap<usize, Vec<Arc<Local>>>,
}

impl Table {
    pub fn read(object: Object) -> Self {
        let path = object.path().unwrap_or_default().to_string_lossy().into_owned();
        let text = reader::ask(reader::GLOBALS, [path.clone()].into_iter());
        let globals = apart(Answer::parse(&text, object.bias).globals);
        let has_debug_information = !text.is_empty();
        Self {
            object,
            path,
            has_debug_information,
            globals,
            units: Vec::new(),
            in_scope: FxHashMap::default(),
        }
    }

    pub fn global_at(&self, address: usize) -> Option<&Variable> {
        let before = &self.globals[..self.globals.partition_point(|global| global.start <= address)];
        before.last().filter(|global| address < global.end())
    }

    /// The stack variables that are in scope at this instruction.
    pub fn locals_at(&mut self, code: usize) -> &[Arc<Local>] {
        if !self.has_debug_information {
            return &[];
        }
        self.in_scope.entry(code).or_insert_with(|| {
            let offset = code.wrapping_sub(self.object.bias) as u64;
            let holds = |ranges: &[Range<u64>]| ranges.iter().any(|range| range.contains(&offset));
            let unit = self.units.iter().position(|unit| holds(&unit.covers)).unwrap_or_else(|| {
                let text = reader::ask(reader::LOCALS, [self.path.clone(), offset.to_string()].into_iter());
                self.units.push(Answer::parse(&text, self.object.bias));
                self.units.len() - 1
            });
            self.units[unit].locals.iter().filter(|local| holds(&local.scope)).cloned().collect()
        })
    }
}

/// Sorts them, and drops those that share memory with one of another place or type, as EQUIVALENCE makes them.
fn apart(mut variables: Vec<Variable>) -> Vec<Variable> {
    variables.sort_by_key(|variable| variable.start);
    variables.dedup_by(|a, b| a.start == b.start && a.of == b.of);
    let mut reached = 0;
    let is_alone = |(index, variable): &(usize, &Variable)| {
        let is_clear_before = reached <= variable.start;
        reached = reached.max(variable.end());
        is_clear_before && variables.get(index + 1).is_none_or(|next| variable.end() <= next.start)
    };
    variables.iter().enumerate().filter(is_alone).map(|(_, variable)| variable.clone()).collect()
}

#[test]
fn variables_that_share_memory_are_dropped_and_repeats_are_kept_once() {
    let spans = [(40, 8), (0, 16), (4, 4), (12, 8), (20, 4), (40, 8)];
    let variable = |(start, bytes)| Variable { name: "".into(), start, of: Type::Opaque { bytes }.into() };
    assert_eq!(Vec::from_iter(apart(spans.map(variable).into()).iter().map(|it| it.start)), [20, 40]);
}
