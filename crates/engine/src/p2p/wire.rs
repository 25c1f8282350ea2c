//! The records of the point-to-point protocols.
//!
//! ```text
//!   eager        Eager, More...  -->
//!
//!   rendezvous   Rts             -->                request to send
//!                                <--  Cts           clear to send, once a receive has matched
//!                Data...         -->                if the sender takes the claim
//!                                <--  Fin           or if the receiver takes it and reads directly
//!
//!   to another   Rts             -->
//!   host                         <--  ChunkCts...   each for one chunk, which travels outside the stream
//!
//!   cancel       Cancel          -->
//!                                <--  CancelAck     only if the RTS is still unmatched
//! ```

use std::num::NonZeroU32;

use super::envelope::{Context, Envelope};
use crate::transport::{Claim, Header};

/// An eager message's length shares a word with the record's kind.
pub const LONGEST_EAGER: usize = (1 << 24) - 1;

#[derive(Clone, Copy)]
pub enum Packet {
    /// The start of a message of `len` bytes.
    Eager {
        envelope: Envelope,
        len: u32,
    },
    /// The next bytes of this sender's last eager message.
    More,
    /// A message that waits with its sender. The payload is an [`Rts`].
    Rts {
        envelope: Envelope,
    },
    /// Asks for the first `len` bytes of a message. `settled` says that the receiver will not read them itself.
    Cts {
        send: u32,
        receive: u32,
        len: u64,
        settled: bool,
    },
    Data {
        receive: u32,
    },
    /// Asks for the next `len` bytes of a message as a chunk.
    ChunkCts {
        send: u32,
        receive: u32,
        len: u64,
        last: bool,
    },
    /// The transport's report that a chunk has arrived.
    ChunkDone {
        send: u32,
        receive: u32,
        len: u64,
    },
    Fin {
        send: u32,
    },
    Cancel {
        send: u32,
    },
    CancelAck {
        send: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Rts {
    pub len: u64,
    /// Where the sender's bytes lie in one run, or zero if they do not.
    pub address: u64,
    pub send: u32,
    pub claim: Option<Claim>,
}

impl Rts {
    pub fn encode(self) -> [u64; 3] {
        [
            self.len,
            self.address,
            u64::from(self.send) << 32 | u64::from(self.claim.map_or(0, |it| it.0.get())),
        ]
    }

    pub fn decode([len, address, ids]: [u64; 3]) -> Self {
        Self { len, address, send: (ids >> 32) as u32, claim: NonZeroU32::new(ids as u32).map(Claim) }
    }
}

const EAGER: u8 = 0;
const MORE: u8 = 1;
const RTS: u8 = 2;
const CTS: u8 = 3;
const DATA: u8 = 4;
const FIN: u8 = 5;
const CANCEL: u8 = 6;
const CANCEL_ACK: u8 = 7;
const CHUNK_CTS: u8 = 8;
const CHUNK_DONE: u8 = 9;

/// The envelope and length of the eager message that a record begins. Quicker than [`Packet::decode`].
#[inline(always)]
pub fn eager_start(Header([lead, low, high, source, tag]): Header) -> Option<(Envelope, usize)> {
    let context = Context(u64::from(low) | u64::from(high) << 32);
    (lead as u8 == EAGER).then_some((Envelope { context, source, tag }, (lead >> 8) as usize))
}

impl Packet {
    #[inline(always)]
    pub fn encode(self) -> Header {
        let header = |kind: u8, small: u32, wide: u64, first: u32, second: u32| {
            Header([u32::from(kind) | small << 8, wide as u32, (wide >> 32) as u32, first, second])
        };
        match self {
            Self::Eager { envelope: e, len } => header(EAGER, len, e.context.0, e.source, e.tag),
            Self::More => header(MORE, 0, 0, 0, 0),
            Self::Rts { envelope: e } => header(RTS, 0, e.context.0, e.source, e.tag),
            Self::Cts { send, receive, len, settled } => header(CTS, settled.into(), len, send, receive),
            Self::Data { receive } => header(DATA, 0, 0, 0, receive),
            Self::ChunkCts { send, receive, len, last } => header(CHUNK_CTS, last.into(), len, send, receive),
            Self::ChunkDone { send, receive, len } => header(CHUNK_DONE, 0, len, send, receive),
            Self::Fin { send } => header(FIN, 0, 0, send, 0),
            Self::Cancel { send } => header(CANCEL, 0, 0, send, 0),
            Self::CancelAck { send } => header(CANCEL_ACK, 0, 0, send, 0),
        }
    }

    #[inline(always)]
    pub fn decode(Header([lead, low, high, first, second]): Header) -> Self {
        let (small, wide) = (lead >> 8, u64::from(low) | u64::from(high) << 32);
        let envelope = Envelope { context: Context(wide), source: first, tag: second };
        match lead as u8 {
            EAGER => Self::Eager { envelope, len: small },
            MORE => Self::More,
            RTS => Self::Rts { envelope },
            CTS => Self::Cts { send: first, receive: second, len: wide, settled: small != 0 },
            DATA => Self::Data { receive: second },
            CHUNK_CTS => Self::ChunkCts { send: first, receive: second, len: wide, last: small != 0 },
            CHUNK_DONE => Self::ChunkDone { send: first, receive: second, len: wide },
            FIN => Self::Fin { send: first },
            CANCEL => Self::Cancel { send: first },
            CANCEL_ACK => Self::CancelAck { send: first },
            kind => panic!("a record of unknown kind {kind}: the job's shared memory was overwritten"),
        }
    }
}
