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

/// `count` equally long runs, `stride` bytes apart.
#[derive(Clone, Copy, Debug)]
pub struct Series {
    pub first: Run,
    pub count: u64,
    pub stride: i64,
}

impl Series {
    pub fn last(self) -> Run {
        let shift = self.stride.wrapping_mul(self.count as i64 - 1);
        Run { offset: self.first.offset.wrapping_add(shift), ..self.first }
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

    /// The same runs, where those of a strided loop come as one series, in constant time.
    pub fn in_series(mut self) -> impl Iterator<Item = Series> + 'a {
        std::iter::from_fn(move || self.next().map(|first| self.series_from(first)))
    }

    /// The loop's last block stays `ahead`, as it may join the run that follows.
    fn series_from(&mut self, first: Run) -> Series {
        let (Some(ahead), Some((Node::Strided { count, stride, child }, _, index))) =
            (&mut self.ahead, &mut self.innermost)
        else {
            return Series { first, count: 1, stride: 0 };
        };
        let (count, stride) = (*count, *stride);
        let in_step =
            [first.len, ahead.len] == [child.size; 2] && first.offset.wrapping_add(stride) == ahead.offset;
        let whole_blocks = (self.unvisited.end - self.unvisited.start) / child.size;
        let skipped = if in_step { whole_blocks.min(count - *index) } else { 0 };
        *index += skipped;
        self.unvisited.start += skipped * child.size;
        ahead.offset = ahead.offset.wrapping_add(stride.wrapping_mul(skipped as i64));
        Series { first, count: 1 + skipped, stride }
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
