//! What the reader of debug information says about variables: one record on each line, with tabs between its fields.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use super::Kind;

/// The number of type records before the one that is meant.
pub type TypeId = usize;

/// What a stack variable's offset counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The caller's stack pointer: DWARF's canonical frame address.
    Frame,
    /// By its DWARF number.
    Register(u16),
}

/// Addresses are as the file has them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    Scalar {
        kind: Kind,
        bytes: usize,
        name: String,
    },
    Array {
        element: TypeId,
        count: usize,
    },
    Struct {
        name: String,
        bytes: usize,
        members: Vec<(usize, TypeId)>,
    },
    Opaque {
        bytes: usize,
    },
    Global {
        name: String,
        of: TypeId,
        address: u64,
    },
    /// If it is a pointer, `of` is what it points to.
    Local {
        name: String,
        of: TypeId,
        is_pointer: bool,
        base: Base,
        offset: i64,
        scope: Vec<Range<u64>>,
    },
    /// The answer is complete for the code at these addresses.
    Covers(Vec<Range<u64>>),
}

const KINDS: [Kind; 6] = [Kind::Signed, Kind::Unsigned, Kind::Float, Kind::Complex, Kind::Bool, Kind::Char];

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |name: &str| name.replace(char::is_control, "?");
        let ranges = |all: &[Range<u64>]| {
            String::from_iter(all.iter().map(|it| format!("\t{}\t{}", it.start, it.end)))
        };
        match self {
            Self::Scalar { kind, bytes, name } => {
                write!(out, "scalar\t{}\t{bytes}\t{}", *kind as usize, plain(name))
            }
            Self::Array { element, count } => write!(out, "array\t{element}\t{count}"),
            Self::Struct { name, bytes, members } => {
                write!(out, "struct\t{}\t{bytes}", plain(name))?;
                members.iter().try_for_each(|(offset, of)| write!(out, "\t{offset}\t{of}"))
            }
            Self::Opaque { bytes } => write!(out, "opaque\t{bytes}"),
            Self::Global { name, of, address } => write!(out, "global\t{}\t{of}\t{address}", plain(name)),
            Self::Local { name, of, is_pointer, base, offset, scope } => {
                let base =
                    if let Base::Register(number) = base { number.to_string() } else { "frame".into() };
                write!(out, "local\t{}\t{of}\t{is_pointer}\t{base}\t{offset}{}", plain(name), ranges(scope))
            }
            Self::Covers(code) => write!(out, "covers{}", ranges(code)),
        }
    }
}

struct Fields<'a>(std::str::Split<'a, char>);

impl Fields<'_> {
    fn next<T: FromStr>(&mut self) -> Option<T> {
        self.0.next()?.parse().ok()
    }

    fn pairs<T: FromStr>(&mut self) -> impl Iterator<Item = (T, T)> {
        std::iter::from_fn(|| self.next().zip(self.next()))
    }

    fn ranges(&mut self) -> Vec<Range<u64>> {
        self.pairs().map(|(start, end)| start..end).collect()
    }
}

impl Record {
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut it = Fields(line.split('\t'));
        Some(match it.0.next()? {
            "scalar" => {
                Self::Scalar { kind: *KINDS.get(it.next::<usize>()?)?, bytes: it.next()?, name: it.next()? }
            }
            "array" => Self::Array { element: it.next()?, count: it.next()? },
            "struct" => Self::Struct { name: it.next()?, bytes: it.next()?, members: it.pairs().collect() },
            "opaque" => Self::Opaque { bytes: it.next()? },
            "global" => Self::Global { name: it.next()?, of: it.next()?, address: it.next()? },
            "local" => Self::Local {
                name: it.next()?,
                of: it.next()?,
                is_pointer: it.next()?,
                base: it.0.next()?.parse().map_or(Base::Frame, Base::Register),
                offset: it.next()?,
                scope: it.ranges(),
            },
            "covers" => Self::Covers(it.ranges()),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_record_reads_back(
            name in "[ -~]*",
            kind in select(&KINDS[..]),
            (bytes, of, offset, register) in any::<(usize, usize, i64, Option<u16>)>(),
            members in vec(any::<(usize, usize)>(), 0..4),
        ) {
            let scope = Vec::from_iter(members.iter().map(|&(start, end)| start as u64..end as u64));
            let base = register.map_or(Base::Frame, Base::Register);
            for record in [
                Record::Scalar { kind, bytes, name: name.clone() },
                Record::Array { element: of, count: bytes },
                Record::Struct { name: name.clone(), bytes, members },
                Record::Opaque { bytes },
                Record::Global { name: name.clone(), of, address: offset as u64 },
                Record::Local { name, of, is_pointer: offset < 0, base, offset, scope: scope.clone() },
                Record::Covers(scope),
            ] {
                prop_assert_eq!(Record::parse(&record.to_string()), Some(record));
            }
        }
    }
}
