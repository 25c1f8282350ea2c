//! The hints that change how a file is accessed, under the names that the standard and ROMIO gave them.
#![forbid(unsafe_code)]

use crate::sys::lustre::Stripes;

/// An aggregator's share of one round. It stays in the cache between the exchange and the write.
const DEFAULT_BUFFER: u64 = 1 << 20;
/// Offsets within a share must fit 32 bits.
pub(super) const LARGEST_BUFFER: u64 = 1 << 28;
/// Every rank talks to every aggregator, and more than this rarely make a file system faster.
const DEFAULT_AGGREGATORS: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Policy {
    Automatic,
    Enable,
    Disable,
}

const POLICIES: [(Policy, &str); 3] =
    [(Policy::Automatic, "automatic"), (Policy::Enable, "enable"), (Policy::Disable, "disable")];

/// The keys of the policies, in the order of [`Hints::policies`].
const POLICY_KEYS: [&str; 4] = ["romio_cb_read", "romio_cb_write", "romio_ds_read", "romio_ds_write"];

#[derive(Clone, Copy, Debug)]
pub struct Hints {
    pub(super) buffer_size: u64,
    pub(super) aggregators: u64,
    pub(super) permissions: u32,
    /// For a file that is being created.
    pub(super) wanted_stripes: Stripes,
    /// These two are facts of the open file, which no hint changes.
    pub(super) stripes: Option<Stripes>,
    locks_hold: bool,
    ranks: u64,
    /// Aggregation, then sieving; each for reading, then writing.
    policies: [Policy; 4],
}

impl Hints {
    pub fn new(ranks: usize) -> Self {
        let ranks = ranks as u64;
        let (aggregators, policies) = (DEFAULT_AGGREGATORS.min(ranks), [Policy::Automatic; 4]);
        Self {
            buffer_size: DEFAULT_BUFFER,
            aggregators,
            permissions: 0o666,
            wanted_stripes: Stripes::default(),
            stripes: None,
            locks_hold: true,
            ranks,
            policies,
        }
    }

    /// Takes the hints that `value_of` has. As the standard asks, malformed values are ignored.
    #[must_use]
    pub fn with(mut self, value_of: impl Fn(&str) -> Option<String>) -> Self {
        let positive = |key| value_of(key)?.parse::<u64>().ok().filter(|&number| number > 0);
        self.buffer_size =
            positive("cb_buffer_size").map_or(self.buffer_size, |size| size.min(LARGEST_BUFFER));
        self.aggregators = positive("cb_nodes").map_or(self.aggregators, |count| count.min(self.ranks));
        let permissions = value_of("file_perm").and_then(|octal| u32::from_str_radix(&octal, 8).ok());
        self.permissions = permissions.unwrap_or(self.permissions);
        let size = positive("striping_unit").and_then(|size| u32::try_from(size).ok());
        let count = value_of("striping_factor")
            .and_then(|count| if count == "-1" { Some(Stripes::ALL) } else { count.parse().ok() });
        let size = size.filter(|size| size.is_multiple_of(Stripes::GRANULE));
        self.wanted_stripes = Stripes { size: size.unwrap_or(0), count: count.unwrap_or(0) };
        if let Some(wanted) = value_of("collective_buffering").and_then(|flag| flag.parse::<bool>().ok()) {
            self.policies[..2].fill(if wanted { Policy::Automatic } else { Policy::Disable });
        }
        for (policy, key) in self.policies.iter_mut().zip(POLICY_KEYS) {
            let word = value_of(key).unwrap_or_default();
            let named = POLICIES.iter().find(|(_, name)| word.eq_ignore_ascii_case(name));
            *policy = named.map_or(*policy, |row| row.0);
        }
        self.for_file(self.locks_hold, self.stripes)
    }

    /// A sieved write could undo that of a host which its lock does not keep out.
    pub(super) fn for_file(mut self, locks_hold: bool, stripes: Option<Stripes>) -> Self {
        if !locks_hold {
            self.policies[2 + super::Direction::Write as usize] = Policy::Disable;
        }
        Self { locks_hold, stripes, ..self }
    }

    /// The keys and values in force.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, String)> {
        let buffering = self.policies[..2].iter().any(|&policy| policy != Policy::Disable);
        let numbers = [
            ("cb_buffer_size", self.buffer_size.to_string()),
            ("cb_nodes", self.aggregators.to_string()),
            ("collective_buffering", buffering.to_string()),
        ];
        let policies = self.policies.map(|policy| POLICIES[policy as usize].1.to_owned());
        let stripes = self.stripes.into_iter().flat_map(|Stripes { size, count }| {
            [("striping_unit", size.to_string()), ("striping_factor", (count as i16).to_string())]
        });
        numbers.into_iter().chain(stripes).chain(POLICY_KEYS.into_iter().zip(policies))
    }

    pub(super) fn aggregation(&self, direction: super::Direction) -> Policy {
        self.policies[direction as usize]
    }

    pub(super) fn sieves(&self, direction: super::Direction) -> bool {
        self.policies[2 + direction as usize] != Policy::Disable
    }
}
