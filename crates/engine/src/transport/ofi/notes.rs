//! Notes: short messages among the hosts' first ranks, along the edges of a tree, for hang reports.
//!
//! They travel in order, whether or not the program is in MPI, and wake none of its threads.
#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::sync::mpsc::Sender;

use super::progress_thread::Shared;
use super::stream::{Contents, PARTING};
use super::traffic::Traffic;
use crate::boot::Job;
use crate::group::Process;
use crate::sys::Span;

/// Each edge costs a connection, and 10,000 hosts make 7 levels.
const CHILDREN: usize = 4;

/// This host's place among the hosts.
#[derive(Clone, Default)]
pub struct Tree {
    pub parent: Option<Process>,
    pub children: Vec<Process>,
}

impl Tree {
    /// `None` for a rank that is not the first of its host.
    pub fn of(job: &Job) -> Option<Self> {
        (job.neighbours[0] == job.rank).then(|| {
            // Hosts are numbered in the order of their first ranks.
            let mut firsts = Vec::new();
            for process in (0..job.size() as u32).map(Process) {
                if job.host_of(process) as usize == firsts.len() {
                    firsts.push(process);
                }
            }
            let here = job.host_of(job.rank) as usize;
            let parent = here.checked_sub(1).map(|host| firsts[host / CHILDREN]);
            Self { parent, children: firsts.into_iter().skip(here * CHILDREN + 1).take(CHILDREN).collect() }
        })
    }

    pub fn neighbours(self) -> impl Iterator<Item = Process> {
        self.parent.into_iter().chain(self.children)
    }
}

pub type Note = Vec<u8>;

#[derive(Default)]
pub(super) struct Post {
    unsent: VecDeque<(Process, Note)>,
    /// Those that came before there was a reader.
    unread: Vec<Note>,
    reader: Option<Sender<Option<Note>>>,
}

impl Post {
    pub fn deliver(&mut self, note: Note) {
        match &self.reader {
            // A reader that has stopped wants no more.
            Some(reader) => drop(reader.send(Some(note))),
            None => self.unread.push(note),
        }
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }
}

impl Traffic {
    pub(super) fn send_notes(&mut self) {
        while let Some((to, mut note)) = self.post.unsent.pop_front() {
            let is_wanted = self.state & PARTING == 0 && !self.peer(to).stream.is_parting();
            let len = note.len().min(self.operations.longest_payload);
            let fill = |into: Span<'_>| into.copy_from(Span::of(&mut note).cut_to(len));
            if is_wanted && !self.send_datagram(to, Contents::Note, len, fill) {
                return self.post.unsent.push_front((to, note));
            }
        }
    }
}

/// Sends notes from any thread.
#[derive(Clone, Copy)]
pub struct Notes(&'static Shared);

impl Notes {
    /// Those that arrive go to `reader`.
    pub(super) fn new(shared: &'static Shared, reader: Sender<Option<Note>>) -> Self {
        let post = &mut shared.lock().traffic.post;
        post.reader = Some(reader);
        std::mem::take(&mut post.unread).into_iter().for_each(|note| post.deliver(note));
        Self(shared)
    }

    /// To a neighbour in the [`Tree`]. A note that is longer than a datagram is cut.
    pub fn send(self, to: Process, note: Vec<u8>) {
        let mut state = self.0.lock();
        state.traffic.post.unsent.push_back((to, note));
        state.traffic.send_notes();
        drop(state);
        self.0.alert();
    }
}
