//! Shows, from `/proc`, that a process's other threads can do nothing until one of the given ones does.
//!
//! Such a thread is parked: it waits, with no time limit, for a thread of the process to end or for a futex
//! that only the process can reach. Whatever cannot be read or understood counts as not parked.

use std::fs;

use libc::{c_int, pid_t};

use super::signals;

/// How the library names its own threads. They act only on behalf of a rank that is awake, or has rung.
const HELPER_PREFIX: &[u8] = b"fastbox-";

pub fn own_id() -> pid_t {
    // SAFETY: the call takes no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as pid_t }
}

/// The addresses of this thread's stack. Empty if the C library does not tell.
pub fn own_stack() -> std::ops::Range<usize> {
    thread_local!(static STACK: std::ops::Range<usize> = ask());
    fn ask() -> std::ops::Range<usize> {
        let _reserved = super::streams::reserve();
        let (mut attributes, mut start, mut bytes) =
            (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
        // SAFETY: the attributes are used only after the first call has initialised them.
        unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
                libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut bytes);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
        }
        // With no limit on its size, the main thread's is said to reach down to the heap, which will grow into that.
        let end = start.addr() + bytes;
        end - bytes.min(1 << 30)..end
    }
    STACK.with(Clone::clone)
}

/// Tells the living threads apart, in one instruction where it can: a thread-local would cost a call.
#[inline(always)]
pub fn own_address() -> usize {
    let address: usize;
    // SAFETY: each reads the thread pointer, which the platform's ABI keeps there. `pthread_self` has no
    // preconditions.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) address, options(nostack, nomem, pure, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) address, options(nostack, nomem, pure, preserves_flags));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        {
            address = libc::pthread_self() as usize;
        }
    }
    address
}

/// Whether there was a moment at which every thread outside `exempt` was parked.
pub fn others_are_parked(exempt: &[pid_t]) -> bool {
    // A thread that is parked at the second look, and was not switched out since the first, never ran.
    look(exempt).is_some_and(|first| Some(first) == look(exempt))
}

/// Each thread with the times that it has been switched out, if all are parked.
fn look(exempt: &[pid_t]) -> Option<Vec<(pid_t, u64)>> {
    let _reserved = super::streams::reserve();
    let ids = fs::read_dir("/proc/self/task").ok()?.map(|task| task.ok()?.file_name().to_str()?.parse().ok());
    let ids: Vec<pid_t> = ids.collect::<Option<_>>()?;
    let read = |id: pid_t, file: &str| fs::read(format!("/proc/self/task/{id}/{file}")).ok();
    let is_helper = |id| read(id, "comm").is_some_and(|name| name.starts_with(HELPER_PREFIX));
    let parked = |&id: &pid_t| {
        let wait = Wait::parse(str::from_utf8(&read(id, "syscall")?).ok()?)?;
        let status = read(id, "status")?;
        let status = String::from_utf8_lossy(&status);
        let field = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
            value.trim().parse::<u64>().ok()
        };
        let is_parked = match wait {
            Wait::Join(awaited) => ids.contains(&awaited),
            Wait::Private => !signals::may_wake_a_thread(exempt.contains(&(std::process::id() as pid_t))),
        };
        let switches = field("voluntary_ctxt_switches")? + field("nonvoluntary_ctxt_switches")?;
        is_parked.then_some((id, switches))
    };
    ids.iter().filter(|&&id| !exempt.contains(&id) && !is_helper(id)).map(parked).collect()
}

/// A futex wait with no time limit.
#[derive(Debug, PartialEq, Eq)]
enum Wait {
    /// As in `pthread_join`: the word holds the awaited thread's id.
    Join(pid_t),
    /// As for a mutex, a condition variable or a barrier.
    Private,
}

impl Wait {
    /// Reads a system call's number and arguments.
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        if words.next()?.parse() != Ok(libc::SYS_futex) {
            return None;
        }
        let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
        let (_word, flags, expected, limit) = (argument()?, argument()? as c_int, argument()?, argument()?);
        let is_private = flags & libc::FUTEX_PRIVATE_FLAG != 0;
        match (flags & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME), limit) {
            (libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET, 0) if is_private => Some(Self::Private),
            // A lock that is shared between processes holds at most 2, which may be an id in a container.
            (libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET, 0) if expected > 2 => {
                Some(Self::Join(expected as pid_t))
            }
            _ => None,
        }
    }
}

#[test]
fn only_endless_futex_waits_park_a_thread() {
    let futex =
        |arguments| Wait::parse(&format!("{} 0x7f00 {arguments} 0x0 0x0 0x7ffc 0x7f12", libc::SYS_futex));
    assert_eq!(futex("0x189 0x0 0x0"), Some(Wait::Private));
    assert_eq!(futex("0x109 0x4d2 0x0"), Some(Wait::Join(1234)));
    assert_eq!(futex("0x189 0x0 0x7ffc"), None);
    assert_eq!(futex("0x0 0x2 0x0"), None);
    assert_eq!(Wait::parse("running"), None);
    assert_eq!(Wait::parse(&format!("{} 0x0 0x80 0x0 0x0", libc::SYS_read)), None);
}
