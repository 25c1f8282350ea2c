//! The route of messages: carries requests to other processes' windows, and brings their answers back.
//!
//! All of a process's windows share one receive. A target handles each origin's requests in order and
//! answers every one, so an origin's accesses are complete when it has as many answers as it sent requests.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Window, request};
use crate::coll::Channel;
use crate::datatype::Buffer;
use crate::group::Process;
use crate::p2p::{Context, Envelope, Mode};
use crate::progress::{Engine, Request};
use crate::sys::Address;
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
pub(super) enum Subject {
    Order,
    LockShared,
    LockExclusive,
    UnlockShared,
    UnlockExclusive,
    Post,
    Complete,
    /// Followed by the result, if there is one.
    Answer,
    /// The answer to an order outside the attached memory.
    Refusal,
}

impl Subject {
    /// Indexed by the tag of a message.
    const ALL: [Self; 9] = [
        Self::Order,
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

/// The start of every message.
#[derive(Clone, Copy)]
#[repr(C)]
struct Label {
    /// The context of the window's communicator.
    window: u64,
    /// The origin's name for the request.
    ticket: u64,
}

/// The bytes of one message.
pub(super) struct Letter(Box<[MaybeUninit<u64>]>);

impl Letter {
    pub fn with_room(body: usize) -> Self {
        Self(Box::new_uninit_slice((size_of::<Label>() + body).div_ceil(size_of::<u64>())))
    }

    fn start(&mut self) -> Address {
        Address::of(self.0.as_mut_ptr())
    }

    pub fn body(&mut self) -> Address {
        self.start().plus(size_of::<Label>())
    }
}

/// Says when the results of one access have arrived.
#[derive(Clone, Default)]
pub struct Receipt(Rc<()>);

impl Receipt {
    /// Each unanswered order holds a clone.
    pub fn is_complete(&self) -> bool {
        Rc::strong_count(&self.0) == 1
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
        _receipt: Receipt,
    },
}

/// Whom to answer.
#[derive(Clone, Copy)]
pub(super) struct Requester {
    pub process: Process,
    label: Label,
}

pub(super) struct Dispatcher {
    engine: &'static Engine,
    windows: RefCell<FxHashMap<u64, Rc<Window>>>,
    /// The windows at which a request for the lock defers to another.
    deferring: RefCell<FxHashSet<u64>>,
    /// The posted receive, while there are windows.
    inbox: RefCell<Option<(Request, Letter)>>,
    outbox: RefCell<VecDeque<(Request, Letter)>>,
    /// Each request's target rank.
    unanswered: RefCell<Slab<(usize, Expected)>>,
    unanswered_count: Cell<usize>,
}

impl Dispatcher {
    pub fn new(engine: &'static Engine) -> Self {
        Self {
            engine,
            windows: RefCell::default(),
            deferring: RefCell::default(),
            inbox: RefCell::default(),
            outbox: RefCell::default(),
            unanswered: RefCell::default(),
            unanswered_count: Cell::new(0),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.windows.borrow().is_empty()
    }

    pub fn enrol(&self, window: &Rc<Window>) {
        self.windows.borrow_mut().insert(window.key(), window.clone());
        self.inbox.borrow_mut().get_or_insert_with(|| self.listen(Letter::with_room(request::MOST_BYTES)));
    }

    /// Every rank of the window has all its answers, so no message for it is on its way.
    pub fn withdraw(&self, window: &Window) {
        self.engine.wait_until(&mut || self.windows.borrow().len() > 1 || self.outbox.borrow().is_empty());
        self.windows.borrow_mut().remove(&window.key());
        if self.is_idle()
            && let Some((request, _letter)) = self.inbox.take()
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

    fn listen(&self, mut letter: Letter) -> (Request, Letter) {
        // SAFETY: the letter stays with the request until that is done or cancelled.
        let buffer = unsafe { Buffer::bytes(letter.start(), size_of_val(&*letter.0)) };
        let anything = Envelope { context: CONTEXT, source: Envelope::ANY, tag: Envelope::ANY };
        (self.engine.receive(buffer, anything), letter)
    }

    fn send(&self, to: Process, subject: Subject, label: Label, mut letter: Letter, body: usize) {
        let host = self.engine.host;
        let envelope =
            Envelope { context: CONTEXT, source: host.processes[host.own_local_rank].0, tag: subject as u32 };
        assert!(size_of::<Label>() + body <= size_of_val(&*letter.0));
        // SAFETY: the letter has room for both parts, and stays in the outbox until the request is done.
        let buffer = unsafe {
            letter.start().pointer::<Label>().write(label);
            Buffer::bytes(letter.start(), size_of::<Label>() + body)
        };
        let request = self.engine.send(&buffer, to, envelope, Mode::Standard);
        if !request.was_immediate() {
            self.outbox.borrow_mut().push_back((request, letter));
        }
    }

    /// Waits until another order may be sent.
    pub fn await_room(&self) {
        self.engine.wait_for(|| (self.unanswered_count.get() < MOST_UNANSWERED).then_some(()));
    }

    /// Sends a request with `body` bytes in `letter`.
    pub fn request(
        &self,
        window: &Window,
        rank: usize,
        subject: Subject,
        (letter, body): (Letter, usize),
        expected: Expected,
    ) {
        let ticket = self.unanswered.borrow_mut().insert((rank, expected)).into();
        self.unanswered_count.update(|count| count + 1);
        self.send(window.process(rank), subject, Label { window: window.key(), ticket }, letter, body);
    }

    pub fn answer(&self, to: Requester, subject: Subject, result: &Buffer) {
        let mut letter = Letter::with_room(result.len());
        // SAFETY: the letter was made for it.
        unsafe { result.pack(0, letter.body(), result.len()) };
        self.send(to.process, subject, to.label, letter, result.len());
    }

    /// Handles the messages that have arrived, and says whether there were any.
    pub fn serve(&self) -> bool {
        let mut worked = false;
        for _ in 0..BURST {
            let arrived = self.inbox.borrow().as_ref().and_then(|(request, _)| request.status());
            let Some(status) = arrived else { break };
            let (_, mut letter) = self.inbox.take().expect("just seen");
            self.handle(Process(status.source), Subject::ALL[status.tag as usize], &mut letter);
            self.inbox.replace(Some(self.listen(letter)));
            worked = true;
        }
        if self.has_deferred_locks() {
            self.deferring.borrow_mut().retain(|key| {
                let defers = self.windows.borrow().get(key).is_some_and(|window| window.grant_locks());
                worked |= !defers;
                defers
            });
        }
        let mut outbox = self.outbox.borrow_mut();
        while outbox.front().is_some_and(|(request, _)| request.status().is_some()) {
            outbox.pop_front();
            worked = true;
        }
        if worked {
            self.engine.wake_sleepers();
        }
        worked
    }

    fn handle(&self, process: Process, subject: Subject, letter: &mut Letter) {
        // SAFETY: every message starts with a label.
        let label = unsafe { letter.start().pointer::<Label>().read() };
        let window = self.windows.borrow()[&label.window].clone();
        if matches!(subject, Subject::Answer | Subject::Refusal) {
            let ticket = label.ticket as u32;
            let (rank, expected) = std::mem::take(&mut self.unanswered.borrow_mut()[ticket]);
            self.unanswered.borrow_mut().remove(ticket);
            self.unanswered_count.update(|count| count - 1);
            // SAFETY: an answer's body is the result that its request expects.
            unsafe {
                window.take_answer(rank, expected, (subject == Subject::Answer).then(|| letter.body()))
            };
        } else {
            // SAFETY: the inbox has room for any order, and the body of an `Order` is one.
            unsafe { window.take_request(Requester { process, label }, subject, letter.body()) };
        }
    }
}
