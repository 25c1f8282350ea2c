//! Buffered sends. The attached buffer sets how much may be under way; the copies live on the heap, where
//! they cannot fragment it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use crate::datatype::{Buffer, Scratch};
use crate::group::Process;
use crate::p2p::{Envelope, Mode};
use crate::progress::{Engine, Event};
use crate::{Result, ensure};

pub struct SendBuffer {
    engine: &'static Engine,
    capacity: u64,
    used: Cell<u64>,
    sends: Cell<u64>,
    /// The numbers of the sends that are under way.
    pending: RefCell<BTreeSet<u64>>,
    /// The flushes under way, oldest first, each with the number of the first send that it does not wait for.
    flushes: RefCell<VecDeque<(u64, Rc<Event>)>>,
}

impl SendBuffer {
    pub fn new(engine: &'static Engine, capacity: u64) -> Self {
        Self {
            engine,
            capacity,
            used: Cell::new(0),
            sends: Cell::new(0),
            pending: RefCell::default(),
            flushes: RefCell::default(),
        }
    }

    pub fn send(self: &Rc<Self>, data: &Buffer, peer: Process, envelope: Envelope) -> Result {
        let (len, free) = (data.len() as u64, || self.capacity - self.used.get());
        self.engine.keep_up();
        while len > free() && self.engine.progress() {}
        ensure!(
            len <= free(),
            Buffer,
            "the message has {len} bytes, but only {} of the attached buffer's {} are free",
            free(),
            self.capacity
        );
        let request = self.engine.send(&Scratch::holding(data).all(), peer, envelope, Mode::Standard);
        if request.status().is_none() {
            let (this, number) = (self.clone(), self.sends.replace(self.sends.get() + 1));
            self.used.update(|used| used + len);
            self.pending.borrow_mut().insert(number);
            self.engine.spawn(async move {
                request.await;
                this.used.update(|used| used - len);
                this.pending.borrow_mut().remove(&number);
                this.end_flushes();
            });
        }
        Ok(())
    }

    /// Ends when the messages that are buffered now have left.
    pub fn flush(&self) -> impl Future<Output = ()> + use<> {
        let flushed = Rc::new(Event::default());
        self.flushes.borrow_mut().push_back((self.sends.get(), flushed.clone()));
        self.end_flushes();
        async move { flushed.wait().await }
    }

    fn end_flushes(&self) {
        let oldest = self.pending.borrow().first().copied().unwrap_or(u64::MAX);
        let mut flushes = self.flushes.borrow_mut();
        let over = flushes.partition_point(|&(end, _)| end <= oldest);
        flushes.drain(..over).for_each(|(_, flushed)| flushed.set());
    }
}
