//! What `--report` writes: one page that loads nothing and runs no script.

use super::summary::Summary;
use super::tables::{self, Room, Table};
use super::{charts, json, text, units};

const ROOM: Room = Room { costliest: 50, ranks: 256 };

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn render(summary: &Summary<'_>) -> String {
    let (run, style) = (summary.run, include_str!("page.css"));
    let findings = match String::from_iter(
        summary.findings.iter().map(|it| format!("<li>{}</li>\n", escaped(&it.text))),
    ) {
        items if items.is_empty() => format!("<p id=\"findings\">{}</p>", text::NO_FINDING),
        items => format!("<ol id=\"findings\">\n{items}</ol>"),
    };
    let notes = String::from_iter(
        summary.notes.iter().map(|note| format!("<p class=\"aside\">{}</p>\n", escaped(note))),
    );
    let metric = |(name, value)| format!("<div><b>{}</b> {name}</div>", units::percent(value));
    let metrics = String::from_iter(summary.efficiency.named().map(metric));
    let tables = String::from_iter(tables::all(summary, ROOM).iter().map(table));
    // Only a `<` can end the element or start a comment in it, and in JSON it can only be inside a string.
    let figures = json::figures(summary).to_string().replace('<', "\\u003c");
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Fastbox MPI report</title>
<style>
{style}</style>
</head>
<body>
<h1>Fastbox MPI report</h1>
<p class="aside">{size} {ranks}, {seconds:.3} s {span}</p>
{findings}
{notes}<div class="metrics">{metrics}</div>
<h2>Time by rank</h2>
{bars}
<h2>Traffic</h2>
{maps}
{tables}<script type="application/json" id="figures">{figures}</script>
</body>
</html>
"#,
        size = run.size,
        ranks = if run.size == 1 { "rank" } else { "ranks" },
        seconds = units::seconds((run.end() - run.start()) as f64),
        span = summary.span(),
        bars = charts::bars(summary),
        maps = charts::heat_maps(summary),
    )
}

fn table(table: &Table) -> String {
    let row = |tag: &str, cells: &mut dyn Iterator<Item = &str>| {
        let cell = |(cell, column): (&str, &&str)| {
            let class = if column.starts_with('<') { " class=\"words\"" } else { "" };
            format!("<{tag}{class}>{}</{tag}>", escaped(cell))
        };
        format!("<tr>{}</tr>\n", String::from_iter(cells.zip(table.columns).map(cell)))
    };
    let head = row("th", &mut table.columns.iter().map(|name| name.trim_start_matches('<')));
    let body =
        String::from_iter(table.rows.iter().map(|cells| row("td", &mut cells.iter().map(String::as_str))));
    let rest =
        (table.left_out > 0).then(|| format!("<p class=\"aside\">... and {} smaller</p>\n", table.left_out));
    format!(
        "<h2>{}</h2>\n<div class=\"table\"><table>\n{head}{body}</table></div>\n{}",
        table.title,
        rest.unwrap_or_default()
    )
}
