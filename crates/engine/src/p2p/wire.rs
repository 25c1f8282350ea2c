//! The records of the point-to-point protocols.
//!
//! ```text
//!   eager        Eager, More...  -->
//!
//!   rendezvous   Rts             -->                request to send
//!                                <--  Cts           clear to send, once a receive has matched
//!                Data...         -->
//!                                <--  Fin           only if the receiver takes over, and reads the rest
//!
//!   one copy     Rts             -->
//!                                <--  Write         if the sender is to write a part, or all
//!                Written         -->                if it takes the claim
//!                                <--  Fin           once the receiver has read its part, if it has one
//!
//!   to another   Rts, head       -->                the first bytes may follow unasked
//!   host                         <--  ChunkCts...   each for one chunk, which travels outside the stream
//!
//!   cancel       Cancel          -->
//!                                <--  CancelAck     only if the RTS is still unmatched
//! ```

use std::num::NonZeroU32;

use super::envelope::{Context, Envelope};
use crate::sys::Span;
use crate::transport::{Claim, Header, LinkState};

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
    /// A message that waits with its sender. With a claim, it does so only for a moment (`offers.rs`).
    Rts {
        envelope: Envelope,
        rts: Rts,
        offer: Option<Claim>,
    },
    /// Asks for the first `len` bytes of a message, apart from any that have been sent. By the claim, the receiver may
    /// yet read them itself.
    Cts {
        send: u32,
        receive: u32,
        len: u64,
        claim: Option<Claim>,
    },
    Write {
        send: u32,
        receive: u32,
        request: WriteRequest,
    },
    /// `len` is zero if the write failed.
    Written {
        send: u32,
        receive: u32,
        len: u64,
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
    /// The receiver has the `whole` message, or all but the part that the sender was asked to write.
    Fin {
        send: u32,
        whole: bool,
    },
    Cancel {
        send: u32,
    },
    CancelAck {
        send: u32,
    },
    /// From a process of another job, on another host.
    Link {
        meetings: u32,
        state: LinkState,
    },
}

/// Where a rank's bytes lie in one run: in its own memory, and in the shared heap. Each is zero if they do not.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub address: u64,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub struct Rts {
    pub len: u64,
    pub place: Place,
    pub send: u32,
    /// How many of the first bytes follow unasked. Only between hosts.
    pub head: u32,
}

/// Asks the sender to copy `len` bytes, from `start` on, into the receive buffer at `place`.
#[derive(Clone, Copy)]
pub struct WriteRequest {
    pub place: Place,
    pub start: u64,
    pub len: u64,
    pub claim: Claim,
    /// The receiver reads nothing, so no FIN follows.
    pub is_whole: bool,
    pub past_cache: bool,
}

/// The payload of a packet that does not fit its header.
pub type Body = [u64; 4];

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
const WRITE: u8 = 10;
const WRITTEN: u8 = 11;
const LINK: u8 = 12;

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
            Self::Rts { envelope: e, rts, .. } => header(RTS, rts.head, e.context.0, e.source, e.tag),
            Self::Cts { send, receive, len, .. } => header(CTS, 0, len, send, receive),
            Self::Write { send, receive, request: WriteRequest { len, is_whole, past_cache, .. } } => {
                header(WRITE, u32::from(is_whole) | u32::from(past_cache) << 1, len, send, receive)
            }
            Self::Written { send, receive, len } => header(WRITTEN, 0, len, send, receive),
            Self::Data { receive } => header(DATA, 0, 0, 0, receive),
            Self::ChunkCts { send, receive, len, last } => header(CHUNK_CTS, last.into(), len, send, receive),
            Self::ChunkDone { send, receive, len } => header(CHUNK_DONE, 0, len, send, receive),
            Self::Fin { send, whole } => header(FIN, whole.into(), 0, send, 0),
            Self::Cancel { send } => header(CANCEL, 0, 0, send, 0),
            Self::CancelAck { send } => header(CANCEL_ACK, 0, 0, send, 0),
            Self::Link { meetings, state } => header(LINK, 0, state as u64, meetings, 0),
        }
    }

    pub fn body(self) -> Option<Body> {
        let number = |claim: Option<Claim>| u64::from(claim.map_or(0, |it| it.0.get()));
        match self {
            Self::Rts { rts: Rts { len, place, send, .. }, offer, .. } => {
                Some([u64::from(send) << 32 | number(offer), place.address, place.offset, len])
            }
            Self::Cts { claim, .. } => Some([number(claim), 0, 0, 0]),
            Self::Write { request: WriteRequest { place, start, claim, .. }, .. } => {
                Some([number(Some(claim)), place.address, place.offset, start])
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn decode(Header([lead, low, high, first, second]): Header, payload: Span<'_>) -> Self {
        let word = |index: usize| payload.read::<Body>(0)[index];
        let claim = || NonZeroU32::new(word(0) as u32).map(Claim);
        let place = || Place { address: word(1), offset: word(2) };
        let (small, wide) = (lead >> 8, u64::from(low) | u64::from(high) << 32);
        let envelope = Envelope { context: Context(wide), source: first, tag: second };
        match lead as u8 {
            EAGER => Self::Eager { envelope, len: small },
            MORE => Self::More,
            RTS => {
                let rts = Rts { len: word(3), place: place(), send: (word(0) >> 32) as u32, head: small };
                Self::Rts { envelope, rts, offer: claim() }
            }
            CTS => Self::Cts { send: first, receive: second, len: wide, claim: claim() },
            WRITE => {
                let (claim, is_whole, past_cache) =
                    (claim().expect("it has one"), small & 1 != 0, small & 2 != 0);
                let request =
                    WriteRequest { place: place(), start: word(3), len: wide, claim, is_whole, past_cache };
                Self::Write { send: first, receive: second, request }
            }
            WRITTEN => Self::Written { send: first, receive: second, len: wide },
            DATA => Self::Data { receive: second },
            CHUNK_CTS => Self::ChunkCts { send: first, receive: second, len: wide, last: small != 0 },
            CHUNK_DONE => Self::ChunkDone { send: first, receive: second, len: wide },
            FIN => Self::Fin { send: first, whole: small != 0 },
            CANCEL => Self::Cancel { send: first },
            CANCEL_ACK => Self::CancelAck { send: first },
            LINK => Self::Link { meetings: first, state: LinkState::numbered(wide) },
            kind => panic!("a record of unknown kind {kind}: the job's shared memory was overwritten"),
        }
    }
}
