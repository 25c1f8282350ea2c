//! The lock of atomic mode where the file system's own do not hold among the ranks. It covers the whole file.
//!
//! Rank 0 grants it whenever it is inside MPI. Requests that must wait stay unmatched there, in order.
#![forbid(unsafe_code)]

use std::rc::Rc;

use super::pointer::{SERVER, TAGS, receive, send};
use crate::coll::Team;
use crate::datatype::Scratch;
use crate::p2p::Envelope;

const REQUEST: u32 = TAGS;
const GRANT: u32 = TAGS + 1;
const RELEASE: u32 = TAGS + 2;

/// What a request's one word can be.
const ACQUIRE: u64 = 0;
const STOP: u64 = 1;

pub(super) struct ServedLock(Rc<Team>);

impl ServedLock {
    /// Call on every rank.
    pub fn new(team: &Rc<Team>) -> Self {
        if team.rank == SERVER {
            team.engine.spawn(serve(team.clone()));
        }
        Self(team.clone())
    }

    pub async fn acquire(&self) {
        self.request(ACQUIRE).await;
    }

    pub async fn release(&self) {
        send(&self.0, &[], SERVER, RELEASE).await;
    }

    /// Call on every rank, once no rank will ask for the lock again.
    pub async fn close(&self) {
        if self.0.rank == SERVER {
            self.request(STOP).await;
        }
    }

    async fn request(&self, word: u64) {
        let grant = receive(&self.0, &Scratch::new(0), SERVER as u32, GRANT);
        send(&self.0, &[word], SERVER, REQUEST).await;
        grant.await;
    }
}

async fn serve(team: Rc<Team>) {
    let request = Scratch::of_words(&[ACQUIRE]);
    loop {
        let holder = receive(&team, &request, Envelope::ANY, REQUEST).await.source;
        send(&team, &[], holder as usize, GRANT).await;
        if request.span().read::<u64>(0) == STOP {
            return;
        }
        receive(&team, &Scratch::new(0), holder, RELEASE).await;
    }
}
