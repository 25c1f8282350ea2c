//! A process's network address as bytes: how to reach it, and what to call it in a message.
#![forbid(unsafe_code)]

use crate::{Result, error};

#[derive(Debug, PartialEq, Eq)]
pub struct Card {
    pub provider: String,
    pub host: String,
    pub interface: String,
    /// libfabric's number for the kind of `name`.
    pub format: u32,
    /// The endpoint's address.
    pub name: Vec<u8>,
}

impl Card {
    /// Four texts, each ended by a zero byte, and the name.
    pub fn encode(&self) -> Vec<u8> {
        let Self { provider, host, interface, format, name } = self;
        [format!("{provider}\0{host}\0{interface}\0{format}\0").as_bytes(), name].concat()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut parts = bytes.splitn(5, |&byte| byte == 0);
        let mut parse = || {
            let mut text = || String::from_utf8(parts.next()?.to_vec()).ok();
            let (provider, host, interface, format) = (text()?, text()?, text()?, text()?.parse().ok()?);
            let name = parts.next().filter(|name| !name.is_empty())?.to_vec();
            Some(Self { provider, host, interface, format, name })
        };
        parse().ok_or_else(|| error!(Other, "its network address is malformed"))
    }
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
        fn a_card_survives_and_no_part_of_its_texts_passes_for_one(
            [provider, host, interface] in ["[^\0]{0,9}"; 3], format: u32, name in vec(0..3u8, 1..20), cut: usize,
        ) {
            let card = Card { provider, host, interface, format, name };
            let bytes = card.encode();
            prop_assert!(Card::decode(&bytes[..cut % (bytes.len() - card.name.len() + 1)]).is_err());
            prop_assert_eq!(Card::decode(&bytes), Ok(card));
        }
    }
}
