//! A port's name: `fastbox:HOST:SOCKET:SECRET`, and `:ADDRESS` if it listens on the network. All are hexadecimal.
//!
//! Anyone on the host can list the socket's name, so the secret is apart from it.

use std::fmt;

use crate::{Result, error};

const PREFIX: &str = "fastbox";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PortName {
    /// See [`crate::boot::Job::host_key`].
    pub host: u64,
    pub socket: u64,
    pub secret: [u64; 2],
    pub address: Vec<u8>,
}

impl PortName {
    /// Blanks around the name are ignored, as it often comes from a line of a file.
    pub fn parse(text: &str) -> Result<Self> {
        let word = |digits: &str| u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16);
        let byte = |digits: &[u8]| {
            u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().filter(|_| digits.len() == 2)
        };
        let read = || {
            let [PREFIX, host, socket, secret, ref address @ ..] =
                Vec::from_iter(text.trim().splitn(5, ':'))[..]
            else {
                return None;
            };
            let (high, low) = secret.split_at_checked(16)?;
            let address = address.concat().as_bytes().chunks(2).map(byte).collect::<Option<_>>()?;
            Some(Self {
                host: word(host)?,
                socket: word(socket)?,
                secret: [word(high)?, word(low)?],
                address,
            })
        };
        read().ok_or_else(|| {
            error!(Port, "port_name is {text:?}, which MPI_Open_port of Fastbox MPI did not give")
        })
    }

    /// What a knock must bear.
    pub fn network_secret(&self) -> u64 {
        self.secret[0] ^ self.secret[1]
    }

    pub fn socket_name(&self) -> String {
        format!("{PREFIX}-port-{:016x}", self.socket)
    }
}

impl fmt::Display for PortName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, socket, secret: [high, low], address } = self;
        let colon = if address.is_empty() { "" } else { ":" };
        write!(f, "{PREFIX}:{host:016x}:{socket:016x}:{high:016x}{low:016x}{colon}")?;
        address.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_name_reads_back_from_a_line(host: u64, socket: u64, secret: [u64; 2], address: Vec<u8>) {
            let name = PortName { host, socket, secret, address };
            prop_assert_eq!(PortName::parse(&format!(" {name}\r\n")), Ok(name));
        }

        #[test]
        fn a_name_that_is_cut_or_garbled_is_refused(len in 0..74usize, tail in "[g-zé:]{0,3}") {
            let name = PortName { host: 1, socket: 2, secret: [3, 4], address: Vec::new() }.to_string();
            let error = PortName::parse(&format!("{}{tail}", &name[..len])).unwrap_err();
            prop_assert_eq!(error.class(), crate::Class::Port);
        }
    }
}
