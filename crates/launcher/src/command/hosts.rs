//! Lists of hosts, in Open MPI's syntax (`name slots=2`) and Hydra's (`name:2`).

use std::collections::HashMap;
use std::net::Ipv6Addr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    pub name: String,
    pub slots: Option<u32>,
}

/// Reads `a,b:2`. An error is the reason, for the caller to place.
pub fn parse_list(text: &str) -> Result<Vec<Host>, String> {
    let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    at_least_one(entries.map(parse_entry).collect::<Result<_, _>>()?)
}

/// Reads a host to a line, with comments, blank lines and any line ending.
pub fn parse_file(text: &str) -> Result<Vec<Host>, String> {
    let mut hosts = Vec::new();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let content = line.split('#').next().unwrap_or_default().trim();
        if !content.is_empty() {
            hosts.push(parse_line(content).map_err(|why| format!("line {number}: {why}"))?);
        }
    }
    at_least_one(hosts)
}

fn at_least_one(hosts: Vec<Host>) -> Result<Vec<Host>, String> {
    if hosts.is_empty() { Err("no host is named".into()) } else { Ok(hosts) }
}

fn parse_line(line: &str) -> Result<Host, String> {
    let close_up = |text: &str, sign| text.split(sign).map(str::trim).collect::<Vec<_>>().join(sign);
    let line = close_up(&close_up(line, "="), ":");
    let mut words = line.split_whitespace();
    let mut host = parse_entry(words.next().unwrap_or_default())?;
    let mut most = None;
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or_default();
        match &*key.to_lowercase() {
            "slots" | "cpu" | "count" => host.slots = Some(slots(value)?),
            "max_slots" | "max-slots" => most = Some(slots(value)?),
            "user" | "username" | "port" | "ifhn" | "binding" => {}
            _ => {
                return Err(format!(
                    "\"{word}\" is not understood; write NAME, NAME:SLOTS or NAME slots=SLOTS"
                ));
            }
        }
    }
    host.slots = host.slots.or(most);
    Ok(host)
}

fn parse_entry(entry: &str) -> Result<Host, String> {
    let bracketed = entry.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let (name, count) = match bracketed {
        Some((address, rest)) => (address, (!rest.is_empty()).then(|| rest.trim_start_matches(':'))),
        None if entry.parse::<Ipv6Addr>().is_ok() => (entry, None),
        None => entry.split_once(':').map_or((entry, None), |(name, count)| (name, Some(count))),
    };
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c));
    if !(is_name || name.parse::<Ipv6Addr>().is_ok()) || name.is_empty() || name.starts_with('-') {
        return Err(format!("{entry:?} is not a host's name"));
    }
    Ok(Host { name: name.to_owned(), slots: count.map(slots).transpose()? })
}

fn slots(text: &str) -> Result<u32, String> {
    let count = text.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| format!("the slot count is {text:?}, but must be a whole number above 0"))
}

/// Each host once, with the slots of all its entries; one with no count is one slot.
pub fn merged(hosts: &[Host]) -> Vec<Host> {
    let mut places = HashMap::new();
    let mut merged: Vec<Host> = Vec::new();
    for host in hosts {
        let place = *places.entry(host.name.to_lowercase()).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(first) => {
                first.slots = Some(first.slots.unwrap_or(1).saturating_add(host.slots.unwrap_or(1)))
            }
            None => merged.push(host.clone()),
        }
    }
    merged
}
