//! `cargo xtask generate` writes every generated file; `cargo xtask check` fails if one is stale.
//!
//! The sources are the signatures in `src/c` and the table in `src/abi/constants.txt`.
#![forbid(unsafe_code)]

mod constants;
mod element;
mod entry;
mod fortran;
mod function_table;
mod header;
mod model;
mod output;
mod parse;
mod rust_constants;

use anyhow::{Result, bail};

use constants::{Abi, Constants};
use output::Output;

fn main() -> Result<()> {
    let mut output = match std::env::args().nth(1).as_deref() {
        Some("generate") => Output::new(true),
        Some("check") => Output::new(false),
        _ => bail!("usage: cargo xtask generate | check"),
    };
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;

    let functions = parse::functions()?;
    let constants = Constants::read()?;
    output.file(entry::PATH, entry::entry_points(&functions))?;
    output.file("src/c/entry/aliases.txt", entry::profiling_aliases(&functions))?;
    output.file("docs/manual/functions.md", function_table::page(&functions))?;
    let prototypes = header::prototypes()?;
    for abi in Abi::ALL {
        output.file(format!("src/abi/generated/{abi}.rs"), rust_constants::module(&constants, abi))?;
        output.file(abi.include("mpi.h"), header::mpi_h(&constants, &prototypes, abi))?;
    }
    fortran::generate(&functions, &constants, &mut output)?;
    output.finish()
}
