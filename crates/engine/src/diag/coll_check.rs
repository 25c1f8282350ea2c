//! `FASTBOX_CHECK`: before a collective moves data, its ranks compare their calls.
//!
//! Every rank tells every other what it called, and how much it has for it. Then all learn the verdict, so
//! that all fail or none does.
#![forbid(unsafe_code)]

use super::{CollOp, Kind, Root};
use crate::op::Builtin;
use crate::sys::call;
use crate::{Class, Error, Result, ensure};

/// Stands for an argument that the call lacks, or that does not matter at this rank.
const NONE: u64 = u64::MAX;
const ROOT_HERE: u64 = NONE - 1;
const ROOT_ELSEWHERE: u64 = NONE - 2;
const USER_OP: u64 = NONE - 1;

const FAULTS: [(Class, &str); 4] = [
    (Class::NotSame, "which collective to call"),
    (Class::Root, "the root"),
    (Class::Op, "the operation"),
    (Class::Count, "the amount of data"),
];

/// A call's arguments as they concern one peer. `None` is an argument that it lacks, or that does not matter here.
#[derive(Clone, Copy, Default)]
pub struct Arguments {
    pub root: Option<Root>,
    /// The inner `None` is a user's operation.
    pub op: Option<Option<Builtin>>,
    /// The bytes that this rank has for the peer, and those that it expects of it.
    pub sent: Option<u64>,
    pub expected: Option<u64>,
}

/// One rank's call, as it travels to one peer.
struct Claim {
    kind: u64,
    root: u64,
    op: u64,
    bytes: u64,
    name: String,
}

impl Claim {
    fn encode(&self) -> Vec<u64> {
        [&[self.kind, self.root, self.op, self.bytes][..], &call::pack(&self.name)].concat()
    }

    fn decode(words: &[u64]) -> Self {
        Self {
            kind: words[0],
            root: words[1],
            op: words[2],
            bytes: words[3],
            name: call::unpack(&words[4..]),
        }
    }

    fn root_in_words(&self) -> String {
        match self.root {
            ROOT_HERE => "MPI_ROOT".into(),
            ROOT_ELSEWHERE => "MPI_PROC_NULL".into(),
            rank => rank.to_string(),
        }
    }

    fn op_in_words(&self) -> &'static str {
        usize::try_from(self.op)
            .ok()
            .and_then(|op| Builtin::ALL.get(op))
            .map_or("user-defined", |op| op.name())
    }

    /// `self.bytes` is what this rank expects, and `theirs.bytes` what `peer` sends.
    fn compare(&self, theirs: &Self, peer: usize, is_inter: bool) -> Result {
        let who = format!("{}rank {peer}", if is_inter { "remote " } else { "" });
        // An idle rank of an intercommunicator's root group does the same in every rooted collective.
        let idle = [self.root, theirs.root].contains(&ROOT_ELSEWHERE);
        let alike = if idle { ![self.root, theirs.root].contains(&NONE) } else { self.kind == theirs.kind };
        ensure!(alike, NotSame, "{who} called {} at this point instead", theirs.name);
        let same_root = match (self.root, theirs.root) {
            (ours, theirs) if !is_inter || ours == NONE => ours == theirs,
            (ROOT_HERE | ROOT_ELSEWHERE, theirs) => theirs < ROOT_ELSEWHERE,
            (root, theirs) => theirs == if root == peer as u64 { ROOT_HERE } else { ROOT_ELSEWHERE },
        };
        ensure!(
            same_root,
            Root,
            "root is {} here, but {} at {who}",
            self.root_in_words(),
            theirs.root_in_words()
        );
        let agree = |ours, theirs| idle || ours == theirs || ours == NONE || theirs == NONE;
        ensure!(
            agree(self.op, theirs.op),
            Op,
            "op is {} here, but {} at {who}",
            self.op_in_words(),
            theirs.op_in_words()
        );
        ensure!(
            agree(self.bytes, theirs.bytes),
            Count,
            "the count and datatype here make {} bytes, but those at {who} make {}",
            self.bytes,
            theirs.bytes
        );
        Ok(())
    }
}

impl CollOp {
    pub(super) async fn check(&self, kind: Kind, arguments: &dyn Fn(usize) -> Arguments) -> Result {
        let (coll, name) = (self.of_kind(Kind::Check), *call::current());
        let name = if name.starts_with("MPI_Start") { format!("a persistent {kind:?}") } else { name.into() };
        let claim = |Arguments { root, op, .. }, bytes: Option<u64>| Claim {
            kind: kind as u64,
            root: root.map_or(NONE, |root| match root {
                Root::Rank(rank) => rank as u64,
                Root::Here => ROOT_HERE,
                Root::Elsewhere => ROOT_ELSEWHERE,
            }),
            op: op.map_or(NONE, |op| op.map_or(USER_OP, |op| op as u64)),
            bytes: bytes.unwrap_or(NONE),
            name: name.clone(),
        };
        let ours = (0..coll.size()).map(arguments).map(|ours| claim(ours, ours.sent).encode());
        let theirs = coll.alltoall_lists(ours.collect()).await;
        let found = theirs.iter().enumerate().try_for_each(|(peer, theirs)| {
            let ours = arguments(peer);
            claim(ours, ours.expected).compare(&Claim::decode(theirs), peer, coll.is_inter())
        });

        let fault = |error: &Error| FAULTS.iter().position(|(class, _)| *class == error.class());
        let mut verdict = found.as_ref().err().and_then(fault).map_or(NONE, |fault| fault as u64);
        // Between two groups, it takes a second round to hear of one's own.
        for _ in 0..=u8::from(coll.is_inter()) {
            verdict = coll.allgather_words([verdict]).await.iter().fold(verdict, |all, &[one]| all.min(one));
        }
        match FAULTS.get(verdict.min(FAULTS.len() as u64) as usize) {
            Some(&(class, topic)) => {
                found.and(Err(Error::new(class, format_args!("other ranks disagree on {topic}"))))
            }
            None => Ok(()),
        }
    }
}
