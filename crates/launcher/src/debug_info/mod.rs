//! Reads debug information for the library, which asks through [`fastbox_engine::diag::source::reader`].

mod binary;
mod crash;
mod lines;
mod types;
mod variables;

use std::ffi::OsString;
use std::path::Path;

use fastbox_engine::diag::source::reader;

use crate::Result;

/// The arguments are those after [`reader::FLAG`].
pub fn answer(arguments: &[OsString]) -> Result<u8> {
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy().into_owned()));
    match &words[..] {
        [question, places @ ..] if question == reader::LINES => lines::print(places),
        [question, file] if question == reader::GLOBALS => variables::print_globals(Path::new(file)),
        [question, file, address] if question == reader::LOCALS => {
            variables::print_locals(Path::new(file), address.parse().unwrap_or(0))
        }
        [question, rank, program, library, report] if question == reader::CRASH => {
            crash::print(rank, program, library, report)
        }
        _ => return Err(failure!(USAGE, "{} is only for the library's own use", reader::FLAG)),
    }
    Ok(0)
}
