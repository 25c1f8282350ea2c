//! The collectives that the library runs on its own behalf, on 64-bit words.
#![forbid(unsafe_code)]

use std::cell::Cell;

use super::shm::FAN_IN;
use super::{Allgather, Alltoall, Barrier, Bcast, Blocks, CollForm, CollOp, LEADER, Root};
use crate::datatype::Scratch;
use crate::sys::Span;

fn fill(words: &mut [u64], from: &Scratch) {
    words.iter_mut().zip(from.words()).for_each(|(word, value)| *word = value);
}

impl CollOp {
    pub async fn barrier(&self) {
        self.stage(Barrier).await;
    }

    /// Gives every rank the root's words.
    pub async fn bcast_words(&self, words: &mut [u64], root: usize) {
        let copy = Scratch::of_words(words);
        self.stage(Bcast { data: copy.all(), root: Root::Rank(root) }).await;
        fill(words, &copy);
    }

    /// Every rank's words, in rank order; on an intercommunicator, every remote rank's.
    pub async fn allgather_words<const N: usize>(&self, words: [u64; N]) -> Vec<[u64; N]> {
        let all = Scratch::new(self.size() * size_of_val(&words));
        let (send, receive) = (Some(Scratch::of_words(&words).all()), Blocks::cut(&all, self.size()));
        self.stage(Allgather { send, receive }).await;
        (0..self.size()).map(|rank| all.span().read(rank * size_of_val(&words))).collect()
    }

    /// As [`Self::allgather_words`] for a blocking call, if the team has a segment on which that is one flat step.
    /// All ranks agree on that. It makes `MPI_Comm_dup` three times as quick.
    pub fn allgather_words_on_segment<const N: usize>(&self, mut words: [u64; N]) -> Option<Vec<[u64; N]>> {
        let is_flat = !self.is_inter() && (self.size() <= FAN_IN || self.team.tuning.flat);
        let (mut turn, engine) = (is_flat.then(|| self.try_turn(CollForm::Blocking))??, self.team.engine);
        let (own, all) = (Span::of(&mut words), Cell::new(None));
        let mut advance = |looks| {
            turn.advance(self, own.len(), looks, |step| {
                step.exchange_with_all(own, 0, own.len())?;
                let of = |rank| if rank == step.rank { own } else { step.payload(rank, 0, own.len()) };
                all.set(Some((0..step.ranks).map(|rank| of(rank).read(0)).collect()));
                Ok(false)
            })
        };
        if !advance(engine.direct_looks()) {
            engine.wait_until(&mut || advance(1));
        }
        all.take()
    }

    /// Gives every rank the root's list, whatever its length.
    pub async fn bcast_list(&self, mut list: Vec<u64>, root: usize) -> Vec<u64> {
        let mut len = [list.len() as u64];
        self.bcast_words(&mut len, root).await;
        list.resize(len[0] as usize, 0);
        self.bcast_words(&mut list, root).await;
        list
    }

    /// Every rank's list, in rank order.
    pub async fn allgather_lists(&self, list: &[u64]) -> Vec<Vec<u64>> {
        let lens = self.allgather_words([list.len() as u64]).await;
        let all = Vec::from_iter(lens.iter().map(|&[len]| Scratch::new(len as usize * size_of::<u64>())));
        let (send, receive) = (Some(Scratch::of_words(list).all()), all.iter().map(Scratch::all).collect());
        self.stage(Allgather { send, receive }).await;
        all.iter().map(|list| list.words().collect()).collect()
    }

    /// Sends each rank its list, and returns the lists that they sent.
    pub async fn alltoall_lists(&self, lists: Vec<Vec<u64>>) -> Vec<Vec<u64>> {
        let ours = Scratch::of_words(&Vec::from_iter(lists.iter().map(|list| list.len() as u64)));
        let theirs = Scratch::new(size_of::<u64>() * lists.len());
        let [send, receive] = [&ours, &theirs].map(|lengths| Blocks::cut(lengths, lists.len()));
        self.stage(Alltoall { send: Some(send), receive }).await;

        let incoming =
            Vec::from_iter(theirs.words().map(|len| Scratch::new(len as usize * size_of::<u64>())));
        let send = Some(lists.iter().map(|list| Scratch::of_words(list).all()).collect());
        self.stage(Alltoall { send, receive: incoming.iter().map(Scratch::all).collect() }).await;
        incoming.iter().map(|list| list.words().collect()).collect()
    }

    /// Gives every rank the words that the other group's leader passed.
    pub async fn swap_between_groups(&self, ours: &[u64], theirs: &mut [u64]) {
        if self.rank() == LEADER {
            let copy = Scratch::of_words(theirs);
            self.exchange(&Scratch::of_words(ours).all(), LEADER, &copy.all(), LEADER).await;
            fill(theirs, &copy);
        }
        self.local().bcast_words(theirs, LEADER).await;
    }
}
