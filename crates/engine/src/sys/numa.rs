//! Asks the kernel to put pages on the NUMA node where this thread runs.

use std::ffi::{c_int, c_uint, c_ulong};
use std::ops::Range;
use std::ptr::null_mut;

use super::Span;

/// As many nodes as any kernel supports.
const NODES: usize = 1024;
type NodeMask = [c_ulong; NODES / c_ulong::BITS as usize];

const MPOL_F_MEMS_ALLOWED: c_ulong = 4;

/// The whole pages of `memory` that nobody has touched will come from this node while it has any, whoever touches them.
/// It does nothing where there is one node, where the user has set a policy, or where the kernel refuses.
pub fn prefer_this_node(memory: Span<'_>) {
    let policy = |flags: c_ulong| {
        let (mut mode, mut nodes): (c_int, NodeMask) = Default::default();
        // SAFETY: both places have the size that the kernel is told of.
        let status = unsafe {
            libc::syscall(libc::SYS_get_mempolicy, &raw mut mode, &raw mut nodes, NODES, 0usize, flags)
        };
        (status == 0).then_some((mode, nodes.iter().map(|word| word.count_ones()).sum::<u32>()))
    };
    let has_choice = policy(MPOL_F_MEMS_ALLOWED).is_some_and(|(_, nodes)| nodes > 1);
    if has_choice && policy(0).is_some_and(|(mode, _)| mode == libc::MPOL_DEFAULT) {
        bind_to_this_node(memory);
    }
}

fn bind_to_this_node(memory: Span<'_>) -> bool {
    let (mut node, mut mask): (c_uint, NodeMask) = Default::default();
    // SAFETY: `node` is a valid place for the answer.
    unsafe { libc::syscall(libc::SYS_getcpu, null_mut::<c_uint>(), &raw mut node, 0usize) };
    mask[(node / c_ulong::BITS) as usize] = 1 << (node % c_ulong::BITS);
    let (pages, mode) = (whole_pages(memory), libc::MPOL_PREFERRED as c_ulong);
    // SAFETY: a policy changes no contents. The kernel reads one bit fewer than it is told.
    unsafe {
        libc::syscall(libc::SYS_mbind, pages.start, pages.len(), mode, &raw const mask, NODES + 1, 0usize)
            == 0
    }
}

fn whole_pages(memory: Span<'_>) -> Range<usize> {
    let (start, page) = (memory.start().value(), rustix::param::page_size());
    start.next_multiple_of(page)..(start + memory.len()) / page * page
}

#[test]
fn only_whole_pages_get_the_policy() {
    const MPOL_F_ADDR: c_ulong = 2;
    let page = rustix::param::page_size();
    let mut pages = memmap2::MmapMut::map_anon(3 * page).unwrap();
    let memory = Span::of(&mut pages[..]);
    let is_bound = bind_to_this_node(memory.part(1, 3 * page - 2));
    let modes = [0, 1, 2].map(|index| {
        let (mut mode, at) = (-1, memory.start().value() + index * page);
        // SAFETY: `mode` is a valid place for the answer.
        unsafe { libc::syscall(libc::SYS_get_mempolicy, &raw mut mode, 0usize, 0usize, at, MPOL_F_ADDR) };
        mode
    });
    // A kernel without NUMA, or a filter, refuses both calls.
    assert_eq!(
        modes,
        if is_bound { [libc::MPOL_DEFAULT, libc::MPOL_PREFERRED, libc::MPOL_DEFAULT] } else { [-1; 3] }
    );
}
