//! The picture of a job: what each rank waits for, with ranks that wait alike grouped together.
//!
//! The launcher takes it on request, and a rank takes it on proof of a deadlock. Each rank describes itself
//! in plain lines, in which [`number`] marks what may differ within a group and [`caller`] a source line.

mod grouping;
mod source;

use std::time::{Duration, Instant};

pub use grouping::{number, ranges};
pub use source::caller;

use crate::boot::control::Control;

/// How often a rank that sleeps in MPI looks around although nobody rang.
pub const LOOK_AROUND: Duration = Duration::from_millis(200);

/// How long ranks get to answer: each has some work to do, and there may be many to a core.
const PATIENCE: Duration = Duration::from_millis(600);
const PATIENCE_PER_RANK: Duration = Duration::from_millis(2);

/// Collects the answers to [`Control::ask`]. `absent` describes the ranks that cannot answer, and `silent`
/// the others that do not. Every line of the result starts with a newline.
pub fn picture(
    control: &Control,
    question: u32,
    absent: impl Fn(usize) -> Option<&'static str>,
    silent: impl Fn(usize) -> &'static str,
) -> String {
    let wait_records = control.wait_records();
    let deadline = Instant::now() + PATIENCE + PATIENCE_PER_RANK * wait_records.len() as u32;
    let answered = |rank: usize| wait_records[rank].has_answered(question);
    // One answer from a rank does not mean that all of its threads have looked around.
    std::thread::sleep(LOOK_AROUND * 9 / 8);
    while Instant::now() < deadline
        && !(0..wait_records.len()).all(|rank| answered(rank) || absent(rank).is_some())
    {
        std::thread::sleep(LOOK_AROUND / 8);
    }
    let describe = |rank| match answered(rank) {
        true => wait_records[rank].read(),
        false => absent(rank).unwrap_or_else(|| silent(rank)).to_owned(),
    };
    grouping::draw(&source::resolve((0..wait_records.len()).map(describe).collect()))
}
