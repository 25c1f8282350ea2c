//! Context ids. Any process can allocate one that the job has never seen, so making a communicator takes no
//! search, concurrent creations cannot collide, and an old message never reaches a new communicator.
//!
//! ```text
//!   | allocating process + 1 (24 bits) | its serial number (37 bits) | channel (3 bits) |
//! ```
//!
//! Other jobs have the same numbers. So a process that is connected to one sets the top bit, and draws 60 more at random.

use std::sync::Mutex;

use crate::coll::{Channel, Team};
use crate::p2p::Context;
use crate::sys::{hash, random};

const PROCESS_SHIFT: u32 = 40;
const AMONG_JOBS: u64 = 1 << 63;

pub const WORLD_CONTEXT: Context = Context(0);
pub const SELF_CONTEXT: Context = Context(1 << Channel::BITS);

pub(super) fn allocate(team: &Team) -> Context {
    if team.engine.host.foreign.any() {
        return Context(AMONG_JOBS | random::word() << Channel::BITS);
    }
    static SERIAL: Mutex<u64> = Mutex::new(0);
    let mut serial = SERIAL.lock().expect("no holder panics");
    *serial += 1;
    assert!(*serial >> (PROCESS_SHIFT - Channel::BITS) == 0, "this process has made 2^37 communicators");
    Context((u64::from(team.own_process().0) + 1) << PROCESS_SHIFT | *serial << Channel::BITS)
}

/// The allocating rank and its serial number, by which a report tells unnamed communicators apart.
pub fn context_name(Context(context): Context) -> String {
    if context & AMONG_JOBS != 0 {
        return (context >> PROCESS_SHIFT).to_string();
    }
    let serial = (context % (1 << PROCESS_SHIFT)) >> Channel::BITS;
    format!("{}.{serial}", (context >> PROCESS_SHIFT).saturating_sub(1))
}

/// Where processes that share no communicator find each other: a context and a tag that hash `name`.
pub(super) fn named(name: &[u8]) -> (Context, u32) {
    let hash = hash::stable(name);
    (Context((1 << 32 | hash >> 32) << Channel::BITS), hash as u32 >> 1)
}
