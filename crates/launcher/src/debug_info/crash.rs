//! The backtrace of a rank that has crashed.

use std::io::Write;

use fastbox_engine::diag::source::{Place, Source};
use fastbox_engine::sys::signals;

use super::lines::Tables;

const MOST_SHOWN: usize = 10;

/// The rank waits for this process, and the job for the rank.
const LIMIT_SECONDS: u32 = 5;

/// `library` is the loader's name for ours, and `report` is from [`fastbox_engine::sys::crash`].
pub fn print(rank: &str, program: &str, library: &str, report: &str) {
    signals::die_in(LIMIT_SECONDS);
    let mut lines = report.lines();
    let signal = signals::describe(lines.next().and_then(|number| number.parse().ok()).unwrap_or(0));
    let mut frames = Vec::from_iter(lines.filter_map(|line| line.split_once(' ')));
    // The handler and the kernel's return from it come first, unless the library is part of the program.
    let is_ours = |file: &str| file == library && !library.is_empty();
    let handler = frames.iter().position(|&(_, file)| file != library).map_or(frames.len(), |last| last + 1);
    frames.drain(..handler);
    // Of the frames in this library or in C's, only the function that was called matters.
    let is_system = |file: &str| is_ours(file) || file.contains("/libc.so") || file.contains("/libpthread");
    let runs = frames.chunk_by(|inner, outer| inner == outer || inner.1 == outer.1 && is_system(inner.1));
    let mut frames = Vec::from_iter(
        runs.filter_map(|run| Some((run.last()?, run.iter().all(|it| it == &run[0]) && run.len() > 1))),
    );
    // The C library starts the program and its threads, and only `_start` comes before it.
    if let Some(last) = frames.iter().rposition(|((_, file), _)| is_system(file) && !is_ours(file))
        && last > 0
        && last + 2 >= frames.len()
    {
        frames.truncate(last);
    }

    let (mut text, mut tables) =
        (format!("Fastbox MPI: rank {rank} has crashed with {signal}\n"), Tables::default());
    for (depth, &(&(offset, file), repeats)) in frames.iter().take(MOST_SHOWN).enumerate() {
        let offset = u64::from_str_radix(offset, 16).unwrap_or(0);
        let place = Place::Code { file: if file.is_empty() { program } else { file }.into(), offset };
        // The library's own lines would mean nothing to the user.
        let answer = if is_ours(file) { tables.symbol(&place) } else { tables.answer(&place) };
        let source = Source::unresolved(&place).completed(&answer);
        let (lead, note) =
            (if depth == 0 { "at" } else { "called from" }, if repeats { ", repeatedly" } else { "" });
        text += &format!("  {lead} {}{note}\n", source.described());
    }
    // If it fails, there is nowhere left to say so.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
