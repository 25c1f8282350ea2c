//! The memory that pending operations use: whether two overlap, and whether the program writes or frees it meanwhile.

use std::ops::Range;
use std::rc::Rc;

use once_cell::unsync::OnceCell;
use rustc_hash::FxHashMap;

use super::ranges::Ranges;
use super::{Caller, Checker, Kind};
use crate::datatype::{Buffer, Datatype};
use crate::diag::source::Place;
use crate::p2p::{Envelope, Pending};
use crate::sys::{Address, Span, blocks, call_site, threads};

/// Bounds on the work for one buffer with gaps, and among many pending ones. What lies beyond is not compared.
const MOST_RUNS: usize = 4096;
const MOST_NEIGHBOURS: usize = 32;

/// A buffer argument, or one rank's block of it.
#[derive(Clone)]
pub struct Region {
    /// The parameter's.
    pub name: &'static str,
    pub address: Address,
    pub count: u64,
    pub datatype: Rc<Datatype>,
    pub buffer: Buffer,
    pub is_written: bool,
}

impl Region {
    pub(super) fn bounds(&self) -> Range<u64> {
        let (lowest, len) = self.datatype.span(self.count);
        let start = self.address.offset(lowest).value() as u64;
        start..start.saturating_add(len as u64)
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        let runs = self.buffer.runs(0, self.buffer.len());
        runs.map(|(start, len)| start.value() as u64..(start.value() as u64).saturating_add(len as u64))
    }

    fn sorted_runs(&self) -> Vec<Range<u64>> {
        let mut runs = Vec::from_iter(self.runs().take(MOST_RUNS));
        runs.sort_unstable_by_key(|run| run.start);
        runs
    }

    fn verb(&self) -> &'static str {
        if self.is_written { "writes" } else { "reads" }
    }
}

fn share_a_byte(one: &[Range<u64>], other: &[Range<u64>]) -> bool {
    let (mut one, mut other) = (one.iter().peekable(), other.iter().peekable());
    while let (Some(ours), Some(theirs)) = (one.peek(), other.peek()) {
        match (ours.end <= theirs.start, theirs.end <= ours.start) {
            (true, _) => one.next(),
            (_, true) => other.next(),
            _ => return true,
        };
    }
    false
}

/// Changes with any one word of the data, and almost surely with more.
fn checksum(buffer: &Buffer) -> u64 {
    fn add(lanes: &mut [u64; 4], bytes: Span<'_>) {
        let mix = |lanes: &mut [u64; 4], words: [u64; 4]| {
            for (lane, word) in lanes.iter_mut().zip(words) {
                *lane = (*lane ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
            }
        };
        let (whole, mut last) = (bytes.len() / 32 * 32, [0; 4]);
        (0..whole).step_by(32).for_each(|at| mix(lanes, bytes.read(at)));
        Span::of(&mut last).copy_from(bytes.part(whole, bytes.len() - whole));
        mix(lanes, last);
    }
    let mut lanes = [1, 2, 3, 4];
    match buffer.span() {
        Some(bytes) => add(&mut lanes, bytes),
        None => {
            let mut stage = [0u64; 512];
            for offset in (0..buffer.len()).step_by(size_of_val(&stage)) {
                let piece = Span::of(&mut stage).cut_to(buffer.len() - offset);
                buffer.pack_into(offset, piece);
                add(&mut lanes, piece);
            }
        }
    }
    lanes.into_iter().fold(0, |sum, lane| sum.rotate_left(16) ^ lane)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UseId(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Read,
    Written,
    /// A window, or the buffer of buffered sends, which only must not go away.
    Lent,
}

struct Use {
    region: Region,
    role: Role,
    caller: Caller,
    kind: Kind,
    /// It goes on after its call has returned.
    outlasts: bool,
    checksum: Option<u64>,
    runs: OnceCell<Vec<Range<u64>>>,
}

impl Use {
    fn runs(&self) -> &[Range<u64>] {
        self.runs.get_or_init(|| self.region.sorted_runs())
    }

    fn deed(&self) -> String {
        let verb = if self.role == Role::Lent { "hands over" } else { self.region.verb() };
        format!(
            "{verb} {} bytes of {} at {:#x}",
            self.region.buffer.len(),
            self.region.name,
            self.region.bounds().start
        )
    }

    fn end_in_words(&self) -> &'static str {
        match (self.role, self.kind) {
            (Role::Lent, _) => "the window is freed or the memory detached",
            (_, Kind::OneSided) => "a fence, flush, unlock or MPI_Win_complete has completed the access",
            _ => "a wait or test has completed the operation",
        }
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    next: u64,
    uses: FxHashMap<UseId, Use>,
    by_role: [Ranges<UseId>; 3],
    /// The calls that have freed lent memory.
    freed: FxHashMap<UseId, String>,
}

impl Buffers {
    fn add(&mut self, new: Use) -> UseId {
        self.next += 1;
        self.by_role[new.role as usize].insert(&new.region.bounds(), self.next, UseId(self.next));
        self.uses.insert(UseId(self.next), new);
        UseId(self.next)
    }

    fn remove(&mut self, id: UseId) -> Option<Use> {
        self.freed.remove(&id);
        self.uses
            .remove(&id)
            .inspect(|old| self.by_role[old.role as usize].remove(&old.region.bounds(), id.0))
    }

    fn overlapping(&self, roles: &[Role], bounds: Range<u64>, runs: impl Fn(&Use) -> bool) -> Option<&Use> {
        let near = roles
            .iter()
            .flat_map(|&role| self.by_role[role as usize].meeting(bounds.clone(), MOST_NEIGHBOURS));
        near.map(|id| &self.uses[id]).find(|old| runs(old))
    }
}

impl Checker {
    /// An operation begins to use `region`, which is not empty. One that `outlasts` its call is sealed after it.
    pub fn begin_use(&self, kind: Kind, caller: Caller, region: Region, outlasts: bool) -> UseId {
        self.inspect_memory(caller, &region);
        let role = if region.is_written { Role::Written } else { Role::Read };
        let new = Use { region, role, caller, kind, outlasts, checksum: None, runs: OnceCell::new() };
        let is_scattered = !new.region.datatype.is_contiguous(new.region.count);
        if role == Role::Written && is_scattered && new.runs().windows(2).any(|two| two[0].end > two[1].start)
        {
            self.report(kind, "the datatype of a receive covers some bytes twice")
                .here(caller, new.deed())
                .cure(
                    "correct its strides, displacements or extent; only data that is sent may overlap itself",
                );
        }
        let mut buffers = self.buffers.borrow_mut();
        let rivals = if role == Role::Written { &[Role::Written, Role::Read][..] } else { &[Role::Written] };
        if let Some(old) =
            buffers.overlapping(rivals, new.region.bounds(), |old| share_a_byte(old.runs(), new.runs()))
            && !self.may_ask_for(old, &new)
        {
            let kind = if old.kind == Kind::OneSided { old.kind } else { kind };
            let (mistake, cure) = match old.caller == caller && old.region.name != new.region.name {
                true => (
                    "two buffers of one call overlap",
                    "give each its own memory, or use MPI_IN_PLACE or MPI_Sendrecv_replace".to_owned(),
                ),
                false => (
                    "the buffers of two pending operations overlap, and at least one is written",
                    format!("give each its own memory, or begin the second once {}", old.end_in_words()),
                ),
            };
            self.report(kind, mistake).here(old.caller, old.deed()).here(caller, new.deed()).cure(cure);
        }
        if outlasts {
            blocks::watch(new.region.bounds().start as usize);
        }
        buffers.add(new)
    }

    /// BLACS posts a receive from any source for a result, and then sends its own part from the same buffer. The
    /// standard forbids that, but the answer cannot come before the question has been read.
    fn may_ask_for(&self, answer: &Use, question: &Use) -> bool {
        let is_open = |it: Pending| it.destination.is_none() && it.envelope.source == Envelope::ANY;
        (answer.caller.name, question.caller.name) == ("MPI_Irecv", "MPI_Send")
            && self.engine.p2p().pending().any(is_open)
    }

    /// MPI keeps `region` until further notice, and the program may go on using it.
    pub fn lend(&self, caller: Caller, region: Region) -> UseId {
        self.inspect_memory(caller, &region);
        blocks::watch(region.address.value());
        let (role, kind) = (Role::Lent, Kind::Buffers);
        self.buffers.borrow_mut().add(Use {
            region,
            role,
            caller,
            kind,
            outlasts: true,
            checksum: None,
            runs: OnceCell::new(),
        })
    }

    /// MPI has written all that it will, although the program must still keep off.
    pub fn seal(&self, id: UseId) {
        if let Some(found) = self.buffers.borrow_mut().uses.get_mut(&id) {
            found.checksum = Some(checksum(&found.region.buffer));
        }
    }

    pub fn seal_if_read(&self, id: UseId) {
        if self.buffers.borrow().uses.get(&id).is_some_and(|found| found.role == Role::Read) {
            self.seal(id);
        }
    }

    /// Ends a use, unless it has ended already.
    pub fn end_use(&self, id: UseId, caller: Caller) {
        let Some(old) = self.buffers.borrow_mut().remove(id) else { return };
        let (own_stack, start) = (threads::own_stack(), old.region.bounds().start as usize);
        let has_returned = || {
            let caller_frame = call_site::stack_pointer();
            own_stack.contains(&caller_frame) && start < caller_frame
        };
        if old.outlasts && own_stack.contains(&start) && self.looks_for(Kind::Buffers) && has_returned() {
            self.report(
                Kind::Buffers,
                "a buffer is a local variable of a function that has returned while MPI uses it",
            )
            .here(old.caller, old.deed())
            .here(caller, "ends that use, after the return")
            .cure(format_args!("use memory that lasts until {}", old.end_in_words()));
        }
        if old.checksum.is_some_and(|before| before != checksum(&old.region.buffer)) {
            let what = if old.kind == Kind::OneSided { "an origin buffer" } else { "a send buffer" };
            self.report(old.kind, format_args!("{what} is changed while its operation is pending"))
                .here(old.caller, old.deed())
                .here(caller, "completes the operation, and finds other contents")
                .cure(format_args!("leave the buffer alone until {}", old.end_in_words()));
        }
    }

    /// Ends a use whose real end the program cannot see, or that has not begun after all.
    pub fn forget_use(&self, id: UseId) {
        self.buffers.borrow_mut().remove(id);
    }

    /// The program gives `block` back, by the function `name` at `place`.
    pub fn note_freed(&self, block: Range<usize>, name: &str, place: impl Fn() -> Place) {
        let (mut buffers, block) = (self.buffers.borrow_mut(), block.start as u64..block.end as u64);
        let freer = || format!("{name}{}", place().marker());
        let touches = |old: &Use| share_a_byte(old.runs(), std::slice::from_ref(&block));
        if let Some(old) = buffers.overlapping(&[Role::Written, Role::Read], block.clone(), touches) {
            self.report_freed(old, &freer(), None);
        }
        // Many programs free a window's memory after its last epoch, and the window only then. That does no harm.
        let Buffers { by_role, freed, .. } = &mut *buffers;
        freed.extend(by_role[Role::Lent as usize].meeting(block, MOST_NEIGHBOURS).map(|&id| (id, freer())));
    }

    /// A call needs these uses' memory, which was lent.
    pub fn ensure_not_freed(&self, caller: Caller, is_needed: impl Fn(UseId) -> bool) {
        let buffers = self.buffers.borrow();
        if let Some((id, freer)) = buffers.freed.iter().find(|(id, _)| is_needed(**id)) {
            self.report_freed(&buffers.uses[id], freer, Some(caller));
        }
    }

    fn report_freed(&self, old: &Use, freer: &str, user: Option<Caller>) -> ! {
        let report = self.report(Kind::Buffers, "a buffer is freed while MPI uses it");
        let report = report.here(old.caller, old.deed()).side(self.me(), freer, "frees that memory");
        user.into_iter()
            .fold(report, |report, user| report.here(user, "needs it afterwards"))
            .cure(format_args!("free it only once {}", old.end_in_words()))
    }
}
