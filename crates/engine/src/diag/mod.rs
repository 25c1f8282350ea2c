//! Diagnosis: hang reports, deadlock detection, checks and statistics.
//!
//! It lies above the layers that it observes, which keep only these hooks. None costs anything while it is off.
//!
//! | Hook | Runs | Leads to |
//! |---|---|---|
//! | [`crate::sys::tap::Tap`] | around every MPI call, and where one sends, waits or completes | `profile` |
//! | [`crate::progress::WaitHook`] | in a wait that lasts, or is asked about | `hang`, `deadlock` |
//! | [`crate::coll::Checker`] | before every collective | `coll_check` |
//! | [`crate::sys::call::begin_checking`] | around calls that communicate, in the C layer | `check` |
#![forbid(unsafe_code)]

pub mod check;
mod cluster;
mod coll_check;
mod connected;
pub mod crash;
mod deadlock;
pub mod exception;
mod grouping;
mod hang;
pub mod hang_report;
mod packed_name;
pub mod profile;
pub mod source;
pub mod variables;
mod waves;

pub(crate) use coll_check::check_collective;
pub use grouping::{number, ranges};
pub use hang::{HangMonitor, Program, Wait};
pub use source::caller;

pub use crate::transport::describe_choice as describe_network;
