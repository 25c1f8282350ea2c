//! Thin layers over the kernel, the C library and raw memory. No other folder calls the first two, except through
//! Rust's standard library, or reads `/proc` or `/sys`.
//!
//! Calls go through rustix where it has them, and that through the C library, where sanitizers and profilers see them.

mod address;
pub mod backtrace;
mod biased;
pub mod blocks;
pub mod bulk;
pub mod cache;
pub mod calendar;
pub mod call;
pub mod call_site;
pub mod check_kinds;
pub mod clock;
pub mod cores;
pub mod crash;
pub mod daemon;
pub mod descriptor;
pub mod disk;
pub mod file_system;
pub mod hash;
pub mod install;
pub mod interfaces;
pub mod library;
pub mod loader;
pub mod lock;
pub mod lustre;
pub mod malloc;
pub mod mapping;
pub mod mutex;
pub mod network;
pub mod numa;
pub mod pages;
pub mod poll;
pub mod process;
pub mod procfs;
pub mod python;
pub mod random;
pub mod range_tree;
pub mod remote;
pub mod sanitizer;
pub mod settings;
pub mod signals;
pub mod slab;
mod span;
mod staging;
pub mod stdio;
pub mod streams;
pub mod sync;
pub mod tap;
pub mod terminal;
pub mod threads;
pub mod topology;
mod untimed_polls;
pub mod usage;

pub use address::Address;
pub use span::{Pod, Span};
pub use staging::Staging;

/// The values of `io::Error::raw_os_error` that other folders tell apart.
pub mod errno {
    pub use libc::{
        EACCES, EAGAIN, EBUSY, EDQUOT, EEXIST, EFAULT, EFBIG, EISDIR, ELOOP, EMFILE, ENAMETOOLONG, ENOENT,
        ENOMEM, ENOSPC, ENOTDIR, EPERM, EROFS, ETXTBSY,
    };
}
