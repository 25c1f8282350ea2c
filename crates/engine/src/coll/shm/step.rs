//! One step on a collective segment: a rank may publish once, and read what others publish.
//!
//! An algorithm is a plain function of one step. Where that has to wait it returns [`Stop::Blocked`], and is later
//! called again from its start. So it does all of its waiting before it changes anything, other than by publishing,
//! which happens only once. A blocking call thus runs as straight code, and the other forms need no second copy.

use std::cell::Cell;

use super::cell::{Header, INLINE_BYTES, StepCell};
use super::hierarchy::Hierarchy;
use super::segment::CollSegment;
use super::source::Source;
use super::staging::{Published, Readers};
use crate::coll::operation::Fault;
use crate::coll::{CollForm, CollOp};
use crate::datatype::{Buffer, Scratch};
use crate::progress::{Engine, Request};
use crate::sys::{Address, Span, cache};

/// The places of a payload, other than an offset in its writer's staging buffer.
const INLINE: u32 = u32::MAX;
const PAIR_BUFFER: u32 = u32::MAX - 1;
pub(super) const IN_HEAP: u32 = u32::MAX - 2;

/// A signature holds the operation's bytes above its kind.
const KIND_BITS: u32 = 8;
const KIND_MASK: u64 = (1 << KIND_BITS) - 1;

/// A writer that nobody holds back runs ahead of its readers. Each side fetches the cells so many steps early, which
/// takes a short Scan between chiplets from 0.19 µs to 0.075. The reader's alone gains nothing.
const WRITE_AHEAD: u32 = 2;
const READ_AHEAD: u32 = 8;

pub enum Stop {
    Blocked,
    /// The ranks are not in the same call. The operation has the fault.
    Failed,
}

pub type Stepped<T = ()> = Result<T, Stop>;

/// What is read in a step cannot outlive it.
pub struct Step<'a> {
    pub coll: &'a CollOp,
    pub rank: usize,
    pub ranks: usize,
    /// Counts the steps of this operation.
    pub index: usize,
    /// Of the whole operation. All ranks must agree on it, unless they wait by [`Self::wait_for_length`].
    pub bytes: usize,
    /// The algorithm overwrites what it publishes from, so readers need a copy.
    pub in_place: bool,
    pub(super) segment: &'a CollSegment,
    pub(super) cells: &'a [StepCell],
    pub(super) published: &'a Cell<Published>,
    pub(super) number: u32,
    /// How often a wait may yet look again before it gives up.
    pub(super) looks: Cell<u32>,
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub fn hierarchy(&self) -> &'a Hierarchy {
        &self.segment.hierarchy
    }

    #[inline(always)]
    fn signature(&self) -> u64 {
        (self.bytes as u64) << KIND_BITS | u64::from(self.coll.kind_bits())
    }

    #[inline(always)]
    pub fn others(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let (rank, ranks) = (self.rank, self.ranks);
        (rank + 1..rank + ranks).map(move |other| if other < ranks { other } else { other - ranks })
    }

    /// Publishes the `len` bytes that `fill` writes. It waits only if this rank is far ahead of its readers.
    #[inline(always)]
    pub fn send(&self, readers: Readers, len: usize, fill: impl FnOnce(Span<'_>)) -> Stepped {
        if self.needs_publishing()? {
            let place =
                if len > INLINE_BYTES { self.place(readers, len).ok_or(Stop::Blocked)? } else { INLINE };
            self.publish(
                readers,
                place,
                #[inline(always)]
                |inline| {
                    let to =
                        if place == INLINE { inline } else { self.segment.staged(self.rank, place as usize) };
                    fill(to.cut_to(len))
                },
            );
        }
        Ok(())
    }

    /// As [`Self::send`], but the payload is `direct` itself if that is in the shared heap.
    #[inline(always)]
    fn send_or_share(
        &self,
        readers: Readers,
        direct: Option<Span<'_>>,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Stepped {
        if len > INLINE_BYTES && self.needs_publishing()? && self.publish_directly(readers, direct, len) {
            return Ok(());
        }
        self.send(readers, len, fill)
    }

    /// Publishes up to `len` bytes of `data`, from `offset`.
    #[inline(always)]
    pub fn send_from(&self, readers: Readers, data: impl Source, offset: usize, len: usize) -> Stepped {
        let direct = self.may_wait_for_readers().then(|| data.range(offset, len)).flatten();
        self.send_or_share(
            readers,
            direct,
            len,
            #[inline(always)]
            |to| self.pack(data, offset, to),
        )
    }

    /// Publishes `data`, but need not copy a range that only this rank reads.
    pub fn send_around(&self, readers: Readers, data: Span<'_>, (start, skipped): (usize, usize)) -> Stepped {
        let end = start + skipped;
        self.send_or_share(readers, Some(data), data.len(), |to| {
            self.pack(data, 0, to.part(0, start));
            self.pack(data, end, to.part(end, data.len() - end));
        })
    }

    /// Private room for one step's data, which keeps its contents between steps.
    pub fn work_area(&self) -> Span<'a> {
        self.segment.work_area.get_or_init(|| Scratch::new(super::STEP_BYTES)).span()
    }

    /// False if this rank has already published in this step. Otherwise it waits for its cell to be free.
    #[inline(always)]
    fn needs_publishing(&self) -> Stepped<bool> {
        match self.published.get() {
            last if last.step == self.number => Ok(false),
            last if self.segment.is_read(self.coll, last) => Ok(true),
            _ => Err(Stop::Blocked),
        }
    }

    #[inline(never)]
    fn place(&self, readers: Readers, len: usize) -> Option<u32> {
        let (new, segment) = (Published { step: self.number, readers }, self.segment);
        segment
            .staging
            .borrow_mut()
            .place(new, len, |old| segment.is_read(self.coll, old))
            .map(|it| it as u32)
    }

    #[inline(always)]
    pub(super) fn publish(&self, readers: Readers, place: u32, fill: impl FnOnce(Span<'_>)) {
        let cell = &self.cells[self.rank];
        self.segment.counts.iter().for_each(|counts| cell.set_depth(counts.depth(self.number, self.index)));
        // SAFETY: this is our cell, and `needs_publishing` has seen its last readers done.
        unsafe { cell.publish(self.number, Header { place, signature: self.signature() }, fill) };
        self.published.set(Published { step: self.number, readers });
        self.segment.wake_sleepers(self.coll);
        let (later, holds) = self.segment.row(self.number.wrapping_add(WRITE_AHEAD));
        if holds.get().step <= self.segment.all_done.get() {
            cache::prefetch_for_writing(Address::of(&later[self.rank]));
        }
    }

    /// Waits until `rank` has published, compares the bits of its signature that `mask` has, and returns it.
    #[inline(always)]
    fn wait_masked(&self, rank: usize, mask: u64) -> Stepped<u64> {
        let (cell, number) = (&self.cells[rank], self.number);
        loop {
            match cell.read(number) {
                Some((header, _)) if (header.signature ^ self.signature()) & mask == 0 => {
                    return Ok(header.signature);
                }
                Some((header, _)) => {
                    return Err(mismatch(self.coll, rank, self.signature(), header.signature));
                }
                None if self.looks.get() > 1 => {
                    self.looks.set(Engine::look_directly(self.looks.get(), || cell.read(number).is_some()));
                }
                None if self.segment.watch(self.coll, rank, &|| cell.read(number).is_some()) => {}
                None => return Err(Stop::Blocked),
            }
        }
    }

    #[inline(always)]
    fn heard_from(&self, rank: usize) {
        self.segment.known_done[rank].set(self.number - 1);
        cache::prefetch(Address::of(&self.segment.row(self.number.wrapping_add(READ_AHEAD)).0[rank]));
        self.segment
            .counts
            .iter()
            .for_each(|counts| counts.note_cell(rank, self.number, self.index, &self.cells[rank]));
    }

    #[inline(always)]
    pub fn wait(&self, rank: usize) -> Stepped {
        self.wait_masked(rank, u64::MAX).map(|_| self.heard_from(rank))
    }

    /// Waits for a rank whose bytes may differ from ours, and returns them.
    #[inline(always)]
    pub fn wait_for_length(&self, rank: usize) -> Stepped<usize> {
        let signature = self.wait_masked(rank, KIND_MASK)?;
        self.heard_from(rank);
        Ok((signature >> KIND_BITS) as usize)
    }

    /// The algorithm has heard, at first or second hand, that every rank has begun the step this many back.
    #[inline(always)]
    pub fn note_all_reached(&self, steps_back: usize) {
        self.segment.all_done.update(|done| done.max(self.number - 1 - steps_back as u32));
    }

    /// Part of what a rank has published, once it has been waited for.
    #[inline(always)]
    pub fn payload(&self, rank: usize, offset: usize, len: usize) -> Span<'_> {
        let (Header { place, .. }, inline) =
            self.cells[rank].read(self.number).expect("it has been waited for");
        if place == INLINE {
            return inline.part(offset, len);
        }
        self.segment.counts.iter().for_each(|counts| counts.note_payload(rank, self.number, offset, len));
        match place {
            PAIR_BUFFER => self.segment.pair_buffer(rank).part(offset, len),
            IN_HEAP => self.payload_in_heap(rank, inline, offset, len),
            start => self.segment.staged(rank, start as usize).part(offset, len),
        }
    }

    /// Every rank publishes up to `len` bytes of its `data`, from `offset`, and waits for every other.
    #[inline(always)]
    pub fn exchange_with_all(&self, data: impl Source, offset: usize, len: usize) -> Stepped {
        // With one reader, it is a block like any other. That makes an Allreduce of 4 KiB a third quicker.
        if self.ranks == 2 && self.segment.pairs.suit(len) {
            let fill = |_, to: Span<'_>| self.copying(len, || data.pack_within(offset, to));
            return self.exchange_in_pairs(data.range(offset, len), len, fill);
        }
        let direct = (len > INLINE_BYTES).then(|| data.range(offset, len)).flatten();
        self.send_or_share(
            Readers::All,
            direct,
            len,
            #[inline(always)]
            |to| self.pack(data, offset, to),
        )?;
        self.wait_for_all()
    }

    /// Every rank publishes `len` bytes for each other, which `fill` writes, and waits for every other. `whole` is
    /// the array that they all come from, if there is one.
    #[inline(always)]
    pub fn exchange_with_each(
        &self,
        whole: Option<Span<'_>>,
        len: usize,
        fill: impl Fn(usize, Span<'_>),
    ) -> Stepped {
        if self.segment.pairs.suit(len) {
            return self.exchange_in_pairs(whole, len, fill);
        }
        self.send(
            Readers::All,
            len * (self.ranks - 1),
            #[inline(always)]
            |to| {
                for (index, rank) in self.others().enumerate() {
                    fill(rank, to.part(index * len, len));
                }
            },
        )?;
        self.wait_for_all()
    }

    /// What `rank` had for this one in [`Self::exchange_with_each`], which is `at` this offset in its array.
    #[inline(always)]
    pub fn part_from(&self, rank: usize, at: usize, len: usize) -> Span<'_> {
        if self.segment.pairs.suit(len) {
            let is_direct =
                self.cells[rank].read(self.number).is_some_and(|(header, _)| header.place == IN_HEAP);
            return self.payload(rank, if is_direct { at } else { 0 }, len);
        }
        let index = if self.rank > rank { self.rank - rank - 1 } else { self.rank + self.ranks - rank - 1 };
        self.payload(rank, index * len, len)
    }

    #[inline(always)]
    fn exchange_in_pairs(
        &self,
        direct: Option<Span<'_>>,
        len: usize,
        fill: impl Fn(usize, Span<'_>),
    ) -> Stepped {
        if self.needs_publishing()?
            && !self.publish_directly(Readers::All, direct, direct.map_or(0, Span::len))
        {
            self.others().for_each(|rank| fill(rank, self.segment.pair_buffer(rank).cut_to(len)));
            self.publish(Readers::All, PAIR_BUFFER, |_| {});
        }
        // If the ranks disagree, the step fails on all of them, and none swaps.
        self.wait_for_all().map(|()| self.segment.pairs.swap())
    }

    #[inline(always)]
    pub fn wait_for_all(&self) -> Stepped {
        for rank in self.others() {
            self.wait_masked(rank, u64::MAX)?;
        }
        if self.segment.counts.is_some() {
            self.others().for_each(|rank| self.heard_from(rank));
        }
        self.segment.all_done.set(self.number - 1);
        Ok(())
    }

    /// Fills `to`, which other cores will read, with as much as `data` has from `offset`.
    #[inline(always)]
    pub fn pack(&self, data: impl Source, offset: usize, to: Span<'_>) {
        if to.len() <= INLINE_BYTES {
            return data.pack_within(offset, to);
        }
        let (offset, mut policy) = (offset.min(data.len()), self.segment.copy_policy.borrow_mut());
        let to = to.cut_to(data.len() - offset);
        self.copying(to.len(), || data.with_buffer(|data| policy.pack_into(data, offset, to)));
    }

    /// See [`Engine::copy_unlocked`]. Only a blocking call is sure to hold no borrow, other than of its segment.
    #[inline(always)]
    pub fn copying(&self, bytes: usize, copy: impl FnOnce()) {
        self.coll
            .team
            .engine
            .copy_unlocked(if self.coll.form == CollForm::Blocking { bytes } else { 0 }, copy);
    }

    /// Puts the first `len` bytes of a payload into a buffer, at `offset`.
    #[inline(always)]
    pub fn unpack_piece(&self, rank: usize, len: usize, into: &Buffer, offset: usize) {
        let piece = self.payload(rank, 0, len);
        self.copying(
            len,
            #[inline(always)]
            || into.unpack_from(offset, piece),
        );
    }

    /// Delivers a piece of this rank's block to itself, while that is in cache. A scattered one goes whole, at first.
    #[inline(always)]
    pub fn keep_own(&self, own: &Buffer, into: &Buffer, offset: usize, len: usize) {
        match own.span() {
            Some(span) if own.len() == into.len() => {
                let offset = offset.min(own.len());
                into.unpack_from(offset, span.part(offset, len.min(own.len() - offset)));
            }
            _ if offset == 0 => self.coll.copy(own, into),
            _ => {}
        }
    }

    /// The most that a rank can have for each other in one step.
    #[inline(always)]
    pub fn pair_bytes(&self) -> usize {
        self.segment.pairs.bytes
    }

    /// The piece of an operation in which all read all that each rank has.
    #[inline(always)]
    pub fn whole_bytes(&self) -> usize {
        super::STEP_BYTES / 2
    }

    /// Does work that need not wait, however often the step is begun.
    #[inline(always)]
    pub fn once(&self, work: impl FnOnce()) {
        if self.segment.ran_once.replace(self.number) != self.number {
            work();
        }
    }

    /// The operation will not end before this message has.
    pub fn also_await(&self, request: Request) {
        self.segment.requests.borrow_mut().push(request);
    }
}

#[cold]
fn mismatch(coll: &CollOp, rank: usize, ours: u64, theirs: u64) -> Stop {
    let peer = coll.process(rank);
    coll.note(match (ours ^ theirs) & KIND_MASK {
        0 => Fault::OtherSize { peer, ours: ours >> KIND_BITS, theirs: theirs >> KIND_BITS },
        _ => Fault::OtherKind { peer },
    });
    Stop::Failed
}
