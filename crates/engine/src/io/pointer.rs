//! The shared file pointer. It lives in memory, never in a file.
//!
//! On one host it is a word of shared memory under a lock. Otherwise rank 0 keeps it, and answers
//! requests whenever it is inside MPI.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;

use crate::coll::{Channel, CollOp, Region, Team};
use crate::datatype::Scratch;
use crate::p2p::{Envelope, Mode};
use crate::progress::Request;
use crate::sys::mutex::Mutex;
use crate::sys::sync::{load_wide, store_wide};

pub(super) const SERVER: usize = 0;
const REQUEST: u32 = 0;
const ANSWER: u32 = 1;
/// The first tag that is free for other uses of the file's message space.
pub(super) const TAGS: u32 = 2;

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
    Served(Rc<Team>),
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
        if team.rank == SERVER {
            team.engine.spawn(serve(team.clone()));
        }
        Self::Served(team.clone())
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
        if matches!(self, Self::Served(team) if team.rank == SERVER) {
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
            Self::Served(team) => {
                let old = Scratch::of_words(&[0]);
                // Answers come in the order of the requests, so each thread's receive gets its own.
                let answer = receive(team, &old, SERVER as u32, ANSWER);
                send(team, &request, SERVER, REQUEST).await;
                answer.await;
                old.span().read(0)
            }
        }
    }
}

async fn serve(team: Rc<Team>) {
    let (mut position, request) = (0, Scratch::of_words(&[ADVANCE, 0]));
    while request.span().read::<u64>(0) != STOP {
        let asker = receive(&team, &request, Envelope::ANY, REQUEST).await.source;
        send(&team, &[position], asker as usize, ANSWER).await;
        position = changed(position, request.span().read(0));
    }
}

pub(super) fn send(team: &Team, words: &[u64], to: usize, tag: u32) -> Request {
    let envelope = Envelope { context: team.channel(Channel::PointToPoint), source: team.rank as u32, tag };
    team.engine.send(&Scratch::of_words(words).all(), team.group.process(to), envelope, Mode::Standard)
}

pub(super) fn receive(team: &Team, words: &Scratch, source: u32, tag: u32) -> Request {
    team.engine.receive(words.all(), Envelope { context: team.channel(Channel::PointToPoint), source, tag })
}
