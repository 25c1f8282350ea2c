//! Finds the code that has called this library, with no help from the entry points.
//!
//! An unwinder takes microseconds. But a function's frame nearly always has the same size at a given call, so on x86-64
//! the sizes that one unwind has shown are kept, and later walks only hop from one return address to the next.

use std::ops::ControlFlow::{Break, Continue};

use once_cell::race::OnceBox;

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

/// The innermost frame outside the library, or 0. `passed` sees the frames up to it and that one, with their verdicts.
fn by_unwinding(is_inside: impl Fn(usize) -> bool, mut passed: impl FnMut(Frame, bool)) -> usize {
    let mut has_entered = false;
    let visit = |frame: Frame| {
        let is_inside = is_inside(frame.code);
        // A sanitizer's wrapper of the unwinder may come first.
        has_entered |= is_inside;
        if has_entered {
            passed(frame, is_inside);
        }
        if has_entered && !is_inside { Break(frame.code) } else { Continue(()) }
    };
    unwind(visit).unwrap_or(0)
}

/// An address in the program's call instruction, or 0 if there is none.
#[inline]
pub fn find() -> usize {
    #[cfg(target_arch = "x86_64")]
    return hopping::find();
    #[cfg(not(target_arch = "x86_64"))]
    by_unwinding(is_in_library, |_, _| ())
}

#[cfg(target_arch = "x86_64")]
mod hopping {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::{Frame, by_unwinding, is_in_library};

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
        unsafe fn walk(&self, mut slot: *const usize, is_inside: impl Fn(usize) -> bool) -> usize {
            loop {
                // SAFETY: the caller's promise at first. Each later slot is one frame further up the same stack.
                let address = unsafe { slot.read_volatile() };
                match self.get(address) {
                    Some(OUTSIDE) => return address.saturating_sub(1),
                    Some(VARIES) | None => return self.learn(is_inside),
                    Some(words) => slot = slot.wrapping_add(words.into()),
                }
            }
        }

        #[cold]
        #[inline(never)]
        fn learn(&self, is_inside: impl Fn(usize) -> bool) -> usize {
            let mut callee = None::<Frame>;
            by_unwinding(is_inside, |frame, is_inside| {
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
    pub extern "C" fn find() -> usize {
        unsafe extern "C" fn walk(slot: *const usize) -> usize {
            // SAFETY: `find` has jumped here, so the slot holds this function's return address.
            unsafe { SIZES.walk(slot, is_in_library) }
        }
        std::arch::naked_asm!("mov rdi, rsp", "jmp {}", sym walk)
    }
}
