//! Processes that join after start-up: spawning, ports and published names.
//!
//! Each of these only makes a bridge between two leaders. `comm/meeting.rs` then links the groups, and
//! `progress/links.rs` looks after the links.
#![forbid(unsafe_code)]

mod channel;
mod join;
pub mod names;
mod port;
mod port_name;
mod remote;
pub mod request;
mod spawn;

pub use join::join;
pub use port::{Port, accept, connect};
pub use port_name::PortName;
pub use spawn::{Launchers, PARENT_VARIABLE, find_parent};
