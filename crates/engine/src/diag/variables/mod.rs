//! Which of the program's variables holds an address, by its debug information. In doubt, the answer is none.

pub mod record;
mod table;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::sys::backtrace::{Frame, REGISTERS};
use crate::sys::loader::{self, Object};
use crate::sys::{call_site, threads};
use record::Base;
use table::{Local, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Complex,
    Bool,
    Char,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Type {
    Scalar {
        kind: Kind,
        bytes: usize,
        name: String,
    },
    /// One of several dimensions counts as one long one.
    Array {
        element: Arc<Type>,
        count: usize,
    },
    /// Each member has its offset. Bit fields are left out.
    Struct {
        name: String,
        bytes: usize,
        members: Vec<(usize, Arc<Type>)>,
    },
    /// A union, a pointer, or anything else of which only the size is known.
    Opaque {
        bytes: usize,
    },
}

impl Type {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Scalar { bytes, .. } | Self::Struct { bytes, .. } | Self::Opaque { bytes } => *bytes,
            Self::Array { element, count } => element.bytes().saturating_mul(*count),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar { name, .. } => out.write_str(name),
            Self::Array { element, count } => write!(out, "{element}[{count}]"),
            Self::Struct { name, .. } => out.write_str(format!("struct {name}").trim_end()),
            Self::Opaque { bytes } => write!(out, "{bytes}-byte object"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Arc<str>,
    pub start: usize,
    pub of: Arc<Type>,
}

impl Variable {
    pub fn end(&self) -> usize {
        self.start.saturating_add(self.of.bytes())
    }
}

/// The global variable that holds `address`, or the stack variable of a function that this thread is in.
pub fn holding(address: usize) -> Option<Variable> {
    if !threads::own_stack().contains(&address) {
        let global = |table: &mut Table| table.global_at(address).cloned();
        return loader::may_be_static(address).then(|| with_table(address, global))?;
    }
    let frames = call_site::program_frames();
    let pair = frames.windows(2).find(|pair| (pair[0].stack..pair[1].stack).contains(&address))?;
    with_table(pair[0].code, |table| {
        let mut placed =
            table.locals_at(pair[0].code).iter().filter(|local| !local.is_pointer).filter_map(|local| {
                let start = address_of(local, pair)?;
                (address.wrapping_sub(start) < local.of.bytes()).then_some((local, start))
            });
        let (local, start) = placed.next()?;
        let is_certain = placed.all(|(other, its_start)| its_start == start && other.of == local.of);
        is_certain.then(|| Variable { name: local.name.clone(), start, of: local.of.clone() })
    })
}

/// The pointers to `address` among the stack variables of the function that has called MPI, each with what it points to.
pub fn pointers_to(address: usize) -> Vec<Variable> {
    let frames = call_site::program_frames();
    let Some(pair) = frames.get(..2) else { return Vec::new() };
    let is_pointer_to_it = |local: &&Arc<Local>| {
        local.is_pointer && address_of(local, pair).and_then(call_site::word_on_stack) == Some(address)
    };
    let pointee =
        |local: &Arc<Local>| Variable { name: local.name.clone(), start: address, of: local.of.clone() };
    let find = |table: &mut Table| {
        Some(table.locals_at(pair[0].code).iter().filter(is_pointer_to_it).map(pointee).collect())
    };
    with_table(pair[0].code, find).unwrap_or_default()
}

/// `pair` is the variable's frame and its caller's.
fn address_of(local: &Local, pair: &[Frame]) -> Option<usize> {
    // Elsewhere, frames are not known to lie as this module takes them to.
    let [stack_pointer, frame_pointer] = REGISTERS?;
    let base = match local.base {
        Base::Frame => pair[1].stack,
        Base::Register(number) if number == stack_pointer => pair[0].stack,
        Base::Register(number) if number == frame_pointer => pair[0].base,
        Base::Register(_) => return None,
    };
    base.checked_add_signed(local.offset)
}

/// Runs `look` on the table of the program or library that holds `address`.
fn with_table<T>(address: usize, look: impl FnOnce(&mut Table) -> Option<T>) -> Option<T> {
    /// With the number of objects that had been unloaded when they were read.
    static TABLES: Mutex<(Vec<Table>, u64)> = Mutex::new((Vec::new(), 0));
    let (tables, unloads) = &mut *TABLES.lock().unwrap_or_else(PoisonError::into_inner);
    let is_program = |table: &Table| table.object.name.is_empty();
    if !tables.iter().any(|table| is_program(table) && table.object.contains(address))
        && std::mem::replace(unloads, loader::unloads()) != *unloads
    {
        tables.retain(is_program);
    }
    let known = tables.iter().position(|table| table.object.contains(address));
    let index = known.or_else(|| {
        tables.push(Table::read(Object::at(address)?));
        Some(tables.len() - 1)
    })?;
    look(&mut tables[index])
}
