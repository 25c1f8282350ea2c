//! Applies an operation to arrays.
//!
//! The main loop takes a block at a time. A block has a fixed size, and all its elements are loaded before
//! any is stored, so it becomes vector instructions with no question of whether the result is an operand.
//! What is left over takes at most one block of each smaller power of two.

use super::member::{ByMember, Lane};
use super::operation::{Operation, Pair};
use std::hint::black_box;
use std::mem::{MaybeUninit, offset_of};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// The bytes of a block: a cache line, and the widest vector.
pub const BLOCK: usize = 64;

/// From this many bytes on, stores are aligned first, so that none straddles two cache lines.
pub const ALIGN_FROM: usize = 512;

type Block<const BYTES: usize> = MaybeUninit<[u8; BYTES]>;

/// A block whose lane `i` is `lane(i)`.
#[inline(always)]
fn block<T, const BYTES: usize>(lane: impl Fn(usize) -> T) -> Block<BYTES> {
    let mut block = Block::uninit();
    let lanes = block.as_mut_ptr().cast::<T>();
    // SAFETY: every lane lies within the block.
    unsafe {
        if const { BYTES < BLOCK && BYTES / size_of::<T>() <= 8 } {
            // Written out, or a long operation would leave a scalar loop.
            macro_rules! unrolled {
                ($($i:literal)*) => {$(
                    if const { $i < BYTES / size_of::<T>() } {
                        lanes.add($i).write_unaligned(lane($i));
                    }
                )*};
            }
            unrolled!(0 1 2 3 4 5 6 7);
        } else {
            for i in 0..BYTES / size_of::<T>() {
                lanes.add(i).write_unaligned(lane(i));
            }
        }
    }
    block
}

/// # Safety
/// `array` holds `lane + 1` values from byte `at` on.
#[inline(always)]
unsafe fn read<T>(array: *const u8, at: usize, lane: usize) -> T {
    // SAFETY: the caller's range.
    unsafe { array.add(at).cast::<T>().add(lane).read_unaligned() }
}

/// The block at an offset, with its lanes exchanged in twos.
///
/// # Safety
/// `array` holds a block from byte `at` on.
#[inline(always)]
unsafe fn swapped<T>(array: *const u8, at: usize) -> Block<BLOCK> {
    // SAFETY: a block has an even number of lanes.
    block(|i| unsafe { read::<T>(array, at, i ^ 1) })
}

/// The arguments of a [`Kernel`](super::Kernel). Every method needs them to meet its contract.
#[derive(Clone, Copy)]
pub struct Arrays {
    pub left: *const u8,
    pub right: *const u8,
    pub result: *mut u8,
    pub count: usize,
}

impl Arrays {
    /// Gives each element a lane.
    #[inline(always)]
    pub unsafe fn by_element<T, O: Operation<T>>(self) {
        // SAFETY: `each_block` asks only for blocks within the arrays.
        unsafe {
            self.each_block::<T, O>(
                #[inline(always)]
                |at| self.compute::<T, O, BLOCK>(at),
            )
        }
    }

    /// Gives each of an element's two members a lane.
    #[inline(always)]
    pub unsafe fn by_member<T, O: ByMember<T>>(self) {
        const { assert!(size_of::<T>() == 2 * size_of::<O::Member>()) };
        // Hidden from the compiler, which would else merge and specialise the lanes of an element again.
        let (left, right, seconds) = black_box((self.left, self.right, O::SECONDS));
        // SAFETY: `each_block` asks only for blocks within the arrays, and they hold whole elements.
        unsafe {
            self.each_block::<T, O>(
                #[inline(always)]
                |at| {
                    let (left, right) = (swapped::<O::Member>(left, at), swapped::<O::Member>(right, at));
                    block(
                        #[inline(always)]
                        |i| {
                            let lane = |own, other: &Block<BLOCK>| Lane {
                                own: read(own, at, i),
                                other: read(other.as_ptr().cast(), 0, i),
                            };
                            O::member(
                                lane(self.left, &left),
                                lane(self.right, &right),
                                seconds[i] != false.into(),
                            )
                        },
                    )
                },
            )
        }
    }

    /// `compute` gives the block of the result at an offset.
    #[inline(always)]
    unsafe fn each_block<T, O: Operation<T>>(self, compute: impl Fn(usize) -> Block<BLOCK>) {
        const { assert!(BLOCK.is_multiple_of(size_of::<T>())) };
        let (mut done, len) = (0, self.count * size_of::<T>());
        // SAFETY: every block ends at or before `len`.
        unsafe {
            if self.count == 1 {
                return self.store(0, O::of(read(self.left, 0, 0), read(self.right, 0, 0)));
            }
            if len >= BLOCK {
                if len >= ALIGN_FROM {
                    let aligned = (BLOCK - self.result.addr() % BLOCK) / size_of::<T>() * size_of::<T>();
                    // These two overlap, so both are computed before either is stored.
                    let (first, second) = (compute(0), compute(aligned));
                    self.store(0, first);
                    self.store(aligned, second);
                    done = aligned + BLOCK;
                }
                while len - done >= BLOCK {
                    self.store(done, compute(done));
                    done += BLOCK;
                    // No instruction. It stops vectorising across blocks, which takes gathers and scatters.
                    compiler_fence(SeqCst);
                }
            }
            self.remainder::<T, O, 32>(&mut done, len);
            self.remainder::<T, O, 16>(&mut done, len);
            self.remainder::<T, O, 8>(&mut done, len);
            self.remainder::<T, O, 4>(&mut done, len);
            self.remainder::<T, O, 2>(&mut done, len);
            self.remainder::<T, O, 1>(&mut done, len);
        }
    }

    /// Does the next `BYTES` bytes, if there are as many before `len`.
    #[inline(always)]
    unsafe fn remainder<T, O: Operation<T>, const BYTES: usize>(self, done: &mut usize, len: usize) {
        if const { BYTES >= size_of::<T>() } && len - *done >= BYTES {
            // SAFETY: the test above.
            unsafe { self.store(*done, self.compute::<T, O, BYTES>(*done)) };
            *done += BYTES;
        }
    }

    #[inline(always)]
    unsafe fn compute<T, O: Operation<T>, const BYTES: usize>(self, at: usize) -> Block<BYTES> {
        // SAFETY: callers pass the offset of a block within the arrays.
        block(
            #[inline(always)]
            |i| unsafe { O::of(read(self.left, at, i), read(self.right, at, i)) },
        )
    }

    #[inline(always)]
    unsafe fn store<V>(self, at: usize, value: V) {
        // SAFETY: callers pass the offset of a block within the arrays.
        unsafe { self.result.add(at).cast::<V>().write_unaligned(value) }
    }
}

/// For pairs with padding, which it neither reads nor writes.
///
/// # Safety
/// That of a [`Kernel`](super::Kernel).
pub unsafe extern "C" fn padded<V, I, O: Operation<Pair<V, I>>>(
    left: *const u8,
    right: *const u8,
    result: *mut u8,
    count: usize,
) {
    for value in (0..count).map(|i| i * size_of::<Pair<V, I>>()) {
        let index = value + offset_of!(Pair<V, I>, 1);
        // SAFETY: all three arrays hold `count` pairs.
        unsafe {
            let read = |array: *const u8| {
                Pair(
                    array.add(value).cast::<V>().read_unaligned(),
                    array.add(index).cast::<I>().read_unaligned(),
                )
            };
            let winner = O::of(read(left), read(right));
            result.add(value).cast::<V>().write_unaligned(winner.0);
            result.add(index).cast::<I>().write_unaligned(winner.1);
        }
    }
}
