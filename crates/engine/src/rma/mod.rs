//! One-sided communication: windows, their epochs, and the routes to a target's memory.
//!
//! | Window | Route | An access is complete |
//! |---|---|---|
//! | Allocated or shared, on one host | [`access`]: loads and stores in a shared mapping | On return |
//! | The user's memory in the shared heap | The same, in a view of it | On return |
//! | Private memory, on one host | [`intranode`]: a request slot, or system calls | On return, or with its [`batch`] |
//! | Across hosts, to a rank of this host | [`neighbors`]: one of the above | As above |
//! | Across hosts, a contiguous put or get | [`rdma`]: the provider's own | When the provider says so |
//! | Across hosts, any other | [`internode`]: active messages | When answered |
//!
//! Every atomic update of a target's memory happens under that target's one latch, or under its global
//! lock if only messages reach it. None uses the processor's atomics, so size and alignment do not matter.

mod access;
mod action;
mod active_message;
mod active_target;
mod attached;
mod batch;
mod contention;
mod control;
mod create;
mod fairness;
mod internode;
mod intranode;
mod locks;
#[cfg(all(test, loom))]
mod loom_models;
mod neighbors;
mod passive_target;
mod polling;
mod rdma;
mod request;
mod request_slot;
mod service;
mod window;

pub use access::Access;
pub use action::Action;
pub use active_message::{CONTEXT, PendingFetch};
pub use create::{Flavor, Plan};
pub use locks::LockKind;
pub use service::RmaService;
pub use window::{Part, Window};
