//! Where in the program a rank called MPI. The rank notes return addresses as file and offset, and only
//! the process that prints the report turns them into source lines, with `addr2line` if that is installed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::sys::backtrace::{locate, return_addresses};

/// Encloses a list of frames, each a path and an offset, all separated by tabs.
const MARK: char = '\u{2}';

/// Enough to get out of a numerical library that has no debug information.
const KEPT_FRAMES: usize = 5;
/// Debug information can be huge, and the job should end soon.
const LOOK_UP_LIMIT: Duration = Duration::from_millis(800);

/// Other MPIs' language bindings, and the C library's start-up code.
const NOT_THE_PROGRAM: [&str; 3] = ["libmpi", "libc.so", "libpthread"];

/// Stands for " at FILE:LINE in FUNCTION", for the code that called the library on this thread.
pub fn caller() -> String {
    // A return address may already belong to the next line.
    let frames = return_addresses().filter_map(|address| locate(address.wrapping_sub(1)));
    let own = locate(caller as fn() -> String as usize).map(|(path, _)| path);
    let is_program = |path: &String| {
        Some(path) != own.as_ref() && !NOT_THE_PROGRAM.iter().any(|name| file_name(path).starts_with(name))
    };
    let frames =
        frames.skip_while(|(path, _)| Some(path) != own.as_ref()).filter(|(path, _)| is_program(path));
    let frames =
        Vec::from_iter(frames.take(KEPT_FRAMES).map(|(path, offset)| format!("{path}\t{offset:#x}")));
    format!("{MARK}{}{MARK}", frames.join("\t"))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A path and an offset.
type Frame<'a> = (&'a str, &'a str);

fn frames(marked: &str) -> impl Iterator<Item = Frame<'_>> {
    let mut words = marked.split('\t');
    std::iter::from_fn(move || words.next().zip(words.next()))
}

#[derive(Clone, Default)]
struct Place {
    function: Option<String>,
    line: Option<String>,
}

/// Replaces what [`caller`] gave by words.
pub(super) fn resolve(descriptions: Vec<String>) -> Vec<String> {
    let mut offsets = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (path, offset) in
        descriptions.iter().flat_map(|text| text.split(MARK).skip(1).step_by(2)).flat_map(frames)
    {
        offsets.entry(path).or_default().insert(offset);
    }
    let (deadline, mut places) = (Instant::now() + LOOK_UP_LIMIT, BTreeMap::new());
    for (&path, offsets) in &offsets {
        let found = look_up(path, offsets, deadline).unwrap_or_default();
        places.extend(offsets.iter().map(|&offset| (path, offset)).zip(found));
    }
    let in_words = |text: &String| {
        let part = |(at, part)| if at % 2 == 0 { String::from(part) } else { show(part, &places) };
        text.split(MARK).enumerate().map(part).collect()
    };
    descriptions.iter().map(in_words).collect()
}

/// The innermost frame and, if that has no source line, the first that does.
fn show(marked: &str, places: &BTreeMap<Frame<'_>, Place>) -> String {
    let mut known = frames(marked).map(|frame @ (path, offset)| {
        let Place { function, line } = places.get(&frame).cloned().unwrap_or_default();
        let function = function.map(|function| format!(" in {function}")).unwrap_or_default();
        (line.is_some(), line.unwrap_or_else(|| format!("{}+{offset}", file_name(path))) + &function)
    });
    let Some((has_line, innermost)) = known.next() else { return String::new() };
    match known.find(|(has_line, _)| *has_line).filter(|_| !has_line) {
        Some((_, outer)) => format!(" at {innermost} (called from {outer})"),
        None => format!(" at {innermost}"),
    }
}

fn look_up(path: &str, offsets: &BTreeSet<&str>, deadline: Instant) -> Option<Vec<Place>> {
    let _reserved = crate::sys::streams::reserve();
    let mut command = Command::new("addr2line");
    command.args(["-f", "-C", "-s", "-e", path]).args(offsets);
    // The rank's own variables could preload this library, or send the tool to a server for symbols.
    command.env_clear().envs(std::env::var_os("PATH").map(|folders| ("PATH", folders)));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (mut pipe, (done, output)) = (child.stdout.take()?, mpsc::channel());
    let reader = std::thread::Builder::new().spawn(move || {
        let mut text = String::new();
        done.send(pipe.read_to_string(&mut text).map(|_| text))
    });
    let text = reader
        .ok()
        .and_then(|_| output.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok());
    // Both fail only if the program has collected the child already.
    let _ = (child.kill(), child.wait());

    let text = text?.ok()?;
    let known = |word: &str| (!word.contains("??") && !word.ends_with(":?")).then(|| word.to_owned());
    let place = |pair: &[&str]| Place {
        function: known(pair[0]),
        line: pair[1].split(" (discriminator").next().and_then(known),
    };
    Some(Vec::from_iter(text.lines()).chunks_exact(2).map(place).collect())
}
