//! How a machine's CPUs are grouped, as the kernel tells it or as a setting describes it.
#![forbid(unsafe_code)]

use std::fs;
use std::path::PathBuf;

/// The most CPUs that Linux can be built for.
pub const MAX_CPUS: usize = 8192;

/// A part of a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Thread,
    Core,
    /// The CPUs that share a cache of this level.
    Cache(u8),
    Numa,
    Socket,
    Host,
}

/// Ascending CPU numbers.
pub type Cpus = Vec<usize>;

pub fn split(cpus: &[usize], unit: Unit) -> Vec<Cpus> {
    let mut groups = Vec::new();
    let mut left = cpus.to_vec();
    while let Some(&first) = left.first() {
        // Where the kernel does not tell, a CPU is its own core, and anything larger is the whole machine.
        let kin = siblings(first, unit).or_else(|| matches!(unit, Unit::Thread | Unit::Core).then(Vec::new));
        let is_kin = |cpu: &mut usize| *cpu == first || kin.as_ref().is_none_or(|kin| kin.contains(cpu));
        groups.push(left.extract_if(.., is_kin).collect());
    }
    groups
}

/// The CPUs in the same `unit` as `cpu`, if the kernel tells.
fn siblings(cpu: usize, unit: Unit) -> Option<Cpus> {
    let folder = PathBuf::from(format!("/sys/devices/system/cpu/cpu{cpu}"));
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let list = match unit {
        Unit::Thread | Unit::Host => return None,
        Unit::Core => folder.join("topology/thread_siblings_list"),
        Unit::Socket => folder.join("topology/core_siblings_list"),
        Unit::Numa => inside(folder).map(|node| node.join("cpulist")).find(|list| list.exists())?,
        Unit::Cache(level) => {
            let has_level = |cache: &PathBuf| {
                fs::read_to_string(cache.join("level")).is_ok_and(|text| text.trim().parse() == Ok(level))
            };
            inside(folder.join("cache")).find(has_level)?.join("shared_cpu_list")
        }
    };
    cpu_list(&fs::read_to_string(list).ok()?)
}

/// Reads `0-3,8`, as users and the kernel write it, into ascending numbers.
pub fn cpu_list(text: &str) -> Option<Vec<usize>> {
    let mut cpus = std::collections::BTreeSet::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        cpus.extend((first <= last && last < MAX_CPUS).then_some(first..=last)?);
    }
    Some(cpus.into_iter().collect())
}

/// The counts of a described node: its sockets, then how many of each level are in one of the level before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DescribedNode([u16; 4]);

impl DescribedNode {
    const LEVELS: [(&str, Unit); 4] =
        [("sockets", Unit::Socket), ("numa", Unit::Numa), ("caches", Unit::Cache(3)), ("cores", Unit::Core)];

    /// Reads `sockets:2,cores:8`. A level that is left out has one.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut counts, mut levels) = ([1; 4], Self::LEVELS.iter().enumerate());
        for part in text.split(',') {
            let (name, count) = part.split_once(':')?;
            counts[levels.find(|(_, level)| level.0 == name.trim())?.0] = count.trim().parse().ok()?;
        }
        Self(counts).checked()
    }

    fn checked(self) -> Option<Self> {
        let cores: u64 = self.0.iter().map(|&count| u64::from(count)).product();
        (1..=MAX_CPUS as u64).contains(&cores).then_some(self)
    }

    /// As a setting's value: 16 bits for each count, with the cores lowest.
    pub fn to_bits(self) -> u64 {
        self.0.iter().fold(0, |bits, &count| bits << 16 | u64::from(count))
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        Self([48, 32, 16, 0].map(|shift| (bits >> shift) as u16)).checked()
    }

    pub fn cores(self) -> usize {
        self.cores_below(0)
    }

    fn cores_below(self, level: usize) -> usize {
        self.0[level..].iter().map(|&count| usize::from(count)).product()
    }
}

impl std::fmt::Display for DescribedNode {
    fn fmt(&self, to: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = Self::LEVELS.iter().zip(self.0).map(|((name, _), count)| format!("{name}:{count}"));
        to.write_str(&Vec::from_iter(parts).join(","))
    }
}

/// The CPUs that a process may run on.
pub enum Binding {
    Real(Cpus),
    /// Local ranks take the cores in turn.
    Described {
        node: DescribedNode,
        local_rank: usize,
    },
}

/// How a binding lies among the units of one kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// In the one whose first CPU is this.
    Within(u32),
    Several,
}

impl Binding {
    /// `None` if the machine is not known to have such units.
    pub fn extent(&self, unit: Unit) -> Option<Extent> {
        let first = match *self {
            _ if unit == Unit::Host => 0,
            Self::Described { node, local_rank } => {
                let width = node.cores_below(1 + DescribedNode::LEVELS.iter().position(|it| it.1 == unit)?);
                local_rank % node.cores() / width * width
            }
            Self::Real(ref cpus) => {
                let _reserved = super::streams::reserve();
                let kin = if unit == Unit::Thread { vec![cpus[0]] } else { siblings(cpus[0], unit)? };
                if !cpus.iter().all(|cpu| kin.binary_search(cpu).is_ok()) {
                    return Some(Extent::Several);
                }
                kin[0]
            }
        };
        Some(Extent::Within(first as u32))
    }

    pub fn location(&self) -> Location {
        let last_cache = self.extent(Unit::Cache(3)).or_else(|| self.extent(Unit::Cache(2)));
        Location([self.extent(Unit::Socket), self.extent(Unit::Numa), last_cache].map(
            |extent| match extent {
                Some(Extent::Within(first)) => first,
                _ => Location::UNKNOWN,
            },
        ))
    }
}

/// The numbers of a socket, a NUMA node and a last-level cache.
#[derive(Clone, Copy, Default)]
pub struct Location(pub [u32; Self::LEVELS]);

impl Location {
    pub const LEVELS: usize = 3;

    /// All processes that span several units of a level form one group there.
    const UNKNOWN: u32 = u32::MAX;

    pub fn outermost(&self, levels: usize) -> &[u32] {
        &self.0[..levels]
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_description_has_known_levels_in_order_and_a_possible_size() {
        let bad = ["", "cores", "cores:0", "cores:-1", "cores:2,", "cores:2,cores:2", "cores:2,sockets:2"];
        for text in bad.into_iter().chain(["dies:2", "sockets:2,cores:4097", "cores:65537"]) {
            assert_eq!(DescribedNode::parse(text), None, "{text}");
        }
        assert_eq!(DescribedNode::parse("sockets: 2, cores:8"), Some(DescribedNode([2, 1, 1, 8])));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn ranks_fill_a_described_node_in_order(counts in proptest::array::uniform4(1..5u16)) {
            let node = DescribedNode(counts);
            prop_assert_eq!(DescribedNode::parse(&node.to_string()), Some(node));
            prop_assert_eq!(DescribedNode::from_bits(node.to_bits()), Some(node));
            let mut expected = [0; 3];
            for local_rank in 0..node.cores() {
                let mut width = node.cores();
                for (first, count) in expected.iter_mut().zip(counts) {
                    width /= usize::from(count);
                    *first = if local_rank % width == 0 { local_rank as u32 } else { *first };
                }
                prop_assert_eq!(Binding::Described { node, local_rank }.location().0, expected);
            }
        }
    }
}
