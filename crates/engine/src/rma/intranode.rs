//! The route to the user's own memory in another process of this host.
//!
//! An order goes to the target's mailbox, which is several times quicker than system calls while the target
//! polls inside MPI. If no answer comes at once, the origin takes the order back and copies for itself. Where
//! the kernel refuses that, it calls the target's helper thread instead.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use once_cell::unsync::OnceCell;

use super::Access;
use super::action::Action;
use super::locks::wait_briefly;
use super::request::{Memory, Order, OwnMemory, Runs};
use super::request_slot::{Mailbox, Serial};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::Address;
use crate::sys::mapping::Mapping;
use crate::sys::remote::{Direction, RemoteMemory};
use crate::sys::sanitizer::Use;
use crate::transport::Host;
use crate::{Result, error};

/// Looks for an answer before giving up: about as long as the system calls would take.
const PATIENCE: u32 = 100;

/// The kernel pins pages for each run anew, which takes about this long. An order of many runs is worth
/// waking the target for, and waiting as long as the system calls would take.
const TIME_PER_RUN: Duration = Duration::from_micros(1);
const MANY_RUNS: u32 = 16;

/// A server that has claimed an order answers within this many times our patience, unless it loses its core.
const WAITS_BEFORE_DOZING: u32 = 32;

/// The most orders that go without trying the mailbox, after it has failed again and again.
const LONGEST_ABSTINENCE: u32 = 64;

/// From this length of run, one copy by the kernel beats two through the mailbox.
const LONG_RUN: usize = 16 << 10;

/// What this process knows of one process's mailbox.
#[derive(Default)]
struct RequestSlot {
    /// Where it is in the host's shared memory.
    offset: Cell<u64>,
    mapping: OnceCell<Mapping>,
    /// Set if the kernel refuses a copy after having allowed others.
    refused: Cell<bool>,
    /// How many more orders skip the mailbox, and what that becomes at the next miss.
    abstain: Cell<u32>,
    backoff: Cell<u32>,
}

/// The mailboxes of this host, by local rank. A process keeps its own for good, and all its windows share it.
pub(super) struct RequestSlots {
    host: &'static Host,
    slots: Box<[RequestSlot]>,
}

impl RequestSlots {
    pub fn new(host: &'static Host) -> Self {
        Self { host, slots: host.processes.iter().map(|_| RequestSlot::default()).collect() }
    }

    pub fn own_offset(&self) -> u64 {
        self.slots[self.host.own_local_rank].offset.get()
    }

    pub fn learn(&self, process: Process, offset: u64) {
        self.slots[self.local_rank_of(process)].offset.set(offset);
    }

    fn local_rank_of(&self, process: Process) -> usize {
        self.host.local_rank_of(process).expect("the window is on one host")
    }

    fn mailbox(&self, local_rank: usize) -> Result<&Mailbox> {
        let slot = &self.slots[local_rank];
        if slot.mapping.get().is_none() {
            _ = slot.mapping.set(self.host.segment.heap.map(slot.offset.get(), size_of::<Mailbox>())?);
        }
        Ok(slot.mapping.get().expect("just mapped").at(0))
    }

    pub fn own_mailbox(&self) -> Result<&Mailbox> {
        let slot = &self.slots[self.host.own_local_rank];
        if slot.mapping.get().is_none() {
            let (offset, mapping) = self.host.segment.heap.allocate(size_of::<Mailbox>())?;
            slot.offset.set(offset);
            _ = slot.mapping.set(mapping);
        }
        self.mailbox(self.host.own_local_rank)
    }

    /// Whether this process can do without `process`'s help.
    pub fn can_copy_with(&self, process: Process) -> bool {
        self.kernel_route(process).is_some()
    }

    fn kernel_route(&self, process: Process) -> Option<RemoteMemory<'static>> {
        self.host.memory_of(process).filter(|_| !self.slots[self.local_rank_of(process)].refused.get())
    }

    /// Carries out an access whose range has been checked, on the memory of another process.
    pub fn run(&self, access: &Access<'_>, process: Process) -> Result {
        let (local_rank, own) = (self.local_rank_of(process), self.own_mailbox()?);
        if self.copy_long_runs(access, process)? {
            return Ok(());
        }
        let mailbox = self.mailbox(local_rank)?;
        let mut offset = 0;
        while offset < access.len {
            let latch = mailbox.latch.lock(|| _ = serve(own));
            // SAFETY: the latch makes the contents ours, and they have room for any order.
            let order = mailbox.with_contents(|place| unsafe { Order::write(place, access, offset) });
            let outcome = self.have_performed(&order, mailbox, own, process);
            if outcome.is_ok() && access.action.fetches() {
                // SAFETY: the order covers this part of the result, and holds it now.
                unsafe { access.result.unpack(offset, order.data(), order.len()) };
            }
            latch.unlock();
            outcome?;
            offset += order.len();
        }
        Ok(())
    }

    /// Moves a put or get of long runs by the kernel alone, and says whether it did.
    fn copy_long_runs(&self, access: &Access<'_>, process: Process) -> Result<bool> {
        let (direction, local, how) = match access.action {
            _ if access.len < LONG_RUN => return Ok(false),
            Action::Put => (Direction::Write, access.operand, Use::Read),
            Action::Get => (Direction::Read, access.result, Use::Write),
            _ => return Ok(false),
        };
        let is_long = |buffer: &Buffer| buffer.runs(0, LONG_RUN).nth(1).is_none();
        match self.kernel_route(process) {
            Some(memory) if is_long(access.target) && is_long(local) => {
                local.check(access.len, how);
                let (theirs, ours) = (access.target.runs(0, access.len), local.runs(0, access.len));
                // SAFETY: the target's runs are in its window, and ours are the caller's buffer.
                self.went_through(unsafe { memory.copy_runs(direction, theirs, ours) }, process)
            }
            _ => Ok(false),
        }
    }

    /// False if the kernel has begun to refuse, so that the copy must be done another way.
    fn went_through(&self, outcome: io::Result<()>, process: Process) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(true),
            Err(cause) if cause.raw_os_error() == Some(libc::EFAULT) => Err(error!(
                RmaRange,
                "a buffer, or the memory that world rank {} exposes, is not mapped or is protected",
                process.0
            )),
            Err(_) => {
                self.slots[self.local_rank_of(process)].refused.set(true);
                Ok(false)
            }
        }
    }

    /// Gets the order in `mailbox` carried out, by the quickest means. The caller holds the latch.
    fn have_performed(&self, order: &Order, mailbox: &Mailbox, own: &Mailbox, process: Process) -> Result {
        let (local_rank, kernel) = (self.local_rank_of(process), self.kernel_route(process));
        let slot = &self.slots[local_rank];
        let is_scattered = kernel.is_some() && order.run_count() >= MANY_RUNS;
        let hopeful = is_scattered || slot.abstain.replace(slot.abstain.get().saturating_sub(1)) == 0;
        let mut posted = hopeful.then(|| mailbox.post());
        if let Some(serial) = posted {
            if is_answered_soon(mailbox, serial, own) {
                slot.backoff.set(0);
                return Ok(());
            }
            if is_scattered {
                self.wake(local_rank);
                let deadline = Instant::now() + TIME_PER_RUN * order.run_count();
                wait_briefly(|| {
                    serve(own);
                    mailbox.is_claimed(serial) || Instant::now() > deadline
                });
            }
            if kernel.is_some() {
                if !mailbox.take_back(serial) {
                    slot.backoff.set(0);
                    await_answer(mailbox, serial, own);
                    return Ok(());
                }
                posted = None;
            }
            self.note_miss(local_rank);
        }
        if let Some(memory) = kernel {
            // SAFETY: the range was checked, and the latch keeps other updates out.
            if self.went_through(unsafe { order.perform(&memory) }, process)? {
                return Ok(());
            }
        }
        let serial = posted.unwrap_or_else(|| mailbox.post());
        mailbox.summon();
        if slot.refused.get() {
            // The refusal came too late for the target to have started a helper.
            self.host.ring(local_rank);
        }
        await_answer(mailbox, serial, own);
        Ok(())
    }

    /// Leaves the mailbox alone for a while. A target that sleeps through a series of orders, although it
    /// has a core, is woken to serve the rest.
    #[cold]
    fn note_miss(&self, local_rank: usize) {
        let slot = &self.slots[local_rank];
        slot.abstain.set(slot.backoff.get());
        slot.backoff.update(|orders| (2 * orders + 1).min(LONGEST_ABSTINENCE));
        if slot.abstain.get() > 1 && !self.host.oversubscribed {
            self.wake(local_rank);
        }
    }

    fn wake(&self, local_rank: usize) {
        if self.host.segment.rank_slot(local_rank).doorbell.nap().is_some() {
            self.host.ring(local_rank);
        }
    }
}

/// Both waits serve this process's own mailbox, since the target may be waiting for us in the same way.
fn is_answered_soon(mailbox: &Mailbox, serial: Serial, own: &Mailbox) -> bool {
    (0..PATIENCE).any(|_| {
        if !serve(own) {
            std::hint::spin_loop();
        }
        mailbox.is_answered(serial)
    })
}

fn await_answer(mailbox: &Mailbox, serial: Serial, own: &Mailbox) {
    let mut waits = 0..WAITS_BEFORE_DOZING;
    while !is_answered_soon(mailbox, serial, own) {
        if !mailbox.is_claimed(serial) || waits.next().is_none() {
            mailbox.doze(serial);
        }
    }
}

/// Serves this process's own mailbox, from any thread.
#[inline]
pub(super) fn serve(own: &Mailbox) -> bool {
    #[inline(never)]
    fn perform(place: Address) {
        // SAFETY: the origin wrote an order, checked its range, and holds the latch until we answer.
        let Ok(()) = unsafe { Order::at(place).perform(&OwnMemory) };
    }
    own.serve(perform)
}

impl Memory for RemoteMemory<'_> {
    type Error = io::Error;
    const IS_OWN: bool = false;

    unsafe fn gather(&self, runs: impl Runs, to: Address) -> io::Result<()> {
        // SAFETY: the caller's promise; the copy ends with the runs.
        unsafe { self.copy_runs(Direction::Read, runs, std::iter::once((to, usize::MAX))) }
    }

    unsafe fn scatter(&self, runs: impl Runs, from: Address) -> io::Result<()> {
        // SAFETY: the caller's promise; the copy ends with the runs.
        unsafe { self.copy_runs(Direction::Write, runs, std::iter::once((from, usize::MAX))) }
    }
}
