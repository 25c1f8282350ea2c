//! The page's pictures, in SVG. They hold figures only, and no name from the program.

use super::instant::Cause;
use super::summary::{RankTimes, Summary};
use super::traffic::{KINDS, MOST_CELLS};
use super::units;

/// For computing, transfer and each cause. Colour-blind readers can tell them apart.
const COLOURS: [&str; 2 + Cause::ALL.len()] =
    ["#b9c4d0", "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9", "#cc79a7"];

/// From few bytes to many, each for four times as many as the one before.
const SHADES: [&str; 7] = ["#dbe9f6", "#b5d2ea", "#85b7dc", "#5598ca", "#2f78b5", "#14579a", "#0a3568"];

/// Up to this many bars or cells in a row have gaps, and a label each.
const FEW: usize = 16;
/// Up to this many cells in a row tell their bytes under the pointer.
const MOST_TITLED: usize = 32;

fn legend(entries: impl Iterator<Item = (&'static str, String)>) -> String {
    let entry = |(colour, name)| format!("<span><i style=\"background:{colour}\"></i>{name}</span>");
    format!("<div class=\"legend\">{}</div>", String::from_iter(entries.map(entry)))
}

/// The positions among `count` that get a label.
fn labelled(count: usize, most: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(count.div_ceil(most).next_power_of_two())
}

/// 1, 2 or 5 times a power of ten, which divides `top` into at most five parts.
fn round_step(top: f64) -> f64 {
    let power = 10_f64.powf((top / 5.0).log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| top / step <= 5.0)
        .unwrap_or(10.0 * power)
}

pub fn bars(summary: &Summary<'_>) -> String {
    const LEFT: f64 = 64.0;
    const WIDTH: f64 = 968.0;
    const BASE: f64 = 210.0;
    const HEIGHT: f64 = 200.0;
    let names = Vec::from_iter(["computing", "transfer"].into_iter().chain(Cause::ALL.map(Cause::name)));
    let parts =
        |rank: &RankTimes| Vec::from_iter([rank.computing, rank.transfer].into_iter().chain(rank.waiting));
    let blocks = Vec::from_iter(summary.ranks.chunks(summary.ranks.len().div_ceil(MOST_CELLS)));
    let top = summary.ranks.iter().map(|rank| rank.run).fold(1e-6, f64::max);
    let (pitch, step) = (WIDTH / blocks.len() as f64, round_step(top));
    let width = if blocks.len() <= 4 * FEW { 0.8 * pitch } else { pitch };

    let mut svg = String::new();
    for seconds in (0..).map(|line| f64::from(line) * step).take_while(|&seconds| seconds <= top) {
        let (y, digits) = (BASE - HEIGHT * seconds / top, (-step.log10()).ceil().max(0.0) as usize);
        svg += &format!("<line x1=\"{LEFT}\" x2=\"{}\" y1=\"{y:.1}\" y2=\"{y:.1}\"/>", LEFT + WIDTH);
        svg += &format!(
            "<text x=\"{}\" y=\"{:.1}\" text-anchor=\"end\">{seconds:.digits$} s</text>\n",
            LEFT - 6.0,
            y + 4.0
        );
    }
    let mut is_used = [false; COLOURS.len()];
    for (position, block) in blocks.iter().enumerate() {
        let (x, mut y) = (LEFT + pitch * position as f64 + (pitch - width) / 2.0, BASE);
        let mut title = units::ranks(&Vec::from_iter(block.iter().map(|rank| rank.rank)));
        svg += "<g class=\"bar\">";
        for (part, colour) in COLOURS.iter().enumerate() {
            let seconds = block.iter().map(|rank| parts(rank)[part]).sum::<f64>() / block.len() as f64;
            if seconds > 0.0 {
                let height = HEIGHT * seconds / top;
                (y, is_used[part]) = (y - height, true);
                svg += &format!(
                    "<rect x=\"{x:.2}\" y=\"{y:.2}\" width=\"{width:.2}\" height=\"{height:.2}\" fill=\"{colour}\"/>"
                );
                title += &format!("\n{}: {seconds:.6} s", names[part]);
            }
        }
        svg += &format!("<title>{title}</title></g>\n");
    }
    svg += &format!("<text x=\"{}\" y=\"{}\" text-anchor=\"end\">rank</text>", LEFT - 14.0, BASE + 22.0);
    for position in labelled(blocks.len(), FEW) {
        let (x, rank) = (LEFT + pitch * (position as f64 + 0.5), blocks[position][0].rank);
        svg += &format!("<text x=\"{x:.1}\" y=\"{}\" text-anchor=\"middle\">{rank}</text>", BASE + 22.0);
    }
    let used =
        (0..COLOURS.len()).filter(|&part| is_used[part]).map(|part| (COLOURS[part], names[part].to_owned()));
    legend(used)
        + &format!(
            "<svg id=\"bars\" role=\"img\" aria-label=\"Time by rank\" viewBox=\"0 0 1040 240\">\n{svg}</svg>"
        )
}

pub fn heat_maps(summary: &Summary<'_>) -> String {
    let kinds = KINDS.into_iter().zip(&summary.traffic.matrices);
    match String::from_iter(kinds.filter_map(|(kind, matrix)| heat_map(summary, kind, matrix))) {
        maps if maps.is_empty() => "<p class=\"aside\">No bytes have passed between ranks.</p>".to_owned(),
        maps => format!("<div class=\"maps\">\n{maps}</div>"),
    }
}

fn heat_map(summary: &Summary<'_>, kind: &str, matrix: &[Vec<u64>]) -> Option<String> {
    const MARGIN: f64 = 40.0;
    matrix.iter().flatten().find(|&&bytes| bytes > 0)?;
    // All maps have the same shades.
    let most = summary.traffic.matrices.iter().flatten().flatten().copied().max()?;
    // A cell of a large job needs every pixel, and a small job's map need not push the tables off the screen.
    let side = if matrix.len() <= FEW { 240.0 } else { 448.0 };
    let shade =
        |bytes: u64| Some((SHADES.len() - 1).saturating_sub(most.checked_div(bytes)?.ilog(4) as usize));
    let (traffic, pitch) = (&summary.traffic, side / matrix.len() as f64);
    let label = |cell| traffic.label(cell, summary.run.size);

    // One path for each shade, with a stroke for each run of cells, keeps 65,536 cells small.
    let mut paths = SHADES.map(|_| String::new());
    for (y, row) in matrix.iter().enumerate() {
        let mut x = 0;
        for cells in row.chunk_by(|&a, &b| shade(a) == shade(b)) {
            shade(cells[0])
                .into_iter()
                .for_each(|shade| paths[shade] += &format!("M{x} {y}h{0}v1h-{0}z", cells.len()));
            x += cells.len();
        }
    }
    let used = Vec::from_iter((0..SHADES.len()).filter(|&shade| !paths[shade].is_empty()));
    let mut svg = format!("<g transform=\"translate({MARGIN} {MARGIN}) scale({pitch})\">");
    svg += &format!("<rect class=\"plot\" width=\"{0}\" height=\"{0}\" fill=\"#f6f7f9\"/>\n", matrix.len());
    svg.extend(
        used.iter().map(|&shade| format!("<path fill=\"{}\" d=\"{}\"/>\n", SHADES[shade], paths[shade])),
    );
    for (y, row) in matrix.iter().enumerate().filter(|_| matrix.len() <= MOST_TITLED) {
        for (x, &bytes) in row.iter().enumerate().filter(|&(_, &bytes)| bytes > 0) {
            let title = format!("<title>{} to {}: {}</title>", label(y), label(x), units::bytes(bytes));
            svg += &format!(
                "<rect x=\"{x}\" y=\"{y}\" width=\"1\" height=\"1\" fill=\"transparent\">{title}</rect>"
            );
        }
    }
    svg += "</g>\n";
    for cell in labelled(matrix.len(), FEW / 2) {
        let (at, rank) = (MARGIN + pitch * (cell as f64 + 0.5), cell * traffic.ranks_per_cell);
        svg += &format!("<text x=\"{at:.1}\" y=\"{}\" text-anchor=\"middle\">{rank}</text>", MARGIN - 6.0);
        svg += &format!(
            "<text x=\"{}\" y=\"{:.1}\" text-anchor=\"end\">{rank}</text>\n",
            MARGIN - 6.0,
            at + 4.0
        );
    }
    svg += &format!(
        "<text x=\"{}\" y=\"14\" text-anchor=\"middle\">to rank</text><text y=\"{}\">from</text>",
        MARGIN + side / 2.0,
        MARGIN - 16.0
    );
    let bound = |shade: usize| format!("up to {}", units::bytes(most >> (2 * (SHADES.len() - 1 - shade))));
    let (legend, whole) =
        (legend(used.iter().map(|&shade| (SHADES[shade], bound(shade)))), MARGIN + side + 8.0);
    Some(format!(
        "<figure style=\"flex-basis:{whole}px\"><figcaption>Bytes, {kind}</figcaption>\
         <svg class=\"map\" role=\"img\" aria-label=\"Bytes, {kind}\" viewBox=\"0 0 {whole} {whole}\">{svg}</svg>{legend}</figure>\n"
    ))
}
