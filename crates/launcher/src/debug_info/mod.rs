//! Reads debug information for the library, which asks through [`fastbox_engine::diag::source::reader`].

mod binary;
mod lines;

use std::ffi::OsString;

use fastbox_engine::diag::source::reader;

use crate::Result;

/// The arguments are those after [`reader::FLAG`].
pub fn answer(arguments: &[OsString]) -> Result<u8> {
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy().into_owned()));
    match &words[..] {
        [question, places @ ..] if question == reader::LINES => lines::print(places),
        _ => return Err(failure!(USAGE, "{} is only for the library's own use", reader::FLAG)),
    }
    Ok(0)
}
