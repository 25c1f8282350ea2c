//! Records between the ranks of one host, through fastboxes, pool blocks and shuttles.
//!
//! A rank polls only the peers on its watch list. Every other peer finds an interest registered in its
//! fastbox and rings the bell, which puts it on the list.

mod claim;
mod deadlock;
mod doorbell;
mod fastbox;
mod heap;
mod host;
#[cfg(all(test, loom))]
mod loom_models;
mod pool;
mod reply_buffer;
mod segment;

pub use claim::Claim;
pub use deadlock::Standing;
pub use doorbell::{Bell, Fences, Interest, Nap};
use fastbox::BODY_BYTES;
pub use heap::Heap;
pub use host::Host;
use pool::{BLOCKS_BYTES, Block, LONGEST_BLOCK, Loans, Pool};
use reply_buffer::{Dock, SHUTTLE_BYTES, Shuttle, Stock};
use segment::{Post, Signals};

use super::{Header, Record};
use crate::sys::sync::Relaxed;
use crate::sys::{Address, cache};

/// The most that one peer may hold, so that a rank busy outside MPI cannot drain the pool. Blocks are taken
/// back only when this is reached: writing to lines that their reader has only just read is a fifth slower.
const WINDOW_BYTES: usize = BLOCKS_BYTES / 2;

/// After a block of up to this length, both sides start fetching the next one. Between two chiplets that makes a
/// stream of 1 KiB messages a third quicker; longer blocks set off the processor's own prefetching.
const PREFETCHED_BYTES: usize = 2 << 10;

/// How many slots ahead a receiver fetches, once records have begun to come in a burst.
const READ_AHEAD: u32 = 3;

/// A watch list of more peers than this is pruned of the silent ones, once in so many polls. A crowded rank
/// polls with cold caches, and prunes early. For the others pruning interrupts every core, so it is rare.
const fn pruning(crowded: bool) -> (usize, u32) {
    if crowded { (4, 512) } else { (16, 1 << 16) }
}

/// The body of a record whose payload lies elsewhere.
#[derive(Clone, Copy)]
#[repr(C)]
struct Parcel {
    /// From the start of the sender's pool. It wraps for a shuttle from the receiver's.
    offset: usize,
    is_shuttle: bool,
}

struct Link {
    sender: fastbox::Sender<'static>,
    outward: &'static Signals,
    post: &'static Post,
    loans: Loans,
    dock: Dock,
    receiver: fastbox::Receiver<'static>,
    inward: &'static Signals,
    pool: Address,
    watched: bool,
    heard_lately: bool,
}

pub struct Endpoint {
    host: &'static Host,
    fences: Fences,
    bell: &'static Bell,
    /// By seat.
    links: Vec<Link>,
    watch_list: Vec<u32>,
    short_watch_list: usize,
    polls: u32,
    pool: Pool,
    pool_start: Address,
    stock: Stock,
    attempts_before_search: usize,
    claims_opened: u32,
}

impl Endpoint {
    /// # Safety
    /// A process makes only one endpoint.
    pub unsafe fn new(host: &'static Host) -> Self {
        let (segment, me) = (&host.segment, host.own_seat);
        let link = |seat| {
            let ((outbox, outward), (inbox, inward)) = (segment.fastbox(me, seat), segment.fastbox(seat, me));
            // SAFETY: each fastbox has one seat at each end, and this is our seat's only endpoint.
            let (sender, receiver) = unsafe { (fastbox::Sender::new(outbox), fastbox::Receiver::new(inbox)) };
            let (post, pool, loans) = (segment.post(seat), segment.pool(seat), Loans::default());
            Link {
                sender,
                outward,
                post,
                loans,
                dock: Dock::default(),
                receiver,
                inward,
                pool,
                watched: false,
                heard_lately: false,
            }
        };
        Self {
            host,
            fences: host.fences,
            bell: host.own_bell(),
            links: (0..host.processes.len()).map(link).collect(),
            watch_list: Vec::new(),
            short_watch_list: pruning(host.crowded).0,
            polls: 0,
            pool: Pool::new(),
            pool_start: segment.pool(me),
            stock: Stock::new(segment.pool(me).plus(BLOCKS_BYTES)),
            attempts_before_search: 0,
            claims_opened: 0,
        }
    }

    /// See [`super::Transport::send`].
    #[inline(always)]
    pub fn send(
        &mut self,
        seat: usize,
        header: Header,
        len: usize,
        fill: impl FnOnce(Address, usize),
    ) -> Option<usize> {
        if len > BODY_BYTES
            && let Some((parcel, len)) = self.find_room(seat, len)?
        {
            fill(self.pool_start.plus(parcel.offset), len);
            self.send_parcel(seat, header, parcel, len);
            return Some(len);
        }
        let len = len.min(BODY_BYTES);
        self.push(
            seat,
            header,
            len,
            #[inline(always)]
            |body| fill(body, len),
        )
        .then_some(len)
    }

    #[inline(always)]
    fn push(&mut self, seat: usize, header: Header, len: usize, fill: impl FnOnce(Address)) -> bool {
        let link = &mut self.links[seat];
        let pushed = link.sender.push(header, len as u16, fill);
        if pushed && link.outward.records.answer(self.fences) {
            self.host.ring(seat);
        }
        pushed
    }

    #[inline(always)]
    fn send_parcel(&mut self, seat: usize, header: Header, parcel: Parcel, len: usize) {
        // SAFETY: the body is aligned and has room for a parcel.
        let pushed = self.push(seat, header, len, |body| unsafe { body.pointer::<Parcel>().write(parcel) });
        debug_assert!(pushed, "a slot was free");
        if len <= PREFETCHED_BYTES
            && !parcel.is_shuttle
            && let Some(next) = self.pool.next_fitting(len)
        {
            cache::lines(self.pool_start.plus(next as usize), len).for_each(cache::prefetch_for_writing);
        }
    }

    /// Whether the next payload of up to `len` bytes goes to lines that this core has just read.
    #[inline(always)]
    pub fn has_cached_room(&self, seat: usize, len: usize) -> bool {
        self.links[seat].dock.next().is_some_and(|shuttle| 2 * shuttle.cached >= len.min(SHUTTLE_BYTES))
    }

    /// Finds a slot and a home for up to `len` bytes of the next record, or says to wait for this same peer.
    /// If other peers hold the whole pool there is no home, and data crawls on through the slots.
    fn find_room(&mut self, seat: usize, len: usize) -> Option<Option<(Parcel, usize)>> {
        let (link, wanted, len) = (&mut self.links[seat], len, len.min(LONGEST_BLOCK));
        if !link.sender.has_room() {
            return None;
        }
        if let Some(Shuttle { start, .. }) = link.dock.take(&mut self.stock) {
            let offset = start.value().wrapping_sub(self.pool_start.value());
            return Some(Some((Parcel { offset, is_shuttle: true }, len.min(SHUTTLE_BYTES))));
        }
        if link.loans.bytes() >= WINDOW_BYTES {
            self.pool.reclaim(&mut link.loans, link.sender.consumed(), link.sender.sent());
            if link.loans.bytes() >= WINDOW_BYTES {
                return None;
            }
        }
        let Some(block) = self.pool.take_fitting(len).or_else(|| self.scavenge(seat, len)) else {
            return (self.links[seat].loans.bytes() == 0).then_some(None);
        };
        let sequel = (wanted > LONGEST_BLOCK).then(|| self.pool.take_sequel(block)).flatten();
        let (link, mut room) = (&mut self.links[seat], 0);
        for block in std::iter::once(block).chain(sequel) {
            link.loans.add(link.sender.sent().wrapping_add(1), block);
            room += block.capacity();
        }
        Some(Some((Parcel { offset: block.offset as usize, is_shuttle: false }, wanted.min(room))))
    }

    #[cold]
    fn scavenge(&mut self, seat: usize, len: usize) -> Option<Block> {
        // Asking every peer is dear, so after a search that finds nothing, as many attempts ask only this one.
        let ask_all = self.attempts_before_search == 0;
        let asked = if ask_all { 0..self.links.len() } else { seat..seat + 1 };
        for link in self.links[asked].iter_mut().filter(|link| link.loans.bytes() > 0) {
            self.pool.reclaim(&mut link.loans, link.sender.consumed(), link.sender.sent());
        }
        let holds_nothing = self.links[seat].loans.bytes() == 0;
        let roomy = self.pool.take_roomy(len);
        self.attempts_before_search = match ask_all {
            true if roomy.is_none() => self.links.len(),
            _ => self.attempts_before_search.saturating_sub(1),
        };
        roomy.or_else(|| holds_nothing.then(|| self.pool.take_largest())?)
    }

    #[inline(always)]
    pub fn has_record(&self, seat: usize) -> bool {
        self.links[seat].receiver.peek().is_some()
    }

    #[inline(always)]
    pub fn read_ahead(&self, seat: usize) {
        self.links[seat].receiver.prefetch_beyond(READ_AHEAD);
    }

    #[inline(always)]
    pub fn peek(&self, seat: usize) -> Option<Record> {
        let link = &self.links[seat];
        let (header, len, body) = link.receiver.peek()?;
        let len = usize::from(len);
        if len <= BODY_BYTES {
            return Some(Record { header, len, payload: body });
        }
        // SAFETY: the body of a long record is a parcel.
        let parcel = |body: Address| unsafe { body.pointer::<Parcel>().read() };
        let block = |body| link.pool.plus(parcel(body).offset);
        link.dock.sight(parcel(body).is_shuttle.then(|| Shuttle { start: block(body), cached: len }));
        if len > PREFETCHED_BYTES {
            link.receiver.prefetch_beyond(1);
        } else if let Some((_, next_len, next)) = link.receiver.peek_beyond(1)
            && (BODY_BYTES + 1..=PREFETCHED_BYTES).contains(&next_len.into())
        {
            cache::lines(block(next), next_len.into()).for_each(cache::prefetch);
        }
        Some(Record { header, len, payload: block(body) })
    }

    #[inline(always)]
    pub fn consume(&mut self, seat: usize) {
        let link = &mut self.links[seat];
        link.dock.unload();
        link.receiver.consume();
        link.heard_lately = true;
        if link.inward.drain.room.answer(self.fences) {
            self.host.ring(seat);
        }
    }

    /// Brings the watch list up to date, and returns its length.
    #[inline(always)]
    pub fn begin_poll(&mut self) -> usize {
        if self.bell.is_rung() {
            self.answer_bell();
        }
        if self.watch_list.len() > self.short_watch_list {
            self.prune();
        }
        self.watch_list.len()
    }

    #[inline(always)]
    pub fn watch_list(&self) -> &[u32] {
        &self.watch_list
    }

    #[cold]
    fn answer_bell(&mut self) {
        self.bell.answer(self.links.len(), |seat| {
            if !std::mem::replace(&mut self.links[seat].watched, true) {
                self.watch_list.push(seat as u32);
            }
        });
    }

    fn prune(&mut self) {
        self.polls += 1;
        if self.polls >= pruning(self.host.crowded).1 {
            self.polls = 0;
            if self.watch_list.iter().any(|&seat| !self.links[seat as usize].heard_lately) {
                self.unwatch(|link| !link.heard_lately);
            }
            self.watch_list.iter().for_each(|&seat| self.links[seat as usize].heard_lately = false);
        }
    }

    /// Asks the chosen peers to ring from now on, and stops polling those with nothing waiting.
    fn unwatch(&mut self, chosen: impl Fn(&Link) -> bool) {
        let watched = self.watch_list.iter().map(|&seat| &self.links[seat as usize]);
        watched.filter(|link| chosen(link)).for_each(|link| link.inward.records.register());
        self.fences.before_last_look();
        self.watch_list.retain(|&seat| {
            let link = &mut self.links[seat as usize];
            link.watched = !chosen(link) || link.receiver.peek().is_some();
            link.watched
        });
    }

    pub fn ask_for_room(&self, seat: usize) {
        self.links[seat].outward.drain.room.register();
    }

    /// Makes every peer ring for its next record, and fences for this and all other registered interests.
    pub fn prepare_to_sleep(&mut self) {
        self.unwatch(|_| true);
    }

    #[inline(always)]
    pub fn is_overfull(&self, seat: usize) -> bool {
        self.links[seat].post.profile.overfull.load(Relaxed) != 0
    }

    pub fn set_overfull(&self, overfull: bool) {
        self.links[self.host.own_seat].post.profile.overfull.store(overfull.into(), Relaxed);
    }

    pub fn open_claim(&mut self) -> Option<Claim> {
        self.claims_opened = self.claims_opened.wrapping_add(1);
        self.links[self.host.own_seat].post.claims.open(self.claims_opened)
    }

    pub fn take_claim(&self, owner: usize, claim: Claim) -> bool {
        self.links[owner].post.claims.take(claim)
    }
}
