//! Payloads that stay where they are, in the shared heap. Their readers copy or reduce straight from the program's
//! buffer, and the operation ends only when they are done. Each rank chooses this for itself.
#![forbid(unsafe_code)]

use super::staging::{Published, Readers};
use super::step::IN_HEAP;
use super::{STEP_BYTES, Step};
use crate::datatype::Scratch;
use crate::sys::{Span, settings};

/// For less, waiting until the readers are done costs more than the copy.
const SHORTEST_BYTES: usize = 16 << 10;

impl Step<'_> {
    /// Publishes `data` where it lies, if it can. The cell is free, and `len` is the copy that this would save.
    #[inline(always)]
    pub(super) fn publish_directly(&self, readers: Readers, data: Option<Span<'_>>, len: usize) -> bool {
        #[inline(never)]
        fn publish(step: &Step<'_>, readers: Readers, data: Span<'_>) -> Option<()> {
            let offset =
                step.coll.team.engine.host.user_heap.locate(data).filter(|_| !step.coll.team.spans_jobs)?;
            step.publish(readers, IN_HEAP, |inline| inline.write(0, [offset, data.len() as u64]));
            // Only the last payload is waited for, and the earlier ones may have had readers at other levels.
            let readers =
                if let Readers::Counterparts(_) = readers { Readers::AllCounterparts } else { readers };
            step.segment.in_heap.set(Published { step: step.number, readers });
            Some(())
        }
        len >= SHORTEST_BYTES
            && !self.in_place
            && data.is_some_and(|data| publish(self, readers, data).is_some())
    }

    /// Whether a rank that could leave its readers behind may wait for them, as it would for a message this long.
    #[inline(always)]
    pub(super) fn may_wait_for_readers(&self) -> bool {
        self.bytes as u64 > settings::EAGER_LIMIT.default
    }

    /// Up to `len` bytes of a payload in the heap, which `inline` describes.
    #[inline(never)]
    pub(super) fn payload_in_heap(
        &self,
        rank: usize,
        inline: Span<'_>,
        offset: usize,
        len: usize,
    ) -> Span<'_> {
        let ([start, total], heap) = (inline.read::<[u64; 2]>(0), &self.coll.team.engine.host.user_heap);
        let offset = (offset as u64).min(total);
        let len = len.min((total - offset) as usize);
        heap.view(start + offset, len).unwrap_or_else(|| {
            let copy =
                self.segment.heap_copies[rank].get_or_init(|| Scratch::new(STEP_BYTES)).span().cut_to(len);
            heap.read_into(start + offset, copy).expect("scratch space is writable");
            copy
        })
    }
}
