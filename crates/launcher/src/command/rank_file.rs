//! Open MPI's rank files, whose lines say where each rank runs: `rank 0=HOST slot=1:0-3`.

use std::collections::BTreeMap;

use fastbox_engine::sys::topology::cpu_list;

/// Cores are counted from 0, within a socket if one is named and otherwise within the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cores {
    pub socket: Option<usize>,
    /// `None` for all.
    pub numbers: Option<Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// `None` for a position in the host list, such as `+n0`.
    pub host: Option<String>,
    pub cores: Vec<Cores>,
}

/// The entries in the order of their ranks. An error is the reason, for the caller to place.
pub fn parse(text: &str) -> Result<Vec<Entry>, String> {
    let mut entries = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines()) {
        let content = line.split('#').next().unwrap_or_default().trim();
        if content.is_empty() {
            continue;
        }
        let bad = || format!("line {number} is not of the form \"rank 0=HOST slot=[SOCKET:]CORES\"");
        let (rank, entry) = parse_line(content).ok_or_else(bad)?;
        if entries.insert(rank, entry).is_some() {
            return Err(format!("line {number} places rank {rank} again"));
        }
    }
    match (0..entries.len().max(1)).find(|rank| !entries.contains_key(rank)) {
        Some(rank) => Err(format!("rank {rank} has no line")),
        None => Ok(entries.into_values().collect()),
    }
}

fn parse_line(line: &str) -> Option<(usize, Entry)> {
    let (rank, rest) = line.strip_prefix("rank")?.split_once('=')?;
    let (host, slots) = rest.trim_start().split_once(char::is_whitespace)?;
    let slots = String::from_iter(slots.split_whitespace());
    let slots = slots.strip_prefix("slot=").or(slots.strip_prefix("slots="))?;
    let mut cores = Vec::new();
    for group in slots.split(';') {
        let mut socket = None;
        for mut part in group.split(',') {
            if let Some((named, rest)) = part.split_once(':') {
                (socket, part) = (Some(named.parse().ok()?), rest);
            }
            cores.push(Cores { socket, numbers: if part == "*" { None } else { Some(cpu_list(part)?) } });
        }
    }
    let host = match host.strip_prefix("+n") {
        Some(position) => position.parse::<usize>().ok().map(|_| None)?,
        None => Some(super::hosts::parse_list(host).ok()?.pop()?.name),
    };
    Some((rank.trim().parse().ok()?, Entry { host, cores }))
}
