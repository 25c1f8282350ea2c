//! Where calls on a long array of requests begin their search.
//!
//! A program may make as many calls as the array has requests. Were each to start from the first, that would
//! take quadratic time. So a call leaves a bookmark, and the next searches outward from there. A bookmark is
//! only a hint: the array may have changed in any way.
#![forbid(unsafe_code)]

use std::cell::Cell;

use crate::c::prelude::*;

/// Shorter arrays are searched from the start, so that the lowest index wins, as in other MPIs.
pub const LONG: usize = 256;

/// How many arrays a thread can work on in turn.
const ARRAYS: usize = 4;

thread_local! {
    /// Arrays and positions in them, the latest first.
    static BOOKMARKS: Cell<[Option<(Address, usize)>; ARRAYS]> = const { Cell::new([None; ARRAYS]) };
}

/// Removes the array's bookmark, and returns it.
#[inline]
pub fn take_bookmark(requests: &Slice<RequestObject>) -> Option<usize> {
    if requests.len() < LONG {
        return None;
    }
    let mut marks = BOOKMARKS.get();
    let (_, position) =
        marks.iter_mut().find_map(|mark| mark.take_if(|mark| mark.0 == requests.address()))?;
    BOOKMARKS.set(marks);
    Some(position.min(requests.len() - 1))
}

#[inline]
pub fn leave_bookmark(requests: &Slice<RequestObject>, position: usize) {
    if requests.len() >= LONG {
        let mut marks = BOOKMARKS.get();
        let vacant = marks.iter().position(Option::is_none).unwrap_or(ARRAYS - 1);
        marks[..=vacant].rotate_right(1);
        marks[0] = Some((requests.address(), position));
        BOOKMARKS.set(marks);
    }
}

/// Every index below `len`, the nearest to `start` first.
#[inline]
pub fn outward(start: usize, len: usize) -> impl Iterator<Item = usize> {
    let both_ways = start.min(len - start);
    let near = (0..2 * both_ways).map(move |n| if n % 2 == 0 { start + n / 2 } else { start - 1 - n / 2 });
    near.chain(start + both_ways..len).chain((0..start - both_ways).rev())
}

#[test]
fn a_search_passes_each_index_once_and_the_near_ones_first() {
    for len in 0..10 {
        for start in 0..=len {
            let mut order = Vec::from_iter(outward(start, len));
            assert!(order.is_sorted_by_key(|index| index.abs_diff(start)));
            order.sort_unstable();
            assert!(order.into_iter().eq(0..len));
        }
    }
}
