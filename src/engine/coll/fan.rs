//! Collectives that fan out from one rank or in to it, and the barrier.

use smallvec::SmallVec;

use super::elements::Scratch;
use super::lane::Lane;
use super::order::doublings;
use crate::datatype::Buffer;
use crate::progress::Flight;

/// Sending a short message costs a quarter of its latency or less, so a wide tree is a quick one.
const SHORT_FAN_OUT: usize = 4;

/// Longer broadcasts flow through a binary tree in segments of this size, so that its levels overlap.
const SEGMENT_BYTES: usize = 256 << 10;

impl Lane {
    /// Dissemination: after the step at distance `d`, a rank has heard from the `2d` ranks before it.
    pub async fn barrier(&self) {
        let (rank, size) = (self.rank(), self.size());
        for distance in doublings(size) {
            let (to, from) = ((rank + distance) % size, (rank + size - distance) % size);
            self.exchange(&Buffer::EMPTY, to, &Buffer::EMPTY, from).await;
        }
    }

    pub async fn bcast(&self, data: &Buffer, root: usize) {
        if data.len() <= SEGMENT_BYTES || self.size() <= 2 {
            let sends = self.relay(data, root, SHORT_FAN_OUT).await;
            return self.finish(sends).await;
        }
        // Segments cut across elements, so scattered data travels packed.
        let packed = data.contiguous().is_none().then(|| match self.rank() == root {
            true => Scratch::holding(data),
            false => Scratch::new(data.len()),
        });
        let whole = packed.as_ref().map_or_else(|| data.clone(), Scratch::all);
        let start = whole.contiguous().expect("packed above");
        let mut previous = SmallVec::new();
        for offset in (0..data.len()).step_by(SEGMENT_BYTES) {
            // SAFETY: a part of `whole`, which outlives these transfers.
            let segment =
                unsafe { Buffer::bytes(start.plus(offset), SEGMENT_BYTES.min(data.len() - offset)) };
            let sends = self.relay(&segment, root, 2).await;
            self.finish(std::mem::replace(&mut previous, sends)).await;
        }
        self.finish(previous).await;
        if packed.is_some() && self.rank() != root {
            data.copy_from(&whole);
        }
    }

    /// Receives from this rank's parent in a tree, and starts the sends to its children.
    async fn relay(&self, data: &Buffer, root: usize, fan_out: usize) -> SmallVec<[Flight; SHORT_FAN_OUT]> {
        let size = self.size();
        let (place, rank_at) = ((self.rank() + size - root) % size, |place| (place + root) % size);
        if place > 0 {
            self.receive(data, rank_at((place - 1) / fan_out)).await;
        }
        let children = place * fan_out + 1..size.min(place * fan_out + fan_out + 1);
        children.map(|child| self.send(data, rank_at(child))).collect()
    }

    pub async fn gather(&self, send: Option<&Buffer>, receive: &[Buffer], root: usize) {
        if self.is_me(root) {
            self.collect(send, receive).await;
        } else {
            self.finish(send.map(|data| self.send(data, root))).await;
        }
    }

    pub async fn scatter(&self, send: &[Buffer], receive: Option<&Buffer>, root: usize) {
        if self.is_me(root) {
            self.distribute(send, receive).await;
        } else {
            self.finish(receive.map(|into| self.start_receive(into, root))).await;
        }
    }

    /// The root's side of a gather.
    pub(super) async fn collect(&self, own: Option<&Buffer>, blocks: &[Buffer]) {
        let receives: Vec<_> = self.others().map(|from| self.start_receive(&blocks[from], from)).collect();
        if let Some(own) = own {
            self.copy(own, &blocks[self.rank()]);
        }
        self.finish(receives).await;
    }

    /// The root's side of a scatter.
    pub(super) async fn distribute(&self, blocks: &[Buffer], own: Option<&Buffer>) {
        let sends: Vec<_> = self.others().map(|to| self.send(&blocks[to], to)).collect();
        if let Some(own) = own {
            self.copy(&blocks[self.rank()], own);
        }
        self.finish(sends).await;
    }

    /// Every other rank, starting with the next, so that ranks do not all turn to the same peer at once.
    pub(super) fn others(&self) -> impl DoubleEndedIterator<Item = usize> {
        let (rank, size) = (self.rank(), self.size());
        (1..=size).map(move |step| (rank + step) % size).filter(|&peer| !self.is_me(peer))
    }
}
