//! Asks the reader of debug information, which is `mpiexec` with [`FLAG`], a question and that question's arguments.

use std::io::{ErrorKind, Read};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::sys::{install, poll, streams};

pub const FLAG: &str = "--read-debug-information";
/// The arguments are encoded places, and the answer has a line for each.
pub const LINES: &str = "lines";
/// The argument is a file, and the answer is [records](crate::diag::variables::record).
pub const GLOBALS: &str = "globals";
/// The same, with an address of code in that file.
pub const LOCALS: &str = "locals";
/// The arguments are a rank, its program, this library and [a crash's report](crate::sys::crash). It prints on stderr.
pub const CRASH: &str = "crash";

/// Debug information can be huge, and a job that has failed should end soon.
const LIMIT: Duration = Duration::from_secs(5);

/// The whole lines of the answer that have come in time; none if the reader does not run.
pub(in crate::diag) fn ask(question: &str, arguments: impl Iterator<Item = String>) -> String {
    let _reserved = streams::reserve();
    let Some(program) = install::launcher() else { return String::new() };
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
