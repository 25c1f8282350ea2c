//! What `--stats` prints.

use super::summary::Summary;
use super::tables::{self, Room, Table};

const ROOM: Room = Room { costliest: 10, ranks: 32 };

pub const NO_FINDING: &str = "No findings.";

pub fn render(summary: &Summary<'_>) -> String {
    let mut text = format!("Fastbox MPI: statistics {}\n\n", summary.span());
    if summary.findings.is_empty() {
        text += &format!("{NO_FINDING}\n");
    } else {
        text += "Findings\n";
    }
    // Each is one line, so that grep finds it whole.
    text.extend(
        (1..).zip(&summary.findings).map(|(number, finding)| format!("  {number}. {}\n", finding.text)),
    );
    text.extend(summary.notes.iter().map(|note| format!("Note: {note}\n")));
    text.extend(tables::all(summary, ROOM).iter().map(aligned));
    text
}

fn aligned(table: &Table) -> String {
    let names = Vec::from_iter(table.columns.iter().map(|name| name.trim_start_matches('<').to_owned()));
    let rows = || std::iter::once(&names).chain(&table.rows);
    let width = |column: usize| rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..names.len()).map(width));
    let line = |row: &Vec<String>| {
        let cell = |((cell, width), column): ((&String, &usize), &&str)| match column.starts_with('<') {
            true => format!("  {cell:<width$}"),
            false => format!("  {cell:>width$}"),
        };
        String::from_iter(row.iter().zip(&widths).zip(table.columns).map(cell)).trim_end().to_owned() + "\n"
    };
    let rest = (table.left_out > 0).then(|| format!("  ... and {} smaller\n", table.left_out));
    format!("\n{}\n", table.title) + &String::from_iter(rows().map(line).chain(rest))
}
