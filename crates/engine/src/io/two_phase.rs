//! Two-phase I/O: ranks trade data so that a few of them read or write long runs.
//!
//! ```text
//!   in each round, for each window:   client                      aggregator
//!       write                         pattern, then data  ---->   merges them, writes what is covered
//!       read                          pattern             ---->   reads the window
//!                                                         <----   data, cut at the end of the file
//! ```
//!
//! A rank holds one round of its own data, and an aggregator one window.
//! After an error a rank carries on with the messages, so that nobody hangs.

use std::io;
use std::ops::Range;

use super::pattern::{self, Blocks, Coverage};
use super::plan::{Plan, Window};
use super::sieve::{Piece, Sieve};
use super::view::View;
use crate::coll::CollOp;
use crate::datatype::{Buffer, Scratch};
use crate::progress::Request;
use crate::sys::disk::Disk;
use crate::sys::lock;

pub(super) struct Exchange<'a> {
    pub plan: &'a Plan,
    /// Carries what clients send.
    pub coll: &'a CollOp,
    /// Carries what aggregators send.
    pub replies: &'a CollOp,
    pub disk: &'a Disk,
    pub sieves: bool,
    pub view: &'a View,
    /// This rank's part of the view's stream, which ascends through the file, and the data for it.
    pub range: Range<u64>,
    pub data: &'a Buffer,
}

/// What this rank has in one window.
struct Share {
    aggregator: usize,
    pattern: Scratch,
    /// Where its bytes are in the buffer's stream.
    part: Range<usize>,
    /// Holds them on their way, if the buffer is scattered.
    stage: Option<Scratch>,
}

/// The bytes of a window's image that a pattern describes.
fn pick(image: &Scratch, pattern: &[Blocks]) -> Buffer {
    let datatype = pattern::datatype(pattern);
    let (first, len) = datatype.span(1);
    assert!(first as usize + len <= image.all().len(), "a pattern lies within its window");
    // SAFETY: just checked, and the buffer keeps the image.
    unsafe { Buffer::new(image.start(), 1, &datatype) }.keeping(Some(image.clone()))
}

impl Exchange<'_> {
    pub async fn write(&self) -> io::Result<()> {
        let mut outcome = Ok(());
        for round in self.plan.rounds() {
            let shares = self.shares(&round);
            let mut requests = Vec::new();
            for share in &shares {
                requests.extend(self.announce(share));
                if let Some(stage) = &share.stage {
                    self.data.pack_into(share.part.start, stage.span());
                }
                requests.push(self.coll.send(&self.payload(share), share.aggregator));
            }
            let gathered = match self.own_window(&round) {
                Some(window) => Some((window, self.gather(window).await)),
                None => None,
            };
            // Other aggregators should not have to wait for this rank's data while it writes.
            self.coll.finish(requests).await;
            if let Some((window, (image, coverage))) = gathered {
                outcome = outcome.and_then(|()| self.store(window, &image, &coverage));
            }
            // Without this, ranks that do not write would run ahead and fill the aggregators' memory.
            self.coll.barrier().await;
        }
        outcome
    }

    /// Returns the bytes that this rank got before the end of the file.
    pub async fn read(&self) -> io::Result<usize> {
        let (mut outcome, mut total) = (Ok(()), 0);
        for round in self.plan.rounds() {
            let shares = self.shares(&round);
            let receive = |share| self.replies.start_receive(&self.payload(share), share.aggregator);
            let receives: Vec<_> = shares.iter().map(receive).collect();
            let announcements: Vec<_> = shares.iter().flat_map(|share| self.announce(share)).collect();
            if let Some(window) = self.own_window(&round) {
                outcome = outcome.and(self.serve(window).await);
            }
            for (share, receive) in shares.iter().zip(receives) {
                let len = receive.await.bytes as usize;
                if let Some(stage) = &share.stage {
                    self.data.unpack_from(share.part.start, stage.span().cut_to(len));
                }
                total += if total == share.part.start { len } else { 0 };
            }
            self.coll.finish(announcements).await;
        }
        outcome.map(|()| total)
    }

    fn own_window<'w>(&self, round: &'w [Window]) -> Option<&'w Window> {
        round.iter().find(|window| window.aggregator == self.coll.rank())
    }

    fn shares(&self, round: &[Window]) -> Vec<Share> {
        let share = |&Window { aggregator, ref extent }: &Window| {
            let start = self.view.first_from(extent.start, self.range.clone());
            let end = self.view.first_from(extent.end, start..self.range.end);
            let pattern = pattern::encode(&pattern::describe(self.view.series(start..end), extent.start));
            let part = (start - self.range.start) as usize..(end - self.range.start) as usize;
            let stage = self.data.contiguous().is_none().then(|| Scratch::new(part.len()));
            Share { aggregator, pattern, part, stage }
        };
        round.iter().filter(|window| self.plan.involves(self.coll.rank(), window)).map(share).collect()
    }

    /// Sends the pattern's length, and then the pattern.
    fn announce(&self, share: &Share) -> [Request; 2] {
        let len = Scratch::of_words(&[share.pattern.span().len() as u64]);
        [&len, &share.pattern].map(|part| self.coll.send(&part.all(), share.aggregator))
    }

    fn payload(&self, share: &Share) -> Buffer {
        share.stage.as_ref().map_or_else(|| self.data.part(share.part.start, share.part.len()), Scratch::all)
    }

    async fn receive_pattern(&self, client: usize) -> Vec<Blocks> {
        let len = Scratch::of_words(&[0]);
        self.coll.receive(&len.all(), client).await;
        let pattern = Scratch::new(len.span().read::<u64>(0) as usize);
        self.coll.receive(&pattern.all(), client).await;
        pattern::decode(&pattern)
    }

    async fn gather(&self, window: &Window) -> (Scratch, Coverage) {
        let len = (window.extent.end - window.extent.start) as usize;
        let (image, mut coverage) = (Scratch::new(len), Coverage::new(len));
        for client in self.plan.clients(window) {
            let pattern = self.receive_pattern(client).await;
            self.coll.receive(&pick(&image, &pattern), client).await;
            pattern::expand(&pattern).for_each(|range| coverage.add(range));
        }
        (image, coverage)
    }

    fn store(&self, window: &Window, image: &Scratch, coverage: &Coverage) -> io::Result<()> {
        let piece = |range: Range<usize>| Piece {
            offset: window.extent.start + range.start as u64,
            position: range.start,
            len: range.len(),
        };
        let sieve = Sieve { disk: self.disk, data: &image.all(), batches: self.sieves, locked: false };
        lock::unlocked(|| sieve.write(coverage.ranges().map(piece)))
    }

    async fn serve(&self, window: &Window) -> io::Result<()> {
        let len = (window.extent.end - window.extent.start) as usize;
        let image = Scratch::new(len);
        let read = lock::unlocked(|| {
            let _lock = self.disk.lock_if_needed(window.extent.clone(), false);
            self.disk.read(window.extent.start, image.span())
        });
        let available = *read.as_ref().unwrap_or(&0);
        for client in self.plan.clients(window) {
            let pattern = self.receive_pattern(client).await;
            let before_end = |range: Range<usize>| range.end.min(available).saturating_sub(range.start);
            let total = if available == len { len } else { pattern::expand(&pattern).map(before_end).sum() };
            self.replies.send(&pick(&image, &pattern).cut_to(total), client).await;
        }
        read.map(drop)
    }
}
