//! Active messages: carries requests to other processes' windows, and brings their answers back.
//!
//! All of a process's windows share one receive. A target handles each origin's requests in order and
//! answers every one, so an origin's accesses are complete when it has as many answers as it sent requests.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};

use super::action::rest;
use super::{Window, request};
use crate::coll::Channel;
use crate::datatype::{Buffer, Scratch};
use crate::group::Process;
use crate::p2p::{Context, Envelope, Mode};
use crate::progress::{Engine, Request};
use crate::sys::Span;
use crate::sys::slab::Slab;

/// The context of these messages, next to those of `MPI_COMM_WORLD` and `MPI_COMM_SELF`. Its channel
/// keeps reports and statistics from taking them for the program's own.
pub const CONTEXT: Context = Context(2 << Channel::BITS | Channel::IntercommCreate as u64);

/// The most unanswered requests of one process, which bounds their memory at 16 MiB.
const MOST_UNANSWERED: usize = 256;

/// The most messages handled in one round of progress.
const BURST: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum MessageKind {
    Access,
    LockShared,
    LockExclusive,
    UnlockShared,
    UnlockExclusive,
    Post,
    Complete,
    /// Followed by the result, if there is one.
    Answer,
    /// The answer to a request outside the attached memory.
    Refusal,
}

impl MessageKind {
    /// Indexed by the tag of a message.
    const ALL: [Self; 9] = [
        Self::Access,
        Self::LockShared,
        Self::LockExclusive,
        Self::UnlockShared,
        Self::UnlockExclusive,
        Self::Post,
        Self::Complete,
        Self::Answer,
        Self::Refusal,
    ];
}

/// The start of every message: the context of the window's communicator, and the origin's id for the request.
type Header = [u64; 2];

/// The bytes of one message.
pub(super) struct Message(Scratch);

impl Message {
    pub fn with_room(body: usize) -> Self {
        Self(Scratch::new(size_of::<Header>() + body))
    }

    pub fn body(&self) -> Span<'_> {
        rest(self.0.span(), size_of::<Header>())
    }
}

/// Says when the results of one access have arrived, or the provider is done with its operand.
#[derive(Clone, Default)]
pub struct PendingFetch(Arc<()>);

impl PendingFetch {
    /// Each unfinished part of the access holds one, perhaps on another thread.
    pub(super) fn token(&self) -> Weak<()> {
        Arc::downgrade(&self.0)
    }

    pub fn is_complete(&self) -> bool {
        let is_complete = Arc::weak_count(&self.0) == 0;
        // Acquire: pairs with the drop of the last token, which follows the last store of the result.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        is_complete
    }
}

/// What an answer brings.
#[derive(Default)]
pub(super) enum Expected {
    #[default]
    Nothing,
    Lock,
    Result {
        buffer: Buffer,
        offset: usize,
        len: usize,
        _fetch: Weak<()>,
    },
}

/// Whom to answer.
#[derive(Clone, Copy)]
pub(super) struct Requester {
    pub process: Process,
    header: Header,
}

pub(super) struct ActiveMessages {
    engine: &'static Engine,
    windows: RefCell<FxHashMap<u64, Rc<Window>>>,
    /// The windows at which a request for the lock defers to another.
    deferring: RefCell<FxHashSet<u64>>,
    /// The posted receive, while there are windows.
    receive: RefCell<Option<(Request, Message)>>,
    sends: RefCell<VecDeque<Request>>,
    /// Each request's target rank.
    unanswered: RefCell<Slab<(usize, Expected)>>,
    unanswered_count: Cell<usize>,
}

impl ActiveMessages {
    pub fn new(engine: &'static Engine) -> Self {
        Self {
            engine,
            windows: RefCell::default(),
            deferring: RefCell::default(),
            receive: RefCell::default(),
            sends: RefCell::default(),
            unanswered: RefCell::default(),
            unanswered_count: Cell::new(0),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.windows.borrow().is_empty()
    }

    pub fn register(&self, window: &Rc<Window>) {
        self.windows.borrow_mut().insert(window.key(), window.clone());
        self.receive.borrow_mut().get_or_insert_with(|| self.listen(Message::with_room(request::MOST_BYTES)));
    }

    /// Every rank of the window has all its answers, so no message for it is on its way.
    pub fn unregister(&self, window: &Window) {
        self.engine.wait_until(&mut || self.windows.borrow().len() > 1 || self.sends.borrow().is_empty());
        self.windows.borrow_mut().remove(&window.key());
        if self.is_idle()
            && let Some((request, _message)) = self.receive.take()
        {
            request.cancel();
        }
    }

    pub fn revisit(&self, window: &Window) {
        self.deferring.borrow_mut().insert(window.key());
    }

    /// Whether a lock may be granted by the mere passing of time.
    pub fn has_deferred_locks(&self) -> bool {
        !self.deferring.borrow().is_empty()
    }

    fn listen(&self, message: Message) -> (Request, Message) {
        let anything = Envelope { context: CONTEXT, source: Envelope::ANY, tag: Envelope::ANY };
        (self.engine.receive(message.0.all(), anything), message)
    }

    fn send(&self, to: Process, kind: MessageKind, header: Header, message: &Message, body: usize) {
        let host = self.engine.host;
        let envelope = Envelope { context: CONTEXT, source: host.own_number_at(to).0, tag: kind as u32 };
        message.0.span().write(0, header);
        let buffer = message.0.part(0, size_of::<Header>() + body);
        let request = self.engine.send(&buffer, to, envelope, Mode::Standard);
        if !request.was_immediate() {
            self.sends.borrow_mut().push_back(request);
        }
    }

    /// Waits until another request may be sent.
    pub fn await_room(&self) {
        self.engine.wait_for(|| (self.unanswered_count.get() < MOST_UNANSWERED).then_some(()));
    }

    /// Sends a request with `body` bytes in `message`.
    pub fn request(
        &self,
        window: &Window,
        rank: usize,
        kind: MessageKind,
        (message, body): (&Message, usize),
        expected: Expected,
    ) {
        let id = self.unanswered.borrow_mut().insert((rank, expected)).into();
        self.unanswered_count.update(|count| count + 1);
        self.send(window.process(rank), kind, [window.key(), id], message, body);
    }

    pub fn answer(&self, to: Requester, kind: MessageKind, result: Span<'_>) {
        let message = Message::with_room(result.len());
        message.body().copy_from(result);
        self.send(to.process, kind, to.header, &message, result.len());
    }

    /// Handles the messages that have arrived, and says whether there were any.
    pub fn serve(&self) -> bool {
        let mut worked = false;
        for _ in 0..BURST {
            let arrived = self.receive.borrow().as_ref().and_then(|(request, _)| request.status());
            let Some(status) = arrived else { break };
            let (_, message) = self.receive.take().expect("just seen");
            self.handle(Process(status.source), MessageKind::ALL[status.tag as usize], &message);
            self.receive.replace(Some(self.listen(message)));
            worked = true;
        }
        if self.has_deferred_locks() {
            self.deferring.borrow_mut().retain(|key| {
                let defers = self.windows.borrow().get(key).is_some_and(|window| window.grant_locks());
                worked |= !defers;
                defers
            });
        }
        let mut sends = self.sends.borrow_mut();
        while sends.front().is_some_and(|request| request.status().is_some()) {
            sends.pop_front();
            worked = true;
        }
        if worked {
            self.engine.wake_sleepers();
        }
        worked
    }

    fn handle(&self, process: Process, kind: MessageKind, message: &Message) {
        let header @ [key, id]: Header = message.0.span().read(0);
        let window = self.windows.borrow()[&key].clone();
        if matches!(kind, MessageKind::Answer | MessageKind::Refusal) {
            let id = id as u32;
            let (rank, expected) = std::mem::take(&mut self.unanswered.borrow_mut()[id]);
            self.unanswered.borrow_mut().remove(id);
            self.unanswered_count.update(|count| count - 1);
            window.take_answer(rank, expected, (kind == MessageKind::Answer).then(|| message.body()));
        } else {
            window.take_request(Requester { process, header }, kind, message.body());
        }
    }
}
