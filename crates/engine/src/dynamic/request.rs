//! What a spawning process asks of the launcher, as that launcher's arguments.
//!
//! Each word has its place, so no argument of the user's can pass for a flag.

use std::ffi::OsString;

/// The first argument.
pub const FLAG: &str = "--spawned";

/// The descriptor on which the launcher says why the children did not start.
pub const REPORT_DESCRIPTOR: i32 = 3;

/// Empty values were not given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// The command and its arguments.
    pub words: Vec<OsString>,
    pub ranks: u32,
    pub folder: OsString,
    pub search_path: OsString,
    pub hosts: OsString,
    pub host_file: OsString,
    /// `NAME=VALUE`, one on each line.
    pub variables: OsString,
}

#[derive(Debug, PartialEq)]
pub struct SpawnRequest {
    /// The value of [`super::PARENT_VARIABLE`].
    pub port: String,
    /// The process whose CPUs the children may use.
    pub cpus_of: u32,
    pub programs: Vec<Program>,
}

impl SpawnRequest {
    pub fn to_words(&self) -> Vec<OsString> {
        let mut words = Vec::from([FLAG, &self.port, &self.cpus_of.to_string()].map(OsString::from));
        for Program { words: command, ranks, folder, search_path, hosts, host_file, variables } in
            self.programs.clone()
        {
            let [ranks, count] = [ranks as usize, command.len()].map(|number| number.to_string().into());
            words.extend(
                [ranks, folder, search_path, hosts, host_file, variables, count].into_iter().chain(command),
            );
        }
        words
    }

    pub fn from_words(words: &[OsString]) -> Option<Self> {
        let number = |word: &OsString| word.to_str()?.parse::<u32>().ok();
        let ([flag, port, cpus_of], mut rest) = words.split_first_chunk()?;
        let mut programs = Vec::new();
        while let Some((fixed, more)) = rest.split_first_chunk() {
            let [ranks, folder, search_path, hosts, host_file, variables, count] = fixed.clone();
            let words;
            (words, rest) = more.split_at_checked(number(&count).filter(|&count| count > 0)? as usize)?;
            let (words, ranks) = (words.to_vec(), number(&ranks)?);
            programs.push(Program { words, ranks, folder, search_path, hosts, host_file, variables });
        }
        let cpus_of = number(cpus_of)?;
        (flag == FLAG && rest.is_empty()).then_some(Self { port: port.to_str()?.into(), cpus_of, programs })
    }
}

/// The greatest count up to `most` that the value of the info key `soft` allows. It lists triplets `first:last:step`.
/// The outer `None` means that the value is malformed.
pub fn softest(value: &str, most: u32) -> Option<Option<u32>> {
    let greatest = |triplet: &str| {
        let numbers: Vec<i64> = triplet
            .split(':')
            .map(|it| it.trim().parse::<i32>().ok().map(i64::from))
            .collect::<Option<_>>()?;
        let (first, last, step) = match numbers[..] {
            [only] => (only, only, 1),
            [first, last] => (first, last, 1),
            [first, last, step] if step != 0 => (first, last, step),
            _ => return None,
        };
        let (low, high) = if step > 0 { (first, last) } else { (last, first) };
        let top = high.min(most.into());
        Some(Some(top - (top - first).rem_euclid(step.abs())).filter(|&count| count >= low.max(0)))
    };
    let counts: Vec<_> = value.split(',').map(greatest).collect::<Option<_>>()?;
    Some(counts.into_iter().flatten().max().map(|count| count as u32))
}

#[cfg(all(test, not(loom)))]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_request_reads_back(commands in vec(vec("[-: a1]{0,3}", 1..4), 0..3), ranks: u32, folder in "[-: a1]{0,3}") {
            let program = |words: Vec<String>| {
                Program { words: words.into_iter().map(Into::into).collect(), ranks, folder: (&folder).into(), ..Program::default() }
            };
            let programs = commands.into_iter().map(program).collect();
            let request = SpawnRequest { port: "p".into(), cpus_of: 1, programs };
            prop_assert_eq!(SpawnRequest::from_words(&request.to_words()), Some(request));
        }

        #[test]
        fn soft_gives_the_greatest_listed_count(first in -3..12i64, last in -3..12i64, step in -4..5i64, most in 0..12u32) {
            let listed = (0..20).map(|n| first + n * step).filter(|&it| if step > 0 { it <= last } else { it >= last });
            let expected = listed.filter_map(|it| u32::try_from(it).ok()).filter(|&it| it <= most).max();
            prop_assert_eq!(softest(&format!("{first}: {last}:{step},20"), most), (step != 0).then_some(expected));
        }
    }
}
