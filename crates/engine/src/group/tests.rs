//! Checks groups against plain lists of processes.

use super::*;
use crate::Class;

fn group(members: &[u32]) -> Group {
    members.iter().copied().map(Process).collect()
}

#[test]
fn ranks_and_processes_are_inverse() {
    for members in [&[][..], &[3], &[2, 3, 4], &[1, 4, 7], &[7, 4, 1], &[0, 2, 3], &[5, 0, 9, 2]] {
        let group = group(members);
        assert!(group.iter().map(|process| process.0).eq(members.iter().copied()));
        for process in 0..12 {
            assert_eq!(group.rank_of(Process(process)), members.iter().position(|&member| member == process));
        }
    }
}

#[test]
fn set_operations_keep_the_first_groups_order() {
    let (a, b) = (group(&[4, 1, 2]), group(&[2, 5, 4, 0]));
    assert_eq!(a.union(&b), group(&[4, 1, 2, 5, 0]));
    assert_eq!(a.intersection(&b), group(&[4, 2]));
    assert_eq!(b.difference(&a), group(&[5, 0]));
    assert_eq!(a.compare(&group(&[4, 1, 2])), Similarity::Identical);
    assert_eq!(a.compare(&group(&[1, 2, 4])), Similarity::Similar);
    assert_eq!(a.compare(&group(&[1, 2, 5])), Similarity::Unequal);
}

#[test]
fn ranges_run_both_ways_and_may_overshoot() {
    let world = Group::range(10, 8);
    assert_eq!(world.include_ranges(&[[7, 2, -2], [0, 8, 6]]).unwrap(), group(&[17, 15, 13, 10, 16]));
    assert_eq!(world.exclude_ranges(&[[1, 7, 2]]).unwrap(), group(&[10, 12, 14, 16]));
}

#[test]
fn bad_lists_get_their_error_class() {
    let world = Group::range(0, 4);
    for ranks in [&[4][..], &[-1], &[1, 1]] {
        assert_eq!(world.include(ranks).unwrap_err().class(), Class::Rank);
        assert_eq!(world.exclude(ranks).unwrap_err().class(), Class::Rank);
    }
    for (range, class) in [([0, 3, 0], Class::Arg), ([3, 0, 1], Class::Arg), ([0, i32::MAX, 1], Class::Rank)]
    {
        assert_eq!(world.include_ranges(&[range]).unwrap_err().class(), class);
    }
}
