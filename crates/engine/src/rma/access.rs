//! One access, and how it runs on memory that this process can address.
#![forbid(unsafe_code)]

use std::cell::Cell;

use super::action::{Action, BLOCK_BYTES, IN_CACHE_BYTES, rest};
use super::locks::Latch;
use crate::datatype::Buffer;
use crate::sys::Staging;

/// A long update lets go of the latch after this much, a microsecond or two, so that short ones get a turn.
pub(super) const TURN_BYTES: usize = 32 * BLOCK_BYTES;

/// A longer copy stays whole. It leaves little in a core's own cache, and `memcpy` may want to store past the cache.
const LONGEST_CUT_COPY: usize = 2 << 20;

/// The buffers hold what the action needs for `len` bytes of the target, and `len` is whole elements.
pub struct Access<'a> {
    pub(super) action: Action,
    pub(super) operand: &'a Buffer,
    pub(super) result: &'a Buffer,
    /// In the address space of whoever carries the access out.
    pub(super) target: &'a Buffer,
    pub(super) len: usize,
}

impl<'a> Access<'a> {
    /// An access to the first `len` bytes of `target`. A buffer that the action does not use may be empty.
    #[inline(always)]
    pub fn new(
        action: Action,
        operand: &'a Buffer,
        result: &'a Buffer,
        target: &'a Buffer,
        len: usize,
    ) -> Self {
        assert!(len <= target.len() && action.operand_len(len) <= operand.len());
        assert!(!action.fetches() || len <= result.len());
        Self { action, operand, result, target, len }
    }

    /// Carries it out on mapped memory. `take` returns the target's latch, once it has locked it.
    ///
    /// Long accesses go forwards and `backwards` in turn. Programs reuse their buffers, and when those outgrow the
    /// cache, the part still in it is the one that the last one ended with.
    #[inline(always)]
    pub(super) fn run<'l>(&self, backwards: &Cell<bool>, take: impl Fn() -> &'l Latch) {
        let is_cut = (TURN_BYTES..=LONGEST_CUT_COPY).contains(&self.len)
            && [self.target, self.operand, self.result].iter().all(|it| it.contiguous().is_some());
        match (self.action, self.target.span(), self.operand.span(), self.result.span()) {
            (Action::Put, ..) if !is_cut => self.target.copy_from(self.operand),
            (Action::Get, ..) if !is_cut => self.result.copy_from(self.target),
            (action, Some(target), Some(operand), Some(result)) => {
                let turns = self.len.div_ceil(TURN_BYTES);
                let backwards = turns > 1 && backwards.replace(!backwards.get());
                for turn in 0..turns {
                    let at = TURN_BYTES * if backwards { turns - 1 - turn } else { turn };
                    let (len, latch) = (TURN_BYTES.min(self.len - at), action.is_atomic().then(&take));
                    action.apply(target.part(at, len), rest(operand, at), rest(result, at));
                    latch.inspect(|latch| latch.unlock());
                }
            }
            _ => self.run_staged(&take),
        }
    }

    /// Packs whichever buffers are scattered, a piece at a time.
    #[inline(never)]
    fn run_staged<'l>(&self, take: &dyn Fn() -> &'l Latch) {
        let room = IN_CACHE_BYTES.min(self.len);
        let mut staging = Staging::new(3 * room);
        let stages = staging.span();
        let buffers = [self.target, self.operand, self.result];
        let [target_is_staged, operand_is_staged, result_is_staged] =
            buffers.map(|it| it.contiguous().is_none());
        for at in (0..self.len).step_by(IN_CACHE_BYTES) {
            let len = IN_CACHE_BYTES.min(self.len - at);
            let writes = self.action.operand_len(len) > 0;
            let [target, operand, result] = std::array::from_fn(|nth| {
                buffers[nth].span().map_or(stages.part(nth * room, len), |span| rest(span, at))
            });
            if operand_is_staged && writes {
                self.operand.pack_into(at, operand);
            }
            let latch = take();
            if target_is_staged {
                self.target.pack_into(at, target);
            }
            self.action.apply(target.part(0, len), operand, result);
            if target_is_staged && writes {
                self.target.unpack_from(at, target);
            }
            latch.unlock();
            if result_is_staged && self.action.fetches() {
                self.result.unpack_from(at, result);
            }
        }
    }
}
