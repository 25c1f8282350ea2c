//! From places to source lines.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Place, reader};

/// Keeps a command line far below the kernel's limit.
const PLACES_PER_RUN: usize = 500;

/// Shows as `solver.c:88`, or without debug information as `solver+0x11a9`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    position: String,
    pub function: Option<String>,
    pub has_line: bool,
}

impl Source {
    /// What a place tells by itself.
    pub fn unresolved(place: &Place) -> Self {
        let (position, function) = match place {
            Place::Unknown => ("?".to_owned(), None),
            Place::Code { file, offset } => (format!("{}+{offset:#x}", file_name(file)), None),
            Place::Script(frame) => {
                (format!("{}:{}", file_name(&frame.file), frame.line), Some(printable(&frame.function)))
            }
        };
        Self { position: printable(&position), function, has_line: matches!(place, Place::Script(_)) }
    }

    /// Adds the reader's answer: `FILE:LINE`, a tab and the function, of which either may be empty.
    pub fn completed(self, answer: &str) -> Self {
        let (line, function) = answer.split_once('\t').unwrap_or_default();
        let function = (!function.is_empty()).then(|| printable(function));
        match line {
            "" => Self { function, ..self },
            _ => Self { position: printable(file_name(line)), function, has_line: true },
        }
    }

    /// With the function, if that is known: `solver.c:88 in main`.
    pub fn described(&self) -> String {
        match &self.function {
            Some(function) => format!("{self} in {function}"),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.position)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

/// One source for each place. It starts a process, so resolve many places at once.
pub fn resolve(places: &[Place]) -> Vec<Source> {
    let in_code = BTreeSet::from_iter(places.iter().filter(|place| matches!(place, Place::Code { .. })));
    let mut answers = BTreeMap::new();
    for batch in Vec::from_iter(in_code).chunks(PLACES_PER_RUN) {
        let text = reader::ask(reader::LINES, batch.iter().map(|place| place.encode()));
        answers.extend(batch.iter().copied().zip(text.lines().map(str::to_owned)));
    }
    let source = |place| match answers.get(place) {
        Some(answer) => Source::unresolved(place).completed(answer),
        None => Source::unresolved(place),
    };
    places.iter().map(source).collect()
}
