//! The tap: counts calls and bytes, and follows what each thread is doing.
//!
//! A thread's time is cut into *activities*: computing, or a part of a call in which it awaits one thing. The present
//! one is in the thread's row, and the sampler is offered each as it ends.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::layout::*;
use super::polling::{POLLING_NANOSECONDS, PollingLoop};
use super::sampler::{Sampler, Schedule};
use super::spool::{Spool, Word, add};
use super::tracer::Tracer;
use crate::coll::Channel;
use crate::diag::source;
use crate::p2p::Context;
use crate::sys::call::Name;
use crate::sys::tap::{ANY, Awaited, Lock, Message, Outflow, Tap};
use crate::sys::threads;

const RECENT_SITES: usize = 64;

/// Rows that find no room share one, for which this text stands.
const OTHER_SITES: &str = "others ";

pub struct Recorder {
    spool: &'static Spool,
    header: Header<'static, Word>,
    sampler: Sampler,
    tracer: Tracer,
    is_stopped: bool,
    /// The thread that has last made a call, and the others by address.
    thread: Thread,
    other_threads: FxHashMap<usize, Thread>,
    /// The threads that are in a call.
    inside: u32,
    polling_counts: u64,
    /// Rows, by the call's place and the address of its name.
    sites: FxHashMap<(u64, usize), u32>,
    /// The sites that were last used, by a few bits of their place.
    recent_sites: [((u64, usize), u32, Site<'static, Word>); RECENT_SITES],
    other_sites: u32,
    /// Rows by rank, or 0.
    peers: Vec<u32>,
    groups: FxHashMap<Vec<u64>, u32>,
    /// Stands in where a row has found no room.
    spare_row: (u32, &'static [Word]),
    sizes: &'static [Word],
    requests: Vec<Started>,
}

struct Thread {
    address: usize,
    activity: Sample<'static, Word>,
    schedule: Schedule,
    site: Site<'static, Word>,
    /// The calls under way. Only the outermost is counted.
    depth: u32,
    entered: u64,
    /// The activity has said what it awaits, so that another wait begins a new one.
    has_awaited: bool,
    /// A completion has confirmed what it awaited.
    is_settled: bool,
    /// The call before this one was a poll in vain, and nothing has happened since.
    repeats_poll: bool,
    polling: PollingLoop,
}

#[derive(Clone, Copy, Default)]
struct Started {
    site: u32,
    /// A collective's, or 0.
    group: u32,
    source: u32,
    sequence: u64,
}

fn packed(text: &str) -> Vec<u64> {
    let word =
        |bytes: &[u8]| u64::from_le_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
    text.as_bytes().chunks(8).map(word).collect()
}

impl Thread {
    fn new(row: &'static [Word], number: usize, site: &'static [Word], sampler: &mut Sampler) -> Self {
        let activity = Sample::at(row).expect("the row is long enough");
        activity.thread().set(number as u64);
        activity.start().set(sampler.counter.read());
        Self {
            address: threads::own_address(),
            activity,
            schedule: sampler.schedule(),
            site: Site::at(site).expect("the row is long enough"),
            depth: 0,
            entered: 0,
            has_awaited: false,
            is_settled: false,
            repeats_poll: false,
            polling: PollingLoop::default(),
        }
    }

    fn is_in(&self, state: State) -> bool {
        self.activity.state().get() == state as u64
    }

    fn set(&self, state: State, peer: u32) {
        self.activity.state().set(state as u64);
        self.activity.peer().set(peer.into());
    }
}

impl Recorder {
    pub fn new(spool: &'static Spool, offset: u64) -> Self {
        let row =
            |kind, zeros, tail: &[u64]| spool.add_row(kind, zeros, tail).expect("an empty spool has room");
        let sizes = row(RowKind::Sizes, Traffic::ALL.len() * SIZE_CLASSES, &[]).1;
        let (other_sites, site) = row(RowKind::Site, Site::WORDS, &packed(OTHER_SITES));
        let spare_row = row(RowKind::Spare, Sample::WORDS, &[]);
        let (header, mut sampler) = (spool.header(), Sampler::new(spool, offset));
        Self {
            spool,
            header,
            tracer: Tracer::new(spool),
            is_stopped: false,
            thread: Thread::new(row(RowKind::Thread, Sample::WORDS, &[]).1, 0, site, &mut sampler),
            other_threads: FxHashMap::default(),
            inside: 0,
            polling_counts: sampler.counts_in(POLLING_NANOSECONDS),
            sampler,
            sites: FxHashMap::default(),
            recent_sites: [((0, 0), other_sites, Site::at(site).expect("the row is long enough")); _],
            other_sites,
            peers: vec![0; header.size().get() as usize],
            groups: FxHashMap::default(),
            spare_row,
            sizes,
            requests: Vec::new(),
        }
    }

    /// Ends the present call, and the record.
    pub fn stop(&mut self) {
        if self.is_in_call() {
            self.thread.depth = 1;
            self.leave();
        }
        self.is_stopped = true;
        self.sampler.note_process_cpu();
        self.header.stop_time().set(self.sampler.calibrate());
    }

    /// Makes `self.thread` the calling one if that is known, and says whether it is.
    #[inline(always)]
    fn find_thread(&mut self) -> bool {
        #[cold]
        fn switch(recorder: &mut Recorder) -> bool {
            let found = recorder.other_threads.remove(&threads::own_address());
            found.map(|thread| recorder.switch_to(thread)).is_some()
        }
        self.thread.address == threads::own_address() || switch(self)
    }

    fn switch_to(&mut self, thread: Thread) {
        let last = std::mem::replace(&mut self.thread, thread);
        self.other_threads.insert(last.address, last);
    }

    #[inline(always)]
    fn is_in_call(&mut self) -> bool {
        !self.is_stopped && self.find_thread() && self.thread.depth > 0
    }

    #[cold]
    fn add_thread(&mut self) {
        let row = self.spool.add_row(RowKind::Thread, Sample::WORDS, &[]).unwrap_or(self.spare_row).1;
        let site = self.spool.row(self.other_sites);
        let thread = Thread::new(row, self.other_threads.len() + 1, site, &mut self.sampler);
        self.switch_to(thread);
    }

    #[cold]
    fn find_site(&mut self, name: Name, key @ (site, _): (u64, usize)) -> u32 {
        *self.sites.entry(key).or_insert_with(|| {
            let text = format!("{name} {}", source::Site::from_bits(site).place().encode());
            self.spool
                .add_row(RowKind::Site, Site::WORDS, &packed(&text))
                .map_or(self.other_sites, |row| row.0)
        })
    }

    /// Another job's processes have no row.
    #[inline(always)]
    fn peer(&mut self, rank: u32) -> Peer<'static, Word> {
        #[cold]
        fn add_peer(spool: &Spool, rank: u32) -> Option<u32> {
            let (name, row) = spool.add_row(RowKind::Peer, Peer::WORDS, &[])?;
            Peer::at(row)?.rank().set(rank.into());
            Some(name)
        }
        let row = self.peers.get_mut(rank as usize).map_or(self.spare_row.0, |row| {
            if *row == 0 {
                *row = add_peer(self.spool, rank).unwrap_or(self.spare_row.0);
            }
            *row
        });
        Peer::at(self.spool.row(row)).expect("the row is long enough")
    }

    #[inline(always)]
    fn site(&self, row: u32) -> Site<'static, Word> {
        Site::at(self.spool.row(row)).expect("the row is long enough")
    }

    fn group_row(&self, row: u32) -> Group<'static, Word> {
        Group::at(self.spool.row(row)).expect("the row is long enough")
    }

    /// Ends the present activity at `now`, and returns its length.
    #[inline(always)]
    fn end_activity(&mut self, now: u64) -> u64 {
        let Thread { activity, schedule, .. } = &mut self.thread;
        if now >= schedule.next_count {
            self.sampler.take(schedule, *activity, now);
        }
        now.saturating_sub(activity.start().replace(now))
    }

    /// Begins another activity within the call.
    fn split(&mut self) {
        let length = self.end_activity(self.sampler.counter.read());
        add(self.thread.site.counts(), length);
    }

    #[inline(always)]
    fn begin_wait(&mut self, state: State, peer: u32) {
        if std::mem::replace(&mut self.thread.has_awaited, true) {
            self.split();
        }
        self.thread.is_settled = false;
        self.thread.set(state, peer);
    }

    #[inline(always)]
    fn count_size(&self, traffic: Traffic, bytes: u64) {
        let class = ((u64::BITS - bytes.leading_zeros()) as usize).min(SIZE_CLASSES - 1);
        add(&self.sizes[traffic as usize * SIZE_CLASSES + class], 1);
        add(self.thread.site.bytes(), bytes);
    }

    #[inline(always)]
    fn trace_message(&mut self, kind: EventKind, message: Message) {
        if self.tracer.is_on {
            self.tracer.message(kind, self.thread.activity.thread().get(), message, self.thread.entered);
        }
    }

    #[inline(always)]
    fn enter(&mut self, name: Name, site: u64) {
        if !self.find_thread() {
            self.add_thread();
        }
        self.thread.depth += 1;
        if self.thread.depth > 1 {
            return;
        }
        self.begin_call();
        let (key, slot) =
            ((site, std::ptr::from_ref(name).addr()), (site ^ site >> 6) as usize % RECENT_SITES);
        if self.recent_sites[slot].0 != key {
            let row = self.find_site(name, key);
            self.recent_sites[slot] = (key, row, self.site(row));
        }
        let row;
        (_, row, self.thread.site) = self.recent_sites[slot];
        add(self.thread.site.calls(), 1);
        self.thread.activity.site().set(row.into());
        self.thread.activity.origin().set(0);
        self.thread.set(State::InCall, ANY);
    }

    /// Ends the time between two calls.
    #[inline(always)]
    fn begin_call(&mut self) {
        let (now, activity) = (self.sampler.counter.read(), self.thread.activity);
        let repeats_poll = activity.flags().get() == POLLING && self.keeps_polling(now);
        if !repeats_poll {
            activity.flags().set(0);
            self.thread.polling.end();
        }
        let gap = self.end_activity(now);
        if repeats_poll {
            add(self.thread.site.counts(), gap);
        }
        if self.inside == 0 {
            self.header.inside_since().set(if repeats_poll { now - gap } else { now });
        }
        self.inside += 1;
        activity.flags().set(0);
        let thread = &mut self.thread;
        (thread.entered, thread.repeats_poll) = (now, repeats_poll);
        (thread.has_awaited, thread.is_settled) = (false, false);
    }

    /// Whether all the time since the last timed poll went on polling. If not, the untimed ones get their usual time.
    fn keeps_polling(&mut self, now: u64) -> bool {
        let Thread { activity, entered, ref mut polling, .. } = self.thread;
        let start = activity.start().get();
        let (gap, untimed) = (now.saturating_sub(start), polling.untimed_counts());
        let keeps = polling.goes_on(gap, now.saturating_sub(entered), self.polling_counts);
        if !keeps && untimed > 0 {
            let length = self.end_activity(start + untimed.min(gap));
            add(self.thread.site.counts(), length);
            add(self.header.inside(), length);
        }
        keeps
    }

    fn repeated(&mut self, polls: u32, is_in_another: bool) {
        let Thread { site, polling, .. } = &mut self.thread;
        polling.untimed = polls;
        add(site.calls(), u64::from(polls) + u64::from(is_in_another));
        add(site.vain_polls(), polls.into());
        if is_in_another {
            self.begin_call();
            (self.thread.depth, self.thread.has_awaited) = (1, true);
            self.thread.activity.state().set(self.thread.polling.state);
        }
    }

    #[inline(always)]
    fn leave(&mut self) {
        self.thread.depth -= 1;
        if self.thread.depth > 0 {
            return;
        }
        let now = self.sampler.counter.read();
        let length = self.end_activity(now);
        let Thread { activity, site, entered, repeats_poll, .. } = self.thread;
        add(site.counts(), length);
        activity.state().set(State::Computing as u64);
        self.inside -= 1;
        if self.inside == 0 {
            add(self.header.inside(), now.saturating_sub(self.header.inside_since().replace(0)));
        }
        if self.tracer.is_on {
            self.tracer.call(activity.thread().get(), activity.site().get(), [entered, now], repeats_poll);
        }
    }
}

/// Acts for a thread that is in a call. A signal handler that has interrupted the recorder goes unrecorded.
#[inline(always)]
fn in_call(recorder: &RefCell<Recorder>, action: impl FnOnce(&mut Recorder)) {
    if let Ok(mut recorder) = recorder.try_borrow_mut()
        && recorder.is_in_call()
    {
        action(&mut recorder);
    }
}

impl Tap for RefCell<Recorder> {
    fn site_finder(&self) -> fn() -> u64 {
        || source::Site::here().to_bits()
    }

    fn enter(&self, name: Name, site: u64) {
        if let Ok(mut recorder) = self.try_borrow_mut()
            && !recorder.is_stopped
        {
            recorder.enter(name, site);
        }
    }

    fn leave(&self) -> u32 {
        let mut permitted = 0;
        in_call(self, |it| {
            it.leave();
            if it.inside == 0 && it.thread.activity.flags().get() == POLLING {
                permitted = it.thread.polling.permitted();
            }
        });
        permitted
    }

    /// The last thread that the recorder has heard of made them, since any other's call comes after this.
    fn repeated(&self, polls: u32, is_in_another: bool) {
        if let Ok(mut recorder) = self.try_borrow_mut()
            && !recorder.is_stopped
        {
            recorder.repeated(polls, is_in_another);
        }
    }

    fn sent(&self, message: Message) {
        // The library's own messages are counted as what they serve.
        if !matches!(Channel::of(Context(message.context)), Channel::PointToPoint | Channel::Partitioned) {
            return;
        }
        in_call(self, |it| {
            let peer = it.peer(message.peer);
            add(peer.messages(), 1);
            add(peer.message_bytes(), message.bytes);
            add(it.thread.site.tiny_sent(), (message.bytes <= TINY).into());
            it.count_size(Traffic::PointToPoint, message.bytes);
            it.trace_message(EventKind::Send, message);
        });
    }

    fn awaits(&self, request: Option<usize>, awaited: Option<Awaited>) {
        in_call(self, |it| {
            let started = request.and_then(|slot| it.requests.get(slot).copied()).unwrap_or_default();
            let activity = it.thread.activity;
            match awaited {
                // A collective may send messages of its own.
                Some(_) if request.is_none() && it.thread.is_in(State::InCollective) => return,
                Some(Awaited::Sender(peer)) => it.begin_wait(State::AwaitingSender, peer),
                Some(Awaited::Receiver(peer)) => it.begin_wait(State::AwaitingReceiver, peer),
                Some(Awaited::Data) => it.begin_wait(State::Moving, ANY),
                Some(Awaited::Lock(lock)) => {
                    it.begin_wait(State::AwaitingLock, lock.target);
                    activity.wanted_lock().set(LockName::of(lock).0);
                }
                None if started.group != 0 => {
                    it.begin_wait(State::InCollective, started.source);
                    activity.group().set(started.group.into());
                    activity.sequence().set(started.sequence);
                }
                None => it.begin_wait(State::InCall, ANY),
            }
            activity.origin().set(started.site.into());
        });
    }

    fn matched(&self, sender: u32) {
        in_call(self, |it| {
            let peer = it.thread.activity.peer();
            if it.thread.is_in(State::AwaitingSender) && [ANY, sender].contains(&(peer.get() as u32)) {
                peer.set(sender.into());
                it.split();
                it.thread.set(State::Moving, sender);
            }
        });
    }

    fn started(&self, request: usize) {
        in_call(self, |it| {
            if it.requests.len() <= request {
                it.requests.resize(request + 1, Started::default());
            }
            let activity = it.thread.activity;
            it.requests[request] = Started {
                site: activity.site().get() as u32,
                group: if it.thread.is_in(State::InCollective) { activity.group().get() as u32 } else { 0 },
                source: activity.peer().get() as u32,
                sequence: activity.sequence().get(),
            };
            it.thread.set(State::InCall, ANY);
        });
    }

    fn completed(&self, request: Option<usize>, received: Option<Message>) {
        in_call(self, |it| {
            let origin = request.and_then(|slot| it.requests.get(slot)).map_or(0, |started| started.site);
            // Only now is it known which of several requests, or which sender, the call has waited for.
            if !std::mem::replace(&mut it.thread.is_settled, true) {
                it.thread.activity.origin().set(origin.into());
                if let Some(message) = received.filter(|_| !it.thread.is_in(State::Moving)) {
                    it.thread.set(State::AwaitingSender, message.peer);
                }
            }
            let Some(message) = received else { return };
            let site = if origin == 0 { it.thread.site } else { it.site(origin) };
            add(site.bytes(), message.bytes);
            add(site.tiny_received(), (message.bytes <= TINY).into());
            it.trace_message(EventKind::Receive, message);
        });
    }

    fn probed(&self, sender: u32) {
        in_call(self, |it| it.thread.set(State::AwaitingSender, sender));
    }

    fn polled_in_vain(&self) {
        in_call(self, |it| {
            it.thread.activity.flags().set(POLLING);
            it.thread.polling.state = it.thread.activity.state().get();
            add(it.thread.site.vain_polls(), 1);
        });
    }

    fn queued(&self, len: usize, sender: u32) {
        in_call(self, |it| {
            if len as u64 > it.header.longest_queue().get() {
                it.header.longest_queue().set(len as u64);
                it.header.queue_site().set(it.thread.activity.site().get());
                it.header.queue_sender().set(sender.into());
            }
        });
    }

    fn group(&self, members: &mut dyn Iterator<Item = u32>) -> u32 {
        let mut runs = Vec::<[u64; 3]>::new();
        for member in members.map(u64::from) {
            match runs.last_mut() {
                Some([first, stride, len @ 1]) => (*stride, *len) = (member.wrapping_sub(*first), 2),
                Some([first, stride, len]) if first.wrapping_add(stride.wrapping_mul(*len)) == member => {
                    *len += 1
                }
                _ => runs.push([member, 0, 1]),
            }
        }
        let Recorder { groups, spool, spare_row, .. } = &mut *self.borrow_mut();
        let add = |runs: &Vec<u64>| spool.add_row(RowKind::Group, Group::WORDS, runs).unwrap_or(*spare_row).0;
        *groups.entry(runs.into_flattened()).or_insert_with_key(add)
    }

    fn collective(&self, group: u32, source: u32) {
        in_call(self, |it| {
            it.begin_wait(State::InCollective, source);
            let sequence = it.group_row(group).sequence();
            add(sequence, 1);
            it.thread.activity.group().set(group.into());
            it.thread.activity.sequence().set(sequence.get());
        });
    }

    fn outflow(&self, outflow: Outflow<'_>) {
        in_call(self, |it| {
            let bytes = match outflow {
                Outflow::Each { group, bytes } => {
                    add(it.group_row(group).bytes_to_each(), bytes);
                    bytes
                }
                Outflow::Blocks(blocks) => blocks
                    .inspect(|&(peer, bytes)| add(it.peer(peer).collective_bytes(), bytes))
                    .map(|it| it.1)
                    .sum(),
                Outflow::Inward { bytes } => bytes,
            };
            it.count_size(Traffic::Collective, bytes);
        });
    }

    fn holds(&self, lock: Option<Lock>) {
        in_call(self, |it| {
            // The wait that has just ended must not seem to hold the lock.
            if lock.is_some() && it.thread.is_in(State::AwaitingLock) {
                it.begin_wait(State::InCall, ANY);
            }
            it.thread.activity.held_lock().set(lock.map_or(0, |lock| LockName::of(lock).0));
        });
    }

    fn accessed(&self, target: u32, bytes: u64, is_get: bool) {
        in_call(self, |it| {
            let peer = it.peer(target);
            add(if is_get { peer.got_bytes() } else { peer.put_bytes() }, bytes);
            add(it.thread.site.tiny_sent(), (bytes <= TINY).into());
            it.count_size(Traffic::OneSided, bytes);
        });
    }

    fn accessed_file(&self, bytes: u64, is_write: bool) {
        in_call(self, |it| {
            add(if is_write { it.header.file_bytes_written() } else { it.header.file_bytes_read() }, bytes);
            it.count_size(Traffic::File, bytes);
        });
    }

    fn phase(&self, level: i32) {
        if let Ok(mut it) = self.try_borrow_mut()
            && it.tracer.is_on
            && !it.is_stopped
        {
            let now = it.sampler.counter.read();
            it.tracer.phase(level, now);
        }
    }
}
