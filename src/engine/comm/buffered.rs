//! Buffered sends. The attached buffer sets how much may be under way; the copies live on the heap, where
//! they cannot fragment it.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use crate::coll::Scratch;
use crate::datatype::Buffer;
use crate::group::Process;
use crate::p2p::{Envelope, Mode};
use crate::progress::Engine;
use crate::{Result, ensure};

pub struct SendBuffer {
    engine: &'static Engine,
    capacity: u64,
    used: Cell<u64>,
    sends: Cell<u64>,
    /// The numbers of the sends that are under way.
    pending: RefCell<BTreeSet<u64>>,
}

impl SendBuffer {
    pub fn new(engine: &'static Engine, capacity: u64) -> Self {
        Self { engine, capacity, used: Cell::new(0), sends: Cell::new(0), pending: RefCell::default() }
    }

    pub fn send(self: &Rc<Self>, data: &Buffer, peer: Process, envelope: Envelope) -> Result {
        let (len, free) = (data.len() as u64, || self.capacity - self.used.get());
        while len > free() && self.engine.progress() {}
        ensure!(
            len <= free(),
            Buffer,
            "the message has {len} bytes, but only {} of the attached buffer's {} are free",
            free(),
            self.capacity
        );
        let copy = Scratch::holding(data);
        let flight = self.engine.send(&copy.all(), peer, envelope, Mode::Standard);
        if flight.status().is_none() {
            let (this, number) = (self.clone(), self.sends.replace(self.sends.get() + 1));
            self.used.update(|used| used + len);
            self.pending.borrow_mut().insert(number);
            self.engine.spawn(async move {
                flight.await;
                drop(copy);
                this.used.update(|used| used - len);
                this.pending.borrow_mut().remove(&number);
            });
        }
        Ok(())
    }

    /// Ends when the messages that are buffered now have left.
    pub fn flush(self: &Rc<Self>) -> impl Future<Output = ()> + use<> {
        let (this, end) = (self.clone(), self.sends.get());
        self.engine.until(move || this.pending.borrow().first().is_none_or(|&oldest| oldest >= end))
    }
}
