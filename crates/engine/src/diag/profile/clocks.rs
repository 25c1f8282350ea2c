//! Puts all hosts' times on the clock of rank 0.

use std::hash::{BuildHasher, RandomState};

use crate::coll::{CollForm, CollOp, Kind};
use crate::comm::Comm;
use crate::datatype::Scratch;
use crate::group::Process;
use crate::sys::clock;

/// The quickest of this many round trips counts. The first makes the connection.
const ROUND_TRIPS: usize = 8;

pub struct Agreed {
    /// Added to this host's clock, with wrapping, it gives that of rank 0.
    pub offset: u64,
    /// Tells this job from others.
    pub job_name: u64,
}

/// Collective across hosts. Each host's first rank asks that of its parent in a binary tree, and tells its neighbours.
pub fn agree(everyone: &Comm) -> Agreed {
    let (engine, job) = (everyone.engine(), everyone.engine().host.job);
    let mut agreed = Agreed { offset: 0, job_name: RandomState::new().hash_one(std::process::id()) };
    if job.host_count() == 1 {
        return agreed;
    }
    let coll = everyone.coll_op_in(CollForm::Internal, Kind::Setup);
    let send = |words: [u64; 2], to: Process| coll.send(&Scratch::of_words(&words).all(), to.index()).wait();
    let receive = |from: Process| engine.block_on(receive(&coll, from));
    let mut leaders = Vec::new();
    for process in (0..job.size() as u32).map(Process) {
        if job.host_of(process) as usize == leaders.len() {
            leaders.push(process);
        }
    }
    let host = job.host_of(job.rank) as usize;
    if job.rank != leaders[host] {
        let [offset, job_name] = receive(leaders[host]);
        return Agreed { offset, job_name };
    }
    if host > 0 {
        let parent = leaders[(host - 1) / 2];
        let round_trip = |_| {
            let asked = clock::nanoseconds();
            send([0; 2], parent);
            let ([theirs, job_name], took) = (receive(parent), clock::nanoseconds() - asked);
            (took, theirs.wrapping_sub(asked + took / 2), job_name)
        };
        (_, agreed.offset, agreed.job_name) = (0..ROUND_TRIPS).map(round_trip).min().expect("there are some");
    }
    for &child in leaders.iter().skip(2 * host + 1).take(2) {
        for _ in 0..ROUND_TRIPS {
            receive(child);
            send([clock::nanoseconds().wrapping_add(agreed.offset), agreed.job_name], child);
        }
    }
    job.neighbours[1..].iter().for_each(|&neighbour| _ = send([agreed.offset, agreed.job_name], neighbour));
    agreed
}

async fn receive(coll: &CollOp, from: Process) -> [u64; 2] {
    let room = Scratch::of_words(&[0; 2]);
    coll.receive(&room.all(), from.index()).await;
    room.span().read(0)
}
