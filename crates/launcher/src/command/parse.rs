//! From the words of a command line to a [`Request`].

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::slice::Iter;

use fastbox_engine::sys::check_kinds::Kinds;
use fastbox_engine::sys::settings::CHECK;
use fastbox_engine::sys::topology::{Unit, cpu_list};

use super::flags::{self, Flag, Meaning};
use super::{Action, Program, Request, Variable, hosts, seconds};
use crate::Result;
use crate::install::Abi;

impl Request {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut request = Self { stdin: Some(0), ..Self::default() };
        request.parse_more(words)?;
        Ok(request)
    }

    pub(super) fn parse_more(&mut self, words: &[OsString]) -> Result {
        let mut exports = Vec::new();
        let has_parts = words.iter().any(|word| word == ":");
        for part in words.split(|word| word == ":") {
            let mut program = Program { variables: exports.clone(), ..Program::default() };
            let mut rest = part.iter();
            while let Some(word) = rest.as_slice().first().filter(|word| word.as_bytes().starts_with(b"-")) {
                rest.next();
                if word == "--" {
                    break;
                }
                let (flag, values) = read_flag(word, &mut rest)?;
                self.apply(flag, word, &values, &mut program, &mut exports)?;
                if matches!(self.action, Action::Help | Action::Version) {
                    return Ok(());
                }
            }
            program.words = rest.cloned().collect();
            if !program.words.is_empty() {
                self.programs.push(program);
            } else if has_parts {
                return Err(failure!(USAGE, "each side of a \":\" needs a program"));
            }
        }
        Ok(())
    }

    fn apply(
        &mut self,
        flag: &Flag,
        word: &OsStr,
        values: &[&OsStr],
        program: &mut Program,
        exports: &mut Vec<Variable>,
    ) -> Result {
        let value = values.first().copied().unwrap_or_default();
        let (name, text) = (split_at_equals(word).0.to_string_lossy(), value.to_string_lossy());
        let as_written =
            || [OsStr::new(&*name)].into_iter().chain(values.iter().copied()).map(OsString::from);
        match flag.meaning {
            Meaning::Ranks => program.ranks = count(&name, &text)?,
            Meaning::RanksPerHost => self.layout.per_unit = Some((count(&name, &text)?, Unit::Host)),
            Meaning::Export => match split_at_equals(value) {
                (key, Some(value)) => {
                    exports.push(variable(&name, &[key, value])?);
                    program.variables.extend(exports.last().cloned());
                }
                (key, None) => self.exported.push(key.into()),
            },
            Meaning::ProgramVariable => program.variables.push(variable(&name, values)?),
            Meaning::JobVariable => self.variables.push(variable(&name, values)?),
            Meaning::Folder => program.folder = Some(value.into()),
            Meaning::SearchPath => program.search_path = Some(value.into()),
            Meaning::ProgramFile => self.program_file = Some(value.into()),
            Meaning::Abi => self.abi = Some(Abi::parse(&text)?),
            Meaning::Hosts => {
                self.hosts.extend(hosts::parse_list(&text).map_err(|why| failure!(USAGE, "{name}: {why}"))?);
            }
            Meaning::HostFile => self.host_files.push(value.into()),
            Meaning::BindTo => self.layout.bind_to(self.bind_to.insert(text.into()))?,
            Meaning::MapBy => self.layout.map_by(self.map_by.insert(text.into()))?,
            Meaning::CpuList => {
                let bad =
                    || failure!(USAGE, "{name} is \"{text}\", but must be a list of CPUs such as 0-3,8");
                self.layout.cpus = Some(cpu_list(&text).ok_or_else(bad)?);
            }
            Meaning::DisplayMap => self.display_map = true,
            Meaning::Tag(tags) => self.tags = Some(tags),
            Meaning::Stdin if text == "none" => self.stdin = None,
            Meaning::Stdin => {
                let bad = |_| failure!(USAGE, "{name} is \"{text}\", but must be a rank or none");
                self.stdin = Some(text.parse().map_err(bad)?);
            }
            Meaning::Timeout => self.timeout = Some(seconds(&name, &text)?),
            Meaning::UniverseSize => {
                self.variables
                    .push(("FASTBOX_UNIVERSE_SIZE".into(), count(&name, &text)?.to_string().into()));
            }
            Meaning::Check => {
                let kinds = if values.is_empty() { "1" } else { &text };
                let bad = |_| failure!(USAGE, "{name} is \"{text}\", but must be {}", Kinds::allowed());
                CHECK.parse(kinds).map_err(bad)?;
                self.variables.push((CHECK.name.into(), kinds.into()));
            }
            Meaning::Switch(setting) => self.variables.push((setting.into(), "1".into())),
            Meaning::OutputFile(_) if text.is_empty() => {
                return Err(failure!(USAGE, "{name} needs a file's name"));
            }
            Meaning::OutputFile(variable) => self.output_files.push((variable, value.into())),
            Meaning::Do(action) => self.action = action,
            Meaning::ForHydra => self.for_hydra.extend(as_written()),
            Meaning::ForOpenMpi => self.for_open_mpi.extend(as_written()),
            Meaning::Nothing => {}
        }
        Ok(())
    }
}

/// Takes a flag's values from after its `=`, or from the words that follow.
fn read_flag<'a>(word: &'a OsStr, rest: &mut Iter<'a, OsString>) -> Result<(&'static Flag, Vec<&'a OsStr>)> {
    let (written, attached) = split_at_equals(word);
    let written = written.to_string_lossy();
    let name = written.strip_prefix("--").or(written.strip_prefix('-')).unwrap_or_default();
    let Some(flag) = flags::find(name) else {
        // As in `-n4` and `-np4`.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        if let ("n" | "np", None, Some(flag)) = (stem, attached, flags::find(stem)) {
            let digits = &word.as_bytes()[word.len() - (name.len() - stem.len())..];
            return Ok((flag, vec![OsStr::from_bytes(digits)]));
        }
        let hint = flags::suggestion(name).map(|flag| format!("did you mean {flag}? ")).unwrap_or_default();
        return Err(failure!(USAGE, "unknown flag {written}; {hint}mpiexec --help lists the flags"));
    };
    let wanted = flag.values.split_whitespace().count();
    if wanted == 0 && attached.is_some() && !matches!(flag.meaning, Meaning::Check) {
        return Err(failure!(USAGE, "{written} takes no value"));
    }
    let mut values = Vec::from_iter(attached);
    while values.len() < wanted {
        // Hydra also takes `-env NAME=VALUE`.
        match (flag.meaning, values.first().map(|first| split_at_equals(first))) {
            (Meaning::ProgramVariable | Meaning::JobVariable, Some((key, Some(value)))) => {
                values = vec![key, value]
            }
            _ => values.push(rest.next().ok_or_else(|| failure!(USAGE, "{written} needs {}", flag.values))?),
        }
    }
    Ok((flag, values))
}

fn split_at_equals(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut halves = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (halves.next().unwrap_or_default(), halves.next())
}

fn variable(flag: &str, values: &[&OsStr]) -> Result<Variable> {
    match *values {
        [name, value] if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err(failure!(USAGE, "{flag} needs a variable's name")),
    }
}

pub(super) fn count(what: &str, text: &str) -> Result<u32> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| failure!(USAGE, "{what} is \"{text}\", but must be a whole number above 0"))
}

/// The command line that a file stands for, in which each line is one part of `a : b`.
pub(super) fn program_file(text: &str) -> Result<Vec<OsString>> {
    let mut parts = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let words =
            shlex::split(line).ok_or_else(|| failure!(USAGE, "program file, line {number}: open quote"))?;
        parts.extend((!words.is_empty()).then_some(words));
    }
    Ok(parts.join(&":".to_owned()).into_iter().map(OsString::from).collect())
}
