//! The library's `FASTBOX_*` environment variables. None is needed.
#![forbid(unsafe_code)]

use std::sync::Mutex;

use super::check_kinds::Kinds;
use super::topology::{DescribedNode, MAX_CPUS};
use crate::{Result, error};

pub enum Values {
    /// 0 or 1; also `off`, `on`, `no`, `yes`, `false` and `true`.
    Switch,
    /// A number with an optional `K`, `M` or `G`.
    Bytes,
    /// A number of processes.
    Count,
    /// A whole number of seconds.
    Seconds,
    /// One of these words, which stands for its position.
    Words(&'static [&'static str]),
    /// `auto`, which is 0, or a [`DescribedNode`].
    Node,
    /// A switch, or a list of [`Kinds`].
    Checks,
}

pub struct Setting {
    pub name: &'static str,
    pub summary: &'static str,
    pub values: Values,
    pub default: u64,
    chosen: Mutex<Option<u64>>,
}

macro_rules! settings {
    ($($name:ident: $values:expr, $default:expr, $summary:literal;)*) => {
        $(#[doc = $summary]
        pub static $name: Setting = Setting {
            name: concat!("FASTBOX_", stringify!($name)),
            summary: $summary,
            values: $values,
            default: $default,
            chosen: Mutex::new(None),
        };)*
        pub static ALL: &[&Setting] = &[$(&$name),*];
    };
}

settings! {
    ALLREDUCE: Values::Words(&["auto", "recursive-doubling", "halving-doubling"]), 0,
        "The Allreduce algorithm. All give the same bits.";
    BACKTRACE: Values::Switch, 0,
        "Take the signals of a crash, if the program does not, and print where the rank was.";
    CHECK: Values::Checks, 0,
        "With 1, fail a collective whose ranks disagree. With all, or a list of kinds, report the program's mistakes.";
    CONNECT_TIMEOUT: Values::Seconds, 600,
        "How long MPI_Comm_connect waits for the port's owner to accept. With 0 it waits for ever.";
    DETECT_DEADLOCK: Values::Switch, 1,
        "End the job with a report when no rank can ever proceed.";
    EAGER_LIMIT: Values::Bytes, 64 << 10,
        "The longest message that is sent before its receive is known to be posted.";
    INITIAL_ERRHANDLER: Values::Words(&["mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return"]), 0,
        "The error handler of the predefined communicators, and of calls before MPI_Init.";
    NETWORK_TIMEOUT: Values::Seconds, 30,
        "End the job when a rank on another host has been silent for this many seconds; 0 means never.";
    NETWORK_PORTS: Values::Switch, 0,
        "Let ports listen on the network in a job on one host too, so that other hosts can connect.";
    SHARED_COLLECTIVES: Values::Switch, 1,
        "Run collectives on one host straight through shared memory, without messages.";
    SHARED_HEAP: Values::Switch, 1,
        "Let MPI_Alloc_mem give memory that the host's other ranks can map.";
    SHARED_MALLOC: Values::Switch, 0,
        "Take the program's large malloc blocks from the shared heap too. mpiexec preloads what that needs.";
    SHARED_WINDOWS: Values::Switch, 1,
        "Reach windows on one host through shared memory. With 0 they use messages, as across hosts.";
    SINGLE_COPY: Values::Switch, 1,
        "Copy straight between processes where the kernel allows it.";
    STATS: Values::Switch, 0,
        "In MPI_Finalize, say why the job is slow, and print its time by call site, its waits and its traffic.";
    TIME_LIMIT: Values::Seconds, 0,
        "This many seconds after MPI starts, show what the ranks wait for and end the job; 0 means never.";
    TOPOLOGY: Values::Node, 0,
        "A node that collectives and hardware queries take in place of the real one, for tests and counts.";
    TRACE_LIMIT: Values::Bytes, 256 << 20,
        "The largest file that FASTBOX_TRACE writes. Each rank gets an equal part.";
    UNIVERSE_SIZE: Values::Count, 0,
        "The value of MPI_UNIVERSE_SIZE. With 0 it is the world's size or the usable cores, whichever is more.";
    UNEXPECTED_LIMIT: Values::Bytes, 256 << 20,
        "The memory that a rank spends on messages it has not yet received, before senders wait.";
}

impl Setting {
    /// The value in force.
    pub fn get(&self) -> Result<u64> {
        if let Some(chosen) = *self.chosen.lock().expect("no holder panics") {
            return Ok(chosen);
        }
        match std::env::var(self.name) {
            Ok(text) if !text.trim().is_empty() => self.parse(&text),
            _ => Ok(self.default),
        }
    }

    /// As [`Self::get`], but if ours is not set, MPICH's variable with the same meaning counts where it can be read.
    pub fn get_or_from(&self, mpich_variable: &str) -> Result<u64> {
        let is_set =
            std::env::var_os(self.name).is_some() || self.chosen.lock().expect("no holder panics").is_some();
        let theirs =
            std::env::var(mpich_variable).ok().filter(|_| !is_set).and_then(|text| self.parse(&text).ok());
        theirs.map_or_else(|| self.get(), Ok)
    }

    pub fn is_on(&self) -> Result<bool> {
        Ok(self.get()? != 0)
    }

    /// Overrides the environment. Settings are read when MPI starts.
    pub fn set(&self, value: u64) {
        *self.chosen.lock().expect("no holder panics") = Some(value);
    }

    pub fn parse(&self, text: &str) -> Result<u64> {
        let word = text.trim().to_ascii_lowercase();
        let (value, allowed) = match self.values {
            Values::Switch => (parse_switch(&word), "0 or 1".to_owned()),
            Values::Checks => {
                (parse_switch(&word).or_else(|| Some(Kinds::parse(&word)?.0)), Kinds::allowed())
            }
            Values::Bytes => (parse_bytes(&word), "a size such as 4096, 64K or 1G".to_owned()),
            Values::Count => {
                (word.parse().ok().filter(|&count| count <= i32::MAX as u64), "a whole number".to_owned())
            }
            Values::Seconds => (word.parse().ok(), "a whole number of seconds".to_owned()),
            Values::Node => (
                if word == "auto" {
                    Some(0)
                } else {
                    DescribedNode::parse(&word).map(DescribedNode::to_bits)
                },
                format!(
                    "auto or counts such as sockets:2,numa:2,caches:4,cores:8, with 1 to {MAX_CPUS} cores in all"
                ),
            ),
            Values::Words(words) => (
                words.iter().position(|known| *known == word).map(|position| position as u64),
                format!("one of {}", words.join(", ")),
            ),
        };
        value.ok_or_else(|| error!(Arg, "{} is \"{text}\", but must be {allowed}", self.name))
    }

    /// A value as the user would type it.
    pub fn show(&self, value: u64) -> String {
        match self.values {
            Values::Words(words) => words[value as usize].to_owned(),
            Values::Node => {
                DescribedNode::from_bits(value).map_or("auto".to_owned(), |node| node.to_string())
            }
            Values::Checks => Kinds(value).to_string(),
            Values::Switch | Values::Bytes | Values::Count | Values::Seconds => value.to_string(),
        }
    }
}

fn parse_switch(word: &str) -> Option<u64> {
    match word {
        "0" | "off" | "no" | "false" => Some(0),
        "1" | "on" | "yes" | "true" => Some(1),
        _ => None,
    }
}

fn parse_bytes(word: &str) -> Option<u64> {
    let (digits, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
    let shift = match unit.trim() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(1 << shift)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_bad_value_names_the_setting_and_what_is_allowed() {
        let cause = ALLREDUCE.parse("ring").unwrap_err().to_string();
        assert!(cause.starts_with("FASTBOX_ALLREDUCE is \"ring\"") && cause.contains("recursive-doubling"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn sizes_take_units(number in 0..1u64 << 30, unit in 0..4usize) {
            let text = format!(" {number}{}", ["", "K", " MiB", "g"][unit]);
            prop_assert_eq!(EAGER_LIMIT.parse(&text), Ok(number * 1024u64.pow(unit as u32)));
        }

        #[test]
        fn whatever_parses_shows_as_the_same_value(text in "[0-9]{0,22}[a-zé -]{0,3}|on|auto") {
            for setting in ALL {
                if let Ok(value) = setting.parse(&text) {
                    prop_assert_eq!(setting.parse(&setting.show(value)), Ok(value));
                }
            }
        }
    }
}
