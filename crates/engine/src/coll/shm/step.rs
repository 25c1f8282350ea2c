//! One step on a collective segment: a rank may publish once, and read what others publish.

use super::Agreed;
use super::cell::{Header, INLINE_BYTES, StepCell};
use super::segment::{CollSegment, PARTIAL_BYTES};
use super::staging::Readers;
use crate::coll::operation::Fault;
use crate::coll::order::Order;
use crate::coll::{CollForm, CollOp};
use crate::datatype::Buffer;
use crate::op::Plain;
use crate::sys::Span;

/// The places of a payload, other than an offset in its writer's staging buffer.
const INLINE: u32 = u32::MAX;
const PAIR_BUFFER: u32 = u32::MAX - 1;

/// A signature holds the operation's bytes above its kind.
const KIND_BITS: u32 = 8;

/// Dropping it tells the others that this rank is done with the step, so no payload outlives it.
pub struct Step<'a> {
    pub coll: &'a CollOp,
    segment: &'a CollSegment,
    cells: &'a [StepCell],
    number: u32,
    signature: u64,
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub(super) fn begin(coll: &'a CollOp, segment: &'a CollSegment, bytes: usize) -> Self {
        let number = segment.step.get() + 1;
        segment.step.set(number);
        let signature = (bytes as u64) << KIND_BITS | u64::from(coll.kind_bits());
        Self { coll, segment, cells: segment.cells(number), number, signature }
    }

    /// Publishes the `len` bytes that `fill` writes. It waits only if this rank is far ahead of its readers.
    #[inline(always)]
    pub async fn send(&self, readers: Readers, len: usize, fill: impl FnOnce(Span<'_>)) {
        let staged = if len > INLINE_BYTES { len } else { 0 };
        let offset = self.segment.staging.borrow_mut().place(self.number, readers, staged);
        if !self.make_room() {
            self.coll.team.engine.until(|| self.make_room()).await;
        }
        let place = if staged > 0 { offset as u32 } else { INLINE };
        self.publish(
            place,
            #[inline(always)]
            |inline| {
                fill(
                    if staged > 0 { self.segment.staged(self.coll.rank(), offset) } else { inline }
                        .cut_to(len),
                )
            },
        );
    }

    #[inline(always)]
    fn publish(&self, place: u32, fill: impl FnOnce(Span<'_>)) {
        let header = Header { place, signature: self.signature };
        // SAFETY: this is our cell, and `make_room` has seen its last readers done.
        unsafe { self.cells[self.coll.rank()].publish(self.number, header, fill) };
        self.wake_sleepers();
    }

    /// Releases the earlier steps that are in the way of this one, and says whether that was all.
    #[inline(always)]
    fn make_room(&self) -> bool {
        let mut staging = self.segment.staging.borrow_mut();
        while let Some(old) = staging.in_the_way(self.number) {
            if old.step > self.segment.all_done.get() && !self.are_done(old.readers, old.step) {
                return false;
            }
            staging.release_oldest();
        }
        true
    }

    #[inline(never)]
    fn are_done(&self, readers: Readers, step: u32) -> bool {
        let segment = self.segment;
        let is_done = |rank: usize| {
            let known = &segment.known_done[rank];
            known.get() >= step
                || self.watch(rank, || {
                    known.set(segment.progress(rank).done());
                    known.get() >= step
                })
        };
        match readers {
            Readers::One(rank) => is_done(rank),
            Readers::All => {
                let mut least = self.number;
                let all = self.coll.others().all(|rank| {
                    let is_done = is_done(rank);
                    least = least.min(segment.known_done[rank].get());
                    is_done
                });
                segment.all_done.update(|before| if all { least } else { before });
                all
            }
        }
    }

    /// Looks, from inside a wait, for something that `rank` brings about.
    #[inline(always)]
    fn watch(&self, rank: usize, holds: impl FnMut() -> bool) -> bool {
        let register = || self.segment.progress(rank).register(self.coll.rank() / self.ranks_per_bit());
        let holds = self.coll.team.engine.watch_with(register, holds);
        if !holds {
            self.coll.note_awaited(rank);
        }
        holds
    }

    fn ranks_per_bit(&self) -> usize {
        self.segment.ranks.div_ceil(u32::BITS as usize)
    }

    #[inline(always)]
    fn wake_sleepers(&self) {
        #[cold]
        #[inline(never)]
        fn wake(coll: &CollOp, sleepers: u32, ranks_per_bit: usize) {
            let (host, ranks) = (coll.team.engine.host, 0..coll.size());
            let asleep = ranks.filter(|rank| sleepers >> (rank / ranks_per_bit) & 1 != 0);
            asleep
                .filter_map(|rank| host.local_rank_of(coll.process(rank)))
                .for_each(|local_rank| host.ring(local_rank));
        }
        let sleepers =
            self.segment.progress(self.coll.rank()).take_sleepers(self.coll.team.engine.host.fences);
        if sleepers != 0 {
            wake(self.coll, sleepers, self.ranks_per_bit());
        }
    }

    /// Waits until these ranks have published, and compares the bits of their signatures that `mask` has.
    #[inline(always)]
    async fn wait_masked(&self, mut ranks: impl Iterator<Item = usize>, mask: u64) -> Agreed {
        let engine = self.coll.team.engine;
        let mut looks = if self.coll.form == CollForm::Blocking { engine.direct_looks() } else { 1 };
        while let Some(rank) = ranks.next() {
            let cell = &self.cells[rank];
            while looks > 1 && cell.read(self.number).is_none() {
                looks -= 1;
                std::hint::spin_loop();
            }
            let signature = loop {
                match cell.read(self.number) {
                    Some((header, _)) => break header.signature,
                    None => engine.until(|| self.watch(rank, || cell.read(self.number).is_some())).await,
                }
            };
            if (signature ^ self.signature) & mask != 0 {
                return Err(self.mismatch(rank, signature));
            }
            self.segment.known_done[rank].set(self.number - 1);
        }
        Ok(())
    }

    #[cold]
    fn mismatch(&self, rank: usize, theirs: u64) -> Fault {
        let peer = self.coll.process(rank);
        match theirs as u8 == self.signature as u8 {
            true => Fault::OtherSize { peer, ours: self.signature >> KIND_BITS, theirs: theirs >> KIND_BITS },
            false => Fault::OtherKind { peer },
        }
    }

    #[inline(always)]
    pub fn wait(&self, ranks: impl Iterator<Item = usize>) -> impl Future<Output = Agreed> {
        self.wait_masked(ranks, u64::MAX)
    }

    /// Waits for a rank whose bytes may differ from ours, and returns them.
    #[inline(always)]
    pub async fn wait_for_length(&self, rank: usize) -> Agreed<usize> {
        self.wait_masked(std::iter::once(rank), (1 << KIND_BITS) - 1).await?;
        Ok((self.cells[rank].read(self.number).expect("just awaited").0.signature >> KIND_BITS) as usize)
    }

    /// What a rank that has been waited for published, and whatever follows that.
    #[inline(always)]
    pub fn payload(&self, rank: usize) -> Span<'_> {
        let (Header { place, .. }, inline) =
            self.cells[rank].read(self.number).expect("it has been waited for");
        match place {
            INLINE => inline,
            PAIR_BUFFER => self.segment.pair_buffer(rank),
            offset => self.segment.staged(rank, offset as usize),
        }
    }

    /// Every rank publishes the `len` bytes that `fill` writes, and waits for every other.
    #[inline(always)]
    pub async fn exchange_with_all(&self, len: usize, fill: impl Fn(Span<'_>)) -> Agreed {
        // With one reader, it is a block like any other.
        if self.segment.ranks == 2 && self.segment.pairs.suit(len) {
            return Box::pin(self.exchange_in_pairs(len, &|_, to| fill(to))).await;
        }
        self.send(Readers::All, len, fill).await;
        self.wait_for_all().await
    }

    /// Every rank publishes `len` bytes for each other, which `fill` writes, and waits for every other.
    #[inline(always)]
    pub async fn exchange_with_each(&self, len: usize, fill: impl Fn(usize, Span<'_>)) -> Agreed {
        if self.segment.pairs.suit(len) {
            return Box::pin(self.exchange_in_pairs(len, &fill)).await;
        }
        let parts = self.coll.others().enumerate();
        let fill_all = |to: Span<'_>| parts.for_each(|(index, rank)| fill(rank, to.part(index * len, len)));
        self.send(Readers::All, len * (self.segment.ranks - 1), fill_all).await;
        self.wait_for_all().await
    }

    /// What `rank` had for this one in [`Self::exchange_with_each`].
    #[inline(always)]
    pub fn part_from(&self, rank: usize, len: usize) -> Span<'_> {
        let (me, ranks) = (self.coll.rank(), self.segment.ranks);
        let index = if me > rank { me - rank - 1 } else { me + ranks - rank - 1 };
        self.payload(rank).part(if self.segment.pairs.suit(len) { 0 } else { index * len }, len)
    }

    async fn exchange_in_pairs(&self, len: usize, fill: &dyn Fn(usize, Span<'_>)) -> Agreed {
        self.coll.others().for_each(|rank| fill(rank, self.segment.pair_buffer(rank).cut_to(len)));
        self.segment.staging.borrow_mut().place(self.number, Readers::All, 0);
        self.coll.team.engine.until(|| self.make_room()).await;
        self.publish(PAIR_BUFFER, |_| {});
        // If the ranks disagree, the step fails on all of them, and none swaps.
        self.wait_for_all().await.map(|()| self.segment.pairs.swap())
    }

    #[inline(always)]
    async fn wait_for_all(&self) -> Agreed {
        self.wait(self.coll.others()).await.map(|()| self.segment.all_done.set(self.number - 1))
    }

    /// Fills `to`, which other cores will read, from `data`.
    #[inline(always)]
    pub fn pack(&self, data: &Buffer, offset: usize, to: Span<'_>) {
        self.segment.copy_policy.borrow_mut().pack_into(data, offset, to);
    }

    /// As [`Self::pack`], with all of `from`.
    #[inline(always)]
    pub fn copy(&self, from: Span<'_>, to: Span<'_>) {
        // SAFETY: the buffer ends here, before the span does.
        self.pack(&unsafe { Buffer::bytes(from.start(), from.len()) }, 0, to.part(0, from.len()));
    }

    /// Reduces the starts of two or more inputs, in `order`. `result` may be one of them.
    #[inline(always)]
    pub fn reduce<'s>(
        &'s self,
        order: Order,
        kernel: Plain,
        input: impl Fn(usize) -> Span<'s>,
        result: Span<'s>,
    ) {
        if order.temporaries() == 0 {
            return kernel.combine(input(0), input(1), result);
        }
        let temporaries = self.segment.temporaries.span();
        for (offset, len) in super::pieces(result.len(), PARTIAL_BYTES) {
            order.reduce(
                |index| input(index).part(offset, len),
                |temporary| temporaries.part(temporary * PARTIAL_BYTES, len),
                |left, right, result| kernel.combine(left, right, result),
                result.part(offset, len),
            );
        }
    }
}

impl Drop for Step<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.segment.progress(self.coll.rank()).finish(self.number);
        self.wake_sleepers();
    }
}
