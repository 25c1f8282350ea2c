//! Finds the code that has called this library, with no help from the entry points.
//!
//! An unwinder takes microseconds. But a function's frame nearly always has the same size at a given call, so on x86-64
//! the sizes that one unwind has shown are kept, and later walks only hop from one return address to the next.

use std::cell::RefCell;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;

use super::backtrace::{Frame, unwind};
use super::loader::Object;

/// The names of other MPIs' language bindings, which may lie between the program and this library.
const BINDINGS: [&str; 5] = ["libmpi_use", "libmpi_cxx", "libmpichfort", "libmpifort", "libmpicxx"];

/// The object that holds this library.
pub fn own_object() -> Option<&'static Object> {
    static OWN: OnceBox<Option<Object>> = OnceBox::new();
    OWN.get_or_init(|| Box::new(Object::at(own_object as fn() -> _ as usize))).as_ref()
}

/// Whether the code belongs to this library or to a language binding.
pub fn is_in_library(code: usize) -> bool {
    let is_binding = |object: Object| {
        let name = object.name.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        BINDINGS.iter().any(|binding| name.starts_with(binding.as_bytes()))
    };
    // Linked statically, the library cannot tell its code from the program's. No place is better than a wrong one.
    own_object().is_some_and(|own| own.name.is_empty() || own.contains(code))
        || Object::at(code).is_some_and(is_binding)
}

/// The program's call. Both are 0 if there is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C)]
struct Call {
    code: usize,
    stack: usize,
}

/// `passed` sees the frames up to the program's and that one, and whether each is inside the library.
fn by_unwinding(mut passed: impl FnMut(Frame, bool)) -> Call {
    let mut has_entered = false;
    let visit = |frame: Frame| {
        let is_inside = is_in_library(frame.code);
        // A sanitizer's wrapper of the unwinder may come first.
        has_entered |= is_inside;
        if has_entered {
            passed(frame, is_inside);
        }
        if has_entered && !is_inside {
            Break(Call { code: frame.code, stack: frame.stack })
        } else {
            Continue(())
        }
    };
    unwind(visit).unwrap_or_default()
}

#[inline]
fn call() -> Call {
    #[cfg(target_arch = "x86_64")]
    return hopping::find();
    #[cfg(not(target_arch = "x86_64"))]
    by_unwinding(|_, _| ())
}

/// An address in the program's call instruction, or 0 if there is none.
#[inline]
pub fn find() -> usize {
    call().code
}

/// The program's stack pointer at its call, or 0 if that is unknown.
#[inline]
pub fn stack_pointer() -> usize {
    call().stack
}

/// Where a call has its return address, and that address.
#[derive(Clone, Copy)]
pub(super) struct ReturnSlot {
    place: usize,
    address: usize,
}

impl ReturnSlot {
    /// On x86, a frame's return address lies just below its stack pointer.
    const IS_ON_STACK: bool = cfg!(any(target_arch = "x86_64", target_arch = "x86"));

    fn of(code: usize, stack: usize) -> Self {
        Self { place: stack.wrapping_sub(size_of::<usize>()), address: code + 1 }
    }

    /// That of the program's call. `None` where the processor keeps it elsewhere, or where one C call stands for many
    /// lines of a script.
    pub fn find() -> Option<Self> {
        let Call { code, stack } = (Self::IS_ON_STACK && !super::python::is_present()).then(call)?;
        (code != 0).then(|| Self::of(code, stack))
    }

    /// # Safety
    /// The slot lies in the frames of this thread's callers.
    #[inline(always)]
    pub unsafe fn is_unchanged(self) -> bool {
        // SAFETY: the caller's promise.
        unsafe { std::ptr::with_exposed_provenance::<usize>(self.place).read_volatile() == self.address }
    }
}

/// The frame that has called the library, and those outside it.
pub fn program_frames() -> Rc<[Frame]> {
    const MOST_KEPT: usize = 4096;
    thread_local!(static KEPT: RefCell<FxHashMap<Call, Rc<[Frame]>>> = RefCell::default());
    // If all return addresses are as they were, so are the frames.
    let is_current = |frame: &Frame| {
        let slot = ReturnSlot::of(frame.code, frame.stack);
        ReturnSlot::IS_ON_STACK && word_on_stack(slot.place) == Some(slot.address)
    };
    let call = call();
    let kept = KEPT.try_with(|kept| kept.borrow().get(&call).cloned()).ok().flatten();
    kept.filter(|frames| frames.iter().all(is_current)).unwrap_or_else(|| {
        let mut frames = Vec::new();
        unwind(|frame| {
            if !frames.is_empty() || (frame.code, frame.stack) == (call.code, call.stack) {
                frames.push(frame);
            }
            Continue::<()>(())
        });
        let frames = Rc::<[Frame]>::from(frames);
        // The thread may be ending.
        _ = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            if kept.len() == MOST_KEPT {
                kept.clear();
            }
            kept.insert(call, frames.clone())
        });
        frames
    })
}

/// The word at `address`, if that lies in the frames of this thread's callers.
pub fn word_on_stack(address: usize) -> Option<usize> {
    let stack = super::threads::own_stack();
    let here = (&raw const stack).addr();
    let is_in_use = stack.contains(&here)
        && (here..stack.end).contains(&address)
        && address.is_multiple_of(size_of::<usize>());
    // SAFETY: the word is aligned, and lies between this frame and the end of the stack.
    is_in_use.then(|| unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_volatile() })
}

#[cfg(target_arch = "x86_64")]
mod hopping {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::{Call, Frame, by_unwinding};

    /// Each entry stands alone: a return address in the upper 48 bits, and then the size in words of the frame that it
    /// returns to, or one of the next two values.
    struct Sizes([AtomicU64; ENTRIES]);
    const OUTSIDE: u16 = 0;
    const VARIES: u16 = u16::MAX;

    const ENTRIES: usize = 8192;
    const PROBES: usize = 8;

    static SIZES: Sizes = Sizes([const { AtomicU64::new(0) }; ENTRIES]);

    impl Sizes {
        #[inline(always)]
        fn places(&self, address: usize) -> impl Iterator<Item = &AtomicU64> {
            let first = address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - ENTRIES.ilog2());
            (first..first + PROBES).map(|index| &self.0[index % ENTRIES])
        }

        #[inline(always)]
        fn get(&self, address: usize) -> Option<u16> {
            let mut entries = self.places(address).map(|place| place.load(Relaxed));
            entries.find(|&entry| entry >> 16 == address as u64).map(|entry| entry as u16)
        }

        fn insert(&self, address: usize, size: u16) {
            if address >> 48 == 0 && self.get(address).is_none() {
                let free = self.places(address).find(|place| place.load(Relaxed) == 0);
                let place = free.or(self.places(address).last()).expect("there is a probe");
                place.store((address as u64) << 16 | u64::from(size), Relaxed);
            }
        }

        /// # Safety
        /// `slot` holds the return address of a function that is running on this thread.
        #[inline(always)]
        unsafe fn walk(&self, mut slot: *const usize) -> Call {
            loop {
                // SAFETY: the caller's promise at first. Each later slot is one frame further up the same stack.
                let address = unsafe { slot.read_volatile() };
                match self.get(address) {
                    Some(OUTSIDE) => {
                        return Call { code: address.saturating_sub(1), stack: slot.wrapping_add(1).addr() };
                    }
                    Some(VARIES) | None => return self.learn(),
                    Some(words) => slot = slot.wrapping_add(words.into()),
                }
            }
        }

        #[cold]
        #[inline(never)]
        fn learn(&self) -> Call {
            let mut callee = None::<Frame>;
            by_unwinding(|frame, is_inside| {
                if let Some(callee) = callee.replace(frame) {
                    // Only a function that keeps a frame pointer can call `alloca` or realign its stack.
                    let may_vary = (callee.stack..frame.stack).contains(&callee.base)
                        && frame.stack - callee.base == 2 * size_of::<usize>();
                    let words = u16::try_from(frame.stack.wrapping_sub(callee.stack) / size_of::<usize>());
                    let size = words.ok().filter(|&words| !may_vary && words != OUTSIDE);
                    self.insert(callee.code + 1, size.unwrap_or(VARIES));
                }
                if !is_inside {
                    self.insert(frame.code + 1, OUTSIDE);
                }
            })
        }
    }

    /// Passes the place of its own return address on.
    #[unsafe(naked)]
    pub(super) extern "C" fn find() -> Call {
        unsafe extern "C" fn walk(slot: *const usize) -> Call {
            // SAFETY: `find` has jumped here, so the slot holds this function's return address.
            unsafe { SIZES.walk(slot) }
        }
        std::arch::naked_asm!("mov rdi, rsp", "jmp {}", sym walk)
    }
}
