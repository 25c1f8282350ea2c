//! Error codes and their texts: the standard's classes, and those that the program adds.
//!
//! The library's own codes equal their classes. So that the cause is not lost, a class's text is
//! the message of its latest error.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::c::prelude::*;

pub struct Codes {
    latest_messages: RefCell<BTreeMap<i32, String>>,
    added: RefCell<BTreeMap<i32, Added>>,
}

struct Added {
    class: i32,
    text: Option<Vec<u8>>,
    /// How many codes a class has.
    codes: usize,
}

/// The name in `mpi.h` of a predefined code.
fn name_of(code: i32) -> Option<&'static str> {
    let classes = abi::ERROR_CLASSES.iter().map(|&(_, name, code)| (name, code));
    let mut all = classes
        .chain(abi::TOOL_ERRORS.iter().chain(abi::VENDOR_ERRORS).copied())
        .chain([("MPI_SUCCESS", abi::MPI_SUCCESS), ("MPI_ERR_LASTCODE", abi::MPI_ERR_LASTCODE)]);
    all.find(|&(_, known)| known == code).map(|(name, _)| name)
}

impl Codes {
    pub(in crate::c) const fn new() -> Self {
        Self { latest_messages: RefCell::new(BTreeMap::new()), added: RefCell::new(BTreeMap::new()) }
    }

    /// Makes `message` the text of a class.
    pub fn remember(&self, class: i32, message: &str) {
        self.latest_messages.borrow_mut().insert(class, message.to_owned());
    }

    pub fn class_of(&self, code: i32) -> Option<i32> {
        name_of(code).map(|_| code).or_else(|| self.added.borrow().get(&code).map(|added| added.class))
    }

    pub fn text(&self, code: i32) -> Option<Vec<u8>> {
        let Some(name) = name_of(code) else {
            return self.added.borrow().get(&code).map(|added| added.text.clone().unwrap_or_default());
        };
        Some(match self.latest_messages.borrow().get(&code) {
            Some(message) => self.labelled(code, message).into(),
            None => format!("{name}: {}", super::meaning::of(code)).into(),
        })
    }

    /// A message, followed by the name or text of its code.
    pub fn labelled(&self, code: i32, message: &str) -> String {
        let text = || self.text(code).filter(|text| !text.is_empty());
        let label = name_of(code).map(Vec::from).or_else(text);
        label.map_or_else(
            || message.into(),
            |label| format!("{message} ({})", String::from_utf8_lossy(&label)),
        )
    }

    /// The status with which a fatal error ends the job: its class, where that can be one.
    pub fn exit_status(&self, code: i32) -> i32 {
        self.class_of(code).filter(|class| (1..126).contains(class)).unwrap_or(abi::MPI_ERR_OTHER)
    }

    /// The value of `MPI_LASTUSEDCODE`.
    pub fn last_used(&self) -> i32 {
        self.added.borrow().last_key_value().map_or(abi::MPI_ERR_LASTCODE, |(&code, _)| code)
    }

    /// Adds a code of `class`, or a new class.
    pub(super) fn add(&self, class: Option<i32>) -> i32 {
        let code = self.last_used() + 1;
        let mut added = self.added.borrow_mut();
        if let Some(class) = class.and_then(|class| added.get_mut(&class)) {
            class.codes += 1;
        }
        added.insert(code, Added { class: class.unwrap_or(code), text: None, codes: 0 });
        code
    }

    fn with_added<R>(&self, code: Int, change: impl FnOnce(&mut Added) -> R) -> Result<R> {
        let result = self.added.borrow_mut().get_mut(&code.get()).map(change);
        result.ok_or_else(|| failure!(Arg, "{} is {code}, which the program has not added", code.name()))
    }

    /// Returns the old text.
    pub(super) fn replace_text(&self, code: Int, text: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        self.with_added(code, |added| std::mem::replace(&mut added.text, text))
    }

    pub(super) fn remove(&self, code: Int, as_class: bool) -> Result {
        let (name, number) = (code.name(), code.get());
        let (is_class, has_text) =
            self.with_added(code, |added| (added.class == number, added.text.is_some()))?;
        ensure!(
            is_class == as_class,
            Arg,
            "{name} is {code}, which is a {}",
            if is_class { "class" } else { "code" }
        );
        ensure!(!has_text, Arg, "{name} is {code}, which still has a string");
        let mut added = self.added.borrow_mut();
        ensure!(added[&number].codes == 0, Arg, "{name} is {code}, which still has codes");
        if let Some(class) = added.remove(&number).and_then(|removed| added.get_mut(&removed.class)) {
            class.codes -= 1;
        }
        Ok(())
    }
}
