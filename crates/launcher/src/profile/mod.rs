//! `--stats`, `--report` and `--trace`: from the ranks' records to words, a page and a timeline.
//!
//! ```text
//! collect ── record ── run ──┬── instant ── waits ── findings ──┐
//!                            ├── traffic ───────────────────────┴── summary ── tables ──┬── text
//!                            └── trace                                                  └── page, charts, json
//! ```
//!
//! [`fastbox_engine::diag::profile`] makes the records.

mod charts;
mod collect;
mod findings;
mod idle;
mod instant;
mod json;
mod meeting;
mod page;
mod record;
mod run;
mod summary;
mod tables;
mod text;
mod trace;
mod traffic;
mod units;
mod waits;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub use collect::collect;
use fastbox_engine::diag::profile::{Options, collector};
use fastbox_engine::sys::daemon;

use crate::Result;
use crate::command::Request;
use crate::failure::say_as;
use run::Run;
use summary::Summary;

/// Refuses a file that cannot be written, before any rank starts.
pub fn check_paths(request: &Request) -> Result {
    // Rank 0 decides where the files go.
    let Some(program) = request.programs.first() else { return Ok(()) };
    let folder = program.folder.clone().unwrap_or_default();
    let variable = |name: &str| request.variable(program, name).filter(|path| !path.is_empty());
    let options = Options::with_files(|name| Some(folder.join(variable(name)?).into()));
    options.check_paths().map_err(|error| failure!(USAGE, "{error}"))
}

/// Whether the process writes a job's statistics, which it can only do once the ranks have ended.
pub fn is_collector(pid: u32) -> bool {
    daemon::is_named(pid, collector::NAME)
}

fn say(message: &str) {
    say_as("Fastbox MPI", message);
}

/// Where the text also goes if the launcher may no longer pass it on.
const TEXT_FILE: &str = "fastbox-stats.txt";

/// Writes all that was asked for. `is_unheard` says that what is printed after a failure may be lost.
fn publish(options: &Options, records: Vec<Vec<u64>>, is_unheard: bool) {
    let Some(run) = Run::of(records) else { return };
    if options.stats || options.report.is_some() {
        let summary = Summary::of(&run);
        if options.stats {
            let text = text::render(&summary);
            // A closed stderr is no reason to leave the files unwritten.
            _ = io::stderr().write_all(text.as_bytes());
            if is_unheard && !run.is_complete {
                write(Path::new(TEXT_FILE), |out| out.write_all(text.as_bytes()));
            }
        }
        options
            .report
            .iter()
            .for_each(|path| _ = write(path, |out| out.write_all(page::render(&summary).as_bytes())));
    }
    if let Some(path) = &options.trace
        && let Some(Some(warning)) = write(path, |out| trace::write(&run, options.trace_limit, out))
    {
        say(&format!("{}: {warning}", path.display()));
    }
}

fn write<T>(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Option<T> {
    let attempt = || {
        let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
        let outcome = contents(&mut out)?;
        out.flush().map(|()| outcome)
    };
    attempt().inspect_err(|cause| say(&format!("cannot write {}: {cause}", path.display()))).ok()
}
