//! The hang report: what each rank waits for, with ranks that wait alike grouped together.
//!
//! The launcher collects it on request, and a rank does on proof of a deadlock. Each rank describes itself in plain
//! lines, in which [`super::number`] marks what may differ within a group and [`super::caller`] a source line.

use std::time::{Duration, Instant};

use super::{grouping, source};
use crate::boot::control::Control;
use crate::progress::WAKE_INTERVAL;

/// How long ranks get to answer: each has some work to do, and there may be many to a core.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(600);
const ANSWER_TIMEOUT_PER_RANK: Duration = Duration::from_millis(2);

/// Collects the answers to [`Control::ask`]. `absent` describes the ranks that cannot answer, and `silent`
/// the others that do not. Every line of the result starts with a newline.
pub fn collect(
    control: &Control,
    question: u32,
    absent: impl Fn(usize) -> Option<&'static str>,
    silent: impl Fn(usize) -> &'static str,
) -> String {
    format(descriptions(control, question, absent, silent))
}

/// The report, from a description of each rank.
pub(super) fn format(descriptions: Vec<String>) -> String {
    grouping::format(&source::in_words(descriptions))
}

/// As [`collect`], by local rank and not yet in words.
pub(super) fn descriptions(
    control: &Control,
    question: u32,
    absent: impl Fn(usize) -> Option<&'static str>,
    silent: impl Fn(usize) -> &'static str,
) -> Vec<String> {
    let wait_records = control.wait_records();
    let deadline = Instant::now() + ANSWER_TIMEOUT + ANSWER_TIMEOUT_PER_RANK * wait_records.len() as u32;
    let answered = |rank: usize| control.has_answered(rank, question);
    // One answer from a rank does not mean that all of its threads have woken.
    std::thread::sleep(WAKE_INTERVAL * 9 / 8);
    while Instant::now() < deadline
        && !(0..wait_records.len()).all(|rank| answered(rank) || absent(rank).is_some())
    {
        std::thread::sleep(WAKE_INTERVAL / 8);
    }
    let describe = |rank| match answered(rank) {
        true => wait_records[rank].read(),
        false => absent(rank).unwrap_or_else(|| silent(rank)).to_owned(),
    };
    (0..wait_records.len()).map(describe).collect()
}
