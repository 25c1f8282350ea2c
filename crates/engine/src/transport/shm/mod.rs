//! Records between the ranks of one host, through fastboxes, pool blocks and reply buffers.
//!
//! A rank polls only the peers on its watch list. Every other peer finds an interest registered in its
//! fastbox and rings the doorbell, which puts it on the list.

mod claim;
mod connection;
mod deadlock;
mod doorbell;
mod fastbox;
mod foreign;
mod heap;
mod host;
mod link;
#[cfg(all(test, loom))]
mod loom_models;
mod overflow;
mod pool;
mod reply_buffer;
mod segment;
mod user_allocator;
mod user_chunks;
mod user_heap;

pub use claim::Claim;
pub use connection::{Connection, LinkState};
pub use deadlock::DeadlockState;
pub use doorbell::{Doorbell, FIRST_SLEEP, Fences, Interest, Sleep};
use fastbox::BODY_BYTES;
pub use foreign::{ForeignHost, ForeignProcess, GlobalRank, HeapOf, Near};
pub use heap::Heap;
pub use host::Host;
use link::Link;
pub use overflow::{Front, Overflow};
use pool::{Block, LONGEST_BLOCK, Pool, pool_bytes};
use reply_buffer::{REPLY_BUFFER_BYTES, REPLY_BUFFERS, ReplyBuffer, UnusedBuffers};
pub use segment::{MOST_RECORDS, RankArea, Segment};
pub use user_heap::UserHeap;

use super::{Header, Record};
use crate::sys::sync::{Hint, Relaxed};
use crate::sys::{Address, Span, cache};

/// A payload of up to this length fits any reply buffer, and is always written with plain stores.
const LONGEST_SHORT: usize = 2 << 10;

/// After a block of up to this length, both sides start fetching the next one. Between two chiplets that makes a
/// stream of 1 KiB messages a third quicker; longer blocks set off the processor's own prefetching.
const PREFETCHED_BYTES: usize = 2 << 10;

/// How many slots ahead a receiver fetches, once records have begun to come in a burst.
const READ_AHEAD: u32 = 3;

/// A watch list of more peers than this is pruned of the silent ones, once in so many polls. An oversubscribed rank
/// polls with cold caches, and prunes early. For the others a poll of a silent peer hits the cache.
const fn pruning(oversubscribed: bool) -> (usize, u32) {
    if oversubscribed { (4, 512) } else { (16, 1 << 13) }
}

/// The body of a record whose payload lies elsewhere.
#[derive(Clone, Copy)]
struct Descriptor {
    /// From the start of all pools. It is even, so the flag travels in its lowest bit.
    offset: usize,
    is_reply_buffer: bool,
}

impl Descriptor {
    #[inline(always)]
    fn write(self, body: Span<'_>) {
        body.write(0, self.offset as u64 | u64::from(self.is_reply_buffer));
    }

    #[inline(always)]
    fn read(body: Span<'_>) -> Self {
        let word = body.read::<u64>(0) as usize;
        Self { offset: word & !1, is_reply_buffer: word & 1 != 0 }
    }
}

/// Where the next record's payload can go.
enum Room {
    /// This many bytes of a pool block or a reply buffer.
    Pool(Descriptor, usize),
    /// Other peers hold the whole pool, so data crawls on through the slots.
    Slot,
    /// Nowhere until this same peer has consumed something.
    Full,
}

pub struct Endpoint {
    host: &'static Host,
    fences: Fences,
    doorbell: &'static Doorbell,
    /// By local rank.
    links: Vec<Link>,
    watch_list: Vec<u32>,
    short_watch_list: usize,
    polls: u32,
    pool: Pool,
    pools: Span<'static>,
    /// Where this rank's pool lies in `pools`.
    pool_start: usize,
    unused: UnusedBuffers,
    attempts_before_search: usize,
    claims_opened: u32,
}

impl Endpoint {
    /// # Safety
    /// A process makes only one endpoint.
    pub unsafe fn new(host: &'static Host) -> Self {
        let (segment, me, ranks) = (&host.segment, host.own_local_rank, host.processes.len());
        // SAFETY: each fastbox has one rank at each end, and this is our rank's only endpoint.
        let link = |local_rank| unsafe { Link::within_job(segment, me, local_rank) };
        Self {
            host,
            fences: host.fences(),
            doorbell: host.own_doorbell(),
            links: (0..ranks).map(link).collect(),
            watch_list: Vec::new(),
            short_watch_list: pruning(host.oversubscribed).0,
            polls: 0,
            pool: Pool::new(if host.oversubscribed { usize::MAX } else { ranks }),
            pools: segment.pools(),
            pool_start: me * pool_bytes(ranks),
            unused: UnusedBuffers::new((me + 1) * pool_bytes(ranks) - REPLY_BUFFERS * REPLY_BUFFER_BYTES),
            attempts_before_search: 0,
            claims_opened: 0,
        }
    }

    /// # Safety
    /// Call it once for `near`, and [`Self::unlink`] before that is dropped.
    pub unsafe fn link(&mut self, near: &Near) {
        let vacant = || Link::vacant(&self.host.segment, self.host.own_local_rank);
        self.links.resize_with(self.links.len().max(near.local_rank + 1), vacant);
        // SAFETY: the caller's promise.
        self.links[near.local_rank] = unsafe { Link::to_other_job(near) };
        self.fences = self.host.expect_light_notifiers();
    }

    /// Whether both fastboxes are empty.
    pub fn is_idle(&mut self, local_rank: usize) -> bool {
        let link = &mut self.links[local_rank];
        link.sender.consumed() == link.sender.sent() && link.receiver.peek().is_none()
    }

    /// The peer reads no more, so its blocks are free.
    pub fn unlink(&mut self, local_rank: usize) {
        let vacant = Link::vacant(&self.host.segment, self.host.own_local_rank);
        let mut link = std::mem::replace(&mut self.links[local_rank], vacant);
        self.pool.reclaim(&mut link.loans, link.sender.sent(), link.sender.sent());
        self.watch_list.retain(|&watched| watched as usize != local_rank);
    }

    /// See [`super::Transport::send`].
    #[inline(always)]
    pub fn send(
        &mut self,
        local_rank: usize,
        header: Header,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Option<usize> {
        if len > BODY_BYTES {
            match self.find_room(local_rank, len) {
                Room::Pool(descriptor, len) => {
                    fill(self.pools.part(descriptor.offset, len));
                    self.send_descriptor(local_rank, header, descriptor, len);
                    return Some(len);
                }
                Room::Slot => {}
                Room::Full => return None,
            }
        }
        let len = len.min(BODY_BYTES);
        self.push(
            local_rank,
            header,
            len,
            #[inline(always)]
            |body| fill(body.cut_to(len)),
        )
        .then_some(len)
    }

    /// See [`super::Transport::send_short`].
    #[inline(always)]
    pub fn send_short(&mut self, local_rank: usize, header: Header, data: Span<'_>) -> bool {
        let len = data.len();
        if len <= BODY_BYTES {
            return self.push(
                local_rank,
                header,
                len,
                #[inline(always)]
                |body| body.copy_from(data),
            );
        }
        let link = &mut self.links[local_rank];
        if len > LONGEST_SHORT || !link.sender.has_room() {
            return false;
        }
        let descriptor = match link.held.take(&mut self.unused) {
            Some(ReplyBuffer { start, .. }) => Descriptor { offset: start, is_reply_buffer: true },
            None if link.loans.bytes() >= self.pool.window_bytes() => return false,
            None => {
                let Some(block) = self.pool.take_fitting(len) else { return false };
                link.loans.add(link.sender.sent().wrapping_add(1), block);
                Descriptor { offset: self.pool_start + block.offset as usize, is_reply_buffer: false }
            }
        };
        self.pools.part(descriptor.offset, len).copy_from(data);
        self.send_descriptor(local_rank, header, descriptor, len);
        true
    }

    #[inline(always)]
    fn push(&mut self, local_rank: usize, header: Header, len: usize, fill: impl FnOnce(Span<'_>)) -> bool {
        let link = &mut self.links[local_rank];
        let pushed = link.sender.push(header, len as u16, fill);
        if pushed && link.outward.records.interest.answer(self.fences) {
            self.host.ring(local_rank);
        }
        pushed
    }

    #[inline(always)]
    fn send_descriptor(&mut self, local_rank: usize, header: Header, descriptor: Descriptor, len: usize) {
        let pushed = self.push(local_rank, header, len, |body| descriptor.write(body));
        debug_assert!(pushed, "a slot was free");
        if len <= PREFETCHED_BYTES
            && !descriptor.is_reply_buffer
            && let Some(next) = self.pool.next_fitting(len)
        {
            cache::lines(self.pools.start().plus(self.pool_start + next as usize), len)
                .for_each(cache::prefetch_for_writing);
        }
    }

    /// Whether the next payload of up to `len` bytes goes to lines that this core has just read.
    #[inline(always)]
    pub fn has_cached_room(&self, local_rank: usize, len: usize) -> bool {
        self.links[local_rank]
            .held
            .next()
            .is_some_and(|reply_buffer| 2 * reply_buffer.cached >= len.min(REPLY_BUFFER_BYTES))
    }

    /// Finds a slot, and room for up to `len` bytes of the next record.
    fn find_room(&mut self, local_rank: usize, len: usize) -> Room {
        let (link, wanted, len) = (&mut self.links[local_rank], len, len.min(LONGEST_BLOCK));
        if !link.sender.has_room() {
            return Room::Full;
        }
        if let Some(ReplyBuffer { start, .. }) = link.held.take(&mut self.unused) {
            return Room::Pool(
                Descriptor { offset: start, is_reply_buffer: true },
                len.min(REPLY_BUFFER_BYTES),
            );
        }
        if link.loans.bytes() >= self.pool.window_bytes() {
            self.pool.reclaim(&mut link.loans, link.sender.consumed(), link.sender.sent());
            if link.loans.bytes() >= self.pool.window_bytes() {
                return Room::Full;
            }
        }
        let Some(block) = self.pool.take_fitting(len).or_else(|| self.scavenge(local_rank, len)) else {
            return if self.links[local_rank].loans.bytes() == 0 { Room::Slot } else { Room::Full };
        };
        let sequel = (wanted > LONGEST_BLOCK).then(|| self.pool.take_sequel(block)).flatten();
        let (link, mut room) = (&mut self.links[local_rank], 0);
        for block in std::iter::once(block).chain(sequel) {
            link.loans.add(link.sender.sent().wrapping_add(1), block);
            room += block.capacity();
        }
        let offset = self.pool_start + block.offset as usize;
        Room::Pool(Descriptor { offset, is_reply_buffer: false }, wanted.min(room))
    }

    #[cold]
    fn scavenge(&mut self, local_rank: usize, len: usize) -> Option<Block> {
        // Asking every peer is dear, so after a search that finds nothing, as many attempts ask only this one.
        let ask_all = self.attempts_before_search == 0;
        let asked = if ask_all { 0..self.links.len() } else { local_rank..local_rank + 1 };
        for link in self.links[asked].iter_mut().filter(|link| link.loans.bytes() > 0) {
            self.pool.reclaim(&mut link.loans, link.sender.consumed(), link.sender.sent());
        }
        let holds_nothing = self.links[local_rank].loans.bytes() == 0;
        let roomy = self.pool.take_roomy(len);
        self.attempts_before_search = match ask_all {
            true if roomy.is_none() => self.links.len(),
            _ => self.attempts_before_search.saturating_sub(1),
        };
        roomy.or_else(|| holds_nothing.then(|| self.pool.take_largest())?)
    }

    #[inline(always)]
    pub fn has_record(&self, local_rank: usize) -> bool {
        self.links[local_rank].receiver.peek().is_some()
    }

    #[inline(always)]
    pub fn read_ahead(&self, local_rank: usize) {
        self.links[local_rank].receiver.prefetch_beyond(READ_AHEAD);
    }

    #[inline(always)]
    pub fn peek(&self, local_rank: usize) -> Option<Record<'_>> {
        let link = &self.links[local_rank];
        let (header, len, body) = link.receiver.peek()?;
        let len = usize::from(len);
        if len <= BODY_BYTES {
            return Some(Record { header, payload: body.cut_to(len) });
        }
        let Descriptor { offset, is_reply_buffer } = Descriptor::read(body);
        link.held.note_arrival(is_reply_buffer.then_some(ReplyBuffer { start: offset, cached: len }));
        if len > PREFETCHED_BYTES {
            link.receiver.prefetch_beyond(1);
        } else if !is_reply_buffer
            && let Some((_, next_len, next)) = link.receiver.peek_beyond(1)
            && (BODY_BYTES + 1..=PREFETCHED_BYTES).contains(&next_len.into())
        {
            let block = link.pools.start().plus(Descriptor::read(next).offset);
            cache::lines(block, next_len.into()).for_each(cache::prefetch);
        }
        Some(Record { header, payload: link.pools.part(offset, len) })
    }

    #[inline(always)]
    pub fn consume(&mut self, local_rank: usize) {
        let link = &mut self.links[local_rank];
        link.held.keep_arrival();
        link.receiver.consume();
        link.silence = 0;
        if link.inward.credits.room.answer(self.fences) {
            self.host.ring(local_rank);
        }
    }

    /// Brings the watch list up to date, and returns its length.
    #[inline(always)]
    pub fn begin_poll(&mut self) -> usize {
        if self.doorbell.is_rung() {
            self.answer_doorbell();
        }
        if self.watch_list.len() > self.short_watch_list {
            self.prune();
        }
        self.watch_list.len()
    }

    /// See [`super::Transport::watch_for_record`].
    #[inline(always)]
    pub fn watch_for_record(&mut self, looks: u32) -> Option<usize> {
        for _ in 0..looks {
            if let Some(position) = self.watch_list.iter().position(|&it| self.has_record(it as usize)) {
                self.watch_list.swap(0, position);
                return Some(self.watch_list[0] as usize);
            }
            if self.doorbell.is_rung() {
                break;
            }
            std::hint::spin_loop();
        }
        None
    }

    #[inline(always)]
    pub fn watch_list(&self) -> &[u32] {
        &self.watch_list
    }

    pub fn hints(&self) -> impl Iterator<Item = Option<Hint<'static>>> {
        let stamps =
            self.watch_list.iter().map(|&local_rank| self.links[local_rank as usize].receiver.hint());
        stamps.chain([self.doorbell.hint()])
    }

    #[cold]
    fn answer_doorbell(&mut self) {
        self.doorbell.answer(self.links.len(), |local_rank| {
            if !std::mem::replace(&mut self.links[local_rank].watched, true) {
                self.links[local_rank].silence = 0;
                self.watch_list.push(local_rank as u32);
            }
        });
    }

    fn prune(&mut self) {
        self.polls += 1;
        if self.polls >= pruning(self.host.oversubscribed).1 {
            self.polls = 0;
            // A light notifier may miss the request to ring, so it is watched for one more period.
            self.unwatch(1, 1 + u8::from(self.fences.peers_notify_lightly));
            for &local_rank in &self.watch_list {
                let link = &mut self.links[local_rank as usize];
                link.silence = (link.silence + 1).min(2);
            }
        }
    }

    /// Asks the peers whose silence has reached `asked` to ring from now on. Stops polling those whose silence has
    /// reached `dropped`, if they have nothing waiting.
    fn unwatch(&mut self, asked: u8, dropped: u8) {
        let watched = self.watch_list.iter().map(|&local_rank| &self.links[local_rank as usize]);
        watched.filter(|link| link.silence >= asked).for_each(|link| link.inward.records.interest.register());
        self.fences.before_last_look();
        self.watch_list.retain(|&local_rank| {
            let link = &mut self.links[local_rank as usize];
            link.watched = link.silence < dropped || link.receiver.peek().is_some() || link.has_overflow();
            link.watched
        });
    }

    pub fn ask_for_room(&self, local_rank: usize) {
        self.links[local_rank].outward.credits.room.register();
    }

    /// Makes every peer ring for its next record, and fences for this and all other registered interests.
    pub fn prepare_to_sleep(&mut self) {
        self.unwatch(0, if self.fences.peers_notify_lightly { u8::MAX } else { 0 });
    }

    /// Polls again every peer that may have missed a request to ring. Fresh memory has that request already.
    pub fn watch_all(&mut self) {
        for (local_rank, link) in self.links.iter_mut().enumerate() {
            if link.receiver.has_begun() && !std::mem::replace(&mut link.watched, true) {
                link.silence = 0;
                self.watch_list.push(local_rank as u32);
            }
        }
    }

    #[inline(always)]
    pub fn is_throttled(&self, local_rank: usize) -> bool {
        self.links[local_rank].slot.info.throttled.load(Relaxed) != 0
    }

    pub fn set_throttled(&self, throttled: bool) {
        self.links[self.host.own_local_rank].slot.info.throttled.store(throttled.into(), Relaxed);
    }

    pub fn open_claim(&mut self) -> Option<Claim> {
        self.claims_opened = self.claims_opened.wrapping_add(1);
        self.links[self.host.own_local_rank].slot.claims.open(self.claims_opened)
    }

    pub fn overflow_to(&self, local_rank: usize) -> Option<&'static Overflow> {
        let is_readable = self.host.allows_single_copy() && local_rank != self.host.own_local_rank;
        is_readable.then_some(&self.links[local_rank].outward.records.overflow)
    }

    pub fn announce(&self, local_rank: usize) {
        if self.links[local_rank].outward.records.interest.answer(self.fences) {
            self.host.ring(local_rank);
        }
    }

    pub fn overflowing_peers(&self) -> impl Iterator<Item = usize> {
        self.watch_list
            .iter()
            .map(|&it| it as usize)
            .filter(|&local_rank| self.links[local_rank].has_overflow())
    }

    /// See [`super::Transport::take_overflow`].
    pub fn take_overflow<T>(
        &mut self,
        local_rank: usize,
        read: impl FnOnce(Address) -> Option<(Address, T)>,
    ) -> Option<T> {
        let link = &mut self.links[local_rank];
        let read = |front: Front| {
            let record = read(front.address);
            link.unreadable = record.is_none().then_some(front.number);
            record
        };
        let record = link.inward.records.overflow.take(|| link.receiver.peek().is_none(), read);
        if link.inward.credits.room.answer(self.fences) {
            self.host.ring(local_rank);
        }
        record
    }
}
