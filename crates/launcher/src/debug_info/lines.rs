//! The source line and the function at an address.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use addr2line::Loader;
use fastbox_engine::diag::source::Place;

use super::binary::Binary;

/// Prints `FILE:LINE`, a tab and the function for each encoded place. What is unknown is left empty.
pub fn print(places: &[String]) {
    let mut files = HashMap::new();
    for place in places {
        let (line, function) = match Place::decode(place) {
            Place::Code { file, offset } => {
                let table = files.entry(file).or_insert_with_key(|file| Table::open(Path::new(file)));
                table.as_ref().map(|table| table.look_up(offset)).unwrap_or_default()
            }
            _ => Default::default(),
        };
        let [line, function] =
            [line, function].map(|it| it.unwrap_or_default().replace(char::is_control, "?"));
        // One line at a time, so that the answers so far count if time runs out.
        if writeln!(std::io::stdout(), "{line}\t{function}").is_err() {
            return;
        }
    }
}

struct Table {
    binary: Binary,
    dwarf: Option<Loader>,
}

impl Table {
    fn open(path: &Path) -> Option<Self> {
        let binary = Binary::open(path)?.with_debug_information();
        Some(Self { dwarf: Loader::new(&binary.path).ok(), binary })
    }

    fn look_up(&self, address: u64) -> (Option<String>, Option<String>) {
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
