//! Puts a thread's wait into the program's own terms, for deadlock reports and `mpiexec`.

use fastbox_engine::coll::{Channel, CollOp, Kind};
use fastbox_engine::comm::context_name;
use fastbox_engine::diag::{Wait, caller, number};
use fastbox_engine::p2p::{Context, Envelope, Pending};
use fastbox_engine::sys::call;

use crate::c::prelude::*;

/// Of each sort of detail, so that a report stays short.
const MOST_SHOWN: usize = 3;

pub(super) fn describe(mpi: &Mpi, Wait { mut awaited, polling, first }: Wait) -> String {
    // First, since it may let other threads in.
    let caller = caller();
    let p2p = mpi.engine().p2p();
    let mut others = Vec::from_iter(p2p.pending().filter(|pending| !awaited.contains(pending)));
    if awaited.is_empty() {
        // The wait is for an operation that the progress loop runs, or for no message at all.
        awaited = others.extract_if(.., |pending| CollOp::kind_of(&pending.envelope).is_some()).collect();
    }
    let transfers =
        |list: &[Pending]| briefly(list.iter().filter_map(|pending| transfer(mpi, pending)), list.len());
    let (verb, mut wants) = (if polling { "polls" } else { "waits" }, transfers(&awaited).join("\nand for "));
    if !wants.is_empty() {
        wants.insert_str(0, " for ");
    }
    let mut lines = vec![format!("{}{caller} {verb}{wants}", call::current())];

    let receives = awaited.iter().filter(|pending| pending.destination.is_none()).take(MOST_SHOWN);
    let patterns = Vec::from_iter(receives.map(|receive| receive.envelope));
    let nearness = |message: &Envelope| patterns.iter().find_map(|pattern| difference(pattern, message));
    let (near, far): (Vec<&Envelope>, Vec<_>) = p2p.unmatched().partition(|it| nearness(it).is_some());
    let misses = near.iter().filter_map(|it| Some(format!("{} ({})", message(mpi, it), nearness(it)?)));
    lines.extend(briefly(misses, near.len()).iter().map(|miss| format!("near miss: {miss}")));
    if first {
        let is_users = |envelope: &Envelope| Channel::of(envelope.context) == Channel::PointToPoint;
        let far = Vec::from_iter(far.into_iter().filter(|it| is_users(it)));
        let unreceived = briefly(far.iter().map(|it| message(mpi, it)), far.len());
        lines.extend(unreceived.iter().map(|message| format!("not received: {message}")));
        others.retain(|pending| is_users(&pending.envelope) && !mpi.engine().has_other_waiters());
        lines.extend(transfers(&others).iter().map(|transfer| format!("also pending: {transfer}")));
    }
    lines.join("\n") + "\n"
}

/// The first few different lines of `count`, and how many follow them.
fn briefly(lines: impl Iterator<Item = String>, count: usize) -> Vec<String> {
    let mut shown = Vec::new();
    for (position, line) in lines.enumerate() {
        if shown.len() == MOST_SHOWN || position == MOST_SHOWN.pow(4) {
            shown.push(format!("{} more", number(count - position)));
            break;
        }
        if !shown.contains(&line) {
            shown.push(line);
        }
    }
    shown
}

/// The one thing that keeps `message` from matching, if there is only one.
fn difference(pattern: &Envelope, message: &Envelope) -> Option<&'static str> {
    if CollOp::kind_of(pattern).and(CollOp::kind_of(message)).is_some() {
        return CollOp::clash(pattern, message)
            .then_some("another collective; mpiexec --check finds these early");
    }
    let near = [
        (Envelope { tag: pattern.tag, ..*message }, "another tag"),
        (Envelope { source: pattern.source, ..*message }, "another source"),
        (Envelope { context: pattern.context, ..*message }, "another communicator"),
    ];
    let is_users = [pattern, message].iter().all(|it| Channel::of(it.context) == Channel::PointToPoint);
    near.iter().find(|(mended, _)| is_users && pattern.accepts(mended)).map(|&(_, difference)| difference)
}

fn transfer(mpi: &Mpi, &Pending { envelope, destination }: &Pending) -> Option<String> {
    let comm = CommOfContext::of(mpi, envelope.context);
    if let Some(kind) = CollOp::kind_of(&envelope) {
        let is_named_by_call =
            !["MPI_Wait", "MPI_Test", "MPI_Request"].iter().any(|it| call::current().starts_with(it));
        let what = match kind {
            _ if is_named_by_call => "other ranks".to_owned(),
            Kind::Setup | Kind::Check | Kind::Finalize => "a nonblocking collective".to_owned(),
            kind => format!("a nonblocking {kind:?}"),
        };
        return Some(if comm.comm.is_some() { format!("{what} on {}", comm.title()) } else { what });
    }
    let label = match Channel::of(envelope.context) {
        Channel::PointToPoint => format!("a message with {} on {}", tag(&envelope), comm.title()),
        Channel::Partitioned => format!("a partitioned message with {} on {}", tag(&envelope), comm.title()),
        _ => return Some("other ranks".to_owned()),
    };
    Some(match destination {
        None => label.replacen(" with ", &format!(" from {} with ", comm.rank(envelope.source)), 1),
        Some(process) => {
            let rank = comm.comm.as_ref().and_then(|object| object.comm.peers.rank_of(process));
            format!("{} to receive {label}", comm.rank(rank.map_or(process.0, |rank| rank as u32)))
        }
    })
}

fn message(mpi: &Mpi, envelope: &Envelope) -> String {
    let comm = CommOfContext::of(mpi, envelope.context);
    let what = match CollOp::kind_of(envelope) {
        Some(Kind::Finalize) => "is in MPI_Finalize".to_owned(),
        Some(Kind::Setup) => "makes a communicator, window or file".to_owned(),
        Some(Kind::Check) => "began a collective".to_owned(),
        Some(kind) => format!("began a {kind:?}"),
        None => format!("sent a message with {}", tag(envelope)),
    };
    format!("{} {what} on {}", comm.rank(envelope.source), comm.title())
}

fn tag(envelope: &Envelope) -> String {
    if envelope.tag == Envelope::ANY { "any tag".into() } else { format!("tag {}", number(envelope.tag)) }
}

/// A message space, and its communicator if the program has a handle to it.
struct CommOfContext {
    context: Context,
    comm: Option<Rc<CommObject>>,
}

impl CommOfContext {
    fn of(mpi: &Mpi, context: Context) -> Self {
        let owns = |object: &Rc<CommObject>| object.comm.team.channel(Channel::of(context)) == context;
        Self { context, comm: mpi.comms.ids().into_iter().filter_map(|id| mpi.comms.get(id)).find(owns) }
    }

    fn title(&self) -> String {
        let id = number(context_name(self.context));
        match &self.comm {
            Some(object) if !object.name.get().is_empty() => object.title().replace(char::is_control, "?"),
            Some(object) => format!("unnamed communicator {id} of size {}", number(object.comm.size())),
            None => format!("freed or internal communicator {id}"),
        }
    }

    fn rank(&self, rank: u32) -> String {
        let numbered = format!("rank {}", number(rank));
        match &self.comm {
            _ if rank == Envelope::ANY => "any rank".into(),
            Some(object)
                if object.handle.id() != abi::MPI_COMM_WORLD
                    && (rank as usize) < object.comm.peers.size() =>
            {
                match object.comm.peers.process(rank as usize) {
                    process if object.comm.engine().host.foreign.covers(process) => {
                        format!("{numbered} (of another job)")
                    }
                    process => format!("{numbered} (world rank {})", number(process.0)),
                }
            }
            _ => numbered,
        }
    }
}
