//! Where a datatype's bytes lie, compiled to nested loops.
//!
//! A layout maps each position of the packed stream to an offset in memory or in a file. The
//! constructors merge what they can, so no node has an empty child or only one. Offsets wrap:
//! `Bounds` has already checked that the true ones fit.

use std::rc::Rc;

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub offset: i64,
    /// Packed bytes.
    pub size: u64,
    /// `None` for one run of bytes.
    pub node: Option<Rc<Node>>,
}

#[derive(Debug)]
pub(super) enum Node {
    /// The same child at regular distances.
    Strided { count: u64, stride: i64, child: Layout },
    /// The same child at listed offsets.
    Indexed { offsets: Box<[i64]>, child: Layout },
    /// Different children, each with the position in the stream where it starts.
    Sequence { parts: Box<[(u64, Layout)]> },
}

impl Layout {
    pub fn run(offset: i64, size: u64) -> Self {
        Self { offset, size, node: None }
    }

    fn of(size: u64, node: Node) -> Self {
        Self { offset: 0, size, node: Some(Rc::new(node)) }
    }

    pub fn is_run(&self) -> bool {
        self.node.is_none()
    }

    pub fn shifted(&self, by: i64) -> Self {
        Self { offset: self.offset.wrapping_add(by), ..self.clone() }
    }

    /// `count` copies, `stride` bytes apart. The total size must fit.
    pub fn repeated(&self, count: u64, stride: i64) -> Self {
        let size = self.size * count;
        match self.node.as_deref() {
            _ if size == 0 => Self::default(),
            _ if count == 1 => self.clone(),
            None if stride == self.size as i64 => Self::run(self.offset, size),
            Some(&Node::Strided { count: inner, stride: step, ref child })
                if step.checked_mul(inner as i64) == Some(stride) =>
            {
                child.shifted(self.offset).repeated(count * inner, step)
            }
            _ => Self::of(size, Node::Strided { count, stride, child: self.clone() }),
        }
    }

    /// The parts one after another in the stream. The total size must fit.
    pub fn sequence(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| part.size > 0);
        // Equal blocks have a faster loop than unequal ones, so merge neighbours only after this test.
        if let Some(layout) = Self::of_equal_parts(&parts) {
            return layout;
        }
        parts.dedup_by(|next, last| {
            let touches =
                last.is_run() && next.is_run() && last.offset.wrapping_add(last.size as i64) == next.offset;
            last.size += if touches { next.size } else { 0 };
            touches
        });
        Self::of_equal_parts(&parts).unwrap_or_else(|| {
            let mut size = 0;
            let parts = parts.into_iter().map(|part| {
                size += part.size;
                (size - part.size, part)
            });
            let parts = parts.collect();
            Self::of(size, Node::Sequence { parts })
        })
    }

    /// One loop over the parts, if they differ only in their offsets and few of them touch.
    fn of_equal_parts(parts: &[Self]) -> Option<Self> {
        /// Merging touching blocks pays once it leaves this many times fewer.
        const WORTH_MERGING: usize = 4;

        let Some(first) = parts.first() else { return Some(Self::default()) };
        let node = |part: &Self| part.node.as_ref().map(Rc::as_ptr);
        if parts.iter().any(|part| part.size != first.size || node(part) != node(first)) {
            return None;
        }
        let steps = parts.windows(2).map(|pair| pair[1].offset.wrapping_sub(pair[0].offset));
        let stride = steps.clone().next().unwrap_or(0);
        if steps.clone().all(|step| step == stride) {
            return Some(first.repeated(parts.len() as u64, stride));
        }
        let runs = 1 + steps.filter(|&step| step != first.size as i64).count();
        if first.is_run() && runs <= parts.len() / WORTH_MERGING {
            return None;
        }
        let offsets = parts.iter().map(|part| part.offset).collect();
        let child = Self { offset: 0, ..first.clone() };
        Some(Self::of(first.size * parts.len() as u64, Node::Indexed { offsets, child }))
    }
}

impl Node {
    /// The number of children.
    #[inline]
    pub fn len(&self) -> u64 {
        match self {
            Self::Strided { count, .. } => *count,
            Self::Indexed { offsets, .. } => offsets.len() as u64,
            Self::Sequence { parts } => parts.len() as u64,
        }
    }

    /// The index of the child that holds this position of the stream, and the position within it.
    #[inline]
    pub fn find(&self, position: u64) -> (u64, u64) {
        match self {
            _ if position == 0 => (0, 0),
            Self::Strided { child, .. } | Self::Indexed { child, .. } => {
                (position / child.size, position % child.size)
            }
            Self::Sequence { parts } => {
                let index = parts.partition_point(|(start, _)| *start <= position) - 1;
                (index as u64, position - parts[index].0)
            }
        }
    }

    /// A child and what to add to its offsets; `None` past the last.
    #[inline]
    pub fn child(&self, index: u64) -> Option<(i64, &Layout)> {
        match self {
            Self::Strided { count, stride, child } => {
                (index < *count).then(|| (stride.wrapping_mul(index as i64), child))
            }
            Self::Indexed { offsets, child } => offsets.get(index as usize).map(|&offset| (offset, child)),
            Self::Sequence { parts } => parts.get(index as usize).map(|(_, part)| (0, part)),
        }
    }
}
