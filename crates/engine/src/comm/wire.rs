//! Lists, texts and errors as 64-bit words, for what jobs tell each other when they meet.

use crate::{Class, Error, Result, error};

/// Each list, after its length.
pub fn join_lists<'a>(lists: impl IntoIterator<Item = &'a [u64]>) -> Vec<u64> {
    lists
        .into_iter()
        .flat_map(|list| std::iter::once(list.len() as u64).chain(list.iter().copied()))
        .collect()
}

pub fn split_lists(mut words: &[u64]) -> Result<Vec<&[u64]>> {
    let mut lists = Vec::new();
    while let Some((&len, rest)) = words.split_first() {
        let list;
        (list, words) =
            usize::try_from(len).ok().and_then(|len| rest.split_at_checked(len)).ok_or_else(garbled)?;
        lists.push(list);
    }
    Ok(lists)
}

pub fn garbled() -> Error {
    error!(Other, "the other side sent something that this version of Fastbox MPI does not understand")
}

pub fn from_bytes(bytes: &[u8]) -> Vec<u64> {
    bytes.iter().map(|&byte| byte.into()).collect()
}

pub fn to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().map(|&word| word as u8).collect()
}

pub fn from_outcome(outcome: Result<Vec<u64>>) -> Vec<u64> {
    match outcome {
        Ok(words) => [&[0], &words[..]].concat(),
        Err(error) => [&[1 + error.class() as u64], &from_bytes(error.cause().as_bytes())[..]].concat(),
    }
}

pub fn to_outcome(words: &[u64]) -> Result<&[u64]> {
    match words.split_first().ok_or_else(garbled)? {
        (0, words) => Ok(words),
        (class, cause) => {
            let cause = to_bytes(cause);
            Err(Error::new(
                Class::numbered((class - 1) as u8),
                format_args!("{}", String::from_utf8_lossy(&cause)),
            ))
        }
    }
}

/// Values by position, as the places where they stop rising with it. So numbers that were dealt in order take two words.
pub fn to_runs(values: impl IntoIterator<Item = (usize, u64)>) -> Vec<u64> {
    let mut runs = Vec::new();
    for (position, value) in values.into_iter().map(|(position, value)| (position as u64, value)) {
        if runs.last_chunk().is_none_or(|&[start, first]: &[u64; 2]| first + (position - start) != value) {
            runs.extend([position, value]);
        }
    }
    runs
}

/// The value at a position that was given to [`to_runs`].
pub fn in_runs(runs: &[u64], position: usize) -> Result<u64> {
    let (runs, position) = (runs.as_chunks::<2>().0, position as u64);
    let [start, first] = runs[..runs.partition_point(|run| run[0] <= position)].last().ok_or_else(garbled)?;
    Ok(first.wrapping_add(position.wrapping_sub(*start)))
}

#[cfg(all(test, not(loom)))]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn lists_come_back(lists in vec(vec(any::<u64>(), 0..4), 0..4)) {
            let words = join_lists(lists.iter().map(Vec::as_slice));
            prop_assert_eq!(split_lists(&words).unwrap(), lists);
        }

        #[test]
        fn runs_give_each_value_back(values in btree_map(0..20usize, 0..20u64, 0..20)) {
            let runs = to_runs(values.clone());
            for (position, value) in values {
                prop_assert_eq!(in_runs(&runs, position), Ok(value));
            }
        }

        #[test]
        fn any_words_are_read_or_refused(words in vec(prop_oneof![0..4u64, any::<u64>()], 0..8)) {
            let read = split_lists(&words).map(join_lists);
            prop_assert!(read.is_err() || read.as_ref() == Ok(&words));
            prop_assert_eq!(to_outcome(&words).is_ok(), words.first() == Some(&0));
        }
    }
}
