//! Asks the reader of debug information, which is `mpiexec` with [`FLAG`], a question and that question's arguments.

use std::io::{ErrorKind, Read};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::sys::{call_site, poll, streams};

pub const FLAG: &str = "--read-debug-information";
/// The arguments are encoded places, and the answer has a line for each.
pub const LINES: &str = "lines";
/// The argument is a file, and the answer is [records](crate::diag::variables::record).
pub const GLOBALS: &str = "globals";
/// The same, with an address of code in that file.
pub const LOCALS: &str = "locals";

/// Debug information can be huge, and a job that has failed should end soon.
const LIMIT: Duration = Duration::from_secs(5);

/// How far above the library's file its install may start, as for `lib/fastbox/mpich/libmpi.so.12`.
const DEEPEST_LIBRARY: usize = 4;

/// The `mpiexec` of the install that this code belongs to, be it in a library or in `mpiexec` itself.
fn program() -> Option<PathBuf> {
    let own = call_site::own_object()?.path()?;
    let mut candidates =
        own.ancestors().skip(1).take(DEEPEST_LIBRARY).map(|folder| folder.join("bin/mpiexec"));
    candidates.find(|file| file.is_file())
}

/// The whole lines of the answer that have come in time; none if the reader does not run.
pub(in crate::diag) fn ask(question: &str, arguments: impl Iterator<Item = String>) -> String {
    let _reserved = streams::reserve();
    let Some(program) = program() else { return String::new() };
    let mut command = Command::new(program);
    // The rank's own variables could preload this library or a tool.
    command.args([FLAG, question]).args(arguments).env_clear();
    let Ok(mut child) = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    else {
        return String::new();
    };
    let mut pipe = child.stdout.take().expect("it was asked for");
    let (deadline, mut answer, mut piece) = (Instant::now() + LIMIT, Vec::new(), vec![0; 16 << 10]);
    loop {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            _ = child.kill();
            break;
        };
        if poll::readable([pipe.as_fd()], Some(left))[0] {
            match pipe.read(&mut piece) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
                Ok(count) => answer.extend_from_slice(&piece[..count]),
            }
        }
    }
    drop(pipe);
    // It fails only if the program has collected the child already.
    _ = child.wait();
    answer.truncate(answer.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
    String::from_utf8_lossy(&answer).into_owned()
}
