//! Walks any range of a packed stream as runs of adjacent bytes.

use super::layout::{Layout, Node};
use std::ops::Range;

/// Adjacent bytes, at an offset from the start of the buffer or of the file view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub offset: i64,
    pub len: u64,
}

impl Run {
    pub fn end(self) -> i64 {
        self.offset.wrapping_add(self.len as i64)
    }
}

/// The longest runs that make up a range of the stream, in stream order. Starting anywhere is
/// cheap, so to resume later, keep only a position.
#[derive(Clone)]
pub struct Runs<'a> {
    root: &'a Layout,
    unvisited: Range<u64>,
    /// The innermost loop, its origin and its next index. Leaving it means seeking from the root.
    innermost: Option<(&'a Node, i64, u64)>,
    ahead: Option<Run>,
}

impl<'a> Runs<'a> {
    pub(super) fn new(root: &'a Layout, range: Range<u64>) -> Self {
        Self { root, unvisited: range.start..range.end.min(root.size), innermost: None, ahead: None }
    }

    fn seek(&mut self) -> Run {
        let (mut layout, mut origin, mut position) = (self.root, self.root.offset, self.unvisited.start);
        while let Some(node) = layout.node.as_deref() {
            let (index, within) = node.find(position);
            let (shift, child) = node.child(index).expect("the position is inside the layout");
            self.innermost = Some((node, origin, index + 1));
            (layout, origin, position) =
                (child, origin.wrapping_add(shift).wrapping_add(child.offset), within);
        }
        Run { offset: origin.wrapping_add(position as i64), len: layout.size - position }
    }

    #[inline]
    fn step(&mut self) -> Option<Run> {
        let (node, origin, index) = self.innermost.as_mut()?;
        let (shift, child) = node.child(*index).filter(|(_, child)| child.is_run())?;
        *index += 1;
        Some(Run { offset: origin.wrapping_add(shift).wrapping_add(child.offset), len: child.size })
    }

    #[inline]
    fn next_block(&mut self) -> Option<Run> {
        if self.unvisited.is_empty() {
            return None;
        }
        let mut run = self.step().unwrap_or_else(|| self.seek());
        run.len = run.len.min(self.unvisited.end - self.unvisited.start);
        self.unvisited.start += run.len;
        Some(run)
    }
}

impl Iterator for Runs<'_> {
    type Item = Run;

    #[inline]
    fn next(&mut self) -> Option<Run> {
        let mut run = self.ahead.take().or_else(|| self.next_block())?;
        loop {
            match self.next_block() {
                Some(next) if next.offset == run.end() => run.len += next.len,
                other => {
                    self.ahead = other;
                    return Some(run);
                }
            }
        }
    }
}
