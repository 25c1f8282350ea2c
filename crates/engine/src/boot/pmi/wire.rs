//! The text that travels over PMI-1. Every parser here takes any input without a panic.
#![forbid(unsafe_code)]

use std::fmt;
use std::str::FromStr;

use crate::{Result, ensure, error};

/// One line of `key=value` fields, in any order.
#[derive(Debug)]
pub struct Reply(String);

impl Reply {
    /// Reads a line whose `cmd` must be `expected`.
    pub fn parse(line: &[u8], expected: &str) -> Result<Self> {
        let reply = Self(String::from_utf8_lossy(line).trim().to_owned());
        ensure!(
            line.ends_with(b"\n") && reply.field("cmd") == Some(expected),
            Other,
            "the launcher said \"{reply}\" where PMI-1 has \"cmd={expected}\"; use Fastbox's mpiexec, Hydra or \
             srun --mpi=pmi2"
        );
        Ok(reply)
    }

    fn field(&self, key: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().find_map(|field| field.strip_prefix(key)?.strip_prefix('='))
    }

    /// Some launchers leave `rc` out when all is well.
    pub fn succeeded(&self) -> bool {
        self.field("rc").is_none_or(|code| code == "0")
    }

    pub fn text(&self, key: &str) -> Result<&str> {
        self.field(key).ok_or_else(|| error!(Other, "the launcher's reply \"{self}\" has no {key}"))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        self.text(key)?.parse().map_err(|_| error!(Other, "the launcher's reply \"{self}\" has a bad {key}"))
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.200}", self.0)
    }
}

/// The node of each of `size` ranks, from `(vector,(first node,nodes,ranks on each),...)`, which repeats.
pub fn process_mapping(text: &str, size: usize) -> Option<Vec<u32>> {
    let blocks = text.strip_prefix("(vector,(")?.strip_suffix("))")?;
    let mut round = Vec::new();
    for block in blocks.split("),(") {
        let numbers: Vec<u32> = block.split(',').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [first, nodes, each @ (1..)] = numbers[..] else { return None };
        let ranks = (first..first.checked_add(nodes)?).flat_map(|node| (0..each).map(move |_| node));
        round.extend(ranks.take(size - round.len()));
    }
    (!round.is_empty()).then(|| round.iter().copied().cycle().take(size).collect())
}

/// Splits a value into words of hex, each of `piece` bytes at most, led by `m` (more follow) or `z` (last).
pub(super) fn encode(value: &[u8], piece: usize) -> Vec<String> {
    let count = value.len().div_ceil(piece).max(1);
    let word = |index: usize| {
        let mark = if index + 1 < count { "m" } else { "z" };
        let bytes = value.iter().skip(index * piece).take(piece);
        bytes.fold(mark.to_owned(), |word, byte| word + &format!("{byte:02x}"))
    };
    (0..count).map(word).collect()
}

/// Appends the bytes of one word to `value`, and tells whether more words follow.
pub fn decode(word: &str, value: &mut Vec<u8>) -> Result<bool> {
    let garbled = || error!(Other, "the launcher returned a garbled value, \"{word:.200}\"");
    let Some((mark @ ("m" | "z"), digits)) = word.split_at_checked(1) else { return Err(garbled()) };
    for start in (0..digits.len()).step_by(2) {
        let byte = digits.get(start..start + 2).and_then(|pair| u8::from_str_radix(pair, 16).ok());
        value.push(byte.ok_or_else(garbled)?);
    }
    Ok(mark == "m")
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn fields_come_in_any_order_and_rc_is_optional() {
        let reply = Reply::parse(b"rc=0 value=a=b cmd=get_result\n", "get_result").unwrap();
        assert!(reply.succeeded());
        assert_eq!(reply.text("value").unwrap(), "a=b");
        assert!(Reply::parse(b"cmd=barrier_out\n", "barrier_out").unwrap().succeeded());
        assert!(!Reply::parse(b"cmd=get_result rc=-1 value=unknown\n", "get_result").unwrap().succeeded());
        assert!(Reply::parse(b"cmd=barrier_out\n", "get_result").is_err());
        assert!(Reply::parse(b"cmd=barrier_out", "barrier_out").is_err());
    }

    #[test]
    fn a_process_mapping_wraps_around() {
        assert_eq!(process_mapping("(vector,(0,2,2))", 6), Some(vec![0, 0, 1, 1, 0, 0]));
        assert_eq!(process_mapping("(vector,(0,1,3),(1,2,1))", 5), Some(vec![0, 0, 0, 1, 2]));
        assert_eq!(process_mapping("(vector,(0,4000000000,4000000000))", 2), Some(vec![0, 0]));
        assert_eq!(process_mapping("(vector,(0,0,1))", 2), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_survive_the_trip(value in vec(any::<u8>(), 0..700), piece in 1..300usize) {
            let words = encode(&value, piece);
            let mut back = Vec::new();
            for (index, word) in words.iter().enumerate() {
                prop_assert!(word.len() <= 1 + 2 * piece);
                prop_assert_eq!(decode(word, &mut back).unwrap(), index + 1 < words.len());
            }
            prop_assert_eq!(back, value);
        }

        #[test]
        fn a_mapping_places_every_rank_or_none(
            text in r"\(vector(,\([0-9]{1,10},[0-9]{1,10},[0-9]{0,10}\)){0,4}\)",
            size in 1..50usize,
        ) {
            prop_assert!(process_mapping(&text, size).is_none_or(|nodes| nodes.len() == size));
        }

        #[test]
        fn only_hex_decodes(word in "[mzé]?[0-9a-gé]{0,9}") {
            let is_hex = word.starts_with(['m', 'z']) && word.len() % 2 == 1 && !word.contains(['g', 'é']);
            prop_assert_eq!(decode(&word, &mut Vec::new()).is_ok(), is_hex);
        }
    }
}
