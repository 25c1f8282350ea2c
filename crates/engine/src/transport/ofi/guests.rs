//! Guests: processes of other jobs, which become peers at run time.
//!
//! Each side gives the other a number of its own choice, at or above its world's size, and a secret. A datagram counts
//! only if it bears both. Until then, a stranger can only knock: send one datagram that bears the secret of a port.
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::endpoint::Route;
use super::operations::Payload;
use super::stream::{Credentials, Label, PARTING};
use super::traffic::Traffic;
use crate::group::Process;
use crate::sys::Span;
use crate::{Result, ensure};

/// The sender's number on a knock.
const STRANGER: u32 = u32::MAX;

/// Later knocks at a port are dropped until some of these have been taken.
const MOST_KNOCKS: usize = 4096;

pub enum Knock {
    Message(Vec<u8>),
    /// An open port answers it at once, with a pong at this port, whatever its program is doing.
    Ping {
        secret: u64,
        address: Vec<u8>,
    },
    Pong,
}

impl Knock {
    fn encode(&self) -> Vec<u8> {
        match self {
            Self::Message(bytes) => [&[0], &bytes[..]].concat(),
            Self::Ping { secret, address } => [&[1], &secret.to_le_bytes()[..], address].concat(),
            Self::Pong => vec![2],
        }
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(match bytes.split_first()? {
            (0, bytes) => Self::Message(bytes.into()),
            (1, rest) => {
                let (secret, address) = rest.split_first_chunk()?;
                Self::Ping { secret: u64::from_le_bytes(*secret), address: address.into() }
            }
            _ => Self::Pong,
        })
    }
}

#[derive(Default)]
pub(super) struct Guests {
    secrets: FxHashMap<Process, u64>,
    /// By the secret of an open port.
    knocks: FxHashMap<u64, VecDeque<Knock>>,
    /// By the card of a port's owner, since a knock is tried many times while the provider connects.
    routes: FxHashMap<Vec<u8>, Route>,
    were_possible: bool,
}

impl Guests {
    pub fn secret_of(&self, guest: Process) -> Option<u64> {
        self.secrets.get(&guest).copied()
    }

    /// Whether a process outside the job may send something.
    pub fn are_possible(&self) -> bool {
        !self.secrets.is_empty() || !self.knocks.is_empty()
    }

    pub fn were_ever_possible(&self) -> bool {
        self.were_possible
    }
}

impl Traffic {
    pub fn open_port(&mut self, secret: u64) {
        self.guests.were_possible = true;
        self.guests.knocks.entry(secret).or_default();
    }

    pub fn close_port(&mut self, secret: u64) {
        self.guests.knocks.remove(&secret);
    }

    pub fn next_knock(&mut self, secret: u64) -> Option<Knock> {
        self.guests.knocks.get_mut(&secret)?.pop_front()
    }

    /// Says whether the datagram was a knock that the program must see.
    pub(super) fn take_knock(&mut self, from: Credentials, payload: &Payload) -> bool {
        let Some(port) = self.guests.knocks.get_mut(&from.secret).filter(|_| from.number == STRANGER) else {
            return false;
        };
        match Knock::decode(&payload.to_vec()) {
            Some(Knock::Ping { secret, address }) => _ = self.knock(&address, secret, &Knock::Pong),
            Some(knock) if port.len() < MOST_KNOCKS => {
                port.push_back(knock);
                return true;
            }
            _ => {}
        }
        false
    }

    pub fn knock(&mut self, card: &[u8], secret: u64, knock: &Knock) -> Result<bool> {
        let message = knock.encode();
        ensure!(message.len() <= self.operations.longest_payload, Intern, "a knock is too long");
        self.guests.were_possible = true;
        let credentials = Credentials { number: STRANGER, secret };
        let route = match self.guests.routes.get(card) {
            Some(&route) => route,
            None => self.link_to(card, credentials)?.route,
        };
        self.guests.routes.insert(card.to_vec(), route);
        let fill = |into: Span<'_>| into.copy_from(Span::of(&mut message.to_vec()));
        let sent =
            self.operations.send_datagram((None, route), Label::bare(credentials), message.len(), fill)?;
        self.stalled |= !sent;
        Ok(sent)
    }

    pub fn expect_guest(&mut self, guest: Process, secret: u64) {
        assert!(guest.index() >= self.job.size() && guest.0 != STRANGER, "the number is not free");
        self.guests.were_possible = true;
        self.guests.secrets.insert(guest, secret);
    }

    pub fn add_guest(&mut self, guest: Process, card: &[u8], credentials: Credentials) -> Result {
        assert!(self.guests.secrets.contains_key(&guest), "it must be expected first");
        self.set_state(PARTING, false);
        let link = self.link_to(card, credentials)?;
        let peer = self.peer(guest);
        // No rank of this job watches it otherwise, and its launcher is not ours.
        (peer.link, peer.is_sentinel) = (Some(link), true);
        self.review(guest);
        Ok(())
    }

    pub fn part_from_guest(&mut self, guest: Process) -> bool {
        if let Some(peer) = self.peers.get_mut(&guest).filter(|peer| peer.link.is_some()) {
            peer.state = PARTING;
            if !peer.stream.is_settled() {
                self.review(guest);
                return false;
            }
        }
        self.forget_guest(guest);
        true
    }

    pub fn forget_guest(&mut self, guest: Process) {
        self.guests.secrets.remove(&guest);
        self.heads.forget(guest);
        for list in [&mut self.ready, &mut self.owed, &mut self.liveness.watched] {
            list.retain(|&process| process != guest);
        }
        let payloads = self.peers.remove(&guest).into_iter().flat_map(|peer| peer.stream.into_payloads());
        payloads.for_each(|payload| self.operations.recycle(payload));
    }
}
