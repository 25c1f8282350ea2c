//! Short puts, or short gets, to one process's private memory, gathered so that they share one request.
//!
//! A request costs a round trip between two cores, which is many times what it takes to move a few bytes.
#![forbid(unsafe_code)]

use super::request::{MOST_DATA, MOST_VECTORS, RmaRequest};
use super::{Access, Action};
use crate::datatype::{Buffer, Scratch};
use crate::group::Process;
use crate::sys::{Address, Span};

/// A longer access takes longer to copy than its round trip.
const LONGEST_ACCESS: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Batch {
    /// The target, and whether these are gets; `None` if the batch is empty.
    key: Option<(Process, bool)>,
    runs: Vec<(Address, usize)>,
    len: usize,
    operands: Option<Scratch>,
    results: Vec<Buffer>,
}

impl Batch {
    /// Whether an empty batch would take the access.
    pub fn suits(access: &Access<'_>) -> bool {
        matches!(access.action, Action::Put | Action::Get)
            && (1..=LONGEST_ACCESS).contains(&access.len)
            && access.target.contiguous().is_some()
    }

    pub fn target(&self) -> Option<Process> {
        self.key.map(|(process, _)| process)
    }

    /// Adds an access that [suits](Self::suits), unless the batch must go first.
    pub fn add(&mut self, access: &Access<'_>, process: Process) -> bool {
        let (len, is_get) = (access.len, access.action.fetches());
        let has_room = self.len + len <= MOST_DATA && self.runs.len() < MOST_VECTORS;
        if !has_room || *self.key.get_or_insert((process, is_get)) != (process, is_get) {
            return false;
        }
        let start = access.target.contiguous().expect("it suits");
        match self.runs.last_mut() {
            Some((last, last_len)) if last.plus(*last_len) == start => *last_len += len,
            _ => self.runs.push((start, len)),
        }
        if is_get {
            self.results.push(access.result.clone().cut_to(len));
        } else {
            let operands = self.operands.get_or_insert_with(|| Scratch::new(MOST_DATA));
            access.operand.pack_into(0, operands.span().part(self.len, len));
        }
        self.len += len;
        true
    }

    pub fn write<'a>(&self, place: Span<'a>) -> RmaRequest<'a> {
        let operands = self.operands.as_ref().filter(|_| self.results.is_empty());
        RmaRequest::write_copies(place, &self.runs, operands.map(|it| it.span().cut_to(self.len)))
    }

    /// Hands out what the request has fetched.
    pub fn deliver(&self, fetched: Span<'_>) {
        self.results.iter().fold(0, |at, result| {
            result.unpack_from(0, fetched.part(at, result.len()));
            at + result.len()
        });
    }

    pub fn clear(&mut self) {
        (self.key, self.len) = (None, 0);
        self.runs.clear();
        self.results.clear();
    }
}
