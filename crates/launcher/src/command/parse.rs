//! From the words of a command line to a [`Request`].

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::slice::Iter;

use fastbox_engine::sys::check_kinds::Kinds;
use fastbox_engine::sys::settings::{BACKTRACE, CHECK, INITIAL_ERRHANDLER};
use fastbox_engine::sys::topology::Unit;

use super::flags::{self, Flag, Meaning};
use super::streams::{Stdin, Tags};
use super::{Action, Program, Request, Variable, hosts, seconds};
use crate::Result;
use crate::install::Abi;

impl Request {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut request = Self::default();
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
            Meaning::BindTo => {
                let unknown = self.layout.bind_to(self.bind_to.insert(text.into()))?;
                self.ignore_words(&name, unknown);
            }
            Meaning::MapBy => {
                let unknown = self.layout.map_by(self.map_by.insert(text.into()))?;
                self.ignore_words(&name, unknown);
            }
            Meaning::CpuList => self.layout.cpu_set(&name, &text)?,
            Meaning::CpusPerRank => self.layout.width = Some(count(&name, &text)?),
            Meaning::ThreadsAreCpus => self.layout.counts_threads = true,
            Meaning::RankFile => self.layout.rank_file = Some(value.into()),
            Meaning::NoOversubscription => self.forbids_oversubscription = true,
            Meaning::DisplayMap => self.display_map = true,
            Meaning::TagOutput => self.streams.tags = Some(Tags::OpenMpi),
            Meaning::TagPattern => self.streams.tags = Some(Tags::Pattern(value.into())),
            Meaning::Timestamps => self.streams.timestamps = true,
            Meaning::MergeStderr => self.streams.merges_stderr = true,
            Meaning::OutputFolder => self.streams.output_filename(value)?,
            Meaning::OutputPattern(stream) => self.streams.patterns[stream] = Some(value.into()),
            Meaning::OutputOptions => {
                let unknown = self.streams.output(value);
                self.ignore_words(&name, unknown);
            }
            Meaning::Stdin => {
                let bad = |_| failure!(USAGE, "{name} is \"{text}\", but must be a rank, all or none");
                self.streams.stdin = match &*text {
                    "all" => Stdin::All,
                    "none" => Stdin::Nobody,
                    rank => Stdin::Rank(rank.parse().map_err(bad)?),
                };
            }
            Meaning::InitialErrhandler => {
                let bad = |_| {
                    failure!(
                        USAGE,
                        "{name} is \"{text}\", but must be mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return"
                    )
                };
                INITIAL_ERRHANDLER.parse(&text).map_err(bad)?;
                self.variables.push((INITIAL_ERRHANDLER.name.into(), value.into()));
            }
            // Python's own handler knows the script's lines.
            Meaning::Backtrace => self
                .variables
                .extend([BACKTRACE.name, "PYTHONFAULTHANDLER"].map(|name| (name.into(), "1".into()))),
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
            Meaning::Parameter => {
                self.for_open_mpi.extend(as_written());
                self.apply_parameter(&text, &values[1].to_string_lossy(), program, exports)?;
            }
            Meaning::RankBy => {
                self.for_open_mpi.extend(as_written());
                self.rank_by = Some(text.to_lowercase());
            }
            Meaning::Like(other, pattern) => {
                self.apply_named(other, &pattern.replace("{}", &text), program, exports)?
            }
            Meaning::Inherited => {
                self.exported.extend(text.split(',').filter(|name| !name.is_empty()).map(OsString::from));
                self.warnings
                    .push(format!("{name} hides nothing: ranks inherit the whole environment; try env -i"));
            }
            Meaning::Ignored(why) => self.warnings.push(format!("{name} is ignored: {why}")),
            Meaning::Quiet => self.is_quiet = true,
            Meaning::Nothing => {}
        }
        Ok(())
    }

    fn apply_named(
        &mut self,
        name: &str,
        value: &str,
        program: &mut Program,
        exports: &mut Vec<Variable>,
    ) -> Result {
        let flag = flags::find(name).expect("the table names only its own flags");
        self.apply(flag, format!("--{name}").as_ref(), &[value.as_ref()], program, exports)
    }

    /// Those of Open MPI's MCA parameters that do what a flag does, or that no script can do without.
    fn apply_parameter(
        &mut self,
        key: &str,
        value: &str,
        program: &mut Program,
        exports: &mut Vec<Variable>,
    ) -> Result {
        let (flag, values) = match key {
            "mca_base_env_list" => ("x", Vec::from_iter(value.split(';'))),
            "hwloc_base_binding_policy" | "hwloc_default_binding_policy" => ("bind-to", vec![value]),
            "rmaps_base_mapping_policy" | "rmaps_default_mapping_policy" => ("map-by", vec![value]),
            "hwloc_base_cpu_set" | "hwloc_base_cpu_list" => ("cpu-set", vec![value]),
            "orte_abort_on_non_zero_status" if value != "1" => {
                self.warnings.push(format!("--mca {key} is ignored: {}", flags::FAILURE_ENDS_JOB));
                return Ok(());
            }
            _ => return Ok(()),
        };
        if let Err(failure) =
            values.iter().try_for_each(|value| self.apply_named(flag, value, program, exports))
        {
            self.warnings.push(format!("--mca {key} is ignored: {}", failure.message));
        }
        Ok(())
    }

    fn ignore_words(&mut self, flag: &str, words: Vec<String>) {
        self.warnings.extend(words.iter().map(|word| format!("\"{word}\" in {flag} is ignored")));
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

pub(super) fn split_at_equals(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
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
