//! In a window that spans hosts, the ranks of one host reach each other's memory as in a window of their own.
//!
//! Their epochs still go by messages. A rank with such neighbors keeps every atomic update under its request slot's
//! latch, those from other hosts too.
#![forbid(unsafe_code)]

use super::control::Controls;
use super::{Flavor, RmaService, Window};
use crate::Result;
use crate::comm::Comm;
use crate::sys::remote::{self, Direction};

/// The other ranks of `comm` that share this rank's heap.
pub(super) fn neighbors(service: &RmaService, comm: &Comm) -> Vec<usize> {
    let host = service.engine.host;
    let ranks = host.processes.iter().filter_map(|&process| comm.peers.rank_of(process));
    ranks.filter(|&rank| rank != comm.rank() && !service.only_messages).collect()
}

impl Window {
    /// Collective. `allocated` is where this rank's part lies in the host's heap, if the window has put it there.
    pub(super) fn meet_neighbors(&mut self, neighbors: &[usize], allocated: Option<u64>) -> Result {
        let (service, host, own) = (self.service, self.engine().host, self.peers[self.rank()].part);
        host.expose_memory();
        let opened = (!neighbors.is_empty()).then(|| service.open_slot()).transpose();
        self.has_neighbors = matches!(opened, Ok(Some(_)));
        let slot_offset = if self.has_neighbors { service.slots().own_offset() } else { 0 };
        let in_heap = allocated.or_else(|| host.user_heap.locate_range(own.base, own.size)).unwrap_or(0);
        let told = self.comm.gather([slot_offset, self.controls.own_offset(), in_heap]);
        let slot = self.comm.agree(opened)?;

        let mut can_copy = true;
        for &rank in neighbors {
            let [slot_offset, control, in_heap] = told[rank];
            let (process, part) = (self.process(rank), self.peers[rank].part);
            service.slots().learn(process, slot_offset);
            if self.flavor == Flavor::Dynamic {
                // Without its table of attached memory, messages have to do.
                let Ok(control) = host.segment.heap.map(control, Controls::bytes_each(self.size())) else {
                    continue;
                };
                self.controls.add_neighbor(rank, control);
            }
            let shift = match part.size {
                _ if self.flavor == Flavor::Dynamic => None,
                0 => Some(0),
                size => self.shift_to_view(part.base, size, in_heap),
            };
            (self.peers[rank].is_neighbor, self.peers[rank].shift) = (true, shift);
            can_copy &= shift.is_some() || service.slots().can_copy_with(process);
        }
        let copies = neighbors.iter().any(|&rank| self.peers[rank].shift.is_none());
        if self.comm.any(copies && !(can_copy && remote::try_out(Direction::Write).is_ok())) {
            self.comm.agree(slot.map_or(Ok(()), |slot| service.start_helper(slot)))?;
        }
        Ok(())
    }
}
