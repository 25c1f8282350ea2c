//! A port's side on the network.
use std::time::Instant;

use super::{Port, PortName};
use crate::comm::Bridge;
use crate::progress::Engine;
use crate::{Result, error};

pub(super) fn listen(_: &'static Engine, _: &PortName) -> Result<Vec<u8>> {
    Err(error!(UnsupportedOperation, "a port cannot listen on the network"))
}
pub(super) fn stop_listening(_: &'static Engine, _: &PortName) {}
pub(super) fn next_knock(_: &Port) -> Option<Vec<u8>> {
    None
}
pub(super) fn admit(_: &Port, _: &[u8]) -> Option<Box<dyn Bridge>> {
    None
}
pub(super) fn dial(_: &'static Engine, _: &PortName, _: Option<Instant>) -> Result<Box<dyn Bridge>> {
    Err(error!(UnsupportedOperation, "a port cannot be reached over the network"))
}
