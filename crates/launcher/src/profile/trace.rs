//! What `--trace` writes: a timeline in the Trace Event format. A rank is a process, and a message is a flow.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::io::{self, Write};

use fastbox_engine::diag::profile::layout::{Event, EventKind, KIND_BITS};
use serde_json::json;

use super::run::{Rank, Run};
use super::units;

/// The track of a rank's phases. Its threads' tracks follow.
const PHASES: u64 = 0;

/// Kept free for the end of the file, and by each rank for the mark at which its part ends.
const FOOTER_BYTES: u64 = 256;
const MARK_BYTES: u64 = 128;

/// The sender, the receiver, and the number that both have given a message.
type MessageName = (u64, u64, u64);

/// Nanoseconds, shown as microseconds.
struct Time(u64);

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

struct Writer<'a> {
    origin: u64,
    /// Each site's name and arguments, as JSON.
    sites: Vec<String>,
    /// The messages of which both ends were recorded.
    flows: HashMap<MessageName, usize>,
    out: &'a mut dyn Write,
    written: u64,
}

fn message_name(rank: &Rank, event: Event<'_>) -> Option<(EventKind, MessageName)> {
    let (own, peer) = (rank.rank as u64, *event.subject());
    match EventKind::of(*event.kind())? {
        EventKind::Send => Some((EventKind::Send, (own, peer, *event.first()))),
        EventKind::Receive => Some((EventKind::Receive, (peer, own, *event.first()))),
        _ => None,
    }
}

fn flows(run: &Run) -> HashMap<MessageName, usize> {
    let names = |wanted| {
        let ends = run
            .ranks
            .iter()
            .flat_map(|rank| rank.events.iter().filter_map(move |event| message_name(rank, Event(event))));
        ends.filter(move |&(kind, _)| kind == wanted).map(|(_, name)| name)
    };
    let sent = std::collections::HashSet::<_>::from_iter(names(EventKind::Send));
    names(EventKind::Receive).filter(|name| sent.contains(name)).zip(1..).collect()
}

/// Returns a warning if `limit`, in bytes, has cut the timeline short.
pub fn write(run: &Run, limit: u64, out: &mut dyn Write) -> io::Result<Option<String>> {
    let site = |site: &super::run::CallSite| {
        format!("\"name\":{},\"args\":{{\"at\":{}", json!(site.call), json!(site.source.to_string()))
    };
    let sites = run.sites.iter().map(site).collect();
    let mut writer = Writer { origin: run.start(), sites, flows: flows(run), out, written: 0 };
    writer.out.write_all(b"{\"traceEvents\":[")?;
    let mut cuts = BTreeMap::new();
    for (position, rank) in run.ranks.iter().enumerate() {
        // What the ranks before have left over is shared among the rest.
        let room = limit.saturating_sub(FOOTER_BYTES + writer.written) / (run.ranks.len() - position) as u64;
        cuts.extend(writer.rank(rank, writer.written + room)?.map(|time| (rank.rank, time)));
    }
    let facts = json!({"complete": run.is_complete, "limit": limit, "limit_reached": !cuts.is_empty()});
    writeln!(writer.out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{facts}}}")?;
    Ok(cuts.values().min().map(|&first| {
        format!(
            "the trace has reached its limit of {} and is cut short for {}, first after {:.6} s; raise FASTBOX_TRACE_LIMIT, or \
             pause the trace with MPI_Pcontrol(0)",
            units::bytes(limit),
            units::ranks(&Vec::from_iter(cuts.keys().copied())),
            units::seconds(first as f64),
        )
    }))
}

impl Writer<'_> {
    /// Writes events, each after a comma and a new line, and says whether they have fitted below `bound`.
    fn put(&mut self, events: &str, bound: u64) -> io::Result<bool> {
        let events = if self.written == 0 { events.trim_start_matches(',') } else { events };
        let fits = self.written + events.len() as u64 <= bound;
        if fits {
            self.out.write_all(events.as_bytes())?;
            self.written += events.len() as u64;
        }
        Ok(fits)
    }

    /// Returns the time at which the rank's part was cut short.
    fn rank(&mut self, rank: &Rank, bound: u64) -> io::Result<Option<u64>> {
        let origin = self.origin;
        let time = |count: u64| rank.time_of(count).min(rank.end) - origin;
        let full = Some(*rank.header().trace_full_count()).filter(|&count| count != 0).map(time);
        let cut = self.events(rank, &time, full, bound.saturating_sub(MARK_BYTES))?.or(full);
        if let Some(cut) = cut {
            let (pid, ts) = (rank.rank, Time(cut));
            let mark = format!(
                ",\n{{\"ph\":\"i\",\"s\":\"p\",\"name\":\"trace limit reached\",\"pid\":{pid},\"tid\":{},\"ts\":{ts}}}",
                tid(rank, PHASES)
            );
            self.put(&mark, bound)?;
        }
        Ok(cut)
    }

    fn events(
        &mut self,
        rank: &Rank,
        time: &dyn Fn(u64) -> u64,
        full: Option<u64>,
        bound: u64,
    ) -> io::Result<Option<u64>> {
        use fmt::Write;
        let (pid, end) = (rank.rank, full.unwrap_or(rank.end - self.origin));
        if !self.put(&(names(rank) + &phases(rank, time, end)), bound)? {
            return Ok(Some(0));
        }
        // By thread: the messages of the call to come, and the end of the last.
        let (mut threads, mut text) = (BTreeMap::<u64, (Vec<Event<'_>>, u64)>::new(), String::new());
        let mut is_paused = false;
        for event in rank.events.iter().map(Event) {
            let thread = event.kind() >> KIND_BITS;
            let (messages, free) = threads.entry(thread).or_default();
            match EventKind::of(*event.kind()) {
                Some(EventKind::Send | EventKind::Receive) => messages.push(event),
                Some(EventKind::Phase) => is_paused = *event.subject() == 0,
                // A call that has not returned is known without having been traced.
                Some(EventKind::Call) if *event.second() == u64::MAX && (is_paused || full.is_some()) => {}
                Some(EventKind::Call) => {
                    let Some(&site) = rank.sites.get(event.subject()) else { continue };
                    // An arrow belongs to the slice around its end, so slices must not touch or be empty.
                    let start = time(*event.first()).max(*free);
                    let (stop, track) = (
                        time(*event.second()).max(start + 2),
                        format!("\"pid\":{pid},\"tid\":{}", tid(rank, thread + 1)),
                    );
                    *free = stop + 1;
                    text.clear();
                    _ = write!(
                        text,
                        ",\n{{\"ph\":\"X\",{track},\"ts\":{},\"dur\":{},{}",
                        Time(start),
                        Time(stop - start),
                        self.sites[site]
                    );
                    if !messages.is_empty() {
                        _ = write!(text, ",\"bytes\":{}", messages.iter().map(|it| it.second()).sum::<u64>());
                    }
                    text += "}}";
                    for (kind, name) in messages.drain(..).filter_map(|message| message_name(rank, message)) {
                        let Some(id) = self.flows.get(&name) else { continue };
                        let (phase, ts) = if kind == EventKind::Send {
                            ("\"s\"", start)
                        } else {
                            ("\"f\",\"bp\":\"e\"", stop - 1)
                        };
                        _ = write!(
                            text,
                            ",\n{{\"ph\":{phase},{track},\"ts\":{},\"id\":{id},\"cat\":\"mpi\",\"name\":\"message\"}}",
                            Time(ts)
                        );
                    }
                    if !self.put(&text, bound)? {
                        return Ok(Some(start));
                    }
                }
                None => {}
            }
        }
        Ok(None)
    }
}

/// Viewers take a thread's number to be unique in the whole trace, and 0 to be the idle task.
fn tid(rank: &Rank, track: u64) -> u64 {
    (track + 1) * rank.header().size() + rank.rank as u64
}

fn names(rank: &Rank) -> String {
    let pid = rank.rank;
    let name = |what: &str, tid: u64, args| {
        format!(",\n{}", json!({"ph": "M", "pid": pid, "tid": tid, "name": what, "args": args}))
    };
    let track = |event: Event<'_>| {
        if EventKind::of(*event.kind()) == Some(EventKind::Phase) {
            PHASES
        } else {
            (event.kind() >> KIND_BITS) + 1
        }
    };
    let tracks = BTreeSet::from_iter(rank.events.iter().map(Event).map(track).chain([1]));
    let title =
        |track: u64| if track == PHASES { "phases".to_owned() } else { format!("thread {}", track - 1) };
    let threads =
        tracks.into_iter().map(|track| name("thread_name", tid(rank, track), json!({"name": title(track)})));
    name("process_name", tid(rank, 1), json!({"name": format!("rank {pid}")}))
        + &name("process_sort_index", tid(rank, 1), json!({"sort_index": pid}))
        + &String::from_iter(threads)
}

/// Each phase lasts until the next, or until `end`.
fn phases(rank: &Rank, time: &dyn Fn(u64) -> u64, end: u64) -> String {
    let is_phase = |event: &Event<'_>| EventKind::of(*event.kind()) == Some(EventKind::Phase);
    let marks =
        rank.events.iter().map(Event).filter(is_phase).map(|it| (*it.subject() as i64, time(*it.first())));
    let stops = marks.clone().skip(1).map(|mark| mark.1).chain([end]);
    let phase = |((level, start), stop): ((i64, u64), u64)| {
        let name = if level == 0 { "paused".to_owned() } else { format!("phase {level}") };
        let (pid, tid, ts, dur) =
            (rank.rank, tid(rank, PHASES), Time(start), Time(stop.saturating_sub(start)));
        format!(
            ",\n{{\"ph\":\"X\",\"pid\":{pid},\"tid\":{tid},\"ts\":{ts},\"dur\":{dur},\"name\":\"{name}\"}}"
        )
    };
    marks.zip(stops).map(phase).collect()
}
