//! The source line and the function at an address.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use addr2line::Loader;
use fastbox_engine::diag::source::Place;

use super::binary::Binary;

/// Prints an answer for each encoded place. One line at a time, so that the answers so far count if time runs out.
pub fn print(places: &[String]) {
    let mut tables = Tables::default();
    _ = places
        .iter()
        .try_for_each(|place| writeln!(std::io::stdout(), "{}", tables.answer(&Place::decode(place))));
}

/// By their files' paths.
#[derive(Default)]
pub struct Tables(HashMap<String, Option<Table>>);

impl Tables {
    /// `FILE:LINE`, a tab and the function. What is unknown is left empty.
    pub fn answer(&mut self, place: &Place) -> String {
        self.ask(place, Table::look_up)
    }

    /// As [`Self::answer`], from the symbols alone.
    pub fn symbol(&mut self, place: &Place) -> String {
        self.ask(place, |table, address| (None, table.binary.function_at(address).map(readable)))
    }

    fn ask(&mut self, place: &Place, look_up: fn(&Table, u64) -> LineAndFunction) -> String {
        let Place::Code { file, offset } = place else { return String::new() };
        let table = self.0.entry(file.clone()).or_insert_with(|| Table::open(Path::new(file)));
        let (line, function) = table.as_ref().map(|table| look_up(table, *offset)).unwrap_or_default();
        [line, function].map(|it| it.unwrap_or_default().replace(char::is_control, "?")).join("\t")
    }
}

type LineAndFunction = (Option<String>, Option<String>);

struct Table {
    binary: Binary,
    dwarf: Option<Loader>,
}

impl Table {
    fn open(path: &Path) -> Option<Self> {
        let binary = Binary::open(path)?.with_debug_information();
        Some(Self { dwarf: Loader::new(&binary.path).ok(), binary })
    }

    fn look_up(&self, address: u64) -> LineAndFunction {
        let frame = self.dwarf.as_ref().and_then(|dwarf| dwarf.find_frames(address).ok()?.next().ok()?);
        let (location, function) = frame.map(|frame| (frame.location, frame.function)).unwrap_or_default();
        let line = location.and_then(|it| Some(format!("{}:{}", it.file?, it.line?)));
        let function = function.and_then(|name| Some(name.raw_name().ok()?.into_owned()));
        let symbol = function.as_deref().or_else(|| self.binary.function_at(address));
        (line, symbol.map(readable))
    }
}

/// A function's name as its source has it.
fn readable(symbol: &str) -> String {
    match symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        Some((_module, procedure)) => procedure.to_owned(),
        None => addr2line::demangle_auto(symbol.into(), None).into_owned(),
    }
}
