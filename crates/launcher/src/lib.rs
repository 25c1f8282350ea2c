//! The launcher and the compiler wrappers: one program that takes its role from the name it is run under.
#![deny(unsafe_code)]

#[macro_use]
mod failure;

pub mod command;
mod debug_info;
mod explain;
mod external;
mod hybrid;
mod install;
mod job;
mod output;
mod placement;
mod profile;
mod search;
mod swap;
mod wrapper;

use std::ffi::OsString;
use std::path::Path;

use command::{Action, Request};
pub use failure::{Failure, Result};
use fastbox_engine::diag::profile::collector;
use fastbox_engine::diag::source::reader;
use fastbox_engine::dynamic::request;

/// Runs a command line, program name included, and returns the exit status.
pub fn run(words: Vec<OsString>) -> u8 {
    let Some((program, arguments)) = words.split_first() else { return Failure::USAGE };
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let language = wrapper::Language::of_command(&name);
    let outcome = match language {
        Some(language) => wrapper::run(language, arguments),
        None if arguments.first().is_some_and(|word| word == reader::FLAG) => {
            debug_info::answer(&arguments[1..])
        }
        None if arguments.first().is_some_and(|word| word == request::FLAG) => job::spawned::run(arguments),
        None if arguments.first().is_some_and(|word| word == collector::FLAG) => {
            profile::collect(&arguments[1..])
        }
        None => launch(arguments),
    };
    outcome.unwrap_or_else(|failure| {
        failure::say_as(if language.is_some() { &name } else { "mpiexec" }, &failure.message);
        failure.status
    })
}

fn launch(arguments: &[OsString]) -> Result<u8> {
    let mut request = Request::parse(arguments)?;
    match request.action {
        Action::Help => failure::answer(&command::help()),
        Action::Version => failure::answer(&format!("mpiexec ({})", install::VERSION)),
        Action::Explain => {
            request.resolve()?;
            failure::answer(&explain::report(&request)?)
        }
        Action::Run => {
            request.resolve()?;
            profile::check_paths(&request)?;
            request.warn(&request.warnings);
            match external::other_host(&request) {
                Some(host) => external::run(&request, host),
                None => job::run(&request),
            }
        }
    }
}
