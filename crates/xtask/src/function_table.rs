//! Generates docs/manual/functions.md: which functions work, by chapter.

use std::collections::BTreeSet;

use crate::model::Function;
use crate::output::NOTICE;

pub fn page(functions: &[Function]) -> String {
    let built = functions.iter().filter(|function| function.built).count();
    let chapters: BTreeSet<_> = functions.iter().map(Function::chapter).collect();
    let row = |chapter: &str| {
        let names = |built: bool| {
            let chosen = functions.iter().filter(|f| f.chapter() == chapter && f.built == built);
            chosen.map(|function| format!("`{}`", function.name)).collect::<Vec<_>>().join(", ")
        };
        format!("| {chapter} | {} | {} |\n", names(true), names(false))
    };
    let rows: String = chapters.into_iter().map(row).collect();
    format!(
        "<!-- {NOTICE} -->\n# Functions\n\n\
         The library exports {} C functions, each also under its `PMPI_` name: those of the MPI 5.0 standard\n\
         ABI, the Fortran conversions, and the calls that MPI-3 removed. {built} are supported. One that is listed as\n\
         unsupported would link, and raise `MPI_ERR_UNSUPPORTED_OPERATION` when called.\n\n\
         | Module of `src/c` | Supported | Unsupported |\n|---|---|---|\n{rows}",
        functions.len()
    )
}
