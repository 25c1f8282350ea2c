//! The shared file pointer. It lives in memory, never in a file.
//!
//! On one host it is a word of shared memory under a lock. Otherwise rank 0 keeps it, and answers
//! requests whenever it is inside MPI.

use std::cell::Cell;
use std::rc::Rc;

use crate::coll::{Channel, CollOp, Region, Team};
use crate::datatype::Buffer;
use crate::p2p::{Envelope, Mode};
use crate::progress::Request;
use crate::sys::Address;
use crate::sys::mutex::Mutex;
use crate::sys::sync::{load_wide, store_wide};

const PROGRESS_THREAD: usize = 0;
const REQUEST: u32 = 0;
const ANSWER: u32 = 1;

/// What a request's first word can be. The second is its operand.
const ADVANCE: u64 = 0;
const REPLACE: u64 = 1;
const STOP: u64 = 2;

fn changed(position: u64, [change, operand]: [u64; 2]) -> u64 {
    if change == ADVANCE { position.saturating_add(operand) } else { operand }
}

pub(super) enum SharedPointer {
    Own(Cell<u64>),
    Mapped(Region),
    Kept(Rc<Team>),
}

impl SharedPointer {
    /// Collective. The pointer starts at zero.
    pub async fn new(coll: &CollOp) -> Self {
        let team = &coll.team;
        if team.size == 1 {
            return Self::Own(Cell::new(0));
        }
        if team.tuning.shared_memory
            && team.is_on_one_host()
            && let Ok(region) = coll.share_memory(size_of::<Mutex>() + size_of::<u64>(), true).await
        {
            return Self::Mapped(region);
        }
        if team.rank == PROGRESS_THREAD {
            team.engine.spawn(keep(team.clone()));
        }
        Self::Kept(team.clone())
    }

    /// Moves the pointer on, and returns where it was.
    pub async fn advance(&self, len: u64) -> u64 {
        self.change([ADVANCE, len]).await
    }

    /// Sets the pointer, and returns where it was.
    pub async fn replace(&self, position: u64) -> u64 {
        self.change([REPLACE, position]).await
    }

    /// Call on every rank, once no rank will use the pointer again.
    pub async fn close(&self) {
        if matches!(self, Self::Kept(team) if team.rank == PROGRESS_THREAD) {
            self.change([STOP, 0]).await;
        }
    }

    async fn change(&self, request: [u64; 2]) -> u64 {
        match self {
            Self::Own(position) => position.replace(changed(position.get(), request)),
            Self::Mapped(region) => region.at::<Mutex>(0).with(|| {
                let position = region.at(size_of::<Mutex>());
                let old = load_wide(position);
                store_wide(position, changed(old, request));
                old
            }),
            Self::Kept(team) => {
                let mut old = 0;
                // Answers come in the order of the requests, so each thread's receive gets its own.
                // SAFETY: both requests are awaited here.
                let (answer, question) = unsafe {
                    (
                        receive(team, &raw mut old, PROGRESS_THREAD as u32, ANSWER),
                        send(team, &raw const request, PROGRESS_THREAD, REQUEST),
                    )
                };
                question.await;
                answer.await;
                old
            }
        }
    }
}

async fn keep(team: Rc<Team>) {
    let (mut position, mut request) = (0, [ADVANCE, 0]);
    while request[0] != STOP {
        // SAFETY: the request is awaited at once.
        let asker = unsafe { receive(&team, &raw mut request, Envelope::ANY, REQUEST) }.await.source;
        // SAFETY: as above.
        unsafe { send(&team, &raw const position, asker as usize, ANSWER) }.await;
        position = changed(position, request);
    }
}

/// # Safety
/// `words` stays in place until the request has ended.
unsafe fn send<T>(team: &Team, words: *const T, to: usize, tag: u32) -> Request {
    let envelope = Envelope { context: team.channel(Channel::PointToPoint), source: team.rank as u32, tag };
    // SAFETY: the caller's promise.
    let buffer = unsafe { Buffer::bytes(Address::of(words), size_of::<T>()) };
    team.engine.send(&buffer, team.group.process(to), envelope, Mode::Standard)
}

/// # Safety
/// `words` is valid with any bits, and stays in place until the request has ended.
unsafe fn receive<T>(team: &Team, words: *mut T, source: u32, tag: u32) -> Request {
    // SAFETY: the caller's promise.
    let buffer = unsafe { Buffer::bytes(Address::of(words), size_of::<T>()) };
    team.engine.receive(buffer, Envelope { context: team.channel(Channel::PointToPoint), source, tag })
}
