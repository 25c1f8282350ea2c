//! The kinds of mistake that `FASTBOX_CHECK` can look for.
#![forbid(unsafe_code)]

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// What a plain `1` means: collectives whose ranks disagree fail through the error handler.
    Collectives,
    Types,
    Buffers,
    Luck,
    Leftovers,
    OneSided,
    Order,
    /// Objects that are never freed. That is legal, so `all` leaves it out.
    Objects,
}

const NAMES: [&str; 8] =
    ["collectives", "types", "buffers", "luck", "leftovers", "one-sided", "order", "objects"];

impl Kind {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

/// A set of kinds, each as the bit of its position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(pub u64);

impl Kinds {
    const ALL: Self = Self((1 << Kind::Objects as u8) - (1 << Kind::Types as u8));

    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u8 & 1 != 0
    }

    /// Whether any kind ends the job with a report.
    pub fn need_checker(self) -> bool {
        self.0 >> Kind::Types as u8 != 0
    }

    /// A list with commas, in lower case.
    pub(super) fn parse(list: &str) -> Option<Self> {
        let bits = |name: &str| match name.trim() {
            "all" => Some(Self::ALL.0),
            name => NAMES.iter().position(|known| *known == name).map(|position| 1 << position),
        };
        list.split(',').try_fold(0, |all, name| Some(all | bits(name)?)).map(Self)
    }

    pub fn allowed() -> String {
        format!("0, 1, or a list with commas of all, {}", NAMES.join(", "))
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = NAMES.iter().enumerate().filter(|(position, _)| self.0 >> position & 1 != 0);
        match *self {
            Self::ALL => f.write_str("all"),
            Self(switch @ (0 | 1)) => switch.fmt(f),
            _ => f.write_str(&Vec::from_iter(names.map(|(_, name)| *name)).join(",")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn all_leaves_out_what_is_legal_and_what_does_not_report() {
        let all = Kinds::parse("all").unwrap();
        assert_eq!(Some(all), Kinds::parse("types,buffers,luck,leftovers,one-sided,order"));
        assert!(!all.has(Kind::Objects) && !all.has(Kind::Collectives));
        assert_eq!([Kinds::parse("types,"), Kinds::parse("type")], [None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_set_survives_being_shown(bits in 2..256u64) {
            prop_assert_eq!(Kinds::parse(&Kinds(bits).to_string()), Some(Kinds(bits)));
        }
    }
}
