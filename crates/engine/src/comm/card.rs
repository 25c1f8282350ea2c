//! What each process says about itself when jobs meet.

use std::os::fd::AsFd;

use rustc_hash::FxHashMap;

use crate::boot::FileAddress;
use crate::sys::random;
use crate::transport::{GlobalRank, Host};
use crate::{Result, error};

pub(super) struct Card {
    pub name: GlobalRank,
    /// See [`crate::boot::Job::host_key`].
    pub host: u64,
    /// Its job's file on that host, how many ranks share the file, and which of them it is.
    pub memory: FileAddress,
    pub neighbours: usize,
    pub local_rank: usize,
    pub spans_hosts: bool,
    /// The first member's names this meeting.
    pub nonce: u64,
    /// The earlier meetings whose links it still has, ascending.
    pub meetings: Vec<u64>,
}

impl Card {
    pub fn own(host: &Host) -> Result<Self> {
        let job = host.job;
        let mut meetings = Vec::from_iter(host.foreign.all().iter().map(|peer| peer.meeting));
        meetings.sort_unstable();
        meetings.dedup();
        host.expose_memory();
        Ok(Self {
            name: GlobalRank { job: host.job_name()?, rank: job.rank.0 },
            host: job.host_key(),
            memory: FileAddress::of(job.memory.as_fd()),
            neighbours: host.processes.len(),
            local_rank: host.own_local_rank,
            spans_hosts: job.host_count() > 1,
            nonce: random::word(),
            meetings,
        })
    }

    /// A launcher may have put what it calls two hosts on one, where their ranks share no memory.
    pub fn keep_hosts_apart(mut cards: Vec<Self>) -> Vec<Self> {
        let mut files = FxHashMap::default();
        for Self { name, host, memory, .. } in &mut cards {
            *host ^= *files.entry((name.job, *host)).or_insert(memory.inode) ^ memory.inode;
        }
        cards
    }

    pub fn to_words(&self) -> Vec<u64> {
        let Self { name, host, memory, neighbours, local_rank, spans_hosts, nonce, meetings } = self;
        let place = [*neighbours as u64, *local_rank as u64, (*spans_hosts).into()];
        [&[name.job, name.rank.into(), *host, *nonce][..], &memory.to_words(), &place, meetings].concat()
    }

    pub fn from_words(words: &[u64]) -> Result<Self> {
        let &[
            job,
            rank,
            host,
            nonce,
            pid,
            descriptor,
            inode,
            neighbours,
            local_rank,
            spans_hosts,
            ref meetings @ ..,
        ] = words
        else {
            return Err(error!(Other, "the other job runs another version of Fastbox MPI"));
        };
        Ok(Self {
            name: GlobalRank { job, rank: rank as u32 },
            host,
            memory: FileAddress::from_words([pid, descriptor, inode]),
            neighbours: neighbours as usize,
            local_rank: local_rank as usize,
            spans_hosts: spans_hosts != 0,
            nonce,
            meetings: meetings.to_vec(),
        })
    }
}
