//! Whether a layout only moves forwards, as a file view must, found without visiting each run.

use super::Datatype;
use super::layout::{Layout, Node};
use Progression::{Ascending, Backward, Overlapping};

/// How the runs of a stream follow one another in memory, from the most orderly to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progression {
    Ascending,
    /// No run starts before the previous one, but some overlap.
    Overlapping,
    Backward,
}

/// Where a stream's first and last run start, and where the last ends.
#[derive(Clone, Copy)]
struct Outline {
    first: i64,
    last: i64,
    end: i64,
    progression: Progression,
}

impl Outline {
    fn shifted(self, by: i64) -> Self {
        let [first, last, end] = [self.first, self.last, self.end].map(|offset| offset.wrapping_add(by));
        Self { first, last, end, ..self }
    }

    fn then(self, next: Self) -> Self {
        let joint = match next.first {
            start if start >= self.end => Ascending,
            start if start >= self.last => Overlapping,
            _ => Backward,
        };
        Self { first: self.first, progression: joint.max(self.progression).max(next.progression), ..next }
    }
}

impl Datatype {
    /// How the runs of one element follow one another.
    pub fn progression(&self) -> Progression {
        self.map.layout.outline().progression
    }
}

impl Layout {
    fn outline(&self) -> Outline {
        let outline = match self.node.as_deref() {
            None => Some(Outline { first: 0, last: 0, end: self.size as i64, progression: Ascending }),
            Some(&Node::Strided { count, stride, ref child }) => {
                let one = child.outline();
                let Outline { last, end, .. } = one.shifted(stride.wrapping_mul(count as i64 - 1));
                Some(Outline { last, end, ..one.then(one.shifted(stride)) })
            }
            Some(Node::Indexed { offsets, child }) => {
                let one = child.outline();
                offsets.iter().map(|&offset| one.shifted(offset)).reduce(Outline::then)
            }
            Some(Node::Sequence { parts }) => {
                parts.iter().map(|(_, part)| part.outline()).reduce(Outline::then)
            }
        };
        outline.expect("no node is empty").shifted(self.offset)
    }
}
