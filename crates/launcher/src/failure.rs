//! What goes wrong in the launcher itself, and how it speaks to the user.

use std::io::{self, ErrorKind, Write};

/// A message and the exit status that goes with it.
#[derive(Debug, PartialEq, Eq)]
pub struct Failure {
    pub status: u8,
    pub message: String,
}

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Builds a [`Failure`]: `failure!(USAGE, "{flag} needs a value")`.
macro_rules! failure {
    ($status:ident, $($message:tt)+) => {
        $crate::Failure { status: $crate::Failure::$status, message: format!($($message)+) }
    };
}

impl Failure {
    // The statuses that shells and `timeout` use.
    pub const GENERAL: u8 = 1;
    pub const USAGE: u8 = 2;
    pub const TIMED_OUT: u8 = 124;
    pub const CANNOT_RUN: u8 = 126;
    pub const NOT_FOUND: u8 = 127;

    pub fn status_for_signal(signal: i32) -> u8 {
        128 + signal as u8
    }

    /// For a system call that failed: "cannot `action`: cause".
    pub fn cannot(action: &str) -> impl Fn(io::Error) -> Self {
        move |cause| failure!(GENERAL, "cannot {action}: {cause}")
    }

    /// For a program that did not start.
    pub fn cannot_run(program: impl std::fmt::Display, cause: &io::Error) -> Self {
        let status = if cause.kind() == ErrorKind::NotFound { Self::NOT_FOUND } else { Self::CANNOT_RUN };
        Self { status, message: format!("cannot run {program}: {cause}") }
    }
}

impl From<fastbox_engine::Error> for Failure {
    fn from(error: fastbox_engine::Error) -> Self {
        failure!(GENERAL, "{error}")
    }
}

/// Prints a message in one write. Unlike `eprintln!`, it survives a closed stderr.
pub fn say_as(command: &str, message: &str) {
    let _ = io::stderr().write_all(format!("{command}: {message}\n").as_bytes());
}

pub fn say(message: &str) {
    say_as("mpiexec", message);
}

/// Prints the answer to a query such as `--help`.
pub fn answer(text: &str) -> Result<u8> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Failure::cannot("write to stdout")(cause)),
        _ => Ok(0),
    }
}
