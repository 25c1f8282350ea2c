//! The checkers' own messages: lists of words, in a message space that no communicator has.
//!
//! A note shares its sender's ordered stream, so it arrives before any message that is sent after it. Notes go only
//! to ranks of this job.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Caller;
use crate::coll::Channel;
use crate::datatype::Scratch;
use crate::group::Process;
use crate::p2p::{Context, Envelope, Mode};
use crate::progress::{Engine, Request};

/// After those of the world and of the process alone; see `comm/context.rs`.
const CONTEXT: Context = Context(2 << Channel::BITS | Channel::CreateGroup as u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Topic {
    /// The text of a caller, which later notes name by its number.
    Caller,
    Label,
    Doubt,
    Question,
    Answer,
    Release,
    Collective,
    Access,
    Touch,
}

const TOPICS: [Topic; 9] = {
    use Topic::*;
    [Caller, Label, Doubt, Question, Answer, Release, Collective, Access, Touch]
};

pub(super) type Words = SmallVec<[u64; 12]>;

/// A note that has arrived, to be read from its start.
pub(super) struct Note {
    pub topic: Topic,
    pub from: Process,
    words: Scratch,
    read: usize,
}

impl Iterator for Note {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let (span, at) = (self.words.span(), self.read);
        self.read += size_of::<u64>();
        (at < span.len()).then(|| span.read(at))
    }
}

impl Note {
    pub fn word(&mut self) -> u64 {
        self.next().expect("its sender wrote the word")
    }

    pub fn envelope(&mut self) -> Envelope {
        let (context, both) = (Context(self.word()), self.word());
        Envelope { context, source: (both >> 32) as u32, tag: both as u32 }
    }

    /// The rest, as [`text_words`] made it.
    pub fn text(self) -> String {
        let bytes = Vec::from_iter(self.flat_map(u64::to_le_bytes).filter(|&byte| byte != 0));
        String::from_utf8_lossy(&bytes).into()
    }
}

pub(super) fn envelope_words(envelope: &Envelope) -> Words {
    Words::from_slice(&[envelope.context.0, u64::from(envelope.source) << 32 | u64::from(envelope.tag)])
}

pub(super) fn text_words(text: &str) -> impl Iterator<Item = u64> {
    text.as_bytes()
        .chunks(8)
        .map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}

/// Another rank's [`Caller`], or this rank's as the others know it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RemoteCaller {
    pub process: Process,
    pub number: u32,
}

pub(super) struct Notes {
    engine: &'static Engine,
    /// Oldest first. Nearly all are whole at once, but a rank over its limit for unexpected messages gets an RTS.
    arriving: RefCell<VecDeque<(Request, Note)>>,
    own_callers: RefCell<FxHashMap<Caller, u32>>,
    /// Who has been told which of them.
    told: RefCell<FxHashSet<(Process, u32)>>,
    remote_callers: RefCell<FxHashMap<RemoteCaller, Rc<str>>>,
}

impl Notes {
    pub fn new(engine: &'static Engine) -> Self {
        let (arriving, own_callers, told, remote_callers) = Default::default();
        Self { engine, arriving, own_callers, told, remote_callers }
    }

    pub fn send(&self, to: Process, topic: Topic, words: &[u64]) {
        let envelope = Envelope { context: CONTEXT, source: self.engine.host.job.rank.0, tag: topic as u32 };
        drop(self.engine.send(&Scratch::of_words(words).all(), to, envelope, Mode::Standard));
    }

    pub fn next(&self) -> Option<Note> {
        let mut arriving = self.arriving.borrow_mut();
        let pattern = Envelope { context: CONTEXT, source: Envelope::ANY, tag: Envelope::ANY };
        let message = self.engine.p2p().take_message(&pattern);
        if let Some(message) = message {
            let status = message.status();
            let (from, words) = (Process(status.source), Scratch::new(status.bytes as usize));
            let request = self.engine.receive_message(words.all(), message);
            arriving.push_back((request, Note { topic: TOPICS[status.tag as usize], from, words, read: 0 }));
        }
        arriving.front_mut()?.0.try_complete(false)?;
        arriving.pop_front().map(|(_, note)| note)
    }

    /// The number by which `to` knows the caller.
    pub fn introduce(&self, caller: Caller, to: Process) -> u64 {
        let mut callers = self.own_callers.borrow_mut();
        let next = callers.len() as u32;
        let number = *callers.entry(caller).or_insert(next);
        if self.told.borrow_mut().insert((to, number)) {
            let words = Vec::from_iter([number.into()].into_iter().chain(text_words(&caller.text())));
            self.send(to, Topic::Caller, &words);
        }
        number.into()
    }

    pub fn learn_caller(&self, mut note: Note) {
        let caller = RemoteCaller { process: note.from, number: note.word() as u32 };
        self.remote_callers.borrow_mut().insert(caller, note.text().into());
    }

    pub fn text_of(&self, caller: RemoteCaller) -> Rc<str> {
        self.remote_callers.borrow()[&caller].clone()
    }
}
