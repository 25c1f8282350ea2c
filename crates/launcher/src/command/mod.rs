//! What the user asked `mpiexec` for. Parsing reads no file and no variable, and never panics.

mod flags;
pub mod hosts;
pub mod layout;
mod parse;
pub mod rank_file;
pub mod streams;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use flags::help;

use crate::Result;
use crate::install::Abi;
use hosts::Host;
use layout::Layout;
use streams::{Stdin, Streams};

/// More than any machine can run; it keeps a mistyped count from filling the memory.
const MAX_RANKS: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Run,
    Explain,
    Help,
    Version,
}

pub type Variable = (OsString, OsString);

/// One part of `a : b`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The command and its arguments.
    pub words: Vec<OsString>,
    /// 0 if the count was not given, until [`Request::resolve`] has chosen it.
    pub ranks: u32,
    /// Later ones win.
    pub variables: Vec<Variable>,
    pub folder: Option<PathBuf>,
    pub search_path: Option<OsString>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Request {
    pub action: Action,
    pub programs: Vec<Program>,
    /// For all programs; a program's own win.
    pub variables: Vec<Variable>,
    /// Variables named by `-x` with no value. On this host, ranks inherit them anyway.
    pub exported: Vec<OsString>,
    pub abi: Option<Abi>,
    pub hosts: Vec<Host>,
    pub layout: Layout,
    /// The values of these flags as written, for another launcher.
    pub bind_to: Option<String>,
    pub map_by: Option<String>,
    pub display_map: bool,
    pub rank_by: Option<String>,
    pub forbids_oversubscription: bool,
    pub streams: Streams,
    /// About flags that will not have their usual effect.
    pub warnings: Vec<String>,
    pub is_quiet: bool,
    pub timeout: Option<Duration>,
    pub for_hydra: Vec<OsString>,
    pub for_open_mpi: Vec<OsString>,
    pub host_files: Vec<PathBuf>,
    /// Variables, each with a path from the present folder.
    output_files: Vec<(&'static str, PathBuf)>,
    program_file: Option<PathBuf>,
}

impl Request {
    /// Reads the files and variables that the command line leaves to, and settles each program's ranks.
    pub fn resolve(&mut self) -> Result {
        if let Some(file) = self.program_file.take() {
            let words = parse::program_file(&read_text("program file", &file)?)?;
            self.parse_more(&words)?;
        }
        for (variable, path) in self.output_files.drain(..) {
            self.variables.push((variable.into(), std::path::absolute(&path).unwrap_or(path).into()));
        }
        for file in &self.host_files {
            let hosts = hosts::parse_file(&read_text("host file", file)?);
            self.hosts.extend(hosts.map_err(|why| failure!(USAGE, "host file {}: {why}", file.display()))?);
        }
        if let Some(file) = &self.layout.rank_file {
            let entries = rank_file::parse(&read_text("rank file", file)?);
            self.layout.entries =
                entries.map_err(|why| failure!(USAGE, "rank file {}: {why}", file.display()))?;
            if self.hosts.is_empty() {
                let names = self.layout.entries.iter().filter_map(|entry| entry.host.clone());
                self.hosts.extend(names.map(|name| Host { name, slots: Some(1) }));
            }
        }
        self.hosts = hosts::merged(&self.hosts);
        if self.timeout.is_none() {
            self.timeout =
                setting("MPIEXEC_TIMEOUT").map(|text| seconds("MPIEXEC_TIMEOUT", &text)).transpose()?;
        }
        self.timeout.take_if(|limit| limit.is_zero());
        if self.abi.is_none() {
            self.abi = setting("FASTBOX_ABI").as_deref().map(Abi::parse).transpose()?;
        }
        self.choose_ranks()
    }

    fn choose_ranks(&mut self) -> Result {
        let per_host = self.layout.ranks_per_host();
        let slots = |host: &Host| u64::from(per_host.or(host.slots).unwrap_or(1));
        let capacity = self.hosts.iter().map(slots).sum::<u64>().max(per_host.unwrap_or(1).into());
        let capacity =
            Some(self.layout.entries.len() as u64).filter(|&listed| listed > 0).unwrap_or(capacity);
        let is_only_program = self.programs.len() == 1;
        for program in self.programs.iter_mut().filter(|program| program.ranks == 0) {
            program.ranks = if is_only_program { capacity.try_into().unwrap_or(u32::MAX) } else { 1 };
        }
        match self.programs.iter().map(|program| u64::from(program.ranks)).sum::<u64>() {
            0 if self.action == Action::Run => Err(failure!(USAGE, "no program to run; try mpiexec --help")),
            size if size > MAX_RANKS.into() => {
                Err(failure!(USAGE, "{size} ranks are over the limit of {MAX_RANKS}"))
            }
            size => match self.streams.stdin {
                Stdin::Rank(rank @ 1..) if size <= rank.into() => {
                    Err(failure!(USAGE, "--stdin is {rank}, but the job has ranks 0 to {}", size.max(1) - 1))
                }
                _ => Ok(()),
            },
        }
    }

    /// The value that a variable will have for a program, as far as the user decides it.
    pub fn variable(&self, program: &Program, name: &str) -> Option<OsString> {
        let given = self.variables.iter().chain(&program.variables).rfind(|(key, _)| key == name);
        given.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name))
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item: std::fmt::Display>) {
        for warning in warnings.into_iter().filter(|_| !self.is_quiet) {
            crate::failure::say(&format!("warning: {warning}"));
        }
    }

    pub fn size(&self) -> usize {
        self.programs.iter().map(|program| program.ranks as usize).sum()
    }
}

/// A variable's value, unless it is unset or empty.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn seconds(what: &str, text: &str) -> Result<Duration> {
    let limit = text.trim().parse().ok().filter(|&seconds: &f64| seconds <= u32::MAX.into());
    let limit = limit.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or_else(|| failure!(USAGE, "{what} is \"{text}\", but must be a number of seconds"))
}

fn read_text(kind: &str, file: &std::path::Path) -> Result<String> {
    let bytes = std::fs::read(file);
    let bytes =
        bytes.map_err(|cause| failure!(USAGE, "cannot read the {kind} {}: {cause}", file.display()))?;
    if bytes.contains(&0) {
        return Err(failure!(USAGE, "the {kind} {} is not plain text; save it as UTF-8", file.display()));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
