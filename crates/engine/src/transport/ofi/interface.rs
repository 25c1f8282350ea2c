//! The choice among a provider's interfaces, of which libfabric may well list a container's bridge first.
#![forbid(unsafe_code)]

use std::fmt;
use std::net::IpAddr;

use crate::sys::interfaces::Kind;

/// Bounds what a host with hundreds of containers publishes.
const MOST_PUBLISHED: usize = 16;

#[derive(Clone)]
pub struct Interface {
    pub name: String,
    /// libfabric's name for the fabric, which for IP is the subnet.
    pub network: String,
    pub address: Option<IpAddr>,
    /// libfabric's number for the kind of address.
    pub format: u32,
    pub kind: Kind,
    /// In Mb/s, or zero.
    pub speed: u64,
    pub is_down: bool,
    /// Whether a peer may reach it from an address on another of the hosts' networks.
    pub takes_any_source: bool,
}

impl fmt::Display for Interface {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.name)?;
        self.address.map_or(Ok(()), |address| write!(out, " ({address})"))
    }
}

/// Greater is better, and an earlier field outweighs all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    may_leave_the_host: bool,
    is_no_local_bridge: bool,
    is_shared: bool,
    kind: Kind,
    speed: u64,
    is_not_ipv6: bool,
}

impl Interface {
    fn line(&self) -> String {
        format!("{} {}", self.network, self.address.map(|it| it.to_string()).unwrap_or_default())
    }

    /// `other` is what another host has published.
    fn merit(&self, other: &str) -> Merit {
        let is_local = |address| match address {
            IpAddr::V4(address) => address.is_loopback(),
            IpAddr::V6(address) => address.is_loopback() || address.is_unicast_link_local(),
        };
        // An address that the other host has too cannot lead here from there.
        let is_useless = |address| is_local(address) || other.lines().any(|line| line == self.line());
        let is_on_this_network = |line: &str| line.rsplit_once(' ').is_some_and(|it| it.0 == self.network);
        Merit {
            may_leave_the_host: !self.is_down
                && self.kind != Kind::Loopback
                && !self.address.is_some_and(is_useless),
            is_no_local_bridge: self.kind > Kind::LocalBridge,
            is_shared: other.lines().any(is_on_this_network),
            kind: self.kind,
            speed: self.speed,
            is_not_ipv6: !self.address.is_some_and(|address| address.is_ipv6()),
        }
    }
}

/// What another host needs to know to choose.
pub fn publish(interfaces: &[Interface]) -> String {
    let mut best = Vec::from_iter(interfaces);
    best.sort_by_key(|interface| std::cmp::Reverse(interface.merit("")));
    let mut lines = Vec::new();
    for line in best.into_iter().filter(|interface| interface.kind != Kind::Loopback).map(Interface::line) {
        if lines.len() < MOST_PUBLISHED && !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.join("\n")
}

/// The positions of the best interfaces, over which a host spreads its ranks. Each of them reaches the others' peers.
pub fn best(interfaces: &[Interface], other: &str) -> Vec<usize> {
    let merits = Vec::from_iter(interfaces.iter().map(|interface| interface.merit(other)));
    let mut chosen: Vec<usize> = Vec::new();
    let top = merits.iter().max();
    for (position, interface) in interfaces.iter().enumerate().filter(|it| Some(&merits[it.0]) == top) {
        let goes_with = |&earlier: &usize| {
            let earlier = &interfaces[earlier];
            let are_linked = earlier.network == interface.network
                || merits[position].is_shared && earlier.takes_any_source && interface.takes_any_source;
            earlier.name != interface.name && earlier.format == interface.format && are_linked
        };
        if chosen.iter().all(goes_with) {
            chosen.push(position);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On a subnet of 256 addresses.
    fn interface(name: &str, address: &str, kind: Kind) -> Interface {
        Interface {
            name: name.into(),
            network: address.rsplit_once(['.', ':']).unwrap().0.into(),
            address: address.parse().ok(),
            format: address.contains(':').into(),
            kind,
            speed: 10_000,
            is_down: false,
            takes_any_source: true,
        }
    }

    fn real(name: &str, address: &str) -> Interface {
        interface(name, address, Kind::Real)
    }

    #[test]
    fn bridges_loopback_and_link_local_addresses_come_last() {
        let here = [
            interface("docker0", "172.17.0.1", Kind::LocalBridge),
            interface("lo", "127.0.0.1", Kind::Loopback),
            real("eth0", "fe80::1"),
            interface("eth1", "10.0.0.1", Kind::Virtual),
        ];
        assert_eq!(best(&here, ""), [3]);
    }

    #[test]
    fn an_address_that_both_hosts_have_is_passed_over() {
        let host = |address| [real("usb0", "169.254.3.1"), real("eth0", address)];
        assert_eq!(best(&host("10.0.0.1"), &publish(&host("10.0.7.1"))), [1]);
    }

    #[test]
    fn a_shared_network_outweighs_speed_and_speed_outweighs_order() {
        let fast = |name, address| Interface { speed: 100_000, ..real(name, address) };
        let here = [fast("eth0", "10.9.0.1"), real("eth1", "10.0.0.1"), fast("eth2", "10.1.0.1")];
        assert_eq!(best(&here, &publish(&[real("eth0", "10.0.0.2")])), [1]);
        assert_eq!(best(&here, &publish(&[real("eth0", "10.0.0.2"), real("eth1", "10.1.0.2")])), [2]);
    }

    #[test]
    fn ranks_spread_only_over_interfaces_that_reach_each_other() {
        let there = publish(&[real("eth0", "10.0.0.2"), real("eth1", "10.1.0.2")]);
        let mut here = [real("eth0", "10.0.0.1"), real("eth0", "10.0.0.1"), real("eth1", "10.1.0.1")];
        assert_eq!(best(&here, &there), [0, 2]);
        assert_eq!(best(&here, ""), [0]);
        here[2].takes_any_source = false;
        assert_eq!(best(&here, &there), [0]);
    }
}
