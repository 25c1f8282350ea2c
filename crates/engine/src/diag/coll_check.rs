//! `FASTBOX_CHECK`: before a collective moves data, its ranks compare their calls.
//!
//! Every rank tells every other what it called, and how much it has for it. Then all learn the outcome, so
//! that all fail or none does.

use super::packed_name;
use crate::coll::{Arguments, Boxed, CollOp, Kind, Root};
use crate::op::Builtin;
use crate::sys::call;
use crate::{Class, Error, Result, ensure};

/// Stands for an argument that the call lacks, or that does not matter at this rank.
const NONE: u64 = u64::MAX;
const ROOT_HERE: u64 = NONE - 1;
const ROOT_ELSEWHERE: u64 = NONE - 2;
const USER_OP: u64 = NONE - 1;

const MISMATCHES: [(Class, &str); 4] = [
    (Class::NotSame, "which collective to call"),
    (Class::Root, "the root"),
    (Class::Op, "the operation"),
    (Class::Count, "the amount of data"),
];

/// One rank's call, as it travels to one peer.
struct Call {
    kind: u64,
    root: u64,
    op: u64,
    bytes: u64,
    name: String,
}

impl Call {
    fn encode(&self) -> Vec<u64> {
        [&[self.kind, self.root, self.op, self.bytes][..], &packed_name::pack(&self.name)].concat()
    }

    fn decode(words: &[u64]) -> Self {
        let name = packed_name::unpack(&words[4..]);
        Self { kind: words[0], root: words[1], op: words[2], bytes: words[3], name }
    }

    fn root_in_words(&self) -> String {
        match self.root {
            ROOT_HERE => "MPI_ROOT".into(),
            ROOT_ELSEWHERE => "MPI_PROC_NULL".into(),
            rank => rank.to_string(),
        }
    }

    fn op_in_words(&self) -> &'static str {
        Builtin::ALL.into_iter().find(|&op| op as u64 == self.op).map_or("user-defined", Builtin::name)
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
        let (here, there) = (self.root_in_words(), theirs.root_in_words());
        ensure!(same_root, Root, "root is {here} here, but {there} at {who}");
        let agree = |ours, theirs| idle || ours == theirs || ours == NONE || theirs == NONE;
        let (here, there) = (self.op_in_words(), theirs.op_in_words());
        ensure!(agree(self.op, theirs.op), Op, "op is {here} here, but {there} at {who}");
        let (here, there) = (self.bytes, theirs.bytes);
        ensure!(
            agree(here, there),
            Count,
            "the count and datatype here make {here} bytes, but those at {who} make {there}"
        );
        Ok(())
    }
}

pub fn check_collective<'a>(
    coll: &'a CollOp,
    kind: Kind,
    arguments: &'a dyn Fn(usize) -> Arguments,
) -> Boxed<'a, Result> {
    Box::pin(async move {
        let (coll, name) = (coll.of_kind(Kind::Check), *call::current());
        let name = if name.starts_with("MPI_Start") { format!("a persistent {kind:?}") } else { name.into() };
        let call_for = |Arguments { root, op, .. }, bytes: Option<u64>| Call {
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
        let ours = (0..coll.size()).map(arguments).map(|ours| call_for(ours, ours.sent).encode());
        let theirs = coll.alltoall_lists(ours.collect()).await;
        let found = theirs.iter().enumerate().try_for_each(|(peer, theirs)| {
            let ours = arguments(peer);
            call_for(ours, ours.expected).compare(&Call::decode(theirs), peer, coll.is_inter())
        });

        let mismatch = |error: &Error| MISMATCHES.iter().position(|(class, _)| *class == error.class());
        let mut first = found.as_ref().err().and_then(mismatch).map_or(NONE, |index| index as u64);
        // Between two groups, it takes a second round to hear of one's own.
        for _ in 0..=u8::from(coll.is_inter()) {
            first = coll.allgather_words([first]).await.iter().fold(first, |all, &[one]| all.min(one));
        }
        match MISMATCHES.get(first.min(MISMATCHES.len() as u64) as usize) {
            Some(&(class, topic)) => {
                found.and(Err(Error::new(class, format_args!("other ranks disagree on {topic}"))))
            }
            None => Ok(()),
        }
    })
}
