//! One rank's ends of the two fastboxes between it and a peer.

use super::fastbox::{self, Fastbox};
use super::foreign::Near;
use super::pool::Loans;
use super::reply_buffer::HeldBuffers;
use super::segment::{FastboxControl, RankArea, Segment};
use crate::sys::Span;

type Ends = (Fastbox<'static>, &'static FastboxControl);

pub(super) struct Link {
    pub sender: fastbox::Sender<'static>,
    pub outward: &'static FastboxControl,
    pub slot: &'static RankArea,
    pub loans: Loans,
    pub held: HeldBuffers,
    pub receiver: fastbox::Receiver<'static>,
    pub inward: &'static FastboxControl,
    /// The pools of the peer's job, where its long payloads are.
    pub pools: Span<'static>,
    pub watched: bool,
    /// How many prunings have passed since its last record.
    pub silence: u8,
    /// The record of the peer's overflow that this rank could not read.
    pub unreadable: Option<u32>,
}

impl Link {
    /// # Safety
    /// Both fastboxes are unused, and get no other link at this end.
    unsafe fn new(
        (outbox, outward): Ends,
        (inbox, inward): Ends,
        slot: &'static RankArea,
        pools: Span<'static>,
    ) -> Self {
        // SAFETY: the caller's promise.
        let (sender, receiver) = unsafe { (fastbox::Sender::new(outbox), fastbox::Receiver::new(inbox)) };
        let (loans, held) = Default::default();
        Self {
            sender,
            outward,
            slot,
            loans,
            held,
            receiver,
            inward,
            pools,
            watched: false,
            silence: 0,
            unreadable: None,
        }
    }

    /// # Safety
    /// The pair has no other link at this end.
    pub unsafe fn within_job(segment: &'static Segment, me: usize, peer: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            Self::new(
                segment.fastbox(me, peer),
                segment.fastbox(peer, me),
                segment.rank_area(peer),
                segment.pools(),
            )
        }
    }

    /// Reply buffers stay within their job, which never takes one back.
    ///
    /// # Safety
    /// It is the only link made from `near`, and does not outlast it.
    pub unsafe fn to_other_job(near: &Near) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let near: &'static Near = &*std::ptr::from_ref(near);
            let (connection, (peer, me)) = (&near.connection, near.positions);
            let pools = near.host.segment.pools();
            let link =
                Self::new(connection.fastbox(me, peer), connection.fastbox(peer, me), near.area(), pools);
            Self { held: HeldBuffers::none(), ..link }
        }
    }

    /// Holds the place of a local rank that is not in use.
    pub fn vacant(segment: &'static Segment, me: usize) -> Self {
        // SAFETY: no process has its local rank, so nothing is sent on it. It passes for watched, so that no ring puts
        // it on the watch list, and it is never read.
        Self { watched: true, ..unsafe { Self::within_job(segment, me, me) } }
    }

    pub fn has_overflow(&self) -> bool {
        self.inward.records.overflow.first_number().is_some_and(|first| self.unreadable != Some(first))
    }
}
