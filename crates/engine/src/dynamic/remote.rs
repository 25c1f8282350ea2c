//! A port's side on the network. The two leaders talk in knocks, which count only if they bear a secret.
//!
//! ```text
//!   client                                         server
//!   its own secret, and its address                 --->
//!                                                  <---  a secret for this conversation, once it accepts
//!   greeting                                        --->
//! ```
//!
//! A knock at a port that is gone gets no answer. So whoever waits pings the other, whose progress thread answers.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::channel::wait_for;
use super::port::GREETING;
use super::{Port, PortName};
use crate::comm::Bridge;
use crate::progress::Engine;
use crate::sys::random;
use crate::transport::{Knock, Network};
use crate::{Result, error};

/// A side that answers no ping for this long is gone.
const SILENCE: Duration = Duration::from_secs(5);
const PING_INTERVAL: Duration = Duration::from_millis(200);

/// They fit any provider's datagram.
const WORDS_PER_KNOCK: usize = 120;

fn with_network<T>(engine: &Engine, action: impl FnOnce(&Network) -> Result<T>) -> Result<T> {
    let outcome = engine.p2p().transport().open_network().and_then(action);
    outcome.map_err(|cause| error!(Port, "{cause}"))
}

fn to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn to_words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

/// Returns this process's address.
pub(super) fn listen(engine: &Engine, secret: u64) -> Result<Vec<u8>> {
    with_network(engine, |network| network.address().inspect(|_| network.open_port(secret)))
}

pub(super) fn stop_listening(engine: &Engine, secret: u64) {
    engine.p2p().network().inspect(|network| network.close_port(secret));
}

pub(super) fn next_knock(port: &Port) -> Option<Vec<u8>> {
    match port.engine.p2p().network()?.next_knock(port.name.network_secret())? {
        Knock::Message(bytes) => Some(bytes),
        _ => None,
    }
}

/// One end of a conversation. Each knock starts with its number, and each list with its length.
struct Conversation {
    engine: &'static Engine,
    own_secret: u64,
    address: Vec<u8>,
    secret: u64,
    sent: u64,
    received: u64,
    early: BTreeMap<u64, Vec<u64>>,
}

impl Conversation {
    /// Also returns this process's address.
    fn begin(engine: &'static Engine, address: &[u8], secret: u64) -> Result<(Self, Vec<u8>)> {
        let (own_secret, address) = (random::word(), address.to_vec());
        let own_address = listen(engine, own_secret)?;
        Ok((
            Self { engine, own_secret, address, secret, sent: 0, received: 0, early: BTreeMap::new() },
            own_address,
        ))
    }

    fn knock(&self, knock: &Knock) -> Result<bool> {
        with_network(self.engine, |network| network.knock(&self.address, self.secret, knock))
    }

    fn gone() -> crate::Error {
        error!(
            Port,
            "the other side does not answer: its port was closed, its job has ended, or its host is out of reach"
        )
    }

    fn send(&self, bytes: Vec<u8>) -> Result {
        let knock = Knock::Message(bytes);
        let attempt = || self.knock(&knock).map(|has_left| has_left.then_some(())).transpose();
        wait_for(self.engine, &[], Some(Instant::now() + SILENCE), attempt).ok_or_else(Self::gone)?
    }

    fn write(&mut self, words: &[u64]) -> Result {
        for piece in [&[words.len() as u64], words].concat().chunks(WORDS_PER_KNOCK) {
            self.send(to_bytes(&[&[self.sent], piece].concat()))?;
            self.sent += 1;
        }
        Ok(())
    }

    fn next_piece(&mut self, deadline: Option<Instant>) -> Result<Vec<u64>> {
        let ping =
            Knock::Ping { secret: self.own_secret, address: with_network(self.engine, Network::address)? };
        let (engine, mut heard, mut pinged) = (self.engine, Instant::now(), Instant::now());
        let look = || {
            while let Some(knock) = engine.p2p().network()?.next_knock(self.own_secret) {
                heard = Instant::now();
                if let Knock::Message(bytes) = knock {
                    self.early.extend(
                        to_words(&bytes).split_first().map(|(&number, words)| (number, words.to_vec())),
                    );
                }
            }
            if let Some(piece) = self.early.remove(&self.received) {
                self.received += 1;
                return Some(Ok(piece));
            }
            if pinged.elapsed() > PING_INTERVAL {
                pinged = Instant::now();
                _ = self.knock(&ping);
            }
            (heard.elapsed() > SILENCE).then(|| Err(Self::gone()))
        };
        wait_for(engine, &[], deadline, look)
            .ok_or_else(|| error!(Port, "the port's owner did not accept within the timeout"))?
    }

    fn read(&mut self, deadline: Option<Instant>) -> Result<Vec<u64>> {
        let mut words = self.next_piece(deadline)?;
        while words.first().is_none_or(|&len| words.len() as u64 <= len) {
            words.extend(self.next_piece(None)?);
        }
        Ok(words.split_off(1))
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        stop_listening(self.engine, self.own_secret);
    }
}

impl Bridge for Conversation {
    fn exchange(&mut self, ours: &[u64]) -> Result<Vec<u64>> {
        self.write(ours).and_then(|()| self.read(None))
    }
}

pub(super) fn admit(port: &Port, hello: &[u8]) -> Option<Box<dyn Bridge>> {
    let (secret, address) = hello.split_first_chunk()?;
    let (mut client, _) = Conversation::begin(port.engine, address, u64::from_le_bytes(*secret)).ok()?;
    (client.exchange(&[GREETING, client.own_secret]).ok()? == [GREETING]).then(|| Box::new(client) as _)
}

pub(super) fn dial(
    engine: &'static Engine,
    name: &PortName,
    deadline: Option<Instant>,
) -> Result<Box<dyn Bridge>> {
    let (mut server, own_address) = Conversation::begin(engine, &name.address, name.network_secret())?;
    server.send([to_bytes(&[server.own_secret]), own_address].concat())?;
    let [GREETING, secret] = server.read(deadline)?[..] else {
        return Err(error!(Port, "the port's owner runs another version of Fastbox MPI"));
    };
    server.secret = secret;
    server.write(&[GREETING])?;
    Ok(Box::new(server))
}
