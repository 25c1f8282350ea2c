//! Places inside a text, which whoever prints it turns into words.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use super::site::script_frame;
use super::{Place, Source, resolve};
use crate::sys::{backtrace, call_site, lock, python};

/// Encloses a call's frames, innermost first, with tabs between them.
const MARK: char = '\u{2}';

/// Enough to get out of a numerical library that has no debug information.
const KEPT_FRAMES: usize = 5;

/// The C library's code that starts the program and its threads.
const START_UP: [&str; 2] = ["/libc.so", "/libpthread"];

impl Place {
    /// Stands for " at FILE:LINE in FUNCTION", or for nothing if the place is unknown.
    pub fn marker(&self) -> String {
        marker_of(std::slice::from_ref(self))
    }
}

fn marker_of(frames: &[Place]) -> String {
    format!("{MARK}{}{MARK}", Vec::from_iter(frames.iter().map(Place::encode)).join("\t"))
}

/// A marker for the code that has called the library on this thread. The caller holds the global lock, and no
/// `RefCell` borrow: under Python, the lock is released.
pub fn caller() -> String {
    if let Some(frame) = python::is_present().then(|| lock::unlocked(script_frame)).flatten() {
        return Place::Script(frame).marker();
    }
    let (mut frames, mut has_entered, mut innermost) = (Vec::new(), false, 0);
    backtrace::unwind(|frame| {
        if call_site::is_in_library(frame.code) {
            has_entered = true;
        } else if has_entered {
            innermost = if innermost == 0 { frame.code } else { innermost };
            let is_start_up = |file: &str| START_UP.iter().any(|name| file.contains(name));
            let place = Some(Place::of_code(frame.code));
            frames.extend(place.filter(|it| matches!(it, Place::Code { file, .. } if !is_start_up(file))));
        }
        if frames.len() == KEPT_FRAMES { Break(()) } else { Continue(()) }
    });
    // The first walk unwinds, and the second uses what that has learnt.
    debug_assert!([(); 2].map(|()| call_site::find()).iter().all(|&code| code == innermost));
    marker_of(&frames)
}

fn frames_of(marked: &str) -> impl Iterator<Item = Place> {
    marked.split('\t').map(Place::decode).filter(|place| *place != Place::Unknown)
}

/// Replaces every marker by words.
pub fn in_words(texts: Vec<String>) -> Vec<String> {
    let marked = texts.iter().flat_map(|text| text.split(MARK).skip(1).step_by(2));
    let places = Vec::from_iter(marked.flat_map(frames_of));
    let sources = BTreeMap::from_iter(places.iter().zip(resolve(&places)));
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 => part.to_owned(),
        _ => show(frames_of(part).map(|place| &sources[&place])),
    };
    texts.iter().map(|text| text.split(MARK).enumerate().map(part).collect()).collect()
}

/// The innermost frame and, if that has no source line, the first that does.
fn show<'a>(mut frames: impl Iterator<Item = &'a Source>) -> String {
    let Some(innermost) = frames.next() else { return String::new() };
    match frames.find(|outer| outer.has_line).filter(|_| !innermost.has_line) {
        Some(outer) => format!(" at {} (called from {})", innermost.described(), outer.described()),
        None => format!(" at {}", innermost.described()),
    }
}
